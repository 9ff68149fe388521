//! What a sync costs, and how many events and replicas a store can take.

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use multiarm::experiment::Experiment;
use multiarm::rand::seq::SliceRandom;

use crate::redis_server::Server;
use crate::support::*;

/// How long each replica process runs.
const RUN: Duration = Duration::from_secs(2);

pub fn run() {
    let servers = Servers::start();
    for (store, address) in servers.addresses() {
        println!("{store}");
        first_sync(&address);
        large_sync(&address, "in order");
        large_sync(&address, "shuffled");
    }
}

pub fn run_sustained() {
    let servers = Servers::start();
    for (store, address) in servers.addresses() {
        println!("{store}");
        for every in [1_000, 1] {
            for processes in [1, 2, 4] {
                sustained(&address, processes, every);
            }
        }
    }
}

pub fn run_fleet() {
    println!("Redis, with 1,000 replicas that each sync 100 views and 3 conversions at a time");
    for fsync in ["always", "everysec"] {
        for arms in [4, 32] {
            fleet(arms, fsync);
        }
    }
    conversion_cost();
    println!("PostgreSQL, with the same");
    for arms in [4, 32] {
        postgres_fleet(arms);
    }
}

/// Makes `views` views, converts one in `every`, and returns the time that a sync then takes.
fn round(experiment: &Experiment, views: u64, every: u64) -> Duration {
    for view in 0..views {
        let shown = experiment.assign();
        if view % every == 0 {
            experiment.convert(&shown.ticket()).unwrap();
        }
    }
    let start = Instant::now();
    experiment.sync().unwrap();
    start.elapsed()
}

fn first_sync(address: &str) {
    let store = connect(address);
    let sync = |name: u32| round(&open(store.clone(), &name.to_string(), 4), 10_000, 1);
    let time = median((0..11).map(sync));
    println!("  a sync of 10,000 conversions, into a new experiment: {time:.1?}");
}

/// Syncs a million conversions, 10,000 at a time, and times the last ten syncs.
fn large_sync(address: &str, order: &str) {
    let experiment = open(connect(address), order, 4);
    let mut tickets: Vec<_> = (0..1_000_000)
        .map(|_| experiment.assign().ticket())
        .collect();
    if order == "shuffled" {
        tickets.shuffle(&mut multiarm::rand::rng());
    }
    let sync = |tickets: &[_]| {
        assert!(
            tickets
                .iter()
                .all(|ticket| experiment.convert(ticket).is_ok())
        );
        round(&experiment, 0, 1)
    };
    let mut times: Vec<_> = tickets.chunks(10_000).map(sync).collect();
    times[90..].sort();
    println!(
        "  a sync of 10,000 conversions, {order}, with a million stored: median {:.1?}, worst {:.1?}",
        times[95], times[99]
    );
}

/// Prints the number of views that it made and synced.
pub fn replica(address: &str, name: &str, every: u64) {
    let experiment = open(connect(address), name, 4);
    let (start, views, mut made) = (Instant::now(), (10_000 * every).min(1_000_000), 0);
    while start.elapsed() < RUN {
        round(&experiment, views, every);
        made += views;
    }
    print!("{made}");
}

fn sustained(address: &str, processes: usize, every: u64) {
    let name = format!("{processes} processes, one in {every}");
    let start = Instant::now();
    let spawn = |_| {
        let mut command = Command::new(std::env::current_exe().unwrap());
        command
            .args(["replica", address, &name, &every.to_string()])
            .stdout(Stdio::piped())
            .spawn()
            .unwrap()
    };
    let children: Vec<_> = (0..processes).map(spawn).collect();
    let outputs = children
        .into_iter()
        .map(|child| child.wait_with_output().unwrap().stdout);
    let made: u64 = outputs
        .map(|text| str::from_utf8(&text).unwrap().parse::<u64>().unwrap())
        .sum();
    let seconds = start.elapsed().as_secs_f64();

    let report = open(connect(address), &name, 4).report();
    let views: u64 = report.arms().iter().map(|arm| arm.views).sum();
    let conversions: u64 = report.arms().iter().map(|arm| arm.conversions).sum();
    assert_eq!((views, conversions), (made, made / every));
    let rates = [views, conversions].map(|count| count as f64 / seconds);
    println!(
        "  {name} converting: {:.0} views and {:.0} conversions a second",
        rates[0], rates[1]
    );
}

/// One sync at a time, so with `always` no two share an fsync, as those of a real fleet would.
fn fleet(arms: usize, fsync: &str) {
    let server = Server::start(&["--appendfsync", fsync]);
    let store = connect(&server.url());
    let replicas: Vec<_> = (0..1_000)
        .map(|_| open(store.clone(), "fleet", arms))
        .collect();
    let mut waited = Duration::ZERO;
    let [processor, _, traffic] = usage_of(&server, || {
        waited = replicas
            .iter()
            .cycle()
            .take(5_000)
            .map(|replica| round(replica, 100, 34))
            .sum();
    });
    println!(
        "  {arms} arms, appendfsync {fsync}: a sync takes {:.2?}, {:.0} µs of the server's processor and {:.0} bytes of network",
        waited / 5_000,
        processor / 5_000.0 * 1e6,
        traffic / 5_000.0
    );
}

fn postgres_fleet(arms: usize) {
    let server = start_postgres();
    let store = connect(&server.url());
    let replicas: Vec<_> = (0..1_000)
        .map(|_| open(store.clone(), "fleet", arms))
        .collect();
    let log = || {
        server
            .query("SELECT pg_current_wal_lsn() - '0/0'")
            .parse::<f64>()
            .unwrap()
    };
    let before = (postgres_seconds(&server), log());
    let rounds = replicas.iter().cycle().take(3_000);
    let waited: Duration = rounds.map(|replica| round(replica, 100, 34)).sum();
    println!(
        "  {arms} arms: a sync takes {:.2?}, {:.0} µs of the server's processor and {:.0} bytes of its log",
        waited / 3_000,
        (postgres_seconds(&server) - before.0) / 3_000.0 * 1e6,
        (log() - before.1) / 3_000.0
    );

    let together = time(|| {
        std::thread::scope(|scope| {
            for some in replicas.chunks(125) {
                scope.spawn(|| some.iter().for_each(|replica| _ = round(replica, 100, 34)));
            }
        });
    });
    println!("    eight at a time, all 1,000 sync in {together:.2?}");
}

fn conversion_cost() {
    let server = Server::start(&[]);
    let experiment = open(connect(&server.url()), "cost", 4);
    let [processor, memory, _] = usage_of(&server, || {
        round(&experiment, 1_000_000, 1);
    });
    println!(
        "  each of a million conversions takes {processor:.1} µs of its processor and {:.0} bytes of memory",
        memory / 1e6
    );
}
