//! Where an agent runs: no network but its own loopback, and no folder to write in but the test's.

use std::path::{Path, PathBuf};
use std::process::Command;

use super::Model;
use crate::rigs::helper_folder;
use crate::{Console, Program};

/// Each sandbox has a loopback of its own, so this port is always free.
const MODEL_ADDRESS: &str = "127.0.0.1:8400";

/// The model's address inside the sandbox.
pub(super) fn model_url() -> String {
    format!("http://{MODEL_ADDRESS}")
}

/// A command that runs `program` in a sandbox, with the folders in `hidden` emptied. A test that
/// makes `etc` in the console's root gets that as the sandbox's `/etc`.
///
/// The user id and process ids stay what they are outside, where the broker checks them.
pub(super) fn command(
    console: &Console,
    model: &Model,
    program: &Path,
    hidden: &[&str],
) -> Command {
    command_with(console, &model.socket(), program, hidden, &[])
}

/// The same, for an agent that makes a sandbox of its own inside: it must write to `/proc` to map
/// its user, and gets an empty `/tmp`. `program` is in the `bin` folder of its installation.
pub(super) fn nesting_command(
    console: &Console,
    model: &Model,
    program: &Path,
    hidden: &[&str],
) -> Command {
    let mut mounts = ["--bind", "/proc", "/proc", "--tmpfs", "/tmp"].map(PathBuf::from).to_vec();
    let ours = Program::Relay.path().parent().unwrap().to_owned();
    let installation = program.ancestors().nth(2).unwrap().to_owned();
    // Any of these may be under `/tmp`.
    for needed in [ours, installation, helper_folder(), model.socket()] {
        mounts.extend(["--ro-bind".into(), needed.clone(), needed]);
    }
    command_with(console, &model.socket(), program, hidden, &mounts)
}

/// For a program that is no agent. Its one server is `socket`, at the address that comes with it.
pub fn command_for_server(
    console: &Console,
    socket: &Path,
    program: &Path,
) -> (Command, &'static str) {
    (command_with(console, socket, program, &[], &[]), MODEL_ADDRESS)
}

fn command_with(
    console: &Console,
    socket: &Path,
    program: &Path,
    hidden: &[&str],
    mounts: &[PathBuf],
) -> Command {
    let mut sandbox = console.scrubbed("bwrap");
    sandbox.args(["--unshare-net", "--die-with-parent"]);
    sandbox.args(["--ro-bind", "/", "/", "--dev-bind", "/dev", "/dev"]).args(mounts);
    sandbox.arg("--bind").args([console.root(), console.root()]);
    let etc = console.root().join("etc");
    if etc.is_dir() {
        sandbox.arg("--ro-bind").arg(etc).arg("/etc");
    } else {
        for folder in hidden.iter().filter(|folder| Path::new(folder).is_dir()) {
            sandbox.args(["--tmpfs", folder]);
        }
    }
    sandbox.arg(helper_folder().join("model-bridge")).arg(MODEL_ADDRESS).arg(socket);
    sandbox.args(["setpriv", "--pdeathsig", "KILL"]).arg(program);
    sandbox
}
