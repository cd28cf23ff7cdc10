//! Which toolchain, board and port a project's files name.

use midi_console_toolchains::Project;
use protocol::Home;

use crate::{Desk, IDF, INO};

const PROFILE: &str =
    "default_profile: a\nprofiles:\n  a:\n    fqbn: arduino:avr:uno\n    port: COM7\n";
const TWO: &str = "\u{feff}; mine\r\n[env]\r\nupload_port = COM3 ; left\r\n[base]\r\nboard = pico\r\n\
                   [env:a]\r\nbuild_flags =\r\n  board=x\r\nboard = uno\r\n[env:b]\r\nextends = base\r\n";

/// The toolchain, the board, the port, and whether a build runs the project's code; or the error.
fn found(files: &[(&str, &str)], board: Option<&str>, toolchain: Option<&str>) -> String {
    match Desk::with(files).detect(board, toolchain) {
        Ok(project) => {
            let port = project.port.as_deref().unwrap_or("-");
            format!(
                "{} {} {port} {}",
                project.toolchain(),
                project.board.id,
                project.runs_own_scripts()
            )
        }
        Err(error) => format!("{error:#}"),
    }
}

#[test]
fn the_projects_files_name_the_toolchain_the_board_and_the_port() {
    let yaml = |text| [INO, ("sketch.yaml", text)];
    let with_default = format!("{TWO}[platformio]\ndefault_envs =\n  b\n");
    let s3 = ("sdkconfig", "CONFIG_IDF_TARGET_ARCH=\"xtensa\"\nCONFIG_IDF_TARGET=\"esp32s3\"\n");
    for (files, board, expected) in [
        (&[INO][..], Some("uno"), "arduino-cli uno - false"),
        (
            &yaml("default_fqbn: arduino:avr:uno\ndefault_port: COM5"),
            None,
            "arduino-cli uno COM5 false",
        ),
        (&yaml("default_fqbn: arduino:avr:uno"), Some("esp32"), "arduino-cli esp32 - true"),
        (&yaml("default_fqbn: esp32:esp32:esp32c3"), None, "arduino-cli esp32-c3 - true"),
        (&yaml(PROFILE), None, "arduino-cli uno COM7 true"),
        (&[("platformio.ini", TWO), INO, IDF], Some("uno"), "platformio uno COM3 true"),
        (&[("platformio.ini", &with_default)], None, "platformio rp2040 COM3 true"),
        (
            &[("platformio.ini", "[env:a]\nboard=x\nupload_port=COM*")],
            Some("esp32"),
            "platformio esp32 - true",
        ),
        (&[IDF, s3], None, "esp-idf esp32-s3 - true"),
    ] {
        assert_eq!(found(files, board, None), expected);
    }
    // It never sees sketch.yaml, so a profile there runs nothing.
    assert_eq!(
        found(&yaml(PROFILE), None, Some("arduino-builder")),
        "arduino-builder uno COM7 false"
    );
}

#[test]
fn what_cannot_be_told_names_its_fix() {
    let yaml = |text| [INO, ("sketch.yaml", text)];
    let circle = "[env:a]\nextends = env:a";
    for (files, board, toolchain, fix) in [
        (&[][..], None, None, "give a folder with a platformio.ini, or"),
        (&[INO], None, None, "give --board one of uno,"),
        (&[INO], Some("uno"), Some("make"), "give --toolchain one of platformio,"),
        (&[INO], Some("uno"), Some("esp-idf"), "leave out --toolchain"),
        (&[INO], Some("esp32"), Some("arduino-builder"), "give --toolchain arduino-cli"),
        (&[INO, ("other.ino", "")], Some("uno"), None, "name the main one after it"),
        (&yaml("default_fqbn: a:b:c"), None, None, "\"a:b:c\", which is unknown"),
        (&yaml("default_fqbn: arduino:avr:uno:a=b c"), None, None, "as a=b,c=d"),
        (&yaml("a: &a [1]\nb: *a"), Some("uno"), None, "write the value out"),
        (&yaml("a: [\n"), Some("uno"), None, "cannot read sketch.yaml"),
        (&yaml(PROFILE), Some("esp32"), None, "is for the board uno, not esp32"),
        (&[("platformio.ini", TWO)], None, None, "several environments (a, b)"),
        (&[("platformio.ini", circle)], None, None, "no platformio.ini names the board"),
        (&[IDF], Some("uno"), None, "give --board an ESP32"),
    ] {
        let error = found(files, board, toolchain);
        assert!(error.contains(fix), "{error}");
    }
}

#[test]
fn a_sketch_that_holds_the_home_could_change_its_own_build() {
    let desk = Desk::with(&[INO]);
    let home = Home::at(desk.folder.join("home")).unwrap();
    let project = Project::detect(&desk.folder, Some("uno"), Some("arduino-builder"), &home);
    assert!(project.unwrap().runs_own_scripts());
}
