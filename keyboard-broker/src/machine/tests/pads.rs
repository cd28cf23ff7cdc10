//! Lit pads. On the Launchpad, sessions have 81 and up, yes is 18, and no is 11.

use std::collections::BTreeMap;
use std::path::Path;

use profiles::Profile;
use protocol::{Danger, Origin, Request};

use super::script::{Run, check};
use crate::machine::{Event, InputId, InputInfo, Part};
use crate::midi_message::{Message, Parser};

const PADS: InputId = InputId::Port(1);

/// A controller, which shows what it is sent.
#[derive(Default)]
pub struct FakePads {
    pub unwritten: Vec<Vec<u8>>,
    written: Vec<u8>,
    /// The channel and the colour of each pad that is lit.
    lit: BTreeMap<u8, (u8, u8)>,
    echoes: bool,
    is_stuck: bool,
}

impl Run {
    pub fn pad_step(&mut self, verb: &str, argument: &str) -> bool {
        let notes = argument.split(',').map(|pad| pad.split_once('@').unwrap_or((pad, "127")));
        let notes =
            notes.map(|(note, velocity)| (note.parse().unwrap(), velocity.parse().unwrap()));
        match verb {
            "pads" => {
                let name = if argument.is_empty() { "launchpad_mini_mk3" } else { argument };
                let profile = Profile::load(name, Path::new("")).unwrap();
                let (name, part) = (name.into(), Part::Pads);
                let info = InputInfo {
                    name,
                    verified: true,
                    on_screen: false,
                    profile,
                    part,
                    has_lights: true,
                };
                self.send(Event::Connected(PADS, info.into()));
            }
            "echo" => self.pads.echoes = true,
            "stuck" => self.pads.is_stuck = true,
            "paddown" => notes.for_each(|(note, velocity)| {
                self.send(Event::Midi(PADS, Message::NoteOn { channel: 0, note, velocity }))
            }),
            "padup" => notes.for_each(|(note, _)| {
                self.send(Event::Midi(PADS, Message::NoteOff { channel: 0, note }))
            }),
            "padtap" => self.steps(&format!("paddown:{argument} +50 padup:{argument} +70")),
            "padhold" => self.steps(&format!("paddown:{argument} +1500 padup:{argument} +70")),
            "wants" => {
                let origin = Origin::default().with_session(argument.trim_end_matches('!'));
                let mut request = Request::new("", "call").with_origin(origin);
                request.danger = argument.ends_with('!').then(Danger::default);
                self.ask(request);
            }
            _ => return false,
        }
        true
    }

    pub fn let_pads_reply(&mut self) {
        if self.pads.is_stuck || self.pads.unwritten.is_empty() {
            return;
        }
        let (bytes, mut parser) = (self.pads.unwritten.remove(0), Parser::default());
        self.pads.written.extend(&bytes);
        for message in bytes.iter().filter_map(|&byte| parser.push(byte)) {
            match message {
                Message::NoteOn { channel, note, velocity } => {
                    _ = self.pads.lit.insert(note, (channel, velocity))
                }
                Message::NoteOff { note, .. } => _ = self.pads.lit.remove(&note),
                _ => {}
            }
            if self.pads.echoes {
                self.send(Event::Midi(PADS, message));
            }
        }
        self.send(Event::LightsWritten(PADS));
    }

    /// The colours of some pads, with `~` for one that pulses.
    fn colours(&self, notes: std::ops::RangeInclusive<u8>) -> String {
        let names = BTreeMap::from([
            (1, "dim"),
            (3, "white"),
            (5, "red"),
            (9, "amber"),
            (21, "green"),
            (45, "blue"),
        ]);
        let colour = |note| match self.pads.lit.get(&note) {
            Some((channel, colour)) => {
                format!("{}{}", names[colour], if *channel == 2 { "~" } else { "" })
            }
            None => "-".into(),
        };
        Vec::from_iter(notes.map(colour)).join(" ")
    }
}

