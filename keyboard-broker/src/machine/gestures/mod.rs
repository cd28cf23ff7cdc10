//! Reads gestures from key presses. **This is the only code that can make an [`Approval`].**
//!
//! `keyboard` turns a MIDI message into a [`Touch`], and [`Gestures::read`] says what that touch
//! means to the one [`Question`] that is being asked. `buttons` does the same for a Buddy.
//!
//! A no and a stop count as soon as their keys go down. A yes has to pass four checks:
//!
//! 1. `meaning`: the key says yes to this question.
//! 2. This module: the question is armed, and no other key is down.
//! 3. `playing`: the notes before it were not music.
//! 4. `press`: it lasts as long as a real press does, and a short quiet follows its release.
//!
//! # Add a gesture
//!
//! 1. Write it first as lines in `machine/tests/timelines.rs`, with the near misses that must do
//!    nothing. `tests/script.rs` has the notation.
//! 2. If it uses a control that is not read yet, add a [`Touch`] in `keyboard`.
//! 3. Say what it means: in `meaning` for one key or the pedal, in [`Gestures::read`] for a strip,
//!    and in `press` for a new length of press.
//! 4. If it has a new result, add that to [`Said`], and route it in `Machine::act_on`. One that
//!    allows anything must be a [`Said::Yes`] from [`Gestures::take_yes`], after all four checks.
//! 5. Name it in `store::audit::Gesture`. The console's `audit list` then needs a word for it.
//! 6. Teach it to the model in `machine/tests/promises.rs`, which plays random scripts. `octaves.rs`
//!    checks that no octave shift turns a no into a yes.
//! 7. Add it to `docs/everyday/keyboards.md`.

mod buttons;
pub(super) mod keyboard;
mod meaning;
mod playing;
mod press;

use std::collections::BTreeMap;
use std::time::Duration;

use protocol::RequestId;
use protocol::status::{self, Phase, Wants};
use support::settings;

use super::lights::{Lights, Trust};
use super::{Cue, InputId, InputInfo, Time};
use crate::midi_message::Message;
use crate::store::audit::{Gesture, Source};
pub(super) use buttons::{BuddyButton, Buttons, Offer};
use keyboard::{Button, End, Keyboard, Touch};
pub(super) use meaning::Pick;
use meaning::{Meaning, SLAM_NOTICE, meaning};
use playing::{Playing, Wait};
use press::Press;

/// Long enough that the hand which slapped has left the keys.
const RESET_ARMS_AFTER: Duration = Duration::from_secs(1);

/// What the keys are being asked.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Question {
    Tap(RequestId),
    /// A tap is a yes, and a hold also grants the request's rule.
    TapOrHold(RequestId),
    Hold(RequestId),
    Choice(RequestId, u8),
    Value(RequestId),
    Note(RequestId),
    Reset,
}

/// Proof that the person made a fresh, complete gesture for one question.
#[derive(Debug)]
pub(super) struct Approval {
    question: Question,
    pick: Pick,
    source: Source,
}

impl Approval {
    pub fn question(&self) -> Question {
        self.question
    }

    pub fn pick(&self) -> Pick {
        self.pick
    }

    pub fn into_source(self) -> Source {
        self.source
    }
}

/// What the person said.
#[derive(Debug)]
pub(super) enum Said {
    Yes(Approval),
    No(Source),
    HandBack(Source),
    /// Bring the next request to the front.
    Next,
    /// Bring the request of the session with this pad to the front.
    Pad(u8),
    Stop(Source),
}

#[derive(Debug, Default)]
pub(super) struct Gestures {
    /// How many keys down at once are a stop.
    pub stop_keys: usize,
    pub paused: bool,
    /// The stop has frozen something, which a hold on a black key ends.
    pub can_end_frozen: bool,
    /// Why the last press did nothing, for the screen.
    pub notice: Option<&'static str>,
    keyboards: BTreeMap<InputId, Keyboard>,
    /// The keyboard was lent to other programs, and no C has been tapped since. A transposed
    /// black key can send a white note, and a C that arrives as a C rules that out. It is kept
    /// here because a pause disconnects the keyboard.
    may_be_transposed: bool,
    question: Option<Question>,
    arms_at: Time,
    /// The one press that may still become a yes.
    press: Option<Press>,
    /// Where a control has put the number that is being asked for.
    pub position: Option<f64>,
    playing: Playing,
}

impl Gestures {
    pub fn new() -> Self {
        Self { stop_keys: settings::Keyboard::default().stop_keys as usize, ..Self::default() }
    }

