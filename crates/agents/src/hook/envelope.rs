//! Reads a hook's payload into an event.

use std::fmt;
use std::path::Path;

use protocol::session::Turn;
use protocol::{CallsEnded, Origin};
use serde::de::{IgnoredAny, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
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

/// The fields that matter. Others, such as a tool's output, are skipped however odd they are.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Envelope<'a> {
    hook_event_name: String,
    session_id: String,
    agent_id: Option<String>,
    cwd: String,
    tool_name: Option<String>,
    #[serde(borrow)]
    tool_input: Option<&'a RawValue>,
    /// Where an event that we do not know may put its command.
    #[serde(borrow)]
    command: Option<&'a RawValue>,
    tool_use_id: Option<String>,
    tool_calls: Vec<CallId>,
    extra: Option<CallId>,
    mcp_server: Option<McpServer>,
    #[serde(borrow)]
    prompt: Option<&'a RawValue>,
    #[serde(borrow)]
    last_assistant_message: Option<&'a RawValue>,
    /// Why a session starts.
    #[serde(borrow)]
    source: Option<&'a RawValue>,
    // These tell one agent's payload from another's.
    pub prompt_id: Option<IgnoredAny>,
    pub permission_mode: Option<IgnoredAny>,
    pub turn_id: Option<IgnoredAny>,
    pub cursor_version: Option<IgnoredAny>,
    pub timestamp: Option<IgnoredAny>,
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

/// The event in a payload. One that may be a call, but cannot be understood, is `Unreadable`.
pub fn read(dialect: &dyn Dialect, bytes: &[u8]) -> Event {
    let mut envelope: Envelope = match serde_json::from_slice(bytes) {
        Ok(envelope) if bytes.trim_ascii_start().starts_with(b"{") => envelope,
        Ok(_) => return read_damaged(dialect, bytes, "the payload is not a JSON object".into()),
        Err(error) => return read_damaged(dialect, bytes, format!("bad JSON: {error}")),
    };
    let nested_id = envelope.extra.take().and_then(|extra| extra.tool_use_id);
    envelope.tool_use_id = envelope.tool_use_id.take().or(nested_id);
    let has_command = envelope.tool_input.or(envelope.command).is_some();
    match event_kind(dialect, &envelope.hook_event_name, has_command) {
        Some(EventKind::Call(moment)) => match envelope.into_call(dialect, moment) {
            Ok(call) => Event::Call(Box::new(call)),
            Err(cause) => Event::Unreadable { moment, cause },
        },
        Some(EventKind::SessionStart) => {
            // A session also starts afresh when it is compacted, in the middle of a turn.
            Event::SessionStarted(envelope.turn(dialect, text_of(envelope.source) != "compact", ""))
        }
        Some(EventKind::TurnStart) => {
            let prompt = text_of(envelope.prompt);
            Event::Turn(envelope.turn(
                dialect,
                false,
                prompt.trim().lines().next().unwrap_or_default(),
            ))
        }
        Some(kind @ (EventKind::TurnEnd | EventKind::TurnFailed)) => {
            let message = text_of(envelope.last_assistant_message);
            let is_worded = |line: &&str| line.contains(char::is_alphanumeric);
            let last = message.lines().rfind(is_worded).unwrap_or_default();
            let warning = if kind == EventKind::TurnFailed { "The turn failed. " } else { "" };
            Event::Turn(envelope.turn(dialect, true, &format!("{warning}{last}")))
        }
        Some(EventKind::Interrupt) => Event::Interrupted(envelope.origin(dialect)),
        Some(ending) => Event::CallsEnded(envelope.into_ended(ending)),
        None => read_damaged(dialect, bytes, not_from(dialect)),
    }
}

/// What little can be told from a payload that is not to be acted on, because of `cause`.
pub fn read_damaged(dialect: &dyn Dialect, bytes: &[u8], cause: String) -> Event {
    let mut outline = Outline::default();
    let _ = serde_json::Deserializer::from_slice(bytes).deserialize_map(&mut outline);
    match event_kind(dialect, &outline.event, outline.has_command) {
        Some(EventKind::Call(moment)) => Event::Unreadable { moment, cause },
        None if may_be_foreign_call(&outline.event) => {
            Event::Unreadable { moment: Moment::BeforeCall, cause }
        }
        _ => Event::Irrelevant,
    }
}

/// Agents gain events, so one that we do not know is taken to be about to run its command.
fn event_kind(dialect: &dyn Dialect, event: &str, has_command: bool) -> Option<EventKind> {
    let known = dialect.events().iter().find(|(name, _)| *name == event);
    known.map(|(_, kind)| *kind).or_else(|| {
        // The relay handles one event and exits, so the leak is of one name.
        (has_command && !may_be_foreign_call(event))
            .then(|| EventKind::Call(Moment::BeforeCommand { event: event.to_owned().leak() }))
    })
}

/// An event whose name is missing, or in another agent's style, may be about to run a tool.
fn may_be_foreign_call(event: &str) -> bool {
    !event.starts_with(char::is_uppercase)
        || ["PreToolUse", "PermissionRequest", "BeforeTool"].contains(&event)
}

/// A field that only informs is empty if it is not a text.
fn text_of(field: Option<&RawValue>) -> String {
    field.and_then(|raw| serde_json::from_str(raw.get()).ok()).unwrap_or_default()
}

fn not_from(dialect: &dyn Dialect) -> String {
    format!("the payload is not from {}", dialect.name())
}

impl Envelope<'_> {
    pub fn has_session(&self) -> bool {
        !self.session_id.is_empty()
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

    fn into_call(mut self, dialect: &dyn Dialect, moment: Moment) -> Result<ToolCall, String> {
        if !dialect.recognises(&self) {
            return Err(not_from(dialect));
        }
        let is_bare_command = matches!(moment, Moment::BeforeCommand { .. });
        let mut wrapped = None;
        if is_bare_command {
            self.tool_name.get_or_insert_with(|| self.hook_event_name.clone());
            let wrap = |command| RawValue::from_string(format!(r#"{{"command":{command}}}"#)).ok();
            wrapped = self.command.and_then(wrap);
        }
        let raw = self.tool_input.or(wrapped.as_deref()).ok_or("the payload has no tool_input")?;
        let mut input = parse_input(raw.get())?;
        let origin = self.origin(dialect);
        let name = self.tool_name.filter(|name| !name.is_empty() && input.is_object());
        let name = name.ok_or("the payload does not name a tool and its arguments")?;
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
        let (id, input_sha256) =
            (self.tool_use_id.unwrap_or_default(), canonical_sha256(&mut input));
        Ok(ToolCall { moment, origin, id, tool: name, shape, input, input_sha256, reason, decider })
    }

    fn into_ended(self, ending: EventKind) -> CallsEnded {
        let batched = self.tool_calls.into_iter().filter_map(|call| call.tool_use_id);
        CallsEnded::default()
            .with_session(self.session_id)
            .with_ids(batched.chain(self.tool_use_id).collect::<Vec<_>>())
            .with_refused(ending == EventKind::CallRefused)
            .with_ran(match ending {
                EventKind::CallRan => Some(true),
                EventKind::BatchEnd | EventKind::CallRefused => Some(false),
                _ => None,
            })
            .with_whole_session(ending == EventKind::SessionEnd)
    }
}

/// What a payload shows before it breaks off.
#[derive(Default)]
struct Outline {
    event: String,
    has_command: bool,
}

impl<'de> Visitor<'de> for &mut Outline {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<(), A::Error> {
        while let Some(key) = fields.next_key::<String>()? {
            self.has_command |= key == "tool_input" || key == "command";
            if key == "hook_event_name" && self.event.is_empty() {
                self.event = fields.next_value()?;
            } else {
                fields.next_value::<IgnoredAny>()?;
            }
        }
        Ok(())
    }
}
