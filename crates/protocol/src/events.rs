//! What the keys and controls have done lately.

use derive_setters::Setters;
use serde::{Deserialize, Serialize};

/// How many events the broker remembers.
pub const KEPT: usize = 256;

/// One MIDI message from an input.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, Setters)]
#[setters(prefix = "with_")]
#[serde(default)]
#[non_exhaustive]
pub struct KeyEvent {
    /// Counts from 1 for as long as the broker runs.
    pub seq: u64,
    /// How long ago it came.
    pub age_ms: u64,
    /// What happened.
    pub kind: EventKind,
    /// The MIDI channel, from 1.
    pub channel: u8,
    /// The note, or the number of the control.
    pub number: u8,
    /// The velocity or the control's value, up to 127; for a bend, up to 16383.
    pub value: u16,
}

/// What a [`KeyEvent`] reports.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum EventKind {
    /// A key went down.
    NoteOn,
    /// A key came up.
    NoteOff,
    /// A strip, knob, button or pedal moved.
    Control,
    /// The pitch strip or wheel moved.
    PitchBend,
    /// Every key was cancelled.
    AllNotesOff,
    /// An event from a newer broker.
    #[default]
    #[serde(other)]
    Unknown,
}

/// A note's name, where 60 is `C4`.
pub fn note_name(note: u8) -> String {
    const NAMES: [&str; 12] = ["C", "C#", "D", "D#", "E", "F", "F#", "G", "G#", "A", "A#", "B"];
    format!("{}{}", NAMES[usize::from(note % 12)], i16::from(note / 12) - 1)
}
