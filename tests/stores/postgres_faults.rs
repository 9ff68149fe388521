//! PostgreSQL crashing, hanging, filling its disk, refusing writes and losing data.

use std::process::Command;
use std::sync::Arc;
use std::time::Duration;
use std::{fs, thread};

use multiarm::Error;
use multiarm::experiment::{self, Experiment};

use crate::postgres_server::{PostgresServer, program, run, signal};
use crate::proxy::Proxy;
use crate::support::*;

fn server() -> PostgresServer {
    PostgresServer::start(&["fsync=off"])
}

fn proxy(server: &PostgresServer) -> (Arc<Proxy>, String) {
    let socket = |port| server.folder.path().join(format!(".s.PGSQL.{port}"));
    let url = server.url().replace("port=5432", "port=1");
    (Proxy::start(&socket(1), socket(server.port)), url)
}

#[track_caller]
fn assert_says<T: std::fmt::Debug>(result: Result<T, Error>, words: &str) {
    let error = result.unwrap_err();
    assert!(error.to_string().contains(words), "{error}");
}

#[test]
fn a_sync_is_three_round_trips_for_one_conversion_or_ten_thousand() {
    let server = server();
    let (proxy, url) = proxy(&server);
    let experiment = started(&url);
    // The client has then sent all of a trip's statements before it sees the first reply.
    *proxy.delay.lock().unwrap() = Duration::from_millis(400);
    for views in [10, 100_000] {
        // A sync that starts a period makes more, and one in two in a row does not.
        let sync = |()| {
            traffic(&experiment, views);
            proxy.trips_of(|| experiment.sync().unwrap())
        };
        assert_eq!([(); 2].map(sync).into_iter().min(), Some(3));
    }
}

#[test]
fn a_batch_whose_commit_is_not_answered_is_stored_once() {
    let server = server();
    let (proxy, url) = proxy(&server);
    let experiment = started(&url);
    *proxy.loses.lock().unwrap() = Some(|reply| reply.windows(6).any(|word| word == b"COMMIT"));
    for _ in 0..2 {
        traffic(&experiment, 100);
        assert!(matches!(experiment.sync(), Err(Error::Store { .. })));
        assert_eq!(totals(&open(connect(&server.url()))), (200, 20));
    }
    *proxy.loses.lock().unwrap() = None;
    experiment.sync().unwrap();
    assert_eq!(totals(&experiment), (300, 30));
}

#[test]
fn kills_under_load_lose_and_repeat_nothing_even_if_the_server_commits_lazily() {
    let mut server = PostgresServer::start(&["fsync=off", "synchronous_commit=off"]);
    let experiment = started(&server.url());
    let mut rounds = 1;
    for _ in 0..3 {
        thread::scope(|scope| {
            scope.spawn(|| rounds += rounds_until_a_sync_fails(&experiment));
            server.kill();
        });
        server.restart();
    }
    experiment.close().unwrap();
    let stored = totals(&open(connect(&server.url())));
    assert_eq!(stored, (100 * rounds, 10 * rounds));
}

#[test]
fn a_restart_between_syncs_goes_unnoticed() {
    let mut server = server();
    let experiment = started(&server.url());
    server.stop();
    server.restart();
    traffic(&experiment, 100);
    experiment.sync().unwrap();
    assert_eq!(totals(&experiment), (200, 20));
}

#[test]
fn experiments_on_a_hung_server_wait_out_one_time_out_and_then_carry_on() {
    let server = server();
    let experiments = open_many(&connect(&server.url()), 12);
    let processes = server.processes();
    signal("STOP", &processes);
    let all_fail = || {
        for experiment in &experiments {
            experiment.assign();
            assert_says(experiment.sync(), "no answer in 5s");
            assert_says(experiment.visit_user("u"), "no answer in 5s");
        }
    };
    while_hung(all_fail, || signal("CONT", &processes));
    for experiment in &experiments {
        assert!((0..5_000).any(|_| experiment.sync().is_ok()));
        assert_eq!(totals(experiment), (1, 0));
    }
}

#[test]
fn a_replica_that_hangs_in_a_transaction_does_not_keep_its_lock() {
    let server = server();
    let (proxy, url) = proxy(&server);
    let [stuck, other] = [url, server.url()].map(|url| started(&url));
    *proxy.delay.lock().unwrap() = Duration::from_secs(3_600);
    traffic(&stuck, 100);
    // The proxy is asleep, so the server never sees the connection close.
    assert_says(stuck.sync(), "no answer in 5s");
    traffic(&other, 100);
    other.sync().unwrap();
    assert_eq!(totals(&other), (300, 30));
}

