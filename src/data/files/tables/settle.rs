//! Decides which of a table's columns are features, once all their cells are known.

use rayon::prelude::*;

use super::annotations::Annotations;
use super::candidate::{CandidateColumn, Example};
use super::identifiers::Suspicion;
use super::numbers::value_of;
use super::roles::Role;
use super::table::{Table, TextColumn};
use super::{gaps, totals};
use crate::data::buffer::Buffer;
use crate::data::dataset::Columns;
use crate::data::dense::{Dense, Layout, Numbers};
use crate::data::features::Features;
use crate::data::files::fault::Reading;
use crate::data::files::options::ReadOptions;
use crate::names::Key;
use crate::text::{counted, quoted, some_of};

/// With fewer rows, a column's gaps say nothing about the column.
const LEAST_ROWS: usize = 20;
/// Rows that one thread takes at a time.
const BLOCK: usize = 4096;
/// The shortest run of bases that is taken for a cell's barcode.
const BARCODE: usize = 8;

pub(in crate::data::files) struct Settled {
    pub features: Features,
    pub columns: Option<Columns>,
    pub annotations: Annotations,
}

/// For each candidate, the cells that gave no number.
fn count_blanks(table: &Table) -> Vec<usize> {
    let width = table.width.max(1);
    let of_block = |block: &[f32]| {
        let mut blanks = vec![0u32; width];
        for row in block.chunks_exact(width) {
            blanks
                .iter_mut()
                .zip(row)
                .for_each(|(count, value)| *count += u32::from(value.is_nan()));
        }
        blanks
    };
    let blocks: Vec<Vec<u32>> = table
        .values
        .par_chunks(BLOCK * width)
        .map(of_block)
        .collect();
    (0..table.width)
        .map(|column| blocks.iter().map(|blanks| blanks[column] as usize).sum())
        .collect()
}

impl Table {
    fn name(&self, candidate: usize) -> &str {
        &self.header.names[self.candidates[candidate].column]
    }

    fn column_values(&self, candidate: usize) -> impl ExactSizeIterator<Item = f32> + Clone {
        self.values
            .chunks_exact(self.width)
            .map(move |row| row[candidate])
    }

    fn note_columns(&mut self, what: &str, candidates: &[usize]) {
        let named = candidates
            .iter()
            .map(|&candidate| self.name(candidate))
            .filter(|name| !name.is_empty());
        let names: Vec<String> = named.map(quoted).collect();
        if !names.is_empty() {
            self.notes.push(format!("{what}: {}", some_of(&names, 8)));
        }
    }

    /// The candidates that hold numbers. A word among those is an error.
    fn columns_of_numbers(&mut self, blanks: &[usize]) -> Reading<Vec<usize>> {
        let [mut numbers, mut texts, mut empty] = [const { Vec::new() }; 3];
        for (place, candidate) in self.candidates.iter().enumerate() {
            let filled = self.rows() - blanks[place] + candidate.strays;
            if filled == 0 {
                empty.push(place);
            } else if 2 * candidate.words > filled {
                texts.push(place);
            } else if let Some((Example { row, text }, fault)) = &candidate.first_stray {
                return Err(format!(
                    "{}: {} {fault}",
                    self.describe(*row, candidate.column),
                    quoted(text)
                )
                .into());
            } else if self.name(place).is_empty() {
                return Err(format!(
                    "column {} has no name; name it or remove it",
                    candidate.column + 1
                )
                .into());
            } else {
                numbers.push(place);
            }
        }
        let hint = match self.header.column(Role::Label) {
            Some(_) => "",
            None => " (if one holds the labels, pass `label_column`)",
        };
        self.note_columns(
            &format!("no features, as they hold text or dates{hint}"),
            &texts,
        );
        self.note_columns("no features, as they are empty", &empty);
        Ok(numbers)
    }

