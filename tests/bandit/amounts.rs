//! Fractional rewards, and amounts on a scale.

use multiarm::rand::{RngExt, SeedableRng};
use multiarm::{Bandit, Error, Generator, Posterior, Prior, RewardScale};

use crate::bad_input::assert_refused;

fn scaled(worst: f64, best: f64) -> Bandit<&'static str> {
    let scale = RewardScale::new(worst, best).unwrap();
    Bandit::builder(["a", "b"]).scale(scale).build().unwrap()
}

/// The same, with a prior that stays at the stated ends: two results at the best, and one at the worst.
fn scaled_with_prior(worst: f64, best: f64) -> Bandit<&'static str> {
    let builder = Bandit::builder(["a", "b"]).scale(RewardScale::new(worst, best).unwrap());
    builder
        .prior(Prior::new(2.0, 1.0).unwrap())
        .build()
        .unwrap()
}

fn after(rewards: &[f64]) -> Posterior {
    let mut bandit = Bandit::new(["a"]).unwrap();
    rewards.iter().for_each(|r| bandit.update("a", r).unwrap());
    bandit.posterior("a").unwrap()
}

#[track_caller]
fn assert_shapes(found: Posterior, (alpha, beta): (f64, f64), tolerance: f64) {
    let error = (found.alpha() / alpha - 1.0).hypot(found.beta() / beta - 1.0);
    assert!(error < tolerance, "{found:?} is not Beta({alpha}, {beta})");
}

/// The Beta with the Bayesian bootstrap's mean and variance, from the definition.
fn bootstrap_shapes(amounts: &[f64], prior: &[f64], scale: RewardScale) -> (f64, f64) {
    let reward = |x: &f64| (x - scale.worst()) / (scale.best() - scale.worst());
    let all: Vec<f64> = amounts.iter().chain(prior).map(reward).collect();
    let count = all.len() as f64;
    let mean = all.iter().sum::<f64>() / count;
    let variance = all.iter().map(|r| (r - mean).powi(2)).sum::<f64>() / count;
    let total = mean * (1.0 - mean) * (count + 1.0) / variance - 1.0;
    (mean * total, (1.0 - mean) * total)
}

#[test]
fn the_posterior_learns_the_variance() {
    assert_shapes(after(&[0.01; 100]), (4.059_583_92, 202.979_196), 1e-8);
    assert_shapes(after(&[0.5; 4]), (10.0, 10.0), 1e-12);
    let yes_no = after(&[1.0, 0.0, 0.0]);
    assert_eq!((yes_no.alpha(), yes_no.beta()), (2.0, 3.0));
    assert_eq!(yes_no.dispersion(), 1.0);
}

#[test]
fn constant_rewards_never_give_shapes_beyond_the_tested_range() {
    let plays = 1e14;
    let steady = Posterior::from_sums(Prior::default(), plays as u64, 0.3 * plays, 0.09 * plays);
    assert_shapes(steady.unwrap(), (3e13, 7e13), 1e-9);
    let steady = Posterior::from_sums(Prior::default(), 1_000_000_000, 3e8, 9e7);
    assert_shapes(steady.unwrap(), (3e11, 7e11), 1e-6);
}

#[test]
fn draws_have_the_posteriors_mean_and_variance() {
    const DRAWS: usize = 40_000;
    let posterior = after(&[0.2, 0.3, 0.25, 0.4, 0.1, 0.3]);
    let draws = Generator::seed_from_u64(1).sample_iter(posterior);
    let scores = draws.map(|draw| (draw - posterior.mean()) / posterior.variance().sqrt());
    let scores: Vec<f64> = scores.take(DRAWS).collect();
    let moment = |power| scores.iter().map(|z| z.powi(power)).sum::<f64>() / DRAWS as f64;
    let error = (DRAWS as f64).sqrt().recip();
    assert!(moment(1).abs() < 4.0 * error);
    assert!((moment(2) - 1.0).abs() < 4.0 * error * (moment(4) - 1.0).sqrt());
}

