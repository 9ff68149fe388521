use std::sync::Arc;
use std::time::{Duration, Instant};

use multiarm::experiment::{Experiment, Store};

use crate::postgres_server::{PostgresServer, program, run, unprivileged};
use crate::redis_server::Server;

pub struct Servers {
    pub redis: Server,
    pub postgres: PostgresServer,
}

impl Servers {
    pub fn start() -> Self {
        Self {
            redis: Server::start(&[]),
            postgres: start_postgres(),
        }
    }

    /// The name and address of each store.
    pub fn addresses(&self) -> [(&'static str, String); 3] {
        let file = self.redis.folder.path().join("store.db");
        [
            ("SQLite", file.display().to_string()),
            ("Redis", self.redis.url()),
            ("PostgreSQL", self.postgres.url()),
        ]
    }
}

/// With PostgreSQL's usual settings for its log, which the tests shrink.
pub fn start_postgres() -> PostgresServer {
    let mut server = PostgresServer::new(&["max_wal_size=1GB", "min_wal_size=80MB"]);
    let mut reset = unprivileged(program("pg_resetwal"), server.folder.path());
    run(reset.args(["--wal-segsize=16", "."]));
    server.restart();
    server
}

/// The processor seconds of the server's processes that still run. It needs Linux.
pub fn postgres_seconds(server: &PostgresServer) -> f64 {
    let seconds = |process| {
        let times = std::fs::read_to_string(format!("/proc/{process}/schedstat")).ok()?;
        Some(times.split(' ').next()?.parse::<f64>().ok()? / 1e9)
    };
    server.processes().split(' ').filter_map(seconds).sum()
}

pub fn time<T>(work: impl FnOnce() -> T) -> Duration {
    let start = Instant::now();
    let _result = work();
    start.elapsed()
}

pub fn median(times: impl Iterator<Item = Duration>) -> Duration {
    let mut times: Vec<_> = times.collect();
    times.sort();
    times[times.len() / 2]
}

pub fn connect(address: &str) -> Arc<dyn Store> {
    multiarm::store::open(address).unwrap()
}

pub fn open(store: impl Store, name: &str, arms: usize) -> Experiment {
    let arms = (0..arms).map(|arm| arm.to_string());
    Experiment::builder(name, arms)
        .manual_sync()
        .open(store)
        .unwrap()
}

/// The server's processor seconds, bytes of memory, and bytes sent and received.
pub fn usage(server: &Server) -> [f64; 3] {
    let info: redis::InfoDict = server.query("INFO").unwrap();
    let get = |field| info.get::<f64>(field).unwrap();
    let traffic = get("total_net_input_bytes") + get("total_net_output_bytes");
    [
        get("used_cpu_user") + get("used_cpu_sys"),
        get("used_memory"),
        traffic,
    ]
}

pub fn usage_of(server: &Server, work: impl FnOnce()) -> [f64; 3] {
    let before = usage(server);
    work();
    let after = usage(server);
    std::array::from_fn(|i| after[i] - before[i])
}
