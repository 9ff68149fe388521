//! Noticing changes, and probing arms that have fallen.

use multiarm::policy::PolicyConfig;
use multiarm::rand::{RngExt, SeedableRng};
use multiarm::{Bandit, Builder, Generator, RewardScale};

use crate::{POLICIES, play};

fn detecting(arms: usize) -> Builder<usize> {
    Bandit::builder(0..arms).detect_changes().seed(1)
}

fn changed(bandit: &Bandit<usize>) -> Vec<usize> {
    let rows = bandit.report().arms.into_iter();
    rows.filter_map(|row| row.change.map(|_| row.arm)).collect()
}

fn share(choices: &[usize], arm: usize) -> f64 {
    choices.iter().filter(|&&chosen| chosen == arm).count() as f64 / choices.len() as f64
}

/// A bandit whose arm 0 was the best, and is now down.
fn in_an_outage(builder: Builder<usize>) -> Bandit<usize> {
    let mut bandit = builder.build().unwrap();
    play(&mut bandit, &[0.9, 0.5, 0.3], 3_000, 1);
    play(&mut bandit, &[0.0, 0.5, 0.3], 500, 2);
    bandit
}

#[test]
fn every_policy_that_learns_leaves_a_fallen_arm_and_comes_back() {
    use PolicyConfig::{Uniform, WinStayLoseShift};

    for policy in POLICIES
        .iter()
        .filter(|policy| ![Uniform, WinStayLoseShift].contains(policy))
    {
        for half_life in [None, Some(20_000)] {
            let builder = detecting(3).policy(policy.build().unwrap());
            let mut bandit = in_an_outage(half_life.into_iter().fold(builder, Builder::half_life));
            let during = share(&play(&mut bandit, &[0.0, 0.5, 0.3], 2_000, 3), 0);
            let after = share(&play(&mut bandit, &[0.9, 0.5, 0.3], 5_000, 4)[2_000..], 0);
            // ε-greedy's own exploring takes a thirtieth for each arm, and probes at most a tenth.
            assert!(
                during < 0.14 && after > 0.86,
                "{policy:?}: {during}, {after}"
            );
        }
    }
}

#[test]
fn the_report_says_which_arm_changed_and_from_what() {
    let mut bandit = in_an_outage(detecting(3));
    assert_eq!(changed(&bandit), [0]);
    let report = bandit.report();
    let change = report.arms[0].change.unwrap();
    // Four standard errors of 3,000 plays.
    assert!((change.rate_before - 0.9).abs() < 0.022 && change.probing);
    assert!(report.arms[0].rate < 0.1 && report.arms[0].plays > 2_900);
    assert!(report.to_string().ends_with("is being probed"), "{report}");

    play(&mut bandit, &[0.9, 0.5, 0.3], 2_000, 3);
    let change = bandit.report().arms[0].change.unwrap();
    assert_eq!((change.count, change.probing), (2, false));
}

#[test]
fn probes_keep_to_the_filter_and_follow_a_moved_arm() {
    let mut bandit = in_an_outage(detecting(3));
    assert!((0..500).all(|_| bandit.select_among([1, 2]).unwrap() != 0));
    let ranked = |bandit: &mut Bandit<usize>| bandit.select_many(2);
    assert!((0..500).any(|_| ranked(&mut bandit) == [1, 0]));

    let mut reversed = Bandit::builder([2, 1, 0]).detect_changes().seed(1);
    reversed = reversed.half_life(50_000);
    let mut bandit = in_an_outage(reversed);
    bandit.remove_arm(2).unwrap();
    assert_eq!(changed(&bandit), [0]);
    assert!(share(&play(&mut bandit, &[0.9, 0.5], 3_000, 3)[2_000..], 0) > 0.9);
    play(&mut bandit, &[0.0, 0.5], 200, 4);
    bandit.remove_arm(0).unwrap();
    assert_eq!(share(&play(&mut bandit, &[0.0, 0.5], 500, 5), 1), 1.0);
}

#[test]
fn results_sorted_by_their_outcome_are_no_change() {
    for clicks_at_once in [true, false] {
        let (mut bandit, mut luck) = (detecting(2).build().unwrap(), Generator::seed_from_u64(2));
        for _ in 0..30 {
            let mut results = Vec::new();
            for _ in 0..2_000 {
                let arm = bandit.select();
                match luck.random_bool([0.10, 0.08][arm]) {
                    true if clicks_at_once => bandit.update(arm, true).unwrap(),
                    clicked => results.push((!clicked, arm)),
                }
            }
            results.sort_unstable();
            for (missed, arm) in results {
                bandit.update(arm, !missed).unwrap();
            }
        }
        assert!(changed(&bandit).is_empty(), "{}", bandit.report());
    }
}

