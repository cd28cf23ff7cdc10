//! The arm's bridge on scripted servos, whose registers are read back by Feetech's own SDK.

use std::fs;
use std::path::Path;

use end_to_end::mcp::{Mcp, NEW};
use end_to_end::rigs::installed;
use end_to_end::rigs::mhs::Example;
use end_to_end::{Broker, Console, Keys, Program, Running, Watch, wait_for};
use protocol::status::Confirmation;
use serde_json::{Value, json};

const JOINTS: [&str; 6] =
    ["shoulder_pan", "shoulder_lift", "elbow_flex", "wrist_flex", "wrist_roll", "gripper"];
const CURRENT: u8 = 69;
/// Where the long move ends: 80 degrees from the middle of a range of 1000 to 3000.
const FAR: u64 = 2910;

struct Bench {
    mcp: Mcp,
    bridge: Running,
    bus: Example,
    broker: Broker,
    _console: Console,
}

impl Bench {
    /// The servos hold a homing offset of -120.
    fn with_calibration(homing_offset: i32) -> Self {
        let console = Console::new();
        let cache = console.user_folder().join(".cache/huggingface");
        let (bus, spec) = Self::calibrated_bus(&console, &cache, homing_offset);
        let broker = console.broker();
        let bridge = Running::start(console.command(Program::Bridge).arg(spec), "");
        broker.wait_for("the arm", |status| status.devices.iter().any(|arm| !arm.state.is_empty()));
        let mcp = Mcp::start(&mut console.command(Program::Mcp), NEW, json!({}));
        Self { mcp, bridge, bus, broker, _console: console }
    }

    /// Writes LeRobot's file under `cache`, and gives the servos with their `SPEC`.
    fn calibrated_bus(console: &Console, cache: &Path, homing_offset: i32) -> (Example, String) {
        let folder = cache.join("lerobot/calibration/robots/so_follower");
        let joint = |id| json!({"id": id, "drive_mode": 0, "homing_offset": homing_offset, "range_min": 1000, "range_max": 3000});
        fs::create_dir_all(&folder).unwrap();
        let file = Value::from_iter(JOINTS.into_iter().zip((1..).map(joint)));
        fs::write(folder.join("mine.json"), format!("\u{feff}{file:#}\r\n")).unwrap();

        let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("rigs/arm/bus.py");
        let mut bus =
            Example::run(console.scrubbed(installed("MIDI_CONSOLE_RIG_FEETECH")).arg(script));
        let spec = bus.expect("port ").replace("port ", "arm:");
        (bus, spec)
    }

    /// In the middle of a move of the elbow. It gives that call too.
    fn under_way() -> (Self, u64) {
        let mut bench = Self::with_calibration(-120);
        let call = bench.begin_move(&json!({"elbow_flex": 80}));
        bench.broker.hold();
        bench.broker.wait_for("motion", |status| {
            status.devices[0].state["elbow_flex"].as_f64() > Some(2.0)
        });
        (bench, call)
    }

    fn begin_move(&mut self, joints: &Value) -> u64 {
        self.mcp.begin("call_device", json!({"tool": "move", "args": joints}))
    }

    /// The elbow's position by the SDK, once every joint is at its goal with its torque on.
    #[track_caller]
    fn held_at(&mut self) -> u64 {
        wait_for("the arm to hold", || {
            self.bus.type_line("sdk");
            let seen: Value = self.bus.expect("sdk ")[4..].parse().unwrap();
            assert_eq!(seen["torque"], json!([1, 1, 1, 1, 1, 1]));
            (seen["goal"] == seen["position"])
                .then(|| seen["position"][2].as_u64().unwrap())
                .ok_or(seen.to_string())
        })
    }
}

#[test]
fn a_move_outside_the_limits_is_refused_and_one_inside_outlasts_a_lost_reply() {
    let (mut bench, call) = Bench::under_way();
    let beyond = bench.begin_move(&json!({"gripper": 85}));
    assert!(bench.mcp.failure(beyond)["message"].as_str().unwrap().contains("from -84 to 84"));
    bench.bus.type_line("mute 4 1");
    assert_eq!(bench.mcp.structured(call)["state"]["elbow_flex"], 80.0);
    assert_eq!(bench.held_at(), FAR);
}

#[test]
fn another_arms_calibration_leaves_it_read_only() {
    let mut bench = Bench::with_calibration(120);
    let state = bench.mcp.call("read_device", json!({}))["state"].take();
    assert!(
        state["gripper"] == 0.0 && state["fault"].as_str().unwrap().contains("lerobot-calibrate")
    );
    let call = bench.begin_move(&json!({"gripper": 1}));
    assert_eq!(bench.mcp.failure(call)["reason"], "invalid");
}

#[test]
fn a_slap_holds_it_in_mid_move_with_its_torque_on() {
    let (mut bench, call) = Bench::under_way();
    bench.broker.slap();
    assert_eq!(bench.mcp.structured(call)["reason"], "estop");
    bench
        .broker
        .wait_for("its word", |status| status.devices[0].stop == Some(Confirmation::Confirmed));
    assert!(bench.held_at() < FAR);
}

#[test]
fn a_collision_stops_it_and_names_the_joint() {
    let (mut bench, call) = Bench::under_way();
    bench.bus.type_line(&format!("set 2 {CURRENT} 300"));
    let result = bench.mcp.failure(call);
    assert!(
        result["message"].as_str().unwrap().starts_with("shoulder_lift has hit something"),
        "{result}"
    );
    assert!(bench.held_at() < FAR);
}

#[test]
fn a_servo_that_stays_silent_ends_the_move_as_unknown_for_good() {
    let (mut bench, call) = Bench::under_way();
    bench.bus.type_line("mute 5 100000");
    let result = bench.mcp.failure(call);
    assert!(result["reason"] == "unknown" && result.to_string().contains("wrist_roll"), "{result}");
    bench.broker.wait_for("it to go", |status| !status.devices[0].online);
    bench.bus.type_line("mute 5 0");
    bench.broker.wait_for("it to come back", |status| status.devices[0].online);
    assert!(bench.held_at() < FAR);
}

#[test]
fn it_stops_by_itself_when_its_bridge_is_killed() {
    let (mut bench, call) = Bench::under_way();
    bench.bridge.kill();
    assert_eq!(bench.mcp.failure(call)["reason"], "unknown");
    assert!(bench.held_at() < FAR);
}

#[test]
fn a_bridge_that_a_session_starts_finds_the_calibration_in_hf_home() {
    let console = Console::new();
    let (broker, cache) = (console.broker(), console.root().join("models"));
    let (_bus, spec) = Bench::calibrated_bus(&console, &cache, -120);
    let mut command = console.command(Program::Mcp);
    let _mcp = Mcp::start(command.args(["--device", &spec]).env("HF_HOME", cache), NEW, json!({}));
    broker.wait_for("an arm that can move", |status| {
        status.devices.iter().any(|arm| arm.online && arm.moves)
    });
}
