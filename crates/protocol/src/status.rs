//! The console's state, as `status --json` prints it and the screen draws it.
//!
//! The broker has already escaped every text in it.

use std::collections::BTreeMap;

use derive_setters::Setters;
use serde::{Deserialize, Serialize};

pub use crate::device::condition::{Confirmation, Device, Job};
pub use crate::grant::{Grant, GrantKind};
pub use crate::session::{Session, SessionState};
use crate::{Answer, Origin, Request, RequestId, Risk};

/// Everything that a viewer shows.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, Setters)]
#[setters(prefix = "with_", into)]
#[serde(default)]
#[non_exhaustive]
pub struct Status {
    /// The emergency stop is latched.
    pub estop: bool,
    /// The stop is still looking for processes to freeze.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub freezing: bool,
    /// The processes that the stop has frozen, parents first, up to [`Frozen::MAX_LISTED`].
    pub frozen: Vec<Frozen>,
    /// How many it has frozen in all.
    pub frozen_count: usize,
    /// What the stop could not freeze, or has spared.
    pub not_frozen: Vec<NotFrozen>,
    /// The keyboard has been freed for other programs.
    pub paused: bool,
    /// While agents are left to their own prompts: until when, in seconds since 1970.
    pub off_until: Option<u64>,
    /// A screen says that it has the focus.
    pub screen_focused: bool,
    /// The main input: a verified one if there is one.
    pub input: Option<Input>,
    /// Every input, such as a keyboard and the on-screen keys.
    pub inputs: Vec<Input>,
    /// The Buddy, while it is an input. It has no keys, so it is not among `inputs`.
    pub buddy: Option<Buddy>,
    /// The waiting requests, front first. The question that clears a stop is not among them.
    pub queue: Vec<Waiting>,
    /// The whole of the first request in `queue`.
    pub front: Option<Request>,
    /// What the keys are wanted for: the front request, or clearing the stop.
    pub gesture: Option<Gesture>,
    /// Why the last press did not do what the person may have meant.
    pub notice: Option<String>,
    /// The latest decisions, newest first.
    pub recent: Vec<Decision>,
    /// What is wrong now, each with its fix: a busy port, a broken setting, a full disk.
    pub problems: Vec<String>,
    /// The agent sessions that have been heard from lately, oldest first.
    pub sessions: Vec<Session>,
    /// The devices that bridges have registered, up to [`MAX_LISTED`](crate::device::MAX_LISTED).
    /// Those that have not confirmed a stop come first, and then those that a stop concerns.
    pub devices: Vec<Device>,
    /// How many devices there are in all.
    pub device_count: usize,
    /// What the person has allowed of devices for a while: driving, supervised motion and bindings.
    pub grants: Vec<Grant>,
    /// The devices that a client has to itself.
    pub leases: Vec<crate::device::Lease>,
    /// The watches that have yet to fire.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub watches: Vec<crate::device::Watch>,
    /// The last few watches that fired, oldest first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub fired: Vec<crate::device::Watch>,
    /// The broker itself.
    pub broker: Broker,
}

impl Status {
    /// The live session that `origin` belongs to.
    pub fn session_of(&self, origin: &Origin) -> Option<&Session> {
        self.sessions.iter().find(|session| session.origin.is_same_session(origin))
    }

    /// The [name](Session::name) of that session, or else where `origin` is.
    pub fn name_of(&self, origin: &Origin) -> String {
        let session = self.session_of(origin).filter(|_| !origin.session.is_empty());
        session.map_or_else(|| origin.place(), Session::name)
    }
}

/// A process that the emergency stop has frozen.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, Setters)]
#[setters(prefix = "with_", into)]
#[serde(default)]
#[non_exhaustive]
pub struct Frozen {
    /// Its process id.
    pub pid: u32,
    /// The start of its command line, with secrets masked. A shell has only its name.
    pub command: String,
    /// The session that started it.
    pub origin: Origin,
}

impl Frozen {
    /// The most that a status lists.
    pub const MAX_LISTED: usize = 200;
}

/// Something of a session's that goes on during the emergency stop.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, Setters)]
#[setters(prefix = "with_", into)]
#[serde(default)]
#[non_exhaustive]
pub struct NotFrozen {
    /// What it is, and why.
    pub what: String,
    /// The session.
    pub origin: Origin,
}

