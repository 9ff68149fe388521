//! What each policy does that the others do not.

/// Compiles the file as a user's copy, outside the crate.
#[path = "../../src/policy/epsilon_greedy.rs"]
mod copied;
mod floor;
mod probabilities;
mod wrapped;

use multiarm::policy::{EpsilonDecreasing, PolicyConfig};
use multiarm::rand::{RngExt, SeedableRng};
use multiarm::{Bandit, Generator, Prior};

use crate::{POLICIES, assert_even, bandit, counts, play};

const FIXED: PolicyConfig = PolicyConfig::FixedExploration { plays_each: 10 };
const INDEX_POLICIES: [PolicyConfig; 4] = [
    PolicyConfig::Ucb1,
    PolicyConfig::KlUcb,
    PolicyConfig::Gittins { horizon: None },
    PolicyConfig::Gittins {
        horizon: Some(100_000),
    },
];

/// A change here changes every seeded user's results, and belongs in the changelog.
#[test]
fn a_seed_gives_the_same_thompson_choices_in_every_build() {
    let rates: Vec<_> = (0..50).map(|arm| 0.01 * f64::from(arm)).collect();
    let flat = Bandit::builder(0..50).prior(Prior::default());
    for (builder, last) in [
        (flat, [19, 3, 38, 19, 35, 34]),
        (Bandit::builder(0..50), [0, 0, 34, 18, 38, 47]),
    ] {
        let choices = play(&mut builder.seed(7).build().unwrap(), &rates, 500, 7);
        assert_eq!(choices[..6], [32, 5, 18, 45, 28, 15]);
        assert_eq!(choices[494..], last);
    }
}

/// A hash of 2,000 choices for each of the other policies. These too are what users' seeds give.
#[test]
fn a_seed_gives_the_same_choices_of_every_other_policy() {
    let hashes: [u64; POLICIES.len() - 1] = [
        0x5cbc_80a9_e46d_d970,
        0x8cf8_3237_2666_21fa,
        0x2690_8838_6e70_56f7,
        0xd0d7_1bcf_787d_1ef6,
        0xd49e_f321_b809_4934,
        0x75a8_ff8d_d882_24f9,
        0x009c_787e_fc84_11f8,
        0xa716_55bf_007c_d351,
        0x40c0_3568_5223_d0b2,
    ];
    for (policy, expected) in POLICIES.into_iter().skip(1).zip(hashes) {
        let rates = [0.3, 0.5, 0.45, 0.2, 0.4];
        let choices = play(&mut bandit(policy, 5, 7), &rates, 2_000, 7).into_iter();
        let hash = choices.fold(0_u64, |hash, arm| {
            hash.wrapping_mul(31).wrapping_add(arm as u64)
        });
        assert_eq!(hash, expected, "{policy:?}");
    }
}

#[test]
fn greedy_choices_use_the_posterior_mean_and_exploring_includes_the_leader() {
    let mut bandit = bandit(PolicyConfig::EpsilonGreedy { epsilon: 0.5 }, 2, 1);
    bandit.record(0, 1, 0).unwrap();
    bandit.record(1, 90, 10).unwrap();
    assert_eq!(bandit.probabilities(), Some(vec![(0, 0.25), (1, 0.75)]));
}

#[test]
fn epsilon_follows_its_schedule() {
    let schedule = |policy: EpsilonDecreasing| {
        let mut bandit = Bandit::builder(0..2).policy(policy).build().unwrap();
        bandit.record(0, 500, 0).unwrap();
        [(); 6].map(|()| {
            let epsilon = 2.0 * bandit.probabilities().unwrap()[1].1;
            bandit.select();
            epsilon
        })
    };
    assert_eq!(
        schedule(EpsilonDecreasing::new(2)),
        [1.0, 1.0, 1.0, 0.5, 1.0 / 3.0, 0.25]
    );
    assert_eq!(
        schedule(EpsilonDecreasing::with_scale(1, 3.0).unwrap()),
        [1.0, 1.0, 1.0, 1.0, 0.75, 0.6]
    );
    assert_eq!(
        schedule(EpsilonDecreasing::with_scale(0, 0.5).unwrap())[..2],
        [0.5, 0.25]
    );
}

