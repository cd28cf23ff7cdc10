//! The command lines that the toolchains are given.

use std::fs;
use std::process::Command;
use std::sync::mpsc::{Sender, channel};

use midi_console_toolchains::{Project, Sizes, Watch};

use crate::{Desk, IDF, INO};

/// No such device exists, and no stand-in opens it.
const PORT: &str = "/dev/ttyTEST";

struct Quiet;

impl Watch for Quiet {
    fn progress(&self, _line: &str) {}

    fn is_called_off(&self) -> bool {
        false
    }
}

impl Desk {
    /// Installs a program that notes its arguments, and then runs `script`.
    fn stand_in(&self, name: &str, script: &str) {
        let note = format!("(printf '%s|' {name} \"$@\"; echo) >>'{}/calls'", self.root.display());
        // By a child, as Linux will not run a file that another thread's fork has open for writing.
        let mut write = Command::new("sh");
        write.args(["-c", r#"printf '#!/bin/sh\n%s\n%s\n' "$1" "$2" >"$0" && chmod +x "$0""#]);
        let status = write.arg(self.root.join("bin").join(name)).args([&note, script]).status();
        assert!(status.unwrap().success());
    }

    fn calls(&self) -> Vec<String> {
        let calls = fs::read_to_string(self.root.join("calls")).unwrap_or_default();
        let builds = fs::read_dir(self.root.join("home/builds")).into_iter().flatten().flatten();
        let calls = builds
            .fold(calls, |calls, build| calls.replace(build.path().to_str().unwrap(), "BUILD"));
        let calls = calls.replace(self.folder.to_str().unwrap(), "PROJECT").replace(PORT, "PORT");
        calls.lines().map(|line| line.replace('|', " ").trim_end().to_owned()).collect()
    }
}

fn compile_flash_and_erase(project: &Project) -> Option<Sizes> {
    let build = project.compile(&Quiet).unwrap();
    project.flash(PORT, &Quiet).unwrap();
    project.erase(PORT, &Quiet).unwrap();
    build.sizes
}

#[test]
fn esp_idf_builds_under_the_home_and_esptool_flashes_that() {
    let desk = Desk::with(&[IDF]);
    let sizes = "echo 'Bootloader binary size 0x51e0 bytes. 0x2ae20 bytes (89%) free.'
        echo 'a.bin binary size 0x100 bytes. Smallest app partition is 0x400 bytes. 0x300 bytes (75%) free.'";
    desk.stand_in("idf.py", sizes);
    desk.stand_in("esptool.py", "");
    let sizes = compile_flash_and_erase(&desk.detect(Some("esp32"), None).unwrap()).unwrap();
    assert_eq!((sizes.flash_used, sizes.flash_max, sizes.ram_used), (Some(256), Some(1024), None));
    assert_eq!(
        desk.calls(),
        [
            "idf.py -C PROJECT -B BUILD -DIDF_TARGET=esp32 build",
            "esptool.py --chip esp32 --port PORT --baud 460800 write_flash @flash_args",
            "esptool.py --chip esp32 --port PORT erase_flash",
        ]
    );
}

#[test]
fn platformio_is_always_given_a_target() {
    let desk = Desk::with(&[("platformio.ini", "[env:--x]\nboard = esp32dev")]);
    desk.stand_in("pio", "");
    compile_flash_and_erase(&desk.detect(None, None).unwrap());
    let targets = [
        "checkprogsize --target buildprog",
        "upload --upload-port PORT",
        "erase --upload-port PORT",
    ];
    let run = "pio run --project-dir PROJECT --environment=--x --target";
    assert_eq!(desk.calls(), targets.map(|target| format!("{run} {target}")));
}

#[test]
fn arduino_cli_builds_other_cores_in_place_with_the_sketchs_options() {
    let desk = Desk::with(&[INO, ("sketch.yaml", "default_fqbn: rp2040:rp2040:rpipico:freq=200")]);
    desk.stand_in("arduino-cli", "");
    desk.stand_in("picotool", "");
    compile_flash_and_erase(&desk.detect(None, None).unwrap());
    let board = "--no-color --fqbn rp2040:rp2040:rpipico:freq=200";
    let upload = "--port PORT --verify --input-dir BUILD/output";
    assert_eq!(
        desk.calls(),
        [
            format!("arduino-cli compile {board} --warnings all --build-path BUILD/output PROJECT"),
            format!("arduino-cli upload {board} {upload} PROJECT"),
            "picotool erase -a".into(),
        ]
    );
}

#[test]
fn arduino_cli_erases_an_avr_by_uploading_a_blank_image() {
    let desk = Desk::with(&[INO]);
    desk.stand_in("arduino-cli", "test -s blank.hex");
    desk.detect(Some("uno"), None).unwrap().erase(PORT, &Quiet).unwrap();
    let upload = "arduino-cli upload --no-color --fqbn arduino:avr:uno --port PORT --verify";
    assert_eq!(desk.calls(), [format!("{upload} --input-file BUILD/blank.hex")]);
}

#[test]
fn a_build_that_needs_no_question_sees_only_source_files_whatever_is_added_later() {
    for program in ["arduino-cli", "arduino-builder"] {
        let desk = Desk::with(&[INO, ("a.h", "")]);
        desk.stand_in(program, "cd source/blink && ls -A");
        let project = desk.detect(Some("uno"), None).unwrap();
        assert_eq!((project.toolchain(), project.runs_own_scripts()), (program, false));
        for name in ["sketch.yaml", "arduino-cli.yaml", "platform.local.txt", "a.h.gch", ".b.c"] {
            desk.write(name, "default_profile: a");
        }
        assert_eq!(project.compile(&Quiet).unwrap().log, "a.h\nblink.ino");
        assert!(!desk.calls()[0].contains("PROJECT"), "{:?}", desk.calls());

        desk.write("a\" -v \".c", "");
        let error = project.compile(&Quiet).unwrap_err().to_string();
        assert!(error.contains("would misread the name"), "{error}");
        assert_eq!(desk.calls().len(), 1);
    }
}

#[test]
fn only_a_device_is_a_port() {
    let desk = Desk::with(&[INO]);
    desk.stand_in("arduino-builder", "");
    desk.stand_in("avrdude", "");
    let project = desk.detect(Some("uno"), None).unwrap();
    project.compile(&Quiet).unwrap();
    let file = desk.folder.join(INO.0);
    let odd =
        ["-e", "net:host:1", "usb", "", "/dev/tty*", "/dev/a\" -e", "/dev/x/../../a", "/dev/"];
    for port in odd.into_iter().chain(file.to_str()) {
        for result in [project.flash(port, &Quiet), project.erase(port, &Quiet)] {
            assert!(result.unwrap_err().to_string().contains("is not a serial port"), "{port}");
        }
        assert!(project.erase_command(port).starts_with("# "));
    }
    assert_eq!(desk.calls().len(), 1);
}

#[test]
fn a_failed_compile_leaves_nothing_to_flash_and_a_flood_is_cut_with_a_mark() {
    let desk = Desk::with(&[IDF]);
    desk.stand_in("idf.py", "");
    let project = desk.detect(Some("esp32"), None).unwrap();
    project.compile(&Quiet).unwrap();
    let missing = project.flash(PORT, &Quiet).unwrap_err().to_string();
    assert_eq!(missing, "esptool is not on PATH; run `pipx install esptool`");

    let quotes = "\"".repeat(300);
    let lines = format!("echo a.c:$i:1: error: '{quotes}'; echo a.c:$i:1: warning: '{quotes}'");
    desk.stand_in("idf.py", &format!("for i in $(seq 50); do {lines}; done; exit 1"));
    let build = project.compile(&Quiet).unwrap();
    assert!(serde_json::to_string(&build).unwrap().len() < 12 * 1024);
    assert_eq!(build.errors[0].line, Some(1));
    assert_eq!(build.errors.len() + build.warnings.len() + build.left_out, 100);
    assert!(build.log.contains("lines left out"));
    assert!(project.flash(PORT, &Quiet).unwrap_err().to_string().contains("compile it first"));
}

/// Always wants the run to end, and says when it has printed.
struct CalledOff(Sender<()>);

impl Watch for CalledOff {
    fn progress(&self, _line: &str) {
        self.0.send(()).unwrap();
    }

    fn is_called_off(&self) -> bool {
        true
    }
}

#[test]
fn a_flash_is_neither_called_off_nor_compiled_over() {
    let desk = Desk::with(&[IDF]);
    desk.stand_in("idf.py", "");
    desk.stand_in("esptool", "echo writing; until [ -e ../../../go ]; do sleep 0.05; done");
    let project = desk.detect(Some("esp32"), None).unwrap();
    project.compile(&Quiet).unwrap();
    std::thread::scope(|scope| {
        let (sender, printed) = channel();
        let flash = scope.spawn(|| project.flash(PORT, &CalledOff(sender)));
        printed.recv().unwrap();
        let meanwhile = project.compile(&Quiet);
        fs::write(desk.root.join("go"), "").unwrap();
        assert!(meanwhile.unwrap_err().to_string().contains("try again when that ends"));
        flash.join().unwrap().unwrap();
    });
}
