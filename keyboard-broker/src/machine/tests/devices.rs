//! One test for each rule of the device gate. See `script` and `fake_bridge` for the notation.

use protocol::device::bridge::FromBridge;
use protocol::device::*;
use protocol::status::Confirmation;
use protocol::{Outcome, ServerMessage, wire};
use serde_json::{Value, json};

use super::fake_bridge::{BRIDGE, car};
use super::script::Run;
use crate::machine::{ClientId, Effect, Event};
use crate::store::audit;

timelines! {
    motion_takes_a_hold_and_the_led_a_tap: "
        car do:DRIVE_100_100_500 +300 tap:E4 => waiting
        car do:DRIVE_100_100_500 approve => running | drive(100,100,500)
        car do:DRIVE_100_100_500 approve finish finish => done | drive(100,100,500)
        car do:servo_1_120 +300 tap:E4 => waiting
        car do:servo_1_120 approve finish => done | servo(1,120)
        car do:LED_0_1_2_3 +300 tap:E4 finish => done | led(0,1,2,3)
        car do:STATE finish => done | state()"

    anything_but_a_yes_sends_nothing: "
        car do:DRIVE_9_9_9 +300 down:C#3 => rejected/denied
        car do:DRIVE_9_9_9 +300 down:E4@127 => rejected/denied
        car do:DRIVE_9_9_9 +300 bend:0 => rejected/denied
        car do:DRIVE_9_9_9 deny:1 => rejected/denied
        car do:DRIVE_9_9_9 +110000 => rejected/timeout
        car do:DRIVE_9_9_9 disk:full approve => rejected/failed
        car do:DRIVE_9_9_9 disk:slow approve => waiting
        car do:DRIVE_9_9_9 disk:slow approve +5000 disk:good => rejected/timeout"

    a_bad_order_is_refused_before_anyone_is_asked: "
        car do:DRIVE_181_0_500 => rejected/invalid
        car do:DRIVE_0_0_0 => rejected/invalid
        car do:DRIVE_1_1 => rejected/invalid
        car do:DRIVE_1_1_1_1 => rejected/invalid
        car do:DRIVE_+5_1_1 => rejected/invalid
        car do:DRIVE_1e2_1_1 => rejected/invalid
        car do:DRIVE_1.0_1_1 => rejected/invalid
        car do:DRIVE_１_1_1 => rejected/invalid
        car do:7_DRIVE_1_1_1 => rejected/invalid
        car do:SERVO_1_121 => rejected/invalid
        car do:SERVO_2_90 => rejected/invalid
        car do:FLY => rejected/invalid
        do:DRIVE_1_1_1 => rejected/invalid
        car van do:DRIVE_1_1_1 => rejected/invalid
        offline do:DRIVE_1_1_1 => rejected/offline"

    a_call_is_not_sent_once_its_caller_or_its_device_has_changed: "
        car do:DRIVE_9_9_9 leave:1 +1200 approve => rejected/offline
        car do:DRIVE_9_9_9 disk:slow approve leave:1 disk:good => rejected/offline
        car do:DRIVE_9_9_9 gone car +1200 approve => rejected/offline
        car do:DRIVE_9_9_9 car +1200 approve => rejected/offline
        car do:DRIVE_9_9_9 disk:slow approve car disk:good => rejected/offline
        car do:DRIVE_9_9_9 disk:slow approve halt disk:good => rejected/denied confirmed | STOP
        car do:DRIVE_9_9_9 disk:slow approve unplug disk:good => rejected/no_input | STOP
        car do:DRIVE_9_9_9 disk:slow approve stop disk:good => rejected/estop stopped | ESTOP
        car do:DRIVE_9_9_9 disk:slow approve policy:deny disk:good => rejected/denied"

    a_motion_is_halted_when_its_caller_leaves: "
        car do:DRIVE_9_9_9 approve leave:1 => error/unknown | drive(9,9,9) STOP
        car do:DRIVE_9_9_9 approve finish leave:1 => done | drive(9,9,9)
        car do:STATE leave:1 => error/unknown | state() CANCEL"

    silence_is_unknown_and_nothing_is_sent_again: "
        car do:DRIVE_9_9_9 deaf approve +1999 => waiting | drive(9,9,9)
        car do:DRIVE_9_9_9 deaf approve +2000 => error/unknown | drive(9,9,9) STOP
        car do:DRIVE_9_9_9 approve +5000 => error/unknown | drive(9,9,9) STOP
        car do:DRIVE_9_9_9 approve gone car +9000 => error/unknown | drive(9,9,9) STOP
        car do:DRIVE_9_9_9 approve car +9000 => error/unknown | drive(9,9,9) STOPx2
        car do:DRIVE_9_9_9 approve fail => error/unknown | drive(9,9,9) STOP
        car do:DRIVE_9_9_9 approve frozen +2000 => error/unknown | drive(9,9,9)
        car do:DRIVE_9_9_9 approve deaf stop +2000 => error/unknown stopped | drive(9,9,9) ESTOP"

    a_halt_latches_nothing_and_says_who_confirmed: "
        car do:DRIVE_9_9_9 approve halt => interrupted/stop confirmed | drive(9,9,9) STOP
        car halt do:DRIVE_9_9_9 approve => confirmed running | STOP drive(9,9,9)
        car van do:STOP => done | STOPx2
        car deaf halt +1999 => waiting | STOP
        car deaf halt halt +2000 => unconfirmed unconfirmed | STOP
        car deaf do:STOP +2000 => error/unknown | STOP
        car deaf halt gone => unconfirmed | STOP
        car gone halt => unconfirmed
        offline halt +2000 => unconfirmed | STOP
        car deaf halt +2000 car => unconfirmed | STOPx2
        emptyport halt => confirmed"

    the_emergency_stop_reaches_every_device_and_only_a_hold_resets_them: "
        car van slap => stopped | ESTOPx2
        car do:DRIVE_9_9_9 approve slap => interrupted/estop stopped | drive(9,9,9) ESTOP
        car do:ESTOP => done stopped | ESTOP
        car deaf halt stop => waiting stopped | STOP ESTOP
        stop car => stopped | ESTOP
        car stop do:LED_0_1_1_1 do:STATE => rejected/estop running stopped | ESTOP state()
        car stop do:RESET do:reset => rejected/denied rejected/denied stopped | ESTOP
        car do:RESET => rejected/denied
        car stop +1000 hold:E4 => clear | ESTOP RESET
        car stop disk:full +1000 hold:E4 => stopped | ESTOP
        car stop gone +1000 hold:E4 car car => clear | ESTOP RESET
        offline stop => stopped | ESTOP
        offline stop +1000 hold:E4 car car => clear | ESTOP RESETx2
        stop +1000 hold:E4 car => clear"

    motion_needs_a_stop_button: "
        car do:DRIVE_9_9_9 approve unplug => interrupted/no_input | drive(9,9,9) STOP
        car do:DRIVE_9_9_9 approve pause => interrupted/no_input | drive(9,9,9) STOP
        car do:DRIVE_9_9_9 approve screen unplug => running | drive(9,9,9)
        unplug car policy:free do:DRIVE_9_9_9 do:LED_0_1_1_1 => rejected/no_input running | led(0,1,1,1)
        car policy:free sense do:DRIVE_9_9_9 +1000 do:DRIVE_9_9_9 => interrupted/no_input rejected/no_input | drive(9,9,9) STOP
        car policy:free sense +1000 sense do:DRIVE_9_9_9 => running | STOP drive(9,9,9)
        pause car policy:free do:DRIVE_9_9_9 => rejected/no_input"

    the_policy_changes_a_tier: "
        car policy:drive=free do:DRIVE_9_9_9 do:SERVO_0_90 => running waiting | drive(9,9,9)
        car policy:drive=free disk:full do:DRIVE_9_9_9 => rejected/failed
        car policy:free stop do:DRIVE_9_9_9 => rejected/estop stopped | ESTOP
        car policy:drive=tap do:DRIVE_9_9_9 +300 tap:E4 => running | drive(9,9,9)
        car policy:led=hold do:LED_0_1_1_1 +300 tap:E4 => waiting
        car policy:deny do:DRIVE_9_9_9 do:STATE halt => rejected/denied running confirmed | state() STOP
        car policy:drive=read do:DRIVE_9_9_9 => rejected/denied
        car policy:state=tap do:STATE => waiting
        car do:LED_0_1_1_1 policy:led=hold => rejected/denied
        car do:DRIVE_9_9_9 policy:led=hold => waiting"
}

