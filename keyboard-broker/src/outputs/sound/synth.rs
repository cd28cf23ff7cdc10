//! Turns scores into samples. It does no I/O, and its only clock is the count of samples.

use std::f64::consts::{PI, TAU};

use super::score::Score;
use super::timeline::{Note, RELEASE, Timeline};

/// A stream that has just opened can swallow its first 100 ms.
const LEAD_IN: f64 = 0.15;
const ATTACK: f64 = 0.005;
/// A note falls by a factor of e this many times over its length.
const DECAY: f64 = 2.5;
/// The amplitude of each harmonic. The upper ones let small speakers carry the low cues.
const HARMONICS: [f64; 3] = [0.3, 0.05, 0.02];
/// Above this, overlapping notes are squeezed rather than clipped.
const KNEE: f64 = 0.7;
const CEILING: f64 = 0.95;

#[derive(Debug)]
pub struct Synth {
    timeline: Timeline,
    rate: f64,
    samples_made: u64,
}

impl Synth {
    pub fn new(rate: u32) -> Self {
        Self { timeline: Timeline::new(LEAD_IN), rate: rate.into(), samples_made: 0 }
    }

    pub fn play(&mut self, score: Score) {
        self.timeline.add(score, self.now());
    }

    pub fn next_sample(&mut self) -> f32 {
        let now = self.now();
        self.samples_made += 1;
        if self.timeline.is_empty() {
            return 0.0;
        }
        self.timeline.forget_before(now);
        limit(self.timeline.sounding(now).map(|note| wave(note, now)).sum()) as f32
    }

    fn now(&self) -> f64 {
        self.samples_made as f64 / self.rate
    }
}

fn wave(note: &Note, now: f64) -> f64 {
    let age = now - note.start;
    let phase = TAU * 440.0 * ((f64::from(note.pitch) - 69.0) / 12.0).exp2() * age;
    let tone: f64 =
        HARMONICS.iter().zip(1..).map(|(level, n)| level * (phase * f64::from(n)).sin()).sum();
    let decay = (-DECAY * age / note.length).exp();
    note.level * ramp(age / ATTACK) * decay * ramp((note.end - now) / RELEASE) * tone
}

/// Rises from 0 to 1 with no corner, which would be heard as a click.
fn ramp(part: f64) -> f64 {
    (1.0 - (PI * part.min(1.0)).cos()) / 2.0
}

fn limit(sum: f64) -> f64 {
    let (excess, room) = (sum.abs() - KNEE, CEILING - KNEE);
    if excess > 0.0 { (KNEE + room * (excess / room).tanh()).copysign(sum) } else { sum }
}

#[cfg(test)]
mod tests {
    use protocol::Risk;

    use super::*;
    use crate::machine::Cue;

    const CUES: [Cue; 9] = [
        Cue::Request { risk: Risk::Normal, voice: 0 },
        Cue::Request { risk: Risk::Dangerous, voice: 3 },
        Cue::Grave { voice: 3 },
        Cue::Tick,
        Cue::Chime,
        Cue::Yes,
        Cue::No,
        Cue::Timeout,
        Cue::Stop,
    ];

    /// Plays each cue at full volume, and lets that many samples pass after it.
    fn render(rate: u32, cues: &[(Cue, u32)]) -> Vec<f32> {
        let (mut synth, mut samples) = (Synth::new(rate), Vec::new());
        for &(cue, length) in cues {
            synth.play(Score::of(cue, 100, 0));
            samples.extend((0..length).map(|_| synth.next_sample()));
        }
        samples
    }

    fn peak(samples: impl IntoIterator<Item = f32>) -> f32 {
        samples.into_iter().map(f32::abs).fold(0.0, f32::max)
    }

    #[test]
    fn a_note_is_in_tune_at_any_rate() {
        for rate in [16_000, 44_100, 96_000] {
            let samples = render(rate, &[(Cue::Timeout, rate)]);
            let cycles = samples.windows(2).filter(|pair| pair[0] <= 0.0 && pair[1] > 0.0).count();
            assert_eq!(cycles, 98, "half a second of G3, at 196 Hz");
        }
    }

    #[test]
    fn no_cue_clicks_alone_or_when_cut_short() {
        for cue in CUES {
            for length in [15_047, 26_003, 96_000] {
                let samples = render(96_000, &[(cue, length), (Cue::Stop, 84_000)]);
                // A jump shows whole in this difference, where a smooth tone all but vanishes.
                let jerk = samples.windows(4).map(|run| run[3] - 3.0 * (run[2] - run[1]) - run[0]);
                assert!(peak(jerk) < 0.002, "{cue:?} after {length} samples");
                assert_eq!([samples[0], samples[samples.len() - 1]], [0.0; 2]);
            }
        }
    }

    #[test]
    fn cues_on_top_of_one_another_do_not_clip() {
        let mut cues = vec![(Cue::Yes, 0); 100];
        cues.push((Cue::Chime, 24_000));
        assert!((0.9..1.0).contains(&peak(render(48_000, &cues))));
    }
}
