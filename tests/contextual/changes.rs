//! Outages, change detection, and the shared form with its load.

use std::collections::VecDeque;

use multiarm::RewardScale;
use multiarm::contextual::{Context, ContextualBandit};
use multiarm::rand::RngExt;

use crate::page::{ARMS, Page};
use crate::{assert_binomial, bandit, rates, rng};

fn region(play: usize) -> Context {
    Context::new().category("region", play % 4)
}

/// Routes at .97 and .90, of which the first is down for 10,000 of 110,000 plays. Returns the plays
/// sent to it while it was down, those sent to the other afterwards, and its successes and plays in
/// the first region.
fn outage(bandit: &mut ContextualBandit<usize>) -> [u32; 4] {
    let (mut rng, mut counts) = (rng(), [0; 4]);
    for play in 0..110_000 {
        let arm = bandit.select(&region(play)).unwrap();
        let is_down = arm == 0 && (50_000..60_000).contains(&play);
        let success = !is_down && rng.random_bool([0.97, 0.90][arm]);
        bandit.update(&region(play), arm, success).unwrap();
        let is_counted = arm == 0 && play % 4 == 0;
        let events = [
            is_down,
            arm == 1 && play >= 60_000,
            is_counted && success,
            is_counted,
        ];
        counts = [0, 1, 2, 3].map(|place| counts[place] + u32::from(events[place]));
    }
    counts
}

#[test]
fn by_default_an_arm_that_was_down_has_its_pooled_rate() {
    let mut bandit = bandit(2);
    let [.., successes, plays] = outage(&mut bandit);
    let row = &bandit.report(&region(0)).unwrap().arms[0];
    let pooled = f64::from(successes) / f64::from(plays);
    assert!(
        row.interval.0 < pooled && pooled < row.interval.1,
        "{pooled}: {row:?}"
    );
}

#[test]
fn with_detection_traffic_leaves_an_arm_that_is_down_and_comes_back() {
    let mut bandit = ContextualBandit::builder(0..2)
        .detect_changes()
        .seed(1)
        .build()
        .unwrap();
    let [sent, away, ..] = outage(&mut bandit);
    // Probes alone take about 100, and each play away loses 0.07.
    assert!(sent < 200 && away < 600, "{sent} {away}");
    let row = &bandit.report(&region(0)).unwrap().arms[0];
    assert!(
        row.change.is_some() && (row.rate - 0.97).abs() < 0.005,
        "{row:?}"
    );
}

#[test]
fn a_shift_in_the_visitors_is_no_change_in_an_arm() {
    let mut bandit = ContextualBandit::builder(0..1)
        .detect_changes()
        .seed(1)
        .build()
        .unwrap();
    let mut rng = rng();
    for play in 0..30_000 {
        let is_keen = rng.random_bool(if play < 20_000 { 0.5 } else { 0.05 });
        let context = Context::new().category("keen", is_keen);
        bandit.select(&context).unwrap();
        bandit
            .update(
                &context,
                0,
                rng.random_bool(if is_keen { 0.6 } else { 0.1 }),
            )
            .unwrap();
    }
    assert_eq!(bandit.report(&Context::new()).unwrap().arms[0].change, None);
}

#[test]
fn a_probe_has_its_true_probability() {
    let mut bandit = ContextualBandit::builder(0..2)
        .detect_changes()
        .floor(0.02)
        .seed(1)
        .build()
        .unwrap();
    let (mut rng, mut chosen, mut expected) = (rng(), 0, 0.0);
    for play in 0..22_000 {
        let chances = bandit.probabilities(&region(play)).unwrap();
        let decision = bandit.decide(&region(play)).unwrap();
        assert_eq!(decision.probability, chances[decision.arm].1);
        let is_down = decision.arm == 0 && play >= 2_000;
        let success = !is_down && rng.random_bool([0.97, 0.5][decision.arm]);
        bandit.update(&region(play), decision.arm, success).unwrap();
        chosen += u32::from(is_down);
        expected += chances[0].1 * f64::from(play >= 2_000);
    }
    assert_binomial(chosen, 20_000, expected / 20_000.0);
}

#[test]
fn plays_keep_their_contexts_across_threads() {
    let shared = bandit(ARMS).share();
    std::thread::scope(|scope| {
        for _ in 0..2 {
            scope.spawn(|| {
                let mut page = Page::new(1);
                for _ in 0..2_000 {
                    let visitor = page.visitor();
                    let play = shared.play(&visitor.context).unwrap();
                    let clicked = visitor.luck < visitor.rates[*play.arm()];
                    play.finish(clicked).unwrap();
                }
            });
        }
    });
    let bandit = shared.lock();
    let report = bandit.report(&Context::new()).unwrap();
    assert_eq!(report.arms.iter().map(|row| row.plays).sum::<u64>(), 4_000);
    assert!(
        bandit
            .influences()
            .iter()
            .any(|each| each.feature == "country")
    );
}

#[test]
fn a_dropped_play_fails_in_its_context_and_a_refused_one_is_cancelled() {
    let shared = bandit(2).share();
    for play in 0..400 {
        let started = shared.play_among(&region(play % 2), [0]).unwrap();
        if play % 2 == 0 {
            started.finish(true).unwrap();
        }
    }
    shared
        .play_among(&region(0), [1])
        .unwrap()
        .finish(7)
        .unwrap_err();
    shared.decide_among(&region(0), [1]).unwrap().arm.cancel();
    let bandit = shared.lock();
    assert!(rates(&bandit, &region(0))[0] > 0.9 && rates(&bandit, &region(1))[0] < 0.1);
    assert_eq!(
        (
            bandit.in_flight(1),
            bandit.report(&region(0)).unwrap().arms[1].plays
        ),
        (Some(0), 0)
    );
}

#[test]
fn traffic_leaves_an_arm_that_hangs() {
    let (shared, mut rng, mut hung) = (bandit(2).share(), rng(), Vec::new());
    for play in 0..10_000 {
        let started = shared.play(&region(play)).unwrap();
        if *started.arm() == 0 && play >= 5_000 {
            hung.push(started);
        } else {
            let success = rng.random_bool([0.97, 0.8][*started.arm()]);
            started.finish(success).unwrap();
        }
    }
    assert!(hung.len() < 500, "{}", hung.len());
}

#[test]
fn load_is_spread_over_arms_that_slow_down_under_it() {
    let builder = ContextualBandit::builder(0..3).scale(RewardScale::new(10_000, 0).unwrap());
    let (shared, mut rng) = (builder.seed(1).build().unwrap().share(), rng());
    let (mut open, mut loads, mut total) = (VecDeque::new(), [0_u32; 3], 0.0);
    for play in 0..10_000 {
        let started = shared.play(&region(play)).unwrap();
        let arm = *started.arm();
        loads[arm] += 1;
        // Each has 16 slots, and a queue beyond them.
        let latency = [900.0, 1_000.0, 1_100.0][arm] * f64::from(loads[arm].max(16)) / 16.0;
        total += latency / 10_000.0;
        open.push_back((started, latency * rng.random_range(0.7..1.3)));
        if open.len() == 60 {
            let (oldest, latency) = open.swap_remove_front(rng.random_range(0..20)).unwrap();
            loads[*oldest.arm()] -= 1;
            oldest.finish(latency).unwrap();
        }
    }
    // An even split takes 1,250, and one arm alone at least 3,375.
    assert!(total < 1_400.0, "{total}");
}
