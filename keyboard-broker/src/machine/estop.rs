//! The emergency stop: latching it, and clearing it once that is on disk.

use std::time::Duration;

use protocol::Outcome;

use super::gestures::{Approval, Question};
use super::{Cue, Effect, Machine, Ticket};
use crate::store::audit::{self, Source};

/// How long a stop has the processor to itself, for every eight pieces of hardware.
const HEAD_START: Duration = Duration::from_millis(1);

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Stop {
    #[default]
    Clear,
    Latched,
    /// The person has cleared it, and that is being written down.
    Clearing(Ticket),
}

impl Machine {
    pub fn is_stopped(&self) -> bool {
        self.stop != Stop::Clear
    }

    pub(super) fn latch(&mut self, by: Source) {
        match self.begin_stop() {
            0 => self.finish_stop(by),
            told => {
                self.effects.push(Effect::GiveWay(HEAD_START * told.div_ceil(8).min(5) as u32, by))
            }
        }
    }

    /// Says how many pieces of hardware are being told.
    pub(super) fn begin_stop(&mut self) -> usize {
        self.stop = Stop::Latched;
        self.stop_hardware()
    }

    pub(super) fn finish_stop(&mut self, by: Source) {
        self.stop_simulators_and_grants();
        self.effects.extend([Effect::Latch(true), Effect::Cue(Cue::Stop)]);
        self.effects.push(Effect::Record(audit::Event::Stop(by.clone()), None));
        self.end_where(|_| true, Outcome::Estop, &by);
        self.end_leases_for_stop();
        self.calls.void_settlements();
        // Even if it was latched already: a hold under way must not clear this stop.
        self.gestures.put(self.now, Some(Question::Reset), self.now);
        self.buddy.void(self.now);
    }

    pub(super) fn begin_reset(&mut self, approval: Approval) {
        let ticket = self.record_and_confirm(audit::Event::Reset(approval.into_source()));
        self.stop = Stop::Clearing(ticket);
    }

    pub(super) fn finish_reset(&mut self, on_disk: bool) {
        if on_disk {
            self.stop = Stop::Clear;
            self.calm_at = self.now;
            self.reset_devices();
            self.effects.extend([Effect::Latch(false), Effect::Cue(Cue::Yes)]);
        } else {
            self.stop = Stop::Latched;
            self.gestures.notice = Some("The stop stays, because clearing it could not be logged.");
        }
    }
}
