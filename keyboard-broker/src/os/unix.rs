use std::fs::{self, File};
use std::io::{self, IsTerminal};
use std::os::fd::OwnedFd;
use std::os::unix::fs::FileTypeExt;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use rustix::fs::{Mode, OFlags};
use rustix::process::{self, Resource, Rlimit};
use rustix::termios::{self, ControlModes, OptionalActions};
pub use support::daemon::told_to_end;

/// Keeps this user's other programs from attaching a debugger or reaching our open files.
pub fn keep_private() {
    #[cfg(target_os = "linux")]
    let _ = process::set_dumpable_behavior(process::DumpableBehavior::NotDumpable);
}

/// Its starter has given it the log as standard error.
pub fn detach(_log: &Path) {
    support::daemon::detach();
}

/// Raises the limit on open files to twice `count`, so that clients cannot use them all up.
pub fn allow_clients(count: usize) {
    let Rlimit { current, maximum } = process::getrlimit(Resource::Nofile);
    let wanted = (2 * count as u64).min(maximum.unwrap_or(u64::MAX));
    if current.is_some_and(|current| current < wanted) {
        let _ = process::setrlimit(Resource::Nofile, Rlimit { current: Some(wanted), maximum });
    }
}

/// The end to read and the end to write. Unlike a pipe, a socket cannot be opened through `/proc`.
pub fn private_pipe() -> io::Result<(File, File)> {
    let (reader, writer) = UnixStream::pair()?;
    Ok((OwnedFd::from(reader).into(), OwnedFd::from(writer).into()))
}

/// Runs this program again: on Linux this very release, even after an upgrade.
pub fn own_program() -> io::Result<Command> {
    let file =
        if cfg!(target_os = "linux") { "/proc/self/exe".into() } else { std::env::current_exe()? };
    let mut command = Command::new(file);
    command.arg0("keyboard-broker");
    Ok(command)
}

pub fn remove_socket(address: &Path) {
    let _ = fs::remove_file(address);
}

/// Whether a raw input is a device, and not a FIFO.
pub fn is_port(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|file| file.file_type().is_char_device())
}

/// Opens a FIFO or a serial adapter, whose speed is left as it is.
pub fn open_raw_input(path: &Path) -> io::Result<File> {
    let kind = fs::metadata(path)?.file_type();
    if !kind.is_fifo() && !kind.is_char_device() {
        return Err(io::Error::other("it is not a FIFO or a device; make a FIFO with mkfifo"));
    }
    // For writing too, so that a FIFO stays open between writers. Not blocking, or a serial port
    // would wait for a carrier.
    let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let file = File::from(rustix::fs::open(path, flags, Mode::empty())?);
    if file.is_terminal() {
        let mut modes = termios::tcgetattr(&file)?;
        modes.make_raw();
        modes.control_modes |= ControlModes::CLOCAL | ControlModes::CREAD;
        termios::tcsetattr(&file, OptionalActions::Flush, &modes)?;
    }
    rustix::fs::fcntl_setfl(&file, OFlags::empty())?;
    Ok(file)
}

/// As [`open_raw_input`], or else a file to append to.
pub fn open_raw_output(path: &Path) -> io::Result<File> {
    match fs::metadata(path).is_ok_and(|found| !found.is_file()) {
        true => open_raw_input(path),
        false => File::options().create(true).append(true).open(path),
    }
}
