//! The emergency stop on disk, so that it outlives the broker and the link to it.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{io, thread};

use protocol::client::{Client, Error};
use protocol::{ClientMessage, Endpoint, Home, text};

use crate::marker::Marker;

/// How long a broker gets to write the latch, before its client sees to that.
const WRITE_TIME: Duration = Duration::from_millis(250);
const POLL: Duration = Duration::from_millis(1);

/// What to say of [`Stopped::NotSaved`].
pub const NOT_SAVED: &str = "The stop is latched, but could NOT be saved in the home folder or \
    anywhere else. It is lost if the broker ends; make that folder writable.";

/// How an emergency stop took effect.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[expect(clippy::exhaustive_enums, reason = "internal")]
pub enum Stopped {
    /// The broker latched it.
    ByBroker,
    /// The broker latched it, but no disk has it.
    NotSaved,
    /// No broker answered, so the latch was written for the relays and the next broker to read.
    OnDisk,
}

/// The emergency stop, by the program called `name`. On this machine it needs no broker.
pub fn stop(endpoint: &Endpoint, name: &str) -> io::Result<Stopped> {
    let tell = || -> Result<_, Error> {
        Client::connect(endpoint, name)?.call(&ClientMessage::Stop)?.into_estop()
    };
    match (tell(), endpoint) {
        (Ok(_), Endpoint::Local(home)) if !is_saved(home) => Ok(Stopped::NotSaved),
        (Ok(_), Endpoint::Forwarded(_)) if reports_not_saved(endpoint, name) => {
            Ok(Stopped::NotSaved)
        }
        (Ok(_), _) => Ok(Stopped::ByBroker),
        (Err(error), Endpoint::Local(home)) => {
            set(home).map(|()| Stopped::OnDisk).map_err(|cause| {
                io::Error::other(format!(
                    "NOT stopped: {error}; and neither {} nor a temporary folder can be written: {cause}",
                    file(home).display()
                ))
            })
        }
        (Err(Error::NoBroker(socket)), _) => Err(io::Error::other(format!(
            "NOT stopped: nothing answers at {}; stop at the keyboard, and check the link to its machine",
            socket.display()
        ))),
        (Err(error), _) => Err(io::Error::other(format!("NOT stopped: {error}"))),
    }
}

/// The broker answers a stop first, and writes the latch afterwards.
fn is_saved(home: &Home) -> bool {
    let deadline = Instant::now() + WRITE_TIME;
    while !is_set(home) {
        if Instant::now() > deadline {
            return set(home).is_ok();
        }
        thread::sleep(POLL);
    }
    true
}

/// The disk of a broker on another machine shows only in its status.
fn reports_not_saved(endpoint: &Endpoint, name: &str) -> bool {
    thread::sleep(WRITE_TIME);
    let status = Client::connect(endpoint, name).and_then(|mut client| client.status());
    status.is_ok_and(|status| status.problems.iter().any(|problem| problem.contains(NOT_SAVED)))
}

/// The stop of the broker of `home`.
pub fn marker(home: &Home) -> Marker {
    Marker::new(home, "estop.json")
}

/// The stop of the broker behind a forwarded `socket`, as it was last heard of on this machine.
pub fn heard_through(home: &Home, socket: &Path) -> Marker {
    let socket = std::path::absolute(socket).unwrap_or_else(|_| socket.to_owned());
    let hash = text::sha256_hex(socket.as_os_str().as_encoded_bytes());
    Marker::new(home, format!("estop-{}.json", &hash[..16]))
}

/// The file whose presence means that the stop is latched.
pub fn file(home: &Home) -> PathBuf {
    marker(home).file()
}

/// Whether the stop is latched. When that cannot be told, it is.
pub fn is_set(home: &Home) -> bool {
    marker(home).is_set()
}

/// Latches the stop. A running broker notices within a second.
pub fn set(home: &Home) -> io::Result<()> {
    marker(home).set()
}
