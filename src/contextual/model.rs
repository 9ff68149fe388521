//! An additive logistic model, learned one result at a time.
//!
//! An arm's score is an intercept plus, for each term of the context, its input times the sum of
//! a shared weight and the arm's own. The mean reward is the logistic function of the score. Each
//! weight has an independent normal belief, updated by assumed density filtering (Opper, 1998).

use std::array::from_fn;
use std::f64::consts::FRAC_PI_8;

use super::dispersion::Dispersion;
use super::exploration::Exploration;
use super::priors::{Evidence, Priors};
use super::weights::{Advantages, Block, Group, Kind, LANES, Likelihood, Normal, Pair, Sums};

/// The intercept's prior variance, which covers rates from about 0.2% to 99.8%.
pub(super) const INTERCEPT_VARIANCE: f64 = 9.0;

/// The intercept forgets its i-th result as (i/n) to this power. The first updates are linearised
/// about a rate of a half, and would otherwise hold it there long after a small rate is plain.
const INTERCEPT_FORGETTING: f64 = 3.0;

/// A result moves the score by at most this many of its deviations, because the linear
/// approximation overshoots on an outlier.
const LARGEST_STEP: f64 = 4.0;

/// A feature that comes only with results keeps this share of the precision that it gains. A
/// position is tied to the arm that usually holds it, so its weight must stay free to move.
const RESULT_ONLY_PRECISION: f64 = 0.1;

/// Predicted rewards keep this far from 0 and 1.
const MARGIN: f64 = 1e-12;

/// A discount below this is multiplied into the weights, long before it could underflow.
const LEAST_DISCOUNT: f64 = 1e-30;

/// One row of weights in a score.
#[derive(Clone, Copy, Debug)]
pub(super) struct Term {
    pub group: usize,
    pub row: usize,
    /// What the row's weights are multiplied by.
    pub input: f64,
    /// The share of the row's uncertainty that is worth exploring.
    pub exploration: f64,
}

#[derive(Clone, Debug)]
pub(super) struct Model {
    pub groups: Vec<Group>,
    pub priors: Priors,
    pub intercept: Normal,
    pub results: u64,
    pub exploration: Exploration,
    /// For each arm.
    pub dispersions: Vec<Dispersion>,
    pub shared_dispersion: Dispersion,
    /// What each arm's stored evidence is multiplied by, padded with ones to whole blocks.
    ///
    /// When an arm's dispersion rises, its earlier results were given too much weight. Lowering
    /// this one number corrects them all, and new evidence is divided by it as it is stored.
    pub discounts: Vec<f64>,
    pub shared_discount: f64,
    /// A further discount on all stored evidence, by which a half-life takes constant time.
    pub faded: f64,
    /// About how many of the latest results the running statistics stand for.
    pub window: u64,
    /// Scratch space for the posteriors of a result's terms, own and shared.
    posteriors: Vec<Pair>,
}

#[inline]
pub(super) fn logistic(score: f64) -> f64 {
    1.0 / (1.0 + (-score).exp())
}

impl Normal {
    /// For a score with this distribution, the mean reward is close to the logistic function of
    /// the mean score times this factor (MacKay, 1992).
    #[inline]
    fn moderation(self) -> f64 {
        // The root and the reciprocal do not wait for each other, as they would in 1 / √x.
        let square = 1.0 + FRAC_PI_8 * self.variance;
        square.sqrt() * square.recip()
    }

    /// The mean reward for a score with this distribution.
    pub fn expected_reward(self) -> f64 {
        logistic(self.moderation() * self.mean)
    }

    /// Adds an independent weight times its input.
    #[inline(always)]
    pub fn add(&mut self, input: f64, weight: Self) {
        self.mean += input * weight.mean;
        self.variance += input * input * weight.variance;
    }
}

impl Model {
    pub fn new(arms: usize, half_life: Option<u64>) -> Self {
        Self {
            groups: Vec::new(),
            priors: Priors::default(),
            intercept: Normal {
                mean: 0.0,
                variance: INTERCEPT_VARIANCE,
            },
            results: 0,
            exploration: Exploration::new(arms),
            dispersions: vec![Dispersion::default(); arms],
            shared_dispersion: Dispersion::default(),
            discounts: vec![1.0; arms.next_multiple_of(LANES)],
            shared_discount: 1.0,
            faded: 1.0,
            window: half_life.map_or(u64::MAX, |updates| updates.saturating_mul(8)),
            posteriors: Vec::new(),
        }
    }

    pub fn arms(&self) -> usize {
        self.dispersions.len()
    }

    /// Puts an empty group at `position`, in place of the one there or after the last.
    pub fn reset_group(&mut self, position: usize, kind: Kind, rows: usize) {
        let mut group = Group::new(kind, self.arms(), self.priors.initial(kind));
        (0..rows).for_each(|row| group.reset(row));
        match self.groups.get_mut(position) {
            Some(old) => *old = group,
            None => self.groups.push(group),
        }
    }

