//! What differs between operating systems.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod native;

pub use native::*;
pub use support::daemon::{detach, now, told_to_end};

/// A reading of [`now`].
pub type Time = std::time::Duration;

/// Completes at `deadline`, or later if the machine sleeps meanwhile.
pub async fn sleep_until(deadline: Time) {
    tokio::time::sleep(deadline.saturating_sub(now())).await;
}
