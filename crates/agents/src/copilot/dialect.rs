//! Copilot CLI's hook payloads and replies.

use std::path::Path;

use serde_json::{Value, json};

use super::{Copilot, FOLDER};
use crate::folder::Protected;
use crate::hook::{
    Decider, Dialect, Envelope, EventKind, Moment, Reply, Signature, Tool, ToolCall, own_tools,
    replies,
};

impl Dialect for Copilot {
    fn name(&self) -> &'static str {
        "copilot"
    }

    fn events(&self) -> &'static [(&'static str, EventKind)] {
        &[
            ("preToolUse", EventKind::Call(Moment::BeforeCall)),
            ("notification", EventKind::Notice),
            ("postToolUse", EventKind::CallRan),
            ("postToolUseFailure", EventKind::CallRan),
            ("sessionStart", EventKind::SessionStart),
            ("userPromptSubmitted", EventKind::TurnStart),
            ("agentStop", EventKind::TurnEnd),
            ("sessionEnd", EventKind::SessionEnd),
        ]
    }

    /// Most payloads do not name their event, but each event has a field of its own.
    fn event<'a>(&self, envelope: &'a Envelope<'_>) -> &'a str {
        let is_over = envelope.tool_result.or(envelope.error).is_some();
        match envelope.hook_event_name.as_str() {
            "Notification" => "notification",
            "" if envelope.tool_name.is_some() && is_over => "postToolUse",
            "" if envelope.tool_name.is_some() => "preToolUse",
            "" if envelope.stop_reason.is_some() => "agentStop",
            "" if envelope.source.is_some() => "sessionStart",
            "" if envelope.prompt.is_some() => "userPromptSubmitted",
            "" if envelope.reason.is_some() => "sessionEnd",
            named => named,
        }
    }

    fn protected(&self) -> Protected {
        let settings = &[
            ".copilot/hooks|config.json|settings.json|mcp-config.json|permissions-config.json|installed-plugins|extensions",
            ".github/hooks|mcp.json|extensions",
            ".github/copilot/settings.json|settings.local.json",
        ];
        Protected { secrets: &[".copilot/config.json"], ..Protected::only(FOLDER, settings) }
    }

    fn signature(&self) -> Signature {
        Signature {
            package: "/@github/copilot",
            session_variable: Some("COPILOT_AGENT_SESSION_ID"),
        }
    }

    fn recognises(&self, envelope: &Envelope<'_>) -> bool {
        envelope.has_session()
    }

    fn is_own_server(&self, _: Option<&str>, cwd: &Path) -> bool {
        !own_tools::project_has_namesake(cwd, &[".mcp.json", ".github/mcp.json"], "mcpServers")
    }

    fn split_mcp<'a>(&self, name: &'a str) -> Option<(&'a str, &'a str)> {
        own_tools::split_at(name, "-")
    }

    fn tool(&self, name: &str, input: &Value) -> Tool {
        match name {
            "bash" => Tool::Shell("command"),
            "powershell" => Tool::PowerShell("command"),
            // What is typed into a command that is running, which may be a shell.
            "write_bash" if input["input"].is_string() => Tool::Shell("input"),
            "write_powershell" if input["input"].is_string() => Tool::PowerShell("input"),
            "view" => Tool::Read("path"),
            "str_replace_editor" if input["command"] == "view" => Tool::Read("path"),
            "create" | "edit" | "str_replace" | "str_replace_editor" => Tool::Write("path"),
            "apply_patch" if input["patch"].is_string() => Tool::Patch("patch"),
            "apply_patch" => Tool::Patch("input"),
            "grep" | "rg" if input["output_mode"] == "content" => Tool::Search("glob"),
            "web_fetch" => Tool::Titled("url"),
            _ => Tool::Other,
        }
    }

    fn can_ask(&self) -> bool {
        true
    }

    fn at_start(&self, _: Option<&str>, context: Option<&str>) -> Option<Value> {
        Some(json!({"additionalContext": context?}))
    }

    fn write(&self, moment: Moment, reply: &Reply, call: Option<&ToolCall>) -> Option<Value> {
        // Its settings cannot approve a server's tools, and the broker gates ours itself.
        let is_ours = call.is_some_and(|call| matches!(call.decider, Decider::Broker(_)));
        let reply = if is_ours && *reply == Reply::NoOpinion { &Reply::Allow } else { reply };
        replies::permission(if moment == Moment::BeforeCall { "ask" } else { "deny" }, reply)
    }
}
