//! The smallest set of rows that all peers together can isolate, as far as the journal and the ledger prove it.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};

use serde::Serialize;

use crate::Result;
use crate::privacy::{CellTable, Edition};
use crate::protocol::Transcript;
use crate::store::{Home, Journal, Ledger, Losses};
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
    pub(super) fn of(home: &Home) -> Result<Self> {
        let sessions = Journal::all_sessions(home)?;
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
        for (_, file) in &sessions {
            let transcript = file.transcript()?;
            let begin = &transcript.begin;
            // Version 1 began a lost ledger again without a word, so its numbers may now be other cells'.
            let is_of_these_cells = |transcript: &Transcript| {
                let table = CellTable::new(transcript.begin.selection.clone(), &books);
                table.is_ok_and(|table| transcript.opened_with(&table))
            };
            if !begin.is_covered_by(&editions)
                || (!transcript.is_of_this_version() && !is_of_these_cells(&transcript))
            {
                doubts.insert(Doubt::LostLedger);
            }
            for (number, cells) in begin.selection.cells() {
                released.entry(*number).or_default().extend(cells);
            }
        }
        let losses = Losses::load(home)?;
        let is_lost = |session| sessions.iter().all(|(_, file)| file.session != session);
        if !losses.accepted.is_empty() || losses.claimed.into_values().any(is_lost) {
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
