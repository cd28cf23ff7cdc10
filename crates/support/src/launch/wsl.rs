//! The way from inside WSL to the broker on Windows.
//!
//! `setup` leaves a link to `midi-console.exe` in the home folder. One `midi-console tunnel` runs that
//! program for as long as it can, and serves [`socket`] for every call, as a forwarded socket.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{fs, io, thread};

use protocol::client::{Client, Error};
use protocol::{Endpoint, Home};

use crate::launch;
use crate::log::Log;

pub const WINDOWS_PROGRAM: &str = "midi-console.exe";
const SOCKET: &str = "windows.sock";
/// Less than an agent gives a hook that waits for no key.
const START_TIMEOUT: Duration = Duration::from_secs(12);
const POLL: Duration = Duration::from_millis(10);

pub fn link(home: &Home) -> PathBuf {
    home.path().join(WINDOWS_PROGRAM)
}

/// Where the Windows broker is reached, if `home` has been connected to one.
pub fn socket(home: &Home) -> Option<PathBuf> {
    link(home).is_symlink().then(|| home.path().join(SOCKET))
}

/// Starts the tunnel, if `endpoint` is its socket and nothing serves that.
pub fn ensure_tunnel(endpoint: &Endpoint) -> io::Result<()> {
    let Endpoint::Forwarded(socket) = endpoint else { return Ok(()) };
    let is_down = || matches!(Client::connect(endpoint, ""), Err(Error::NoBroker(_)));
    let program = fs::read_link(socket.with_file_name(WINDOWS_PROGRAM));
    let Some(program) = program.ok().filter(|_| socket.ends_with(SOCKET) && is_down()) else {
        return Ok(());
    };
    let mut log = Log::open(&socket.with_file_name("tunnel.log"))?;
    // It keeps the environment, by which WSL starts Windows programs.
    let mut command = Command::new(launch::program("midi-console"));
    command
        .arg("--home")
        .arg(socket.parent().unwrap_or(Path::new(".")))
        .arg("--socket")
        .arg(socket);
    command.args(["tunnel", "--"]).arg(program).arg("tunnel");
    // So that Ctrl-C in one agent's terminal does not end it.
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(&mut command, 0);
    let mut child =
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(log.for_child()?).spawn()?;

    let deadline = Instant::now() + START_TIMEOUT;
    while is_down() {
        // One that makes way for another's tunnel ends with success.
        if child.try_wait()?.is_some_and(|status| !status.success()) || Instant::now() > deadline {
            let messages = log.news()?;
            return Err(io::Error::other(format!(
                "Windows cannot be reached: {}",
                messages.trim()
            )));
        }
        thread::sleep(POLL);
    }
    launch::reap(child);
    Ok(())
}
