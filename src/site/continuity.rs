//! Stops a home whose ledger may lack cells that a peer has been given.

use super::{Peer, Site};
use crate::protocol::SessionId;
use crate::store::{Expectations, Journal, Losses, Snapshot};
use crate::text::printable;
use crate::{Error, Result};

/// What to do about a session that the ledger does not cover.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum OnLoss {
    Refuse,
    /// Put it on record, and go on.
    Accept,
}

fn refusal(cause: &str) -> Error {
    Error::Privacy(format!(
        "{cause}. New cells could overlap ones that were sent, so restore the whole home from its newest backup. If \
         there is none, `colabel reset-ledger` goes on without it, and says what that discloses"
    ))
}

fn forgotten_session(peer: &Peer) -> Error {
    refusal(&format!(
        "{} has had a later session with this site than the journal knows of, so this home and its ledger are an older copy",
        peer.name
    ))
}

impl Site {
    /// Compares the ledger as it was `seen` with what the journal and the peers expect of it.
    pub(super) fn check_continuity(
        &self,
        expectations: &Expectations,
        seen: &Snapshot,
        on_loss: OnLoss,
    ) -> Result<()> {
        let losses = Losses::load(&self.home)?;
        let unmet = expectations.unmet(&seen.editions);
        let unmet: Vec<_> = unmet
            .filter(|begin| !losses.accepted.contains(&begin.session))
            .collect();
        if unmet.is_empty() && losses.claimed.is_empty() {
            return Ok(());
        }
        if on_loss == OnLoss::Accept {
            return Losses::update(&self.home, |losses| {
                let claimed = std::mem::take(&mut losses.claimed).into_values();
                losses
                    .accepted
                    .extend(claimed.chain(unmet.iter().map(|begin| begin.session)));
            });
        }
        if let Some(begin) = unmet.first() {
            return Err(refusal(&format!(
                "the ledger in {} is missing or older than the journal, which has a later session with {}",
                self.path().display(),
                printable(&begin.peer)
            )));
        }
        // A peer could make a session up, so revoking it lifts the stop.
        for peer in self.peers()? {
            if let Some(&session) = losses.claimed.get(&peer.key)
                && !Journal::remembers(&self.home, session)?
            {
                return Err(forgotten_session(&peer));
            }
        }
        Ok(())
    }

    /// Stops the home, for every peer, if it has no record of this `session` with `peer`.
    pub(super) fn check_remembered(&self, peer: &Peer, session: SessionId) -> Result<()> {
        if Journal::remembers(&self.home, session)?
            || Losses::load(&self.home)?.accepted.contains(&session)
        {
            return Ok(());
        }
        Losses::update(&self.home, |losses| {
            losses.claimed.insert(peer.key, session);
        })?;
        Err(forgotten_session(peer))
    }
}
