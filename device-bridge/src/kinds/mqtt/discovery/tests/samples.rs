//! A small home in every format of discovery, from `tests/fixtures/mqtt`, and the checks that
//! [`captures`](super::captures) also makes on the messages of real programs.

use protocol::device::StopAction;
use serde_json::{Value, json};

use super::rig::{Listed, Rig, sent};
use crate::kinds::mqtt::discovery::Verdict;
use crate::kinds::mqtt::discovery::entity::Entity;
use crate::kinds::mqtt::discovery::formats::home_assistant;
use crate::kinds::mqtt::discovery::formats::home_assistant::config::ABBREVIATIONS;

/// Each sample has a `topic` and a `payload`. One in Home Assistant's format also has its entities
/// `in_full`: with no abbreviation or `~`, and with the defaults written out.
const DISCOVERY: &str = include_str!("../../../../../../tests/fixtures/mqtt/discovery.json");
const TRAFFIC: &str = include_str!("../../../../../../tests/fixtures/mqtt/traffic.jsonl");

fn samples() -> Vec<Value> {
    serde_json::from_str(DISCOVERY).unwrap()
}

pub fn model<'a>(messages: impl IntoIterator<Item = &'a Value>) -> Rig {
    let mut rig = Rig::new();
    for message in messages {
        rig.retained(message["topic"].as_str().unwrap(), &message["payload"].to_string());
    }
    assert_eq!(rig.complaints, [""; 0]);
    rig
}

/// Hears the lines of `traffic` that are retained, or those that are not.
pub fn replay(rig: &mut Rig, traffic: &str, retained: bool) {
    let lines = traffic.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    for line in lines.filter(|line| line["retain"] == retained) {
        let [topic, payload] = ["topic", "payload"].map(|key| line[key].as_str().unwrap());
        rig.model.receive(topic, payload.as_bytes(), retained);
        rig.poll();
    }
}

/// Each entity must come out the same from `message` as from its configuration in full.
pub fn assert_reads_as(message: &Value, in_full: &[Value]) {
    let read = |component: &str, config: &Value| -> Vec<Entity> {
        let read = home_assistant::read("topic", component, "key", &config.to_string(), "z");
        read.unwrap().unwrap().entities
    };
    let topic = message["topic"].as_str().unwrap();
    let entities = read(topic.split('/').nth(1).unwrap(), &message["payload"]);
    assert_eq!(entities.len(), in_full.len(), "{topic}");
    for (entity, config) in entities.iter().zip(in_full) {
        let expected = &read(config["platform"].as_str().unwrap(), config)[0];
        assert_eq!(entity.category, expected.category, "{topic}");
        assert_eq!(entity.points, expected.points, "{topic}");
        assert_eq!(entity.availability, expected.availability, "{topic}");
        assert!(entity.points.iter().all(|point| !point.is_unsupported), "{topic}");
        assert!(!entity.availability.has_unreadable, "{topic}");
    }
}

/// `expected` has each device's id and type.
pub fn assert_same_in_any_order(mut messages: Vec<Value>, expected: &str) {
    let devices = model(&messages).devices;
    let summary = |Listed { description, .. }: &Listed| {
        format!("{} {}", description.id, description.category)
    };
    assert_eq!(Vec::from_iter(devices.values().map(summary)).join(", "), expected);
    for _ in 0..messages.len() {
        messages.rotate_left(1);
        assert_eq!(model(&messages).devices, devices);
        assert_eq!(model(messages.iter().rev()).devices, devices);
    }
}

#[test]
fn each_abbreviation_is_in_a_sample_that_also_spells_it_out() {
    let has_key = |value: &Value, key: &str| value.to_string().contains(&format!("\"{key}\":"));
    let samples = samples();
    // A sample in full is already split into its components.
    for (short, long) in ABBREVIATIONS.iter().filter(|(_, long)| *long != "components") {
        let has_both = |sample: &Value| {
            let in_full = json!([sample["in_full"], sample["shared_in_full"]]);
            has_key(&sample["payload"], short) && has_key(&in_full, long)
        };
        assert!(samples.iter().any(has_both), "{short} for {long}");
    }
}

#[test]
fn a_short_message_reads_as_its_full_form() {
    let is_for_home_assistant =
        |sample: &&Value| sample["topic"].as_str().unwrap().starts_with("homeassistant/");
    for sample in samples().iter().filter(is_for_home_assistant) {
        let shared = sample["shared_in_full"].as_object().cloned().unwrap_or_default();
        let mut in_full = sample["in_full"].as_array().unwrap().clone();
        for config in &mut in_full {
            config.as_object_mut().unwrap().extend(shared.clone());
        }
        assert_reads_as(sample, &in_full);
    }
}

#[test]
fn each_device_appears_once_whatever_the_order() {
    assert_same_in_any_order(
        samples(),
        "awning cover, barn valve, bulb light, den light, gate lock, sauna climate, stairs light, urn switch",
    );
}

#[test]
fn traffic_confirms_what_was_answered_and_nothing_else() {
    let mut rig = model(&samples());
    replay(&mut rig, TRAFFIC, true);
    let calls = [
        ("bulb", "set", json!({"state": "ON", "brightness": 80}), Verdict::Confirmed),
        ("gate", "set", json!({"state": "UNLOCK"}), Verdict::NoWord),
        ("awning", "set", json!({"position": 40}), Verdict::Confirmed),
        ("awning", "set", json!({"state": "OPEN"}), Verdict::Differs),
        ("sauna", "set", json!({"mode": "heat", "temperature": 30}), Verdict::Confirmed),
        ("sauna", "set", json!({"state": "ON"}), Verdict::CannotTell),
        ("stairs", "set", json!({"brightness": 9}), Verdict::NoWord),
        ("barn", "set_pump", json!({"state": "ON"}), Verdict::Confirmed),
        ("barn", "set", json!({"state": "CLOSE"}), Verdict::Confirmed),
        ("urn", "set", json!({"state": "OFF"}), Verdict::Differs),
    ];
    let writes =
        calls.map(|(id, action, args, verdict)| (id, rig.call(id, action, args).unwrap(), verdict));
    replay(&mut rig, TRAFFIC, false);
    for (id, write, verdict) in &writes {
        assert_eq!(rig.model.verdict(write), *verdict, "{id}");
        assert_eq!(write.only_echoes, ["bulb", "stairs"].contains(id), "{id}");
    }
    assert_eq!(sent(&writes[2].1), ["awning/go to 120"]);
    assert_eq!(rig.stop("sauna", StopAction::Off), ["sauna/mode/set m=off"]);
    assert_eq!(rig.stop("awning", StopAction::Stop), ["set/awning halt"]);
}
