//! Excluded times, and the other gaps in an experiment.

use multiarm::experiment::{Experiment, Verdict, Waiting};

use crate::checkout::{Checkout, Incident};
use crate::support::*;

const BROKEN: [(&str, f64); 2] = [("old", 0.1), ("new", 0.0)];
const MENDED: [(&str, f64); 2] = [("old", 0.1), ("new", 0.15)];

#[test]
fn a_time_long_past_leaves_the_weights_and_the_verdict_on_every_replica() {
    let world = World::new();
    let open = || controlled().open(world.store.clone()).unwrap();
    let (experiment, other) = (open(), open());
    let incident = world.now()..world.now() + PERIOD;
    traffic(&experiment, 100_000, &BROKEN);
    world.settle(&experiment);
    traffic(&experiment, 60_000, &MENDED);
    world.run(&experiment, 10 * DAY);
    other.sync().unwrap();
    assert_eq!(other.report().verdict(), Verdict::Winner("old".into()));
    let counts = totals(&other);

    experiment.exclude(incident.clone()).unwrap();
    experiment.exclude(incident.clone()).unwrap();
    other.sync().unwrap();
    let report = experiment.report();
    assert_eq!(report.verdict(), Verdict::Winner("new".into()));
    assert_eq!(report.excluded(), [incident]);
    assert!(report.summary().contains("are excluded"));
    let new = report.arm("new").unwrap();
    assert!(
        (new.rate.unwrap() - 0.15).abs() < 0.001 && new.share > 0.9,
        "{report}"
    );
    assert_eq!(totals(&experiment), counts);
    assert_eq!(other.report(), report);
    assert_eq!(open().report(), report);
    let excluded = other
        .history()
        .unwrap()
        .into_iter()
        .map(|slot| slot.excluded);
    assert!(excluded.eq([true, false]));
}

#[test]
fn a_finished_verdict_goes_with_the_time_that_it_rested_on() {
    let world = World::new();
    let experiment = controlled().open(world.store.clone()).unwrap();
    let start = world.now();
    traffic(&experiment, 10_000, &BROKEN);
    world.settle(&experiment);
    experiment.finish("old").unwrap();
    experiment.exclude(start - DAY..start).unwrap();
    assert_eq!(experiment.report().verdict(), Verdict::Winner("old".into()));
    experiment.exclude(start..world.now()).unwrap();
    assert_eq!(experiment.report().waiting_for(), Some(&Waiting::Finished));
}

#[test]
fn a_verdict_waits_for_a_cycles_length_of_time_that_counts() {
    let pause = |experiment: &Experiment, _: &World| experiment.pause();
    let exclude = |experiment: &Experiment, world: &World| {
        experiment.exclude(world.now()..world.now() + 23 * HOUR)
    };
    for gap in [pause, exclude] {
        let world = World::new();
        let experiment = controlled().cycle(DAY).open(world.store.clone()).unwrap();
        traffic(&experiment, 20_000, &BROKEN);
        world.run(&experiment, HOUR);
        gap(&experiment, &world).unwrap();
        world.run(&experiment, 23 * HOUR);
        experiment.resume().unwrap();
        traffic(&experiment, 20_000, &BROKEN);
        world.run(&experiment, 12 * HOUR);
        let report = experiment.report();
        let Some(&Waiting::WholeCycle { remaining }) = report.waiting_for() else {
            panic!("{report}");
        };
        world.pass(remaining);
        experiment.sync().unwrap();
        assert_eq!(experiment.report().verdict(), Verdict::Winner("old".into()));
        assert!(12 * HOUR < remaining && remaining < 13 * HOUR);
    }
}

#[test]
fn an_incident_that_is_excluded_or_paused_names_no_wrong_winner() {
    for incident in [Incident::Ignored, Incident::Excluded, Incident::Paused] {
        let world = Checkout {
            incident: Some(incident),
            days: 30,
            ends_at_verdict: true,
            period: HOUR,
            ..Checkout::new(&[0.03, 0.033], &[0.0; 2])
        };
        for seed in 0..5 {
            let (named, _) = world.run(seed).unwrap().first.unwrap();
            assert_eq!(named, usize::from(incident != Incident::Ignored));
        }
    }
}
