//! Which process is the agent of each session.
//!
//! The list is kept in `agents.json`, since an agent that is in a long command when the broker
//! restarts says nothing more until that command has ended.

use std::sync::{Mutex, MutexGuard};

use agents::RELAY;
use agents::process::{agent_of, is_shell, plain_name};
use protocol::{Home, Origin};
use serde::{Deserialize, Serialize};
use support::home::HomeFiles;
use support::process;
use support::text_file::format_version;

use super::{ProcessId, System};
use crate::store::json_file;

const FORMAT_VERSION: u32 = 1;
/// Any client can claim a new session, so the oldest make way beyond this.
const MAX_SESSIONS: usize = 256;

/// A session, and the process that runs it. One process may run several.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct AgentProcess {
    pub origin: Origin,
    pub id: ProcessId,
    /// `NAME=VALUE`, as it is in the environment of the session's commands.
    pub mark: Option<String>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
struct Known {
    #[serde(deserialize_with = "format_version::<_, FORMAT_VERSION>")]
    version: u32,
    agents: Vec<AgentProcess>,
    /// The sessions whose relay was started by something else, such as an editor.
    #[serde(skip)]
    without_agent: Vec<String>,
}

#[derive(Debug)]
pub struct Agents {
    home: Home,
    known: Mutex<Known>,
    /// Held while the file is written, so that `known` is never locked during a wait for the disk.
    writing: Mutex<()>,
}

impl Agents {
    /// A file that cannot be read loses little: each session is learnt again at its next call.
    pub fn load(home: &Home) -> Self {
        let known = json_file::read(&home.agents_file()).unwrap_or_default();
        Self { home: home.clone(), known: Mutex::new(known), writing: Mutex::default() }
    }

    /// Whether [`Self::learn`] would find nothing new. It is quick enough for every tool call.
    pub fn knows(&self, session: &str) -> bool {
        let known = self.known();
        let mut agents = known.agents.iter().filter(|agent| agent.origin.session == session);
        agents.any(|agent| process::is_running(agent.id.pid))
            || known.without_agent.iter().any(|other| other == session)
    }

    /// Looks for the agent above `relay`, which is a client's process. Says whether it is a new one.
    pub fn learn(&self, origin: &Origin, relay: u32) -> bool {
        let found = find_above(relay, origin);
        let mut known = self.known();
        known.without_agent.retain(|session| *session != origin.session);
        let Some(found) = found else {
            push_bounded(&mut known.without_agent, origin.session.clone());
            return false;
        };
        let is_new = !known
            .agents
            .iter()
            .any(|old| old.id == found.id && old.origin.session == origin.session);
        if is_new {
            known.agents.retain(|agent| process::is_running(agent.id.pid));
            push_bounded(&mut known.agents, found);
        }
        is_new
    }

    pub fn store(&self) {
        let _writing = self.writing.lock();
        let agents = self.known().agents.clone();
        let known = Known { version: FORMAT_VERSION, agents, without_agent: Vec::new() };
        if let Err(error) = json_file::write(&self.home, &self.home.agents_file(), &known) {
            tracing::warn!("{error}");
        }
    }

    /// Those that still run, oldest first.
    pub fn alive(&self, system: &mut System) -> Vec<AgentProcess> {
        let mut agents = self.known().agents.clone();
        agents.retain(|agent| system.is_alive(agent.id));
        agents
    }

    /// Whether the session has had an agent on this machine, even one that has since gone.
    pub fn has_found(&self, origin: &Origin) -> bool {
        self.known().agents.iter().any(|agent| agent.origin.is_same_session(origin))
    }

    fn known(&self) -> MutexGuard<'_, Known> {
        self.known.lock().expect("a panic ends the broker, so the lock is never poisoned")
    }
}

fn push_bounded<T>(list: &mut Vec<T>, item: T) {
    list.drain(..(list.len() + 1).saturating_sub(MAX_SESSIONS));
    list.push(item);
}

/// The nearest ancestor of our relay that is not a shell, if that is an agent.
fn find_above(relay: u32, origin: &Origin) -> Option<AgentProcess> {
    let mut system = System::default();
    system.program(relay).filter(|program| plain_name(&program.to_string_lossy()) == RELAY)?;
    let mut child = system.find(relay)?;
    loop {
        let parent = system.find(child.parent).filter(|parent| child.is_child_of(parent.id))?;
        let command = system.command(parent.id.pid);
        if let Some(agent) = agent_of(&command) {
            let variable = agent.signature().session_variable;
            let mark = variable.map(|variable| format!("{variable}={}", origin.session));
            let origin = origin.clone().with_subagent("").displayable();
            return Some(AgentProcess { origin, id: parent.id, mark });
        }
        child = is_shell(&command).then_some(parent)?;
    }
}
