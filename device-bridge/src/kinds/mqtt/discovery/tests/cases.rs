//! The products in `tests/fixtures/devices`. Each file gives its right result in words.

use std::fs;
use std::path::Path;

use protocol::device::{Reason, StopAction};
use serde_json::{Value, json};

use super::rig::Bench;
use crate::kinds::mqtt::discovery::Verdict;

fn case(name: &str) -> (Bench, Value) {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/fixtures/devices");
    let text = fs::read_to_string(folder.join(format!("mqtt-{name}.json"))).unwrap();
    let (mut bench, case) = (Bench::new(), serde_json::from_str::<Value>(&text).unwrap());
    hear(&mut bench, &case["retained_messages"], true);
    assert_eq!(bench.complaints, [""; 0]);
    (bench, case)
}

fn hear(bench: &mut Bench, messages: &Value, is_retained: bool) {
    for message in messages.as_array().unwrap() {
        let payload = message[1].as_str().map_or_else(|| message[1].to_string(), String::from);
        bench.home.receive(message[0].as_str().unwrap(), payload.as_bytes(), is_retained);
        bench.poll();
    }
}

#[test]
fn a_cover_at_rest_is_sent_no_stop_and_counts_as_stopped() {
    for (name, id) in
        [("one-relay-garage-at-rest", "shed_door"), ("radio-blind-at-rest", "radio_blind")]
    {
        let (bench, _) = case(name);
        for action in [StopAction::Stop, StopAction::Off] {
            let stop = bench.home.stop(id, action).unwrap();
            assert_eq!((bench.home.verdict(&stop), stop.publishes), (Verdict::Confirmed, vec![]));
        }
    }
}

#[test]
fn open_or_closed_confirms_the_stop_of_a_cover_that_never_says_stopped() {
    let (mut bench, case) = case("cover-that-never-says-stopped");
    let write = bench.set("timed_blind", case["write"].clone());
    assert_eq!(bench.stop("timed_blind", StopAction::Stop), ["blind/command STOP"]);
    hear(&mut bench, &case["device_replies"], false);
    assert_eq!(bench.home.verdict(&write), Verdict::Confirmed);
}

#[test]
fn heating_with_no_off_is_not_promised_to_go_off() {
    let (bench, _) = case("radiator-valve-without-off");
    let on_estop = &bench.description("hall_radiator").on_estop;
    assert_eq!(on_estop, "its heating stays on, since it has no command for off");
    let stop = bench.home.stop("hall_radiator", StopAction::Off).unwrap();
    assert_eq!(stop.shortfall, Some("it has no command that only switches it off"));
    assert_eq!((bench.home.verdict(&stop), stop.publishes), (Verdict::CannotTell, vec![]));
}

#[test]
fn a_z_wave_lock_is_online_only_while_its_node_and_its_gateway_are() {
    let (mut bench, case) = case("dead-node-inline-if-availability");
    for topic in ["zw/gw/status", "zw/7/status"] {
        assert!(!bench.is_online("back_lock"));
        let write = bench.call("back_lock", "set", case["write"].clone());
        assert_eq!(write.unwrap_err(), Reason::Offline);
        bench.say(topic, r#"{"value": true}"#);
    }
    assert!(bench.is_online("back_lock"));
}

#[test]
fn a_z_wave_dimmer_is_on_at_any_level_but_zero() {
    let (mut bench, case) = case("dimmer-inline-if-state");
    assert_eq!(bench.state("stair_dimmer")["state"], "ON");
    let write = bench.set("stair_dimmer", case["write"].clone());
    hear(&mut bench, &case["device_replies"], false);
    assert_eq!(bench.home.verdict(&write), Verdict::Confirmed);
    bench.say("zw/8/level", r#"{"value": 0}"#);
    assert_eq!(bench.state("stair_dimmer")["state"], "OFF");
}

#[test]
fn a_shut_zigbee_garage_door_reads_off_whichever_way_its_model_is_declared() {
    let (mut bench, _) = case("zigbee-garage-contact");
    for (id, topic) in [("garage_a", "zigbee2mqtt/Garage A"), ("garage_b", "zigbee2mqtt/Garage B")]
    {
        assert_eq!(bench.state(id)["garage_door_contact"], "OFF");
        assert_eq!(bench.description(id).fields[1].description, "ON means open");
        bench.say(topic, r#"{"garage_door_contact": false}"#);
        assert_eq!(bench.state(id)["garage_door_contact"], "ON");
    }
}

#[test]
fn an_inverted_shutter_has_its_direction_inverted_too() {
    let (bench, _) = case("tasmota-inverted-shutter");
    assert_eq!(bench.state("awning"), json!({"state": "CLOSING", "position": 70}));
}
