use std::time::Duration;

use multiarm::Error;
use multiarm::experiment::{Experiment, ExperimentBuilder};

use crate::scenario::{Drift, PERIOD, PERIODS_A_DAY, Scenario};
use crate::support::DAY;

/// With 400 runs and a plan of at least as many, each ratio has a standard error of under 5%.
#[test]
fn a_plan_agrees_with_full_runs() {
    let scenario = Scenario {
        views_a_period: 100,
        periods: 1_000,
        stop: |run| run.verdict.is_some(),
        ..Scenario::new(&[0.1, 0.15, 0.2], Drift::Steady)
    };
    let plan = scenario
        .builder()
        .plan(&scenario.rates, 100 * PERIODS_A_DAY)
        .unwrap();
    let verdict = |seed| scenario.run(seed).unwrap().verdict.unwrap();
    let mut verdicts: Vec<_> = (0..400).map(verdict).collect();
    verdicts.sort_by_key(|verdict| verdict.views);

    let views = |time: Duration| time.div_duration_f64(PERIOD) * 100.0;
    let lost = verdicts.iter().map(|verdict| verdict.lost).sum::<f64>() / 400.0;
    for ratio in [
        views(plan.median) / verdicts[200].views as f64,
        views(plan.percentile_80) / verdicts[320].views as f64,
        plan.lost / lost,
    ] {
        assert!((ratio - 1.0).abs() < 0.15, "{ratio} for {plan:?}");
    }
}

#[test]
fn an_even_split_with_a_clear_winner_takes_one_cycle_and_its_window() {
    let builder = Experiment::builder("test", ["a", "b"]).explore(1.0);
    let plan = builder.plan(&[0.1, 0.3], 24_000).unwrap();
    assert_eq!(plan.median, DAY + Duration::from_secs(3_605));
    assert_eq!(
        plan.to_string(),
        "Half of runs have a verdict within 25 h, and 80% within 25 h.\n\
         Until then the test loses 2,500 conversions, or 33.3% of what the best arm would earn."
    );
}

#[test]
fn a_plan_with_values_goes_by_revenue() {
    let builder = Experiment::builder("test", ["a", "b"])
        .explore(1.0)
        .values(100.0);
    let plan = builder
        .plan_values(&[(0.3, [5.0, 15.0]), (0.1, [40.0, 80.0])], 24_000)
        .unwrap();
    // For 25 hours and 5 seconds, half of the views earn 3 rather than 6.
    assert!((plan.lost - 25_001.4 * 1.5).abs() < 1.0, "{plan:?}");
    assert_eq!(plan.winner_chance, 1.0);
    assert!(plan.to_string().contains("loses 37,502 in value"), "{plan}");
}

#[test]
fn a_plan_says_when_its_verdict_is_only_good_enough() {
    let builder = Experiment::builder("test", ["a", "b"]);
    let plan = builder.plan(&[0.3, 0.3], 1_000_000).unwrap();
    assert!(plan.winner_chance < 0.05);
    assert!(plan.to_string().ends_with("set the margin to 0."), "{plan}");
}

#[test]
fn a_verdict_that_never_comes_is_said_so() {
    let plan = Experiment::builder("test", ["a", "b"])
        .plan(&[0.0, 0.0], 1_000)
        .unwrap();
    assert_eq!(
        (plan.median, plan.lost, plan.lost_share),
        (Duration::MAX, 0.0, 0.0)
    );
    assert!(plan.to_string().starts_with("Most runs reach no verdict"));
}

#[test]
fn bad_input_is_named() {
    let plain = Experiment::builder("test", ["a", "b"]);
    let valued = plain.clone().values(10.0);
    let one_total = |total| [(0.1, [total]), (0.1, [1.0])];
    for (result, cause) in [
        (plain.plan(&[0.1], 100), "the number of rates"),
        (plain.plan(&[0.1, 3.0], 100), "a rate"),
        (plain.plan(&[0.1, f64::NAN], 100), "a rate"),
        (plain.plan(&[0.1, 0.1], 0), "views a day"),
        (plain.plan(&[0.1, 0.1], u64::MAX), "views a day"),
        (plain.clone().explore(2.0).plan(&[0.1, 0.1], 100), "explore"),
        (
            Experiment::builder("test", ["a"]).plan(&[0.1], 100),
            "the number of arms",
        ),
        (plain.plan_values(&one_total(1.0), 100), "the cap"),
        (valued.plan_values(&one_total(-1.0), 100), "a total"),
        (
            valued.plan_values(&one_total(f64::INFINITY), 100),
            "a total",
        ),
        (
            valued.plan_values(&[(0.1, []), (0.1, [])], 100),
            "the number of an arm's totals",
        ),
    ] {
        assert!(
            matches!(result, Err(Error::OutOfRange { name, .. }) if name == cause),
            "{cause}: {result:?}"
        );
    }
}

#[test]
fn a_plan_allows_for_guardrails_and_exposure() {
    let plain = Experiment::builder("test", ["old", "new"]).control("old");
    let plan = |builder: ExperimentBuilder| builder.plan(&[0.03, 0.045], 48_000).unwrap();
    let guarded = || plain.clone().guardrail("refund", 0.5);
    let with_rates = |rates: [f64; 2]| plan(guarded().guardrail_rates("refund", &rates));

    let (quick, rare) = (plan(plain.clone()), with_rates([0.000_5; 2]));
    assert!(quick.median < 2 * DAY && rare.median > 10 * DAY, "{rare}");
    assert!(rare.stop_chance <= 0.05);
    let harmful = with_rates([0.001_5, 0.01]);
    assert!(
        harmful.stop_chance == 1.0 && harmful.percentile_80 < DAY,
        "{harmful}"
    );
    assert!(plan(guarded()).to_string().ends_with("`guardrail_rates`."));
    assert!(plan(plain.clone().exposure(0.01)).median > 10 * DAY);

    let typo = guarded()
        .guardrail_rates("typo", &[0.1; 2])
        .plan(&[0.1; 2], 100);
    assert!(matches!(typo, Err(Error::UnknownGuardrail { .. })));
}
