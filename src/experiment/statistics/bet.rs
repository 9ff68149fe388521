//! A test by betting, that one arm would have earned more than ρ times what a rival would.
//!
//! # The bet
//!
//! The bet starts at 1. A view of the arm, shown with weight w and given a reward u from 0 to 1,
//! multiplies it by 1 + κhu/w. A view of the rival, shown with weight v, multiplies it by
//! 1 − κρhu/v. Here κ is the *stake*, and h is the pair's *scale*, which is fixed before the view.
//!
//! Whatever the weights, a view's factor has mean 1 + κh(p − ρq), where p and q are the two arms'
//! mean rewards at that moment. So the bet divided by exp(κ Σh(p − ρq)) is a supermartingale. By
//! Ville's inequality, the chance that the bet ever reaches 1/δ at a time when Σh(p − ρq) ≤ 0 is
//! at most δ. The same holds for an average over stakes, and for anything smaller than the bet. A
//! stake is dropped for good once it could have made a factor negative.
//!
//! # Keeping it in a few sums
//!
//! Write z = hu/w, and b for κ or −κρ, so that a factor is 1 + bz. Define
//! g(y) = ∫₀¹ t²/(1 + yt) dt, which is positive, falling and convex, and for which
//!
//! ```text
//! ln(1 + bz) = bz − (bz)²/2 + (bz)³ g(bz)
//! ```
//!
//! Summed over views, the last term is b³ Σz³ times a mean of g(bz), weighted by z³. With those
//! weights, the mean z is Σz⁴/Σz³. For b > 0, Jensen's inequality puts the mean of g above g at the
//! mean z. For b < 0, it is below the chord of g from 0 to the largest x = h/w. Either way the bet
//! can only be lowered, and more so if Σz⁴ is overstated, so an upper bound on that sum will do.

use serde::{Deserialize, Serialize};

use super::row::Rewards;

/// The stakes are 0.8, 0.4, 0.2 and so on.
const STAKES: usize = 12;
const LARGEST_STAKE: f64 = 0.8;

/// Each stake's share of the bet. The stake that wins soonest is about the size of the true lift,
/// so most goes to lifts from 5% to 80%. The last five are there to bound large ratios.
const SHARES: [f64; STAKES] = [
    0.12, 0.18, 0.2, 0.21, 0.15, 0.075, 0.04, 0.005, 0.005, 0.005, 0.005, 0.005,
];

/// Bounds on a ratio run from 2 to the minus this, to 2 to the plus this.
const RATIO_DOUBLINGS: f64 = 12.0;

fn stake(k: usize) -> f64 {
    LARGEST_STAKE / f64::from(1 << k)
}

/// The function g of the module's doc.
fn remainder(y: f64) -> f64 {
    if y.abs() < 0.01 {
        // The closed form cancels near 0.
        1.0 / 3.0 - y * (1.0 / 4.0 - y * (1.0 / 5.0 - y * (1.0 / 6.0 - y / 7.0)))
    } else {
        (y.ln_1p() - y + y * y / 2.0) / (y * y * y)
    }
}

/// The most that Σu⁴ can be, for rewards u from 0 to 1.
///
/// By the Cauchy–Schwarz inequality, Σu³(1 − u) ≥ (Σu²(1 − u))² / Σu(1 − u).
fn most_fourth_powers(rewards: &Rewards) -> f64 {
    let gap = (rewards.squares - rewards.cubes).max(0.0);
    // The ratio is at most 1 but for rounding. If all rewards are 0 or 1 it is NaN, and `min` gives 1.
    let ratio = (gap / (rewards.sum - rewards.squares)).min(1.0);
    (rewards.cubes - gap * ratio).max(0.0)
}

/// One arm's rewards u over the time that it shared with another, each weighted by its x.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct WeightedSums {
    /// Σxu, Σ(xu)², Σ(xu)³, and an upper bound on Σ(xu)⁴.
    pub first: f64,
    pub second: f64,
    third: f64,
    fourth: f64,
    largest_x: f64,
    /// The first two sums, with late rewards and with no cap.
    pub full_first: f64,
    full_second: f64,
    /// The part of `full_first` that came late, and its variance.
    pub late: f64,
    pub late_variance: f64,
}

impl WeightedSums {
    /// The sums of one row, which count even if the arm had none of its views: it could have.
    pub fn new(x: f64, rewards: &Rewards) -> Self {
        Self {
            first: x * rewards.sum,
            second: x * x * rewards.squares,
            third: x * x * x * rewards.cubes,
            fourth: x.powi(4) * most_fourth_powers(rewards),
            largest_x: x,
            full_first: x * rewards.full_sum,
            full_second: x * x * rewards.full_squares,
            late: x * rewards.late,
            late_variance: x * x * rewards.late_variance,
        }
    }

