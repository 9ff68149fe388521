//! The classic A/B test.

use multiarm::analysis::ab_test;

use crate::assert_near;

#[test]
fn p_values_are_those_of_the_pooled_z_test() {
    for (a, b, expected) in [
        ((50, 100), (40, 100), 0.155_218_489_7),
        ((125, 250), (100, 250), 0.024_618_761_4),
        ((200, 10_000), (260, 10_000), 0.004_651_140_5),
    ] {
        let (forward, backward) = (ab_test(a, b).unwrap(), ab_test(b, a).unwrap());
        assert_near(forward.p_value, expected, 1e-10, a);
        assert_eq!(
            (forward.p_value, forward.difference),
            (backward.p_value, -backward.difference)
        );
    }
}

/// Wilson's limits are the rates p at which the observed rate is 1.96 standard errors away.
#[test]
fn the_interval_combines_each_sides_wilson_limits() {
    let margin = |(successes, plays): (u64, u64), mut far: f64| {
        let rate = successes as f64 / plays as f64;
        let mut near = rate;
        for _ in 0..60 {
            let p = near.midpoint(far);
            let within =
                (p - rate).abs() <= 1.959_963_984_54 * (p * (1.0 - p) / plays as f64).sqrt();
            *(if within { &mut near } else { &mut far }) = p;
        }
        near - rate
    };
    for (a, b) in [
        ((56, 70), (48, 80)),
        ((0, 10), (0, 20)),
        ((10, 10), (0, 20)),
    ] {
        let test = ab_test(a, b).unwrap();
        assert_near(
            test.interval.0,
            test.difference - margin(a, 0.0).hypot(margin(b, 1.0)),
            1e-9,
            a,
        );
        assert_near(
            test.interval.1,
            test.difference + margin(a, 1.0).hypot(margin(b, 0.0)),
            1e-9,
            a,
        );
    }
}

#[test]
fn nobody_or_everybody_converting_shows_no_difference() {
    for (a, b) in [((0, 100), (0, 50)), ((100, 100), (50, 50))] {
        let test = ab_test(a, b).unwrap();
        assert_eq!((test.difference, test.p_value), (0.0, 1.0));
        assert!(test.interval.0 < -0.01 && test.interval.1 > 0.01);
    }
}

#[test]
fn impossible_counts_are_refused() {
    for (bad, cause) in [
        ((10, 8), "10 successes in 8 plays"),
        ((0, 0), "0 plays"),
        ((0, u64::MAX), "1e15"),
    ] {
        assert!(
            ab_test((1, 2), bad)
                .unwrap_err()
                .to_string()
                .contains(cause)
        );
    }
}
