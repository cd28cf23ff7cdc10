//! The brain: a model plans, the person approves each step, and a journal sees that no step is ever
//! repeated, even after a crash. It is internal, and may change in any release.
//!
//! As in the broker, `machine` makes every decision, with no I/O and no clock, and `engine`
//! connects it to the broker, the model's server and the disk. [`run`] is the way in.
//!
//! One step goes like this. The model proposes `drive`, and `tools` checks the arguments. The broker
//! asks the person. After the yes, the journal records that the step is being sent, and only then
//! does it go to the device. A run that is resumed therefore knows which step may have happened.
//!
//! The machine reports each of these as a `Milestone`, which the [`journal`], the `trace` and the
//! `narration` each put in their own form.

mod conversation;
mod engine;
mod ids;
pub mod journal;
mod machine;
mod milestone;
mod model;
mod narration;
mod sight;
mod status;
mod tools;
mod trace;

pub use engine::{Setup, Summary, Watcher, Work, run};
pub use machine::Budgets;
pub use milestone::PLAN;
pub use model::{Model, ModelOptions};
pub use narration::pairs;
pub use status::{RunStatus, StepState};
pub use tools::{MAX_MS, MAX_SPEED};
