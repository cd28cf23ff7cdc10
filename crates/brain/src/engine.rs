//! Connects the loop to the broker, the model, the disk and the clock.

use std::collections::VecDeque;
use std::fs::File;
use std::io::Write;
use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use protocol::client::{Client, Error};
use protocol::device::Halted;
use protocol::{Endpoint, Home, Origin};
use support::home::private_file;

use crate::journal::{Brief, Journal, Writer};
use crate::machine::{Budgets, Effect, Event, Machine};
use crate::milestone::{Ending, Milestone};
use crate::model::Model;
use crate::sight::Eyes;
use crate::status::RunStatus;
use crate::trace::Tracer;
use crate::{ids, narration};

const AGENT: &str = "brain";
const MAX_TASK_BYTES: usize = 8 * 1024;
/// How often to look for the model's reply and for Ctrl-C. The broker is heard at once.
const POLL: Duration = Duration::from_millis(20);

#[derive(Debug, Clone)]
pub enum Work {
    /// A task.
    New(String),
    /// A run's id.
    Resume(String),
}

#[derive(Debug, Clone)]
pub struct Setup {
    pub home: Home,
    pub endpoint: Endpoint,
    /// Its id. It may be left out when there is only one.
    pub device: Option<String>,
    /// The id of a camera for `look`.
    pub camera: Option<String>,
    pub work: Work,
    pub model: Model,
    pub budgets: Budgets,
    pub trace_file: Option<PathBuf>,
    pub traceparent: Option<String>,
}

/// Whoever watches a run.
pub trait Watcher {
    /// `news` may hold outside text, which is not yet safe for a terminal.
    fn tell(&self, news: &str);

    fn is_called_off(&self) -> bool;
}

#[derive(Debug, Clone)]
pub struct Summary {
    pub run: String,
    pub trace_id: String,
    pub status: RunStatus,
    pub message: String,
    /// The model's server is to blame, and not the model.
    pub server_failed: bool,
    pub halt: Option<Halted>,
    pub actions: u32,
    pub model_calls: u32,
    pub refused_calls: u32,
}

/// An error means that no run began.
pub fn run(setup: &Setup, watcher: &dyn Watcher) -> Result<Summary> {
    let journal = Journal::open(&setup.home)?;
    let (run, brief, device) = prepare(setup, &journal)?;
    let spans = setup.trace_file.as_ref().map(|path| {
        let file = private_file().create(true).append(true).open(path);
        file.with_context(|| format!("cannot write {}; give --trace another file", path.display()))
    });
    let tracer = Tracer::new(&run, &setup.model, setup.traceparent.as_deref());
    let trace_id = tracer.trace_id.clone();
    let origin = Origin::default().with_agent(AGENT).with_session(&run).with_trace_id(&trace_id);
    let mut engine = Engine {
        spans: spans.transpose()?,
        broker: Client::connect(&setup.endpoint, "midi-console brain")?,
        journal: Writer::new(journal, &run, &trace_id, brief.clone(), setup.model.name()),
        tracer,
        run: &run,
        model: &setup.model,
        eyes: Eyes {
            endpoint: setup.endpoint.clone(),
            origin: origin.clone(),
            model: setup.model.clone(),
        },
        watcher,
        thinking: None,
        events: VecDeque::from([Event::Tick]),
        was_called_off: false,
    };
    let mut machine = Machine::new(brief, origin, device, setup.budgets);
    let Ending { status, message, by_server, halt, .. } = engine.run_to_end(&mut machine);
    ensure!(engine.journal.has_begun(), "no run began. {message}");
    drop(engine);
    let spent = machine.spent();
    Ok(Summary {
        run,
        trace_id,
        status,
        message,
        server_failed: by_server,
        halt,
        actions: spent.actions,
        model_calls: spent.model_calls,
        refused_calls: spent.refused_calls,
    })
}

