//! Runs one-line scripts against the machine, in virtual time.
//!
//! Words are steps, `+N` lets N ms pass, and `~N` skips N ms as a frozen broker would. After `=>`
//! comes each request's outcome, in the order asked, and `stopped` if the stop is latched.
//! `tap` and `hold` are whole gestures, with the 70 ms of quiet that follow the release.
//! `fake_bridge` adds the steps for devices, `rules` those for grants, `sessions` those for turns
//! and dialogs, `pads` those for a controller, and `fake_buddy` those for a Buddy.

use profiles::{Layout, Profile};
use protocol::events::note_name;
use protocol::{Answer, CallsEnded, Danger, Origin, Request, RequestId, Scale, Stage};

use super::fake_bridge::FakeBridge;
use super::fake_buddy::FakeBuddy;
use super::pads::FakePads;
use crate::machine::*;
use crate::midi_message::Message;
use crate::store::audit::Source;

#[derive(Default)]
pub struct Run {
    pub machine: Machine,
    pub now: Time,
    /// One for each request, whose client has the same index.
    pub answers: Vec<Option<Answer>>,
    /// Everything that the machine did, with the time.
    pub effects: Vec<(Time, Effect)>,
    pub disk: Disk,
    pub bridge: FakeBridge,
    pub buddy: FakeBuddy,
    pub pads: FakePads,
    unwritten: Vec<Ticket>,
    /// From when another yes no longer follows the last tap or hold like the next note of a tune.
    rested_at: Time,
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub enum Disk {
    #[default]
    Good,
    Full,
    Slow,
}

pub fn check(scripts: &str) {
    for line in scripts.lines().map(str::trim).filter(|line| !line.is_empty()) {
        let (script, expected) = line.split_once(" => ").expect("a script ends in `=> OUTCOMES`");
        assert_eq!(Run::of(script).outcomes(), expected.trim(), "\n{line}");
    }
}

impl Run {
    pub fn of(script: &str) -> Self {
        let mut run = Self { machine: Machine::new(0), ..Self::default() };
        run.steps(&format!("plug {script}"));
        run
    }

    pub fn steps(&mut self, script: &str) {
        script.split_whitespace().for_each(|word| self.step(word));
    }

    pub fn step(&mut self, word: &str) {
        let millis = |text: &str| Time::from_millis(text.parse().unwrap());
        let (verb, argument) = word.split_once(':').unwrap_or((word, ""));
        let id = || RequestId(argument.parse().unwrap());
        let client = Source::client("test");
        match verb {
            _ if word.starts_with('+') => self.wait(millis(&word[1..])),
            _ if word.starts_with('~') => self.now += millis(&word[1..]),
            "ask" => self.ask(request(argument)),
            "before" | "prompt" | "start" => self.call(verb, argument),
            "end" => {
                let ended =
                    CallsEnded::default().with_session("s").with_whole_session(argument.is_empty());
                self.send(Event::CallsEnded(ended.with_ids([argument.to_owned()])));
            }
            "leave" => self.send(Event::ClientLeft(ClientId(id().0 - 1))),
            "deny" => self.send(Event::Deny { id: id(), by: client, end_turn: false }),
            "back" => self.send(Event::HandBack(id(), client)),
            "stop" => self.send(Event::Stop(client)),
            "pause" | "resume" => self.send(Event::SetPaused(verb == "pause")),
            "quit" => self.send(Event::ShuttingDown),
            "stopkeys" => self.send(Event::SetStopKeys(argument.parse().unwrap())),
            "plug" => self.send(Event::Connected(InputId::Port(0), input(argument).into())),
            "unplug" => self.send(Event::Disconnected(InputId::Port(0))),
            "screen" => self.send(Event::Connected(InputId::Raw, input("").into())),
            "screendown" => self.send(Event::Midi(InputId::Raw, key(true, argument))),
            "disk" => self.set_disk(argument),
            "down" | "up" => {
                argument.split(',').for_each(|name| self.midi(key(verb == "down", name)))
            }
            "tap" | "hold" => {
                let length = if verb == "tap" { "+50" } else { "+1500" };
                self.steps(&format!("down:{argument} {length} up:{argument}"));
                self.rested_at = self.now + Time::from_secs(1);
                self.step("+70");
            }
            "approve" => {
                self.wait(self.rested_at.saturating_sub(self.now).max(Time::from_millis(300)));
                self.step("hold:E4");
            }
            // `tune:EVERY/LENGTH/NOTES`, in milliseconds.
            "tune" => {
                let [every, length, notes] = Vec::from_iter(argument.split('/'))[..] else {
                    panic!("a tune has three parts")
                };
                for note in notes.split(',') {
                    self.steps(&format!("down:{note} +{length} up:{note}"));
                    self.wait(millis(every) - millis(length));
                }
            }
            "slap" => self.steps("down:C3,D3,E3 +100 up:C3,D3,E3"),
            "pedal" => self.midi(Message::ControlChange {
                channel: 0,
                number: 64,
                value: argument.parse().unwrap(),
            }),
            "bend" => {
                self.midi(Message::PitchBend { channel: 0, value: argument.parse().unwrap() })
            }
            "cc" => {
                let (number, value) = argument.split_once('=').unwrap();
                self.midi(Message::ControlChange {
                    channel: 0,
                    number: number.parse().unwrap(),
                    value: value.parse().unwrap(),
                });
            }
            "borrow" => self.send(Event::Borrow(ClientId(id().0 - 1))),
            "refused" => self.send(Event::CallsEnded(CallsEnded::default().with_refused(true))),
            "cancel" => self.midi(Message::CancelKeys),
            "sense" => self.midi(Message::ActiveSensing),
            "next" => self.send(Event::Next),
            _ if self.pad_step(verb, argument) => {}
            _ if self.session_step(verb, argument) => {}
            _ if self.rule_step(verb, argument) => {}
            _ if self.buddy_step(verb, argument) => {}
            _ => self.device_step(verb, argument),
        }
    }