    /// Leaves out a first or last row that is the sum of the others.
    fn drop_total(&mut self, numbers: &[usize], blanks: &mut [usize]) {
        let Some(row) = totals::find_sum(&self.values, self.width, numbers) else {
            return;
        };
        for (count, value) in blanks.iter_mut().zip(&self.values[row * self.width..]) {
            *count -= usize::from(value.is_nan());
        }
        self.notes.push(format!(
            "{} is the sum of the others, so it is no row",
            self.places.describe(row)
        ));
        self.remove_row(row);
    }

    /// The `numbers` that measure something.
    fn without_ids(&mut self, numbers: Vec<usize>, options: &ReadOptions) -> Vec<usize> {
        let [mut counters, mut named, mut doubtful, mut features] = [const { Vec::new() }; 4];
        // Beside a y, an x is a coordinate.
        let has_y = [["x", "y"], ["X", "Y"]].iter().any(|pair| {
            pair.iter()
                .all(|&axis| self.header.names.iter().any(|name| name == axis))
        });
        for (place, candidate) in numbers.into_iter().enumerate() {
            let name = self.name(candidate);
            match Suspicion::of(name, place == 0 && !has_y, self.column_values(candidate))
                .filter(|_| !options.keeps(name))
            {
                Some(Suspicion::CountsRows) => counters.push(candidate),
                Some(Suspicion::NamedSo) => named.push(candidate),
                Some(Suspicion::LooksLikeIds) => {
                    doubtful.push(candidate);
                    features.push(candidate);
                }
                None => features.push(candidate),
            }
        }
        self.note_columns(
            "no features, as each only counts the rows (`keep` makes one a feature)",
            &counters,
        );
        self.note_columns(
            "no features, as they are ids or dates (`keep` makes one a feature)",
            &named,
        );
        self.note_columns(
            "read as features, though they look like ids or dates (`ignore` leaves one out)",
            &doubtful,
        );
        if self.header.column(Role::Label).is_none() {
            let may_be_labels = |&candidate: &usize| {
                ["labels", "target", "class"].contains(&Key::of(self.name(candidate)).as_str())
            };
            let found: Vec<usize> = features.iter().copied().filter(may_be_labels).collect();
            self.note_columns(
                "read as features (if one holds the labels, pass `label_column`)",
                &found,
            );
        }
        features
    }

    /// Refuses a feature that is mostly missing, and says how many values the others lack.
    fn review_gaps(&mut self, features: &[usize], blanks: &[usize]) -> Reading<()> {
        let lacking: Vec<usize> = features
            .iter()
            .copied()
            .filter(|&candidate| blanks[candidate] > 0)
            .collect();
        let Some(&worst) = lacking.iter().max_by_key(|&&candidate| blanks[candidate]) else {
            return Ok(());
        };
        let row = self.column_values(worst).position(f32::is_nan).unwrap_or(0);
        let place = self.describe(row, self.candidates[worst].column);
        if self.rows() >= LEAST_ROWS && 2 * blanks[worst] > self.rows() {
            return Err(format!(
                "{place}: the value is missing, as are {} of that column's {}; fill them in, `ignore` the column, or name \
                 it with `label_column` or `group_column`",
                blanks[worst],
                self.rows()
            )
            .into());
        }
        let count = counted(
            lacking.iter().map(|&candidate| blanks[candidate]).sum(),
            "missing value",
        );
        self.note_columns(
            &format!("filled {count} with the column's usual one (see {place}), in"),
            &lacking,
        );
        Ok(())
    }

    /// Refuses a table of genes by cells, which is how R and GEO keep them.
    fn check_orientation(&self, features: &[usize]) -> Reading<()> {
        let has_barcode = |&&candidate: &&usize| {
            let mut runs = self.name(candidate).split(|c| !"ACGT".contains(c));
            runs.any(|run| run.len() >= BARCODE)
        };
        // Counts of short words of DNA have such names too, but are samples with ids or labels.
        let is_bare =
            self.header.column(Role::Label).is_none() && self.header.column(Role::Id).is_none();
        if is_bare && 2 * features.iter().filter(has_barcode).count() > features.len() {
            return Err("its columns are named by barcodes, so it is a table of genes by cells; transpose it, so that each \
                cell is a row"
                .into());
        }
        Ok(())
    }

