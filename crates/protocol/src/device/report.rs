//! How an order for a device goes.

use derive_setters::Setters;
use serde::{Deserialize, Serialize};

use super::Values;
use crate::RequestId;

/// Where an order has got to.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, Setters)]
#[setters(prefix = "with_", into)]
#[serde(default)]
#[non_exhaustive]
pub struct Report {
    /// Whether it is over, and how.
    pub status: JobStatus,
    /// Why it is not `done`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<Reason>,
    /// The cause and what to do next, for people and models.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub message: String,
    /// The device's id, once that is known.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub device: String,
    /// Its id, also in the audit log, once it has passed the checks.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub job: Option<RequestId>,
    /// Whether the device's own state showed the effect, where nothing else acknowledges a command.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub confirmed: Option<bool>,
    /// It is `running`, but at rest until it is resumed.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub paused: bool,
    /// How its arguments were changed to fit, and whatever else the device remarks.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    /// What the action gave.
    #[serde(skip_serializing_if = "Values::is_empty")]
    pub data: Values,
    /// The device's last known state, when a call that was sent has ended.
    #[serde(skip_serializing_if = "Values::is_empty")]
    pub state: Values,
}

impl Report {
    /// It ran to its end.
    pub fn done() -> Self {
        Self::default().with_status(JobStatus::Done)
    }

    /// It is under way.
    pub fn running() -> Self {
        Self::default().with_status(JobStatus::Running)
    }

    /// Nothing of it ran.
    pub fn rejected(reason: Reason, message: impl Into<String>) -> Self {
        Self::error(reason, message).with_status(JobStatus::Rejected)
    }

    /// It was ended early. Of a call this is said only once the device has confirmed it.
    pub fn interrupted(reason: Reason, message: impl Into<String>) -> Self {
        Self::error(reason, message).with_status(JobStatus::Interrupted)
    }

    /// It went wrong, and some or all of it may have run.
    pub fn error(reason: Reason, message: impl Into<String>) -> Self {
        Self::default().with_reason(reason).with_message(message)
    }

    /// Nobody knows whether it ran, because of `cause`.
    pub fn unknown(cause: &str) -> Self {
        let advice = "It may or may not have run. Read the device's state before doing more.";
        Self::error(Reason::Unknown, format!("The outcome is unknown: {cause}. {advice}"))
    }
}

/// Whether an order is over, and how.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[expect(clippy::exhaustive_enums, reason = "what is new is a `Reason`")]
pub enum JobStatus {
    /// It ran to its end.
    Done,
    /// Nothing of it ran.
    Rejected,
    /// It was ended early.
    Interrupted,
    /// It is under way, and another report will follow.
    Running,
    /// It went wrong.
    #[default]
    #[serde(other)]
    Error,
}

/// Why an order is not done.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Reason {
    /// No such device or action, or an argument is wrong.
    Invalid,
    /// The person, a client or the policy said no.
    Denied,
    /// Nobody answered in time, or a grant's time is up.
    Timeout,
    /// The emergency stop.
    Estop,
    /// The device or the keys are in use.
    Busy,
    /// The device cannot be reached, or is not as it was when the order came.
    Offline,
    /// There are no keys to answer or stop it with, or they are paused.
    NoInput,
    /// A halt.
    Stop,
    /// The person took over by hand.
    Manual,
    /// The device, or the audit log, reported a fault.
    Failed,
    /// The outcome is not known. A reason from a newer release reads as this.
    #[serde(other)]
    Unknown,
}

/// One device's answer to a halt.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, Setters)]
#[setters(prefix = "with_", into)]
#[serde(default)]
#[non_exhaustive]
pub struct Halted {
    /// Its id.
    pub device: String,
    /// The device itself said that it has stopped.
    pub confirmed: bool,
    /// Why not.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub note: String,
}
