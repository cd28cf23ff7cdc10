//! The device tools of `mcp-stdio`, with the real broker and the simulator's real bridge.

use end_to_end::keys::YES;
use end_to_end::mcp::{Mcp, NEW, OLD};
use end_to_end::{Broker, Console, Keys, Program, Running, Watch};
use protocol::status::{Confirmation, GrantKind};
use protocol::{ClientMessage, Outcome, Risk, Status};
use serde_json::{Value, json};
use support::home::HomeFiles;

const MOD_STRIP: [u8; 2] = [0xb0, 1];
const FREE_MOTION: &str = r#"{"devices": {"sim": {"tier": "free"}}}"#;

/// A session with the simulator online.
fn session(console: &Console, options: &[&str]) -> Mcp {
    let mut command = console.command(Program::Mcp);
    let mcp = Mcp::start(command.args(["--device", "sim"]).args(options), NEW, json!({}));
    console.wait_for("the simulator", |it| it.devices.iter().any(|it| it.online));
    mcp
}

fn desk(options: &[&str]) -> (Console, Broker, Mcp) {
    let console = Console::new();
    let broker = console.broker();
    let mcp = session(&console, options);
    (console, broker, mcp)
}

/// A desk where motions need no hold, for the tests that are about what follows.
fn trusting_desk(options: &[&str]) -> (Console, Broker, Mcp) {
    let console = Console::new();
    console.home().create().unwrap();
    std::fs::write(console.home().path().join("iot_policy.json"), FREE_MOTION).unwrap();
    let broker = console.broker();
    let mcp = session(&console, options);
    (console, broker, mcp)
}

fn drive(ms: u32) -> Value {
    json!({"tool": "drive", "args": {"left": 150, "right": 150, "ms": ms}})
}

fn ending(result: &Value) -> (&str, &str) {
    (result["status"].as_str().unwrap(), result["reason"].as_str().unwrap_or_default())
}

fn field(status: &Status, name: &str) -> f64 {
    status.devices[0].state.get(name).and_then(Value::as_f64).unwrap_or_default()
}

fn wait_for_motion(broker: &Broker) {
    broker.wait_for("the wheels to turn", |it| field(it, "left") != 0.0);
}

/// A motion that merely ran out would leave no confirmation.
fn wait_for_halt(broker: &Broker) {
    broker.wait_for("a confirmed halt", |it| {
        it.devices[0].stop == Some(Confirmation::Confirmed) && field(it, "left") == 0.0
    });
}

#[test]
fn the_first_call_finds_the_device_and_reading_asks_nobody() {
    let console = Console::new();
    let mut mcp =
        Mcp::start(console.command(Program::Mcp).args(["--device", "sim"]), OLD, json!({}));
    let listed = mcp.call("list_devices", json!({}));
    let sim = &listed["devices"][0];
    assert!(listed["total"] == 1 && sim["id"] == "sim" && sim["online"] == true, "{listed}");

    let described = mcp.call("device_describe", json!({}));
    let actions = described["actions"].as_array().unwrap();
    let tier = |name: &str| &actions.iter().find(|it| it["name"] == name).unwrap()["tier"];
    assert_eq!(["drive", "servo", "led"].map(tier), ["hold", "hold", "tap"]);

    let read = mcp.call("read_device", json!({"device": "sim"}));
    assert!(read["online"] == true && read["state"]["x"] == 0.0, "{read}");
    assert!(console.status().recent.is_empty());
}

#[test]
fn a_square_takes_one_hold_and_ends_where_it_began() {
    let (_console, mut broker, mut mcp) = desk(&[]);
    let described = mcp.call("device_describe", json!({})).to_string();
    assert!(described.contains("0.30 m/s at 180") && described.contains("0.12 m apart"));
    // By those figures a wheel at 120 goes 0.2 m/s, and a quarter turn is 94.2 mm of that.
    let turn = json!({"tool": "drive", "args": {"left": -120, "right": 120, "ms": 471}});
    let steps = Vec::from_iter([drive(800), turn].into_iter().cycle().take(8));
    let square = mcp.begin("run_steps", json!({"steps": steps}));
    broker.hold();
    broker.wait_for("the far corner", |status| field(status, "y") > 0.15);
    let result = mcp.structured(square);
    let [x, y] = ["x", "y"].map(|axis| result["state"][axis].as_f64().unwrap());
    assert!(result["status"] == "done" && x.hypot(y) < 0.05, "{result}");
    assert_eq!(broker.status().recent.len(), 1);
}

