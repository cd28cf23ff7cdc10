//! Runs a hub in virtual time. A script is `STEPS => TRACE`.
//!
//! | step | is |
//! |---|---|
//! | `dial`, `nerve`, `cut`, `numb`, `+MS` | a new channel, the loss of one, time passing |
//! | `run:TOOL`, `halt`, `estop`, `pause:JOB`, `hand:N`, ... | the broker; `&` joins what arrives at once |
//! | `<METHOD JSON`, without the space | the device's reply or notification; `@TOOL` is a call's id |
//! | `~SOURCE JSON`, without the space | its data |
//!
//! In the trace, `>` marks what the device is sent, and `1:done` is a report for the first job.

use std::sync::Arc;
use std::time::Duration;

use protocol::RequestId;
use protocol::device::bridge::{Command, FromBridge};
use protocol::device::{JobControl, Report, Source, Values, Vitals};
use serde_json::{Value, json};

use super::rail;
use crate::kinds::mhs::document::Document;
use crate::kinds::mhs::events::{Event, Output, PeerId};
use crate::kinds::mhs::hub::Hub;
use crate::kinds::mhs::rpc::Incoming;
use crate::kinds::mhs::sample::Sample;
use crate::os::Time;

/// Starts with the rail online.
#[track_caller]
pub fn check(script: &str) {
    let (steps, expected) = script.split_once("=>").unwrap();
    assert_eq!(World::after(steps).trace.join(" "), expected.trim(), "{steps}");
}

pub struct World {
    pub trace: Vec<String>,
    pub report: Report,
    pub state: Values,
    pub vitals: Vitals,
    /// Comes with each message of data.
    pub binary: Vec<u8>,
    /// All that the device was sent.
    pub sent: Vec<Value>,
    now: Time,
    hub: Hub,
    lines: PeerId,
    command: PeerId,
    nerve: PeerId,
    declared: Option<Arc<Document>>,
    jobs: u64,
    /// The requests that it has yet to answer, and the id of each tool's last call.
    open: Vec<Value>,
    calls: Values,
}

impl World {
    pub fn new() -> Self {
        let (trace, report, state, vitals, binary, sent) = Default::default();
        let (lines, command, nerve, declared, jobs, open, calls) = Default::default();
        let (now, hub) = (Duration::from_secs(1000), Hub::new(None, "mhs:test"));
        Self {
            trace,
            report,
            state,
            vitals,
            binary,
            sent,
            now,
            hub,
            lines,
            command,
            nerve,
            declared,
            jobs,
            open,
            calls,
        }
    }

    pub fn after(steps: &str) -> Self {
        let mut world = Self::new();
        world.play("dial nerve +10").trace.clear();
        world.play(steps);
        world
    }

    pub fn play(&mut self, steps: &str) -> &mut Self {
        steps.split_whitespace().for_each(|step| self.take(step));
        self
    }

    pub fn dial(&mut self, method: &str, params: Value) {
        self.lines += 1;
        self.command = self.lines;
        let first = json!({"jsonrpc": "2.0", "id": "r", "method": method, "params": params});
        self.handle(Event::Dialled(self.command, Incoming::parse(&first.to_string()), 0.0));
    }

    pub fn order(&mut self, commands: impl IntoIterator<Item = Command>) {
        self.hub.command(
            self.now,
            commands.into_iter().map(|command| ("rail".into(), command)).collect(),
        );
        self.settle();
    }

    pub fn run(&mut self, action: &str, args: Value) -> Command {
        self.jobs += 1;
        let args = args.as_object().unwrap().clone();
        Command::Run { job: RequestId(self.jobs), action: action.into(), args }
    }

    pub fn hear(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        self.handle(Event::Heard(self.command, Incoming::parse(&message.to_string())));
    }

    fn take(&mut self, step: &str) {
        let (name, body) = step[1..].split_at(step[1..].find('{').unwrap_or(0));
        match (step, step.split_at(1)) {
            ("dial", _) => self.dial("mhs/register", rail()),
            ("nerve", _) => {
                self.lines += 1;
                self.nerve = self.lines;
                self.handle(Event::Hello(self.nerve, "rail".into()));
            }
            ("cut", _) => self.handle(Event::Lost(self.command, "cut".into())),
            ("numb", _) => self.handle(Event::Lost(self.nerve, "cut".into())),
            ("forget", _) => self.trace.clear(),
            ("ok", _) => self.take("<call{accepted:true}"),
            (_, ("+", ms)) => self.wait(Duration::from_millis(ms.parse().unwrap())),
            (_, ("<", _)) => self.speak(name, self.json(body)),
            (_, ("~", _)) => self.sense(name, self.json(body)),
            _ => {
                let commands = Vec::from_iter(step.split('&').map(|word| self.command(word)));
                self.order(commands);
            }
        }
    }

    /// Words need no quotes.
    fn json(&self, body: &str) -> Value {
        let is_mark = |letter: char| "{}[]:,".contains(letter);
        let quoted = body.split_inclusive(is_mark).map(|piece| {
            let (word, mark) = piece.split_at(piece.len() - 1);
            match word.strip_prefix('@') {
                Some(tool) => format!("{}{mark}", self.calls[tool]),
                None if word.is_empty() || word.parse::<Value>().is_ok() => piece.into(),
                None => format!("\"{word}\"{mark}"),
            }
        });
        String::from_iter(quoted).parse().unwrap()
    }

