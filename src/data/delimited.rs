//! Reads the lines of a text table, under the delimiter that suits it.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use csv::StringRecord;
use encoding_rs_io::DecodeReaderBytesBuilder;

use super::ReadOptions;
use super::header_line::{LOOK_AHEAD, Top};
use super::roles::Header;
use crate::error::At;
use crate::{Error, Result};

/// The lines of a file that hold anything.
struct Lines {
    path: PathBuf,
    reader: csv::Reader<Box<dyn Read>>,
}

impl Lines {
    fn open(path: &Path, delimiter: u8) -> Result<Self> {
        let text = DecodeReaderBytesBuilder::new()
            .utf8_passthru(true)
            .strip_bom(true)
            .build(File::open(path).at(path)?);
        let mut builder = csv::ReaderBuilder::new();
        builder
            .delimiter(delimiter)
            .has_headers(false)
            .flexible(true);
        Ok(Self {
            path: path.to_owned(),
            reader: builder.from_reader(Box::new(text)),
        })
    }

    /// With `keep_empty`, a line of empty fields counts: it is how a lone label column says "unlabelled".
    fn next(&mut self, record: &mut StringRecord, keep_empty: bool) -> Result<bool> {
        loop {
            let found = self
                .reader
                .read_record(record)
                .map_err(|error| match error.kind() {
                    csv::ErrorKind::Utf8 { pos: Some(at), .. } => Error::in_file(
                        &self.path,
                        format!(
                            "line {} is not UTF-8 text; save the file as CSV UTF-8",
                            at.line()
                        ),
                    ),
                    _ => Error::in_file(&self.path, error),
                })?;
            if !found || keep_empty || record.iter().any(|field| !field.trim().is_empty()) {
                return Ok(found);
            }
        }
    }
}

/// NumPy writes its header as a comment.
fn without_comment_mark(line: &StringRecord, delimiter: u8) -> StringRecord {
    let first = line[0].trim_start_matches('#').trim();
    // Between spaces, a lone mark is a field of its own.
    let is_only_the_mark = delimiter == b' ' && first.is_empty();
    let first = (!is_only_the_mark).then_some(first);
    first.into_iter().chain(line.iter().skip(1)).collect()
}

/// The top of the file as `delimiter` parts it, unless the file is empty.
fn read_top(path: &Path, delimiter: u8, options: &ReadOptions) -> Result<Option<Top>> {
    let mut reader = Lines::open(path, delimiter)?;
    let mut record = StringRecord::new();
    let mut lines = Vec::new();
    while lines.len() < LOOK_AHEAD && reader.next(&mut record, false)? {
        record.trim();
        if lines.is_empty() && record[0].starts_with('#') {
            record = without_comment_mark(&record, delimiter);
        }
        lines.push(record.clone());
    }
    Ok(Top::new(delimiter, lines, options))
}

/// The top of the file under the delimiter that makes the best table of it.
fn best_top(path: &Path, options: &ReadOptions) -> Result<Top> {
    let mut tops = Vec::new();
    // Of equals the first wins, so a comma yields: it also stands inside numbers.
    for delimiter in [b'\t', b';', b',', b'|'] {
        tops.extend(read_top(path, delimiter, options)?);
    }
    // Spaces part the columns only if nothing else does.
    if tops
        .iter()
        .all(|top| top.width == 1 && !top.header_is_named)
    {
        tops.extend(read_top(path, b' ', options)?);
    }
    let best = tops
        .into_iter()
        .min_by_key(|top| (!top.header_is_named, top.width == 1, top.header));
    best.ok_or_else(|| Error::in_file(path, "the file is empty"))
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
    pub(crate) fn open(path: &Path, options: &ReadOptions) -> Result<Self> {
        let top = best_top(path, options)?;
        let has_names = !top.starts_with_data();
        let names = if has_names {
            top.column_names(options)
        } else {
            top.column_numbers()
        };
        let mut lines = Lines::open(path, top.delimiter)?;
        for _ in 0..top.header + usize::from(has_names) {
            lines.next(&mut StringRecord::new(), false)?;
        }
        let header = Header::new(names, options).map_err(|cause| Error::in_file(path, cause))?;
        Ok(Self {
            header,
            has_names,
            delimiter: top.delimiter,
            lines,
        })
    }

    /// Reads the next row into `record` and returns its line number. Its last `optional` fields may be left off.
    pub(crate) fn next(
        &mut self,
        record: &mut StringRecord,
        optional: usize,
    ) -> Result<Option<u64>> {
        let width = self.header.names.len();
        if !self.lines.next(record, width == 1)? {
            return Ok(None);
        }
        let line = record.position().map_or(0, csv::Position::line);
        if record.len() + optional < width
            || record
                .iter()
                .skip(width)
                .any(|field| !field.trim().is_empty())
        {
            let cause = format!(
                "line {line} is ragged: it has {} fields, and the header has {width}",
                record.len()
            );
            return Err(Error::in_file(&self.lines.path, cause));
        }
        (record.len()..width).for_each(|_| record.push_field(""));
        Ok(Some(line))
    }
}
