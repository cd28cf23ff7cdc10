//! Finds the toolchains' programs.

use std::env;
use std::path::PathBuf;

use anyhow::{Result, anyhow};

/// A program that a toolchain runs.
#[derive(Debug)]
pub struct Program {
    /// What its file may be called, the usual name first.
    pub names: &'static [&'static str],
    /// How to get it, as an order.
    pub install: &'static str,
}

/// The folders in which programs are looked for.
#[derive(Debug, Clone)]
pub struct Programs(Vec<PathBuf>);

impl Programs {
    /// `PATH`, and then where PlatformIO's installer puts it.
    pub fn on_this_machine() -> Self {
        let path = env::var_os("PATH").unwrap_or_default();
        let scripts = if cfg!(windows) { "Scripts" } else { "bin" };
        let platformio = env::home_dir().map(|home| home.join(".platformio/penv").join(scripts));
        Self::in_folders(env::split_paths(&path).chain(platformio))
    }

    pub fn in_folders(folders: impl IntoIterator<Item = PathBuf>) -> Self {
        // A relative one, such as `.`, would let a project bring its own compiler.
        Self(folders.into_iter().filter(|folder| folder.is_absolute()).collect())
    }

    /// On Windows this finds only an `.exe`, since a batch file would need a shell.
    pub(crate) fn find(&self, program: &Program) -> Result<PathBuf> {
        let path = env::join_paths(&self.0)?;
        let mut files =
            program.names.iter().map(|name| format!("{name}{}", env::consts::EXE_SUFFIX));
        files
            .find_map(|file| which::which_in_global(file, Some(&path)).ok()?.next())
            .ok_or_else(|| anyhow!("{} is not on PATH; {}", program.names[0], program.install))
    }
}
