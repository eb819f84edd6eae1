//! Finds the delimiter and the header of a text table, and reads its lines.

use std::collections::HashSet;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use csv::StringRecord;
use encoding_rs_io::DecodeReaderBytesBuilder;

use super::ReadOptions;
use super::numbers::value_of;
use super::roles::Header;
use crate::error::At;
use crate::{Error, Result};

/// Lines that are looked at to find the header.
const LOOK_AHEAD: usize = 40;

/// The lines of a file that hold anything.
struct Lines {
    path: PathBuf,
    reader: csv::Reader<Box<dyn Read>>,
}

impl Lines {
    fn open(path: &Path, delimiter: u8) -> Result<Self> {
        let text =
            DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(File::open(path).at(path)?);
        let mut builder = csv::ReaderBuilder::new();
        builder.delimiter(delimiter).has_headers(false).flexible(true);
        Ok(Self { path: path.to_owned(), reader: builder.from_reader(Box::new(text)) })
    }

    /// With `keep_empty`, a line of empty fields counts: it is how a lone label column says "unlabelled".
    fn next(&mut self, record: &mut StringRecord, keep_empty: bool) -> Result<bool> {
        loop {
            let found = self.reader.read_record(record).map_err(|error| match error.kind() {
                csv::ErrorKind::Utf8 { pos: Some(at), .. } => Error::in_file(
                    &self.path,
                    format!("line {} is not UTF-8 text; save the file as CSV UTF-8", at.line()),
                ),
                _ => Error::in_file(&self.path, error),
            })?;
            if !found || keep_empty || record.iter().any(|field| !field.trim().is_empty()) {
                return Ok(found);
            }
        }
    }
}

fn filled(line: &StringRecord) -> usize {
    line.iter().filter(|field| !field.is_empty()).count()
}

/// The top of a file under one delimiter.
struct Top {
    delimiter: u8,
    lines: Vec<StringRecord>,
    header: usize,
    header_is_named: bool,
    width: usize,
}

impl Top {
    fn read(path: &Path, delimiter: u8, options: &ReadOptions) -> Result<Option<Self>> {
        let (mut reader, mut record, mut lines) = (Lines::open(path, delimiter)?, StringRecord::new(), Vec::new());
        while lines.len() < LOOK_AHEAD && reader.next(&mut record, false)? {
            record.trim();
            // NumPy writes its header as a comment.
            if lines.is_empty() && record[0].starts_with('#') {
                let first = Some(record[0].trim_start_matches('#').trim())
                    .filter(|first| delimiter != b' ' || !first.is_empty());
                record = first.into_iter().chain(record.iter().skip(1)).collect();
            }
            lines.push(record.clone());
        }
        let lines_as_wide = |width: &usize| lines.iter().filter(|line| line.len() == *width).count();
        let Some(width) = lines.iter().map(StringRecord::len).max_by_key(lines_as_wide) else { return Ok(None) };

        // Spreadsheets pad a title to the table's width, and R leaves its row names without a heading.
        let spans_table = |line: &StringRecord| {
            2 * filled(line) > width && (line.len() == width || (line.len() + 1 == width && line.len() > 2))
        };
        let has_numbers = |line: &StringRecord| line.iter().filter(|field| value_of(field).is_some()).count() > 1;
        let spanning = lines.iter().position(spans_table);
        let above_numbers = lines.iter().skip(spanning.unwrap_or(0) + 1).take_while(|line| !has_numbers(line)).count();
        let candidates = lines.iter().take(spanning.unwrap_or(0) + 1 + above_numbers.min(5));
        let names_columns = |line: &StringRecord| line.iter().any(|field| options.names_a_column(field));
        // A title such as "Group, Smith lab" may hold a column's name too, but it does not span the table.
        let named =
            spanning.filter(|&line| names_columns(&lines[line])).or(candidates.into_iter().position(names_columns));
        let is_sparse_row = |line: &StringRecord| {
            line.len() == width && line.iter().all(|field| field.is_empty() || value_of(field).is_some())
        };
        let header = named.or(spanning.filter(|_| !is_sparse_row(&lines[0]))).unwrap_or(0);
        Ok(Some(Self { delimiter, lines, header, header_is_named: named.is_some(), width }))
    }

