//! Driving by hand. Each command is short, so the car stops by itself if the next does not come.
//! A device with manual axes gets those instead, from `manual`.

use std::time::Duration;

use profiles::Control;
use protocol::device::{Action, Description, Parameter, Report, Values};

use super::manual::Deflection;
use super::{Step, next_beat};
use crate::machine::devices::arguments::{self, Checked};
use crate::machine::gestures::Gestures;
use crate::machine::gestures::keyboard::{Button, Touch, white_key_number};
use crate::machine::{InputId, Time};

const BEAT: Duration = Duration::from_millis(50);
const COMMAND_MS: i32 = 300;
const SLOWEST: f64 = 90.0;
const FASTEST: f64 = 180.0;
const RISE_PER_BEAT: i32 = 40;
/// A key that is down for longer may have lost its note-off.
const LONGEST_PRESS: Duration = Duration::from_secs(15);
const IDLE: Duration = Duration::from_secs(60);

#[derive(Debug)]
pub(in crate::machine::devices) struct Teleop {
    pub drive: Action,
    key: Option<DriveKey>,
    /// The left and right speeds last sent. None once the car has been told to stop.
    wheels: Option<[i32; 2]>,
    next_beat: Time,
    last_used: Time,
    /// From -1 to 1, since the grant began. Only axes follow it with no key down.
    pub(super) strip: Deflection,
}

#[derive(Debug)]
struct DriveKey {
    input: InputId,
    button: Button,
    speed: f64,
    expires: Time,
}

impl Teleop {
    pub fn new(device: &Description) -> Result<Self, String> {
        let cannot =
            || format!("{} has no drive(left, right, ms) or axes to work by hand", device.id);
        let manual = device.actions.iter().find(|action| action.rate_hz.is_some());
        let drive = manual.or(device.drive_action()).ok_or_else(cannot)?.clone();
        let (next_beat, last_used, strip) = Default::default();
        let teleop = Self { drive, key: None, wheels: None, next_beat, last_used, strip };
        (teleop.has_axes() || teleop.command([0, 0]).is_some()).then_some(teleop).ok_or_else(cannot)
    }

    fn has_axes(&self) -> bool {
        self.drive.rate_hz.is_some()
    }

    /// The axes that the keys and the pitch strip work. Those that have the usual roles come first.
    fn axes(&self) -> [Option<&Parameter>; 2] {
        let all = || self.drive.parameters.iter().filter(|_| self.has_axes());
        let [forward, turn] = ["forward", "turn"].map(|role| all().find(|axis| axis.role == role));
        let mut others = all().filter(|axis| ![forward, turn].contains(&Some(axis)));
        [forward.or_else(|| others.next()), turn.or_else(|| others.next())]
    }

    /// What the question says of the axes.
    pub fn layout(&self) -> String {
        let used = ["keys", "pitch strip"].into_iter().zip(self.axes());
        let used =
            Vec::from_iter(used.filter_map(|(how, axis)| Some(format!("{how}: {}", axis?.name))));
        if used.is_empty() { String::new() } else { format!(" ({})", used.join("; ")) }
    }

    pub fn steer(&mut self, now: Time, position: f64) {
        self.strip = Deflection::new(now, Control::PitchBend, position * 2.0 - 1.0, 2.0);
        if self.has_axes() {
            self.last_used = now;
        }
    }

    pub(super) fn push_on(&self, now: Time, axis: &Parameter) -> f64 {
        let share = match self.axes().map(|own| own == Some(axis)) {
            [true, _] => self.key.as_ref().map_or(0.0, |key| key.speed / FASTEST),
            // Up is right, as with wheels, and these count to the left.
            [_, true] if ["turn", "yaw", "strafe"].contains(&axis.role.as_str()) => {
                -self.strip.at(now)
            }
            [_, true] => self.strip.at(now),
            _ => 0.0,
        };
        share.abs() * if share < 0.0 { axis.min } else { axis.max }.unwrap_or(0.0)
    }

    pub fn begin(&mut self, now: Time) {
        self.last_used = now;
    }

    pub fn idle_at(&self) -> Time {
        self.last_used + IDLE
    }

    pub fn next_deadline(&self) -> Time {
        let expiry = self.key.as_ref().map(|key| key.expires);
        let beat = if self.has_axes() { Time::MAX } else { self.next_beat };
        expiry.map_or(self.idle_at(), |expiry| expiry.min(beat))
    }

    pub(super) fn on_touch(
        &mut self,
        now: Time,
        keys: &Gestures,
        input: InputId,
        touch: Touch,
    ) -> Option<Step> {
        match touch {
            Touch::Down { button: button @ Button::Key { note, .. }, velocity } => {
                self.last_used = now;
                let keyboard = keys.keyboard(input)?;
                // A second key halts wherever it is, since an octave shift moves the split unseen.
                let is_second = keys.keys_down() > 1;
                if is_second || !keyboard.is_on_right_half(note) || keys.needs_c(keyboard) {
                    self.let_go();
                    return None;
                }
                let speed = SLOWEST + (FASTEST - SLOWEST) * f64::from(velocity.max(1) - 1) / 126.0;
                let speed = if white_key_number(note).is_some() { speed } else { -speed };
                self.key = Some(DriveKey { input, button, speed, expires: now + LONGEST_PRESS });
            }
            Touch::Down { button: Button::Pad(_), .. } => self.let_go(),
            Touch::DownAgain => self.key = None,
            _ => {}
        }
        None
    }

    fn let_go(&mut self) {
        self.key = None;
        self.strip = Deflection::default();
    }

    pub(super) fn step(&mut self, now: Time, keys: &Gestures) -> Option<Step> {
        if self.key.is_some() {
            self.last_used = now;
        }
        self.key.take_if(|key| now >= key.expires || !keys.is_down(key.input, key.button));
        let Some(key) = &self.key else {
            let idle = || Report::done().with_message("Teleop has ended, after 60 s with no key.");
            let stop = self.wheels.take().map(|_| Step::Halt);
            return stop.or_else(|| (self.idle_at() <= now).then(|| Step::End(idle())));
        };
        if now < self.next_beat || self.has_axes() {
            return None;
        }
        self.next_beat = next_beat(self.next_beat, now, BEAT);

        let turn = keys.keyboard(key.input)?.bend();
        let wanted = [1.0 + turn.min(0.0), 1.0 - turn.max(0.0)].map(|share| share * key.speed);
        let before = self.wheels.unwrap_or_default();
        let wheels = [0, 1].map(|side| ramped(before[side], wanted[side].round() as i32));
        self.wheels = Some(wheels);
        self.command(wheels).map(Step::Send)
    }

    /// Within the device's own limits, which may be tighter.
    fn command(&self, [left, right]: [i32; 2]) -> Option<Checked> {
        let mut args = Values::new();
        for (name, wanted) in Action::DRIVE_PARAMETERS.into_iter().zip([left, right, COMMAND_MS]) {
            let (min, max) = self
                .drive
                .parameters
                .iter()
                .find(|parameter| parameter.name == name)?
                .range(&args)?;
            // A limit may make it slower or shorter, never faster or longer.
            let allowed = f64::from(wanted).max(min.min(0.0)).min(max.max(0.0));
            args.insert(name.to_owned(), allowed.into());
        }
        arguments::check(&self.drive, &args).ok()
    }
}

/// Slowing down is at once, and a reversal starts from rest.
fn ramped(before: i32, wanted: i32) -> i32 {
    wanted.clamp(before.min(0) - RISE_PER_BEAT, before.max(0) + RISE_PER_BEAT)
}
