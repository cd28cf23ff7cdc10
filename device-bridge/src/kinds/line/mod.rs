//! The host's side of the line protocol, which serial boards and the simulator speak.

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
