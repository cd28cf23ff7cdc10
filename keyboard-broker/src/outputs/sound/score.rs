//! What each cue sounds like, as notes and times. The synthesizer and MIDI output both play these.

use protocol::Risk;

use crate::machine::{Cue, voice_note};

/// Semitones above the root, then the start and the length in milliseconds.
type Pattern = &'static [(u8, u16, u16)];

const ARPEGGIO: Pattern = &[(0, 0, 200), (4, 90, 200), (7, 180, 240)];
/// Each has a tritone, which only the siren shares.
const WARNINGS: [Pattern; 4] = [
    &[(0, 0, 140), (6, 130, 140), (0, 260, 140), (6, 390, 220)],
    &[(0, 0, 180), (3, 110, 180), (6, 220, 180), (9, 330, 260)],
    &[(0, 0, 90), (0, 110, 90), (0, 220, 90), (6, 330, 300)],
    &[(0, 0, 160), (11, 150, 160), (6, 300, 320)],
];
/// Two tritones, an octave apart, in turn. No warning has a chord, or lasts as long.
const SIREN: Pattern = &[
    (0, 0, 260),
    (6, 0, 260),
    (12, 260, 260),
    (18, 260, 260),
    (0, 520, 260),
    (6, 520, 260),
    (12, 780, 320),
    (18, 780, 320),
];
const OCTAVE: Pattern = &[(0, 0, 260), (12, 200, 360)];
const MAJOR_THIRD: Pattern = &[(0, 0, 220), (4, 80, 240)];
const MINOR_SECOND: Pattern = &[(1, 0, 240), (0, 80, 240)];
const CLUSTER: Pattern = &[(0, 0, 700), (1, 0, 700), (2, 0, 700)];

/// How a cue gets along with others that are sounding.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Request,
    Progress,
    Outcome,
    Stop,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Score {
    pub role: Role,
    pub root: u8,
    pub pattern: Pattern,
    /// From 0 to 1.
    pub level: f64,
}

impl Score {
    /// `volume` is a percentage, and `luck` picks among the warnings.
    pub fn of(cue: Cue, volume: u32, luck: usize) -> Self {
        let (role, root, pattern, level): (_, _, Pattern, _) = match cue {
            Cue::Request { risk: Risk::Normal, voice } => {
                (Role::Request, voice_note(voice), ARPEGGIO, 0.8)
            }
            Cue::Request { risk: Risk::Dangerous, voice } => {
                (Role::Request, voice_note(voice), WARNINGS[luck % WARNINGS.len()], 1.0)
            }
            Cue::Grave { voice } => (Role::Request, voice_note(voice), SIREN, 1.0),
            Cue::Attention { voice } => (Role::Progress, voice_note(voice), OCTAVE, 0.4),
            Cue::Tick => (Role::Progress, 81, &[(0, 0, 50)], 0.5),
            Cue::Chime => (Role::Progress, 84, &[(0, 0, 350), (7, 0, 350)], 0.5),
            Cue::Yes => (Role::Outcome, 72, MAJOR_THIRD, 0.8),
            Cue::No => (Role::Outcome, 63, MINOR_SECOND, 0.8),
            Cue::Timeout => (Role::Outcome, 55, &[(0, 0, 500)], 1.0),
            Cue::Stop => (Role::Stop, 52, CLUSTER, 1.0),
        };
        // Squared, so that equal steps of the setting sound about equal.
        Self { role, root, pattern, level: level * (f64::from(volume) / 100.0).powi(2) }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn each_voice_starts_every_request_on_a_note_of_its_own() {
        assert_eq!((0..8).map(voice_note).collect::<HashSet<_>>().len(), 8);
        for (voice, luck) in (0..8).zip(0..) {
            for risk in [Risk::Normal, Risk::Dangerous] {
                let score = Score::of(Cue::Request { risk, voice }, 100, luck);
                assert_eq!(score.root + score.pattern[0].0, voice_note(voice));
            }
        }
    }

    #[test]
    fn luck_picks_among_warnings_that_all_have_a_tritone() {
        let cue = Cue::Request { risk: Risk::Dangerous, voice: 0 };
        let patterns: HashSet<_> = (0..20).map(|luck| Score::of(cue, 100, luck).pattern).collect();
        assert_eq!(patterns.len(), WARNINGS.len());
        assert!(patterns.iter().all(|pattern| pattern.iter().any(|note| note.0 == 6)));
    }
}
