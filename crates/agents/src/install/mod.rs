//! The agents that we can hook into, one module each.

mod claude;
mod codex;
mod dsh;
mod hermes;
mod projects;

use std::path::PathBuf;

use anyhow::Result;
use clap::ValueEnum;

use super::programs::Commands;

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Agent {
    /// Claude Code
    Claude,
    /// Codex
    Codex,
    /// DSH, the DeepSeek Harness
    Dsh,
    /// Hermes Agent
    Hermes,
}

impl Agent {
    pub(super) fn integration(self) -> &'static dyn Integration {
        match self {
            Self::Claude => &claude::Claude,
            Self::Codex => &codex::Codex,
            Self::Dsh => &dsh::Dsh,
            Self::Hermes => &hermes::Hermes,
        }
    }
}

/// Whether this `PLUGIN@MARKETPLACE` is our plugin, from whichever marketplace.
pub fn is_our_plugin(id: &str) -> bool {
    id.starts_with("midi-console@")
}

/// An agent, and the edits to its files that connect it to the console.
pub(super) trait Integration {
    /// The agent's command, and its name to `hook-relay`.
    fn name(&self) -> &'static str;
    /// What people call it.
    fn title(&self) -> &'static str;
    /// The folder that exists once the agent has run.
    fn folder(&self) -> Result<PathBuf>;
    /// At most one for each file.
    fn edits(&self) -> Result<Vec<Edit>>;
    /// Whether the person's own settings enable our plugin, which does the job of the edits.
    fn has_plugin(&self) -> bool {
        false
    }
    /// What only the person may do, and still must, before the installed edits take effect.
    fn step_for_the_person(&self) -> Option<&'static str> {
        None
    }
    /// The files of projects and administrators that switch our hooks off, each with the fix.
    fn off_switches(&self) -> Vec<(PathBuf, String)> {
        Vec::new()
    }
}

/// Our part of one file, in any format.
///
/// The functions are pure: text in, text out. A missing file is the empty text, and one with
/// nothing to do returns its input unchanged.
pub(super) struct Edit {
    pub path: PathBuf,
    /// What messages call our part, such as `hooks`.
    pub subject: &'static str,
    pub add: fn(&str, &Commands) -> Result<String>,
    pub remove: fn(&str) -> Result<String>,
    /// What in the text would keep our part from working, each with its fix.
    pub warnings: fn(&str) -> Vec<String>,
}