    /// Whether the first line is data. Numbers that rise steadily (0, 1, 2, or wavelengths) are names, and so are
    /// whole numbers above rows of fractions.
    fn lacks_header(&self) -> bool {
        let numbers = |line: &StringRecord| -> Vec<f64> { line.iter().filter_map(value_of).collect() };
        let first = numbers(&self.lines[self.header]);
        let counts = first.len() + 1 >= self.width
            && first.first().is_some_and(|&n| n == 0.0 || n == 1.0)
            && first.windows(2).all(|w| w[1] == w[0] + 1.0);
        let rises = |values: &[f64]| values.len() >= 8 && values.is_sorted_by(|a, b| a < b);
        let next_rises = self.lines.get(self.header + 1).is_some_and(|line| rises(&numbers(line)));
        let has_fractions =
            |line: &StringRecord| 2 * numbers(line).iter().filter(|value| value.fract() != 0.0).count() > self.width;
        let is_whole = self.lines[self.header].iter().all(|field| field.bytes().all(|byte| byte.is_ascii_digit()));
        let stands_out =
            is_whole && self.lines.len() > self.header + 3 && self.lines[self.header + 1..].iter().all(has_fractions);
        !self.header_is_named
            && 2 * first.len() > filled(&self.lines[self.header])
            && !stands_out
            && !counts
            && (!rises(&first) || next_rises)
    }
}

/// A text table, positioned after its header.
pub(super) struct Sheet {
    pub header: Header,
    /// False if the file starts with data, so that the columns' names are only their numbers.
    pub has_names: bool,
    pub delimiter: u8,
    lines: Lines,
}

impl Sheet {
    pub fn open(path: &Path, options: &ReadOptions) -> Result<Self> {
        let mut tops = Vec::new();
        for delimiter in [b'\t', b';', b',', b'|'] {
            tops.extend(Top::read(path, delimiter, options)?);
        }
        // Spaces part the columns only if nothing else does, and a comma yields because it also stands inside numbers.
        if tops.iter().all(|top| top.width == 1 && !top.header_is_named) {
            tops.extend(Top::read(path, b' ', options)?);
        }
        let top = tops.into_iter().min_by_key(|top| (!top.header_is_named, top.width == 1, top.header));
        let top = top.ok_or_else(|| Error::in_file(path, "the file is empty"))?;
        let has_names = !top.lacks_header();
        let mut names: Vec<String> = top.lines[top.header].iter().map(str::to_owned).collect();
        if !has_names {
            names = (1..=names.len()).map(|number| number.to_string()).collect();
        } else if names.len() + 1 == top.width {
            let ends_empty = |line: &StringRecord| line.iter().next_back() == Some("");
            let rows = &top.lines[top.header + 1..];
            let is_row_name = |line: &StringRecord| value_of(&line[0]).is_none() || line[0].parse::<usize>().is_ok();
            let distinct: HashSet<&str> = rows.iter().map(|line| &line[0]).collect();
            let only_trails =
                rows.iter().all(ends_empty) && !names.last().is_some_and(|last| options.names_a_column(last));
            if rows.iter().all(is_row_name) && distinct.len() == rows.len() && !only_trails {
                names.insert(0, String::new());
            }
        }
        while names.len() > 1 && names.last().is_some_and(String::is_empty) {
            names.pop();
        }
        let mut lines = Lines::open(path, top.delimiter)?;
        for _ in 0..top.header + usize::from(has_names) {
            lines.next(&mut StringRecord::new(), false)?;
        }
        let header = Header::new(names, options).map_err(|cause| Error::in_file(path, cause))?;
        Ok(Self { header, has_names, delimiter: top.delimiter, lines })
    }

    /// Reads the next row into `record` and returns its line number. Its last `optional` fields may be left off.
    pub fn next(&mut self, record: &mut StringRecord, optional: usize) -> Result<Option<u64>> {
        let width = self.header.names.len();
        if !self.lines.next(record, width == 1)? {
            return Ok(None);
        }
        let line = record.position().map_or(0, csv::Position::line);
        if record.len() + optional < width || record.iter().skip(width).any(|field| !field.trim().is_empty()) {
            let cause = format!("line {line} is ragged: it has {} fields, and the header has {width}", record.len());
            return Err(Error::in_file(&self.lines.path, cause));
        }
        (record.len()..width).for_each(|_| record.push_field(""));
        Ok(Some(line))
    }
}
