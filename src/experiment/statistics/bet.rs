//! A bet that one arm would have earned more than ρ times what another would.
//!
//! The bet starts at 1. A conversion on the first arm, shown with weight w, multiplies it by
//! 1 + λ/w, and one on the second, shown with weight v, by 1 − λρ/v. Whatever the weights, a view's
//! factor has mean 1 + λ(p − ρq), where p and q are the arms' rates at that moment. So the bet over
//! exp(λ Σ(p − ρq)) is a supermartingale, and by Ville's inequality the chance that the bet ever
//! reaches 1/δ at a time when Σ(p − ρq) ≤ 0 is at most δ. The same holds for its average over λ,
//! and for anything smaller. A λ is dropped once it could have made a factor negative.
//!
//! Conversions are kept in a histogram over 1/w, so that neither memory nor a look costs more as
//! periods pass. Each is split between the two nearest points so as to keep its mean. The log of
//! either factor is concave in 1/w, so that can only lower the bet.

use std::sync::LazyLock;

const POINTS_PER_DOUBLING: usize = 8;

/// The values of 1/w run from 1 to 1,024.
const POINTS: usize = 10 * POINTS_PER_DOUBLING + 1;
const _: () = assert!(crate::experiment::definition::journal::MIN_WEIGHT > 1.0 / 1_024.0);

static GRID: LazyLock<[f64; POINTS]> =
    LazyLock::new(|| std::array::from_fn(|i| (i as f64 / POINTS_PER_DOUBLING as f64).exp2()));

/// λ is 1/4, 1/8, … 1/4096.
const STAKES: usize = 11;

fn stake(k: usize) -> f64 {
    1.0 / f64::from(4 << k)
}

/// One arm's conversions over the time that it shared with another.
#[derive(Debug, Clone)]
pub(super) struct Side {
    conversions: [f64; POINTS],
    least_weight: f64,
}

impl Default for Side {
    fn default() -> Self {
        Self {
            conversions: [0.0; POINTS],
            least_weight: 1.0,
        }
    }
}

impl Side {
    /// Takes in views made while the arm had `weight`, whether or not it got any of them.
    pub fn add(&mut self, weight: f64, conversions: f64) {
        self.least_weight = self.least_weight.min(weight);
        let (grid, inverse) = (&*GRID, (1.0 / weight).max(1.0));
        let above = grid.partition_point(|&point| point <= inverse);
        let part = (inverse - grid[above - 1]) / (grid[above] - grid[above - 1]);
        self.conversions[above - 1] += conversions * (1.0 - part);
        self.conversions[above] += conversions * part;
    }

    /// The log of the product of 1 + `slope`/w over the conversions.
    fn log_product(&self, slope: f64) -> f64 {
        if -slope >= self.least_weight {
            return f64::NEG_INFINITY;
        }
        let points = self
            .conversions
            .iter()
            .zip(&*GRID)
            .filter(|(count, _)| **count > 0.0);
        points
            .map(|(count, inverse)| count * (1.0 + slope * inverse).max(0.0).ln())
            .sum()
    }
}

/// The bet on one arm against another, as a function of ρ.
pub(super) struct Bet<'a> {
    log_gains: [f64; STAKES],
    rival: &'a Side,
}

impl<'a> Bet<'a> {
    pub fn new(arm: &Side, rival: &'a Side) -> Self {
        Self {
            log_gains: std::array::from_fn(|k| arm.log_product(stake(k))),
            rival,
        }
    }

    fn value(&self, ratio: f64) -> f64 {
        let at = |k: usize| (self.log_gains[k] + self.rival.log_product(-stake(k) * ratio)).exp();
        (0..STAKES).map(at).sum::<f64>() / STAKES as f64
    }

    /// Whether the arm is shown to earn more than `ratio` times the rival.
    pub fn shows(&self, ratio: f64, threshold: f64) -> bool {
        self.value(ratio) >= threshold
    }

