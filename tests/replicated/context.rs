//! Contextual bandits across replicas.

use multiarm::Error;
use multiarm::contextual::{Context, ContextualBandit};
use multiarm::rand::rngs::StdRng;
use multiarm::rand::{RngExt, SeedableRng};
use multiarm::replicated::{self, Replicated};
use multiarm::store::{MemoryStore, Position, Store};

use crate::support::{Clock, NAME, WINDOW, manual, routes, sync_all};

type Front = Replicated<ContextualBandit<u8>>;

fn open(store: &MemoryStore, seed: u64) -> Front {
    let bandit = ContextualBandit::builder([0, 1]).seed(seed).build();
    manual(bandit.unwrap(), store.clone())
}

fn visitor(segment: u8) -> Context {
    Context::new().category(
        "segment",
        ["confidential", "classified"][usize::from(segment)],
    )
}

fn plays(replica: &Front) -> u64 {
    let report = replica.lock().report(&Context::new()).unwrap();
    report.arms.iter().map(|arm| arm.plays).sum()
}

fn leader(replica: &Front, context: &Context) -> u8 {
    replica
        .lock()
        .report(context)
        .unwrap()
        .leader()
        .unwrap()
        .arm
}

#[test]
fn replicas_and_newcomers_report_what_one_learner_would() {
    let store = MemoryStore::new();
    let mut replicas: Vec<_> = (0..4).map(|seed| open(&store, seed)).collect();
    let mut one = ContextualBandit::builder([0, 1]).seed(9).build().unwrap();
    let mut rng = StdRng::seed_from_u64(1);
    for turn in 0..20_000 {
        // The last replica plays nothing, and so falls behind the log.
        let (replica, segment) = (&replicas[turn % 3], rng.random_range(0..2));
        let play = replica.play(&visitor(segment)).unwrap();
        let is_hit = rng.random_bool(if *play.arm() == segment { 0.3 } else { 0.2 });
        one.select_among(&visitor(segment), [play.arm()]).unwrap();
        one.update(&visitor(segment), play.arm(), is_hit).unwrap();
        play.finish(is_hit).unwrap();
        if turn % 50 == 0 {
            replica.sync().unwrap();
        }
    }
    replicas.push(open(&store, 4));
    sync_all(&replicas);
    for (replica, segment) in replicas
        .iter()
        .flat_map(|replica| [(replica, 0), (replica, 1)])
    {
        let report = replica.lock().report(&visitor(segment)).unwrap();
        for (arm, expected) in report
            .arms
            .iter()
            .zip(one.report(&visitor(segment)).unwrap().arms)
        {
            assert_eq!(arm.plays, expected.plays);
            // A quarter of a 95% interval is one standard error.
            let error = (expected.interval.1 - expected.interval.0) / 4.0;
            assert!(
                (arm.rate - expected.rate).abs() < error,
                "{arm:?} {expected:?}"
            );
        }
    }
    let report = replicated::report(&store, NAME).unwrap();
    assert_eq!(report.arms[0].plays + report.arms[1].plays, 20_000);
}

#[test]
fn a_deferred_play_keeps_its_context_through_a_deploy_and_no_text_is_stored() {
    let clock = Clock::default();
    let store = clock.store();
    let (old, other) = (open(&store, 1), open(&store, 2));
    let secret = Context::new().tags("likes", ["undisclosed"]);
    old.set_attributes(0, &Context::new().category("brand", "unannounced"))
        .unwrap();
    old.update(&secret, 1, false).unwrap();
    for turn in 0..800 {
        let segment = (turn % 2) as u8;
        let play = old.play(&visitor(segment)).unwrap();
        let is_hit = *play.arm() == segment;
        let ticket = old.defer(play, WINDOW, false).unwrap();
        if is_hit {
            other.reward(ticket, true).unwrap();
        }
    }
    old.close().unwrap();
    let check_store = || {
        let first = store.read_log(NAME, Position::default(), 0).unwrap();
        let entries = store.read_log(NAME, first.next, 0).unwrap().entries;
        let records = entries.into_iter().map(|entry| entry.record);
        for record in records.chain([first.checkpoint.unwrap().state]) {
            let text = String::from_utf8_lossy(&record.0);
            for word in ["confidential", "classified", "undisclosed", "unannounced"] {
                assert!(!text.contains(word));
            }
        }
    };
    check_store();

    other.sync().unwrap();
    clock.pass(603);
    other.sync().unwrap();
    let new = open(&store, 3);
    assert_eq!(plays(&new), 801);
    assert_eq!(
        [0, 1].map(|segment| leader(&new, &visitor(segment))),
        [0, 1]
    );
    for _ in 0..200 {
        other
            .update(&secret, 1, true)
            .and_then(|()| other.sync())
            .unwrap();
    }
    assert!(
        store
            .read_log(NAME, Position::default(), 0)
            .unwrap()
            .checkpointed
            > 0
    );
    check_store();
}

