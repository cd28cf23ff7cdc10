//! Messages of real programs, and Home Assistant's own reading of them. They belong to other people
//! and are not in the repository, so these tests run only when asked for: see `docs/contributing/testing.md`.

use std::path::Path;
use std::{env, fs};

use protocol::device::StopAction;
use serde_json::{Value, json};

use super::rig::sent;
use super::samples::{assert_reads_as, assert_same_in_any_order, model, replay};
use crate::kinds::mqtt::discovery::Verdict;
use crate::kinds::mqtt::discovery::formats::home_assistant::components;
use crate::kinds::mqtt::discovery::formats::home_assistant::config::{ABBREVIATIONS, Config};

const FOLDER: &str = "MIDI_CONSOLE_MQTT_CAPTURES";

fn text(name: &str) -> String {
    let folder =
        env::var_os(FOLDER).unwrap_or_else(|| panic!("set {FOLDER} to the captures' folder"));
    let path = Path::new(&folder).join(name);
    fs::read_to_string(&path)
        .unwrap_or_else(|error| panic!("cannot read {}: {error}; correct {FOLDER}", path.display()))
}

fn json(name: &str) -> Value {
    serde_json::from_str(&text(name)).unwrap()
}

/// Every discovery message.
fn messages() -> Vec<Value> {
    let expected = json("expected.json");
    let names = expected.as_object().unwrap().keys().map(String::as_str);
    names.chain(["made-tasmota-native.json", "z2m-bridge-devices.json"]).map(json).collect()
}

#[test]
#[ignore = "needs MIDI_CONSOLE_MQTT_CAPTURES"]
fn our_abbreviations_are_home_assistants() {
    let tables = json("abbreviations.json");
    for (short, long) in ABBREVIATIONS {
        assert!(tables["entity"][short] == *long || tables["device"][short] == *long, "{short}");
    }
}

#[test]
#[ignore = "needs MIDI_CONSOLE_MQTT_CAPTURES"]
fn our_reading_agrees_with_home_assistants() {
    let expected = json("expected.json");
    assert_ne!(expected, json!({}));
    for (name, entities) in expected.as_object().unwrap() {
        let (message, mut in_full) = (json(name), entities.as_array().unwrap().clone());
        let component = message["topic"].as_str().unwrap().split('/').nth(1).unwrap();
        let config = Config::new(message["payload"].as_object().unwrap().clone());
        for (theirs, (.., ours)) in
            in_full.iter_mut().zip(components(component, "key", config).unwrap())
        {
            // These are among the keys that were cut from its reading.
            for key in ["unit_of_measurement", "temperature_unit", "on_command_type"] {
                theirs[key] = ours.text(key).into();
            }
        }
        assert_reads_as(&message, &in_full);
    }
}

#[test]
#[ignore = "needs MIDI_CONSOLE_MQTT_CAPTURES"]
fn each_device_appears_once_whatever_the_order() {
    assert_same_in_any_order(
        messages(),
        "0x00124b0000000008 sensor, bench cover, blind cover, desk_lamp light, dimmer light, \
         front_door lock, garden_valve switch, greenhouse valve, hall_ceiling light, \
         heater_plug switch, kettle switch, pump switch, purifier fan, radiator climate, \
         relay switch, shed lock, wall_switch switch, window sensor",
    );
}

#[test]
#[ignore = "needs MIDI_CONSOLE_MQTT_CAPTURES"]
fn recorded_traffic_confirms_what_was_answered_and_nothing_else() {
    let (messages, traffic) = (messages(), text("traffic.jsonl"));
    for has_list in [true, false] {
        let is_heard =
            |message: &&Value| has_list || message["topic"] != "zigbee2mqtt/bridge/devices";
        let mut rig = model(messages.iter().filter(is_heard));
        replay(&mut rig, &traffic, true);
        let calls = [
            ("desk_lamp", "set", json!({"state": "ON", "brightness": 100}), Verdict::Confirmed),
            ("heater_plug", "set", json!({"state": "ON"}), Verdict::Confirmed),
            ("heater_plug", "set", json!({"state": "OFF"}), Verdict::Differs),
            ("front_door", "set", json!({"state": "UNLOCK"}), Verdict::NoWord),
            ("blind", "set", json!({"position": 40}), Verdict::Confirmed),
            ("blind", "set", json!({"state": "STOP"}), Verdict::NoWord),
            ("radiator", "set", json!({"temperature": 21}), Verdict::Confirmed),
            ("wall_switch", "set", json!({"state": "ON"}), Verdict::Confirmed),
            ("bench", "set_pump", json!({"state": "ON"}), Verdict::Confirmed),
            ("relay", "set", json!({"state": "ON"}), Verdict::CannotTell),
        ];
        let writes = calls
            .map(|(id, action, args, verdict)| (id, rig.call(id, action, args).unwrap(), verdict));
        replay(&mut rig, &traffic, false);
        for (id, write, verdict) in &writes {
            assert_eq!(rig.model.verdict(write), *verdict, "{id}");
            assert_eq!(write.only_echoes, !["front_door", "bench", "relay"].contains(id), "{id}");
        }
        let recorded = r#"zigbee2mqtt/desk_lamp/set {"state":"ON","brightness":100}"#;
        assert_eq!(sent(&writes[0].1), [recorded]);
        assert_eq!(rig.stop("shed", StopAction::Off), ["shed/climate/heater/mode/command off"]);
        assert_eq!(rig.state("blind")["position"], 40);
    }
}
