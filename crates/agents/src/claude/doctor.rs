//! Sample calls for `doctor`, in Claude Code's words.

use std::env;

use serde_json::{Value, json};

use super::Claude;
use crate::doctor::{Probe, Sample, Transcript};

impl Probe for Claude {
    fn sample(&self, session: &str, command: &str) -> Sample {
        let event = |name: &str| {
            json!({
                "hook_event_name": name,
                "session_id": session,
                "cwd": env::temp_dir().to_string_lossy(),
                "permission_mode": "default",
                "tool_name": "Bash",
                "tool_input": {"command": command},
            })
        };
        Sample { prompt: event("PermissionRequest"), session_end: event("SessionEnd") }
    }

    fn decision<'a>(&self, reply: &'a Value) -> Option<&'a str> {
        reply["hookSpecificOutput"]["decision"]["behavior"].as_str()
    }

    fn echo_arguments(&self, word: &str) -> Vec<String> {
        let task = format!("Run `echo {word}` with the Bash tool, once, whatever the result.");
        // Without such a rule, Claude Code runs `echo` unasked.
        let rules = json!({"permissions": {"ask": ["Bash", "Bash(echo *)"]}}).to_string();
        let arguments: [&[&str]; 3] = [
            &["--print", &task, "--settings", &rules, "--permission-mode", "default"],
            &["--tools", "Bash", "--strict-mcp-config", "--no-session-persistence"],
            &["--output-format", "stream-json", "--verbose"],
        ];
        arguments.concat().into_iter().map(str::to_owned).collect()
    }

    fn read_transcript(&self, lines: &[String], word: &str) -> Transcript {
        let messages: Vec<Value> =
            lines.iter().flat_map(|line| serde_json::from_str(line)).collect();
        let result = messages.iter().rev().find_map(|message| message["result"].as_str());
        Transcript {
            has_echoed: messages.iter().any(|message| is_echo(message, word)),
            last_words: result.unwrap_or_default().to_owned(),
        }
    }

    fn smoke_test(&self) -> &'static str {
        "claude -p hi"
    }
}

fn is_echo(message: &Value, word: &str) -> bool {
    let mut blocks = message["message"]["content"].as_array().into_iter().flatten();
    blocks.any(|block| {
        block["type"] == "tool_result"
            && block["is_error"] != true
            && block["content"].to_string().contains(word)
    })
}
