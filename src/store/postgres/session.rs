//! Blocking calls on the asynchronous client.
//!
//! The client runs on one thread of ours, and callers wait on a channel. A runtime that ran on the
//! caller's thread would panic if that thread belonged to another.

use std::error::Error as _;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, mpsc};
use std::{future, io, pin, thread, vec};

use futures_util::TryStreamExt;
use futures_util::future::join_all;
use siphasher::sip::SipHasher13;
use tokio::runtime::{self, Handle};
use tokio::task::AbortHandle;
use tokio_postgres::error::SqlState;
use tokio_postgres::types::{ToSql, Type};
use tokio_postgres::{Client, Config, Row};

use super::address::Address;
use crate::Error;
use crate::mutex::lock;
use crate::store::breaker::TIMEOUT;
use crate::store::connections::{Server, no_reply};
use crate::store::process::PerProcess;

#[cfg(feature = "postgres-tls")]
type Tls = tokio_postgres_rustls::MakeRustlsConnect;

pub(super) enum Failure {
    Client(tokio_postgres::Error),
    Io(io::Error),
    /// The server answered, and what it holds will not do.
    Contents(Error),
}

impl From<tokio_postgres::Error> for Failure {
    fn from(error: tokio_postgres::Error) -> Self {
        Self::Client(error)
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}

impl Failure {
    fn code(&self) -> Option<&SqlState> {
        match self {
            Self::Client(error) => error.code(),
            _ => None,
        }
    }

    pub fn lacks_tables(&self) -> bool {
        self.code() == Some(&SqlState::UNDEFINED_TABLE)
    }

    pub fn explain(self, location: &str) -> Error {
        let text = |cause: &str| format!("PostgreSQL at {location}: {cause}");
        match self {
            _ if Postgres::is_timeout(&self) => {
                Error::store(text(&format!("no answer in {TIMEOUT:?}")))
            }
            Self::Contents(error) => error,
            Self::Io(error) => Error::store_with_text(text(&error.to_string()), error),
            Self::Client(error) => match (error.as_db_error(), error.source()) {
                // The details may quote a row, and so the ticket secret.
                (Some(refusal), _) if refusal.detail().is_some() => {
                    Error::store(text(refusal.message()))
                }
                (Some(refusal), _) => Error::store_with_text(text(refusal.message()), error),
                (_, Some(cause)) => {
                    Error::store_with_text(text(&format!("{error}: {cause}")), error)
                }
                (_, None) => Error::store_with_text(text(&error.to_string()), error),
            },
        }
    }
}

pub(super) struct Postgres {
    config: Config,
    #[cfg(feature = "postgres-tls")]
    tls: Option<Tls>,
}

impl Postgres {
    pub fn new(address: Address) -> Result<Self, Error> {
        #[cfg(not(feature = "postgres-tls"))]
        if address.tls.is_required() {
            return Err(Error::store(
                "this `sslmode` needs the `postgres-tls` feature",
            ));
        }
        Ok(Self {
            #[cfg(feature = "postgres-tls")]
            tls: super::tls::config(&address.tls)?.map(Tls::new),
            config: address.config,
        })
    }
}

impl Server for Postgres {
    type Connection = Session;
    type Error = Failure;

    fn connect(&self) -> Result<Session, Failure> {
        let config = self.config.clone();
        #[cfg(feature = "postgres-tls")]
        if let Some(tls) = self.tls.clone() {
            return Session::start(async move { config.connect(tls).await });
        }
        Session::start(async move { config.connect(tokio_postgres::NoTls).await })
    }

    fn ping(session: &mut Session) -> Result<(), Failure> {
        session.run(vec![Statement::script("SELECT 1")])?.check()
    }

    fn is_timeout(failure: &Failure) -> bool {
        matches!(failure, Failure::Io(error) if error.kind() == io::ErrorKind::TimedOut)
    }

    fn is_stale(failure: &Failure) -> bool {
        // Class 08 is a broken connection, and 57P a session that the server has ended.
        let is_ended = |code: &SqlState| {
            ["08", "57P"]
                .iter()
                .any(|class| code.code().starts_with(class))
        };
        matches!(failure, Failure::Client(error) if error.code().is_none_or(is_ended))
    }
}

/// SQL, and its parameters. None is prepared, since a pooler may give each transaction another server.
pub(super) struct Statement {
    sql: String,
    /// With none, `sql` may be several statements, and its rows are not returned.
    parameters: Option<Vec<Parameter>>,
}

pub(super) type Parameter = (Box<dyn ToSql + Send + Sync>, Type);

impl Statement {
    pub fn query(sql: impl Into<String>, parameters: Vec<Parameter>) -> Self {
        Self {
            sql: sql.into(),
            parameters: Some(parameters),
        }
    }

    pub fn script(sql: impl Into<String>) -> Self {
        Self {
            sql: sql.into(),
            parameters: None,
        }
    }

    pub fn begin_read() -> Self {
        Self::script(Self::begin("REPEATABLE READ, READ ONLY"))
    }

