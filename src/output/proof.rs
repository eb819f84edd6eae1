//! The smallest set of rows that all peers together can isolate, as far as the journal and the ledger prove it.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};

use serde::Serialize;

use crate::Result;
use crate::privacy::{CellTable, Edition};
use crate::store::{Digest, Home, Journal, Ledger, Losses};
use crate::text::counted;

/// Why cells that were sent may overlap, down to one row.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Doubt {
    Reset,
    LostLedger,
    LostSessions,
    RowsWithoutIds,
}

impl Doubt {
    fn explanation(self) -> &'static str {
        match self {
            Self::Reset => "cells were sent on both sides of a ledger reset",
            Self::LostLedger => "the ledger lacks cells that the journal says were sent",
            Self::LostSessions => {
                "this home has lost track of sessions, as a copy from an older backup does"
            }
            Self::RowsWithoutIds => {
                "rows without ids may have come again in another form, as new rows or as another data set"
            }
        }
    }
}

#[derive(Debug, Serialize)]
pub(super) struct Proof {
    /// No arithmetic on everything sent isolates fewer rows. With any doubt it is 1.
    pub smallest_isolable_rows: Option<u32>,
    /// The same, if the doubts are groundless.
    smallest_piece_rows: Option<u32>,
    pub doubts: BTreeSet<Doubt>,
}

impl Proof {
    /// From the `digests` of every peer's whole journal. Make them first: a session changes the ledger before the journal.
    pub(super) fn of(home: &Home, digests: &[Digest]) -> Result<Self> {
        let ledger = Ledger::of(home);
        let books = ledger
            .numbers()?
            .into_iter()
            .map(|number| Ok((number, ledger.book(number)?)));
        let books: Vec<_> = books.collect::<Result<_>>()?;
        let editions: BTreeMap<u32, Edition> = books
            .iter()
            .map(|(number, book)| (*number, book.edition()))
            .collect();

        let mut doubts = BTreeSet::new();
        let mut released: BTreeMap<u32, BTreeSet<u32>> = books
            .iter()
            .map(|(number, book)| (*number, book.released().collect()))
            .collect();
        for digest in digests {
            doubts.extend(
                (!Edition::cover(&editions, &digest.editions)).then_some(Doubt::LostLedger),
            );
            for (number, cells) in &digest.released {
                released.entry(*number).or_default().extend(cells);
            }
        }
        // Version 1 began a lost ledger again without a word, so its numbers may now be other cells'.
        for (_, file) in Journal::all_sessions(home)? {
            if file.is_of_version_1() {
                let transcript = file.transcript()?;
                let table = CellTable::new(transcript.begin.selection.clone(), &books);
                let is_of_these_cells = table.is_ok_and(|table| transcript.opened_with(&table));
                doubts.extend((!is_of_these_cells).then_some(Doubt::LostLedger));
            }
        }
        let losses = Losses::load(home)?;
        let mut has_lost = !losses.accepted.is_empty();
        for session in losses.claimed.into_values() {
            has_lost |= !Journal::remembers(home, session)?;
        }
        if has_lost {
            doubts.insert(Doubt::LostSessions);
        }

        let used: Vec<_> = books
            .iter()
            .filter(|(number, _)| !released[number].is_empty())
            .collect();
        let are_several = used.len() > 1;
        for (_, book) in &used {
            doubts.extend((are_several && book.is_reset).then_some(Doubt::Reset));
            doubts.extend(
                (book.may_repeat_rows || (are_several && book.lacks_ids))
                    .then_some(Doubt::RowsWithoutIds),
            );
        }
        let pieces = used
            .iter()
            .filter_map(|(number, book)| book.smallest_piece(&released[number]));
        let smallest_piece_rows = pieces.min();
        Ok(Self {
            smallest_isolable_rows: if doubts.is_empty() {
                smallest_piece_rows
            } else {
                Some(1)
            },
            smallest_piece_rows,
            doubts,
        })
    }

    pub(super) fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let rows =
            |least: Option<u32>| least.map_or("none".into(), |rows| counted(rows as usize, "row"));
        writeln!(out, "\nAll peers together")?;
        for doubt in &self.doubts {
            writeln!(out, "  No floor can be proved: {}", doubt.explanation())?;
        }
        if !self.doubts.is_empty() {
            writeln!(
                out,
                "  Smallest piece of the cells that the ledger knows: {}",
                rows(self.smallest_piece_rows)
            )?;
        }
        writeln!(
            out,
            "  Smallest set that all these messages together can isolate: {}",
            rows(self.smallest_isolable_rows)
        )
    }
}