    pub fn can_answer(&self) -> bool {
        self.keyboards().any(Keyboard::can_answer)
    }

    /// Whether a slap would be heard. Nothing may move while it would not.
    pub fn has_stop_button(&self) -> bool {
        self.live_keyboards() > 0 && !self.paused
    }

    pub fn live_keyboards(&self) -> usize {
        self.keyboards().filter(|keyboard| !keyboard.has_lapsed).count()
    }

    pub fn asks_for_number(&self) -> bool {
        matches!(self.question, Some(Question::Value(_)))
    }

    pub fn keyboards(&self) -> impl Iterator<Item = &Keyboard> {
        self.keyboards.values()
    }

    pub fn keyboard(&self, input: InputId) -> Option<&Keyboard> {
        self.keyboards.get(&input)
    }

    pub fn is_down(&self, input: InputId, button: Button) -> bool {
        self.keyboard(input).is_some_and(|keyboard| keyboard.is_down(button))
    }

    pub fn connect(&mut self, now: Time, input: InputId, info: InputInfo) {
        self.disconnect(now, input);
        self.keyboards.insert(input, Keyboard::new(info));
    }

    /// Its lights are going off, and that could come back as the release of a pad.
    pub fn close(&mut self, input: InputId) {
        self.press.take_if(|press| press.input == input);
    }

    pub fn trust_pads(&mut self, now: Time, lights: &Lights) {
        self.keyboards
            .iter_mut()
            .for_each(|(&input, keyboard)| keyboard.trust = lights.trust(input));
        let is_doubted = |press: &Press| {
            matches!(press.button, Button::Pad(_)) && lights.trust(press.input) != Trust::Full
        };
        if self.press.as_ref().is_some_and(is_doubted) {
            self.spoil_press(now);
        }
    }

    /// For a bar that fills.
    pub fn held_towards_hold(&self) -> Duration {
        let counts = |press: &&Press| {
            matches!(press.question, Question::Hold(_) | Question::TapOrHold(_) | Question::Reset)
        };
        self.press.as_ref().filter(counts).map_or(Duration::ZERO, |press| press.held)
    }

    pub fn disconnect(&mut self, now: Time, input: InputId) {
        self.cancel_keys(now, input);
        // Even one that was released: a slap in its quiet would go unheard.
        self.press.take_if(|press| press.input == input);
        self.keyboards.remove(&input);
    }

    pub fn ask_for_c(&mut self) {
        self.may_be_transposed = true;
    }

    /// Whether this keyboard takes no yes until a C is tapped on it.
    pub fn needs_c(&self, keyboard: &Keyboard) -> bool {
        self.may_be_transposed && !keyboard.info.on_screen && keyboard.info.has_keys()
    }

    pub fn question(&self) -> Option<Question> {
        self.question
    }

    pub fn is_pressed(&self) -> bool {
        self.press.is_some()
    }

    /// Puts a new question, which no press begun before `arms_at` can answer.
    pub fn put(&mut self, now: Time, question: Option<Question>, arms_at: Time) {
        self.spoil_press(now);
        self.position.take_if(|_| question != self.question);
        self.question = question;
        self.arms_at = arms_at;
        if question == Some(Question::Reset) {
            self.playing.forget();
            self.restart_reset_wait(now);
        }
    }

    /// The keys have just meant something else. Nothing arms until they have all been up a while.
    pub fn wait_for_silence(&mut self, now: Time, counts_pedal: bool) {
        self.playing = Playing::after_grant(now, counts_pedal);
    }

    /// Lets time pass. It must come before whatever else happens at `now`.
    pub fn advance(&mut self, now: Time) -> Option<Cue> {
        let is_pedal_down = self.keyboards().any(|keyboard| keyboard.is_down(Button::Pedal));
        self.playing.advance(now, self.keys_down() > 0, is_pedal_down);
        let cue = self.press.as_mut().and_then(|press| press.advance(now));
        if let Some(press) = self.press.as_ref().filter(|press| press.is_too_long(now)) {
            self.notice = Some(match press.button {
                Button::Pedal => "The pedal was down too long for a tap. Tap it again.",
                Button::Key { .. } | Button::Pad(_) => {
                    "The key was down for over 5 s, so it does not count. Press again."
                }
            });
            self.spoil_press(now);
        }
        let is_silent = |keyboard: &Keyboard| keyboard.silent_at.is_some_and(|at| at <= now);
        while let Some((&input, keyboard)) =
            self.keyboards.iter_mut().find(|(_, keyboard)| is_silent(keyboard))
        {
            (keyboard.silent_at, keyboard.has_lapsed) = (None, true);
            self.cancel_keys(now, input);
        }
        cue.filter(|_| self.press.is_some())
    }

