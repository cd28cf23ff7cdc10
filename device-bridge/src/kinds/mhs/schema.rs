//! Looks into a tool's `inputSchema`, or any object in it.

use serde_json::Value;

/// Each member's name and schema.
pub fn properties(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object["properties"].as_object().into_iter().flatten()
}

pub fn is_required(object: &Value, name: &str) -> bool {
    object["required"].as_array().is_some_and(|names| names.iter().any(|required| required == name))
}
