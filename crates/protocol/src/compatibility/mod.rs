//! Every message of version 1. Other people's programs send and read these, so lines may be added
//! to the two files, and none may be changed.

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::{ClientMessage, ServerMessage};

/// The words that a reader need not expect to change, because their sets are complete.
const FIXED_WORDS: [&str; 6] = ["pause", "resume", "cancel", "keep", "stop", "off"];

#[test]
fn what_clients_send_keeps_its_meaning_and_can_grow() {
    check::<ClientMessage>(include_str!("from_client.jsonl"));
}

#[test]
fn what_the_broker_sends_keeps_its_meaning_and_can_grow() {
    check::<ServerMessage>(include_str!("from_broker.jsonl"));
}

fn check<Message: Serialize + DeserializeOwned>(lines: &str) {
    let rewritten = |line: &Value| match serde_json::from_str::<Message>(&line.to_string()) {
        Ok(message) => json!(message),
        Err(error) => panic!("{error}: {line}"),
    };
    for line in lines.lines().map(|line| serde_json::from_str(line).unwrap()) {
        assert!(has_all_of(&rewritten(&line), &line), "{line}\nbecame\n{}", rewritten(&line));
        newer_forms(&line).iter().for_each(|newer| drop(rewritten(newer)));
    }
}

fn has_all_of(new: &Value, old: &Value) -> bool {
    match old {
        Value::Object(fields) => fields.iter().all(|(name, it)| has_all_of(&new[name], it)),
        Value::Array(items) => items.iter().enumerate().all(|(at, it)| has_all_of(&new[at], it)),
        _ => new == old,
    }
}

/// `value` with one more field, or one other word, in each place where there can be one.
fn newer_forms(value: &Value) -> Vec<Value> {
    fn with(whole: &Value, place: impl serde_json::value::Index, part: Value) -> Value {
        let mut changed = whole.clone();
        changed[place] = part;
        changed
    }
    match value {
        Value::Object(fields) => (fields.iter())
            .flat_map(|(name, it)| {
                newer_forms(it).into_iter().map(move |new| with(value, name, new))
            })
            .chain([with(value, "newer", 1.into())])
            .collect(),
        Value::Array(items) => (items.iter().enumerate())
            .flat_map(|(at, it)| newer_forms(it).into_iter().map(move |new| with(value, at, new)))
            .collect(),
        Value::String(word) if !FIXED_WORDS.contains(&word.as_str()) => vec!["newer".into()],
        _ => Vec::new(),
    }
}
