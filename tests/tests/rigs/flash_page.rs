//! The page that flashes the car, in Chromium.

use std::fs;

use end_to_end::rigs::installed;
use end_to_end::{Console, Finished};
use serde_json::Value;

#[test]
fn it_offers_to_install_and_has_the_manuals_wiring() {
    let (console, site) = (Console::new(), installed("MIDI_CONSOLE_RIG_FLASH_PAGE"));
    // It has no network, so the page must bring all that it needs.
    let mut chromium = console.scrubbed("bwrap");
    chromium.args(
        "--dev-bind / / --unshare-net chromium --headless --disable-gpu --no-first-run".split(' '),
    );
    chromium.args(["--allow-file-access-from-files", "--virtual-time-budget=5000", "--dump-dom"]);
    chromium.args(rustix::process::geteuid().is_root().then_some("--no-sandbox"));
    let page = Finished::run(chromium.arg(site.join("index.html"))).success();
    // ESP Web Tools sets this once it runs, and has found Web Serial.
    assert!(
        page.contains(" install-supported") && page.contains("never been run on a board"),
        "{page}"
    );

    let wiring = include_str!("../../../docs/hardware/firmware.md").lines();
    let rows = wiring.filter(|line| line.starts_with("| servo 0") || line.contains(" motor: PWM"));
    let is_shown = |row: &&str| {
        let [_, what, _uno, esp32, c3, _] = Vec::from_iter(row.split('|').map(str::trim))[..]
        else {
            return false;
        };
        page.contains(&format!("<td>{what}</td><td>{esp32}</td><td>{c3}</td>"))
    };
    assert_eq!(rows.filter(is_shown).count(), 3);

    let manifest: Value = fs::read_to_string(site.join("manifest.json")).unwrap().parse().unwrap();
    assert_eq!(manifest["version"], protocol::RELEASE);
    assert_eq!(manifest["builds"][1]["parts"][0]["path"], "esp32-c3.bin");
}
