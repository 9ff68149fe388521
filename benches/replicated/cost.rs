//! What a bandit costs its store, by its age and by the number of its replicas.

use std::time::Instant;

use multiarm::rand::rngs::StdRng;
use multiarm::rand::{RngExt, SeedableRng};
use multiarm::replicated::Replicated;
use multiarm::store::{Position, Store};

use crate::servers::{self, NAME, Server};
use crate::world::{ARMS, Kind, ROUTES, requests};

/// Gives each replica in turn `results` results and a sync.
fn rounds<B: Kind>(results: usize) -> impl FnMut(&[Replicated<B>]) {
    let (requests, mut rng) = (requests::<B>(ROUTES, 0, 200_000), StdRng::seed_from_u64(0));
    let mut next = 0;
    move |replicas| {
        for replica in replicas {
            for request in &requests[next..next + results] {
                let arm = rng.random_range(0..ARMS);
                B::tell(
                    replica,
                    &request.context,
                    arm,
                    rng.random_bool(request.rates[arm]),
                );
            }
            next = (next + results) % requests.len();
            replica.sync().unwrap();
        }
    }
}

/// Replicas sync after each 10,000 results. The log grows and is trimmed in turn, so each figure is
/// the mean over the next half a million results.
pub fn age<B: Kind>(servers: &[Server]) {
    let (count, last) = if B::HAS_CONTEXT { (1, 10) } else { (10, 100) };
    let last = std::env::var("MILLIONS").map_or(last, |last| last.parse().unwrap());
    println!("| Store | Replicas | Million results | Size, kB | Time to join, ms |");
    for server in servers {
        let (store, build) = (server.fresh(), |seed| B::build(ARMS, seed, false));
        let (replicas, mut round) = (servers::fleet(&store, count, build), rounds(10_000));
        let mut results = 0;
        for millions in [1, last] {
            let (mut bytes, mut seconds) = (0, 0.0);
            for sample in 0..5 {
                while results < millions * 1_000_000 + sample * 100_000 {
                    round(&replicas);
                    results += count * 10_000;
                }
                let join = |_| {
                    let start = Instant::now();
                    servers::fleet(&store, 1, build);
                    start.elapsed()
                };
                seconds += (0..3).map(join).min().unwrap().as_secs_f64();
                bytes += server.bytes();
            }
            let (name, size, time) = (server.name(), bytes / 5_000, seconds * 200.0);
            println!("| {name} | {count} | {millions} | {size} | {time:.1} |");
        }
    }
}

/// Each replica has 100 results for each sync, and reads one entry from each of the others.
pub fn fleet<B: Kind>(servers: &[Server]) {
    println!(
        "| Store | Replicas | Bytes in an entry | Server's time for a sync, µs | For an entry read, µs |"
    );
    let fleets: &[_] = if B::HAS_CONTEXT {
        &[(10, 30), (50, 4)]
    } else {
        &[(10, 100), (100, 10), (1_000, 1)]
    };
    for server in servers {
        for &(count, repeats) in fleets {
            let store = server.fresh();
            let replicas = servers::fleet(&store, count, |seed| B::build(ARMS, seed, false));
            let mut round = rounds(100);
            round(&replicas);
            let first = store.read_log(NAME, Position::default(), 0).unwrap().next;
            let entry = store.read_log(NAME, first, 0).unwrap().entries[0]
                .record
                .0
                .len();
            let before = server.seconds();
            (0..repeats).for_each(|_| round(&replicas));
            let sync = (server.seconds() - before) * 1e6 / (repeats * count) as f64;
            let (name, read) = (server.name(), sync / count as f64);
            println!("| {name} | {count} | {entry} | {sync:.0} | {read:.1} |");
        }
    }
}