#[test]
fn fixed_exploration_commits_only_on_results() {
    let mut bandit = bandit(FIXED, 3, 1);
    assert_eq!(counts(3, 30, || bandit.select()), [10; 3]);
    bandit.record(0, 9, 1).unwrap();
    bandit.record(1, 1, 9).unwrap();
    bandit.record(2, 9, 0).unwrap();
    assert_even(&counts(3, 3_000, || bandit.select()), "while waiting");
    assert_eq!(bandit.commitment(), None);
    bandit.update(2, true).unwrap();
    assert_eq!((bandit.select(), bandit.commitment()), (2, Some(&2)));
}

#[test]
fn fixed_exploration_plays_only_what_imported_counts_lack() {
    let mut bandit = bandit(FIXED, 3, 1);
    bandit.record(0, 500, 500).unwrap();
    bandit.record(1, 3, 3).unwrap();
    assert_eq!(counts(3, 14, || bandit.select()), [0, 4, 10]);
}

#[test]
fn a_commitment_survives_bad_luck_filters_and_other_arms_leaving() {
    let mut bandit = bandit(FIXED, 4, 1);
    (0..4).for_each(|arm| bandit.record(arm, arm as u64, 10).unwrap());
    assert_eq!(bandit.select_among([0, 1]).unwrap(), 1);
    bandit.record(3, 0, 1_000).unwrap();
    assert_eq!(bandit.select_many(4), [3, 2, 1, 0]);
    bandit.remove_arm(0).unwrap();
    assert_eq!(bandit.select(), 3);
    bandit.remove_arm(3).unwrap();
    assert_eq!(bandit.select(), 2);
}

#[test]
fn the_queue_moves_only_the_arm_that_failed() {
    let mut bandit = bandit(PolicyConfig::WinStayLoseShift, 4, 1);
    assert_eq!(
        play(&mut bandit, &[0.0, 0.0, 1.0, 0.0], 5, 1),
        [0, 1, 2, 2, 2]
    );
    // A late second failure of one arm does not cost the next its turn.
    (0..2).for_each(|_| bandit.update(2, false).unwrap());
    assert_eq!(bandit.select_many(4), [3, 0, 1, 2]);
    assert_eq!(bandit.select_among([1, 0]).unwrap(), 0);
    bandit.update(0, false).unwrap();
    bandit.add_arm(4).unwrap();
    bandit.remove_arm(1).unwrap();
    (0..9).for_each(|_| bandit.update(3, 0.9).unwrap());
    assert_eq!(bandit.select_many(4), [3, 2, 0, 4]);
    bandit.update(3, 0.9).unwrap();
    assert_eq!(bandit.select(), 2);
}

#[test]
fn an_untried_arm_is_tried_but_does_not_get_a_whole_batch() {
    for policy in INDEX_POLICIES {
        for (successes, plays) in [(3, 100), (400, 10_000)] {
            let mut bandit = bandit(policy, 2, 1);
            bandit.record_plays(0, successes, plays).unwrap();
            assert_eq!(bandit.select(), 1, "{policy:?}");
            let untried = counts(2, 1_000, || bandit.select())[1];
            assert!((20..=510).contains(&untried), "{policy:?}: {untried}");
        }
    }
}

#[test]
fn an_untried_arm_whose_first_plays_were_lost_is_tried_again() {
    for policy in INDEX_POLICIES {
        let mut bandit = bandit(policy, 2, 1);
        (0..10).for_each(|_| _ = bandit.select_among([1]));
        assert!(
            play(&mut bandit, &[0.1, 0.9], 10_000, 1).contains(&1),
            "{policy:?}"
        );
    }
}

#[test]
fn gittins_is_greedy_on_its_last_play_and_explores_again_after_it() {
    let mut bandit = bandit(PolicyConfig::Gittins { horizon: Some(1) }, 2, 1);
    bandit.record(0, 60, 40).unwrap();
    assert_eq!([bandit.select(), bandit.select()], [0, 1]);
}

