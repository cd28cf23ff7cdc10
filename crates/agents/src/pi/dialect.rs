//! Pi, by way of our extension, which names its payloads after Pi's own events.

use std::path::Path;

use serde_json::Value;

use super::{FOLDER, Pi};
use crate::folder::Protected;
use crate::hook::{
    Dialect, Envelope, EventKind, Moment, Reply, Signature, Tool, ToolCall, own_tools, replies,
};

impl Dialect for Pi {
    fn name(&self) -> &'static str {
        "pi"
    }

    fn events(&self) -> &'static [(&'static str, EventKind)] {
        &[
            ("tool_call", EventKind::Call(Moment::BeforeCall)),
            ("ui_prompt_start", EventKind::Notice),
            ("ui_prompt_end", EventKind::Answered),
            ("tool_execution_end", EventKind::CallEnd),
            ("session_start", EventKind::SessionStart),
            ("before_agent_start", EventKind::TurnStart),
            ("agent_settled", EventKind::TurnEnd),
            ("session_shutdown", EventKind::SessionEnd),
        ]
    }

    fn protected(&self) -> Protected {
        let settings = &[
            ".pi/agent/settings.json|extensions|mcp.json|trust.json|npm|git",
            ".pi/settings.json|extensions|mcp.json",
        ];
        Protected { secrets: &[".pi/agent/auth.json"], ..Protected::only(FOLDER, settings) }
    }

    fn signature(&self) -> Signature {
        Signature { package: "/pi-coding-agent/", session_variable: Some("PI_SESSION_ID") }
    }

    /// No other agent has events of these names.
    fn recognises(&self, _: &Envelope<'_>) -> bool {
        true
    }

    fn is_own_server(&self, _: Option<&str>, cwd: &Path) -> bool {
        !own_tools::project_has_namesake(cwd, &[".pi/mcp.json"], "mcpServers")
    }

    fn tool(&self, name: &str, _: &Value) -> Tool {
        match name {
            "bash" => Tool::Shell("command"),
            "powershell" => Tool::PowerShell("command"),
            "write" | "edit" => Tool::Write("path"),
            "read" => Tool::Read("path"),
            "grep" => Tool::Search("glob"),
            _ => Tool::Other,
        }
    }

    /// The extension opens a dialog, where Pi has a terminal.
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
