//! The real firmware on an emulated Uno, behind the real bridge, broker and MCP server.
//!
//! What counts is what the pins did, in chip time.

use std::time::Duration;

use end_to_end::keys::YES;
use end_to_end::mcp::{Mcp, NEW};
use end_to_end::rigs::uno::Uno;
use end_to_end::{Broker, Console, Keys, Program, Running, Watch, wait_until};
use protocol::status::{Confirmation, GrantKind};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

/// The longest drive that the board takes. One that ends sooner was cut short.
const LONG_MS: u64 = 2000;

struct Bench {
    mcp: Mcp,
    bridge: Running,
    broker: Broker,
    uno: Uno,
    console: Console,
}

impl Bench {
    fn new() -> Self {
        let (console, uno) = (Console::new(), Uno::start());
        let broker = console.broker();
        let mut bridge = console.command(Program::Bridge);
        let bridge = Running::start(bridge.arg(uno.port()).args(["--name", "car"]), "");
        let mcp = Mcp::start(&mut console.command(Program::Mcp), NEW, json!({}));
        broker.wait_for("the car", |status| status.devices.iter().any(|device| device.online));
        Self { mcp, bridge, broker, uno, console }
    }

    fn ask_to_drive(&mut self, speed: i16, ms: u64) -> u64 {
        let args = json!({"left": speed, "right": -speed, "ms": ms});
        self.mcp.begin("call_device", json!({"tool": "drive", "args": args}))
    }

    /// Returns once the wheels are turning.
    fn drive_off(&mut self) -> u64 {
        let call = self.ask_to_drive(120, LONG_MS);
        self.broker.hold();
        self.uno.wait_for_motor_changes(1);
        call
    }

    /// Checks that the one drive was cut short, and that nothing has moved since.
    #[track_caller]
    fn assert_cut_short(&self) {
        let changes = self.uno.wait_for_motor_changes(2);
        let ran_for = changes[1].0 - changes[0].0;
        assert!(ran_for < Duration::from_millis(LONG_MS - 50), "it ran for {ran_for:?}");
        self.uno.wait_for_chip_time(changes[0].0 + Duration::from_millis(LONG_MS));
        assert_eq!(self.speeds(), [(120, -120), (0, 0)]);
    }

    fn speeds(&self) -> Vec<(i16, i16)> {
        self.uno.motor_changes().into_iter().map(|(_, left, right)| (left, right)).collect()
    }

    /// Whatever was sent before this has reached the board once it returns.
    fn ping(&mut self) {
        assert_eq!(self.mcp.call("device_send", json!({"command": "PING"}))["status"], "done");
    }

    fn signal_broker(&self, signal: Signal) {
        kill_process(Pid::from_raw(self.broker.process.pid() as i32).unwrap(), signal).unwrap();
    }
}

fn ending(result: &Value) -> [&str; 2] {
    ["status", "reason"].map(|key| result[key].as_str().unwrap_or_default())
}

#[test]
fn an_approved_drive_runs_for_its_duration_and_a_refused_one_never_starts() {
    let mut bench = Bench::new();
    let too_fast = bench.ask_to_drive(181, 500);
    assert_eq!(ending(&bench.mcp.failure(too_fast)), ["rejected", "invalid"]);
    let refused = bench.ask_to_drive(100, 500);
    bench.broker.tap();
    bench.broker.no();
    assert_eq!(ending(&bench.mcp.failure(refused)), ["rejected", "denied"]);
    bench.ping();
    assert_eq!(bench.speeds(), []);

    let approved = bench.ask_to_drive(100, 500);
    bench.broker.hold();
    assert_eq!(bench.mcp.structured(approved)["status"], "done");
    assert_eq!(bench.speeds(), [(100, -100), (0, 0)]);
    let changes = bench.uno.motor_changes();
    let ran_for = changes[1].0 - changes[0].0;
    assert!(ran_for.abs_diff(Duration::from_millis(500)).as_millis() <= 5, "{ran_for:?}");

    let audit = bench.console.audit();
    assert_eq!(Vec::from_iter(audit.iter().map(|it| &it["outcome"])), ["no", "yes"]);
    assert_eq!([&audit[1]["device"], &audit[1]["gesture"]], ["car", "hold"]);
    assert_eq!(audit[1]["summary"], "car: drive left=100 pwm, right=-100 pwm, ms=500");
}

