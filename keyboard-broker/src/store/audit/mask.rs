//! What the log and the lists keep of a request: no secrets, and no contents of files.

use protocol::{Request, text};
use serde_json::Value;
use support::mask;

const HEADLINE_BYTES: usize = 200;
const SUMMARY_BYTES: usize = 4096;
const LEFT_OUT: &str = "[left out]";
/// Any longer argument of an MCP tool is taken for contents, whatever its name.
const ARGUMENT_BYTES: usize = 200;
/// How the names of arguments that hold contents end.
const CONTENTS: &[&str] = &[
    "base64",
    "blob",
    "body",
    "bytes",
    "code",
    "content",
    "contents",
    "data",
    "diff",
    "edits",
    "lines",
    "patch",
    "payload",
    "replace",
    "replacement",
    "str",
    "string",
    "text",
    "value",
    "values",
];
/// How the names of arguments that say what is run end. They are kept however long they are.
const COMMANDS: &[&str] = &["cmd", "command", "commands", "query", "sql", "url"];

/// Made once, as a request arrives. Ending a full queue and then logging it, as a stop does, takes
/// no masking, so the entry that clears the stop never waits for any.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Masked {
    /// The summary, as lists show it.
    pub headline: String,
    /// What its rule covers, if it has one.
    pub rule: Option<String>,
    pub(super) summary: String,
    pub(super) input_sha256: String,
}

impl Masked {
    pub fn of(request: &Request) -> Self {
        let Request { mut summary, mut input_sha256, rule, .. } = mask::request(request);
        let headline = text::line(&summary, HEADLINE_BYTES);
        if let Some(call) = without_contents(request).filter(|call| *call != summary) {
            // Short contents could be guessed from the input's hash, like a password.
            input_sha256 = text::sha256_hex(call.as_bytes());
            summary = call;
        }
        let rule = rule.map(|rule| rule.covers);
        Self { headline, rule, summary: text::block(&summary, SUMMARY_BYTES), input_sha256 }
    }
}

/// The masked summary of a call to an MCP tool, which is its name and its arguments in JSON.
fn without_contents(Request { tool, summary, .. }: &Request) -> Option<String> {
    let json = summary.strip_prefix(tool).filter(|_| tool.starts_with("mcp_"))?;
    // Being made safe to show has put in escapes that JSON lacks, and maybe a cut after a backslash.
    let repair = |piece: &str| piece.replace(r"\u{", r"\\u{").replace(r"\ […", " […");
    let json = Vec::from_iter(json.split(r"\\").map(repair)).join(r"\\");
    let mut arguments = serde_json::from_str(&json).unwrap_or_else(|_| LEFT_OUT.into());
    leave_out_contents("", &mut arguments);
    Some(mask::secrets(&format!("{tool} {arguments}")))
}

fn leave_out_contents(name: &str, value: &mut Value) {
    let is_named = |endings: &[&str]| endings.iter().any(|ending| name.ends_with(ending));
    match value {
        Value::String(text) => {
            let is_long = text.len() > ARGUMENT_BYTES || text.contains('\n');
            *value = match is_named(CONTENTS) || is_long && !is_named(COMMANDS) {
                true => LEFT_OUT.into(),
                false => mask::secrets(text).into(),
            };
        }
        Value::Array(_) | Value::Object(_) if is_named(CONTENTS) => *value = LEFT_OUT.into(),
        Value::Array(items) => items.iter_mut().for_each(|item| leave_out_contents(name, item)),
        Value::Object(fields) => {
            fields
                .iter_mut()
                .for_each(|(name, field)| leave_out_contents(&name.to_lowercase(), field));
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn logged(arguments: Value) -> Masked {
        let request = Request::new("claude", format!("mcp__a__b {arguments}"));
        Masked::of(&request.with_tool("mcp__a__b").with_input_sha256("whole").displayable())
    }

    #[test]
    fn an_mcp_call_keeps_what_it_acts_on_and_loses_its_contents() {
        for (arguments, kept) in [
            (json!({"content": "dear diary", "path": "a"}), r#"{"content":"%","path":"a"}"#),
            (json!({"edits": [{"newText": "dear"}], "n": 2}), r#"{"edits":"%","n":2}"#),
            (json!({"files": [{"x": "dear\ndiary"}]}), r#"{"files":[{"x":"%"}]}"#),
            (json!({"text": "\u{202e}\\u{", "to": "a"}), r#"{"text":"%","to":"a"}"#),
            (json!({"x": "dear diary\n".repeat(9000), "z": "a"}), r#"{"x":"%","z":"a"}"#),
            (json!({"rows": vec![json!({"dear": 1}); 9000]}), r#""%""#),
            (json!({"command": "cd a\nmysql -pdear"}), r#"{"command":"cd a\nmysql -p***"}"#),
            (json!({"password": "dear"}), r#"{"password":"***"}"#),
        ] {
            let masked = logged(arguments);
            assert_eq!(masked.summary, format!("mcp__a__b {}", kept.replace('%', LEFT_OUT)));
            assert_eq!(masked.input_sha256, text::sha256_hex(masked.summary.as_bytes()));
        }
        assert_eq!(logged(json!({"path": "a"})).input_sha256, "whole");
    }

    #[test]
    fn a_secret_is_masked_before_a_cut_can_part_it_from_its_name() {
        let command = format!("curl {} -u dana:letmein host", "-v ".repeat(2000));
        let masked = Masked::of(&Request::new("claude", command));
        for text in [masked.headline, masked.summary] {
            assert!(text.contains("left out") && text.ends_with("dana:*** host"), "{text}");
        }
    }
}
