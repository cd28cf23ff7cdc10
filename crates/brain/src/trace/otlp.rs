//! A span, and its line of OTLP/JSON.

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::ids;

#[derive(Debug, Clone, Copy)]
pub enum Kind {
    Internal = 1,
    Client = 3,
}

const STATUS_ERROR: u8 = 2;

#[derive(Debug)]
pub struct Span {
    pub id: String,
    pub start: Timestamp,
    parent: Option<String>,
    name: String,
    kind: Kind,
    attributes: Vec<Value>,
    events: Vec<Value>,
    error: Option<String>,
}

impl Span {
    pub fn start(name: String, kind: Kind, parent: Option<String>) -> Self {
        let (attributes, events, error) = Default::default();
        let (id, start) = (ids::random::<8>(), Timestamp::now());
        Self { id, start, parent, name, kind, attributes, events, error }
    }

    /// Sets each member of the object `attributes` that is not null.
    pub fn set(&mut self, attributes: &Value) {
        self.attributes.extend(key_values(attributes));
    }

    pub fn add_event(&mut self, name: &str) {
        self.events.push(json!({ "name": name, "timeUnixNano": nanoseconds(Timestamp::now()) }));
    }

    /// Only the first failure counts.
    pub fn fail(&mut self, kind: &str, message: &str) {
        if self.error.is_none() {
            self.set(&json!({ "error.type": kind }));
            self.error = Some(message.to_owned());
        }
    }

    pub fn end(self, trace_id: &str) -> String {
        let mut span = json!({
            "traceId": trace_id,
            "spanId": self.id,
            "name": self.name,
            "kind": self.kind as u8,
            "startTimeUnixNano": nanoseconds(self.start),
            "endTimeUnixNano": nanoseconds(Timestamp::now().max(self.start)),
            "attributes": self.attributes,
            "events": self.events,
        });
        if let Some(parent) = self.parent {
            span["parentSpanId"] = parent.into();
        }
        if let Some(message) = self.error {
            span["status"] = json!({ "code": STATUS_ERROR, "message": message });
        }
        let service =
            json!({ "service.name": "midi-console", "service.version": protocol::RELEASE });
        let export = json!({ "resourceSpans": [{
            "resource": { "attributes": key_values(&service) },
            "scopeSpans": [{ "scope": { "name": "midi-console.brain" }, "spans": [span] }],
        }] });
        format!("{export}\n")
    }
}

fn nanoseconds(time: Timestamp) -> String {
    time.as_nanosecond().to_string()
}

fn key_values(object: &Value) -> Vec<Value> {
    let members = object.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null());
    members.map(|(key, value)| json!({ "key": key, "value": any_value(value) })).collect()
}

fn any_value(value: &Value) -> Value {
    match value {
        Value::String(text) => json!({ "stringValue": text }),
        Value::Bool(truth) => json!({ "boolValue": truth }),
        Value::Number(number) if number.is_i64() => json!({ "intValue": number.to_string() }),
        Value::Array(items) => {
            json!({ "arrayValue": { "values": Vec::from_iter(items.iter().map(any_value)) } })
        }
        other => json!({ "stringValue": other.to_string() }),
    }
}

/// The trace and the span that a W3C `traceparent` names, if it is valid.
pub fn parse_traceparent(header: &str) -> Option<(String, String)> {
    let is_hex = |text: &str, length| {
        text.len() == length && text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
    };
    let is_id = |text: &str, length| is_hex(text, length) && text.bytes().any(|byte| byte != b'0');
    let parts = Vec::from_iter(header.trim().split('-'));
    let [version, trace, span, flags, ref more @ ..] = parts[..] else { return None };
    let is_valid = is_hex(version, 2)
        && version != "ff"
        && (version != "00" || more.is_empty())
        && is_id(trace, 32)
        && is_id(span, 16)
        && is_hex(flags, 2);
    is_valid.then(|| (trace.to_owned(), span.to_owned()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_traceparent_is_valid_in_every_part_or_not_used() {
        let (trace, span) = ("1a".repeat(16), "2b".repeat(8));
        let valid = format!("00-{trace}-{span}-01");
        for header in [valid.clone(), format!("01-{trace}-{span}-00-later")] {
            assert_eq!(parse_traceparent(&header), Some((trace.clone(), span.clone())));
        }
        for (from, to) in
            [("00-", "ff-"), ("1a", "00"), ("2b", "00"), ("a", "A"), ("-01", "-01-x"), ("-01", "")]
        {
            assert_eq!(parse_traceparent(&valid.replace(from, to)), None, "{from} as {to}");
        }
    }
}
