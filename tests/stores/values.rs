//! Conversions with values, on each store.

use multiarm::experiment::store::Cursor;
use multiarm::experiment::{Conversion, Experiment, MAX_VALUE, MemoryStore, Store};
use multiarm::rand::seq::SliceRandom;
use multiarm::rand::{RngExt, SeedableRng};
use multiarm::{Error, Generator};

use crate::clocks::Skewed;
use crate::support::*;

on_every_store!(
    the_largest_total_counts_once_in_any_order_and_as_in_memory,
    what_is_added_after_the_window_stays_out_of_the_value,
    bad_values_and_the_wrong_call_count_nothing,
);

fn priced(name: &str, store: impl Store) -> Experiment {
    let builder = Experiment::builder(name, ["a"]).values(99.99).manual_sync();
    builder.open(store).unwrap()
}

/// Sends three totals in cents for each of 300 views, in an order that `seed` picks, to three
/// replicas. Returns the stored totals, and the sum of each view's largest.
fn play(store: impl Store + Clone, seed: u64) -> ([u64; 9], u64) {
    let name = seed.to_string();
    let replicas = [(); 3].map(|()| priced(&name, store.clone()));
    let (mut amounts, mut order) = (Generator::seed_from_u64(0), Generator::seed_from_u64(seed));
    let (mut sends, mut cents) = (Vec::new(), 0);
    for _ in 0..300 {
        let ticket = replicas[0].assign().ticket();
        let totals = [(); 3].map(|()| amounts.random_range(0..15_000_u64));
        cents += totals.iter().max().unwrap();
        sends.extend(totals.map(|total| (ticket.clone(), total as f64 / 100.0)));
    }
    sends.shuffle(&mut order);
    for (ticket, total) in sends {
        let replica = &replicas[order.random_range(0..3)];
        assert_eq!(
            replica.convert_value(&ticket, total),
            Ok(Conversion::Accepted)
        );
        if order.random_bool(0.02) {
            replica.sync().unwrap();
        }
    }
    replicas
        .into_iter()
        .for_each(|replica| replica.close().unwrap());
    let report = priced(&name, store.clone()).report();
    assert_eq!(report.arms()[0].value, cents as f64 / 100.0);
    let cells = store.read(&name, Cursor::default()).unwrap().cells;
    (cells[0].1.to_array(), cents)
}

fn the_largest_total_counts_once_in_any_order_and_as_in_memory(backend: &Backend) {
    let (totals, cents) = play(MemoryStore::new(), 1);
    assert_eq!(totals[..4], [300, 300, 0, cents * 10_000]);
    for seed in 2..5 {
        assert_eq!(play(backend.store.clone(), seed).0, totals);
    }
}

fn what_is_added_after_the_window_stays_out_of_the_value(backend: &Backend) {
    let store = Skewed::new(backend.store.clone());
    let experiment = priced("test", store.clone());
    let [prompt, tardy] = [(); 2].map(|()| experiment.assign().ticket());
    experiment.convert_value(&prompt, 50.0).unwrap();
    store.run(&experiment, 2);
    for ticket in [prompt, tardy] {
        assert_eq!(
            experiment.convert_value(&ticket, 80.0),
            Ok(Conversion::Late)
        );
    }
    experiment.sync().unwrap();
    let (_, counts) = store.read("test", Cursor::default()).unwrap().cells[0];
    assert_eq!(
        (
            counts.conversions,
            counts.late,
            counts.value,
            counts.full_value
        ),
        (1, 1, 50_000_000, 160_000_000)
    );
}

fn bad_values_and_the_wrong_call_count_nothing(backend: &Backend) {
    let (priced, plain) = (
        priced("priced", backend.store.clone()),
        open(backend.store.clone()),
    );
    let ticket = priced.assign().ticket();
    for total in [-0.01, f64::NAN, f64::INFINITY, MAX_VALUE.next_up()] {
        let message = priced
            .convert_value(&ticket, total)
            .unwrap_err()
            .to_string();
        assert!(
            message.ends_with("it must be from 0 to 9000000000"),
            "{message}"
        );
    }
    assert_eq!(
        priced.convert(&ticket),
        Err(Error::MixedConversions { has_values: true })
    );
    assert_eq!(
        plain.convert_value(&plain.assign().ticket(), 1.0),
        Err(Error::MixedConversions { has_values: false })
    );
    for experiment in [&priced, &plain] {
        experiment.sync().unwrap();
        assert_eq!(totals(experiment), (1, 0));
    }
    priced.convert_value(&ticket, MAX_VALUE).unwrap();
    priced.sync().unwrap();
    assert_eq!(priced.report().arms()[0].value, MAX_VALUE);
}
