//! TLS 1.3 in which each side pins the other's key. Names, dates and authorities play no part.

use std::collections::HashSet;
use std::sync::{Arc, PoisonError, RwLock};

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{CryptoProvider, aws_lc_rs, verify_tls13_signature};
use rustls::pki_types::{CertificateDer, PrivatePkcs8KeyDer, ServerName, UnixTime};
use rustls::server::danger::{ClientCertVerified, ClientCertVerifier};
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::time_provider::TimeProvider;
use rustls::{
    CertificateError, ClientConfig, ConfigBuilder, DigitallySignedStruct, DistinguishedName,
    ServerConfig, SignatureScheme, WantsVersions,
};

use crate::store::{Fingerprint, Identity};
use crate::{Error, Result, clock};

/// The name in every certificate, so that a stranger who knocks does not learn the site's.
pub(super) const SERVER_NAME: &str = "colabel";

/// It offers X25519MLKEM768 first, so two sites use that. It takes X25519 too, so that an older peer can be told to upgrade.
pub(super) fn provider() -> Arc<CryptoProvider> {
    Arc::new(aws_lc_rs::default_provider())
}

/// rustls's own clock panics before 1970.
#[derive(Debug)]
struct WallClock;

impl TimeProvider for WallClock {
    fn current_time(&self) -> Option<UnixTime> {
        Some(UnixTime::since_unix_epoch(clock::since_1970(clock::now())))
    }
}

pub(super) fn tls_client() -> ConfigBuilder<ClientConfig, WantsVersions> {
    ClientConfig::builder_with_details(provider(), Arc::new(WallClock))
}

pub(crate) fn tls_server() -> ConfigBuilder<ServerConfig, WantsVersions> {
    ServerConfig::builder_with_details(provider(), Arc::new(WallClock))
}

pub(super) fn broken(error: impl std::fmt::Display) -> Error {
    Error::Compute(format!("TLS could not be set up: {error}"))
}

/// A certificate, and the key that signs handshakes for it.
#[derive(Clone)]
pub(crate) struct Credentials(pub Arc<CertifiedKey>);

impl Credentials {
    /// A self-signed certificate for the site's key.
    pub(crate) fn of(identity: &Identity) -> Result<Self> {
        let certificate = rcgen::CertificateParams::new([SERVER_NAME.to_owned()])
            .and_then(|params| params.self_signed(&identity.key));
        let key = aws_lc_rs::sign::any_eddsa_type(&PrivatePkcs8KeyDer::from(
            identity.key.serialize_der(),
        ))
        .map_err(broken)?;
        Ok(Self(Arc::new(CertifiedKey::new(
            vec![certificate.map_err(broken)?.into()],
            key,
        ))))
    }

    /// The public key, as a fingerprint is made of it, and its signature of `message`.
    pub(super) fn sign(&self, message: &[u8]) -> Result<[Vec<u8>; 2]> {
        let key = &self.0.key;
        let signer = key.choose_scheme(&[SignatureScheme::ED25519]);
        let (signer, public) = signer
            .zip(key.public_key())
            .ok_or_else(|| broken("the key is not Ed25519"))?;
        Ok([public.to_vec(), signer.sign(message).map_err(broken)?])
    }

    pub(super) fn server(&self, trusted: Trusted, protocols: Vec<Vec<u8>>) -> Result<ServerConfig> {
        let mut config = tls_server()
            .with_protocol_versions(&[&rustls::version::TLS13])
            .map_err(broken)?
            .with_client_cert_verifier(Arc::new(trusted))
            .with_cert_resolver(Arc::new(SingleCertAndKey::from(self.0.clone())));
        // A resumed session would skip the check of a key that has been revoked since.
        config.session_storage = Arc::new(rustls::server::NoServerSessionStorage {});
        config.send_tls13_tickets = 0;
        config.alpn_protocols = protocols;
        Ok(config)
    }

    pub(super) fn client(&self, expected: Fingerprint, protocol: Vec<u8>) -> Result<ClientConfig> {
        let mut config = tls_client()
            .with_protocol_versions(&[&rustls::version::TLS13])
            .map_err(broken)?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(Trusted::new([expected])))
            .with_client_cert_resolver(Arc::new(SingleCertAndKey::from(self.0.clone())));
        config.resumption = rustls::client::Resumption::disabled();
        config.alpn_protocols = vec![protocol];
        Ok(config)
    }
}

pub(super) fn fingerprint(certificate: &CertificateDer) -> Option<Fingerprint> {
    Some(Fingerprint::of(
        &webpki::EndEntityCert::try_from(certificate)
            .ok()?
            .subject_public_key_info(),
    ))
}

/// The keys that may complete a handshake. Clones share one set, so a change takes effect at once.
#[derive(Clone, Debug, Default)]
pub(crate) struct Trusted(Arc<RwLock<HashSet<Fingerprint>>>);

type Verified<T> = std::result::Result<T, rustls::Error>;

impl Trusted {
    /// Trusts `keys`.
    pub(crate) fn new(keys: impl IntoIterator<Item = Fingerprint>) -> Self {
        Self(Arc::new(RwLock::new(keys.into_iter().collect())))
    }

    /// Trusts `keys` from now on, and no others.
    pub(crate) fn set(&self, keys: impl IntoIterator<Item = Fingerprint>) {
        *self.0.write().unwrap_or_else(PoisonError::into_inner) = keys.into_iter().collect();
    }

    fn check(&self, certificate: &CertificateDer) -> Verified<()> {
        let keys = self.0.read().unwrap_or_else(PoisonError::into_inner);
        let is_trusted = fingerprint(certificate).is_some_and(|key| keys.contains(&key));
        is_trusted
            .then_some(())
            .ok_or(CertificateError::ApplicationVerificationFailure.into())
    }
}

/// A certificate is public. Only the handshake's signature shows that its sender holds the private key.
macro_rules! verify_signatures {
    () => {
        fn verify_tls12_signature(
            &self,
            _: &[u8],
            _: &CertificateDer,
            _: &DigitallySignedStruct,
        ) -> Verified<HandshakeSignatureValid> {
            Err(rustls::PeerIncompatible::Tls12NotOffered.into())
        }

        fn verify_tls13_signature(
            &self,
            message: &[u8],
            certificate: &CertificateDer,
            signature: &DigitallySignedStruct,
        ) -> Verified<HandshakeSignatureValid> {
            verify_tls13_signature(
                message,
                certificate,
                signature,
                &provider().signature_verification_algorithms,
            )
        }

        fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
            vec![SignatureScheme::ED25519]
        }
    };
}

impl ServerCertVerifier for Trusted {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer,
        _: &[CertificateDer],
        _: &ServerName,
        _: &[u8],
        _: UnixTime,
    ) -> Verified<ServerCertVerified> {
        self.check(certificate)
            .map(|()| ServerCertVerified::assertion())
    }

    verify_signatures!();
}

impl ClientCertVerifier for Trusted {
    fn root_hint_subjects(&self) -> &[DistinguishedName] {
        &[]
    }

    fn verify_client_cert(
        &self,
        certificate: &CertificateDer,
        _: &[CertificateDer],
        _: UnixTime,
    ) -> Verified<ClientCertVerified> {
        self.check(certificate)
            .map(|()| ClientCertVerified::assertion())
    }

    verify_signatures!();
}
