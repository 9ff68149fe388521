//! The store for many machines. Each operation is one Lua script, which Redis runs atomically.

mod experiments;
mod logs;
mod scripts;
mod server;
#[cfg(feature = "redis-tls")]
mod tls;

use std::fmt;
use std::sync::Arc;

use redis::{Client, ConnectionLike, ErrorKind, FromRedisValue, RedisError, RedisResult};

use self::scripts::{Call, FORMAT};
use self::server::{Connect, connect_with};
use super::breaker::TIMEOUT;
use super::connections::Connections;
use super::contract::Store;
use super::logs::{Entry, LogCheckpoint, LogPage, Position, Trim};
use super::messages::{Batch, Changes, Cursor, Enrollment, Record};
#[cfg(feature = "redis-tls")]
use super::tls::Certificates;
use crate::Error;

/// A store in Redis 7 or later, or Valkey, for any number of machines. Clones share up to eight
/// connections.
///
/// For acknowledged events to survive a crash of the server, it needs `appendonly yes`,
/// `appendfsync always` and `maxmemory-policy noeviction`. Connecting, sending and receiving each
/// time out after five seconds. Later calls then fail at once, until the server answers again.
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
    address: String,
    connections: Arc<Connections<Connect>>,
}

impl RedisStore {
    /// Connects to `redis://[[user]:password@]host[:port][/database]`, or to
    /// `redis+unix:///path`.
    ///
    /// With the `redis-tls` feature, `rediss://` connects over TLS. It trusts the system's
    /// certificates, or those in the file that `SSL_CERT_FILE` names; `open_tls` takes others.
    ///
    /// # Errors
    ///
    /// [`Error::Store`] if the URL is invalid, or the server cannot be reached or refuses the
    /// password. The message never holds the password.
    pub fn open(url: impl AsRef<str>) -> Result<Self, Error> {
        match without_tls(url.as_ref()) {
            None => Self::with_client(client(url.as_ref())?),
            #[cfg(feature = "redis-tls")]
            Some(_) => Self::open_tls(url, &Certificates::default()),
            #[cfg(not(feature = "redis-tls"))]
            Some(_) => Err(Error::store(
                "a `rediss://` URL needs the `redis-tls` feature",
            )),
        }
    }

    /// Connects to a `rediss://` URL with certificates of your own.
    ///
    /// It uses the provider of cryptography that the program has installed for rustls, if any, and
    /// otherwise one of its own, which it does not install.
    ///
    /// # Errors
    ///
    /// As for [`open`](Self::open), and [`Error::Store`] for a certificate that cannot be used.
    ///
    /// # Examples
    ///
    /// ```no_run
    /// use std::fs::read;
    ///
    /// use multiarm::store::{Certificates, RedisStore};
    ///
    /// let certificates = Certificates::default()
    ///     .trust(read("ca.crt")?)
    ///     .client(read("client.crt")?, read("client.key")?);
    /// let store = RedisStore::open_tls("rediss://redis.internal:6379", &certificates)?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[cfg(feature = "redis-tls")]
    pub fn open_tls(url: impl AsRef<str>, certificates: &Certificates) -> Result<Self, Error> {
        let url = without_tls(url.as_ref());
        let url = url.ok_or_else(|| Error::store("a URL for TLS must start with `rediss://`"))?;
        let info = client(&url)?.get_connection_info().clone();
        Self::connect(
            info.addr().to_string(),
            tls::connect_to(info, certificates)?,
        )
    }

    /// Connects with a client of the `redis` crate that you have set up.
    ///
    /// # Errors
    ///
    /// [`Error::Store`] if the server cannot be reached or refuses the password.
    pub fn with_client(client: Client) -> Result<Self, Error> {
        let address = client.get_connection_info().addr().to_string();
        Self::connect(address, connect_with(client))
    }

    fn connect(address: String, connect: Connect) -> Result<Self, Error> {
        let connections = Arc::new(Connections::new(connect));
        let store = Self {
            address,
            connections,
        };
        store.call(|connection| redis::cmd("PING").exec(connection))?;
        Ok(store)
    }