#[test]
fn a_copy_of_epsilon_greedy_chooses_as_the_built_in_one_does() {
    let builder = Bandit::builder(0..3).policy(copied::EpsilonGreedy::new(0.1).unwrap());
    let built_in = bandit(PolicyConfig::EpsilonGreedy { epsilon: 0.1 }, 3, 1);
    let [copy, built_in] = [builder.seed(1).build().unwrap(), built_in]
        .map(|mut bandit| play(&mut bandit, &[0.2, 0.5, 0.4], 500, 1));
    assert_eq!(copy, built_in);
}

#[test]
fn an_arm_added_after_the_warm_up_catches_up_beside_the_others() {
    let decreasing = PolicyConfig::EpsilonDecreasing {
        warm_up: 10_000,
        scale: None,
    };
    let fixed = PolicyConfig::FixedExploration { plays_each: 5_000 };
    for (policy, share) in [(decreasing, 1.0 / 3.0), (fixed, 0.5_f64)] {
        let (mut bandit, rates) = (bandit(policy, 2, 1), [0.9, 0.5, 0.1]);
        play(&mut bandit, &rates, 20_000, 1);
        bandit.add_arm(2).unwrap();
        let choices = play(&mut bandit, &rates, 15_000, 2);
        let plays = |choices: &[usize], arm| choices.iter().filter(|&&c| c == arm).count() as f64;
        let tolerance = 5.0 * (1_000.0 * share * (1.0 - share)).sqrt();
        for stretch in choices[..9_000].chunks(1_000) {
            let (new, best) = (plays(stretch, 2), plays(stretch, 0));
            assert!(
                (new - 1_000.0 * share).abs() < tolerance,
                "{policy:?}: {new}"
            );
            assert!(new + best > 995.0, "{policy:?}: {best}");
        }
        assert!(plays(&choices[11_000..], 0) > 3_995.0, "{policy:?}");
    }
}

#[test]
fn an_arm_that_never_answers_gets_few_plays() {
    for (policy, arms) in INDEX_POLICIES.into_iter().zip([2, 100, 2, 100]) {
        let mut bandit = bandit(policy, arms, 1);
        let mut silent = 0;
        for round in 0..50_000 {
            match bandit.select() {
                0 => silent += 1,
                arm => bandit.update(arm, round % 10 == 0).unwrap(),
            }
        }
        // It is tried again once in about sixteen sweeps of 256 selections.
        assert!((5..100).contains(&silent), "{policy:?}: {silent}");
    }
}

#[test]
fn lost_results_do_not_outweigh_a_half_life() {
    for policy in [PolicyConfig::KlUcb, PolicyConfig::Gittins { horizon: None }] {
        let builder = Bandit::builder(0..2_usize).policy(policy.build().unwrap());
        let mut bandit = builder.half_life(1_000).seed(1).build().unwrap();
        // The first 50,000 results of arm 1 are lost, and those that come are poor.
        (0..50_000).for_each(|_| _ = bandit.select_among([1]));
        bandit.record(1, 10, 190).unwrap();
        play(&mut bandit, &[0.6, 0.05], 50_000, 1);
        let choices = play(&mut bandit, &[0.6, 0.9], 10_000, 2);
        let found = choices[5_000..].iter().filter(|&&arm| arm == 1).count();
        assert!(found > 4_500, "{policy:?}: {found}");
    }
}

#[test]
fn the_queue_matches_a_plain_list_as_arms_fail_come_and_go() {
    let mut bandit = bandit(PolicyConfig::WinStayLoseShift, 3, 1);
    let (mut list, mut luck) = (vec![0, 1, 2], Generator::seed_from_u64(1));
    for new_arm in 3..5_000 {
        let place = luck.random_range(0..list.len());
        match luck.random_range(0..5) {
            0 => {
                bandit.add_arm(new_arm).unwrap();
                list.push(new_arm);
            }
            1 | 2 if list.len() > 1 => _ = bandit.remove_arm(list.remove(place)).unwrap(),
            _ => {
                bandit.update(list[place], false).unwrap();
                list[place..].rotate_left(1);
            }
        }
        assert_eq!(bandit.select_many(list.len()), list);
    }
}