    /// The largest ratio that is shown, on a grid of half-percent steps from 1/256 to 256; or 0.
    pub fn lower_bound(&self, threshold: f64) -> f64 {
        let ratio = |step: i32| (f64::from(step) / 128.0).exp2();
        // The bet falls as the ratio rises. Both ends start one step outside the grid.
        let (mut shown, mut not_shown, mut bound) = (-1_025, 1_025, 0.0);
        while not_shown - shown > 1 {
            let step = i32::midpoint(shown, not_shown);
            if self.shows(ratio(step), threshold) {
                (shown, bound) = (step, ratio(step));
            } else {
                not_shown = step;
            }
        }
        bound
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::rng::generator;

    /// Each period's weight and conversions, for the arm and then the rival.
    type Periods = Vec<[(f64, f64); 2]>;

    fn plain_bet(periods: &Periods, ratio: f64) -> f64 {
        let at = |stake: f64| {
            let mut log_bet = 0.0;
            for &[(weight, wins), (rival_weight, losses)] in periods {
                if stake * ratio >= rival_weight {
                    return 0.0;
                }
                log_bet += wins * (1.0 + stake / weight).ln();
                log_bet += losses * (1.0 - stake * ratio / rival_weight).ln();
            }
            f64::exp(log_bet)
        };
        (2..=12).map(|k| at(0.5_f64.powi(k))).sum::<f64>() / 11.0
    }

    fn random_case(seed: u64) -> (Periods, [Side; 2]) {
        let mut rng = generator(Some(seed));
        let mut sides = [Side::default(), Side::default()];
        let period = |_| {
            let weight: f64 = rng.random_range(0.05..0.95);
            let both = [(weight, 26.0), (1.0 - weight, 20.0)].map(|(weight, scale)| {
                (
                    weight,
                    (weight * scale * rng.random_range(0.5..1.5)).round(),
                )
            });
            for (side, (weight, conversions)) in sides.iter_mut().zip(both) {
                side.add(weight, conversions);
            }
            both
        };
        ((0..40).map(period).collect(), sides)
    }

    #[test]
    fn the_histogram_never_raises_the_bet() {
        for seed in 0..200 {
            let (periods, [arm, rival]) = random_case(seed);
            for ratio in [0.8, 1.0, 1.2, 2.0, 500.0] {
                let (fast, plain) = (
                    Bet::new(&arm, &rival).value(ratio),
                    plain_bet(&periods, ratio),
                );
                assert!(fast <= plain * (1.0 + 1e-9), "{fast} > {plain}");
            }
        }
    }

    /// The worst case is a stake that the histogram drops one of its points too soon.
    #[test]
    fn the_histogram_barely_lowers_the_bound() {
        let steps_lost = (0..200).map(|seed| {
            let (periods, [arm, rival]) = random_case(seed);
            let bound = Bet::new(&arm, &rival).lower_bound(40.0);
            let shown = |steps: &u32| {
                plain_bet(&periods, bound * (f64::from(*steps) / 128.0).exp2()) >= 40.0
            };
            (1..).take_while(shown).count()
        });
        let steps_lost: Vec<_> = steps_lost.collect();
        assert!(
            steps_lost
                .iter()
                .all(|&steps| steps <= 128 / POINTS_PER_DOUBLING)
        );
        assert!(
            steps_lost.iter().sum::<usize>() < steps_lost.len(),
            "less than a step on average"
        );
    }

    #[test]
    fn the_bound_is_the_last_step_shown() {
        for seed in 0..50 {
            let (_, [arm, rival]) = random_case(seed);
            let bet = Bet::new(&arm, &rival);
            let bound = bet.lower_bound(40.0);
            assert!(bet.shows(bound, 40.0) && !bet.shows(bound * 1.006, 40.0));
        }
        assert_eq!(
            Bet::new(&Side::default(), &Side::default()).lower_bound(40.0),
            0.0
        );
    }

    #[test]
    fn a_stake_that_could_go_negative_is_lost_even_if_the_rival_never_converts() {
        let mut rival = Side::default();
        rival.add(0.1, 0.0);
        // Stakes of 1/4 and 1/8 are lost, and the other nine stay at 1.
        assert_eq!(Bet::new(&Side::default(), &rival).value(1.0), 9.0 / 11.0);
    }
}