    /// Leaves the values of only these candidates, in this `order`. It works in place, as they may fill the memory.
    fn arrange_values(&mut self, order: &[usize]) {
        let rows = self.rows();
        let values = &mut self.values;
        if !order.iter().copied().eq(0..self.width) {
            values
                .par_chunks_exact_mut(self.width)
                .for_each_init(Vec::new, |scratch, row| {
                    scratch.clear();
                    scratch.extend(order.iter().map(|&candidate| row[candidate]));
                    row[..order.len()].copy_from_slice(scratch);
                });
        }
        if order.len() < self.width {
            for row in 0..rows {
                values.copy_within(
                    row * self.width..row * self.width + order.len(),
                    row * order.len(),
                );
            }
            values.remove(rows * order.len()..rows * self.width);
        }
        self.width = order.len();
    }

    fn take_features(&mut self) -> Reading<Features> {
        if let Some(sparse) = self.sparse.take() {
            return Ok(Features::sparse(sparse));
        }
        let values = std::mem::replace(&mut self.values, Buffer::new()?);
        Ok(Features::dense(Dense {
            numbers: Numbers::Mapped(values.freeze()?),
            layout: Layout::of_floats(self.rows(), self.width),
        }))
    }

    /// The features' names, unless they go by position, and the order that the `features` are put in.
    fn sort_features(
        &self,
        features: Vec<usize>,
        options: &ReadOptions,
    ) -> (Option<Columns>, Vec<usize>) {
        if options.by_position || self.lacks_header {
            return (None, features);
        }
        let names: Vec<&str> = features
            .iter()
            .map(|&candidate| self.name(candidate))
            .collect();
        let (mut columns, order) = Columns::sorted(&names);
        // Names are sent to the peer, and numbers other than 0, 1, 2 could be a row that was taken for the header.
        let is_ordinal = |key: &String| {
            key.parse::<usize>()
                .is_ok_and(|number| number <= 2 * self.width)
        };
        if columns.names.iter().all(|key| value_of(key).is_some())
            && !columns.names.iter().all(is_ordinal)
        {
            columns.names.clear();
        }
        (
            Some(columns),
            order.into_iter().map(|place| features[place]).collect(),
        )
    }

    /// Keeps the text of each candidate that is not among the `features`.
    fn keep_details(&mut self, features: &[usize]) {
        for &feature in features {
            self.candidates[feature].texts = None;
        }
        for CandidateColumn { column, texts, .. } in self.candidates.drain(..) {
            self.texts.extend(texts.map(|texts| TextColumn {
                column,
                role: Role::Detail,
                texts,
            }));
        }
        self.texts.sort_by_key(|text| text.column);
    }
}

/// Parts `table`, which must have rows, into its features and what it says about its rows.
pub(in crate::data::files) fn settle(mut table: Table, options: &ReadOptions) -> Reading<Settled> {
    if table.header.column(Role::List).is_some() {
        let features = table.take_features()?;
        return Ok(Settled {
            features,
            columns: None,
            annotations: table.into(),
        });
    }
    let mut blanks = count_blanks(&table);
    let numbers = table.columns_of_numbers(&blanks)?;
    table.check_separators(&numbers)?;
    if !numbers.is_empty() {
        table.drop_total(&numbers, &mut blanks);
    }
    let features = table.without_ids(numbers, options);
    if features.is_empty() {
        let reasons: String = table.notes.iter().map(|note| format!("; {note}")).collect();
        return Err(format!("there are no feature columns{reasons}").into());
    }
    table.check_orientation(&features)?;
    table.review_gaps(&features, &blanks)?;

    let (columns, order) = table.sort_features(features, options);
    table.arrange_values(&order);
    let lacking: Vec<usize> = (0..order.len())
        .filter(|&column| blanks[order[column]] > 0)
        .collect();
    let gaps = gaps::fill(&mut table.values, table.width, &lacking);
    table.keep_details(&order);
    Ok(Settled {
        features: table.take_features()?.with_gaps(gaps),
        columns,
        annotations: table.into(),
    })
}
