//! Shares the state machine between threads, gives it the time, and hands out its effects.
//!
//! Whichever thread has an event runs the machine itself, and no effect waits for a disk or a
//! client. So a stop goes from the keys to the clients without waiting in any queue. Only the stop
//! itself pauses, in [`Effect::GiveWay`].

mod jobs;

use std::collections::{BTreeMap, HashMap};
use std::convert::Infallible;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use protocol::{Answer, RELEASE, Request, ServerMessage, Status, text};
use support::settings::Settings;
use tokio::sync::{Notify, mpsc, oneshot, watch};

use crate::machine::{ClientId, Effect, Event, InputId, Machine, Time};
use crate::os;
use crate::store::audit::Masked;
pub use jobs::{AuditJob, BuddyJob, FreezerJob, InputJob, LatchJob, LightJob, Outlets};

const LAST_LIGHTS: Duration = Duration::from_millis(500);
const LOCK_RETRY: Duration = Duration::from_millis(1);

/// What can be wrong. Each has at most one message in the status.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Problem {
    Audit,
    Latch,
    Frozen,
    Settings,
    Port,
    RawInput,
    Buddy,
    Identity,
    Policy,
    Adoptions,
    Budgets,
    Bridges,
}

#[derive(Debug)]
pub struct Engine {
    state: Mutex<State>,
    outlets: Outlets,
    options: Vec<String>,
    /// Entries sent to the audit log's thread and not yet written.
    pub unlogged: AtomicUsize,
    /// Entries for which that thread had no room, and which it has yet to count as a gap.
    pub dropped: AtomicUsize,
    changed: watch::Sender<()>,
    settings: watch::Sender<Arc<Settings>>,
    deadline_moved: Notify,
    ending: Notify,
}

#[derive(Debug)]
struct State {
    machine: Machine,
    askers: HashMap<ClientId, oneshot::Sender<Answer>>,
    mailboxes: HashMap<ClientId, mpsc::Sender<ServerMessage>>,
    lights: BTreeMap<InputId, std::sync::mpsc::Sender<LightJob>>,
    problems: BTreeMap<Problem, String>,
    timer_set_for: Time,
}

impl Engine {
    pub fn new(outlets: Outlets, options: Vec<String>) -> Self {
        let wall_clock = jiff::Timestamp::now().as_millisecond().unsigned_abs();
        let state = State {
            machine: Machine::new(wall_clock),
            askers: HashMap::new(),
            mailboxes: HashMap::new(),
            lights: BTreeMap::new(),
            problems: BTreeMap::new(),
            timer_set_for: Time::MAX,
        };
        Self {
            state: Mutex::new(state),
            outlets,
            options,
            unlogged: AtomicUsize::new(0),
            dropped: AtomicUsize::new(0),
            changed: watch::Sender::new(()),
            settings: watch::Sender::default(),
            deadline_moved: Notify::new(),
            ending: Notify::new(),
        }
    }

    /// Runs one event, and tells whether the stop is latched after it.
    pub fn handle(&self, event: Event) -> bool {
        let mut state = self.lock();
        if let Event::ClientLeft(client) = &event {
            state.askers.remove(client);
            state.mailboxes.remove(client);
        }
        let mut events = vec![event];
        while let Some(event) = events.pop() {
            // The clock is read under the lock, so that events are in the order of their times.
            for effect in state.machine.handle(os::now(), event) {
                events.extend(self.carry_out(&mut state, effect));
            }
        }
        if state.machine.next_deadline().is_some_and(|deadline| deadline < state.timer_set_for) {
            self.deadline_moved.notify_one();
        }
        self.changed.send_replace(());
        state.machine.is_stopped()
    }

    /// Returns an event if the effect failed in a way that the machine must hear of.
    fn carry_out(&self, state: &mut State, effect: Effect) -> Option<Event> {
        match effect {
            Effect::Answer(client, answer) => drop(state.askers.remove(&client)?.send(answer)),
            Effect::Tell(client, message) => {
                if state.mailboxes.get(&client)?.try_send(message).is_err() {
                    state.mailboxes.remove(&client);
                    return Some(Event::ClientLeft(client));
                }
            }
            Effect::StoreBudgets(budgets) => self.tell_inputs(InputJob::StoreBudgets(budgets)),
            Effect::Adopt(adoption) => self.tell_inputs(InputJob::Adopt(adoption)),
            Effect::GiveWay(head_start, by) => {
                // Asleep, so that the bridges get this core. On the server's own thread that would
                // only keep the stops from being written.
                if tokio::runtime::Handle::try_current().is_err() {
                    std::thread::sleep(head_start);
                }
                return Some(Event::FinishStop(by));
            }
            Effect::Dismiss(client) => drop(state.mailboxes.remove(&client)),
            Effect::Latch(set) => drop(self.outlets.latch.send(LatchJob::Set(set))),
            Effect::Freezer(command) => drop(self.outlets.freezer.send(FreezerJob::Do(command))),
            Effect::Lights(input, bytes) => {
                drop(state.lights.get(&input)?.send(LightJob::Write(bytes)))
            }
            Effect::Pause(paused) => self.tell_inputs(InputJob::Pause(paused)),
            Effect::Buddy(link) => self.tell_buddy(BuddyJob::Link(link)),
            Effect::Cue(cue) => _ = self.outlets.cues.try_send(cue),
            Effect::Record(event, ticket) => {
                self.unlogged.fetch_add(1, Ordering::Relaxed);
                if self.outlets.audit.try_send(AuditJob::Record(event, ticket)).is_err() {
                    self.unlogged.fetch_sub(1, Ordering::Relaxed);
                    self.dropped.fetch_add(1, Ordering::Relaxed);
                    let message =
                        "the audit log cannot keep up, so entries are lost; check the disk";
                    state.problems.insert(Problem::Audit, message.to_owned());
                    return Some(Event::Recorded { ticket: ticket?, hash: None });
                }
            }
        }
        None
    }