    pub fn add_arm(&mut self) {
        self.dispersions.push(Dispersion::default());
        self.exploration.add_arm(self.results);
        let arms = self.arms();
        self.discounts.resize(arms.next_multiple_of(LANES), 1.0);
        self.groups.iter_mut().for_each(|group| group.resize(arms));
    }

    /// Removes an arm. The last takes its position.
    pub fn remove_arm(&mut self, arm: usize) {
        self.dispersions.swap_remove(arm);
        self.exploration.remove_arm(arm);
        let last = self.arms();
        self.discounts[arm] = self.discounts[last];
        self.discounts[last] = 1.0;
        self.discounts.truncate(last.next_multiple_of(LANES));
        for group in &mut self.groups {
            group.swap_remove(arm, last);
        }
    }

    /// The posterior of an arm's own weight in a term.
    #[inline(always)]
    pub fn own(&self, term: &Term, arm: usize) -> Normal {
        let group = &self.groups[term.group];
        let discount = self.discounts[arm] * self.faded;
        group.own(term.row, arm).posterior(group.prior(), discount)
    }

    /// The posterior of the shared weight in a term.
    #[inline(always)]
    pub fn shared(&self, term: &Term) -> Normal {
        let group = &self.groups[term.group];
        group.shared[term.row].posterior(group.shared_prior, self.shared_discount * self.faded)
    }

    /// The part of an arm's score that differs between arms, with the variance worth exploring.
    #[inline]
    pub fn advantage(&self, terms: &[Term], arm: usize) -> Advantages<1> {
        let mut sums = Sums::new([self.discounts[arm] * self.faded]);
        for term in terms {
            let group = &self.groups[term.group];
            let Likelihood { precision, shift } = group.own(term.row, arm);
            sums.add(
                [precision],
                [shift],
                group.prior(),
                term.input,
                term.exploration,
            );
        }
        sums.finish()
    }

    /// The [`advantage`](Self::advantage) of each arm in `N` blocks, from the `first`. The last block
    /// may reach past the last arm. If this is inlined, the compiler no longer uses vector
    /// instructions.
    #[inline(never)]
    pub fn advantages<const N: usize>(
        &self,
        terms: &[Term],
        first: usize,
    ) -> [Advantages<LANES>; N] {
        let discounts = &self.discounts.as_chunks().0[first..][..N];
        let mut sums: [_; N] =
            from_fn(|block| Sums::new(discounts[block].map(|discount| discount * self.faded)));
        for term in terms {
            let group = &self.groups[term.group];
            let (blocks, prior) = (group.blocks::<N>(term.row, first), group.prior());
            for (sums, block) in sums.iter_mut().zip(blocks) {
                let &Block { precisions, shifts } = block;
                sums.add(precisions, shifts, prior, term.input, term.exploration);
            }
        }
        from_fn(|block| sums[block].finish())
    }

    /// Learns a reward from 0 to 1.
    ///
    /// Let the score have variance V, the predicted reward be p, and h be the slope of p in the
    /// mean score. The reward then varies by h²V through the score, and by the dispersion times
    /// p(1 − p) − h²V through noise; call the sum S. The best linear estimate moves a weight of
    /// variance v and input x by xv·h(r − p)/S, and lowers its variance by x²v²·h²/S.
    pub fn learn(&mut self, terms: &[Term], arm: usize, reward: f64) {
        self.results = self.results.saturating_add(1);
        let growth = 1.0 + INTERCEPT_FORGETTING / self.results as f64;
        self.intercept.variance = (self.intercept.variance * growth).min(INTERCEPT_VARIANCE);

        // In the pairs below, the arm's own weight comes first and the shared one second.
        let discounts = [self.discounts[arm], self.shared_discount].map(|each| each * self.faded);
        let mut score = self.intercept;
        self.posteriors.resize(terms.len(), Pair::default());
        for (term, pair) in terms.iter().zip(&mut self.posteriors) {
            *pair = self.groups[term.group].posteriors(term.row, arm, discounts);
            score.add(term.input, pair.sum());
        }

        let moderation = score.moderation();
        let predicted = logistic(moderation * score.mean).clamp(MARGIN, 1.0 - MARGIN);
        let dispersion = self.observe_noise(arm, reward, predicted);
        let bernoulli = predicted * (1.0 - predicted);
        let slope = moderation * bernoulli;
        let explained = slope * slope * score.variance;
        let gain = slope / (explained + dispersion * (bernoulli - explained));
        let limit = LARGEST_STEP / score.variance.sqrt();
        let gradient = (gain * (reward - predicted)).max(-limit).min(limit);
        // Rounding must not let a weight lose all of its variance.
        let curvature = (gain * slope).min((1.0 - MARGIN) / score.variance);

        // The new posterior of a weight, divided by the old, is what its likelihood gains. The
        // discounts are read again, since observing the noise may have lowered them.
        let discounts = [self.discounts[arm], self.shared_discount].map(|each| each * self.faded);
        for (term, pair) in terms.iter().zip(&self.posteriors) {
            let group = &mut self.groups[term.group];
            let information = term.input * term.input * curvature;
            let kept = [
                1.0,
                if group.by_arm {
                    1.0
                } else {
                    RESULT_ONLY_PRECISION
                },
            ];
            let gained = from_fn(|side| {
                let factor = ((1.0 - information * pair.variances[side]) * discounts[side]).recip();
                let precision = kept[side] * information;
                Likelihood {
                    precision: factor * precision,
                    shift: factor * (precision * pair.means[side] + term.input * gradient),
                }
            });
            group.absorb(term.row, arm, gained);
        }
        self.intercept.mean += self.intercept.variance * gradient;
        self.intercept.variance *= 1.0 - self.intercept.variance * curvature;

        if discounts[0].min(discounts[1]) < LEAST_DISCOUNT {
            self.apply_discounts();
        }
        if self.priors.due() {
            self.refit_priors(terms.len());
        }
    }

