//! How far each agent's files are from what `setup` would make of them. It changes nothing.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use agents::install::{Commands, Edit, is_named};
use agents::{Agent, MCP_SERVER, RELAY};
use anyhow::Result;

use crate::settings_file::SettingsFile;

/// An agent that is on this machine.
pub struct Found {
    pub agent: &'static dyn Agent,
    pub folder: PathBuf,
    pub parts: Vec<Part>,
    pub has_plugin: bool,
    /// Other people's files that switch our hooks off, each with the fix.
    pub off_switches: Vec<(PathBuf, String)>,
}

/// Our part of one of its files.
pub struct Part {
    pub path: PathBuf,
    pub subject: &'static str,
    pub state: Result<State>,
}

pub enum State {
    Absent { warnings: Vec<String> },
    Outdated { missing_program: Option<String> },
    Current { warnings: Vec<String> },
}

pub fn agents(commands: &Commands) -> Result<Vec<Found>> {
    let inspect = |agent: &'static dyn Agent| {
        let part = |edit: Edit| Part {
            state: state(&edit, commands),
            subject: edit.subject,
            path: edit.path,
        };
        let parts = agent.edits()?.into_iter().map(part).collect();
        Ok(Found {
            agent,
            folder: agent.folder()?,
            parts,
            has_plugin: agent.has_plugin(),
            off_switches: agent.off_switches(),
        })
    };
    super::agents_found()?.into_iter().map(inspect).collect()
}

fn state(edit: &Edit, commands: &Commands) -> Result<State> {
    let file = SettingsFile::open(edit.path.clone())?;
    let (text, wanted) = (file.text(), (edit.add)(file.text(), commands)?);
    Ok(if text == wanted {
        State::Current { warnings: (edit.warnings)(text) }
    } else if (edit.remove)(text)? == text {
        State::Absent { warnings: (edit.warnings)(text) }
    } else {
        let replaced = &programs_named(text) - &programs_named(&wanted);
        let missing = replaced.into_iter().find(|program| !Path::new(program).exists());
        State::Outdated { missing_program: missing.map(str::to_owned) }
    })
}

/// The quoted paths of our programs, in a file of any format.
fn programs_named(text: &str) -> BTreeSet<&str> {
    let is_ours = |path: &&str| is_named(path, RELAY) || is_named(path, MCP_SERVER);
    text.split(['"', '\'']).filter(is_ours).filter(|path| Path::new(path).is_absolute()).collect()
}
