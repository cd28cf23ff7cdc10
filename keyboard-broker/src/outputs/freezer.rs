//! The thread that freezes agents' processes at a stop, and later resumes or ends them.
//!
//! **Nothing stays frozen by accident.** The list is in `frozen.json`, beside the latch, and a
//! broker that finds a process of it alive starts out stopped.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};
use std::{fs, io, thread};

use protocol::status::{Frozen, NotFrozen};
use protocol::{Home, Origin, text};
use serde::{Deserialize, Serialize};
use support::home::HomeFiles;
use support::text_file::format_version;
use support::{mask, process};

use crate::engine::{Engine, FreezerJob, Problem};
use crate::machine::{Event, FreezeCommand, FreezeReport};
use crate::processes::System;
use crate::processes::agents::Agents;
use crate::processes::sweep::{FrozenProcess, Sweep};
use crate::store::json_file;

const FORMAT_VERSION: u32 = 1;
/// A call that passed its hook just before the stop starts its command just after it.
const SWEEPS_FOR: Duration = Duration::from_secs(3);
const BETWEEN_PASSES: Duration = Duration::from_millis(10);
/// A loop that forks faster than it is frozen must not keep the list from the disk.
const REPORTS_WITHIN: Duration = Duration::from_millis(100);
/// How often to look whether a frozen process has gone, as when its agent has given up on it.
const LOOK_EVERY: Duration = Duration::from_secs(1);
const MAX_MASKED: usize = 1000;
/// In characters.
const MAX_COMMAND: usize = 40;

#[derive(Debug, Default, Serialize, Deserialize)]
struct Stored {
    #[serde(deserialize_with = "format_version::<_, FORMAT_VERSION>")]
    version: u32,
    frozen: Vec<FrozenProcess>,
}

struct Freezer {
    engine: Arc<Engine>,
    home: Home,
    agents: Arc<Agents>,
    /// Parents first.
    frozen: Vec<FrozenProcess>,
    /// The search that is under way, and when it ends.
    sweep: Option<(Sweep, Instant)>,
    /// The sessions that the search does not cover.
    out_of_reach: Vec<NotFrozen>,
    left_by_sweep: Vec<NotFrozen>,
}

/// The processes that a broker of `home` has frozen, and that are still there.
pub fn frozen_in(home: &Home) -> Vec<Frozen> {
    load(home).iter().map(shown).collect()
}

pub fn start(home: &Home, engine: &Arc<Engine>, agents: &Arc<Agents>, jobs: Receiver<FreezerJob>) {
    let mut freezer = Freezer {
        engine: Arc::clone(engine),
        home: home.clone(),
        agents: Arc::clone(agents),
        frozen: load(home),
        sweep: None,
        out_of_reach: Vec::new(),
        left_by_sweep: Vec::new(),
    };
    thread::spawn(move || freezer.follow(&jobs));
}

impl Freezer {
    fn follow(&mut self, jobs: &Receiver<FreezerJob>) {
        loop {
            let patience = match &self.sweep {
                Some(_) => BETWEEN_PASSES,
                None if self.frozen.is_empty() => Duration::MAX,
                None => LOOK_EVERY,
            };
            let has_changed = match jobs.recv_timeout(patience) {
                Ok(FreezerJob::Do(command)) => {
                    match command {
                        FreezeCommand::Freeze(sessions) => self.freeze(sessions),
                        FreezeCommand::Resume => self.release(|_| true, process::resume),
                        FreezeCommand::End => self.release(self.to_end(), process::kill),
                    }
                    true
                }
                Ok(FreezerJob::Flush(_done)) => false,
                Err(RecvTimeoutError::Timeout) if self.sweep.is_some() => self.sweep_on(),
                Err(RecvTimeoutError::Timeout) => self.forget_the_dead(),
                Err(RecvTimeoutError::Disconnected) => return,
            };
            if has_changed {
                self.report();
            }
        }
    }

