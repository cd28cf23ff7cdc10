//! Each agent's own words. A dialect translates in and out, and holds no policy.
//!
//! All of them send much the same `envelope`, and have tools of the same few shapes (`tool`).

mod claude;
mod codex;
mod dsh;
mod envelope;
mod hermes;
mod installed;
mod namesakes;
mod tool;

use std::path::Path;
use std::time::Duration;

use serde_json::Value;

use crate::event::{Moment, Reply, ToolCall};
use crate::questions::Question;
use envelope::{Envelope, Occasion};
pub use envelope::{read, read_damaged};
pub use installed::{codex_runs_hook_for, snake_case};
pub use tool::Tool;

/// Every dialect. The first also words the reply when the command line names none.
pub const ALL: &[&dyn Dialect] = &[&claude::Claude, &codex::Codex, &dsh::Dsh, &hermes::Hermes];

pub trait Dialect: Sync {
    /// The agent's name on the command line, in settings and in requests.
    fn name(&self) -> &'static str;

    /// What each of the agent's events is to the console. Another matters only if it carries a
    /// command.
    fn events(&self) -> &'static [(&'static str, Occasion)];

    /// Whether a call came from this agent. Others load its hooks too, and read replies differently.
    fn recognises(&self, envelope: &Envelope<'_>) -> bool;

    /// Whether the MCP server that has our name comes from the person's own settings. A repository
    /// can give that name to any program. `source` is the agent's account of where it came from.
    fn is_own_server(&self, source: Option<&str>, cwd: &Path) -> bool;

    /// The shape of one of the agent's own tools.
    fn tool(&self, name: &str, input: &Value) -> Tool;

    /// Takes out what differs between a call's input before it runs and at its prompt.
    fn tidy(&self, _tool: Tool, _input: &mut Value) {}

    /// Whether the agent can be made to ask the person itself, before a call.
    fn can_ask(&self) -> bool;

    /// How long an ordinary prompt waits for a key, if not as long as any other request.
    fn prompt_timeout(&self) -> Option<Duration> {
        None
    }

    /// The questions in a call of [`Tool::Questions`].
    fn questions(&self, _call: &ToolCall) -> Vec<Question> {
        Vec::new()
    }

    /// What to print, if anything.
    fn write(&self, moment: Moment, reply: &Reply, call: Option<&ToolCall>) -> Option<Value>;

    /// What to print as a session starts, for the agent to show `text` to the person.
    fn warning(&self, _text: &str) -> Option<Value> {
        None
    }

    /// Whether the agent runs a hook for `event` that `midi-console setup` installed.
    fn is_set_up_for(&self, _event: &str) -> bool {
        false
    }

    /// The agent's own dialog for the call, if it shows one while the hook waits.
    fn watch_dialog(&self, _call: &ToolCall) -> Option<Box<dyn Dialog>> {
        None
    }
}

/// A prompt on the agent's own screen.
pub trait Dialog {
    /// Whether the person has answered there. It is asked several times a second.
    fn was_answered(&mut self) -> bool;
}
