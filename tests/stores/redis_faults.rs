//! Redis crashing, hanging, running out of memory and losing replies.

use std::mem::discriminant;
use std::ops::Range;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use multiarm::Error;
use multiarm::experiment::store::{Batch, Cell, Changes, Claim, Claimed, Cursor};
use multiarm::experiment::{Experiment, RedisStore};

use crate::proxy::Proxy;
use crate::redis_server::Server;
use crate::support::*;

fn proxy(server: &Server) -> (Arc<Proxy>, String) {
    let path = server.folder.path().join("proxy.sock");
    let url = format!("redis+unix://{}", path.display());
    (Proxy::start(&path, server.socket()), url)
}

#[test]
fn a_batch_whose_reply_is_lost_is_stored_once() {
    let server = Server::start(&[]);
    let (proxy, url) = proxy(&server);
    let experiment = started(&url);
    // Only the reply to a batch is a number.
    *proxy.loses.lock().unwrap() = Some(|reply| reply[0] == b':');
    for _ in 0..2 {
        traffic(&experiment, 100);
        assert!(matches!(experiment.sync(), Err(Error::Store { .. })));
        assert_eq!(
            totals(&open(connect(&server.url()))),
            (200, 20),
            "the first got through"
        );
    }
    *proxy.loses.lock().unwrap() = None;
    experiment.sync().unwrap();
    assert_eq!(totals(&experiment), (300, 30));
}

#[test]
fn a_sync_is_two_round_trips_for_one_conversion_or_ten_thousand() {
    let server = Server::start(&[]);
    let (proxy, url) = proxy(&server);
    let experiment = started(&url);
    for views in [10, 100_000] {
        traffic(&experiment, views);
        assert_eq!(proxy.trips_of(|| experiment.sync().unwrap()), 2);
    }
}

#[test]
fn kills_and_restarts_under_load_lose_and_repeat_nothing() {
    let mut server = Server::start(&[]);
    let experiment = started(&server.url());
    let mut rounds = 1;
    for kill in 0..6 {
        thread::scope(|scope| {
            scope.spawn(|| rounds += rounds_until_a_sync_fails(&experiment));
            thread::sleep(Duration::from_millis(10 + 7 * kill));
            server.kill();
        });
        server.restart();
    }
    experiment.close().unwrap();
    assert_eq!(
        totals(&open(connect(&server.url()))),
        (100 * rounds, 10 * rounds)
    );
}

#[test]
fn a_restart_between_syncs_goes_unnoticed() {
    let mut server = Server::start(&[]);
    let experiment = started(&server.url());
    server.kill();
    server.restart();
    traffic(&experiment, 100);
    experiment.sync().unwrap();
    assert_eq!(totals(&experiment), (200, 20));
}

#[test]
fn a_hung_server_times_out_and_its_late_reply_is_not_mistaken() {
    let server = Server::start(&[]);
    let experiment = started(&server.url());
    server.signal("STOP");
    traffic(&experiment, 100);
    assert!(
        experiment
            .sync()
            .unwrap_err()
            .to_string()
            .ends_with("no answer in 5s")
    );
    traffic(&experiment, 100);
    server.signal("CONT");
    // Syncs fail quickly until the store has seen the server answer again.
    assert!((0..5_000).any(|_| experiment.sync().is_ok()));
    assert_eq!(totals(&experiment), (300, 30));
}

#[test]
fn a_server_that_is_out_of_memory_takes_none_of_a_batch() {
    let server = Server::start(&[]);
    let experiment = started(&server.url());
    server.query::<()>("CONFIG SET maxmemory 1").unwrap();
    traffic(&experiment, 100);
    assert!(
        experiment
            .sync()
            .unwrap_err()
            .to_string()
            .contains("maxmemory")
    );
    server.query::<()>("CONFIG SET maxmemory 0").unwrap();
    experiment.sync().unwrap();
    assert_eq!(totals(&experiment), (200, 20));
}

#[test]
fn a_server_that_is_full_of_expired_tickets_makes_room() {
    let server = Server::start(&["--appendonly", "no"]);
    let (experiment, store) = (open(connect(&server.url())), connect(&server.url()));
    let Changes {
        next, now, records, ..
    } = store.read("test", Cursor::default()).unwrap();
    let batch = |sequence, slot, horizon, tickets: Range<u128>| {
        let cell = Cell {
            slot,
            period: 0,
            arm: 0,
        };
        let claims = tickets
            .map(|ticket| Claim {
                cell,
                ticket,
                item: 0,
                claimed: Claimed::new(0, false),
            })
            .collect();
        Batch {
            replica: 1,
            sequence,
            last_record: records[0].clone(),
            horizon,
            claims,
            ..Batch::default()
        }
    };
    store
        .apply("test", next, &batch(1, now - 100_000, 0, 0..20_000))
        .unwrap();

    // The tickets take over 2 MB.
    let info: redis::InfoDict = server.query("INFO memory").unwrap();
    let limit = info.get::<u64>("used_memory").unwrap() - 1_000_000;
    server
        .query::<()>(&format!("CONFIG SET maxmemory {limit}"))
        .unwrap();
    let fresh = |horizon| store.apply("test", next, &batch(2, now, horizon, 20_000..20_001));
    assert!(
        fresh(now - 200_000)
            .unwrap_err()
            .to_string()
            .contains("maxmemory")
    );
    fresh(now - 50_000).unwrap();
    experiment.sync().unwrap();
    assert_eq!(totals(&experiment).1, 20_001);
}

