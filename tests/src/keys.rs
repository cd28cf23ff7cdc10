//! Gestures, made as a person makes them: by watching what the console shows.

use protocol::gestures::HOLD;
use protocol::status::{Phase, Waiting, Wants};
use protocol::{RequestId, Status};

use crate::wait_for;

/// E4: a white key in the right half.
pub const YES: u8 = 64;
/// D#3: a black key.
pub const NO: u8 = 51;
/// The C that a keyboard needs after a pause. Any other would do.
pub const MIDDLE_C: u8 = 60;
/// Three white keys in the left half, none of which answers anything.
pub const SLAP: [u8; 3] = [50, 52, 53];
/// An ordinary press, far from a slam.
pub const VELOCITY: u8 = 80;

pub fn note_on(note: u8) -> [u8; 3] {
    [0x90, note, VELOCITY]
}

pub fn note_off(note: u8) -> [u8; 3] {
    [0x80, note, 0]
}

/// Something that can see a broker's state.
pub trait Watch {
    /// The state now, or why it cannot be had.
    fn try_status(&self) -> Result<Status, String>;

    /// The state, once a broker answers.
    #[track_caller]
    fn status(&self) -> Status {
        self.wait_for("a broker that answers", |_| true)
    }

    /// Waits for a state in which `condition` holds.
    #[track_caller]
    fn wait_for(&self, what: &str, mut condition: impl FnMut(&Status) -> bool) -> Status {
        wait_for(what, || match self.try_status()? {
            status if condition(&status) => Ok(status),
            status => Err(serde_json::to_string_pretty(&status).unwrap()),
        })
    }

    /// Waits until exactly `length` requests wait, and gives them.
    #[track_caller]
    fn wait_for_queue(&self, length: usize) -> Vec<Waiting> {
        self.wait_for(&format!("a queue of {length}"), |status| status.queue.len() == length).queue
    }

    /// Waits until the gesture has come as far as `phase`.
    #[track_caller]
    fn wait_for_phase(&self, phase: Phase) -> Status {
        self.wait_for(&format!("the gesture to reach {phase:?}"), |status| {
            status.gesture.is_some_and(|gesture| gesture.phase == phase)
        })
    }
}

/// A keyboard. A whole gesture waits until it would count, and returns once the broker took it.
pub trait Keys: Watch {
    /// Sends MIDI bytes, at once.
    fn send(&mut self, midi: &[u8]);

    /// Presses a key, at once.
    fn down(&mut self, note: u8) {
        self.send(&note_on(note));
    }

    /// Releases a key, at once.
    fn up(&mut self, note: u8) {
        self.send(&note_off(note));
    }

    /// Presses and releases a key in one write. That is enough for a no, and too brief for a yes.
    fn press(&mut self, note: u8) {
        self.send(&[note_on(note), note_off(note)].concat());
    }

    /// Keeps a key down until the console says to let go. It does not wait for the yes.
    #[track_caller]
    fn play(&mut self, note: u8) {
        self.wait_for_phase(Phase::Ready);
        self.down(note);
        self.wait_for_phase(Phase::Release);
        self.up(note);
    }

    /// Taps a yes key. Where a hold is wanted, the broker answers with a notice.
    #[track_caller]
    fn tap(&mut self) {
        let before = self.wait_for_phase(Phase::Ready);
        let too_short = before.gesture.is_some_and(|gesture| gesture.wants == Wants::Hold);
        if too_short {
            self.press(YES)
        } else {
            self.play(YES)
        }
        self.wait_for("the tap to be taken", |now| {
            question(now) != question(&before) || (too_short && now.notice.is_some())
        });
    }

    /// Holds a yes key until the console says to let go. It also clears a stop.
    #[track_caller]
    fn hold(&mut self) {
        let before = self.wait_for_phase(Phase::Ready);
        self.play(YES);
        self.wait_for("the hold to be taken", |now| question(now) != question(&before));
    }

    /// Holds a yes key on a normal request, which also grants its rule.
    #[track_caller]
    fn hold_to_grant(&mut self) {
        let before = self.wait_for_phase(Phase::Ready);
        self.down(YES);
        self.wait_for("the hold to be long enough", |status| {
            status.gesture.is_some_and(|gesture| u128::from(gesture.held_ms) >= HOLD.as_millis())
        });
        self.up(YES);
        self.wait_for("the hold to be taken", |now| question(now) != question(&before));
    }

    /// Holds a black key during a stop, which ends what is frozen.
    #[track_caller]
    fn end_frozen(&mut self) {
        let before = self.wait_for_phase(Phase::Ready).frozen_count;
        self.play(NO);
        self.wait_for("the frozen processes to end", |status| status.frozen_count < before);
    }

    /// Lets the keyboard say yes again after a pause.
    #[track_caller]
    fn tap_c(&mut self) {
        let needs_c = |status: &Status| status.input.as_ref().map(|input| input.needs_c);
        self.wait_for("the keyboard to need a C", |now| !now.paused && needs_c(now) == Some(true));
        // Again and again, since a port that has just been opened is deaf for a moment.
        wait_for("the C to be taken", || match self.try_status()? {
            status if needs_c(&status) == Some(false) => Ok(()),
            status => {
                self.press(MIDDLE_C);
                Err(format!("{:?}", status.input))
            }
        });
    }

    /// Presses a no key.
    #[track_caller]
    fn no(&mut self) {
        let before = self.wait_for_phase(Phase::Ready);
        self.press(NO);
        self.wait_for("the no to be taken", |now| question(now) != question(&before));
    }

    /// The emergency stop.
    #[track_caller]
    fn slap(&mut self) {
        self.send([SLAP.map(note_on), SLAP.map(note_off)].as_flattened().as_flattened());
        self.wait_for("the stop to latch", |status| status.estop && !status.freezing);
    }
}

/// What the keys are being asked: the front request, or whether to clear a stop.
fn question(status: &Status) -> (Option<RequestId>, bool) {
    (status.queue.first().map(|waiting| waiting.id), status.estop)
}
