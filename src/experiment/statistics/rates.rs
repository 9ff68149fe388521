//! Mean rewards, corrected for drift that all arms share.
//!
//! A rate is modelled as the arm's level θ times a level of the moment. Two arms are compared only
//! within *blocks* of views that were made together, so the moment's level cancels and is never
//! estimated. That also makes open slots usable, since a block's views are equally old.
//!
//! In a block of n views, of which arm i has mᵢ with rewards cᵢ, let Rᵢⱼ gain cᵢmⱼ/n. Then Rᵢⱼ/Rⱼᵢ is
//! the Mantel–Haenszel estimate of θᵢ/θⱼ. All the pairs are combined by solving, for each i,
//! Σⱼ (Rᵢⱼθⱼ − Rⱼᵢθᵢ) = 0, whose every term has mean 0. An arm that has left drops out of the
//! equations, so no error passes from one generation of arms to the next.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::row::Sample;
use crate::{Error, Posterior, Prior};

/// Rows are joined into blocks of at least this many views, since a lone view compares nothing.
const BLOCK_VIEWS: f64 = 50.0;

/// Each arm is given this many more conversions, spread over its views, so that no level is 0.
const SMOOTHING: f64 = 0.5;

/// Arms that have shared no block are compared by their plain rates, with this share of their views.
const WEAK_LINK: f64 = 1e-6;

/// Views that have faded to below this are none.
const NO_VIEWS: f64 = 1e-9;

/// An arm is new until its views would have given this many conversions at the overall rate.
const NEW_ARM_CONVERSIONS: f64 = 5.0;

/// A reported rate is corrected as the evidence of drift passes through these standard errors.
const EVIDENT_DRIFT: Range<f64> = 3.0..4.0;

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
struct ArmSums {
    views: f64,
    conversions: f64,
    rewards: f64,
    squares: f64,
}

impl ArmSums {
    fn add(&mut self, sample: &Sample) {
        self.views += sample.views;
        self.conversions += sample.conversions;
        self.rewards += sample.rewards.sum;
        self.squares += sample.rewards.squares;
    }

    fn fade(&mut self, factor: f64) {
        self.views *= factor;
        self.conversions *= factor;
        self.rewards *= factor;
        self.squares *= factor;
    }
}

/// One arm's rewards and views, each weighted by another arm's share of its block.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
struct Matched {
    rewards: f64,
    views: f64,
}

/// The sums after some number of rows.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Rates {
    /// By arm id, as far as any row has gone.
    arms: Vec<ArmSums>,
    /// The arms that may yet be compared, and their sums over the finished blocks, row by row.
    compared: Vec<u16>,
    matched: Vec<Matched>,
    /// The block under way.
    block: Vec<(u16, ArmSums)>,
}

impl Rates {
    fn arm(&self, arm: u16) -> ArmSums {
        self.arms.get(usize::from(arm)).copied().unwrap_or_default()
    }

    pub fn fade(&mut self, factor: f64) {
        let block = self.block.iter_mut().map(|(_, sums)| sums);
        (self.arms.iter_mut().chain(block)).for_each(|sums| sums.fade(factor));
        for matched in &mut self.matched {
            matched.rewards *= factor;
            matched.views *= factor;
        }
    }

    /// Takes in a row. An arm for which `is_needed` is false will not be compared again.
    pub fn add(&mut self, row: &[Sample], is_needed: impl Fn(u16) -> bool) {
        let ids = row.iter().map(|sample| sample.arm);
        if !self.block.iter().map(|&(arm, _)| arm).eq(ids.clone()) {
            add_block(&self.block, &self.compared, &mut self.matched);
            self.block = ids.clone().map(|arm| (arm, ArmSums::default())).collect();
            let mut compared: Vec<_> = self.compared.iter().copied().chain(ids).collect();
            compared.retain(|&arm| is_needed(arm));
            compared.sort_unstable();
            compared.dedup();
            (self.matched, self.compared) = (self.matched_among(&compared), compared);
        }
        for (sample, (_, block)) in row.iter().zip(&mut self.block) {
            let id = usize::from(sample.arm);
            self.arms
                .resize(self.arms.len().max(id + 1), ArmSums::default());
            self.arms[id].add(sample);
            block.add(sample);
        }
        if self.block.iter().map(|(_, sums)| sums.views).sum::<f64>() >= BLOCK_VIEWS {
            add_block(&self.block, &self.compared, &mut self.matched);
            (self.block.iter_mut()).for_each(|(_, sums)| *sums = ArmSums::default());
        }
    }

