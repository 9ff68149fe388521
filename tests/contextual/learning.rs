//! What the bandit learns, in short simulations.

use multiarm::contextual::{Context, ContextualBandit};
use multiarm::rand::{RngExt, SeedableRng};
use multiarm::{Generator, RewardScale};

use crate::{assert_negative, bandit, leader, rates, rng};

#[test]
fn a_curve_is_learned_in_any_unit() {
    for unit in [1e-200, 1.0, 1e200] {
        assert_negative(12, |seed| {
            let mut bandit = ContextualBandit::builder(0..2).seed(seed).build().unwrap();
            let (mut rng, mut wrong) = (Generator::seed_from_u64(!seed), 0.0);
            for _ in 0..3_000 {
                let x: f64 = rng.random_range(-1.0..1.0);
                let context = Context::new().number("x", x * unit);
                let arm = bandit.select(&context).unwrap();
                let is_right = (arm == 1) == (x.abs() < 0.5);
                let success = rng.random_bool(if is_right { 0.7 } else { 0.3 });
                bandit.update(&context, arm, success).unwrap();
                wrong += f64::from(!is_right) / 3_000.0;
            }
            // Any straight line is wrong for a quarter of the plays.
            wrong - 0.25 / 2.0
        });
    }
}

#[test]
fn an_arm_that_is_best_in_the_middle_of_a_curve_is_not_missed() {
    let is_missed = |seed: &u64| {
        let mut bandit = ContextualBandit::builder(0..2).seed(*seed).build().unwrap();
        let (mut rng, mut wrong) = (Generator::seed_from_u64(!seed), 0);
        for play in 0..30_000 {
            let x: f64 = rng.random_range(-1.0..1.0);
            let context = Context::new().number("x", x);
            let arm = bandit.select(&context).unwrap();
            let is_right = (arm == 1) == (x.abs() < 0.5);
            let success = rng.random_bool(if is_right { 0.08 } else { 0.04 });
            bandit.update(&context, arm, success).unwrap();
            wrong += u32::from(!is_right && play >= 20_000);
        }
        // Any straight line is wrong for a quarter of the plays.
        wrong >= 2_500
    };
    // If one run in 50 misses it, four of 40 do in under 1% of tests.
    assert!((0..40).filter(is_missed).count() < 4);
}

#[test]
fn categories_that_matter_only_together_are_learned() {
    let (mut bandit, mut rng) = (bandit(2), rng());
    let context = |a: usize, b: usize| Context::new().category("a", a).category("b", b);
    for _ in 0..3_000 {
        let (a, b) = (rng.random_range(0..2), rng.random_range(0..2));
        let arm = bandit.select(&context(a, b)).unwrap();
        let rate = if arm == a ^ b { 0.7 } else { 0.3 };
        bandit
            .update(&context(a, b), arm, rng.random_bool(rate))
            .unwrap();
    }
    for (a, b) in [(0, 0), (0, 1), (1, 0), (1, 1)] {
        assert_eq!(leader(&bandit, &context(a, b)), a ^ b);
    }
    assert_eq!(bandit.influences()[0].feature, "a × b");
}

#[test]
fn a_plainly_bad_new_arm_is_left_soon_though_fits_are_rare() {
    let (mut bandit, mut rng, mut sent) = (bandit(2), rng(), 0);
    for play in 0..130_000 {
        if play == 110_000 {
            bandit.add_arm(2).unwrap();
        }
        let context = Context::new()
            .category("region", play % 4)
            .number("size", rng.random::<f64>());
        let arm = bandit.select(&context).unwrap();
        bandit
            .update(&context, arm, rng.random_bool([0.97, 0.9, 0.3][arm]))
            .unwrap();
        sent += u32::from(arm == 2);
    }
    // Ten plays of each of the 12 values and knots are twice what it takes to tell 30% from 97%.
    assert!(sent < 120, "{sent}");
}

#[test]
fn one_exception_among_many_values_is_believed() {
    let (mut bandit, context) = (bandit(2), |value: usize| {
        Context::new().category("town", value)
    });
    for value in 0..200 {
        bandit.record(&context(value), 0, 4_000, 6_000).unwrap();
        let successes = if value == 7 { 45 } else { 5 };
        bandit
            .record_plays(&context(value), 1, successes, 50)
            .unwrap();
    }
    assert_eq!([7, 8].map(|value| leader(&bandit, &context(value))), [1, 0]);
}

#[test]
fn a_position_is_allowed_for_and_not_credited_to_the_arm() {
    let (mut bandit, mut rng) = (bandit(2), rng());
    let context = Context::new();
    bandit.select(&context).unwrap();
    // The worse arm is on top nine times in ten, so its raw rate is twice the other's.
    for _ in 0..20_000 {
        let top = usize::from(rng.random_bool(0.1));
        for (position, arm) in [top, 1 - top].into_iter().enumerate() {
            let rate = [0.10, 0.14][arm] * [1.0, 0.25][position];
            let shown = context.clone().category("position", position);
            bandit.update(&shown, arm, rng.random_bool(rate)).unwrap();
        }
    }
    assert!(bandit.probabilities(&context).unwrap()[1].1 > 0.99);
    let on_top = rates(&bandit, &context.category("position", 0));
    // The better arm has about 900 clicks, so four standard errors are 0.02.
    assert!(
        (on_top[0] - 0.10).abs() < 0.02 && (on_top[1] - 0.14).abs() < 0.02,
        "{on_top:?}"
    );
    assert_eq!(bandit.influences(), []);
}

