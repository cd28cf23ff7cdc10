//! All that the console knows about each AI agent. It is internal, and may change in any release.
//!
//! Each agent has one folder, which implements [`Agent`]. The other modules are what they share:
//!
//! | module | job | used by |
//! |---|---|---|
//! | [`hook`] | reads a hook's payload into an event, and words the reply | `hook-relay` |
//! | [`folder`] | finds an agent's folder, and names the files that need a hold | the danger judgement |
//! | [`install`] | edits an agent's settings, as text in and text out | `midi-console setup` |
//! | [`doctor`] | examines a running agent | `midi-console doctor` |
//! | [`process`] | tells an agent's process from others | the broker's emergency stop |
//! | [`relay`] | describes the command line that hooks run | both programs |
//!
//! **An agent translates, and holds no policy.** What is dangerous, and what happens when nobody
//! answers, is decided once for all of them, in the relay.
//!
//! # Add an agent
//!
//! 1. Copy `qwen/`, which has command hooks, or `pi/`, which has a plugin, to `NAME/`. In `mod.rs`,
//!    name the agent's type and say where it keeps its files.
//! 2. In `dialect.rs`, implement [`Dialect`]: its events, the shapes of its tools, the words of its
//!    replies, the paths to protect and how its process looks. Measure these on the real agent. Above all, find out what it
//!    does when a hook fails, is slow or says `ask`.
//! 3. In `install.rs`, implement [`Agent`]: one [`Edit`] for each file that connects it to the relay
//!    and the MCP server. `install::hook_table` and `install::mcp_table` edit the usual JSON. A
//!    plugin's source goes in the folder too.
//! 4. If `doctor` must do more than compare those files, give [`Agent::checks`].
//! 5. Declare the module below, and add its type to `agents!`. The relay, `setup`, `hooks`, `doctor`,
//!    the danger judgement, `--help` and the completions all read that list.
//! 6. If its own commands can switch hooks off, see that the danger judgement's
//!    `tables/agent-config.txt` has them. That table also covers agents that we do not connect to.
//! 7. Add a row to the table of real agents in `tests/` and to the one in the manual, and renew the
//!    snapshots of `--help`.

pub mod doctor;
pub mod folder;
pub mod hook;
pub mod install;
pub mod process;
pub mod relay;

mod claude;
mod codex;
mod copilot;
mod dsh;
mod gemini;
mod hermes;
mod opencode;
mod pi;
mod qwen;

use std::path::PathBuf;

use anyhow::Result;

use doctor::{Finding, Probe};
pub use hook::Dialect;
use install::Edit;

/// The programs of ours that an agent runs.
pub const RELAY: &str = "hook-relay";
pub const MCP_SERVER: &str = "mcp-stdio";

/// Makes two views of one list. A `dyn Agent` keeps all of an agent's code in a program, so the
/// relay uses only [`DIALECTS`], and the linker leaves the installers and their parsers out of it.
macro_rules! agents {
    ($($agent:expr),+ $(,)?) => {
        /// Every agent, in the order in which `setup` and `doctor` take them.
        pub const ALL: &[&dyn Agent] = &[$(&$agent),+];
        /// Every agent, for code that runs at each tool call. The first also words the reply when
        /// the relay's command line names none.
        pub const DIALECTS: &[&dyn Dialect] = &[$(&$agent),+];
    };
}

agents![
    claude::Claude,
    codex::Codex,
    dsh::Dsh,
    hermes::Hermes,
    copilot::Copilot,
    opencode::Opencode,
    gemini::Gemini,
    qwen::Qwen,
    pi::Pi
];

/// The agent with this [`Dialect::name`].
pub fn named(name: &str) -> Option<&'static dyn Agent> {
    ALL.iter().copied().find(|agent| agent.name() == name)
}

/// Every agent's [`Dialect::name`].
pub fn names() -> Vec<&'static str> {
    DIALECTS.iter().map(|dialect| dialect.name()).collect()
}

/// An agent: its [`Dialect`], and how to connect it to the console and check that connection.
pub trait Agent: Dialect {
    /// What people call it.
    fn title(&self) -> &'static str;

    /// What `--help` calls it, if the title needs spelling out.
    fn full_title(&self) -> &'static str {
        self.title()
    }

    /// The folder that exists once the agent has run.
    fn folder(&self) -> Result<PathBuf>;

    /// At most one for each file. They are made in this order, and undone in reverse.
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

    /// What else `doctor` finds, once the edits or the plugin are in place.
    fn checks(&self) -> Vec<Finding> {
        Vec::new()
    }

    /// The rule in the agent's own settings that allows `tool` with no prompt, and where it goes.
    /// For a shell tool, `command` is its words, and whether more may follow.
    fn allow_rule(&self, _tool: &str, _command: Option<(&[String], bool)>) -> Option<String> {
        None
    }

    /// How `doctor` can send a sample call through this agent's hooks, if it can.
    fn probe(&self) -> Option<&'static dyn Probe> {
        None
    }
}
