//! What a user's policy gets from the bandit.

use std::sync::{Arc, Mutex};

use multiarm::policy::{Arms, Change, Outcome, Policy, Thompson};
use multiarm::rand::SeedableRng;
use multiarm::{Bandit, Generator, Posterior, Prior};

/// Keeps its own copy of the posteriors from the notifications alone.
struct Mirror(Arc<Mutex<Vec<Posterior>>>);

impl Policy for Mirror {
    fn select(&mut self, arms: &Arms, rng: &mut Generator) -> usize {
        arms.best_by(rng, |arm, _| if arm == 0 { f64::NAN } else { arm as f64 })
    }

    fn updated(&mut self, arm: usize, _: Outcome, posterior: &Posterior) {
        self.0.lock().unwrap()[arm] = *posterior;
    }

    fn changed(&mut self, change: Change, posteriors: &[Posterior]) {
        let mut copy = self.0.lock().unwrap();
        if change == Change::Faded {
            copy.clear();
        }
        change.apply(&mut copy, posteriors.len(), |arm| posteriors[arm]);
    }
}

#[test]
fn a_policy_hears_of_every_change() {
    let copy = Arc::default();
    let mut bandit = Bandit::builder(0..4)
        .policy(Mirror(Arc::clone(&copy)))
        .half_life(100)
        .build()
        .unwrap();
    for step in 0..40 {
        bandit.add_arm(step + 4).unwrap();
        bandit.update(step + 2, 0.25).unwrap();
        bandit.record(step + 3, 2, 1).unwrap();
        bandit.remove_arm(step).unwrap();
        assert!(
            bandit
                .iter()
                .map(|(_, posterior)| posterior)
                .eq(copy.lock().unwrap().iter())
        );
    }
}

#[test]
fn select_alone_gives_rankings_and_filters_but_no_probabilities() {
    let mut bandit = Bandit::builder(0..4)
        .policy(Mirror(Arc::default()))
        .build()
        .unwrap();
    assert_eq!(bandit.select_many(9), [3, 2, 1, 0]);
    assert_eq!(bandit.select_among([1, 0]).unwrap(), 1);
    assert_eq!(bandit.probabilities(), None);
}

#[test]
#[should_panic(expected = "the policy must choose an eligible arm")]
fn an_ineligible_choice_never_reaches_the_caller() {
    struct Stubborn;

    impl Policy for Stubborn {
        fn select(&mut self, _: &Arms, _: &mut Generator) -> usize {
            0
        }
    }

    _ = Bandit::builder(0..2)
        .policy(Stubborn)
        .build()
        .unwrap()
        .select_among([1]);
}

#[test]
fn a_policy_can_be_tested_on_arms_made_by_hand() {
    let posteriors = [(90.0, 10.0), (10.0, 90.0), (50.0, 50.0)];
    let posteriors = posteriors.map(|(s, f)| Posterior::new(Prior::default(), s, f).unwrap());
    let arms = Arms::new(&posteriors).unwrap();
    let (mut policy, mut rng) = (Thompson::new(), Generator::seed_from_u64(1));
    policy.updated(0, Outcome::new(1.0, 0.0).unwrap(), &posteriors[0]);
    assert_eq!(policy.select(&arms, &mut rng), 0);
    let narrowed = arms.among(&[1, 2]).unwrap();
    assert_eq!(policy.select(&narrowed, &mut rng), 2);
    assert_eq!(arms.with_in_flight(&[0, 4, 1]).unwrap().total_plays(), 305);

    for bad in [&[][..], &[2, 1], &[1, 1], &[0], &[3]] {
        assert!(narrowed.among(bad).is_err(), "{bad:?}");
    }
    assert!(Arms::new(&[]).is_err() && arms.with_in_flight(&[1]).is_err());
    assert!(Outcome::new(-1.0, 0.0).is_err());
}
