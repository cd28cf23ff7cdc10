//! What a watch waits for, and how a session hears of work that has ended.

use derive_setters::Setters;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Health, JobStatus, Trust};
use crate::{Origin, RequestId};

/// What an [`Order::Watch`](super::Order::Watch) waits for.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
#[non_exhaustive]
pub enum Condition {
    /// A field of the state. A device that is offline meets none.
    State {
        /// The field.
        state: String,
        /// What it should be.
        #[serde(flatten)]
        comparison: Comparison,
    },
    /// A field of a source, which runs while it is watched.
    Source {
        /// The source's id.
        source: String,
        /// The field.
        field: String,
        /// What it should be.
        #[serde(flatten)]
        comparison: Comparison,
    },
    /// A source detects something with this label.
    Has {
        /// The source's id.
        source: String,
        /// The label, in any letter case.
        has: String,
    },
    /// A source's text has these words in it.
    Says {
        /// The source's id.
        source: String,
        /// The words, in any letter case.
        says: String,
    },
    /// The device comes or goes.
    Online {
        /// Which.
        online: bool,
    },
    /// This level of health. `Attention` is also met by `Bad`, which offline counts as.
    Health {
        /// The level.
        health: Health,
    },
    /// This trust in its position. `Uncertain` is also met by `Lost`, which offline counts as.
    Trust {
        /// The level.
        trust: Trust,
    },
}

/// What a field is compared with.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[expect(clippy::exhaustive_enums, reason = "a broker must not have to guess")]
pub enum Comparison {
    /// Less than.
    Lt(f64),
    /// Greater than.
    Gt(f64),
    /// Equal to.
    Eq(Value),
    /// Not equal to.
    Ne(Value),
}

/// A watch that the broker keeps, or the last one that fired.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, Setters)]
#[setters(prefix = "with_", into)]
#[serde(default)]
#[non_exhaustive]
pub struct Watch {
    /// Its number.
    pub id: RequestId,
    /// The device and the condition, in words.
    pub summary: String,
    /// Who asked.
    pub origin: Origin,
}

/// A job or a watch that has ended, and whose result its session has not read.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, Setters)]
#[setters(prefix = "with_", into)]
#[serde(default)]
#[non_exhaustive]
pub struct News {
    /// Its number.
    pub id: RequestId,
    /// It is a watch, and not a job.
    pub is_watch: bool,
    /// The device's id.
    pub device: String,
    /// How it ended.
    pub status: JobStatus,
}

impl std::fmt::Display for News {
    /// It is read by a model, so it holds only ids and our own words.
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (kind, id) = (if self.is_watch { "watch" } else { "job" }, self.id);
        let device =
            if super::name_mistake(&self.device).is_none() { &self.device } else { "a device" };
        let ending = match self.status {
            JobStatus::Done if self.is_watch => "has fired",
            JobStatus::Done => "is done",
            _ => "has ended early",
        };
        write!(
            f,
            "The {kind} {id} on {device} {ending}; watch_device with until.{kind} = {id} gives its result."
        )
    }
}
