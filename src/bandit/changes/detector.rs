//! Noticing that one arm's rewards have changed.
//!
//! This is a generalised likelihood-ratio test. It compares the arm's latest results with all its
//! others since the last change, for windows of doubling length. A window's sums are those of now
//! less those of a checkpoint, so n results need about 2 log₂ n checkpoints.

use crate::sums::Sums;

/// A window of about 2ʲ results is tested once in every 2ʲ⁻² results. That is four tests for each
/// result on average, and delays an alarm by at most a quarter.
const TESTS_PER_WINDOW_LOG2: usize = 2;

/// A variance is trusted only if it comes from this many results on each side.
const LEAST_FOR_VARIANCE: f64 = 16.0;

/// Below this dispersion, a difference between constant rewards could be due to rounding.
const LEAST_DISPERSION: f64 = 1e-6;

/// An arm's sums since its last change, at some moment.
#[derive(Clone, Copy, Debug, Default)]
pub(in crate::bandit) struct Checkpoint {
    pub sums: Sums,
    /// The arm's plays that had no result at that moment.
    pub in_flight: f64,
}

#[derive(Clone, Debug, Default)]
pub(in crate::bandit) struct Detector {
    /// The results since the last change.
    pub results: u64,
    pub now: Checkpoint,
    /// Level j holds the checkpoints at the last two multiples of 2ʲ results, the older first.
    pub levels: Vec<[Checkpoint; 2]>,
    /// How many changes there have been, and the mean reward before the last.
    pub changes: u64,
    pub mean_before: f64,
}

impl Detector {
    /// Takes in `plays` results, after which `in_flight` plays remain. If that shows a change, it
    /// forgets the results before it and returns `true`.
    #[inline]
    pub(super) fn observe(&mut self, sums: Sums, plays: u64, in_flight: u64) -> bool {
        let (previous, earlier_results) = (self.now, self.results);
        self.results += plays;
        self.now.sums += sums;
        self.now.in_flight = in_flight as f64;
        // The highest bit that flipped is the largest j for which a multiple of 2ʲ was reached.
        let Some(top) = (earlier_results ^ self.results).checked_ilog2() else {
            return false;
        };
        let reached = top as usize + 1;
        let due = self.levels.len().min(reached + TESTS_PER_WINDOW_LOG2);
        let screen = Screen::new(&self.now.sums, self.results);
        let alarm = |start: &Checkpoint| {
            screen.passes(&start.sums) && log_ratio(start, &self.now) > threshold(self.results)
        };
        let changed = self.levels[..due].iter().any(|[start, _]| alarm(start))
            || (plays > 1 && alarm(&previous));

        let start = changed.then(|| self.most_likely_start(previous));
        if self.levels.len() < reached {
            self.levels.resize(reached, Default::default());
        }
        for level in &mut self.levels[..reached] {
            *level = [level[1], self.now];
        }
        start.inspect(|start| self.restart_from(start)).is_some()
    }

    #[cold]
    fn most_likely_start(&self, previous: Checkpoint) -> Checkpoint {
        let starts = self.levels.iter().flatten();
        let ratio = |start: &Checkpoint| log_ratio(start, &self.now);
        let more_likely = |best: Checkpoint, &next: &Checkpoint| {
            if ratio(&next) > ratio(&best) {
                next
            } else {
                best
            }
        };
        starts.fold(previous, more_likely)
    }

    /// Forgets the results up to `start`. Checkpoints from before it become empty.
    #[cold]
    fn restart_from(&mut self, start: &Checkpoint) {
        for checkpoint in self.checkpoints() {
            checkpoint.sums = checkpoint.sums - start.sums;
        }
        self.results = (self.now.sums.count().round() as u64).min(self.results);
        self.changes += 1;
        self.mean_before = start.sums.mean();
    }

    pub(super) fn checkpoints(&mut self) -> impl Iterator<Item = &mut Checkpoint> {
        self.levels.iter_mut().flatten().chain([&mut self.now])
    }
}

/// ln(20 n^1.5). The power makes the chances of a false alarm at each n add up to a finite sum.
fn threshold(results: u64) -> f64 {
    20_f64.ln() + 1.5 * (results as f64).ln()
}

