//! Tells music from answers, so that a tune approves nothing.
//!
//! Any one note of a tune looks like a tap, so the notes around it have to decide. Each [`Wait`]
//! holds back a yes until the keys have been silent for a while, and every note starts that
//! silence afresh.

use std::time::Duration;

use crate::machine::Time;

/// This many strays in a row are a melody. A stray is a note that answered nothing.
const MELODY_NOTES: usize = 3;
/// The longest rest inside a melody.
const MELODY_REST: Duration = Duration::from_millis(2200);

/// Why the keys must fall silent before the next yes, from the shortest wait to the longest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Wait {
    /// The last yes may have been the first note of a tune.
    AfterYes,
    /// The keys have just been driving or supervising a device.
    AfterGrant,
    Melody,
}

impl Wait {
    fn silence(self) -> Duration {
        match self {
            Self::AfterYes => Duration::from_secs(1),
            Self::AfterGrant => Duration::from_millis(1500),
            Self::Melody => MELODY_REST,
        }
    }

    /// What to tell a person whose press it has held back.
    pub fn notice(self) -> &'static str {
        match self {
            Self::AfterYes => "That came too soon after the last yes. Wait 1 s, then press again.",
            Self::AfterGrant => "The keys were moving a device. They count after 1.5 s of silence.",
            Self::Melody => "That sounds like playing. A yes counts again after 2.2 s of silence.",
        }
    }
}

#[derive(Debug, Default)]
pub(super) struct Playing {
    wait: Option<Wait>,
    last_sound: Time,
    /// A pedal that stays down is no silence either. As a rule it is, or one that is wired in
    /// reverse would block the keys for good.
    counts_pedal: bool,
    /// How many strays have come in a row.
    strays: usize,
    /// When a stray last sounded. An answer between two strays does not join them.
    last_stray: Time,
    is_stray_down: bool,
}

impl Playing {
    /// Starts over when a grant gives the keys back. The notes that drove were no melody.
    pub fn after_grant(now: Time, counts_pedal: bool) -> Self {
        Self { wait: Some(Wait::AfterGrant), last_sound: now, counts_pedal, ..Self::default() }
    }

    pub fn wait(&self) -> Option<Wait> {
        self.wait
    }

    /// When the silence will have been long enough.
    pub fn ends_at(&self) -> Option<Time> {
        self.wait.map(|wait| self.last_sound + wait.silence())
    }

    /// Lets time pass, given what has been down until `now`.
    pub fn advance(&mut self, now: Time, is_key_down: bool, is_pedal_down: bool) {
        if is_key_down || (is_pedal_down && self.counts_pedal) {
            self.break_silence(now);
        }
        self.is_stray_down &= is_key_down;
        if self.is_stray_down {
            self.last_stray = now;
        }
        if self.ends_at().is_some_and(|end| end <= now) {
            (self.wait, self.counts_pedal) = (None, false);
        }
    }

    pub fn break_silence(&mut self, now: Time) {
        self.last_sound = now;
    }

    pub fn count_yes(&mut self) {
        self.wait = self.wait.max(Some(Wait::AfterYes));
    }

    /// Counts a note that was struck at `began`, and by `now` is known to answer nothing.
    pub fn count_stray(&mut self, began: Time, now: Time) {
        let follows_on = began <= self.last_stray + MELODY_REST;
        self.strays = if follows_on { self.strays + 1 } else { 1 };
        (self.last_stray, self.is_stray_down) = (now, true);
        self.break_silence(now);
        if self.strays >= MELODY_NOTES {
            self.wait = Some(Wait::Melody);
        }
    }

    pub fn forget(&mut self) {
        *self = Self::default();
    }
}
