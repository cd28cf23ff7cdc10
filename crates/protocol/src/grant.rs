//! Grants, which the status lists both for devices and for each session.

use derive_setters::Setters;
use serde::{Deserialize, Serialize};

use crate::{Origin, RequestId};

/// Something that one hold has allowed for a while.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, Setters)]
#[setters(prefix = "with_", into)]
#[serde(default)]
#[non_exhaustive]
pub struct Grant {
    /// The id that its question had.
    pub id: RequestId,
    /// What it allows.
    pub kind: GrantKind,
    /// The device's id. A session's rule has none.
    pub device: String,
    /// As in [`Waiting::summary`](crate::status::Waiting::summary).
    pub summary: String,
    /// Who asked.
    pub origin: Origin,
    /// Time until it ends if nothing happens. A binding and a rule have no limit.
    pub time_left_ms: Option<u64>,
}

/// What a [`Grant`] allows.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum GrantKind {
    /// The keys drive the device, and answer nothing.
    Teleop,
    /// Supervised motion that waits for the person to press a yes key or the pedal.
    AwaitingKey,
    /// Supervised motion whose key is down.
    Supervision,
    /// A strip or knob moves the device.
    Binding,
    /// A session's calls that fit a [`Rule`](crate::Rule) need no gesture.
    Rule,
    /// A grant from a newer broker.
    #[default]
    #[serde(other)]
    Unknown,
}
