//! Every message that crosses the socket.

use serde::{Deserialize, Serialize};

use crate::device::bridge::{FromBridge, ToBridge};
use crate::device::{Detail, DeviceRequest, Halted, Lease, News, Page, Receipt, Report, Search};
use crate::events::KeyEvent;
use crate::session::{Dialog, Turn};
use crate::{
    Answer, Call, CallsEnded, Origin, PROTOCOL_VERSION, RELEASE, Request, RequestId, Status, status,
};

/// From a client to the broker. None of them can say yes.
///
/// Each gets one reply, in order, except that an [`Answer`], a [`Report`] or a [`Halted`] comes
/// when it is ready, and that [`Self::Go`] and a bridge's messages get none.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
#[non_exhaustive]
pub enum ClientMessage {
    /// Comes first. The next message may follow without waiting for the [`Welcome`].
    Hello(Hello),
    /// Puts a request in the queue. The reply is its [`Answer`]; hanging up withdraws it.
    /// A connection has one request at a time.
    Ask(Box<Request>),
    /// Announces a call that needs no approval, so that a prompt for it can be recognised.
    CallStarted(Call),
    /// Retires the prompts of calls that are over.
    CallsEnded(CallsEnded),
    /// Says that a session is between turns, with nothing for the person to hear.
    Idle(Origin),
    /// Says that a turn has started or ended.
    Turn(Box<Turn>),
    /// Says that only the agent's terminal can answer a call, or that it has.
    Dialog(Box<Dialog>),
    /// Asks for the [`Status`].
    Status,
    /// Asks for the [`Status`] now and after each change, until the client hangs up.
    Subscribe,
    /// The emergency stop.
    Stop,
    /// Says no to a waiting request.
    Deny {
        /// The request.
        id: RequestId,
    },
    /// As [`Self::Deny`], with more for the agent.
    Refuse {
        /// The request.
        id: RequestId,
        /// Why, for the model.
        #[serde(default)]
        reason: String,
        /// The agent should also end its turn.
        #[serde(default)]
        end_turn: bool,
    },
    /// Sends the front request to the back of the queue.
    Next,
    /// Does what a session's pad does: brings its request to the front, and marks its turn as seen.
    Pad {
        /// As in [`Pad::number`](crate::session::Pad::number).
        number: u8,
    },
    /// Ends a rule that a hold has granted to a session.
    Revoke {
        /// The grant, or none for all.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        id: Option<RequestId>,
    },
    /// Gives a waiting request back to the agent's own prompt.
    HandBack {
        /// The request.
        id: RequestId,
    },
    /// Frees the keyboard for other programs.
    Pause,
    /// As [`Self::Pause`], but only until this client hangs up, so that a crash leaves no pause.
    Borrow,
    /// Takes the keyboard back.
    Resume,
    /// Asks for the latest MIDI events.
    Events {
        /// Leaves out those whose `seq` is this or less.
        #[serde(default)]
        after: u64,
    },
    /// Says whether this client is a screen that the person is looking at.
    Focus {
        /// It counts until the next such message, or until the client hangs up.
        focused: bool,
    },
    /// Orders something of a device. A connection has one order at a time.
    Device(Box<DeviceRequest>),
    /// Asks for a [`Page`] of devices.
    Devices(Search),
    /// Asks for a device's [`Detail`].
    Describe {
        /// Its id. It may be left out when there is only one.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        device: Option<String>,
    },
    /// As [`Self::Describe`], followed by a [`ServerMessage::DeviceChanged`] for each change.
    Follow {
        /// Its id. It may be left out when there is only one.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        device: Option<String>,
    },
    /// Ends a device's motion and its grants, and latches nothing. The reply comes once it has
    /// confirmed that, or has had [`RESPONSE`](crate::device::bridge::RESPONSE) to.
    Halt {
        /// Its id, or none for every device that moves.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        device: Option<String>,
    },
    /// Takes a device's [`Lease`]. The reply is that, or [`ServerMessage::NoLease`].
    Lease {
        /// Its id. It may be left out when there is only one.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        device: Option<String>,
        /// Who asks.
        #[serde(default)]
        origin: Origin,
    },
    /// Extends a lease that has not ended, with the same replies.
    Renew {
        /// The lease's number.
        fence: u64,
    },
    /// Lets an order go that is [`ServerMessage::Approved`]. At any other time it does nothing.
    Go {
        /// The order.
        job: RequestId,
    },
    /// Replaces what a session has yet to hear of its jobs and watches.
    News {
        /// The session's id.
        session: String,
        /// Those that have ended.
        ended: Vec<News>,
        /// Others are still running.
        expects_more: bool,
    },
    /// Waits for [`ServerMessage::News`], which comes when the session has some and is between turns.
    AwaitNews {
        /// The session's id.
        session: String,
    },
    /// From a device's bridge.
    Bridge(FromBridge),
    /// A message from a newer client, which gets [`ErrorCode::Unsupported`].
    #[serde(other)]
    Unknown,
}

