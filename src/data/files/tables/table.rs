//! A table while it is being read.

use super::candidate::CandidateColumn;
use super::roles::{Header, Holds, Request, Role, Wanted};
use crate::data::buffer::Buffer;
use crate::data::details::Texts;
use crate::data::files::fault::Reading;
use crate::data::files::folder::Shard;
use crate::data::sparse::Sparse;
use crate::limits;
use crate::text::{quoted, some_of};

/// Where each row is in its file.
#[derive(Default)]
pub(in crate::data::files) struct Places {
    /// What the numbers count: lines, or rows.
    word: &'static str,
    pub(super) numbers: Vec<u64>,
    /// The name of each file of a folder, with the first row that came from it.
    shards: Vec<(usize, String)>,
}

impl Places {
    /// Rows that are numbered from 0.
    pub(super) fn of_rows(count: usize) -> Self {
        Self {
            word: "row",
            numbers: (0..count as u64).collect(),
            shards: Vec::new(),
        }
    }

    pub(in crate::data::files) fn len(&self) -> usize {
        self.numbers.len()
    }

    pub(in crate::data::files) fn describe(&self, row: usize) -> String {
        let place = format!("{} {}", self.word, self.numbers[row]);
        match self
            .shards
            .iter()
            .rfind(|(first, name)| *first <= row && !name.is_empty())
        {
            Some((_, name)) => format!("{place} of {name}"),
            None => place,
        }
    }

    fn remove(&mut self, row: usize) {
        self.numbers.remove(row);
        self.shards
            .iter_mut()
            .for_each(|(first, _)| *first -= usize::from(*first > row));
    }
}

/// A column that is kept as text.
pub(super) struct TextColumn {
    /// Its place in the header.
    pub column: usize,
    pub role: Role,
    pub texts: Texts,
}

/// Fixed-width exports pad with NULs as well as with spaces.
pub(super) fn unpadded(text: &str) -> &str {
    text.trim_matches(|c: char| c.is_whitespace() || c == '\0')
}

impl TextColumn {
    pub(super) fn push(&mut self, text: &str) {
        let text = unpadded(text);
        match self.role {
            Role::Detail => self.texts.push_start(text),
            _ => self.texts.push(text),
        }
    }
}

/// The columns of a file, before any row.
pub(super) struct Heading {
    /// What the file's places are called: lines, or rows.
    pub place_word: &'static str,
    pub names: Vec<String>,
    pub holds: Vec<Holds>,
    /// The columns that the file itself says are an index.
    pub index: Vec<usize>,
}

pub(in crate::data::files) struct Table {
    /// The file's columns, and then those that only its folders' names give.
    pub(super) header: Header,
    /// How many of them are the file's.
    pub(super) own_columns: usize,
    /// Whether the file starts with data, so that its columns' names are only their numbers.
    pub(super) lacks_header: bool,
    /// Whether a point may be a thousands separator, as in the countries that save with semicolons.
    pub(super) doubt_points: bool,
    pub(super) places: Places,
    pub(super) texts: Vec<TextColumn>,
    pub(super) candidates: Vec<CandidateColumn>,
    /// Row after row: each candidate's value, with NaN where it has none, or else the list column's values.
    pub(super) values: Buffer,
    /// The values in a row. That of a list column is 0 until its first row.
    pub(super) width: usize,
    /// In place of the values, for a list column that is sparse.
    pub(super) sparse: Option<Sparse>,
    /// pandas' index, where the file gives it as a range and not as a column.
    pub(super) index_range: Option<Vec<String>>,
    pub(super) notes: Vec<String>,
}

/// The names of a shard's own columns, and then of its other partitions.
fn all_names(own: &[String], shard: &Shard) -> Vec<String> {
    let partitions = shard.partitions.iter().map(|(name, _)| name);
    own.iter()
        .chain(partitions.filter(|name| !own.contains(name)))
        .cloned()
        .collect()
}

