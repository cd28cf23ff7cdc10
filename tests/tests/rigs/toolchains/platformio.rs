//! The real PlatformIO. It cannot download a platform, so it gets a small one for Debian's tools.

use std::fs;

use end_to_end::rigs::installed;
use end_to_end::rigs::uno::Uno;
use end_to_end::{Console, wait_until};
use serde_json::json;

use super::{Quiet, offline, project, text, write};

const MAIN: &str =
    "#include <avr/io.h>\nint main(void) {\n  DDRB = PORTB = 32;\n  for (;;) {}\n}\n";

fn install(console: &Console) {
    let programs = installed("MIDI_CONSOLE_RIG_FLASHERS");
    offline(console, "pio", &programs.join("pio"));

    // SCons comes from PyPI, in place of the package that PlatformIO would download.
    let scons = console.user_folder().join(".platformio/packages/tool-scons");
    fs::create_dir_all(&scons).unwrap();
    fs::copy(programs.join("scons"), scons.join("scons.py")).unwrap();
    let spec = json!({"owner": "platformio", "id": 1, "name": "tool-scons"});
    let package =
        json!({"type": "tool", "name": "tool-scons", "version": "4.41101.0", "spec": spec});
    for file in [".piopm", "package.json"] {
        fs::write(scons.join(file), package.to_string()).unwrap();
    }
}

#[test]
fn it_reports_a_mistake_and_flashes_the_fix_and_no_compile_uploads() {
    let (console, uno) = (Console::new(), Uno::blank());
    install(&console);
    let (platform, port) = (concat!(env!("CARGO_MANIFEST_DIR"), "/rigs/flashers/avr"), uno.port());
    let settings = format!("platform = file://{platform}\nboard = uno\ntargets = upload");
    write(
        &console,
        "platformio.ini",
        &format!("[env:a]\n{settings}\nupload_port = {}", text(port)),
    );
    write(&console, "src/main.c", &MAIN.replace("DDRB", "DDRX"));
    let project = project(&console, "uno", "platformio");

    let build = project.compile(&Quiet).unwrap();
    let places = Vec::from_iter(build.errors.iter().map(|it| (it.file.as_str(), it.line)));
    assert_eq!(places, [("src/main.c", Some(3))], "{}", build.log);

    write(&console, "src/main.c", MAIN);
    let build = project.compile(&Quiet).unwrap();
    assert!(build.succeeded, "{}", build.log);
    assert_eq!(build.sizes.map(|it| (it.flash_max, it.ram_max)), Some((Some(32256), Some(2048))));
    assert_eq!(uno.programmed_bytes(), 0, "`targets = upload` flashed it");
    assert!(!console.project().join(".pio/build").exists());

    project.flash(project.port.as_ref().unwrap(), &Quiet).unwrap();
    wait_until("the program to light the LED", || uno.led_is_lit());
}