    fn call<T>(
        &self,
        request: impl Fn(&mut dyn ConnectionLike) -> RedisResult<T>,
    ) -> Result<T, Error> {
        self.connections
            .call(|connection| request(&mut **connection))
            .map_err(|error| self.explain(error))
    }

    fn run<T: FromRedisValue>(&self, call: &Call) -> Result<T, Error> {
        self.call(|connection| call.run(connection))
    }

    /// The names that have a key which ends in `key`.
    fn names(&self, key: &str) -> Result<Vec<String>, Error> {
        if self.call(is_one_of_many_shards)? {
            let address = &self.address;
            return Err(Error::store(format!(
                "Redis at {address} is one of a cluster's shards, and can list only its own names"
            )));
        }
        let (mut names, mut position) = (Vec::new(), 0);
        loop {
            let mut scan = redis::cmd("SCAN");
            scan.arg((position, "MATCH", scripts::pattern(key), "COUNT", 1_000));
            let (next, keys): (u64, Vec<Vec<u8>>) =
                self.call(|connection| scan.query(connection))?;
            names.extend(keys.iter().filter_map(|key| scripts::name_in(key)));
            if next == 0 {
                return Ok(names);
            }
            position = next;
        }
    }

    fn explain(&self, error: RedisError) -> Error {
        let text = |cause: &str| format!("Redis at {}: {cause}", self.address);
        match error.code() {
            Some("RESET") => return Error::StoreReset,
            Some("DELETED") => return Error::Deleted,
            Some("NEWER") => return Error::newer_store(error.detail().unwrap_or_default(), FORMAT),
            Some("FOREIGN") => {
                let reason = "its keys in Redis are incomplete, or not multiarm's";
                return Error::StoreFormat {
                    reason: reason.into(),
                };
            }
            _ => {}
        }
        // An error that may hold a secret is not kept as the source.
        let message = error.to_string();
        if matches!(
            error.kind(),
            ErrorKind::Parse | ErrorKind::UnexpectedReturnType
        ) {
            // Such a message quotes the reply, which may hold the ticket secret.
            Error::store(text("the reply makes no sense"))
        } else if message.contains("Error compiling script") {
            // Older servers do not know the `#!lua` line.
            Error::store(text("it is too old; Redis 7 or later is needed, or Valkey"))
        } else if let Some((cause, _)) = message.split_once(", with args") {
            // A server quotes the arguments of a command that it does not know, even a password.
            Error::store(text(cause))
        } else if error.is_timeout() {
            Error::store_with_text(text(&format!("no answer in {TIMEOUT:?}")), error)
        } else {
            Error::store_with_text(text(&message), error)
        }
    }
}

fn is_one_of_many_shards(connection: &mut dyn ConnectionLike) -> RedisResult<bool> {
    // Only a node of a cluster refuses this script for that reason, so other servers need no
    // permission to run `CLUSTER INFO`.
    let script = "#!lua flags=no-cluster,no-writes\nreturn 0";
    match redis::cmd("EVAL").arg((script, 0)).exec(connection) {
        Err(error) if error.to_string().contains("no-cluster") => {
            let info: redis::InfoDict = redis::cmd("CLUSTER").arg("INFO").query(connection)?;
            Ok(info.get("cluster_size") != Some(1))
        }
        Err(error) if error.is_io_error() => Err(error),
        _ => Ok(false),
    }
}

fn client(url: &str) -> Result<Client, Error> {
    Client::open(url).map_err(|error| {
        Error::store_with_text(format!("the Redis URL cannot be used: {error}"), error)
    })
}

/// The same URL for plain TCP, if it is one for TLS.
fn without_tls(url: &str) -> Option<String> {
    let (scheme, rest) = url.trim_start().split_once(':')?;
    let is_tls = ["rediss", "valkeys"].contains(&&*scheme.to_ascii_lowercase());
    is_tls.then(|| format!("redis:{rest}"))
}

impl Store for RedisStore {
    fn read(&self, experiment: &str, cursor: Cursor) -> Result<Changes, Error> {
        self.run(&experiments::read(experiment, cursor))
            .map(experiments::changes)
    }

