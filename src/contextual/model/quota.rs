//! What each row of a fitted model asks of exploration.
//!
//! A learned prior can be too narrow for one rare value, and then no optimism is enough. So each arm
//! is owed some plays of each value, whatever the model says. It is let off once its own results with
//! that value are plainly worse than the others'. The knots of all the numbers' curves count as the
//! values of one feature.

use super::solver::Solver;
use super::weights::{Model, Row};
use crate::bandit::contrast::relative_entropy;
use crate::contextual::features::{ARM, CONSTANT, Group, Kind, LANES, MINOR_ARM};
use crate::contextual::pace::Pace;
use crate::sums::Sums;

/// For a value with n plays whose rarer outcome has the share p, the quotas of all arms together are
/// √(n/p) times this factor.
const FACTOR: f64 = 2.5;

/// The share of the choices that go to arms which are owed plays, while any is. So the quotas are
/// at most this share of n.
pub(crate) const OWED_SHARE: f64 = 0.2;

/// Subtracted from each quota. So few plays could overturn nothing, and cost much where values are many.
const TOO_FEW: f64 = 4.0;

/// With V values, more than this, each is less likely to be the one where an arm is special. So only
/// the share FEW / V of its plays counts toward its quota.
const FEW: f64 = 4.0;

/// A value with this many plays is explored half as much as a common one. What is learned of a value
/// pays only when it returns, and most values of an id never do.
const HALF_WORTH_PLAYS: f32 = 20.0;

/// Likewise for a vector whose weights have this prior variance.
const HALF_WORTH_VARIANCE: f32 = 4.0;

/// Gives `model` the summaries of its rows, for so many `arms`.
pub(super) async fn summarise(
    model: &mut Model,
    solver: &Solver<'_>,
    arms: usize,
    pace: &mut Pace,
) {
    let (arms, rows) = (arms as f64, model.rows.len());
    let curves = (model.rows.groups.iter()).filter(|group| group.kind == Kind::Curve);
    let knots = curves.map(|group| group.width).sum();
    let discount = |group: &Group| {
        let values = if group.kind == Kind::Curve {
            knots
        } else {
            group.width
        };
        (FEW / values as f64).min(1.0)
    };
    let all_plays = model.blocks[model.find(0, CONSTANT as u32)].plays[0];
    model.summaries = Vec::with_capacity(rows);
    let summarise = |row: usize| {
        let shared = model.find(row as u32, CONSTANT as u32);
        let plays = f64::from(model.blocks[shared].plays[0]);
        let mean = (f64::from(model.blocks[shared].successes[0]) / plays).clamp(0.0, 1.0);
        let group = model.rows.group_of(row as u32);
        let (prior, group) = (model.priors.variance(group, ARM), &model.rows.groups[group]);
        let mut summary = Row {
            plays: plays as f32,
            worth: 1.0,
            fair_precision: (solver.information[shared][0] / arms) as f32 + prior.recip(),
            quota: 0.0,
            at_stake: (plays * discount(group)) as f32,
            mean,
            shared_variance: (shared > 0).then(|| solver.inverses[shared][0] as f32),
        };
        if group.kind == Kind::Vector {
            // Coordinates are correlated, so their variances overstate what a wide prior leaves open.
            summary.worth = 1.0 / (1.0 + prior / HALF_WORTH_VARIANCE);
        }
        if row > 0 && group.kind.has_values() {
            let expected = summary.plays.max(all_plays / group.width.max(1) as f32);
            summary.worth = expected / (expected + HALF_WORTH_PLAYS);
        }
        if plays > 0.0 && (group.kind.has_values() || group.kind == Kind::Curve) {
            // Rarer outcomes take more plays to see, and precise rewards fewer.
            let rarity = (solver.dispersion / mean.min(1.0 - mean)).max(1.0);
            let plays = f64::from(summary.at_stake);
            let total = (FACTOR * (plays * rarity).sqrt()).min(OWED_SHARE * plays);
            summary.quota = (total / arms - TOO_FEW).floor().max(0.0) as f32;
        }
        model.summaries.push(summary);
    };
    pace.each(0..rows, 15, summarise).await;

    let review = |block: usize| {
        if matches!(model.groups_of(block).1, ARM | MINOR_ARM) {
            (0..LANES).for_each(|lane| model.review_quota(block, lane));
        }
    };
    pace.each(1..solver.weights.len(), 20, review).await;
}

impl Model {
    /// Lets an arm off the rest of a quota if its own results are plainly worse than all the arms'.
    #[inline]
    pub(super) fn review_quota(&mut self, block: usize, lane: usize) {
        let (row, band) = self.places[block];
        let (Some(row), block) = (self.summaries.get(row as usize), &mut self.blocks[block]) else {
            return;
        };
        if block.plays[lane] < row.quota && block.plays[lane] > 0.0 {
            let plays = f64::from(block.plays[lane]);
            let successes = f64::from(block.successes[lane]);
            let own = Sums::yes_no(successes, plays - successes);
            let all = Sums::yes_no(row.mean, 1.0 - row.mean);
            let dispersion = self.noises[band as usize * LANES + lane].dispersion(self.reach);
            // This is the test by which KL-UCB⁺ leaves an arm.
            let needed = dispersion * (f64::from(row.at_stake) / plays).ln();
            if successes / plays <= row.mean && relative_entropy(&own, &all) > needed {
                block.plays[lane] = f32::INFINITY;
            }
        }
    }
}
