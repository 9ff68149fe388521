use std::time::Duration;

use multiarm::experiment::store::{Cursor, Record};
use multiarm::experiment::{Experiment, ExperimentBuilder, MemoryStore, Store};
use multiarm::{Error, Prior};

use crate::support::*;

/// Returns the message of a refusal that left the store empty.
fn refusal(builder: ExperimentBuilder) -> String {
    let store = MemoryStore::new();
    let error = builder.open(store.clone()).unwrap_err();
    assert!(
        store
            .read("test", Cursor::default())
            .unwrap()
            .records
            .is_empty()
    );
    error.to_string()
}

#[test]
fn bad_settings_are_refused_by_name() {
    let base = || builder(&["a", "b"]);
    for (name, builder) in [
        ("period", base().period(Duration::ZERO)),
        ("period", base().period(Duration::from_micros(999))),
        ("period", base().period(Duration::MAX)),
        ("window", base().window(Duration::ZERO)),
        ("window", base().window(Duration::MAX)),
        ("cycle", base().cycle(Duration::from_nanos(1))),
        ("half_life", base().half_life(Duration::ZERO)),
        ("explore", base().explore(0.04)),
        ("explore", base().explore(1.01)),
        ("explore", base().explore(f64::NAN)),
        ("alpha", base().alpha(0.0)),
        ("alpha", base().alpha(0.95)),
        ("margin", base().margin(-0.1)),
        ("margin", base().margin(5.0)),
        ("the cap", base().values(0.0)),
        ("the cap", base().values(f64::INFINITY)),
        ("the cap", base().values(f64::NAN)),
        ("unknown arm \"c\"", base().control("c")),
    ] {
        let message = refusal(builder);
        assert!(message.starts_with(name), "{message}");
    }
}

#[test]
fn bad_names_and_lists_are_refused() {
    let numbered = (0..).map(|arm: u64| arm.to_string());
    assert!(refusal(builder(&[])).contains("no arms"));
    assert!(refusal(builder(&["a", "b", "a"])).contains("\"a\" appears twice"));
    assert!(refusal(builder(&["a", ""])).contains("from 1 to 256"));
    assert!(refusal(builder(&[&"x".repeat(257)])).contains("from 1 to 256"));
    assert!(refusal(Experiment::builder("", ["a"])).contains("from 1 to 256"));
    assert!(refusal(Experiment::builder("test", numbered.clone().take(33))).contains("32 active"));
    assert!(refusal(Experiment::builder("test", numbered)).contains("32 active"));
}

#[test]
fn different_settings_are_all_named() {
    let world = World::new();
    world.open(&["a", "b"]);
    let prior = Prior::new(2.0, 50.0).unwrap();
    let changed = builder(&["a", "typo"])
        .period(DAY)
        .explore(0.3)
        .prior(prior)
        .half_life(DAY)
        .values(9.5)
        .control("a");
    assert_eq!(
        changed.open(world.store.clone()).unwrap_err().to_string(),
        "what is stored under this name differs: period is 600s, not 86400s; half_life is None, not Some(86400s); \
         prior is (1.0, 1.0), not (2.0, 50.0); cap is None, not Some(9.5); \
         control is None, not Some(\"a\"); it has no arm \"typo\", which `add_arm` would add"
    );
}

#[test]
fn unset_settings_take_the_stored_values() {
    let world = World::new();
    builder(&["a", "b"])
        .explore(1.0)
        .open(world.store.clone())
        .unwrap();
    let joined = Experiment::builder("test", ["b"])
        .manual_sync()
        .open(world.store.clone())
        .unwrap();
    traffic(&joined, 1_000, &[("a", 1.0), ("b", 0.0)]);
    world.settle(&joined);
    assert!(
        joined.report().arms()[0].rate.is_some(),
        "the window is the stored one"
    );
    assert_shares(&joined, &[0.5, 0.5]);
}

/// The records of an experiment with a period after its first.
fn sound_records() -> Vec<Record> {
    let world = World::new();
    world.open(&["a", "b"]).add_arm("c").unwrap();
    world.store.read("test", Cursor::default()).unwrap().records
}

fn open_records(records: &[Record]) -> Result<Experiment, Error> {
    let world = World::new();
    for (records, record) in (0..).zip(records) {
        world.store.append(
            "test",
            Cursor {
                id: 1,
                records,
                version: 0,
            },
            record,
        )?;
    }
    Experiment::builder("test", ["a"])
        .manual_sync()
        .open(world.store)
}

#[test]
fn newer_and_truncated_records_are_refused() {
    let sound = sound_records();
    open_records(&sound).unwrap();
    for place in 0..sound.len() {
        let mut records = sound.clone();
        records[place].0[0] = 4;
        assert!(
            open_records(&records)
                .unwrap_err()
                .to_string()
                .contains("format 4")
        );
        for length in 0..sound[place].0.len() {
            records[place] = Record(sound[place].0[..length].to_vec());
            assert!(matches!(
                open_records(&records),
                Err(Error::StoreFormat { .. })
            ));
        }
    }
}

#[test]
fn no_flipped_bit_in_a_record_gives_weights_that_are_not_shares() {
    let sound = sound_records();
    for (place, record) in sound.iter().enumerate() {
        for bit in 0..8 * record.0.len() {
            let mut records = sound.clone();
            records[place].0[bit / 8] ^= 1 << (bit % 8);
            if let Ok(experiment) = open_records(&records) {
                assert!(experiment.assign().probability() > 0.0);
                assert!((shares(&experiment).iter().sum::<f64>() - 1.0).abs() < 1e-6);
            }
        }
    }
}

#[test]
fn debug_text_holds_no_secret() {
    let world = World::new();
    let experiment = world.open(&["a"]);
    let changes = world.store.read("test", Cursor::default()).unwrap();
    assert_eq!(
        format!("{:?}", changes.records),
        format!("[Record({} bytes)]", changes.records[0].0.len())
    );
    assert_eq!(
        format!("{experiment:?}"),
        "Experiment { name: \"test\", .. }"
    );
    assert_eq!(
        format!("{:?}", experiment.assign()),
        "Assignment { arm: \"a\", probability: 1.0, .. }"
    );
    assert_eq!(format!("{:?}", world.store), "MemoryStore { .. }");
}
