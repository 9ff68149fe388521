//! Laws that hold for every posterior the crate can hold.

use multiarm::Posterior;
use multiarm::analysis::compare;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::{assert_near, beta};

fn any_posterior() -> impl Strategy<Value = Posterior> {
    let shape =
        || prop_oneof![-2.0..3.0, -2.0..14.6].prop_map(|power| 10_f64.powf(power).max(0.01));
    (shape(), shape()).prop_map(|(a, b)| beta(a, b))
}

/// Arms that overlap, which independent ones seldom do.
fn rivals() -> impl Strategy<Value = Vec<Posterior>> {
    let variations = prop::collection::vec((-3.0..0.0, -2.0..2.0), 1..6);
    (any_posterior(), variations).prop_map(|(first, variations)| {
        let vary = |(shrink, shift): (f64, f64)| {
            let [a, b] = [first.alpha(), first.beta()].map(|s| (s * 10_f64.powf(shrink)).max(0.01));
            beta(
                a * (shift / (1.0 + a).sqrt()).exp().max(0.01 / a * 1.001),
                b,
            )
        };
        variations.into_iter().map(vary).chain([first]).collect()
    })
}

fn any_set() -> impl Strategy<Value = Vec<Posterior>> {
    prop_oneof![rivals(), prop::collection::vec(any_posterior(), 2..6)]
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1_000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn chances_sum_to_one_and_ignore_the_order(mut arms in any_set()) {
        let standings = compare(&arms);
        assert_near(standings.iter().map(|s| s.prob_best).sum(), 1.0, 1e-12, "the sum");
        arms.reverse();
        for (a, b) in standings.iter().zip(compare(&arms).iter().rev()) {
            prop_assert!((0.0..=1.0).contains(&a.prob_best) && (0.0..=1.0).contains(&a.expected_loss));
            assert_near(a.prob_best, b.prob_best, 1e-9, "P(best)");
            assert_near(a.expected_loss, b.expected_loss, 1e-9, "the loss");
        }
    }

    #[test]
    fn equal_arms_are_equally_likely(arm in any_posterior(), count in 2..40_usize) {
        for standing in compare(&vec![arm; count]) {
            assert_near(standing.prob_best, 1.0 / count as f64, 1e-9, arm);
        }
    }

    /// The mirrored pair is swept from the other end, on different panels. An `f64` places a
    /// posterior of 1e14 plays to only 1e-8 of its width.
    #[test]
    fn swapping_successes_and_failures_swaps_the_winner(arms in any_set()) {
        let pair = [arms[0], arms[1]];
        let mirrored = pair.map(|arm| beta(arm.beta(), arm.alpha()));
        let huge = pair.iter().any(|arm| arm.alpha().min(arm.beta()) > 1e12);
        let tolerance = if huge { 1e-8 } else { 1e-9 };
        let (straight, mirrored) = (compare(&pair), compare(&mirrored));
        assert_near(straight[0].prob_best, mirrored[1].prob_best, tolerance, pair);
        assert_near(straight[0].expected_loss, mirrored[1].expected_loss, 1e-9, pair);
    }

    #[test]
    fn more_successes_never_hurt(mut arms in any_set()) {
        let before = compare(&arms)[0];
        let (a, b) = (arms[0].alpha(), arms[0].beta());
        arms[0] = beta(a + a.sqrt().ceil(), b);
        let after = compare(&arms)[0];
        prop_assert!(after.prob_best >= before.prob_best - 1e-9);
        prop_assert!(after.expected_loss <= before.expected_loss + 1e-9);
    }

    /// The quantile is rounded to an `f64`, so the probability lies between its neighbours' CDFs.
    #[test]
    fn the_quantile_inverts_the_cdf(arm in any_posterior(), power in -300.0..0.0, tail: bool, plain in 0.001..0.999) {
        let probability = if tail { 10_f64.powf(power) } else { plain };
        let rate = arm.quantile(probability).unwrap();
        let slack = 1e-12 * rate.min(1.0 - rate) + 4e-16 * rate + 1e-320;
        prop_assert!(arm.cdf(rate - slack).unwrap() <= probability * (1.0 + 1e-9));
        prop_assert!(arm.cdf(rate + slack).unwrap() >= probability * (1.0 - 1e-9));
    }

    #[test]
    fn extreme_arguments_return_numbers(arm in any_posterior()) {
        let extremes = [5e-324, 1e-300, 1e-17, 0.5, 1.0 - f64::EPSILON / 2.0];
        prop_assert!(extremes.map(|p| arm.quantile(p).unwrap()).is_sorted());
        prop_assert!(extremes.map(|rate| arm.cdf(rate).unwrap()).is_sorted());
        for value in extremes {
            let (low, high) = arm.interval(value).unwrap();
            prop_assert!(0.0 <= low && low <= high && high <= 1.0);
            prop_assert!(arm.density(value).unwrap() >= 0.0);
        }
    }
}
