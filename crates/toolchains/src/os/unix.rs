//! Linux and macOS.

use std::os::unix::fs::FileTypeExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command};

use anyhow::{Result, ensure};
use protocol::text;
use rustix::process::{Pid, Signal, kill_process_group};

/// Keeps the terminal's Ctrl-C from the program.
pub fn own_group(command: &mut Command) {
    command.process_group(0);
}

/// The child must not have been waited for, or its id could be another group's by now.
pub fn end_group(child: &Child) {
    let _ = kill_process_group(Pid::from_child(child), Signal::KILL);
}

/// The port as a plain path under /dev, which no tool takes for an option, a host or a pattern.
/// It need not exist: a board that waits in download mode may have no port.
pub fn port_argument(port: &str) -> Result<String> {
    let path = Path::new(port).canonicalize().unwrap_or_else(|_| port.into());
    let name = path.to_string_lossy();
    let is_plain = name.starts_with("/dev/")
        && !name.contains("..")
        && name.chars().all(|letter| letter.is_ascii_alphanumeric() || "/._-".contains(letter));
    ensure!(
        is_plain && path.metadata().ok().is_none_or(|found| found.file_type().is_char_device()),
        "\"{}\" is not a serial port here; plug the board in and give its port, such as \
         /dev/ttyACM0, as `midi-console firmware --list` shows it",
        text::line(port, 200)
    );
    Ok(name.into_owned())
}

pub fn shell_line(words: &[String]) -> String {
    // Only a NUL cannot be quoted, and no path or checked word has one.
    shlex::try_join(words.iter().map(String::as_str)).unwrap_or_default()
}