    /// The finished blocks' sums for each pair of `arms`, row by row.
    fn matched_among(&self, arms: &[u16]) -> Vec<Matched> {
        let place = |arm| self.compared.binary_search(arm).ok();
        let places: Vec<_> = arms.iter().map(place).collect();
        let pair =
            |i: Option<usize>, j: Option<usize>| Some(self.matched[i? * self.compared.len() + j?]);
        let row = |&i| places.iter().map(move |&j| pair(i, j).unwrap_or_default());
        places.iter().flat_map(row).collect()
    }

    pub fn views(&self, arm: u16) -> f64 {
        self.arm(arm).views
    }

    /// The arm's plain mean reward, once it has a view.
    pub fn plain(&self, arm: u16) -> Option<f64> {
        let sums = self.arm(arm);
        (sums.views > 0.0).then(|| sums.rewards / sums.views)
    }

    /// The rates of `arms`, whose ids must be in order, made comparable with one another.
    pub fn among(&self, arms: impl IntoIterator<Item = u16>) -> Group {
        let has_views = |&arm: &u16| self.arm(arm).views > NO_VIEWS;
        let ids: Vec<_> = arms.into_iter().filter(has_views).collect();
        let mut matched = self.matched_among(&ids);
        add_block(&self.block, &ids, &mut matched);
        let mut group = Group {
            sums: ids.iter().map(|&arm| self.arm(arm)).collect(),
            ids,
            matched,
            corrected_views: Vec::new(),
        };
        group.correct();
        group
    }
}

/// Adds `block` to the sums of each pair of `arms`, whose ids are in order.
fn add_block(block: &[(u16, ArmSums)], arms: &[u16], matched: &mut [Matched]) {
    let views: f64 = block.iter().map(|(_, sums)| sums.views).sum();
    let place = |(arm, sums): &(u16, ArmSums)| Some((arms.binary_search(arm).ok()?, *sums));
    let shown = block.iter().filter(|(_, sums)| sums.views > 0.0);
    let placed: Vec<_> = shown.filter_map(place).collect();
    for (j, other) in &placed {
        let share = other.views / views;
        for (i, own) in &placed {
            let pair = &mut matched[i * arms.len() + j];
            pair.rewards += own.rewards * share;
            pair.views += own.views * share;
        }
    }
}

/// Some arms that have views, compared with one another.
pub(super) struct Group {
    ids: Vec<u16>,
    sums: Vec<ArmSums>,
    matched: Vec<Matched>,
    /// Each arm's views, counted for less where they were made in bad hours or are still young.
    /// They add up to the plain views.
    corrected_views: Vec<f64>,
}

impl Group {
    fn total(&self, field: impl Fn(&ArmSums) -> f64) -> f64 {
        self.sums.iter().map(field).sum()
    }

    /// The reward that counts as one conversion: in this unit, a sum's variance equals its mean.
    fn unit(&self) -> f64 {
        let unit = self.total(|arm| arm.squares) / self.total(|arm| arm.rewards);
        if unit.is_normal() { unit } else { 1.0 }
    }

