//! Plays the broker, the model and the disk to a machine, a word at a time.

use std::time::Duration;

use protocol::device::{
    Action, Description, Detail, Halted, Lease, Order, Parameter, Reason, Receipt, Report, Tier,
};
use protocol::{ClientMessage, Origin, Outcome, RequestId, ServerMessage};
use serde_json::{Value, json};

use crate::journal::Brief;
use crate::machine::{Budgets, Effect, Event, Machine, Time};
use crate::milestone::Milestone;
use crate::model::{Call, Failure, Reply};

const JOB: RequestId = RequestId(7);

pub struct Playback {
    machine: Machine,
    now: Time,
    is_disk_hung: bool,
    is_broker_frozen: bool,
    /// What the machine has done since the script's preamble.
    pub trace: Vec<String>,
}

impl Playback {
    pub fn of(script: &str) -> Self {
        let past = script.contains("resume").then(Vec::new);
        let brief = Brief { task: "go".into(), past, camera: None };
        let mut playback = Self {
            machine: Machine::new(brief, Origin::default(), None, Budgets::default()),
            now: Time::ZERO,
            is_disk_hung: false,
            is_broker_frozen: false,
            trace: Vec::new(),
        };
        playback.play(script);
        playback
    }

    fn play(&mut self, script: &str) {
        script.split_whitespace().for_each(|word| self.step(word));
    }

    fn step(&mut self, word: &str) {
        let rejection = |reason| Report::rejected(reason, word);
        let speed = |left| Some(json!({ "left": left, "right": 1, "ms": 1 }));
        match word {
            "resume" => {}
            "leased" => {
                self.hear(ServerMessage::Lease(Lease::default().with_device("car")));
                self.hear(ServerMessage::Device(Detail::default().with_description(car()).into()));
            }
            "start" => {
                self.play("leased");
                self.trace.clear();
                self.play("state");
            }
            "working" => {
                self.play("start plan yes");
                self.trace.clear();
            }
            "busy" => self.hear(ServerMessage::NoLease(rejection(Reason::Busy).into())),
            "expired" => self.hear(ServerMessage::NoLease(rejection(Reason::Timeout).into())),
            "plan" | "prose" => self.reply(Ok(Reply { text: "1. Go.".into(), ..Reply::default() })),
            "drive" => self.call("drive", speed(120)),
            "fast" => self.call("drive", speed(121)),
            "broken" => self.call("drive", None),
            "get_state" | "stop" | "finish" | "unknown" => self.call(word, Some(json!({}))),
            "401" => self.fail(None),
            "503" => self.fail(Some(0)),
            "yes" if self.is_about_plan() => self.answer(Outcome::Yes, Reason::Unknown),
            "yes" => {
                self.give_receipt();
                self.hear(ServerMessage::Approved { job: JOB });
            }
            "no" => self.answer(Outcome::No, Reason::Denied),
            "timeout" => self.answer(Outcome::Timeout, Reason::Timeout),
            "estop" => {
                self.answer(Outcome::Estop, Reason::Estop);
                self.hear(ServerMessage::NoLease(rejection(Reason::Estop).into()));
            }
            "invalid" => self.hear(ServerMessage::Report(rejection(Reason::Invalid).into())),
            "done" | "state" => self.hear(ServerMessage::Report(Report::done().into())),
            "halted" | "unconfirmed" => {
                let devices = vec![Halted::default().with_confirmed(word == "halted")];
                self.hear(ServerMessage::Halted { devices });
            }
            "committed" => self.handle(Event::Committed),
            "fault" => self.handle(Event::Fault(word.into())),
            "lost" => self.handle(Event::BrokerLost(word.into())),
            "ctrl-c" => self.handle(Event::CalledOff),
            "disk:hung" => self.is_disk_hung = true,
            "broker:frozen" => self.is_broker_frozen = true,
            _ => match word.strip_prefix("429:") {
                Some(seconds) => self.fail(seconds.parse().ok()),
                None => self.wait(Duration::from_millis(word.parse().expect(word))),
            },
        }
    }

    /// Ticks only when the machine has asked for it.
    fn wait(&mut self, time: Duration) {
        let end = self.now + time;
        while self.machine.deadline() <= end {
            assert!(self.machine.deadline() > self.now, "it would spin: {:?}", self.machine);
            self.now = self.machine.deadline();
            self.handle(Event::Tick);
        }
        self.now = end;
    }

    fn is_about_plan(&self) -> bool {
        self.trace.iter().rfind(|word| word.ends_with('?')).is_some_and(|word| word == "plan?")
    }

    fn answer(&mut self, outcome: Outcome, reason: Reason) {
        self.hear(match self.is_about_plan() {
            true => ServerMessage::Answer(outcome.into()),
            false => ServerMessage::Report(Report::rejected(reason, "").with_job(JOB).into()),
        });
        self.give_receipt();
    }

    fn give_receipt(&mut self) {
        if !self.is_disk_hung {
            self.hear(ServerMessage::Receipt(Receipt::default()));
        }
    }

    fn call(&mut self, tool: &str, args: Option<Value>) {
        let args = args.and_then(|args| args.as_object().cloned());
        let calls = vec![Call { id: String::new(), tool: tool.into(), args }];
        self.reply(Ok(Reply { calls, ..Reply::default() }));
    }

    fn fail(&mut self, retry_after: Option<u64>) {
        let retry_after = retry_after.map(Duration::from_secs);
        self.reply(Err(Failure { message: String::new(), retry_after, is_refusal: false }));
    }

    fn reply(&mut self, reply: Result<Reply, Failure>) {
        self.handle(Event::Model(reply));
    }

    fn hear(&mut self, message: ServerMessage) {
        self.handle(Event::Broker(message));
    }

    fn handle(&mut self, event: Event) {
        for effect in self.machine.handle(event, self.now) {
            let word = match effect {
                Effect::Send(ClientMessage::Renew { .. }) if !self.is_broker_frozen => {
                    self.hear(ServerMessage::Lease(Lease::default()));
                    continue;
                }
                Effect::Send(ClientMessage::Ask(_)) => "plan?".into(),
                Effect::Send(ClientMessage::Device(request)) => match request.order {
                    Order::Call { action, .. } if request.fence.is_some() => format!("{action}?"),
                    _ => "read".into(),
                },
                Effect::Send(ClientMessage::Go { job: JOB }) => "go".into(),
                Effect::Send(ClientMessage::Halt { .. }) => "halt".into(),
                Effect::AskModel { .. } => "model".into(),
                Effect::Commit => "commit".into(),
                Effect::Pass(Milestone::Ended(ending)) => ending.status.to_string(),
                _ => continue,
            };
            self.trace.push(word);
        }
    }
}

fn car() -> Description {
    let parameters = ["left", "right", "ms"].map(|name| Parameter::integer(name, -2000, 2000));
    let drive = Action::default().with_name("drive").with_parameters(parameters);
    let state = Action::default().with_name("state").with_tier(Tier::Read);
    Description::default().with_id("car").with_actions([drive, state])
}