    pub fn tell_inputs(&self, job: InputJob) {
        let _ = self.outlets.inputs.send(job);
    }

    pub fn tell_buddy(&self, job: BuddyJob) {
        let _ = self.outlets.buddy.send(job);
    }

    pub fn open_lights(&self, input: InputId, jobs: std::sync::mpsc::Sender<LightJob>) {
        self.lock().lights.insert(input, jobs);
    }

    /// Waits a moment for their last messages, which give the controller back.
    pub fn close_lights(&self, picks: impl Fn(InputId) -> bool) {
        let (done, all_done) = std::sync::mpsc::channel();
        self.lock().lights.retain(|&input, jobs| {
            if picks(input) {
                let _ = jobs.send(LightJob::Close(done.clone()));
            }
            !picks(input)
        });
        drop(done);
        let _ = all_done.recv_timeout(LAST_LIGHTS);
    }

    pub fn ask(
        &self,
        client: ClientId,
        request: Request,
        masked: Masked,
    ) -> oneshot::Receiver<Answer> {
        let (sender, receiver) = oneshot::channel();
        self.lock().askers.insert(client, sender);
        self.handle(Event::Ask(client, Box::new(request), Box::new(masked)));
        receiver
    }

    /// Where a client gets its messages about devices. It closes when the client is to be dropped.
    pub fn open_mailbox(&self, client: ClientId, room: usize) -> mpsc::Receiver<ServerMessage> {
        let (sender, receiver) = mpsc::channel(room);
        self.lock().mailboxes.insert(client, sender);
        receiver
    }

    /// Reads something from the machine, which is given with the time.
    pub fn read<T>(&self, read: impl FnOnce(&Machine, Time) -> T) -> T {
        read(&self.lock().machine, os::now())
    }

    pub fn status(&self) -> Status {
        let state = self.lock();
        let mut status = state.machine.status();
        status.problems.splice(..0, state.problems.values().cloned());
        status.broker = status
            .broker
            .with_release(RELEASE)
            .with_pid(std::process::id())
            .with_options(self.options.clone());
        status
    }

    /// The settings as they were last read without a mistake.
    pub fn settings(&self) -> Arc<Settings> {
        Arc::clone(&self.settings.borrow())
    }

    pub fn publish_settings(&self, settings: &Settings) {
        self.settings.send_replace(Arc::new(settings.clone()));
        self.changed.send_replace(());
    }

    /// Marked as changed whenever the status may have.
    pub fn watch(&self) -> watch::Receiver<()> {
        self.changed.subscribe()
    }

    /// Shows a problem in the status and logs it once, or takes it away.
    pub fn report(&self, problem: Problem, message: Option<String>) {
        let message = message.map(|message| text::line(&message, 1000));
        let before = match &message {
            Some(message) => self.lock().problems.insert(problem, message.clone()),
            None => self.lock().problems.remove(&problem),
        };
        if before != message {
            self.changed.send_replace(());
            if let Some(message) = message {
                tracing::warn!("{message}");
            }
        }
    }

    /// For the server's routine work. Blocking on the lock while a stop holds it would keep that
    /// stop from being written to the bridges.
    pub async fn wait_until_free(&self) {
        while self.state.try_lock().is_err() {
            tokio::time::sleep(LOCK_RETRY).await;
        }
    }

    /// Wakes the machine at each of its deadlines.
    pub async fn keep_time(&self) -> Infallible {
        loop {
            self.wait_until_free().await;
            let deadline = {
                let mut state = self.lock();
                state.timer_set_for = state.machine.next_deadline().unwrap_or(Time::MAX);
                state.timer_set_for
            };
            let wait = deadline.saturating_sub(os::now());
            if tokio::time::timeout(wait, self.deadline_moved.notified()).await.is_err() {
                self.wait_until_free().await;
                self.handle(Event::Tick);
            }
        }
    }

    pub fn ask_to_end(&self) {
        self.ending.notify_one();
    }

    pub async fn asked_to_end(&self) {
        self.ending.notified().await;
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().expect("a panic ends the broker, so the lock is never poisoned")
    }
}