#[test]
fn marked_pads_answer_and_a_sessions_pad_only_picks() {
    check(
        "
        unplug pads +300 ask +300 padtap:18 => yes
        unplug pads +300 ask +300 padtap:11 => no
        unplug pads +300 ask:danger +300 padtap:18 => waiting
        unplug pads +300 ask:danger +300 padhold:18 => yes
        unplug pads +300 ask +300 padtap:44 padhold:81 => waiting
        unplug pads +300 wants:a wants:b +300 padhold:82 => waiting waiting
        unplug pads +300 wants:a wants:b +300 padtap:82 +300 padtap:18 => waiting yes
        unplug pads +300 wants:a wants:b +300 padtap:82 padtap:18 => waiting waiting
        unplug pads +300 wants:a wants:b +300 paddown:18 +50 paddown:82 padup:82,18 +500 => waiting waiting
        unplug pads +300 ask +300 paddown:18,44,81 +50 padup:18,44,81 => estop stopped
        unplug pads +300 stop +1000 padhold:18 => clear
        unplug pads +300 pause resume +300 ask +300 padtap:18 => yes
        unplug pads +300 ask:choice => no_input
        pads +300 ask:choice +300 padtap:18 +1000 tap:D4 => 2
        pads:launchkey_mini_mk4 +300 ask +300 padtap:96 padtap:100 +300 => waiting
        pads:launchkey_mini_mk4 +300 wants:a wants:b +300 padtap:97 +300 tap:E4 => waiting yes
        pads:launchkey_mini_mk4 +300 unplug ask => no_input
        ",
    );
}

#[test]
fn a_light_never_passes_for_a_press() {
    check(
        "
        unplug echo pads +300 ask => no_input
        echo pads +300 ask +300 padtap:18 +1000 padtap:11 => no
        echo pads +300 paddown:1,2,3 => stopped
        stuck pads +5000 ask +300 padtap:18 => waiting
        pads +5000 ask +300 padtap:18@21 => waiting
        pads +5000 ask +300 padtap:18@21 +3000 padtap:18@22 => yes
        pads +5000 ask:danger +300 echo padhold:18 => waiting
        pads +300 echo wants:a wants:b wants:c wants:d +5000 => waiting waiting waiting waiting
        ",
    );
    let run = Run::of("pads +300 echo wants:a wants:b wants:c");
    assert!(run.pads.lit.is_empty() && run.machine.status().problems[0].contains("sends back"));
}

#[test]
fn the_lights_follow_the_sessions_and_only_changes_are_sent() {
    let mut run = Run::of("pads +300 turn wants:a wants:b!");
    for (steps, colours) in [
        ("+1", "blue amber~ red -"),
        ("done padtap:83", "green amber red~ -"),
        ("padtap:81 +300 tap:C#4", "dim amber~ blue -"),
        ("turn dialog:open", "white amber~ blue -"),
        ("slap", "red red red red"),
        ("+1000 hold:E4 end", "- blue blue -"),
        ("wants:c", "amber~ blue blue -"),
    ] {
        run.steps(steps);
        assert_eq!(run.colours(81..=84), colours, "{steps}");
    }
    let sent = run.pads.written.len();
    run.steps("+10000 sense cc:1=5");
    assert_eq!(run.pads.written.len(), sent);
}

#[test]
fn a_hold_fills_a_row_and_a_pause_gives_the_controller_back() {
    let mut run = Run::of("pads +300 ask:danger +300 paddown:18 +800");
    assert_eq!(run.colours(31..=38), "amber amber amber amber - - - -");
    assert_eq!(run.colours(11..=18), "red red - - - - green green");
    let mode = |is_on: u8| [0xF0, 0x00, 0x20, 0x29, 0x02, 0x0D, 0x0E, is_on, 0xF7];
    assert!(run.pads.written.starts_with(&mode(1)));
    for (ending, again) in [("pause", "resume +300"), ("quit", "")] {
        run.steps(ending);
        assert!(run.pads.lit.is_empty() && run.pads.written.ends_with(&mode(0)), "{ending}");
        run.steps(again);
    }
}

#[test]
fn a_keyboard_that_sends_only_on_channel_10_is_named() {
    let problems = |script| Run::of(script).machine.status().problems.concat();
    assert!(problems("tap:padE4").contains("only on channel 10"));
    assert_eq!(problems("tap:padE4 tap:E4") + &problems("plug:pads tap:padE4"), "");
}
