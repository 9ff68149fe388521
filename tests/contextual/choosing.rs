//! Eligible arms, rankings, probabilities, seeds and changing arms.

use multiarm::Error;
use multiarm::contextual::{Context, ContextualBandit};

use crate::page::{ARMS, Page};
use crate::{assert_binomial, bandit, leader, rates, trained};

const TRIALS: u32 = 20_000;

/// Lets a fit that is under way end, so that the chances stay as they are.
fn settle(bandit: &mut ContextualBandit<usize>) {
    for _ in 0..1_000 {
        let arm = bandit.select(&Context::new()).unwrap();
        bandit.cancel(arm).unwrap();
    }
}

#[test]
fn choices_come_as_often_as_their_probabilities_say() {
    // With few results, several arms still have a chance.
    let mut bandit = bandit(ARMS);
    Page::new(1).serve(&mut bandit, 30);
    settle(&mut bandit);
    let mut page = Page::new(2);
    let is_open = |context: &Context| {
        let chances = bandit.probabilities(context).unwrap();
        chances.iter().filter(|(_, chance)| *chance > 0.01).count() > 1
    };
    let context = (0..1_000)
        .map(|_| page.visitor().context)
        .find(is_open)
        .unwrap();
    let chances = bandit.probabilities(&context).unwrap();
    let (mut chosen, mut ranked_first) = ([0; ARMS], [0; ARMS]);
    for _ in 0..TRIALS {
        chosen[bandit.select(&context).unwrap()] += 1;
        ranked_first[bandit.select_many(&context, 3).unwrap()[0]] += 1;
    }
    for &(arm, chance) in &chances {
        assert_binomial(chosen[arm], TRIALS, chance);
        assert_binomial(ranked_first[arm], TRIALS, chance);
    }
    let decision = bandit.decide(&context).unwrap();
    assert_eq!(decision.probability, chances[decision.arm].1);
}

#[test]
fn a_decision_among_eligible_arms_has_its_true_probability() {
    let mut bandit = ContextualBandit::builder(0..ARMS)
        .floor(0.3)
        .seed(1)
        .build()
        .unwrap();
    Page::new(1).serve(&mut bandit, 2_000);
    let context = Context::new().category("device", "phone").number("age", 20);
    settle(&mut bandit);
    let (mut counts, mut chances) = ([0; ARMS], [0.0; ARMS]);
    for _ in 0..5_000 {
        let decision = bandit.decide_among(&context, [6, 1, 4, 1]).unwrap();
        counts[decision.arm] += 1;
        chances[decision.arm] = decision.probability;
    }
    assert!((chances[1] + chances[4] + chances[6] - 1.0).abs() < 1e-9);
    for arm in [1, 4, 6] {
        assert!(chances[arm] >= 0.1 - 1e-12);
        assert_binomial(counts[arm], 5_000, chances[arm]);
    }
}

#[test]
fn a_floor_holds_for_hopeless_arms_in_every_rank() {
    let mut bandit = ContextualBandit::builder(0..5)
        .floor(0.2)
        .seed(1)
        .build()
        .unwrap();
    let context = Context::new();
    for play in 0..5_000 {
        let arm = play % 5;
        bandit
            .update(&context, arm, [0.9, 0.7, 0.5, 0.3, 0.1][arm])
            .unwrap();
    }
    settle(&mut bandit);
    let (mut first, mut second) = (0, 0);
    for _ in 0..TRIALS {
        let ranking = bandit.select_many(&context, 2).unwrap();
        assert_ne!(ranking[0], ranking[1]);
        // An arm that the floor puts first pushes the best one down, not out.
        first += u32::from(ranking[0] == 4);
        second += u32::from(ranking[1] == 0);
    }
    assert_binomial(first, TRIALS, 0.2 / 5.0);
    assert_binomial(second, TRIALS, 0.2 * 0.8 * (0.8 + 0.2 / 4.0));
}

#[test]
fn listing_every_arm_changes_no_choice() {
    let [(mut all, _), (mut listed, _)] = [trained(), trained()];
    let mut page = Page::new(2);
    for bandit in [&mut all, &mut listed] {
        bandit.add_arm(ARMS).unwrap();
    }
    for _ in 0..500 {
        let visitor = page.visitor();
        let context = visitor.context;
        let decision = all.decide(&context).unwrap();
        assert_eq!(
            listed.decide_among(&context, (0..=ARMS).rev()),
            Ok(decision)
        );
        assert_eq!(
            all.select_many(&context, 4),
            listed.select_many_among(&context, 0..=ARMS, 4)
        );
        for bandit in [&mut all, &mut listed] {
            bandit
                .update(&context, decision.arm, visitor.luck < 0.1)
                .unwrap();
        }
    }
}

