//! A log of format 1 opens in every later release. Once that format is released, its fixtures are
//! never written again: a new format gets fixtures of its own.

use std::path::PathBuf;

use multiarm::contextual::{Context, ContextualBandit};
use multiarm::replicated::{self, Replicable, Replicated};
use multiarm::store::{Entry, LogCheckpoint, MemoryStore, Position, Record, Store};
use multiarm::{Error, RewardScale};

use crate::support::{Clock, NAME, WINDOW, manual, routes};

/// A checkpoint, the entries after it, and the ticket of a play that has been handed over.
type Fixture = (Position, Record, Vec<Record>, String);

fn path(kind: &str) -> PathBuf {
    let folder = PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("tests/replicated/fixtures");
    folder.join(format!("format1_{kind}.bin"))
}

fn save<B: Replicable<Arm = String>>(
    kind: &str,
    bandit: B,
    update: impl Fn(&Replicated<B>, &str, f64) -> Result<(), Error>,
    defer: impl Fn(&Replicated<B>) -> String,
) {
    let store = Clock::default().store();
    let replica = manual(bandit, store.clone());
    let first = || store.read_log(NAME, Position::default(), 0).unwrap();
    (0..200).for_each(|turn| update(&replica, "east", f64::from(turn % 5)).unwrap());
    while first().checkpointed == 0 {
        replica
            .add_arm("south".to_owned())
            .and(replica.remove_arm("south".to_owned()))
            .unwrap();
        replica.sync().unwrap();
    }
    (0..100).for_each(|turn| update(&replica, "east", f64::from(turn % 5)).unwrap());
    replica
        .add_arm("north".to_owned())
        .and(replica.remove_arm("west".to_owned()))
        .unwrap();
    let ticket = defer(&replica);
    replica.close().unwrap();

    let LogCheckpoint { at, state } = first().checkpoint.unwrap();
    let entries = store.read_log(NAME, at, 0).unwrap().entries;
    let records = entries.into_iter().map(|entry| entry.record).collect();
    let fixture: Fixture = (at, state, records, ticket);
    std::fs::write(path(kind), postcard::to_stdvec(&fixture).unwrap()).unwrap();
}

#[test]
#[ignore = "not a test: it writes the fixtures"]
fn write_fixtures() {
    let scale = RewardScale::new(0, 10).unwrap();
    save(
        "plain",
        routes().scale(scale).detect_changes().build().unwrap(),
        |replica, arm, amount| replica.update(arm, amount),
        |replica| {
            replica
                .defer(replica.play_among(["north"]).unwrap(), WINDOW, 0)
                .unwrap()
        },
    );
    let context = Context::new().category("country", "de");
    let arms = ["east", "west"].map(String::from);
    save(
        "contextual",
        ContextualBandit::builder(arms)
            .scale(scale)
            .build()
            .unwrap(),
        |replica, arm, amount| replica.update(&context, arm, amount),
        |replica| {
            replica
                .defer(replica.play_among(&context, ["north"]).unwrap(), WINDOW, 0)
                .unwrap()
        },
    );
}

fn check<B: Replicable>(kind: &str, bandit: B) {
    let fixture = postcard::from_bytes(&std::fs::read(path(kind)).unwrap());
    let (at, state, records, ticket): Fixture = fixture.unwrap();
    let clock = Clock::default();
    let store: MemoryStore = clock.store();
    store
        .create_log(NAME, &LogCheckpoint { at, state })
        .unwrap();
    for (sequence, record) in (1..).zip(records) {
        let entry = Entry {
            writer: 1,
            sequence,
            record,
        };
        store.append_log(NAME, at, 0, &entry).unwrap();
    }

    let replica = manual(bandit, store.clone());
    assert_eq!(replica.reward(ticket, 10), Ok(true));
    clock.pass(603);
    replica.sync().unwrap();
    let report = replicated::report(&store, NAME).unwrap();
    let plays: Vec<_> = report
        .arms
        .iter()
        .map(|arm| (&*arm.arm, arm.plays))
        .collect();
    assert_eq!(plays, [("east", 300), ("north", 1)]);
    let (east, north) = (&report.arms[0], &report.arms[1]);
    assert!(
        (east.interval.0..east.interval.1).contains(&2.0) && north.rate > east.rate,
        "{report}"
    );
}

#[test]
fn format_1_opens_with_its_results_arms_and_tickets() {
    check("plain", routes().build().unwrap());
    check(
        "contextual",
        ContextualBandit::new(["east".to_owned()]).unwrap(),
    );
}
