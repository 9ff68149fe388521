//! Stated probabilities among eligible arms, against the frequencies of the choices.

use std::sync::{Arc, Mutex};

use multiarm::policy::{Floor, Policy, Wrapper};
use multiarm::rand::{RngExt, SeedableRng};
use multiarm::{Bandit, Generator};

use crate::POLICIES;

/// For each position, the sum of (chosen − stated chance) and the sum of its variance, p(1 − p).
type Tally = Arc<Mutex<Vec<(f64, f64)>>>;

fn tallied(policy: Box<dyn Policy>, tally: Tally) -> impl Policy {
    Wrapper::new(policy, move |inner, arms, rng| {
        let chances = inner.probabilities(arms).unwrap();
        assert!((chances.iter().sum::<f64>() - 1.0).abs() < 1e-6);
        let chosen = inner.select(arms, rng);
        assert!(
            chances[chosen] > 0.0,
            "{} chose the impossible",
            inner.name()
        );
        let mut tally = tally.lock().unwrap();
        for (arm, chance) in chances.into_iter().enumerate() {
            assert!(arms.is_eligible(arm) || chance == 0.0, "{}", inner.name());
            tally[arm].0 += f64::from(arm == chosen) - chance;
            tally[arm].1 += chance * (1.0 - chance);
        }
        chosen
    })
}

/// Over runs with filters, late results and changing arms, each tally is a martingale. One in a
/// million strays five standard errors.
fn check(policy: impl Fn() -> Box<dyn Policy>) {
    let tally = Arc::new(Mutex::new(vec![(0.0, 0.0); 5]));
    for seed in 0..20 {
        let builder = Bandit::builder(0..4).policy(tallied(policy(), tally.clone()));
        let mut bandit = builder.seed(seed).build().unwrap();
        let (mut luck, mut late) = (Generator::seed_from_u64(!seed), Vec::new());
        for round in 0..400 {
            let names = bandit.arms().copied();
            let eligible: Vec<usize> = names.filter(|_| luck.random_bool(0.7)).collect();
            late.extend(bandit.select_among(eligible));
            if round % 7 == 0 {
                for arm in late.drain(..) {
                    let reward = luck.random_bool(0.2 + 0.1 * arm as f64);
                    bandit.update(arm, reward).unwrap();
                }
            }
            match round {
                210 => bandit.add_arm(4).unwrap(),
                350 => _ = bandit.remove_arm(0).unwrap(),
                _ => {}
            }
        }
    }
    let tally = tally.lock().unwrap();
    let fits = |&(gap, variance): &(f64, f64)| gap.abs() <= 5.0 * variance.sqrt();
    assert!(tally.iter().all(fits), "{}: {tally:?}", policy().name());
}

#[test]
fn probabilities_are_the_law_of_a_choice_among_eligible_arms() {
    for policy in POLICIES {
        check(|| policy.build().unwrap());
    }
}

#[test]
fn so_they_are_under_a_floor() {
    for policy in POLICIES {
        check(|| Floor::new(policy.build().unwrap(), 0.3).unwrap().into());
    }
}
