//! A device's replies and results as the broker's reports.

use protocol::device::{Reason, Report, Values};
use protocol::text;
use serde_json::Value;

const MOST_NOTES: usize = 16;
const LONGEST_NOTE: usize = 256;
const LONGEST_DETAIL: usize = 1024;

pub fn of_refusal(reply: &Value) -> Report {
    let holder = match (reply["holder"]["tool"].as_str(), &reply["holder"]["manual"]) {
        (Some(tool), _) => format!(" It is running {}; wait, or end that.", text::line(tool, 64)),
        (None, Value::Bool(true)) => " It is being driven by hand.".into(),
        _ => String::new(),
    };
    let reason = match reply["reason"].as_str() {
        Some("invalid") => Reason::Invalid,
        Some("busy") => Reason::Busy,
        _ => Reason::Failed,
    };
    Report::rejected(reason, said(reply) + &holder)
}

/// None if it does not say how the call ended.
pub fn of_result(result: &Value) -> Option<Report> {
    let report = match (result["status"].as_str()?, result["reason"].as_str()) {
        ("done", _) => Report::done().with_message(detail(result)),
        ("interrupted", Some("stop" | "cancel")) => Report::interrupted(Reason::Stop, said(result)),
        ("interrupted", Some("manual")) => Report::interrupted(Reason::Manual, said(result)),
        ("interrupted", Some("pause_timeout")) => {
            Report::interrupted(Reason::Timeout, said(result))
        }
        // Also its own `estop`, which is not the console's and which no hold clears.
        ("interrupted", _) => Report::interrupted(Reason::Failed, said(result)),
        ("error", Some("timeout")) => Report::error(Reason::Timeout, said(result)),
        ("error", _) => Report::error(Reason::Failed, said(result)),
        _ => return None,
    };
    let mut data = result["data"].as_object().cloned().unwrap_or_default();
    if let Some(after) = result.get("after") {
        data.entry("after").or_insert_with(|| after.clone());
    }
    Some(report.with_notes(notes(result)).with_data(data))
}

/// The reply to an `mhs/set` of `names`.
pub fn of_setting(names: &[String], reply: &Value) -> Report {
    if !reply["values"].is_object() {
        return Report::unknown("the device gave no valid answer in 2 s");
    }
    let refusal = |name: &String| {
        let why = reply["refused"].get(name)?.as_str().unwrap_or("no reason given");
        Some(format!("{name} ({})", text::line(why, LONGEST_NOTE)))
    };
    let refused = Vec::from_iter(names.iter().filter_map(refusal));
    let why = format!("The device refused {}.", refused.join(", "));
    let is_unanswered = |name: &&String| refusal(name).is_none() && reply["values"][name].is_null();
    let report = match names.iter().find(is_unanswered) {
        Some(name) => Report::unknown(&format!("the device's answer leaves out {name}")),
        None if refused.is_empty() => Report::done(),
        None if refused.len() == names.len() => Report::rejected(Reason::Invalid, why),
        None => Report::error(Reason::Failed, why + " The rest are set."),
    };
    let data = ["values", "refused"].map(|key| Some((key.to_owned(), reply.get(key)?.clone())));
    report.with_notes(notes(reply)).with_data(Values::from_iter(data.into_iter().flatten()))
}

pub fn of_progress(progress: &Value) -> Option<String> {
    let count = progress["done"].as_f64().map(|done| match progress["total"].as_f64() {
        Some(total) => format!("{done} of {total}"),
        None => done.to_string(),
    });
    let words = progress["text"].as_str().map(|words| text::line(words, LONGEST_NOTE));
    let parts = Vec::from_iter(count.into_iter().chain(words));
    (!parts.is_empty()).then(|| parts.join(": "))
}

fn said(message: &Value) -> String {
    let reason = text::line(message["reason"].as_str().unwrap_or("no reason"), 64);
    match detail(message) {
        detail if detail.is_empty() => format!("The device says: {reason}."),
        detail => format!("The device says: {reason}: {detail}"),
    }
}

fn detail(message: &Value) -> String {
    text::line(message["detail"].as_str().unwrap_or_default(), LONGEST_DETAIL)
}

fn notes(message: &Value) -> Vec<String> {
    let all =
        Vec::from_iter(message["notes"].as_array().into_iter().flatten().flat_map(Value::as_str));
    let more =
        (all.len() > MOST_NOTES).then(|| format!("{} more left out", all.len() - MOST_NOTES));
    all.iter().take(MOST_NOTES).map(|note| text::line(note, LONGEST_NOTE)).chain(more).collect()
}
