//! What happens in a run, for those who keep a record of it.

use std::time::Duration;

use protocol::device::{Description, Halted, Reason, Report, Values};

use crate::model::Usage;
use crate::status::{Decision, RunStatus};

/// The tool of a step that is a plan, in the journal and in the audit log.
pub const PLAN: &str = "plan";

/// Those from `Refused` to `Observed` are about the step that was last proposed.
#[derive(Debug, Clone, PartialEq)]
pub enum Milestone {
    /// The device is ours, so this is a run.
    Began(Box<Description>),
    Thinking,
    Thought(Result<Usage, String>),
    /// The server will be asked again.
    Retrying {
        cause: String,
        pause: Duration,
    },
    Unusable(String),
    Planned(String),
    Proposed {
        tool: String,
        args: Values,
        call_id: String,
    },
    Refused(String),
    Decided {
        decision: Decision,
        waited: Duration,
        audit: Option<String>,
    },
    /// The command leaves once this is on disk, and not before.
    Sending,
    Replied(Box<Report>),
    /// The model's words for a picture.
    Saw(String),
    Observing,
    Observed(Values),
    Ended(Ending),
}

#[derive(Debug, Clone, PartialEq)]
pub struct Ending {
    pub status: RunStatus,
    pub message: String,
    pub by_estop: bool,
    /// The model's server is to blame, and not the model.
    pub by_server: bool,
    /// The device's answer to the last halt. None if the run never had the device.
    pub halt: Option<Halted>,
}

impl Ending {
    pub fn new(status: RunStatus, message: impl Into<String>) -> Self {
        Self { status, message: message.into(), by_estop: false, by_server: false, halt: None }
    }

    pub fn failed(message: impl Into<String>) -> Self {
        Self::new(RunStatus::Failed, message)
    }

    /// The broker's own messages for these are written for agents, and here a person reads them.
    pub fn after(report: &Report) -> Self {
        match report.reason {
            Some(Reason::Estop) => {
                let message = "The emergency stop is latched. A hold on a yes key clears it.";
                Self { by_estop: true, ..Self::new(RunStatus::Stopped, message) }
            }
            Some(Reason::Stop | Reason::Manual) => Self::new(RunStatus::Stopped, &report.message),
            Some(Reason::Denied) => Self::new(RunStatus::Denied, &report.message),
            Some(Reason::Timeout) => Self::new(RunStatus::Timeout, &report.message),
            _ => Self::failed(&report.message),
        }
    }
}
