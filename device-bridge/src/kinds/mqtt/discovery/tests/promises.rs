//! What holds after any sequence of messages.

use std::collections::HashSet;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use protocol::device::{Description, Kind, Parameter, Reason, StopAction, name_mistake};
use protocol::text;
use serde_json::{Value, json};

use super::formats::{tasmota, zigbee_plug};
use super::rig::Rig;
use crate::kinds::mqtt::discovery::Verdict;
use crate::kinds::mqtt::discovery::formats::home_assistant::config::ABBREVIATIONS;

const PLATFORMS: &str = "lock cover valve climate water_heater fan light switch sensor binary_sensor number select button";
const OTHER_KEYS: &[&str] = &["~", "name", "schema", "modes", "min", "max", "min_temp", "max_temp"];
const TEXTS: &[&str] = &[
    "",
    "a",
    "b",
    "~/a",
    "#",
    "$a",
    "ON",
    "json",
    "template",
    "客厅",
    "a, b=c",
    "\u{202e}\n\0",
    "NaN",
    "°C",
    "'\\",
    "{{ value }}",
    "{{ value_json.a | round(9) }}",
    "{{ position }}",
    "{% if",
    "{{é",
    "zigbee2mqtt/bridge/request/x",
    "homeassistant/a/b/config",
];

fn value() -> impl Strategy<Value = Value> {
    let single = prop_oneof![
        4 => select(TEXTS).prop_map(Value::from),
        1 => (select(TEXTS), 0..300usize).prop_map(|(text, count)| text.repeat(count).into()),
        2 => select(&[0.0, -1.0, 0.5, 100.0, 1e308, -1e308][..]).prop_map(Value::from),
        1 => any::<Option<bool>>().prop_map(Value::from),
    ];
    single.prop_recursive(2, 8, 3, |inner| vec(inner, 0..4).prop_map(Value::from))
}

/// A sound message in Home Assistant's format, with some keys then set at random.
fn entity() -> impl Strategy<Value = (String, String)> {
    let keys = ABBREVIATIONS.iter().map(|(short, _)| short).chain(OTHER_KEYS);
    let edits = vec((select(Vec::from_iter(keys)), value()), 0..8);
    let device = (vec(0..3u8, 0..3), value());
    let place = (select(Vec::from_iter(PLATFORMS.split(' '))), select(&["a", "state", "客"][..]));
    (place, device, edits, value(), any::<u8>()).prop_map(|(place, device, edits, words, dice)| {
        let mut config = json!({"cmd_t": "a/set", "stat_t": "a", "temp_cmd_t": "b/set",
            "mode_cmd_t": "b/mode", "dev": {"ids": device.0, "name": device.1},
            "ops": words, "unit_of_meas": words});
        edits.into_iter().for_each(|(key, value)| config[key] = value);
        let payload = if dice < 40 { String::new() } else { config.to_string() };
        (format!("homeassistant/{}/{}/config", place.0, place.1), payload)
    })
}

/// `sound` with one of its values, at any depth, replaced.
fn damaged(topic: &'static str, sound: Value) -> impl Strategy<Value = (String, String)> {
    fn pointers(value: &Value, at: &str) -> Vec<String> {
        let children = match value {
            Value::Array(items) => {
                items.iter().enumerate().map(|(i, item)| (i.to_string(), item)).collect()
            }
            Value::Object(keys) => keys.iter().map(|(key, child)| (key.clone(), child)).collect(),
            _ => Vec::new(),
        };
        let below =
            children.into_iter().flat_map(|(step, child)| pointers(child, &format!("{at}/{step}")));
        below.chain([at.to_owned()]).collect()
    }
    (any::<Index>(), value()).prop_map(move |(index, value)| {
        let mut message = sound.clone();
        *message.pointer_mut(index.get::<String>(&pointers(&sound, ""))).unwrap() = value;
        (topic.to_owned(), message.to_string())
    })
}

