//! The trees and caches against the definition: every arm's index, computed afresh.

use rand::{RngExt, SeedableRng};

use super::gittins::GittinsRule;
use super::kl_ucb::KlUcbRule;
use super::policy::{IndexPolicy, SMALL};
use super::rule::{IndexRule, quantize};
use super::ucb1::Ucb1Rule;
use super::{Gittins, KlUcb, Ucb1};
use crate::policy::{Arms, Change, Outcome, Policy};
use crate::{Bandit, Generator, Posterior, Prior};

/// Checks each choice, and the stated probabilities, against the definition.
struct Checked<R>(IndexPolicy<R>);

impl<R: IndexRule> Policy for Checked<R> {
    fn select(&mut self, arms: &Arms, rng: &mut Generator) -> usize {
        let indices = self.0.plain_indices(arms);
        let chances = arms.chances_by(|arm, _| indices[arm]);
        assert_eq!(self.0.probabilities(arms).as_ref(), Some(&chances));
        let chosen = self.0.select(arms, rng);
        assert!(chances[chosen] > 0.0, "at {} plays", arms.total_plays());
        chosen
    }

    fn select_many(&mut self, arms: &Arms, count: usize, rng: &mut Generator) -> Vec<usize> {
        let mut indices = self.0.plain_indices(arms);
        let ranking = self.0.select_many(arms, count, rng);
        // A small bandit ranks by selecting among those left, which changes their even share.
        let checked = if arms.count() > SMALL { count } else { 1 };
        for &arm in &ranking[..checked] {
            let index = std::mem::replace(&mut indices[arm], f64::NAN);
            assert!(index >= indices.iter().copied().fold(f64::MIN, f64::max));
        }
        ranking
    }

    fn updated(&mut self, arm: usize, outcome: Outcome, posterior: &Posterior) {
        self.0.updated(arm, outcome, posterior);
    }

    fn revised(&mut self, arms: &[usize], posteriors: &[Posterior]) {
        self.0.revised(arms, posteriors);
    }

    fn changed(&mut self, change: Change, posteriors: &[Posterior]) {
        self.0.changed(change, posteriors);
    }
}

/// Makes every kind of call, with results that come late, in bulk or never.
fn exercise<R: IndexRule + 'static>(policy: IndexPolicy<R>, arms: u32, steps: u32, fade: bool) {
    let builder = Bandit::builder(0..arms).policy(Checked(policy)).seed(1);
    let builder = if fade {
        builder.half_life(2_000)
    } else {
        builder
    };
    let (mut bandit, mut luck) = (builder.build().unwrap(), Generator::seed_from_u64(2));
    let (mut names, mut late): (Vec<_>, Vec<u32>) = ((0..arms).collect(), Vec::new());
    for step in 0..steps {
        let place = luck.random_range(0..names.len());
        match luck.random_range(0..100) {
            0..2 => {
                names.push(arms + step);
                bandit.add_arm(arms + step).unwrap();
            }
            2..4 if names.len() > 3 => {
                late.retain(|&arm| arm != names[place]);
                bandit.remove_arm(names.swap_remove(place)).unwrap();
            }
            4..8 => bandit.record(names[place], 1, 5).unwrap(),
            8..10 => late.push(bandit.select_among(&names[place..]).unwrap()),
            10..12 => late.extend(bandit.select_many(3)),
            12..14 => _ = bandit.select(),
            _ => late.push(bandit.select()),
        }
        // For a third of the time nothing is answered, so plays in flight pile up.
        while step % 600 >= 200 && late.len() > 2 && luck.random_bool(0.7) {
            let arm = late.swap_remove(luck.random_range(0..late.len()));
            match luck.random_range(0..10) {
                0 => _ = bandit.cancel(arm),
                1 => bandit.update(arm, luck.random::<f64>()).unwrap(),
                _ => bandit.update(arm, luck.random_bool(0.3)).unwrap(),
            }
        }
    }
}

#[test]
fn every_choice_has_the_highest_index() {
    // The sizes are scanned, on both sides of the limit for that, and in one tree.
    for (arms, fade) in [(5, false), (64, true), (70, false), (90, true)] {
        exercise(Ucb1::new(), arms, 4_000, fade);
        exercise(KlUcb::new(), arms, 1_200, fade);
        exercise(Gittins::new(), arms, 700, fade);
        exercise(Gittins::with_horizon(500), arms, 700, fade);
    }
}

#[test]
fn a_tree_that_was_built_in_steps_is_right() {
    exercise(Ucb1::new(), 2_200, 5_000, false);
    exercise(Ucb1::new(), 1_100, 3_000, true);
    exercise(Gittins::with_horizon(200), 1_100, 250, false);
}

/// The trees rest on this.
#[test]
fn plays_in_flight_never_raise_an_index() {
    fn check<R: IndexRule>(posterior: &Posterior) {
        let index = |in_flight| R::index(R::counts(posterior, in_flight), R::exploration(1e4));
        let indices = [1e6, 300.0, 10.0, 2.0, 1.0, 0.0].map(index);
        assert!(indices.is_sorted(), "{posterior:?}: {indices:?}");
        assert!(indices[0] >= 0.0);
    }

    for (alpha, beta) in [(1.0, 1.0), (900.0, 100.0), (0.5, 50.0)] {
        for (plays, sum, squares) in [
            (0, 0.0, 0.0),
            (1, 1.0, 1.0),
            (100, 0.0, 0.0),
            (100, 30.0, 30.0),
            (100, 30.0, 9.5),
        ] {
            let prior = Prior::new(alpha, beta).unwrap();
            let posterior = Posterior::from_sums(prior, plays, sum, squares).unwrap();
            check::<Ucb1Rule>(&posterior);
            check::<KlUcbRule>(&posterior);
            check::<GittinsRule>(&posterior);
        }
    }
}

#[test]
fn plays_are_rounded_to_the_nearest_level() {
    let rounded = [0.0, 4.9, 5.1, 7.1, 9.9, 13.9, 14.1].map(|plays| quantize(plays, 2));
    assert_eq!(rounded, [0.0, 4.0, 6.0, 8.0, 8.0, 12.0, 16.0]);
}