fn values(json: Value) -> Values {
    json.as_object().unwrap().clone()
}

fn call(action: &str, args: Value) -> Order {
    Order::Call { action: action.into(), args: values(args) }
}

/// The question that an order raises, or why it was refused.
fn reaction(device: Description, order: Order) -> String {
    let mut run = Run::of("");
    run.register(device, None);
    run.order(order, "pass");
    run.machine
        .status()
        .front
        .map_or_else(|| run.last_report().message.clone(), |front| front.summary)
}

#[test]
fn the_question_leaves_out_a_unit_only_if_the_name_says_it() {
    let parameters = [("move", "m"), ("step", "s"), ("ms", "ms"), ("degrees", "deg")]
        .map(|(name, unit)| Parameter::integer(name, 0, 9).with_unit(unit));
    let go = Action::default().with_name("go").with_tier(Tier::Tap).with_parameters(parameters);
    let said = reaction(car().with_actions([go]), Order::Line { line: "GO 1 2 3 4".into() });
    assert_eq!(said, "car: go move=1 m, step=2 s, ms=3, degrees=4");
}

#[test]
fn the_question_is_written_from_checked_values() {
    let set = |json| Order::Set { values: values(json) };
    let line = |line: &str| Order::Line { line: line.into() };
    for (order, expected) in [
        (
            call("drive", json!({"ms": 5e2, "right": -0.0, "left": 100})),
            "car: drive left=100 pwm, right=0 pwm, ms=500",
        ),
        (line(" servo  0 0090\r\n"), "car: servo index=0, degrees=90"),
        (set(json!({"led0": [255, 0, 9]})), "car: led index=0, r=255, g=0, b=9"),
        (set(json!({"servo0": 120})), "car: servo index=0, degrees=120"),
        (set(json!({"servo0": 1, "led0": 1})), "Step 1: degrees must be"),
        (set(json!({"led0": 255})), "led0 takes [r, g, b]"),
        (line("LED 0 1 1 1\nDRIVE 9 9 9"), "one line of plain ASCII"),
        (
            call("servo", json!({"index": 1, "degrees": 30})),
            "degrees must be a whole number from 60 to 120, not 30",
        ),
        (call("servo", json!({"index": 1.0, "degrees": 30})), "from 60 to 120"),
        (call("servo", json!({"index": 0, "degrees": "90"})), "not \"90\""),
        (call("servo", json!({"index": 0, "degrees": 90.5})), "not 90.5"),
        (call("servo", json!({"index": 0})), "but it is missing"),
        (call("state", json!({"why": "harmless\u{1b}"})), "no argument `why`"),
        (call("reset", json!({})), "RESET is the person's alone"),
    ] {
        let said = reaction(car(), order);
        assert!(
            said == expected || (!said.starts_with("car:") && said.contains(expected)),
            "{said}"
        );
    }
}

