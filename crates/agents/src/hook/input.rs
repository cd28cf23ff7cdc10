//! Parses and hashes a tool's arguments. The hash is how the broker knows a call again at its prompt.

use serde_json::{Value, json};

/// A value takes hundreds of bytes in memory, however short it is in JSON.
const MAX_VALUES: usize = 25_000;

/// Parses a tool's arguments, unless they hold more values than a model could have written.
pub fn parse_input(json: &str) -> Result<Value, String> {
    let (mut is_in_string, mut is_escaped) = (false, false);
    let starts_a_value = |byte: &u8| {
        is_in_string ^= *byte == b'"' && !is_escaped;
        is_escaped = *byte == b'\\' && !is_escaped;
        !is_in_string && matches!(byte, b',' | b'[' | b'{')
    };
    if json.bytes().filter(starts_a_value).nth(MAX_VALUES).is_some() {
        return Err("the tool's arguments hold over 25,000 values".into());
    }
    match serde_json::from_str(json).map_err(|error| format!("tool_input: {error}"))? {
        // Some agents pass on the model's JSON as a string, and a patch as it is.
        Value::String(text) if text.trim_start().starts_with('{') => parse_input(&text),
        Value::String(text) if text.trim_start().starts_with("***") => Ok(json!({"input": text})),
        input => Ok(input),
    }
}

/// Sorts the keys of `input`, and hashes it, so that neither their order nor spacing counts.
pub fn canonical_sha256(input: &mut Value) -> String {
    input.sort_all_objects();
    let json = serde_json::to_vec(input).expect("a JSON value can be written");
    protocol::text::sha256_hex(&json)
}
