//! The times that define a gesture, for programs that show or supply keys.

use std::time::Duration;

/// How long a key must stay down to approve a dangerous request or clear a stop.
pub const HOLD: Duration = Duration::from_millis(1500);

/// A key released later than this after its press answers nothing.
pub const LONGEST_PRESS: Duration = Duration::from_secs(5);

/// A yes counts this long after its release. Any press meanwhile voids it, because the first key
/// of a slap can bounce up before the others land.
pub const QUIET: Duration = Duration::from_millis(70);

/// From this velocity up a press is no yes, and on a dangerous request it is a no.
pub const SLAM_VELOCITY: u8 = 124;

/// An input that has sent active sensing has its keys cancelled after this much silence.
pub const SENSING_TIMEOUT: Duration = Duration::from_secs(1);
