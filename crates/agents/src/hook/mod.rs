//! What passes between an agent and the relay at each hook call.
//!
//! All agents send much the same JSON, and have tools of the same few shapes ([`Tool`]). [`read`]
//! turns that payload into an [`Event`], with the help of the agent's [`Dialect`]. The relay decides
//! on a [`Reply`], and [`Dialect::write`] puts it in the agent's words.

mod envelope;
mod event;
mod foreign;
pub(crate) mod input;
pub(crate) mod installed;
pub(crate) mod own_tools;
mod question;
pub(crate) mod replies;
mod sender;
mod tool;

use std::path::Path;
use std::time::Duration;

use serde_json::Value;

use crate::folder::Protected;
pub use envelope::{Envelope, EventKind};
pub use event::{Decider, Event, Moment, Reply, ToolCall};
pub use own_tools::OwnTool;
pub use question::{Answered, Choice, Question};
pub use sender::{Heard, read, read_damaged};
pub use tool::{Change, Description, Edit, Harm, Tool};

/// How an agent shows among the machine's processes.
#[derive(Debug, Clone, Copy)]
pub struct Signature {
    /// Part of its program's path, for when that is not named after the agent.
    pub package: &'static str,
    /// The environment variable in which its commands get the session's id.
    pub session_variable: Option<&'static str>,
}

/// The part of an agent that is needed at each tool call.
pub trait Dialect: Sync {
    /// The agent's command, and its name to the relay, in settings and in requests.
    fn name(&self) -> &'static str;

    /// What each of the agent's events is to the console. `setup` installs a hook for each, in this
    /// order. An event that is not listed matters only if it carries a command.
    fn events(&self) -> &'static [(&'static str, EventKind)];

    /// The name of the event in a payload.
    fn event<'a>(&self, envelope: &'a Envelope<'_>) -> &'a str {
        &envelope.hook_event_name
    }

    /// The agent's files that need a hold. It has no default, so that no agent goes unprotected.
    fn protected(&self) -> Protected;

    /// How the emergency stop finds the agent, and so its commands.
    fn signature(&self) -> Signature;

    /// Whether a call came from this agent. Others load its hooks too, and read replies differently.
    fn recognises(&self, envelope: &Envelope<'_>) -> bool;

    /// Whether the MCP server that has our name comes from the person's own settings. A repository
    /// can give that name to any program. `source` is the agent's account of where it came from.
    fn is_own_server(&self, source: Option<&str>, cwd: &Path) -> bool;

    /// The server and the tool in an MCP tool's name, unless that is `mcp__SERVER__TOOL` already.
    fn split_mcp<'a>(&self, _name: &'a str) -> Option<(&'a str, &'a str)> {
        None
    }

    /// The shape of one of the agent's own tools.
    fn tool(&self, name: &str, input: &Value) -> Tool;

    /// Takes out what differs between a call's input before it runs and at its prompt. If that
    /// is the agent's reason for asking, it is returned.
    fn normalise(&self, _tool: Tool, _input: &mut Value) -> Option<String> {
        None
    }

    /// Whether the agent can be made to ask the person itself, before a call.
    fn can_ask(&self) -> bool;

    /// Whether a call of [`Tool::Questions`] goes to the person without raising a prompt's hook.
    fn asks_with_no_prompt(&self) -> bool {
        false
    }

    /// Whether [`Reply::Stop`] ends the agent's turn.
    fn can_end_turn(&self) -> bool {
        false
    }

    /// Whether the agent's own dialog for the call is open while the hook waits.
    fn shows_dialog(&self, _call: &ToolCall) -> bool {
        false
    }

    /// Whether the agent raises its prompt first, and only then the hook before the call.
    fn prompts_first(&self) -> bool {
        false
    }

    /// The longest that the relay may take, for an agent that then runs the call whatever the hook's
    /// timeout says.
    fn longest_wait(&self) -> Option<Duration> {
        None
    }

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

    /// What to print as a session starts, to give the person a `warning` and the model some `context`.
    fn at_start(&self, _warning: Option<&str>, _context: Option<&str>) -> Option<Value> {
        None
    }

    /// Whether the agent runs a hook for `event` that `midi-console setup` installed.
    ///
    /// The plugin's hook then stands aside, so that one call needs one gesture. Any doubt counts as
    /// no: asking twice is better than not asking.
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
    /// It is called several times a second.
    fn look(&mut self) -> Seen;
}

/// What a look at a [`Dialog`] shows.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Seen {
    Nothing,
    Open,
    Answered,
}
