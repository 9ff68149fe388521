//! Built-in policies inside wrappers that pass on only some of the calls.

use multiarm::policy::{Arms, Change, Outcome, Policy, PolicyConfig};
use multiarm::rand::{RngExt, SeedableRng};
use multiarm::{Bandit, Generator, Posterior};

use crate::{POLICIES, play};

const RATES: [f64; 5] = [0.1, 0.6, 0.2, 0.15, 0.95];

/// Passes on `select` and `probabilities`, and of the other calls those that it is told to.
struct Partial {
    inner: Box<dyn Policy>,
    updated: bool,
    changed: bool,
}

impl Policy for Partial {
    fn select(&mut self, arms: &Arms, rng: &mut Generator) -> usize {
        self.inner.select(arms, rng)
    }

    fn probabilities(&self, arms: &Arms) -> Option<Vec<f64>> {
        self.inner.probabilities(arms)
    }

    fn updated(&mut self, arm: usize, outcome: Outcome, posterior: &Posterior) {
        if self.updated {
            self.inner.updated(arm, outcome, posterior);
        }
    }

    fn changed(&mut self, change: Change, posteriors: &[Posterior]) {
        if self.changed {
            self.inner.changed(change, posteriors);
        }
    }
}

/// Each policy in each kind of wrapper, as a way to make it. Thompson has tests of its own.
fn wrapped() -> impl Iterator<Item = (PolicyConfig, String, impl Fn() -> Partial)> {
    let kinds = [(false, false), (true, false), (false, true), (true, true)];
    let policies = POLICIES.into_iter().skip(1);
    policies.flat_map(move |config| {
        kinds.map(|(updated, changed)| {
            let make = move || Partial {
                inner: config.build().unwrap(),
                updated,
                changed,
            };
            let name = format!("{config:?}, updated: {updated}, changed: {changed}");
            (config, name, make)
        })
    })
}

fn build(policy: impl Into<Box<dyn Policy>>, arms: usize) -> Bandit<usize> {
    let builder = Bandit::builder(0..arms).policy(policy);
    builder.seed(1).build().unwrap()
}

#[test]
fn a_wrapped_policy_keeps_learning_as_arms_come_and_go() {
    for (config, name, make) in wrapped() {
        // The queue gives each arm a share in proportion to 1 / (1 − rate): here 41% or more.
        let least = match config {
            PolicyConfig::Uniform => continue,
            PolicyConfig::WinStayLoseShift => 0.35,
            _ => 0.85,
        };
        let mut bandit = build(make(), 4);
        let finds = |bandit: &mut Bandit<usize>, best| {
            let choices = play(bandit, &RATES, 4_000, 1);
            let plays = choices[2_000..].iter().filter(|&&arm| arm == best).count();
            assert!(plays as f64 > least * 2_000.0, "{name}: {plays} of {best}");
        };
        finds(&mut bandit, 1);
        bandit.add_arm(4).unwrap();
        finds(&mut bandit, 4);
        bandit.remove_arm(0).unwrap();
        finds(&mut bandit, 4);
        bandit.remove_arm(4).unwrap();
        finds(&mut bandit, 1);
    }
}

#[test]
fn a_wrapped_policy_has_the_probabilities_of_a_bare_one() {
    // 70 arms are enough for the index policies to use their trees.
    for (arms, rounds) in [(3, 400), (70, 200)] {
        for (config, name, make) in wrapped() {
            let mut bandits = [build(config.build().unwrap(), arms), build(make(), arms)];
            let mut luck = Generator::seed_from_u64(2);
            for round in 0..rounds {
                let [bare, wrapped] = &mut bandits;
                assert_eq!(bare.probabilities(), wrapped.probabilities(), "{name}");
                // The two may break a tie differently, so the wrapped one is told what to play.
                let arm = bare.select();
                wrapped.select_among([arm]).unwrap();
                let reward = luck.random_bool(RATES[arm % 4]);
                for bandit in &mut bandits {
                    bandit.update(arm, reward).unwrap();
                    if round == 150 && config != PolicyConfig::WinStayLoseShift {
                        bandit.add_arm(arms).unwrap();
                    }
                }
            }
        }
    }
}

#[test]
fn no_mix_of_calls_makes_a_wrapped_policy_panic() {
    for (_, _, make) in wrapped() {
        let builder = Bandit::builder(0..66_usize).policy(make());
        let mut bandit = builder.half_life(50).seed(3).build().unwrap();
        let mut luck = Generator::seed_from_u64(3);
        for step in 0..600 {
            let arm = bandit.select();
            assert!(bandit.posterior(arm).is_some());
            // The bandit grows, shrinks to one arm, and grows again.
            let shrinking = (100..350).contains(&step);
            match luck.random_range(0..4) {
                0 => bandit.update(arm, luck.random::<f64>()).unwrap(),
                1 => bandit.record(arm, 20, 20).unwrap(),
                _ if shrinking => _ = bandit.remove_arm(arm),
                _ => bandit.add_arm(66 + step).unwrap(),
            }
        }
    }
}

#[cfg(feature = "serde")]
#[test]
fn a_wrapped_policy_carries_on_after_a_snapshot() {
    for (config, name, make) in wrapped() {
        // In the warm-up, after it, and while a late arm catches up.
        for (rounds, add) in [(50, false), (400, false), (400, true)] {
            let mut original = build(make(), 4);
            play(&mut original, &RATES, rounds, 4);
            if add && config != PolicyConfig::WinStayLoseShift {
                original.add_arm(4).unwrap();
                play(&mut original, &RATES, 10, 4);
            }
            let restored = original.snapshot().restore_with(make()).unwrap();
            let mut bandits = [original, restored];
            for round in 0..200 {
                let [original, restored] = &mut bandits;
                assert_eq!(original.probabilities(), restored.probabilities(), "{name}");
                let arm = original.select();
                restored.select_among([arm]).unwrap();
                for bandit in &mut bandits {
                    bandit.update(arm, arm == 1 || round % 5 == 0).unwrap();
                }
            }
        }
    }
}
