//! Codex's hooks. It voids a reply with any field that it does not expect.

use std::fs;
use std::path::Path;
use std::time::Duration;

use serde_json::{Value, json};

use super::{CONFIG_FILE, Codex, FOLDER, trust};
use crate::folder::Protected;
use crate::hook::{
    Dialect, Envelope, EventKind, Moment, Reply, Signature, Tool, ToolCall, own_tools, replies,
};

const NETWORK: &str = "network-access ";

impl Dialect for Codex {
    fn name(&self) -> &'static str {
        "codex"
    }

    fn events(&self) -> &'static [(&'static str, EventKind)] {
        &[
            ("PreToolUse", EventKind::Call(Moment::BeforeCall)),
            ("PermissionRequest", EventKind::Call(Moment::Prompt)),
            ("PostToolUse", EventKind::CallRan),
            ("Stop", EventKind::TurnEnd),
            ("SessionStart", EventKind::SessionStart),
            ("Interrupt", EventKind::Interrupt),
            ("SessionEnd", EventKind::SessionEnd),
            ("UserPromptSubmit", EventKind::TurnStart),
        ]
    }

    fn protected(&self) -> Protected {
        Protected {
            folder: FOLDER,
            settings: &[".codex/config.toml|hooks.json|hooks|rules|plugins"],
            texts: &[],
            scratch: &[],
            secrets: &[".codex/auth.json"],
        }
    }

    fn signature(&self) -> Signature {
        Signature { package: "/@openai/codex", session_variable: Some("CODEX_SESSION_ID") }
    }

    fn recognises(&self, envelope: &Envelope<'_>) -> bool {
        envelope.has_session() && envelope.turn_id.is_some() && envelope.prompt_id.is_none()
    }

    /// Codex does not say where a server came from.
    fn is_own_server(&self, _: Option<&str>, cwd: &Path) -> bool {
        !project_has_server(cwd)
    }

    fn tool(&self, name: &str, _: &Value) -> Tool {
        match name {
            // The tool has this name whatever the shell is.
            "Bash" => Tool::SYSTEM_SHELL,
            "apply_patch" => Tool::Patch("command"),
            "request_user_input" => Tool::Questions,
            "view_image" => Tool::Read("path"),
            _ => Tool::Other,
        }
    }

    /// A prompt adds the model's reason, and drops a final newline.
    ///
    /// When a running command wants the network, Codex puts the target in the reason's place. That
    /// stays, so that the person sees it and a yes to the command alone does not answer it.
    fn normalise(&self, tool: Tool, input: &mut Value) -> Option<String> {
        let (Tool::Shell(field) | Tool::PowerShell(field) | Tool::Patch(field)) = tool else {
            return None;
        };
        let fields = input.as_object_mut()?;
        if let Some(Value::String(text)) = fields.get_mut(field) {
            *text = text.trim_ascii().to_owned();
        }
        let Value::String(reason) = fields.shift_remove("description")? else { return None };
        let Some(target) = reason.strip_prefix(NETWORK) else { return Some(reason) };
        fields.insert(Tool::NETWORK_TARGET.into(), target.into());
        None
    }

    fn asks_with_no_prompt(&self) -> bool {
        true
    }

    fn can_ask(&self) -> bool {
        false
    }

    /// Codex shows no dialog while the hook waits, so the terminal cannot approve meanwhile.
    fn prompt_timeout(&self) -> Option<Duration> {
        Some(Duration::from_secs(25))
    }

    fn at_start(&self, warning: Option<&str>, context: Option<&str>) -> Option<Value> {
        replies::at_start(warning, context)
    }

    fn is_set_up_for(&self, event: &str) -> bool {
        trust::runs_hook_for(event)
    }

    fn write(&self, moment: Moment, reply: &Reply, _: Option<&ToolCall>) -> Option<Value> {
        let event = match moment {
            Moment::BeforeCall => "PreToolUse",
            Moment::BeforeCommand { event } => event,
            Moment::Prompt => "PermissionRequest",
        };
        let output = match (moment, reply) {
            (Moment::Prompt, Reply::Allow) => {
                json!({"hookEventName": event, "decision": {"behavior": "allow"}})
            }
            (Moment::Prompt, Reply::Deny(why) | Reply::Stop(why)) => {
                json!({"hookEventName": event, "decision": {"behavior": "deny", "message": why}})
            }
            (Moment::Prompt, _) => return None,
            (_, Reply::Deny(why) | Reply::Stop(why) | Reply::Unanswered(why)) => {
                json!({"hookEventName": event, "permissionDecision": "deny", "permissionDecisionReason": why})
            }
            // An allow before a call counts as a failed hook. The broker carries it to the prompt.
            _ => return None,
        };
        Some(json!({"hookSpecificOutput": output}))
    }
}

/// Whether the project has an entry of our name. Codex lays it over the person's, key by key.
fn project_has_server(cwd: &Path) -> bool {
    let own = FOLDER.find().and_then(|own| fs::canonicalize(own).ok());
    let mut folders = FOLDER.in_projects(cwd).filter(|folder| Some(folder) != own.as_ref());
    let servers_in = |text: &str| {
        let config = toml::from_str::<toml::Table>(text).ok()?;
        let servers = config.get("mcp_servers").and_then(toml::Value::as_table);
        Some(servers.into_iter().flat_map(|servers| servers.keys().cloned()).collect())
    };
    folders.any(|folder| own_tools::lists_namesake(&folder.join(CONFIG_FILE), servers_in))
}
