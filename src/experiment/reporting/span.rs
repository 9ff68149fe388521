//! The time that a verdict rests on.

use std::fmt;
use std::ops::Range;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use super::figures::roughly;
use crate::experiment::definition::journal::Journal;

/// The last second that a date with four digits for the year can show.
const LAST_DATE: Duration = Duration::from_secs(253_402_300_799);

/// The time that a verdict rests on, by the store's clock, from [`Report::span`](crate::experiment::Report::span).
///
/// `Display` gives `2 days, from Mon, 04 Jan 2027 09:00:00 GMT to Wed, 06 Jan 2027 09:00:00 GMT`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Span {
    /// The start of the first cycle that counts, or of the first slot if there is no cycle.
    pub start: SystemTime,
    /// The end of the last.
    pub end: SystemTime,
    /// When the newest arm began to count. It is `start` unless arms were added.
    pub all_arms_from: SystemTime,
}

impl Span {
    /// The span of comparisons that rest on these `times`, if there are any.
    pub(super) fn covering(journal: &Journal, times: &[Range<u64>]) -> Option<Self> {
        let starts = times.iter().map(|time| time.start);
        Some(Self {
            start: moment(journal, starts.clone().min()?),
            end: moment(journal, times.iter().map(|time| time.end).max()?),
            all_arms_from: moment(journal, starts.max()?),
        })
    }

    /// The time from `start` to `end`.
    pub fn length(&self) -> Duration {
        self.end.duration_since(self.start).unwrap_or_default()
    }
}

pub(super) fn moment(journal: &Journal, time: u64) -> SystemTime {
    UNIX_EPOCH + Duration::from_millis(journal.wall_time(time))
}

pub(super) fn date(time: SystemTime) -> String {
    httpdate::fmt_http_date(time.clamp(UNIX_EPOCH, UNIX_EPOCH + LAST_DATE))
}

impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (start, end) = (date(self.start), date(self.end));
        write!(f, "{}, from {start} to {end}", roughly(self.length()))
    }
}
