//! This site's name and private key.

use std::path::PathBuf;

use rcgen::{KeyPair, PublicKeyData};
use serde::{Deserialize, Serialize};

use super::files::{create_file, private_folder, read_toml, replace_file};
use super::platform::is_open_to_others;
use super::{Card, Fingerprint, Home};
use crate::error::At;
use crate::{Error, Result};

const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct StoredIdentity {
    version: u32,
    name: String,
    key: String,
}

/// A site's name and Ed25519 key.
pub(crate) struct Identity {
    /// The name on its card.
    pub name: String,
    /// Its key.
    pub key: KeyPair,
}

fn path(home: &Home) -> PathBuf {
    home.path().join("identity.toml")
}

impl Identity {
    /// A new key that is kept nowhere.
    pub(crate) fn generate(name: &str) -> Result<Self> {
        Card::check_name(name)?;
        let key = KeyPair::generate_for(&rcgen::PKCS_ED25519)
            .map_err(|error| Error::Compute(format!("no key could be made: {error}")))?;
        Ok(Self {
            name: name.to_owned(),
            key,
        })
    }

    /// Makes the home and its key. An existing key is never replaced.
    pub(crate) fn create(home: &Home, name: &str) -> Result<Self> {
        if path(home).exists() {
            let advice =
                "this home already has a key, which is kept; `colabel card` prints its card";
            return Err(Error::in_file(home.path(), advice));
        }
        let identity = Self::generate(name)?;
        private_folder(home.path())?;
        create_file(&path(home), &identity.to_bytes())?;
        Ok(identity)
    }

    /// Reads the home's key.
    pub(crate) fn load(home: &Home) -> Result<Self> {
        let path = path(home);
        if !path.exists() {
            return Err(Error::in_file(
                home.path(),
                "this home has no key yet; run `colabel init` first",
            ));
        }
        if is_open_to_others(&path).at(&path)? {
            return Err(Error::in_file(
                &path,
                "others can read this private key; run `chmod 600` on it",
            ));
        }
        let StoredIdentity { name, key, .. } = read_toml(&path, VERSION)?;
        Ok(Self {
            name,
            key: KeyPair::from_pem(&key).map_err(|error| Error::in_file(&path, error))?,
        })
    }

    /// Replaces the key with a new one. The ledger, journal and peers stay.
    pub(crate) fn rotate(home: &Home) -> Result<Self> {
        let name = Self::load(home)?.name;
        let _no_session_runs = home.claim()?;
        let identity = Self::generate(&name)?;
        replace_file(&path(home), &identity.to_bytes())?;
        Ok(identity)
    }

    /// What a peer needs to trust this site.
    pub(crate) fn card(&self) -> Card {
        Card {
            name: self.name.clone(),
            key: Fingerprint::of(&self.key.subject_public_key_info()),
        }
    }

    fn to_bytes(&self) -> Vec<u8> {
        let stored = StoredIdentity {
            version: VERSION,
            name: self.name.clone(),
            key: self.key.serialize_pem(),
        };
        toml::to_string(&stored)
            .expect("three plain fields are valid TOML")
            .into_bytes()
    }
}
