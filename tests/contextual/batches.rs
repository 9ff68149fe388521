//! Many results at once, as from a nightly job or imported history.

use multiarm::RewardScale;
use multiarm::contextual::{Context, ContextualBandit};
use multiarm::rand::seq::SliceRandom;

use crate::page::{ARMS, Page};
use crate::{bandit, leader, rates, rng};

/// The percentage of plays that succeed, by segment and then by arm.
const PERCENTS: [[usize; 3]; 2] = [[10, 20, 5], [30, 10, 15]];
const PLAYS: usize = 2_000;

#[derive(Clone, Copy)]
struct Row {
    segment: usize,
    arm: usize,
    success: bool,
}

fn context(segment: usize) -> Context {
    Context::new().category("segment", segment)
}

/// `PLAYS` plays of each arm in each segment, in turn.
fn rows() -> Vec<Row> {
    let row = |play: usize| {
        let (round, segment, arm) = (play / 6, play % 2, play / 2 % 3);
        let percent = PERCENTS[segment][arm];
        let success = round * percent % 100 < percent;
        Row {
            segment,
            arm,
            success,
        }
    };
    (0..6 * PLAYS).map(row).collect()
}

fn import(bandit: &mut ContextualBandit<usize>, rows: &[Row]) {
    for row in rows {
        let context = context(row.segment);
        bandit.update(&context, row.arm, row.success).unwrap();
    }
}

/// Asserts each rate to within three standard errors of its plays.
#[track_caller]
fn assert_learned(bandit: &ContextualBandit<usize>, order: &str) {
    for (segment, percents) in PERCENTS.into_iter().enumerate() {
        let found = rates(bandit, &context(segment));
        for (rate, percent) in found.iter().zip(percents) {
            let truth = percent as f64 / 100.0;
            let error = (truth * (1.0 - truth) / PLAYS as f64).sqrt();
            assert!((rate - truth).abs() < 3.0 * error, "{order}: {found:?}");
        }
    }
}

