use std::sync::Arc;
use std::time::{Duration, Instant};

use multiarm::experiment::{Experiment, RedisStore, SqliteStore, Store};

use crate::redis_server::Server;

/// The name and address of each store. The SQLite file is in the server's folder.
pub fn addresses(server: &Server) -> [(&'static str, String); 2] {
    let file = server.folder.path().join("store.db").display().to_string();
    [("SQLite", file), ("Redis", server.url())]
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
    if address.starts_with("redis") {
        Arc::new(RedisStore::open(address).unwrap())
    } else {
        Arc::new(SqliteStore::open(address).unwrap())
    }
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
