//! What the report and the history say.

use std::time::{Duration, UNIX_EPOCH};

use multiarm::experiment::{Experiment, SlotPart, Verdict, Waiting};

use crate::support::*;

const CLEAR_WINNER: [(&str, f64); 3] = [("a", 0.1), ("b", 0.05), ("c", 0.02)];

/// Runs `days` days of traffic, and then long enough for the last of them to count.
fn run_days(world: &World, experiment: &Experiment, days: u32) {
    for _ in 0..days {
        traffic(experiment, 20_000, &CLEAR_WINNER);
        world.pass(DAY);
        experiment.sync().unwrap();
    }
    world.settle(experiment);
}

#[test]
fn lifts_are_against_the_control() {
    let world = World::new();
    let builder = builder(&["a", "b", "c"]).control("b");
    let experiment = builder.open(world.store.clone()).unwrap();
    traffic(&experiment, 300_000, &CLEAR_WINNER);
    world.settle(&experiment);
    let report = experiment.report();
    assert_eq!(
        report.baseline().map(|arm| (&*arm.name, arm.lift)),
        Some(("b", None))
    );
    for (arm, truth) in [("a", 1.0), ("c", -0.6)] {
        let lift = report.arm(arm).unwrap().lift.unwrap();
        assert!(
            lift.low < lift.estimate && lift.estimate < lift.high,
            "{lift}"
        );
        // The traffic converts at exactly the rates, so only the split of the views is random.
        assert!(
            ((1.0 + lift.estimate) / (1.0 + truth) - 1.0).abs() < 0.02,
            "{lift}"
        );
    }
    let lead = report.lead().unwrap();
    assert_eq!((&*lead.over, Some(lead.lift)), ("b", report.arms()[0].lift));
}

#[test]
fn the_first_winner_comes_with_bounds_that_visibly_exclude_zero() {
    for seed in 0..20 {
        let world = World::new();
        let experiment = builder(&["a", "b"])
            .seed(seed)
            .open(world.store.clone())
            .unwrap();
        while !matches!(experiment.report().verdict(), Verdict::Winner(_)) {
            traffic(&experiment, 100, &[("a", 0.3), ("b", 0.24)]);
            world.settle(&experiment);
        }
        let report = experiment.report();
        assert!(report.lead().unwrap().lift.low > 0.0);
        let text = report.arm("b").unwrap().lift.unwrap().to_string();
        let (_, high) = text.trim_end_matches("%)").split_once(" to ").unwrap();
        assert!(high.parse::<f64>().unwrap() < 0.0, "{text}");
    }
}

#[test]
fn the_report_says_who_won_by_how_much_how_surely_and_over_what_time() {
    let world = World::new();
    let experiment = builder(&["a", "b", "c"])
        .cycle(DAY)
        .open(world.store.clone())
        .unwrap();
    run_days(&world, &experiment, 2);
    assert_eq!(
        experiment.report().to_string(),
        "arm   views  conversions  late    rate  share                 lift\n\
         a    25,996        2,600     0  10.00%  96.7%               leader\n\
         b     6,941          348     0   5.01%   1.7%  -50% (-62% to -34%)\n\
         c     7,063          141     0   2.00%   1.7%  -80% (-88% to -69%)\n\
         \"a\" is the winner, at 95% confidence.\n\
         It earned 100% more conversions for each view than \"b\" (+51% to +161%).\n\
         That counts conversions within 10 min of a view.\n\
         This rests on 2 days, from Tue, 14 Nov 2023 22:13:20 GMT to Thu, 16 Nov 2023 22:13:20 GMT.\n\
         That is less than a week, and other days may differ."
    );
}

#[test]
fn the_span_is_the_whole_cycles_and_names_a_newcomers_part() {
    let world = World::new();
    let experiment = builder(&["a", "b"])
        .cycle(DAY)
        .open(world.store.clone())
        .unwrap();
    run_days(&world, &experiment, 1);
    experiment.add_arm("c").unwrap();
    run_days(&world, &experiment, 6);

    let report = experiment.report();
    let (span, launch) = (
        report.span().unwrap(),
        UNIX_EPOCH + Duration::from_secs(1_700_000_000),
    );
    assert_eq!(
        [span.start, span.all_arms_from, span.end],
        [0, 2, 7].map(|days| launch + days * DAY)
    );
    assert!(
        report
            .summary()
            .ends_with("The newest arm counts only from Thu, 16 Nov 2023 22:13:20 GMT.")
    );

    run_days(&world, &experiment, 1);
    assert!(
        experiment
            .report()
            .summary()
            .ends_with("count more often than others.")
    );
}

/// Over a week each arm converts 10%, but a does better on five of the days.
#[test]
fn an_arm_that_is_better_on_some_days_wins_only_for_those_days() {
    let summaries = |cycle| {
        let world = World::new();
        let builder = builder(&["a", "b"]).cycle(cycle).explore(1.0).margin(0.0);
        let experiment = builder.open(world.store.clone()).unwrap();
        [0.13, 0.13, 0.13, 0.13, 0.025, 0.025, 0.13].map(|rate| {
            traffic(&experiment, 10_000, &[("a", rate), ("b", 0.1)]);
            world.run(&experiment, DAY);
            world.settle(&experiment);
            experiment.report().summary()
        })
    };
    let daily = summaries(DAY);
    for words in [
        "\"a\" is the winner",
        "3 days, from Tue, 14 Nov 2023 22:13:20 GMT to Fri, 17 Nov 2023 22:13:20 GMT",
        "other days may differ",
    ] {
        assert!(daily[2].contains(words), "{}", daily[2]);
    }
    for summary in summaries(7 * DAY).iter().chain([&daily[6]]) {
        assert!(summary.starts_with("no verdict yet"), "{summary}");
    }
}

