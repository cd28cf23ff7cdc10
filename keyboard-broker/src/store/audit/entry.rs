//! What a line of the audit log holds, and how it is chained to the one before.

use protocol::device::Tier;
use protocol::{Answer, Origin, Outcome, Request, RequestId, Risk, text};
use serde::{Deserialize, Serialize};

use super::Masked;

pub(super) const FORMAT_VERSION: u32 = 1;

/// The `prev` of the first entry.
pub(super) const NO_HASH: &str = "0000000000000000000000000000000000000000000000000000000000000000";
const SEAL_START: &[u8] = br#","hash":""#;
const SEAL_END: &[u8] = br#""}"#;

/// One line, without the hash that ends it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    #[serde(rename = "v")]
    pub version: u32,
    /// Counts from 1, with no gaps.
    pub seq: u64,
    pub time: jiff::Timestamp,
    #[serde(flatten)]
    pub event: Event,
    pub prev: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Event {
    /// A request ended. If a yes was logged but did not take effect, a second entry says why.
    Request(Box<RequestRecord>),
    /// The call of request `id`, which the keys left to the agent's own dialog, is over.
    Ended {
        id: RequestId,
        /// None if the agent did not say.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        ran: Option<bool>,
        #[serde(flatten)]
        origin: Origin,
    },
    Stop(Source),
    Reset(Source),
    /// The person has ended the processes that the stop had frozen.
    EndFrozen {
        processes: usize,
        #[serde(flatten)]
        by: Source,
    },
    /// A client has ended the grant that `grant` names, or all of them.
    Revoke(Source),
    /// Agents are left to their own prompts until this time.
    Off {
        until: jiff::Timestamp,
    },
    On,
    /// The bytes between the last entry and this one are what a crash left of a line.
    Torn {
        sha256: String,
    },
    /// The record of where the log ended was missing, so its end may have been cut off.
    HeadLost,
    /// Entries that belong before this one could not be written.
    Gap {
        /// How many at most. None if the broker that counted them has died.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        entries: Option<usize>,
    },
    /// Written by a newer release.
    #[serde(other)]
    Unknown,
}

impl RequestRecord {
    /// What the request and its answer tell. The queue fills in the rest.
    pub(crate) fn new(
        id: RequestId,
        request: &Request,
        masked: &Masked,
        answer: &Answer,
        source: Source,
    ) -> Self {
        Self {
            id,
            outcome: answer.outcome,
            choice: answer.choice,
            value: answer.value,
            note: answer.played.map(|played| played.note),
            source,
            granted: None,
            waited_ms: None,
            risk: request.risk(),
            danger: request.danger.as_ref().map(|danger| danger.kind.clone()),
            origin: request.origin.clone(),
            call: None,
            device: None,
            tool: request.tool.clone(),
            summary: masked.summary.clone(),
            input_sha256: masked.input_sha256.clone(),
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct RequestRecord {
    pub id: RequestId,
    pub outcome: Outcome,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub choice: Option<u8>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub value: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub note: Option<u8>,
    #[serde(flatten)]
    pub source: Source,
    /// The rule that this yes also granted to the session, with secrets masked.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub granted: Option<String>,
    /// From its arrival to its answer.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub waited_ms: Option<u64>,
    pub risk: Risk,
    /// The kind of danger.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub danger: Option<String>,
    #[serde(flatten)]
    pub origin: Origin,
    /// The agent's id for the tool call.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub call: Option<String>,
    /// Set only by the device gate, which then wrote `tool` and `summary` too.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub device: Option<String>,
    pub tool: String,
    /// With secrets masked.
    pub summary: String,
    /// Of the whole input, or only of `summary` if the input holds a secret.
    pub input_sha256: String,
}

/// What brought an event about. It is empty for a timeout and the like.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Source {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gesture: Option<Gesture>,
    /// The input on which the gesture was made.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub input: Option<InputRecord>,
    /// The name that a client gave for itself.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub client: Option<String>,
    /// The reason that it gave for a no, with secrets masked.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// The request, before the same call, whose outcome this prompt shares.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub settled_by: Option<RequestId>,
    /// The request whose hold granted the rule that covers this one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub grant: Option<RequestId>,
    /// The tier that decided with no question: `free` or `deny`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rule: Option<Tier>,
    /// How many calls an earlier hold still allowed, this one included.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub budget: Option<u32>,
}

impl Source {
    pub(crate) fn keys(gesture: Gesture, input: &str, verified: bool) -> Self {
        let input = InputRecord { name: input.to_owned(), verified };
        Self { gesture: Some(gesture), input: Some(input), ..Self::default() }
    }

    pub(crate) fn client(name: &str) -> Self {
        Self { client: Some(text::line(name, 100)), ..Self::default() }
    }

    pub(crate) fn rule(tier: Tier) -> Self {
        Self { rule: Some(tier), ..Self::default() }
    }

    pub(crate) fn budget(calls_left: u32) -> Self {
        Self { budget: Some(calls_left), ..Self::default() }
    }

    pub(crate) fn settled_by(earlier: RequestId) -> Self {
        Self { settled_by: Some(earlier), ..Self::default() }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct InputRecord {
    pub name: String,
    pub verified: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Gesture {
    Tap,
    Pedal,
    Hold,
    NoKey,
    Slam,
    Strip,
    Chord,
    /// On a Buddy.
    ButtonA,
    ButtonATwice,
    ButtonB,
    #[serde(other)]
    Unknown,
}

impl Entry {
    /// The line to store, with its newline, and its hash.
    ///
    /// The hash covers the stored bytes before it, so checking one needs no canonical JSON.
    pub(super) fn seal(&self) -> serde_json::Result<(Vec<u8>, String)> {
        let mut line = serde_json::to_vec(self)?;
        line.pop();
        let hash = text::sha256_hex(&line);
        line.extend([SEAL_START, hash.as_bytes(), SEAL_END, b"\n"].concat());
        Ok((line, hash))
    }

    /// The entry in `line` and its hash, unless the line is incomplete or was changed.
    pub(super) fn unseal(line: &[u8]) -> Option<(Self, String)> {
        // A copy that passed through Windows has CRLF, and maybe a BOM, but the same entries.
        let line = support::text_file::to_utf8(line);
        let line = line.trim_ascii_end();
        let rest = line.strip_suffix(SEAL_END)?;
        let (rest, stated) = rest.split_at_checked(rest.len().checked_sub(NO_HASH.len())?)?;
        let hash = text::sha256_hex(rest.strip_suffix(SEAL_START)?);
        (hash.as_bytes() == stated).then_some((serde_json::from_slice(line).ok()?, hash))
    }
}
