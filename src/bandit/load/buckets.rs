//! One arm's results by its load, and the test of whether they depend on it.
//!
//! More load is taken never to help. So neighbouring buckets that say otherwise differ by chance, and
//! are pooled into *blocks* whose means fall as the load grows: an isotonic regression.

use crate::bandit::contrast::{self, Screen};
use crate::sums::Sums;

/// Each doubling of the load has 2^this buckets, and each of the lowest loads has one of its own.
const BUCKETS_LOG2: u32 = 2;

/// The results between two tests.
const TEST_INTERVAL: u32 = 16;

/// The log likelihood ratio at which load starts to matter, about 4.5 standard errors; the one that
/// is enough to explain what looks like a change; and the one at which it stops.
const TO_MATTER: f64 = 10.0;
const TO_EXPLAIN: f64 = 6.0;
const TO_GO_ON: f64 = 4.0;

/// A load is judged by at least this many results, taken from lower loads if need be.
const LEAST_RESULTS: f64 = 5.0;

/// A load is harmless if its results lie at most this many times as far from the best end as those of
/// the lower loads, or if those are fewer than this many, and too few to show that it is worse.
const HARMLESS_FACTOR: f64 = 1.25;
const LEAST_LIGHT_RESULTS: f64 = 32.0;

/// The bucket of a load, which counts the play itself and so is at least 1.
#[inline]
pub(super) fn bucket(load: u64) -> usize {
    let shift = load.ilog2().saturating_sub(BUCKETS_LOG2);
    ((shift as usize) << BUCKETS_LOG2) + (load >> shift) as usize - 1
}

/// The lowest load of a bucket.
fn lowest_load(bucket: usize) -> u64 {
    let shift = ((bucket + 1) >> BUCKETS_LOG2).saturating_sub(1);
    ((bucket + 1 - (shift << BUCKETS_LOG2)) as u64) << shift
}

#[derive(Clone, Debug, Default)]
pub(super) struct Buckets {
    sums: Vec<Sums>,
    /// By bucket, the plays that have not ended.
    open: Vec<u64>,
    /// The weight of all their results.
    weight: f64,
    until_test: u32,
    /// From the lowest load up. There are none unless load matters.
    blocks: Vec<Block>,
}

#[derive(Clone, Copy, Debug)]
struct Block {
    first_bucket: usize,
    sums: Sums,
}

impl Buckets {
    #[inline]
    pub fn matter(&self) -> bool {
        !self.blocks.is_empty()
    }

    /// Notes the start of a play.
    #[inline]
    pub fn start(&mut self, bucket: usize) {
        if bucket >= self.sums.len() {
            self.sums.resize(bucket + 1, Sums::default());
            self.open.resize(bucket + 1, 0);
        }
        self.open[bucket] += 1;
    }

    /// Notes the end of a play that has not been written off.
    #[inline]
    pub fn end(&mut self, bucket: usize) {
        self.open[bucket] -= 1;
    }

    pub fn write_off_open(&mut self) {
        self.open.fill(0);
    }

    /// Learns a result. Once load matters, no bucket keeps more than the `most` weight.
    #[inline]
    pub fn add(&mut self, bucket: usize, result: Sums, most: f64) {
        let sums = &mut self.sums[bucket];
        if !self.blocks.is_empty() && sums.count() > most {
            self.weight -= sums.count() - most;
            *sums = *sums * (most / sums.count());
        }
        *sums += result;
        self.weight += 1.0;
        self.until_test = self.until_test.saturating_sub(1);
        if self.until_test == 0 {
            self.test(TO_MATTER);
        } else if self.matter() {
            self.pool();
        }
    }

    /// Tests now, and on less evidence, whether load explains what looks like a change.
    pub fn suspect(&mut self) {
        self.test(TO_EXPLAIN);
    }

    /// Has load matter if some split into lower and higher loads has a log ratio over the
    /// `threshold`, with the higher ones worse.
    ///
    /// Results need not come in the order of their plays, so a load that was met only lately may lack
    /// its slow ones. So the open plays of the lower loads are counted as slow results.
    #[inline(never)]
    fn test(&mut self, threshold: f64) {
        self.until_test = TEST_INTERVAL;
        let threshold = if self.matter() { TO_GO_ON } else { threshold };
        let all = self.total();
        let (screen, mut lower, mut lower_open) =
            (Screen::new(&all, threshold), Sums::default(), 0);
        let mut splits = self
            .sums
            .iter()
            .zip(&self.open)
            .take(self.sums.len().saturating_sub(1));
        let differ = splits.any(|(&sums, open)| {
            (lower, lower_open) = (lower + sums, lower_open + open);
            let higher = all - lower;
            if !screen.passes(&lower) || lower.distance() >= higher.distance() {
                return false;
            }
            // A play that is found open is slow in proportion to its length, so its distance from the
            // best end is Σ f² / Σ f on average. That is a failure for yes/no rewards, and `max`
            // makes it one if there has been no distance at all.
            let slow = Sums::of((lower.products / lower.failures).max(0.0));
            let lower = lower + slow * lower_open as f64;
            let smaller = if lower.count() < higher.count() {
                &lower
            } else {
                &higher
            };
            let dispersion = contrast::dispersion(&(lower + higher), smaller);
            lower.distance() < higher.distance()
                && contrast::log_ratio(&lower, &higher, dispersion) > threshold
        });
        if differ {
            self.pool();
        } else {
            self.blocks.clear();
        }
    }