#[test]
fn nothing_of_a_sequence_is_sent_after_a_slap_or_its_reset() {
    let (_console, mut broker, mut mcp) = desk(&[]);
    let red = json!({"values": {"led0": [255, 0, 0]}});
    let steps = mcp.begin("run_steps", json!({"steps": [drive(2000), red, drive(2000)]}));
    broker.hold();
    wait_for_motion(&broker);
    broker.slap();
    let result = mcp.structured(steps);
    assert_eq!(ending(&result), ("interrupted", "estop"));
    let statuses = result["steps"].as_array().unwrap().iter().map(|step| &step["status"]);
    assert_eq!(Vec::from_iter(statuses), ["interrupted", "rejected", "rejected"]);

    broker.hold();
    broker.wait_for("the reset", |status| status.devices[0].state["mode"] != "estop");
    let state = &mcp.call("call_device", json!({"tool": "state"}))["state"];
    assert!(state["left"] == 0 && state["led0"] != json!([255, 0, 0]), "{state}");
}

#[test]
fn a_device_that_cannot_start_is_explained() {
    let console = Console::new();
    let _broker = console.broker();
    let mut mcp =
        Mcp::start(console.command(Program::Mcp).args(["--device", "simm"]), NEW, json!({}));
    end_to_end::wait_until("the bridge's last words", || {
        mcp.call("list_devices", json!({}))["problems"].to_string().contains("simm")
    });
    let id = mcp.begin("call_device", drive(100));
    let refused = mcp.failure(id);
    assert!(refused["message"].as_str().unwrap().contains("simm"), "{refused}");
}

#[test]
fn mistakes_are_errors_with_the_same_structure_and_reach_no_queue() {
    let (_console, broker, mut mcp) = desk(&[]);
    let bind = |control, template| json!({"control": control, "template": template});
    for (tool, arguments, cause) in [
        ("list_devices", json!({"all": true}), "unknown field `all`"),
        ("device_describe", json!({"device": "car"}), "sim"),
        ("read_device", json!({"device": 1}), "device: invalid type"),
        ("call_device", json!({}), "missing field `tool`"),
        ("call_device", json!({"tool": "fly"}), "drive"),
        ("call_device", drive(99_999), "ms"),
        ("call_device", json!({"tool": "led", "args": {"r": "x".repeat(1 << 20)}}), "1 MiB"),
        ("set_device", json!({"values": {"servo0": 999}}), "degrees"),
        ("device_send", json!({"command": "DRIVE 1"}), "right"),
        ("stop_device", json!({"device": "car"}), "sim"),
        ("watch_device", json!({"until": {"state": "x"}}), "one of `lt`"),
        ("watch_device", json!({"until": {"state": "z", "gt": 0}}), "heading"),
        ("watch_device", json!({"until": {"online": true}, "timeout": 0}), "above 0"),
        ("watch_device", json!({"until": {"job": 99}}), "no job 99"),
        ("unwatch_device", json!({"watch": 99}), "no watch 99"),
        ("bind_control", bind("wheel", "SERVO 0 {v}"), "mod_"),
        ("bind_control", bind("mod_strip", "SERVO 0 90"), "{v}"),
        ("unbind_control", json!({"control": "mod_strip"}), "has not bound"),
        ("teleop_start", json!({"device": "car"}), "sim"),
        ("supervise_start", json!({"seconds": 61}), "60"),
    ] {
        let id = mcp.begin(tool, arguments);
        let result = mcp.failure(id);
        assert_eq!(ending(&result), ("rejected", "invalid"), "{tool}: {result}");
        assert!(result["message"].as_str().unwrap().contains(cause), "{tool}: {result}");
    }
    let id = mcp.begin("device_send", json!({"command": "RESET"}));
    assert_eq!(ending(&mcp.failure(id)), ("rejected", "denied"));
    assert!(broker.status().recent.is_empty());
}

