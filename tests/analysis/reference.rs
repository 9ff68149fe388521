//! Values computed elsewhere. `tests/data/make_posterior_cases.py` writes the file of cases.

use multiarm::analysis::compare;

use crate::{assert_near, beta};

#[derive(serde::Deserialize)]
struct Case {
    name: String,
    arms: Vec<(f64, f64)>,
    prob_best: Vec<f64>,
    expected_loss: Vec<f64>,
    interval95: Vec<(f64, f64)>,
}

#[test]
fn every_case_matches_high_precision_values() {
    let cases: Vec<Case> =
        serde_json::from_str(include_str!("../data/posterior_cases.json")).unwrap();
    assert_eq!(cases.len(), 60);
    for case in cases {
        let posteriors: Vec<_> = case.arms.iter().map(|&(a, b)| beta(a, b)).collect();
        for (arm, standing) in compare(&posteriors).iter().enumerate() {
            let at = (&case.name, arm);
            assert_near(standing.prob_best, case.prob_best[arm], 1e-10, at);
            assert_near(standing.expected_loss, case.expected_loss[arm], 1e-10, at);
            let (low, high) = posteriors[arm].interval(0.95).unwrap();
            assert_near(low, case.interval95[arm].0, 1e-10 * low, at);
            assert_near(high, case.interval95[arm].1, 1e-10 * high, at);
        }
    }
}

#[test]
fn a_million_plays_each_are_told_apart() {
    let successes = [30_000.0, 30_100.0, 30_200.0, 30_300.0, 30_400.0];
    let standings = compare(&successes.map(|s| beta(1.0 + s, 1e6 + 1.0 - s)));
    for (standing, expected) in standings
        .iter()
        .zip([0.01308, 0.04285, 0.11694, 0.27238, 0.55476])
    {
        assert_near(standing.prob_best, expected, 5e-6, "P(best)");
    }
}
