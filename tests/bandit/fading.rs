//! The half-life.

use multiarm::{Bandit, Prior};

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
