//! Times as whole milliseconds, which is how experiments store and compare them.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

pub(crate) fn millis(duration: Duration) -> u64 {
    u64::try_from(duration.as_millis()).unwrap_or(u64::MAX)
}

pub(crate) fn unix_millis(time: SystemTime) -> u64 {
    time.duration_since(UNIX_EPOCH).map_or(0, millis)
}
