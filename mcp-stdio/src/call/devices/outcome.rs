//! The shape of every device tool's result, whether it is an MCP error or not.

use std::fmt::Display;

use protocol::device::{Halted, JobStatus, Reason, Report, Values};
use rmcp::model::ContentBlock;
use schemars::JsonSchema;
use serde::Serialize;

const STILL_RUNNING: &str = "It is still running. Do not send it again; wait for its job with \
    watch_device, or end it with control_job.";
const PAUSED: &str = "It is paused. Do not send it again; resume or cancel it with control_job.";

/// What a device tool gives. A bare [`Verdict`] becomes an [`Outcome`] with no details.
pub type Reported<Details> = Result<Outcome<Details>, Verdict>;

#[derive(Debug, Serialize, JsonSchema)]
pub struct Outcome<Details> {
    #[serde(flatten)]
    pub verdict: Verdict,
    #[serde(flatten)]
    pub details: Option<Details>,
    /// Your jobs and watches that have ended meanwhile
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub news: Vec<String>,
    /// They go beside the structure, never in it.
    #[serde(skip)]
    pub images: Vec<ContentBlock>,
}

impl<Details> Outcome<Details> {
    pub fn showing(self, images: Vec<ContentBlock>) -> Self {
        Self { images, ..self }
    }
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Verdict {
    /// done, running, interrupted, rejected or error
    #[schemars(with = "String")]
    status: JobStatus,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>")]
    reason: Option<Reason>,
    #[serde(skip_serializing_if = "String::is_empty")]
    message: String,
}

impl Verdict {
    pub fn done() -> Self {
        Self::of(&Report::done())
    }

    pub fn rejected(reason: Reason, message: impl Into<String>) -> Self {
        Self::of(&Report::rejected(reason, message))
    }

    pub fn invalid(mistake: impl Display) -> Self {
        Self::rejected(Reason::Invalid, crate::call::invalid_arguments(mistake))
    }

    /// The broker could not be reached, and nothing was sent to it.
    pub fn unreachable(cause: impl Display) -> Self {
        Self::rejected(Reason::Offline, format!("Nothing was done: {cause:#}."))
    }

    /// A device was to stop, and has not said that it did.
    pub fn unconfirmed(cause: impl Display) -> Self {
        let message = format!(
            "The stop is NOT confirmed: {cause}. If it can move, it may be moving; tell the person."
        );
        Self::of(&Report::error(Reason::Unknown, message))
    }

    pub fn of(report: &Report) -> Self {
        Self { status: report.status, reason: report.reason, message: report.message.clone() }
    }

    pub fn saying(self, message: impl Into<String>) -> Self {
        Self { message: message.into(), ..self }
    }

    pub fn with<Details>(self, details: Details) -> Outcome<Details> {
        Outcome { verdict: self, details: Some(details), news: Vec::new(), images: Vec::new() }
    }

    pub fn is_error(&self) -> bool {
        matches!(self.status, JobStatus::Rejected | JobStatus::Error)
    }
}

impl<Details> From<Verdict> for Outcome<Details> {
    fn from(verdict: Verdict) -> Self {
        Self { verdict, details: None, news: Vec::new(), images: Vec::new() }
    }
}

/// What is known of an order.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Job {
    #[serde(skip_serializing_if = "String::is_empty")]
    device: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub job: Option<u64>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    paused: bool,
    /// In the device's words
    #[serde(skip_serializing_if = "String::is_empty")]
    progress: String,
    /// Such as how an argument was changed to fit
    #[serde(skip_serializing_if = "Vec::is_empty")]
    notes: Vec<String>,
    /// Whether the device's state showed the effect
    #[serde(skip_serializing_if = "Option::is_none")]
    confirmed: Option<bool>,
    /// Each step's own result
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<Vec<Values>>")]
    steps: Option<serde_json::Value>,
    #[serde(skip_serializing_if = "Values::is_empty")]
    data: Values,
    #[serde(skip_serializing_if = "Values::is_empty")]
    state: Values,
}

impl From<Report> for Job {
    fn from(Report { device, job, paused, notes, confirmed, mut data, state, .. }: Report) -> Self {
        let steps = data
            .get("steps")
            .is_some_and(|steps| steps.is_array() && data.len() == 1)
            .then(|| data.remove("steps"))
            .flatten();
        let (job, progress) = (job.map(|id| id.0), String::new());
        Self { device, job, paused, progress, notes, confirmed, steps, data, state }
    }
}

impl Job {
    /// A call's report. While it runs, its device's words are kept apart from our advice.
    pub fn of_call(mut report: Report) -> (Verdict, Self) {
        let mut progress = String::new();
        if report.status == JobStatus::Running {
            let advice = if report.paused { PAUSED } else { STILL_RUNNING };
            progress = std::mem::replace(&mut report.message, advice.to_owned());
        }
        (Verdict::of(&report), Self { progress, ..report.into() })
    }
}

impl From<Report> for Outcome<Job> {
    fn from(report: Report) -> Self {
        Verdict::of(&report).with(report.into())
    }
}

/// The devices that were told to stop.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Stops {
    devices: Vec<Stop>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Stop {
    device: String,
    confirmed: bool,
    #[serde(skip_serializing_if = "String::is_empty")]
    note: String,
}

impl From<Halted> for Stop {
    fn from(Halted { device, confirmed, note, .. }: Halted) -> Self {
        Self { device, confirmed, note }
    }
}

impl From<Vec<Halted>> for Outcome<Stops> {
    fn from(answers: Vec<Halted>) -> Self {
        let failed = answers.iter().filter(|answer| !answer.confirmed);
        let causes =
            Vec::from_iter(failed.map(|answer| format!("{} ({})", answer.device, answer.note)));
        let verdict = match causes.is_empty() {
            true => Verdict::done(),
            false => Verdict::unconfirmed(causes.join(", ")),
        };
        verdict.with(Stops { devices: answers.into_iter().map(Stop::from).collect() })
    }
}

/// The names of the devices that have not confirmed, if there are any.
pub fn silent(answers: &[Halted]) -> Option<String> {
    let names = Vec::from_iter(
        answers.iter().filter(|answer| !answer.confirmed).map(|answer| &*answer.device),
    );
    (!names.is_empty()).then(|| names.join(", "))
}
