//! Finding devices among many.

use derive_setters::Setters;
use serde::{Deserialize, Serialize};

use super::condition::Device;

/// Which devices to list.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, Setters)]
#[setters(prefix = "with_", into)]
#[serde(default)]
#[non_exhaustive]
pub struct Search {
    /// Words that must all be in a device's id, kind, category, label or room, in any case.
    pub filter: String,
    /// A category that the device or one of its actions must have.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub category: String,
    /// The room that it must be in, in any case.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub room: String,
    /// How many matches to pass over.
    pub skip: usize,
    /// How many to give, up to [`MAX_LISTED`](super::MAX_LISTED), which is also the default.
    pub limit: Option<usize>,
}

/// The devices that a [`Search`] found.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, Setters)]
#[setters(prefix = "with_", into)]
#[serde(default)]
#[non_exhaustive]
pub struct Page {
    /// In the order of their ids, each with its state if that is small.
    pub devices: Vec<Device>,
    /// How many match in all.
    pub total: usize,
}
