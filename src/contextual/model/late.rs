//! Allows for plays in flight, when how soon a result comes depends on what it is.
//!
//! A click is known at once, and a miss only after a time-out. Then an arm with many recent plays
//! looks better than it is. The sign is that rewards follow the plays, and not the results: a stretch
//! with x plays for each result has a mean reward of about b + ax. Here b is the mean of the results
//! that come late, and a is 0 if delays have nothing to do with rewards.
//!
//! If b is below the mean m of all results, a fit counts a share 1 − b/m of each play in flight as a
//! result at the worst end, and likewise at the best end if b is above. The latest plays stand for
//! those in flight, so no result need be matched to its play.

use std::collections::VecDeque;
use std::sync::Arc;

use super::cells::Cells;
use super::profile::Profile;
use crate::contextual::pace::Pace;
use crate::sums::Sums;

/// The results in one stretch. Fewer plays in flight than this are not worth allowing for.
const STRETCH: f64 = 32.0;

/// The slope must be this many standard errors from 0.
const SIGNIFICANCE: f64 = 5.0;

/// The plays that are kept have about this many words at most, counting 16 more for each.
const MAX_WORDS: u64 = 100_000;

#[derive(Clone, Debug)]
struct Play {
    profile: Arc<Profile>,
    context: Box<[u64]>,
    /// How many plays it stands for.
    weight: u64,
}

/// The results that a fit assumes.
#[derive(Clone, Default)]
pub(super) struct Assumed {
    plays: Vec<Arc<Play>>,
    /// What one play counts as.
    sums: Sums,
}

impl Assumed {
    pub async fn cells(&self, now: u64, pace: &mut Pace) -> Cells {
        let mut cells = Cells::default();
        for play in &self.plays {
            cells.add(
                (&play.profile, &play.context),
                self.sums * play.weight as f64,
                (now, None),
            );
            pace.spend(20 + 2 * play.context.len()).await;
        }
        cells
    }
}

#[derive(Debug, Default)]
pub(crate) struct Late {
    /// Oldest first, and the sum of their weights.
    plays: VecDeque<Arc<Play>>,
    weight: u64,
    /// The plays since the last that was kept.
    skipped: u64,
    /// The plays, the results and their Σ r in the present stretch.
    stretch: [f64; 3],
    /// Over the stretches, the sums of 1, x, y, x², xy and y², where y is the mean reward.
    pub moments: [f64; 6],
}

impl Late {
    /// Notes a play, which leaves so many `in_flight`.
    #[inline]
    pub fn start(&mut self, profile: &Arc<Profile>, context: &[u64], in_flight: u64) {
        self.count(1);
        if in_flight as f64 >= STRETCH {
            self.keep(profile, context, in_flight);
        }
    }

    /// Counts plays in the present stretch.
    #[inline]
    pub fn count(&mut self, plays: u64) {
        self.stretch[0] += plays as f64;
    }

    fn keep(&mut self, profile: &Arc<Profile>, context: &[u64], in_flight: u64) {
        self.skipped += 1;
        if self.skipped > in_flight.saturating_mul(context.len() as u64 + 16) / MAX_WORDS {
            let weight = std::mem::take(&mut self.skipped);
            self.weight += weight;
            self.plays.push_back(Arc::new(Play {
                profile: Arc::clone(profile),
                context: context.into(),
                weight,
            }));
        }
        // Two may go for each that comes. Past the bound, the oldest go though they are in flight.
        for _ in 0..2 {
            if self.weight > in_flight
                || self.plays.len() as u64 * (context.len() as u64 + 16) > 2 * MAX_WORDS
            {
                self.weight -= self.plays.pop_front().map_or(0, |play| play.weight);
            }
        }
    }

    /// Notes results that end plays.
    #[inline]
    pub fn finish(&mut self, sums: Sums) {
        let [plays, results, successes] = &mut self.stretch;
        *results += sums.count();
        *successes += sums.successes;
        if *results >= STRETCH {
            let (x, y) = (*plays / *results, (*successes / *results).clamp(0.0, 1.0));
            // In a steady flow, x varies only by the luck of the rewards, which says nothing of delays.
            let x = if (0.5..2.0).contains(&x) { 1.0 } else { x };
            for (sum, term) in self
                .moments
                .iter_mut()
                .zip([1.0, x, y, x * x, x * y, y * y])
            {
                *sum += term;
            }
            self.stretch = [0.0; 3];
        }
    }

    /// What one play in flight counts as, if anything.
    fn sums(&self) -> Option<Sums> {
        let count = self.moments[0];
        let [_, x, y, xx, xy, yy] = self.moments.map(|sum| sum / count);
        let (spread, covariance) = (xx - x * x, xy - x * y);
        let slope = covariance / spread;
        let (explained, unexplained) = (slope * covariance, yy - y * y - slope * covariance);
        let is_significant = count > 2.0
            && spread > 1e-9
            && (count - 2.0) * explained > SIGNIFICANCE.powi(2) * unexplained.max(1e-12);
        let share = |room: f64| (slope.abs() * x / room).min(1.0);
        is_significant.then(|| {
            if slope > 0.0 {
                Sums::yes_no(0.0, share(y))
            } else {
                Sums::yes_no(share(1.0 - y), 0.0)
            }
        })
    }

    /// The results to assume, with so many plays `in_flight`.
    pub(super) fn assumed(&self, in_flight: u64) -> Assumed {
        let Some(sums) = self.sums().filter(|_| in_flight as f64 >= STRETCH) else {
            return Assumed::default();
        };
        let mut weight = 0;
        let is_in_flight = |play: &&Arc<Play>| {
            weight += play.weight;
            weight <= in_flight
        };
        let plays = self
            .plays
            .iter()
            .rev()
            .take_while(is_in_flight)
            .cloned()
            .collect();
        Assumed { plays, sums }
    }
}
