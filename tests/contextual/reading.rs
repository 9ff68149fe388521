//! Reports and influences.

use multiarm::RewardScale;
use multiarm::contextual::{Context, ContextualBandit};
use multiarm::rand::RngExt;

use crate::page::{ARMS, Page};
use crate::{bandit, rng, trained};

#[test]
fn intervals_hold_the_true_rates_and_are_not_idly_wide() {
    let (mut covered, mut width, mut rows) = (0.0, 0.0, 0.0);
    for seed in 0..10 {
        let (mut page, mut bandit) = (Page::new(seed), bandit(ARMS));
        page.serve(&mut bandit, 20_000);
        for _ in 0..20 {
            let visitor = page.visitor();
            let report = bandit.report(&visitor.context).unwrap();
            for (row, rate) in report.arms.iter().zip(visitor.rates) {
                covered += f64::from((row.interval.0..row.interval.1).contains(&rate));
                width += (row.interval.1 / row.interval.0).ln();
                rows += 1.0;
            }
        }
    }
    // Counting only one row for each arm and world as independent, the standard error is 0.024.
    assert!(covered / rows > 0.95 - 3.0 * 0.024, "{}", covered / rows);
    // Knowing nothing of the context would take a width of 2.4.
    assert!(width / rows < 2.0, "{}", width / rows);
}

#[test]
fn intervals_narrow_with_the_results_though_a_feature_is_useless() {
    let (mut bandit, mut rng) = (bandit(2), rng());
    let context = |value: usize| Context::new().category("useless", value);
    for (value, arm) in (0..5).flat_map(|value| [(value, 0), (value, 1)]) {
        let successes = (0..100_000).filter(|_| rng.random_bool(0.05)).count() as u64;
        bandit
            .record_plays(&context(value), arm, successes, 100_000)
            .unwrap();
    }
    // One value's results alone would give this width.
    let alone = 2.0 * 1.96 * f64::sqrt(0.05 * 0.95 / 100_000.0);
    for row in bandit.report(&context(0)).unwrap().arms {
        assert!(row.interval.1 - row.interval.0 < 1.5 * alone, "{row:?}");
    }
}

/// For a second arm that leads by six standard errors or more, which leaves four to spare.
#[track_caller]
fn assert_is_sure(bandit: &ContextualBandit<usize>, context: &Context) {
    let report = bandit.report(context).unwrap();
    assert!(report.arms[1].prob_best > 0.95, "{report}");
}

#[test]
fn a_useless_id_or_tag_leaves_a_clear_winner_clear() {
    for values in [200, 2_000, usize::MAX] {
        let (mut bandit, mut rng) = (bandit(2), rng());
        let country = |play: usize| Context::new().category("country", play % 3);
        for play in 0..6_000 {
            let context = country(play).category("user", rng.random_range(0..values));
            let context = context.tags("seen", [(); 4].map(|()| rng.random_range(0..1_000)));
            bandit
                .update(&context, play % 2, rng.random_bool([0.1, 0.2][play % 2]))
                .unwrap();
        }
        assert_is_sure(&bandit, &country(0));
    }
}

#[test]
fn results_that_have_faded_leave_a_clear_winner_clear() {
    let builder = ContextualBandit::builder(0..2).half_life(1_000);
    let (mut bandit, mut rng) = (builder.build().unwrap(), rng());
    for play in 0..5_500 {
        let rates = if play < 2_000 { [0.8, 0.1] } else { [0.1, 0.3] };
        let context = Context::new().number("x", rng.random::<f64>());
        bandit
            .update(&context, play % 2, rng.random_bool(rates[play % 2]))
            .unwrap();
    }
    assert_is_sure(&bandit, &Context::new().number("x", 0.5));
}

#[test]
fn a_report_agrees_with_itself() {
    let (bandit, context) = trained();
    let report = bandit.report(&context).unwrap();
    assert_eq!(report.arms.iter().map(|row| row.plays).sum::<u64>(), 2_000);
    assert!((report.arms.iter().map(|row| row.prob_best).sum::<f64>() - 1.0).abs() < 1e-9);

    for row in &report.arms {
        assert!(row.interval.0 < row.rate && row.rate < row.interval.1);
        assert!(row.expected_loss > 0.0, "{row:?}");
    }
    assert_eq!(report.to_string().lines().count(), 1 + ARMS);
}

