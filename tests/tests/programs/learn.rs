//! `learn` against scripted keyboards of each odd kind, and its profiles in the real broker.

use std::fs;
use std::io::Write;
use std::process::Command;

use end_to_end::keys::{note_off, note_on};
use end_to_end::{Broker, Console, Keys, Program, Running, Watch, wait_until};
use protocol::status::{Input, Phase};
use protocol::{Danger, Outcome, Request};
use serde_json::{Value, json};
use support::home::HomeFiles;

type Values = &'static [u8];

const TWICE: Values = &[127, 0, 127, 0];

/// What a keyboard sends as a person follows the wizard.
#[derive(Clone, Copy)]
struct Keyboard {
    channel: u8,
    range: (u8, u8),
    soft_and_hard: (u8, u8),
    has_strips: bool,
    /// The values of CC64, as for `pedal`.
    hold: Values,
    pedal: Values,
    withholds_note_offs: bool,
    has_clock: bool,
}

const PLAIN: Keyboard = Keyboard {
    channel: 0,
    range: (48, 72),
    soft_and_hard: (25, 120),
    has_strips: true,
    hold: &[],
    pedal: TWICE,
    withholds_note_offs: false,
    has_clock: false,
};

impl Keyboard {
    fn tap(self, note: u8, velocity: u8) -> Vec<u8> {
        vec![0x90 | self.channel, note, velocity, note, 0]
    }

    fn control(self, number: u8, values: &[u8]) -> Vec<u8> {
        values.iter().flat_map(|&value| [0xB0 | self.channel, number, value]).collect()
    }

    fn steps(self) -> [Vec<u8>; 7] {
        let (soft, hard) = self.soft_and_hard;
        let go_on = self.tap(60, soft);
        let strips = [vec![0xE0 | self.channel, 0, 0, 0, 64], self.control(1, &[5, 70, 127, 0])];
        let strips = if self.has_strips { strips.concat() } else { Vec::new() };
        let after_hold = if self.withholds_note_offs { &go_on[..3] } else { &go_on };
        let steps = [
            self.tap(self.range.0, soft),
            self.tap(self.range.1, soft),
            self.tap(60, soft),
            self.tap(60, hard),
            [&strips[..], &go_on].concat(),
            [&self.control(64, self.hold), after_hold].concat(),
            [&self.control(64, self.pedal)[..], &go_on].concat(),
        ];
        let with_clock = |step: Vec<u8>| step.iter().flat_map(|&byte| [byte, 0xF8, 0xFE]).collect();
        if self.has_clock { steps.map(with_clock) } else { steps }
    }
}

fn wizard(console: &Console, options: &[&str]) -> Command {
    let mut command = console.command(Program::Console);
    command.args(["learn", "--wizard", "--out", "mine.json"]).args(options);
    command
}

fn written(console: &Console) -> Value {
    serde_json::from_slice(&fs::read(console.project().join("mine.json")).unwrap()).unwrap()
}

/// Sends all the bytes at once, and puts the profile in use.
fn learn(console: &Console, keyboard: Keyboard) -> Value {
    let mut command = wizard(console, &["--midi-raw", "-", "--use"]);
    Running::start(&mut command, keyboard.steps().concat()).finish().success();
    written(console)
}

/// Whether a press and then its release say yes.
fn approves(console: &Console, broker: &mut Broker, press: &[u8], release: &[u8]) -> bool {
    // The strip, which moves last, shows that the broker has heard what came before it.
    fn send(broker: &mut Broker, midi: &[u8], bend: u8) -> Option<Phase> {
        broker.send(&[midi, &[0xE0, 0, bend]].concat());
        let is_heard = |input: &Input| input.controls["pitch_strip"] == Some(u16::from(bend) << 7);
        let status = broker.wait_for("the strip", |now| now.input.as_ref().is_some_and(is_heard));
        status.gesture.map(|gesture| gesture.phase)
    }
    let asked = console.ask(Request::new("test", "x"));
    broker.wait_for_phase(Phase::Ready);
    if matches!(send(broker, press, 70), Some(Phase::Holding | Phase::Release)) {
        broker.wait_for_phase(Phase::Release);
    }
    // With no gesture left, the yes has been taken already.
    let is_taken = matches!(send(broker, release, 80), Some(Phase::Release) | None);
    is_taken && asked.answer().is_yes()
}

