//! The steps of a script that concern devices, and a scripted bridge with one car.
//!
//! An order's outcome is its last report. After `|` comes what the bridge was sent.

use std::collections::{HashMap, VecDeque};

use protocol::device::bridge::{Command, FromBridge, HEARTBEAT, ToBridge};
use protocol::device::*;
use protocol::{RequestId, ServerMessage};
use serde_json::{Value, json};

use super::script::Run;
use crate::machine::{Adoption, ClientId, Event, Time};
use crate::store::adoptions::{Adoptions, Names, fingerprint};
use crate::store::audit::Source;

pub const BRIDGE: ClientId = ClientId(1000);

#[derive(Default)]
pub struct FakeBridge {
    pub next_beat: Option<Time>,
    pub commands: Vec<(Time, Command)>,
    pub reports: HashMap<ClientId, Report>,
    pub refusals: Vec<String>,
    pub to_adopt: Option<Adoption>,
    /// The latest lease that was given, and to whom.
    lease: Option<(ClientId, u64)>,
    /// What each client was last told of its lease, or of a yes under it.
    lease_news: HashMap<ClientId, String>,
    approved: RequestId,
    adoptions: Adoptions,
    halts: HashMap<ClientId, Vec<Halted>>,
    /// It neither accepts calls nor confirms stops.
    is_deaf: bool,
    running: Vec<RequestId>,
    replies: VecDeque<FromBridge>,
}

impl FakeBridge {
    pub fn hear(&mut self, now: Time, client: ClientId, message: &ServerMessage) {
        match message {
            ServerMessage::Report(report) => {
                let earlier = self.reports.insert(client, Report::clone(report));
                assert!(
                    earlier.is_none_or(|earlier| earlier.status == JobStatus::Running),
                    "two results"
                );
                self.lease_news.retain(|whose, news| *whose != client || news != "approved");
            }
            ServerMessage::Lease(lease) => {
                self.lease = Some((client, lease.fence));
                self.lease_news.insert(client, format!("lease#{}", lease.fence));
            }
            ServerMessage::NoLease(why) => {
                let reason = json!(why.reason);
                self.lease_news.insert(client, format!("no_lease/{}", reason.as_str().unwrap()));
            }
            ServerMessage::Approved { job } => {
                self.approved = *job;
                self.lease_news.insert(client, "approved".into());
            }
            ServerMessage::Halted { devices } => _ = self.halts.insert(client, devices.clone()),
            ServerMessage::Bridge(ToBridge::Refused { message, .. }) => {
                self.refusals.push(message.clone())
            }
            ServerMessage::Bridge(ToBridge::Command { device, command }) => {
                self.commands.push((now, command.clone()));
                match *command {
                    _ if self.is_deaf => {}
                    Command::Run { job, .. } => {
                        self.running.push(job);
                        self.replies
                            .push_back(FromBridge::Report { job, report: Report::running() });
                    }
                    Command::Control { job, target, how } => {
                        let report = match how {
                            JobControl::Cancel => Report::interrupted(Reason::Stop, ""),
                            _ => Report::running().with_paused(how == JobControl::Pause),
                        };
                        self.replies.push_back(FromBridge::Report { job: target, report });
                        self.replies.push_back(FromBridge::Report { job, report: Report::done() });
                    }
                    Command::Stop { stop, .. } => {
                        let device = device.clone();
                        self.replies.push_back(FromBridge::Stopped { device, stop, problem: None });
                    }
                    _ => {}
                }
            }
            _ => {}
        }
    }

    pub fn outcome(&self, client: ClientId) -> Option<String> {
        let word = |value: Value| value.as_str().map(String::from);
        if let Some(devices) = self.halts.get(&client) {
            return Some(
                if devices.iter().all(|halted| halted.confirmed) {
                    "confirmed"
                } else {
                    "unconfirmed"
                }
                .into(),
            );
        }
        let report = self.reports.get(&client).map(|report| {
            let paused = report.paused.then(|| "paused".to_owned());
            let words = [word(json!(report.status)), word(json!(report.reason)), paused];
            Vec::from_iter(words.into_iter().flatten()).join("/")
        });
        let news = self.lease_news.get(&client).cloned();
        news.into_iter().chain(report).reduce(|news, report| format!("{news},{report}"))
    }

