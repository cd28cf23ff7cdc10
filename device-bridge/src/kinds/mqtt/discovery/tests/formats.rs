//! Device-based discovery, Zigbee2MQTT's list and Tasmota's messages.

use protocol::device::StopAction;
use serde_json::{Value, json};

use super::rig::{Rig, sent};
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
    let mut rig = Rig::of("device/box", config.clone());
    rig.say("box", "ON");
    assert_eq!(rig.state("box"), json!({"state": "ON", "b": "ON"}));
    assert_eq!(sent(&rig.set("box", json!({"state": "ON"}))), ["~/a ON"]);
    config["cmps"]["b"] = json!({"p": "sensor"});
    rig.announce("device/box", config);
    assert_eq!(rig.state("box"), json!({"state": "ON"}));
}

#[test]
fn a_zigbee_device_in_both_formats_is_one_device() {
    let mut rig = Rig::new();
    rig.retained(LIST, &json!([zigbee_plug()]).to_string());
    let device = json!({"ids": ["zigbee2mqtt_0x00000000000000A1"], "name": "den/plug"});
    rig.announce("switch/a1/switch", json!({"cmd_t": "zigbee2mqtt/den/plug/set", "dev": device}));
    assert_eq!((rig.ids(), rig.registrations), (vec!["den_plug"], 1));

    let write = rig.set("den_plug", json!({"state": "ON"}));
    assert_eq!(sent(&write), [r#"zigbee2mqtt/den/plug/set {"state":"ON"}"#]);
    rig.say("zigbee2mqtt/den/plug", r#"{"state":"ON","power":3,"linkquality":9}"#);
    assert_eq!((rig.model.verdict(&write), write.only_echoes), (Verdict::Confirmed, true));
    assert_eq!(rig.state("den_plug"), json!({"state": "ON", "power": 3}));
    rig.say("zigbee2mqtt/bridge/state", r#"{"state":"offline"}"#);
    assert!(!rig.is_online("den_plug"));
}

#[test]
fn a_bad_entry_in_the_list_does_not_cost_the_others() {
    let mut hostile = zigbee_plug();
    hostile["ieee_address"] = "0x00000000000000a2".into();
    hostile["friendly_name"] = "bridge/request".into();
    let mut rig = Rig::new();
    rig.retained(LIST, &json!([7, hostile, zigbee_plug()]).to_string());
    assert_eq!((rig.ids(), rig.complaints.len()), (vec!["den_plug"], 1));
    rig.retained(LIST, "[]");
    assert!(rig.ids().is_empty());
}

#[test]
fn a_tasmota_is_one_device_with_its_sensors_and_its_older_discovery() {
    let mut rig = Rig::new();
    let sample = r#"{"sn":{"Time":"noon","ENERGY":{"Power":0}}}"#;
    rig.retained(&TASMOTA.replace("config", "sensors"), sample);
    rig.announce("switch/old", json!({"cmd_t": "pond/cmnd/POWER", "dev": {"ids": "0000AB"}}));
    rig.retained(TASMOTA, &tasmota(&[1, 0]).to_string());
    rig.retained("pond/tele/LWT", "Online");
    assert_eq!((rig.ids(), rig.actions("pond")), (vec!["pond"], vec!["set hold".into()]));

    let write = rig.set("pond", json!({"state": "ON"}));
    assert_eq!(sent(&write), ["pond/cmnd/POWER ON"]);
    rig.say("pond/stat/RESULT", r#"{"POWER":"ON"}"#);
    rig.say("pond/tele/SENSOR", r#"{"ENERGY":{"Power":40}}"#);
    assert_eq!(rig.model.verdict(&write), Verdict::Confirmed);
    assert_eq!(rig.state("pond"), json!({"state": "ON", "energy_power": 40}));
    rig.withdraw("switch/old");
    rig.say(TASMOTA, "");
    assert!(rig.ids().is_empty());
}

#[test]
fn a_tasmota_shutter_is_a_cover_and_never_two_relays() {
    let mut rig = Rig::new();
    rig.retained(TASMOTA, &tasmota(&[3, 3, 2]).to_string());
    rig.retained("pond/tele/LWT", "Online");
    assert_eq!(rig.actions("pond"), ["set hold", "set_power3 tap"]);
    let dim = rig.call("pond", "set_power3", json!({"state": "ON", "brightness": 5})).unwrap();
    assert_eq!(sent(&dim), ["pond/cmnd/POWER3 ON", "pond/cmnd/Dimmer 5"]);

    rig.say("pond/stat/RESULT", r#"{"Shutter1": {"Direction": 1}}"#);
    let stop = rig.model.stop("pond", StopAction::Stop).unwrap();
    assert_eq!(sent(&stop), ["pond/cmnd/ShutterPosition1 STOP"]);
    for (direction, verdict) in [(1, Verdict::Differs), (0, Verdict::Confirmed)] {
        rig.say("pond/stat/RESULT", &json!({"Shutter1": {"Direction": direction}}).to_string());
        assert_eq!(rig.model.verdict(&stop), verdict);
    }
}
