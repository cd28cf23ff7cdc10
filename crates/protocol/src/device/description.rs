//! What a device says of itself.

use std::fmt;

use derive_setters::Setters;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::condition::Device;
use super::{Field, Parameter, Place, Source};

/// What a bridge registers. It is fixed until the bridge registers the device again.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, Setters)]
#[setters(prefix = "with_", into)]
#[serde(default)]
#[non_exhaustive]
pub struct Description {
    /// Its name in calls, questions and the policy.
    pub id: String,
    /// The kind of bridge, such as `serial` or `sim`.
    pub kind: String,
    /// Where its bridge reaches it, with no secrets, so that a `SPEC` leads to its id.
    pub address: String,
    /// What it calls itself, such as its firmware's name. It is never part of a question.
    pub model: String,
    /// What sort of thing it is, such as `lock`. It is a plain name, and is part of each question.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub category: String,
    /// The name that it was discovered under. Questions show it as it was at its adoption.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub label: String,
    /// The room that it says it is in.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub room: String,
    /// Makes it read-only until the person adopts it. This says, for them to read, where its
    /// commands go and what they hold, in up to 16 KiB. If it changes, the adoption lapses.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub wiring: Option<String>,
    /// The wiring as release 0.1 showed it, if that differs. An adoption of that still holds, for all
    /// but the parameters that are [new](Parameter::is_new), and [cameras](Source::is_camera).
    #[serde(skip_serializing_if = "Option::is_none")]
    pub first_wiring: Option<String>,
    /// What it can do.
    pub actions: Vec<Action>,
    /// What its state holds.
    pub fields: Vec<Field>,
    /// What it does on an emergency stop, in words.
    pub on_estop: String,
    /// For an appliance, what an emergency stop does to it once it is adopted, unless the policy
    /// says otherwise. None for a device with a stop of its own, which is always sent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stop_action: Option<StopAction>,
    /// It comes to rest within 1 s of losing its link.
    pub halts_by_itself: bool,
    /// It can end one running call and leave the rest alone, on a
    /// [`Control`](super::bridge::Command::Control). If not, cancelling a motion is a halt.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub cancels_calls: bool,
    /// Its streams.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub sources: Vec<Source>,
    /// The named places on its maps.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub places: Vec<Place>,
}

impl Description {
    /// The categories that can be adopted, and made easier by the policy, as a group.
    pub const SIMPLE_CATEGORIES: [&str; 3] = ["light", "fan", "switch"];

    /// Whether a yes depends on more of it than a call repeats, so that no call may cross a new
    /// registration. The broker then answers each with
    /// [`Registered`](super::bridge::ToBridge::Registered).
    pub fn is_acknowledged(&self) -> bool {
        self.wiring.is_some()
            || self.actions.iter().any(|action| action.firm || action.budget.is_some())
    }

    /// The action called `name`.
    pub fn action(&self, name: &str) -> Option<&Action> {
        self.actions.iter().find(|action| action.name == name)
    }

    /// The source called `id`, or the mistake.
    pub fn source(&self, id: &str) -> Result<&Source, String> {
        self.sources.iter().find(|source| source.id == id).ok_or_else(|| {
            let known = Vec::from_iter(self.sources.iter().map(|source| &*source.id)).join(", ");
            let known = if known.is_empty() { "none" } else { &known };
            format!("{} has no source `{}`; it has {known}", self.id, crate::text::line(id, 100))
        })
    }

    /// The action that runs its wheels, if it has one. See [`Action::DRIVE`].
    pub fn drive_action(&self) -> Option<&Action> {
        self.action(Action::DRIVE).filter(|action| action.moves && action.schema.is_none())
    }

    /// The action that changes its settings, if it has one. See [`Action::SET`].
    pub fn set_action(&self) -> Option<&Action> {
        self.action(Action::SET)
    }

    /// What sort of thing `action` changes, such as `lock`.
    pub fn category_of<'a>(&'a self, action: &'a Action) -> &'a str {
        if action.category.is_empty() { &self.category } else { &action.category }
    }

    /// Whether it is only lights, fans and plugs, so that one hold may adopt it along with others.
    pub fn is_adopted_with_others(&self) -> bool {
        let mut changes =
            self.actions.iter().filter(|action| !matches!(action.tier, Tier::Read | Tier::Deny));
        changes.all(|action| Self::SIMPLE_CATEGORIES.contains(&self.category_of(action)))
    }

    /// Whether any action moves anything.
    pub fn moves(&self) -> bool {
        self.actions.iter().any(|action| action.moves)
    }
}

