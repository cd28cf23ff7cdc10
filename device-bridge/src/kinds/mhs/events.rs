//! What goes into the hub, and what comes out of it.

use std::sync::Arc;

use protocol::device::bridge::FromBridge;

use super::document::Document;
use super::rpc::{Close, Incoming};
use super::sample::Sample;

/// One WebSocket. No number is used twice.
pub type PeerId = u64;

#[derive(Debug)]
pub enum Event {
    /// A command channel's first message, with the time of day in Unix seconds.
    Dialled(PeerId, Incoming, f64),
    /// A Nerve channel has named its device.
    Hello(PeerId, String),
    Heard(PeerId, Incoming),
    Sensed(PeerId, Vec<Sample>),
    /// With the cause.
    Lost(PeerId, String),
}

#[derive(Debug)]
#[allow(clippy::large_enum_variant, reason = "each is carried out at once")]
pub enum Output {
    Broker(FromBridge),
    /// On a command channel.
    Send(PeerId, String),
    /// On a Nerve channel, in place of any that has not left yet.
    Manual(PeerId, String),
    /// Tells a Nerve channel's reader which data to keep.
    Declare(PeerId, Option<Arc<Document>>),
    Close(PeerId, Close),
    /// For the person, who cannot see the device's own log.
    Warn(String),
}
