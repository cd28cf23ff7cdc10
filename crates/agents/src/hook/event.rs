//! What agents say and are told, in no agent's dialect.

use protocol::session::{Dialog, Turn};
use protocol::{CallsEnded, Origin};
use serde_json::Value;

use super::own_tools::OwnTool;
use super::question::Answered;
use super::tool::Tool;

/// What a hook call is about.
pub enum Event {
    SessionStarted(Turn),
    Turn(Turn),
    /// The person has ended the turn.
    Interrupted(Origin),
    Call(Box<ToolCall>),
    /// The agent's own dialog has opened, or been answered.
    Dialog(Box<Dialog>),
    CallsEnded(CallsEnded),
    /// Perhaps a tool call, but it cannot be judged.
    Unreadable {
        moment: Moment,
        cause: String,
    },
    Irrelevant,
}

impl Event {
    /// The moment at which the agent waits for a reply, if it does.
    pub fn moment(&self) -> Option<Moment> {
        match self {
            Self::Call(call) => Some(call.moment),
            Self::Unreadable { moment, .. } => Some(*moment),
            _ => None,
        }
    }
}

/// When the agent consults the relay about a call.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Moment {
    /// Before every call, whether or not the agent would ask the person.
    BeforeCall,
    /// Before a command that is no tool call, such as one in a skill's text. The agent can only be
    /// told to refuse it, in a reply that names this `event`.
    BeforeCommand { event: &'static str },
    /// As the agent raises its own prompt.
    Prompt,
}

/// A tool that an agent wants to use.
pub struct ToolCall {
    pub moment: Moment,
    pub origin: Origin,
    /// The agent's id for the call. A prompt has none.
    pub id: String,
    pub tool: String,
    pub shape: Tool,
    /// The tool's arguments, with keys sorted.
    pub input: Value,
    pub input_sha256: String,
    /// Why the agent says that it asks.
    pub reason: String,
    pub decider: Decider,
}

/// Who decides on a call.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Decider {
    /// The person, with a key.
    Keys,
    /// The person, even if the agent would not ask. The tool's server has our name, which `setup`
    /// tells agents to allow, but it is not known to be ours.
    Namesake,
    /// The agent's own dialog, unless the person wants to answer its questions with white keys.
    Questions,
    /// The broker, once the call reaches it.
    Broker(OwnTool),
}

/// What the agent is told. Each text is a reason, for the model or the person.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Reply {
    NoOpinion,
    Allow,
    /// The answers to the agent's own questions.
    Answers(Vec<Answered>),
    Deny(String),
    /// Deny, and end the turn.
    Stop(String),
    /// The call must not run unless the person approves it some other way.
    Unanswered(String),
}
