//! What goes into the machine, and what comes out.

use std::time::Duration;

use profiles::{Pads, Profile};
use protocol::device::bridge::FromBridge;
use protocol::device::{DeviceRequest, News};
use protocol::session::{Dialog, Turn};
use protocol::status::{Frozen, NotFrozen};
use protocol::{Answer, Call, CallsEnded, Origin, Request, RequestId, ServerMessage};
use serde::{Deserialize, Serialize};

use super::cues::Cue;
use crate::midi_message::Message;
use crate::store::adoptions::{Adoptions, Names};
use crate::store::audit::{self, Masked, Source};
use crate::store::budgets::Budgets;
use crate::store::policy::Policy;

/// Time since some fixed moment, on a clock that never jumps back and runs on during sleep.
pub type Time = Duration;

/// What each part of the machine is lent to handle an event: the time, and the effects so far.
#[derive(Debug, Default)]
pub(super) struct Context {
    pub now: Time,
    pub effects: Vec<Effect>,
    last_ticket: u64,
}

impl Context {
    /// Logs something, and asks to be told once it is on disk.
    pub fn record_and_confirm(&mut self, event: audit::Event) -> Ticket {
        self.last_ticket += 1;
        self.effects.push(Effect::Record(event, Some(Ticket(self.last_ticket))));
        Ticket(self.last_ticket)
    }
}

/// One connection to the socket.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct ClientId(pub u64);

/// The inputs that a broker can have.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum InputId {
    /// Each opening of a port gets a new number.
    Port(u32),
    Raw,
}

/// What is known about an input when it is opened.
#[derive(Debug, Clone, PartialEq)]
pub struct InputInfo {
    pub name: String,
    pub verified: bool,
    pub on_screen: bool,
    pub profile: Profile,
    pub part: Part,
    /// Whether [`Effect::Lights`] reaches it.
    pub has_lights: bool,
}

/// Which of the things that its profile describes an input carries.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Part {
    Keys,
    Pads,
    /// A raw input is all of a device's ports in one.
    Both,
}

impl InputInfo {
    pub fn pads(&self) -> Option<&Pads> {
        self.profile.pads.as_ref().filter(|_| self.part != Part::Keys)
    }

    pub fn has_keys(&self) -> bool {
        self.part != Part::Pads && self.profile.has_keys()
    }
}

/// Pairs an [`Effect::Record`] with its [`Event::Recorded`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Ticket(u64);

#[derive(Debug)]
pub enum Event {
    /// A deadline has come.
    Tick,
    Connected(InputId, Box<InputInfo>),
    /// Its port is about to be closed, so this is the last moment for lights.
    Closing(InputId),
    Disconnected(InputId),
    /// The last [`Effect::Lights`] has been written.
    LightsWritten(InputId),
    ProfileChanged(InputId, Box<Profile>),
    Midi(InputId, Message),
    Buddy(BuddyEvent),
    Ask(ClientId, Box<Request>, Box<Masked>),
    ClientLeft(ClientId),
    CallStarted(Box<Call>),
    CallsEnded(CallsEnded),
    Idle(Box<Origin>),
    /// Its texts are bounded and masked, as are those of [`Self::Dialog`].
    Turn(Box<Turn>),
    Dialog(ClientId, Box<Dialog>),
    Deny {
        id: RequestId,
        by: Source,
        end_turn: bool,
    },
    Next,
    /// A client acts as the pad of a session would.
    Pad(u8),
    /// Ends the grant that the source names, or all of them.
    Revoke(Source),
    HandBack(RequestId, Source),
    Stop(Source),
    /// The rest of a stop, after its [`Effect::GiveWay`].
    FinishStop(Source),
    /// What an [`Effect::Freezer`] has come to so far.
    Frozen(FreezeReport),
    SetPaused(bool),
    /// A pause that ends when the client leaves.
    Borrow(ClientId),
    Focus(ClientId, bool),
    SetStopKeys(u32),
    /// As in the status. It comes only from the file that `midi-console off` writes.
    SetOffUntil(Option<u64>),
    /// Whether a Buddy may approve dangerous requests although there are keys.
    SetBuddyDangerous(bool),
    /// Whether the hold for a push may also grant its rule.
    SetPushGrants(bool),
    Order(ClientId, Box<DeviceRequest>, Source),
    Halt(ClientId, Option<String>),
    Follow(ClientId, Option<String>),
    Lease(ClientId, Option<String>, Box<Origin>),
    Renew(ClientId, u64),
    Go(ClientId, RequestId),
    Bridge(ClientId, FromBridge),
    /// A session's id, what it has yet to hear, and whether more is to come.
    News(String, Vec<News>, bool),
    AwaitNews(ClientId, String),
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
    Freezer(FreezeCommand),
    /// Free the keyboard's port, or take it back.
    Pause(bool),
    Cue(Cue),
    /// Write these MIDI messages to a controller.
    Lights(InputId, Vec<u8>),
    Buddy(BuddyCommand),
}

/// What to do with the processes that agents have started.
#[derive(Debug, Clone, PartialEq)]
pub enum FreezeCommand {
    /// With the live sessions, so that those out of reach can be named.
    Freeze(Vec<Origin>),
    Resume,
    End,
}

/// As in the status.
#[derive(Debug, Clone, Default)]
pub struct FreezeReport {
    pub frozen: Vec<Frozen>,
    pub count: usize,
    /// How many of them a hold on a black key would end.
    pub to_end: usize,
    pub not_frozen: Vec<NotFrozen>,
}

/// An adoption that the person has approved, on its way to the disk and back.
#[derive(Debug, Clone, PartialEq)]
pub struct Adoption {
    pub(super) client: ClientId,
    pub(super) job: RequestId,
    pub device: String,
    pub fingerprint: String,
    pub names: Names,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Transport {
    Bluetooth,
    Serial,
}

/// What the OS says of a link that has opened.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct LinkInfo {
    pub transport: Transport,
    /// A Bluetooth address or a USB identity. Other serial ports have none.
    pub address: Option<String>,
    /// It is paired, or on USB. None where the OS does not tell.
    pub verified: Option<bool>,
}

#[derive(Debug)]
pub enum BuddyEvent {
    Opened {
        info: LinkInfo,
        pinned: Option<String>,
        secret: [u8; 32],
    },
    Line(String),
    /// The last [`BuddyCommand::Send`] has been written.
    Delivered,
    /// The identity of a [`BuddyCommand::Pin`] is on disk.
    Pinned,
    Closed,
}

#[derive(Debug, Clone, PartialEq)]
pub enum BuddyCommand {
    /// No other follows until this one is delivered, so a slow link builds up no backlog.
    Send(String),
    Pin(Transport, String),
    /// It has become an input.
    Welcome,
    Close(LinkRefusal),
}

/// Why a link is of no use.
#[derive(Debug, Clone, PartialEq)]
pub enum LinkRefusal {
    Silent,
    NotEncrypted,
    NotThePinnedOne(String),
}
