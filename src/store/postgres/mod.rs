//! The store for many machines that have PostgreSQL: the engine's rows in a schema of their own.

mod address;
mod rows;
mod schema;
mod session;
#[cfg(feature = "postgres-tls")]
mod tls;

use std::fmt;
use std::sync::Arc;

use self::address::Address;
use self::session::{Failure, Postgres, Session, Statement};
use super::connections::Connections;
use super::contract::{Store, forward_store};
use super::engine::Engine;
use super::engine::backend::{Backend, Decision, Found, Request};
use super::engine::tables::Kind;
use crate::Error;

/// A store in PostgreSQL, for any number of machines. Clones share up to eight connections.
///
/// Its tables are in the schema `multiarm`, which it creates if need be. It works through a pooler
/// in transaction mode. A call fails after five seconds without an answer, and later ones then fail
/// at once, until the server answers again. Calls block, but need no runtime and disturb none.
///
/// # Examples
///
/// ```no_run
/// use multiarm::experiment::{Experiment, PostgresStore};
///
/// let store = PostgresStore::open("postgres://app@db/app")?;
/// let experiment = Experiment::builder("headline", ["a", "b"]).open(store)?;
/// # Ok::<(), multiarm::Error>(())
/// ```
#[derive(Clone)]
pub struct PostgresStore(Arc<Engine<Database>>);

impl PostgresStore {
    /// Connects to `postgres://[user[:password]@]host[:port][/database][?option=value&…]`, or to
    /// libpq's `host=/run/postgresql user=app`.
    ///
    /// With the `postgres-tls` feature, `sslmode`, `sslrootcert`, `sslcert` and `sslkey` mean what
    /// they do to libpq, and the system's authorities are trusted if there is no `sslrootcert`.
    ///
    /// # Errors
    ///
    /// [`Error::Store`] if the address is invalid, the server cannot be reached, or the tables
    /// cannot be created. The message never holds the password. [`Error::StoreFormat`] if the
    /// schema is another program's or a newer release's.
    pub fn open(address: impl AsRef<str>) -> Result<Self, Error> {
        Self::connect(address.as_ref(), true)
    }

    pub(super) fn connect(address: &str, may_create: bool) -> Result<Self, Error> {
        let address = Address::parse(address)?;
        let database = Database {
            may_create,
            location: address.location(),
            connections: Connections::new(Postgres::new(address)?),
        };
        database.call(|session| schema::prepare(session, may_create))?;
        Ok(Self(Arc::new(Engine(database))))
    }
}

impl Store for PostgresStore {
    forward_store!(this => this.0);
}

impl fmt::Debug for PostgresStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PostgresStore")
            .field("address", &self.0.0.location)
            .finish_non_exhaustive()
    }
}

struct Database {
    may_create: bool,
    location: String,
    connections: Connections<Postgres>,
}

impl Database {
    fn call<T>(&self, request: impl Fn(&mut Session) -> Result<T, Failure>) -> Result<T, Error> {
        let result = match self.connections.call(&request) {
            // The database has come back empty.
            Err(failure) if failure.lacks_tables() => (self.connections).call(|session| {
                schema::prepare(session, self.may_create).and_then(|()| request(session))
            }),
            result => result,
        };
        result.map_err(|failure| failure.explain(&self.location))
    }
}

impl Backend for Database {
    fn read(&self, request: &Request<'_>) -> Result<Found, Error> {
        self.call(|session| {
            let mut statements = vec![Statement::begin_read()];
            statements.extend(rows::select(request));
            statements.push(Statement::commit());
            let (_, found) = rows::parse(request, session.run(statements)?)?;
            Ok(found)
        })
    }

    fn write<T>(
        &self,
        request: &Request<'_>,
        decide: impl Fn(Found) -> Decision<T>,
    ) -> Result<T, Error> {
        self.call(|session| {
            let mut statements = vec![Statement::begin_write(&[request.kind.name(), request.name])];
            statements.extend(rows::select(request));
            let (owner, found) = rows::parse(request, session.run(statements)?)?;
            let (mut statements, reply) = match decide(found) {
                Ok((writes, reply)) => (rows::write(request, owner, writes), Ok(reply)),
                Err(error) => (Vec::new(), Err(error)),
            };
            statements.push(Statement::commit());
            session.run(statements)?.check().map(|()| reply)
        })?
    }

    fn names(&self, kind: Kind) -> Result<Vec<String>, Error> {
        self.call(|session| rows::names(session, kind))
    }

    fn sweep(&self) -> Result<bool, Error> {
        self.call(rows::sweep)
    }

    fn location(&self) -> String {
        self.location.clone()
    }
}
