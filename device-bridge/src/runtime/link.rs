//! All that a kind of device sees of the broker.

use std::future::pending;

use protocol::RequestId;
use protocol::device::bridge::{Command, FromBridge, SILENCE};
use protocol::device::{Description, Reason, Report, Values};
use tokio::sync::mpsc::{self, UnboundedReceiver, UnboundedSender};
use tokio::sync::watch;

use crate::os::{self, Time};

/// The most messages that wait for the broker, if the kind heeds [`Link::room`]. That bounds how
/// many can be ahead of a stop's answer.
const BACKLOG: usize = 64;

/// A link that is always up, for any number of devices. A lost broker and the bridge's own end
/// arrive as a [`Command::Stop`] for each device that moves, and a [`Command::Cancel`] for each
/// other call. No method blocks or fails.
#[derive(Debug)]
pub struct Link {
    commands: UnboundedReceiver<Delivery>,
    news: UnboundedSender<FromBridge>,
    backlog: watch::Sender<usize>,
}

/// What the logic of a kind with one device has to tell the broker.
#[derive(Debug, Clone, PartialEq)]
pub enum Event<Facts = ()> {
    /// With what the device has said of itself, if anything.
    Online(Facts),
    /// With the cause and the fix.
    Offline(String),
    /// The whole of its state.
    State(Values),
    /// A call is running, or has its one result.
    Report(RequestId, Report),
    /// Answers the newest stop by its number: with no problem only if the device confirmed it.
    Stopped(u64, Option<String>),
}

/// The runtime's end of a [`Link`].
#[derive(Debug)]
pub struct RuntimeEnd {
    commands: UnboundedSender<Delivery>,
    news: UnboundedReceiver<FromBridge>,
    backlog: watch::Sender<usize>,
}

#[derive(Debug)]
struct Delivery {
    device: String,
    command: Command,
    arrived: Time,
}

pub fn pair() -> (Link, RuntimeEnd) {
    let (command_sender, commands) = mpsc::unbounded_channel();
    let (news_sender, news) = mpsc::unbounded_channel();
    let backlog = watch::Sender::new(0);
    let link = Link { commands, news: news_sender, backlog: backlog.clone() };
    (link, RuntimeEnd { commands: command_sender, news, backlog })
}

impl Link {
    /// The next command, with its device's id. Safe to cancel.
    pub(super) async fn next(&mut self) -> (String, Command) {
        loop {
            let Some(delivery) = self.commands.recv().await else { return pending().await };
            if let Some(command) = self.unless_stale(delivery) {
                return command;
            }
        }
    }

    /// A command that is already waiting.
    pub(super) fn next_waiting(&mut self) -> Option<(String, Command)> {
        loop {
            let delivery = self.commands.try_recv().ok()?;
            if let Some(command) = self.unless_stale(delivery) {
                return Some(command);
            }
        }
    }

    /// Drops a command that is too old to run, since the process was frozen after reading it. A
    /// stop or a cancel is never too old.
    fn unless_stale(
        &self,
        Delivery { device, command, arrived }: Delivery,
    ) -> Option<(String, Command)> {
        let is_fresh = os::now() <= arrived + SILENCE;
        if is_fresh || matches!(command, Command::Stop { .. } | Command::Cancel { .. }) {
            return Some((device, command));
        }
        if let Command::Run { job, .. } | Command::Control { job, .. } = command {
            let why = "The bridge was held up, so the call was not sent. Try again.";
            self.send(FromBridge::Report { job, report: Report::rejected(Reason::Offline, why) });
        }
        None
    }

    /// Logs an event of the device `id`, and passes it on. The device is registered anew, as
    /// `describe` gives it, when it comes online or goes offline.
    pub fn publish<F>(&self, id: &str, event: Event<F>, describe: impl FnOnce() -> Description) {
        let register = |problem| FromBridge::Register { description: describe().into(), problem };
        self.send(match event {
            Event::Online(_) => {
                tracing::info!("{id} is online");
                register(None)
            }
            Event::Offline(problem) => {
                tracing::warn!("{id} is offline: {problem}");
                register(Some(problem))
            }
            Event::State(state) => FromBridge::State { device: id.into(), state },
            Event::Report(job, report) => FromBridge::Report { job, report },
            Event::Stopped(stop, problem) => {
                problem.iter().for_each(|problem| tracing::warn!("{id} may be moving: {problem}"));
                FromBridge::Stopped { device: id.into(), stop, problem }
            }
        });
    }

    /// Sends any message. A kind with many devices uses only this.
    pub fn send(&self, message: FromBridge) {
        self.backlog.send_modify(|waiting| *waiting += 1);
        let _ = self.news.send(message);
    }

    /// How many more messages to send for now, for a kind that can outrun the broker.
    pub fn room(&self) -> usize {
        BACKLOG.saturating_sub(*self.backlog.borrow())
    }

    /// Completes when there is plenty of [`room`](Self::room).
    pub(super) fn until_room(&self) -> impl Future<Output = ()> + use<> {
        let mut backlog = self.backlog.subscribe();
        async move { drop(backlog.wait_for(|waiting| *waiting < BACKLOG / 2).await) }
    }
}

impl RuntimeEnd {
    pub fn deliver(&self, arrived: Time, (device, command): (String, Command)) {
        let _ = self.commands.send(Delivery { device, command, arrived });
    }

    /// The kind's next message. Safe to cancel.
    pub async fn next(&mut self) -> FromBridge {
        match self.news.recv().await {
            Some(message) => self.count_off(message),
            None => pending().await,
        }
    }

    pub fn next_waiting(&mut self) -> Option<FromBridge> {
        self.news.try_recv().ok().map(|message| self.count_off(message))
    }

    fn count_off(&self, message: FromBridge) -> FromBridge {
        self.backlog.send_modify(|waiting| *waiting -= 1);
        message
    }
}
