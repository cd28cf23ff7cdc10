//! One call, from its publishes to its result.

use std::time::Duration;

use protocol::RequestId;
use protocol::device::bridge::RESPONSE;
use protocol::device::{JobStatus, Reason, Report};

use super::delivery::{Delivery, Progress, Refusal};
use super::discovery::{Model, Verdict};
use crate::os::Time;

const PATIENCE: Duration = Duration::from_secs(5);

#[derive(Debug)]
pub struct Call {
    pub job: RequestId,
    pub device: String,
    pub moves: bool,
    pub delivery: Delivery,
    pub due: Time,
    phase: Phase,
}

#[derive(Debug, PartialEq)]
enum Phase {
    /// Not `running` yet, since the server may still refuse it.
    Sent,
    Running,
    /// The stop's answer ends it in the broker, and its own state must not.
    Stopped,
}

impl Call {
    pub fn new(job: RequestId, device: String, moves: bool, delivery: Delivery, now: Time) -> Self {
        Self { job, device, moves, delivery, due: now + PATIENCE, phase: Phase::Sent }
    }

    pub fn cut_short(&mut self, now: Time) {
        (self.phase, self.due) = (Phase::Stopped, now + RESPONSE);
    }

    /// What there is to report now. Anything but `running` is its last word.
    pub fn poll(&mut self, model: &Model, now: Time) -> Option<Report> {
        let is_due = self.due <= now;
        match self.delivery.progress(model) {
            _ if self.phase == Phase::Stopped => {
                is_due.then(|| Report::unknown("a stop came while it ran"))
            }
            Progress::OnItsWay => is_due.then(|| Report::unknown("the server has not taken it")),
            Progress::Refused(refusal) => Some(refused(&refusal)),
            Progress::Taken(_) if self.phase == Phase::Sent => {
                self.phase = Phase::Running;
                Some(Report::running())
            }
            Progress::Taken(Verdict::NoWord | Verdict::Differs) if !is_due => None,
            Progress::Taken(verdict) => Some(self.result(verdict)),
        }
    }

    fn result(&self, verdict: Verdict) -> Report {
        let message = match verdict {
            Verdict::Confirmed if self.delivery.only_echoes() => {
                "This source may only echo commands, so the state is not the device's own word."
            }
            Verdict::Confirmed => "",
            Verdict::NoWord => {
                "It was sent, but the device reported nothing in 5 s. The state is the last known."
            }
            Verdict::Differs => {
                "It was sent, but after 5 s the device reports something else. It may still be on \
                 its way: read its state before doing more."
            }
            Verdict::CannotTell => {
                "It was sent, but this device reports nothing that could show it."
            }
        };
        Report::done().with_confirmed(verdict == Verdict::Confirmed).with_message(message)
    }
}

fn refused(refusal: &Refusal) -> Report {
    let reason = if refusal.is_denial() { Reason::Denied } else { Reason::Failed };
    let status = if refusal.is_partial { JobStatus::Error } else { JobStatus::Rejected };
    Report::error(reason, format!("The {}.", refusal.cause())).with_status(status)
}
