//! The two servers, and what each can tell of its own work.

use std::sync::Arc;

use multiarm::replicated::{self, Replicated};
use multiarm::store::{self, Store};

use crate::postgres_server::{PostgresServer, signal};
use crate::redis_server;
use crate::world::Kind;

pub const NAME: &str = "bandit";

pub enum Server {
    Redis(redis_server::Server),
    Postgres(PostgresServer),
}

impl Server {
    pub fn redis() -> Self {
        Self::Redis(redis_server::Server::start(&[]))
    }

    pub fn postgres() -> Self {
        Self::Postgres(PostgresServer::start(&[]))
    }

    pub fn name(&self) -> &'static str {
        match self {
            Self::Redis(_) => "Redis",
            Self::Postgres(_) => "PostgreSQL",
        }
    }

    /// A connection to it, once any earlier bandit has been deleted.
    pub fn fresh(&self) -> Arc<dyn Store> {
        let store = store::open(&match self {
            Self::Redis(server) => server.url(),
            Self::Postgres(server) => server.url(),
        });
        let store = store.unwrap();
        replicated::delete(&store, NAME).unwrap();
        store
    }

    pub fn while_hung<T>(&self, work: impl FnOnce() -> T) -> T {
        let send: Box<dyn Fn(&str)> = match self {
            Self::Redis(server) => Box::new(|name| server.signal(name)),
            Self::Postgres(server) => {
                let processes = server.processes();
                Box::new(move |name| signal(name, &processes))
            }
        };
        send("STOP");
        let result = work();
        send("CONT");
        result
    }

    /// The bytes that its data takes. PostgreSQL's tables are rid of their dead rows first.
    pub fn bytes(&self) -> u64 {
        match self {
            Self::Redis(server) => {
                let usage = |key| server.query::<u64>(&format!("MEMORY USAGE {key} SAMPLES 0"));
                let keys: Vec<String> = server.query("KEYS *").unwrap();
                keys.into_iter().map(|key| usage(key).unwrap()).sum()
            }
            Self::Postgres(server) => {
                server.query("VACUUM FULL");
                let sizes = "SELECT sum(pg_total_relation_size(relid)) FROM pg_stat_user_tables";
                server.query(sizes).parse().unwrap()
            }
        }
    }

    /// The processor time that it has used, in seconds. For PostgreSQL that needs Linux.
    pub fn seconds(&self) -> f64 {
        match self {
            Self::Redis(server) => {
                let info: redis::InfoDict = server.query("INFO").unwrap();
                let fields = ["used_cpu_user", "used_cpu_sys"];
                fields
                    .map(|field| info.get::<f64>(field).unwrap())
                    .iter()
                    .sum()
            }
            Self::Postgres(server) => {
                let seconds = |process| {
                    let text = std::fs::read_to_string(format!("/proc/{process}/stat")).ok()?;
                    let ticks = text.rsplit(')').next()?.split(' ').skip(12).take(2);
                    ticks
                        .map(|ticks| Some(ticks.parse::<f64>().ok()? / 100.0))
                        .sum::<Option<f64>>()
                };
                server.processes().split(' ').filter_map(seconds).sum()
            }
        }
    }
}

/// Replicas that sync only when they are told to.
pub fn fleet<B: Kind>(
    store: &Arc<dyn Store>,
    count: u64,
    bandit: impl Fn(u64) -> B,
) -> Vec<Replicated<B>> {
    let open = |seed| {
        Replicated::builder(NAME, bandit(seed))
            .manual_sync()
            .open(store.clone())
    };
    (0..count).map(|seed| open(seed).unwrap()).collect()
}