    fn command(&mut self, word: &str) -> Command {
        let (verb, rest) = word.split_once(':').unwrap_or((word, "0"));
        let stream = |action: &str, name: &str| {
            let args = Values::from_iter([(name.into(), rest.parse().unwrap())]);
            Command::Stream { grant: RequestId(99), action: action.into(), args }
        };
        let how = match verb {
            "halt" | "estop" => {
                return Command::Stop { stop: 1, emergency: verb == "estop", action: None };
            }
            "run" => return self.run(rest, json!({})),
            "set" => return self.run("set", self.json(rest)),
            "read" | "fresh" => {
                return self
                    .run(Source::READ, json!({"sources": [rest], "fresh": verb == "fresh"}));
            }
            "leave" => return Command::Cancel { job: RequestId(rest.parse().unwrap()) },
            "hand" => return stream("manual", "jog"),
            "glow" => return stream("set", "glow"),
            "bound" => return stream("slide", "mm"),
            "pause" => JobControl::Pause,
            "resume" => JobControl::Resume,
            "cancel" => JobControl::Cancel,
            _ => panic!("{word} is not a step"),
        };
        self.jobs += 1;
        Command::Control {
            job: RequestId(self.jobs),
            target: RequestId(rest.parse().unwrap()),
            how,
        }
    }

    fn speak(&mut self, name: &str, body: Value) {
        let method = format!("mhs/{name}");
        if ["state", "progress", "result"].contains(&name) {
            return self.hear(json!({"method": method, "params": body}));
        }
        let index =
            self.open.iter().position(|request| request["method"] == method).expect(&method);
        let request = self.open.remove(index);
        let key = if body.get("code").is_some() { "error" } else { "result" };
        self.hear(json!({"id": request["id"], key: body}));
    }

    fn sense(&mut self, source: &str, mut data: Value) {
        let lag = data.as_object_mut().unwrap().remove("lag").and_then(|lag| lag.as_f64());
        let t = self.clock() - lag.unwrap_or_default();
        let message = json!({"type": "data", "source": source, "seq": 1, "t": t, "data": data});
        let (message, binary) = (serde_json::from_value(message).unwrap(), self.binary.clone());
        let binary = (!binary.is_empty()).then(|| binary.into());
        let sample = Sample::of(message, binary, self.declared.as_ref().unwrap(), self.now);
        self.handle(Event::Sensed(self.nerve, Vec::from_iter(sample)));
    }

    /// The device's, which is far from the hub's.
    fn clock(&self) -> f64 {
        self.now.as_secs_f64() + 5000.0
    }

    fn wait(&mut self, time: Duration) {
        let end = self.now + time;
        while let Some(deadline) = self.hub.deadline().filter(|due| *due <= end) {
            self.now = self.now.max(deadline);
            self.hub.advance(self.now);
            self.settle();
        }
        self.now = end;
    }

    fn handle(&mut self, event: Event) {
        self.hub.handle(self.now, event);
        self.settle();
    }

    fn settle(&mut self) {
        for output in self.hub.take_output() {
            let word = match output {
                Output::Broker(message) => self.tell_broker(message),
                Output::Send(_, text) => self.tell_device(text.parse().unwrap()),
                Output::Manual(_, text) => {
                    Some(format!(">jog:{}", text.parse::<Value>().unwrap()["axes"]["jog"]))
                }
                Output::Close(peer, close) => Some(format!(">close{peer}:{}", close as u16)),
                Output::Declare(_, document) => {
                    self.declared = document;
                    None
                }
                Output::Warn(_) => None,
            };
            self.trace.extend(word);
        }
        let is_chore = |message: &Value| {
            message["method"] == "mhs/time" || message["method"] == "mhs/configure"
        };
        if let Some(index) = self.open.iter().position(is_chore) {
            let chore = self.open.remove(index);
            let result = json!({"t": self.clock(), "sources": chore["params"]["sources"]});
            self.hear(json!({"id": chore["id"], "result": result}));
        }
    }

    fn tell_broker(&mut self, message: FromBridge) -> Option<String> {
        match message {
            FromBridge::Register { description, problem } => {
                return Some(format!(
                    "{}:{}",
                    description.id,
                    problem.map_or("online", |_| "offline")
                ));
            }
            FromBridge::Remove { device } => return Some(format!("{device}:gone")),
            FromBridge::Stopped { problem, .. } => {
                return Some(problem.map_or("confirmed", |_| "unconfirmed").into());
            }
            FromBridge::Report { job, report } => {
                let status = if report.paused { json!("paused") } else { json!(report.status) };
                let reason =
                    report.reason.map(|reason| format!(":{}", json!(reason))).unwrap_or_default();
                self.report = report;
                return Some(format!("{}:{status}{reason}", job.0).replace('"', ""));
            }
            FromBridge::State { state, .. } => self.state = state,
            FromBridge::Vitals { vitals, .. } => self.vitals = *vitals,
            other => panic!("a hub never says {other:?}"),
        }
        None
    }

    fn tell_device(&mut self, message: Value) -> Option<String> {
        self.sent.push(message.clone());
        let Some(method) = message["method"].as_str() else {
            return Some(format!(">error:{}", message.get("error")?["code"]));
        };
        self.open.push(message.clone());
        let (method, params) = (&method["mhs/".len()..], &message["params"]);
        let detail = match method {
            "time" => return None,
            "stop" => return Some(">stop".into()),
            "call" => {
                self.calls.insert(params["name"].as_str()?.into(), message["id"].clone());
                params["name"].to_string()
            }
            "set" => params["values"].to_string(),
            "configure" => {
                let rate = |(id, setting): (&String, &Value)| {
                    format!("{id}={}", setting["hz"].as_f64().unwrap_or(0.0))
                };
                Vec::from_iter(params["sources"].as_object()?.iter().map(rate)).join(",")
            }
            _ => self.calls.iter().find(|(_, id)| **id == params["call"]).unwrap().0.clone(),
        };
        Some(format!(">{method}:{detail}").replace('"', ""))
    }
}
