//! Arguments for a tool, made from its schema.

use serde_json::{Value, json};

use crate::kinds::mhs::document::Tool;
use crate::kinds::mhs::schema::{is_required, properties};

const MOST_ITEMS: u64 = 100;

/// Two samples take turns: a base then comes back, and an arm has somewhere new to go.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Leg {
    /// Half of each maximum.
    Out,
    /// Half of each negative minimum, or else the minimum.
    Back,
}

impl Leg {
    pub fn other(self) -> Self {
        if self == Self::Out { Self::Back } else { Self::Out }
    }
}

/// The required parameters only.
pub fn good(tool: &Tool, leg: Leg) -> Value {
    sample(&tool.input_schema, leg)
}

/// Each kind of invalid arguments that the schema allows for, and what is wrong with it.
pub fn bad(tool: &Tool) -> Vec<(String, Value)> {
    let is_needed = |(name, schema): &(&String, &Value)| {
        is_required(&tool.input_schema, name) && schema.get("default").is_none()
    };
    let without = properties(&tool.input_schema).find(is_needed).map(|(name, _)| {
        let mut arguments = good(tool, Leg::Out);
        if let Some(arguments) = arguments.as_object_mut() {
            arguments.remove(name);
        }
        (format!("no {name}"), arguments)
    });
    let mistyped = properties(&tool.input_schema).next().map(|(name, schema)| {
        let wrong = if schema["type"] == "string" { json!(1) } else { json!("test") };
        (format!("a mistyped {name}"), with(tool, name, wrong))
    });
    without.into_iter().chain(mistyped).collect()
}

/// Arguments in which the named one is just over its maximum. Defaults are spelt out, so that
/// any note in the result is about the excess.
pub fn excessive(tool: &Tool) -> Option<(&str, Value)> {
    properties(&tool.input_schema).find_map(|(name, schema)| {
        let maximum = schema["maximum"].as_f64().filter(|_| schema.get("enum").is_none())?;
        let over = just_past(maximum, 1.0, schema["type"] == "integer");
        let mut arguments = with(tool, name, over);
        for (other, schema) in properties(&tool.input_schema).filter(|(other, _)| *other != name) {
            if let Some(default) = schema.get("default") {
                arguments[other] = default.clone();
            }
        }
        Some((name.as_str(), arguments))
    })
}

/// Only a tenth past `bound`, since a broken device will obey it.
pub fn just_past(bound: f64, direction: f64, is_integer: bool) -> Value {
    let step = if bound == 0.0 { 0.1 } else { bound.abs() / 10.0 };
    number(bound + direction * if is_integer { step.ceil() } else { step }, is_integer)
}

fn with(tool: &Tool, name: &str, value: Value) -> Value {
    let mut arguments = good(tool, Leg::Out);
    arguments[name] = value;
    arguments
}

fn number(value: f64, is_integer: bool) -> Value {
    if is_integer { json!(value.round() as i64) } else { json!(value) }
}

fn sample(schema: &Value, leg: Leg) -> Value {
    let mut room = MOST_ITEMS;
    value(schema, leg, &mut room)
}

/// `room` is shared by all arrays, since nested ones would multiply.
fn value(schema: &Value, leg: Leg, room: &mut u64) -> Value {
    let choices = &schema["enum"];
    let choice = choices.get(usize::from(leg == Leg::Back)).or(choices.get(0));
    if let Some(given) = schema.get("default").or(choice) {
        return given.clone();
    }
    match schema["type"].as_str() {
        Some("object") => {
            let required = properties(schema).filter(|(name, _)| is_required(schema, name));
            required.map(|(name, property)| (name, value(property, leg, room))).collect()
        }
        Some("array") => {
            let count = schema["minItems"].as_u64().unwrap_or(0).min(*room);
            *room -= count;
            (0..count).map(|_| value(&schema["items"], leg, room)).collect()
        }
        Some("string") => json!("test"),
        Some("boolean") => json!(false),
        kind => {
            let (least, most) = (schema["minimum"].as_f64(), schema["maximum"].as_f64());
            let bound = if leg == Leg::Out { most.or(least) } else { least.or(most) };
            let half = bound.map_or(1.0, |bound| bound / 2.0);
            let within = half.max(least.unwrap_or(half)).min(most.unwrap_or(f64::MAX));
            number(within, kind == Some("integer"))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sample_is_within_its_bounds_and_has_only_what_is_required() {
        let pair = json!({"type": "array", "minItems": 2, "items": {"type": "integer"}});
        let object =
            json!({"type": "object", "required": ["a"], "properties": {"a": pair, "b": pair}});
        for (schema, out, back) in [
            (json!({"type": "number", "minimum": -2, "maximum": 3}), json!(1.5), json!(-1.0)),
            (json!({"type": "number", "minimum": 8, "maximum": 9}), json!(8.0), json!(8.0)),
            (json!({"type": "integer", "maximum": -4}), json!(-4), json!(-4)),
            (json!({"type": "string", "enum": ["a", "b"]}), json!("a"), json!("b")),
            (object, json!({"a": [1, 1]}), json!({"a": [1, 1]})),
        ] {
            assert_eq!([Leg::Out, Leg::Back].map(|leg| sample(&schema, leg)), [out, back]);
        }
    }
}
