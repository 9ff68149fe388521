//! Users by id, on each store.

use std::sync::Barrier;
use std::thread;

use multiarm::Error;
use multiarm::experiment::{Experiment, MAX_USER_BYTES};

use crate::support::*;

on_every_store!(
    racing_replicas_give_each_user_one_ticket_and_one_view,
    ids_are_data_up_to_a_limit,
    a_user_moves_only_when_their_arm_is_retired,
    a_replica_shows_a_user_an_arm_that_it_has_yet_to_hear_of,
);

fn racing_replicas_give_each_user_one_ticket_and_one_view(backend: &Backend) {
    let start = Barrier::new(4);
    let visit_all = || {
        // A connection of its own, where the store has such a thing.
        let replica = match &*backend.address {
            "" => open(backend.store.clone()),
            address => open(connect(address)),
        };
        start.wait();
        let visit = |user: u32| replica.visit_user(user.to_string()).unwrap();
        let shown = (0..200)
            .map(visit)
            .map(|shown| (shown.arm().to_owned(), shown.ticket()));
        shown.collect::<Vec<_>>()
    };
    let seen = thread::scope(|scope| {
        [(); 4]
            .map(|()| scope.spawn(visit_all))
            .map(|replica| replica.join().unwrap())
    });
    assert!(seen.iter().all(|shown| *shown == seen[0]));

    let experiment = open(backend.store.clone());
    for (user, (_, ticket)) in seen[0].iter().enumerate() {
        assert_eq!(
            experiment.ticket_of(user.to_string()),
            Ok(Some(ticket.clone()))
        );
        experiment.convert(ticket).unwrap();
    }
    assert_eq!(experiment.ticket_of("a stranger"), Ok(None));
    experiment.sync().unwrap();
    assert_eq!(totals(&experiment), (200, 200));
    let on_a = seen[0].iter().filter(|(arm, _)| arm == "a").count();
    assert_eq!(experiment.report().arms()[0].views, on_a as u64);
}

fn ids_are_data_up_to_a_limit(backend: &Backend) {
    let experiment = open(backend.store.clone());
    let longest = "x".repeat(MAX_USER_BYTES);
    let ids = [
        "a", "A", "a ", "a\0", "1", "01", "é", "e\u{301}", "'; --", "*", &longest,
    ];
    for id in ids {
        experiment.visit_user(id).unwrap();
    }
    for id in ["", &(longest.clone() + "x")] {
        assert!(matches!(
            experiment.visit_user(id),
            Err(Error::OutOfRange { .. })
        ));
        assert!(matches!(
            experiment.ticket_of(id),
            Err(Error::OutOfRange { .. })
        ));
    }
    experiment.sync().unwrap();
    assert_eq!(totals(&experiment).0, ids.len() as u64);
}

fn open_with_one_arm(backend: &Backend) -> Experiment {
    let builder = Experiment::builder("test", ["a"]).manual_sync();
    builder.open(backend.store.clone()).unwrap()
}

fn a_user_moves_only_when_their_arm_is_retired(backend: &Backend) {
    let experiment = open_with_one_arm(backend);
    let first = experiment.visit_user("u").unwrap().ticket();
    experiment.add_arm("b").unwrap();
    assert_eq!(experiment.visit_user("u").unwrap().ticket(), first);

    experiment.retire_arm("a").unwrap();
    assert_eq!(experiment.ticket_of("u"), Ok(Some(first)));
    let second = experiment.visit_user("u").unwrap();
    assert_eq!(
        experiment.visit_user("u").unwrap().ticket(),
        second.ticket()
    );
    experiment.sync().unwrap();
    assert_eq!((second.arm(), totals(&experiment)), ("b", (2, 0)));
}

fn a_replica_shows_a_user_an_arm_that_it_has_yet_to_hear_of(backend: &Backend) {
    let [ahead, behind] = [(); 2].map(|()| open_with_one_arm(backend));
    ahead.add_arm("new").unwrap();
    ahead.retire_arm("a").unwrap();
    let ticket = ahead.visit_user("u").unwrap().ticket();
    let shown = behind.visit_user("u").unwrap();
    assert_eq!((shown.arm(), shown.ticket()), ("new", ticket));
}

#[cfg(any(feature = "sqlite", all(unix, feature = "redis")))]
fn holds(bytes: &[u8], text: &str) -> bool {
    bytes
        .windows(text.len())
        .any(|part| part == text.as_bytes())
}

#[cfg(feature = "sqlite")]
#[test]
fn sqlite_never_has_an_id_and_deletes_the_users() {
    let backend = Backend::sqlite();
    open(backend.store.clone())
        .visit_user("ada@example.org")
        .unwrap();
    let log = std::fs::read(format!("{}-wal", backend.address)).unwrap();
    assert!(holds(&log, "test") && !holds(&log, "example"));

    let connection = rusqlite::Connection::open(&backend.address).unwrap();
    let users = || connection.query_one("SELECT count(*) FROM users", [], |row| row.get(0));
    assert_eq!(users(), Ok(1));
    multiarm::experiment::delete(&backend.store, "test").unwrap();
    assert_eq!(users(), Ok(0));
}

#[cfg(all(unix, feature = "redis"))]
#[test]
fn redis_never_has_an_id_and_deletes_the_users() {
    let server = crate::redis_server::Server::start(&["--rdbcompression", "no"]);
    let store = connect(&server.url());
    open(store.clone()).visit_user("ada@example.org").unwrap();
    server.query::<()>("SAVE").unwrap();
    let dump = std::fs::read(server.folder.path().join("dump.rdb")).unwrap();
    assert!(holds(&dump, ":users") && !holds(&dump, "example"));

    multiarm::experiment::delete(&store, "test").unwrap();
    assert_eq!(
        server.query::<Vec<String>>("KEYS *").unwrap(),
        ["multiarm:{test}:deleted"]
    );
}
