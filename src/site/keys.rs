//! A site's key, and the peers that it trusts.

use super::{Card, Peer, Site};
use crate::Result;
use crate::store::{Identity, Lessons, Peers};

/// How far a card is trusted.
#[derive(Clone, Debug, Default)]
pub struct Trust {
    /// What to call the site, in place of the name on its card.
    pub known_as: Option<String>,
    /// Allow sessions in which a mean is a template of one individual, or one row.
    pub allow_identities: bool,
    /// Replace the key that is trusted under this name. Its lessons pass to the new key.
    pub replace: bool,
}

impl Site {
    /// Makes the home and its key, and gives the card for peers to trust. An existing key is never replaced.
    pub fn init(&self, name: &str) -> Result<Card> {
        Ok(Identity::create(&self.home, name)?.card())
    }

    /// The card for peers to trust.
    pub fn card(&self) -> Result<Card> {
        Ok(Identity::load(&self.home)?.card())
    }

    /// Replaces the key, and gives the new card. Everything else in the home stays.
    pub fn rotate(&self) -> Result<Card> {
        Ok(Identity::rotate(&self.home)?.card())
    }

    /// The trusted sites.
    pub fn peers(&self) -> Result<Vec<Peer>> {
        Ok(Peers::load(&self.home)?.all().to_vec())
    }

    /// Trusts the site that has this card.
    pub fn trust(&self, card: &Card, trust: &Trust) -> Result<Peer> {
        let name = trust.known_as.as_ref().unwrap_or(&card.name);
        let peer = Peer {
            name: name.clone(),
            key: card.key,
            allow_identities: trust.allow_identities,
        };
        let former_key = Peers::load(&self.home)?
            .named(name)
            .ok()
            .map(|former| former.key);
        let Some(former_key) = former_key.filter(|&key| key != card.key) else {
            return Peers::trust(&self.home, peer.clone(), trust.replace).map(|()| peer);
        };
        // Under the lock, a daemon that sees the new key waits for its lessons.
        let lessons = Lessons::lock(&self.home)?;
        Peers::trust(&self.home, peer.clone(), trust.replace)?;
        lessons.pass_on(former_key, card.key)?;
        lessons.drop_all(former_key)?;
        Ok(peer)
    }

    /// Stops trusting the peer called `name`, and drops its lessons.
    pub fn revoke(&self, name: &str) -> Result<()> {
        let key = Peers::load(&self.home)?.named(name)?.key;
        Peers::revoke(&self.home, name)?;
        Lessons::lock(&self.home)?.drop_all(key)
    }
}
