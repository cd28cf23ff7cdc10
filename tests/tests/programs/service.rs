//! `service`, in a throw-away home. No service manager is involved.

use std::fs;
use std::path::{Path, PathBuf};

use end_to_end::Console;

fn files_in(folder: &Path) -> Vec<PathBuf> {
    let paths = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { files_in(&path) } else { vec![path] }).collect()
}

#[test]
fn install_writes_an_entry_once_and_uninstall_removes_it() {
    let console = Console::with_home("my cönsole");
    console.run(&["service", "install", "--dry-run"]).success();
    assert!(files_in(&console.user_folder()).is_empty());

    console.run(&["service", "install"]).success();
    let files = files_in(&console.user_folder());
    // On Linux, the unit and the link that enables it.
    assert_eq!(files.len(), if cfg!(target_os = "linux") { 2 } else { 1 });
    for entry in files.iter().map(|file| fs::read_to_string(file).unwrap()) {
        assert!(entry.contains("keyboard-broker") && entry.contains("my cönsole"), "{entry}");
    }
    assert!(console.run(&["service", "install"]).success().contains("up to date"));

    console.run(&["service", "uninstall"]).success();
    assert!(files_in(&console.user_folder()).is_empty());
}
