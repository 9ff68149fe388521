//! A configuration for TLS that leaves the program's own alone.
//!
//! Clients usually need rustls to have a default provider of cryptography for the whole process. To
//! supply one, by a feature of rustls or by installing it, would change or break the program's own use
//! of rustls.

use std::sync::Arc;

use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ClientConfig, RootCertStore};

use crate::Error;

/// The certificates for `RedisStore::open_tls`, as PEM text. By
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

    pub(super) fn roots(&self) -> Result<RootCertStore, Error> {
        let authorities = match &self.authorities {
            Some(pem) => parse("the authorities", pem)?,
            None => system_authorities()?,
        };
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(authorities);
        Ok(roots)
    }

    pub(super) fn config(&self, roots: RootCertStore) -> Result<ClientConfig, Error> {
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

/// A system's folder may have a file or two that cannot be read. But with no authority at all, or
/// without the file that the user named, every server would seem to have an unknown issuer.
fn system_authorities() -> Result<Vec<CertificateDer<'static>>, Error> {
    let loaded = rustls_native_certs::load_native_certs();
    let named = std::env::var_os("SSL_CERT_FILE").map(std::path::PathBuf::from);
    let is_fatal = |error: &rustls_native_certs::Error| match &error.kind {
        _ if loaded.certs.is_empty() => true,
        rustls_native_certs::ErrorKind::Io { path, .. } => named.as_ref() == Some(path),
        _ => false,
    };
    match loaded.errors.into_iter().find(is_fatal) {
        Some(error) => {
            let text = format!("the system's authorities cannot be loaded: {error}");
            Err(Error::store_with_text(text, error))
        }
        None if loaded.certs.is_empty() => Err(Error::store("the system trusts no authority")),
        None => Ok(loaded.certs),
    }
}

/// The program's provider, or else one that rustls has no feature for, and so never picks by itself.
pub(super) fn provider() -> Result<Arc<CryptoProvider>, Error> {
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
