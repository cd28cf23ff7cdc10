//! Runs a controller in virtual time, against a base that keeps its last speed.
//!
//! A script is `STEPS => VELOCITIES | EVENTS`. `0.22,0*4` is that speed and turn rate, four times.

use std::time::Duration;

use profiles::Robot;
use protocol::RequestId;
use protocol::device::bridge::Command;
use protocol::device::{Report, Values};

use crate::kinds::ros::controller::{Controller, Event};
use crate::kinds::ros::velocity::Velocity;
use crate::kinds::ros::wire::{Incoming, Odometry, Outgoing};
use crate::os::Time;

const STEP_MS: u64 = 5;

/// Starts with a TurtleBot3 that is online.
#[track_caller]
pub fn check(script: &str) {
    check_from_start(&format!("open +100 forget {script}"));
}

#[track_caller]
pub fn check_from_start(script: &str) {
    let (steps, expected) = script.split_once("=>").unwrap();
    let mut world = World::new();
    steps.split_whitespace().for_each(|step| world.take(step));
    let runs = world.sent.chunk_by(|a, b| a == b).map(|run| format!("{}*{}", run[0], run.len()));
    let trace = Vec::from_iter(runs.chain(["|".into()]).chain(world.said));
    assert_eq!(trace.join(" "), expected.trim(), "{steps}");
}

struct World {
    now: Time,
    controller: Controller,
    base: Velocity,
    faults: Vec<String>,
    sent: Vec<String>,
    said: Vec<String>,
}

impl World {
    fn new() -> Self {
        let controller = Controller::new(Robot::load("tb3-jazzy", &[]).unwrap());
        let (now, faults, sent, said) = Default::default();
        Self { now, controller, base: Velocity::ZERO, faults, sent, said }
    }

    /// Commands that are joined by `&` arrive together.
    fn take(&mut self, step: &str) {
        match (step, step.split_at(1)) {
            ("open", _) => self.controller.opened(self.now),
            ("cut", _) => self.controller.closed(self.now, "cut".into()),
            ("forget", _) => (self.sent, self.said) = Default::default(),
            ("rolling", _) => self.base.speed = 0.1,
            (_, ("!", fault)) => self.faults.push(fault.into()),
            (_, ("-", fault)) => self.faults.retain(|other| other != fault),
            (_, ("+", ms)) => (0..ms.parse::<u64>().unwrap() / STEP_MS).for_each(|_| self.step()),
            _ => step.split('&').for_each(|word| self.controller.command(self.now, command(word))),
        }
        self.advance();
    }

    fn has(&self, fault: &str) -> bool {
        self.faults.iter().any(|other| other == fault)
    }

    fn step(&mut self) {
        self.now += Duration::from_millis(STEP_MS);
        if self.now.as_millis() % 50 == 25 && !self.has("blind") {
            let odometry = Odometry { x: 0.0, y: 0.0, heading: 0.0, velocity: self.base };
            self.controller.receive(self.now, Incoming::Odometry(odometry));
            self.advance();
        } else if self.now >= self.controller.deadline() {
            self.advance();
        }
    }

    fn advance(&mut self) {
        self.controller.advance(self.now);
        while let Some(message) = self.controller.poll_transmit() {
            if let Outgoing::Publish(Velocity { speed, turn_rate }) = message {
                self.sent.push(format!("{speed},{turn_rate}"));
            }
            if let Some(answer) = self.serve(message) {
                self.controller.receive(self.now, answer);
            }
        }
        while let Some(event) = self.controller.poll_event() {
            self.said.push(match event {
                Event::Online(()) => "online".into(),
                Event::Offline(why) => format!("offline:{}", why.split(' ').next().unwrap()),
                Event::Report(_, report) => summary(&report),
                Event::Stopped(_, None) => "stopped".into(),
                Event::Stopped(..) => "unconfirmed".into(),
                Event::State(_) => continue,
            });
        }
    }

    fn serve(&mut self, message: Outgoing) -> Option<Incoming> {
        match message {
            _ if self.has("deaf") => None,
            Outgoing::Publish(velocity) if !self.has("stuck") => {
                self.base = velocity;
                None
            }
            Outgoing::Ping(number) => Some(Incoming::Pong(number)),
            _ if self.has("rosapi") => None,
            Outgoing::AskType => {
                let stamped = if self.has("plain") { "" } else { "Stamped" };
                Some(Incoming::Type(Some(format!("geometry_msgs/msg/Twist{stamped}"))))
            }
            Outgoing::AskListeners => Some(Incoming::Listeners(Some((!self.has("alone")).into()))),
            _ => None,
        }
    }
}

fn command(word: &str) -> Command {
    let (verb, numbers) = word.split_once(':').unwrap_or((word, ""));
    let args = |names: [&str; 3]| {
        let numbers = numbers.split(',').map(|number| number.parse().unwrap());
        Values::from_iter(names.map(String::from).into_iter().zip(numbers))
    };
    let (id, wheels) = (RequestId(1), ["left", "right", "ms"]);
    match verb {
        "drive" => Command::Run { job: id, action: verb.into(), args: args(wheels) },
        "move" => {
            Command::Run { job: id, action: verb.into(), args: args(["speed", "turn_rate", "ms"]) }
        }
        "stream" => Command::Stream { grant: id, action: "drive".into(), args: args(wheels) },
        "stop" | "estop" => Command::Stop { stop: 1, emergency: verb == "estop", action: None },
        "reset" => Command::Reset,
        _ => panic!("no such step: {word}"),
    }
}

fn summary(report: &Report) -> String {
    let reason = report.reason.map(|reason| format!(":{reason:?}")).unwrap_or_default();
    let doubt = if report.confirmed == Some(false) { "?" } else { "" };
    format!("{:?}{reason}{doubt}", report.status).to_lowercase()
}
