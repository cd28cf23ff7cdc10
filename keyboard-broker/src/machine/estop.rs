//! The emergency stop's latch, and the processes that it has frozen.
//!
//! Anything may latch it. **It clears only by an [`Approval`], and only once that is on disk.**
//! What a stop does to the other parts is in `Machine::begin_stop` and `Machine::finish_stop`.

use std::time::Duration;

use super::gestures::{Approval, Question};
use super::sessions::Sessions;
use super::{Context, Cue, Effect, FreezeCommand, FreezeReport, Ticket};
use crate::store::audit;

const NOT_LOGGED: &str = "The stop stays, because clearing it could not be logged.";

#[derive(Debug, Default)]
pub(super) struct Estop {
    is_latched: bool,
    /// The person has cleared it, and this entry about that is being written.
    reset: Option<Ticket>,
    frozen: FreezeReport,
    /// No report has come since the last stop.
    pub is_freezing: bool,
}

impl Estop {
    pub fn is_latched(&self) -> bool {
        self.is_latched
    }

    /// A new stop wins over a reset that is still being written.
    pub fn latch(&mut self) {
        (self.is_latched, self.reset) = (true, None);
    }

    pub fn freeze(&mut self, cx: &mut Context, sessions: &Sessions) {
        self.is_freezing = true;
        cx.effects.push(Effect::Freezer(FreezeCommand::Freeze(sessions.origins(cx.now))));
    }

    pub fn hear_of_frozen(&mut self, report: FreezeReport) {
        (self.frozen, self.is_freezing) = (report, false);
        self.frozen.not_frozen.retain(|_| self.is_latched);
    }

    pub fn frozen(&self) -> &FreezeReport {
        &self.frozen
    }

    /// Like a no, it does not wait for the disk.
    pub fn end_frozen(&mut self, cx: &mut Context, approval: Approval) {
        let entry =
            audit::Event::EndFrozen { processes: self.frozen.to_end, by: approval.into_source() };
        let end = Effect::Freezer(FreezeCommand::End);
        cx.effects.extend([end, Effect::Cue(Cue::No), Effect::Record(entry, None)]);
    }

    pub fn question(&self) -> Option<Question> {
        (self.is_latched && self.reset.is_none()).then_some(Question::Reset)
    }

    pub fn begin_reset(&mut self, cx: &mut Context, approval: Approval) {
        self.reset = Some(cx.record_and_confirm(audit::Event::Reset(approval.into_source())));
    }

    /// None if `ticket` is not the reset's. An error is a notice for the person.
    pub fn finish_reset(
        &mut self,
        ticket: Ticket,
        on_disk: bool,
    ) -> Option<Result<(), &'static str>> {
        self.reset.take_if(|reset| *reset == ticket)?;
        self.is_latched = !on_disk;
        Some(if on_disk { Ok(()) } else { Err(NOT_LOGGED) })
    }
}

/// How long the stops for this much hardware have the processor: 1 ms for every eight, up to 5 ms.
pub(super) fn head_start(devices: usize) -> Duration {
    Duration::from_millis(devices.div_ceil(8).min(5) as u64)
}