#[test]
fn connecting_to_a_hung_server_times_out_even_once_its_backlog_is_full() {
    let server = Server::start(&["--tcp-backlog", "1"]);
    server.signal("STOP");
    // Two fit in the backlog, and the others cannot even connect.
    let url = server.url();
    thread::scope(|scope| {
        for _ in 0..5 {
            scope.spawn(|| {
                let error = RedisStore::open(&url).unwrap_err().to_string();
                assert!(error.ends_with("no answer in 5s"), "{error}");
            });
        }
    });
}

#[test]
fn experiments_on_a_hung_server_wait_out_one_time_out_between_them() {
    let server = Server::start(&[]);
    let experiments = open_many(&connect(&server.url()), 12);
    server.signal("STOP");
    let all_fail = || {
        for experiment in experiments {
            experiment.assign();
            let error = experiment.sync().unwrap_err();
            assert!(error.to_string().ends_with("no answer in 5s"), "{error}");
            assert_eq!(experiment.health().error, Some(error.clone()));
            assert_eq!(experiment.visit_user("u").unwrap_err(), error);
            assert_eq!(experiment.close(), Err(error));
        }
    };
    while_hung(all_fail, || server.signal("CONT"));
}

#[test]
fn creating_is_two_round_trips_and_joining_or_visiting_by_id_is_one() {
    let server = Server::start(&[]);
    // This has the server load the scripts.
    started(&server.url()).visit_user("u").unwrap();
    let (proxy, url) = proxy(&server);
    let store = connect(&url);
    let trips = |work: &mut dyn FnMut()| proxy.trips_of(work);
    let builder = Experiment::builder("new", ["a"]).manual_sync();
    let mut opened = Vec::new();
    let mut open = || opened.push(builder.clone().open(store.clone()).unwrap());
    assert_eq!([trips(&mut open), trips(&mut open)], [2, 1]);
    for _ in 0..2 {
        assert_eq!(trips(&mut || drop(opened[0].visit_user("u").unwrap())), 1);
    }
}

#[test]
fn the_source_of_an_error_is_the_clients() {
    let mut server = Server::start(&[]);
    let experiment = started(&server.url());
    server.kill();
    let error = experiment.sync().unwrap_err();
    let source = std::error::Error::source(&error).unwrap();
    assert!(
        source
            .downcast_ref::<redis::RedisError>()
            .unwrap()
            .is_io_error()
    );
}

#[test]
fn a_full_server_serves_users_who_return_and_fails_the_health_check_for_new_ones() {
    let server = Server::start(&[]);
    let experiment = started(&server.url());
    let known = experiment.visit_user("known").unwrap().ticket();
    server.query::<()>("CONFIG SET maxmemory 1").unwrap();
    assert_eq!(experiment.visit_user("known").unwrap().ticket(), known);
    assert_eq!(experiment.health().error, None);

    let error = experiment.visit_user("new").unwrap_err();
    // This has nothing to write, unless a period is due.
    let _ = experiment.sync();
    assert_eq!(
        experiment.health().error.as_ref().map(discriminant),
        Some(discriminant(&error))
    );
    experiment.forget_user("known").unwrap();
    server.query::<()>("CONFIG SET maxmemory 0").unwrap();
    experiment.sync().unwrap();
    experiment.health();
    experiment.sync().unwrap();
    assert_eq!(experiment.health().error, None);
}

#[test]
fn no_command_has_more_arguments_than_a_hosted_server_takes() {
    let server = Server::start(&[
        "--slowlog-log-slower-than",
        "0",
        "--slowlog-max-len",
        "100000",
    ]);
    let store = crate::clocks::Skewed::new(connect(&server.url()));
    let values = Experiment::builder("values", ["a"])
        .values(9.0)
        .manual_sync();
    let (plain, values) = (open(store.clone()), values.open(store.clone()).unwrap());
    traffic(&plain, 50_000);
    for _ in 0..5_000 {
        values
            .convert_value(&values.assign().ticket(), 1.0)
            .unwrap();
    }
    values.sync().unwrap();
    store.run(&plain, 30);

    // The log shows 31 of a command's words, and then how many more there are.
    type Logged = (u64, u64, u64, Vec<Vec<u8>>, String, String);
    let log: Vec<Logged> = server.query("SLOWLOG GET -1").unwrap();
    let more = log.iter().filter_map(|entry| {
        let last = str::from_utf8(entry.3.last()?)
            .ok()?
            .strip_prefix("... (")?;
        last.strip_suffix(" more arguments)")?.parse::<u64>().ok()
    });
    assert!((1_000..3_999).contains(&(31 + more.max().unwrap())));
}

#[test]
fn closing_as_the_guide_shows_leaves_a_runtime_free_while_the_store_hangs() {
    let server = Server::start(&[]);
    let experiment = Experiment::builder("test", ["a", "b"]);
    let experiment = experiment.open(connect(&server.url())).unwrap();
    server.signal("STOP");
    traffic(&experiment, 100);
    let runtime = tokio::runtime::Builder::new_current_thread().build();
    runtime.unwrap().block_on(async {
        let closing = tokio::task::spawn_blocking(move || experiment.close());
        // Closing can succeed only if the runtime's one thread gets here meanwhile.
        tokio::task::yield_now().await;
        server.signal("CONT");
        closing.await.unwrap().unwrap();
    });
    assert_eq!(totals(&open(connect(&server.url()))), (100, 10));
}