#[test]
fn attributes_reach_every_replica() {
    let store = MemoryStore::new();
    let (first, second) = (open(&store, 1), open(&store, 2));
    let brand = |item: u8| Context::new().category("brand", item % 2);
    for item in 0..42 {
        if item > 1 {
            first.add_arm(item).unwrap();
        }
        second.set_attributes(item, &brand(item)).unwrap();
    }
    let mut rng = StdRng::seed_from_u64(1);
    for turn in 0..8_000_u32 {
        let item = (turn % 40) as u8;
        let is_hit = rng.random_bool(if item.is_multiple_of(2) { 0.4 } else { 0.1 });
        second.update(&Context::new(), item, is_hit).unwrap();
    }
    sync_all([&second, &first]);
    // The last two have had no play.
    let report = first.lock().report(&Context::new()).unwrap();
    assert!(
        report.arms[40].rate > 2.0 * report.arms[41].rate,
        "{report}"
    );
    assert!(matches!(
        first.set_attributes(99, &brand(0)),
        Err(Error::UnknownArm { .. })
    ));
}

#[test]
fn an_outage_that_one_replica_sees_is_avoided_by_all() {
    let store = MemoryStore::new();
    let open = |seed| {
        ContextualBandit::builder([0, 1])
            .detect_changes()
            .seed(seed)
            .build()
    };
    let replicas: Vec<Front> = (0..6)
        .map(|seed| manual(open(seed).unwrap(), store.clone()))
        .collect();
    let mut rng = StdRng::seed_from_u64(1);
    let mut route = |replica: &Front, first_rate: f64| {
        let play = |turn: u8| {
            let play = replica.play(&visitor(turn % 2)).unwrap();
            let is_first = *play.arm() == 0;
            play.finish(rng.random_bool(if is_first { first_rate } else { 0.9 }))
                .unwrap();
            u32::from(is_first)
        };
        (0..100).map(play).sum::<u32>()
    };
    for _ in 0..20 {
        sync_all(&replicas);
        replicas.iter().for_each(|replica| _ = route(replica, 0.99));
    }
    route(&replicas[2], 0.0);
    sync_all(&replicas);
    for replica in &replicas {
        assert_eq!((plays(replica), leader(replica, &visitor(0))), (12_100, 1));
    }
}

#[test]
fn results_that_a_replica_cannot_learn_are_reported() {
    let store = MemoryStore::new();
    let (first, second) = (open(&store, 1), open(&store, 2));
    first
        .update(&Context::new().vector("prompt", &[0.5; 3]), 0, true)
        .unwrap();
    second
        .update(&Context::new().vector("prompt", &[0.5; 4]), 0, true)
        .unwrap();
    first.sync().unwrap();
    assert_eq!(second.sync(), Err(Error::ResultsLost { results: 1 }));
}

#[test]
fn the_other_kind_of_bandit_is_refused() {
    let store = MemoryStore::new();
    open(&store, 1);
    let error = Replicated::open(NAME, routes().build().unwrap(), store).unwrap_err();
    assert!(
        error
            .to_string()
            .ends_with("it is a ContextualBandit, not a Bandit")
    );
}

#[test]
fn past_the_limit_on_what_waits_the_oldest_results_are_reported_lost() {
    let store = MemoryStore::new();
    let replica = open(&store, 1);
    let mut vector = [0.1; 4_096];
    for turn in 0..4_500 {
        vector[0] = turn as f32;
        replica
            .update(&Context::new().vector("prompt", &vector), 0, false)
            .unwrap();
    }
    let health = replica.health();
    assert!(matches!(health.error, Some(Error::ResultsLost { .. })));
    assert!(health.unsynced_conversions > 3_000);
    assert_eq!(
        health.lost_events + health.unsynced_conversions as u64,
        4_500
    );
}
