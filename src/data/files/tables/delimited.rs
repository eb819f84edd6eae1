//! Text tables, under the delimiter that suits them.

use std::path::Path;

use csv::{ByteRecord, StringRecord};

use super::header_line::Top;
use super::lines::Lines;
use super::numbers::value_of;
use super::padded::Padded;
use super::roles::Request;
use super::sheet::{self, Manner};
use super::table::Table;
use crate::data::files::fault::{Fault, Reading};
use crate::data::files::folder::Shard;
use crate::data::files::options::ReadOptions;
use crate::data::files::stream::{self, COUNT_AHEAD_AT, Text};

/// A file's lines, parted at each delimiter.
struct Parted<'a> {
    path: &'a Path,
    delimiter: u8,
    reader: csv::Reader<Text>,
}

impl<'a> Parted<'a> {
    fn open(path: &'a Path, delimiter: u8) -> Reading<Self> {
        let mut builder = csv::ReaderBuilder::new();
        builder
            .delimiter(delimiter)
            .has_headers(false)
            .flexible(true)
            .buffer_capacity(1 << 16);
        Ok(Self {
            path,
            delimiter,
            reader: builder.from_reader(stream::open(path)?),
        })
    }

    fn count_rows(mut self) -> Reading<usize> {
        let mut record = ByteRecord::new();
        while self.reader.read_byte_record(&mut record)? {}
        // The first is the header.
        Ok(self.reader.position().record() as usize - 1)
    }

    /// Whether a quoted field of `record` has run on over what were meant as further rows.
    fn has_swallowed_rows(&self, record: &StringRecord) -> bool {
        let numbers = record.iter().filter_map(value_of).count().max(1);
        let is_row = |line: &&str| {
            let fields = line.split(char::from(self.delimiter));
            fields.clone().count() >= record.len().max(2)
                && fields.filter_map(value_of).count() >= numbers
        };
        record.iter().any(|field| {
            let later: Vec<&str> = field.lines().skip(1).collect();
            2 * later.iter().copied().filter(is_row).count() > later.len()
        })
    }
}

impl Lines for Parted<'_> {
    fn next(&mut self, record: &mut StringRecord) -> Reading<Option<u64>> {
        let before = self.reader.position().line();
        let outcome = self.reader.read_record(record);
        let last = self.reader.position().line() - 1;
        let is_found = outcome.map_err(|error| -> Fault {
            match error.kind() {
                csv::ErrorKind::Utf8 { .. } => {
                    format!("line {last} is not UTF-8 text; save the file as CSV UTF-8").into()
                }
                _ => error.into(),
            }
        })?;
        if self.reader.position().record() == COUNT_AHEAD_AT as u64 {
            stream::check_length(self.path, || {
                Self::open(self.path, self.delimiter)?.count_rows()
            })?;
        }
        if !is_found || last == before {
            return Ok(is_found.then_some(last));
        }
        // Blank lines came before it, or it has line breaks within quotes.
        let line = (last - record.as_slice().matches('\n').count() as u64).max(before);
        if self.has_swallowed_rows(record) {
            return Err(format!(
                "line {line} has a quote that is left open, and takes in the rows below it"
            )
            .into());
        }
        Ok(Some(line))
    }
}

/// What parts a file's columns.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Dialect {
    Each(u8),
    RunsOfSpaces,
}

impl Dialect {
    fn open(self, path: &Path) -> Reading<Box<dyn Lines + '_>> {
        Ok(match self {
            Self::Each(delimiter) => Box::new(Parted::open(path, delimiter)?),
            Self::RunsOfSpaces => Box::new(Padded::new(|| Parted::open(path, b' '))?),
        })
    }

    fn top(self, path: &Path, options: &ReadOptions) -> Reading<Option<(Self, Top)>> {
        Ok(Top::read(&mut *self.open(path)?, options)?.map(|top| (self, top)))
    }

    /// The one that makes the best table of the top of the file.
    fn best(path: &Path, options: &ReadOptions) -> Reading<(Self, Top)> {
        let mut tops = Vec::new();
        let mut faults = Vec::new();
        // Of equals the first wins, so a comma yields: it also stands inside numbers.
        for delimiter in *b"\t;,|" {
            match Self::Each(delimiter).top(path, options) {
                Ok(top) => tops.extend(top),
                Err(fault) => faults.push(fault),
            }
        }
        // Spaces part the columns only if nothing else does.
        if tops
            .iter()
            .all(|(_, top)| top.width == 1 && !top.header_is_named)
        {
            if let Some(fault) = faults.pop() {
                return Err(fault);
            }
            match Self::Each(b' ')
                .top(path, options)?
                .filter(|(_, top)| top.is_regular())
            {
                Some(top) => tops.push(top),
                None => tops.extend(Self::RunsOfSpaces.top(path, options)?),
            }
        }
        let best = tops
            .into_iter()
            .min_by_key(|(_, top)| (!top.header_is_named, top.width == 1, top.header));
        best.ok_or_else(|| "the file is empty, or holds only comments".into())
    }

    fn manner(self) -> Manner {
        let is_spaced = matches!(self, Self::Each(b' ') | Self::RunsOfSpaces);
        Manner {
            place_word: "line",
            doubt_points: self == Self::Each(b';'),
            ragged_hint: if is_spaced {
                "; spaces part its columns, so save it with commas or tabs if a value is empty or has one"
            } else {
                ""
            },
        }
    }
}

pub(super) fn read(shards: &[Shard], request: Request) -> Reading<Table> {
    let mut table = None;
    for shard in shards {
        shard.reading(|| {
            let (dialect, top) = Dialect::best(&shard.path, request.options)?;
            let lines = &mut *dialect.open(&shard.path)?;
            sheet::read(
                &mut table,
                top.opening(request)?,
                lines,
                &dialect.manner(),
                shard,
                request,
            )
        })?;
    }
    table.ok_or_else(|| "there are no rows".into())
}
