use tempfile::TempDir;

use super::*;

const UNO: &str = BUILT_IN[0];

fn home_with(file: &str, bytes: impl AsRef<[u8]>) -> (TempDir, Home) {
    let folder = TempDir::new().unwrap();
    let home = Home::at(folder.path()).unwrap();
    fs::create_dir(Board::folder(&home)).unwrap();
    fs::write(Board::folder(&home).join(file), bytes).unwrap();
    (folder, home)
}

#[test]
fn every_built_in_board_parses_and_only_the_rp2040_needs_a_button() {
    let (_folder, home) = home_with("._uno.json", "what macOS leaves on a USB stick");
    let (boards, errors) = Board::all(&home);
    assert!(errors.is_empty(), "{errors:?}");
    let buttons =
        Vec::from_iter(boards.iter().map(|board| (board.id.as_str(), board.button.is_some())));
    let automatic = ["uno", "esp32", "esp32-c3", "esp32-s3"].map(|id| (id, false));
    assert_eq!(buttons, [&automatic[..], &[("rp2040", true)]].concat());
    assert_eq!(boards[0].usb_vendor_ids, [0x2341, 0x2a03, 0x1a86]);
}

#[test]
fn the_manuals_example_parses() {
    let example =
        include_str!("../../../docs/hardware/toolchains.md").split("```json board").nth(1).unwrap();
    let (_folder, home) = home_with("nano.json", example.split("```").next().unwrap());
    assert_eq!(Board::load("nano", &home).unwrap().name, "Arduino Nano");
    let error = Board::load("../nano", &home).unwrap_err().to_string();
    assert!(error.contains("one of nano, uno,"), "{error}");
}

#[test]
fn a_persons_file_replaces_a_built_in_one_however_it_was_saved() {
    let notepad = format!("\u{feff}{}", UNO.replace('\n', "\r\n").replace("Arduino Uno", "Mine"));
    let utf16: Vec<u8> = notepad.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [notepad.into_bytes(), utf16] {
        let (_folder, home) = home_with("uno.JSON", bytes);
        assert_eq!(Board::load("uno", &home).unwrap().name, "Mine");
        assert_eq!(Board::all(&home).0.len(), BUILT_IN.len());
    }
}

#[test]
fn a_mistake_names_the_file_and_the_fix() {
    for (right, wrong, fix) in [
        ("\"id\": \"uno\"", "\"id\": \"nano\"", "write \"id\": \"uno\", or rename"),
        ("arduino:avr:uno", "--help", "fqbn at line 5: give it as"),
        ("\"2341\"", "2341", "four hex digits in quotes"),
        ("\"automatic\"", "\"manual\"", "{\"button\": \"what to press\"}"),
        ("\"automatic\"", "{\"button\": \"\"}", "say what to press"),
        ("  \"download_mode\": \"automatic\",", "", "missing field `download_mode`"),
        ("3000", "\"3000\"", "without quotes"),
        ("3000", "3", "give 100 to 30000"),
        ("[],", "[\"\"],", "each one line of 1 to 100 bytes"),
        ("atmega328p", "-e", "as avrdude or esptool takes them"),
        ("[\"uno\"]", "[\"uno\"],", "remove the comma"),
        (": 1,", ": 2, \"jtag\": true,", "upgrade midi-console"),
    ] {
        let (_folder, home) = home_with("uno.json", UNO.replace(right, wrong));
        let error = Board::load("uno", &home).unwrap_err().to_string();
        assert!(error.contains("uno.json") && error.contains(fix), "{error}");
        assert!(Board::all(&home).0.iter().all(|board| board.id != "uno"));
    }
}