    /// The yes of a press whose quiet has passed.
    pub fn take_yes(&mut self, now: Time) -> Option<Said> {
        let Press { input, question, pick, gesture, .. } =
            self.press.take_if(|press| press.is_complete(now))?;
        if question != Question::Reset {
            self.playing.count_yes();
        }
        Some(Said::Yes(Approval { question, pick, source: self.source(input, gesture) }))
    }

    pub fn next_deadline(&self, now: Time) -> Option<Time> {
        let press = self.press.as_ref().map(|press| press.next_deadline(now));
        let arming =
            self.question.and(Some(self.arms_at)).into_iter().chain(self.playing.ends_at());
        let sensing = self.keyboards().filter_map(|keyboard| keyboard.silent_at);
        arming.chain(sensing).chain(press).filter(|&at| at > now && at != Time::MAX).min()
    }

    /// What a message does to its input.
    pub fn track(&mut self, now: Time, input: InputId, message: Message) -> Option<Touch> {
        self.keyboards.get_mut(&input)?.hear(now, message)
    }

    fn cancel_keys(&mut self, now: Time, input: InputId) {
        if let Some(touch) = self.track(now, input, Message::CancelKeys) {
            self.read(now, input, touch);
        }
    }

    /// What a touch says to the question.
    pub fn read(&mut self, now: Time, input: InputId, touch: Touch) -> Option<Said> {
        // Read first, since a touch during the wait for a reset starts that wait again.
        let armed = self.is_armed(now);
        if self.question == Some(Question::Reset) && now < self.arms_at {
            self.restart_reset_wait(now);
        }
        match touch {
            _ if self.paused => None,
            Touch::Down { button, velocity } => self.down(now, input, button, velocity, armed),
            Touch::Up(button) => {
                self.up(now, input, button);
                None
            }
            Touch::Slid { position, .. } if self.asks_for_number() => {
                self.position = Some(position);
                None
            }
            Touch::Slid { reached: None, .. } | Touch::Rested => None,
            Touch::Slid { reached: Some(end), .. } => {
                self.spoil_press(now);
                let is_music = self.playing.wait() == Some(Wait::Melody);
                match end {
                    _ if is_music || self.question == Some(Question::Reset) => None,
                    End::Bottom => {
                        armed.then(|| Said::HandBack(self.source(input, Gesture::Strip)))
                    }
                    // It answers nothing, so it need not wait for the question to arm.
                    End::Top => Some(Said::Next),
                }
            }
            Touch::DownAgain => {
                self.spoil_press(now);
                self.playing.count_stray(now, now);
                self.is_chord().then(|| self.chord(input)).flatten()
            }
            Touch::Cancelled => {
                // Some keyboards follow the last key's release with "all notes off".
                self.press.take_if(|press| press.input == input && press.is_down());
                None
            }
        }
    }

    /// A stop's reset arms only after a second with every key up.
    fn restart_reset_wait(&mut self, now: Time) {
        self.arms_at = if self.keys_down() > 0 { Time::MAX } else { now + RESET_ARMS_AFTER };
    }

    fn down(
        &mut self,
        now: Time,
        input: InputId,
        button: Button,
        velocity: u8,
        armed: bool,
    ) -> Option<Said> {
        let is_key = button != Button::Pedal;
        let alone = self.press.is_none() && self.keys_down() == usize::from(is_key);
        self.spoil_press(now);
        self.playing.break_silence(now);
        // Before the question is looked at: a stop needs none, and no arming.
        if is_key && self.is_chord() {
            return self.chord(input);
        }

        let keyboard = &self.keyboards[&input];
        if let Some(number) = keyboard.session_pad(button) {
            return Some(Said::Pad(number));
        }
        let needs_c = self.needs_c(keyboard);
        let meaning = |question| meaning(question, keyboard, button, velocity, self.can_end_frozen);
        let asked = self.question.map(|question| (question, meaning(question)));
        // The first arm that fits wins. A no comes before every reason to wait, and a yes after.
        self.notice = match (asked, self.playing.wait()) {
            _ if needs_c && alone && button.is_c() => {
                self.may_be_transposed = false;
                Some("That C shows that the keyboard is not transposed. It can say yes again.")
            }
            (None, _) => None,
            (Some((_, Meaning::No(gesture))), _) if armed => {
                self.notice = (gesture == Gesture::Slam).then_some(SLAM_NOTICE);
                return Some(Said::No(self.source(input, gesture)));
            }
            (Some((_, Meaning::Nothing(why))), _) => Some(why),
            (Some((_, Meaning::Yes(_))), _) if needs_c => {
                Some("After a pause, tap any C first, to show that the keyboard is not transposed.")
            }
            (Some((_, Meaning::Yes(_))), Some(wait)) | (_, Some(wait @ Wait::AfterGrant)) => {
                Some(wait.notice())
            }
            _ if !armed => Some("That press came too early to count. Press again."),
            (Some((Question::Value(_), _)), _) if self.position.is_none() => {
                Some("Set the number with a strip or knob first, then tap.")
            }
            (Some((question, Meaning::Yes(pick))), None) if alone => {
                let on_screen = keyboard.info.on_screen;
                self.press = Some(Press::new(now, (input, button), on_screen, question, pick));
                self.notice = None;
                return None;
            }
            _ => Some("Another key was down. Lift every key, then press just one."),
        };
        if is_key {
            self.playing.count_stray(now, now);
        }
        None
    }

