//! A board that speaks our line protocol, which `docs/hardware/firmware.md` defines.
//!
//! | module | job |
//! |---|---|
//! | [`serial`], [`sim`] | the two ways to reach a board: each is a [`Board`] with its [`Wire`] |
//! | [`driver`] | carries bytes between the wire and the host |
//! | [`host`] | the logic: the handshake, calls, heartbeats and stops |
//! | [`frame`], [`capabilities`], [`state`] | read what the board says |
//! | [`call`], [`offer`] | turn its limits into checked requests, and into actions for the broker |
//! | [`check`] | `device-bridge check`, which tests the board's own safety rules |

mod call;
pub mod capabilities;
pub mod check;
mod driver;
pub mod frame;
mod host;
mod offer;
pub mod serial;
pub mod sim;
pub mod state;

use std::io;

use protocol::device::{Description, Values};

pub use self::driver::serve;

/// A way to reach a board.
pub trait Board {
    type Wire: Wire;

    /// What is known without asking the board: its kind, its address, and any fields of our own.
    fn description(&self) -> Description;

    /// Connects, or gives the cause and the fix.
    async fn open(&self) -> Result<Self::Wire, String>;
}

/// A connection to a board. An error ends it.
pub trait Wire {
    /// At least one byte. Safe to cancel.
    async fn read(&mut self) -> io::Result<Vec<u8>>;

    async fn write(&mut self, bytes: &[u8]) -> io::Result<()>;

    /// Whether another program wants to flash the board, and so needs this closed.
    fn is_asked_for(&mut self) -> bool {
        false
    }

    /// Adds the fields that the board itself does not report.
    fn add_to_state(&self, _: &mut Values) {}
}
