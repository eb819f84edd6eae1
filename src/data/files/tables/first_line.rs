//! Whether a table's first line, which names no column that colabel looks for, is a header or a row.

use csv::StringRecord;

use super::lines::filled;
use super::markers::is_missing_marker;
use super::numbers::value_of;

/// Fewer rows than this do not show what a column's values are like.
const LEAST_ROWS: usize = 3;
/// A row seldom reads 0, 1, 2 and so on for this long.
const LEAST_COUNT: usize = 4;
/// Fewer numbers than this are in order by chance too often to be taken for names.
const LEAST_ORDERED: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum FirstLine {
    Names,
    /// Numbers that name the columns, as pandas' 0, 1, 2 or the wavelengths of a spectrum do.
    NumbersAsNames,
    Row,
    Unclear,
}

/// A column that the later lines show to hold numbers.
pub(super) struct NumberColumn {
    pub column: usize,
    values: Vec<f32>,
}

impl NumberColumn {
    pub(super) fn all(rows: &[StringRecord], width: usize) -> Vec<Self> {
        let of = |column: usize| {
            let cells = rows.iter().filter_map(|row| row.get(column));
            let cells: Vec<&str> = cells
                .filter(|cell| !cell.is_empty() && !is_missing_marker(cell))
                .collect();
            let values: Vec<f32> = cells.iter().filter_map(|cell| value_of(cell)).collect();
            (2 * values.len() > cells.len()).then_some(Self { column, values })
        };
        (0..width).filter_map(of).collect()
    }

    /// Whether `line` has a number in this column, or no value.
    pub(super) fn fits(&self, line: &StringRecord) -> bool {
        let cell = &line[self.column];
        cell.is_empty() || is_missing_marker(cell) || value_of(cell).is_some()
    }

    /// Whether `value` lies beyond the others by more than their whole range.
    fn is_far_from(&self, value: f32) -> bool {
        let least = self.values.iter().copied().fold(f32::MAX, f32::min);
        let most = self.values.iter().copied().fold(f32::MIN, f32::max);
        self.values.len() >= LEAST_ROWS
            && (value < 2.0 * least - most || value > 2.0 * most - least)
    }

    fn has_fractions(&self) -> bool {
        2 * self
            .values
            .iter()
            .filter(|value| value.fract() != 0.0)
            .count()
            > self.values.len()
    }
}

fn numbers(line: &StringRecord) -> Vec<f32> {
    line.iter().filter_map(value_of).collect()
}

fn rises(values: &[f32]) -> bool {
    values.len() > 1 && values.is_sorted_by(|a, b| a < b)
}

impl FirstLine {
    /// Judges `line` by the `rows` below it.
    pub(super) fn of(line: &StringRecord, rows: &[StringRecord]) -> Self {
        let columns = NumberColumn::all(rows, line.len());
        let values = numbers(line);
        let is_like_the_rows = !values.is_empty()
            && !columns.is_empty()
            && columns.iter().all(|column| column.fits(line));
        if !is_like_the_rows && 2 * values.len() <= filled(line).count() {
            return Self::Names;
        }
        let most = |test: &dyn Fn(&NumberColumn) -> bool| {
            2 * columns.iter().filter(|column| test(column)).count() > columns.len()
        };
        let is_whole = filled(line)
            .all(|cell| value_of(cell).is_none() || cell.bytes().all(|byte| byte.is_ascii_digit()));
        let above_fractions = is_whole && !rows.is_empty() && most(&NumberColumn::has_fractions);
        let is_far = most(&|column| {
            value_of(&line[column.column]).is_some_and(|value| column.is_far_from(value))
        });
        let next_rises = rows.first().is_some_and(|row| rises(&numbers(row)));
        let counts = is_whole
            && matches!(values[..], [0.0 | 1.0, ..])
            && rises(&values)
            && values.windows(2).all(|pair| pair[1] == pair[0] + 1.0);
        if counts {
            // pandas counts from 0, and leaves the place above its index empty.
            let is_pandas = values[0] == 0.0
                && (line[0].is_empty() || (values.len() >= LEAST_COUNT && !next_rises));
            let is_header = above_fractions || is_pandas || (is_far && !next_rises);
            return if is_header {
                Self::NumbersAsNames
            } else {
                Self::Unclear
            };
        }
        let is_in_order = rises(&values) || (values.len() > 1 && values.is_sorted_by(|a, b| a > b));
        if !is_far || !(above_fractions || is_in_order) {
            Self::Row
        } else if above_fractions || values.len() >= LEAST_ORDERED {
            Self::NumbersAsNames
        } else {
            Self::Unclear
        }
    }
}