    fn is_chord(&self) -> bool {
        self.keys_down() >= self.stop_keys
    }

    fn chord(&mut self, input: InputId) -> Option<Said> {
        self.notice = None;
        self.playing.forget();
        // More keys of the same slap are not more stops.
        let is_new = self.keys_down() == self.stop_keys || self.question != Some(Question::Reset);
        is_new.then(|| Said::Stop(self.source(input, Gesture::Chord)))
    }

    fn up(&mut self, now: Time, input: InputId, button: Button) {
        self.playing.break_silence(now);
        let is_lifted = |press: &&mut Press| (press.input, press.button) == (input, button);
        let Some(press) = self.press.as_mut().filter(is_lifted) else { return };
        if press.is_long_enough() {
            press.pick = self.position.map_or(press.pick, Pick::Position);
            return press.release(now);
        }
        self.notice = Some(match press.gesture {
            Gesture::Hold => {
                "Too short. This needs a hold: keep the key down for 1.5 s, then let go."
            }
            _ => "That was too brief to be a press. Press again.",
        });
        self.spoil_press(now);
    }

    /// The press under way can no longer be a yes, and its key counts towards a melody.
    fn spoil_press(&mut self, now: Time) {
        if let Some(press) = self.press.take().filter(|press| press.button != Button::Pedal) {
            self.playing.count_stray(press.started, now);
        }
    }

    /// Whether the keys speak to the question. That is enough for a no, even amid music.
    fn is_armed(&self, now: Time) -> bool {
        self.question.is_some()
            && now >= self.arms_at
            && self.playing.wait() != Some(Wait::AfterGrant)
    }

    pub fn keys_down(&self) -> usize {
        self.keyboards().map(Keyboard::count_down).sum()
    }

    fn source(&self, input: InputId, gesture: Gesture) -> Source {
        let info = &self.keyboards[&input].info;
        Source::keys(gesture, &info.name, info.verified)
    }

    pub fn inputs_status(&self) -> Vec<status::Input> {
        let status = |keyboard: &Keyboard| keyboard.status().with_needs_c(self.needs_c(keyboard));
        let mut inputs = Vec::from_iter(self.keyboards().map(status));
        inputs.sort_by_key(|input| (!input.verified, input.pads_only));
        inputs
    }

    pub fn status(&self, now: Time) -> Option<status::Gesture> {
        let wants = match self.question? {
            Question::Tap(_) | Question::TapOrHold(_) => Wants::Tap,
            Question::Hold(_) | Question::Reset => Wants::Hold,
            Question::Choice(..) => Wants::Choice,
            Question::Value(_) => Wants::Value,
            Question::Note(_) => Wants::Note,
        };
        let phase = match &self.press {
            Some(press) if press.is_long_enough() => Phase::Release,
            Some(_) => Phase::Holding,
            None if self.keys_down() > 0 => Phase::KeysDown,
            None if self.is_armed(now) && self.playing.wait().is_none() && !self.paused => {
                Phase::Ready
            }
            None => Phase::Arming,
        };
        let held = self.press.as_ref().map_or(0, |press| press.held.as_millis() as u64);
        let ends_frozen = self.press.as_ref().is_some_and(|press| press.pick == Pick::EndFrozen);
        let gesture = status::Gesture::default().with_wants(wants).with_phase(phase);
        Some(gesture.with_held_ms(held).with_ends_frozen(ends_frozen))
    }
}
