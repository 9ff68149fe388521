//! The three ranges of a bandit that learns from amounts.
//!
//! | Range | What it is | What moves it |
//! |---|---|---|
//! | stated | What the user gave. It sets the cost of a failure and the limit on amounts. | Nothing |
//! | support | The ends of every arm's Beta, which must hold all amounts | Any amount beyond it |
//! | span | Where the flat prior's two results lie | What is usual among the results |
//!
//! A wider support changes no arm's mean or variance, so one extreme amount moves only its own arm.

use crate::scale::RewardScale;
use crate::sums::Sums;

/// The prior's worse result lies this many times as far from the best end as the leader's results.
const SPAN_IN_DISTANCES: f64 = 2.0;

/// The leader's distance is rounded up to a power of 2^(1/this), so that the prior seldom moves.
const STEPS_PER_DOUBLING: f64 = 4.0;

#[derive(Clone, Copy, Debug)]
pub(in crate::bandit) struct Scales {
    pub stated: RewardScale,
    pub support: RewardScale,
    /// The two best amounts so far, the better first, or the stated best end in place of either.
    /// The second is the best end of the span: once may be a fluke, but twice shows what can come.
    pub best_two: [f64; 2],
}

/// The arm whose results lie nearest the best end, which sets the span.
#[derive(Clone, Copy, Debug)]
pub(super) struct Leader {
    arm: usize,
    /// The squared distances that round as its own does.
    step: (f64, f64),
}

impl Scales {
    pub fn new(stated: RewardScale) -> Self {
        Self {
            stated,
            support: stated,
            best_two: [stated.best(); 2],
        }
    }

    /// The sums of one result at the stated worst end.
    pub fn failure(&self) -> Sums {
        Sums::of(self.support.position(self.stated.worst()))
    }

    /// The scale from the support's worst end to the span's best.
    pub(super) fn up_to_best(&self) -> RewardScale {
        RewardScale::new(self.support.worst(), self.best_two[1]).unwrap_or(self.support)
    }

    /// The scale from the stated worst end to the span's best, which no lone amount has moved.
    pub(super) fn usual(&self) -> RewardScale {
        RewardScale::new(self.stated.worst(), self.best_two[1]).unwrap_or(self.support)
    }

    /// Takes note of an amount that the support holds, and says whether that moved the span.
    #[inline]
    pub(super) fn note(&mut self, amount: f64) -> bool {
        let [first, second] = self.best_two;
        let is_better =
            |than: f64| (amount - than) * (self.stated.best() - self.stated.worst()) > 0.0;
        if is_better(second) {
            self.best_two = if is_better(first) {
                [amount, first]
            } else {
                [first, amount]
            };
        }
        self.best_two[1] != second
    }

    /// The flat prior for `arms`, as one result at each end of the span, and the arm that set it.
    ///
    /// The result at the best end is what makes an arm worth trying. One at a far worst end would
    /// only keep traffic on the first leader: a 30 s time-out would add 30,000 / n ms to an arm of n
    /// plays. So it is put as far below the leader's results as the best end is above them. It stays
    /// at the stated end while all results are yes/no.
    pub(super) fn flat_prior(
        &self,
        arms: impl Iterator<Item = (usize, Sums)>,
    ) -> (Sums, Option<Leader>) {
        let distances = arms.filter_map(|(arm, sums)| Some((arm, self.squared_distance(&sums)?)));
        let leader = distances
            .min_by(|a, b| a.1.total_cmp(&b.1))
            .map(|(arm, squared)| {
                let steps = (squared.log2() * STEPS_PER_DOUBLING / 2.0).ceil();
                let step =
                    [steps - 1.0, steps].map(|steps| (2.0 * steps / STEPS_PER_DOUBLING).exp2());
                Leader {
                    arm,
                    step: step.into(),
                }
            });
        let length = leader.map_or(f64::INFINITY, |leader| {
            SPAN_IN_DISTANCES * leader.step.1.sqrt()
        });
        let best = self.support.position(self.best_two[1]);
        let worst = self
            .failure()
            .successes
            .max(best - length / self.support.range());
        (Sums::of(best) + Sums::of(worst), leader)
    }

    /// Whether `arm`, which now has these `sums`, may call for another span than `leader` set.
    #[inline]
    pub(super) fn unseats(&self, leader: Option<Leader>, arm: usize, sums: &Sums) -> bool {
        self.squared_distance(sums).is_some_and(|squared| {
            leader.is_none_or(|leader| {
                squared <= leader.step.0 || (arm == leader.arm && squared > leader.step.1)
            })
        })
    }

    /// The mean squared distance of some results from the span's best end, in the user's units, or
    /// `None` if all of them lie at the ends.
    ///
    /// With f = 1 − r, Σ f² = Σ f − Σ r(1 − r). From a best end at f = b, Σ (f − b)² follows.
    #[inline]
    fn squared_distance(&self, sums: &Sums) -> Option<f64> {
        let best = 1.0 - self.support.position(self.best_two[1]);
        let total = sums.failures * (1.0 - 2.0 * best) - sums.products;
        let squared = (total / sums.count() + best * best) * self.support.range().powi(2);
        (sums.products > 0.0 && squared > 0.0).then_some(squared)
    }
}
