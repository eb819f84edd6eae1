//! Finds the header among the first lines of a text table, or that it has none.

use std::collections::HashSet;

use csv::StringRecord;

use super::first_line::{FirstLine, NumberColumn};
use super::lines::{Lines, filled};
use super::numbers::{CellValue, value_of};
use super::roles::{Request, Wanted};
use crate::data::files::fault::Reading;
use crate::data::files::options::ReadOptions;
use crate::text::{counted, some_of};

/// Lines that are looked at to find the header.
pub(super) const LOOK_AHEAD: usize = 40;
/// Lines of text that may stand between the first wide line and the header.
const MOST_SUBTITLES: usize = 5;

/// The top of a file.
pub(super) struct Top {
    /// The line that holds the header, or else the first row.
    pub header: usize,
    /// Whether that line names a column that colabel looks for, such as `id`.
    pub header_is_named: bool,
    /// The number of fields in most lines.
    pub width: usize,
    /// The comments above the first of the lines.
    comments: usize,
    lines: Vec<StringRecord>,
}

/// Where a table's rows start, and what its columns are called.
pub(super) struct Opening {
    pub names: Vec<String>,
    /// Whether the names are only the columns' numbers.
    pub lacks_header: bool,
    /// The lines above the first row, blank ones aside.
    pub skipped: usize,
    pub notes: Vec<String>,
}

pub(super) fn is_comment(line: &StringRecord) -> bool {
    filled(line)
        .next()
        .is_some_and(|first| first.starts_with(['#', '%']) || first.starts_with("//"))
}

/// The fields of a `comment` as names of `width` columns, if it has as many. NumPy writes its header so.
fn commented_names(comment: &StringRecord, width: usize) -> Option<StringRecord> {
    let first = comment[0].trim_start_matches('#').trim();
    // Between spaces, a lone mark is a field of its own.
    let is_only_the_mark = first.is_empty() && comment.len() > width;
    let first = (!is_only_the_mark).then_some(first);
    let names: StringRecord = first.into_iter().chain(comment.iter().skip(1)).collect();
    (names.len() == width).then_some(names)
}

fn count_numbers(line: &StringRecord) -> usize {
    line.iter().filter_map(value_of).count()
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
    let is_mostly_filled = 2 * filled(line).count() > width;
    // R leaves its row names without a heading.
    let lacks_one_heading = line.len() + 1 == width && line.len() > 2;
    is_mostly_filled && (line.len() == width || lacks_one_heading)
}

/// The first line of a table whose first well-filled line is this `wide` one. If that is a row, those above it may be rows
/// with so many values missing that they look like titles.
fn first_of_table(lines: &[StringRecord], wide: usize) -> usize {
    let rows = &lines[wide + 1..];
    if FirstLine::of(&lines[wide], rows) == FirstLine::Names {
        return wide;
    }
    let width = lines[wide].len();
    let columns = NumberColumn::all(&lines[wide..], width);
    let is_row = |line: &&StringRecord| {
        line.len() == width && columns.iter().all(|column| column.fits(line))
    };
    wide - lines[..wide].iter().rev().take_while(is_row).count()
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
        .take_while(|line| {
            count_numbers(line) == 0 || (count_numbers(line) == 1 && !names_a_column(line, options))
        })
        .count();
    // Below the header, pandas gives the name of its index a line of its own.
    let is_index_name =
        |line: usize| line >= below && first_wide.is_some() && filled(&lines[line]).count() == 1;
    let mut candidates = 0..lines.len().min(below + subtitles.min(MOST_SUBTITLES));
    candidates.find(|&line| names_a_column(&lines[line], options) && !is_index_name(line))
}

impl Top {
    /// Reads the first of `lines`, if there are any, and finds the header among them.
    pub(super) fn read(lines: &mut dyn Lines, options: &ReadOptions) -> Reading<Option<Self>> {
        let mut record = StringRecord::new();
        let mut top = Vec::new();
        let mut comments = 0;
        let mut last_comment = None;
        while top.len() < LOOK_AHEAD && lines.next_filled(&mut record)?.is_some() {
            record.trim();
            if top.is_empty() && is_comment(&record) {
                comments += 1;
                last_comment = Some(record.clone());
            } else {
                top.push(record.clone());
            }
        }
        let Some(width) = usual_width(&top) else {
            return Ok(None);
        };
        let plain = Self::among(top, width, comments, options);
        let names = last_comment.and_then(|comment| commented_names(&comment, width));
        let is_header = |names: &StringRecord| {
            let lacks_header =
                plain.judge_first_line() != FirstLine::Names || names_a_column(names, options);
            !plain.header_is_named
                && lacks_header
                && FirstLine::of(names, &plain.lines) == FirstLine::Names
        };
        let Some(names) = names.filter(is_header) else {
            return Ok(Some(plain));
        };
        let header_is_named = names_a_column(&names, options);
        let lines = [vec![names], plain.lines].concat();
        Ok(Some(Self {
            header: 0,
            header_is_named,
            width,
            comments: comments - 1,
            lines,
        }))
    }

