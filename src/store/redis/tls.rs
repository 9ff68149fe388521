//! Connections over TLS. The `redis` crate's own would need a provider for the whole process.

use std::io::{self, Write};
use std::net::{TcpStream, ToSocketAddrs};
use std::sync::Arc;

use redis::{ConnectionAddr, ConnectionInfo, ConnectionLike, Parser, RedisResult, Value};
use rustls::pki_types::ServerName;
use rustls::{ClientConnection, StreamOwned};

use super::server::Connect;
use crate::Error;
use crate::store::breaker::TIMEOUT;
use crate::store::tls::Certificates;

/// Connects over TLS to the TCP address in `info`.
pub(super) fn connect_to(
    info: ConnectionInfo,
    certificates: &Certificates,
) -> Result<Connect, Error> {
    let ConnectionAddr::Tcp(host, port) = info.addr().clone() else {
        return Err(Error::store("TLS needs a host and a port"));
    };
    let name = ServerName::try_from(host.clone()).map_err(Error::store)?;
    let config = Arc::new(certificates.config(certificates.roots()?)?);
    Ok(Box::new(move || {
        let session = ClientConnection::new(Arc::clone(&config), name.clone());
        let settings = info.redis_settings();
        let mut connection = TlsConnection {
            stream: StreamOwned::new(session.map_err(io::Error::other)?, socket(&host, port)?),
            parser: Parser::new(),
            database: settings.db(),
        };
        if let Some(password) = settings.password() {
            (redis::cmd("AUTH").arg(settings.username()).arg(password)).exec(&mut connection)?;
        }
        if settings.db() != 0 {
            redis::cmd("SELECT")
                .arg(settings.db())
                .exec(&mut connection)?;
        }
        Ok(Box::new(connection))
    }))
}

fn socket(host: &str, port: u16) -> io::Result<TcpStream> {
    let mut socket = Err(io::Error::other("the host has no address"));
    for address in (host, port).to_socket_addrs()? {
        socket = socket.or_else(|_| TcpStream::connect_timeout(&address, TIMEOUT));
    }
    let socket = socket?;
    socket.set_nodelay(true)?;
    socket.set_read_timeout(Some(TIMEOUT))?;
    socket.set_write_timeout(Some(TIMEOUT))?;
    Ok(socket)
}

struct TlsConnection {
    stream: StreamOwned<ClientConnection, TcpStream>,
    parser: Parser,
    database: i64,
}

impl ConnectionLike for TlsConnection {
    fn req_packed_command(&mut self, command: &[u8]) -> RedisResult<Value> {
        Ok(self.req_packed_commands(command, 0, 1)?.remove(0))
    }

    fn req_packed_commands(
        &mut self,
        commands: &[u8],
        skip: usize,
        count: usize,
    ) -> RedisResult<Vec<Value>> {
        self.stream.write_all(commands)?;
        self.stream.flush()?;
        let replies = (0..skip + count).map(|_| self.parser.parse_value(&mut self.stream));
        Ok(replies.collect::<RedisResult<Vec<_>>>()?.split_off(skip))
    }

    fn get_db(&self) -> i64 {
        self.database
    }

    fn check_connection(&mut self) -> bool {
        redis::cmd("PING").exec(self).is_ok()
    }

    /// A connection that fails is dropped, so one that exists is open.
    fn is_open(&self) -> bool {
        true
    }
}
