//! Device-based discovery, Zigbee2MQTT's list and Tasmota's messages.

use protocol::device::StopAction;
use serde_json::{Value, json};

use super::rig::{Bench, sent};
use crate::kinds::mqtt::discovery::Verdict;
use crate::kinds::mqtt::discovery::formats::home_assistant::config::ABBREVIATIONS;

const LIST: &str = "zigbee2mqtt/bridge/devices";
const TASMOTA: &str = "tasmota/discovery/0200000000AB/config";

pub fn zigbee_plug() -> Value {
    let state = json!({"type": "binary", "name": "state", "property": "state", "access": 7,
        "value_on": "ON", "value_off": "OFF"});
    let exposes = json!([
        {"type": "switch", "features": [state]},
        {"type": "numeric", "property": "power", "access": 1, "unit": "W"},
        {"type": "numeric", "property": "linkquality", "access": 1, "category": "diagnostic"},
    ]);
    json!({"ieee_address": "0x00000000000000a1", "friendly_name": "den/plug",
        "definition": {"exposes": exposes}})
}

pub fn tasmota(outputs: &[i8]) -> Value {
    json!({"mac": "0200000000AB", "dn": "Pond", "t": "pond", "ft": "%topic%/%prefix%/",
        "tp": ["cmnd", "stat", "tele"], "onln": "Online", "ofln": "Offline",
        "state": ["OFF", "ON", "TOGGLE", "HOLD"], "rl": outputs, "lt_st": 1})
}

#[test]
fn the_abbreviations_are_sorted_for_their_search() {
    assert!(ABBREVIATIONS.is_sorted());
}

#[test]
fn components_share_their_devices_topics_but_not_its_base() {
    let mut config = json!({"dev": {"ids": "1", "name": "Box"}, "~": "base", "stat_t": "box",
        "cmps": {"a": {"p": "switch", "cmd_t": "~/a"}, "b": {"p": "sensor", "name": "B"}}});
    let mut bench = Bench::of("device/box", config.clone());
    bench.say("box", "ON");
    assert_eq!(bench.state("box"), json!({"state": "ON", "b": "ON"}));
    assert_eq!(sent(&bench.set("box", json!({"state": "ON"}))), ["~/a ON"]);
    config["cmps"]["b"] = json!({"p": "sensor"});
    bench.announce("device/box", config);
    assert_eq!(bench.state("box"), json!({"state": "ON"}));
}

#[test]
fn a_zigbee_device_in_both_formats_is_one_device() {
    let mut bench = Bench::new();
    bench.retained(LIST, &json!([zigbee_plug()]).to_string());
    let device = json!({"ids": ["zigbee2mqtt_0x00000000000000A1"], "name": "den/plug"});
    bench.announce("switch/a1/switch", json!({"cmd_t": "zigbee2mqtt/den/plug/set", "dev": device}));
    assert_eq!((bench.ids(), bench.registrations), (vec!["den_plug"], 1));

    let write = bench.set("den_plug", json!({"state": "ON"}));
    assert_eq!(sent(&write), [r#"zigbee2mqtt/den/plug/set {"state":"ON"}"#]);
    bench.say("zigbee2mqtt/den/plug", r#"{"state":"ON","power":3,"linkquality":9}"#);
    assert_eq!((bench.home.verdict(&write), write.only_echoes), (Verdict::Confirmed, true));
    assert_eq!(bench.state("den_plug"), json!({"state": "ON", "power": 3}));
    bench.say("zigbee2mqtt/bridge/state", r#"{"state":"offline"}"#);
    assert!(!bench.is_online("den_plug"));
}

#[test]
fn a_bad_entry_in_the_list_does_not_cost_the_others() {
    let mut hostile = zigbee_plug();
    hostile["ieee_address"] = "0x00000000000000a2".into();
    hostile["friendly_name"] = "bridge/request".into();
    let mut bench = Bench::new();
    bench.retained(LIST, &json!([7, hostile, zigbee_plug()]).to_string());
    assert_eq!((bench.ids(), bench.complaints.len()), (vec!["den_plug"], 1));
    bench.retained(LIST, "[]");
    assert!(bench.ids().is_empty());
}

#[test]
fn a_tasmota_is_one_device_with_its_sensors_and_its_older_discovery() {
    let mut bench = Bench::new();
    let sample = r#"{"sn":{"Time":"noon","ENERGY":{"Power":0}}}"#;
    bench.retained(&TASMOTA.replace("config", "sensors"), sample);
    bench.announce("switch/old", json!({"cmd_t": "pond/cmnd/POWER", "dev": {"ids": "0000AB"}}));
    bench.retained(TASMOTA, &tasmota(&[1, 0]).to_string());
    bench.retained("pond/tele/LWT", "Online");
    assert_eq!((bench.ids(), bench.actions("pond")), (vec!["pond"], vec!["set hold".into()]));

    let write = bench.set("pond", json!({"state": "ON"}));
    assert_eq!(sent(&write), ["pond/cmnd/POWER ON"]);
    bench.say("pond/stat/RESULT", r#"{"POWER":"ON"}"#);
    bench.say("pond/tele/SENSOR", r#"{"ENERGY":{"Power":40}}"#);
    assert_eq!(bench.home.verdict(&write), Verdict::Confirmed);
    assert_eq!(bench.state("pond"), json!({"state": "ON", "energy_power": 40}));
    bench.withdraw("switch/old");
    bench.say(TASMOTA, "");
    assert!(bench.ids().is_empty());
}

#[test]
fn a_tasmota_shutter_is_a_cover_and_never_two_relays() {
    let mut bench = Bench::new();
    bench.retained(TASMOTA, &tasmota(&[3, 3, 2]).to_string());
    bench.retained("pond/tele/LWT", "Online");
    assert_eq!(bench.actions("pond"), ["set hold", "set_power3 tap"]);
    let dim = bench.call("pond", "set_power3", json!({"state": "ON", "brightness": 5})).unwrap();
    assert_eq!(sent(&dim), ["pond/cmnd/POWER3 ON", "pond/cmnd/Dimmer 5"]);

    bench.say("pond/stat/RESULT", r#"{"Shutter1": {"Direction": 1}}"#);
    let stop = bench.home.stop("pond", StopAction::Stop).unwrap();
    assert_eq!(sent(&stop), ["pond/cmnd/ShutterPosition1 STOP"]);
    for (direction, verdict) in [(1, Verdict::Differs), (0, Verdict::Confirmed)] {
        bench.say("pond/stat/RESULT", &json!({"Shutter1": {"Direction": direction}}).to_string());
        assert_eq!(bench.home.verdict(&stop), verdict);
    }
}
