//! The timing of one press: down for long enough but not too long, released, and then a quiet.

use std::time::Duration;

use protocol::gestures::{HOLD, LONGEST_PRESS, QUIET};

use super::Question;
use super::keyboard::Button;
use super::meaning::Pick;
use crate::machine::{Cue, InputId, Time};
use crate::store::audit::Gesture;

/// Anything shorter is a bounce or a glitch. These leave room for a late message, so that a real
/// 50 ms on a key, or 100 ms on the pedal, always counts.
const SHORTEST_KEY_TAP: Duration = Duration::from_millis(30);
const SHORTEST_PEDAL_TAP: Duration = Duration::from_millis(60);
/// A foot that stays down for longer is resting, or sustaining notes.
const LONGEST_PEDAL_TAP: Duration = Duration::from_millis(1500);
/// How often a hold ticks audibly.
const HOLD_TICK: Duration = Duration::from_millis(400);
/// How often the machine is woken during a press. It must be well below [`LONGEST_STEP`].
const PRESS_TICK: Duration = Duration::from_millis(50);
/// A press counts only time that the broker saw pass. Were it frozen, or the laptop asleep, a
/// tap's note-off would arrive late and look like a hold.
const LONGEST_STEP: Duration = Duration::from_millis(150);

/// A press that will say yes if it is released in the right way.
#[derive(Debug)]
pub(super) struct Press {
    pub input: InputId,
    pub button: Button,
    pub question: Question,
    pub pick: Pick,
    pub gesture: Gesture,
    pub started: Time,
    pub held: Duration,
    shortest: Duration,
    longest: Duration,
    seen_at: Time,
    /// Once it is released: when it says yes, unless another press comes first.
    quiet_until: Option<Time>,
}

impl Press {
    pub fn new(
        now: Time,
        (input, button): (InputId, Button),
        on_screen: bool,
        question: Question,
        pick: Pick,
    ) -> Self {
        let gesture = match question {
            Question::Hold(_) | Question::Reset => Gesture::Hold,
            _ if button == Button::Pedal => Gesture::Pedal,
            _ => Gesture::Tap,
        };
        let (shortest, longest) = match gesture {
            Gesture::Hold => (HOLD, LONGEST_PRESS),
            // The screen has no contacts to bounce, and a touchpad's click has no length.
            _ if on_screen => (Duration::ZERO, LONGEST_PRESS),
            Gesture::Pedal => (SHORTEST_PEDAL_TAP, LONGEST_PEDAL_TAP),
            _ => (SHORTEST_KEY_TAP, LONGEST_PRESS),
        };
        Self {
            input,
            button,
            question,
            pick,
            gesture,
            started: now,
            held: Duration::ZERO,
            shortest,
            longest,
            seen_at: now,
            quiet_until: None,
        }
    }

    pub fn is_long_enough(&self) -> bool {
        self.held >= self.shortest
    }

    pub fn is_too_long(&self, now: Time) -> bool {
        self.is_down() && now - self.started > self.longest
    }

    pub fn is_down(&self) -> bool {
        self.quiet_until.is_none()
    }

    pub fn release(&mut self, now: Time) {
        self.quiet_until = Some(now + QUIET);
    }

    pub fn is_complete(&self, now: Time) -> bool {
        self.quiet_until.is_some_and(|end| end <= now)
    }

    /// Counts the time until `now`, and gives the sound of a hold that has got further.
    pub fn advance(&mut self, now: Time) -> Option<Cue> {
        let step = now - std::mem::replace(&mut self.seen_at, now);
        if !self.is_down() {
            // The broker was not listening, so a slap may still be on its way in.
            if step > LONGEST_STEP {
                self.release(now);
            }
            return None;
        }
        let ticks = |held: Duration| held.as_millis() / HOLD_TICK.as_millis();
        let (was_long_enough, ticks_before) = (self.is_long_enough(), ticks(self.held));
        self.held += step.min(LONGEST_STEP);
        let may_grow =
            matches!((self.question, self.gesture), (Question::TapOrHold(_), Gesture::Tap));
        match (was_long_enough, self.is_long_enough()) {
            _ if may_grow && self.held >= HOLD => {
                self.gesture = Gesture::Hold;
                Some(Cue::Chime)
            }
            _ if may_grow && ticks(self.held) > ticks_before => Some(Cue::Tick),
            (false, true) if self.gesture == Gesture::Hold => Some(Cue::Chime),
            (false, false) if ticks(self.held) > ticks_before => Some(Cue::Tick),
            _ => None,
        }
    }

    pub fn next_deadline(&self, now: Time) -> Time {
        let step = PRESS_TICK.as_millis() as u64;
        // In step with the press, so that ticks and the chime fall on time.
        let tick = Duration::from_millis(step - self.held.as_millis() as u64 % step);
        let wait = if self.is_long_enough() { tick } else { tick.min(self.shortest - self.held) };
        self.quiet_until.unwrap_or(now + wait)
    }
}
