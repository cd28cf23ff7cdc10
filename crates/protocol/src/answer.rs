//! How a request ended.

use std::fmt;

use derive_setters::Setters;
use serde::{Deserialize, Serialize};

/// How a request ended.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Outcome {
    /// The person approved it.
    Yes,
    /// The person picked [`Answer::choice`], set [`Answer::value`] or played [`Answer::played`].
    Chosen,
    /// A granted [`Rule`](crate::Rule) covers the call's danger, but not the rest of the call; or
    /// the console is off. This is not a yes: the call is left to the agent's own rules and prompts.
    Lifted,
    /// It was refused, by a key or by a client.
    No,
    /// The emergency stop is latched.
    Estop,
    /// Its time ran out.
    Timeout,
    /// It is to be answered in the agent's own prompt.
    HandedBack,
    /// There are no keys to answer it with.
    NoInput,
    /// The keyboard is paused.
    Paused,
    /// The console cannot take it now.
    Busy,
    /// Its client left, or its call ended some other way.
    Withdrawn,
    /// The person said yes, but that could not be logged, so it does not count.
    NotRecorded,
    /// An outcome from a newer broker. It is not a yes.
    #[default]
    #[serde(other)]
    Unknown,
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Yes => "yes",
            Self::Chosen => "chosen",
            Self::Lifted => "lifted",
            Self::No => "no",
            Self::Estop => "stopped",
            Self::Timeout => "timed out",
            Self::HandedBack => "handed back",
            Self::NoInput => "no keyboard",
            Self::Paused => "paused",
            Self::Busy => "busy",
            Self::Withdrawn => "withdrawn",
            Self::NotRecorded => "not recorded",
            Self::Unknown => "unknown",
        })
    }
}

/// The broker's one reply to a [`Request`].
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, Setters)]
#[setters(prefix = "with_", into)]
#[serde(default)]
#[non_exhaustive]
pub struct Answer {
    /// How the request ended.
    pub outcome: Outcome,
    /// The option picked, from 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub choice: Option<u8>,
    /// The number that was set.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value: Option<f64>,
    /// The key that was played.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub played: Option<PlayedNote>,
    /// Why, where the outcome alone does not say: the broker's words, or the reason given for a no.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub note: String,
    /// With a no: the agent should also end its turn.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub end_turn: bool,
}

/// A key that was pressed and released.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct PlayedNote {
    /// The MIDI note, where 60 is middle C.
    pub note: u8,
    /// How hard, from 1 to 127.
    pub velocity: u8,
}

impl PlayedNote {
    /// `note`, played this hard.
    pub fn new(note: u8, velocity: u8) -> Self {
        Self { note, velocity }
    }
}

impl Answer {
    /// Whether the person approved the request.
    pub fn is_yes(&self) -> bool {
        self.outcome == Outcome::Yes
    }
}

impl From<Outcome> for Answer {
    fn from(outcome: Outcome) -> Self {
        Self::default().with_outcome(outcome)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_outcome_that_is_unknown_or_missing_is_not_a_yes() {
        for json in [r#"{"outcome":"yes_for_ever"}"#, "{}"] {
            assert_eq!(serde_json::from_str::<Answer>(json).unwrap().outcome, Outcome::Unknown);
        }
    }
}
