//! The keys that this site trusts.

use serde::{Deserialize, Serialize};

use super::files::{read_toml, replace_file, wait_for_lock};
use super::{Card, Fingerprint, Home, Identity};
use crate::text::{quoted, some_of};
use crate::{Error, Result};

const VERSION: u32 = 1;
const FILE: &str = "peers.toml";

/// A trusted site.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Peer {
    /// What this site calls it.
    pub name: String,
    /// Its key's fingerprint.
    pub key: Fingerprint,
    /// Whether it may be sent means of single rows.
    pub allow_identities: bool,
}

/// The trusted sites.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Peers {
    version: u32,
    #[serde(default, rename = "peer")]
    all: Vec<Peer>,
}

impl Default for Peers {
    fn default() -> Self {
        Self {
            version: VERSION,
            all: Vec::new(),
        }
    }
}

impl Peers {
    /// Reads the home's list, which is empty at first.
    pub(crate) fn load(home: &Home) -> Result<Self> {
        let path = home.path().join(FILE);
        let peers = if path.exists() {
            read_toml(&path, VERSION)?
        } else {
            Self::default()
        };
        peers
            .all
            .iter()
            .try_for_each(|peer| Card::check_name(&peer.name))
            .map_err(|error| Error::in_file(&path, error))?;
        Ok(peers)
    }

    /// All of them.
    pub(crate) fn all(&self) -> &[Peer] {
        &self.all
    }

    /// The peer that has `key`.
    pub(crate) fn with_key(&self, key: Fingerprint) -> Option<&Peer> {
        self.all.iter().find(|peer| peer.key == key)
    }

    /// The peer called `name`.
    pub(crate) fn named(&self, name: &str) -> Result<&Peer> {
        self.all.iter().find(|peer| peer.name == name).ok_or_else(|| {
            let names: Vec<&str> = self.all.iter().map(|peer| peer.name.as_str()).collect();
            let known = if names.is_empty() { "none".to_owned() } else { some_of(&names, 10) };
            Error::Input(format!(
                "{} is not a trusted peer (trusted: {known}); add its card with `colabel trust CARD`",
                quoted(name)
            ))
        })
    }

    /// Trusts `peer`. Another key of the same name goes only with `replace`, so that a card cannot usurp a name.
    pub(crate) fn trust(home: &Home, peer: Peer, replace: bool) -> Result<()> {
        Card::check_name(&peer.name)?;
        if Identity::load(home)?.card().key == peer.key {
            return Err(Error::Input(
                "that is this site's own card; trust the one that the other site prints".into(),
            ));
        }
        Self::change(home, |peers| {
            if let Some(other) = peers
                .all
                .iter()
                .find(|other| other.key == peer.key && other.name != peer.name)
            {
                return Err(Error::Input(format!(
                    "that key is already trusted as {}",
                    other.name
                )));
            }
            if !replace
                && peers
                    .named(&peer.name)
                    .is_ok_and(|other| other.key != peer.key)
            {
                let advice = "pass `replace` if it has a new key, or `known_as=NAME` if this is another site";
                return Err(Error::Input(format!(
                    "{} is already trusted with another key; {advice}",
                    peer.name
                )));
            }
            peers.all.retain(|other| other.name != peer.name);
            peers.all.push(peer);
            Ok(())
        })
    }

    /// Stops trusting `name`.
    pub(crate) fn revoke(home: &Home, name: &str) -> Result<()> {
        Self::change(home, |peers| {
            peers.all.retain(|peer| peer.name != name);
            Ok(())
        })
    }

    fn change(home: &Home, edit: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let _lock = wait_for_lock(&home.path().join("peers.lock"))?;
        let mut peers = Self::load(home)?;
        edit(&mut peers)?;
        replace_file(
            &home.path().join(FILE),
            toml::to_string(&peers)
                .expect("plain fields are valid TOML")
                .as_bytes(),
        )
    }
}
