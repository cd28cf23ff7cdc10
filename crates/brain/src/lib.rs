//! A model plans, the person approves each step, and a journal sees that none is ever repeated.
//!
//! This crate is internal to midi-agent-console, and may change in any release.
//!
//! `pilot` is the loop, with no I/O and no clock. It passes milestones, which the journal, the
//! trace and the narration each put in their own form. `shell` connects all of these.

mod conversation;
mod ids;
pub mod journal;
mod milestone;
mod model;
mod narration;
mod pilot;
mod shell;
mod status;
mod tools;
mod trace;

pub use milestone::PLAN;
pub use model::{Model, ModelOptions};
pub use narration::pairs;
pub use pilot::Budgets;
pub use shell::{Audience, Setup, Summary, Work, run};
pub use status::{RunStatus, StepState};
pub use tools::{MAX_MS, MAX_SPEED};
