//! One connection to Redis, made again when it fails, with a bound on every wait.

use std::sync::mpsc::{self, Receiver, TryRecvError};
use std::time::Duration;
use std::{io, thread};

use redis::{Client, Connection, RedisResult};

pub(super) const TIMEOUT: Duration = Duration::from_secs(5);

type Attempt = Receiver<RedisResult<Connection>>;

#[derive(Default)]
pub(super) struct Link {
    /// Kept only after a success: after a time-out, the reply may yet come, and after a failover,
    /// the address may lead to a new server.
    idle: Option<Connection>,
    /// An attempt to connect that outlasted its caller. There is never a second beside it.
    overdue: Option<Attempt>,
}

impl Link {
    /// Runs `request`, which must be safe to repeat.
    pub fn call<T>(
        &mut self,
        client: &Client,
        request: impl Fn(&mut Connection) -> RedisResult<T>,
    ) -> RedisResult<T> {
        let run = |mut connection| RedisResult::Ok((request(&mut connection)?, connection));
        let (reply, connection) = match self.idle.take().map(run) {
            // The server may have closed an idle connection, or restarted.
            Some(Err(error)) if error.is_io_error() && !error.is_timeout() => {
                run(self.connect(client)?)?
            }
            Some(result) => result?,
            None => run(self.connect(client)?)?,
        };
        self.idle = Some(connection);
        Ok(reply)
    }

    fn connect(&mut self, client: &Client) -> RedisResult<Connection> {
        let attempt = match self.overdue.take() {
            Some(attempt) if matches!(attempt.try_recv(), Err(TryRecvError::Empty)) => attempt,
            _ => attempt(client.clone())?,
        };
        let connection = attempt.recv_timeout(TIMEOUT).map_err(|_| {
            self.overdue = Some(attempt);
            io::Error::from(io::ErrorKind::TimedOut)
        })??;
        connection.set_read_timeout(Some(TIMEOUT))?;
        connection.set_write_timeout(Some(TIMEOUT))?;
        Ok(connection)
    }
}

/// Connects on a thread, since the client's time-out covers neither a name's lookup nor a Unix
/// socket whose backlog is full.
fn attempt(client: Client) -> io::Result<Attempt> {
    let (sender, receiver) = mpsc::channel();
    thread::Builder::new()
        .name("multiarm-connect".into())
        .spawn(move || drop(sender.send(client.get_connection_with_timeout(TIMEOUT))))?;
    Ok(receiver)
}
