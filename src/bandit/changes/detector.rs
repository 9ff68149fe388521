//! Noticing that one arm's rewards have changed.
//!
//! This is a generalised likelihood-ratio test. It compares the arm's latest results with all its
//! others since the last change, for windows of doubling length. A window's sums are those of now
//! less those of a checkpoint, so n results need about 2 log₂ n checkpoints.

use crate::bandit::contrast::{self, Screen};
use crate::sums::Sums;

/// A window of about 2ʲ results is tested once in every 2ʲ⁻² results. That is four tests for each
/// result on average, and delays an alarm by at most a quarter.
const TESTS_PER_WINDOW_LOG2: usize = 2;

/// An arm's sums since its last change, at some moment.
#[derive(Clone, Copy, Debug, Default)]
pub(in crate::bandit) struct Checkpoint {
    pub sums: Sums,
    /// The arm's plays that had no result at that moment.
    pub in_flight: f64,
}

/// Results that an arm has had, and that its detector has yet to take in.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Step {
    pub sums: Sums,
    pub plays: u64,
    /// The arm's plays in flight after them.
    pub in_flight: u64,
}

/// How many of an arm's plays never get a result.
///
/// Late results come in the end, so the plays in flight drop back now and then. Lost ones do not, so
/// they are the fewest that have lately been in flight.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(in crate::bandit) struct Losses {
    /// The fewest plays in flight since the last change, from which the others are counted.
    pub origin: f64,
    /// The fewest in flight for each result, and at most 1: in the last whole doubling of the
    /// results, and in the present one.
    pub least: [f64; 2],
}

impl Default for Losses {
    fn default() -> Self {
        Self {
            origin: 0.0,
            least: [1.0; 2],
        }
    }
}

impl Losses {
    fn since(origin: f64) -> Self {
        Self {
            origin,
            ..Self::default()
        }
    }

    #[inline]
    fn note(&mut self, now: &Checkpoint, has_doubled: bool) {
        if has_doubled {
            self.least = [self.least[1], 1.0];
        }
        self.origin = self.origin.min(now.in_flight);
        let lacking = now.in_flight - self.origin;
        if lacking < self.least[1] * now.sums.count() {
            self.least[1] = lacking / now.sums.count();
        }
    }

    /// The lost plays for each result, given what two stretches lack and how many results they have.
    ///
    /// Plays are lost at a steady rate. So it is 0 unless the later stretch lacks what the rate of the
    /// earlier one predicts, to within three standard errors.
    fn share(&self, [(earlier, before), (later, after)]: [(f64, f64); 2]) -> f64 {
        let rate = earlier / before;
        if (later - rate * after).powi(2) >= 9.0 * rate * (1.0 + rate) * after {
            return 0.0;
        }
        rate.min(later / after)
            .clamp(0.0, self.least[0].min(self.least[1]))
    }
}

#[derive(Clone, Debug, Default)]
pub(in crate::bandit) struct Detector {
    /// The results since the last change.
    pub results: u64,
    pub now: Checkpoint,
    pub losses: Losses,
    /// The results that the arm had had at its last extreme amount.
    pub last_extreme: Option<u64>,
    /// Level j holds the checkpoints at the last two multiples of 2ʲ results, the older first.
    pub levels: Vec<[Checkpoint; 2]>,
    /// How many changes there have been, and the mean reward before the last.
    pub changes: u64,
    pub mean_before: f64,
}

impl Detector {
    /// Where the results changed, if `step` shows that they did.
    ///
    /// A change counts only if the mean distance from the best end has grown or shrunk by more than
    /// `least_factor`.
    #[inline]
    pub(super) fn find_change(&self, step: &Step, least_factor: f64) -> Option<Checkpoint> {
        let (now, results) = (self.after(step), self.results + step.plays);
        let due = self
            .levels
            .len()
            .min(self.levels_reached(step)? + TESTS_PER_WINDOW_LOG2);
        // ln 20 is over 2.99, and 1.5 ln 2 is over 1, so this is below the threshold.
        let screen = Screen::new(&now.sums, 2.99 + f64::from(results.ilog2()));
        let alarm = |start: &Checkpoint| {
            screen.passes(&start.sums)
                && self.log_ratio(start, &now, least_factor) > threshold(results)
        };
        let changed = self.levels[..due].iter().any(|[start, _]| alarm(start))
            || (step.plays > 1 && alarm(&self.now));
        changed.then(|| self.most_likely_start(&now, least_factor))
    }

