//! Which certificates of a relay or a proxy are believed: those that the system does, or that `SSL_CERT_FILE` names.

use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{WebPkiServerVerifier, verify_server_name};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme,
};

use crate::net::tls::{provider, tls_client};

#[derive(Debug)]
struct Authorities {
    usual: Arc<WebPkiServerVerifier>,
    certificates: Vec<CertificateDer<'static>>,
}

pub(super) fn client_config() -> Result<ClientConfig, Box<dyn std::error::Error + Send + Sync>> {
    let mut found = rustls_native_certs::load_native_certs();
    if found.certs.is_empty()
        && let Some(error) = found.errors.pop()
    {
        return Err(error.into());
    }
    let certificates = found.certs;
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(certificates.iter().cloned());
    let usual = WebPkiServerVerifier::builder_with_provider(roots.into(), provider()).build()?;
    Ok(tls_client()
        .with_safe_default_protocol_versions()?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(Authorities {
            usual,
            certificates,
        }))
        .with_no_client_auth())
}

impl ServerCertVerifier for Authorities {
    /// OpenSSL marks a self-signed certificate as an authority's, which webpki refuses of a server once it has checked
    /// the dates. Such a one is taken if it is itself listed.
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer,
        intermediates: &[CertificateDer],
        name: &ServerName,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        let verdict = self
            .usual
            .verify_server_cert(certificate, intermediates, name, ocsp, now);
        let Err(rustls::Error::InvalidCertificate(CertificateError::Other(cause))) = &verdict
        else {
            return verdict;
        };
        if cause.0.downcast_ref() != Some(&webpki::Error::CaUsedAsEndEntity) {
            return verdict;
        }
        if !self.certificates.contains(certificate) {
            return Err(CertificateError::UnknownIssuer.into());
        }
        verify_server_name(&certificate.try_into()?, name).map(|()| ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.usual
            .verify_tls12_signature(message, certificate, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.usual
            .verify_tls13_signature(message, certificate, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.usual.supported_verify_schemes()
    }
}
