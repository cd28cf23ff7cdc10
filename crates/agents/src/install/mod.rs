//! The edits that connect an agent to the console, and the editors that agents share.
//!
//! Nothing here writes a file. An agent describes each change as an [`Edit`]; the console shows it,
//! backs the file up and applies it, and `doctor` uses the same edit to see whether a file is current.

pub(crate) mod hook_table;
pub(crate) mod json;
pub(crate) mod mcp_table;
pub(crate) mod plugin;
pub(crate) mod projects;
pub(crate) mod shell_line;

use std::path::PathBuf;

use anyhow::Result;
use protocol::Request;

use crate::{MCP_SERVER, RELAY};

/// Claude Code keeps history beside its MCP servers, so that file grows large.
pub const MAX_SETTINGS_MIB: u64 = 512;

/// Our programs give up this long before the agent would, so that they can say why, and the agent's
/// own prompt can take over.
const MARGIN_SECS: u64 = 10;
/// How long an agent waits for a program of ours that waits for a key, and is told of no deadline.
pub(crate) const ASKING_TIMEOUT_SECS: u64 = Request::DEFAULT_TIMEOUT.as_secs() + MARGIN_SECS;

/// Our part of one file, in any format.
///
/// The functions are pure: text in, text out. A missing file is the empty text, and one with
/// nothing to do returns its input unchanged.
pub struct Edit {
    pub path: PathBuf,
    /// What messages call our part, such as `hooks`.
    pub subject: &'static str,
    pub add: fn(&str, &Commands) -> Result<String>,
    pub remove: fn(&str) -> Result<String>,
    /// What in the text would keep our part from working, each with its fix.
    pub warnings: fn(&str) -> Vec<String>,
}

impl Edit {
    /// A file that is ours alone.
    pub(crate) fn whole_file(
        path: PathBuf,
        subject: &'static str,
        add: fn(&str, &Commands) -> Result<String>,
    ) -> Self {
        Self { path, subject, add, remove: |_| Ok(String::new()), warnings: |_| Vec::new() }
    }
}

/// How an agent runs our programs.
#[derive(Debug)]
pub struct Commands {
    pub relay: String,
    pub mcp_server: String,
    /// What points either of them at this console.
    pub arguments: Vec<String>,
}

impl Default for Commands {
    fn default() -> Self {
        Self { relay: RELAY.into(), mcp_server: MCP_SERVER.into(), arguments: Vec::new() }
    }
}

impl Commands {
    /// The arguments with which `agent` runs the relay.
    pub fn relay_arguments(&self, agent: &str) -> Vec<String> {
        [&[agent.to_owned()], &self.arguments[..]].concat()
    }

    /// The relay's path, and then its arguments.
    pub(crate) fn relay_words(&self, agent: &str) -> Vec<String> {
        [vec![self.relay.clone()], self.relay_arguments(agent)].concat()
    }
}

/// Whether `path`, as written on any platform, is the program called `name`.
pub fn is_named(path: &str, name: &str) -> bool {
    path.rsplit(['/', '\\']).next().map(|file| file.trim_end_matches(".exe")) == Some(name)
}

/// Where `PATH` has the program called `name`. A relative folder would let a project bring its own.
pub fn on_path(name: &str) -> Option<PathBuf> {
    which::which_all_global(name).ok()?.find(|path| path.is_absolute())
}

/// Whether this `PLUGIN@MARKETPLACE` is our plugin, from whichever marketplace.
pub(crate) fn is_our_plugin(id: &str) -> bool {
    id.starts_with("midi-console@")
}
