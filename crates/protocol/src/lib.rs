//! How to talk to the midi-agent-console broker.
//!
//! A client can put a question to the person, watch the console, stop, deny and hand back. No
//! message says yes: only a key does.
//!
//! ```no_run
//! use midi_console_protocol::{Endpoint, Home, Request, client::Client};
//!
//! let broker = Endpoint::Local(Home::locate(None)?);
//! let request = Request::new("backup-script", "Overwrite last week's backup?");
//! if Client::connect(&broker, "backup-script")?.ask(request)?.is_yes() {
//!     println!("approved");
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Start at [`ClientMessage`] and [`ServerMessage`], which [`client`] sends and receives. [`status`],
//! [`session`], [`events`] and [`device`] have what they carry, and [`gestures`] the keys' timings.
//!
//! # Compatibility
//!
//! What these pages show is the crate's interface. A program built on it keeps compiling, and keeps
//! working with later brokers:
//!
//! - Structs and enums are `#[non_exhaustive]`. Unknown fields and messages are skipped, and an
//!   unknown word never reads as a yes or as a device that has stopped.
//! - The few enums that can be matched exhaustively, such as [`Risk`], never gain a variant.
//! - A variant with named fields never gains one. What is new comes as another variant.
//!
//! Hidden items are internal to our own programs, and may change in any release.

#![warn(missing_docs, clippy::exhaustive_enums, clippy::exhaustive_structs)]

mod answer;
pub mod client;
#[cfg(test)]
mod compatibility;
pub mod device;
pub mod events;
pub mod gestures;
mod grant;
mod home;
mod message;
mod request;
mod scale;
pub mod session;
pub mod status;

// Parts of the messages and the clients that our own programs also use.
#[doc(hidden)]
pub mod text;
#[doc(hidden)]
pub mod transport;
#[doc(hidden)]
pub mod wire;

pub use answer::{Answer, Outcome, PlayedNote};
pub use home::{Endpoint, Home};
pub use message::{ClientMessage, ErrorCode, Hello, Refusal, ServerMessage, Welcome};
pub use request::{Call, CallsEnded, Danger, Origin, Request, RequestId, Risk, Rule, Stage};
pub use scale::Scale;
pub use status::Status;

/// The version of the messages. It changes only if an older peer would misread them.
pub const PROTOCOL_VERSION: u32 = 1;

/// The release that this crate belongs to.
pub const RELEASE: &str = env!("CARGO_PKG_VERSION");

/// The most requests that may wait at once.
pub const MAX_WAITING: usize = 256;
