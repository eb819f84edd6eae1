//! Text tables, under the delimiter that suits them.

use std::io::BufRead;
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
    escape: Option<u8>,
    reader: csv::Reader<Text>,
}

impl<'a> Parted<'a> {
    fn open(path: &'a Path, delimiter: u8, escape: Option<u8>) -> Reading<Self> {
        let mut builder = csv::ReaderBuilder::new();
        builder
            .delimiter(delimiter)
            .escape(escape)
            .has_headers(false)
            .flexible(true)
            .buffer_capacity(1 << 16);
        Ok(Self {
            path,
            delimiter,
            escape,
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
                Self::open(self.path, self.delimiter, self.escape)?.count_rows()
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
    fn open(self, path: &Path, escape: Option<u8>) -> Reading<Box<dyn Lines + '_>> {
        Ok(match self {
            Self::Each(delimiter) => Box::new(Parted::open(path, delimiter, escape)?),
            Self::RunsOfSpaces => Box::new(Padded::new(|| Parted::open(path, b' ', escape))?),
        })
    }

    /// The one that makes the best table of the top of the file.
    fn best(path: &Path, escape: Option<u8>, options: &ReadOptions) -> Reading<(Self, Top)> {
        let top = |dialect: Self| -> Reading<Option<(Self, Top)>> {
            Ok(Top::read(&mut *dialect.open(path, escape)?, options)?.map(|top| (dialect, top)))
        };
        let mut tops = Vec::new();
        let mut faults = Vec::new();
        // Of equals the first wins, so a comma yields: it also stands inside numbers.
        for delimiter in *b"\t;|," {
            match top(Self::Each(delimiter)) {
                Ok(top) => tops.extend(top),
                Err(fault) => faults.push(fault),
            }
        }
        let best = tops
            .into_iter()
            .min_by_key(|(_, top)| (!top.header_is_named, top.width == 1, top.header));
        let is_unparted = best.as_ref().is_none_or(|(_, top)| top.width == 1);
        if let Some(fault) = faults.pop().filter(|_| is_unparted) {
            return Err(fault);
        }
        let best = best.ok_or("the file is empty, or holds only comments")?;
        if best.1.header_is_named {
            return Ok(best);
        }
        // Spaces part the columns if nothing else does, or if the commas prove to be decimal.
        let spaced = match top(Self::Each(b' '))
            .ok()
            .flatten()
            .filter(|(_, top)| top.is_regular())
        {
            Some(single) => Some(single),
            None => top(Self::RunsOfSpaces).ok().flatten(),
        };
        let is_better = |(_, top): &(Self, Top)| match is_unparted {
            true => top.width > 1,
            false => top.is_regular() && top.numbers() > best.1.numbers(),
        };
        Ok(spaced.filter(is_better).unwrap_or(best))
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

fn read_with(escape: Option<u8>, shards: &[Shard], request: Request) -> Reading<Table> {
    let mut table = None;
    for shard in shards {
        shard.reading(|| {
            let (dialect, top) = Dialect::best(&shard.path, escape, request.options)?;
            let lines = &mut *dialect.open(&shard.path, escape)?;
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

fn has_escaped_quote(shard: &Shard) -> bool {
    let lines = stream::open(&shard.path).into_iter().flat_map(Text::lines);
    lines
        .map_while(Result::ok)
        .any(|line| line.contains("\\\""))
}

pub(super) fn read(shards: &[Shard], request: Request) -> Reading<Table> {
    // Spark and R write a quote within a field as \". Elsewhere that can be the end of a path, so it is the second reading.
    read_with(None, shards, request).or_else(|fault| match shards.iter().any(has_escaped_quote) {
        true => read_with(Some(b'\\'), shards, request).map_err(|_| fault),
        false => Err(fault),
    })
}
