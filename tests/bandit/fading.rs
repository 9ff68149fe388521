//! The half-life.

use std::collections::BTreeMap;

use multiarm::rand::{RngExt, SeedableRng};
use multiarm::{Bandit, Generator, Prior};

fn bandit(half_life: u64) -> Bandit<&'static str> {
    let builder = Bandit::builder(["idle", "busy"]).prior(Prior::new(2.0, 8.0).unwrap());
    let mut bandit = builder.half_life(half_life).build().unwrap();
    bandit.record("idle", 800, 200).unwrap();
    bandit
}

#[test]
fn evidence_halves_toward_the_prior_to_within_a_step() {
    for half_life in [1, 7, 160, 5_000] {
        let mut bandit = bandit(half_life);
        (0..half_life).for_each(|_| bandit.update("busy", true).unwrap());
        let idle = bandit.posterior("idle").unwrap();
        let kept = (idle.alpha() - 2.0) / 800.0;
        assert!(
            (0.5 - 1e-12..0.5 * (1.0 / 16_f64).exp2()).contains(&kept),
            "{half_life}: {kept}"
        );
        assert!((idle.beta() - 8.0 - 200.0 * kept).abs() < 1e-9);
        assert_eq!(idle.plays(), 1_000);
    }
}

#[test]
fn imported_history_ages_nothing_but_results_in_bulk_do() {
    let mut bandit = bandit(100);
    bandit.record("busy", 5_000, 5_000).unwrap();
    assert_eq!(bandit.posterior("idle").unwrap().successes(), 800.0);
    (0..100).for_each(|_| _ = bandit.select_among(["busy"]));
    bandit.record("busy", 50, 50).unwrap();
    assert_eq!(bandit.posterior("idle").unwrap().successes(), 400.0);
}

#[test]
fn every_policy_outlasts_evidence_that_fades_to_nothing() {
    for policy in crate::POLICIES {
        let builder = Bandit::builder(0..3).policy(policy.build().unwrap());
        let mut bandit = builder.half_life(1).seed(1).build().unwrap();
        bandit.record(0, 5, 5).unwrap();
        for _ in 0..1_200 {
            bandit.update(1, true).unwrap();
            let law = bandit.probabilities().unwrap();
            assert!(law[bandit.select()].1 > 0.0, "{policy:?}");
        }
        assert_eq!(bandit.posterior(0).unwrap().alpha(), 1.0);
    }
}

#[test]
fn lost_rewards_do_not_make_a_later_import_age_anything() {
    let mut bandit = bandit(1_000);
    for _ in 0..20_000 {
        bandit.select_many(2);
        bandit.update("busy", true).unwrap();
    }
    let before = bandit.posterior("busy");
    bandit.record("idle", 3_000, 97_000).unwrap();
    assert_eq!(bandit.posterior("busy"), before);
}

#[test]
fn the_order_within_a_batch_makes_no_difference() {
    let mut bandit = Bandit::builder(0..3).half_life(5_000).build().unwrap();
    for expected in [500.0, 562.5] {
        (0..15_000).for_each(|_| _ = bandit.select());
        (0..3).for_each(|arm| bandit.record_plays(arm, 500, 5_000).unwrap());
        assert!(bandit.iter().all(|(_, arm)| arm.successes() == expected));
    }
}

#[test]
fn time_passes_once_for_each_play_however_its_result_comes() {
    let mut bandit = bandit(5_000);
    for _ in 0..50 {
        for view in 0..1_000 {
            bandit.select_among(["busy"]).unwrap();
            if view % 50 == 0 {
                bandit.update("busy", true).unwrap();
            }
        }
        bandit.record("busy", 0, 980).unwrap();
    }
    let kept = bandit.posterior("idle").unwrap().successes() / 800.0;
    assert!(
        (-10.0..-10.0 + 1.0 / 16.0).contains(&(kept.log2() + 1e-9)),
        "{kept}"
    );
}

#[test]
fn results_that_come_together_may_come_in_any_order() {
    let mut bandit = Bandit::builder(0..2).half_life(5_000).build().unwrap();
    (0..20_000).for_each(|play| _ = bandit.select_among([play % 2]));
    for (arm, paid, count) in [
        (0, true, 1_000),
        (1, true, 800),
        (0, false, 9_000),
        (1, false, 9_200),
    ] {
        (0..count).for_each(|_| bandit.update(arm, paid).unwrap());
    }
    let sums = bandit
        .iter()
        .map(|(_, arm)| (arm.successes(), arm.failures()));
    assert!(sums.eq([(1_000.0, 9_000.0), (800.0, 9_200.0)]));
}

/// Against a plain version that fades every arm at every step.
#[test]
fn a_large_bandit_fades_each_arm_by_the_same_amount_if_a_little_later() {
    const HALF_LIFE: u64 = 1_600;
    let builder = Bandit::builder(0..3_000).prior(Prior::default());
    let mut bandit = builder.half_life(HALF_LIFE).build().unwrap();
    let mut plain = BTreeMap::new();
    for arm in 0..3_000 {
        bandit.record(arm, 1_000, 0).unwrap();
        plain.insert(arm, 1_000.0);
    }
    let mut rng = Generator::seed_from_u64(1);
    for play in 1..=8_000 {
        if play % (HALF_LIFE / 16) == 0 {
            plain
                .values_mut()
                .for_each(|sum| *sum *= (-1.0 / 16_f64).exp2());
        }
        let oldest = *plain.keys().next().unwrap();
        let arm = oldest + rng.random_range(0..3_000);
        bandit.update(arm, true).unwrap();
        *plain.get_mut(&arm).unwrap() += 1.0;
        let ratio =
            |bandit: &Bandit<_>, arm| bandit.posterior(arm).unwrap().successes() / plain[&arm];
        assert!((ratio(&bandit, arm) - 1.0).abs() < 1e-9);
        // A pass takes 3,000 / 8 plays, which with a step is under a third of the half-life.
        let other = oldest + rng.random_range(0..2_000);
        assert!(
            (1.0 - 1e-9..2_f64.cbrt()).contains(&ratio(&bandit, other)),
            "{play}"
        );
        if play % 10 == 0 {
            bandit.remove_arm(oldest).unwrap();
            bandit.add_arm(oldest + 3_000).unwrap();
            plain.remove(&oldest);
            plain.insert(oldest + 3_000, 0.0);
        }
    }
}
