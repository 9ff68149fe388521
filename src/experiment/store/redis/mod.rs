//! The store for many machines. Each operation is one Lua script, which Redis runs atomically.

mod link;

use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, LazyLock, Mutex};

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use redis::{
    Client, Connection, ErrorKind, FromRedisValue, RedisError, RedisResult, Script,
    ScriptInvocation,
};

use self::link::{Link, TIMEOUT};
use super::{Batch, Cell, Changes, Counts, Cursor, PAGE, Record, Store};
use crate::Error;
use crate::experiment::mutex::lock;

/// As in `prelude.lua`, which says what the keys hold.
const FORMAT: u8 = 1;
const KEYS: [&str; 7] = [
    "head", "records", "counts", "changed", "tickets", "receipts", "replicas",
];

/// With a `#!lua` line, a Redis that is out of memory or read-only refuses a script that writes
/// before it starts.
macro_rules! script {
    ($flags:literal, $($body:literal),+) => {
        LazyLock::new(|| {
            Script::new(concat!(
                "#!lua",
                $flags,
                "\n",
                include_str!("prelude.lua"),
                $(include_str!($body)),+
            ))
        })
    };
}

static READ: LazyLock<Script> = script!(" flags=no-writes", "read.lua");
static APPEND: LazyLock<Script> = script!("", "append.lua");
static APPLY: LazyLock<Script> = script!("", "expiry.lua", "apply.lua");
static FORGET: LazyLock<Script> = script!(" flags=allow-oom", "expiry.lua", "forget.lua");

/// A store in Redis 7 or later, or Valkey, for any number of machines. Clones take turns on one
/// connection.
///
/// For acknowledged events to survive a crash of the server, it needs `appendonly yes`,
/// `appendfsync always` and `maxmemory-policy noeviction`. Connecting, sending and receiving each
/// time out after five seconds, and the next call connects again.
///
/// # Examples
///
/// ```no_run
/// use multiarm::experiment::{Experiment, RedisStore};
///
/// let store = RedisStore::open("redis://127.0.0.1:6379")?;
/// let experiment = Experiment::builder("headline", ["a", "b"]).open(store)?;
/// # Ok::<(), multiarm::Error>(())
/// ```
#[derive(Clone)]
pub struct RedisStore {
    client: Client,
    link: Arc<Mutex<Link>>,
}

impl RedisStore {
    /// Connects to `redis://[[user]:password@]host[:port][/database]`, or to
    /// `redis+unix:///path`.
    ///
    /// With the `redis-tls` feature, `rediss://` connects over TLS. It trusts the system's
    /// certificates, or those in the file that `SSL_CERT_FILE` names.
    ///
    /// # Errors
    ///
    /// [`Error::Store`] if the URL is invalid, or the server cannot be reached or refuses the
    /// password. The message never holds the password.
    pub fn open(url: impl AsRef<str>) -> Result<Self, Error> {
        let client = Client::open(url.as_ref()).map_err(|error| {
            let hint = if cfg!(feature = "redis-tls") {
                ""
            } else {
                " (TLS needs the `redis-tls` feature)"
            };
            Error::store(format!("the Redis URL cannot be used: {error}{hint}"))
        })?;
        #[cfg(feature = "redis-tls")]
        if matches!(
            client.get_connection_info().addr(),
            redis::ConnectionAddr::TcpTls { .. }
        ) {
            // rustls panics if a program links two providers and picks none. Its own pick stands.
            let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
        }
        let store = Self {
            client,
            link: Arc::default(),
        };
        store.call(|connection| redis::cmd("PING").exec(connection))?;
        Ok(store)
    }

    fn call<T>(&self, request: impl Fn(&mut Connection) -> RedisResult<T>) -> Result<T, Error> {
        let result = lock(&self.link).call(&self.client, request);
        result.map_err(|error| self.explain(&error))
    }

    fn invoke<T: FromRedisValue>(&self, script: &ScriptInvocation<'_>) -> Result<T, Error> {
        self.call(|connection| script.invoke(connection))
    }

    fn address(&self) -> String {
        self.client.get_connection_info().addr().to_string()
    }