/// Gives the run's id, what it starts from, and its device.
fn prepare(setup: &Setup, journal: &Journal) -> Result<(String, Brief, Option<String>)> {
    match &setup.work {
        Work::New(task) => {
            ensure!(!task.trim().is_empty(), "--task is empty; say what the device should do");
            ensure!(task.len() <= MAX_TASK_BYTES, "--task is over 8 KiB; shorten it");
            let brief =
                Brief { task: task.trim().to_owned(), past: None, camera: setup.camera.clone() };
            Ok((ids::random::<5>(), brief, setup.device.clone()))
        }
        Work::Resume(id) => {
            let run = journal.resumable(id)?;
            if let Some(other) = setup.device.as_ref().filter(|named| **named != run.device) {
                bail!(
                    "run {id} was on {}, not on {other}; start a new run with --task",
                    run.device
                );
            }
            let past = Some(journal.steps(&run)?);
            Ok((
                run.id,
                Brief { task: run.task, past, camera: setup.camera.clone() },
                Some(run.device),
            ))
        }
    }
}

struct Engine<'a> {
    run: &'a str,
    broker: Client,
    model: &'a Model,
    eyes: Eyes,
    journal: Writer,
    tracer: Tracer,
    spans: Option<File>,
    watcher: &'a dyn Watcher,
    /// The model's reply, while one is awaited.
    thinking: Option<Receiver<Event>>,
    /// What has come of effects.
    events: VecDeque<Event>,
    was_called_off: bool,
}

impl Engine<'_> {
    fn run_to_end(&mut self, machine: &mut Machine) -> Ending {
        let started = Instant::now();
        loop {
            let event = self.next_event(machine.deadline().saturating_sub(started.elapsed()));
            for effect in machine.handle(event, started.elapsed()) {
                if let Some(ending) = self.carry_out(effect) {
                    return ending;
                }
            }
        }
    }

    fn next_event(&mut self, patience: Duration) -> Event {
        if !self.was_called_off && self.watcher.is_called_off() {
            self.was_called_off = true;
            return Event::CalledOff;
        }
        if let Some(event) = self.events.pop_front() {
            return event;
        }
        match self.broker.receive(patience.clamp(Duration::from_millis(1), POLL)) {
            Ok(message) => Event::Broker(message),
            // The broker comes first, so that a stop is heard before a reply is acted on.
            Err(Error::TimedOut) => self
                .thinking
                .as_ref()
                .and_then(|reply| reply.try_recv().ok())
                .unwrap_or(Event::Tick),
            Err(lost) => Event::BrokerLost(lost.to_string()),
        }
    }

    fn carry_out(&mut self, effect: Effect) -> Option<Ending> {
        match effect {
            Effect::Send(message) => {
                let lost = self.broker.send(&message).err();
                self.events.extend(lost.map(|lost| Event::BrokerLost(lost.to_string())));
            }
            Effect::AskModel { request, patience } => {
                let ((reply, thinking), model) = (mpsc::channel(), self.model.clone());
                thread::spawn(move || _ = reply.send(Event::Model(model.ask(request, patience))));
                self.thinking = Some(thinking);
            }
            Effect::Look { camera, patience } => {
                let ((sight, thinking), eyes) = (mpsc::channel(), self.eyes.clone());
                thread::spawn(move || _ = sight.send(Event::Sight(eyes.look(&camera, patience))));
                self.thinking = Some(thinking);
            }
            Effect::Commit => match self.journal.write(&Milestone::Sending) {
                Ok(()) => {
                    self.show(&Milestone::Sending);
                    self.events.push_back(Event::Committed);
                }
                Err(error) => self.events.push_back(fault(&error)),
            },
            Effect::Pass(milestone) => {
                let failure = self.journal.write(&milestone).err();
                self.show(&milestone);
                if let Milestone::Ended(ending) = milestone {
                    failure.inspect(|error| self.watcher.tell(&format!("Warning: {error:#}.")));
                    return Some(ending);
                }
                self.events.extend(failure.as_ref().map(fault));
            }
        }
        None
    }

    /// Unlike the journal, these may fail with no harm to the run.
    fn show(&mut self, milestone: &Milestone) {
        let lines = self.tracer.follow(milestone);
        if let Some(Err(error)) = self.spans.as_mut().map(|file| file.write_all(lines.as_bytes())) {
            self.watcher.tell(&format!("Warning: no more spans can be written: {error}."));
            self.spans = None;
        }
        narration::lines(self.run, milestone).iter().for_each(|line| self.watcher.tell(line));
    }
}

fn fault(error: &anyhow::Error) -> Event {
    Event::Fault(format!("Nothing is sent without a record: {error:#}. Check the disk."))
}
