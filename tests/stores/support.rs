use std::sync::Arc;

use multiarm::experiment::{Experiment, MemoryStore, Store};

/// An empty store, and whatever must live as long as it does.
pub struct Backend {
    pub store: Arc<dyn Store>,
    /// What another process passes to [`connect`].
    pub address: String,
    _owner: Box<dyn Send + Sync>,
}

impl Backend {
    fn at(address: String, owner: impl Send + Sync + 'static) -> Self {
        Self {
            store: connect(&address),
            address,
            _owner: Box::new(owner),
        }
    }

    pub fn memory() -> Self {
        Self::at(String::new(), ())
    }

    #[cfg(feature = "sqlite")]
    pub fn sqlite() -> Self {
        let folder = tempfile::tempdir().unwrap();
        Self::at(folder.path().join("store.db").display().to_string(), folder)
    }

    #[cfg(all(unix, feature = "redis"))]
    pub fn redis() -> Self {
        let server = crate::server::Server::start(&[]);
        Self::at(server.url(), server)
    }
}

pub fn connect(address: &str) -> Arc<dyn Store> {
    match address {
        #[cfg(feature = "redis")]
        url if url.starts_with("redis") => {
            Arc::new(multiarm::experiment::RedisStore::open(url).unwrap())
        }
        #[cfg(feature = "sqlite")]
        path if !path.is_empty() => {
            Arc::new(multiarm::experiment::SqliteStore::open(path).unwrap())
        }
        _ => Arc::new(MemoryStore::new()),
    }
}

/// Makes a module for each of the stores that outlive a process, with a test for each function.
macro_rules! on_durable_stores {
    ($($test:ident),* $(,)?) => {
        #[cfg(feature = "sqlite")]
        crate::support::on_store!(sqlite: $($test),*);
        #[cfg(all(unix, feature = "redis"))]
        crate::support::on_store!(redis: $($test),*);
    };
}

macro_rules! on_store {
    ($store:ident: $($test:ident),*) => {
        mod $store {$(
            #[test]
            fn $test() {
                super::$test(&crate::support::Backend::$store());
            }
        )*}
    };
}

macro_rules! on_every_store {
    ($($test:ident),* $(,)?) => {
        crate::support::on_store!(memory: $($test),*);
        crate::support::on_durable_stores!($($test),*);
    };
}
pub(crate) use {on_durable_stores, on_every_store, on_store};

pub fn try_open(store: impl Store) -> Result<Experiment, multiarm::Error> {
    Experiment::builder("test", ["a", "b"])
        .manual_sync()
        .open(store)
}

pub fn open(store: impl Store) -> Experiment {
    try_open(store).unwrap()
}

/// Experiments that sync in the background.
#[cfg(any(feature = "sqlite", feature = "redis"))]
pub fn open_many(store: &Arc<dyn Store>, count: usize) -> Vec<Experiment> {
    let open = |number: usize| Experiment::builder(number.to_string(), ["a"]).open(store.clone());
    (0..count).map(open).collect::<Result<_, _>>().unwrap()
}

/// Runs `work` against a store that hangs, and calls `release` when it ends, or after half a minute
/// if that is sooner. Twelve calls that each waited out a time-out would take a minute, so the last
/// of them would find the store released, and succeed.
#[cfg(any(feature = "sqlite", all(unix, feature = "redis")))]
pub fn while_hung(work: impl FnOnce(), release: impl FnOnce() + Send) {
    let (running, ended) = std::sync::mpsc::channel::<()>();
    std::thread::scope(move |scope| {
        scope.spawn(move || {
            let _ = ended.recv_timeout(std::time::Duration::from_secs(30));
            release();
        });
        work();
        drop(running);
    });
}

/// The line of the guide to stores that starts with `start`.
#[cfg(all(unix, any(feature = "sqlite", feature = "redis")))]
pub fn line_of_the_guide(start: &str) -> &'static str {
    let mut lines = include_str!("../../docs/stores.md").lines();
    lines.find(|line| line.starts_with(start)).unwrap()
}

/// Makes `views` views, and converts every tenth.
pub fn traffic(experiment: &Experiment, views: u64) {
    for view in 0..views {
        let shown = experiment.assign();
        if view % 10 == 0 {
            experiment.convert(&shown.ticket()).unwrap();
        }
    }
}

/// The reported views and conversions of all arms together.
pub fn totals(experiment: &Experiment) -> (u64, u64) {
    let report = experiment.report();
    let arms = report.arms().iter();
    (
        arms.clone().map(|arm| arm.views).sum(),
        arms.map(|arm| arm.conversions).sum(),
    )
}
