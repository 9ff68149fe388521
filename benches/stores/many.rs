//! 500 experiments in one process, on a Redis 2 ms away. Counting threads needs Linux.

use std::io::{self, Read, Write};
use std::os::unix::net::{UnixListener, UnixStream};
use std::time::{Duration, Instant};
use std::{fs, thread};

use multiarm::experiment::Experiment;

use crate::redis_server::Server;
use crate::support::*;

const ROUND_TRIP: Duration = Duration::from_millis(2);

pub fn run() {
    println!("500 experiments on a Redis {ROUND_TRIP:?} away");
    let server = Server::start(&[]);
    let store = connect(&delayed(&server));
    let open_all = |count: usize| -> Vec<_> {
        let builder = |name: usize| Experiment::builder(name.to_string(), ["a", "b", "c", "d"]);
        (0..count)
            .map(|name| builder(name).open(store.clone()).unwrap())
            .collect()
    };
    let mut experiments = Vec::new();
    let creating = time(|| experiments = open_all(500));

    let serve =
        |experiment: &Experiment| experiment.convert(&experiment.assign().ticket()).unwrap();
    watch("busy", &server, &experiments, |experiment| {
        _ = serve(experiment)
    });
    thread::sleep(Duration::from_secs(7));
    watch("idle", &server, &experiments, |_| ());

    experiments
        .iter()
        .for_each(|experiment| _ = serve(experiment));
    let closing = time(|| experiments.drain(..).for_each(|one| one.close().unwrap()));
    let joining = time(|| experiments = open_all(500));
    println!(
        "  creating all takes {creating:.1?}, closing {closing:.1?}, and opening again {joining:.1?}"
    );

    server.signal("STOP");
    experiments
        .iter()
        .for_each(|experiment| _ = serve(experiment));
    let failing = time(|| {
        experiments
            .drain(..)
            .for_each(|one| _ = one.close().unwrap_err())
    });
    println!("  with the server hung, all fail to close in {failing:.1?}");
}

/// Calls `request` on each experiment ten times a second, for six seconds.
fn watch(name: &str, server: &Server, experiments: &[Experiment], request: impl Fn(&Experiment)) {
    let (start, mut threads, mut staleness) = (Instant::now(), 0, Duration::ZERO);
    let [processor, ..] = usage_of(server, || {
        while start.elapsed() < Duration::from_secs(6) {
            for experiment in experiments {
                request(experiment);
                staleness = staleness.max(experiment.health().staleness);
            }
            threads = threads.max(library_threads());
            thread::sleep(Duration::from_millis(100));
        }
    });
    let load = 100.0 * processor / start.elapsed().as_secs_f64();
    println!(
        "  {name}: at most {threads} threads and {staleness:.1?} stale; Redis uses {load:.1}% of a core"
    );
}

fn library_threads() -> usize {
    let tasks = fs::read_dir("/proc/self/task")
        .into_iter()
        .flatten()
        .flatten();
    let names = tasks.filter_map(|task| fs::read_to_string(task.path().join("comm")).ok());
    names.filter(|name| name.starts_with("multiarm")).count()
}

/// The URL of a proxy that holds up each request by a round trip.
fn delayed(server: &Server) -> String {
    let (path, target) = (server.folder.path().join("far.sock"), server.socket());
    let listener = UnixListener::bind(&path).unwrap();
    thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            let Ok(mut server) = UnixStream::connect(&target) else {
                return;
            };
            let (mut from, mut to) = (server.try_clone().unwrap(), client.try_clone().unwrap());
            thread::spawn(move || io::copy(&mut from, &mut to));
            thread::spawn(move || {
                let mut request = vec![0; 1 << 16];
                while let Ok(length @ 1..) = client.read(&mut request) {
                    thread::sleep(ROUND_TRIP);
                    let _ = server.write_all(&request[..length]);
                }
            });
        }
    });
    format!("redis+unix://{}", path.display())
}
