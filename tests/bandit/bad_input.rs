//! Inputs that are easy to get wrong.

use multiarm::policy::{EpsilonDecreasing, EpsilonGreedy};
use multiarm::{Bandit, Error, Posterior, Prior, RewardScale};

use crate::{assert_even, counts};

#[track_caller]
pub fn assert_refused<T: std::fmt::Debug>(result: Result<T, Error>, words: &[&str]) {
    let message = result.unwrap_err().to_string();
    assert!(words.iter().all(|word| message.contains(word)), "{message}");
}

#[test]
fn a_reward_out_of_range_is_refused_and_not_clamped() {
    let mut bandit = Bandit::new(["a"]).unwrap();
    for (reward, shown) in [
        (f64::NAN, "NaN"),
        (f64::INFINITY, "inf"),
        (-1.0, "-1"),
        (50.0, "50"),
    ] {
        assert_refused(bandit.update("a", reward), &[shown, "from 0 to 1"]);
    }
    assert_refused(bandit.update("a", 2_u8), &["2"]);
    assert_eq!(bandit.posterior("a"), Some(Prior::default().into()));
}

#[test]
fn fractional_rewards_add_up() {
    let mut bandit = Bandit::new(["a"]).unwrap();
    (0..100).for_each(|_| bandit.update("a", 0.01).unwrap());
    let posterior = bandit.posterior("a").unwrap();
    assert!(
        (posterior.successes() - 1.0).abs() < 1e-12 && (posterior.failures() - 99.0).abs() < 1e-12
    );
    assert_eq!(posterior.plays(), 100);
}

#[test]
fn a_mistyped_or_removed_arm_is_refused_and_not_made() {
    let mut bandit = Bandit::new(["a", "b", "c"]).unwrap();
    bandit.remove_arm("b").unwrap();
    for (arm, shown) in [("A", "\"A\""), ("b", "\"b\"")] {
        assert_refused(bandit.update(arm, true), &["unknown arm", shown]);
        assert_refused(bandit.record(arm, 1, 1), &[shown]);
        assert_refused(bandit.remove_arm(arm), &[shown]);
        assert_refused(bandit.select_among(["a", arm]), &[shown]);
        assert_eq!(bandit.posterior(arm), None);
    }
    assert!(bandit.arms().eq(&["a", "c"]));
}

#[test]
fn there_is_always_a_distinct_arm_to_choose() {
    assert_refused(Bandit::<u8>::new([]), &["no arms"]);
    assert_refused(Bandit::new([1, -7, -7]), &["-7", "twice"]);
    let mut bandit = Bandit::new(["a"]).unwrap();
    assert_refused(bandit.add_arm("a"), &["\"a\"", "twice"]);
    assert_refused(bandit.remove_arm("a"), &["\"a\"", "last"]);
    assert_refused(
        bandit.select_among(Vec::<&str>::new()),
        &["no arm is eligible"],
    );
    assert_eq!(bandit.select(), "a");
}

#[test]
fn a_new_arm_leaves_the_others_as_they_were() {
    let mut bandit = Bandit::builder(["a", "b"])
        .prior(Prior::new(2.0, 3.0).unwrap())
        .build()
        .unwrap();
    bandit.record_plays("a", 30, 1_000).unwrap();
    bandit.record_plays("b", 40, 1_000).unwrap();
    bandit.add_arm("c").unwrap();
    bandit
        .add_arm_with_prior("d", Prior::new(3.0, 97.0).unwrap())
        .unwrap();
    let shapes: Vec<_> = bandit
        .iter()
        .map(|(_, arm)| (arm.alpha(), arm.beta()))
        .collect();
    assert_eq!(
        shapes,
        [(32.0, 973.0), (42.0, 963.0), (2.0, 3.0), (3.0, 97.0)]
    );
}

#[test]
fn tiny_priors_favour_no_position() {
    let prior = Prior::new(0.01, 0.01).unwrap();
    let mut bandit = Bandit::builder(0..10).prior(prior).seed(1).build().unwrap();
    assert_even(&counts(10, 100_000, || bandit.select()), prior);
}