#[test]
fn probabilities_foresee_what_a_choice_learns_of_its_features() {
    for has_chosen in [false, true] {
        let mut bandit = bandit(2);
        if has_chosen {
            bandit.select(&Context::new()).unwrap();
        }
        let context = |a: usize, b: usize| Context::new().category("a", a).category("b", b);
        for play in 0..60 {
            let full = context(play % 2, play % 3).category("place", play % 5);
            bandit.update(&full, play / 2 % 2, play % 7 < 2).unwrap();
        }
        let chances = bandit.probabilities(&context(0, 1)).unwrap();
        let decision = bandit.decide(&context(0, 1)).unwrap();
        assert_eq!(decision.probability, chances[decision.arm].1);
    }
}

#[test]
fn a_ranking_has_distinct_eligible_arms() {
    let (mut bandit, context) = trained();
    assert_eq!(bandit.select_many(&context, 0), Ok(vec![]));
    let mut ranking = bandit
        .select_many_among(&context, [5, 2, 5, 7], usize::MAX)
        .unwrap();
    ranking.sort_unstable();
    assert_eq!(ranking, [2, 5, 7]);
    assert_eq!(bandit.in_flight(5), Some(1));
    bandit.cancel(5).unwrap();
    assert_eq!(bandit.in_flight(5), Some(0));
}

#[test]
fn only_the_seed_and_the_calls_decide_the_choices() {
    let choices = |seed, reversed: bool| -> Vec<_> {
        let mut bandit = ContextualBandit::builder(0..ARMS)
            .seed(seed)
            .build()
            .unwrap();
        let play = |play: usize| {
            let context = if reversed {
                Context::new().number("n", play % 7).category("c", play % 3)
            } else {
                Context::new()
                    .category("c", (play % 3).to_string())
                    .number("n", play % 7)
            };
            if reversed {
                bandit.report(&context).unwrap();
                bandit.probabilities(&context).unwrap();
                bandit.influences();
            }
            let arm = bandit.select(&context).unwrap();
            bandit.update(&context, arm, arm == play % 3).unwrap();
            arm
        };
        (0..100).map(play).collect()
    };
    assert_eq!(choices(1, false), choices(1, true));
    assert_ne!(choices(1, false), choices(2, false));
}

#[test]
fn other_arms_keep_what_they_learned_as_arms_come_and_go() {
    let (mut bandit, context) = trained();
    let mut expected = rates(&bandit, &context);
    bandit.add_arm(100).unwrap();
    let unplayed = rates(&bandit, &context)[ARMS];
    expected.push(unplayed);
    for _ in 0..6 {
        let first = *bandit.arms().next().unwrap();
        bandit.remove_arm(first).unwrap();
        expected.swap_remove(0);
        assert_eq!(rates(&bandit, &context), expected);
    }
    for arm in 200..204 {
        bandit.add_arm(arm).unwrap();
        expected.push(unplayed);
        assert_eq!(rates(&bandit, &context), expected);
    }
    assert!(matches!(
        bandit.update(&context, 0, true),
        Err(Error::UnknownArm { .. })
    ));
}

#[test]
fn a_better_arm_that_comes_late_is_found() {
    let mut bandit = bandit(2);
    let context = |play: usize| Context::new().category("side", play % 2);
    for play in 0..20_000 {
        if play == 10_000 {
            bandit.add_arm(2).unwrap();
        }
        let arm = bandit.select(&context(play)).unwrap();
        let tenths = [[3, 1, 6], [1, 3, 1]][play % 2][arm];
        bandit
            .update(&context(play), arm, play / 2 % 10 < tenths)
            .unwrap();
    }
    assert_eq!([0, 1].map(|side| leader(&bandit, &context(side))), [2, 1]);
}

#[test]
fn an_arm_that_started_badly_is_tried_again_in_the_end() {
    let (mut bandit, context) = (bandit(2), Context::new());
    let mut chance_after = |leader_plays: usize, other_plays: usize| {
        for play in 0..leader_plays {
            bandit.update(&context, 0, play % 10 < 5).unwrap();
            if play < other_plays {
                bandit.update(&context, 1, play % 10 < 4).unwrap();
            }
        }
        settle(&mut bandit);
        bandit.probabilities(&context).unwrap()[1].1
    };
    // The second arm is two standard errors behind, and gets no more results.
    assert!(chance_after(200, 100) < 0.25);
    assert!(chance_after(200_000, 0) > 0.5);
}

#[test]
fn a_round_allocates_nothing_once_its_values_are_known() {
    let (mut bandit, context) = trained();
    let mut play = || {
        let arm = bandit.select(&context).unwrap();
        bandit.update(&context, arm, false).unwrap();
    };
    play();
    // A fit now and then does allocate, and so do the results that wait for it.
    let quiet = |_: &u32| allocation_counter::measure(&mut play).count_total == 0;
    assert!((0..1_000).filter(quiet).count() >= 800);
}