    /// Pools adjacent violators.
    fn pool(&mut self) {
        self.blocks.clear();
        for (first_bucket, &sums) in self
            .sums
            .iter()
            .enumerate()
            .filter(|(_, sums)| sums.count() > 0.0)
        {
            let mut block = Block { first_bucket, sums };
            let is_no_better = |lower: &Sums, higher: &Sums| {
                lower.successes * higher.failures <= higher.successes * lower.failures
            };
            while let Some(lower) = self
                .blocks
                .pop_if(|lower| is_no_better(&lower.sums, &block.sums))
            {
                block = Block {
                    sums: lower.sums + block.sums,
                    ..lower
                };
            }
            self.blocks.push(block);
        }
    }

    /// The results to judge a play in this `bucket` by, if load matters.
    #[inline]
    pub fn at(&self, bucket: usize) -> Option<Sums> {
        let above = self
            .blocks
            .partition_point(|block| block.first_bucket <= bucket);
        let mut blocks = self.blocks.get(..above.max(1))?.iter().rev();
        let mut sums = Sums::default();
        while sums.count() < LEAST_RESULTS
            && let Some(block) = blocks.next()
        {
            sums += block.sums;
        }
        Some(sums)
    }

    /// The results of the harmless loads, and the first bucket beyond them.
    pub fn harmless(&self) -> (Sums, usize) {
        let mut light = Sums::default();
        for block in &self.blocks {
            let is_shown = || {
                let dispersion = contrast::dispersion(&(light + block.sums), &light);
                light.count() >= LEAST_LIGHT_RESULTS
                    || contrast::log_ratio(&light, &block.sums, dispersion) > TO_GO_ON
            };
            if block.sums.distance() > HARMLESS_FACTOR * light.distance() && is_shown() {
                return (light, block.first_bucket);
            }
            light += block.sums;
        }
        (
            light,
            self.sums
                .iter()
                .rposition(|sums| sums.count() > 0.0)
                .map_or(0, |last| last + 1),
        )
    }

    /// If load matters: the results below some load, that load, and the results from it up. It is the
    /// first that is not harmless, or else that of the last block.
    pub fn split(&self) -> Option<(Sums, u64, Sums)> {
        let bucket = self.harmless().1.min(self.blocks.last()?.first_bucket);
        let lower: Sums = self.sums[..bucket].iter().copied().sum();
        (lower.count() > 0.0).then(|| (lower, lowest_load(bucket), self.total() - lower))
    }

    pub fn total(&self) -> Sums {
        self.sums.iter().copied().sum()
    }

    /// Fades all results alike, if together they have more than this `weight`.
    pub fn fade_to(&mut self, weight: f64) {
        if self.weight > weight + 1.0 {
            let share = weight / self.weight;
            self.convert(|sums| sums * share);
            self.weight = weight;
        }
    }

    pub fn convert(&mut self, convert: impl Fn(Sums) -> Sums) {
        self.sums.iter_mut().for_each(|sums| *sums = convert(*sums));
        if self.matter() {
            self.pool();
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::rng::generator;

    #[test]
    fn each_bucket_starts_at_its_lowest_load() {
        for load in 1..5_000 {
            assert!((lowest_load(bucket(load))..lowest_load(bucket(load) + 1)).contains(&load));
        }
    }

    /// An isotonic regression's value at i is the least over j ≤ i of the greatest over k ≥ i of the
    /// mean from j to k.
    #[test]
    fn the_blocks_are_the_isotonic_regression() {
        let mut rng = generator(Some(1));
        for _ in 0..200 {
            let draw = |_| Sums::of(rng.random()) * rng.random_range(LEAST_RESULTS + 1.0..50.0);
            let sums: Vec<Sums> = (0..9).map(draw).collect();
            let mean = |j: usize, k: usize| sums[j..=k].iter().copied().sum::<Sums>().mean();
            let mut buckets = Buckets {
                sums: sums.clone(),
                ..Buckets::default()
            };
            buckets.pool();
            for i in 0..9 {
                let greatest = |j| (i..9).map(|k| mean(j, k)).fold(0.0, f64::max);
                let plain = (0..=i).map(greatest).fold(1.0, f64::min);
                assert!((buckets.at(i).unwrap().mean() - plain).abs() < 1e-12);
            }
        }
    }
}