    /// A run of the same command is written once, with its count.
    pub fn trace(&self) -> String {
        let words = Vec::from_iter(self.commands.iter().map(|(_, command)| match command {
            Command::Run { action, args, .. } | Command::Stream { action, args, .. } => {
                format!(
                    "{action}({})",
                    Vec::from_iter(args.values().map(Value::to_string)).join(",")
                )
            }
            Command::Stop { action: Some(action), .. } => format!("{action:?}").to_lowercase(),
            Command::Stop { emergency, .. } => if *emergency { "ESTOP" } else { "STOP" }.to_owned(),
            Command::Control { how, .. } => format!("{how:?}").to_lowercase(),
            Command::Reset => "RESET".to_owned(),
            _ => "CANCEL".to_owned(),
        }));
        let runs = words.chunk_by(|a, b| a == b).map(|run| match run.len() {
            1 => run[0].clone(),
            count => format!("{}x{count}", run[0]),
        });
        Vec::from_iter(runs).join(" ")
    }
}

impl Run {
    /// In a line or a template, `_` stands for a space. `mine:` carries the supervised pass.
    pub fn device_step(&mut self, verb: &str, argument: &str) {
        let spaced = |text: &str| text.replace('_', " ");
        match verb {
            "car" => self.register(car().with_halts_by_itself(argument != "runaway"), None),
            "van" => self.register(car().with_id("van"), None),
            "offline" => self.register(car(), Some("unplugged".into())),
            "remove" => {
                self.send(Event::Bridge(BRIDGE, FromBridge::Remove { device: "car".into() }))
            }
            "fail" => {
                let job = self.bridge.running.remove(0);
                self.send(Event::Bridge(
                    BRIDGE,
                    FromBridge::Report { job, report: Report::unknown("lost") },
                ));
            }
            "emptyport" => self.register(car().with_actions([]), Some("unplugged".into())),
            "gone" => {
                self.bridge.next_beat = None;
                self.send(Event::ClientLeft(BRIDGE));
            }
            "frozen" => (self.bridge.next_beat, self.bridge.is_deaf) = (None, true),
            "hearing" => self.bridge.is_deaf = false,
            "deaf" => self.bridge.is_deaf = true,
            "finish" => {
                let finished = self.bridge.running.drain(..);
                let finished =
                    finished.map(|job| FromBridge::Report { job, report: Report::done() });
                self.bridge.replies.extend(finished);
                self.let_bridge_reply();
            }
            "do" => self.order(Order::Line { line: spaced(argument) }, "theirs"),
            "steps" => {
                let step = |line| Step::new(None, Order::Line { line: spaced(line) });
                self.order(Order::Steps { steps: argument.split('/').map(step).collect() }, "mine");
            }
            "mine" => self.order(Order::Line { line: spaced(argument) }, "mine"),
            "lease" => {
                let client = self.new_client();
                self.send(Event::Lease(client, None, Box::default()));
            }
            "renew" | "leased" | "go" | "ownhalt" | "forged" | "forgedgo" => {
                self.holder_step(verb, Order::Line { line: spaced(argument) })
            }
            "teleop" => {
                let named = Some(argument.to_owned()).filter(|id| !id.is_empty());
                let (client, request) = (self.new_client(), DeviceRequest::new(Order::Teleop));
                self.send(Event::Order(
                    client,
                    request.with_device(named).into(),
                    Source::client("test"),
                ));
            }
            "supervise" => {
                self.order(Order::Supervise { seconds: argument.parse().unwrap() }, "mine")
            }
            "bind" => {
                let parts = Vec::from_iter(argument.split('/'));
                let end = |index: usize| parts.get(index).map(|end| end.parse().unwrap());
                let (control, template) = (parts[0].to_owned(), spaced(parts[1]));
                self.order(Order::Bind { control, template, out_min: end(2), out_max: end(3) }, "");
            }
            "halt" => {
                let client = self.new_client();
                self.send(Event::Halt(client, None));
            }
            "policy" | "hallpolicy" => {
                let rules = match argument.split_once('=') {
                    Some(("estop", action)) => json!({"estop": action}),
                    Some((action, tier)) => json!({"actions": {action: tier}}),
                    None => json!({"tier": argument}),
                };
                let id = if verb == "policy" { "appliance" } else { "hall" };
                let policy = json!({"devices": {"car": rules, id: rules}});
                self.send(Event::SetPolicy(serde_json::from_value(policy).unwrap()));
            }
            "light" | "heater" | "cover" | "lock" => self.register(appliance(verb, argument), None),
            "hall" => self.register(appliance(argument, "").with_id("hall"), None),
            "withdraw" => {
                self.send(Event::Bridge(BRIDGE, FromBridge::Remove { device: "appliance".into() }))
            }
            "rover" => self.register(rover(), None),
            "pausejob" | "resumejob" | "canceljob" => {
                let how = serde_json::from_value(json!(verb.trim_end_matches("job"))).unwrap();
                self.order(Order::Control { job: RequestId(1), how }, "");
            }
            "project" => self.register(project(argument), None),
            "refuse" => {
                let (job, report) =
                    (self.bridge.running.remove(0), Report::rejected(Reason::Busy, ""));
                self.send(Event::Bridge(BRIDGE, FromBridge::Report { job, report }));
            }
            "adopt" => self.order(Order::Adopt, ""),
            "adopted" => {
                let device = self.machine.describe(self.now, None).unwrap().description;
                self.bridge.adoptions.insert(
                    device.id.clone(),
                    fingerprint(&device).unwrap(),
                    Names::of(&device),
                );
                self.send(Event::SetAdoptions(self.bridge.adoptions.clone()));
            }
            "disowned" => self.send(Event::SetAdoptions(Adoptions::default())),
            _ => panic!("unknown step {verb}"),
        }
    }

