//! Connections over TLS.
//!
//! The `redis` crate's own TLS needs rustls to have a default provider of cryptography for the whole
//! process. To supply one, by a feature of rustls or by installing it, would change or break the
//! program's own use of rustls. So these connections have a configuration of their own.

use std::io::{self, Write};
use std::net::{TcpStream, ToSocketAddrs};
use std::sync::Arc;

use redis::{ConnectionAddr, ConnectionInfo, ConnectionLike, Parser, RedisResult, Value};
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName};
use rustls::{ClientConfig, ClientConnection, RootCertStore, StreamOwned};

use super::connections::Connect;
use crate::Error;
use crate::store::breaker::TIMEOUT;

/// The certificates for [`RedisStore::open_tls`](super::RedisStore::open_tls), as PEM text. By
/// default the system's authorities are trusted, and the client shows no certificate.
#[derive(Clone, Default)]
#[must_use]
pub struct Certificates {
    authorities: Option<Vec<u8>>,
    client: Option<(Vec<u8>, Vec<u8>)>,
}

impl Certificates {
    /// Trusts these authorities, and not the system's.
    pub fn trust(mut self, authorities: impl Into<Vec<u8>>) -> Self {
        self.authorities = Some(authorities.into());
        self
    }

    /// Shows the server this chain of certificates, as Redis asks by default.
    pub fn client(mut self, chain: impl Into<Vec<u8>>, private_key: impl Into<Vec<u8>>) -> Self {
        self.client = Some((chain.into(), private_key.into()));
        self
    }

    fn config(&self) -> Result<ClientConfig, Error> {
        let authorities = match &self.authorities {
            Some(pem) => parse("the authorities", pem)?,
            None => rustls_native_certs::load_native_certs().certs,
        };
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(authorities);

        let builder = ClientConfig::builder_with_provider(provider()?)
            .with_safe_default_protocol_versions()
            .map_err(Error::store)?
            .with_root_certificates(roots);
        let Some((chain, key)) = &self.client else {
            return Ok(builder.with_no_client_auth());
        };
        let key =
            PrivateKeyDer::from_pem_slice(key).map_err(|_| not_pem("the client's private key"))?;
        let config = builder.with_client_auth_cert(parse("the client's certificate", chain)?, key);
        config.map_err(|error| {
            Error::store_with_text(
                format!("the client's certificate cannot be used: {error}"),
                error,
            )
        })
    }
}

impl std::fmt::Debug for Certificates {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Certificates").finish_non_exhaustive()
    }
}

/// The program's provider, or else one that rustls has no feature for, and so never picks by itself.
fn provider() -> Result<Arc<CryptoProvider>, Error> {
    let provider = CryptoProvider::get_default().cloned();
    #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
    let provider =
        provider.or_else(|| can_run_graviola().then(|| rustls_graviola::default_provider().into()));
    provider.ok_or_else(|| Error::store("on this processor, install a provider for rustls first"))
}

/// Graviola panics on a processor that lacks any of these features.
#[cfg(target_arch = "x86_64")]
fn can_run_graviola() -> bool {
    use std::arch::is_x86_feature_detected as has;
    has!("aes") && has!("pclmulqdq") && has!("bmi1") && has!("bmi2") && has!("adx") && has!("avx2")
}

#[cfg(target_arch = "aarch64")]
fn can_run_graviola() -> bool {
    use std::arch::is_aarch64_feature_detected as has;
    has!("neon") && has!("aes") && has!("pmull") && has!("sha2")
}

fn parse(what: &str, pem: &[u8]) -> Result<Vec<CertificateDer<'static>>, Error> {
    let parsed: Option<Vec<_>> = CertificateDer::pem_slice_iter(pem)
        .map(Result::ok)
        .collect();
    parsed
        .filter(|certificates| !certificates.is_empty())
        .ok_or_else(|| not_pem(what))
}

fn not_pem(what: &str) -> Error {
    Error::store(format!("{what} must be PEM text, and not encrypted"))
}

/// Connects over TLS to the TCP address in `info`.
pub(super) fn connect_to(
    info: ConnectionInfo,
    certificates: &Certificates,
) -> Result<Connect, Error> {
    let ConnectionAddr::Tcp(host, port) = info.addr().clone() else {
        return Err(Error::store("TLS needs a host and a port"));
    };
    let name = ServerName::try_from(host.clone()).map_err(Error::store)?;
    let config = Arc::new(certificates.config()?);
    Ok(Arc::new(move || {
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