#[test]
fn rates_that_round_to_one_still_compete_fairly() {
    let mut bandit = Bandit::builder([0])
        .prior(Prior::new(1.0, 0.02).unwrap())
        .seed(1)
        .build()
        .unwrap();
    bandit
        .add_arm_with_prior(1, Prior::new(1.0, 0.01).unwrap())
        .unwrap();
    let share = counts(2, 100_000, || bandit.select())[1] as f64 / 1e5;
    assert!(
        (share - 2.0 / 3.0).abs() < 5.0 * (2.0 / 9.0 / 1e5_f64).sqrt(),
        "{share}"
    );
}

#[test]
fn unseeded_bandits_differ() {
    let choices = || Bandit::new(0..100).unwrap().select_many(100);
    assert_ne!(choices(), choices());
}

#[test]
fn a_clear_leader_is_given_its_true_probability() {
    let mut bandit = Bandit::new(["a", "b"]).unwrap();
    bandit.record_plays("a", 900, 1_000).unwrap();
    bandit.record_plays("b", 100, 1_000).unwrap();
    assert_eq!(bandit.probabilities(), Some(vec![("a", 1.0), ("b", 0.0)]));
}

#[test]
fn impossible_counts_are_refused() {
    const LIMIT: u64 = 1_000_000_000_000_000;
    let mut bandit = Bandit::new(["a"]).unwrap();
    assert_refused(
        bandit.record_plays("a", 10, 8),
        &["10 successes in 8 plays"],
    );
    assert_refused(
        bandit.record("a", u64::MAX, u64::MAX),
        &["36893488147419103230", "1e15"],
    );
    bandit.record("a", LIMIT - 1, 0).unwrap();
    assert_refused(bandit.record("a", 1, 1), &["1e15"]);
    bandit.update("a", false).unwrap();
    assert_refused(bandit.update("a", true), &["1e15"]);
    assert_eq!(bandit.posterior("a").unwrap().plays(), LIMIT);
    for (successes, failures) in [
        (-1.0, 0.0),
        (0.0, f64::NAN),
        (6e14, 6e14),
        (f64::INFINITY, 0.0),
    ] {
        assert!(Posterior::new(Prior::default(), successes, failures).is_err());
    }
}

#[test]
fn settings_out_of_range_are_refused() {
    for bad in [f64::NAN, f64::INFINITY, -1.0, 0.0, 0.009, 2e12] {
        assert_refused(
            Prior::new(bad, 1.0),
            &["alpha", &format!("{bad:?}"), "0.01 to 1e12"],
        );
        assert_refused(Prior::new(1.0, bad), &["beta"]);
    }
    assert_refused(Prior::with_mean(3.0, 100.0), &["mean is 3"]);
    assert_refused(Prior::with_mean(0.001, 2.0), &["strength is 2", "0.001"]);
    for bad in [f64::NAN, -0.1, f64::INFINITY] {
        assert_refused(EpsilonGreedy::new(bad), &["epsilon"]);
        assert_refused(EpsilonDecreasing::with_scale(10, bad), &["scale"]);
    }
    assert_refused(
        Bandit::builder([1]).half_life(0).build(),
        &["half-life is 0"],
    );
}

#[test]
fn a_scale_maps_either_way_and_refuses_what_is_beyond_it() {
    let (cents, latency) = (
        RewardScale::new(0_u32, 200).unwrap(),
        RewardScale::new(500.0, 100).unwrap(),
    );
    assert_eq!(
        [0, 50, 200].map(|value| cents.reward(value).unwrap()),
        [0.0, 0.25, 1.0]
    );
    assert_eq!(
        [0, 200, 900].map(|value| latency.saturating_reward(value).unwrap()),
        [1.0, 0.75, 0.0]
    );
    assert_refused(latency.reward(501), &["501", "from 100.0 to 500.0"]);
    assert_refused(latency.saturating_reward(f64::NAN), &["NaN"]);
    for (worst, best) in [
        (1.0, 1.0),
        (f64::NAN, 1.0),
        (0.0, f64::INFINITY),
        (f64::MIN, f64::MAX),
    ] {
        assert!(RewardScale::new(worst, best).is_err());
    }
}