#[test]
fn the_split_and_range_of_each_size_work_in_the_broker() {
    for (range, split) in
        [((48, 84), 60), ((36, 84), 60), ((36, 96), 60), ((21, 108), 60), ((60, 84), 72)]
    {
        let (console, keyboard) = (Console::new(), Keyboard { range, ..PLAIN });
        let profile = learn(&console, keyboard);
        assert_eq!((&profile["range"], &profile["split_note"]), (&json!(range), &json!(split)));
        for (note, expected) in [(split, true), (split - 1, false)] {
            let (press, release) = (note_on(note), note_off(note));
            assert_eq!(approves(&console, &mut console.broker(), &press, &release), expected);
        }
    }
}

#[test]
fn each_kind_of_pedal_says_yes_and_a_latching_button_never_does() {
    let stream: Values = &[4, 40, 90, 127, 70, 60, 66, 20, 0, 9, 80, 127, 50, 0];
    let reversed_stream: Values = &[120, 70, 0, 60, 127, 110, 40, 0, 80, 127];
    let cases: [(Values, Values, [Values; 2], bool); 8] = [
        (&[], TWICE, [&[127], &[0]], true),
        (&[], &[0, 127, 0, 127], [&[0], &[127]], true),
        (&[], &[0, 127, 0, 127], [&[127], &[]], false),
        (&[], stream, [&stream[..4], &stream[4..9]], true),
        (&[], reversed_stream, [&reversed_stream[..3], &reversed_stream[3..5]], true),
        (&[], &[], [&[127], &[0]], false),
        (&[127, 0], &[], [&[127], &[0]], false),
        (&[127, 0], TWICE, [&[127], &[0]], false),
    ];
    for (hold, pedal, halves, expected) in cases {
        let (console, keyboard) = (Console::new(), Keyboard { hold, pedal, ..PLAIN });
        let profile = learn(&console, keyboard);
        let [press, release] = halves.map(|values| keyboard.control(64, values));
        assert_eq!(
            approves(&console, &mut console.broker(), &press, &release),
            expected,
            "{profile}"
        );
    }
}

#[test]
fn a_fixed_velocity_is_no_slam() {
    let console = Console::new();
    assert_eq!(learn(&console, PLAIN)["fixed_velocity"], false);
    learn(&console, Keyboard { soft_and_hard: (127, 127), ..PLAIN });
    let mut broker = console.broker();
    let asked = console.ask(Request::new("test", "x").with_danger(Danger::default()));
    broker.wait_for_phase(Phase::Ready);
    broker.send(&[0x90, 64, 127]);
    broker.wait_for_phase(Phase::Release);
    broker.up(64);
    assert_eq!(asked.answer().outcome, Outcome::Yes);
}

#[test]
fn channel_10_counts_only_where_the_keys_are_on_it() {
    let pads = Keyboard { channel: 9, ..PLAIN };
    for (keyboard, expected) in [(pads, true), (PLAIN, false)] {
        let console = Console::new();
        learn(&console, keyboard);
        let (press, release) = ([0x99, 64, 80], [0x89, 64, 0]);
        assert_eq!(approves(&console, &mut console.broker(), &press, &release), expected);
    }
}