#[test]
fn the_effect_of_a_position_is_learned_from_the_bandits_own_rankings() {
    assert_negative(8, |seed| {
        let mut bandit = ContextualBandit::builder(0..5).seed(seed).build().unwrap();
        let (mut rng, visitor) = (Generator::seed_from_u64(!seed), Context::new());
        let shown = [0, 1].map(|position| visitor.clone().category("position", position));
        for _ in 0..10_000 {
            for (position, arm) in bandit
                .select_many(&visitor, 2)
                .unwrap()
                .into_iter()
                .enumerate()
            {
                let rate = [0.10, 0.09, 0.08, 0.07, 0.05][arm] * [1.0, 0.25][position];
                bandit
                    .update(&shown[position], arm, rng.random_bool(rate))
                    .unwrap();
            }
        }
        // Blaming the arms would leave a ratio of 1, which is 0.75 from the truth.
        let [top, lower] = shown.map(|context| rates(&bandit, &context)[0]);
        (lower / top - 0.25).abs() - 0.15
    });
}

#[test]
fn history_teaches_before_the_first_choice() {
    let mut bandit = bandit(2);
    let context = |side: usize| Context::new().category("side", side);
    for play in 0..400 {
        let (side, arm) = (play % 2, play / 2 % 2);
        bandit.update(&context(side), arm, side == arm).unwrap();
    }
    assert_eq!(
        [0, 1].map(|side| bandit.select(&context(side)).unwrap()),
        [0, 1]
    );
}

#[test]
fn a_half_life_follows_a_reversal() {
    let late_regret = |half_life| {
        let builder = ContextualBandit::builder(0..2).half_life(half_life);
        let (mut bandit, mut rng) = (builder.seed(1).build().unwrap(), rng());
        let mut wrong = 0;
        for play in 0..44_000 {
            let (side, reversed) = (play % 2, usize::from(play >= 40_000));
            let context = Context::new().category("side", side);
            // Every pair is tried throughout, so that only forgetting can change the leader.
            let arm = play / 2 % 2;
            let rate = if arm == side ^ reversed { 0.6 } else { 0.2 };
            bandit.update(&context, arm, rng.random_bool(rate)).unwrap();
            if play >= 42_000 {
                wrong += u32::from(bandit.select(&context).unwrap() != side ^ reversed);
            }
        }
        wrong
    };
    assert_eq!((late_regret(500), late_regret(u64::MAX)), (0, 2_000));
}

#[test]
fn a_half_life_counts_plays_however_their_results_come() {
    let width = |half_life, plays_before_results: usize| {
        let builder = ContextualBandit::builder([0]).half_life(half_life);
        let (mut bandit, context) = (builder.build().unwrap(), Context::new());
        for play in 0..4_000 {
            bandit.update(&context, 0, play % 2 == 0).unwrap();
        }
        for _ in 0..plays_before_results {
            bandit.select(&context).unwrap();
        }
        bandit.update(&context, 0, true).unwrap();
        let (low, high) = bandit.report(&context).unwrap().arms[0].interval;
        high - low
    };
    // Two half-lives leave a quarter of the evidence, and so double the interval.
    let ratio = width(1_000, 2_000) / width(1_000, 0);
    assert!((1.9..2.1).contains(&ratio), "{ratio}");
    // Nothing underflows when next to no evidence is left.
    assert!(width(1, 5_000) > 0.5);
}

#[test]
fn amounts_beyond_the_scale_widen_it_and_are_not_clipped() {
    let builder = ContextualBandit::builder(0..2).scale(RewardScale::new(0, 20).unwrap());
    let (mut bandit, mut rng) = (builder.seed(1).build().unwrap(), rng());
    let context = |side: usize| Context::new().category("side", side);
    for play in 0..40_000 {
        let (side, arm) = (play % 2, play / 2 % 2);
        // Clipped at 20, the steady arm would win on both sides.
        let chance = [0.2, 0.02][side];
        let amount = [10.0, 100.0 * f64::from(rng.random_bool(chance))][arm];
        bandit.update(&context(side), arm, amount).unwrap();
    }
    assert_eq!(bandit.scale(), RewardScale::new(0, 100).ok());
    // The risky arm's standard errors are 0.4 and 0.14.
    for (side, mean, tolerance) in [(0, 20.0, 1.6), (1, 2.0, 0.6)] {
        let found = rates(&bandit, &context(side));
        assert!(
            (found[0] - 10.0).abs() < 0.2 && (found[1] - mean).abs() < tolerance,
            "{found:?}"
        );
    }
}

#[test]
fn a_late_widening_keeps_what_was_learned() {
    let builder = ContextualBandit::builder(0..3).scale(RewardScale::new(500, 0).unwrap());
    let (mut bandit, mut rng) = (builder.seed(1).build().unwrap(), rng());
    let context = |side: usize| Context::new().category("side", side);
    let means = [[80.0, 100.0], [160.0, 130.0]];
    for play in 0..4_000 {
        let (side, arm) = (play % 2, play / 2 % 2);
        let latency = means[side][arm] + rng.random_range(-20.0..20.0);
        bandit.update(&context(side), arm, latency).unwrap();
    }
    bandit.update(&context(0), 2, 5_000).unwrap();
    for side in [0, 1] {
        let found = rates(&bandit, &context(side));
        // Each mean has a standard error of 0.37.
        let near = |arm: usize| (found[arm] - means[side][arm]).abs() < 1.5;
        assert!(near(0) && near(1), "{found:?}");
    }
}
