//! The relay's way to the broker, and what it knows of the stop when that way is closed.
//!
//! A broker on this machine that has died is started again, as is the tunnel out of WSL. One on
//! another machine cannot be, and its latch is out of sight, so whatever it says of the stop is
//! written down here.

use std::io;
use std::sync::OnceLock;
use std::time::Duration;

use protocol::client::{Client, Error, REPLY_TIMEOUT};
use protocol::{ClientMessage, Endpoint, Home, Outcome, ServerMessage, Status};
use support::latch;
use support::launch::{self, wsl};
use support::marker::Marker;

const CLIENT: &str = "hook-relay";

/// A connection to the broker, like a [`Client`].
pub struct Link {
    client: Client,
    heard_stop: Option<HeardStop>,
}

/// The stop of a broker behind a forwarded socket.
struct HeardStop {
    marker: Marker,
    /// Only a stop that was heard before this connection can be cleared by it. Another relay may
    /// hear of a new stop while an older "clear" is on its way to this one.
    was_set: bool,
}

impl Link {
    pub fn connect(endpoint: Option<&Endpoint>, home: Option<&Home>) -> Result<Self, Error> {
        /// One try for each hook call, so that a broker that cannot start delays it only once.
        static REVIVAL: OnceLock<()> = OnceLock::new();

        let homeless = || Error::Io(io::Error::other("no home folder; pass --home DIR"));
        let heard_stop =
            heard_stop(endpoint, home).map(|marker| HeardStop { was_set: marker.is_set(), marker });
        let endpoint = endpoint.ok_or_else(homeless)?;
        let client = match (Client::connect(endpoint, CLIENT), endpoint) {
            (Err(Error::NoBroker(_)), _) if REVIVAL.set(()).is_ok() => {
                match endpoint {
                    Endpoint::Local(home) => launch::revive_broker(home).map(drop),
                    _ => wsl::ensure_tunnel(endpoint),
                }
                .map_err(Error::Io)?;
                Client::connect(endpoint, CLIENT)
            }
            (connected, _) => connected,
        };
        Ok(Self { client: client?, heard_stop })
    }

    pub fn send(&mut self, message: &ClientMessage) -> Result<(), Error> {
        self.client.send(message)
    }

    pub fn receive(&mut self, patience: Duration) -> Result<ServerMessage, Error> {
        let message = self.client.receive(patience)?;
        if let Some(HeardStop { marker, was_set }) = &self.heard_stop {
            // The reply to this call does not depend on whether the next one can know.
            let _ = match tells_of_stop(&message) {
                Some(true) if !marker.is_set_in_home() => marker.set(),
                Some(false) if *was_set => marker.clear(),
                _ => Ok(()),
            };
        }
        Ok(message)
    }

    pub fn call(&mut self, message: &ClientMessage) -> Result<ServerMessage, Error> {
        self.send(message)?;
        self.receive(REPLY_TIMEOUT)
    }

    pub fn status(&mut self) -> Result<Status, Error> {
        self.call(&ClientMessage::Status)?.into_status()
    }

    pub fn is_welcomed(&self) -> bool {
        self.client.is_welcomed()
    }
}

/// Whether this machine's disk says that the stop is latched.
pub fn is_latched_on_disk(endpoint: Option<&Endpoint>, home: Option<&Home>) -> bool {
    home.is_some_and(latch::is_set) || heard_stop(endpoint, home).is_some_and(|stop| stop.is_set())
}

fn heard_stop(endpoint: Option<&Endpoint>, home: Option<&Home>) -> Option<Marker> {
    let Endpoint::Forwarded(socket) = endpoint? else { return None };
    Some(latch::heard_through(home?, socket))
}

/// Whether the stop is latched, if `message` shows that.
fn tells_of_stop(message: &ServerMessage) -> Option<bool> {
    match message {
        ServerMessage::Done { estop } => Some(*estop),
        ServerMessage::Status(status) => Some(status.estop),
        ServerMessage::Answer(answer) if answer.outcome != Outcome::Unknown => {
            Some(answer.outcome == Outcome::Estop)
        }
        _ => None,
    }
}
