//! Priors from history.

use multiarm::rand::{RngExt, SeedableRng};
use multiarm::{Error, Generator, Posterior, Prior};
use rand_distr::{Beta, Binomial};

fn ln_likelihood(arms: &[(u64, u64)], alpha: f64, beta: f64) -> f64 {
    let rising = |shape: f64, count: u64| (0..count).map(|i| (shape + i as f64).ln()).sum::<f64>();
    arms.iter()
        .map(|&(s, n)| rising(alpha, s) + rising(beta, n - s) - rising(alpha + beta, n))
        .sum()
}

#[test]
fn no_nearby_prior_and_not_the_true_one_is_more_likely() {
    let mut rng = Generator::seed_from_u64(1);
    for (alpha, beta, plays) in [(2.3, 170.0, 3_000), (0.2, 0.3, 20), (40.0, 2.0, 500)] {
        let mut arm = |size: u64| {
            let rate = rng.sample(Beta::new(alpha, beta).unwrap());
            (
                rng.sample(Binomial::new(plays * size, rate).unwrap()),
                plays * size,
            )
        };
        let arms: Vec<_> = (0..300).map(|index| arm(index % 3)).collect();
        let prior = Prior::fit(&arms).unwrap();
        let best = ln_likelihood(&arms, prior.alpha(), prior.beta());
        for (a, b) in [
            (1.001, 1.0),
            (1.0, 1.001),
            (1.001, 1.001),
            (alpha / prior.alpha(), beta / prior.beta()),
        ] {
            assert!(
                best > ln_likelihood(&arms, prior.alpha() * a, prior.beta() * b),
                "{prior:?}"
            );
            assert!(
                best > ln_likelihood(&arms, prior.alpha() / a, prior.beta() / b),
                "{prior:?}"
            );
        }
    }
}

/// The expected shapes maximise the likelihood in scipy, under the same limit.
#[test]
fn a_shape_at_its_limit_leaves_the_other_at_its_best() {
    for (rare, count, plays, expected) in [
        (1_000, 1, 1_000, 1.98),
        (30, 10, 1_000, 33.3),
        (5, 1, 100_000, 200_019.0),
    ] {
        let arms = (0..1_000).map(|arm| (if arm < count { rare } else { 0 }, plays));
        let prior = Prior::fit(arms.clone()).unwrap();
        let mirrored =
            Prior::fit(arms.map(|(successes, plays)| (plays - successes, plays))).unwrap();
        for (least, other) in [
            (prior.alpha(), prior.beta()),
            (mirrored.beta(), mirrored.alpha()),
        ] {
            assert!(
                least < 0.010_001 && (other / expected - 1.0).abs() < 0.005,
                "{prior:?}, {mirrored:?}"
            );
        }
    }
}

#[test]
fn data_with_no_spread_gives_a_prior_that_can_still_learn() {
    for successes in [0, 30, 1_000] {
        let prior = Prior::fit([(successes, 1_000); 8]).unwrap();
        assert!(
            (prior.mean() - successes as f64 / 1e3).abs() < 1e-3,
            "{prior:?}"
        );
        let learned = Posterior::new(prior, 10_000.0, 10_000.0).unwrap();
        assert!((learned.mean() - 0.5).abs() < 0.05, "{prior:?}");
    }
}

#[test]
fn extreme_histories_give_valid_priors() {
    const HUGE: u64 = 1_000_000_000_000_000;
    let split = Prior::fit([(0, 50), (50, 50)]).unwrap();
    assert!(split.alpha() < 0.011 && split.beta() < 0.011, "{split:?}");
    for (a, b, mean) in [
        (HUGE / 10, 3 * HUGE / 10, 0.2),
        (HUGE / 4, HUGE / 4, 0.25),
        (0, 0, 0.0),
        (HUGE, HUGE, 1.0),
        (1, 2, 0.0),
    ] {
        let prior = Prior::fit([(a, HUGE), (b, HUGE)]).unwrap();
        assert!((prior.mean() - mean).abs() < 0.01, "{prior:?}");
    }
}

#[test]
fn too_little_or_impossible_data_is_refused() {
    for arms in [
        &[][..],
        &[(3, 100)],
        &[(3, 100), (0, 0)],
        &[(1, 1), (0, 1), (1, 1)],
    ] {
        assert!(matches!(Prior::fit(arms), Err(Error::NotEnoughData { .. })));
    }
    assert!(matches!(
        Prior::fit([(3, 100), (10, 8)]),
        Err(Error::MoreSuccessesThanPlays { .. })
    ));
}