    pub fn add(&mut self, other: &Self) {
        self.first += other.first;
        self.second += other.second;
        self.third += other.third;
        self.fourth += other.fourth;
        self.largest_x = self.largest_x.max(other.largest_x);
        self.full_first += other.full_first;
        self.full_second += other.full_second;
        self.late += other.late;
        self.late_variance += other.late_variance;
    }

    /// The sums as if the test had left nothing out, and `extra` more were to come.
    fn in_full(&self, extra: f64) -> Self {
        // With no rewards this is NaN, and `min` gives 1.
        let kept = (self.full_second / self.second).min(1.0);
        Self {
            first: self.full_first + extra,
            second: self.full_second,
            // Refunds are taken to lower the higher powers as they do the squares.
            third: self.third * kept,
            fourth: self.fourth * kept,
            ..*self
        }
    }

    /// The same for a rival, whose large rewards cost the bet more than their squares show.
    ///
    /// Their cubes are not stored, so each xu is taken to be m = Σ(xu)²/Σxu. That gives the least
    /// sum of cubes that the first two sums allow, and drops any stake that m would make negative.
    fn in_full_as_rival(&self, extra: f64) -> Self {
        let mut sums = self.in_full(extra);
        let typical = self.full_second / self.full_first.max(f64::MIN_POSITIVE);
        sums.third = sums.third.max(self.full_second * typical);
        sums.fourth = sums.fourth.max(sums.third * typical);
        sums.largest_x = self.largest_x.max(typical);
        sums
    }

    /// A lower bound on the log of the product of 1 + bxu over the views.
    fn log_product(&self, b: f64) -> f64 {
        if b * self.largest_x <= -1.0 {
            return f64::NEG_INFINITY;
        }
        let second_order = b * self.first - b * b * self.second / 2.0;
        if self.third == 0.0 {
            return second_order;
        }
        let mean_z = self.fourth / self.third;
        let mean_remainder = if b > 0.0 {
            remainder(b * mean_z)
        } else {
            let rise = remainder(b * self.largest_x) - remainder(0.0);
            remainder(0.0) + rise * mean_z / self.largest_x
        };
        second_order + b * b * b * self.third * mean_remainder
    }
}

/// The bet on one arm against a rival, as a function of ρ.
pub(super) struct Bet {
    log_gains: [f64; STAKES],
    rival: WeightedSums,
}

impl Bet {
    pub fn new(arm: &WeightedSums, rival: &WeightedSums) -> Self {
        Self {
            log_gains: std::array::from_fn(|k| arm.log_product(stake(k))),
            rival: *rival,
        }
    }

    /// The bet with nothing left out, if the rival has `to_come` more.
    ///
    /// Rewards above the cap have no bound, so for the rival's this is only an approximation.
    pub fn in_full(arm: &WeightedSums, rival: &WeightedSums, to_come: f64) -> Self {
        // The plain sums bound the arm's factors too, once late refunds are taken off: a factor's
        // log falls by at most the stake times what it loses. That bound is the better one after a
        // huge order, whose square swamps the other.
        let (full, refunded) = (arm.in_full(0.0), (arm.first - arm.full_first).max(0.0));
        let plain = |k| arm.log_product(stake(k)) - stake(k) * refunded;
        let log_gain = |k| full.log_product(stake(k)).max(plain(k));
        Self {
            log_gains: std::array::from_fn(log_gain),
            rival: rival.in_full_as_rival(to_come),
        }
    }

    /// The bet that the arm earns more than `ratio` times the rival. It falls as `ratio` rises.
    pub fn value(&self, ratio: f64) -> f64 {
        let log_bet = |k: usize| self.log_gains[k] + self.rival.log_product(-stake(k) * ratio);
        (0..STAKES).map(|k| SHARES[k] * log_bet(k).exp()).sum()
    }

