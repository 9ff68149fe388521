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
        let server = crate::redis_server::Server::start(&[]);
        Self::at(server.url(), server)
    }

    #[cfg(all(unix, feature = "postgres"))]
    pub fn postgres() -> Self {
        let server = crate::postgres_server::PostgresServer::start(&["fsync=off"]);
        Self::at(server.url(), server)
    }
}

pub fn connect(address: &str) -> Arc<dyn Store> {
    match address {
        "" => Arc::new(MemoryStore::new()),
        address => multiarm::store::open(address).unwrap(),
    }
}

/// Makes a module for each of the stores that outlive a process, with a test for each function.
macro_rules! on_durable_stores {
    ($($test:ident),* $(,)?) => {
        #[cfg(feature = "sqlite")]
        crate::support::on_store!(sqlite: $($test),*);
        #[cfg(all(unix, feature = "redis"))]
        crate::support::on_store!(redis: $($test),*);
        #[cfg(all(unix, feature = "postgres"))]
        crate::support::on_store!(postgres: $($test),*);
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
pub fn open_many(store: &Arc<dyn Store>, count: usize) -> Vec<Experiment> {
    let open = |number: usize| Experiment::builder(number.to_string(), ["a"]).open(store.clone());
    (0..count).map(open).collect::<Result<_, _>>().unwrap()
}

/// Runs `work` against a store that hangs, and calls `release` when it ends, or after half a minute
/// if that is sooner. Twelve calls that each waited out a time-out would take a minute, so the last
/// of them would find the store released, and succeed.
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

/// An experiment with 100 views and 10 conversions stored.
pub fn started(address: &str) -> Experiment {
    let experiment = open(connect(address));
    traffic(&experiment, 100);
    experiment.sync().unwrap();
    experiment
}

pub fn free_port() -> String {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    listener.local_addr().unwrap().port().to_string()
}

/// Writes `cert.pem`, for 127.0.0.1 and signed by itself, and its `key.pem`.
pub fn make_certificate(folder: &std::path::Path) {
    let request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out cert.pem \
                   -subj /CN=test -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:FALSE";
    let mut openssl = std::process::Command::new("openssl");
    let made = openssl
        .args(request.split(' '))
        .current_dir(folder)
        .output();
    assert!(
        made.expect("this test needs the `openssl` program")
            .status
            .success()
    );
}

/// Syncs after each 100 views, and counts those rounds, the failed one included.
pub fn rounds_until_a_sync_fails(experiment: &Experiment) -> u64 {
    let mut rounds = 0;
    loop {
        traffic(experiment, 100);
        rounds += 1;
        if experiment.sync().is_err() {
            return rounds;
        }
    }
}
