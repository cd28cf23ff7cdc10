//! The forms of reply that several agents share.

use serde_json::{Value, json};

use super::Reply;

/// Claude Code's reply as a session starts.
pub fn at_start(warning: Option<&str>, context: Option<&str>) -> Option<Value> {
    let context =
        context.map(|text| json!({"hookEventName": "SessionStart", "additionalContext": text}));
    let fields = [("systemMessage", warning.map(Value::from)), ("hookSpecificOutput", context)];
    let fields =
        Vec::from_iter(fields.into_iter().filter_map(|(name, value)| Some((name, value?))));
    (!fields.is_empty()).then(|| Value::from_iter(fields))
}

/// Claude Code's reply before a call. `if_unanswered` is `ask` or `deny`.
pub fn before_call(event: &str, if_unanswered: &str, reply: &Reply) -> Option<Value> {
    let mut output = permission(if_unanswered, reply)?;
    output["hookEventName"] = event.into();
    let mut json = json!({"hookSpecificOutput": output});
    if let Reply::Stop(reason) = reply {
        json["continue"] = false.into();
        json["stopReason"] = reason.as_str().into();
    }
    Some(json)
}

/// The decision within [`before_call`].
pub fn permission(if_unanswered: &str, reply: &Reply) -> Option<Value> {
    let (decision, reason) = match reply {
        Reply::NoOpinion | Reply::Answers(_) => return None,
        Reply::Allow => ("allow", "Approved at the MIDI console."),
        Reply::Deny(reason) | Reply::Stop(reason) => ("deny", reason.as_str()),
        Reply::Unanswered(reason) => (if_unanswered, reason.as_str()),
    };
    Some(json!({"permissionDecision": decision, "permissionDecisionReason": reason}))
}

/// Claude Code's reply at a prompt. A yes gives the tool `input`, if there is one.
pub fn at_prompt(reply: &Reply, input: Option<Value>) -> Option<Value> {
    let decision = match (reply, input) {
        (Reply::Allow | Reply::Answers(_), Some(input)) => {
            json!({"behavior": "allow", "updatedInput": input})
        }
        (Reply::Allow, None) => json!({"behavior": "allow"}),
        (Reply::Deny(reason), _) => json!({"behavior": "deny", "message": reason}),
        (Reply::Stop(reason), _) => {
            json!({"behavior": "deny", "message": reason, "interrupt": true})
        }
        _ => return None,
    };
    Some(
        json!({"hookSpecificOutput": {"hookEventName": "PermissionRequest", "decision": decision}}),
    )
}

/// What our JavaScript plugins read, in `install/relay.mjs`.
pub fn for_plugin(reply: &Reply) -> Option<Value> {
    Some(match reply {
        Reply::NoOpinion | Reply::Answers(_) => return None,
        Reply::Allow => json!({"decision": "allow"}),
        Reply::Deny(why) => json!({"decision": "deny", "reason": why}),
        Reply::Stop(why) => json!({"decision": "deny", "reason": why, "end_turn": true}),
        Reply::Unanswered(why) => json!({"decision": "ask", "reason": why}),
    })
}