/// What a stop does to an appliance.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[expect(clippy::exhaustive_enums, reason = "a bridge must not have to guess")]
pub enum StopAction {
    /// Nothing.
    Keep,
    /// It stops where it is, as a cover does.
    Stop,
    /// It is switched off. A lock locks, and a valve closes.
    Off,
}

/// One thing that a device can do.
///
/// As a protocol line it is its name in capitals, then its arguments in order. An action called
/// `drive`, with the integers `left`, `right` and `ms`, can be driven by hand.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, Setters)]
#[setters(prefix = "with_", into)]
#[serde(default)]
#[non_exhaustive]
pub struct Action {
    /// Its name in calls.
    pub name: String,
    /// Its name in release 0.1, if that differs. A policy's rule for that name still applies.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub first_name: String,
    /// The key of its rule in a policy of the Python original, such as `z2m:Desk lamp`.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub entity: String,
    /// What sort of thing it changes, if that is not its device's [`Description::category`].
    #[serde(skip_serializing_if = "String::is_empty")]
    pub category: String,
    /// What it does, for a model. It is never part of a question.
    pub description: String,
    /// Its arguments.
    pub parameters: Vec<Parameter>,
    /// What it takes to run it. A motion takes at least a hold, unless the policy says otherwise.
    pub tier: Tier,
    /// It moves something, so a halt ends it.
    pub moves: bool,
    /// It moves nothing itself but may lead to motion, as a flash does, so a halt cancels it.
    /// An emergency stop refuses it, even if it is a read.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub cancelled_by_halt: bool,
    /// The longest time from its acceptance to its result.
    pub timeout_ms: u64,
    /// The person's policy can make its tier stricter, but not easier.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub firm: bool,
    /// Lets one hold allow several calls. Not for an action that moves.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub budget: Option<Budget>,
    /// What the person must know or do before a yes. It ends the question.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub notice: String,
    /// A command with which the person can do the same, for when nobody can be asked.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub by_hand: String,
    /// An MHS `inputSchema`, by which a call's arguments are fitted instead of checked: numbers
    /// are clamped, texts cut and defaults filled in, before the question and with a note for
    /// each. Lines and bindings still go by `parameters`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub schema: Option<Value>,
    /// A running call can be paused and resumed.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub pausable: bool,
    /// Makes this manual control, which only teleop or a binding can run. Its parameters are
    /// optional numbers, the axes, for which 0 is rest. They are streamed so many times a second
    /// while any is not 0, and once more, as zeros, on release.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rate_hz: Option<f64>,
}

/// The action names that mean something to the console. Any other is only a name.
impl Action {
    /// A motion with this name and [`Self::DRIVE_PARAMETERS`] can be driven by hand.
    pub const DRIVE: &str = "drive";
    /// The speeds of the left and right wheels, and how long they run.
    pub const DRIVE_PARAMETERS: [&str; 3] = ["left", "right", "ms"];
    /// An action with this name takes any of the device's settings at once, each by its name.
    pub const SET: &str = "set";
}

/// A circuit breaker for an action. The broker keeps the count, for the device's address, and
/// shows it in the state as `ACTION_budget`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Budget {
    /// How many calls a hold allows, that one included. A call that is rejected is not counted.
    pub calls: u32,
    /// What each later call takes: `free` or `tap`.
    pub each: Tier,
}

impl Budget {
    /// The most calls that one hold can allow.
    pub const MAX_CALLS: u32 = 10;

    /// So many `calls` to a hold, of which the later ones take `each`.
    pub fn new(calls: u32, each: Tier) -> Self {
        Self { calls, each }
    }
}

/// What it takes to run an [`Action`], from least to most.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Tier {
    /// It changes nothing: no question, and no audit entry.
    Read,
    /// No question, but an audit entry. Only the person's policy gives this, or a camera.
    Free,
    /// A tap.
    Tap,
    /// A hold.
    Hold,
    /// It never runs. A tier from a newer release reads as this.
    #[default]
    #[serde(other)]
    Deny,
}

impl fmt::Display for Tier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Read => "read",
            Self::Free => "free",
            Self::Tap => "tap",
            Self::Hold => "hold",
            Self::Deny => "deny",
        })
    }
}

/// All that the broker knows of one device. It has escaped every text in it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, Setters)]
#[setters(prefix = "with_", into)]
#[serde(default)]
#[non_exhaustive]
pub struct Detail {
    /// How it is now, with the whole of its state.
    pub status: Device,
    /// What it offers, with the tiers and the stop action that the policy gives.
    pub description: Description,
    /// How long ago its bridge last reported the state, if it has.
    pub age_ms: Option<u64>,
}
