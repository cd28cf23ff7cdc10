//! The scripted model's side of the OpenAI Chat Completions API.

use std::sync::Mutex;

use serde_json::{Value, json};

use super::model::Transcript;
use super::script::FAREWELL;
use super::{Script, ToolResult};

/// The content type and body of the reply to `request`.
pub(super) fn reply(
    request: &Value,
    script: &Script,
    transcript: &Mutex<Transcript>,
) -> (&'static str, String) {
    for message in messages(request, "tool") {
        let content = &message["content"];
        let text = content.as_str().map_or_else(|| content.to_string(), Into::into);
        let id = message["tool_call_id"].as_str().unwrap_or_default();
        // This API has no mark for a call that failed.
        transcript.lock().unwrap().results.insert(id.into(), ToolResult { text, is_error: false });
    }

    let prompt = messages(request, "user").next().map(Value::to_string).unwrap_or_default();
    let made = messages(request, "assistant").map(|it| list(&it["tool_calls"]).len()).sum();
    // A request with no tools is an aside, such as for the session's title.
    let is_aside = list(&request["tools"]).is_empty();
    if !is_aside {
        script.await_turn(made);
    }
    let (message, ending) = match script.next(&prompt, made).filter(|_| !is_aside) {
        Some((id, call)) => {
            transcript.lock().unwrap().calls_made += 1;
            let function = json!({ "name": call.tool, "arguments": call.input.to_string() });
            let call = json!({ "index": 0, "id": id, "type": "function", "function": function });
            (json!({ "role": "assistant", "content": null, "tool_calls": [call] }), "tool_calls")
        }
        None => {
            let words = if is_aside { "Test" } else { FAREWELL };
            (json!({ "role": "assistant", "content": words }), "stop")
        }
    };

    let body = |object: &str, part: &str, content: Value, ending: Option<&str>| {
        let usage = json!({ "prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2 });
        json!({
            "id": format!("chatcmpl-{made}"),
            "object": object,
            "created": 1,
            "model": request["model"],
            "choices": [{ "index": 0, part: content, "finish_reason": ending }],
            "usage": ending.map(|_| usage),
        })
    };
    if request["stream"] != true {
        let whole = body("chat.completion", "message", message, Some(ending));
        return ("application/json", whole.to_string());
    }
    let chunks = [(message, None), (json!({}), Some(ending))].map(|(delta, ending)| {
        format!("data: {}\n\n", body("chat.completion.chunk", "delta", delta, ending))
    });
    ("text/event-stream", chunks.concat() + "data: [DONE]\n\n")
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn messages<'a>(request: &'a Value, role: &'a str) -> impl Iterator<Item = &'a Value> {
    list(&request["messages"]).iter().filter(move |message| message["role"] == role)
}
