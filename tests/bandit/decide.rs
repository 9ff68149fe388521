//! Choices that come with their probability.

use multiarm::analysis::{Logged, evaluate};
use multiarm::policy::{Arms, Floor, Policy, Thompson, Uniform, Wrapper};
use multiarm::{Bandit, Decision, Error, Generator};

use crate::{POLICIES, bandit, play};

/// If the probabilities are true, each arm's count less the sum of its chances is a martingale, whose
/// variance is the sum of p(1 − p). Five standard deviations are allowed.
#[track_caller]
fn assert_true_probabilities(bandit: &mut Bandit<usize>, rates: &[f64], least: f64) {
    let mut tallies = vec![(0.0, 0.0); rates.len()];
    for round in 0..2_000 {
        let chances = bandit.probabilities().unwrap();
        let Decision {
            arm, probability, ..
        } = bandit.decide().unwrap();
        assert!((probability - chances[arm].1).abs() < 1e-12);
        for (other, chance) in chances {
            assert!(chance >= least - 1e-12, "{chance}");
            tallies[other].0 += f64::from(other == arm) - chance;
            tallies[other].1 += chance * (1.0 - chance);
        }
        let paid = (f64::from(round) * 0.618_034).fract() < rates[arm];
        bandit.update(arm, paid).unwrap();
    }
    for (excess, variance) in tallies {
        assert!(
            excess.abs() <= 5.0 * f64::sqrt(variance) + 1.0,
            "{bandit:?}"
        );
    }
}

#[test]
fn every_policy_gives_the_probability_of_its_choice() {
    for policy in POLICIES {
        assert_true_probabilities(&mut bandit(policy, 3, 1), &[0.3, 0.35, 0.4], 0.0);
    }
}

#[test]
fn probes_are_in_the_probability_and_leave_a_floor_whole() {
    for floor in [0.0, 0.3] {
        let policy: Box<dyn Policy> = match floor {
            0.0 => Thompson::new().into(),
            _ => Floor::new(Thompson::new(), floor).unwrap().into(),
        };
        let builder = Bandit::builder(0..3).policy(policy).detect_changes();
        let mut bandit = builder.seed(1).build().unwrap();
        play(&mut bandit, &[0.9, 0.5, 0.5], 2_000, 1);
        assert_true_probabilities(&mut bandit, &[0.0, 0.5, 0.5], floor / 3.0);
        assert!(bandit.report().arms[0].change.unwrap().probing);
    }
}

#[test]
fn the_probability_is_among_the_eligible_arms() {
    let mut bandit = Bandit::builder(0..5).seed(1).build().unwrap();
    bandit.record(0, 900, 100).unwrap();
    let decision = bandit.decide_among([3, 4]).unwrap();
    assert!(decision.arm >= 3 && (decision.probability - 0.5).abs() < 1e-6);
    let shared = bandit.share();
    let decision = shared.decide_among([1, 2, 3, 4]).unwrap();
    assert!(*decision.arm.arm() >= 1 && (decision.probability - 0.25).abs() < 1e-6);
    assert!(shared.decide().unwrap().probability > 0.0);
}

#[test]
fn a_policy_that_cannot_tell_is_refused_and_nothing_is_played() {
    struct IgnoresFilters;

    impl Policy for IgnoresFilters {
        fn select(&mut self, arms: &Arms, rng: &mut Generator) -> usize {
            arms.random(rng)
        }

        fn probabilities(&self, _: &Arms) -> Option<Vec<f64>> {
            Some(vec![0.5; 2])
        }
    }

    let silent = Wrapper::new(Uniform::new(), |inner, arms, rng| inner.select(arms, rng));
    for policy in [Box::<dyn Policy>::from(silent), IgnoresFilters.into()] {
        let mut bandit = Bandit::builder(0..2).policy(policy).build().unwrap();
        let refused = bandit.decide_among([1]);
        assert!(matches!(refused, Err(Error::NoProbabilities { .. })));
        assert_eq!(bandit.in_flight(1), Some(0));
    }
}

#[test]
fn a_choice_whose_chance_rounds_to_zero_can_still_be_logged() {
    struct Unlucky;

    impl Policy for Unlucky {
        fn select(&mut self, _: &Arms, _: &mut Generator) -> usize {
            1
        }

        fn probabilities(&self, _: &Arms) -> Option<Vec<f64>> {
            Some(vec![1.0, 0.0])
        }
    }

    let mut bandit = Bandit::builder(0..2).policy(Unlucky).build().unwrap();
    let row = Logged::new(true, bandit.decide().unwrap().probability, 0.5);
    assert_eq!(evaluate([row]).unwrap().value, 1.0);
}

/// So many results make an index so nearly flat in the plays in flight that its rounding error can
/// raise it.
#[test]
fn an_index_policy_never_chooses_an_arm_that_it_gave_no_chance() {
    use multiarm::rand::{RngExt, SeedableRng};

    let mut luck = multiarm::Generator::seed_from_u64(1);
    for case in 0..60 {
        let builder = Bandit::builder(0..70).policy(multiarm::policy::Gittins::new());
        let mut bandit = builder
            .prior(multiarm::Prior::default())
            .seed(case)
            .build()
            .unwrap();
        let (plays, rate) = (
            10_u64.pow(luck.random_range(7..13)),
            luck.random_range(0.1..0.9),
        );
        for arm in 0..70 {
            let successes = if arm < 2 {
                (rate * plays as f64) as u64
            } else {
                plays / 100
            };
            bandit.record_plays(arm, successes, plays).unwrap();
        }
        for _ in 0..100 {
            assert!(bandit.decide().unwrap().probability >= 0.5, "case {case}");
        }
    }
}