#[test]
fn a_hold_drives_a_tap_lights_and_a_no_does_nothing() {
    let (_console, mut broker, mut mcp) = desk(&[]);
    let id = mcp.begin("device_send", json!({"command": "DRIVE 100 100 500"}));
    broker.no();
    assert_eq!(ending(&mcp.failure(id)), ("rejected", "denied"));

    let id = mcp.begin("set_device", json!({"values": {"led0": [1, 2, 3]}}));
    broker.tap();
    let state = mcp.structured(id)["state"].clone();
    assert!(state["led0"] == json!([1, 2, 3]) && state["x"] == 0.0, "{state}");

    let id = mcp.begin("call_device", drive(200));
    let waiting = broker.wait_for_queue(1).remove(0);
    assert_eq!((waiting.risk, &*waiting.origin.agent), (Risk::Dangerous, "test-client"));
    broker.hold();
    let driven = mcp.structured(id);
    assert_eq!((ending(&driven), &driven["job"]), (("done", ""), &json!(waiting.id)));
    assert!(driven["state"]["x"].as_f64().unwrap() > 0.0, "{driven}");
}

#[test]
fn no_dialog_stands_in_for_the_keys() {
    let (console, broker, _owner) = desk(&[]);
    let mut mcp = Mcp::start(&mut console.command(Program::Mcp), NEW, json!({"elicitation": {}}));
    let id = mcp.begin("call_device", drive(100));
    let waiting = broker.wait_for_queue(1).remove(0);
    console.client().call(&ClientMessage::HandBack { id: waiting.id }).unwrap();
    assert_eq!(ending(&mcp.failure(id)), ("rejected", "denied"));

    console.run(&["pause"]).success();
    let id = mcp.begin("call_device", drive(100));
    assert_eq!(ending(&mcp.failure(id)), ("rejected", "no_input"));
}

#[test]
fn a_question_times_out_with_the_wait_and_leaves_with_its_call() {
    let (console, broker, mut hasty) = desk(&["--max-wait", "1"]);
    let id = hasty.begin("call_device", drive(100));
    assert_eq!(ending(&hasty.failure(id)), ("rejected", "timeout"));

    let mut mcp = session(&console, &[]);
    let id = mcp.begin("teleop_start", json!({}));
    broker.wait_for_queue(1);
    mcp.cancel(id);
    let status = broker.wait_for("it to be withdrawn", |it| it.recent.len() == 2);
    assert_eq!(status.recent[0].answer.outcome, Outcome::Withdrawn);
}

#[test]
fn a_call_that_outlasts_the_wait_is_a_job_to_watch() {
    let (console, _broker, mut mcp) = trusting_desk(&["--max-wait", "1"]);
    let running = mcp.call("call_device", drive(2000));
    assert_eq!(ending(&running), ("running", ""));
    let until = json!({"until": {"job": running["job"]}});
    end_to_end::wait_until("the job's end", || {
        mcp.call("watch_device", until.clone())["status"] == "done"
    });
    let job = mcp.call("read_device", json!({}))["jobs"][0].clone();
    assert!(job["job"] == running["job"] && job["status"] == "done", "{job}");
    assert_eq!(console.audit().len(), 1, "it was sent once");
    let log = console.run(&["audit", "list"]).success();
    assert!(log.contains("policy: free") && log.contains("sim: drive left=150"), "{log}");
}

#[test]
fn a_motion_halts_with_its_call_its_watch_and_its_client() {
    let (console, broker, mut mcp) = trusting_desk(&[]);
    let id = mcp.begin("call_device", drive(2000));
    wait_for_motion(&broker);
    mcp.cancel(id);
    wait_for_halt(&broker);

    let mut hasty = session(&console, &["--max-wait", "0.5"]);
    let job = hasty.call("call_device", drive(2000))["job"].clone();
    let id = hasty.begin("watch_device", json!({"until": {"job": job}}));
    hasty.cancel(id);
    wait_for_halt(&broker);

    assert_eq!(hasty.call("call_device", drive(2000))["status"], "running");
    hasty.hang_up();
    hasty.process.finish().success();
    wait_for_halt(&broker);
}

#[test]
fn a_motion_whose_broker_dies_is_unknown_and_is_not_sent_again() {
    let (console, mut broker, mut mcp) = trusting_desk(&[]);
    let id = mcp.begin("call_device", drive(2000));
    wait_for_motion(&broker);
    broker.process.kill();
    assert_eq!(ending(&mcp.failure(id)), ("error", "unknown"));
    let id = mcp.begin("stop_device", json!({}));
    assert_eq!(ending(&mcp.failure(id)), ("error", "unknown"));

    let broker = console.broker();
    broker.wait_for("the car", |status| status.devices.iter().any(|car| !car.state.is_empty()));
    assert_eq!(mcp.call("read_device", json!({}))["state"]["left"], 0);
    assert_eq!(console.audit().len(), 1);
}

