//! Random sequences of every operation, against a map of counts.

use std::collections::BTreeMap;

use multiarm::policy::PolicyConfig;
use multiarm::{Bandit, Prior};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::{POLICIES, bandit};

#[derive(Clone, Debug)]
enum Call {
    Select(usize),
    Among(Vec<usize>),
    Many(usize),
    Update(usize, f64),
    Record(usize, u64, u64),
    Add(usize, f64),
    Remove(usize),
}

fn call() -> impl Strategy<Value = Call> {
    let arm = || 0..12_usize;
    let reward = prop_oneof![4 => Just(0.0), 4 => Just(1.0), 2 => -0.5..1.5, 1 => Just(f64::NAN)];
    let count = || prop_oneof![8 => 0..40_u64, 1 => Just(600_000_000_000_000), 1 => Just(u64::MAX)];
    prop_oneof![
        3 => (1..40_usize).prop_map(Call::Select),
        1 => prop::collection::vec(arm(), 0..4).prop_map(Call::Among),
        1 => (0..14_usize).prop_map(Call::Many),
        6 => (arm(), reward).prop_map(|(arm, reward)| Call::Update(arm, reward)),
        2 => (arm(), count(), count()).prop_map(|(arm, s, f)| Call::Record(arm, s, f)),
        2 => (arm(), prop_oneof![Just(1.0), Just(0.01), Just(1e12)]).prop_map(|(arm, shape)| Call::Add(arm, shape)),
        1 => arm().prop_map(Call::Remove),
    ]
}

/// Each arm's prior α, successes, failures and plays.
#[derive(Debug, PartialEq)]
struct Model(BTreeMap<usize, (f64, f64, f64, u128)>);

impl Model {
    fn of(bandit: &Bandit<usize>) -> Self {
        let arms = bandit.iter().map(|(&arm, p)| {
            (
                arm,
                (
                    p.prior().alpha(),
                    p.successes(),
                    p.failures(),
                    p.plays().into(),
                ),
            )
        });
        Self(arms.collect())
    }

    fn learn(&mut self, arm: usize, successes: f64, failures: f64, plays: u128) -> bool {
        let room = self
            .0
            .get_mut(&arm)
            .filter(|counts| counts.3 + plays <= 10_u128.pow(15));
        room.map(|c| *c = (c.0, c.1 + successes, c.2 + failures, c.3 + plays))
            .is_some()
    }

    /// Applies the call if it is allowed, and says whether it was.
    fn apply(&mut self, call: &Call) -> bool {
        match *call {
            Call::Select(_) | Call::Many(_) => true,
            Call::Among(ref arms) => {
                !arms.is_empty() && arms.iter().all(|arm| self.0.contains_key(arm))
            }
            Call::Update(arm, r) => (0.0..=1.0).contains(&r) && self.learn(arm, r, 1.0 - r, 1),
            Call::Record(arm, s, f) => {
                self.learn(arm, s as f64, f as f64, u128::from(s) + u128::from(f))
            }
            Call::Add(arm, alpha) => {
                !self.0.contains_key(&arm) && self.0.insert(arm, (alpha, 0.0, 0.0, 0)).is_none()
            }
            Call::Remove(arm) => self.0.len() > 1 && self.0.remove(&arm).is_some(),
        }
    }
}

/// The arms chosen, or `None` if the call failed.
fn perform(bandit: &mut Bandit<usize>, call: &Call) -> Option<Vec<usize>> {
    let done = match *call {
        Call::Select(times) => return Some((0..times).map(|_| bandit.select()).collect()),
        Call::Among(ref arms) => return bandit.select_among(arms).ok().map(|arm| vec![arm]),
        Call::Many(count) => return Some(bandit.select_many(count)),
        Call::Update(arm, reward) => bandit.update(arm, reward),
        Call::Record(arm, successes, failures) => bandit.record(arm, successes, failures),
        Call::Add(arm, alpha) => bandit.add_arm_with_prior(arm, Prior::new(alpha, 1.0).unwrap()),
        Call::Remove(arm) => bandit.remove_arm(arm).map(drop),
    };
    done.ok().map(|()| Vec::new())
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1_000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    /// The twin never sees the calls that fail, and must still choose the same.
    #[test]
    fn counts_are_right_and_failed_calls_change_nothing(
        policy in prop::sample::select(&POLICIES[..]),
        arms in 1..10_usize,
        calls in prop::collection::vec(call(), 0..100),
    ) {
        let (mut bandit, mut twin) = (bandit(policy, arms, 1), bandit(policy, arms, 1));
        let mut model = Model((0..arms).map(|arm| (arm, (1.0, 0.0, 0.0, 0))).collect());
        for call in &calls {
            let chosen = perform(&mut bandit, call);
            prop_assert_eq!(chosen.is_some(), model.apply(call));
            prop_assert_eq!(&Model::of(&bandit), &model);
            let Some(mut chosen) = chosen else { continue };
            prop_assert_eq!(Some(chosen.clone()), perform(&mut twin, call));
            prop_assert!(chosen.iter().all(|arm| model.0.contains_key(arm)));
            chosen.sort_unstable();
            chosen.dedup();
            match call {
                Call::Among(eligible) => prop_assert!(eligible.contains(&chosen[0])),
                Call::Many(count) => prop_assert_eq!(chosen.len(), model.0.len().min(*count)),
                _ => {}
            }
        }
    }

    /// The leader that greedy policies keep, against a scan of the means.
    #[test]
    fn the_greedy_choice_is_any_of_the_highest_means(arms in 1..10_usize, calls in prop::collection::vec(call(), 0..60)) {
        let mut bandit = bandit(PolicyConfig::EpsilonGreedy { epsilon: 0.0 }, arms, 1);
        for call in &calls {
            perform(&mut bandit, call);
            let highest = bandit.iter().map(|(_, arm)| arm.mean()).fold(0.0, f64::max);
            let leaders = bandit.iter().filter(|(_, arm)| arm.mean() == highest).fold(0, |set, (arm, _)| set | 1 << arm);
            // Twelve leaders all appear in 300 draws but once in 10¹⁰ times.
            prop_assert_eq!((0..300).fold(0, |set, _| set | 1 << bandit.select()), leaders);
        }
    }
}
