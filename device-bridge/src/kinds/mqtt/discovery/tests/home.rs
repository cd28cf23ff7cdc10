//! Colours, rooms, scenes, batteries and buttons.

use std::iter;
use std::time::Duration;

use protocol::device::StopAction;
use serde_json::{Value, json};

use super::rig::{Rig, sent};
use crate::kinds::mqtt::discovery::Change;

fn zigbee(name: &str, exposes: &Value, endpoints: &Value) -> Rig {
    let mut rig = Rig::new();
    let list = json!([{
        "ieee_address": "0x00124b0000000001", "friendly_name": name,
        "definition": {"exposes": exposes}, "endpoints": endpoints,
    }]);
    rig.retained("zigbee2mqtt/bridge/devices", &list.to_string());
    rig
}

/// Each value of `field` that the broker is told, when all of `payloads` come in one read.
fn told(rig: &mut Rig, topic: &str, payloads: &[&str], field: &str) -> Value {
    payloads.iter().for_each(|payload| rig.model.receive(topic, payload.as_bytes(), false));
    let value = |change| match change {
        Change::State(_, state) => state[field].clone(),
        other => panic!("{other:?}"),
    };
    iter::from_fn(|| rig.model.poll_change()).map(value).collect()
}

#[test]
fn a_bulb_has_its_room_its_colours_and_its_scenes_and_keeps_its_first_wiring() {
    let feature = |name: &str, property: &str| json!({"name": name, "property": property, "access": 7, "value_on": "ON", "value_off": "OFF"});
    let light = |features: &[Value]| json!([{"type": "light", "features": features}]);
    let all = [
        feature("state", "state"),
        feature("color_temp", "color_temp"),
        feature("color_xy", "color"),
    ];
    let rig =
        zigbee("Hall/Lamp", &light(&all), &json!({"1": {"scenes": [{"id": 3, "name": "Cosy"}]}}));
    assert_eq!(rig.description("hall_lamp").room, "Hall");
    assert_eq!(rig.actions("hall_lamp"), ["set tap", "set_scene_cosy hold"]);
    for (action, args, payload) in [
        ("set", json!({"color": "#FF8000"}), r#"{"color":{"r":255,"g":128,"b":0}}"#),
        ("set", json!({"color_temp": 300}), r#"{"color_temp":300}"#),
        ("set_scene_cosy", json!({"state": "ON"}), r#"{"scene_recall":3}"#),
    ] {
        let write = rig.call("hall_lamp", action, args).unwrap();
        assert_eq!(sent(&write), [format!("zigbee2mqtt/Hall/Lamp/set {payload}")]);
    }
    let plain = zigbee("Hall/Lamp", &light(&all[..1]), &json!({}));
    assert_eq!(rig.description("hall_lamp").first_wiring, Some(plain.wiring("hall_lamp")));
}

#[test]
fn a_button_shows_its_battery_and_each_press_once() {
    let exposes = json!([
        {"type": "numeric", "name": "battery", "property": "battery", "access": 1, "category": "diagnostic"},
        {"type": "enum", "name": "action", "property": "action", "access": 1, "category": "diagnostic"},
    ]);
    let mut rig = zigbee("knob", &exposes, &json!({}));
    rig.retained("zigbee2mqtt/knob", r#"{"battery": 80, "action": "hold"}"#);
    assert_eq!(rig.state("knob"), json!({"action": null, "battery": 80}));
    let presses = told(&mut rig, "zigbee2mqtt/knob", &[r#"{"action": "single"}"#; 2], "action");
    assert_eq!(presses, json!(["single", null, "single", null]));
}

#[test]
fn a_door_that_opens_and_shuts_at_once_is_told_open() {
    let mut rig = Rig::of("binary_sensor/door", json!({"stat_t": "door"}));
    assert_eq!(told(&mut rig, "door", &["OFF", "ON", "OFF"], "door"), json!(["OFF", "ON", "OFF"]));
}

#[test]
fn a_blind_with_no_state_seems_idle_until_it_is_commanded_and_two_minutes_after() {
    let mut rig = Rig::of("cover/blind", json!({"cmd_t": "blind"}));
    let seems_idle = |rig: &Rig| rig.model.stop("blind", StopAction::Stop).unwrap().presumes_rest;
    assert!(seems_idle(&rig));
    let write = rig.set("blind", json!({"state": "OPEN"}));
    rig.model.note_sent(&write);
    for (seconds, expected) in [(5, false), (119, false), (120, true)] {
        rig.model.set_time(Duration::from_secs(seconds));
        assert_eq!(seems_idle(&rig), expected, "{seconds}");
    }
}