#[test]
fn clock_and_withheld_note_offs_change_nothing_and_silent_parts_are_listed() {
    let console = Console::new();
    let plain = learn(&console, PLAIN);
    let controls = json!({"pitch_strip": "pitchbend", "mod_strip": "cc:1", "pedal": "cc:64"});
    assert_eq!(plain["controls"], controls);
    assert_eq!(learn(&console, Keyboard { has_clock: true, ..PLAIN }), plain);
    assert_eq!(learn(&console, Keyboard { withholds_note_offs: true, ..PLAIN }), plain);

    let bare = learn(&console, Keyboard { has_strips: false, pedal: &[], ..PLAIN });
    assert_eq!(bare["controls"], json!({}));
    for part in ["pitch strip", "mod strip", "Hold", "pedal", "USB id"] {
        assert!(bare["unverified"].to_string().contains(part), "{bare}");
    }
    let backup = fs::read(console.project().join("mine.json.midi-console-1.bak")).unwrap();
    assert_eq!(serde_json::from_slice::<Value>(&backup).unwrap(), plain);
}

#[test]
fn the_end_of_input_finishes_with_what_is_known() {
    let console = Console::new();
    let run = |midi: Vec<u8>| {
        Running::start(&mut wizard(&console, &["--midi-raw", "-", "--layout", "colours"]), midi)
            .finish()
    };
    assert!(run(Vec::new()).failure().contains("no key was heard"));
    assert!(!console.project().join("mine.json").exists());
    assert!(run(PLAIN.steps()[..2].concat()).success().contains("--use"));
    let profile = written(&console);
    assert_eq!((&profile["range"], &profile["layout"]), (&json!([48, 72]), &json!("colours")));
    assert!(!console.home().settings_file().exists());
}

#[test]
fn settings_keep_their_comments_and_encoding() {
    let console = Console::new();
    let saved = |profile: &str| -> Vec<u8> {
        let text =
            format!("\u{feff}# mine\r\n[keyboard]\r\n# why\r\nprofile = \"{profile}\" # note\r\n");
        text.encode_utf16().flat_map(u16::to_le_bytes).collect()
    };
    console.home().create().unwrap();
    fs::write(console.home().settings_file(), saved("generic")).unwrap();
    let mut command = wizard(&console, &["--midi-raw", "-", "--use"]);
    command.current_dir(console.home().path());
    Running::start(&mut command, PLAIN.steps().concat()).finish().success();
    assert_eq!(fs::read(console.home().settings_file()).unwrap(), saved("mine.json"));
}

#[test]
fn beside_a_broker_the_presses_answer_nothing_and_stop_nothing() {
    let console = Console::new();
    let mut broker = console.broker();
    let mut learning = Running::start(&mut wizard(&console, &["--use"]), "");
    for (number, step) in (1..).zip(Keyboard { range: (36, 96), ..PLAIN }.steps()) {
        wait_until("the next prompt", || learning.stdout().contains(&format!("{number}/7")));
        if number == 7 {
            assert_eq!(console.ask(Request::new("test", "x")).answer().outcome, Outcome::Paused);
            broker.send(&PLAIN.control(64, TWICE));
            broker.send(&[0x90, 50, 80, 52, 80, 53, 80, 50, 0, 52, 0, 53, 0]);
        } else {
            broker.send(&step);
        }
    }
    learning.finish().success();
    let status = broker.wait_for("the new profile", |status| {
        !status.paused && status.input.as_ref().is_some_and(|input| input.range == Some((36, 96)))
    });
    assert!(!status.estop);
}

#[test]
fn events_are_printed_as_they_come_and_a_crash_leaves_no_pause() {
    let console = Console::new();
    let broker = console.broker();
    let mut command = console.command(Program::Console);
    let (mut learning, mut keys) =
        Running::start_with_pipe(command.args(["learn", "--midi-raw", "-"]));
    keys.write_all(&[0x99, 60, 99]).unwrap();
    wait_until("the event", || {
        learning.stdout().contains("channel 10  note on   60 (C4) velocity 99")
    });
    assert!(broker.status().paused);
    learning.kill();
    broker.wait_for("the pause to end", |status| !status.paused);
}
