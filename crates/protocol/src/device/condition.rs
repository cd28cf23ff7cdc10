//! How a device is now. These are public as part of [the status](crate::status).

use derive_setters::Setters;
use serde::{Deserialize, Serialize};

use super::{Values, Vitals};
use crate::RequestId;

/// A piece of hardware behind the console.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, Setters)]
#[setters(prefix = "with_", into)]
#[serde(default)]
#[non_exhaustive]
pub struct Device {
    /// Its name in calls.
    pub id: String,
    /// Its bridge can reach it.
    pub online: bool,
    /// The kind of bridge, such as `serial` or `sim`.
    pub kind: String,
    /// Where its bridge reaches it.
    pub address: String,
    /// What sort of thing it is, such as `lock`, if it says.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub category: String,
    /// The name that it was discovered under, if it was. An adoption keeps it.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub label: String,
    /// Its room, if it has said. An adoption keeps it.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub room: String,
    /// Whether the person has adopted it, if it needs that.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub adopted: Option<bool>,
    /// It has an action that moves something.
    pub moves: bool,
    /// Why it is offline, with the fix.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub problem: Option<String>,
    /// What came of the last stop or halt, until it is reset or moved again.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stop: Option<Confirmation>,
    /// Why that stop is not confirmed, if its bridge has said.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stop_problem: Option<String>,
    /// An emergency stop that has been cleared switched it off, and it is still off.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub left_off: bool,
    /// Its last known state. The console's status leaves out one of over 1 KiB.
    pub state: Values,
    /// Its health and position, if its bridge tells and it is online.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub vitals: Option<Vitals>,
    /// Its calls that are under way, reads aside.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub jobs: Vec<Job>,
}

/// A call that is under way.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, Setters)]
#[setters(prefix = "with_", into)]
#[serde(default)]
#[non_exhaustive]
pub struct Job {
    /// Its id.
    pub id: RequestId,
    /// What it runs.
    pub action: String,
    /// It is at rest until it is resumed.
    pub paused: bool,
    /// Its latest progress, in its device's words.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub progress: String,
}

/// Whether a device has said that it stopped.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[expect(clippy::exhaustive_enums, reason = "a viewer must show each")]
pub enum Confirmation {
    /// It has been told, and still has time to answer.
    Pending,
    /// It has stopped.
    Confirmed,
    /// It may still be moving.
    #[serde(other)]
    Unconfirmed,
}
