//! A question for the person.

use std::fmt;
use std::time::Duration;

use derive_setters::Setters;
use serde::{Deserialize, Serialize};

use crate::{Scale, text};

/// Names a request for as long as the broker runs.
#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize,
)]
#[expect(clippy::exhaustive_structs, reason = "it is only a number")]
pub struct RequestId(pub u64);

impl fmt::Display for RequestId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// Something for the person to approve, or to choose between.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, Setters)]
#[setters(prefix = "with_", into, strip_option)]
#[non_exhaustive]
pub struct Request {
    /// Who asks.
    #[serde(default)]
    pub origin: Origin,
    /// The agent's tool, such as `Bash`.
    #[serde(default)]
    pub tool: String,
    /// What is to be approved: the whole command, the file's path, or the question.
    pub summary: String,
    /// What else the person should see, such as a file's new content. It is not logged.
    #[serde(default)]
    pub detail: String,
    /// The agent's own reason for the call, which nobody has checked. It is not logged.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub agent_says: String,
    /// Present when a yes needs a hold.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub danger: Option<Danger>,
    /// What a hold also allows for the rest of the session.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rule: Option<Rule>,
    /// One to seven options make this a choice.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub options: Vec<String>,
    /// Makes this a number, which a strip or knob sets and a tap confirms.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub scale: Option<Scale>,
    /// Makes this a wait for any one key.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub any_note: bool,
    /// SHA-256, in hex, of the whole input, of which `summary` and `detail` may be excerpts.
    #[serde(default)]
    pub input_sha256: String,
    /// Where in an agent's tool call this is asked, if in one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stage: Option<Stage>,
    /// How long to wait, counted from arrival. The default is [`Request::DEFAULT_TIMEOUT`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[setters(skip)]
    pub timeout_ms: Option<u64>,
    /// How long to wait once it is at the front, within `timeout_ms`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub wait_ms: Option<u64>,
    /// The agent shows its own dialog meanwhile, so waiting holds nothing up.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub beside_dialog: bool,
    /// The agent raises its prompt first, so a yes there also answers the request before the call.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub prompt_is_first: bool,
}

impl Request {
    /// How long a request waits unless it says otherwise.
    pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(110);
    /// The longest that a request may wait.
    pub const LONGEST_TIMEOUT: Duration = Duration::from_secs(24 * 60 * 60);
    /// The most bytes of `summary`, and of `detail`, that are shown whole.
    pub const MAX_TEXT: usize = 32 * 1024;
    /// The most options in a choice: one for each white key of an octave.
    pub const MAX_OPTIONS: usize = 7;
    const MAX_LABEL: usize = 256;
    const MAX_NOTE: usize = 1024;

    /// A question that a tap answers.
    pub fn new(agent: impl Into<String>, summary: impl Into<String>) -> Self {
        Self::default().with_origin(Origin::default().with_agent(agent)).with_summary(summary)
    }

    /// Sets how long to wait.
    #[must_use]
    pub fn with_timeout(mut self, timeout: Duration) -> Self {
        self.timeout_ms = Some(timeout.as_millis().try_into().unwrap_or(u64::MAX));
        self
    }

    /// How long the broker lets this wait.
    pub fn timeout(&self) -> Duration {
        self.timeout_ms
            .map_or(Self::DEFAULT_TIMEOUT, Duration::from_millis)
            .min(Self::LONGEST_TIMEOUT)
    }

    /// Whether a yes is a tap or a hold.
    pub fn risk(&self) -> Risk {
        if self.danger.is_some() { Risk::Dangerous } else { Risk::Normal }
    }

    /// Whether its danger is of the worst sort.
    pub fn is_grave(&self) -> bool {
        self.danger.as_ref().is_some_and(|danger| danger.grave)
    }

