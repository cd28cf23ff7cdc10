//! opencode, by way of our plugin, which names its payloads after opencode's own events.

use std::path::Path;

use serde_json::Value;

use super::{FOLDER, Opencode};
use crate::folder::Protected;
use crate::hook::{
    Dialect, Envelope, EventKind, Moment, Reply, Signature, Tool, ToolCall, own_tools, replies,
};

impl Dialect for Opencode {
    fn name(&self) -> &'static str {
        "opencode"
    }

    fn events(&self) -> &'static [(&'static str, EventKind)] {
        &[
            ("tool.execute.before", EventKind::Call(Moment::BeforeCall)),
            ("permission.asked", EventKind::Call(Moment::Prompt)),
            ("question.asked", EventKind::Notice),
            ("permission.replied", EventKind::Answered),
            ("tool.execute.after", EventKind::CallRan),
            ("session.created", EventKind::SessionStart),
            ("chat.message", EventKind::TurnStart),
            ("session.idle", EventKind::TurnEnd),
            ("session.deleted", EventKind::SessionEnd),
        ]
    }

    fn protected(&self) -> Protected {
        let settings = &[".opencode|opencode.json|opencode.jsonc", "~/.config/opencode"];
        Protected {
            secrets: &["opencode/auth.json|mcp-auth.json"],
            ..Protected::only(FOLDER, settings)
        }
    }

    /// Our plugin sets the variable.
    fn signature(&self) -> Signature {
        Signature { package: "/opencode-ai/", session_variable: Some("OPENCODE_SESSION_ID") }
    }

    /// No other agent has events of these names.
    fn recognises(&self, _: &Envelope<'_>) -> bool {
        true
    }

    fn is_own_server(&self, _: Option<&str>, cwd: &Path) -> bool {
        let files = [
            "opencode.json",
            "opencode.jsonc",
            ".opencode/opencode.json",
            ".opencode/opencode.jsonc",
        ];
        !own_tools::project_has_namesake(cwd, &files, "mcp")
    }

    fn split_mcp<'a>(&self, name: &'a str) -> Option<(&'a str, &'a str)> {
        own_tools::split_at(name, "_")
            .filter(|_| !matches!(name, "apply_patch" | "plan_enter" | "plan_exit"))
    }

    fn tool(&self, name: &str, _: &Value) -> Tool {
        match name {
            "bash" => Tool::SYSTEM_SHELL,
            "write" | "edit" | "multiedit" => Tool::Write("filePath"),
            "apply_patch" | "patch" => Tool::Patch("patchText"),
            "read" => Tool::Read("filePath"),
            "grep" => Tool::Search("include"),
            "webfetch" => Tool::Titled("url"),
            _ => Tool::Other,
        }
    }

    fn can_ask(&self) -> bool {
        false
    }

    fn shows_dialog(&self, call: &ToolCall) -> bool {
        call.moment == Moment::Prompt
    }

    fn can_end_turn(&self) -> bool {
        true
    }

    fn write(&self, _: Moment, reply: &Reply, _: Option<&ToolCall>) -> Option<Value> {
        replies::for_plugin(reply)
    }
}