fn message() -> impl Strategy<Value = (String, String)> {
    prop_oneof![
        5 => entity(),
        1 => damaged("zigbee2mqtt/bridge/devices", json!([zigbee_plug()])),
        1 => damaged("tasmota/discovery/a/config", tasmota(&[3, 3, 2, 1])),
        1 => damaged("tasmota/discovery/a/sensors", json!({"sn": {"A": {"B": 1}}})),
        1 => damaged("a", json!({"a": 1, "state": "ON"})),
    ]
}

/// The rules by which the broker refuses a description.
fn assert_acceptable(device: &Description) {
    fn assert_names<'a>(names: impl IntoIterator<Item = &'a String>) {
        let mut seen = HashSet::new();
        for name in names {
            assert!(name_mistake(name).is_none() && seen.insert(name), "{name}");
        }
    }
    let is_plain = |words: &String, limit| text::line(words, limit) == *words;
    assert_names([&device.id]);
    assert_names([&device.category]);
    assert_names(device.fields.iter().map(|field| &field.name));
    assert_names(device.actions.iter().map(|action| &action.name));
    for action in &device.actions {
        assert_names(action.parameters.iter().map(|parameter| &parameter.name));
        for parameter in &action.parameters {
            assert!(
                is_plain(&parameter.unit, 12) && !parameter.unit.contains([' ', ',', '=']),
                "{parameter:?}"
            );
            assert!(parameter.choices.iter().all(|choice| is_plain(choice, Parameter::MAX_TEXT)));
            let is_bounded = parameter.min.zip(parameter.max).is_some_and(|(min, max)| min <= max);
            assert!(if parameter.kind == Kind::String {
                !parameter.choices.is_empty()
            } else {
                is_bounded
            });
        }
    }
    assert_eq!(device.wiring.is_some(), !device.actions.is_empty());
    assert!(device.wiring.iter().all(|wiring| text::block(wiring, 16 * 1024) == *wiring));
    assert!(serde_json::to_vec(device).unwrap().len() <= 128 * 1024);
}

/// Whatever is offered can be sent, goes where the wiring says, and starts out unconfirmed.
fn assert_writable(rig: &Rig, device: &Description) {
    let mut writes = Vec::from_iter(rig.model.stop(&device.id, StopAction::Off));
    for action in &device.actions {
        for parameter in &action.parameters {
            let value =
                parameter.choices.first().map_or(parameter.max.into(), |choice| json!(choice));
            match rig.call(&device.id, &action.name, json!({&parameter.name: value})) {
                Ok(write) => writes.push(write),
                Err(reason) => assert_eq!(reason, Reason::Offline),
            }
        }
    }
    for write in writes.into_iter().filter(|write| !write.publishes.is_empty()) {
        assert_ne!(rig.model.verdict(&write), Verdict::Confirmed);
        for (topic, _) in &write.publishes {
            assert!(!topic.contains(['#', '+', '\0']) && !topic.starts_with('$'), "{topic}");
            assert!(!topic.starts_with("zigbee2mqtt/bridge/"), "{topic}");
            assert!(topic.contains('\\') || device.wiring.as_ref().unwrap().contains(topic));
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn no_message_yields_a_device_that_is_refused_or_misleads(
        messages in vec((message(), any::<bool>()), 1..24),
        all_entities: bool,
    ) {
        let mut rig = Rig::with_all_entities(all_entities);
        for ((topic, payload), is_polled) in &messages {
            rig.model.receive(topic, payload.as_bytes(), false);
            if *is_polled {
                rig.poll();
                for device in rig.devices.values() {
                    assert_acceptable(&device.description);
                    assert_writable(&rig, &device.description);
                }
            }
        }
        for ((topic, _), _) in &messages {
            rig.say(topic, "");
        }
        prop_assert!(rig.devices.is_empty() && rig.subscribed.is_empty());
    }
}