#[test]
fn finishing_keeps_the_verdict_and_its_figures() {
    let world = World::new();
    let experiment = world.open(&["a", "b", "c"]);
    traffic(&experiment, 20_000, &CLEAR_WINNER);
    world.settle(&experiment);
    // These views are still open at the finish, and would undo the verdict if they counted.
    traffic(&experiment, 100_000, &[("a", 0.0), ("b", 0.9), ("c", 0.9)]);
    experiment.sync().unwrap();
    let before = experiment.report();
    experiment.finish("a").unwrap();
    world.pass(30 * DAY);
    experiment.sync().unwrap();

    for report in [experiment.report(), world.open(&["a"]).report()] {
        assert_eq!(report.verdict(), Verdict::Winner("a".into()));
        assert_eq!(
            (report.lead(), report.span()),
            (before.lead(), before.span())
        );
        assert_eq!(report.finished().map(|arm| arm.share), Some(1.0));
        assert!(report.summary().ends_with("\"a\" gets all the traffic."));
    }
}

#[test]
fn finishing_in_the_first_cycle_never_gives_a_verdict() {
    let world = World::new();
    let experiment = builder(&["a", "b"])
        .cycle(DAY)
        .open(world.store.clone())
        .unwrap();
    traffic(&experiment, 20_000, &CLEAR_WINNER);
    world.settle(&experiment);
    experiment.finish("a").unwrap();
    world.pass(3 * DAY);
    experiment.sync().unwrap();
    assert_eq!(experiment.report().waiting_for(), Some(&Waiting::Finished));
}

/// The recipe of the guide, for arm 1 against arm 0.
#[test]
fn the_history_is_enough_to_redo_a_lift() {
    let world = World::new();
    let experiment = world.open(&["a", "b", "c"]);
    for _ in 0..100 {
        traffic(&experiment, 300, &CLEAR_WINNER);
        world.settle(&experiment);
    }
    let (history, mut sums) = (experiment.history().unwrap(), [0.0; 2]);
    for slot in &history {
        assert!((slot.weights.iter().sum::<f64>() - 1.0).abs() < 1e-9);
        for parts in slot.parts.chunk_by(|a, b| a.period == b.period) {
            let [a, b, _]: &[SlotPart; 3] = parts.try_into().unwrap();
            let scale = a.floor * b.floor / (a.floor + b.floor);
            sums[0] += scale * a.conversions as f64 / a.weight;
            sums[1] += scale * b.conversions as f64 / b.weight;
        }
    }
    assert_eq!(history.len(), 100);
    assert!(history[0].weights[0] < 0.34 && history[99].weights[0] > 0.9);
    let lift = experiment.report().arm("b").unwrap().lift.unwrap();
    assert!((sums[1] / sums[0] - 1.0 - lift.estimate).abs() < 1e-12);
}

#[test]
fn the_table_is_aligned_and_names_stay_on_their_line() {
    let world = World::new();
    let experiment = world.open(&["first\nline"]);
    traffic(&experiment, 1_000, &[("first\nline", 0.03)]);
    world.settle(&experiment);
    experiment.add_arm("b").unwrap();
    assert_eq!(
        experiment.report().to_string(),
        "arm          views  conversions  late   rate  share    lift\n\
         first\\nline  1,000           30     0  3.00%  50.0%  leader\n\
         b                0            0     0      -  50.0%       -\n\
         no verdict yet: waiting for the first results for every arm, due in 20 min"
    );
}

#[test]
fn the_table_for_values_has_true_revenue_and_the_part_above_the_cap() {
    let world = World::new();
    let builder = builder(&["a"]).values(1_000.0).control("a");
    let experiment = builder.open(world.store.clone()).unwrap();
    for total in [1_250.5, 19.99, 0.0] {
        experiment
            .convert_value(&experiment.assign().ticket(), total)
            .unwrap();
    }
    world.settle(&experiment);
    assert_eq!(
        experiment.report().to_string(),
        "arm  views  conversions  late     value  above cap  per view   share     lift\n\
         a        3            2     0  1,270.49     250.50    340.00  100.0%  control\n\
         no verdict yet: waiting for a second active arm"
    );
}

#[cfg(feature = "serde")]
#[test]
fn a_report_serializes() {
    let report = serde_json::to_value(World::new().open(&["a"]).report()).unwrap();
    let arm = serde_json::json!({
        "name": "a", "retired": false, "stopped": false,
        "overdue": 0, "overdue_value": 0.0, "guardrails": [],
        "views": 0, "conversions": 0, "late": 0,
        "value": 0.0, "above_cap": 0.0, "late_value": 0.0, "share": 1.0, "rate": null, "lift": null,
    });
    let expected = serde_json::json!({
        "arms": [arm], "leader": null, "control": null, "finished": null,
        "paused": false, "exposure": 1.0, "excluded": [],

        "verdict": "Continue", "waiting": "SecondArm", "lead": null, "span": null,
        "alpha": 0.05, "margin": 0.05, "window": { "secs": 600, "nanos": 0 }, "cap": null,
    });
    assert_eq!(report, expected);
}