/// A source of key presses that the broker opened.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, Setters)]
#[setters(prefix = "with_", into)]
#[serde(default)]
#[non_exhaustive]
pub struct Input {
    /// The port's name.
    pub name: String,
    /// The OS says that this is a real USB device. Other programs can press unverified keys.
    pub verified: bool,
    /// These are the screen's own keys.
    pub on_screen: bool,
    /// It has pads and no keys.
    pub pads_only: bool,
    /// The profile's name.
    pub profile: String,
    /// White keys say yes from this note up, or all of them if there is none. Black keys say no.
    pub split_note: Option<u8>,
    /// The lowest and highest notes, where the profile knows them.
    pub range: Option<(u8, u8)>,
    /// It may have been transposed during a pause, and takes no yes until any C is tapped.
    #[serde(rename = "off_centre")]
    pub needs_c: bool,
    /// The notes that are down.
    pub keys_down: Vec<u8>,
    /// The pedal is down.
    pub pedal_down: bool,
    /// Each of the profile's controls, and its value if it has moved: up to 127, or 16383 for a bend.
    pub controls: BTreeMap<String, Option<u16>>,
}

/// A Claude Desktop Buddy that is connected and pinned.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, Setters)]
#[setters(prefix = "with_", into)]
#[serde(default)]
#[non_exhaustive]
pub struct Buddy {
    /// What it calls itself.
    pub name: String,
    /// Its link is Bluetooth, and not a serial port.
    pub bluetooth: bool,
    /// The OS says that it is paired, or a real USB device.
    pub verified: bool,
    /// What its prompt is for, if it shows one.
    pub wants: Option<BuddyWants>,
    /// The next press of A counts.
    pub armed: bool,
}

/// What button A does at a Buddy's prompt.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum BuddyWants {
    /// It says yes.
    Press,
    /// It brings up the second prompt.
    FirstPress,
    /// It says yes to a dangerous request, or clears the stop.
    SecondPress,
    /// Nothing: a yes needs the keys.
    #[serde(other)]
    Keys,
}

/// A request in the queue.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, Setters)]
#[setters(prefix = "with_", into)]
#[serde(default)]
#[non_exhaustive]
pub struct Waiting {
    /// What `deny` and `hand_back` call it.
    pub id: RequestId,
    /// Whether a yes is a tap or a hold.
    pub risk: Risk,
    /// Its summary on one line, cut with a mark if long.
    pub summary: String,
    /// Who asks.
    pub origin: Origin,
    /// Time until it times out.
    pub time_left_ms: u64,
}

/// The gesture that is wanted, and how far it has come.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, Setters)]
#[setters(prefix = "with_")]
#[serde(default)]
#[non_exhaustive]
pub struct Gesture {
    /// What the person has to do.
    pub wants: Wants,
    /// How far they are.
    pub phase: Phase,
    /// How long the key has been down, to set against [`crate::gestures::HOLD`].
    pub held_ms: u64,
    /// The number that a tap would confirm, once a control has set one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value: Option<f64>,
    /// The key that is down is black, so this hold ends what is frozen.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub ends_frozen: bool,
}

/// What the person has to do to say yes.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Wants {
    /// Press and release a yes key or the pedal.
    Tap,
    /// Hold a yes key, then release it.
    Hold,
    /// Press and release the white key of an option.
    Choice,
    /// Set a number with a strip or knob, then tap.
    Value,
    /// Press and release any key.
    Note,
    /// A gesture from a newer broker.
    #[default]
    #[serde(other)]
    Unknown,
}

/// How far a gesture has come.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Phase {
    /// Too early: a press does not count yet.
    Arming,
    /// A key that does not count is down, and has to come up first.
    KeysDown,
    /// The next press counts.
    Ready,
    /// A key is down, but not for long enough yet.
    Holding,
    /// Letting go now says yes.
    Release,
    /// A phase from a newer broker.
    #[default]
    #[serde(other)]
    Unknown,
}

/// A request that has ended.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, Setters)]
#[setters(prefix = "with_", into)]
#[serde(default)]
#[non_exhaustive]
pub struct Decision {
    /// The id that it had in the queue.
    pub id: RequestId,
    /// Whether a yes was a tap or a hold.
    pub risk: Risk,
    /// As in [`Waiting::summary`].
    pub summary: String,
    /// Who asked.
    pub origin: Origin,
    /// What its client was told.
    pub answer: Answer,
}

/// The running broker.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, Setters)]
#[setters(prefix = "with_", into)]
#[serde(default)]
#[non_exhaustive]
pub struct Broker {
    /// Its release.
    pub release: String,
    /// Its process id.
    pub pid: u32,
    /// The options that would start it again as it is, without `--home`.
    pub options: Vec<String>,
    /// How many keys down together are an emergency stop.
    pub stop_keys: u8,
}
