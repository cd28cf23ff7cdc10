//! What an agent needs to take part in `midi-console doctor`.

mod child;

use std::fmt::Display;

use anyhow::Result;
use serde_json::Value;

pub use child::Child;

/// The result of one check. The text of a warning or a failure gives the cause, then the fix.
#[derive(Debug, PartialEq, Eq)]
pub enum Finding {
    Good(String),
    Warning(String),
    Failed(String),
}

impl Finding {
    pub fn good(text: impl Into<String>) -> Self {
        Self::Good(text.into())
    }

    pub fn warning(text: impl Into<String>) -> Self {
        Self::Warning(text.into())
    }

    pub fn failed(error: impl Display) -> Self {
        Self::Failed(format!("{error:#}"))
    }
}

impl From<Result<String>> for Finding {
    fn from(result: Result<String>) -> Self {
        result.map_or_else(Self::failed, Self::Good)
    }
}

/// How to send a harmless call down the path that a real one takes.
pub trait Probe {
    /// The payloads that the agent would send to ask about the shell command `command`.
    fn sample(&self, session: &str, command: &str) -> Sample;

    /// `allow` or `deny`, if the relay's reply to the sample's prompt says either.
    fn decision<'a>(&self, reply: &'a Value) -> Option<&'a str>;

    /// The arguments with which the real agent asks to run `echo WORD`, once, and exits.
    fn echo_arguments(&self, word: &str) -> Vec<String>;

    /// Reads the `lines` that it printed meanwhile.
    fn read_transcript(&self, lines: &[String], word: &str) -> Transcript;

    /// A command by which the person can see whether the agent works at all.
    fn smoke_test(&self) -> &'static str;
}

/// The hook payloads of a session that raises one prompt.
pub struct Sample {
    pub prompt: Value,
    pub session_end: Value,
}

/// What came of asking the real agent to run `echo`.
pub struct Transcript {
    pub has_echoed: bool,
    pub last_words: String,
}
