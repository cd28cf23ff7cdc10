//! What a bridge and the broker say to each other. Neither waits for a reply.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Description, JobControl, Report, StopAction, Values, Vitals};
use crate::RequestId;

/// How often a bridge sends [`FromBridge::Heartbeat`].
pub const HEARTBEAT: Duration = Duration::from_millis(250);

/// A bridge that hears nothing for this long halts its devices, hangs up and connects anew. It
/// runs nothing that was sent before then, even if the silence was its own freeze.
pub const SILENCE: Duration = Duration::from_secs(1);

/// How long a bridge has to accept or reject a call, or to confirm a stop.
pub const RESPONSE: Duration = Duration::from_secs(2);

/// From a bridge to the broker.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
#[non_exhaustive]
pub enum FromBridge {
    /// Adds a device, or replaces what this bridge said of it: after a reboot, a lost link or a
    /// new one. Its waiting calls and its grants end, and its running calls become `unknown`.
    Register {
        /// As much as is known.
        description: Box<Description>,
        /// Why it is offline, with the fix. None when it is online.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        problem: Option<String>,
    },
    /// Takes a device that is at rest off the list. One that has a stop to confirm, or whose bridge
    /// just hangs up, is shown as offline instead.
    Remove {
        /// Its id.
        device: String,
    },
    /// The whole of a device's state. It should come before a call's result.
    State {
        /// Its id.
        device: String,
        /// Its fields, of up to 16 KiB as JSON.
        state: Values,
    },
    /// How a device is, and where, whenever that changes.
    Vitals {
        /// Its id.
        device: String,
        /// All of them.
        vitals: Box<Vitals>,
    },
    /// A call is `running`, which may be said again with its progress, or has its one result.
    Report {
        /// The call.
        job: RequestId,
        /// The broker fills in `device`, `job` and `state`.
        report: Report,
    },
    /// The answer to a [`Command::Stop`] and to all before it. A confirmation may follow a failure.
    Stopped {
        /// The device's id.
        device: String,
        /// The stop's number.
        stop: u64,
        /// Why the device has not confirmed it. None when it has.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        problem: Option<String>,
    },
    /// Answers a [`Command::Stop`] for an appliance that shows no sign of motion, and was sent nothing.
    Idle {
        /// The device's id.
        device: String,
        /// The stop's number.
        stop: u64,
    },
    /// Gets a [`ToBridge::Heartbeat`].
    Heartbeat,
    /// A message from a newer bridge, which is skipped.
    #[serde(other)]
    Unknown,
}

/// From the broker to a bridge.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
#[non_exhaustive]
pub enum ToBridge {
    /// Something for one device to do.
    Command {
        /// Its id.
        device: String,
        /// What to do.
        #[serde(flatten)]
        command: Command,
    },
    /// A [`FromBridge::Register`] that [is acknowledged](Description::is_acknowledged) was taken.
    /// Commands before this were meant for the device as it was, and must not run.
    Registered {
        /// The device's id.
        device: String,
    },
    /// A [`FromBridge::Register`] was not taken.
    Refused {
        /// The device's id.
        device: String,
        /// The cause and the fix.
        message: String,
    },
    /// The broker is alive.
    Heartbeat,
    /// A message from a newer broker, which is skipped.
    #[serde(other)]
    Unknown,
}

/// Something for a device to do. The broker has checked it, and has the person's approval.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "do", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Command {
    /// Runs an action once, and never again if its reply is lost.
    Run {
        /// Names it in each [`FromBridge::Report`].
        job: RequestId,
        /// The action.
        action: String,
        /// Its arguments, in the order of its parameters.
        args: Values,
    },
    /// Runs an action under a grant. It has no result, and interrupts a call that it collides with.
    Stream {
        /// The grant. Of its commands that have not left yet, only the newest is kept.
        grant: RequestId,
        /// The action.
        action: String,
        /// Its arguments, in the order of its parameters.
        args: Values,
    },
    /// Ends a call that moves nothing, if it can be ended: its caller has left.
    Cancel {
        /// The call.
        job: RequestId,
    },
    /// Pauses, resumes or cancels a call, if the device can. It is a call of its own, which is
    /// `done` if the device did so and `rejected` if not. The target reports that it is `paused`,
    /// or running again, or over.
    Control {
        /// Names it in each [`FromBridge::Report`].
        job: RequestId,
        /// The call that it is about.
        target: RequestId,
        /// What to do to that.
        how: JobControl,
    },
    /// Ends all motion, ahead of anything queued, and drops the motions that are queued.
    Stop {
        /// Names it in [`FromBridge::Stopped`]. The numbers rise.
        stop: u64,
        /// Also latch, and run the device's stop actions.
        emergency: bool,
        /// What to do to an appliance. With none, only what this bridge has set going is ended.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        action: Option<StopAction>,
    },
    /// The person has cleared the emergency stop.
    Reset,
    /// A command from a newer broker, which is skipped.
    #[serde(other)]
    Unknown,
}
