//! Compiles, flashes and erases boards. Internal to midi-agent-console: it may change at any time.
//!
//! Everything here blocks, and none of it asks the person: the guards belong to its callers.

mod build;
mod chip;
mod os;
pub mod ports;
mod programs;
mod project;
mod run;
mod step;
mod toolchains;

pub use build::{Build, Diagnostic, Sizes};
pub use programs::Programs;
pub use project::{COMPILE_TIMEOUT, FLASH_TIMEOUT, Project, check_port};
pub use run::Watch;
pub use toolchains::{Installation, installations};

/// A path that may come from outside, safe to show.
fn shown(path: &std::path::Path) -> String {
    protocol::text::line(&path.to_string_lossy(), 300)
}
