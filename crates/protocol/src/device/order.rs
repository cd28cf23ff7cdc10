//! What a client may ask of a device.

use std::time::Duration;

use derive_setters::Setters;
use serde::{Deserialize, Serialize};

use super::{Condition, Values};
use crate::{Origin, Request, RequestId};

/// An [`Order`] for a device. The replies are [`Report`](super::Report)s: any number that say
/// `running`, once it is under way, and then exactly one that does not. Hanging up ends it, and halts what
/// it moves.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, Setters)]
#[setters(prefix = "with_", into)]
#[non_exhaustive]
pub struct DeviceRequest {
    /// Who asks.
    #[serde(default)]
    pub origin: Origin,
    /// The device's id. It may be left out when there is only one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub device: Option<String>,
    /// What is wanted.
    #[serde(flatten)]
    pub order: Order,
    /// A secret of the client's choosing. Motions that carry the same one as an
    /// [`Order::Supervise`] are that client's.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub pass: String,
    /// The [`fence`](super::Lease::fence) of the lease that this connection has on the device.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fence: Option<u64>,
    /// How long its question may wait, as in [`Request::timeout_ms`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[setters(skip)]
    pub timeout_ms: Option<u64>,
}

impl DeviceRequest {
    /// An order for the only device.
    pub fn new(order: Order) -> Self {
        let (origin, pass) = Default::default();
        Self { origin, device: None, order, pass, fence: None, timeout_ms: None }
    }

    /// Sets how long its question may wait.
    #[must_use]
    pub fn with_timeout(mut self, timeout: Duration) -> Self {
        self.timeout_ms = Request::default().with_timeout(timeout).timeout_ms;
        self
    }
}

/// What is wanted of a device. The last three are grants: one hold allows many commands.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "order", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Order {
    /// Runs an action.
    Call {
        /// Its name.
        action: String,
        /// Its arguments.
        #[serde(default)]
        args: Values,
    },
    /// Runs a protocol line, such as `DRIVE 100 100 500`. `STOP` halts, `ESTOP` is the emergency
    /// stop, and `RESET` is refused.
    Line {
        /// The line, with no id.
        line: String,
    },
    /// Calls the action `set` with these, or else sets one field by its [`Shortcut`](super::Shortcut).
    Set {
        /// The new values.
        values: Values,
    },
    /// Pauses, resumes or cancels a call that is running, whoever made it. Resuming is asked about
    /// as the call itself was; the others ask nobody. `device` is not needed.
    Control {
        /// The call.
        job: RequestId,
        /// What to do to it.
        how: JobControl,
    },
    /// Lets a discovered device be changed from now on. It takes a hold.
    Adopt,
    /// Runs calls in order, or adopts several lights, fans or plugs, on one gesture. The last
    /// report has each step's own in `data.steps`. `device` is the default for the steps.
    Steps {
        /// Up to [`Step::MOST`].
        steps: Vec<Step>,
    },
    /// Waits for a condition, and tells the person when it is met. It asks nobody, and outlasts its
    /// connection; [`JobControl::Cancel`] ends it.
    Watch {
        /// What to wait for.
        until: Condition,
        /// When to give up, if ever.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        seconds: Option<f64>,
    },
    /// Ties a strip or knob to a protocol line.
    Bind {
        /// The control's name in the keyboard's profile, such as `mod_strip`.
        control: String,
        /// The line, with `{v}` where the value goes.
        template: String,
        /// The value at one end of the control. The default is the least allowed.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        out_min: Option<f64>,
        /// The value at the other end. The default is the greatest allowed.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        out_max: Option<f64>,
    },
    /// Lets the person drive with the keys.
    Teleop,
    /// Lets the client's motions run with no question while the person keeps a key down. It is
    /// `running` once that key is down.
    Supervise {
        /// For how long at most, up to 60.
        seconds: f64,
    },
    /// An order from a newer client.
    #[serde(other)]
    Unknown,
}

/// One part of [`Order::Steps`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Step {
    /// The device's id.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub device: Option<String>,
    /// A call, a line, a setting or an adoption.
    #[serde(flatten)]
    pub order: Order,
}

impl Step {
    /// The most steps in one order.
    pub const MOST: usize = 32;

    /// `order`, for `device`.
    pub fn new(device: Option<String>, order: Order) -> Self {
        Self { device, order }
    }
}

/// What can be done to a running call.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[expect(clippy::exhaustive_enums, reason = "a bridge must not have to guess")]
pub enum JobControl {
    /// Bring it to rest, to go on later.
    Pause,
    /// Go on with it.
    Resume,
    /// End it.
    Cancel,
}

impl Order {
    /// Whether it is `STOP` or `ESTOP`, as a line or a call. Such an order should wait for nothing.
    pub fn is_stop(&self) -> bool {
        let verb = match self {
            Self::Line { line } => line.split_ascii_whitespace().next().unwrap_or_default(),
            Self::Call { action, .. } => action,
            _ => return false,
        };
        matches!(StopVerb::named(verb), Some(StopVerb::Stop | StopVerb::Estop))
    }
}

/// A verb that is about the stop, and so is not a call.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[expect(clippy::exhaustive_enums, reason = "the line protocol has no others")]
pub enum StopVerb {
    /// A halt.
    Stop,
    /// The emergency stop.
    Estop,
    /// Clears a board's latch. No client may send it.
    Reset,
}

impl StopVerb {
    /// The verb that `word` is, in any case.
    pub fn named(word: &str) -> Option<Self> {
        let verbs = [("stop", Self::Stop), ("estop", Self::Estop), ("reset", Self::Reset)];
        verbs.into_iter().find(|(name, _)| word.eq_ignore_ascii_case(name)).map(|(_, verb)| verb)
    }
}
