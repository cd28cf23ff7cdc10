//! What differs between systems: process groups, the names of ports, and quoting for a shell.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;

pub use system::{end_group, own_group, port_argument, shell_line};
