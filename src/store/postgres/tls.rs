//! TLS as libpq's options ask for it.

use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::verify_server_cert_signed_by_trust_anchor;
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};

use super::address::{Mode, TlsOptions};
use crate::Error;
use crate::store::tls::{Certificates, provider};

/// Returns `None` if the connection is to be plain.
pub(super) fn config(options: &TlsOptions) -> Result<Option<ClientConfig>, Error> {
    if options.mode == Mode::Disable || (!options.is_required() && provider().is_err()) {
        return Ok(None);
    }
    let mut certificates = Certificates::default();
    if let Some(path) = &options.authorities {
        certificates = certificates.trust(read(path)?);
    }
    match (&options.chain, &options.key) {
        (Some(chain), Some(key)) => certificates = certificates.client(read(chain)?, read(key)?),
        (None, None) => {}
        _ => {
            return Err(Error::store(
                "`sslcert` and `sslkey` must be given together",
            ));
        }
    }
    let is_checked = options.mode >= Mode::VerifyCa || options.authorities.is_some();
    let roots = is_checked.then(|| certificates.roots()).transpose()?;
    let mut config = certificates.config(roots.clone().unwrap_or_else(RootCertStore::empty))?;
    if options.mode < Mode::VerifyFull {
        let algorithms = config.crypto_provider().signature_verification_algorithms;
        (config.dangerous()).set_certificate_verifier(Arc::new(AnyName { roots, algorithms }));
    }
    // `sslnegotiation=direct` needs this.
    config.alpn_protocols = vec![b"postgresql".to_vec()];
    Ok(Some(config))
}

fn read(path: &str) -> Result<Vec<u8>, Error> {
    std::fs::read(path)
        .map_err(|error| Error::store_with_text(format!("cannot read {path}: {error}"), error))
}

/// The checks of the modes below `verify-full`, which do not look at the server's name. Hosted
/// databases hand out `sslmode=require` with certificates that no public authority has signed.
#[derive(Debug)]
struct AnyName {
    /// With none, any certificate will do.
    roots: Option<RootCertStore>,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for AnyName {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        _: &ServerName<'_>,
        _: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        if let Some(roots) = &self.roots {
            let (certificate, algorithms) = (certificate.try_into()?, self.algorithms.all);
            verify_server_cert_signed_by_trust_anchor(
                &certificate,
                roots,
                intermediates,
                now,
                algorithms,
            )?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
