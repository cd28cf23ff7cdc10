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

    /// Drops a command that is too old to run, since the process was frozen after reading it. A stop
    /// or a cancel is never too old.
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
            self.report(job, Report::rejected(Reason::Offline, why));
        }
        None
    }

    /// Adds a device or replaces it. It is offline if it has a `problem`.
    pub fn register(&self, description: Description, problem: Option<String>) {
        self.send(FromBridge::Register { description: Box::new(description), problem });
    }

    /// Gives the whole of a device's state.
    pub fn state(&self, device: &str, state: Values) {
        self.send(FromBridge::State { device: device.into(), state });
    }

    /// Says that a call is running, or gives its one result.
    pub fn report(&self, job: RequestId, report: Report) {
        self.send(FromBridge::Report { job, report });
    }

    /// Answers a device's newest stop: with no `problem` only if the device itself confirmed it.
    pub fn stopped(&self, device: &str, stop: u64, problem: Option<String>) {
        if let Some(problem) = &problem {
            tracing::warn!("{device} may be moving: {problem}");
        }
        self.send(FromBridge::Stopped { device: device.into(), stop, problem });
    }

    /// Sends any message, such as a [`FromBridge::Remove`].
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
