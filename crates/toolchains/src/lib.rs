//! Compiles, flashes and erases boards. Internal to midi-agent-console: it may change at any time.
//!
//! **Everything here blocks, and none of it asks the person**: the guards belong to its callers.
//!
//! | module | job |
//! |---|---|
//! | `project` | the entry point: [`Project::detect`], and then compile, flash or erase |
//! | `toolchains` | one module each, which recognises a project and describes commands |
//! | `step`, `chip`, `programs` | a command, the chip makers' flashers, and where programs are |
//! | `run` | runs a command until it ends, times out or is cancelled |
//! | `build` | reads errors and sizes from a compiler's output |
//! | [`ports`] | lists serial ports, and reads what a board prints |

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