#[test]
fn a_server_that_cannot_grow_its_files_takes_none_of_a_batch() {
    let mut server = PostgresServer::new(&["fsync=off"]);
    // In blocks of 512 bytes, or in some shells 1,024.
    server.restart_after("ulimit -f 2100");
    let experiment = started(&server.url());
    let mut rounds = 0;
    let error = loop {
        traffic(&experiment, 50_000);
        rounds += 1;
        if let Err(error) = experiment.sync() {
            break error;
        }
    };
    assert!(
        error.to_string().contains("could not extend file"),
        "{error}"
    );
    let expected = |rounds: u64| (100 + 50_000 * rounds, 10 + 5_000 * rounds);
    assert_eq!(totals(&open(connect(&server.url()))), expected(rounds - 1));
    server.stop();
    server.restart();
    experiment.sync().unwrap();
    assert_eq!(totals(&experiment), expected(rounds));
}

#[test]
fn a_standby_serves_reads_and_events_wait_until_it_is_promoted() {
    let mut server = server();
    let experiment = started(&server.url());
    let known = experiment.visit_user("known").unwrap().ticket();
    server.stop();
    fs::write(server.folder.path().join("standby.signal"), "").unwrap();
    server.restart();

    assert_eq!(experiment::list(&connect(&server.url())).unwrap(), ["test"]);
    assert_eq!(experiment.visit_user("known").unwrap().ticket(), known);
    assert_says(experiment.visit_user("new"), "read-only");
    assert_says(experiment.health().error.map_or(Ok(()), Err), "read-only");
    traffic(&experiment, 100);
    assert_says(experiment.sync(), "read-only");

    server.query("SELECT pg_promote()");
    experiment.sync().unwrap();
    assert_eq!(
        (totals(&experiment), experiment.health().error),
        ((201, 20), None)
    );
}

#[test]
fn replicas_rejoin_a_database_that_is_restored_or_emptied() {
    let server = server();
    let experiment = started(&server.url());
    let dump = server.folder.path().join("dump");
    let tool = |name, options: &str| {
        let mut command = Command::new(program(name));
        run(command
            .args(["-d", &server.url()])
            .args(options.split(' '))
            .arg(&dump))
    };
    tool("pg_dump", "--schema=multiarm --format=custom --file");
    traffic(&experiment, 50);
    experiment.sync().unwrap();
    let lost = |views, conversions| Err(Error::EventsLost { views, conversions });

    tool("pg_restore", "--clean --single-transaction");
    traffic(&experiment, 200);
    assert_eq!(
        (experiment.sync(), totals(&experiment)),
        (lost(50, 5), (300, 30))
    );

    server.query("DROP SCHEMA multiarm CASCADE");
    traffic(&experiment, 10);
    assert_eq!(
        (experiment.sync(), totals(&experiment)),
        (lost(300, 30), (10, 1))
    );
}

#[test]
fn a_newer_or_foreign_schema_is_refused_and_left_untouched() {
    let server = server();
    let running = started(&server.url());
    server.query("UPDATE multiarm.format SET version = 4");
    running.assign();
    assert_says(running.sync(), "it has format 4");
    assert_says(
        multiarm::store::open(server.url()).map(drop),
        "it has format 4",
    );
    assert_eq!(server.query("SELECT sum(views) FROM multiarm.cells"), "100");

    server
        .query("DROP SCHEMA multiarm CASCADE; CREATE SCHEMA multiarm; CREATE TABLE multiarm.t ()");
    assert_says(running.sync(), "not multiarm's");
    assert_says(
        multiarm::store::open(server.url()).map(drop),
        "not multiarm's",
    );
    assert_eq!(
        server.query("SELECT count(*) FROM pg_tables WHERE schemaname = 'multiarm'"),
        "1"
    );
}

#[test]
fn expiry_and_deletion_free_every_row() {
    let server = server();
    let store = crate::clocks::Skewed::new(connect(&server.url()));
    let rows = |table| server.query(&format!("SELECT count(*) FROM multiarm.{table}"));
    let [expiring, _] = ["expiring", "deleted"].map(|name| {
        let experiment = Experiment::builder(name, ["a"]).manual_sync();
        let experiment = experiment.open(store.clone()).unwrap();
        traffic(&experiment, 250_000);
        experiment.sync().unwrap();
        experiment
    });
    experiment::delete(&store, "deleted").unwrap();
    assert_eq!([rows("tickets"), rows("owners")], ["25000", "1"]);
    store.run(&expiring, 30);
    assert_eq!(rows("tickets"), "0");
}