    /// Why the broker would refuse it, if it would.
    pub fn mistake(&self) -> Option<&'static str> {
        let kinds =
            [self.danger.is_some(), !self.options.is_empty(), self.scale.is_some(), self.any_note];
        if kinds.into_iter().filter(|is| *is).count() > 1 {
            Some("give only one of danger, options, scale and any_note; ask twice if you need two")
        } else if self.options.len() > Self::MAX_OPTIONS {
            Some("a choice has at most 7 options")
        } else {
            self.scale.as_ref().and_then(Scale::mistake)
        }
    }

    /// The tool call that this asks about, if any.
    #[doc(hidden)]
    pub fn call(&self) -> Option<Call> {
        let id = match self.stage.as_ref()? {
            Stage::BeforeCall { id } => id.clone(),
            Stage::Prompt => String::new(),
            Stage::Unknown => return None,
        };
        let Self { origin, tool, input_sha256, .. } = self;
        Some(Call {
            origin: origin.clone(),
            tool: tool.clone(),
            input_sha256: input_sha256.clone(),
            id,
        })
    }

    /// Makes every text safe to show and short enough to send, marking each cut.
    ///
    /// Clients do this when they ask and the broker does it again; the second time changes nothing.
    #[must_use]
    pub fn displayable(mut self) -> Self {
        self.origin.bound();
        for label in [&mut self.tool, &mut self.input_sha256] {
            bound_label(label);
        }
        if let Some(scale) = &mut self.scale {
            bound_label(&mut scale.unit);
        }
        if let Some(Stage::BeforeCall { id }) = &mut self.stage {
            bound_label(id);
        }
        for long in [&mut self.summary, &mut self.detail] {
            *long = text::block(long, Self::MAX_TEXT);
        }
        self.agent_says = text::line(&self.agent_says, Self::MAX_NOTE);
        self.danger = self.danger.map(Danger::displayable);
        // Two rules could read the same once cut or escaped, so such a rule is not offered.
        self.rule.take_if(|rule| {
            rule.covers.trim().is_empty() || text::line(&rule.covers, Self::MAX_NOTE) != rule.covers
        });
        for option in &mut self.options {
            *option = text::line(option, Self::MAX_NOTE);
        }
        self
    }
}

fn bound_label(label: &mut String) {
    *label = text::line(label, Request::MAX_LABEL);
}

/// Who a request says it is from. The broker cannot check any of it.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, Setters)]
#[setters(prefix = "with_", into)]
#[serde(default)]
#[non_exhaustive]
pub struct Origin {
    /// The agent or program, such as `claude`.
    pub agent: String,
    /// The agent's session id.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub session: String,
    /// The subagent's id, when one asks.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub subagent: String,
    /// The folder that the agent works in.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub project: String,
    /// The machine that it says it is on. Clients fill this in when they use a forwarded socket.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub machine: String,
    /// The OpenTelemetry trace that it belongs to, in hex.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub trace_id: String,
}

impl Origin {
    /// Whether the two are one session. Its hooks and its MCP client may name the agent differently.
    pub fn is_same_session(&self, other: &Self) -> bool {
        (&self.session, &self.machine) == (&other.session, &other.machine)
            && (!self.session.is_empty() || self.agent == other.agent)
    }

    /// The project's own folder name, or else the agent, with any machine: `shop@box`.
    pub fn place(&self) -> String {
        let folder = self.project.rsplit(['/', '\\']).find(|name| !name.is_empty());
        let at = if self.machine.is_empty() { "" } else { "@" };
        format!("{}{at}{}", folder.unwrap_or(&self.agent), self.machine)
    }

    /// Bounds each text as [`Request::displayable`] does.
    #[doc(hidden)]
    #[must_use]
    pub fn displayable(mut self) -> Self {
        self.bound();
        self
    }

    fn bound(&mut self) {
        for label in [&mut self.agent, &mut self.session, &mut self.subagent, &mut self.project] {
            bound_label(label);
        }
        for short in [&mut self.machine, &mut self.trace_id] {
            *short = text::line(short, 64);
        }
    }
}

/// A sort of call that one hold can allow for the rest of a session.
///
/// A hold for a request that shows a rule grants it. The broker then answers that session's later
/// requests with the same rule itself, until the session ends, there is an emergency stop, or the
/// grant is revoked.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, Setters)]
#[setters(prefix = "with_", into)]
#[serde(default)]
#[non_exhaustive]
pub struct Rule {
    /// The calls, in words for the person. Rules are compared by this text alone, so that a grant
    /// is bound to nothing that the person did not see.
    pub covers: String,
    /// This call does nothing else, so the grant is a yes to it. Otherwise the grant only lifts
    /// the hold: see [`Outcome::Lifted`](crate::Outcome::Lifted).
    pub whole_call: bool,
}

/// Why a request needs a hold.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, Setters)]
#[setters(prefix = "with_", into)]
#[serde(default)]
#[non_exhaustive]
pub struct Danger {
    /// A short name for the kind of danger, such as `git-push`.
    pub kind: String,
    /// The reason in plain words.
    pub reason: String,
    /// The part of the call that is dangerous.
    pub part: String,
    /// What would be lost, where that is known. It counts all of the call's dangers.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub loss: String,
    /// It is of the worst sort, such as wiping a disk, and looks and sounds different.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub grave: bool,
    /// Whether the loss can be taken back, in words that start with "can be undone" or "cannot be
    /// undone". It is empty if the call destroys nothing.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub undo: String,
    /// Each danger with its own loss, worst first, if the call has several. The kind, reason and
    /// part above are then the first's.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub all: Vec<Danger>,
}

