//! A floor around a policy.

use multiarm::policy::{Arms, EpsilonGreedy, Floor, Policy, PolicyConfig};
use multiarm::{Bandit, Generator};

use crate::{POLICIES, bandit, counts, play};

fn floored(policy: impl Into<Box<dyn Policy>>, share: f64) -> Bandit<usize> {
    let builder = Bandit::builder(0..4).policy(Floor::new(policy, share).unwrap());
    builder.seed(1).build().unwrap()
}

/// A greedy policy under a floor, which ranks the arms 3, 2, 1, 0.
fn greedy(share: f64) -> Bandit<usize> {
    let mut bandit = floored(EpsilonGreedy::new(0.0).unwrap(), share);
    (0..4).for_each(|arm| bandit.record(arm, arm as u64, 10).unwrap());
    bandit
}

#[test]
fn the_share_is_spread_over_the_eligible_arms() {
    let mut bandit = greedy(0.5);
    let chances = vec![(0, 0.125), (1, 0.125), (2, 0.125), (3, 0.625)];
    assert_eq!(bandit.probabilities(), Some(chances));
    for _ in 0..50 {
        let decision = bandit.decide_among([0, 1]).unwrap();
        assert_eq!(decision.probability, [0.25, 0.75][decision.arm]);
    }
}

#[test]
fn each_place_of_a_ranking_has_the_floor() {
    let (mut bandit, draws) = (greedy(0.5), 20_000);
    let pairs = counts(16, draws, || {
        let ranking = bandit.select_many(2);
        4 * ranking[0] + ranking[1]
    });
    for (pair, count) in pairs.into_iter().enumerate() {
        let (first, second) = (pair / 4, pair % 4);
        let next_best = if first == 3 { 2 } else { 3 };
        let chance = f64::from(first != second)
            * (0.5 / 4.0 + 0.5 * f64::from(first == 3))
            * (0.5 / 3.0 + 0.5 * f64::from(second == next_best));
        let expected = draws as f64 * chance;
        let tolerance = 5.0 * (expected * (1.0 - chance)).sqrt();
        assert!(
            (count as f64 - expected).abs() <= tolerance,
            "{first}, {second}"
        );
    }
    let mut all = greedy(1.0).select_many(9);
    all.sort_unstable();
    assert_eq!(all, [0, 1, 2, 3]);
}

#[test]
fn the_inner_policy_learns_and_commits() {
    let rates = [0.1, 0.2, 0.8, 0.1];
    let policy = PolicyConfig::FixedExploration { plays_each: 30 };
    let mut bandit = floored(policy.build().unwrap(), 0.1);
    play(&mut bandit, &rates, 500, 1);
    assert_eq!(bandit.commitment(), Some(&2));
}

#[test]
fn a_share_outside_zero_to_one_is_refused() {
    for share in [-0.1, 1.1, f64::NAN] {
        let error = Floor::new(POLICIES[0].build().unwrap(), share).unwrap_err();
        assert!(error.to_string().contains("the floor's share"));
    }
}

#[test]
fn a_policy_without_probabilities_has_none_under_a_floor() {
    struct First;

    impl Policy for First {
        fn select(&mut self, arms: &Arms, _: &mut Generator) -> usize {
            arms.iter().next().unwrap().0
        }
    }

    assert_eq!(floored(First, 0.1).probabilities(), None);
}

#[test]
fn a_floor_of_nothing_leaves_the_probabilities_alone() {
    for policy in POLICIES {
        let mut bandits = [bandit(policy, 4, 1), floored(policy.build().unwrap(), 0.0)];
        for bandit in &mut bandits {
            (0..4).for_each(|arm| bandit.record(arm, 9 * arm as u64, 40).unwrap());
        }
        assert_eq!(bandits[0].probabilities(), bandits[1].probabilities());
    }
}

#[cfg(feature = "serde")]
#[test]
fn a_snapshot_restores_the_floor_and_the_policy_inside() {
    for policy in POLICIES {
        let inner = Floor::new(policy.build().unwrap(), 0.25).unwrap();
        let mut original = floored(inner, 0.5);
        play(&mut original, &[0.1, 0.2, 0.8, 0.1], 300, 1);
        let json = serde_json::to_string(&original).unwrap();
        let restored: Bandit<usize> = serde_json::from_str(&json).unwrap();
        assert_eq!(restored.snapshot(), original.snapshot());
        let [before, after] = [original, restored].map(|bandit| bandit.probabilities().unwrap());
        for ((_, before), (_, after)) in before.into_iter().zip(after) {
            assert!((before - after).abs() < 1e-12, "{policy:?}");
            assert!(after >= 0.625 / 4.0 - 1e-12);
        }
    }
}
