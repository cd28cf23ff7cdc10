//! DSH, by way of our plugin, which names its payloads after DSH's own events.

use std::path::Path;

use serde_json::Value;

use super::{Dsh, FOLDER};
use crate::folder::Protected;
use crate::hook::{
    Dialect, Envelope, EventKind, Moment, Reply, Signature, Tool, ToolCall, replies,
};

impl Dialect for Dsh {
    fn name(&self) -> &'static str {
        "dsh"
    }

    fn events(&self) -> &'static [(&'static str, EventKind)] {
        &[
            ("agent/session-start", EventKind::SessionStart),
            ("tools/pre-execute", EventKind::Call(Moment::BeforeCall)),
            ("approval/request", EventKind::Call(Moment::Prompt)),
            ("tools/result", EventKind::CallEnd),
            ("agent/idle", EventKind::TurnEnd),
            ("agent/disposed", EventKind::SessionEnd),
        ]
    }

    fn protected(&self) -> Protected {
        Protected::only(FOLDER, &[".dsh"])
    }

    fn signature(&self) -> Signature {
        Signature { package: "/@deepseek-ai/dsh/", session_variable: Some("DSH_SESSION_ID") }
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
            "bash" => Tool::Shell("command"),
            "terminal_send" if input["text"].is_string() => Tool::Shell("text"),
            "pwsh" => Tool::PowerShell("command"),
            "run_code" => Tool::JavaScript("code"),
            "write" | "edit" => Tool::Write("file_path"),
            "read" | "read_image" => Tool::Read("file_path"),
            "str_replace_editor" if input["command"] == "view" => Tool::Read("path"),
            "str_replace_editor" => Tool::Write("path"),
            "grep" => Tool::Search("include"),
            _ => Tool::Other,
        }
    }

    fn can_ask(&self) -> bool {
        true
    }

    fn can_end_turn(&self) -> bool {
        true
    }

    fn write(&self, _: Moment, reply: &Reply, _: Option<&ToolCall>) -> Option<Value> {
        replies::for_plugin(reply)
    }
}