    fn freeze(&mut self, sessions: Vec<Origin>) {
        let (mut system, is_on) = (System::default(), self.engine.settings().stop.freeze);
        // Someone may have resumed one by hand. Windows would count a second freeze.
        for frozen in self.frozen.iter().filter(|frozen| cfg!(unix) && system.is_alive(frozen.id)) {
            let _ = process::freeze(frozen.id.pid);
        }
        if is_on {
            let sweep = Sweep::new(self.agents.alive(&mut system), &self.frozen);
            self.sweep = Some((sweep, Instant::now() + SWEEPS_FOR));
            self.sweep_on();
        }
        let out_of_reach = sessions.into_iter().filter_map(|origin| {
            let why = match () {
                () if !is_on => "config.toml has `freeze = false`",
                () if !origin.machine.is_empty() => "it is on another machine",
                () if self.agents.has_found(&origin) => return None,
                () => "it is in an editor or a container, or its agent is not a known one",
            };
            Some(
                NotFrozen::default()
                    .with_what(format!("its commands, since {why}"))
                    .with_origin(origin),
            )
        });
        self.out_of_reach = out_of_reach.collect();
    }

    /// Makes passes until one finds nothing new, and says whether there is news.
    fn sweep_on(&mut self) -> bool {
        let Some((sweep, end)) = &mut self.sweep else { return false };
        let (start, known) = (Instant::now(), self.frozen.len());
        while start.elapsed() < REPORTS_WITHIN {
            let found = sweep.pass();
            if found.is_empty() {
                break;
            }
            self.frozen.extend(found);
        }
        for frozen in &mut self.frozen[known..] {
            let start = String::from_iter(frozen.command.chars().take(MAX_MASKED));
            frozen.command = mask::secrets(&start).to_string();
            if let Some((cut, _)) = frozen.command.char_indices().nth(MAX_COMMAND) {
                frozen.command.replace_range(cut.., "…");
            }
        }
        let has_found = self.frozen.len() > known;
        let has_news = has_found || self.left_by_sweep != sweep.not_frozen;
        self.left_by_sweep.clone_from(&sweep.not_frozen);
        if !has_found && Instant::now() > *end {
            self.sweep = None;
        }
        has_news
    }

    /// Ending its MCP servers would break an agent, so those are ended only once nothing else is left.
    fn to_end(&self) -> impl Fn(&FrozenProcess) -> bool + use<> {
        let has_commands = self.frozen.iter().any(|frozen| !frozen.is_server);
        move |frozen| !(frozen.is_server && has_commands)
    }

    /// Children go first, so that no shell wakes to find its command stopped.
    fn release(&mut self, picks: impl Fn(&FrozenProcess) -> bool, act: fn(u32) -> io::Result<()>) {
        let picked = Vec::from_iter(self.frozen.extract_if(.., |frozen| picks(frozen)));
        let mut system = System::default();
        self.sweep = None;
        for frozen in picked.iter().rev().filter(|frozen| system.is_alive(frozen.id)) {
            if let Err(error) = act(frozen.id.pid) {
                tracing::warn!("process {} may still be frozen: {error}", frozen.id.pid);
            }
        }
    }

    fn forget_the_dead(&mut self) -> bool {
        let mut system = System::default();
        self.frozen.extract_if(.., |frozen| !system.is_alive(frozen.id)).count() > 0
    }

    fn report(&self) {
        let file = self.home.frozen_file();
        let stored = Stored { version: FORMAT_VERSION, frozen: self.frozen.clone() };
        let failure = match stored.frozen.is_empty() {
            true => {
                // If it stays, the next broker starts out stopped, which is the safe side.
                let _ = fs::remove_file(file);
                None
            }
            false => json_file::write(&self.home, &file, &stored).err(),
        };
        let fix = "Resume or end what is frozen before this broker ends: no other will know of it";
        self.engine.report(Problem::Frozen, failure.map(|failure| format!("{failure}. {fix}")));
        self.engine.handle(Event::Frozen(FreezeReport {
            frozen: self.frozen.iter().take(Frozen::MAX_LISTED).map(shown).collect(),
            count: self.frozen.len(),
            to_end: self.frozen.iter().map(self.to_end()).filter(|&ends| ends).count(),
            not_frozen: [&self.out_of_reach[..], &self.left_by_sweep].concat(),
        }));
    }
}

fn load(home: &Home) -> Vec<FrozenProcess> {
    let stored = json_file::read::<Stored>(&home.frozen_file());
    let Stored { mut frozen, .. } =
        stored.inspect_err(|error| tracing::warn!("{error}")).unwrap_or_default();
    let mut system = System::default();
    frozen.retain(|frozen| system.is_alive(frozen.id));
    frozen
}

fn shown(FrozenProcess { id, command, origin, is_server }: &FrozenProcess) -> Frozen {
    let command = text::line(command, MAX_MASKED) + if *is_server { " [MCP server]" } else { "" };
    Frozen::default()
        .with_pid(id.pid)
        .with_command(command)
        .with_origin(origin.clone().displayable())
}
