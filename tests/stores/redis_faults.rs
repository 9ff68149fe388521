//! Redis crashing, hanging, running out of memory and losing replies.

use std::io::{self, Read, Write};
use std::net::Shutdown;
use std::ops::Range;
use std::os::unix::net::{UnixListener, UnixStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::thread;
use std::time::Duration;

use multiarm::Error;
use multiarm::experiment::store::{Batch, Cell, Changes, Claim, Claimed, Cursor};
use multiarm::experiment::{Experiment, RedisStore};

use crate::server::Server;
use crate::support::*;

/// An experiment with 100 views and 10 conversions stored.
pub fn started(url: &str) -> Experiment {
    let experiment = open(connect(url));
    traffic(&experiment, 100);
    experiment.sync().unwrap();
    experiment
}

/// Stands between a client and the server.
#[derive(Default)]
struct Proxy {
    replies: AtomicU64,
    /// While set, a reply to a batch (the only reply that is a number) cuts the connection.
    loses_replies: AtomicBool,
}

impl Proxy {
    fn start(server: &Server) -> (Arc<Self>, String) {
        let (path, target) = (server.folder.path().join("proxy.sock"), server.socket());
        let (proxy, listener) = (
            Arc::new(Self::default()),
            UnixListener::bind(&path).unwrap(),
        );
        let shared = Arc::clone(&proxy);
        thread::spawn(move || {
            for client in listener.incoming() {
                shared.relay(&client.unwrap(), &UnixStream::connect(&target).unwrap());
            }
        });
        (proxy, format!("redis+unix://{}", path.display()))
    }

    fn relay(&self, mut client: &UnixStream, mut server: &UnixStream) {
        thread::scope(|scope| {
            scope.spawn(move || io::copy(&mut client, &mut server));
            let mut reply = vec![0; 1 << 16];
            while let Ok(length @ 1..) = server.read(&mut reply) {
                self.replies.fetch_add(1, SeqCst);
                let lost = reply[0] == b':' && self.loses_replies.load(SeqCst);
                if lost || client.write_all(&reply[..length]).is_err() {
                    break;
                }
            }
            let _ = client.shutdown(Shutdown::Both);
        });
    }
}

#[test]
fn a_batch_whose_reply_is_lost_is_stored_once() {
    let server = Server::start(&[]);
    let (proxy, url) = Proxy::start(&server);
    let experiment = started(&url);
    proxy.loses_replies.store(true, SeqCst);
    for _ in 0..2 {
        traffic(&experiment, 100);
        assert!(matches!(experiment.sync(), Err(Error::Store { .. })));
        assert_eq!(
            totals(&open(connect(&server.url()))),
            (200, 20),
            "the first got through"
        );
    }
    proxy.loses_replies.store(false, SeqCst);
    experiment.sync().unwrap();
    assert_eq!(totals(&experiment), (300, 30));
}

#[test]
fn a_sync_is_two_round_trips_for_one_conversion_or_ten_thousand() {
    let server = Server::start(&[]);
    let (proxy, url) = Proxy::start(&server);
    let experiment = started(&url);
    for views in [10, 100_000] {
        traffic(&experiment, views);
        proxy.replies.store(0, SeqCst);
        experiment.sync().unwrap();
        assert_eq!(proxy.replies.load(SeqCst), 2);
    }
}

#[test]
fn kills_and_restarts_under_load_lose_and_repeat_nothing() {
    let mut server = Server::start(&[]);
    let experiment = started(&server.url());
    let mut rounds = 1;
    for kill in 0..6 {
        thread::scope(|scope| {
            scope.spawn(|| {
                loop {
                    traffic(&experiment, 100);
                    rounds += 1;
                    if experiment.sync().is_err() {
                        break;
                    }
                }
            });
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
    let (proxy, url) = Proxy::start(&server);
    let store = connect(&url);
    let trips = |work: &mut dyn FnMut()| {
        proxy.replies.store(0, SeqCst);
        work();
        proxy.replies.load(SeqCst)
    };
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
