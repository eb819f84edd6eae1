//! Finds the header among the first lines of a text table, or that it has none.

use std::collections::HashSet;

use csv::StringRecord;

use super::ReadOptions;
use super::numbers::value_of;

/// Lines that are looked at to find the header.
pub(super) const LOOK_AHEAD: usize = 40;
/// Lines of text that may stand between the first wide line and the header.
const MOST_SUBTITLES: usize = 5;
/// Fewer numbers than this rise by chance too often to be taken for names.
const LEAST_RISING: usize = 8;

/// The top of a file under one delimiter.
pub(super) struct Top {
    pub delimiter: u8,
    /// The line that holds the header, or else the first row.
    pub header: usize,
    /// Whether that line names a column that colabel looks for, such as `id`.
    pub header_is_named: bool,
    /// The number of fields in most lines.
    pub width: usize,
    lines: Vec<StringRecord>,
}

fn filled(line: &StringRecord) -> usize {
    line.iter().filter(|field| !field.is_empty()).count()
}

fn numbers(line: &StringRecord) -> Vec<f64> {
    line.iter().filter_map(value_of).collect()
}

fn names_a_column(line: &StringRecord, options: &ReadOptions) -> bool {
    line.iter().any(|field| options.names_a_column(field))
}

fn usual_width(lines: &[StringRecord]) -> Option<usize> {
    let widths = lines.iter().map(StringRecord::len);
    widths.max_by_key(|&width| lines.iter().filter(|line| line.len() == width).count())
}

/// Whether a line belongs to the table, and is no title.
fn spans_table(line: &StringRecord, width: usize) -> bool {
    // Spreadsheets pad a title to the table's width.
    let is_mostly_filled = 2 * filled(line) > width;
    // R leaves its row names without a heading.
    let lacks_one_heading = line.len() + 1 == width && line.len() > 2;
    is_mostly_filled && (line.len() == width || lacks_one_heading)
}

/// Whether a line is a row of numbers, perhaps with so many missing that it looks like a title.
fn is_row_with_gaps(line: &StringRecord, width: usize) -> bool {
    line.len() == width
        && line
            .iter()
            .all(|field| field.is_empty() || value_of(field).is_some())
}

/// The line that names a known column, given the `first_wide` line.
fn named_header(
    lines: &[StringRecord],
    first_wide: Option<usize>,
    options: &ReadOptions,
) -> Option<usize> {
    // A title such as "Group, Smith lab" may hold a column's name too, so a line that spans the table goes first.
    if first_wide.is_some_and(|line| names_a_column(&lines[line], options)) {
        return first_wide;
    }
    let below = first_wide.unwrap_or(0) + 1;
    let subtitles = lines
        .iter()
        .skip(below)
        .take_while(|line| numbers(line).len() <= 1)
        .count();
    let mut candidates = lines.iter().take(below + subtitles.min(MOST_SUBTITLES));
    candidates.position(|line| names_a_column(line, options))
}

fn rises(values: &[f64]) -> bool {
    values.len() >= LEAST_RISING && values.is_sorted_by(|a, b| a < b)
}

impl Top {
    /// Finds the header among `lines`, if there are any.
    pub(crate) fn new(
        delimiter: u8,
        lines: Vec<StringRecord>,
        options: &ReadOptions,
    ) -> Option<Self> {
        let width = usual_width(&lines)?;
        let first_wide = lines.iter().position(|line| spans_table(line, width));
        let named = named_header(&lines, first_wide, options);
        let below_titles = first_wide.filter(|_| !is_row_with_gaps(&lines[0], width));
        let header = named.or(below_titles).unwrap_or(0);
        Some(Self {
            delimiter,
            header,
            header_is_named: named.is_some(),
            width,
            lines,
        })
    }

    fn first_line(&self) -> &StringRecord {
        &self.lines[self.header]
    }

    fn later_lines(&self) -> &[StringRecord] {
        &self.lines[self.header + 1..]
    }

    /// Whether the table has no header. A line of numbers is data, unless the numbers look like names.
    pub(crate) fn starts_with_data(&self) -> bool {
        let is_mostly_numbers = 2 * numbers(self.first_line()).len() > filled(self.first_line());
        let looks_like_names =
            self.counts_columns() || self.rises_alone() || self.is_whole_above_fractions();
        !self.header_is_named && is_mostly_numbers && !looks_like_names
    }

    /// As pandas writes 0, 1, 2 above columns without names.
    fn counts_columns(&self) -> bool {
        let values = numbers(self.first_line());
        let starts_a_count = values
            .first()
            .is_some_and(|&first| first == 0.0 || first == 1.0);
        values.len() + 1 >= self.width
            && starts_a_count
            && values.windows(2).all(|pair| pair[1] == pair[0] + 1.0)
    }

    /// As wavelengths do above a spectrum.
    fn rises_alone(&self) -> bool {
        let next_rises = self
            .later_lines()
            .first()
            .is_some_and(|line| rises(&numbers(line)));
        rises(&numbers(self.first_line())) && !next_rises
    }

    fn is_whole_above_fractions(&self) -> bool {
        let is_whole = self
            .first_line()
            .iter()
            .all(|field| field.bytes().all(|byte| byte.is_ascii_digit()));
        let rows = self.later_lines();
        let all_have_fractions = rows.iter().all(|line| {
            let fractions = numbers(line)
                .iter()
                .filter(|value| value.fract() != 0.0)
                .count();
            2 * fractions > self.width
        });
        is_whole && rows.len() >= 3 && all_have_fractions
    }

    /// Stands in for the names of a table without a header.
    pub(crate) fn column_numbers(&self) -> Vec<String> {
        (1..=self.first_line().len())
            .map(|number| number.to_string())
            .collect()
    }

    /// The header's names, with an empty one above R's row names, and without empty ones at the end.
    pub(crate) fn column_names(&self, options: &ReadOptions) -> Vec<String> {
        let mut names: Vec<String> = self.first_line().iter().map(str::to_owned).collect();
        if names.len() + 1 == self.width && self.has_row_names(options) {
            names.insert(0, String::new());
        }
        while names.len() > 1 && names.last().is_some_and(String::is_empty) {
            names.pop();
        }
        names
    }

    /// Whether the field that the header lacks is a name before each row, and not a stray delimiter after it.
    fn has_row_names(&self, options: &ReadOptions) -> bool {
        let rows = self.later_lines();
        let firsts: HashSet<&str> = rows.iter().map(|line| &line[0]).collect();
        let could_be_names = firsts
            .iter()
            .all(|first| value_of(first).is_none() || first.parse::<usize>().is_ok());
        // A last column of labels may well be empty in every one of these rows.
        let last_may_be_empty = self
            .first_line()
            .iter()
            .next_back()
            .is_some_and(|last| options.names_a_column(last));
        let all_end_empty = rows.iter().all(|line| line.iter().next_back() == Some(""));
        could_be_names && firsts.len() == rows.len() && (last_may_be_empty || !all_end_empty)
    }
}
