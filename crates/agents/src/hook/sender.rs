//! Reads a payload in the dialect of the agent that sent it. Some agents run the hooks of others.

use std::fmt;

use serde::Deserializer;
use serde::de::{IgnoredAny, MapAccess, Visitor};

use super::Dialect;
use super::envelope::{Envelope, EventKind};
use super::event::{Event, Moment};
use super::foreign::{self, Foreign};

/// An event, and the dialect of the agent that really sent it.
pub type Heard = (&'static dyn Dialect, Event);

/// The event in a payload for the hook of `named`. One that may be a call, but cannot be understood,
/// is `Unreadable`.
pub fn read(named: &'static dyn Dialect, bytes: &[u8]) -> Heard {
    let mut envelope: Envelope = match serde_json::from_slice(bytes) {
        Ok(envelope) if bytes.trim_ascii_start().starts_with(b"{") => envelope,
        Ok(_) => return read_damaged(named, bytes, "the payload is not a JSON object".into()),
        Err(error) => return read_damaged(named, bytes, format!("bad JSON: {error}")),
    };
    envelope.fill_gaps();
    let has_command = envelope.has_command();
    let kind = |dialect: &dyn Dialect| event_kind(dialect, dialect.event(&envelope), has_command);
    let is_foreign = match kind(named) {
        Some(EventKind::Call(Moment::BeforeCommand { event })) if is_foreign(event) => true,
        Some(EventKind::Call(_)) => !named.recognises(&envelope),
        _ => false,
    };
    let stranger = Foreign::known_by(&envelope).or(is_foreign.then(|| Foreign::other(&envelope)));
    let dialect = stranger.map_or(named, |stranger| stranger);
    match kind(dialect) {
        Some(kind) => (dialect, envelope.into_event(dialect, kind)),
        None if envelope.hook_event_name.is_empty() => {
            read_damaged(named, bytes, "the payload names no event".into())
        }
        None => (dialect, Event::Irrelevant),
    }
}

/// What little can be told from a payload that is not to be acted on, because of `cause`.
pub fn read_damaged(named: &'static dyn Dialect, bytes: &[u8], cause: String) -> Heard {
    let mut outline = Outline::default();
    let _ = serde_json::Deserializer::from_slice(bytes).deserialize_map(&mut outline);
    let Outline { event, has_command } = outline;
    if event.is_empty() {
        return (named, Event::Unreadable { moment: Moment::BeforeCall, cause });
    }
    let is_its_own = named.events().iter().any(|(name, _)| *name == event);
    let dialect = if is_its_own || !is_foreign(&event) { named } else { &foreign::OTHER };
    match event_kind(dialect, &event, has_command) {
        Some(EventKind::Call(moment)) => (dialect, Event::Unreadable { moment, cause }),
        _ => (dialect, Event::Irrelevant),
    }
}

/// Agents gain events, so one that we do not know is taken to be about to run its command.
fn event_kind(dialect: &dyn Dialect, event: &str, has_command: bool) -> Option<EventKind> {
    let known = dialect.events().iter().find(|(name, _)| *name == event);
    known.map(|(_, kind)| *kind).or_else(|| {
        // The relay handles one event and exits, so the leak is of one name.
        has_command
            .then(|| EventKind::Call(Moment::BeforeCommand { event: event.to_owned().leak() }))
    })
}

/// Whether an event that an agent's dialect does not list is another agent's, and not just new.
fn is_foreign(event: &str) -> bool {
    !event.starts_with(char::is_uppercase)
        || ["PreToolUse", "PermissionRequest", "BeforeTool"].contains(&event)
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
