//! A hub for MHS devices, which dial in through a local socket.
//!
//! The [`hub`] and its [`session`]s decide everything, and the [`driver`] does their I/O.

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
