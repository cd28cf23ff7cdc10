//! The products in `tests/fixtures/devices`. Each file gives its right result in words.

use std::fs;
use std::path::Path;

use protocol::device::{Reason, StopAction};
use serde_json::{Value, json};

use super::rig::{Rig, sent};
use crate::kinds::mqtt::discovery::Verdict;

fn case(name: &str) -> (Rig, Value) {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/fixtures/devices");
    let text = fs::read_to_string(folder.join(format!("mqtt-{name}.json"))).unwrap();
    let (mut rig, case) = (Rig::new(), serde_json::from_str::<Value>(&text).unwrap());
    hear(&mut rig, &case["retained_messages"], true);
    assert_eq!(rig.complaints, [""; 0]);
    (rig, case)
}

fn hear(rig: &mut Rig, messages: &Value, is_retained: bool) {
    for message in messages.as_array().unwrap() {
        let payload = message[1].as_str().map_or_else(|| message[1].to_string(), String::from);
        rig.model.receive(message[0].as_str().unwrap(), payload.as_bytes(), is_retained);
        rig.poll();
    }
}

#[test]
fn a_cover_at_rest_is_sent_no_stop_and_counts_as_stopped() {
    for (name, id) in
        [("one-relay-garage-at-rest", "shed_door"), ("radio-blind-at-rest", "radio_blind")]
    {
        let (rig, _) = case(name);
        for action in [StopAction::Stop, StopAction::Off] {
            let stop = rig.model.stop(id, action).unwrap();
            assert_eq!((rig.model.verdict(&stop), stop.publishes), (Verdict::Confirmed, vec![]));
        }
    }
}

#[test]
fn open_or_closed_confirms_the_stop_of_a_cover_that_never_says_stopped() {
    let (mut rig, case) = case("cover-that-never-says-stopped");
    rig.say("blind/state", "opening");
    let write = rig.set("timed_blind", case["write"].clone());
    assert_eq!(rig.stop("timed_blind", StopAction::Stop), ["blind/command STOP"]);
    hear(&mut rig, &case["device_replies"], false);
    assert_eq!(rig.model.verdict(&write), Verdict::Confirmed);
}

#[test]
fn a_report_from_before_a_covers_announcement_is_no_motion() {
    let (mut rig, case) = case("cover-that-never-says-stopped");
    rig.say("blind/state", "opening");
    let rewired = case["retained_messages"][0][1].to_string().replace("blind/command", "other");
    rig.say("homeassistant/cover/blind/b/config", &rewired);
    assert_eq!(rig.stop("timed_blind", StopAction::Stop), [""; 0]);
}

#[test]
fn heating_with_no_off_is_not_promised_to_go_off() {
    let (rig, _) = case("radiator-valve-without-off");
    let on_estop = &rig.description("hall_radiator").on_estop;
    assert_eq!(on_estop, "its heating stays on, since it has no command for off");
    let stop = rig.model.stop("hall_radiator", StopAction::Off).unwrap();
    assert_eq!(stop.shortfall, Some("it has no command that only switches it off"));
    assert_eq!((rig.model.verdict(&stop), stop.publishes), (Verdict::CannotTell, vec![]));
}

