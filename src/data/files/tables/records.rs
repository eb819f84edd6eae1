//! Takes the rows of a table that is read as text into a [`Table`], a batch at a time.

use csv::StringRecord;
use rayon::prelude::*;

use super::lines::Lines;
use super::markers::is_missing_marker;
use super::numbers::{list_items, quickly, value_of};
use super::roles::{Holds, Request, Role};
use super::table::{Heading, Table, ragged_list};
use crate::data::files::fault::Reading;
use crate::data::files::folder::Shard;
use crate::data::files::options::Decimal;
use crate::data::files::overlap::overlapped;
use crate::text::{from_spreadsheet, quoted};

/// About the bytes in a batch. The first is small, as it is read cell by cell until each column's separator is settled.
const BATCH: usize = 1 << 19;
const FIRST_BATCH: usize = 1 << 14;
/// About the cells that one thread takes at a time.
const TASK: usize = 1 << 11;

/// Rows with their places in the file. Their records are used again, so there may be more of those.
#[derive(Default)]
struct Records {
    records: Vec<StringRecord>,
    places: Vec<u64>,
}

impl Records {
    fn rows(&self) -> &[StringRecord] {
        &self.records[..self.places.len()]
    }

    fn cells(&self, column: usize) -> impl Iterator<Item = &str> {
        self.rows().iter().map(move |record| &record[column])
    }

    /// Reads about this many `bytes` of rows, and says whether there were any.
    fn fill(&mut self, lines: &mut dyn Lines, bytes: usize) -> Reading<bool> {
        self.places.clear();
        let mut taken = 0;
        while taken < bytes {
            if self.records.len() == self.places.len() {
                self.records.push(StringRecord::new());
            }
            let record = &mut self.records[self.places.len()];
            let Some(place) = lines.next(record)? else {
                break;
            };
            self.places.push(place);
            taken += record.as_slice().len() + record.len() + size_of::<StringRecord>();
        }
        Ok(taken > 0)
    }

    /// What a column holds, by its first cell that has a value.
    fn holds(&self, column: usize) -> Holds {
        let first = self
            .cells(column)
            .map(str::trim)
            .find(|cell| !cell.is_empty() && !is_missing_marker(cell));
        let first = first.unwrap_or_default();
        let items: Vec<&str> = list_items(first).into_iter().flatten().collect();
        if 2 * items
            .iter()
            .filter(|item| item.parse::<f64>().is_ok())
            .count()
            > items.len()
        {
            Holds::Lists(items.len())
        } else if value_of(first).is_some() {
            Holds::Numbers
        } else {
            Holds::Text
        }
    }
}

/// Fills `values` from the text of a list.
fn parse_list(text: &str, values: &mut [f32]) -> Result<(), String> {
    let mut length = 0;
    for item in list_items(text).into_iter().flatten() {
        let value: f64 = item
            .parse()
            .map_err(|_| format!("{} in the list is not a number", quoted(item)))?;
        if let Some(target) = values.get_mut(length) {
            *target = value as f32;
        }
        length += 1;
    }
    match length == values.len() {
        true => Ok(()),
        false => Err(ragged_list(length, values.len())),
    }
}

impl Table {
    fn add_lists(&mut self, batch: &Records, first: usize, column: usize) -> Reading<()> {
        let rows = self.values[first * self.width..]
            .par_chunks_exact_mut(self.width)
            .zip(batch.rows());
        let parsed = rows.map(|(values, record)| parse_list(&record[column], values));
        match parsed
            .enumerate()
            .find_map_first(|(row, parsed)| Some((row, parsed.err()?)))
        {
            Some((row, fault)) => {
                Err(format!("{}: {fault}", self.describe(first + row, column)).into())
            }
            None => Ok(()),
        }
    }

    /// Plain numbers are parsed in parallel. The other cells then go to their columns, in the file's order.
    fn add_candidates(&mut self, batch: &Records, first: usize, chosen: Option<Decimal>) {
        let plans: Vec<(usize, Option<Decimal>)> = self
            .candidates
            .iter()
            .map(|candidate| {
                (
                    candidate.column,
                    chosen.or(candidate.settled(self.doubt_points)),
                )
            })
            .collect();
        let values = &mut self.values[first * self.width..];
        let rows = values.par_chunks_exact_mut(self.width).zip(batch.rows());
        rows.with_min_len(TASK.div_ceil(self.width))
            .for_each(|(values, record)| {
                for (value, &(column, settled)) in values.iter_mut().zip(&plans) {
                    *value = quickly(&record[column], settled);
                }
            });
        for (row, (values, record)) in
            (first..).zip(values.chunks_exact_mut(self.width).zip(batch.rows()))
        {
            if !values.iter().fold(false, |any, value| any | value.is_nan()) {
                continue;
            }
            for (value, candidate) in values
                .iter_mut()
                .zip(&mut self.candidates)
                .filter(|(value, _)| value.is_nan())
            {
                *value = candidate.read(record[candidate.column].trim(), row, chosen);
            }
        }
        for candidate in &mut self.candidates {
            candidate.keep_texts(first, batch.cells(candidate.column));
        }
    }

    fn add_records(&mut self, batch: &Records, chosen: Option<Decimal>) -> Reading<()> {
        let first = self.add_rows(batch.places.iter().copied())?;
        for text in self
            .texts
            .iter_mut()
            .filter(|text| text.column < self.own_columns)
        {
            batch
                .cells(text.column)
                .for_each(|cell| text.push(from_spreadsheet(cell.trim())));
        }
        match self.header.column(Role::List) {
            Some(column) => self.add_lists(batch, first, column)?,
            None if self.width > 0 => self.add_candidates(batch, first, chosen),
            None => {}
        }
        Ok(())
    }
}

/// How a file's lines are to be understood.
pub(super) struct Preamble {
    pub place_word: &'static str,
    pub names: Vec<String>,
    pub lacks_header: bool,
    /// See [`Table::doubt_points`].
    pub doubt_points: bool,
}

/// Adds the rows of `shard` to `table`. Each of `lines` has a field for each name.
pub(super) fn read(
    table: &mut Option<Table>,
    preamble: Preamble,
    lines: &mut dyn Lines,
    shard: &Shard,
    request: Request,
) -> Reading<()> {
    let mut first = Records::default();
    first.fill(lines, FIRST_BATCH)?;
    // A part with no rows cannot show what its columns hold, so it leaves that to the next.
    table.take_if(|table| table.rows() == 0);
    let holds: Vec<Holds> = (0..preamble.names.len())
        .map(|column| first.holds(column))
        .collect();
    let heading = Heading {
        place_word: preamble.place_word,
        names: preamble.names,
        holds: holds.clone(),
        index: Vec::new(),
    };
    Table::add_shard(table, heading, shard, request, |table| {
        table.lacks_header = preamble.lacks_header;
        table.doubt_points = preamble.doubt_points;
        if let Some(Holds::Lists(length)) =
            table.header.column(Role::List).map(|column| holds[column])
        {
            table.expect_lists_of(length)?;
        }
        let chosen = request.options.decimal;
        overlapped(
            first,
            |batch| batch.fill(lines, BATCH),
            |batch| table.add_records(batch, chosen),
        )
    })
}
