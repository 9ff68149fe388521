//! Laws that every built-in policy obeys.

use multiarm::policy::PolicyConfig;
use multiarm::rand::{RngExt, SeedableRng};
use multiarm::{Bandit, Generator, Prior};

use crate::{POLICIES, assert_even, bandit, counts, play};

const RATES: [f64; 4] = [0.2, 0.7, 0.3, 0.35];

/// The rota has no ties to break, and moves only on a result.
fn all_but_the_rota() -> impl Iterator<Item = PolicyConfig> {
    POLICIES
        .into_iter()
        .filter(|&policy| policy != PolicyConfig::WinStayLoseShift)
}

fn learners() -> impl Iterator<Item = PolicyConfig> {
    all_but_the_rota().filter(|&policy| policy != PolicyConfig::Uniform)
}

fn share(choices: &[usize], arm: usize) -> f64 {
    choices.iter().filter(|&&choice| choice == arm).count() as f64 / choices.len() as f64
}

#[test]
fn fresh_arms_share_the_plays_until_a_reward_comes() {
    for policy in all_but_the_rota() {
        let mut bandit = bandit(policy, 4, 1);
        assert_even(&counts(4, 4_000, || bandit.select()), policy);
    }
}

#[test]
fn ties_break_uniformly() {
    for policy in all_but_the_rota() {
        for history in [0, 50] {
            let mut seed = 0;
            let first_choice = || {
                seed += 1;
                let mut bandit = bandit(policy, 5, seed);
                (0..5).for_each(|arm| bandit.record(arm, history, history).unwrap());
                bandit.select()
            };
            assert_even(&counts(5, 3_000, first_choice), policy);
        }
    }
}

#[test]
fn a_filter_is_obeyed_and_a_repeat_adds_no_weight() {
    for policy in POLICIES {
        let (mut bandit, mut luck) = (bandit(policy, 3, 2), Generator::seed_from_u64(2));
        bandit.record(2, 900, 100).unwrap();
        let waiting = counts(3, 4_000, || bandit.select_among([0, 1, 1]).unwrap());
        assert_eq!(waiting[2], 0, "{policy:?}");
        if policy != PolicyConfig::WinStayLoseShift {
            assert_even(&waiting[..2], policy);
        }
        for _ in 0..1_000 {
            let arm = bandit.select_among([1, 0]).unwrap();
            assert_ne!(arm, 2, "{policy:?}");
            bandit.update(arm, luck.random_bool(RATES[arm])).unwrap();
        }
        let plays = |arm| bandit.posterior(arm).unwrap().plays();
        assert!(
            policy == PolicyConfig::Uniform || plays(1) > 2 * plays(0),
            "{policy:?}"
        );
    }
}

#[test]
fn a_seed_fixes_the_choices_whatever_is_read_meanwhile() {
    for policy in POLICIES {
        let (mut quiet, mut watched) = (bandit(policy, 4, 3), bandit(policy, 4, 3));
        for stretch in 0..30 {
            assert_eq!(watched.report(), watched.report());
            assert_eq!(watched.probabilities(), watched.probabilities());
            let choices = play(&mut quiet, &RATES, 20, stretch);
            assert_eq!(
                choices,
                play(&mut watched, &RATES, 20, stretch),
                "{policy:?}"
            );
        }
    }
}

#[test]
fn the_best_arm_is_learned_even_from_late_rewards() {
    for policy in learners() {
        for batch in [1, 200] {
            let (mut bandit, mut luck) = (bandit(policy, 4, 4), Generator::seed_from_u64(4));
            let mut choices = Vec::new();
            while choices.len() < 4_000 {
                let start = choices.len();
                choices.extend((0..batch).map(|_| bandit.select()));
                for &arm in choices[start..].iter().rev() {
                    bandit.update(arm, luck.random_bool(RATES[arm])).unwrap();
                }
            }
            assert!(
                share(&choices[2_000..], 1) > 0.85,
                "{policy:?}, batches of {batch}"
            );
        }
    }
}

#[test]
fn imported_counts_are_used() {
    for policy in learners() {
        let mut bandit = bandit(policy, 4, 5);
        for (arm, rate) in RATES.into_iter().enumerate() {
            bandit
                .record_plays(arm, (rate * 1e12) as u64, 1_000_000_000_000)
                .unwrap();
        }
        assert!(
            share(&play(&mut bandit, &RATES, 2_000, 5), 1) > 0.85,
            "{policy:?}"
        );
    }
}