#[test]
fn the_question_says_when_a_device_cannot_halt_itself() {
    let warns = |script| {
        Run::of(script).machine.status().front.unwrap().summary.contains("cannot halt itself")
    };
    assert!(warns("car:runaway do:DRIVE_9_9_9") && warns("car:runaway teleop"));
    assert!(!warns("car do:DRIVE_9_9_9") && !warns("car:runaway do:LED_0_1_1_1"));
}

#[test]
fn text_stays_text_in_a_question() {
    let words = Parameter::default().with_name("words").with_kind(Kind::String);
    let say = Action::default().with_name("say").with_tier(Tier::Tap).with_parameters([words]);
    let order = call("say", json!({"words": "a\", b=\n\u{202e}"}));
    assert_eq!(reaction(car().with_actions([say]), order), r#"car: say words="a\", b=\n\u{202e}""#);
}

#[test]
fn a_bridge_cannot_spare_a_motion_its_hold_or_make_anything_free() {
    for tier in [Tier::Read, Tier::Free, Tier::Tap] {
        let mut device = car();
        (device.actions[0].tier, device.actions[2].tier) = (tier, Tier::Free);
        let mut run = Run::of("");
        run.register(device, None);
        let actions = run.machine.describe(run.now, None).unwrap().description.actions;
        assert_eq!([actions[0].tier, actions[2].tier], [Tier::Hold, Tier::Tap]);
    }
}

#[test]
fn a_description_that_cannot_be_checked_or_shown_is_refused() {
    let with = |parameter: Parameter| {
        car().with_actions([Action::default().with_name("go").with_parameters([parameter])])
    };
    let narrowing = Narrowing::new("later", 0, 0.0, 1.0);
    for (device, fix) in [
        (car().with_id("safe: just a light"), "letters, digits"),
        (car().with_actions([car().actions[0].clone(), car().actions[0].clone()]), "used twice"),
        (car().with_model("x".repeat(200_000)), "128 KiB"),
        (with(Parameter::integer("n", 0, 9).with_max(None)), "needs a min and a max"),
        (with(Parameter::default().with_name("n")), "cannot check"),
        (with(Parameter::integer("n", 0, 9).with_unit("is fine")), "one short word"),
        (with(Parameter::integer("n", 0, 9).with_narrowed([narrowing])), "earlier"),
    ] {
        let mut run = Run::of("");
        run.register(device, None);
        assert!(run.bridge.refusals[0].contains(fix), "{:?}", run.bridge.refusals);
        assert_eq!(run.machine.status().devices, []);
    }
}

#[test]
fn no_client_can_speak_for_another_bridges_device() {
    let mut run = Run::of("car do:DRIVE_9_9_9 approve deaf stop");
    let device = || "car".to_owned();
    for message in [
        FromBridge::Register { description: car().into(), problem: None },
        FromBridge::Stopped { device: device(), stop: u64::MAX, problem: None },
        FromBridge::Report { job: protocol::RequestId(1), report: Report::done() },
        FromBridge::State { device: device(), state: values(json!({"left": 0})) },
        FromBridge::Remove { device: device() },
    ] {
        run.send(Event::Bridge(ClientId(7), message));
    }
    let car = &run.machine.status().devices[0];
    assert_eq!((car.stop, car.state.len()), (Some(Confirmation::Pending), 0));
    assert_eq!(run.last_report().status, JobStatus::Running);
    assert!(run.bridge.refusals[0].contains("--name"));
}

#[test]
fn the_status_shows_a_stop_as_confirmed_only_when_the_device_said_so() {
    let stop = |script| Run::of(script).machine.status().devices[0].stop;
    assert_eq!(stop("car stop"), Some(Confirmation::Confirmed));
    assert_eq!(stop("car deaf stop +1999"), Some(Confirmation::Pending));
    assert_eq!(stop("car deaf stop +2000"), Some(Confirmation::Unconfirmed));
    assert_eq!(stop("car gone stop"), Some(Confirmation::Unconfirmed));
    for later in ["offline", "remove", "+1000 hold:E4", "offline +9000"] {
        let script = format!("car deaf stop +2000 {later} +2000");
        assert_eq!(
            Run::of(&script).machine.status().devices[0].stop,
            Some(Confirmation::Unconfirmed),
            "{later}"
        );
    }
    assert_eq!(
        stop("car teleop approve down:E4 deaf leave:1 offline"),
        Some(Confirmation::Unconfirmed)
    );
    assert_eq!(stop("car deaf halt +2000 do:DRIVE_9_9_9 approve"), Some(Confirmation::Unconfirmed));
    assert_eq!(stop("car deaf halt +2000 hearing do:DRIVE_9_9_9 approve"), None);
    assert_eq!(stop("offline pause"), None);
    assert_eq!(stop("offline stop +1000 hold:E4"), None);
    assert_eq!(stop("emptyport stop"), None);
    assert_eq!(stop("car stop +1000 hold:E4"), None);
    assert_eq!(stop("car halt do:DRIVE_9_9_9 approve"), None);
    assert_eq!(Run::of("car do:DRIVE_9_9_9 approve remove").machine.status().devices, []);
    assert_eq!(Run::of("car gone +600000").machine.status().devices, []);
}

#[test]
fn devices_hear_of_a_stop_before_anything_else_is_done() {
    let mut run = Run::of("car ask ask");
    let seen = run.effects.len();
    run.step("stop");
    assert!(matches!(run.effects[seen].1, Effect::Tell(BRIDGE, _)));
}

#[test]
fn the_log_has_what_was_decided_and_no_reads() {
    let run =
        Run::of("car do:STATE do:FLY policy:led=free do:LED_0_1_1_1 policy:deny do:SERVO_0_90");
    let entries = run.effects.iter().filter_map(|(_, effect)| match effect {
        Effect::Record(audit::Event::Request(record), _) => {
            Some((record.device.as_deref(), &*record.tool, record.outcome, record.source.rule))
        }
        _ => None,
    });
    assert_eq!(
        Vec::from_iter(entries),
        [
            (Some("car"), "led", Outcome::Yes, Some(Tier::Free)),
            (Some("car"), "servo", Outcome::No, Some(Tier::Deny))
        ]
    );
}

#[test]
fn the_status_of_the_most_devices_fits_in_a_message_and_holds_only_text() {
    let mut run = Run::of("");
    let nasty = "\"\u{1b}".repeat(400);
    for index in 0..=MAX_LISTED {
        let device = format!("{index:064}");
        run.register(
            car().with_id(&device).with_address(&nasty).with_label(&nasty),
            Some(nasty.clone()),
        );
        run.send(Event::Bridge(
            BRIDGE,
            FromBridge::State { device, state: values(json!({"a": [&nasty[..180]]})) },
        ));
    }
    let status = run.machine.status();
    assert_eq!((status.devices.len(), status.device_count), (MAX_LISTED, MAX_LISTED + 1));
    assert!(status.devices[0].state["a"][0].as_str().unwrap().starts_with(r#""\u{1b}"#));
    assert!(
        wire::encode(&ServerMessage::Status(status.into())).unwrap().len() < wire::MAX_MESSAGE / 2
    );
}
