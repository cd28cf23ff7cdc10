//! Plays cues on a MIDI output.

use std::time::{Duration, Instant};

use anyhow::Result;

use super::score::Score;
use super::timeline::{Note, Timeline};
use super::{Output, midi_port};
use crate::inputs::midi::{self, Port};

const NOTE_ON: u8 = 0x90;
const NOTE_OFF: u8 = 0x80;

pub struct MidiOut {
    connection: midi::Output,
    opened: Instant,
    player: Player,
}

impl MidiOut {
    pub fn open(wanted: &str) -> Result<Self> {
        let names = |ports: &[Port]| Vec::from_iter(ports.iter().map(|port| port.name.clone()));
        let inputs = names(&[midi::list_ports(), midi::list_shared_ports()].concat());
        let outputs = midi::list_outputs()?;
        let connection =
            midi::open_output(&outputs[midi_port::choose(&names(&outputs), &inputs, wanted)?])?;
        Ok(Self { connection, opened: Instant::now(), player: Player::new() })
    }
}

impl Output for MidiOut {
    fn play(&mut self, score: Score) {
        self.player.timeline.add(score, self.opened.elapsed().as_secs_f64());
    }

    fn tend(&mut self) -> Result<Duration> {
        let now = self.opened.elapsed().as_secs_f64();
        for message in self.player.advance(now) {
            self.connection.write_all(&message)?;
        }
        let next = self.player.timeline.next_change(now);
        Ok(next.map_or(Duration::MAX, |next| Duration::from_secs_f64(next - now)))
    }
}

impl Drop for MidiOut {
    fn drop(&mut self) {
        for message in self.player.advance(f64::INFINITY) {
            let _ = self.connection.write_all(&message);
        }
    }
}

/// Turns a timeline into MIDI messages.
struct Player {
    timeline: Timeline,
    down: Vec<Note>,
}

impl Player {
    fn new() -> Self {
        Self { timeline: Timeline::new(0.0), down: Vec::new() }
    }

    fn advance(&mut self, now: f64) -> Vec<[u8; 3]> {
        let sounding: Vec<Note> = self.timeline.sounding(now).copied().collect();
        let ended =
            self.down.iter().filter(|old| !sounding.iter().any(|note| note.pitch == old.pitch));
        let begun = sounding.iter().filter(|new| {
            !self.down.iter().any(|old| (old.pitch, old.start) == (new.pitch, new.start))
        });
        // Synthesizers square the velocity.
        let velocity = |note: &Note| (note.level.sqrt() * 127.0).ceil() as u8;
        let messages = ended
            .map(|note| [NOTE_OFF, note.pitch, 0])
            .chain(begun.map(|note| [NOTE_ON, note.pitch, velocity(note)]))
            .collect();
        self.down = sounding;
        messages
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::machine::Cue;

    #[test]
    fn each_note_is_struck_and_let_go_in_order() {
        let mut player = Player::new();
        player.timeline.add(Score::of(Cue::Yes, 100, 0), 0.0);
        let (mut next, mut sent) = (Some(0.0), Vec::new());
        while let Some(now) = next {
            sent.extend(player.advance(now));
            next = player.timeline.next_change(now);
        }
        assert_eq!(sent, [[0x90, 72, 114], [0x90, 76, 114], [0x80, 72, 0], [0x80, 76, 0]]);
    }
}