    /// What the holder of the latest lease does, or with `forged` what another does in its name.
    fn holder_step(&mut self, verb: &str, order: Order) {
        let Some((holder, fence)) = self.bridge.lease else { return };
        let client = if verb.starts_with("forged") { self.new_client() } else { holder };
        self.send(match verb {
            "renew" => Event::Renew(client, fence),
            "go" | "forgedgo" => Event::Go(client, self.bridge.approved.max(RequestId(1))),
            "ownhalt" => Event::Halt(client, None),
            _ => {
                let request = DeviceRequest::new(order).with_fence(fence);
                Event::Order(client, request.into(), Source::client("test"))
            }
        });
    }

    pub fn register(&mut self, description: Description, problem: Option<String>) {
        (self.bridge.next_beat, self.bridge.is_deaf) =
            (Some(self.now + HEARTBEAT), problem.is_some());
        let description = description.into();
        self.send(Event::Bridge(BRIDGE, FromBridge::Register { description, problem }));
    }

    pub fn order(&mut self, order: Order, pass: &str) {
        let (client, request) = (self.new_client(), DeviceRequest::new(order).with_pass(pass));
        self.send(Event::Order(client, request.into(), Source::client("test")));
    }

    pub fn last_report(&self) -> &Report {
        &self.bridge.reports[&ClientId(self.answers.len() as u64 - 1)]
    }

    pub fn heartbeat(&mut self) {
        if self.bridge.next_beat.is_some_and(|beat| beat <= self.now) {
            self.bridge.next_beat = Some(self.now + HEARTBEAT);
            self.send(Event::Bridge(BRIDGE, FromBridge::Heartbeat));
        }
    }

    pub fn let_bridge_reply(&mut self) {
        if let Some(adoption) = self.bridge.to_adopt.take() {
            self.bridge.adoptions.insert(
                adoption.device.clone(),
                adoption.fingerprint.clone(),
                adoption.names.clone(),
            );
            self.send(Event::SetAdoptions(self.bridge.adoptions.clone()));
            self.send(Event::Adopted(adoption, Ok(())));
        }
        if let Some(reply) = self.bridge.replies.pop_front() {
            self.send(Event::Bridge(BRIDGE, reply));
        }
    }
}

