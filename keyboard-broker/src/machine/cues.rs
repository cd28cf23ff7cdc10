//! The moments that the person should hear.

use protocol::Risk;

/// How many sessions can have a starting note of their own at once.
pub const VOICES: usize = 8;

/// Each voice's starting note. The first few, which are used most, are furthest apart.
const VOICE_NOTES: [u8; VOICES] = [60, 67, 64, 72, 62, 69, 65, 71];

/// The note on which a session's requests start.
pub fn voice_note(voice: u8) -> u8 {
    VOICE_NOTES[usize::from(voice) % VOICE_NOTES.len()]
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Cue {
    /// A request has reached the front. `voice` is below [`VOICES`], and stands for its session.
    Request {
        risk: Risk,
        voice: u8,
    },
    /// As [`Self::Request`], for a danger of the worst sort.
    Grave {
        voice: u8,
    },
    /// A session has finished its turn, or has a question in its terminal.
    Attention {
        voice: u8,
    },
    /// A hold is under way.
    Tick,
    /// A hold is long enough.
    Chime,
    Yes,
    No,
    Timeout,
    Stop,
}
