//! The sketches that the program carries.

use std::fs;
use std::path::{Path, PathBuf};

use midi_console_firmware::SKETCH_FILES;

fn files(path: PathBuf) -> Vec<PathBuf> {
    let Ok(entries) = fs::read_dir(&path) else { return vec![path] };
    let shown =
        entries.flatten().filter(|entry| !entry.file_name().to_string_lossy().starts_with('.'));
    shown.flat_map(|entry| files(entry.path())).collect()
}

#[test]
fn every_file_of_both_sketches_is_carried() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let mut on_disk = ["car", "dongle"].map(|sketch| files(root.join(sketch))).concat();
    let mut carried = Vec::from_iter(SKETCH_FILES.iter().map(|(path, _)| root.join(path)));
    on_disk.sort();
    carried.sort();
    assert_eq!(carried, on_disk, "bring src/sketches.rs up to date");
}
