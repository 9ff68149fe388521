//! Which bandits and arms get a learned prior.

use multiarm::{Bandit, Builder, Prior};

use crate::play;

fn played(builder: Builder<usize>) -> Bandit<usize> {
    let mut bandit = builder.seed(1).build().unwrap();
    let rates = vec![0.03; bandit.arm_count()];
    play(&mut bandit, &rates, 10_000, 1);
    bandit
}

/// Within four standard errors of 3%, for 10,000 plays, and the step by which a prior is revised.
#[track_caller]
fn assert_learned(prior: Prior) {
    assert!((prior.mean() - 0.03).abs() < 0.007 + 0.002, "{prior:?}");
    assert!(prior.alpha() <= 4.0, "{prior:?}");
}

#[test]
fn only_a_bandit_of_over_twenty_arms_with_no_given_prior_learns_one() {
    for flat in [
        played(Bandit::builder(0..20)),
        played(Bandit::builder(0..21).prior(Prior::default())),
    ] {
        assert!(flat.iter().all(|(_, arm)| arm.prior() == Prior::default()));
    }
    for arms in [21, 600] {
        let mut bandit = played(Bandit::builder(0..arms));
        assert_learned(bandit.prior());
        bandit.add_arm(arms).unwrap();
        assert_eq!(bandit.posterior(arms), Some(bandit.prior().into()));
        (&bandit)
            .into_iter()
            .for_each(|(_, arm)| assert_learned(arm.prior()));
    }
}

#[test]
fn a_bandit_that_grows_starts_to_learn_and_an_arms_own_prior_stays() {
    let mut bandit = Bandit::builder(0..3)
        .half_life(50_000)
        .seed(1)
        .build()
        .unwrap();
    bandit.add_arm_with_prior(3, Prior::default()).unwrap();
    (4..30).for_each(|arm| bandit.add_arm(arm).unwrap());
    bandit.add_arm_with_prior(30, Prior::default()).unwrap();
    bandit.remove_arm(0).unwrap();
    bandit.remove_arm(3).unwrap();
    play(&mut bandit, &[0.03; 31], 10_000, 1);
    for (&arm, posterior) in &bandit {
        match arm {
            30 => assert_eq!(posterior.prior(), Prior::default()),
            _ => assert_learned(posterior.prior()),
        }
    }
}

#[test]
fn a_sample_of_many_arms_gives_their_prior_whatever_their_order() {
    const ARMS: u64 = 2 * 4_096;
    let mut bandit = Bandit::new(0..ARMS).unwrap();
    for _ in 0..3 {
        (0..ARMS).for_each(|arm| {
            bandit
                .record_plays(arm, [20, 40][arm as usize % 2], 1_000)
                .unwrap()
        });
    }
    assert!(
        (bandit.prior().mean() - 0.03).abs() < 0.002,
        "{:?}",
        bandit.prior()
    );
}

#[cfg(feature = "serde")]
#[test]
fn learning_survives_a_snapshot_and_a_released_one_stays_fixed() {
    use serde_json::json;

    let mut bandit = Bandit::builder(0..30).half_life(50_000).build().unwrap();
    bandit.add_arm_with_prior(30, Prior::default()).unwrap();
    let mut restored = bandit.snapshot().restore().unwrap();
    restored.reseed(1);
    play(&mut restored, &[0.03; 31], 10_000, 1);
    assert_learned(restored.prior());
    assert_eq!(restored.posterior(30).unwrap().prior(), Prior::default());
    assert_eq!(
        restored.snapshot().restore().unwrap().snapshot(),
        restored.snapshot()
    );

    let flat = json!({"alpha": 1, "beta": 1});
    let arm = |arm| json!({"arm": arm, "prior": flat, "plays": 0, "successes": 0, "failures": 0});
    let arms: Vec<_> = (0..30).map(arm).collect();
    let released = json!({"v1": {"policy": "thompson", "policy_counts": [], "policy_amounts": [],
        "prior": flat, "fade": null, "arms": arms}});
    let mut released: Bandit<usize> = serde_json::from_value(released).unwrap();
    play(&mut released, &[0.03; 30], 2_000, 1);
    assert_eq!(released.prior(), Prior::default());
}

#[test]
fn learning_costs_no_policy_much_where_the_flat_prior_is_true() {
    use multiarm::policy::{EpsilonGreedy, Gittins, Policy, Thompson};
    use multiarm::rand::{RngExt, SeedableRng};

    let policies: [fn() -> Box<dyn Policy>; 3] = [
        || Gittins::with_horizon(600).into(),
        || Thompson::new().into(),
        || EpsilonGreedy::new(0.05).unwrap().into(),
    ];
    for policy in policies {
        let mut regrets = [0.0; 2];
        for seed in 0..200 {
            let luck = multiarm::Generator::seed_from_u64(seed + 1_000);
            let rates: Vec<f64> = luck.random_iter().take(30).collect();
            let best = rates.iter().copied().fold(0.0, f64::max);
            let builders = [
                Bandit::builder(0..30),
                Bandit::builder(0..30).prior(Prior::default()),
            ];
            for (regret, builder) in regrets.iter_mut().zip(builders) {
                let mut bandit = builder.policy(policy()).seed(seed).build().unwrap();
                *regret += play(&mut bandit, &rates, 600, seed)
                    .iter()
                    .map(|&arm| best - rates[arm])
                    .sum::<f64>();
            }
        }
        assert!(regrets[0] < 1.1 * regrets[1], "{regrets:?}");
    }
}
