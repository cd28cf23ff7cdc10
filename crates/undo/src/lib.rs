//! Saves files before an agent's call destroys them, and brings them back. It is internal, and may
//! change in any release.
//!
//! The danger judgement lists the files, and a [`Store`] keeps them as one [`Record`] for each call:
//!
//! 1. [`Store::save`] runs before the call. The record is *pending*, since the call may be refused,
//!    fail, or touch only some of the files. Until it ends, what is lost is found by looking.
//! 2. [`Store::settle`] runs after the call, and keeps only what was really lost.
//! 3. [`Store::restore`] saves whatever is in the way, as a record of its own, and puts the files back.
//!
//! **A crash at any moment loses nothing.** A record exists once its `record.json` does, which is
//! written last and removed first. A file is put back by one rename, before its record goes.
//!
//! ```text
//! midi-console-undo/lock
//!                   pending/TIME-BYTES-ID/record.json, even/0, odd/1, even/2, …
//!                   kept/TIME-BYTES-ID/…
//! ```

mod os;
mod record;
mod restore;
mod save;
mod settle;
mod store;

pub use record::{Call, Entry, Record};
pub use restore::Restored;
pub use settle::{Calls, Ended};
pub use store::{Error, Store};