#[test]
fn a_z_wave_lock_is_online_only_while_its_node_and_its_gateway_are() {
    let (mut rig, case) = case("dead-node-inline-if-availability");
    for topic in ["zw/gw/status", "zw/7/status"] {
        assert!(!rig.is_online("back_lock"));
        let write = rig.call("back_lock", "set", case["write"].clone());
        assert_eq!(write.unwrap_err(), Reason::Offline);
        rig.say(topic, r#"{"value": true}"#);
    }
    assert!(rig.is_online("back_lock"));
}

#[test]
fn a_z_wave_dimmer_is_on_at_any_level_but_zero() {
    let (mut rig, case) = case("dimmer-inline-if-state");
    assert_eq!(rig.state("stair_dimmer")["state"], "ON");
    let write = rig.set("stair_dimmer", case["write"].clone());
    hear(&mut rig, &case["device_replies"], false);
    assert_eq!(rig.model.verdict(&write), Verdict::Confirmed);
    rig.say("zw/8/level", r#"{"value": 0}"#);
    assert_eq!(rig.state("stair_dimmer")["state"], "OFF");
}

#[test]
fn a_shut_zigbee_garage_door_reads_off_whichever_way_its_model_is_declared() {
    let (mut rig, _) = case("zigbee-garage-contact");
    for (id, topic) in [("garage_a", "zigbee2mqtt/Garage A"), ("garage_b", "zigbee2mqtt/Garage B")]
    {
        assert_eq!(rig.state(id)["garage_door_contact"], "OFF");
        assert_eq!(rig.description(id).fields[1].description, "ON means open");
        rig.say(topic, r#"{"garage_door_contact": false}"#);
        assert_eq!(rig.state(id)["garage_door_contact"], "ON");
    }
}

#[test]
fn an_inverted_shutter_has_its_direction_inverted_too() {
    let (rig, _) = case("tasmota-inverted-shutter");
    assert_eq!(rig.state("awning"), json!({"state": "CLOSING", "position": 70}));
}

#[test]
fn templates_that_fold_or_guard_a_value_are_read_and_confirm_a_write() {
    for (name, id, state) in [
        ("lock-with-folding-template", "front_lock", json!({"state": "LOCK"})),
        ("rpc-cover-guarded-templates", "roller", json!({"state": "OPEN", "position": 100})),
    ] {
        let (mut rig, case) = case(name);
        assert_eq!(rig.state(id), state);
        let write = rig.set(id, case["write"].clone());
        hear(&mut rig, &case["device_replies"], false);
        assert_eq!(rig.model.verdict(&write), Verdict::Confirmed);
        let first = rig.description(id).first_wiring.clone().unwrap();
        assert!(first.contains("goes to") && !first.contains("read from"), "{first}");
    }
}

#[test]
fn the_optional_parts_of_a_command_are_sent_only_when_given() {
    let (rig, case) = case("rpc-dimmer-template-light");
    assert_eq!(sent(&rig.set("wall_dimmer", case["write"].clone())), [r#"dim/rpc {"on":false}"#]);
    let dimmed = rig.set("wall_dimmer", json!({"brightness": 9}));
    assert_eq!(sent(&dimmed), [r#"dim/rpc {"on":true,"b":9}"#]);
}

#[test]
fn a_thermostat_that_reports_fahrenheit_is_offered_that_range() {
    let (rig, case) = case("fahrenheit-thermostat-without-unit");
    let goal = &rig.description("den_thermostat").actions[0].parameters[0];
    assert_eq!((goal.min, goal.max), (Some(45.0), Some(95.0)));
    assert_eq!(sent(&rig.set("den_thermostat", case["write"].clone())), ["stat1/goal/set 70"]);
    assert!(rig.call("den_thermostat", "set", json!({"temperature": 20})).is_err());
}

#[test]
fn the_parts_of_an_opener_are_named_by_their_labels() {
    let (rig, _) = case("opener-with-one-object-id");
    assert_eq!(rig.actions("opener"), ["set_lock hold", "set_door hold", "set_light tap"]);
    let state = json!({"lock": "UNLOCK", "door": "CLOSE", "light": "OFF", "obstruction": "OFF"});
    assert_eq!(rig.state("opener"), state);
    let first = rig.description("opener").first_wiring.clone().unwrap();
    let actions = Vec::from_iter(first.lines().filter(|line| !line.starts_with(' ')));
    assert_eq!(actions, ["set (lock)", "set_g (cover)", "set_g_2 (light)"]);
}

#[test]
fn only_a_sensor_may_have_a_wildcard() {
    let (mut rig, _) = case("wildcard-state-topic");
    assert_eq!(rig.state("fridge_probe"), json!({"ble1_t": 4.5}));
    rig.announce("switch/plug", json!({"cmd_t": "plug/set", "stat_t": "+/state"}));
    rig.announce("sensor/all", json!({"stat_t": "home/+"}));
    assert_eq!((rig.ids(), rig.complaints.len()), (vec!["fridge_probe"], 2));
}