#[cfg(unix)]
#[test]
fn a_motion_whose_broker_freezes_is_unknown_and_not_left_running() {
    use rustix::process::{Pid, Signal, kill_process};

    let (_console, broker, mut mcp) = trusting_desk(&["--max-wait", "600"]);
    let id = mcp.begin("call_device", drive(2000));
    wait_for_motion(&broker);
    kill_process(Pid::from_raw(broker.process.pid() as i32).unwrap(), Signal::STOP).unwrap();
    assert_eq!(ending(&mcp.failure(id)), ("error", "unknown"));
}

#[test]
fn each_kind_of_stop_interrupts_a_motion_and_is_confirmed() {
    let (_console, broker, mut mcp) = trusting_desk(&[]);
    for (tool, reason) in [("stop_device", "stop"), ("emergency_stop", "estop")] {
        let id = mcp.begin("call_device", drive(2000));
        wait_for_motion(&broker);
        let stopped = mcp.call(tool, json!({}));
        assert_eq!(stopped["devices"], json!([{"device": "sim", "confirmed": true}]));
        assert_eq!(ending(&mcp.structured(id)), ("interrupted", reason));
        wait_for_halt(&broker);
    }
    let id = mcp.begin("call_device", drive(100));
    assert_eq!(ending(&mcp.failure(id)), ("rejected", "estop"));
    assert_eq!(mcp.call("read_device", json!({}))["stop"], "confirmed");
}

#[test]
fn a_device_that_has_gone_is_never_shown_as_stopped() {
    let console = Console::new();
    let broker = console.broker();
    let mut bridge = Running::start(console.command(Program::Bridge).arg("sim"), "");
    broker.wait_for("the simulator", |it| it.devices.iter().any(|it| it.online));
    let mut mcp = Mcp::start(&mut console.command(Program::Mcp), NEW, json!({}));
    let gone = mcp.begin("watch_device", json!({"until": {"online": false}}));
    bridge.kill();
    assert_eq!(ending(&mcp.structured(gone)), ("done", ""));

    let id = mcp.begin("stop_device", json!({}));
    let halted = mcp.failure(id);
    assert!(
        halted["reason"] == "unknown" && halted["devices"][0]["confirmed"] == false,
        "{halted}"
    );
    let stopped = mcp.call("emergency_stop", json!({}));
    assert!(stopped["message"].as_str().unwrap().contains("NOT confirmed"), "{stopped}");
    for command in ["stop", "status"] {
        assert!(console.run(&[command]).success().contains("stop NOT confirmed"), "{command}");
    }
}

#[test]
fn a_watch_waits_like_a_question_and_keeps_what_it_saw() {
    let (console, _broker, mut mcp) = trusting_desk(&[]);
    let ahead = json!({"state": "x", "gt": 0.01});
    let late = mcp.call("watch_device", json!({"until": ahead, "timeout": 0.05}));
    assert_eq!(ending(&late), ("interrupted", "timeout"));

    let mut hasty = session(&console, &["--max-wait", "0.5"]);
    let [kept, dropped] = [(); 2].map(|()| hasty.call("watch_device", json!({"until": ahead})));
    assert_eq!(ending(&kept), ("running", ""));
    assert_eq!(hasty.call("unwatch_device", json!({"watch": dropped["watch"]}))["stopped"], true);
    let id = mcp.begin("watch_device", json!({"until": ahead}));
    mcp.wait_for("progress", |it| it["params"]["progressToken"] == id);

    mcp.call("call_device", drive(500));
    assert!(mcp.structured(id)["state"]["x"].as_f64().unwrap() > 0.01);
    let seen = hasty.call("watch_device", json!({"until": {"watch": kept["watch"]}}));
    assert_eq!((ending(&seen), &seen["until"]), (("done", ""), &ahead));
    assert_eq!(hasty.call("read_device", json!({}))["watches"], json!([seen]));
}

