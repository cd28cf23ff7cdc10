//! Qwen Code's hook payloads and replies.

use std::path::Path;
use std::time::Duration;

use serde_json::Value;

use super::{FOLDER, Qwen};
use crate::folder::Protected;
use crate::hook::{
    Dialect, Envelope, EventKind, Moment, Reply, Signature, Tool, ToolCall, own_tools, replies,
};

impl Dialect for Qwen {
    fn name(&self) -> &'static str {
        "qwen"
    }

    fn events(&self) -> &'static [(&'static str, EventKind)] {
        &[
            ("PermissionRequest", EventKind::Call(Moment::Prompt)),
            ("PreToolUse", EventKind::Call(Moment::BeforeCall)),
            ("Notification", EventKind::Notice),
            ("PostToolUse", EventKind::CallRan),
            ("PostToolUseFailure", EventKind::CallRan),
            ("SessionStart", EventKind::SessionStart),
            ("UserPromptSubmit", EventKind::TurnStart),
            ("Stop", EventKind::TurnEnd),
            ("StopFailure", EventKind::TurnFailed),
            ("SessionEnd", EventKind::SessionEnd),
        ]
    }

    /// Each tool's result counts as a submitted prompt too, but starts no turn.
    fn event<'a>(&self, envelope: &'a Envelope<'_>) -> &'a str {
        match envelope.hook_event_name.as_str() {
            "UserPromptSubmit" if envelope.submitted_prompt.is_none() => "ToolResult",
            named => named,
        }
    }

    fn protected(&self) -> Protected {
        Protected {
            texts: &[".qwen/agents|commands|skills"],
            secrets: &[".qwen/oauth_creds.json"],
            ..Protected::only(FOLDER, &[".qwen/settings.json|extensions|trustedfolders.json"])
        }
    }

    fn signature(&self) -> Signature {
        Signature { package: "/@qwen-code/", session_variable: Some("QWEN_CODE_SESSION_ID") }
    }

    fn recognises(&self, envelope: &Envelope<'_>) -> bool {
        envelope.has_session() && envelope.timestamp.is_some() && envelope.permission_mode.is_some()
    }

    fn is_own_server(&self, _: Option<&str>, cwd: &Path) -> bool {
        !own_tools::project_has_namesake(cwd, &[".qwen/settings.json", ".mcp.json"], "mcpServers")
    }

    fn tool(&self, name: &str, _: &Value) -> Tool {
        match name {
            "run_shell_command" | "monitor" => Tool::SYSTEM_SHELL,
            "write_file" | "edit" => Tool::Write("file_path"),
            "notebook_edit" => Tool::Write("notebook_path"),
            "read_file" => Tool::Read("file_path"),
            "grep_search" => Tool::Search("glob"),
            "web_fetch" => Tool::Titled("url"),
            // Each of these dialogs has more answers than yes and no.
            "ask_user_question" | "exit_plan_mode" => Tool::Questions,
            _ => Tool::Other,
        }
    }

    fn can_ask(&self) -> bool {
        true
    }

    fn prompts_first(&self) -> bool {
        true
    }

    fn longest_wait(&self) -> Option<Duration> {
        Some(Duration::from_secs(50))
    }

    /// It shows no dialog while the hook waits, so the terminal cannot approve meanwhile.
    fn prompt_timeout(&self) -> Option<Duration> {
        Some(Duration::from_secs(25))
    }

    fn at_start(&self, warning: Option<&str>, context: Option<&str>) -> Option<Value> {
        replies::at_start(warning, context)
    }

    fn write(&self, moment: Moment, reply: &Reply, _: Option<&ToolCall>) -> Option<Value> {
        match moment {
            Moment::BeforeCall => replies::before_call("PreToolUse", "ask", reply),
            Moment::BeforeCommand { event } => replies::before_call(event, "deny", reply),
            Moment::Prompt => replies::at_prompt(reply, None),
        }
    }
}