    fn explain(&self, error: &RedisError) -> Error {
        let cause = match error.code() {
            Some("RESET") => return Error::StoreReset,
            Some("NEWER") => return Error::newer_store(error.detail().unwrap_or_default(), FORMAT),
            Some("FOREIGN") => {
                let reason = "the experiment's keys in Redis are incomplete, or not multiarm's";
                return Error::StoreFormat {
                    reason: reason.into(),
                };
            }
            // Such a message quotes the reply, which may hold the ticket secret.
            _ if matches!(
                error.kind(),
                ErrorKind::Parse | ErrorKind::UnexpectedReturnType
            ) =>
            {
                "the reply makes no sense".into()
            }
            _ if error.is_timeout() => format!("no answer in {TIMEOUT:?}"),
            _ => error.to_string(),
        };
        // A server quotes the arguments of a command that it does not know, even a password.
        let cause = cause.split(", with args").next().unwrap_or_default();
        Error::store(format!("Redis at {}: {cause}", self.address()))
    }
}

/// A call of `script` with an experiment's keys and the cursor.
fn prepare<'a>(script: &'a Script, experiment: &str, cursor: Cursor) -> ScriptInvocation<'a> {
    // The braces put all the keys in one cluster slot, and the encoded name cannot close them.
    let name = utf8_percent_encode(experiment, NON_ALPHANUMERIC);
    let mut call = script.prepare_invoke();
    for key in KEYS {
        call.key(format!("multiarm:{{{name}}}:{key}"));
    }
    call.arg((cursor.id, cursor.records, cursor.version));
    call
}

impl Store for RedisStore {
    fn read(&self, experiment: &str, cursor: Cursor) -> Result<Changes, Error> {
        let (now, id, records, cells): (_, _, Vec<Vec<u8>>, Vec<_>) =
            self.invoke(prepare(&READ, experiment, cursor).arg(PAGE))?;
        let cells =
            cells
                .into_iter()
                .map(|(version, slot, period, arm, views, conversions, late)| {
                    (
                        version,
                        Cell { slot, period, arm },
                        Counts {
                            views,
                            conversions,
                            late,
                        },
                    )
                });
        let records = records.into_iter().map(Record);
        Ok(Changes::page(
            now,
            cursor,
            id,
            records.collect(),
            cells.collect(),
        ))
    }

    fn append(&self, experiment: &str, cursor: Cursor, record: &Record) -> Result<(), Error> {
        self.invoke(prepare(&APPEND, experiment, cursor).arg(&record.0))
    }

    fn apply(&self, experiment: &str, cursor: Cursor, batch: &Batch) -> Result<u64, Error> {
        // Each cell's views, and its tickets on time and late.
        let mut cells: BTreeMap<Cell, (u64, [Vec<u128>; 2])> = BTreeMap::new();
        for &(cell, views) in &batch.views {
            cells.entry(cell).or_default().0 += views;
        }
        for claim in &batch.claims {
            cells.entry(claim.cell).or_default().1[usize::from(claim.late)].push(claim.ticket);
        }

        let mut call = prepare(&APPLY, experiment, cursor);
        call.arg((
            batch.replica,
            batch.sequence,
            batch.retention,
            batch.last_slot(),
        ));
        for (Cell { slot, period, arm }, (views, [on_time, late])) in cells {
            call.arg((
                format!("{slot}:{period}:{arm}"),
                slot,
                views,
                on_time.len(),
                late.len(),
            ));
            for ticket in on_time.into_iter().chain(late) {
                call.arg(&ticket.to_be_bytes()[..]);
            }
        }
        self.call(|connection| match call.invoke(connection) {
            // Applying is what deletes old tickets, so a full server would otherwise stay full.
            Err(error) if error.code() == Some("OOM") => {
                prepare(&FORGET, experiment, cursor)
                    .arg(batch.retention)
                    .invoke::<()>(connection)?;
                call.invoke(connection)
            }
            result => result,
        })
    }
}

impl fmt::Debug for RedisStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RedisStore")
            .field("address", &self.address())
            .finish_non_exhaustive()
    }
}
