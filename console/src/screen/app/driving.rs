//! The arrow keys, while the on-screen keys drive a device.
//!
//! Where the terminal does not say when a key comes up, auto-repeat stands for the finger. Only
//! the last key pressed repeats, so any arrow keeps the others down.

use std::time::{Duration, Instant};

use crossterm::event::{KeyCode, KeyEvent, KeyEventKind};
use protocol::status::GrantKind;

use super::controls::QUICKEST_RELEASE;
use super::{App, Effect, Input};
use crate::screen::keys::{BLACK_NOTE, Control, Finger, PITCH_CENTRE, YES_NOTE};

/// Just over the longest usual delay before a key repeats, which is X11's.
const REPEAT_DELAY: Duration = Duration::from_millis(700);
/// Half of the strip's travel: a curve, and not a spin.
const TURN: u8 = 32;

#[derive(Debug, Clone, Copy)]
enum Arrow {
    Drive(u8),
    Steer(u8),
}

impl Arrow {
    fn under(code: KeyCode) -> Option<Self> {
        Some(match code {
            KeyCode::Up => Self::Drive(YES_NOTE),
            KeyCode::Down => Self::Drive(BLACK_NOTE),
            KeyCode::Left => Self::Steer(PITCH_CENTRE - TURN),
            KeyCode::Right => Self::Steer(PITCH_CENTRE + TURN),
            _ => return None,
        })
    }
}

impl App {
    /// None if `key` is no arrow, or these keys are not driving.
    pub(super) fn drive(&mut self, key: KeyEvent, input: &Input) -> Option<Effect> {
        let is_driving = self.grant().is_some_and(|grant| grant.kind == GrantKind::Teleop);
        let arrow = Arrow::under(key.code).filter(|_| is_driving && self.has_keys)?;
        Some(Effect::Midi(match key.kind {
            KeyEventKind::Release => self.lift(arrow, input.at),
            _ if self.question_seen(input) != self.question() => self.keys.cancel(),
            _ => self.push(arrow, input.at),
        }))
    }

    /// Lets the arrows up once their repeats have ceased.
    pub(super) fn lapse(&mut self, now: Instant) -> Option<Effect> {
        let is_due = |last: &mut Instant| !self.reports_release && now > *last + REPEAT_DELAY;
        self.last_arrow.take_if(is_due)?;
        let is_by_arrow = self.is_held_by(Finger::Arrow);
        Some(Effect::Midi(if is_by_arrow { self.keys.cancel() } else { self.keys.steer(None) }))
    }

    fn push(&mut self, arrow: Arrow, now: Instant) -> Vec<u8> {
        self.last_arrow = Some(now);
        match arrow {
            Arrow::Steer(position) => self.keys.steer(Some(position)),
            Arrow::Drive(note) => {
                // With no releases, going on is the only way to say "straight again".
                let steering = self.keys.steering().filter(|_| self.reports_release);
                let mut bytes = Vec::new();
                if !self.is_driven_by(note) {
                    bytes = self.keys.press(Control::Note(note), Finger::Arrow, now);
                }
                bytes.extend(self.keys.steer(steering));
                bytes
            }
        }
    }

    fn lift(&mut self, arrow: Arrow, now: Instant) -> Vec<u8> {
        let is_down = match arrow {
            Arrow::Drive(note) => self.is_driven_by(note),
            Arrow::Steer(position) => self.keys.steering() == Some(position),
        };
        let is_new = self.keys.held().is_some_and(|held| now < held.since + QUICKEST_RELEASE);
        self.notice_release(is_down && is_new);
        match arrow {
            _ if !is_down || self.makes_up_releases => Vec::new(),
            Arrow::Drive(_) => self.keys.release(),
            Arrow::Steer(_) => self.keys.steer(None),
        }
    }

    fn is_driven_by(&self, note: u8) -> bool {
        let held = self.keys.held().map(|held| (held.control, held.finger));
        held == Some((Control::Note(note), Finger::Arrow))
    }
}
