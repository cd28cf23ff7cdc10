//! Hermes, by way of our plugin. It sends what a shell hook would get, so one of those works too.

use std::borrow::Cow;
use std::path::Path;

use serde_json::{Value, json};

use super::{FOLDER, Hermes};
use crate::folder::Protected;
use crate::hook::{Dialect, Envelope, EventKind, Harm, Moment, Reply, Signature, Tool, ToolCall};

impl Dialect for Hermes {
    fn name(&self) -> &'static str {
        "hermes"
    }

    fn events(&self) -> &'static [(&'static str, EventKind)] {
        &[
            ("on_session_start", EventKind::SessionStart),
            ("pre_tool_call", EventKind::Call(Moment::BeforeCall)),
            ("approval_request", EventKind::Call(Moment::Prompt)),
            ("post_tool_call", EventKind::CallEnd),
            // Despite its name, it comes after every turn.
            ("on_session_end", EventKind::TurnEnd),
            ("on_session_finalize", EventKind::SessionEnd),
        ]
    }

    fn protected(&self) -> Protected {
        // The second is its folder on Windows.
        let settings = &[
            ".hermes/config.yaml|plugins|hooks",
            "appdata/local/hermes/config.yaml|plugins|hooks",
        ];
        Protected::only(FOLDER, settings)
    }

    fn signature(&self) -> Signature {
        Signature { package: "hermes_cli", session_variable: Some("HERMES_SESSION_ID") }
    }

    /// No other agent has events of these names.
    fn recognises(&self, _: &Envelope<'_>) -> bool {
        true
    }

    /// Its servers are listed in the person's own folder, not in a project's.
    fn is_own_server(&self, _: Option<&str>, _: &Path) -> bool {
        true
    }

    fn tool(&self, name: &str, input: &Value) -> Tool {
        match name {
            "terminal" => Tool::Shell("command"),
            // What is typed into a background process, which may be a shell.
            "process" if input["data"].is_string() => Tool::Shell("data"),
            "cronjob" if input["script"].as_str().is_some_and(|script| !script.is_empty()) => {
                Tool::Harmful(Harm::SchedulesScript)
            }
            "execute_code" => Tool::Python("code"),
            "patch" if input["mode"] == "patch" => Tool::Patch("patch"),
            "write_file" | "patch" => Tool::Write("path"),
            "read_file" => Tool::Read("path"),
            "search_files" if !matches!(input["target"].as_str(), Some("files" | "find")) => {
                Tool::Search("file_glob")
            }
            _ => Tool::Other,
        }
    }

    fn normalise(&self, tool: Tool, input: &mut Value) -> Option<String> {
        if let Tool::Patch(field) = tool
            && let Some(patch) = input[field].as_str()
        {
            let lines = patch.split_inclusive('\n');
            let lines = lines.map(|line| usual_header(line).map_or(Cow::from(line), Cow::from));
            input[field] = lines.collect::<String>().into();
        }
        None
    }

    fn can_ask(&self) -> bool {
        false
    }

    /// Hermes takes `deny` for no opinion. Its word is `block`.
    fn write(&self, moment: Moment, reply: &Reply, _: Option<&ToolCall>) -> Option<Value> {
        Some(match (moment, reply) {
            (_, Reply::NoOpinion | Reply::Answers(_)) | (Moment::Prompt, Reply::Unanswered(_)) => {
                return None;
            }
            (_, Reply::Allow) => json!({"decision": "allow"}),
            (_, Reply::Deny(why) | Reply::Unanswered(why) | Reply::Stop(why)) => {
                json!({"decision": "block", "reason": why})
            }
        })
    }
}

/// A patch's line that names a file, as other agents write it. Hermes allows any spacing, and has
/// a header of its own for a move.
fn usual_header(line: &str) -> Option<String> {
    let (verb, path) = line.strip_prefix("***")?.split_once("File:")?;
    match verb.trim() {
        verb @ ("Add" | "Update" | "Delete") => Some(format!("*** {verb} File: {}\n", path.trim())),
        "Move" => {
            let (from, to) = path.split_once("->")?;
            Some(format!("*** Update File: {}\n*** Move to: {}\n", from.trim(), to.trim()))
        }
        _ => None,
    }
}
