//! A stop, repeated until the board acknowledges it: an older one may answer `ERR RATE`.

use std::time::Duration;

use super::Event;
use super::outlet::{Number, Outlet};
use crate::os::Time;
use crate::runtime::stop_patience;

const REPEAT: Duration = Duration::from_millis(30);
const REPEAT_AFTER_FAILURE: Duration = Duration::from_millis(250);
/// The margin allows for a write to a stuck port, which can take that long to fail.
pub const STOP_PATIENCE: Duration = stop_patience(Duration::from_millis(500));

#[derive(Debug)]
pub struct Stop {
    /// The runtime's number for it. None for a halt of the host's own.
    asked_as: Option<u64>,
    emergency: bool,
    /// Nothing else is sent meanwhile, so every later request is a repeat.
    first_sent: Option<Number>,
    next_try: Time,
    /// None once it has been reported as not confirmed.
    overdue_at: Option<Time>,
}

impl Stop {
    pub fn new(now: Time, asked_as: Option<u64>, emergency: bool) -> Self {
        Self {
            asked_as,
            emergency,
            first_sent: None,
            next_try: now,
            overdue_at: Some(now + STOP_PATIENCE),
        }
    }

    pub fn is_emergency(&self) -> bool {
        self.emergency
    }

    /// The person has cleared the stop, so a board that hears it late must only halt.
    pub fn clear_emergency(&mut self) {
        self.emergency = false;
    }

    pub fn transmit(&mut self, now: Time, out: &mut Outlet) -> Option<String> {
        (now >= self.next_try).then(|| {
            self.next_try =
                now + if self.overdue_at.is_some() { REPEAT } else { REPEAT_AFTER_FAILURE };
            self.first_sent.get_or_insert(out.upcoming());
            out.line(if self.emergency { "ESTOP" } else { "STOP" })
        })
    }

    pub fn was_sent_as(&self, number: Number) -> bool {
        self.first_sent.is_some_and(|first| number >= first)
    }

    pub fn deadline(&self) -> Time {
        self.next_try.min(self.overdue_at.unwrap_or(Time::MAX))
    }

    pub fn is_overdue(&self, now: Time) -> bool {
        self.overdue_at.is_some_and(|time| now >= time)
    }

    /// Says once that it is not confirmed. It is still repeated.
    pub fn fail(&mut self, problem: &str, out: &mut Outlet) {
        if let (Some(_), Some(stop)) = (self.overdue_at.take(), self.asked_as) {
            out.tell(Event::Stopped(stop, Some(problem.into())));
        }
    }

    pub fn confirm(self, out: &mut Outlet) {
        if let Some(stop) = self.asked_as {
            out.tell(Event::Stopped(stop, None));
        }
    }
}
