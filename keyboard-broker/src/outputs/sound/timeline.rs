//! When each note sounds, once cues have made way for one another. Times are in seconds.

use super::score::{Role, Score};

/// How long a note takes to die away, also when it is cut short.
pub const RELEASE: f64 = 0.012;
/// The silence between an outcome and the next request.
const BREATH: f64 = 0.06;
/// A flood of cues must not cost the audio thread more than this.
const MAX_NOTES: usize = 24;

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Note {
    pub pitch: u8,
    pub level: f64,
    pub start: f64,
    pub end: f64,
    /// Its full length, which a cut does not change.
    pub length: f64,
    role: Role,
    cue_start: f64,
}

#[derive(Debug)]
pub struct Timeline {
    notes: Vec<Note>,
    lead_in: f64,
}

impl Timeline {
    /// Nothing sounds before `lead_in`.
    pub fn new(lead_in: f64) -> Self {
        // Room for a stop on top of a flood, so that the audio thread never allocates.
        Self { notes: Vec::with_capacity(2 * MAX_NOTES), lead_in }
    }

    pub fn add(&mut self, score: Score, now: f64) {
        for note in self.notes.iter_mut().filter(|note| note.gives_way_to(score.role, now)) {
            note.end = if note.start < now { note.end.min(now + RELEASE) } else { now };
        }
        self.forget_before(now);
        let room = if score.role == Role::Stop { self.notes.capacity() } else { MAX_NOTES };
        if self.notes.len() + score.pattern.len() > room {
            return;
        }
        let waits_for = |note: &&Note| score.role == Role::Request && note.role == Role::Outcome;
        let ends = self.notes.iter().filter(waits_for).map(|note| note.end + BREATH);
        let cue_start = ends.fold(now.max(self.lead_in), f64::max);
        self.notes.extend(score.pattern.iter().map(|&(step, start_ms, length_ms)| {
            let start = cue_start + f64::from(start_ms) / 1e3;
            let length = f64::from(length_ms) / 1e3;
            let Score { role, root, level, .. } = score;
            Note { pitch: root + step, level, start, end: start + length, length, role, cue_start }
        }));
    }

    pub fn forget_before(&mut self, now: f64) {
        self.notes.retain(|note| note.end > now);
    }

    pub fn is_empty(&self) -> bool {
        self.notes.is_empty()
    }

    pub fn sounding(&self, now: f64) -> impl Iterator<Item = &Note> {
        self.notes.iter().filter(move |note| (note.start..note.end).contains(&now))
    }

    /// When a note next starts or ends.
    pub fn next_change(&self, now: f64) -> Option<f64> {
        let changes = self.notes.iter().flat_map(|note| [note.start, note.end]);
        changes.filter(|&at| at > now).reduce(f64::min)
    }
}

impl Note {
    fn gives_way_to(&self, newcomer: Role, now: f64) -> bool {
        match (self.role, newcomer) {
            (_, Role::Stop) | (Role::Request, Role::Request) => true,
            // One that has yet to begin is not what this outcome answers.
            (Role::Request, Role::Outcome) => self.cue_start <= now,
            _ => false,
        }
    }
}

#[cfg(test)]
mod tests {
    use protocol::Risk;

    use super::*;
    use crate::machine::Cue;

    const REQUEST: Cue = Cue::Request { risk: Risk::Normal, voice: 0 };

    /// Each note that is left after the last cue, as `pitch:start-end` in milliseconds.
    fn plan(lead_in: f64, cues: &[(Cue, f64)]) -> String {
        let mut timeline = Timeline::new(lead_in);
        for &(cue, at) in cues {
            timeline.add(Score::of(cue, 100, 0), at);
        }
        let show =
            |note: &Note| format!("{}:{:.0}-{:.0}", note.pitch, note.start * 1e3, note.end * 1e3);
        timeline.notes.iter().map(show).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn only_a_new_stream_leads_in() {
        assert_eq!(plan(0.15, &[(Cue::Timeout, 0.0)]), "55:150-650");
        assert_eq!(plan(0.15, &[(Cue::Timeout, 1.0)]), "55:1000-1500");
    }

    #[test]
    fn the_next_request_waits_for_a_yes_to_be_heard() {
        assert_eq!(
            plan(0.0, &[(Cue::Yes, 0.0), (REQUEST, 0.0)]),
            "72:0-220 76:80-320 60:380-580 64:470-670 67:560-800"
        );
    }

    #[test]
    fn an_answer_cuts_its_request_short() {
        assert_eq!(plan(0.0, &[(REQUEST, 0.0), (Cue::No, 0.05)]), "60:0-62 64:50-290 63:130-370");
    }

    #[test]
    fn a_stop_cuts_in_at_once_even_after_a_flood() {
        let mut cues = vec![(Cue::No, 0.0); 1000];
        cues.extend([(REQUEST, 0.0), (Cue::Stop, 0.1)]);
        let fading = "64:0-112 63:80-112 ".repeat(MAX_NOTES / 2);
        assert_eq!(plan(0.0, &cues), fading + "52:100-800 53:100-800 54:100-800");
    }
}
