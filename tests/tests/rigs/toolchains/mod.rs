//! The real toolchains, as far as they install, against the emulated Uno.

mod arduino;
mod command;
mod espressif;
mod platformio;

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use end_to_end::{Console, Finished};
use toolchains::{Programs, Project, Watch};

struct Quiet;

impl Watch for Quiet {
    fn progress(&self, _line: &str) {}

    fn is_called_off(&self) -> bool {
        false
    }
}

fn write(console: &Console, file: &str, text: &str) {
    let path = console.project().join(file);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, text).unwrap();
}

/// The console's project, with the programs in its `bin` and the system's.
fn project(console: &Console, board: &str, toolchain: &str) -> Project {
    let programs = Programs::in_folders([console.bin(), "/usr/bin".into()]);
    Project::detect_with(programs, &console.project(), Some(board), Some(toolchain), console.home())
        .unwrap()
}

fn text(path: &Path) -> &str {
    path.to_str().unwrap()
}

/// Puts a shell script in the console's `bin`.
fn script(console: &Console, name: &str, body: &str) {
    let draft = console.root().join("draft");
    fs::write(&draft, format!("#!/bin/sh\n{body}\n")).unwrap();
    fs::set_permissions(&draft, fs::Permissions::from_mode(0o755)).unwrap();
    // Linux will not run a file that a child of another test's thread still has open for writing.
    Finished::run(console.scrubbed("cp").arg(draft).arg(console.bin().join(name))).success();
}

/// Puts a real program there, with the console's user folder and no network to call home on.
fn offline(console: &Console, name: &str, program: &Path) {
    let sandbox = "bwrap --dev-bind / / --unshare-net --die-with-parent";
    let (user, program) = (console.user_folder(), text(program));
    script(console, name, &format!("HOME='{}' exec {sandbox} '{program}' \"$@\"", text(&user)));
}
