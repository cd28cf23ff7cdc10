//! Agents that run a hook which was installed for another, as Cursor and Droid run Claude Code's.
//!
//! Little is known of them, and some ignore `ask`. So a tool is known by its arguments, the keys never
//! answer their prompts, and a dangerous call that gets no hold is denied in every form that one of
//! them reads.

use std::path::Path;
use std::time::Duration;

use serde_json::{Value, json};

use super::{Dialect, Envelope, EventKind, Moment, Reply, Signature, Tool, ToolCall, replies};
use crate::folder::{Folder, Protected};

pub struct Foreign(&'static str);

static CURSOR: Foreign = Foreign("cursor");
static DROID: Foreign = Foreign("droid");
static CODEX: Foreign = Foreign("codex");
pub static OTHER: Foreign = Foreign("other");

const DROID_MODES: [&str; 5] = ["off", "spec", "auto-low", "auto-medium", "auto-high"];
const PATH_ARGUMENTS: [&str; 6] =
    ["file_path", "filePath", "path", "target_file", "absolute_path", "notebook_path"];

impl Foreign {
    /// The sender, if every payload of its own gives it away.
    pub fn known_by(envelope: &Envelope<'_>) -> Option<&'static Self> {
        let mode = envelope.permission_mode.as_ref().and_then(Value::as_str).unwrap_or_default();
        let is_droid = DROID_MODES.contains(&mode);
        envelope.cursor_version.map(|_| &CURSOR).or(is_droid.then_some(&DROID))
    }

    /// The sender of a call that the hook's own agent does not recognise.
    pub fn other(envelope: &Envelope<'_>) -> &'static Self {
        if envelope.turn_id.is_some() { &CODEX } else { &OTHER }
    }
}

impl Dialect for Foreign {
    fn name(&self) -> &'static str {
        self.0
    }

    /// Any other event that carries a command is judged too.
    fn events(&self) -> &'static [(&'static str, EventKind)] {
        &[
            ("PreToolUse", EventKind::Call(Moment::BeforeCall)),
            ("preToolUse", EventKind::Call(Moment::BeforeCall)),
            ("PostToolUse", EventKind::CallEnd),
            ("postToolUse", EventKind::CallEnd),
            ("PostToolUseFailure", EventKind::CallEnd),
            ("postToolUseFailure", EventKind::CallEnd),
            ("afterShellExecution", EventKind::CallEnd),
            ("afterMCPExecution", EventKind::CallEnd),
            ("SessionStart", EventKind::SessionStart),
            ("sessionStart", EventKind::SessionStart),
            ("UserPromptSubmit", EventKind::TurnStart),
            ("beforeSubmitPrompt", EventKind::TurnStart),
            ("Stop", EventKind::TurnEnd),
            ("stop", EventKind::TurnEnd),
            ("SessionEnd", EventKind::SessionEnd),
            ("sessionEnd", EventKind::SessionEnd),
        ]
    }

    /// The danger judgement has its own table of these agents' files.
    fn protected(&self) -> Protected {
        Protected::only(Folder { usual: "", variable: "" }, &[])
    }

    /// It is in no list of agents, so no process is ever taken for it.
    fn signature(&self) -> Signature {
        Signature { package: self.0, session_variable: None }
    }

    fn recognises(&self, _: &Envelope<'_>) -> bool {
        true
    }

    fn is_own_server(&self, _: Option<&str>, _: &Path) -> bool {
        false
    }

    fn split_mcp<'a>(&self, name: &'a str) -> Option<(&'a str, &'a str)> {
        name.strip_prefix("MCP:").map(|tool| (self.0, tool)).or(name.split_once("___"))
    }

    fn tool(&self, name: &str, input: &Value) -> Tool {
        let name = name.to_lowercase();
        let says = |words: &[&str]| words.iter().any(|word| name.contains(word));
        let text_in =
            |fields: &[&'static str]| fields.iter().copied().find(|field| input[field].is_string());
        let patch = text_in(&["patch", "patchText", "input", "command"]);
        match (patch.filter(|_| says(&["patch"])), text_in(&PATH_ARGUMENTS)) {
            _ if name.starts_with("mcp__") => Tool::Other,
            (Some(patch), _) => Tool::Patch(patch),
            _ if says(&["grep", "search"]) => Tool::Search("glob"),
            (_, Some(path)) if says(&["read", "view"]) => Tool::Read(path),
            (_, Some(_)) if name == "ls" || says(&["glob", "list"]) => Tool::Other,
            (_, Some(path)) if says(&["edit"]) || input["command"].is_null() => Tool::Write(path),
            _ if input["command"].is_null() => Tool::Other,
            _ if says(&["powershell", "pwsh"]) => Tool::PowerShell("command"),
            _ if says(&["bash"]) => Tool::Shell("command"),
            _ => Tool::SYSTEM_SHELL,
        }
    }

    fn can_ask(&self) -> bool {
        false
    }

    /// Cursor and Qwen Code run the call after a minute.
    fn longest_wait(&self) -> Option<Duration> {
        Some(Duration::from_secs(50))
    }

    /// A hold only lifts our own gate, and the agent's rules still apply.
    fn write(&self, moment: Moment, reply: &Reply, _: Option<&ToolCall>) -> Option<Value> {
        // Cursor blocks a call if the output is not JSON.
        let (Reply::Deny(why) | Reply::Stop(why) | Reply::Unanswered(why)) = reply else {
            return Some(json!({}));
        };
        let denial = Reply::Deny(why.clone());
        let mut json = match moment {
            Moment::BeforeCommand { event: "PermissionRequest" } => {
                replies::at_prompt(&denial, None)
            }
            _ => replies::before_call("PreToolUse", "deny", &denial),
        }?;
        // Codex voids a reply with any field that it does not expect.
        if self.0 != CODEX.0 {
            for (field, word) in
                [("permission", "deny"), ("permissionDecision", "deny"), ("decision", "block")]
            {
                json[field] = word.into();
            }
            for field in ["user_message", "agent_message", "permissionDecisionReason", "reason"] {
                json[field] = why.as_str().into();
            }
        }
        Some(json)
    }
}