    /// Begins a transaction that waits for any other with the same `lock`, and then sees its writes.
    /// It commits durably, whatever the server's default.
    pub fn begin_write(lock: &[&str]) -> Self {
        let lock = SipHasher13::new().hash(lock.join("\0").as_bytes()) >> 1;
        Self::script(format!(
            "{} SELECT pg_advisory_xact_lock({lock}), CASE current_setting('synchronous_commit')
             WHEN 'off' THEN set_config('synchronous_commit', 'on', true) END",
            Self::begin("READ COMMITTED")
        ))
    }

    /// With these time-outs, a client that has hung or given up keeps no lock and no connection.
    fn begin(level: &str) -> String {
        let timeout = TIMEOUT.as_millis();
        format!(
            "BEGIN ISOLATION LEVEL {level}; SET LOCAL jit = off; SET LOCAL lock_timeout = {timeout};
             SET LOCAL idle_in_transaction_session_timeout = {timeout};"
        )
    }

    pub fn commit() -> Self {
        Self::script("COMMIT")
    }

    /// Sets `is_moving` whenever a part of the answer comes.
    async fn run(self, client: &Client, is_moving: &AtomicBool) -> Reply {
        let mut rows = Vec::new();
        if let Some(parameters) = &self.parameters {
            let parameters = (parameters.iter()).map(|(value, kind)| (&**value, kind.clone()));
            let parameters: Vec<(&(dyn ToSql + Sync), _)> =
                parameters.map(|(value, kind)| (value as _, kind)).collect();
            let mut stream = pin::pin!(client.query_typed_raw(&self.sql, parameters).await?);
            while let Some(row) = stream.try_next().await? {
                is_moving.store(true, Relaxed);
                rows.push(row);
            }
        } else {
            client.batch_execute(&self.sql).await?;
        }
        Ok(rows)
    }
}

type Reply = Result<Vec<Row>, tokio_postgres::Error>;

/// The replies to some statements, in order.
pub(super) struct Replies(vec::IntoIter<Reply>);

impl Replies {
    pub fn next_rows(&mut self) -> Result<Vec<Row>, Failure> {
        Ok(self.0.next().transpose()?.unwrap_or_default())
    }

    /// Fails if any of the remaining statements did.
    pub fn check(mut self) -> Result<(), Failure> {
        Ok(self.0.try_for_each(|reply| reply.map(drop))?)
    }
}

/// One connection.
pub(super) struct Session {
    runtime: Handle,
    client: Arc<Client>,
    /// The task that owns the socket. It ends by itself once the client is dropped and has no call
    /// under way.
    socket: AbortHandle,
}

impl Session {
    fn start<F: Future<Output: Send> + Send + 'static>(
        connect: impl Future<Output = Result<(Client, F), tokio_postgres::Error>> + Send + 'static,
    ) -> Result<Self, Failure> {
        let runtime = shared_runtime()?;
        let (client, socket) = wait(&runtime, connect, || false)??;
        Ok(Self {
            socket: runtime.spawn(socket).abort_handle(),
            client: Arc::new(client),
            runtime,
        })
    }

    /// Runs `statements` in order, in one round trip. After one fails in a transaction, the rest do
    /// nothing.
    pub fn run(&mut self, statements: Vec<Statement>) -> Result<Replies, Failure> {
        let (client, is_moving) = (Arc::clone(&self.client), Arc::new(AtomicBool::new(false)));
        let was_moving = Arc::clone(&is_moving);
        // A statement is sent when it is first polled, and `join_all` polls in order.
        let all = async move {
            let run = |statement: Statement| statement.run(&client, &is_moving);
            join_all(statements.into_iter().map(run)).await
        };
        let replies = wait(&self.runtime, all, || was_moving.swap(false, Relaxed));
        let replies = replies.inspect_err(|_| self.socket.abort())?;
        Ok(Replies(replies.into_iter()))
    }
}

/// Waits for `work`, and gives up after a time-out in which it `has_moved` no further.
fn wait<T: Send + 'static>(
    runtime: &Handle,
    work: impl Future<Output = T> + Send + 'static,
    has_moved: impl Fn() -> bool,
) -> io::Result<T> {
    let (sender, receiver) = mpsc::sync_channel(1);
    let task = runtime.spawn(async move { drop(sender.send(work.await)) });
    loop {
        match receiver.recv_timeout(TIMEOUT) {
            Err(mpsc::RecvTimeoutError::Timeout) if has_moved() => {}
            result => return result.map_err(no_reply).inspect_err(|_| task.abort()),
        }
    }
}

/// The runtime of every store in this process.
fn shared_runtime() -> io::Result<Handle> {
    static RUNTIME: PerProcess<Mutex<Option<Handle>>> = PerProcess::new();
    let shared = RUNTIME.get_or(Default::default);
    let mut shared = lock(&shared);
    if let Some(handle) = &*shared {
        return Ok(handle.clone());
    }
    let runtime = runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    let handle = runtime.handle().clone();
    let thread = thread::Builder::new().name("multiarm-postgres".into());
    thread.spawn(move || runtime.block_on(future::pending::<()>()))?;
    Ok(shared.insert(handle).clone())
}
