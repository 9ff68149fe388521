//! A forecast of the late conversions that are still to come.
//!
//! Recent views have had little time to convert late. If a rival's oldest views have clearly more
//! late conversions than its newer ones, the newer ones are supposed to catch up. The same goes
//! for the late refunds of the arm that it is a rival of.

use super::evidence::{Pair, last_judged};
use super::results::Results;
use super::row::Sample;
use crate::experiment::definition::cells::Metric;
use crate::experiment::definition::journal::Journal;

/// The standard errors by which older views must stand out. It is high because every age is tried.
pub(super) const CLEARLY_MORE: f64 = 3.5;

/// The standard errors that are taken off a gain, for each field of [`LateGain`].
const LIKELY: f64 = 1.0;
const EVIDENT: f64 = 3.0;

/// How much more a rival may yet gain on an arm from late conversions, in the units of their sums.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct LateGain {
    /// Enough to hold up a verdict.
    pub likely: f64,
    /// The part that is too large to be chance, and so enough to blame the window.
    pub evident: f64,
}

impl LateGain {
    /// Raises each field to what `gain` is, less that field's number of standard errors.
    pub fn raise(&mut self, gain: impl Fn(f64) -> f64) {
        self.likely = self.likely.max(gain(LIKELY));
        self.evident = self.evident.max(gain(EVIDENT));
    }
}

impl Results {
    /// What the second of `arms` would gain if all the views of `pair` did as well for it as the
    /// oldest ones, overdue events included, when its rewards are multiplied by `ratio`.
    pub(super) fn late_gain(
        &self,
        journal: &Journal,
        arms: [u16; 2],
        pair: &Pair,
        ratio: f64,
    ) -> LateGain {
        let late = self.gain_in_retention(journal, arms, pair);
        let overdue = (self.overdue).gain(
            (Metric::Conversion, arms),
            ratio,
            &pair.time,
            &self.fold.days,
        );
        let scale = pair.scaled_views / ratio;
        LateGain {
            likely: late.likely + scale * overdue.likely,
            evident: late.evident + scale * overdue.evident,
        }
    }

    /// The part of that from events that can be checked for repeats.
    fn gain_in_retention(&self, journal: &Journal, arms: [u16; 2], pair: &Pair) -> LateGain {
        let mut forecast = LateGain::default();
        let sides = [(0, -1.0), (1, 1.0)].into_iter();
        let sides = sides.filter(|&(side, sign)| sign * pair.sums[side].late > 0.0);
        if sides.clone().count() == 0 {
            return forecast;
        }
        let gain = |pair: &Pair| pair.sums[1].late - pair.sums[0].late;
        self.for_each_age(journal, arms, pair.time.end, |older| {
            if !sides.clone().any(|side| has_more_late(older, pair, side)) {
                return;
            }
            let error = (older.sums[0].late_variance + older.sums[1].late_variance).sqrt();
            forecast.raise(|errors| {
                (gain(older) - errors * error) * pair.scaled_views / older.scaled_views - gain(pair)
            });
        });
        forecast
    }

    /// For each row up to `end` that still takes events, visits the pair's sums before that row.
    fn for_each_age(
        &self,
        journal: &Journal,
        arms: [u16; 2],
        end: u64,
        mut visit: impl FnMut(&Pair),
    ) {
        let horizon = journal.calendar.horizon(self.now());
        let last = end.min(last_judged(journal)).min(self.closed);
        let settled = &self.checkpoint.fold.evidence;
        let mut older = settled.pair_so_far(journal, arms[0], arms[1]);
        for (&(slot, _), row) in self.rows.0.range(..=(last, u32::MAX)) {
            let samples = Sample::of_row(journal, slot, row);
            let Some(row) = samples.and_then(|row| Pair::judged(journal, arms, slot, &row)) else {
                continue;
            };
            match &mut older {
                Some(older) => {
                    if slot > horizon {
                        visit(older);
                    }
                    older.add(&row);
                }
                None => older = Some(row),
            }
        }
    }
}

/// Whether the `older` part of `all` has clearly more than its share of one arm's late rewards,
/// each times `sign`.
///
/// This is the test of a 2 × 2 table: older or newer, against late or in time. Going by rewards in
/// time, and not by views, keeps a good hour from looking like a long delay.
fn has_more_late(older: &Pair, all: &Pair, (side, sign): (usize, f64)) -> bool {
    let rewards = |pair: &Pair| {
        (
            sign * pair.sums[side].late,
            pair.sums[0].first + pair.sums[1].first,
        )
    };
    let ((older_late, older_in_time), (late, in_time)) = (rewards(older), rewards(all));
    let older_share = (older_late + older_in_time) / (late + in_time);
    let late_share = late / (late + in_time);
    let spread = all.sums[side].late_variance * (1.0 - late_share).powi(2)
        + (all.sums[0].second + all.sums[1].second) * late_share.powi(2);
    let error = (older_share * (1.0 - older_share) * spread).sqrt();
    older_late - older_share * late > CLEARLY_MORE * error
}