    /// Takes in `step`, and forgets the results before a `change`.
    #[inline]
    pub(super) fn advance(&mut self, step: &Step, change: Option<Checkpoint>) {
        let reached = self.levels_reached(step).unwrap_or(0);
        self.now = self.after(step);
        self.results += step.plays;
        self.losses.note(&self.now, self.results >> reached == 0);
        if self.levels.len() < reached {
            self.levels.resize(reached, Default::default());
        }
        for level in &mut self.levels[..reached] {
            *level = [level[1], self.now];
        }
        if let Some(start) = change {
            self.restart_from(&start);
        }
    }

    /// Starts again from these results, with no change counted.
    pub(super) fn rebase(&mut self, step: &Step) {
        (self.results, self.now) = (0, Checkpoint::default());
        self.levels.clear();
        self.losses = Losses::since(step.in_flight as f64);
        self.advance(step, None);
    }

    #[inline]
    fn after(&self, step: &Step) -> Checkpoint {
        Checkpoint {
            sums: self.now.sums + step.sums,
            in_flight: step.in_flight as f64,
        }
    }

    /// The levels that get a new checkpoint, or `None` for a step of no results. The highest bit that
    /// flips is the largest j for which a multiple of 2ʲ is reached.
    #[inline]
    fn levels_reached(&self, step: &Step) -> Option<usize> {
        let top = (self.results ^ (self.results + step.plays)).checked_ilog2()?;
        Some(top as usize + 1)
    }

    #[cold]
    fn most_likely_start(&self, now: &Checkpoint, least_factor: f64) -> Checkpoint {
        let ratio = |start: &Checkpoint| self.log_ratio(start, now, least_factor);
        let more_likely = |best: Checkpoint, &next: &Checkpoint| {
            if ratio(&next) > ratio(&best) {
                next
            } else {
                best
            }
        };
        self.levels.iter().flatten().fold(self.now, more_likely)
    }

    /// Forgets the results up to `start`. Checkpoints from before it become empty.
    #[cold]
    fn restart_from(&mut self, start: &Checkpoint) {
        for checkpoint in self.checkpoints() {
            checkpoint.sums = checkpoint.sums - start.sums;
        }
        self.results = (self.now.sums.count().round() as u64).min(self.results);
        self.losses = Losses::since(start.in_flight);
        self.changes += 1;
        self.mean_before = start.sums.mean();
    }

    pub(super) fn checkpoints(&mut self) -> impl Iterator<Item = &mut Checkpoint> {
        self.levels.iter_mut().flatten().chain([&mut self.now])
    }

    /// The log likelihood ratio of a change at `start` against none.
    ///
    /// Results need not come in the order of their plays: clicks may come at once, and misses in a
    /// batch each hour. A stretch in which the plays in flight grew lacks that many results, and one
    /// in which they shrank holds that many that are not its own. Those are counted against the
    /// change. A share of lost plays that both stretches lack is not, since it shifts both means alike.
    #[cold]
    fn log_ratio(&self, start: &Checkpoint, now: &Checkpoint, least_factor: f64) -> f64 {
        let (mut before, mut after) = (start.sums, now.sums - start.sums);
        if before.count() < 0.5 || after.count() < 0.5 {
            return 0.0;
        }
        let [first, second] = [before, after].map(|sums| sums.distance());
        if first.max(second) <= least_factor * first.min(second) {
            return 0.0;
        }
        let dispersion = contrast::dispersion(&now.sums, &after);
        // A rise is a fall in the failures.
        if after.mean() > before.mean() {
            for sums in [&mut before, &mut after] {
                std::mem::swap(&mut sums.successes, &mut sums.failures);
            }
        }
        let earlier = (start.in_flight - self.losses.origin).max(0.0);
        let later = now.in_flight - start.in_flight;
        let shared = self
            .losses
            .share([(earlier, before.count()), (later, after.count())]);
        let (earlier, later) = (
            earlier - shared * before.count(),
            later - shared * after.count(),
        );
        before.failures += earlier;
        after.successes += later.max(0.0);
        after.failures += later.min(0.0);
        if after.failures <= 0.0 || after.mean() >= before.mean() {
            return 0.0;
        }
        contrast::log_ratio(&before, &after, dispersion)
    }
}

/// ln(20 n^1.5). The power makes the chances of a false alarm at each n add up to a finite sum.
fn threshold(results: u64) -> f64 {
    20_f64.ln() + 1.5 * (results as f64).ln()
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
            if Detector::default().log_ratio(&start, &now, 1.0) > threshold(results) {
                alarms += 1;
                assert!(
                    Screen::new(&now.sums, threshold(results)).passes(&start.sums),
                    "{case}"
                );
            }
        }
        assert!(alarms > 1_000, "{alarms}");
    }
}