    fn correct(&mut self) {
        let (count, extra) = (self.ids.len(), SMOOTHING * self.unit());
        // The equations say that θ is the stationary distribution of the Markov chain which moves
        // from j to i at the rate Rᵢⱼ.
        let flow = |index: usize| {
            let (from, to) = (index / count, index % count);
            let (own, matched) = (self.sums[to], self.matched[to * count + from]);
            let link = WEAK_LINK * own.views.min(self.sums[from].views);
            matched.rewards + (extra * matched.views + link * (own.rewards + extra)) / own.views
        };
        let levels = stationary((0..count * count).map(flow).collect(), count);
        let implied = |(arm, level): (&ArmSums, f64)| (arm.rewards + extra) / level;
        let implied: Vec<_> = self.sums.iter().zip(levels).map(implied).collect();
        let scale = self.total(|arm| arm.views) / implied.iter().sum::<f64>();
        self.corrected_views = implied.iter().map(|views| views * scale).collect();
    }

    /// Keeps only as much of the correction as is too large to be chance, so that steady rates are
    /// reported as plain counts.
    pub fn if_evident(mut self) -> Self {
        let progress =
            (self.drift_score() - EVIDENT_DRIFT.start) / (EVIDENT_DRIFT.end - EVIDENT_DRIFT.start);
        for (corrected, arm) in self.corrected_views.iter_mut().zip(&self.sums) {
            *corrected = arm.views + progress.clamp(0.0, 1.0) * (*corrected - arm.views);
        }
        self
    }

    /// How far, in standard errors, any arm's share of a block goes with the block's rewards beyond
    /// those that steady rates would give.
    fn drift_score(&self) -> f64 {
        let (count, views) = (self.ids.len(), self.total(|arm| arm.views));
        let variance_a_view = self.total(|arm| arm.squares) / views;
        let score = |i: usize| {
            // The spread is that of the share about its mean over each arm's views.
            let (mut excess, mut spread) = (0.0, self.matched[i * count + i].views);
            for (j, arm) in self.sums.iter().enumerate() {
                let matched = self.matched[j * count + i];
                excess += matched.rewards - matched.views * arm.rewards / arm.views;
                spread -= matched.views * matched.views / arm.views;
            }
            // The second term stands for rounding, when the arm's share has never changed.
            excess.abs() / (variance_a_view * (spread.max(0.0) + 1e-9 * views)).sqrt()
        };
        // A group with no rewards gives NaN, which `max` passes over.
        (0..count).map(score).fold(0.0, f64::max)
    }

    /// The arm's sums, with its views corrected.
    fn corrected(&self, arm: u16) -> Option<ArmSums> {
        let place = self.ids.binary_search(&arm).ok()?;
        let sums = self.sums[place];
        let views = self.corrected_views[place].max(sums.rewards);
        (views > 0.0).then_some(ArmSums { views, ..sums })
    }

    /// The arm's corrected rate, once it has a view.
    pub fn rate(&self, arm: u16) -> Option<f64> {
        self.corrected(arm).map(|arm| arm.rewards / arm.views)
    }

    /// Whether the arm has had enough views for its rate to mean something.
    pub fn is_established(&self, arm: u16) -> bool {
        let overall = self.total(|arm| arm.conversions) / self.total(|arm| arm.views).max(1.0);
        (self.corrected(arm)).is_some_and(|arm| arm.views * overall >= NEW_ARM_CONVERSIONS)
    }

    /// The belief about the arm's corrected rate, if the arm is established.
    pub fn posterior(&self, arm: u16, prior: Prior) -> Result<Option<Posterior>, Error> {
        let Some(sums) = self.corrected(arm).filter(|_| self.is_established(arm)) else {
            return Ok(None);
        };
        // A posterior takes whole plays, so the sums are stretched to the nearest whole number.
        let plays = sums.views.round();
        let mean = sums.rewards / sums.views;
        let mean_square = (sums.squares / sums.views).clamp(mean * mean, mean);
        Posterior::from_sums(prior, plays as u64, mean * plays, mean_square * plays).map(Some)
    }
}

