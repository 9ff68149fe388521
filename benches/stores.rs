//! What syncing costs on SQLite and on Redis, both writing to disk before they answer.
//!
//! ```text
//! cargo bench --features sqlite,redis --bench stores
//! ```

#[expect(dead_code, reason = "the tests also kill and restart their servers")]
#[path = "../tests/stores/server.rs"]
mod server;

use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::{Duration, Instant};

use multiarm::experiment::{Experiment, RedisStore, SqliteStore, Store};
use multiarm::rand::seq::SliceRandom;
use server::Server;

/// How long each replica process runs.
const RUN: Duration = Duration::from_secs(3);

fn main() {
    if let [_, role, address, name, every] = &std::env::args().collect::<Vec<_>>()[..]
        && role == "replica"
    {
        return replica(address, name, every.parse().unwrap());
    }
    let server = Server::start(&[]);
    let file = server.folder.path().join("store.db").display().to_string();
    for (store, address) in [("SQLite", file), ("Redis", server.url())] {
        println!("{store}");
        large_sync(&address, "in order");
        large_sync(&address, "shuffled");
        for every in [1_000, 1] {
            for processes in [1, 2, 4] {
                sustained(&address, processes, every);
            }
        }
    }
    println!("Redis, with 1,000 replicas that each sync 100 views and 3 conversions at a time");
    for fsync in ["always", "everysec"] {
        for arms in [4, 32] {
            fleet(arms, fsync);
        }
    }
    conversion_cost();
}

fn connect(address: &str) -> Arc<dyn Store> {
    if address.starts_with("redis") {
        Arc::new(RedisStore::open(address).unwrap())
    } else {
        Arc::new(SqliteStore::open(address).unwrap())
    }
}

fn open(store: impl Store, name: &str, arms: usize) -> Experiment {
    let arms = (0..arms).map(|arm| arm.to_string());
    Experiment::builder(name, arms)
        .manual_sync()
        .open(store)
        .unwrap()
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
    let first = times[0];
    times[90..].sort();
    println!(
        "  a sync of 10,000 conversions, {order}: {first:.1?} at first; with a million stored, median {:.1?}, worst {:.1?}",
        times[95], times[99]
    );
}

/// Prints the number of views that it made and synced.
fn replica(address: &str, name: &str, every: u64) {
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

/// The server's processor seconds, bytes of memory, and bytes sent and received.
fn usage(server: &Server) -> [f64; 3] {
    let info: redis::InfoDict = server.query("INFO").unwrap();
    let get = |field| info.get::<f64>(field).unwrap();
    let traffic = get("total_net_input_bytes") + get("total_net_output_bytes");
    [
        get("used_cpu_user") + get("used_cpu_sys"),
        get("used_memory"),
        traffic,
    ]
}

fn usage_of(server: &Server, work: impl FnOnce()) -> [f64; 3] {
    let before = usage(server);
    work();
    let after = usage(server);
    std::array::from_fn(|i| after[i] - before[i])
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
