//! What goes into the machine, and what comes out.

use std::time::Duration;

use profiles::Profile;
use protocol::device::DeviceRequest;
use protocol::device::bridge::FromBridge;
use protocol::{Answer, Call, CallsEnded, Origin, Request, RequestId, ServerMessage};

use super::{Adoption, BuddyEvent, BuddyOrder, Cue, InputInfo};
use crate::midi_message::Message;
use crate::store::adoptions::Adoptions;
use crate::store::audit::{self, Masked, Source};
use crate::store::budgets::Budgets;
use crate::store::policy::Policy;

/// One connection to the socket.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct ClientId(pub u64);

/// The inputs that a broker can have.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum InputId {
    Port,
    Raw,
}

/// Pairs an [`Effect::Record`] with its [`Event::Recorded`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Ticket(pub(super) u64);

#[derive(Debug)]
pub enum Event {
    /// A deadline has come.
    Tick,
    Connected(InputId, Box<InputInfo>),
    Disconnected(InputId),
    ProfileChanged(InputId, Box<Profile>),
    Midi(InputId, Message),
    Buddy(BuddyEvent),
    Ask(ClientId, Box<Request>, Box<Masked>),
    ClientLeft(ClientId),
    CallStarted(Box<Call>),
    CallsEnded(CallsEnded),
    Idle(Box<Origin>),
    Deny(RequestId, Source),
    HandBack(RequestId, Source),
    Stop(Source),
    /// The rest of a stop, after its [`Effect::GiveWay`].
    FinishStop(Source),
    SetPaused(bool),
    /// A pause that ends when the client leaves.
    Borrow(ClientId),
    Focus(ClientId, bool),
    SetStopKeys(u32),
    /// Whether a Buddy may approve dangerous requests although there are keys.
    SetBuddyDangerous(bool),
    Order(ClientId, Box<DeviceRequest>, Source),
    Halt(ClientId, Option<String>),
    Follow(ClientId, Option<String>),
    Lease(ClientId, Option<String>, Box<Origin>),
    Renew(ClientId, u64),
    Go(ClientId, RequestId),
    Bridge(ClientId, FromBridge),
    SetPolicy(Policy),
    SetAdoptions(Adoptions),
    SetBudgets(Budgets),
    /// An [`Effect::Adopt`] is stored and in force, or has failed.
    Adopted(Adoption, Result<(), String>),
    Recorded {
        ticket: Ticket,
        /// None if the entry is not on disk.
        hash: Option<String>,
    },
    ShuttingDown,
}

#[derive(Debug, PartialEq)]
pub enum Effect {
    Answer(ClientId, Answer),
    /// Send a message about devices.
    Tell(ClientId, ServerMessage),
    /// Give the stops to hardware this long to leave, and then send [`Event::FinishStop`] before any other event.
    /// Ending hundreds of requests first would hold those stops up.
    GiveWay(Duration, Source),
    /// Store an adoption.
    Adopt(Adoption),
    StoreBudgets(Budgets),
    /// Hang up on a bridge that has gone silent.
    Dismiss(ClientId),
    /// Append to the audit log. With a ticket, say when it is safely on disk or has failed.
    Record(audit::Event, Option<Ticket>),
    /// Put the stop latch on disk, or take it away.
    Latch(bool),
    /// Free the keyboard's port, or take it back.
    Pause(bool),
    Cue(Cue),
    Buddy(BuddyOrder),
}