type Order = (&'static str, fn(&Row) -> usize);

const ORDERS: [Order; 6] = [
    ("as played", |_| 0),
    ("by arm", |row| row.arm),
    ("by context", |row| row.segment),
    ("failures first", |row| row.success.into()),
    ("successes first", |row| (!row.success).into()),
    ("by arm and result", |row| {
        2 * row.arm + usize::from(row.success)
    }),
];

#[test]
fn imported_history_may_be_in_any_order() {
    for (order, key) in ORDERS {
        let (mut bandit, mut rows) = (bandit(3), rows());
        rows.sort_by_key(key);
        import(&mut bandit, &rows);
        assert_learned(&bandit, order);
    }
}

#[test]
fn the_results_of_plays_in_flight_may_be_in_any_order_beside_a_half_life() {
    for (order, key) in ORDERS {
        let builder = ContextualBandit::builder(0..3).half_life(5_000);
        let (mut bandit, mut rows) = (builder.seed(1).build().unwrap(), rows());
        for row in &rows {
            let context = context(row.segment);
            bandit.select_among(&context, [row.arm]).unwrap();
        }
        rows.sort_by_key(key);
        import(&mut bandit, &rows);
        assert_learned(&bandit, order);
    }
}

#[test]
fn arms_may_be_added_as_the_history_meets_them() {
    let (mut bandit, mut rows) = (bandit(1), rows());
    rows.sort_by_key(|row| row.arm);
    for (arm, rows) in rows.chunks(2 * PLAYS).enumerate() {
        if arm > 0 {
            bandit.add_arm(arm).unwrap();
        }
        import(&mut bandit, rows);
    }
    assert_learned(&bandit, "by arm");
}

#[test]
fn a_batch_follows_its_arms_when_one_is_removed() {
    let mut bandit = ContextualBandit::builder([9, 1, 2, 0]).build().unwrap();
    import(&mut bandit, &rows());
    bandit.remove_arm(9).unwrap();
    assert_learned(&bandit, "as played");
}

#[test]
fn a_choice_after_a_batch_is_the_same_whether_or_not_it_was_read() {
    let (mut read, mut unread) = (bandit(3), bandit(3));
    import(&mut read, &rows());
    import(&mut unread, &rows());
    let before = read.report(&context(0)).unwrap();
    assert_eq!(read.select(&context(0)), unread.select(&context(0)));
    assert_eq!(read.report(&context(0)).unwrap(), before);
    assert_eq!(unread.report(&context(0)).unwrap(), before);
}

#[test]
fn results_after_a_reading_are_not_lost() {
    let (mut bandit, rows) = (bandit(3), rows());
    let (first, rest) = rows.split_at(60);
    import(&mut bandit, first);
    bandit.influences();
    import(&mut bandit, rest);
    assert_learned(&bandit, "as played");
}

#[test]
fn a_half_life_still_favours_the_end_of_imported_history() {
    let builder = ContextualBandit::builder(0..2).half_life(500);
    let mut bandit = builder.build().unwrap();
    for play in 0..12_000 {
        let (arm, best) = (play % 2, usize::from(play >= 10_000));
        let success = play / 2 % if arm == best { 2 } else { 10 } == 0;
        bandit.update(&Context::new(), arm, success).unwrap();
    }
    assert_eq!(leader(&bandit, &Context::new()), 1);
}

#[cfg(feature = "serde")]
#[test]
fn a_snapshot_holds_the_whole_batch() {
    let mut bandit = bandit(3);
    import(&mut bandit, &rows());
    assert_learned(&bandit.snapshot().restore().unwrap(), "as played");
}

/// Imports so many results of a page in three orders. Returns the greatest difference of a rate
/// between them, as a share of its interval.
fn effect_of_order(results: usize) -> f64 {
    let mut page = Page::new(3);
    let row = |play: usize| {
        let visitor = page.visitor();
        (
            visitor.luck < visitor.rates[play % ARMS],
            play % ARMS,
            visitor.context,
        )
    };
    let mut rows: Vec<_> = (0..results).map(row).collect();
    let contexts: Vec<_> = (0..10).map(|_| page.visitor().context).collect();
    let report = |rows: &[(bool, usize, Context)]| -> Vec<_> {
        let mut bandit = bandit(ARMS);
        for (success, arm, context) in rows {
            bandit.update(context, arm, success).unwrap();
        }
        contexts
            .iter()
            .flat_map(|context| bandit.report(context).unwrap().arms)
            .collect()
    };
    rows.shuffle(&mut rng());
    let shuffled = report(&rows);
    rows.sort_by_key(|row| row.0);
    let failures_first = report(&rows);
    rows.sort_by_key(|row| (row.1, !row.0));
    let sorted = failures_first.into_iter().chain(report(&rows));
    let differences = (sorted.zip(shuffled.iter().cycle()))
        .map(|(a, b)| (a.rate - b.rate).abs() / (b.interval.1 - b.interval.0));
    differences.fold(0.0, f64::max)
}

#[test]
fn order_makes_no_difference_while_all_results_are_kept() {
    let effect = effect_of_order(10_000);
    assert!(effect < 0.1, "{effect}");
}

#[test]
fn order_moves_a_rate_by_less_than_its_interval_once_results_are_sampled() {
    let effect = effect_of_order(200_000);
    assert!(effect < 1.0, "{effect}");
}

#[test]
fn a_million_sorted_rows_give_their_rate() {
    for successes_first in [false, true] {
        let (mut bandit, context) = (bandit(2), context(0));
        for row in 0..1_000_000 {
            let success = if successes_first {
                row < 37_000
            } else {
                row >= 963_000
            };
            bandit.update(&context, 0, success).unwrap();
        }
        assert!((rates(&bandit, &context)[0] - 0.037).abs() < 1e-5);
    }
}

#[test]
fn choices_follow_a_sorted_batch_with_no_further_result() {
    let (mut bandit, mut rows) = (bandit(3), rows());
    rows.sort_by_key(|row| (row.success, row.arm));
    import(&mut bandit, &rows);
    let choices: Vec<_> = (0..200)
        .map(|play| bandit.select(&context(play % 2)).unwrap())
        .collect();
    assert!(
        choices[100..].chunks(2).all(|pair| pair == [1, 0]),
        "{choices:?}"
    );
}

#[test]
fn counted_results_teach_what_single_ones_do() {
    let (mut single, mut counted, mut summed) = (bandit(3), bandit(3), bandit(3));
    import(&mut single, &rows());
    for (segment, percents) in PERCENTS.into_iter().enumerate() {
        for (arm, percent) in percents.into_iter().enumerate() {
            let (plays, successes) = (PLAYS as u64, (PLAYS * percent / 100) as u64);
            counted
                .record_plays(&context(segment), arm, successes, plays)
                .unwrap();
            let sum = successes as f64;
            summed
                .record_amounts(&context(segment), arm, plays, sum, sum)
                .unwrap();
        }
    }
    let expected = single.report(&context(1)).unwrap();
    for other in [counted, summed] {
        for (found, expected) in other
            .report(&context(1))
            .unwrap()
            .arms
            .iter()
            .zip(&expected.arms)
        {
            assert_eq!(found.plays, expected.plays);
            assert!((found.rate - expected.rate).abs() < 1e-5, "{found:?}");
            assert!(
                (found.interval.0 - expected.interval.0).abs() < 1e-5,
                "{found:?}"
            );
        }
    }
}

#[test]
fn shifting_or_flipping_amounts_and_scale_together_changes_nothing() {
    // These are powers of two, so that no rounding differs.
    let run = |shift: f64, factor: f64| {
        let scale = RewardScale::new(shift, shift + factor * 256.0).unwrap();
        let mut bandit = ContextualBandit::builder(0..ARMS)
            .scale(scale)
            .seed(1)
            .build()
            .unwrap();
        let (mut page, mut choices) = (Page::new(1), Vec::new());
        for play in 0..3_000 {
            let visitor = page.visitor();
            let arm = bandit.select(&visitor.context).unwrap();
            let sale = 32.0 * f64::from(visitor.luck < visitor.rates[arm]);
            let amount = if play == 1_000 { -0.125 } else { sale };
            bandit
                .update(&visitor.context, arm, shift + factor * amount)
                .unwrap();
            choices.push(arm);
        }
        (
            choices,
            (rates(&bandit, &page.visitor().context)[0] - shift) / factor,
        )
    };
    let (choices, rate) = run(0.0, 1.0);
    for (other_choices, other_rate) in [run(1024.0, 1.0), run(8.0, -0.25)] {
        assert!(other_choices == choices && (other_rate - rate).abs() < 1e-9);
    }
}
