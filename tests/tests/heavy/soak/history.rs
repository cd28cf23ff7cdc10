//! What was done to the console, and what could be seen of it from outside.
//!
//! A call is known by its text, which is the question that the person should be shown for it.

use std::time::Duration;

use serde::Deserialize;

/// Since the soak began, on the test's own clock.
pub type Time = Duration;

/// The text of a session's last hook.
pub const END: &str = "the end";

/// Each list is in order of time.
#[derive(Debug, Default)]
pub struct History {
    pub asks: Vec<Ask>,
    pub presses: Vec<Press>,
    pub lines: Vec<Line>,
    pub effects: Vec<Effect>,
    /// The calls whose agent was told that nothing of them ran.
    pub rejected: Vec<String>,
    /// By when the broker had heard of the end of a session.
    pub ends: Vec<(String, Time)>,
}

/// A session has made a call.
#[derive(Debug, Clone)]
pub struct Ask {
    pub at: Time,
    pub session: String,
    pub text: String,
    pub needs: Needs,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Needs {
    Nothing,
    Tap,
    Hold,
}

/// One key or the pedal, down and up. However late the broker heard either, it was in this span.
#[derive(Debug, Clone)]
pub struct Press {
    /// Before the first byte was sent.
    pub began: Time,
    /// After the broker had heard the last, or had died.
    pub ended: Time,
    /// For so long at least, the broker was frozen between the two.
    pub frozen: Duration,
    pub touch: Touch,
    /// What the console showed once the key was down.
    pub shown: Shown,
    /// The other hand has just moved a strip, to what would be this angle of a servo.
    pub degrees: u8,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Touch {
    Clean,
    Slam,
    /// A no key, or a press that was spoiled.
    NotYes,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Shown {
    Nothing,
    Request { id: u64, text: String },
    Stop,
}

/// A whole line of the audit log.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub struct Line {
    #[serde(skip)]
    pub seen: Time,
    /// How many brokers had died before the one that wrote it.
    #[serde(skip)]
    pub run: u32,
    pub time: String,
    pub event: String,
    pub id: u64,
    pub outcome: String,
    pub summary: String,
    pub session: String,
    pub device: String,
    pub tool: String,
    pub rule: Option<String>,
    pub settled_by: Option<u64>,
    pub granted: Option<String>,
    pub grant: Option<u64>,
}

/// What a yes brings about. The log is read after it is seen, and those lines get the same time.
#[derive(Debug, Clone)]
pub struct Effect {
    pub seen: Time,
    pub deed: Deed,
}

#[derive(Debug, Clone)]
pub enum Deed {
    /// A relay has printed `allow`, or `ask_confirm` has answered `yes`.
    Allow { text: String },
    /// A device has taken a command for its wheels.
    Drive { device: String, text: String },
    /// A board has taken one of the short ones that teleop sends.
    Steer { device: String },
    /// A board has taken one for its servo, which only a bound strip sends.
    Turn { device: String, degrees: u8 },
}

/// A summary without a robot's warning, or the comment that holds a secret.
pub fn text_of(summary: &str) -> &str {
    summary.split_once(". WARNING").or(summary.split_once(" # ")).map_or(summary, |(text, _)| text)
}