pub fn car() -> Description {
    let action = |name: &str, tier, parameters: &[Parameter]| {
        (Action::default().with_name(name).with_parameters(parameters).with_timeout_ms(3000_u32))
            .with_tier(tier)
            .with_moves(tier == Tier::Hold)
    };
    let speed = |name| Parameter::integer(name, -180, 180).with_unit("pwm");
    let byte = |name| Parameter::integer(name, 0, 255);
    let index = |last| Parameter::integer("index", 0, last);
    let own_range = |index: i32, min, max| Narrowing::new("index", index, min, max);
    let degrees = Parameter::integer("degrees", 10, 170)
        .with_narrowed([own_range(0, 10.0, 170.0), own_range(1, 60.0, 120.0)]);
    let field = |name: &str, action: &str| {
        let args = Values::from_iter([("index".to_owned(), 0.into())]);
        Field::default().with_name(name).with_set_by(Shortcut::new(action, args))
    };
    Description::default()
        .with_id("car")
        .with_kind("serial")
        .with_halts_by_itself(true)
        .with_fields([field("servo0", "servo"), field("led0", "led")])
        .with_actions([
            action(
                "drive",
                Tier::Hold,
                &[speed("left"), speed("right"), Parameter::integer("ms", 1, 2000)],
            ),
            action("servo", Tier::Hold, &[index(1), degrees]),
            action("led", Tier::Tap, &[index(0), byte("r"), byte("g"), byte("b")]),
            action("state", Tier::Read, &[]),
        ])
}

/// A discovered device whose commands go to `topic`.
pub fn appliance(category: &str, topic: &str) -> Description {
    let (tier, stop_action) = match category {
        "heater" => (Tier::Hold, StopAction::Off),
        "cover" => (Tier::Hold, StopAction::Stop),
        _ => (Tier::Tap, StopAction::Keep),
    };
    let state = Parameter::default().with_name("state").with_kind(Kind::String).with_optional(true);
    let set = Action::default().with_name("set").with_tier(tier).with_moves(category == "cover");
    let set = set.with_parameters([state.with_choices(["ON".to_owned(), "OFF".to_owned()])]);
    (Description::default().with_id("appliance").with_kind("mqtt").with_address("mqtt://home"))
        .with_category(category)
        .with_wiring(format!("commands go to {topic}"))
        .with_stop_action(stop_action)
        .with_actions([set.with_timeout_ms(3000_u32)])
}

/// A project whose flashes come three to a hold. It can have a `button`, have `moved` to
/// another port, or be an `other` one.
fn project(variant: &str) -> Description {
    let each = if variant == "button" { Tier::Tap } else { Tier::Free };
    let action = |name| Action::default().with_name(name).with_timeout_ms(3000_u32);
    let flash = action("flash").with_budget(Budget::new(3, each)).with_tier(Tier::Read);
    let flash = flash.with_cancelled_by_halt(true);
    let flash = flash.with_notice(if variant == "moved" { "On COM6" } else { "" });
    let erase = action("erase").with_tier(Tier::Hold).with_firm(true).with_by_hand("wipe -a");
    let address = if variant == "other" { "board:/other" } else { "board:/blink" };
    let status = action("status").with_tier(Tier::Read);
    let listen = action("listen").with_tier(Tier::Read).with_cancelled_by_halt(true);
    car().with_address(address).with_actions([flash, erase, status, listen])
}

/// As an MHS hub would offer it, but needing no adoption.
fn rover() -> Description {
    let fitted = |name: &str, argument: &str, most: i32| {
        let properties = json!({argument: {"type": "number", "minimum": 0, "maximum": most}});
        (Action::default().with_name(name).with_tier(Tier::Tap).with_timeout_ms(3000_u32))
            .with_parameters([Parameter::integer(argument, 0, most).with_optional(true)])
            .with_schema(json!({"type": "object", "properties": properties}))
    };
    let axis = |(name, most): (&str, f64)| {
        Parameter::number(name, -most, most).with_role(name).with_optional(true)
    };
    let axes = [("up", 8.0), ("turn", 90.0), ("forward", 2.0)].map(axis);
    let manual = Action::default().with_name("manual").with_parameters(axes).with_rate_hz(10.0);
    let go = fitted("go", "mm", 600).with_moves(true).with_pausable(true);
    car().with_cancels_calls(true).with_actions([
        go,
        fitted("set", "glow", 7),
        fitted("beep", "s", 9),
        manual.with_moves(true).with_tier(Tier::Hold),
    ])
}
