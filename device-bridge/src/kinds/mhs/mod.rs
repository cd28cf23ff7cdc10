//! A hub for devices of the Model Hardware Standard (MHS), which dial in through a local socket.
//!
//! A device opens two WebSockets. On its command channel it registers with a [`document`], and then
//! takes calls in JSON-[`rpc`]. Its Nerve channel streams sensor data, and takes manual input.
//!
//! | module | job |
//! |---|---|
//! | [`listener`], [`wire`], [`channels`], [`driver`] | the I/O, with a task for each WebSocket |
//! | [`hub`] | admits devices, pairs their channels, and routes [`events`] and commands |
//! | [`session`] | one device's calls, stops, state and streams |
//! | [`validation`], [`offer`], [`wiring`] | check a document, and describe it to the broker |
//! | [`sample`], [`summary`] | reduce streamed data to something small |
//! | [`check`] | `device-bridge check`, which tests a device against the standard |

mod channels;
pub mod check;
mod document;
mod driver;
mod events;
mod hub;
mod listener;
mod offer;
mod rpc;
mod sample;
mod schema;
mod session;
mod summary;
#[cfg(test)]
mod tests;
mod validation;
mod wire;
mod wiring;

pub use self::driver::serve;

const KIND: &str = "mhs";
/// The action that sets a device's writable fields.
const SET: &str = "set";
/// The action that moves a device's manual axes.
const MANUAL: &str = "manual";
