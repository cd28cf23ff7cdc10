//! The scripted model's side of the Gemini API.

use std::sync::Mutex;

use serde_json::{Value, json};

use super::model::Transcript;
use super::script::{FAREWELL, call_id};
use super::{Script, ToolResult};

/// The content type and body of the reply to `request`.
pub(super) fn reply(
    request: &Value,
    script: &Script,
    heard: &Mutex<Transcript>,
) -> (&'static str, String) {
    let messages = request["contents"].as_array().into_iter().flatten();
    let parts = messages.flat_map(|message| message["parts"].as_array().into_iter().flatten());
    let results = Vec::from_iter(parts.filter_map(|part| part.get("functionResponse")));
    for (step, result) in results.iter().enumerate() {
        let response = &result["response"];
        let result =
            ToolResult { text: response.to_string(), is_error: response.get("error").is_some() };
        heard.lock().unwrap().results.insert(call_id("main", step), result);
    }
    script.await_turn(results.len());
    let part = match script.next("", results.len()) {
        Some((_, call)) => {
            heard.lock().unwrap().calls_made += 1;
            json!({"functionCall": {"name": call.tool, "args": call.input}})
        }
        None => json!({"text": FAREWELL}),
    };
    let candidate = json!({"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"});
    ("text/event-stream", format!("data: {}\n\n", json!({"candidates": [candidate]})))
}