#[test]
fn a_widened_scale_keeps_every_amount_and_the_priors_too() {
    let mut rng = Generator::seed_from_u64(1);
    for (worst, best) in [(0.0, 10.0), (10.0, 0.0), (-3.0, -2.0)] {
        let mut bandit = scaled_with_prior(worst, best);
        let amounts = (0..200).map(|n| f64::from(n) * rng.random_range(-1.0..3.0));
        let amounts: Vec<f64> = amounts.collect();
        amounts.iter().for_each(|x| bandit.update("a", x).unwrap());
        let scale = bandit.scale().unwrap();
        assert_eq!(scale.worst() < scale.best(), worst < best);
        for (arm, amounts) in [("a", &amounts[..]), ("b", &[])] {
            let expected = bootstrap_shapes(amounts, &[worst, best, best], scale);
            assert_shapes(bandit.posterior(arm).unwrap(), expected, 1e-9);
        }
    }
}

#[test]
fn an_end_moves_to_the_amount_and_by_at_least_a_quarter() {
    for (amount, worst, best) in [(201, 0, 250), (360, 0, 360), (-1, -50, 200), (200, 0, 200)] {
        let mut bandit = scaled(0.0, 200.0);
        bandit.update("a", amount).unwrap();
        assert_eq!(bandit.scale(), RewardScale::new(worst, best).ok());
    }
}

#[test]
fn a_given_prior_keeps_its_amount_when_the_scale_widens() {
    let builder = Bandit::builder(["a", "b"]).scale(RewardScale::new(0, 100).unwrap());
    let prior = Prior::with_mean(0.3, 50.0).unwrap();
    let mut bandit = builder.prior(prior).build().unwrap();
    bandit.update("a", 1_000).unwrap();
    bandit.add_arm("c").unwrap();
    let rows = bandit.report().arms;
    assert!(rows[1..].iter().all(|row| (row.rate - 30.0).abs() < 1e-9));
}

#[test]
fn results_in_bulk_give_what_single_results_do() {
    let amounts = [0.0, 30.0, 0.0, 120.0, 45.5];
    let (mut single, mut bulk) = (scaled(-10.0, 200.0), scaled(-10.0, 200.0));
    amounts.iter().for_each(|x| single.update("a", x).unwrap());
    let squares = amounts.iter().map(|x| x * x).sum();
    bulk.record_amounts("a", 5, amounts.iter().sum(), squares)
        .unwrap();
    [true, false, false]
        .iter()
        .for_each(|paid| single.update("b", paid).unwrap());
    bulk.record("b", 1, 2).unwrap();
    for ((_, single), (_, &bulk)) in single.iter().zip(&bulk) {
        assert_shapes(bulk, (single.alpha(), single.beta()), 1e-10);
    }
}

#[test]
fn a_failure_is_never_taken_for_the_lowest_latency() {
    for (worst, best) in [(500.0, 0.0), (-500.0, 0.0)] {
        let (mut routes, mut plain) = (scaled(worst, best), scaled(worst, best));
        let refusal = Err(Error::AmountNeeded { worst });
        assert_eq!(routes.update("a", true), refusal);
        assert_eq!(routes.record("a", 5, 5), refusal);
        routes.update("a", false).unwrap();
        routes.record("a", 0, 2).unwrap();
        let routes = routes.share();
        routes.play_among(["a"]).unwrap().finish(false).unwrap();
        (0..4).for_each(|_| plain.update("a", worst).unwrap());
        assert_eq!(routes.lock().report(), plain.report());
    }
    // Where higher is better, a miss earns nothing, which need not be the worst.
    let (mut shop, mut plain) = (scaled(-50.0, 200.0), scaled(-50.0, 200.0));
    shop.update("a", false).unwrap();
    plain.update("a", 0).unwrap();
    assert_eq!(shop.report(), plain.report());
}

#[test]
fn sums_that_the_scale_cannot_hold_widen_it_and_keep_their_variance() {
    let mut rng = Generator::seed_from_u64(1);
    for case in 0..300 {
        let (centre, spread) = (rng.random_range(-20.0..30.0), rng.random_range(0.0..50.0));
        let amounts = (0..1 + case % 7).map(|_| centre + spread * rng.random::<f64>().powi(4));
        let amounts: Vec<f64> = amounts.collect();
        let (plays, squares) = (amounts.len() as u64, amounts.iter().map(|x| x * x).sum());
        let (worst, best) = [(0.0, 10.0), (10.0, 0.0)][case % 2];
        let mut bandit = scaled_with_prior(worst, best);
        bandit
            .record_amounts("a", plays, amounts.iter().sum(), squares)
            .unwrap();
        let scale = bandit.scale().unwrap();
        let expected = bootstrap_shapes(&amounts, &[worst, best, best], scale);
        // Sums are trusted to 1e-6 of a mean square, which is up to 80² on a range of 10.
        assert_shapes(bandit.posterior("a").unwrap(), expected, 64e-6);
    }
}