/// Rules out nearly every window without taking a logarithm.
///
/// The relative entropy of two coins is at most (p − m)² / (m(1 − m)). So with n results of mean m and
/// variance v, a split into b and n − b results has a log ratio of at most e² n / (b(n − b) v), where
/// e is the excess of the first part's sum over b × m.
struct Screen {
    count: f64,
    mean: f64,
    /// v / n times a lower bound on the threshold.
    limit: f64,
}

impl Screen {
    #[inline]
    fn new(all: &Sums, results: u64) -> Self {
        let share = 1.0 / all.count();
        let mean = all.successes * share;
        let coin = mean * all.failures * share;
        let variance = (coin - all.products * share).max(LEAST_DISPERSION * coin);
        Self {
            count: all.count(),
            mean,
            // ln 20 is over 2.99, and 1.5 ln 2 is over 1.
            limit: variance * share * (2.99 + f64::from(results.ilog2())),
        }
    }

    #[inline]
    fn passes(&self, before: &Sums) -> bool {
        let count = before.count();
        let excess = before.successes - count * self.mean;
        excess * excess > self.limit * count * (self.count - count)
    }
}

/// The log likelihood ratio of a change at `start` against none.
///
/// Results need not come in the order of their plays: clicks may come at once, and misses in a batch
/// each hour. So plays whose place is in doubt are counted against the change. Those in flight at
/// `start` belong before it. If more are in flight now, the window lacks that many results, and if
/// fewer, it holds that many that are not its own.
#[cold]
fn log_ratio(start: &Checkpoint, now: &Checkpoint) -> f64 {
    let (mut before, mut after) = (start.sums, now.sums - start.sums);
    if before.count() < 0.5 || after.count() < 0.5 {
        return 0.0;
    }
    let dispersion = dispersion(&now.sums, &after);
    // A rise is a fall in the failures.
    if after.mean() > before.mean() {
        for sums in [&mut before, &mut after] {
            std::mem::swap(&mut sums.successes, &mut sums.failures);
        }
    }
    let growth = now.in_flight - start.in_flight;
    before.failures += start.in_flight;
    after.successes += growth.max(0.0);
    after.failures += growth.min(0.0);
    if after.failures <= 0.0 || after.mean() >= before.mean() {
        return 0.0;
    }
    let mut both = before;
    both += after;
    (relative_entropy(&before, &both) + relative_entropy(&after, &both)) / dispersion
}

/// What to divide the ratio for coins by, for rewards that vary less: a quasi-likelihood.
///
/// The window's own variance counts if it is the larger, so that one outlier is never a change.
fn dispersion(all: &Sums, window: &Sums) -> f64 {
    if window.count().min(all.count() - window.count()) < LEAST_FOR_VARIANCE {
        return 1.0;
    }
    let coin = |sums: &Sums| sums.successes * sums.failures / sums.count().powi(2);
    let of_window = window.dispersion() * coin(window) / coin(all);
    all.dispersion().max(of_window).clamp(LEAST_DISPERSION, 1.0)
}

/// The log likelihood of `part` at its own mean, less that at the mean of the `whole`.
fn relative_entropy(part: &Sums, whole: &Sums) -> f64 {
    let term = |count: f64, in_whole: f64| {
        let expected = in_whole * part.count() / whole.count();
        if count > 0.0 {
            count * (count / expected).ln()
        } else {
            0.0
        }
    };
    term(part.successes, whole.successes) + term(part.failures, whole.failures)
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::rng::generator;

    #[test]
    fn the_screen_passes_every_window_that_would_raise_an_alarm() {
        let mut rng = generator(Some(1));
        let mut alarms = 0;
        for case in 0..20_000 {
            let (level, width) = (rng.random::<f64>(), rng.random::<f64>().powi(4));
            let mut now = Checkpoint::default();
            let [start, _] = [400, 60].map(|most| {
                let mean = (level + width * (rng.random::<f64>() - 0.5)).clamp(0.0, 1.0);
                for _ in 0..rng.random_range(1..most) {
                    now.sums += Sums::of(match case % 2 {
                        0 => f64::from(rng.random_bool(mean)),
                        _ => mean * (1.0 - width * rng.random::<f64>()),
                    });
                }
                now
            });
            let results = now.sums.count().round() as u64;
            if log_ratio(&start, &now) > threshold(results) {
                alarms += 1;
                assert!(
                    Screen::new(&now.sums, results).passes(&start.sums),
                    "{case}"
                );
            }
        }
        assert!(alarms > 1_000, "{alarms}");
    }
}