    pub fn ask(&mut self, request: Request) {
        let client = self.new_client();
        let masked = crate::store::audit::Masked::of(&request);
        self.send(Event::Ask(client, request.into(), masked.into()));
    }

    pub fn new_client(&mut self) -> ClientId {
        self.answers.push(None);
        ClientId(self.answers.len() as u64 - 1)
    }

    /// `before:ID/COMMAND`, `start:ID/COMMAND` or `prompt:COMMAND`. `COMMAND=HASH` forges the hash.
    /// `push` is dangerous, and `push!` is the same text judged to be another danger.
    fn call(&mut self, verb: &str, argument: &str) {
        let (id, command) = argument.split_once('/').unwrap_or(("", argument));
        let (command, kind) =
            command.strip_suffix('!').map_or((command, ""), |text| (text, "other"));
        let (command, hash) = command.split_once('=').unwrap_or((command, command));
        let stage =
            if verb == "prompt" { Stage::Prompt } else { Stage::BeforeCall { id: id.into() } };
        let mut request = request(if command == "push" { "danger" } else { "2s" })
            .with_origin(Origin::default().with_session("s"))
            .with_summary(command)
            .with_input_sha256(hash)
            .with_stage(stage);
        request.danger = request.danger.take().map(|danger| danger.with_kind(kind));
        match verb {
            "start" => self.send(Event::CallStarted(request.call().unwrap().into())),
            _ => self.ask(request),
        }
    }

    fn set_disk(&mut self, state: &str) {
        self.disk = match state {
            "full" => Disk::Full,
            "slow" => Disk::Slow,
            _ => Disk::Good,
        };
        self.write();
    }

    fn wait(&mut self, length: Time) {
        let end = self.now + length;
        let next =
            |run: &Self| run.machine.next_deadline().into_iter().chain(run.bridge.next_beat).min();
        while let Some(deadline) = next(self).filter(|&deadline| deadline < end) {
            self.now = self.now.max(deadline);
            self.send(Event::Tick);
            self.heartbeat();
            assert!(
                self.machine.next_deadline().is_none_or(|next| next > self.now),
                "the machine spins"
            );
        }
        self.now = end;
        self.send(Event::Tick);
        self.heartbeat();
    }

    pub fn midi(&mut self, message: Message) {
        self.send(Event::Midi(InputId::Port(0), message));
    }