    /// The largest ratio at which the bet reaches `threshold`, to eight digits; or 0.
    pub fn lower_bound(&self, threshold: f64) -> f64 {
        // The first ratio tried is 1, so the bound always agrees with a verdict.
        let (mut shown, mut not_shown, mut bound) = (-RATIO_DOUBLINGS, RATIO_DOUBLINGS, 0.0);
        while not_shown - shown > 1e-8 {
            let middle = f64::midpoint(shown, not_shown);
            if self.value(middle.exp2()) >= threshold {
                (shown, bound) = (middle, middle.exp2());
            } else {
                not_shown = middle;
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

    /// Each view's x and reward, for the arm and then the rival.
    type Views = [Vec<(f64, f64)>; 2];

    fn plain_bet([arm, rival]: &Views, ratio: f64) -> f64 {
        let at = |stake: f64| {
            if rival.iter().any(|(x, _)| stake * ratio * x >= 1.0) {
                return 0.0;
            }
            let gains = arm.iter().map(|(x, u)| (1.0 + stake * x * u).ln());
            let losses = rival
                .iter()
                .map(|(x, u)| (1.0 - stake * ratio * x * u).ln());
            gains.chain(losses).sum::<f64>().exp()
        };
        (0..STAKES).map(|k| SHARES[k] * at(stake(k))).sum()
    }

    fn sums(views: &[(f64, f64)]) -> WeightedSums {
        let mut sums = WeightedSums::default();
        for &(x, u) in views {
            let rewards = Rewards {
                sum: u,
                squares: u * u,
                cubes: u * u * u,
                full_sum: u,
                full_squares: u * u,
                ..Rewards::default()
            };
            sums.add(&WeightedSums::new(x, &rewards));
        }
        sums
    }

    /// Even seeds have yes/no rewards, and odd ones have values.
    fn random_case(seed: u64) -> (Views, Bet) {
        let mut rng = generator(Some(seed));
        let views: Views = [260, 200].map(|count| {
            let view = |_| {
                let reward = rng.random::<f64>().powi(2 * (seed % 2) as i32);
                (rng.random_range(0.05..0.95), reward)
            };
            (0..count).map(view).collect()
        });
        let bet = Bet::new(&sums(&views[0]), &sums(&views[1]));
        (views, bet)
    }

    #[test]
    fn the_sums_never_raise_the_bet() {
        for seed in 0..200 {
            let (views, bet) = random_case(seed);
            for ratio in [0.01, 0.8, 1.0, 1.2, 2.0, 500.0] {
                let (fast, plain) = (bet.value(ratio), plain_bet(&views, ratio));
                assert!(fast <= plain * (1.0 + 1e-9), "{fast} > {plain}");
            }
        }
    }

    #[test]
    fn the_sums_lower_a_bound_by_under_one_percent() {
        for seed in 0..200 {
            let (views, bet) = random_case(seed);
            assert!(plain_bet(&views, bet.lower_bound(40.0) * 1.01) < 40.0);
        }
    }

    #[test]
    fn the_fourth_powers_of_a_row_are_never_understated() {
        let mut rng = generator(Some(1));
        for views in 1..200 {
            let reward = |_| (1.2 * rng.random::<f64>()).powi(3).min(1.0);
            let rewards: Vec<f64> = (0..views).map(reward).collect();
            let power = |n| rewards.iter().map(|u| u.powi(n)).sum::<f64>();
            let row = Rewards {
                sum: power(1),
                squares: power(2),
                cubes: power(3),
                ..Rewards::default()
            };
            assert!((power(4) - 1e-12..=power(3)).contains(&most_fourth_powers(&row)));
        }
    }

    #[test]
    fn the_sums_are_exact_for_conversions_at_one_weight() {
        let views = [vec![(0.3, 1.0); 130], vec![(0.7, 1.0); 40]];
        let bet = Bet::new(&sums(&views[0]), &sums(&views[1]));
        for ratio in [0.5, 1.0, 3.0] {
            assert!((bet.value(ratio) / plain_bet(&views, ratio) - 1.0).abs() < 1e-9);
        }
    }

    #[test]
    fn the_bet_in_full_is_exact_for_a_rivals_orders_of_one_size() {
        let (arm, order) = (vec![(0.5, 0.5); 400], 6.0);
        let capped = Rewards {
            full_sum: 20.0 * order,
            full_squares: 20.0 * order * order,
            ..Rewards::yes_no(20.0, 0.0)
        };
        let fast = Bet::in_full(&sums(&arm), &WeightedSums::new(0.5, &capped), 0.0);
        // A factor depends on xu alone, so an order of 6 at x = 0.5 is one of 1 at x = 3.
        let uncapped = Bet::new(&sums(&arm), &sums(&[(0.5 * order, 1.0); 20]));
        assert!((fast.value(1.0) / uncapped.value(1.0) - 1.0).abs() < 1e-9);
    }

    #[test]
    fn the_bound_is_the_last_ratio_shown() {
        for seed in 0..50 {
            let (_, bet) = random_case(seed);
            let bound = bet.lower_bound(40.0);
            assert!(bet.value(bound) >= 40.0 && bet.value(bound * (1.0 + 1e-7)) < 40.0);
        }
        assert_eq!(Bet::new(&sums(&[]), &sums(&[])).lower_bound(40.0), 0.0);
    }

    #[test]
    fn a_stake_that_could_go_negative_is_lost_even_if_the_rival_never_converts() {
        let bet = Bet::new(&sums(&[]), &sums(&[(0.9, 0.0)]));
        assert!((bet.value(1.0) - 1.0).abs() < 1e-12);
        // At a ratio of 3, the stakes of 0.8 and 0.4 are lost.
        assert!((bet.value(3.0) - (1.0 - SHARES[0] - SHARES[1])).abs() < 1e-12);
    }
}
