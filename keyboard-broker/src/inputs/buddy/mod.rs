//! Keeps a link to the Buddy that the settings name, and carries lines between it and the machine.
//!
//! The link itself is held by a child process (`link`, started by `child`), so that a stuck driver
//! delays nothing. `pin` stores which Buddy is the person's. `machine::buddy` decides what a line means.

mod child;
pub mod link;
mod pin;

use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::thread;
use std::time::{Duration, Instant};

use protocol::Home;
use support::home::HomeFiles;
use support::port_lock::PortLock;

use crate::engine::{BuddyJob, Engine, Problem};
use crate::machine::{BuddyCommand, BuddyEvent, Event, LinkRefusal, Transport};
use child::LinkProcess;
use link::Report;

const RETRY_AFTER: Duration = Duration::from_secs(2);
/// Long enough to find it, and for the person to type its six digits.
const OPENS_WITHIN: Duration = Duration::from_secs(120);
/// A link that chatters waits for the broker, instead of filling its memory.
const REPORT_BACKLOG: usize = 64;

/// Costs no thread until a Buddy is wanted.
pub(super) struct BuddyInput {
    engine: Arc<Engine>,
    home: Home,
    jobs: Option<Receiver<BuddyJob>>,
    link: Option<String>,
}

impl BuddyInput {
    pub fn new(engine: &Arc<Engine>, home: &Home, jobs: Receiver<BuddyJob>) -> Self {
        Self { engine: Arc::clone(engine), home: home.clone(), jobs: Some(jobs), link: None }
    }

    pub fn set_link(&mut self, link: Option<String>) {
        if link == self.link {
            return;
        }
        self.link.clone_from(&link);
        self.engine.tell_buddy(BuddyJob::Use(link));
        if let Some(jobs) = self.jobs.take() {
            let keeper = Keeper { engine: Arc::clone(&self.engine), home: self.home.clone(), jobs };
            thread::spawn(move || keeper.run());
        }
    }
}

/// Why a link ended.
enum End {
    Replaced(Option<String>),
    Failed(String),
}

struct Keeper {
    engine: Arc<Engine>,
    home: Home,
    jobs: Receiver<BuddyJob>,
}

impl Keeper {
    fn run(self) {
        let (mut link, mut pause) = (None::<String>, Duration::MAX);
        loop {
            let end = match (self.wait(pause), &link) {
                (Some(end), _) => end,
                (None, Some(link)) => self.keep(link),
                (None, None) => return,
            };
            let problem = match end {
                End::Replaced(new) => {
                    link = new;
                    pause = if link.is_some() { Duration::ZERO } else { Duration::MAX };
                    link.as_ref().map(|link| format!("connecting to the Buddy ({link})"))
                }
                End::Failed(why) => {
                    pause = RETRY_AFTER;
                    Some(why)
                }
            };
            self.engine.report(Problem::Buddy, problem);
        }
    }

    /// Drops the jobs that were meant for the last link.
    fn wait(&self, pause: Duration) -> Option<End> {
        let start = Instant::now();
        loop {
            let job = self.jobs.recv_timeout(pause.saturating_sub(start.elapsed())).ok()?;
            if let BuddyJob::Use(link) = job {
                return Some(End::Replaced(link));
            }
        }
    }

    fn keep(&self, link: &str) -> End {
        let transport = link::transport(link);
        let pinned = match pin::load(&self.home, transport) {
            Ok(pinned) => pinned,
            Err(mistake) => return End::Failed(format!("{mistake}. Until then no Buddy is used")),
        };
        // A probe would garble a flash. It is never lent, since the Buddy's firmware says yes.
        let lock = || PortLock::take(&self.home, link, "the broker, for the Buddy");
        let _lock = match (transport == Transport::Serial).then(lock).transpose() {
            Ok(lock) => lock,
            Err(error) => return End::Failed(format!("cannot use the Buddy's port: {error}")),
        };
        let (sender, reports) = mpsc::sync_channel(REPORT_BACKLOG);
        let mut process = match LinkProcess::start(link, pinned.as_deref(), self.pass_to(sender)) {
            Ok(process) => process,
            Err(error) => {
                let fix = "run `midi-console restart`";
                return End::Failed(format!("cannot start the Buddy's link: {error}; {fix}"));
            }
        };
        let end = self.carry(link, pinned, &mut process, &reports);
        self.tell(BuddyEvent::Closed);
        end
    }

    fn pass_to(&self, reports: SyncSender<Report>) -> impl Fn(Report) + Send + 'static {
        let engine = Arc::clone(&self.engine);
        move |report| {
            if reports.send(report).is_ok() {
                engine.tell_buddy(BuddyJob::Look);
            }
        }
    }

    fn carry(
        &self,
        link: &str,
        pinned: Option<String>,
        process: &mut LinkProcess,
        reports: &Receiver<Report>,
    ) -> End {
        // Once it is open, the machine watches the time.
        let mut patience = OPENS_WITHIN;
        loop {
            let Ok(job) = self.jobs.recv_timeout(patience) else {
                let fix = "turn Bluetooth off and on, or plug the Buddy in again";
                return End::Failed(format!("opening the Buddy's link ({link}) hangs; {fix}"));
            };
            match job {
                BuddyJob::Use(link) => return End::Replaced(link),
                BuddyJob::Link(BuddyCommand::Send(lines)) => process.send(&lines),
                BuddyJob::Link(BuddyCommand::Welcome) => self.engine.report(Problem::Buddy, None),
                BuddyJob::Link(BuddyCommand::Close(why)) => {
                    return End::Failed(self.explain(link, why));
                }
                BuddyJob::Link(BuddyCommand::Pin(transport, identity)) => {
                    match pin::store(&self.home, transport, identity) {
                        Ok(()) => self.tell(BuddyEvent::Pinned),
                        Err(why) => {
                            return End::Failed(format!("{why}. Until then no Buddy is used"));
                        }
                    }
                }
                BuddyJob::Look => match reports.try_recv() {
                    Ok(Report::Opened(info)) => {
                        let mut secret = [0; 32];
                        if let Err(error) = getrandom::fill(&mut secret) {
                            return End::Failed(format!("no random ids for the Buddy: {error}"));
                        }
                        patience = Duration::MAX;
                        self.tell(BuddyEvent::Opened { info, pinned: pinned.clone(), secret });
                    }
                    Ok(Report::Line(line)) => self.tell(BuddyEvent::Line(line)),
                    Ok(Report::Delivered) => self.tell(BuddyEvent::Delivered),
                    Ok(Report::Failed(why)) => return End::Failed(why),
                    Err(_) => {}
                },
            }
        }
    }

    fn explain(&self, link: &str, refusal: LinkRefusal) -> String {
        match refusal {
            LinkRefusal::Silent => format!(
                "the Buddy ({link}) does not answer; check that it is on, and runs the Buddy firmware"
            ),
            LinkRefusal::NotEncrypted => {
                "the Buddy's Bluetooth link is not encrypted, so it is not \
                used; pair it in the system's Bluetooth settings, or use its USB cable"
                    .to_owned()
            }
            LinkRefusal::NotThePinnedOne(identity) => format!(
                "this Buddy ({identity}) is not the one that was pinned; to use it, delete {}",
                self.home.buddy_file().display()
            ),
        }
    }

    fn tell(&self, event: BuddyEvent) {
        self.engine.handle(Event::Buddy(event));
    }
}