#[test]
fn a_better_newcomer_takes_over_and_a_removed_leader_is_replaced() {
    let rates = [0.1, 0.6, 0.2, 0.95];
    for policy in learners() {
        let mut bandit = bandit(policy, 3, 6);
        play(&mut bandit, &rates, 2_000, 6);
        bandit.add_arm(3).unwrap();
        assert!(
            share(&play(&mut bandit, &rates, 2_000, 7)[1_000..], 3) > 0.85,
            "{policy:?}"
        );
        bandit.remove_arm(0).unwrap();
        assert!(
            share(&play(&mut bandit, &rates, 1_000, 8), 3) > 0.85,
            "{policy:?}"
        );
        bandit.remove_arm(3).unwrap();
        assert!(
            share(&play(&mut bandit, &rates, 1_000, 9), 1) > 0.85,
            "{policy:?}"
        );
    }
}

#[test]
fn plays_that_are_never_answered_do_not_stop_the_learning() {
    for policy in learners() {
        let mut bandit = bandit(policy, 4, 7);
        (0..3_000).for_each(|_| _ = bandit.select_among([1]));
        (0..100).for_each(|_| bandit.update(1, 0.7).unwrap());
        assert!(
            share(&play(&mut bandit, &RATES, 6_000, 7)[3_000..], 1) > 0.85,
            "{policy:?}"
        );
    }
}

/// Over a run with late rewards and changing arms, an arm's choices less its stated chances is a
/// martingale, whose variance is the sum of p(1 − p).
#[test]
fn probabilities_are_the_law_of_the_next_choice() {
    for policy in POLICIES {
        let mut sums = [(0.0, 0.0); 4];
        for seed in 0..40 {
            let (mut bandit, mut luck) = (bandit(policy, 3, seed), Generator::seed_from_u64(!seed));
            let mut late = Vec::new();
            for round in 0..300 {
                let law = bandit.probabilities().unwrap();
                assert!((law.iter().map(|(_, chance)| chance).sum::<f64>() - 1.0).abs() < 1e-12);
                let chosen = bandit.select();
                for (arm, chance) in law {
                    assert!(
                        chance > 0.0 || arm != chosen,
                        "{policy:?} chose the impossible"
                    );
                    sums[arm].0 += f64::from(arm == chosen) - chance;
                    sums[arm].1 += chance * (1.0 - chance);
                }
                late.push(chosen);
                if round % 7 == 0 {
                    late.drain(..)
                        .for_each(|arm| bandit.update(arm, luck.random_bool(0.3)).unwrap());
                }
                match round {
                    140 => bandit.add_arm(3).unwrap(),
                    210 => _ = bandit.remove_arm(0).unwrap(),
                    _ => {}
                }
            }
        }
        assert!(
            sums.iter()
                .all(|(gap, variance)| gap.abs() <= 5.0 * f64::sqrt(*variance)),
            "{policy:?}: {sums:?}"
        );
    }
}

#[test]
fn a_ranking_is_distinct_and_leads_with_the_best() {
    for policy in POLICIES {
        let mut bandit = bandit(policy, 4, 8);
        play(&mut bandit, &RATES, 2_000, 8);
        assert!(bandit.select_many(0).is_empty());
        let firsts: Vec<_> = (0..40).map(|_| bandit.select_many(2)[0]).collect();
        assert!(
            !learners().any(|learner| learner == policy) || share(&firsts, 1) > 0.6,
            "{policy:?}"
        );
        let mut all = bandit.select_many(usize::MAX);
        all.sort_unstable();
        assert_eq!(all, [0, 1, 2, 3]);
    }
}

#[test]
fn the_limits_of_priors_and_counts_are_playable() {
    let shapes = [0.01, 1e12];
    for policy in POLICIES {
        for (alpha, beta) in shapes.iter().flat_map(|&a| shapes.map(|b| (a, b))) {
            let builder = Bandit::builder(0..4)
                .policy(policy.build().unwrap())
                .seed(9);
            let mut bandit = builder
                .prior(Prior::new(alpha, beta).unwrap())
                .build()
                .unwrap();
            bandit.record(0, 0, 900_000_000_000_000).unwrap();
            bandit.record(1, 900_000_000_000_000, 0).unwrap();
            play(&mut bandit, &RATES, 300, 9);
            let total: f64 = bandit
                .probabilities()
                .unwrap()
                .iter()
                .map(|(_, chance)| chance)
                .sum();
            assert!((total - 1.0).abs() < 1e-12, "{policy:?}");
        }
    }
}
