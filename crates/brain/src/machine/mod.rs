//! The loop. Events and the time go in; effects and one next deadline come out.

mod budgets;
mod questions;
mod steps;
#[cfg(test)]
mod tests;
mod thinking;

use std::time::Duration;

use protocol::client::REPLY_TIMEOUT;
use protocol::device::bridge::RESPONSE;
use protocol::device::{Description, Detail, Halted, JobStatus, Lease, Report};
use protocol::{ClientMessage, Origin, RequestId, ServerMessage};
use serde_json::Value;

pub use self::budgets::{Budgets, Spent};
use self::questions::Question;
use self::steps::Step;
use crate::conversation::Conversation;
use crate::journal::Brief;
use crate::milestone::{Ending, Milestone};
use crate::model::{Failure, Reply};
use crate::status::RunStatus;
use crate::tools;

/// Since the run began.
pub type Time = Duration;

const RENEW_EVERY: Duration = Duration::from_secs(2);
/// For the device's answer to the last halt, and the broker's passing it on.
const CLOSING: Duration = RESPONSE.saturating_add(REPLY_TIMEOUT);

#[derive(Debug)]
pub enum Event {
    Broker(ServerMessage),
    BrokerLost(String),
    Model(Result<Reply, Failure>),
    /// The reply to [`Effect::Look`].
    Sight(Result<Reply, String>),
    /// The reply to [`Effect::Commit`].
    Committed,
    /// Something that the run cannot do without has failed.
    Fault(String),
    CalledOff,
    Tick,
}

#[derive(Debug, PartialEq)]
pub enum Effect {
    Send(ClientMessage),
    AskModel {
        request: Value,
        patience: Duration,
    },
    /// Take a picture, and have the model describe it.
    Look {
        camera: String,
        patience: Duration,
    },
    Pass(Milestone),
    /// Pass [`Milestone::Sending`], and say so once it is on disk.
    Commit,
}

/// The one thing that the run is waiting for.
#[derive(Debug)]
enum Awaited {
    Lease,
    Description,
    Halt,
    State,
    Model,
    Sight,
    Retry(Time),
    Person(Question),
    Commit(RequestId),
    Result,
    Nothing,
}

#[derive(Debug)]
enum Course {
    Going,
    /// Nothing new begins. What is under way is still recorded.
    Closing {
        ending: Ending,
        until: Time,
    },
    Over,
}

#[derive(Debug)]
pub struct Machine {
    brief: Brief,
    origin: Origin,
    budgets: Budgets,
    spent: Spent,
    now: Time,
    course: Course,
    awaited: Awaited,
    lease: Option<Lease>,
    renewal_asked: Time,
    renewal_granted: Time,
    device: Description,
    conversation: Conversation,
    step: Option<Step>,
    attempts: thinking::Attempts,
    effects: Vec<Effect>,
}

impl Machine {
    /// Its first effect comes with the first event.
    pub fn new(brief: Brief, origin: Origin, device: Option<String>, budgets: Budgets) -> Self {
        Self {
            effects: vec![Effect::Send(ClientMessage::Lease { device, origin: origin.clone() })],
            brief,
            origin,
            budgets,
            spent: Spent::default(),
            now: Time::ZERO,
            course: Course::Going,
            awaited: Awaited::Lease,
            lease: None,
            renewal_asked: Time::ZERO,
            renewal_granted: Time::ZERO,
            device: Description::default(),
            conversation: Conversation::default(),
            step: None,
            attempts: thinking::Attempts::default(),
        }
    }

    pub fn spent(&self) -> Spent {
        self.spent
    }

    pub fn handle(&mut self, event: Event, now: Time) -> Vec<Effect> {
        if matches!(self.course, Course::Over) {
            return Vec::new();
        }
        self.now = now;
        self.mind_time_budget();
        match event {
            Event::Broker(message) => self.hear_broker(message),
            Event::BrokerLost(cause) => self.lose_broker(&cause),
            Event::Model(reply) => self.hear_model(reply),
            Event::Sight(sight) => self.hear_sight(sight),
            Event::Committed => self.go_ahead(),
            Event::Fault(message) => self.end(Ending::failed(message)),
            Event::CalledOff => self.end(Ending::new(RunStatus::Interrupted, "You ended the run.")),
            Event::Tick => {}
        }
        self.settle_question();
        self.retry_if_due();
        self.keep_lease();
        self.close_if_ready();
        std::mem::take(&mut self.effects)
    }

    /// When to send a [`Event::Tick`], if nothing happens sooner.
    pub fn deadline(&self) -> Time {
        let (general, time_is_up) = match self.course {
            Course::Going => (self.renewal_asked + RENEW_EVERY, self.time_is_up_at()),
            Course::Closing { until, .. } => (until, Time::MAX),
            Course::Over => return Time::MAX,
        };
        general.min(match &self.awaited {
            Awaited::Person(question) => question.deadline(),
            Awaited::Retry(at) => time_is_up.min(*at),
            _ => time_is_up,
        })
    }

