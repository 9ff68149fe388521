//! Many results at once, as from a nightly job or imported history.

use multiarm::contextual::{Context, ContextualBandit};

use crate::{bandit, leader, rates};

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

#[test]
fn an_endless_batch_takes_bounded_memory() {
    let mut bandit = bandit(2);
    let context = (0..127).fold(Context::new(), |context, i| {
        context.category(format!("x{i}"), 0)
    });
    let usage = allocation_counter::measure(|| {
        (0..20_000).for_each(|play| bandit.update(&context, play % 2, false).unwrap());
    });
    // All of them would take 90 MB.
    assert!(usage.bytes_max < 30_000_000, "{usage:?}");
}

#[cfg(feature = "serde")]
#[test]
fn a_snapshot_holds_the_whole_batch() {
    let mut bandit = bandit(3);
    import(&mut bandit, &rows());
    assert_learned(&bandit.snapshot().restore().unwrap(), "as played");
}
