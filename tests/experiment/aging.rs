//! What an old or idle experiment holds, reads and writes.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

use multiarm::Error;
use multiarm::experiment::store::{Batch, Checkpoint, Cursor, Record};
use multiarm::experiment::{Experiment, Store};

use crate::support::*;

const ARMS: [&str; 4] = ["a", "b", "c", "d"];
const RATES: [(&str, f64); 4] = [("a", 0.1), ("b", 0.1), ("c", 0.08), ("d", 0.05)];

/// An experiment that has had 100 views in each period.
fn aged(periods: u64) -> (World, Experiment) {
    let world = World::new();
    let experiment = builder(&ARMS).cycle(DAY).open(world.store.clone()).unwrap();
    for _ in 0..periods {
        traffic(&experiment, 100, &RATES);
        world.pass(PERIOD);
        experiment.sync().unwrap();
    }
    (world, experiment)
}

fn join(store: impl Store) -> Experiment {
    Experiment::builder("test", ARMS)
        .manual_sync()
        .open(store)
        .unwrap()
}

#[test]
fn an_old_experiment_opens_in_one_small_read_and_has_all_its_history() {
    let (world, running) = aged(3_000);
    let link = world.link();
    let mut opened = None;
    let memory = allocation_counter::measure(|| opened = Some(join(Arc::clone(&link))));
    let opened = opened.unwrap();
    assert!(memory.bytes_current < 300_000, "{memory:?}");
    assert_eq!(link.calls.load(SeqCst), 1);
    assert!(link.items_read.load(SeqCst) < 50);

    assert_eq!(opened.report(), running.report());
    let history = opened.history().unwrap();
    assert_eq!(history.len(), 3_000);
    assert!(
        history
            .iter()
            .all(|slot| slot.views.iter().sum::<u64>() == 100)
    );

    link.down.store(true, SeqCst);
    assert!(matches!(opened.history(), Err(Error::Store { .. })));
}

#[test]
fn a_checkpoint_that_is_damaged_or_of_another_version_is_passed_over() {
    let (world, running) = aged(400);
    let first = world.store.read("test", Cursor::default()).unwrap();
    let sound = first.checkpoint.unwrap();
    let last_record = first.records.last().unwrap();
    let length = sound.state.0.len();
    for (sequence, place) in (1..).zip([0, 1, 100, length / 2, length - 1]) {
        let mut state = sound.state.0.clone();
        state[place] ^= 1;
        let batch = Batch {
            sequence,
            last_record: last_record.clone(),
            checkpoint: Some(Checkpoint {
                cursor: sound.cursor,
                state: Record(state),
            }),
            ..Batch::default()
        };
        world.store.apply("test", first.next, &batch).unwrap();
        assert_eq!(join(world.store.clone()).report(), running.report());

        // That replica has stored a sound one again.
        let link = world.link();
        join(Arc::clone(&link));
        assert_eq!(link.calls.load(SeqCst), 1);
    }
}

#[test]
fn an_idle_experiment_frees_its_tickets_and_then_writes_nothing() {
    let world = World::new();
    let experiment = world.open(&["a"]);
    let held = allocation_counter::measure(|| {
        traffic(&experiment, 50_000, &[("a", 1.0)]);
        experiment.sync().unwrap();
        world.run(&experiment, 2 * DAY);
    });
    assert!(held.bytes_current < 50_000, "{held:?}");

    let head = || world.store.read("test", Cursor::default()).unwrap().next;
    let before = head();
    world.run(&experiment, 60 * DAY);
    assert_eq!(head(), before);

    traffic(&experiment, 10, &[("a", 1.0)]);
    experiment.sync().unwrap();
    assert_eq!(totals(&world.open(&["a"])), (50_010, 50_010, 0));
}

#[test]
fn recent_views_count_even_if_the_others_have_dropped_their_period() {
    let (world, running) = aged(400);
    // A replica with no thread to tell it of periods, whose clock has run on by itself.
    let whole = Cursor {
        id: 1,
        ..Cursor::default()
    };
    let all = world.store.read("test", whole).unwrap();
    let (mut cell, _) = *all.cells.last().unwrap();
    cell.period = 1;
    let batch = Batch {
        sequence: 1,
        last_record: all.records.last().unwrap().clone(),
        additions: vec![(cell, multiarm::store::Counts::of_views(7))],
        ..Batch::default()
    };
    world.store.apply("test", all.next, &batch).unwrap();
    running.sync().unwrap();
    assert_eq!(totals(&running).0, 40_007);
    assert_eq!(join(world.store.clone()).report(), running.report());
}
