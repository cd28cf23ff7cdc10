//! The controller on the simulated servos, in virtual time.

use std::mem;
use std::time::Duration;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use protocol::RequestId;
use protocol::device::bridge::Command;
use protocol::device::{JobStatus, Report, Values};
use serde_json::{Value, json};

use super::bus::{self, Packet};
use super::controller::Controller;
use super::sim::{CALIBRATION, Servos};
use crate::os::Time;
use crate::runtime::Event;

struct Rig {
    controller: Controller,
    servos: Servos,
    now: Time,
    state: Values,
    last: Report,
    stops: Vec<Option<String>>,
}

impl Rig {
    fn new() -> Self {
        let (mut controller, (now, state, last, stops)) =
            (Controller::default(), Default::default());
        controller.calibrations = vec![CALIBRATION];
        let mut rig = Self { controller, servos: Servos::new(), now, state, last, stops };
        rig.run(10);
        rig
    }

    fn run(&mut self, ms: u32) {
        self.run_with(ms, |_| {});
    }

    fn run_with(&mut self, ms: u32, world: impl Fn(&mut Servos)) {
        for _ in 0..ms / 5 {
            self.now += Duration::from_millis(5);
            self.controller.advance(self.now, true);
            world(&mut self.servos);
            let replies = self.servos.exchange(self.now, mem::take(&mut self.controller.output));
            self.controller.receive(self.now, &replies);
            for event in self.controller.events.drain(..) {
                match event {
                    Event::State(state) => self.state = state,
                    Event::Report(_, report) => self.last = report,
                    Event::Stopped(_, problem) => self.stops.push(problem),
                    _ => {}
                }
            }
        }
    }

    fn call(&mut self, action: &str, args: &Value) {
        let args = args.as_object().unwrap().clone();
        self.controller
            .command(self.now, Command::Run { job: RequestId(1), action: action.into(), args });
    }

    fn slap(&mut self) {
        self.controller.command(self.now, Command::Stop { stop: 1, emergency: true, action: None });
    }

    fn degrees(&self, joint: &str) -> f64 {
        self.state[joint].as_f64().unwrap()
    }
}

#[test]
fn joints_arrive_together_at_the_limited_speed() {
    let mut rig = Rig::new();
    rig.call("move", &json!({"shoulder_pan": 90, "elbow_flex": -45}));
    rig.run(1000);
    let (pan, elbow) = (rig.degrees("shoulder_pan"), rig.degrees("elbow_flex"));
    assert!((38.0..=45.0).contains(&pan) && (pan + 2.0 * elbow).abs() < 1.0, "{pan} {elbow}");
    rig.run(1200);
    assert_eq!((rig.last.status, rig.degrees("shoulder_pan")), (JobStatus::Done, 90.0));
}

#[test]
fn a_stop_leaves_a_limp_arm_limp_and_a_move_just_before_it_unsent() {
    let mut rig = Rig::new();
    let before = rig.servos.registers;
    rig.call("move", &json!({"gripper": 10}));
    rig.slap();
    rig.run(500);
    assert_eq!((rig.servos.registers, &rig.stops[..]), (before, &[None][..]));
}

#[test]
fn only_limp_cuts_the_torque() {
    let mut rig = Rig::new();
    rig.call("move", &json!({"wrist_roll": 90}));
    rig.run(500);
    rig.slap();
    rig.run(3000);
    assert!(rig.degrees("wrist_roll") < 25.0 && rig.stops == [None]);
    rig.controller.command(rig.now, Command::Reset);
    rig.run(500);
    assert_eq!(rig.state["mode"], "holding");
    rig.call("limp", &json!({}));
    rig.run(100);
    assert_eq!((rig.last.status, &rig.state["mode"]), (JobStatus::Done, &json!("limp")));
}

#[test]
fn a_blocked_joint_is_a_fault_unless_it_is_the_gripper() {
    for (name, joint, status) in
        [("elbow_flex", 2, JobStatus::Error), ("gripper", 5, JobStatus::Done)]
    {
        let mut rig = Rig::new();
        rig.call("move", &json!({name: 40}));
        rig.run_with(2000, |servos| servos.set(joint, bus::POSITION, 2048));
        let said = format!("{} {:?}", rig.last.message, rig.last.notes);
        assert!(rig.last.status == status && said.contains(name), "{said}");
        assert!(rig.servos.get(joint, bus::GOAL) < 2048 + 120);
    }
}

#[test]
fn a_moment_of_current_is_no_collision_but_heat_ends_a_move_and_bars_the_next() {
    let mut rig = Rig::new();
    rig.call("move", &json!({"shoulder_lift": 90}));
    rig.run_with(200, |servos| servos.set(1, bus::CURRENT, 400));
    rig.run_with(200, |servos| servos.set(1, bus::CURRENT, 0));
    assert_eq!(rig.last.status, JobStatus::Running);
    rig.servos.registers[1][bus::TEMPERATURE] = 65;
    for status in [JobStatus::Error, JobStatus::Rejected] {
        rig.run(100);
        assert!(
            rig.last.status == status
                && rig.last.message.starts_with("shoulder_lift has overheated")
        );
        rig.call("move", &json!({"gripper": 1}));
    }
}

#[test]
fn two_strips_move_their_joints_at_once() {
    let mut rig = Rig::new();
    for joint in ["shoulder_pan", "wrist_flex"] {
        let args = Values::from_iter([(joint.into(), 20.into())]);
        rig.controller
            .command(rig.now, Command::Stream { grant: RequestId(1), action: "move".into(), args });
        rig.run(40);
    }
    rig.run(1000);
    assert_eq!([rig.degrees("shoulder_pan"), rig.degrees("wrist_flex")], [20.0; 2]);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(24), ..ProptestConfig::default() })]

    #[test]
    fn a_packet_is_found_after_any_noise(noise in prop::collection::vec(prop_oneof![Just(0xff), any::<u8>()], 0..40)) {
        let mut input = [noise, bus::read_all()].concat();
        let found = std::iter::from_fn(|| Packet::take(&mut input)).last();
        prop_assert_eq!(found.map(|packet| packet.bytes()), Some(bus::read_all()));
    }
}
