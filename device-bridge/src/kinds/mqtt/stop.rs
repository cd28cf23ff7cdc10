//! A device's newest stop, for as long as the device has not confirmed it.

use std::time::Duration;

use super::delivery::{Delivery, Progress};
use super::discovery::{Model, Verdict};
use crate::os::Time;
use crate::runtime::stop_patience;

/// No write can hold this kind up, so a small margin will do.
const STOP_PATIENCE: Duration = stop_patience(Duration::from_millis(200));

#[derive(Debug)]
pub struct Stop {
    pub number: u64,
    /// Or why no confirmation can come.
    pub delivery: Result<Delivery, String>,
    /// None once it has been answered as not confirmed.
    pub due: Option<Time>,
}

#[derive(Debug)]
pub enum Answer {
    Confirmed,
    /// Nothing was sent, since nothing suggests that it is moving.
    Idle,
    Unconfirmed(String),
}

impl Stop {
    pub fn new(number: u64, delivery: Result<Delivery, String>, now: Time) -> Self {
        Self { number, delivery, due: Some(now + STOP_PATIENCE) }
    }

    /// Makes it answer for a later halt that sends nothing, and so must confirm nothing.
    pub fn stand_in_for(&mut self, number: u64, now: Time) {
        self.number = number;
        self.due.get_or_insert(now);
    }

    /// A failure is given once, and a confirmation may follow it.
    pub fn poll(&mut self, model: &Model, now: Time) -> Option<Answer> {
        let is_due = self.due.is_some_and(|due| due <= now);
        let problem = match &self.delivery {
            Err(problem) => problem.clone(),
            Ok(delivery) => match delivery.progress(model) {
                Progress::Refused(refusal) => format!("the {}", refusal.cause()),
                Progress::Taken(Verdict::Confirmed) if !delivery.only_echoes() => {
                    return Some(if delivery.is_idle() { Answer::Idle } else { Answer::Confirmed });
                }
                Progress::OnItsWay | Progress::Taken(Verdict::NoWord | Verdict::Differs)
                    if !is_due =>
                {
                    return None;
                }
                Progress::OnItsWay => "the MQTT server has not taken it".into(),
                Progress::Taken(verdict) => delivery.shortfall().unwrap_or(doubt(verdict)).into(),
            },
        };
        self.due.take().map(|_| Answer::Unconfirmed(problem))
    }
}

/// Why a stop that was sent is not confirmed.
fn doubt(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Confirmed => "it was sent, but the reply may only echo the command",
        Verdict::CannotTell => "it was sent, but the device reports nothing that could show it",
        Verdict::NoWord => "it was sent, but there is no reply",
        Verdict::Differs => "the device reports something else",
    }
}
