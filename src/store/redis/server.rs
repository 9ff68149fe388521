//! Connecting to Redis.

use redis::{Client, ConnectionLike, RedisError, RedisResult};

use crate::store::breaker::TIMEOUT;
use crate::store::connections::Server;

pub(super) type Connection = Box<dyn ConnectionLike + Send>;

/// Makes a connection whose reads and writes time out.
pub(super) type Connect = Box<dyn Fn() -> RedisResult<Connection> + Send + Sync>;

pub(super) fn connect_with(client: Client) -> Connect {
    Box::new(move || {
        let connection = client.get_connection_with_timeout(TIMEOUT)?;
        connection.set_read_timeout(Some(TIMEOUT))?;
        connection.set_write_timeout(Some(TIMEOUT))?;
        Ok(Box::new(connection))
    })
}

impl Server for Connect {
    type Connection = Connection;
    type Error = RedisError;

    fn connect(&self) -> RedisResult<Connection> {
        self()
    }

    fn ping(connection: &mut Connection) -> RedisResult<()> {
        redis::cmd("PING").exec(&mut **connection)
    }

    fn is_timeout(error: &RedisError) -> bool {
        error.is_timeout()
    }

    fn is_stale(error: &RedisError) -> bool {
        error.is_io_error() && !error.is_timeout()
    }
}
