//! `midi-console firmware`, and what `doctor` says about toolchains.

use std::fs;
use std::os::unix::fs::symlink;
use std::os::unix::process::CommandExt;

use end_to_end::rigs::uno::Uno;
use end_to_end::{Console, Finished, Program, Running, Watch, wait_until};
use rustix::process::{Pid, Signal, kill_process_group};
use support::home::HomeFiles;

use super::{script, text};

fn flash_args(uno: &Uno) -> [&str; 5] {
    ["firmware", "--board", "uno", "--port", text(uno.port())]
}

fn assert_passes_check(console: &Console, uno: &Uno) {
    let mut check = console.command(Program::Bridge);
    let report = Finished::run(check.arg("check").arg(uno.port())).success();
    assert!(!report.contains("FAIL"), "{report}");
}

#[test]
fn with_the_checkout_gone_it_leaves_a_blank_uno_passing_the_check() {
    let (console, uno) = (Console::new(), Uno::blank());
    let sources = concat!(env!("CARGO_MANIFEST_DIR"), "/../firmware");
    let mut command = console.scrubbed("bwrap");
    command.args(["--dev-bind", "/", "/", "--tmpfs"]).arg(fs::canonicalize(sources).unwrap());
    command.arg(Program::Console.path()).arg("--home").arg(console.home().path());
    let said = Finished::run(command.args(flash_args(&uno))).success();
    assert!(said.contains("of 32256 bytes") && said.contains("Flashed"), "{said}");
    assert_passes_check(&console, &uno);
}

/// Starts a flash as a shell starts a job, and signals that job once avrdude has been started.
fn signal_during_a_flash(console: &Console, uno: &Uno, signal: Signal) -> Finished {
    let [started, go, ended] = ["started", "go", "ended"].map(|it| console.root().join(it));
    let (go_text, root) = (text(&go), text(console.root()));
    let wait = format!("while [ ! -e {go_text} ] && [ -d {root} ]; do sleep 0.05; done");
    let real = format!("/usr/bin/avrdude \"$@\" && touch {}", text(&ended));
    script(console, "avrdude", &format!("touch {}\n{wait}\n{real}", text(&started)));

    let mut command = console.command(Program::Console);
    let mut flash = Running::start(command.args(flash_args(uno)).process_group(0), "");
    wait_until("avrdude to start", || started.exists());
    kill_process_group(Pid::from_raw(flash.pid() as i32).unwrap(), signal).unwrap();
    fs::write(&go, "").unwrap();
    wait_until("avrdude to verify the flash", || ended.exists());
    flash.finish()
}

#[test]
fn ctrl_c_does_not_cut_a_flash_in_half() {
    let (console, uno) = (Console::new(), Uno::blank());
    assert!(signal_during_a_flash(&console, &uno, Signal::INT).success().contains("Flashed"));
}

#[test]
fn nor_does_the_death_of_the_program() {
    let (console, uno) = (Console::new(), Uno::blank());
    assert_eq!(signal_during_a_flash(&console, &uno, Signal::KILL).status.code(), None);
    assert!(uno.programmed_bytes() > 5000);
}

#[test]
fn it_borrows_the_port_from_a_serial_bridge_and_flashes_an_edited_export() {
    let (console, uno) = (Console::new(), Uno::start());
    let broker = console.broker();
    let _bridge = Running::start(console.command(Program::Bridge).arg(uno.port()), "");
    let wait_for_car = |moves: bool| {
        wait_until("the board to be online", || {
            let has_motors = |state: &serde_json::Map<_, _>| state.contains_key("left");
            broker.status().devices.iter().any(|it| it.online && has_motors(&it.state) == moves)
        });
    };
    wait_for_car(true);

    console.run(&["firmware", "--export", "out"]).success();
    let config = console.project().join("out/car/config.h");
    let edited = fs::read_to_string(&config).unwrap().replace("HAS_MOTORS 1", "HAS_MOTORS 0");
    fs::write(&config, &edited).unwrap();
    let refusal = console.run(&["firmware", "--export", "out"]).failure();
    assert!(refusal.contains("config.h is there already"), "{refusal}");
    assert_eq!(fs::read_to_string(&config).unwrap(), edited);

    console.run(&[&flash_args(&uno)[..], &["--from", "out/car"]].concat()).success();
    wait_for_car(false);
}

#[test]
fn each_refusal_names_its_fix_and_leaves_the_board_alone() {
    let (console, uno) = (Console::new(), Uno::blank());
    let port = text(uno.port());
    super::write(&console, "broken.ino", "\nint x = ;\n");
    for (args, fix) in [
        (&["--board", "unno", "--port", port][..], "one of uno, esp32,"),
        (&["--board", "rp2040", "--port", port], "add them to src/pins.h"),
        (&["--board", "esp32", "--port", port], "install arduino-cli"),
        (&["--board", "uno", "--port", "broken.ino"], "is not a serial port"),
        (&["--board", "uno", "--port", "/dev/ttyNONE"], "check the cable"),
        (&["--board", "uno", "--port", port, "--from", "."], "broken.ino:2: expected"),
        (&["--board", "uno"], "--port"),
        (&["--list", "--port", port], "cannot be used with"),
    ] {
        let said = console.run(&[&["firmware"], args].concat()).failure();
        assert!(said.contains(fix), "{args:?}: {said}");
    }
    console.run(&["stop"]).success();
    assert!(console.run(&flash_args(&uno)).failure().contains("hold a yes key"));
    assert_eq!(uno.programmed_bytes(), 0);
}

#[test]
fn the_list_and_the_doctor_name_a_broken_board_file_and_a_missing_flasher() {
    let console = Console::new();
    let boards = console.home().path().join("boards");
    console.home().create().unwrap();
    fs::create_dir(&boards).unwrap();
    fs::write(boards.join("mine.json"), "{\"version\": 1,}").unwrap();
    let list = console.run(&["firmware", "--list"]);
    assert!(list.stderr.contains("mine.json") && list.stdout.contains("Arduino Uno"), "{list:?}");

    symlink("/usr/bin/arduino-builder", console.bin().join("arduino-builder")).unwrap();
    let mut doctor = console.command(Program::Console);
    let report = Finished::run(doctor.env("PATH", console.bin()).arg("doctor")).failure();
    for words in [["FAIL  Boards", "remove the comma"], ["warn  Toolchains", "avrdude package"]] {
        assert!(report.lines().any(|line| words.iter().all(|it| line.contains(it))), "{report}");
    }
}
