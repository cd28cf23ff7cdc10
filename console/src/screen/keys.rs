//! The on-screen keyboard, as the MIDI bytes that a real one would send.
//!
//! A yes counts on release, so only [`Keys::release`] ever sends a note-off or lifts the pedal.

use std::time::Instant;

pub const RANGE: (u8, u8) = (48, 72);
pub const SPLIT: u8 = 60;
/// The note under the computer's `y`.
pub const YES_NOTE: u8 = 67;
/// The black key beside it, which drives backwards, or ends what is frozen.
pub const BLACK_NOTE: u8 = 66;
/// The notes of options 1 to 7.
pub const OPTION_NOTES: [u8; 7] = [60, 62, 64, 65, 67, 69, 71];
/// A strip's position runs from 0, at the bottom, to this.
pub const STRIP_TOP: u8 = 127;
pub const PITCH_CENTRE: u8 = 64;

const NOTE_OFF: u8 = 0x80;
const NOTE_ON: u8 = 0x90;
const CONTROL: u8 = 0xb0;
const PITCH_BEND: u8 = 0xe0;
const MOD_STRIP: u8 = 1;
const PEDAL: u8 = 64;
/// Well short of a slam.
const VELOCITY: u8 = 80;

pub const ACTIVE_SENSING: [u8; 1] = [0xfe];
/// "All notes off": every key and the pedal are up, and none of them was released.
pub const CANCEL: [u8; 3] = [CONTROL, 123, 0];

/// A part of the keyboard, and for a strip the place on it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Control {
    Note(u8),
    Pedal,
    Pitch(u8),
    Mod(u8),
}

/// What holds a control down.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Finger {
    Mouse,
    Key(char),
    Arrow,
}

#[derive(Debug, Clone, Copy)]
pub struct Held {
    pub control: Control,
    pub finger: Finger,
    pub since: Instant,
}

/// One control is held at a time, though the bend strip can steer beside it. Each method returns the bytes to send.
#[derive(Debug, Default)]
pub struct Keys {
    held: Option<Held>,
    steering: Option<u8>,
    modulation: u8,
}

impl Keys {
    pub fn held(&self) -> Option<Held> {
        self.held
    }

    pub fn pitch(&self) -> u8 {
        match self.held {
            Some(Held { control: Control::Pitch(position), .. }) => position,
            _ => self.steering.unwrap_or(PITCH_CENTRE),
        }
    }

    pub fn steering(&self) -> Option<u8> {
        self.steering
    }

    /// Puts the bend strip at `position`, or lets it spring back.
    pub fn steer(&mut self, position: Option<u8>) -> Vec<u8> {
        match std::mem::replace(&mut self.steering, position) == position {
            true => Vec::new(),
            false => vec![PITCH_BEND, 0, position.unwrap_or(PITCH_CENTRE)],
        }
    }

    pub fn modulation(&self) -> u8 {
        self.modulation
    }

    pub fn press(&mut self, control: Control, finger: Finger, now: Instant) -> Vec<u8> {
        let mut bytes = self.cancel();
        self.held = Some(Held { control, finger, since: now });
        bytes.extend(match control {
            Control::Note(note) => [NOTE_ON, note, VELOCITY],
            Control::Pedal => [CONTROL, PEDAL, 127],
            Control::Pitch(position) => [PITCH_BEND, 0, position],
            Control::Mod(position) => {
                self.modulation = position;
                [CONTROL, MOD_STRIP, position]
            }
        });
        bytes
    }

    pub fn release(&mut self) -> Vec<u8> {
        match self.held.take().map(|held| held.control) {
            Some(Control::Note(note)) => vec![NOTE_OFF, note, 0],
            Some(Control::Pedal) => vec![CONTROL, PEDAL, 0],
            Some(Control::Pitch(_)) => vec![PITCH_BEND, 0, PITCH_CENTRE],
            Some(Control::Mod(_)) | None => Vec::new(),
        }
    }

    pub fn cancel(&mut self) -> Vec<u8> {
        let lifted = match self.held.map(|held| held.control) {
            Some(Control::Note(_) | Control::Pedal) => {
                self.held = None;
                CANCEL.into()
            }
            _ => self.release(),
        };
        [lifted, self.steer(None)].concat()
    }

    /// Moves the mod strip up or down by one of `steps` equal steps.
    pub fn nudge(&mut self, is_up: bool, steps: f64) -> Vec<u8> {
        let stride = f64::from(STRIP_TOP) / steps.floor().clamp(1.0, STRIP_TOP.into());
        let step = (f64::from(self.modulation) / stride).round() + if is_up { 1.0 } else { -1.0 };
        self.modulation = (step * stride).round().clamp(0.0, STRIP_TOP.into()) as u8;
        [self.cancel(), vec![CONTROL, MOD_STRIP, self.modulation]].concat()
    }

    /// Puts `count` left-hand keys down together.
    pub fn slap(&mut self, count: u8) -> Vec<u8> {
        let notes = (RANGE.0..SPLIT).take(count.into());
        let presses = notes.flat_map(|note| [NOTE_ON, note, VELOCITY]);
        self.cancel().into_iter().chain(presses).chain(CANCEL).collect()
    }
}
