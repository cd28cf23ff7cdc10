//! Gemini CLI's hook payloads and replies.

use std::path::Path;

use serde_json::{Value, json};

use super::{FOLDER, Gemini};
use crate::folder::Protected;
use crate::hook::{
    Dialect, Envelope, EventKind, Moment, Reply, Signature, Tool, ToolCall, own_tools, replies,
};

impl Dialect for Gemini {
    fn name(&self) -> &'static str {
        "gemini"
    }

    fn events(&self) -> &'static [(&'static str, EventKind)] {
        &[
            ("BeforeTool", EventKind::Call(Moment::BeforeCall)),
            ("Notification", EventKind::Notice),
            ("AfterTool", EventKind::CallRan),
            ("SessionStart", EventKind::SessionStart),
            ("BeforeAgent", EventKind::TurnStart),
            ("AfterAgent", EventKind::TurnEnd),
            ("SessionEnd", EventKind::SessionEnd),
        ]
    }

    fn protected(&self) -> Protected {
        let settings = &[".gemini/settings.json|extensions|policies|trustedfolders.json"];
        Protected { secrets: &[".gemini/oauth_creds.json"], ..Protected::only(FOLDER, settings) }
    }

    fn signature(&self) -> Signature {
        Signature { package: "/@google/gemini-cli/", session_variable: None }
    }

    fn recognises(&self, envelope: &Envelope<'_>) -> bool {
        envelope.has_session()
    }

    fn is_own_server(&self, _: Option<&str>, cwd: &Path) -> bool {
        !own_tools::project_has_namesake(cwd, &[".gemini/settings.json"], "mcpServers")
    }

    fn split_mcp<'a>(&self, name: &'a str) -> Option<(&'a str, &'a str)> {
        own_tools::split_at(name.strip_prefix("mcp_")?, "_")
    }

    fn tool(&self, name: &str, _: &Value) -> Tool {
        match name {
            "run_shell_command" => Tool::SYSTEM_SHELL,
            "write_file" | "replace" => Tool::Write("file_path"),
            "read_file" => Tool::Read("file_path"),
            "grep_search" | "search_file_content" => Tool::Search("include_pattern"),
            "read_many_files" => Tool::ReadAll("include"),
            _ => Tool::Other,
        }
    }

    /// Its `ask` would also turn a denial by the person's own policy into a prompt.
    fn can_ask(&self) -> bool {
        false
    }

    fn can_end_turn(&self) -> bool {
        true
    }

    fn at_start(&self, warning: Option<&str>, context: Option<&str>) -> Option<Value> {
        replies::at_start(warning, context)
    }

    fn write(&self, _: Moment, reply: &Reply, _: Option<&ToolCall>) -> Option<Value> {
        match reply {
            Reply::NoOpinion | Reply::Answers(_) => None,
            Reply::Allow => Some(json!({"decision": "allow"})),
            Reply::Deny(why) | Reply::Unanswered(why) => {
                Some(json!({"decision": "deny", "reason": why}))
            }
            Reply::Stop(why) => Some(
                json!({"decision": "deny", "reason": why, "continue": false, "stopReason": why}),
            ),
        }
    }
}
