//! One stop's search for processes to freeze.
//!
//! A pass walks down from each agent, and freezes a parent before its children, so that a shell
//! never sees its command stop. Then it looks for strays: processes that have left the tree, but
//! carry a session's id in their environment. A fork can slip past a pass, so the caller repeats it.

use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};

use agents::process::{is_hook_shell, is_shell};
use agents::{MCP_SERVER, RELAY};
use protocol::Origin;
use protocol::status::NotFrozen;
use serde::{Deserialize, Serialize};
use support::process;

use super::agents::AgentProcess;
use super::native::{Links, TICKS_PER_SECOND};
use super::{Process, ProcessId, System, spared};

/// A child that has yet to start its own program may become a hook, and may hold up its parent.
/// On a busy machine that takes a while.
const STARTS_WITHIN: Duration = Duration::from_secs(1);
const SERVERS_START_WITHIN: u64 = 30 * TICKS_PER_SECOND;
const MAX_NOTES: usize = 32;

/// A process that we have frozen.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct FrozenProcess {
    #[serde(flatten)]
    pub id: ProcessId,
    /// For the person. It is masked once the hurry is over.
    pub command: String,
    pub origin: Origin,
    /// It belongs to one of the agent's other MCP servers, which the agent would not start again.
    pub is_server: bool,
}

/// Where a walk starts.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Branch {
    Command,
    Server,
    Stray,
}

#[derive(Debug)]
pub struct Sweep {
    system: System,
    agents: Vec<AgentProcess>,
    /// Those that are frozen, or were stopped already, or cannot be frozen.
    settled: HashSet<ProcessId>,
    /// For each process outside the trees, the agent whose session's id it carries.
    marks: HashMap<ProcessId, Option<usize>>,
    /// When each unfinished child of an agent was first seen.
    starting: HashMap<ProcessId, Instant>,
    /// Found once, and only if a bridge runs.
    links: Option<Links>,
    found: Vec<FrozenProcess>,
    pub not_frozen: Vec<NotFrozen>,
}

/// The machine's processes at one pass.
struct Tree<'a> {
    by_pid: HashMap<u32, &'a Process>,
    children: HashMap<u32, Vec<&'a Process>>,
}

impl Sweep {
    pub fn new(agents: Vec<AgentProcess>, frozen: &[FrozenProcess]) -> Self {
        Self {
            system: System::default(),
            agents,
            settled: frozen.iter().map(|frozen| frozen.id).collect(),
            marks: HashMap::new(),
            starting: HashMap::new(),
            links: None,
            found: Vec::new(),
            not_frozen: Vec::new(),
        }
    }

    /// Freezes what it finds, and returns that.
    pub fn pass(&mut self) -> Vec<FrozenProcess> {
        if self.agents.is_empty() {
            return Vec::new();
        }
        let processes = self.system.list();
        let (tree, mut seen) = (Tree::of(&processes), HashSet::new());
        let bridges = processes.iter().filter(|process| process.name == spared::BRIDGE);
        let bridges = Vec::from_iter(bridges.map(|bridge| bridge.id.pid));
        if self.links.is_none() && !bridges.is_empty() {
            self.links = Some(Links::of(&bridges));
        }
        // The newest first, since the latest session of a process is the one that it works on.
        for agent in (0..self.agents.len()).rev() {
            let id = self.agents[agent].id;
            for child in tree.children_of(id) {
                if !seen.contains(&child.id) && !self.serves_hooks(child, id, &tree) {
                    let branch = self.branch_of(child, id, &tree);
                    self.walk(child, agent, branch, &tree, &mut seen);
                }
            }
        }
        for process in &processes {
            if !seen.contains(&process.id)
                && let Some(agent) = self.owner_of_stray(process, &tree)
            {
                self.walk(process, agent, Branch::Stray, &tree, &mut seen);
            }
        }
        let mut found = std::mem::take(&mut self.found);
        found.iter_mut().for_each(|frozen| self.describe(frozen));
        found
    }

    /// Whether a child of the agent is a hook's shell, or is too young to tell.
    fn serves_hooks(&mut self, child: &Process, agent: ProcessId, tree: &Tree<'_>) -> bool {
        if self.settled.contains(&child.id) {
            return false;
        }
        let command = self.system.command(child.id.pid);
        if command.is_empty() || command == self.system.command(agent.pid) {
            let since = self.starting.entry(child.id).or_insert_with(Instant::now);
            return since.elapsed() < STARTS_WITHIN;
        }
        is_hook_shell(&command)
            || (is_shell(&command) && tree.children_of(child.id).any(|child| child.name == RELAY))
    }

    /// An agent starts all its MCP servers together, ours among them, and with no shell.
    fn branch_of(&self, child: &Process, agent: ProcessId, tree: &Tree<'_>) -> Branch {
        let is_near =
            |ours: &Process| ours.id.started.abs_diff(child.id.started) < SERVERS_START_WITHIN;
        let is_server = !spared::runs_commands(&child.name)
            && tree.children_of(agent).any(|ours| ours.name == MCP_SERVER && is_near(ours));
        if is_server { Branch::Server } else { Branch::Command }
    }