impl Danger {
    /// The most dangers that are shown one by one.
    const MAX_SHOWN: usize = 32;

    /// Each danger in the call, worst first.
    pub fn each(&self) -> &[Self] {
        if self.all.is_empty() { std::slice::from_ref(self) } else { &self.all }
    }

    /// The worst reason, for a place with no room for the others. It says that there are some.
    pub fn headline(&self) -> String {
        match self.all.len() {
            0 | 1 => self.reason.clone(),
            _ => format!("Several dangers. Worst: {}", self.reason),
        }
    }

    /// Bounds each text, and the list, as [`Request::displayable`] does.
    #[must_use]
    pub fn displayable(mut self) -> Self {
        if self.all.len() > Self::MAX_SHOWN {
            let more = self.all.split_off(Self::MAX_SHOWN - 1).len();
            self.all.push(Self::default().with_reason(format!("It has {more} more dangers.")));
        }
        self.bound();
        for danger in &mut self.all {
            danger.all.clear();
            danger.bound();
        }
        self
    }

    fn bound(&mut self) {
        for note in
            [&mut self.kind, &mut self.reason, &mut self.part, &mut self.loss, &mut self.undo]
        {
            *note = text::line(note, Request::MAX_NOTE);
        }
    }
}

/// Whether a yes is a tap or a hold.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[expect(clippy::exhaustive_enums, reason = "a yes is a tap or a hold")]
pub enum Risk {
    /// A tap.
    #[default]
    Normal,
    /// A hold. Any other word reads as this.
    #[serde(other)]
    Dangerous,
}

/// The moment in a tool call at which a request is raised.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "at", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Stage {
    /// Before the call runs. The outcome also settles the prompt that may follow.
    BeforeCall {
        /// The agent's id for the call.
        id: String,
    },
    /// The agent's own permission prompt. It has no id, so it is matched by tool and input.
    Prompt,
    /// A moment from a newer release. The request is matched with no call.
    #[serde(other)]
    Unknown,
}

/// A tool call that an agent is about to make.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, Setters)]
#[setters(prefix = "with_", into)]
#[serde(default)]
#[non_exhaustive]
pub struct Call {
    /// Who makes it.
    pub origin: Origin,
    /// The agent's tool.
    pub tool: String,
    /// As in [`Request::input_sha256`].
    pub input_sha256: String,
    /// The agent's id for the call.
    pub id: String,
}

impl Call {
    /// Bounds each text as [`Request::displayable`] does, so that the two can be compared.
    #[doc(hidden)]
    #[must_use]
    pub fn displayable(mut self) -> Self {
        self.origin.bound();
        for label in [&mut self.tool, &mut self.input_sha256, &mut self.id] {
            bound_label(label);
        }
        self
    }
}

/// Tool calls that are over, so that a prompt still waiting for one leaves the queue.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, Setters)]
#[setters(prefix = "with_", into)]
#[serde(default)]
#[non_exhaustive]
pub struct CallsEnded {
    /// The agent's session id.
    pub session: String,
    /// The agent's ids for the calls.
    pub ids: Vec<String>,
    /// The session is over, and all its calls with it.
    pub whole_session: bool,
    /// The agent itself refused them, which the person should hear.
    pub refused: bool,
    /// Whether they ran, if the agent says.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ran: Option<bool>,
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{ClientMessage, wire};

    #[test]
    fn a_rule_that_cannot_be_shown_as_it_is_is_dropped() {
        let is_kept = |covers: &str| {
            let rule = Rule::default().with_covers(covers);
            Request::default().with_rule(rule).displayable().rule.is_some()
        };
        assert!(is_kept("pushes of 修复"));
        assert!(!is_kept(" ") && !is_kept("a\u{202e}b") && !is_kept(&"a".repeat(2000)));
    }

    #[test]
    fn the_worst_request_fits_in_a_message_and_is_bounded_only_once() {
        let huge = "\"\u{1}\n".repeat(400_000);
        let danger = Danger::default().with_reason(&huge).with_part(&huge);
        let danger = danger.clone().with_all(vec![danger; 40]);
        let request =
            Request::new(&huge, &huge).with_detail(&huge).with_danger(danger).displayable();
        assert!(request.summary.contains("bytes left out"));
        assert_eq!(request.clone().displayable(), request);
        assert!(wire::encode(&ClientMessage::Ask(request.into())).is_ok());
    }
}
