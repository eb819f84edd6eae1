//! Finds the delimiter and the header of a text table, and reads its lines.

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
            lines.push(record.clone());
        }
        let lines_as_wide = |width: &usize| lines.iter().filter(|line| line.len() == *width).count();
        let Some(width) = lines.iter().map(StringRecord::len).max_by_key(lines_as_wide) else { return Ok(None) };
        let filled = |line: &StringRecord| line.iter().filter(|field| !field.is_empty()).count();
        // Spreadsheets pad a title to the table's width, and R leaves its row names without a heading.
        let spans_table = |line: &StringRecord| {
            2 * filled(line) > width && (line.len() == width || (line.len() + 1 == width && line.len() > 2))
        };
        let has_numbers = |line: &StringRecord| line.iter().filter(|field| value_of(field).is_some()).count() > 1;
        let spanning = lines.iter().position(spans_table);
        let above_numbers = lines.iter().skip(spanning.unwrap_or(0) + 1).take_while(|line| !has_numbers(line)).count();
        let candidates = lines.iter().take(spanning.unwrap_or(0) + 1 + above_numbers.min(5));
        let named = candidates.into_iter().position(|line| line.iter().any(|field| options.names_a_column(field)));
        let header = named.or(spanning).unwrap_or(0);
        Ok(Some(Self { delimiter, lines, header, header_is_named: named.is_some(), width }))
    }

    /// Whether the first line is data. Numbers that rise steadily (0, 1, 2, or wavelengths) are names.
    fn lacks_header(&self) -> bool {
        let numbers = |line: &StringRecord| -> Vec<f64> { line.iter().filter_map(value_of).collect() };
        let first = numbers(&self.lines[self.header]);
        let counts =
            first.first().is_some_and(|&n| n == 0.0 || n == 1.0) && first.windows(2).all(|w| w[1] == w[0] + 1.0);
        let rises = |values: &[f64]| values.len() >= 8 && values.is_sorted_by(|a, b| a < b);
        let next_rises = self.lines.get(self.header + 1).is_some_and(|line| rises(&numbers(line)));
        !self.header_is_named && 2 * first.len() > self.width && !counts && (!rises(&first) || next_rises)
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
        for delimiter in [b'\t', b';', b','] {
            tops.extend(Top::read(path, delimiter, options)?);
        }
        // A comma comes last because it also stands inside numbers.
        let top = tops.into_iter().min_by_key(|top| (!top.header_is_named, top.width == 1, top.header));
        let top = top.ok_or_else(|| Error::in_file(path, "the file is empty"))?;
        let has_names = !top.lacks_header();
        let mut names: Vec<String> = top.lines[top.header].iter().map(str::to_owned).collect();
        if !has_names {
            names = (1..=names.len()).map(|number| number.to_string()).collect();
        } else if names.len() + 1 == top.width {
            let ends_empty = |line: &StringRecord| line.iter().next_back() == Some("");
            let rows = &top.lines[top.header + 1..];
            let counts =
                |(i, line): (usize, &StringRecord)| line[0] == (i + 1).to_string() || value_of(&line[0]).is_none();
            if rows.iter().enumerate().all(counts) && !(top.header_is_named && rows.iter().all(ends_empty)) {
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
