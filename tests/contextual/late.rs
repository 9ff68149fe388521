//! Successes that are reported sooner than failures.

use std::collections::VecDeque;

use multiarm::RewardScale;
use multiarm::contextual::{Context, ContextualBandit};
use multiarm::rand::RngExt;

use crate::{bandit, rates, rng};

#[test]
fn a_refund_among_late_misses_has_no_effect() {
    let builder = ContextualBandit::builder(0..4).scale(RewardScale::new(0, 200).unwrap());
    let (mut bandit, mut rng) = (builder.seed(1).build().unwrap(), rng());
    let context = |segment: usize| Context::new().category("segment", segment);
    let (mut misses, mut right) = (VecDeque::new(), 0);
    for play in 0..60_000 {
        let segment = rng.random_range(0..4);
        let arm = bandit.select(&context(segment)).unwrap();
        right += u32::from(play >= 40_000 && arm == segment);
        if play == 100 {
            bandit.update(&context(segment), arm, -0.01).unwrap();
        } else if rng.random_bool(if arm == segment { 0.08 } else { 0.04 }) {
            bandit.update(&context(segment), arm, 20).unwrap();
        } else {
            misses.push_back((play + 5_000, segment, arm));
        }
        if let Some(&(_, segment, arm)) = misses.front().filter(|miss| miss.0 == play) {
            bandit.update(&context(segment), arm, 0).unwrap();
            misses.pop_front();
        }
    }
    // One segment on a wrong arm would leave at most 15,000.
    assert!(right > 18_000, "{right}");
}

#[test]
fn plays_in_flight_are_not_assumed_to_fail_when_all_results_are_equally_late() {
    let (mut bandit, mut rng, context) = (bandit(1), rng(), Context::new());
    let mut successes = 0.0;
    for play in 0..10_000 {
        bandit.select(&context).unwrap();
        if play >= 5_000 {
            let success = rng.random_bool(0.3);
            successes += f64::from(success);
            bandit.update(&context, 0, success).unwrap();
        }
    }
    assert!((rates(&bandit, &context)[0] - successes / 5_000.0).abs() < 1e-3);
}

/// Plays each arm 5,000 times in turn, and reports only the successes. Returns the failures' arms.
fn successes_first(bandit: &mut ContextualBandit<usize>, percents: &[usize]) -> Vec<usize> {
    let context = Context::new();
    let plays = (0..5_000).flat_map(|round| (0..percents.len()).map(move |arm| (round, arm)));
    let mut results = Vec::new();
    for (round, arm) in plays {
        bandit.select_among(&context, [arm]).unwrap();
        results.push((arm, round * percents[arm] % 100 < percents[arm]));
    }
    for &(arm, _) in results.iter().filter(|(_, success)| *success) {
        bandit.update(&context, arm, true).unwrap();
    }
    let failures = results.into_iter().filter(|(_, success)| !success);
    failures.map(|(arm, _)| arm).collect()
}

/// Asserts rates to within 0.01, which is about two standard errors of 5,000 plays.
#[track_caller]
fn assert_rates(bandit: &ContextualBandit<usize>, expected: &[f64]) {
    let found = rates(bandit, &Context::new());
    let near = |(found, expected): (&f64, &f64)| (found - expected).abs() < 0.01;
    assert!(found.iter().zip(expected).all(near), "{found:?}");
}

#[test]
fn a_batch_may_have_all_its_successes_first() {
    let builder = ContextualBandit::builder(0..2).half_life(5_000);
    for mut bandit in [bandit(2), builder.build().unwrap()] {
        for arm in successes_first(&mut bandit, &[10, 8]) {
            bandit.update(&Context::new(), arm, false).unwrap();
        }
        assert_rates(&bandit, &[0.10, 0.08]);
    }
}

#[test]
fn results_follow_their_arms_when_one_is_removed() {
    let mut bandit = bandit(3);
    let failures = successes_first(&mut bandit, &[10, 10, 10]);
    bandit.remove_arm(0).unwrap();
    for arm in failures.into_iter().filter(|&arm| arm != 0) {
        bandit.update(&Context::new(), arm, false).unwrap();
    }
    let found = rates(&bandit, &Context::new());
    assert!((found[0] / found[1] - 1.0).abs() < 0.1, "{found:?}");
    assert_rates(&bandit, &[0.10, 0.10]);
}

#[test]
fn nothing_is_assumed_of_plays_that_are_cancelled() {
    let (mut waited, mut plain) = (bandit(1), bandit(1));
    for arm in successes_first(&mut waited, &[1]) {
        waited.cancel(arm).unwrap();
    }
    for _ in 0..50 {
        plain.update(&Context::new(), 0, true).unwrap();
    }
    assert_eq!(
        waited.report(&Context::new()),
        plain.report(&Context::new())
    );
}

#[test]
fn plays_that_never_end_take_bounded_memory() {
    let mut bandit = bandit(2);
    let context = (0..63).fold(Context::new(), |context, i| {
        context.category(format!("x{i}"), 0)
    });
    let usage =
        allocation_counter::measure(|| (0..100_000).for_each(|_| drop(bandit.select(&context))));
    // All of their contexts would take 100 MB.
    assert!(usage.bytes_max < 3_000_000, "{usage:?}");
}
