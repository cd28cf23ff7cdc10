//! Puts a tool call into words for the person, with any rule that a hold can grant.

use std::path::Path;

use agents::hook::{Decider, Moment, Tool, ToolCall};
use danger::{Action, NarrowRule, Place, Verdict};
use protocol::session::{Dialog, DialogState};
use protocol::{ClientMessage, Danger, Request, Rule, Stage};

use crate::{action, change};

const MAX_SUMMARY: usize = 2000;
/// Arguments of a shell tool that do not change what its command may do.
const IDLE_ARGUMENTS: [&str; 2] = ["description", "timeout"];

/// All that needs no judgement of the call.
pub fn bare(call: &ToolCall) -> Request {
    let description = call.shape.describe(&call.tool, &call.input);
    Request::default()
        .with_origin(call.origin.clone())
        .with_tool(&call.tool)
        .with_summary(description.summary)
        .with_detail(description.detail)
        .with_agent_says(&call.reason)
        .with_input_sha256(&call.input_sha256)
        .with_stage(match call.moment {
            Moment::Prompt => Stage::Prompt,
            _ => Stage::BeforeCall { id: call.id.clone() },
        })
}

/// Tells the broker of the agent's own dialog about `call`.
pub fn dialog(call: &ToolCall, state: DialogState) -> ClientMessage {
    let request = bare(call);
    let summary = String::from_iter(request.summary.chars().take(MAX_SUMMARY));
    let dialog = Dialog::default().with_call(request.call().unwrap_or_default().displayable());
    ClientMessage::Dialog(dialog.with_summary(summary).with_state(state).into())
}

pub fn judged(call: &ToolCall, verdict: Option<&Verdict>, place: &Place) -> Request {
    let (mut request, action) = (bare(call), action::of(call.shape, &call.tool, &call.input));
    if let Some(change) = call.shape.change(&call.input) {
        request.detail += if request.detail.is_empty() { "" } else { "\n\n" };
        request.detail += &change::show(&change, Path::new(&call.origin.project), place);
    }
    request.danger = verdict.map(Danger::from);
    request.rule = match verdict {
        Some(verdict) => verdict.rule.clone().map(|rule| {
            // Any other argument, such as one that leaves the sandbox, is more than it covers.
            let is_only_a_command = request.detail.is_empty()
                && matches!(action, Action::Shell(command) if command == request.summary);
            let is_whole_call = rule.whole_call && is_only_a_command;
            rule.with_whole_call(is_whole_call)
        }),
        None if call.moment == Moment::Prompt && call.decider == Decider::Keys => {
            NarrowRule::of(action, place).map(|rule| rule_at_prompt(call, &rule))
        }
        None => None,
    };
    request
}

/// The broker compares rules by their words, so these name the folder, and each argument that says
/// where or how a command runs, such as the sandbox flag and a network host.
fn rule_at_prompt(call: &ToolCall, rule: &NarrowRule) -> Rule {
    let mut covers = format!("{rule} in {}", call.origin.project);
    let arguments = call.input.as_object().into_iter().flatten().filter(|(name, value)| {
        **value != false
            && match call.shape {
                Tool::Shell(command) => {
                    *name != command && !IDLE_ARGUMENTS.contains(&name.as_str())
                }
                _ => name.contains("sandbox"),
            }
    });
    covers.extend(arguments.map(|(name, value)| format!(", with {name}: {value}")));
    // Codex gives a reason only when it asks to leave its sandbox.
    if !call.reason.is_empty() {
        covers += ", outside the sandbox";
    }
    Rule::default().with_covers(covers).with_whole_call(true)
}
