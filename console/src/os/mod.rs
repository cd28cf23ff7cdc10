//! What differs between operating systems.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod native;

pub use native::{KeyWire, Tether, ask_to_end, key_wire, may_open, tether, watch_for_ending};
