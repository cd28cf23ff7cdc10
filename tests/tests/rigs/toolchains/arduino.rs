//! Debian's arduino-builder, with avr-gcc, avrdude and Optiboot.

use std::fs;

use end_to_end::rigs::uno::Uno;
use end_to_end::{Console, Finished, wait_until};
use toolchains::Diagnostic;

use super::{Quiet, project, text, write};

const LIGHT: &str = "#include \"src/lamp.h\"\nvoid setup() {\n  light();\n}\nvoid loop() {}\n";
const LAMP: &str = "#include <Arduino.h>\nvoid light() {\n  int unused;\n  pinMode(13, OUTPUT);\n  \
                    digitalWrite(13, HIGH);\n}\n";

fn places(diagnostics: &[Diagnostic]) -> Vec<(&str, Option<u32>)> {
    diagnostics.iter().map(|it| (it.file.as_str(), it.line)).collect()
}

#[test]
fn a_mistake_is_reported_its_fix_is_flashed_and_an_erase_leaves_nothing_of_it() {
    let console = &Console::with_home("Application Support/é");
    let uno = Uno::blank();
    // As Notepad saves it, and in a folder of another name.
    write(console, "light.ino", &format!("\u{feff}{}", LIGHT.replace('\n', "\r\n")));
    write(console, "src/lamp.h", "void light();\n");
    write(console, "src/lamp.cpp", &LAMP.replace("HIGH", "HIHG"));
    let project = project(console, "uno", "arduino-builder");
    assert!(!project.runs_own_scripts());

    let build = project.compile(&Quiet).unwrap();
    assert!(!build.succeeded);
    assert_eq!(places(&build.errors), [("src/lamp.cpp", Some(5))], "{}", build.log);
    let refusal = project.flash(text(uno.port()), &Quiet).unwrap_err();
    assert!(refusal.to_string().contains("compile it first"), "{refusal}");

    write(console, "src/lamp.cpp", LAMP);
    let build = project.compile(&Quiet).unwrap();
    assert!(build.succeeded, "{}", build.log);
    assert_eq!(places(&build.warnings), [("src/lamp.cpp", Some(3))]);
    let sizes = build.sizes.unwrap();
    assert_eq!((sizes.flash_max, sizes.ram_max), (Some(32256), Some(2048)));

    // An edit since the compile is not what is flashed.
    write(console, "src/lamp.cpp", "#error");
    project.flash(text(uno.port()), &Quiet).unwrap();
    wait_until("the sketch to light the LED", || uno.led_is_lit());
    assert!((100..=sizes.flash_used.unwrap()).contains(&(uno.programmed_bytes() as u64)));

    project.erase(text(uno.port()), &Quiet).unwrap();
    assert_eq!(uno.programmed_bytes(), 2, "only the jumps at the end are left");
}

#[test]
fn the_erase_command_works_when_pasted_and_the_bootloader_outlives_it() {
    let (console, uno) = (Console::with_home("it's a:home"), Uno::start());
    write(&console, "empty.ino", "");
    let line = project(&console, "uno", "arduino-builder").erase_command(text(uno.port()));
    for _ in 0..2 {
        Finished::run(console.scrubbed("sh").args(["-c", &line])).success();
        assert_eq!(uno.programmed_bytes(), 2);
    }
}

#[test]
fn a_mistake_in_the_sketch_has_its_own_line_and_a_deleted_file_is_not_linked() {
    let console = Console::new();
    write(&console, "light.ino", &LIGHT.replace("light()", "lihgt()"));
    write(&console, "src/lamp.h", "void light();\n");
    write(&console, "src/lamp.cpp", LAMP);
    let project = project(&console, "uno", "arduino-builder");
    let errors = project.compile(&Quiet).unwrap().errors;
    assert_eq!(places(&errors), [("light.ino", Some(3))]);
    assert!(errors[0].message.contains("lihgt"), "{errors:?}");

    write(&console, "light.ino", LIGHT);
    assert!(project.compile(&Quiet).unwrap().succeeded);
    fs::remove_file(console.project().join("src/lamp.cpp")).unwrap();
    let build = project.compile(&Quiet).unwrap();
    assert_eq!(places(&build.errors), [("light.ino", Some(3))], "{}", build.log);
    assert!(build.errors[0].message.contains("undefined reference"));
}
