//! Successes that are reported sooner than failures.

use multiarm::contextual::{Context, ContextualBandit};

use crate::clicks::{self, Delay, World};
use crate::{assert_negative, bandit, rates};

#[test]
fn context_still_pays_when_clicks_come_at_once_and_misses_much_later() {
    assert_negative(12, |seed| {
        let world = || World::new(0.5, seed);
        let delay = Delay {
            clicks: 0,
            misses: 2_000,
        };
        let regret = world().regret(&mut clicks::bandit(seed), 50_000, delay, |same, _| same);
        regret - 0.6 * world().plain_regret(50_000, seed)
    });
}

/// Plays each arm 5,000 times in turn, and reports only the successes. Returns the failures' arms.
fn successes_first(bandit: &mut ContextualBandit<usize>, percents: &[usize]) -> Vec<usize> {
    let context = Context::new();
    let plays = (0..5_000).flat_map(|round| (0..percents.len()).map(move |arm| (round, arm)));
    let mut results = Vec::new();
    for (round, arm) in plays {
        bandit.select_among(&context, [arm]).unwrap();
        results.push((arm, round * percents[arm] % 100 < percents[arm]));
    }
    for &(arm, _) in results.iter().filter(|(_, success)| *success) {
        bandit.update(&context, arm, true).unwrap();
    }
    let failures = results.into_iter().filter(|(_, success)| !success);
    failures.map(|(arm, _)| arm).collect()
}

/// Asserts rates to within 0.01, which is about two standard errors of 5,000 plays.
#[track_caller]
fn assert_rates(bandit: &ContextualBandit<usize>, expected: &[f64]) {
    let found = rates(bandit, &Context::new());
    let near = |(found, expected): (&f64, &f64)| (found - expected).abs() < 0.01;
    assert!(found.iter().zip(expected).all(near), "{found:?}");
}

#[test]
fn a_batch_may_have_all_its_successes_first() {
    let builder = ContextualBandit::builder(0..2).half_life(5_000);
    for mut bandit in [bandit(2), builder.build().unwrap()] {
        for arm in successes_first(&mut bandit, &[10, 8]) {
            bandit.update(&Context::new(), arm, false).unwrap();
        }
        assert_rates(&bandit, &[0.10, 0.08]);
    }
}

#[test]
fn waiting_successes_follow_their_arms_when_one_is_removed() {
    let mut bandit = bandit(3);
    let failures = successes_first(&mut bandit, &[10, 10, 10]);
    bandit.remove_arm(0).unwrap();
    for arm in failures.into_iter().filter(|&arm| arm != 0) {
        bandit.update(&Context::new(), arm, false).unwrap();
    }
    let found = rates(&bandit, &Context::new());
    assert!((found[0] / found[1] - 1.0).abs() < 0.1, "{found:?}");
    assert_rates(&bandit, &[0.10, 0.10]);
}

#[test]
fn no_success_waits_once_the_other_plays_are_cancelled() {
    let (mut waited, mut plain) = (bandit(1), bandit(1));
    for arm in successes_first(&mut waited, &[1]) {
        waited.cancel(arm).unwrap();
    }
    for _ in 0..50 {
        plain.update(&Context::new(), 0, true).unwrap();
    }
    assert_eq!(
        waited.report(&Context::new()),
        plain.report(&Context::new())
    );
}

#[test]
fn waiting_successes_take_bounded_memory() {
    let mut bandit = bandit(2);
    let context = (0..63).fold(Context::new(), |context, i| {
        context.category(format!("x{i}"), 0)
    });
    let mut play = |_| {
        // The second play never gets a result.
        let page = bandit.select_many(&context, 2).unwrap();
        bandit.update(&context, page[0], true).unwrap();
    };
    let filling = allocation_counter::measure(|| (0..1_100).for_each(&mut play));
    let after = allocation_counter::measure(|| (0..2_000).for_each(&mut play));
    assert!(
        after.bytes_current < filling.bytes_current / 20,
        "{after:?}"
    );
}