    pub fn send(&mut self, event: Event) {
        let mut effects = self.machine.handle(self.now, event);
        if let Some(Effect::GiveWay(_, by)) =
            effects.pop_if(|last| matches!(last, Effect::GiveWay(..)))
        {
            effects.extend(self.machine.handle(self.now, Event::FinishStop(by)));
        }
        for effect in effects {
            match &effect {
                Effect::Answer(client, answer) => {
                    let earlier = self.answers[client.0 as usize].replace(answer.clone());
                    assert_eq!(earlier, None, "a request was answered twice");
                }
                Effect::Record(_, ticket) => self.unwritten.extend(ticket),
                Effect::Tell(client, message) => self.bridge.hear(self.now, *client, message),
                Effect::Adopt(adoption) => self.bridge.to_adopt = Some(adoption.clone()),
                Effect::Buddy(command) => self.buddy.to_carry_out.push(command.clone()),
                Effect::Lights(_, bytes) => self.pads.unwritten.push(bytes.clone()),
                Effect::Dismiss(_) => self.bridge.next_beat = None,
                _ => {}
            }
            self.effects.push((self.now, effect));
        }
        self.write();
        self.let_bridge_reply();
        self.let_buddy_reply();
        self.let_pads_reply();
    }

    fn write(&mut self) {
        if self.disk != Disk::Slow && !self.unwritten.is_empty() {
            let ticket = self.unwritten.remove(0);
            let hash = (self.disk == Disk::Good).then(|| format!("{ticket:?}"));
            self.send(Event::Recorded { ticket, hash });
        }
    }

    fn outcomes(&self) -> String {
        let words = self.answers.iter().zip(0..).map(|(answer, client)| match answer {
            None => self.bridge.outcome(ClientId(client)).unwrap_or_else(|| "waiting".to_owned()),
            Some(Answer { choice: Some(number), .. }) => number.to_string(),
            Some(Answer { value: Some(value), .. }) => value.to_string(),
            Some(Answer { played: Some(key), .. }) => {
                format!("{}@{}", note_name(key.note), key.velocity)
            }
            Some(answer) => {
                serde_json::to_value(answer.outcome).unwrap().as_str().unwrap().to_owned()
            }
        });
        let words: Vec<_> =
            words.chain(self.machine.is_stopped().then(|| "stopped".into())).collect();
        let words = if words.is_empty() { "clear".into() } else { words.join(" ") };
        match self.bridge.commands.is_empty() {
            true => words,
            false => format!("{words} | {}", self.bridge.trace()),
        }
    }
}

fn request(kind: &str) -> Request {
    let request = Request::new("test", "question");
    match kind {
        "" => request,
        "danger" => request.with_danger(Danger::default()),
        "choice" => request.with_options(["a", "b", "c"].map(String::from)),
        "value" => request.with_scale(Scale::new(10.0, 30.0, 0.5)),
        "note" => request.with_any_note(true),
        "front2s" => request.with_wait_ms(2000_u64).with_timeout(Time::from_secs(9)),
        "2s" => request.with_timeout(Time::from_secs(2)),
        _ => panic!("unknown request {kind}"),
    }
}

/// 25 keys from C3 to C5, split at C4.
fn input(variant: &str) -> InputInfo {
    let profile = Profile {
        range: Some((48, 72)),
        layout: if variant == "colours" { Layout::Colours } else { Layout::Halves },
        fixed_velocity: variant == "fixed",
        reversed_pedal: variant == "reversed",
        use_pads: variant == "pads",
        ..Profile::generic()
    };
    InputInfo {
        name: "keys".into(),
        verified: true,
        on_screen: variant == "screen",
        profile,
        part: Part::Keys,
        has_lights: false,
    }
}

/// `E4` or `F#4`, with `@VELOCITY`, or `pad` before it for channel 10.
fn key(down: bool, name: &str) -> Message {
    let (channel, name) = name.strip_prefix("pad").map_or((0, name), |name| (9, name));
    let (name, velocity) = name.split_once('@').unwrap_or((name, "80"));
    let (letter, octave) = name.split_at(name.len() - 1);
    let step =
        "C C# D D# E F F# G G# A A# B".split(' ').position(|name| name == letter).unwrap() as u8;
    let note = step + 12 * (octave.parse::<u8>().unwrap() + 1);
    if down {
        Message::NoteOn { channel, note, velocity: velocity.parse().unwrap() }
    } else {
        Message::NoteOff { channel, note }
    }
}
