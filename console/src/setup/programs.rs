//! Finds programs that an agent can rely on. When a hook's program is missing, every call is blocked.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

use agents::install::{Commands, on_path};
use agents::{MCP_SERVER, RELAY};
use anyhow::{Context, Result, ensure};
use protocol::Home;
use support::home::HomeFiles;
use support::launch;

use super::Mode;
use crate::broker::Console;
use crate::output::{self, say};
use crate::settings_file::write_atomically;

pub const BROKER: &str = "keyboard-broker";
pub const BRIDGE: &str = "device-bridge";
/// The first two start the broker and the bridges that they find beside themselves.
const NEEDED_BY_AGENTS: [&str; 4] = [RELAY, MCP_SERVER, BROKER, BRIDGE];

pub struct Programs {
    home: Home,
    /// The folder of the relay that belongs with this program.
    found_in: PathBuf,
    /// The folder that the agent's files name.
    run_from: PathBuf,
}

impl Programs {
    pub fn locate(home: &Home) -> Result<Self> {
        let beside = Some(launch::program(RELAY)).filter(|path| path.is_absolute());
        let relay = beside
            .or_else(|| on_path(RELAY))
            .context("cannot find hook-relay; install it beside midi-console")?;
        let real = fs::canonicalize(&relay)?;
        let (found_in, run_from) = if is_build_folder(&folder_of(&real)) {
            (folder_of(&real), home.path().join("bin"))
        } else {
            (folder_of(&relay), folder_of(&relay))
        };
        Ok(Self { home: home.clone(), found_in, run_from })
    }

    pub fn commands(&self, console: &Console) -> Result<Commands> {
        Ok(Commands {
            relay: self.path_of(RELAY)?,
            mcp_server: self.path_of(MCP_SERVER)?,
            arguments: console.relay_arguments()?,
        })
    }

    pub fn has(&self, program: &str) -> bool {
        self.found_in.join(file_name(program)).is_file()
    }

    pub fn path_of(&self, program: &str) -> Result<String> {
        let folder = self.found_in.display();
        ensure!(self.has(program), "cannot find {program}; install it in {folder}");
        let path = self.run_from.join(file_name(program)).into_os_string().into_string();
        path.ok().with_context(|| format!("install {program} under a UTF-8 path"))
    }

    /// A build folder is rewritten and cleaned, so agents get copies of its programs.
    pub fn copy_out_of_build_folder(&self, mode: Mode) -> Result<()> {
        let tunnel = support::launch::wsl::socket(&self.home).map(|_| "midi-console");
        for name in NEEDED_BY_AGENTS.into_iter().chain(tunnel).map(file_name) {
            let (from, to) = (self.found_in.join(&name), self.run_from.join(&name));
            if from == to || !from.is_file() || fs::read(&to).ok() == Some(fs::read(&from)?) {
                continue;
            }
            if mode.dry_run {
                say!("Would copy {name} from the build folder to {}.", output::path(&to));
            } else {
                let copied = self.home.create().and_then(|()| copy_program(&from, &to));
                copied.with_context(|| format!("cannot write {}", to.display()))?;
                say!("Copied {name} from the build folder to {}.", output::path(&to));
            }
        }
        Ok(())
    }
}

fn copy_program(from: &Path, to: &Path) -> io::Result<()> {
    let mut source = fs::File::open(from)?;
    write_atomically(to, |copy| {
        io::copy(&mut source, copy)?;
        copy.set_permissions(source.metadata()?.permissions())
    })
}

/// Cargo leaves these beside the programs that it builds.
fn is_build_folder(folder: &Path) -> bool {
    [".cargo-lock", ".fingerprint"].iter().any(|mark| folder.join(mark).exists())
}

fn folder_of(program: &Path) -> PathBuf {
    program.parent().map(Path::to_owned).unwrap_or_default()
}

fn file_name(program: &str) -> String {
    format!("{program}{}", env::consts::EXE_SUFFIX)
}
