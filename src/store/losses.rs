//! Sessions that the home has lost track of. Its ledger may then lack cells that a peer has, and new ones could overlap them.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::files::{replace_file, wait_for_lock};
use super::{Fingerprint, Home, Journal};
use crate::codec::Format;
use crate::error::At;
use crate::privacy::Edition;
use crate::protocol::{Begin, SessionId};
use crate::{Error, Result};

const FORMAT: Format = Format {
    name: "losses",
    version: 1,
};

/// What a home knows that it has lost.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Losses {
    /// For each peer, the last session that it spoke of and the journal lacks.
    pub claimed: BTreeMap<Fingerprint, SessionId>,
    /// Sessions whose loss, from the journal or the ledger, the operator has accepted.
    pub accepted: BTreeSet<SessionId>,
}

fn path(home: &Home) -> PathBuf {
    home.path().join("losses")
}

impl Losses {
    pub(crate) fn load(home: &Home) -> Result<Self> {
        let path = path(home);
        if !path.exists() {
            return Ok(Self::default());
        }
        FORMAT
            .read(&fs::read(&path).at(&path)?)
            .map_err(|cause| Error::in_file(&path, cause))
    }

    /// Makes a `change` durably.
    pub(crate) fn update(home: &Home, change: impl FnOnce(&mut Self)) -> Result<()> {
        let _lock = wait_for_lock(&path(home).with_extension("lock"))?;
        let mut losses = Self::load(home)?;
        change(&mut losses);
        replace_file(&path(home), &FORMAT.write(&losses))
    }
}

/// The beginning of the newest session with each peer on each book: the least that the ledger must hold.
pub(crate) struct Expectations(Vec<Begin>);

impl Expectations {
    /// Read them before the ledger, which a session in another thread changes before the journal.
    pub(crate) fn of(home: &Home) -> Result<Self> {
        let sessions = Journal::all_sessions(home)?.into_iter();
        let newest: BTreeMap<_, _> = sessions
            .map(|(key, file)| ((key, file.book), file))
            .collect();
        let begins = newest.values().map(|file| Ok(file.transcript()?.begin));
        begins.collect::<Result<_>>().map(Self)
    }

    /// The highest number of a book that any of them used.
    pub(crate) fn last_book(&self) -> u32 {
        let books = self.0.iter().flat_map(|begin| &begin.editions);
        books.map(|&(number, _)| number).max().unwrap_or(0)
    }

    /// The sessions that a ledger of these `editions` does not cover.
    pub(crate) fn unmet(&self, editions: &BTreeMap<u32, Edition>) -> impl Iterator<Item = &Begin> {
        self.0
            .iter()
            .filter(|begin| !Edition::cover(editions, &begin.editions))
    }
}
