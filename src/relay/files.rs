//! A relay's certificate and its list of keys. It reads them again when they change.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_rustls::TlsAcceptor;
use tracing::{info, warn};

use crate::error::At;
use crate::lock::locked;
use crate::net::relay::wire::KeyHash;
use crate::net::tls_server;
use crate::store::Card;
use crate::{Error, Result};

/// What is made of some files, and what they held then.
struct Derived<T> {
    paths: Vec<PathBuf>,
    contents: Vec<Vec<u8>>,
    make: fn(&[PathBuf], &[Vec<u8>]) -> Result<T>,
    value: T,
}

impl<T> Derived<T> {
    fn new(
        paths: Vec<PathBuf>,
        make: fn(&[PathBuf], &[Vec<u8>]) -> Result<T>,
    ) -> Result<Mutex<Self>> {
        let contents: Vec<Vec<u8>> = paths
            .iter()
            .map(|path| fs::read(path).at(path))
            .collect::<Result<_>>()?;
        Ok(Mutex::new(Self {
            value: make(&paths, &contents)?,
            paths,
            contents,
            make,
        }))
    }

    /// Files that are broken or gone leave the last good value in force.
    fn refresh(&mut self) {
        let contents: Option<Vec<Vec<u8>>> =
            self.paths.iter().map(|path| fs::read(path).ok()).collect();
        let Some(contents) = contents.filter(|contents| *contents != self.contents) else {
            return;
        };
        self.contents = contents;
        match (self.make)(&self.paths, &self.contents) {
            Ok(value) => {
                self.value = value;
                info!("{} was read again", self.paths[0].display());
            }
            Err(error) => warn!("a change is not taken in: {error}"),
        }
    }
}

/// From a certificate chain and its key.
fn acceptor(paths: &[PathBuf], contents: &[Vec<u8>]) -> Result<TlsAcceptor> {
    let not_pem =
        |path: &Path, what: &str| Error::in_file(path, format!("it holds no {what} in PEM"));
    let chain: Vec<CertificateDer> = CertificateDer::pem_slice_iter(&contents[0])
        .flatten()
        .collect();
    if chain.is_empty() {
        return Err(not_pem(&paths[0], "certificate"));
    }
    let key = PrivateKeyDer::from_pem_slice(&contents[1])
        .map_err(|_| not_pem(&paths[1], "private key"))?;
    let config = tls_server()
        .with_safe_default_protocol_versions()
        .and_then(|builder| builder.with_no_client_auth().with_single_cert(chain, key))
        .map_err(|error| {
            Error::in_file(
                &paths[1],
                format!("it does not go with the certificate: {error}"),
            )
        })?;
    Ok(Arc::new(config).into())
}

/// The key on each line of a file of cards.
fn listed(path: &Path, content: &[u8]) -> Vec<Result<KeyHash>> {
    let text = String::from_utf8_lossy(content);
    let key = |(line, number): (&str, usize)| {
        let card = line.split('#').next().unwrap_or_default().trim();
        (!card.is_empty()).then(|| match card.parse::<Card>() {
            Ok(card) => Ok(card.key.0),
            Err(error) => Err(Error::in_file(path, format!("line {number}: {error}"))),
        })
    };
    text.trim_start_matches('\u{feff}')
        .lines()
        .zip(1..)
        .filter_map(key)
        .collect()
}

/// A slip on one line must not keep a site in that was taken off another.
fn sound_keys(paths: &[PathBuf], contents: &[Vec<u8>]) -> Result<HashSet<KeyHash>> {
    let keys: HashSet<KeyHash> = listed(&paths[0], &contents[0])
        .into_iter()
        .filter_map(|key| {
            key.inspect_err(|error| warn!("a line admits nobody: {error}"))
                .ok()
        })
        .collect();
    if keys.is_empty() {
        warn!(
            "{} holds no card, so nobody is admitted",
            paths[0].display()
        );
    }
    Ok(keys)
}

pub(super) struct Papers {
    tls: Option<Mutex<Derived<TlsAcceptor>>>,
    allowed: Option<Mutex<Derived<HashSet<KeyHash>>>>,
}

impl Papers {
    pub(super) fn read(tls: Option<[PathBuf; 2]>, allow: Option<PathBuf>) -> Result<Self> {
        // At the start, its operator is there to mend a slip.
        if let Some(path) = &allow {
            listed(path, &fs::read(path).at(path)?)
                .into_iter()
                .try_for_each(|key| key.map(drop))?;
        }
        Ok(Self {
            tls: tls
                .map(|paths| Derived::new(paths.into(), acceptor))
                .transpose()?,
            allowed: allow
                .map(|path| Derived::new(vec![path], sound_keys))
                .transpose()?,
        })
    }

    pub(super) fn refresh(&self) {
        self.tls.iter().for_each(|tls| locked(tls).refresh());
        self.allowed.iter().for_each(|keys| locked(keys).refresh());
    }

    pub(super) fn tls(&self) -> Option<TlsAcceptor> {
        self.tls.as_ref().map(|tls| locked(tls).value.clone())
    }

    pub(super) fn allows(&self, key: &KeyHash) -> bool {
        self.allowed
            .as_ref()
            .is_none_or(|keys| locked(keys).value.contains(key))
    }
}
