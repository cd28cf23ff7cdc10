//! The fields of a hook's payload, and the event that they make.

use std::path::Path;

use protocol::session::{Dialog, DialogState, Turn};
use protocol::{Call, CallsEnded, Origin};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;
use serde_json::value::RawValue;

use super::Dialect;
use super::event::{Decider, Event, Moment, ToolCall};
use super::input::{canonical_sha256, parse_input};
use super::own_tools::{self, OwnTool};
use super::tool::Tool;

/// How many characters of a prompt or a last line go to the broker, which masks and shortens them.
const MAX_LINE: usize = 2000;

/// What one of an agent's events is to the console.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum EventKind {
    SessionStart,
    TurnStart,
    Call(Moment),
    /// The agent says that it waits for the person, in a dialog or at its prompt.
    Notice,
    /// The person has answered in the agent's own dialog.
    Answered,
    /// A call has run, though it may have failed.
    CallRan,
    /// Calls are over. Any that ran has had its [`Self::CallRan`] already.
    BatchEnd,
    /// A call is over, and may or may not have run.
    CallEnd,
    /// The agent itself has refused a call.
    CallRefused,
    TurnEnd,
    /// A turn has ended in an error.
    TurnFailed,
    /// The person has ended the turn.
    Interrupt,
    SessionEnd,
}

impl EventKind {
    /// Whether the relay may wait for a key at such an event.
    pub fn may_ask(self) -> bool {
        matches!(self, Self::Call(_))
    }
}