#[test]
fn a_leader_that_may_not_be_the_best_has_an_expected_loss() {
    let (mut bandit, context) = (bandit(3), Context::new());
    bandit.record(&context, 0, 30, 0).unwrap();
    bandit.record(&context, 1, 0, 30).unwrap();
    let leader = &bandit.report(&context).unwrap().arms[0];
    assert!(
        leader.prob_best < 0.99 && leader.expected_loss > 1e-3,
        "{leader:?}"
    );
}

#[test]
fn a_value_never_seen_has_a_wider_interval() {
    let mut bandit = bandit(2);
    let context = |city: usize| Context::new().category("city", city);
    for play in 0..8_000 {
        bandit
            .update(&context(play % 4), play / 4 % 2, play / 8 % 5 <= play % 4)
            .unwrap();
    }
    let width = |city| {
        let (low, high) = bandit.report(&context(city)).unwrap().arms[0].interval;
        high - low
    };
    assert!(width(9) > 2.0 * width(1));
}

#[test]
fn amounts_are_reported_in_the_users_units() {
    let builder =
        ContextualBandit::builder(["east", "west"]).scale(RewardScale::new(500, 0).unwrap());
    let (mut bandit, mut rng) = (builder.build().unwrap(), rng());
    let context = |far: bool| Context::new().category("far", far);
    for play in 0..4_000 {
        let (far, route) = (play % 2 == 0, ["east", "west"][play / 2 % 2]);
        let mean = if route == "west" {
            120.0
        } else if far {
            180.0
        } else {
            80.0
        };
        bandit
            .update(&context(far), route, mean + rng.random_range(-30.0..30.0))
            .unwrap();
    }
    let report = bandit.report(&context(false)).unwrap();
    assert_eq!(report.leader().unwrap().arm, "east");
    // The standard error of each mean is 0.55 ms.
    let (low, high) = report.arms[0].interval;
    assert!(
        (report.arms[0].rate - 80.0).abs() < 2.5 && low < high && high - low < 8.0,
        "{report}"
    );
    assert!(
        (report.arms[1].expected_loss - 40.0).abs() < 3.5,
        "{report}"
    );
    // West is usually best, and east saves 40 ms on half of the requests.
    let influence = &bandit.influences()[0];
    assert!(
        (influence.gain - 20.0).abs() < 2.0 && (influence.changes_best - 0.5).abs() < 1e-9,
        "{influence:?}"
    );
}

#[test]
fn an_id_that_never_returns_has_no_influence() {
    let mut bandit = bandit(2);
    for play in 0..2_000 {
        let context = Context::new()
            .category("side", play % 2)
            .category("user", play);
        let arm = bandit.select(&context).unwrap();
        bandit
            .update(&context, arm, arm == play % 2 && play % 3 > 0)
            .unwrap();
    }
    let user = &bandit.influences()[1];
    assert_eq!(
        (&*user.feature, user.changes_best, user.gain),
        ("user", 0.0, 0.0)
    );
}

#[test]
fn a_feature_that_moves_all_arms_alike_has_no_influence() {
    let (mut bandit, mut rng) = (bandit(2), rng());
    for _ in 0..20_000 {
        let (busy, age): (bool, f64) = (rng.random(), rng.random_range(0.0..100.0));
        let context = Context::new()
            .category("busy", busy)
            .number("age", age)
            .number("noise", rng.random::<f64>());
        let arm = bandit.select(&context).unwrap();
        let rate = [0.3, 0.08 + age / 250.0][arm] * if busy { 0.5 } else { 1.0 };
        bandit.update(&context, arm, rng.random_bool(rate)).unwrap();
    }
    let influences = bandit.influences();
    assert_eq!(influences[0].feature, "age");
    assert!(influences[0].changes_best > 0.3, "{influences:?}");
    assert!(
        influences[1].gain < 0.1 * influences[0].gain,
        "{influences:?}"
    );
}