#[test]
fn only_so_many_watches_run_at_once() {
    let (_console, _broker, mut mcp) = desk(&["--max-wait", "2"]);
    let never = json!({"until": {"state": "x", "lt": -1}});
    let calls = [(); 21].map(|()| mcp.begin("watch_device", never.clone()));
    let reasons = calls.map(|id| mcp.result(id)["structuredContent"]["reason"].clone());
    assert_eq!(reasons.iter().filter(|reason| *reason == "busy").count(), 1, "{reasons:?}");
}

#[test]
fn a_binding_moves_a_servo_until_it_is_unbound_or_its_client_leaves() {
    let (console, mut broker, mut mcp) = desk(&[]);
    let mut guest = session(&console, &[]);
    let binding = json!({"control": "mod_strip", "template": "SERVO 0 {v}", "out_max": 120});
    for session in [&mut mcp, &mut guest] {
        let id = session.begin("bind_control", binding.clone());
        broker.hold();
        assert_eq!(ending(&session.structured(id)), ("running", ""));
    }
    assert_eq!(mcp.call("console_status", json!({}))["grants"][0]["kind"], "binding");
    guest.hang_up();
    broker.wait_for("the binding to go", |it| it.grants.is_empty());

    let id = mcp.begin("bind_control", binding);
    broker.hold();
    mcp.structured(id);
    broker.send(&[&MOD_STRIP[..], &[127]].concat());
    broker.wait_for("the servo to turn", |it| field(it, "servo0") == 120.0);
    assert_eq!(mcp.call("unbind_control", json!({"control": "mod_strip"}))["status"], "done");
    assert!(broker.status().grants.is_empty());
}

#[test]
fn teleop_has_the_keys_until_any_session_ends_it() {
    let (console, mut broker, mut mcp) = desk(&[]);
    let mut other = session(&console, &[]);
    for is_own in [true, false] {
        let id = mcp.begin("teleop_start", json!({}));
        broker.hold();
        assert_eq!(ending(&mcp.structured(id)), ("running", ""));
        assert_eq!(other.call("ask_confirm", json!({"question": "Go?"}))["answer"], "busy");
        broker.down(YES);
        wait_for_motion(&broker);
        let stopped = if is_own { &mut mcp } else { &mut other }.call("teleop_stop", json!({}));
        assert_eq!(stopped["devices"], json!([{"device": "sim", "confirmed": true}]));
        assert!(broker.status().grants.is_empty());
        broker.up(YES);
    }
    assert_eq!(mcp.call("teleop_stop", json!({}))["message"], "Teleop was not running.");
}

#[test]
fn supervision_covers_only_its_own_sessions_motions_and_only_while_the_key_is_down() {
    let (console, mut broker, mut mcp) = desk(&[]);
    let mut other = session(&console, &[]);
    let id = mcp.begin("supervise_start", json!({"seconds": 60}));
    broker.hold();
    broker.wait_for("the wait for a key", |it| {
        it.grants.first().is_some_and(|grant| grant.kind == GrantKind::AwaitingKey)
    });
    broker.down(YES);
    assert_eq!(ending(&mcp.structured(id)), ("running", ""));

    assert_eq!(ending(&mcp.call("call_device", drive(50))), ("done", ""));
    let id = other.begin("call_device", drive(50));
    assert_eq!(ending(&other.failure(id)), ("rejected", "busy"));
    let id = mcp.begin("call_device", drive(2000));
    wait_for_motion(&broker);
    broker.up(YES);
    assert_eq!(mcp.structured(id)["status"], "interrupted");

    mcp.begin("call_device", drive(50));
    broker.wait_for_queue(1);
}

#[test]
fn two_sessions_share_one_bridge_which_ends_with_the_last() {
    let (console, broker, mut first) = trusting_desk(&[]);
    let mut second = session(&console, &[]);
    first.call("call_device", drive(300));
    first.hang_up();
    first.process.finish().success();

    // A second bridge, or a new one, would have a car that had never moved.
    let before = second.call("read_device", json!({}))["state"]["x"].as_f64().unwrap();
    let after = second.call("call_device", drive(300))["state"]["x"].as_f64().unwrap();
    assert!(0.0 < before && before < after, "{before}, {after}");
    assert_eq!(broker.status().devices.len(), 1);
    second.hang_up();
    broker.wait_for("the bridge to end", |it| it.devices.iter().all(|it| !it.online));
}
