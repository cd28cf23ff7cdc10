//! Projects on disk, with stand-ins for the toolchains' programs.

#[cfg(unix)]
mod commands;
mod detection;

use std::fs;
use std::path::PathBuf;

use anyhow::Result;
use midi_console_toolchains::{Programs, Project};
use protocol::Home;
use tempfile::TempDir;

const IDF: (&str, &str) = ("CMakeLists.txt", "include($ENV{IDF_PATH}/tools/cmake/project.cmake)");
const INO: (&str, &str) = ("blink.ino", "");

struct Desk {
    root: PathBuf,
    folder: PathBuf,
    _temporary: TempDir,
}

impl Desk {
    fn with(files: &[(&str, &str)]) -> Self {
        let temporary = TempDir::new().unwrap();
        let root = dunce::canonicalize(temporary.path()).unwrap();
        let desk = Self { folder: root.join("-my blink"), root, _temporary: temporary };
        fs::create_dir(&desk.folder).unwrap();
        fs::create_dir(desk.root.join("bin")).unwrap();
        files.iter().for_each(|(name, text)| desk.write(name, text));
        desk
    }

    fn write(&self, name: &str, text: &str) {
        fs::write(self.folder.join(name), text).unwrap();
    }

    fn detect(&self, board: Option<&str>, toolchain: Option<&str>) -> Result<Project> {
        let programs = Programs::in_folders([self.root.join("bin")]);
        let home = Home::at(self.root.join("home")).unwrap();
        Project::detect_with(programs, &self.folder, board, toolchain, &home)
    }
}
