//! Random scripts, with the promises about devices checked from the machine's effects alone.

use std::cell::Cell;
use std::collections::BTreeMap;

use protocol::device::bridge::{Command, ToBridge};
use protocol::device::{JobStatus, Tier};
use protocol::{Outcome, RequestId, ServerMessage};

use super::promises::{for_all, scripts};
use super::script::{Disk, Run};
use crate::machine::{ClientId, Effect};
use crate::store::audit::{self, Gesture};

const ORDERS: &[&str] = &[
    "do:DRIVE_9_9_9",
    "mine:DRIVE_9_9_9",
    "mine:SERVO_1_99",
    "do:SERVO_1_9",
    "do:LED_0_1_1_1",
    "do:STATE",
    "do:RESET",
    "teleop",
    "supervise:3",
    "bind:mod_wheel/SERVO_0_{v}",
    "halt",
    "leave:1",
    "leave:2",
    "leave:4",
    "finish",
];
const KEYS: &[&str] = &[
    "+1600 approve",
    "+1600 approve",
    "+1600 approve down:G4",
    "+1600 tap:E4",
    "down:G4",
    "up:G4",
    "up:G4",
    "tap:C#3",
    "cc:1=5",
    "cc:1=99",
    "cancel",
    "+60",
    "+2100",
    "~1500",
];
const FAULTS: &[&str] = &[
    "stop",
    "pause",
    "resume",
    "unplug",
    "plug",
    "car",
    "car",
    "gone",
    "offline",
    "deaf",
    "frozen",
    "disk:full",
    "disk:slow",
    "disk:good",
    "disk:good",
    "policy:free",
    "policy:deny",
    "policy:hold",
];

#[derive(Default)]
struct Model {
    /// Each yes that was sent to the log and is not used up: its tool, and whether a hold or a rule gave it.
    yeses: BTreeMap<RequestId, (String, bool)>,
    is_stopped: bool,
    has_no_keys: bool,
    is_paused: bool,
    is_key_down: bool,
    /// The device has been set going, and not told to stop since.
    is_driven: bool,
    motions: usize,
}

impl Model {
    fn watch(&mut self, run: &mut Run, step: &str) {
        match step {
            "stop" => self.is_stopped = true,
            "pause" | "resume" => self.is_paused = step == "pause",
            "plug" | "unplug" => (self.has_no_keys, self.is_key_down) = (step == "unplug", false),
            "down:G4" | "up:G4" | "cancel" => self.is_key_down = step == "down:G4",
            _ => {}
        }
        let seen = run.effects.len();
        run.step(step);
        run.effects[seen..].iter().for_each(|(_, effect)| self.check(effect, run, step));

        let is_online = run.machine.status().devices.iter().any(|device| device.online);
        // A bridge halts what it loses or registers anew.
        self.is_driven &= is_online && step != "car";
        assert!(!(self.is_driven && (self.is_barred() || step == "halt")), "it was not stopped");
    }

    fn is_barred(&self) -> bool {
        self.is_stopped || self.has_no_keys || self.is_paused
    }

    fn check(&mut self, effect: &Effect, run: &Run, step: &str) {
        match effect {
            Effect::Record(audit::Event::Request(record), _) if record.outcome == Outcome::Yes => {
                let is_enough = record.source.gesture == Some(Gesture::Hold)
                    || record.source.rule == Some(Tier::Free);
                self.yeses.insert(record.id, (record.tool.clone(), is_enough));
            }
            Effect::Latch(false) => self.is_stopped = false,
            Effect::Tell(_, ServerMessage::Report(report))
                if report.status != JobStatus::Running =>
            {
                self.yeses.retain(|id, _| Some(*id) != report.job);
            }
            Effect::Tell(_, ServerMessage::Bridge(ToBridge::Command { command, .. })) => {
                self.check_command(command, run, step)
            }
            _ => {}
        }
    }

    fn check_command(&mut self, command: &Command, run: &Run, step: &str) {
        let is_held = |yes: Option<&(String, bool)>| yes.is_some_and(|(_, is_enough)| *is_enough);
        match command {
            Command::Run { action, .. } if action == "state" => return,
            Command::Run { job, action, .. } => {
                let yes = self
                    .yeses
                    .remove(job)
                    .filter(|(tool, _)| tool == action && run.disk == Disk::Good);
                assert!(!self.is_stopped);
                if action == "led" {
                    return assert!(yes.is_some(), "a call needs its own yes, on disk");
                }
                let supervision = self.yeses.values().find(|(tool, _)| tool == "supervise");
                let is_supervised =
                    is_held(supervision) && step.starts_with("mine") && self.is_key_down;
                assert!(is_held(yes.as_ref()) || is_supervised, "a motion needs its own hold");
            }
            Command::Stream { grant, .. } => {
                assert!(is_held(self.yeses.get(grant)), "it needs a grant")
            }
            Command::Stop { .. } => return self.is_driven = false,
            Command::Reset => return assert!(!run.machine.is_stopped()),
            _ => return,
        }
        assert!(!self.is_barred(), "motion needs a stop button, and no stop");
        self.is_driven = true;
        self.motions += 1;
    }
}

#[test]
fn every_motion_has_its_yes_and_every_order_one_result() {
    let motions = Cell::new(0);
    for_all(600, scripts(&[(5, ORDERS), (6, KEYS), (2, FAULTS)]), |script| {
        let (mut run, mut model) = (Run::of("car"), Model::default());
        script.split(' ').for_each(|step| model.watch(&mut run, step));
        ["unplug", "gone", "+120000"].into_iter().for_each(|step| run.step(step));
        for client in 0..run.answers.len() as u64 {
            let outcome = run.bridge.outcome(ClientId(client));
            let may_have_left = script.contains(&format!("leave:{}", client + 1));
            assert!(
                may_have_left || outcome.is_some_and(|outcome| outcome != "running"),
                "{client} has no result"
            );
        }
        motions.set(motions.get() + model.motions);
    });
    assert!(
        motions.get() > 300,
        "the scripts must move the car often enough to test it: {motions:?}"
    );
}
