//! Linux and macOS.

use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::process::{Child, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
pub use support::process::terminate as ask_to_end;

/// The screen's end of the line that carries its keys to the broker.
pub type KeyWire = UnixStream;

/// The screen's end, which never blocks, and the broker's standard input.
///
/// Not a pipe, which any program of the same user could open through `/proc` and write to.
pub fn key_wire() -> io::Result<(KeyWire, Stdio)> {
    let (ours, theirs) = UnixStream::pair()?;
    ours.set_nonblocking(true)?;
    Ok((ours, OwnedFd::from(theirs).into()))
}

/// Catches requests to end this process. The result tells whether one has come.
pub fn watch_for_ending() -> io::Result<impl Fn() -> bool> {
    let asked = Arc::new(AtomicBool::new(false));
    for signal in [SIGHUP, SIGINT, SIGQUIT, SIGTERM] {
        signal_hook::flag::register(signal, Arc::clone(&asked))?;
    }
    Ok(move || asked.load(Ordering::Relaxed))
}

/// Nothing to hold here: a child ends when its input closes or its terminal hangs up.
pub struct Tether;

pub fn tether(_: &Child) -> io::Result<Tether> {
    Ok(Tether)
}

/// Whether this user could open a serial port. Trying would reset the board on it.
pub fn may_open(port: &str) -> bool {
    use rustix::fs::{Access, access};
    access(port, Access::READ_OK | Access::WRITE_OK).is_ok()
}
