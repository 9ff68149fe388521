//! The few connections to a server that a store's clones share, made again when they fail, with a
//! bound on every wait.

use std::sync::{Arc, Condvar, Mutex, PoisonError, mpsc};
use std::time::Instant;
use std::{io, thread};

use super::breaker::{Breaker, TIMEOUT};
use super::process::PerProcess;
use crate::mutex::lock;

/// Two more than background syncs use at once, so that `visit_user` need not wait for those.
const MAX_CONNECTIONS: usize = 8;

/// A way to reach one server.
pub(super) trait Server: Send + Sync + 'static {
    /// Its reads and writes time out.
    type Connection: Send;
    type Error: From<io::Error> + Send;

    fn connect(&self) -> Result<Self::Connection, Self::Error>;

    fn ping(connection: &mut Self::Connection) -> Result<(), Self::Error>;

    fn is_timeout(error: &Self::Error) -> bool;

    /// Whether a new connection might not give this error.
    fn is_stale(error: &Self::Error) -> bool;
}

pub(super) struct Connections<S: Server> {
    server: Arc<S>,
    /// Two processes on one socket would read each other's replies.
    pool: PerProcess<Pool<S>>,
}

struct Pool<S: Server> {
    server: Arc<S>,
    slots: Mutex<Slots<S::Connection>>,
    /// Wakes the calls that wait for a connection, or for a hung server to answer.
    changed: Condvar,
    /// While it is tripped, one probe waits on the server and no call does.
    breaker: Breaker,
}

struct Slots<C> {
    idle: Vec<C>,
    in_use: usize,
}

impl<S: Server> Connections<S> {
    pub fn new(server: S) -> Self {
        Self {
            server: Arc::new(server),
            pool: PerProcess::new(),
        }
    }

    /// Runs `request`, which must be safe to repeat.
    pub fn call<T>(
        &self,
        request: impl Fn(&mut S::Connection) -> Result<T, S::Error>,
    ) -> Result<T, S::Error> {
        let pool = self.pool.get_or(|| Pool {
            server: Arc::clone(&self.server),
            slots: Mutex::new(Slots {
                idle: Vec::new(),
                in_use: 0,
            }),
            changed: Condvar::new(),
            breaker: Breaker::default(),
        });
        pool.call(request)
    }
}

impl<S: Server> Pool<S> {
    fn call<T>(
        self: &Arc<Self>,
        request: impl Fn(&mut S::Connection) -> Result<T, S::Error>,
    ) -> Result<T, S::Error> {
        let run = |mut connection| Ok((request(&mut connection)?, connection));
        let result = match self.take()?.map(run) {
            // The server may have closed an idle connection, or restarted.
            Some(Err(error)) if S::is_stale(&error) => self.connect().and_then(run),
            Some(result) => result,
            None => self.connect().and_then(run),
        };

        let mut slots = lock(&self.slots);
        slots.in_use -= 1;
        self.changed.notify_all();
        match result {
            Ok((reply, connection)) => {
                slots.idle.push(connection);
                Ok(reply)
            }
            // The connection is dropped: after a time-out the reply may yet come. So are the others,
            // since after a failover the address may lead to a new server.
            Err(error) => {
                slots.idle.clear();
                if S::is_timeout(&error) && self.breaker.trip() {
                    self.start_probe();
                }
                Err(error)
            }
        }
    }

    /// Waits for the right to use a connection, and returns an idle one if there is one.
    fn take(&self) -> io::Result<Option<S::Connection>> {
        let mut slots = lock(&self.slots);
        let was_tripped = self.breaker.is_tripped();
        let deadline = Instant::now() + self.breaker.next_wait();
        while self.breaker.is_tripped() || slots.in_use == MAX_CONNECTIONS {
            let left = deadline.saturating_duration_since(Instant::now());
            if left.is_zero() || (self.breaker.is_tripped() && !was_tripped) {
                return Err(io::ErrorKind::TimedOut.into());
            }
            let woken = self.changed.wait_timeout(slots, left);
            slots = woken.unwrap_or_else(PoisonError::into_inner).0;
        }
        slots.in_use += 1;
        Ok(slots.idle.pop())
    }

    /// Connects on a thread, since a client's time-out covers neither a name's lookup nor a Unix
    /// socket whose backlog is full.
    fn connect(&self) -> Result<S::Connection, S::Error> {
        let (server, (sender, receiver)) = (Arc::clone(&self.server), mpsc::channel());
        spawn(move || drop(sender.send(server.connect())))?;
        receiver.recv_timeout(TIMEOUT).map_err(no_reply)?
    }

    /// Resets the breaker as soon as the server answers, even if only to refuse.
    fn start_probe(self: &Arc<Self>) {
        let (server, this) = (Arc::clone(&self.server), Arc::downgrade(self));
        let probe = move || {
            let ping = || S::ping(&mut server.connect()?);
            while this.strong_count() > 0 && ping().is_err_and(|error| S::is_timeout(&error)) {}
            if let Some(this) = this.upgrade() {
                let _slots = lock(&this.slots);
                this.breaker.reset();
                this.changed.notify_all();
            }
        };
        if spawn(probe).is_err() {
            self.breaker.reset();
        }
    }
}

fn spawn(work: impl FnOnce() + Send + 'static) -> io::Result<()> {
    thread::Builder::new()
        .name("multiarm-connect".into())
        .spawn(work)
        .map(drop)
}

/// The error of waiting in vain for another thread.
pub(super) fn no_reply(error: mpsc::RecvTimeoutError) -> io::Error {
    match error {
        mpsc::RecvTimeoutError::Timeout => io::ErrorKind::TimedOut.into(),
        mpsc::RecvTimeoutError::Disconnected => io::Error::other("the client panicked"),
    }
}
