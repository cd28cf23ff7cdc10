//! Signals another process of this user, and tells whether it is still there.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod native;

#[cfg(unix)]
pub use native::terminate;
pub use native::{freeze, is_running, kill, resume};
