//! The few connections that a store's clones share, made again when they fail, with a bound on
//! every wait.

use std::sync::{Arc, Condvar, Mutex, PoisonError, Weak, mpsc};
use std::time::Instant;
use std::{io, process, thread};

use redis::{Client, ConnectionLike, RedisError, RedisResult};

use crate::mutex::lock;
use crate::store::breaker::{Breaker, TIMEOUT};

/// Two more than background syncs use at once, so that `visit_user` need not wait for those.
const MAX_CONNECTIONS: usize = 8;

pub(super) type Connection = Box<dyn ConnectionLike + Send>;

/// Makes a connection whose reads and writes time out.
pub(super) type Connect = Arc<dyn Fn() -> RedisResult<Connection> + Send + Sync>;

pub(super) fn connect_with(client: Client) -> Connect {
    Arc::new(move || {
        let connection = client.get_connection_with_timeout(TIMEOUT)?;
        connection.set_read_timeout(Some(TIMEOUT))?;
        connection.set_write_timeout(Some(TIMEOUT))?;
        Ok(Box::new(connection))
    })
}

pub(super) struct Connections {
    connect: Connect,
    pool: Mutex<Pool>,
    /// Wakes the calls that wait for a connection, or for a hung server to answer.
    changed: Condvar,
    /// While it is tripped, one probe waits on the server and no call does.
    breaker: Breaker,
}

#[derive(Default)]
struct Pool {
    /// The process that the connections belong to.
    process: u32,
    idle: Vec<Connection>,
    in_use: usize,
}

impl Connections {
    pub fn new(connect: Connect) -> Arc<Self> {
        Arc::new(Self {
            connect,
            pool: Mutex::default(),
            changed: Condvar::new(),
            breaker: Breaker::default(),
        })
    }

    /// Runs `request`, which must be safe to repeat.
    pub fn call<T>(
        self: &Arc<Self>,
        request: impl Fn(&mut dyn ConnectionLike) -> RedisResult<T>,
    ) -> RedisResult<T> {
        let run =
            |mut connection: Connection| RedisResult::Ok((request(&mut *connection)?, connection));
        let result = match self.take()?.map(run) {
            // The server may have closed an idle connection, or restarted.
            Some(Err(error)) if error.is_io_error() && !error.is_timeout() => {
                self.connect().and_then(run)
            }
            Some(result) => result,
            None => self.connect().and_then(run),
        };

        let mut pool = lock(&self.pool);
        pool.in_use -= 1;
        self.changed.notify_all();
        match result {
            Ok((reply, connection)) => {
                pool.idle.push(connection);
                Ok(reply)
            }
            // The connection is dropped: after a time-out the reply may yet come. So are the others,
            // since after a failover the address may lead to a new server.
            Err(error) => {
                pool.idle.clear();
                if error.is_timeout() && self.breaker.trip() {
                    self.start_probe();
                }
                Err(error)
            }
        }
    }

    /// Waits for the right to use a connection, and returns an idle one if there is one.
    fn take(&self) -> RedisResult<Option<Connection>> {
        let mut pool = lock(&self.pool);
        if pool.process != process::id() {
            // Two processes on one socket would read each other's replies.
            *pool = Pool {
                process: process::id(),
                ..Pool::default()
            };
            self.breaker.reset();
        }
        let was_tripped = self.breaker.is_tripped();
        let deadline = Instant::now() + self.breaker.next_wait();
        while self.breaker.is_tripped() || pool.in_use == MAX_CONNECTIONS {
            let left = deadline.saturating_duration_since(Instant::now());
            if left.is_zero() || (self.breaker.is_tripped() && !was_tripped) {
                return Err(timed_out());
            }
            let woken = self.changed.wait_timeout(pool, left);
            pool = woken.unwrap_or_else(PoisonError::into_inner).0;
        }
        pool.in_use += 1;
        Ok(pool.idle.pop())
    }

    /// Connects on a thread, since the client's time-out covers neither a name's lookup nor a Unix
    /// socket whose backlog is full.
    fn connect(&self) -> RedisResult<Connection> {
        let (connect, (sender, receiver)) = (Arc::clone(&self.connect), mpsc::channel());
        spawn(move || drop(sender.send(connect())))?;
        receiver
            .recv_timeout(TIMEOUT)
            .map_err(|error| match error {
                mpsc::RecvTimeoutError::Timeout => timed_out(),
                mpsc::RecvTimeoutError::Disconnected => {
                    io::Error::other("the client panicked").into()
                }
            })?
    }

    /// Resets the breaker as soon as the server answers, even if only to refuse.
    fn start_probe(self: &Arc<Self>) {
        let (connect, this) = (Arc::clone(&self.connect), Arc::downgrade(self));
        let probe = move || {
            let ping = || redis::cmd("PING").exec(&mut *connect()?);
            while this.strong_count() > 0 && ping().is_err_and(|error| error.is_timeout()) {}
            if let Some(this) = Weak::upgrade(&this) {
                let _pool = lock(&this.pool);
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

fn timed_out() -> RedisError {
    io::Error::from(io::ErrorKind::TimedOut).into()
}