    fn append(&self, experiment: &str, cursor: Cursor, record: &Record) -> Result<(), Error> {
        self.run(&experiments::append(experiment, cursor, record))
    }

    fn apply(&self, experiment: &str, cursor: Cursor, batch: &Batch) -> Result<u64, Error> {
        let apply = experiments::apply(experiment, cursor, batch);
        // Tickets are freed a few thousand at a time, so that Redis serves others in between.
        let prune = |connection: &mut dyn ConnectionLike, horizon| {
            let prune = experiments::prune(experiment, cursor, horizon);
            while prune.run::<u64>(connection)? > 0 {}
            RedisResult::Ok(())
        };
        self.call(|connection| {
            let horizon = match apply.run(connection) {
                // A full server would otherwise stay full.
                Err(error) if error.code() == Some("OOM") && batch.horizon > 0 => {
                    prune(connection, batch.horizon).and_then(|()| apply.run(connection))
                }
                result => result,
            }?;
            if batch.horizon > horizon {
                prune(connection, 0)?;
            }
            Ok(horizon)
        })
    }

    fn create(&self, experiment: &str, id: u64, record: &Record) -> Result<Changes, Error> {
        let nothing = Cursor::default();
        let append = experiments::append(experiment, Cursor { id, ..nothing }, record);
        let read = experiments::read(experiment, nothing);
        self.call(|connection| append.run_before(&read, connection))
            .map(experiments::changes)
    }

    fn enroll(
        &self,
        experiment: &str,
        cursor: Cursor,
        offer: &Enrollment,
    ) -> Result<Record, Error> {
        let enroll = experiments::enroll(experiment, cursor, offer);
        let find = experiments::user(experiment, cursor, offer.user);
        self.call(|connection| match enroll.run(connection) {
            // A server that takes no writes refuses the script, though a user who returns needs none.
            Err(error) if matches!(error.code(), Some("OOM" | "MISCONF" | "READONLY")) => {
                let view = find.run::<Option<_>>(connection)?.map(Record);
                view.filter(|view| !offer.replaces(view)).ok_or(error)
            }
            result => result.map(Record),
        })
    }

    fn user(&self, experiment: &str, cursor: Cursor, user: u128) -> Result<Option<Record>, Error> {
        let view: Option<Vec<u8>> = self.run(&experiments::user(experiment, cursor, user))?;
        Ok(view.map(Record))
    }

    fn forget(&self, experiment: &str, cursor: Cursor, user: u128) -> Result<(), Error> {
        self.run(&experiments::forget(experiment, cursor, user))
    }

    fn list(&self) -> Result<Vec<String>, Error> {
        self.names(experiments::LISTED)
    }

    fn delete(&self, experiment: &str) -> Result<(), Error> {
        self.run(&experiments::delete(experiment))
    }

    fn create_log(&self, log: &str, first: &LogCheckpoint) -> Result<(), Error> {
        self.run(&logs::create(log, first))
    }

    fn read_log(&self, log: &str, from: Position, writer: u64) -> Result<LogPage, Error> {
        let page = logs::page(from, self.run(&logs::read(log, from, writer))?);
        page.ok_or_else(|| Error::StoreFormat {
            reason: "an entry of the log is damaged".into(),
        })
    }

    fn append_log(
        &self,
        log: &str,
        read: Position,
        acknowledged: u64,
        entry: &Entry,
    ) -> Result<u64, Error> {
        self.run(&logs::append(log, read, acknowledged, entry))
    }

    fn trim_log(&self, log: &str, trim: &Trim) -> Result<(), Error> {
        self.run(&logs::trim(log, trim))
    }

    fn list_logs(&self) -> Result<Vec<String>, Error> {
        self.names(logs::LISTED)
    }

    fn delete_log(&self, log: &str) -> Result<(), Error> {
        self.run(&logs::delete(log))
    }

    fn location(&self) -> String {
        self.address.clone()
    }
}

impl fmt::Debug for RedisStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RedisStore")
            .field("address", &self.address)
            .finish_non_exhaustive()
    }
}
