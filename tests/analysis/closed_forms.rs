//! Families whose answers are known exactly, from shape 0.01 to the largest counts.

use multiarm::analysis::compare;

use crate::{assert_near, beta};

const SHAPES: [f64; 11] = [0.01, 0.02, 0.1, 0.5, 1.0, 2.5, 26.0, 1e3, 8e6, 1e12, 9e14];

/// The maximum of Beta(aᵢ, 1) variables is Beta(Σa, 1), and is arm i with probability aᵢ / Σa.
fn check_powers(shapes: &[f64]) {
    let total: f64 = shapes.iter().sum();
    let posteriors: Vec<_> = shapes.iter().map(|&a| beta(a, 1.0)).collect();
    for (standing, a) in compare(&posteriors).iter().zip(shapes) {
        let what = (a, total, shapes.len());
        assert_near(standing.prob_best, a / total, 1e-9, what);
        assert_near(
            standing.expected_loss,
            1.0 / (a + 1.0) - 1.0 / (total + 1.0),
            1e-9,
            what,
        );
    }
}

#[test]
fn pairs_of_power_laws() {
    for a in SHAPES {
        for b in SHAPES {
            check_powers(&[a, b]);
            let standings = compare(&[beta(1.0, a), beta(1.0, b)]);
            assert_near(standings[0].prob_best, b / (a + b), 1e-9, (a, b));
        }
    }
}

#[test]
fn crowds_of_power_laws() {
    check_powers(&SHAPES);
    for arms in [10, 100, 3_000] {
        for scale in [0.01, 1.0, 1e9] {
            let mut shapes: Vec<_> = (0..arms)
                .map(|i| scale * (1.0 + f64::from(i % 7)))
                .collect();
            check_powers(&shapes);
            shapes.push(scale * f64::from(arms));
            check_powers(&shapes);
        }
    }
}

/// Any rate p beats a uniform one with probability p, and falls short of it by (1 − p)² / 2.
#[test]
fn anything_against_a_uniform_rate() {
    for a in SHAPES {
        for b in SHAPES.into_iter().filter(|b| a + b < 1e15) {
            let standings = compare(&[beta(a, b), beta(1.0, 1.0)]);
            assert_near(standings[0].prob_best, a / (a + b), 1e-9, (a, b));
            let shortfall = 0.5 * b * (b + 1.0) / ((a + b) * (a + b + 1.0));
            assert_near(standings[0].expected_loss, shortfall, 1e-9, (a, b));
        }
    }
}

/// A narrow arm at p beats a crowd of K uniform ones with probability E[pᴷ].
#[test]
fn one_arm_against_a_uniform_crowd() {
    for (a, b, crowd) in [
        (5e3, 10.0, 500),
        (3e11, 1e11, 3),
        (40.0, 0.01, 2_000),
        (0.3, 0.02, 50),
    ] {
        let mut posteriors = vec![beta(1.0, 1.0); crowd + 1];
        posteriors[0] = beta(a, b);
        let moment: f64 = (0..crowd)
            .map(|i| (a + i as f64) / (a + b + i as f64))
            .product();
        assert_near(compare(&posteriors)[0].prob_best, moment, 1e-9, (a, b));
    }
}

#[test]
fn one_arm_and_none() {
    assert!(compare(&[]).is_empty());
    let only = compare(&[beta(0.01, 7.0)])[0];
    assert_eq!((only.prob_best, only.expected_loss), (1.0, 0.0));
}

#[test]
fn the_marginals_of_power_laws() {
    for shape in SHAPES {
        for probability in [1e-300, 1e-30, 1e-3, 0.3, 0.5, 0.9, 1.0 - 1e-12_f64] {
            let what = (shape, probability);
            let rate = (probability.ln() / shape).exp();
            assert_near(
                beta(shape, 1.0).quantile(probability).unwrap(),
                rate,
                1e-9 * rate + 1e-320,
                what,
            );

            let (posterior, rate) = (beta(1.0, shape), -((-probability).ln_1p() / shape).exp_m1());
            assert_near(
                posterior.quantile(probability).unwrap(),
                rate,
                1e-9 * rate + 1e-320,
                what,
            );
            if (1e-300..0.999).contains(&rate) {
                assert_near(
                    posterior.cdf(rate).unwrap(),
                    probability,
                    1e-9 * probability,
                    what,
                );
                let density = shape * ((shape - 1.0) * (-rate).ln_1p()).exp();
                assert_near(
                    posterior.density(rate).unwrap(),
                    density,
                    1e-9 * density,
                    what,
                );
            }
        }
    }
}

/// For whole shapes the CDF is a binomial tail, which can be summed term by term.
#[test]
fn the_cdf_is_a_binomial_sum() {
    for (a, b) in [(3, 9), (99, 400), (101, 101), (150, 700), (480, 120)] {
        let posterior = beta(f64::from(a), f64::from(b));
        let n = a + b - 1;
        for step in -12..=12 {
            let p = posterior.mean() + 0.005 * f64::from(step);
            let (mut ln_term, mut sum) = (f64::from(n) * p.ln(), 0.0);
            for k in (a..=n).rev() {
                sum += ln_term.exp();
                ln_term += (f64::from(k) / f64::from(n - k + 1) * (1.0 - p) / p).ln();
            }
            assert_near(posterior.cdf(p).unwrap(), sum, 1e-10 * sum, (a, b, p));
        }
    }
}

#[test]
fn symmetric_posteriors_are_halved_at_one_half() {
    for shape in [0.01, 1.0, 99.0, 3e3, 5e7, 5e14] {
        assert_near(beta(shape, shape).cdf(0.5).unwrap(), 0.5, 1e-9, shape);
    }
}

#[test]
fn the_ends_of_the_range() {
    let at_ends =
        |a, b| [-1.0, 0.0, 1.0, f64::INFINITY].map(|rate| beta(a, b).density(rate).unwrap());
    assert_eq!(at_ends(1.0, 3.0), [0.0, 3.0, 0.0, 0.0]);
    assert_eq!(at_ends(2.0, 0.5), [0.0, 0.0, f64::INFINITY, 0.0]);
    let posterior = beta(0.01, 5.0);
    assert_eq!(
        [-1.0, 0.0, 1.0, 2.0].map(|rate| posterior.cdf(rate).unwrap()),
        [0.0, 0.0, 1.0, 1.0]
    );
    assert_eq!(
        [0.0, 1.0].map(|p| posterior.quantile(p).unwrap()),
        [0.0, 1.0]
    );
    assert!(posterior.density(f64::NAN).is_err() && posterior.cdf(f64::NAN).is_err());
    for bad in [f64::NAN, -0.1, 95.0] {
        assert!(posterior.quantile(bad).is_err() && posterior.interval(bad).is_err());
    }
}
