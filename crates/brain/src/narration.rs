//! A run in words, for the person who watches it.

use protocol::device::Values;
use serde_json::Value;

use crate::milestone::Milestone;
use crate::status::Decision;

/// What to say at `milestone`, a line at a time. It may hold a model's or a server's words.
pub fn lines(run: &str, milestone: &Milestone) -> Vec<String> {
    let line = match milestone {
        Milestone::Began(device) => format!("Run {run}, on {}.", device.id),
        Milestone::Thinking => "Waiting for the model.".to_owned(),
        Milestone::Retrying { cause, pause } => format!("{cause} Trying again in {pause:?}."),
        Milestone::Unusable(fault) => format!("Unusable: {fault}."),
        Milestone::Planned(plan) => {
            let quoted = plan.lines().map(|line| format!("  | {line}"));
            return quoted.chain(["Tap a yes key to approve this plan.".to_owned()]).collect();
        }
        Milestone::Proposed { tool, args, .. } => format!("Next: {tool} {}", pairs(args)),
        Milestone::Refused(why) => why.clone(),
        Milestone::Decided { decision: Decision::Approved, .. } => "Approved.".to_owned(),
        Milestone::Saw(words) => format!("It sees: {words}"),
        Milestone::Observed(state) => format!("State: {}", pairs(state)),
        _ => return Vec::new(),
    };
    vec![line.trim_end().to_owned()]
}

/// As in `left=100 right=100 ms=500`.
pub fn pairs(values: &Values) -> String {
    let pair = |(name, value): (&String, &Value)| match value {
        Value::String(text) => format!("{name}={text}"),
        other => format!("{name}={other}"),
    };
    Vec::from_iter(values.iter().map(pair)).join(" ")
}