    fn hear_broker(&mut self, message: ServerMessage) {
        match (message, &mut self.awaited) {
            (ServerMessage::Lease(lease), Awaited::Lease) => self.take_lease(lease),
            (ServerMessage::Lease(_), _) => self.renewal_granted = self.now,
            (ServerMessage::NoLease(why), _) => self.end(Ending::after(&why)),
            (ServerMessage::Device(detail), Awaited::Description) => self.begin(*detail),
            (ServerMessage::Device(detail), Awaited::State) => self.observed(detail.status.state),
            (ServerMessage::Halted { devices }, _) => self.halted(devices.into_iter().next()),
            (ServerMessage::Receipt(receipt), Awaited::Person(question)) => question.file(receipt),
            (ServerMessage::Answer(answer), _) => self.answered(&answer),
            (ServerMessage::Approved { job }, _) => self.approved(job),
            (ServerMessage::Report(report), _) if report.status == JobStatus::Running => {}
            (ServerMessage::Report(report), Awaited::Person(_)) => self.rejected(&report),
            (ServerMessage::Report(report), Awaited::Result) => self.replied(*report),
            (ServerMessage::Report(report), Awaited::State) => self.read(*report),
            _ => {}
        }
    }

    fn take_lease(&mut self, lease: Lease) {
        self.send(ClientMessage::Describe { device: Some(lease.device.clone()) });
        (self.lease, self.awaited) = (Some(lease), Awaited::Description);
    }

    fn begin(&mut self, detail: Detail) {
        self.device = detail.description;
        if !tools::suit(&self.device) {
            return self.end(Ending::failed(format!(
                "{} has no drive(left, right, ms), servo or led. The brain works with a board, or \
                 with --device sim.",
                self.device.id
            )));
        }
        if self.is_going() {
            self.pass(Milestone::Began(self.device.clone().into()));
            if self.brief.past.is_some() { self.halt() } else { self.observe() }
        }
    }

    fn keep_lease(&mut self) {
        if !self.is_going() || self.now < self.renewal_asked + RENEW_EVERY {
            return;
        }
        self.renewal_asked = self.now;
        if self.now >= self.renewal_granted + Lease::TERM {
            let message = "The lease ran out: this program or the broker was frozen or cut off.";
            self.end(Ending::failed(message));
        } else if let Some(Lease { fence, .. }) = self.lease {
            self.send(ClientMessage::Renew { fence });
        }
    }

    fn time_is_up_at(&self) -> Time {
        self.budgets.time_is_up_at(&self.spent)
    }

    fn mind_time_budget(&mut self) {
        let hint = match self.awaited {
            Awaited::Person(_) => return,
            _ if self.now < self.time_is_up_at() => return,
            Awaited::Model => "The model had not replied. Try --no-thinking, or raise",
            _ => "To allow more, raise",
        };
        let message = format!("Its {} s are up. {hint} --max-seconds.", self.budgets.max_seconds);
        self.end(Ending::new(RunStatus::Budget, message));
    }

    /// The first ending is the one that counts. Every one halts the device.
    fn end(&mut self, ending: Ending) {
        if !self.is_going() {
            return;
        }
        let until = if self.lease.is_some() { self.now + CLOSING } else { self.now };
        self.course = Course::Closing { ending, until };
        self.send_halt();
    }

    fn lose_broker(&mut self, cause: &str) {
        let outcome = match self.awaited {
            Awaited::Result => Report::unknown(cause).message,
            _ => format!("The broker is lost: {cause}."),
        };
        self.end(Ending::failed(outcome));
        if let Course::Closing { until, .. } = &mut self.course {
            *until = self.now;
        }
    }

    fn close_if_ready(&mut self) {
        let Course::Closing { ending, until } = &self.course else { return };
        let news_is_due = match &self.awaited {
            Awaited::Person(question) => question.is_decided(),
            awaited => matches!(awaited, Awaited::Result),
        };
        if self.now < *until && (ending.halt.is_none() || news_is_due) {
            return;
        }
        let mut ending = ending.clone();
        ending.halt = ending.halt.or_else(|| self.lease.is_some().then(|| self.no_answer()));
        self.conclude_question();
        self.course = Course::Over;
        self.pass(Milestone::Ended(ending));
    }

    fn send_halt(&mut self) {
        if let Some(lease) = &self.lease {
            self.send(ClientMessage::Halt { device: Some(lease.device.clone()) });
        }
    }

    fn no_answer(&self) -> Halted {
        let device = self.lease.as_ref().map_or("", |lease| &lease.device);
        Halted::default().with_device(device).with_note("no answer came")
    }

    fn is_going(&self) -> bool {
        matches!(self.course, Course::Going)
    }

    fn send(&mut self, message: ClientMessage) {
        self.effects.push(Effect::Send(message));
    }

    fn pass(&mut self, milestone: Milestone) {
        self.effects.push(Effect::Pass(milestone));
    }
}