impl Table {
    pub(super) fn new(heading: Heading, shard: &Shard, request: Request) -> Reading<Self> {
        let own_columns = heading.names.len();
        let mut header = Header::new(all_names(&heading.names, shard), request.options)?;
        for column in heading.index {
            if header.roles[column] == Role::Feature
                && !request.options.keeps(&header.names[column])
            {
                header.roles[column] = Role::Index;
            }
        }
        let mut holds = heading.holds;
        holds.resize(header.names.len(), Holds::Description);
        let mut notes: Vec<String> = header
            .choose_features(&holds, request)?
            .into_iter()
            .collect();
        let is_word = |name: &&String| !name.is_empty() && name.chars().all(char::is_alphabetic);
        let indexes = header
            .all(Role::Index)
            .into_iter()
            .map(|column| &header.names[column]);
        notes.extend(indexes.filter(is_word).map(|name| {
            format!(
                "column {} is taken for the table's index, so it is no feature",
                quoted(name)
            )
        }));

        let origin = header
            .named("origin")
            .filter(|_| request.wanted == Wanted::Labels && header.named("confidence").is_some());
        let said = [
            header.id_column(),
            header.column(Role::Label),
            header.column(Role::Group),
            origin,
        ];
        let kept = said.into_iter().flatten().chain(header.all(Role::Detail));
        let candidates = header.all(Role::Feature).into_iter();
        let candidates: Vec<_> = candidates
            .map(|column| CandidateColumn::new(column, &header.names[column]))
            .collect();
        limits::at_most(candidates.len(), limits::DIMENSION, "features").map_err(|error| {
            format!("{error}; if each column is a sample or a cell, transpose the table")
        })?;
        Ok(Self {
            texts: kept
                .map(|column| TextColumn {
                    column,
                    role: header.roles[column],
                    texts: Texts::default(),
                })
                .collect(),
            width: candidates.len(),
            candidates,
            header,
            own_columns,
            lacks_header: false,
            doubt_points: false,
            places: Places {
                word: heading.place_word,
                ..Places::default()
            },
            values: Buffer::new()?,
            sparse: None,
            index_range: None,
            notes,
        })
    }

    /// Has `read` add the rows of `shard` to the `table`, which is made first if there is none yet.
    pub(super) fn add_shard(
        table: &mut Option<Self>,
        heading: Heading,
        shard: &Shard,
        request: Request,
        read: impl FnOnce(&mut Self) -> Reading<()>,
    ) -> Reading<()> {
        let table = match table {
            None => table.insert(Self::new(heading, shard, request)?),
            Some(table) => {
                let names = all_names(&heading.names, shard);
                if names != table.header.names || heading.names.len() != table.own_columns {
                    let [own, first] = [&names, &table.header.names].map(|names| some_of(names, 8));
                    return Err(format!(
                        "its columns ({own}) differ from those of the folder's first file ({first})"
                    )
                    .into());
                }
                table
            }
        };
        table.places.shards.push((table.rows(), shard.name.clone()));
        read(table)?;
        for (name, value) in &shard.partitions {
            let is_this = |text: &&mut TextColumn| table.header.names[text.column] == *name;
            if let Some(text) = table.texts.iter_mut().find(is_this) {
                text.texts.pad(table.places.len(), value.trim());
            }
        }
        Ok(())
    }

    pub(in crate::data::files) fn rows(&self) -> usize {
        self.places.len()
    }

    /// Adds rows at these `places` of the file, and gives the number of the first. Their values start as zeros.
    pub(super) fn add_rows(
        &mut self,
        places: impl ExactSizeIterator<Item = u64>,
    ) -> Reading<usize> {
        let first = self.rows();
        limits::at_most(first + places.len(), limits::ROWS, "rows")?;
        self.places.numbers.extend(places);
        self.values.grow(self.rows() * self.width)?;
        Ok(first)
    }

    /// Takes `length` for that of the list column's rows, unless it has some already.
    pub(super) fn expect_lists_of(&mut self, length: usize) -> Reading<()> {
        if self.rows() == 0 {
            limits::at_most(length, limits::DIMENSION, "features")?;
            self.width = length;
        }
        Ok(())
    }

    pub(super) fn remove_row(&mut self, row: usize) {
        self.places.remove(row);
        self.values.remove(row * self.width..(row + 1) * self.width);
        let of_candidates = self
            .candidates
            .iter_mut()
            .filter_map(|candidate| candidate.texts.as_mut());
        let all = self
            .texts
            .iter_mut()
            .map(|text| &mut text.texts)
            .chain(of_candidates);
        all.filter(|texts| row < texts.len())
            .for_each(|texts| texts.remove(row));
        if let Some(ids) = &mut self.index_range {
            ids.remove(row);
        }
    }

    /// A cell's place, for a message.
    pub(super) fn describe(&self, row: usize, column: usize) -> String {
        format!(
            "{}, column {}",
            self.places.describe(row),
            quoted(&self.header.names[column])
        )
    }
}

/// What is wrong with a row of the list column that has `length` values, where the first has `width`.
pub(super) fn ragged_list(length: usize, width: usize) -> String {
    match length {
        0 => "it has no features; fill them in or drop the row".into(),
        _ => format!("the list is ragged: it has {length} numbers, not {width}"),
    }
}
