//! Supervised motion, like a robot's enabling switch: it lasts while one key stays down.

use std::time::Duration;

use protocol::device::{Description, Reason, Report};

use super::Step;
use crate::machine::gestures::Gestures;
use crate::machine::gestures::keyboard::{Button, Side, Touch};
use crate::machine::{InputId, Time};

const LONGEST: Duration = Duration::from_secs(60);
/// How long after the hold the person has to press the enabling key.
const PRESS_WITHIN: Duration = Duration::from_secs(5);

#[derive(Debug)]
pub(in crate::machine::devices) struct Supervision {
    pub length: Duration,
    pub ends_at: Time,
    pass: String,
    switch: Option<(InputId, Button)>,
}

impl Supervision {
    pub fn new(device: &Description, length: Option<Duration>, pass: &str) -> Result<Self, String> {
        let length = length.filter(|length| !length.is_zero() && *length <= LONGEST);
        let length = length.ok_or("seconds must be above 0, and at most 60")?;
        if !device.moves() {
            return Err(format!("{} has no motions to supervise", device.id));
        }
        if pass.is_empty() {
            return Err("give a `pass`, and the same one with each motion".to_owned());
        }
        Ok(Self { length, ends_at: Time::ZERO, pass: pass.to_owned(), switch: None })
    }

    pub fn begin(&mut self, now: Time) {
        self.ends_at = now + PRESS_WITHIN;
    }

    pub fn is_enabled(&self) -> bool {
        self.switch.is_some()
    }

    /// Whether a motion with this pass runs without a question now.
    pub fn covers(&self, pass: &str) -> bool {
        self.is_enabled() && self.pass == pass
    }

    pub(super) fn on_touch(
        &mut self,
        now: Time,
        keys: &Gestures,
        input: InputId,
        touch: Touch,
    ) -> Option<Step> {
        let keyboard = keys.keyboard(input)?;
        let (button, velocity) = match touch {
            Touch::Down { button, velocity } => (button, velocity),
            Touch::DownAgain => return self.end(Reason::Stop, "a key's release was lost"),
            _ => return None,
        };
        let is_alone = keys.keys_down() == usize::from(button != Button::Pedal);
        match keyboard.side(button) {
            _ if keyboard.is_slam(velocity) => self.end(Reason::Denied, "the person slammed a key"),
            _ if self.is_enabled() => None,
            Side::No => self.end(Reason::Denied, "the person pressed a black key"),
            Side::Yes if is_alone && !keys.needs_c(keyboard) => {
                (self.switch, self.ends_at) = (Some((input, button)), now + self.length);
                Some(Step::Enable)
            }
            _ => None,
        }
    }

    pub(super) fn step(&self, now: Time, keys: &Gestures) -> Option<Step> {
        match self.switch {
            Some((input, button)) if !keys.is_down(input, button) => {
                self.end(Reason::Stop, "the person let go")
            }
            _ if now < self.ends_at => None,
            Some(_) => Some(Step::End(Report::done().with_message("Supervision's time is up."))),
            None => self.end(Reason::Timeout, "no key was pressed within 5 s of the hold"),
        }
    }

    fn end(&self, reason: Reason, cause: &str) -> Option<Step> {
        Some(Step::End(match self.switch {
            Some(_) => Report::interrupted(reason, format!("Supervision has ended: {cause}.")),
            None => Report::rejected(reason, format!("Supervision did not begin: {cause}.")),
        }))
    }
}