/// A multiple of the stationary distribution of a chain of `count` states, whose `flows` are all
/// positive and are given row by row. This is the elimination of Grassmann, Taksar and Heyman,
/// which subtracts nothing and so loses no accuracy.
fn stationary(mut flows: Vec<f64>, count: usize) -> Vec<f64> {
    for last in (1..count).rev() {
        let (earlier, from_last) = flows.split_at_mut(last * count);
        let leaving: f64 = from_last[..last].iter().sum();
        for row in earlier.chunks_mut(count) {
            row[last] /= leaving;
            for to in 0..last {
                row[to] += row[last] * from_last[to];
            }
        }
    }
    let mut levels = vec![1.0; count];
    for to in 1..count {
        let inflows = (0..to).map(|from| levels[from] * flows[from * count + to]);
        levels[to] = inflows.sum();
    }
    levels
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::rng::generator;

    /// The maximum-likelihood fit of arm and slot levels to all rows at once.
    fn plain_ratio(rows: &[[Sample; 2]]) -> f64 {
        let mut arms = [1.0; 2];
        for _ in 0..500 {
            let level = |[a, b]: &[Sample; 2]| {
                (a.conversions + b.conversions) / (arms[0] * a.views + arms[1] * b.views)
            };
            arms = [0, 1].map(|arm| {
                let conversions: f64 = rows.iter().map(|row| row[arm].conversions).sum();
                let exposures = rows.iter().map(|row| level(row) * row[arm].views);
                conversions / exposures.sum::<f64>()
            });
        }
        arms[0] / arms[1]
    }

    #[test]
    fn the_sums_are_nearly_as_good_as_the_full_fit() {
        let (mut error, mut plain_error) = (0.0, 0.0);
        for seed in 0..100 {
            let mut rng = generator(Some(seed));
            let row = |number: u32| {
                // The first arm is a quarter better, and its share rises as all rates fall.
                let share = 0.1 + 0.8 * f64::from(number) / 50.0;
                let level = if number < 25 { 0.04 } else { 0.02 };
                [(0, share, 1.25 * level), (1, 1.0 - share, level)].map(|(arm, weight, rate)| {
                    let views = f64::round(1_000.0 * weight);
                    let conversions = (0..views as u32).filter(|_| rng.random_bool(rate)).count();
                    Sample::yes_no(arm, views, conversions as f64)
                })
            };
            let rows: Vec<_> = (0..50).map(row).collect();
            let mut rates = Rates::default();
            rows.iter().for_each(|row| rates.add(row, |_| true));
            let group = rates.among(0..2).if_evident();
            error += (group.rate(0).unwrap() / group.rate(1).unwrap() - 1.25).powi(2);
            plain_error += (plain_ratio(&rows) - 1.25).powi(2);
        }
        assert!(error < 1.25 * plain_error, "{error} against {plain_error}");
    }

    #[test]
    fn the_stationary_distribution_balances_every_state() {
        let mut rng = generator(Some(1));
        for count in 1..=32 {
            let flow = |_| 10_f64.powf(rng.random_range(-6.0..6.0));
            let flows: Vec<_> = (0..count * count).map(flow).collect();
            let levels = stationary(flows.clone(), count);
            for i in 0..count {
                let arriving: f64 = (0..count).map(|j| levels[j] * flows[j * count + i]).sum();
                let leaving: f64 = (0..count).map(|j| levels[i] * flows[i * count + j]).sum();
                assert!((arriving / leaving - 1.0).abs() < 1e-12);
            }
        }
    }

    #[test]
    fn extreme_rows_leave_the_estimate_finite() {
        let mut rng = generator(Some(1));
        for fade in [1.0, 0.5, 1e-30, 0.0] {
            let mut rates = Rates::default();
            for _ in 0..20_000 {
                let scale = [0.0, 1.0, 1e3, 1e12][rng.random_range(0..4)];
                let row = [0, 1, 2].map(|arm| {
                    let views = scale * f64::from(rng.random_range(0..3));
                    let conversions =
                        (views * [0.0, 0.0, 0.01, 1.0][rng.random_range(0..4)]).floor();
                    Sample::yes_no(arm, views, conversions)
                });
                rates.fade(fade);
                rates.add(&row, |_| true);
                let group = rates.among(0..3);
                assert!(group.corrected_views.iter().all(|views| views.is_normal()));
            }
        }
    }
}
