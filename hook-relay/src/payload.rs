//! Reads and hashes what an agent sends.

use std::io::{self, IsTerminal, Read};

use serde_json::Value;

const MAX_BYTES: u64 = 64 * 1024 * 1024;
/// A value takes hundreds of bytes in memory, however short it is in JSON.
const MAX_VALUES: usize = 25_000;
/// Enough for most payloads to arrive in one read.
const USUAL_BYTES: usize = 16 * 1024;

/// Standard input, or as much as could be read of it and what went wrong.
pub fn read() -> (Vec<u8>, Option<String>) {
    let mut input = io::stdin().lock();
    if input.is_terminal() {
        return (Vec::new(), Some("an agent's hook must supply the payload".into()));
    }
    let mut payload = Vec::with_capacity(USUAL_BYTES);
    let fault = match input.by_ref().take(MAX_BYTES + 1).read_to_end(&mut payload) {
        Ok(length) if length as u64 <= MAX_BYTES => None,
        Ok(_) => {
            // An agent whose write breaks may count the hook as failed, and run the tool.
            let _ = io::copy(&mut input.take(8 * MAX_BYTES), &mut io::sink());
            Some("the payload is over 64 MiB".into())
        }
        Err(error) => Some(error.to_string()),
    };
    (support::text_file::to_utf8(&payload).into_owned(), fault)
}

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
    serde_json::from_str(json).map_err(|error| format!("tool_input: {error}"))
}

/// Sorts the keys of `input`, and hashes it, so that neither their order nor spacing counts.
pub fn canonical_sha256(input: &mut Value) -> String {
    input.sort_all_objects();
    let json = serde_json::to_vec(input).expect("a JSON value can be written");
    protocol::text::sha256_hex(&json)
}
