//! What the broker needs from the OS, apart from MIDI and the socket.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod native;

#[cfg(windows)]
pub use native::ask_to_end;
pub(crate) use native::{
    allow_clients, detach, is_port, open_raw_output, own_program, private_pipe, remove_socket,
    told_to_end,
};
pub use native::{keep_private, open_raw_input};
pub(crate) use support::daemon::now;
