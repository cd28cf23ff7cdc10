//! Real agents, driven by a scripted model and cut off from every network.
//!
//! An agent is one module that prepares its settings and command line, and one that speaks its
//! model's API. The script, the model's server and the sandbox are shared.

mod anthropic;
mod chat;
mod claude;
mod codex;
mod dsh;
mod gemini;
mod hermes;
mod model;
mod responses;
pub(super) mod sandbox;
mod script;
mod table;

pub use claude::{Claude, Headless, Interactive};
pub use codex::{Codex, CodexRun, CodexTerminal};
pub use dsh::{Dsh, DshSession};
pub use hermes::Hermes;
pub use model::Model;
pub use script::{Script, ToolCall, ToolResult};
pub use table::{COPILOT, GEMINI, OPENCODE, PI, Pinned, QWEN};
