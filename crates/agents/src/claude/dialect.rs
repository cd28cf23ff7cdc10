//! Claude Code's hook payloads and replies.

mod questions;
mod status_file;

use std::path::Path;

use serde_json::{Value, json};

use super::{Dialect, Dialog, Envelope, Occasion, Tool, installed, namesakes};
use crate::event::{Moment, Reply, ToolCall};
use crate::questions::Question;

/// Raised in place of `PreToolUse` for a `` !`command` `` in a skill's text.
const SKILL_COMMAND: &str = "PreSkillShellCommand";

pub struct Claude;

impl Dialect for Claude {
    fn name(&self) -> &'static str {
        "claude"
    }

    fn events(&self) -> &'static [(&'static str, Occasion)] {
        &[
            ("SessionStart", Occasion::SessionStart),
            ("PreToolUse", Occasion::Call(Moment::BeforeCall)),
            (SKILL_COMMAND, Occasion::Call(Moment::BeforeCommand { event: SKILL_COMMAND })),
            ("PermissionRequest", Occasion::Call(Moment::Prompt)),
            ("PostToolUse", Occasion::CallEnd),
            ("PostToolUseFailure", Occasion::CallEnd),
            ("PostToolBatch", Occasion::CallEnd),
            ("PermissionDenied", Occasion::CallRefused),
            ("Stop", Occasion::TurnEnd),
            ("SessionEnd", Occasion::SessionEnd),
        ]
    }

    fn recognises(&self, it: &Envelope<'_>) -> bool {
        let is_foreign = it.turn_id.or(it.cursor_version).or(it.timestamp).is_some();
        it.has_session()
            && (it.prompt_id.is_some() || (it.permission_mode.is_some() && !is_foreign))
    }

    /// The sources are an open set, so one that is not listed here is not the person's own.
    fn is_own_server(&self, source: Option<&str>, cwd: &Path) -> bool {
        match source {
            Some("user" | "local") => true,
            Some("plugin") => !namesakes::has_claude_plugin(cwd),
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
            "WebFetch" => Tool::Titled("url"),
            "ExitPlanMode" => Tool::Plan,
            "AskUserQuestion" => Tool::Questions,
            _ => Tool::Other,
        }
    }

    fn can_ask(&self) -> bool {
        true
    }

    fn questions(&self, call: &ToolCall) -> Vec<Question> {
        questions::read(&call.input)
    }

    fn warning(&self, text: &str) -> Option<Value> {
        Some(json!({"systemMessage": text}))
    }

    fn is_set_up_for(&self, event: &str) -> bool {
        installed::in_claude(event).is_some()
    }

    fn write(&self, moment: Moment, reply: &Reply, call: Option<&ToolCall>) -> Option<Value> {
        match moment {
            Moment::BeforeCall => before_call("PreToolUse", "ask", reply),
            Moment::BeforeCommand { event } => before_call(event, "deny", reply),
            Moment::Prompt => at_prompt(reply, call),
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

fn before_call(event: &str, if_unanswered: &str, reply: &Reply) -> Option<Value> {
    let (decision, reason) = match reply {
        Reply::NoOpinion | Reply::Answers(_) => return None,
        Reply::Allow => ("allow", "Approved at the MIDI console."),
        Reply::Deny(reason) | Reply::Stop(reason) => ("deny", reason.as_str()),
        Reply::Unanswered(reason) => (if_unanswered, reason.as_str()),
    };
    let mut json = json!({"hookSpecificOutput": {
        "hookEventName": event,
        "permissionDecision": decision,
        "permissionDecisionReason": reason,
    }});
    if let Reply::Stop(_) = reply {
        json["continue"] = false.into();
        json["stopReason"] = reason.into();
    }
    Some(json)
}

fn at_prompt(reply: &Reply, call: Option<&ToolCall>) -> Option<Value> {
    let decision = match reply {
        Reply::NoOpinion | Reply::Unanswered(_) => return None,
        Reply::Allow => match call.filter(|call| call.shape == Tool::Plan) {
            // A bare allow is ignored for a plan.
            Some(plan) => json!({"behavior": "allow", "updatedInput": plan.input}),
            None => json!({"behavior": "allow"}),
        },
        Reply::Answers(answers) => {
            json!({"behavior": "allow", "updatedInput": questions::with_answers(&call?.input, answers)})
        }
        Reply::Deny(reason) => json!({"behavior": "deny", "message": reason}),
        Reply::Stop(reason) => json!({"behavior": "deny", "message": reason, "interrupt": true}),
    };
    Some(
        json!({"hookSpecificOutput": {"hookEventName": "PermissionRequest", "decision": decision}}),
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use danger::Action;

    #[test]
    fn each_tool_is_read_as_what_it_does() {
        fn action<'a>(name: &'a str, input: &'a Value) -> Action<'a> {
            Claude.tool(name, input).action(name, input)
        }
        let grep = json!({"path": ".env", "output_mode": "content"});
        assert!(matches!(action("Grep", &grep), Action::Search { path: ".env", .. }));
        assert!(matches!(action("Grep", &json!({"path": ".env"})), Action::Other));
        assert!(matches!(action("Read", &json!({"file_path": "a"})), Action::Read("a")));
        assert!(matches!(action("Bash", &json!({"command": ["ls"]})), Action::Arguments([_])));
        assert!(matches!(action("mcp__a__b", &json!({})), Action::Tool { name: "b", .. }));
    }
}
