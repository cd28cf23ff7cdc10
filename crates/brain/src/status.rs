//! Where a run and its steps have got to. The journal and `--json` use these same words.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RunStatus {
    Running,
    /// It is stored as running, and its process is gone.
    Crashed,
    /// The model called `finish`.
    Done,
    Denied,
    Stopped,
    /// Nobody answered a question.
    Timeout,
    Budget,
    Failed,
    /// Ctrl-C, or a closed screen.
    Interrupted,
}

impl RunStatus {
    /// A resume is no way around a no or a budget.
    pub fn is_resumable(self) -> bool {
        !matches!(self, Self::Running | Self::Done | Self::Denied | Self::Budget)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StepState {
    Proposed,
    /// It was outside the limits, so nobody was asked.
    Refused,
    Approved,
    Denied,
    /// Written before the command leaves.
    Sent,
    Replied,
    Observed,
    /// It was never sent, and never will be.
    Void,
    /// It may or may not have run.
    Unknown,
}

impl StepState {
    /// What an action that got this far amounts to, once nothing can take it further.
    pub fn when_abandoned(self) -> Self {
        match self {
            Self::Proposed | Self::Approved => Self::Void,
            Self::Sent | Self::Replied => Self::Unknown,
            settled => settled,
        }
    }
}

/// How a question ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Decision {
    Approved,
    Denied,
    Timeout,
    Estop,
    /// It ended with no word from the person.
    Withdrawn,
}

macro_rules! display_as_serialized {
    ($($name:ty),*) => {$(
        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                self.serialize(f)
            }
        }
    )*};
}
display_as_serialized!(RunStatus, StepState, Decision);