#[test]
fn the_chord_cuts_the_pwm_and_only_a_hold_resets_the_board() {
    let mut bench = Bench::new();
    let call = bench.drive_off();
    bench.broker.slap();
    bench.assert_cut_short();
    assert_eq!(ending(&bench.mcp.structured(call)), ["interrupted", "estop"]);
    bench.uno.wait_for_servo_pulse(0, None);
    assert_eq!(bench.broker.status().devices[0].stop, Some(Confirmation::Confirmed));

    let reset = bench.mcp.begin("device_send", json!({"command": "RESET"}));
    assert_eq!(ending(&bench.mcp.failure(reset)), ["rejected", "denied"]);
    bench.broker.hold();
    let servo = bench.mcp.begin("set_device", json!({"values": {"servo0": 135}}));
    bench.broker.hold();
    assert_eq!(bench.mcp.structured(servo)["state"]["servo0"], 135);
    bench.uno.wait_for_servo_pulse(0, Some(2000));
}

#[test]
fn killing_the_bridge_ends_with_the_motors_off() {
    let mut bench = Bench::new();
    let call = bench.drive_off();
    bench.bridge.kill();
    bench.assert_cut_short();
    assert_eq!(ending(&bench.mcp.failure(call)), ["error", "unknown"]);
    assert!(bench.console.run(&["stop"]).to_string().contains("NOT confirmed"));
}

#[test]
fn killing_the_broker_ends_with_the_motors_off() {
    let mut bench = Bench::new();
    let call = bench.drive_off();
    bench.signal_broker(Signal::KILL);
    bench.assert_cut_short();
    assert_eq!(ending(&bench.mcp.failure(call)), ["error", "unknown"]);
}

#[test]
fn freezing_the_broker_ends_with_the_motors_off_and_nothing_resumes() {
    let mut bench = Bench::new();
    let call = bench.drive_off();
    bench.signal_broker(Signal::STOP);
    bench.assert_cut_short();

    bench.signal_broker(Signal::CONT);
    assert_ne!(bench.mcp.result(call)["structuredContent"]["status"], "done");
    wait_until("the car to answer again", || {
        let ping = bench.mcp.begin("device_send", json!({"command": "PING"}));
        bench.mcp.result(ping)["structuredContent"]["status"] == "done"
    });
    assert_eq!(bench.speeds(), [(120, -120), (0, 0)]);
}

#[test]
fn losing_the_keyboard_ends_with_the_motors_off() {
    let mut bench = Bench::new();
    let call = bench.drive_off();
    bench.broker.unplug();
    bench.assert_cut_short();
    assert_eq!(ending(&bench.mcp.structured(call)), ["interrupted", "no_input"]);
}

#[test]
fn teleop_ramps_the_pwm_up_and_letting_go_cuts_it() {
    let mut bench = Bench::new();
    let start = bench.mcp.begin("teleop_start", json!({}));
    bench.broker.hold();
    assert_eq!(bench.mcp.structured(start)["status"], "running");

    bench.broker.send(&[0x90, YES, 127]);
    bench.uno.wait_for_motors(180, 180);
    bench.broker.up(YES);
    bench.uno.wait_for_motors(0, 0);
    assert_eq!(bench.speeds()[0], (40, 40));
    assert_eq!(bench.console.audit().len(), 1);
}

#[test]
fn letting_go_of_the_enabling_key_cuts_a_supervised_drive() {
    let mut bench = Bench::new();
    let start = bench.mcp.begin("supervise_start", json!({"seconds": 60}));
    bench.broker.hold();
    bench.broker.wait_for("the wait for a key", |status| {
        status.grants.iter().any(|grant| grant.kind == GrantKind::AwaitingKey)
    });
    bench.broker.down(YES);
    assert_eq!(bench.mcp.structured(start)["status"], "running");

    let call = bench.ask_to_drive(120, LONG_MS);
    bench.uno.wait_for_motor_changes(1);
    bench.broker.up(YES);
    bench.assert_cut_short();
    assert_eq!(ending(&bench.mcp.structured(call)), ["interrupted", "stop"]);
}
