//! Questions for the person.

use std::collections::BTreeSet;

use protocol::{Answer, Danger, Request, Scale};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::tool::{Effect, Tool};
use crate::call::{Call, NoResult};
use crate::question::{self, Account, Reply};
use crate::reason::Reason;

pub const INSTRUCTIONS: &str = "Ask when a decision is the person's to make. Keep each question \
    short and complete in itself. Only `yes` is consent; with no answer, follow `message`. With no \
    keyboard the client's dialog asks instead, and `answered_by` says so.";

/// How many steps a number has when the model names no step and whole numbers will not do.
const DEFAULT_STEPS: f64 = 100.0;

pub fn tools() -> Vec<Tool> {
    vec![
        Tool::new("ask_confirm", "Ask the person a yes-or-no question.", Effect::Asks, confirm),
        Tool::new(
            "ask_choice",
            "Ask the person to pick one option: white keys C to B are 1 to 7; a black key declines.",
            Effect::Asks,
            choose,
        ),
        Tool::new(
            "ask_value",
            "Ask the person for a number: a strip or knob sets it, and a tap confirms.",
            Effect::Asks,
            set_value,
        ),
    ]
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Confirm {
    question: String,
    /// True if it is hard to undo: a yes then needs a 1.5 s hold
    dangerous: Option<bool>,
    /// Seconds to wait
    timeout_s: Option<f64>,
}

#[derive(Serialize, JsonSchema)]
struct Confirmed {
    answer: Verdict,
    #[serde(flatten)]
    account: Account,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Verdict {
    Yes,
    No,
    Timeout,
    Estop,
    Busy,
}

async fn confirm(call: Call, arguments: Confirm) -> Result<Confirmed, NoResult> {
    let mut request = request(arguments.question)?;
    if arguments.dangerous == Some(true) {
        let reason = "The agent marked this as dangerous.";
        request = request.with_danger(Danger::default().with_kind("agent").with_reason(reason));
    }
    let Reply { answer, account } = ask(call, arguments.timeout_s, request).await?;
    let answer = match account.unanswered.as_ref().map(|why| why.reason) {
        None if answer.as_ref().is_some_and(Answer::is_yes) => Verdict::Yes,
        Some(Reason::Declined) => Verdict::No,
        Some(Reason::Timeout | Reason::Dismissed) => Verdict::Timeout,
        Some(Reason::Estop) => Verdict::Estop,
        _ => Verdict::Busy,
    };
    Ok(Confirmed { answer, account })
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Choose {
    question: String,
    #[schemars(length(min = 1, max = Request::MAX_OPTIONS))]
    options: Vec<String>,
    /// Seconds to wait
    timeout_s: Option<f64>,
}

#[derive(Serialize, JsonSchema)]
struct Chosen {
    /// From 1
    choice: Option<u8>,
    option: Option<String>,
    #[serde(flatten)]
    account: Account,
}

async fn choose(call: Call, arguments: Choose) -> Result<Chosen, NoResult> {
    let Choose { question, options, timeout_s } = arguments;
    if !(1..=Request::MAX_OPTIONS).contains(&options.len()) {
        let count = options.len();
        return Err(NoResult::invalid(format!("options must have 1 to 7 items, not {count}")));
    }
    let request = request(question)?.with_options(options.clone()).displayable();
    let shown = BTreeSet::from_iter(request.options.iter().map(|option| option.trim()));
    if shown.len() < options.len() || shown.contains("") {
        return Err(NoResult::invalid("options must all differ, and none may be empty"));
    }
    let Reply { answer, account } = ask(call, timeout_s, request).await?;
    let choice = answer.and_then(|answer| answer.choice);
    let option =
        (1..).zip(options).find(|(number, _)| Some(*number) == choice).map(|numbered| numbered.1);
    Ok(Chosen { choice, option, account })
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct SetValue {
    question: String,
    min: f64,
    max: f64,
    /// Default: 1 between whole numbers over 1 apart, else a hundredth of the range
    step: Option<f64>,
    /// Shown after the number
    unit: Option<String>,
    /// Seconds to wait
    timeout_s: Option<f64>,
}

#[derive(Serialize, JsonSchema)]
struct ValueSet {
    value: Option<f64>,
    #[serde(flatten)]
    account: Account,
}

async fn set_value(call: Call, arguments: SetValue) -> Result<ValueSet, NoResult> {
    let SetValue { question, min, max, step, unit, timeout_s } = arguments;
    let step = step.unwrap_or_else(|| default_step(min, max));
    let scale = Scale::new(min, max, step).with_unit(unit.unwrap_or_default());
    let request = request(question)?.with_scale(scale);
    let Reply { answer, account } = ask(call, timeout_s, request).await?;
    Ok(ValueSet { value: answer.and_then(|answer| answer.value), account })
}

fn default_step(min: f64, max: f64) -> f64 {
    if min.fract() == 0.0 && max.fract() == 0.0 && max - min > 1.0 {
        return 1.0;
    }
    // Without the noise of binary fractions, which would show in every value.
    let step = (max - min) / DEFAULT_STEPS;
    format!("{step:.10e}").parse().unwrap_or(step)
}

fn request(question: String) -> Result<Request, NoResult> {
    if question.trim().is_empty() || question.len() > Request::MAX_TEXT {
        let most = Request::MAX_TEXT;
        return Err(NoResult::invalid(format!("question must be text of 1 to {most} bytes")));
    }
    Ok(Request::default().with_summary(question))
}

async fn ask(call: Call, timeout_s: Option<f64>, request: Request) -> Result<Reply, NoResult> {
    match request.mistake() {
        Some(mistake) => Err(NoResult::invalid(mistake)),
        None => question::ask(&call.with_timeout(timeout_s)?, request).await,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_default_step_is_whole_or_a_tidy_hundredth() {
        let steps = [(1.0, 5.0), (0.0, 1.0), (0.1, 0.3)].map(|(min, max)| default_step(min, max));
        assert_eq!(steps, [1.0, 0.01, 0.002]);
    }
}
