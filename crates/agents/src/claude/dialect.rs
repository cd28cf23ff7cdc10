//! Claude Code's hook payloads and replies.

use std::path::{Path, PathBuf};
use std::{env, fs};

use serde_json::Value;
use support::text_file;

use super::{Claude, FOLDER, SETTINGS, questions, status_file};
use crate::folder::Protected;
use crate::hook::installed::{for_every_tool, is_relay};
use crate::hook::{
    Dialect, Dialog, Envelope, EventKind, Harm, Moment, Question, Reply, Signature, Tool, ToolCall,
    replies,
};
use crate::install::is_our_plugin;

/// Raised in place of `PreToolUse` for a `` !`command` `` in a skill's text.
const SKILL_COMMAND: &str = "PreSkillShellCommand";

impl Dialect for Claude {
    fn name(&self) -> &'static str {
        "claude"
    }

    fn events(&self) -> &'static [(&'static str, EventKind)] {
        &[
            ("PreToolUse", EventKind::Call(Moment::BeforeCall)),
            (SKILL_COMMAND, EventKind::Call(Moment::BeforeCommand { event: SKILL_COMMAND })),
            ("PermissionRequest", EventKind::Call(Moment::Prompt)),
            ("PostToolUse", EventKind::CallRan),
            ("PostToolUseFailure", EventKind::CallRan),
            ("PostToolBatch", EventKind::BatchEnd),
            ("PermissionDenied", EventKind::CallRefused),
            ("Stop", EventKind::TurnEnd),
            ("SessionStart", EventKind::SessionStart),
            ("SessionEnd", EventKind::SessionEnd),
            ("UserPromptSubmit", EventKind::TurnStart),
            ("StopFailure", EventKind::TurnFailed),
            ("Interrupt", EventKind::Interrupt),
        ]
    }

    /// Agents, commands and skills can each declare hooks and pre-approve tools.
    fn protected(&self) -> Protected {
        Protected {
            folder: FOLDER,
            settings: &[
                ".claude/settings.json|settings.local.json|.claude.json|hooks|plugins",
                ".claude.json|.mcp.json|.claude-plugin",
                "claude-code|claudecode/managed-settings.json|managed-settings.d|managed-mcp.json",
            ],
            texts: &[".claude/agents|commands|skills"],
            scratch: &[".claude/teams|tasks|todos|debug|shell-snapshots"],
            secrets: &[".credentials.json"],
        }
    }

    fn signature(&self) -> Signature {
        Signature { package: "/claude/versions/", session_variable: Some("CLAUDE_CODE_SESSION_ID") }
    }

    fn recognises(&self, envelope: &Envelope<'_>) -> bool {
        // Claude Code may gain either field, but Qwen Code's id of a prompt is not like its own.
        let is_foreign = envelope.turn_id.or(envelope.timestamp).is_some();
        let has_own_id = envelope
            .prompt_id
            .as_ref()
            .is_some_and(|id| id.as_str().is_some_and(|id| !id.contains('#')));
        envelope.has_session()
            && (has_own_id || (envelope.permission_mode.is_some() && !is_foreign))
    }

    /// The sources are an open set, so one that is not listed here is not the person's own.
    fn is_own_server(&self, source: Option<&str>, cwd: &Path) -> bool {
        match source {
            Some("user" | "local") => true,
            Some("plugin") => !project_has_plugin(cwd),
            _ => false,
        }
    }

    fn tool(&self, name: &str, input: &Value) -> Tool {
        match name {
            "Bash" => Tool::Shell("command"),
            "Monitor" if input.get("command").is_some() => Tool::Shell("command"),
            "PowerShell" => Tool::PowerShell("command"),
            "Write" | "Edit" | "MultiEdit" => Tool::Write("file_path"),
            "NotebookEdit" => Tool::Write("notebook_path"),
            "Read" => Tool::Read("file_path"),
            "NotebookRead" => Tool::Read("notebook_path"),
            "Grep" if input["output_mode"] == "content" => Tool::Search("glob"),
            // These two upload the file.
            "Artifact" if input["file_path"].is_string() => Tool::Read("file_path"),
            "Projects" if input["local_path"].is_string() => Tool::Read("local_path"),
            "ExitWorktree" if input["discard_changes"] == true => {
                Tool::Harmful(Harm::DiscardsWorktree)
            }
            "WebFetch" => Tool::Titled("url"),
            "ExitPlanMode" => Tool::Plan,
            "AskUserQuestion" => Tool::Questions,
            _ => Tool::Other,
        }
    }

    fn can_ask(&self) -> bool {
        true
    }

    fn can_end_turn(&self) -> bool {
        true
    }

    /// A subagent's dialog opens only after the hook ends, and `claude -p` has none.
    fn shows_dialog(&self, call: &ToolCall) -> bool {
        let is_in_terminal = env::var_os("CLAUDE_CODE_ENTRYPOINT").is_none_or(|way| way == "cli");
        call.moment == Moment::Prompt && call.origin.subagent.is_empty() && is_in_terminal
    }

    fn questions(&self, call: &ToolCall) -> Vec<Question> {
        questions::read(&call.input)
    }

    fn at_start(&self, warning: Option<&str>, context: Option<&str>) -> Option<Value> {
        replies::at_start(warning, context)
    }

    fn is_set_up_for(&self, event: &str) -> bool {
        let bytes = FOLDER.find().and_then(|folder| fs::read(folder.join(SETTINGS)).ok());
        let settings: Value =
            serde_json::from_slice(&bytes.unwrap_or_default()).unwrap_or_default();
        for_every_tool(&settings, event).any(|(_, hook)| {
            hook["args"][0] == self.name() && hook["command"].as_str().is_some_and(is_relay)
        })
    }

    fn write(&self, moment: Moment, reply: &Reply, call: Option<&ToolCall>) -> Option<Value> {
        match moment {
            Moment::BeforeCall => replies::before_call("PreToolUse", "ask", reply),
            Moment::BeforeCommand { event } => replies::before_call(event, "deny", reply),
            Moment::Prompt => {
                let input = call.and_then(|call| match reply {
                    Reply::Answers(answers) => Some(questions::with_answers(&call.input, answers)),
                    // A bare allow is ignored for a plan.
                    _ => (call.shape == Tool::Plan).then(|| call.input.clone()),
                });
                replies::at_prompt(reply, input)
            }
        }
    }

    fn watch_dialog(&self, call: &ToolCall) -> Option<Box<dyn Dialog>> {
        // A subagent's dialog opens only after the hook ends, so the status is not about it.
        if call.moment != Moment::Prompt || !call.origin.subagent.is_empty() {
            return None;
        }
        Some(Box::new(status_file::StatusFile::of(&call.origin.session)?))
    }
}

/// Whether the project enables a plugin of our name that the person's own settings do not.
fn project_has_plugin(cwd: &Path) -> bool {
    let plugins = |folder: PathBuf| {
        let text = text_file::read(&folder.join(SETTINGS)).unwrap_or_default();
        serde_json::from_str::<Value>(&text).unwrap_or_default()["enabledPlugins"].clone()
    };
    let own = FOLDER.find().map(plugins).unwrap_or_default();
    FOLDER.in_projects(cwd).map(plugins).any(|enabled| {
        let mut enabled = enabled.as_object().into_iter().flatten().filter(|(_, on)| **on != false);
        enabled.any(|(id, _)| is_our_plugin(id) && own[id] != true)
    })
}