    fn among(
        lines: Vec<StringRecord>,
        width: usize,
        comments: usize,
        options: &ReadOptions,
    ) -> Self {
        let first_wide = lines.iter().position(|line| spans_table(line, width));
        let named = named_header(&lines, first_wide, options);
        let below_titles = first_wide.map(|wide| first_of_table(&lines, wide));
        Self {
            header: named.or(below_titles).unwrap_or(0),
            header_is_named: named.is_some(),
            width,
            comments,
            lines,
        }
    }

    /// Whether it has rows of numbers below its header, as notes on a sheet of their own do not.
    pub(super) fn has_numbers(&self) -> bool {
        self.later_lines().len() > 1
            && !NumberColumn::all(self.later_lines(), self.width).is_empty()
    }

    /// The numbers in its last line.
    pub(super) fn numbers(&self) -> usize {
        self.lines.last().map_or(0, count_numbers)
    }

    /// Whether the header and the lines below it all have as many fields, and the header no empty one between two.
    pub(super) fn is_regular(&self) -> bool {
        let mut inner = self
            .first_line()
            .iter()
            .skip(1)
            .take(self.width.saturating_sub(2));
        inner.all(|name| !name.is_empty())
            && self
                .later_lines()
                .iter()
                .all(|line| line.len() == self.width)
    }

    fn judge_first_line(&self) -> FirstLine {
        match self.header_is_named {
            true => FirstLine::Names,
            false => FirstLine::of(self.first_line(), self.later_lines()),
        }
    }

    /// Whether `line`, below the header and above these `rows`, is a second line of the header: the name of pandas' index,
    /// or units. Those have no number, where the rows have several.
    fn is_subheading(
        &self,
        line: &StringRecord,
        rows: &[StringRecord],
        options: &ReadOptions,
    ) -> bool {
        let has_digits = |line: &StringRecord| line[0].contains(|c: char| c.is_ascii_digit());
        if filled(line).count() == 1 && !line[0].is_empty() && self.width > 2 {
            let is_above_index =
                self.first_line()[0].is_empty() || self.first_line().len() < self.width;
            return is_above_index
                && (names_a_column(line, options)
                    || (!has_digits(line) && rows.iter().all(has_digits)));
        }
        let columns = NumberColumn::all(rows, line.len());
        let mut cells = columns.iter().map(|column| &line[column.column]);
        let has_words = cells.any(|cell| CellValue::of(cell, None) == CellValue::Word);
        let id = options.id_column.as_deref().unwrap_or("id");
        let id = self
            .first_line()
            .iter()
            .position(|name| name.eq_ignore_ascii_case(id));
        let lacks_id = id.map(|column| line.get(column).is_none_or(str::is_empty));
        columns.len() > 1 && count_numbers(line) == 0 && (has_words || lacks_id == Some(true))
    }

    pub(super) fn opening(&self, Request { options, wanted }: Request) -> Reading<Opening> {
        let stated = options.header.filter(|_| wanted == Wanted::Data);
        let (has_header, note) = match (stated, self.judge_first_line()) {
            (Some(has_header), _) => (has_header, None),
            (None, FirstLine::Names) => (true, None),
            (None, FirstLine::NumbersAsNames) => (
                true,
                Some(
                    "the first line's numbers are read as the columns' names; if they are a row, pass `header=false`",
                ),
            ),
            (None, FirstLine::Row) => (
                false,
                Some(
                    "the first line is like the others, so it is read as a row; if it is a header, pass `header=true`",
                ),
            ),
            (None, FirstLine::Unclear) => {
                return Err("its first line could be a row, or the columns' names; pass `header=false` or `header=true`".into());
            }
        };
        let mut notes: Vec<String> = note.into_iter().map(str::to_owned).collect();
        let mut skipped = self.comments + self.header + usize::from(has_header);
        if !has_header && skipped > 0 {
            notes.push(format!(
                "left out {} above the first row",
                counted(skipped, "line")
            ));
        }
        let mut below = if has_header && wanted == Wanted::Data {
            self.later_lines()
        } else {
            &[]
        };
        while let Some((line, rows)) = below
            .split_first()
            .filter(|(line, rows)| self.is_subheading(line, rows, options))
        {
            let fields: Vec<&str> = filled(line).collect();
            notes.push(format!(
                "a line below the header ({}) has no numbers, so it is no row",
                some_of(&fields, 3)
            ));
            skipped += 1;
            below = rows;
        }
        Ok(Opening {
            names: if has_header {
                self.column_names(options)
            } else {
                self.column_numbers()
            },
            lacks_header: !has_header,
            skipped,
            notes,
        })
    }

    fn first_line(&self) -> &StringRecord {
        &self.lines[self.header]
    }

    fn later_lines(&self) -> &[StringRecord] {
        &self.lines[self.header + 1..]
    }

    /// Stands in for the names of a table without a header.
    fn column_numbers(&self) -> Vec<String> {
        (1..=self.first_line().len())
            .map(|number| number.to_string())
            .collect()
    }

    /// The header's names, with an empty one above R's row names, and without empty ones at the end.
    fn column_names(&self, options: &ReadOptions) -> Vec<String> {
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
