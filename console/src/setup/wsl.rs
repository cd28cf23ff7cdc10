//! Connects a home folder inside WSL to the broker on Windows, and disconnects it.

use std::{env, fs};

use agents::install::on_path;
use anyhow::Result;
use support::home::HomeFiles;
use support::launch::wsl::{self, WINDOWS_PROGRAM};

use super::Mode;
use crate::broker::Console;
use crate::output::{self, say, warn};

/// The console that agents are to be connected to. Inside WSL that is the one on Windows.
pub fn connect(console: &Console, mode: Mode) -> Result<Console> {
    let is_inside = cfg!(target_os = "linux")
        && ["WSL_DISTRO_NAME", "WSL_INTEROP"].iter().any(|name| env::var_os(name).is_some());
    let has_other_socket = console.forwarded() != wsl::socket(&console.home).as_deref();
    if !is_inside || has_other_socket {
        return Ok(console.clone());
    }
    let Some(program) = on_path(WINDOWS_PROGRAM) else {
        warn(
            "WSL has no MIDI. For the keyboard, install the console on Windows too, with its folder on PATH; then run this again in a new terminal",
        );
        return Ok(console.clone());
    };
    if mode.dry_run {
        say!("WSL: would use the broker on Windows, through {}.", output::path(&program));
        return Ok(console.clone());
    }
    disconnect(console);
    console.home.create()?;
    #[cfg(unix)]
    std::os::unix::fs::symlink(&program, wsl::link(&console.home))?;
    say!("WSL: using the broker on Windows, through {}.", output::path(&program));
    Console::locate(Some(console.home.path()), None)
}

pub fn disconnect(console: &Console) {
    let _ = wsl::socket(&console.home).map(|_| fs::remove_file(wsl::link(&console.home)));
}