#[test]
fn a_recovery_from_a_partial_fall_is_seen_though_results_come_late() {
    for seed in 0..5 {
        let mut bandit = detecting(2).seed(seed).build().unwrap();
        let (mut luck, mut waiting) = (
            Generator::seed_from_u64(!seed),
            std::collections::VecDeque::new(),
        );
        for play in 0..100_000 {
            let rate = if (20_000..30_000).contains(&play) {
                0.7
            } else {
                0.95
            };
            let arm = bandit.select();
            waiting.push_back((arm, luck.random_bool([rate, 0.9][arm])));
            if waiting.len() > 200
                && let Some((arm, paid)) = waiting.pop_front()
            {
                bandit.update(arm, paid).unwrap();
            }
        }
        let change = bandit.report().arms[0].change.unwrap();
        assert_eq!((change.count, change.probing), (2, false), "seed {seed}");
    }
}

#[test]
fn an_import_may_be_sorted() {
    for (is_bulk, is_first, has_history) in
        (0..8).map(|bits| (bits & 1 > 0, bits & 2 > 0, bits & 4 > 0))
    {
        let mut bandit = detecting(1).build().unwrap();
        for night in 0..3 {
            play(
                &mut bandit,
                &[0.05],
                if has_history { 5_000 } else { night },
                night as u64,
            );
            for paid in [is_first, !is_first] {
                match (is_bulk, paid) {
                    (true, true) => bandit.record(0, 500, 0).unwrap(),
                    (true, false) => bandit.record(0, 0, 9_500).unwrap(),
                    (false, _) => (0..if paid { 500 } else { 9_500 })
                        .for_each(|_| bandit.update(0, paid).unwrap()),
                }
            }
            let arm = bandit.posterior(0).unwrap();
            assert!(
                (arm.successes() + arm.failures() - arm.plays() as f64).abs() < 1e-6,
                "{arm:?}"
            );
            assert!(changed(&bandit).is_empty(), "{}", bandit.report());
        }
    }
}

#[test]
fn a_fall_and_a_recovery_are_seen_though_some_plays_never_get_a_result() {
    for seed in 0..10 {
        let mut bandit = detecting(2).seed(seed).build().unwrap();
        let mut luck = Generator::seed_from_u64(!seed);
        for (rate, changes) in [(0.05, 0), (0.01, 1), (0.05, 2)] {
            for _ in 0..60_000 {
                let arm = bandit.select_among([0]).unwrap();
                if !luck.random_bool(0.05) {
                    bandit.update(arm, luck.random_bool(rate)).unwrap();
                }
            }
            let found = bandit.report().arms[0]
                .change
                .map_or(0, |change| change.count);
            assert_eq!(found, changes, "seed {seed}");
        }
    }
}

#[test]
fn a_change_is_noticed_in_results_that_come_in_bulk() {
    let mut bandit = detecting(1).build().unwrap();
    (0..37).for_each(|hour| bandit.record_plays(0, 95 + hour % 11, 1_000).unwrap());
    assert!(changed(&bandit).is_empty(), "{}", bandit.report());
    bandit.record_plays(0, 20, 1_000).unwrap();
    assert_eq!(bandit.posterior(0).unwrap().successes(), 20.0);
}

#[test]
fn a_small_shift_in_amounts_is_noticed_and_one_outlier_is_not() {
    let builder = detecting(2).scale(RewardScale::new(1_000, 0).unwrap());
    let (mut bandit, mut luck) = (builder.build().unwrap(), Generator::seed_from_u64(2));
    let mut route = |bandit: &mut Bandit<usize>, millis: [f64; 2], plays| -> Vec<usize> {
        let mut round = || {
            let arm = bandit.select();
            bandit
                .update(arm, millis[arm] * luck.random_range(0.9..1.1))
                .unwrap();
            arm
        };
        (0..plays).map(|_| round()).collect()
    };
    route(&mut bandit, [100.0, 120.0], 10_000);
    bandit.update(0, 1_100).unwrap();
    route(&mut bandit, [100.0, 120.0], 10_000);
    assert!(changed(&bandit).is_empty(), "{}", bandit.report());
    route(&mut bandit, [140.0, 120.0], 100);
    let change = bandit.report().arms[0].change.unwrap();
    assert!((change.rate_before - 100.0).abs() < 1.0, "{change:?}");
    assert!(share(&route(&mut bandit, [140.0, 120.0], 3_000)[1_000..], 0) < 0.1);
    assert!(share(&route(&mut bandit, [100.0, 120.0], 4_000)[2_000..], 0) > 0.9);
}

#[cfg(feature = "serde")]
#[test]
fn an_outage_survives_a_snapshot() {
    let greedy = PolicyConfig::EpsilonGreedy { epsilon: 0.0 };
    let mut bandit = in_an_outage(detecting(3).policy(greedy.build().unwrap()));
    let mut restored = bandit.snapshot().restore().unwrap();
    let [first, second] = [&mut bandit, &mut restored].map(|bandit| {
        bandit.reseed(2);
        (play(bandit, &[0.9, 0.5, 0.3], 2_000, 3), bandit.snapshot())
    });
    assert!(first == second && share(&first.0, 0) > 0.5);
}
