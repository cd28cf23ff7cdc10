//! Reads a completion, in the forms that real servers give it.

use protocol::device::Values;
use serde_json::Value;

/// No call within the limits comes near this.
const MAX_ARGUMENT_BYTES: usize = 16 * 1024;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Reply {
    /// Its words, without its reasoning.
    pub text: String,
    /// As the server sent it. Servers put reasoning and signatures in it, and want those back.
    pub message: Value,
    pub calls: Vec<Call>,
    pub usage: Usage,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Call {
    pub id: String,
    pub tool: String,
    /// None unless they are a JSON object.
    pub args: Option<Values>,
}

/// What the server says about a reply.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Usage {
    pub model: Option<String>,
    pub finish_reason: Option<String>,
    pub input_tokens: Option<u64>,
    pub output_tokens: Option<u64>,
}

impl Reply {
    /// None if `body` is no completion at all.
    pub fn parse(body: &str) -> Option<Self> {
        let body: Value = serde_json::from_str(body).ok()?;
        let choice = &body["choices"][0];
        let message = Some(&choice["message"]).filter(|message| message.is_object())?;
        let calls = message["tool_calls"].as_array().into_iter().flatten();
        let usage = Usage {
            model: string(&body["model"]),
            finish_reason: string(&choice["finish_reason"]),
            input_tokens: body["usage"]["prompt_tokens"].as_u64(),
            output_tokens: body["usage"]["completion_tokens"].as_u64(),
        };
        Some(Self {
            text: without_reasoning(&words(&message["content"])).trim().to_owned(),
            message: message.clone(),
            calls: calls.map(Call::parse).collect(),
            usage,
        })
    }

    /// Whether the server ended it for want of room.
    pub fn is_cut(&self) -> bool {
        self.usage.finish_reason.as_deref() == Some("length")
    }
}

impl Call {
    fn parse(call: &Value) -> Self {
        let args = match &call["function"]["arguments"] {
            Value::Null => "{}".to_owned(),
            Value::String(json) if json.trim().is_empty() => "{}".to_owned(),
            Value::String(json) => json.clone(),
            other => other.to_string(),
        };
        Self {
            id: string(&call["id"]).unwrap_or_default(),
            tool: string(&call["function"]["name"]).unwrap_or_default(),
            args: serde_json::from_str(&args).ok().filter(|_| args.len() <= MAX_ARGUMENT_BYTES),
        }
    }
}

fn string(value: &Value) -> Option<String> {
    value.as_str().map(str::to_owned)
}

/// Content is a string, or a list of parts.
fn words(content: &Value) -> String {
    let parts = content.as_array().into_iter().flatten().filter(|part| part["type"] == "text");
    string(content).unwrap_or_else(|| parts.filter_map(|part| part["text"].as_str()).collect())
}

/// Some templates supply the opening tag themselves, and a cut reply lacks the closing one.
fn without_reasoning(text: &str) -> &str {
    let after = text.rsplit_once("</think>").map_or(text, |(_, after)| after);
    after.split_once("<think>").map_or(after, |(before, _)| before)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn parse(message: Value) -> Reply {
        Reply::parse(&json!({ "choices": [{ "message": message }] }).to_string()).unwrap()
    }

    #[test]
    fn reasoning_is_no_part_of_the_words() {
        for (content, words) in [
            (json!("<think>hm</think>\n1. Go."), "1. Go."),
            (json!("hm</think>1. Go."), "1. Go."),
            (json!("<think>hm, and then"), ""),
            (json!([{ "type": "thinking", "text": "hm" }, { "type": "text", "text": "Go" }]), "Go"),
            (json!(null), ""),
        ] {
            assert_eq!(parse(json!({ "content": content })).text, words);
        }
    }

    #[test]
    fn arguments_are_an_object_or_its_text() {
        let huge = json!({ "a": "x".repeat(MAX_ARGUMENT_BYTES) });
        for (arguments, expected) in [
            (json!(r#"{"a":1}"#), json!({ "a": 1 })),
            (json!({ "a": 1 }), json!({ "a": 1 })),
            (json!(""), json!({})),
            (json!(null), json!({})),
            (json!(r#"{"a":"#), json!(null)),
            (json!([1]), json!(null)),
            (huge, json!(null)),
        ] {
            let reply =
                parse(json!({ "tool_calls": [{ "function": { "arguments": arguments } }] }));
            assert_eq!(json!(reply.calls[0].args), expected);
        }
    }

    #[test]
    fn other_pages_are_no_completion() {
        for body in ["", "<html>", "[]", r#"{"choices":[]}"#, r#"{"choices":[{"message":1}]}"#] {
            assert_eq!(Reply::parse(body), None);
        }
    }
}