    /// Freezes `top` and all that is below it. What is spared is spared with all that is below it.
    fn walk<'a>(
        &mut self,
        top: &'a Process,
        agent: usize,
        branch: Branch,
        tree: &Tree<'a>,
        seen: &mut HashSet<ProcessId>,
    ) {
        let mut waiting = vec![top];
        while let Some(process) = waiting.pop() {
            if seen.insert(process.id)
                && (self.settled.contains(&process.id) || self.freeze(process, agent, branch))
            {
                waiting.extend(tree.children_of(process.id));
            }
        }
    }

    /// Says whether the walk goes on to its children.
    fn freeze(&mut self, listed: &Process, agent: usize, branch: Branch) -> bool {
        // It may have started another program, or ended, since it was listed.
        let process = self.system.find(listed.id.pid).filter(|process| process.id == listed.id);
        let Some(Process { id, name, is_stopped, .. }) = process else { return true };
        if spared::is_ours(&name) || self.agents.iter().any(|agent| agent.id == id) {
            return false;
        }
        let reason_to_spare = match () {
            () if spared::is_the_persons(&name, branch != Branch::Stray) => {
                Some("may be in use by you")
            }
            () if self.carries_link(id.pid, &name) => Some("carries a device's link"),
            () => None,
        };
        if let Some(reason) = reason_to_spare {
            self.note(agent, format!("{name} ({}), which {reason}", id.pid));
            return false;
        }
        self.settled.insert(id);
        // One that the person has stopped is not listed, so that no reset resumes it.
        if is_stopped {
            return true;
        }
        if process::freeze(id.pid).is_err() {
            self.note(agent, format!("{name} ({}), which is root's or another user's", id.pid));
            return true;
        }
        if let Some(place) = spared::works_elsewhere(&name) {
            self.note(agent, format!("what {name} runs {place}"));
        }
        let (origin, is_server) = (self.agents[agent].origin.clone(), branch == Branch::Server);
        self.found.push(FrozenProcess { id, command: name, origin, is_server });
        true
    }

    fn carries_link(&mut self, pid: u32, name: &str) -> bool {
        self.links.as_ref().is_some_and(|links| {
            spared::is_link_server(name, &self.system.command(pid)) || links.is_carried_by(pid)
        })
    }

    /// The agent whose session's id `process` carries, unless something above it is spared or
    /// carries that id too.
    fn owner_of_stray(&mut self, process: &Process, tree: &Tree<'_>) -> Option<usize> {
        let agent = self.marked_by(process)?;
        let mut is_covered = |above: &Process| {
            // Process 1 takes in every orphan, whatever program it is.
            (above.id.pid != 1 && spared::is_the_persons(&above.name, true))
                || spared::is_ours(&above.name)
                || above.id == self.agents[agent].id
                || self.marked_by(above) == Some(agent)
        };
        let is_top = !tree.above(process).any(&mut is_covered);
        let agent_itself = tree.by_pid.get(&self.agents[agent].id.pid)?;
        (is_top && tree.above(agent_itself).all(|above| above.id != process.id)).then_some(agent)
    }

    fn marked_by(&mut self, process: &Process) -> Option<usize> {
        let may_own =
            |agent: &AgentProcess| agent.mark.is_some() && agent.id.started <= process.id.started;
        if !self.agents.iter().any(may_own) {
            return None;
        }
        *self.marks.entry(process.id).or_insert_with(|| {
            let environment = self.system.environment(process.id.pid);
            let is_marked = |agent: &AgentProcess| {
                environment.iter().any(|pair| Some(pair) == agent.mark.as_ref())
            };
            self.agents.iter().rposition(|agent| may_own(agent) && is_marked(agent))
        })
    }

    /// Fills in what is read only once everything has stopped.
    fn describe(&mut self, frozen: &mut FrozenProcess) {
        let command = self.system.command(frozen.id.pid);
        // A shell's line is mostly the agent's own preamble.
        if !is_shell(&command) {
            frozen.command.extend(command.iter().skip(1).map(|word| format!(" {word}")));
        }
        // Codex's shared server runs the commands of several sessions.
        let environment = self.system.environment(frozen.id.pid);
        let is_marked = |agent: &&AgentProcess| {
            environment.iter().any(|pair| Some(pair) == agent.mark.as_ref())
        };
        if let Some(agent) = self.agents.iter().rfind(is_marked) {
            frozen.origin = agent.origin.clone();
        }
    }

    fn note(&mut self, agent: usize, what: String) {
        let origin = self.agents[agent].origin.clone();
        let note =
            NotFrozen::default().with_what(protocol::text::line(&what, 200)).with_origin(origin);
        if self.not_frozen.len() < MAX_NOTES && !self.not_frozen.contains(&note) {
            self.not_frozen.push(note);
        }
    }
}

impl<'a> Tree<'a> {
    fn of(processes: &'a [Process]) -> Self {
        let mut children = HashMap::<_, Vec<_>>::new();
        for process in processes {
            children.entry(process.parent).or_default().push(process);
        }
        Self {
            by_pid: processes.iter().map(|process| (process.id.pid, process)).collect(),
            children,
        }
    }

    fn children_of(&self, parent: ProcessId) -> impl Iterator<Item = &'a Process> {
        let children = self.children.get(&parent.pid).into_iter().flatten().copied();
        children.filter(move |child| child.is_child_of(parent))
    }

    /// Its parent, that one's parent, and so on.
    fn above(&self, process: &'a Process) -> impl Iterator<Item = &'a Process> {
        let parent = |child: &&'a Process| {
            self.by_pid.get(&child.parent).copied().filter(|parent| child.is_child_of(parent.id))
        };
        // The limit ends a circle, which ids that were used again can make.
        std::iter::successors(Some(process), parent).skip(1).take(self.by_pid.len())
    }
}