/// From the broker to a client.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
#[non_exhaustive]
pub enum ServerMessage {
    /// The reply to [`Hello`].
    Welcome(Welcome),
    /// How a request ended.
    Answer(Answer),
    /// The console's state.
    Status(Box<Status>),
    /// The latest MIDI events.
    Events {
        /// Oldest first.
        events: Vec<KeyEvent>,
    },
    /// Where an order for a device has got to.
    Report(Box<Report>),
    /// Some devices.
    Devices(Page),
    /// One device.
    Device(Box<Detail>),
    /// A device that is being followed has another state, or has gone offline or come back.
    DeviceChanged(Box<status::Device>),
    /// The reply to a halt.
    Halted {
        /// Each device that was told.
        devices: Vec<Halted>,
    },
    /// The client holds this lease, for [`Lease::TERM`] from now.
    Lease(Lease),
    /// The client's lease was refused, or has ended, for this reason.
    NoLease(Box<Report>),
    /// The yes to an order under a lease is on disk. The order is sent if [`ClientMessage::Go`]
    /// comes within [`Lease::GO_WITHIN`], and before any stop.
    Approved {
        /// The order.
        job: RequestId,
    },
    /// An audit entry for one of the client's requests. For a yes it comes before `Approved`.
    Receipt(Receipt),
    /// What a session should be woken for.
    News {
        /// Empty if there is nothing to wait for, or another client now waits.
        ended: Vec<News>,
    },
    /// For a device's bridge.
    Bridge(ToBridge),
    /// The reply to every other message.
    Done {
        /// Whether the emergency stop is latched now.
        estop: bool,
    },
    /// The message was not carried out.
    Error(Refusal),
    /// A message from a newer broker, which the clients skip.
    #[serde(other)]
    Unknown,
}

/// A client's first message.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Hello {
    /// The client's [`PROTOCOL_VERSION`].
    pub protocol: u32,
    /// The client's name, for the audit log.
    #[serde(default)]
    pub client: String,
}

impl Hello {
    /// The greeting of a client called `client`.
    pub fn new(client: &str) -> Self {
        Self { protocol: PROTOCOL_VERSION, client: client.to_owned() }
    }
}

/// The broker's first message.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Welcome {
    /// The broker's [`PROTOCOL_VERSION`].
    pub protocol: u32,
    /// The broker's release.
    pub release: String,
}

impl Default for Welcome {
    fn default() -> Self {
        Self { protocol: PROTOCOL_VERSION, release: RELEASE.to_owned() }
    }
}

/// Why the broker did not carry out a message.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{message}")]
#[non_exhaustive]
pub struct Refusal {
    /// The cause, for programs.
    pub code: ErrorCode,
    /// The cause and the fix, for people.
    pub message: String,
}

impl Refusal {
    /// A refusal with its explanation.
    pub fn new(code: ErrorCode, message: impl Into<String>) -> Self {
        Self { code, message: message.into() }
    }
}

/// The cause of a [`Refusal`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ErrorCode {
    /// The two ends speak different protocol versions.
    Version,
    /// The broker is too old to know this message.
    Unsupported,
    /// The message is malformed, too long, too slow or out of turn.
    Invalid,
    /// No such request is waiting, or there is no such grant or device.
    NotFound,
    /// A code from a newer broker.
    #[serde(other)]
    Unknown,
}