#[test]
fn bad_amounts_are_refused_and_change_nothing() {
    let mut bandit = scaled(0.0, 10.0);
    for (amount, shown) in [
        (f64::NAN, "NaN"),
        (f64::NEG_INFINITY, "-inf"),
        (1e200, "1e200"),
    ] {
        assert_refused(bandit.update("a", amount), &[shown, "from 0.0 to 10.0"]);
        assert_refused(
            bandit.record_amounts("a", 1, amount, amount * amount),
            &["sum"],
        );
    }
    let beyond = ["1,000 ranges", "from 0.0 to 10.0"];
    for timestamp in [1.7e12, 10_011.0, -10_001.0] {
        assert_refused(bandit.update("a", timestamp), &beyond);
        assert_refused(
            bandit.record_amounts("a", 1, timestamp, timestamp * timestamp),
            &beyond,
        );
    }
    assert_refused(
        bandit.record_amounts("a", 1_000_000_000_000, 1.7e12, 2.89e24),
        &beyond,
    );
    assert_refused(bandit.update("c", 50), &["unknown arm"]);
    assert_refused(
        bandit.record_amounts("a", 2, 100.0, 10.0),
        &["at least sum²"],
    );
    assert_refused(
        bandit.record_amounts("a", 1, 100.0, 2e4),
        &["equal to sum²"],
    );
    assert_refused(bandit.record_amounts("a", 0, 100.0, 1e4), &["no plays"]);
    assert_refused(bandit.record_amounts("a", u64::MAX, 1e22, 1e30), &["1e15"]);
    assert_eq!(bandit.report(), scaled(0.0, 10.0).report());

    let mut unscaled = Bandit::new(["a"]).unwrap();
    assert_refused(unscaled.record_amounts("a", 2, 3.0, 4.5), &["mean reward"]);
    assert_refused(
        unscaled.record_amounts("a", 9, 2.0, 4.0),
        &["without a scale"],
    );
}

#[test]
fn a_report_is_in_the_users_units_in_either_direction() {
    let unit = Bandit::builder(["a", "b"]).prior(Prior::new(2.0, 1.0).unwrap());
    let (mut routes, mut unit) = (scaled_with_prior(500.0, 0.0), unit.build().unwrap());
    for (arm, millis) in [("a", 100.0), ("b", 150.0)].repeat(50) {
        routes.update(arm, millis).unwrap();
        unit.update(arm, 1.0 - millis / 500.0).unwrap();
    }
    let report = routes.report();
    assert_eq!(report.leader().unwrap().arm, "a");
    for (row, plain) in report.arms.iter().zip(unit.report().arms) {
        for (found, expected) in [
            (row.rate, 500.0 * (1.0 - plain.rate)),
            (row.interval.0, 500.0 * (1.0 - plain.interval.1)),
            (row.interval.1, 500.0 * (1.0 - plain.interval.0)),
            (row.expected_loss, 500.0 * plain.expected_loss),
            (row.prob_best, plain.prob_best),
        ] {
            assert!((found - expected).abs() < 1e-6, "{row:?}");
        }
    }
    let table = report.to_string();
    assert!(table.contains("mean") && table.contains(" 104 "), "{table}");
}

#[test]
fn the_milliseconds_of_a_duration_are_an_amount() {
    let scale = RewardScale::new(500, 0).unwrap();
    let build = || Bandit::builder(["a"]).scale(scale).build().unwrap();
    let (mut timed, mut plain) = (build(), build());
    let elapsed = std::time::Duration::from_millis(125);
    timed.update("a", elapsed.as_millis()).unwrap();
    plain.update("a", 125.0).unwrap();
    assert_eq!(timed.report(), plain.report());
}
