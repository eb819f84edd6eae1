//! JSON Lines: an object on each line, whose keys are the columns.

use std::borrow::Cow;
use std::collections::HashMap;
use std::fmt;
use std::io::BufRead;
use std::path::Path;

use csv::StringRecord;
use serde::Deserialize;
use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::header_line::LOOK_AHEAD;
use super::lines::Lines;
use super::records::{self, Preamble};
use super::roles::Request;
use super::table::Table;
use crate::data::files::fault::Reading;
use crate::data::files::folder::Shard;
use crate::data::files::stream::{self, COUNT_AHEAD_AT, Text};
use crate::limits;
use crate::text::quoted;

/// A string that is copied only if it has escapes.
#[derive(Deserialize)]
struct Unescaped<'a>(#[serde(borrow)] Cow<'a, str>);

/// An object's keys in their order, each with its value as written.
struct Object<'a>(Vec<(Unescaped<'a>, &'a RawValue)>);

struct ObjectVisitor;

impl<'a> Visitor<'a> for ObjectVisitor {
    type Value = Object<'a>;

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("an object")
    }

    fn visit_map<A: MapAccess<'a>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        std::iter::from_fn(|| map.next_entry().transpose())
            .collect::<Result<_, _>>()
            .map(Object)
    }
}

impl<'a> Deserialize<'a> for Object<'a> {
    fn deserialize<D: Deserializer<'a>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(ObjectVisitor)
    }
}

/// The keys so far, in the order in which they first came.
#[derive(Default)]
struct Keys {
    names: Vec<String>,
    columns: HashMap<String, usize>,
}

impl Keys {
    /// The column of `key`, which most often is the `expected` one.
    fn column(&mut self, key: &str, expected: usize) -> usize {
        if self.names.get(expected).is_some_and(|name| name == key) {
            return expected;
        }
        *self.columns.entry(key.to_owned()).or_insert_with(|| {
            self.names.push(key.to_owned());
            self.names.len() - 1
        })
    }
}

struct Objects<'a> {
    path: &'a Path,
    text: Text,
    line: u64,
    buffer: String,
    keys: &'a mut Keys,
}

/// A value as the text that it would be in a CSV file.
fn as_text(value: &RawValue) -> serde_json::Result<Cow<'_, str>> {
    Ok(match value.get() {
        "null" | "[]" => "".into(),
        text if text.starts_with('"') => serde_json::from_str::<Unescaped>(text)?.0,
        text => match text
            .starts_with("[\"")
            .then(|| serde_json::from_str::<[Unescaped; 1]>(text))
        {
            Some(Ok([only])) => only.0,
            _ => text.into(),
        },
    })
}

impl<'a> Objects<'a> {
    fn open(path: &'a Path, keys: &'a mut Keys) -> Reading<Self> {
        Ok(Self {
            path,
            text: stream::open(path)?,
            line: 0,
            buffer: String::new(),
            keys,
        })
    }

    fn parse(&mut self, record: &mut StringRecord) -> Reading<()> {
        let Object(members) = serde_json::from_str(&self.buffer).map_err(|error| match self.buffer.trim_start().starts_with('[') {
            true => "it starts an array, and JSON Lines has one object on each line; in pandas, save with \
                to_json(orient='records', lines=True)"
                .to_owned(),
            false => format!("it is not one JSON object, from character {} on (a missing value is null)", error.column()),
        })?;
        let mut fields = vec![None; self.keys.names.len()];
        let mut column = 0;
        for (Unescaped(key), value) in members {
            column = self.keys.column(&key, column);
            fields.resize(self.keys.names.len(), None);
            if fields[column].replace(value).is_some() {
                return Err(format!("it has the key {} twice", quoted(&key)).into());
            }
            column += 1;
        }
        limits::at_most(fields.len(), 2 * limits::DIMENSION, "keys")?;
        record.clear();
        for field in fields {
            record.push_field(&field.map(as_text).transpose()?.unwrap_or_default());
        }
        Ok(())
    }
}

impl Lines for Objects<'_> {
    fn next(&mut self, record: &mut StringRecord) -> Reading<Option<u64>> {
        self.buffer.clear();
        while self.buffer.trim().is_empty()
            || self.buffer.starts_with("//")
            || self.buffer.starts_with('#')
        {
            self.buffer.clear();
            self.line += 1;
            if self
                .text
                .read_line(&mut self.buffer)
                .map_err(|error| format!("line {}: {error}", self.line))?
                == 0
            {
                return Ok(None);
            }
            if self.line == COUNT_AHEAD_AT as u64 {
                let is_filled = |line: &std::io::Result<String>| {
                    line.as_ref().is_ok_and(|line| !line.trim().is_empty())
                };
                stream::check_length(self.path, || {
                    Ok(stream::open(self.path)?
                        .lines()
                        .take_while(Result::is_ok)
                        .filter(is_filled)
                        .count())
                })?;
            }
        }
        // Python's json module writes a missing number as NaN, which JSON does not allow.
        let parsed = self.parse(record).or_else(|_| {
            for missing in [": NaN", ":NaN"] {
                self.buffer = self.buffer.replace(missing, ":null");
            }
            self.parse(record)
        });
        parsed.map_err(|fault| format!("line {}: {fault}", self.line))?;
        Ok(Some(self.line))
    }
}

/// Reads the columns that `keys` has now. It gains any others that the lines have.
fn read_known(shards: &[Shard], keys: &mut Keys, request: Request) -> Reading<Option<Table>> {
    let names = keys.names.clone();
    let mut table = None;
    for shard in shards {
        let preamble = Preamble {
            place_word: "line",
            names: names.clone(),
            lacks_header: false,
            doubt_points: false,
        };
        shard.reading(|| {
            records::read(
                &mut table,
                preamble,
                &mut Objects::open(&shard.path, keys)?,
                shard,
                request,
            )
        })?;
    }
    Ok(table)
}

pub(super) fn read(shards: &[Shard], request: Request) -> Reading<Table> {
    let mut keys = Keys::default();
    shards[0].reading(|| {
        let mut top = Objects::open(&shards[0].path, &mut keys)?;
        (0..LOOK_AHEAD).try_for_each(|_| top.next(&mut StringRecord::new()).map(drop))
    })?;
    let known = keys.names.len();
    let mut table = read_known(shards, &mut keys, request)?;
    // Writers leave out the keys of missing values, so a column may first show far down.
    if keys.names.len() > known {
        drop(table);
        table = read_known(shards, &mut keys, request)?;
    }
    table.ok_or_else(|| "there are no rows".into())
}
