//! The hash-chained audit log.
//!
//! Each line of `audit.jsonl` names the hash of the one before it. `audit.head` names the last,
//! so that cutting off the end shows too.
//!
//! `entry` is the format, and `mask` keeps secrets out of it. `writer` appends, moves a full file
//! aside (`older`), and records entries that were lost (`gap`). `read` and `verify` serve the console.

mod entry;
mod gap;
mod head;
mod mask;
mod older;
mod read;
#[cfg(test)]
mod tests;
mod verify;
mod writer;

pub use entry::{Entry, Event, Gesture, InputRecord, RequestRecord, Source};
pub(crate) use mask::Masked;
pub use read::recent;
pub use verify::{Report, VerifyError, verify};
pub(crate) use writer::Writer;