    #[cold]
    fn refit_priors(&mut self, rows_per_update: usize) {
        let weigh = |group: &Group| {
            let [mut own, mut shared] = [Evidence::default(); 2];
            for row in 0..group.rows() {
                let discount = self.shared_discount * self.faded;
                shared.add(group.shared[row], group.shared_prior, discount);
                for (arm, discount) in self.discounts[..self.arms()].iter().enumerate() {
                    if group.by_arm {
                        own.add(group.own(row, arm), group.own_prior, discount * self.faded);
                    }
                }
            }
            [own, shared]
        };
        let evidence: Vec<_> = self.groups.iter().map(weigh).collect();
        self.priors.refit(
            &mut self.groups,
            &evidence,
            self.shared_dispersion.widening(),
        );
        self.exploration
            .revise_optimism(self.results, self.window, &self.dispersions);
        let result_only = self.groups.iter().any(|group| !group.by_arm);
        self.exploration
            .revise_spread(&self.shared_dispersion, result_only);
        let rows = self.groups.iter().map(Group::rows).sum();
        let results = self.results.min(self.window);
        self.priors
            .schedule(results, rows, rows_per_update, self.arms());
    }

    /// Updates the dispersions with a result, and returns the arm's.
    #[inline]
    fn observe_noise(&mut self, arm: usize, reward: f64, predicted: f64) -> f64 {
        let window = self.window as f64;
        let observe = |dispersion: &mut Dispersion, discount: &mut f64| {
            let before = dispersion.value();
            dispersion.observe(reward, predicted, window);
            let after = dispersion.value();
            if after > before {
                *discount *= before / after;
            }
            after
        };
        observe(&mut self.shared_dispersion, &mut self.shared_discount);
        observe(&mut self.dispersions[arm], &mut self.discounts[arm])
    }

    /// Keeps this share of all the evidence.
    pub fn fade(&mut self, kept: f64) {
        self.intercept.variance = (self.intercept.variance / kept).min(INTERCEPT_VARIANCE);
        self.faded *= kept;
        if self.faded < LEAST_DISCOUNT {
            self.apply_discounts();
        }
    }

    /// Multiplies the discounts into the stored evidence, which changes no posterior.
    #[cold]
    pub fn apply_discounts(&mut self) {
        let arms = self.arms();
        for group in &mut self.groups {
            group.map(arms, |arm, old| {
                let discount = arm.map_or(self.shared_discount, |arm| self.discounts[arm]);
                Likelihood {
                    precision: old.precision * discount * self.faded,
                    shift: old.shift * discount * self.faded,
                }
            });
        }
        self.discounts.fill(1.0);
        (self.shared_discount, self.faded) = (1.0, 1.0);
    }

    /// Restates the model for rewards that have become `offset + slope × reward`, as they do when
    /// a scale widens. Scores follow by the linear map that is right at the mean reward. It is only
    /// approximate elsewhere, so the weights shrink with it but do not become more certain.
    #[cold]
    pub fn rescale(&mut self, offset: f64, slope: f64) {
        if self.results == 0 {
            return;
        }
        let old = self.shared_dispersion.reward.clamp(1e-6, 1.0 - 1e-6);
        let new = (offset + slope * old).clamp(MARGIN, 1.0 - MARGIN);
        let stretch = (slope * old * (1.0 - old) / (new * (1.0 - new))).min(1.0);
        let logit = |reward: f64| (reward / (1.0 - reward)).ln();
        self.intercept.mean = logit(new) + stretch * (self.intercept.mean - logit(old));

        let arms = self.arms();
        for group in &mut self.groups {
            group.map(arms, |_, old| Likelihood {
                precision: old.precision,
                shift: old.shift * stretch,
            });
        }
        self.shared_dispersion.rescale(offset, slope);
        for dispersion in &mut self.dispersions {
            dispersion.rescale(offset, slope);
        }
    }
}
