//! Learns how much each feature matters, as the prior variance of its weights.
//!
//! This is empirical Bayes by MacKay's fixed point (1992). The likeliest variance is the sum of the
//! weights' squared posterior means, divided by the number of weights that the data determine. A
//! useless feature's variance falls toward zero, and then it neither misleads nor is explored.
//!
//! A feature with little data leans on the others of its kind, and they on a small default.

use super::weights::{Group, Kind, Likelihood};

/// The variance before any data, of the arms' own weights and of the shared ones.
const DEFAULT_VARIANCES: [f64; 2] = [0.15 * 0.15, 0.3 * 0.3];

/// The default variance for a feature that comes only with results. It is large, since a user passes
/// such a feature because it is known to matter.
const RESULT_ONLY_VARIANCE: f64 = 1.0;

/// The default counts for this many weights in the variance of a kind.
const DEFAULT_WEIGHT: f64 = 0.25;

/// The variance of its kind counts for this many weights in that of one feature.
const KIND_WEIGHT: f64 = 3.0;

/// The default variance of the arms' constants.
const CONSTANT_VARIANCE: f64 = 0.5 * 0.5;

/// The constants' variance is never learned to be less, so that a new arm is always tried.
const LEAST_CONSTANT_VARIANCE: f64 = 0.3 * 0.3;

/// One feature counts for at most this many weights in the variance of its kind.
const FEATURE_WEIGHT: f64 = 10.0;

pub(super) const LEAST_VARIANCE: f64 = 1e-6;
pub(super) const GREATEST_VARIANCE: f64 = 100.0;

/// The most results between refits, unless there are so many weights that a refit is dear.
const LONGEST_INTERVAL: u64 = 1000;

/// In the long run, refits read as many weights for each update as a choice among this many arms.
const ARMS_PER_UPDATE: u64 = 8;

#[derive(Clone, Debug)]
pub(super) struct Priors {
    /// For each kind of group, the variance of own and of shared weights.
    pub pooled: [[f64; 2]; Kind::COUNT],
    /// The results left until the next refit.
    pub wait: u64,
}

impl Default for Priors {
    fn default() -> Self {
        Self {
            pooled: [DEFAULT_VARIANCES; Kind::COUNT],
            wait: 0,
        }
    }
}

/// The two sums of the fixed point.
#[derive(Clone, Copy, Default)]
pub(super) struct Evidence {
    squares: f64,
    determined: f64,
}

impl Evidence {
    #[inline]
    pub fn add(&mut self, likelihood: Likelihood, prior: f64, discount: f64) {
        let weight = likelihood.posterior(prior, discount);
        self.squares += weight.mean * weight.mean;
        self.determined += likelihood.precision * discount * weight.variance;
    }

    /// The estimate, after `weight` imagined weights of this `variance` are added.
    fn variance(self, variance: f64, weight: f64) -> f64 {
        ((self.squares + weight * variance) / (self.determined + weight))
            .clamp(LEAST_VARIANCE, GREATEST_VARIANCE)
    }
}

impl Priors {
    /// The prior precisions of a new group's own and shared weights.
    pub fn initial(&self, kind: Kind) -> [f64; 2] {
        let variances = match kind {
            // The intercept already does the job of a shared constant.
            Kind::Constant => [CONSTANT_VARIANCE, LEAST_VARIANCE],
            _ => self.pooled[kind as usize],
        };
        variances.map(f64::recip)
    }

    /// Counts a result, and says whether a refit is due.
    #[inline]
    pub fn due(&mut self) -> bool {
        self.wait = self.wait.saturating_sub(1);
        self.wait == 0
    }

    /// Takes one step toward the fixed point, given each group's own and shared evidence.
    ///
    /// `widening` scales the default deviation of own weights. Precise rewards soon correct a prior
    /// that is too wide, while one that is too narrow hides a better arm.
    pub fn refit(&mut self, groups: &mut [Group], evidence: &[[Evidence; 2]], widening: f64) {
        let mut totals = [[Evidence::default(); 2]; Kind::COUNT];
        for (group, evidence) in groups.iter().zip(evidence) {
            for (total, part) in totals[group.kind as usize].iter_mut().zip(evidence) {
                let share = 1.0 / (1.0 + part.determined / FEATURE_WEIGHT);
                total.squares += share * part.squares;
                total.determined += share * part.determined;
            }
        }
        let [own, shared] = DEFAULT_VARIANCES;
        let defaults = [own * widening * widening, shared];
        self.pooled = totals
            .map(|totals| [0, 1].map(|side| totals[side].variance(defaults[side], DEFAULT_WEIGHT)));
        for (group, [own, shared]) in groups.iter_mut().zip(evidence) {
            if group.kind == Kind::Constant {
                let variance = own.variance(CONSTANT_VARIANCE, KIND_WEIGHT);
                group.own_prior = variance.max(LEAST_CONSTANT_VARIANCE).recip();
            } else {
                let pooled = self.pooled[group.kind as usize];
                group.own_prior = own.variance(pooled[0], KIND_WEIGHT).recip();
                group.shared_prior = shared
                    .variance(
                        if group.by_arm {
                            pooled[1]
                        } else {
                            RESULT_ONLY_VARIANCE
                        },
                        KIND_WEIGHT,
                    )
                    .recip();
            }
        }
    }

    /// Sets the time of the next refit: after 5% more results, but late enough that refits read no
    /// more rows than the updates between them. So their cost does not grow with the values seen.
    /// Rows of many arms space them further still, since a choice may be among only a few.
    pub fn schedule(&mut self, results: u64, rows: usize, rows_per_update: usize, arms: usize) {
        let affordable = (rows / rows_per_update) as u64;
        let longest = LONGEST_INTERVAL.max(affordable * arms as u64 / ARMS_PER_UPDATE);
        self.wait = (results / 20).min(longest).max(affordable);
    }
}