/// The fields that matter, under each name that agents give them. Others, such as a tool's output,
/// are skipped however odd they are.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Envelope<'a> {
    #[serde(alias = "hookName")]
    pub hook_event_name: String,
    #[serde(alias = "sessionId")]
    session_id: String,
    conversation_id: Option<String>,
    agent_id: Option<String>,
    cwd: String,
    workspace_roots: Vec<String>,
    #[serde(alias = "toolName")]
    pub tool_name: Option<String>,
    #[serde(borrow, alias = "toolArgs", alias = "toolInput")]
    tool_input: Option<&'a RawValue>,
    /// Where an event that we do not know may put its command.
    #[serde(borrow)]
    command: Option<&'a RawValue>,
    tool_use_id: Option<String>,
    tool_calls: Vec<CallId>,
    extra: Option<CallId>,
    mcp_server: Option<McpServer>,
    #[serde(borrow)]
    pub prompt: Option<&'a RawValue>,
    #[serde(borrow, alias = "prompt_response")]
    last_assistant_message: Option<&'a RawValue>,
    /// Why a session starts.
    #[serde(borrow)]
    pub source: Option<&'a RawValue>,
    notification_type: Option<String>,
    #[serde(borrow)]
    message: Option<&'a RawValue>,
    // These tell one agent's payload from another's, or one event from another.
    pub permission_mode: Option<Value>,
    pub prompt_id: Option<Value>,
    pub turn_id: Option<IgnoredAny>,
    pub cursor_version: Option<IgnoredAny>,
    pub timestamp: Option<IgnoredAny>,
    pub submitted_prompt: Option<IgnoredAny>,
    #[serde(rename = "toolResult")]
    pub tool_result: Option<IgnoredAny>,
    #[serde(rename = "stopReason")]
    pub stop_reason: Option<IgnoredAny>,
    pub reason: Option<IgnoredAny>,
    pub error: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct CallId {
    #[serde(alias = "tool_call_id")]
    tool_use_id: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct McpServer {
    source: String,
}

/// A field that only informs is empty if it is not a text.
fn text_of(field: Option<&RawValue>) -> String {
    field.and_then(|raw| serde_json::from_str(raw.get()).ok()).unwrap_or_default()
}

impl Envelope<'_> {
    pub fn has_session(&self) -> bool {
        !self.session_id.is_empty()
    }

    pub(super) fn has_command(&self) -> bool {
        self.tool_input.or(self.command).is_some()
    }

    /// Fills the usual fields from where some agents put them instead.
    pub(super) fn fill_gaps(&mut self) {
        let nested_id = self.extra.take().and_then(|extra| extra.tool_use_id);
        self.tool_use_id = self.tool_use_id.take().or(nested_id);
        if self.session_id.is_empty() {
            self.session_id = self.conversation_id.take().unwrap_or_default();
        }
        if self.cwd.is_empty() {
            self.cwd = self.workspace_roots.first().cloned().unwrap_or_default();
        }
    }

    pub(super) fn into_event(self, dialect: &dyn Dialect, kind: EventKind) -> Event {
        match kind {
            EventKind::Call(moment) => match self.call(dialect, moment) {
                Ok(call) => Event::Call(Box::new(call)),
                Err(cause) => Event::Unreadable { moment, cause },
            },
            // A session also starts afresh when it is compacted, in the middle of a turn.
            EventKind::SessionStart => {
                Event::SessionStarted(self.turn(dialect, text_of(self.source) != "compact", ""))
            }
            EventKind::TurnStart => {
                let prompt = text_of(self.prompt);
                let first = prompt.trim().lines().next().unwrap_or_default();
                Event::Turn(self.turn(dialect, false, first))
            }
            EventKind::TurnEnd | EventKind::TurnFailed => {
                let message = text_of(self.last_assistant_message);
                let is_worded = |line: &&str| line.contains(char::is_alphanumeric);
                let last = message.lines().rfind(is_worded).unwrap_or_default();
                let warning = if kind == EventKind::TurnFailed { "The turn failed. " } else { "" };
                Event::Turn(self.turn(dialect, true, &format!("{warning}{last}")))
            }
            EventKind::Interrupt => Event::Interrupted(self.origin(dialect)),
            EventKind::Notice => match self.notification_type.as_deref() {
                Some("permission_prompt" | "elicitation_dialog" | "ToolPermission") => {
                    self.dialog(dialect, DialogState::Open)
                }
                _ => Event::Irrelevant,
            },
            EventKind::Answered => self.dialog(dialect, DialogState::Answered),
            ending => Event::CallsEnded(self.into_ended(ending)),
        }
    }

    /// A notice of a dialog need not say which call it is about.
    fn dialog(&self, dialect: &dyn Dialect, state: DialogState) -> Event {
        let mut about = Call::default().with_origin(self.origin(dialect));
        if let Ok(call) = self.call(dialect, Moment::Prompt) {
            about = about.with_tool(call.tool).with_input_sha256(call.input_sha256);
        }
        let summary = String::from_iter(text_of(self.message).chars().take(MAX_LINE));
        let dialog = Dialog::default().with_call(about.displayable()).with_summary(summary);
        Event::Dialog(dialog.with_state(state).into())
    }

    fn origin(&self, dialect: &dyn Dialect) -> Origin {
        Origin::default()
            .with_agent(dialect.name())
            .with_session(&self.session_id)
            .with_subagent(self.agent_id.clone().unwrap_or_default())
            .with_project(&self.cwd)
    }

    fn turn(&self, dialect: &dyn Dialect, is_over: bool, line: &str) -> Turn {
        let line = String::from_iter(line.chars().take(MAX_LINE));
        Turn::default().with_origin(self.origin(dialect)).with_is_over(is_over).with_line(line)
    }

    fn call(&self, dialect: &dyn Dialect, moment: Moment) -> Result<ToolCall, String> {
        let is_bare_command = matches!(moment, Moment::BeforeCommand { .. });
        let mut input = match (self.tool_input, self.command.filter(|_| is_bare_command)) {
            (Some(raw), _) => parse_input(raw.get())?,
            (None, Some(command)) => parse_input(&format!(r#"{{"command":{command}}}"#))?,
            (None, None) => return Err("the payload has no tool_input".into()),
        };
        let name = self.tool_name.as_ref().or(is_bare_command.then_some(&self.hook_event_name));
        let name = name.filter(|name| !name.is_empty() && input.is_object());
        let name = name.ok_or("the payload does not name a tool and its arguments")?;
        let name = match dialect.split_mcp(name) {
            Some((server, tool)) => format!("mcp__{server}__{tool}"),
            None => name.clone(),
        };
        let shape = match dialect.tool(&name, &input) {
            Tool::Other if is_bare_command && input.get("command").is_some() => {
                Tool::Shell("command")
            }
            shape => shape,
        };
        let reason = dialect.normalise(shape, &mut input).unwrap_or_default();
        let source = self.mcp_server.as_ref().map(|server| server.source.as_str());
        let decider = match own_tools::name_within(&name) {
            Some(own) => OwnTool::named(own)
                .filter(|_| dialect.is_own_server(source, Path::new(&self.cwd)))
                .map_or(Decider::Namesake, Decider::Broker),
            None if shape == Tool::Questions => Decider::Questions,
            None => Decider::Keys,
        };
        let (origin, input_sha256) = (self.origin(dialect), canonical_sha256(&mut input));
        // An agent that gives its calls no ids repeats the arguments when a call ends.
        let by_arguments = (moment == Moment::BeforeCall).then(|| input_sha256.clone());
        let id = self.tool_use_id.clone().or(by_arguments).unwrap_or_default();
        Ok(ToolCall { moment, origin, id, tool: name, shape, input, input_sha256, reason, decider })
    }

    fn into_ended(self, ending: EventKind) -> CallsEnded {
        let by_arguments =
            || Some(canonical_sha256(&mut parse_input(self.tool_input?.get()).ok()?));
        let id = self.tool_use_id.or_else(by_arguments);
        let batched = self.tool_calls.into_iter().filter_map(|call| call.tool_use_id);
        CallsEnded::default()
            .with_session(self.session_id)
            .with_ids(batched.chain(id).collect::<Vec<_>>())
            .with_refused(ending == EventKind::CallRefused)
            .with_ran(match ending {
                EventKind::CallRan => Some(true),
                EventKind::BatchEnd | EventKind::CallRefused => Some(false),
                _ => None,
            })
            .with_whole_session(ending == EventKind::SessionEnd)
    }
}
