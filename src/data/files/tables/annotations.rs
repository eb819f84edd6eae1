//! What a table says about its rows: their ids, labels and groups.

use super::roles::Role;
use super::table::{Places, Table, unpadded};
use crate::data::details::{Detail, Texts};

/// Each column that is present has an entry for every row.
pub(in crate::data::files) struct Annotations {
    /// Every column's name, as written.
    pub heading: Vec<String>,
    pub places: Places,
    pub ids: Option<Vec<String>>,
    /// Whether they come from pandas' index or R's row names.
    pub ids_are_index: bool,
    pub labels: Option<Texts>,
    pub groups: Option<Texts>,
    /// The `origin` column of a file that colabel wrote.
    pub origins: Option<Texts>,
    pub details: Vec<Detail>,
    pub notes: Vec<String>,
}

fn texts(column: &Texts) -> Texts {
    let mut texts = Texts::default();
    column.iter().for_each(|text| texts.push(unpadded(text)));
    texts
}

impl Annotations {
    /// From the `ids`, `labels` and `groups` that a caller gives for this many `rows`.
    pub(in crate::data::files) fn of_columns(
        rows: usize,
        [ids, labels, groups]: [Option<&Texts>; 3],
    ) -> Self {
        Self {
            heading: Vec::new(),
            places: Places::of_rows(rows),
            ids: ids.map(|ids| texts(ids).to_strings()),
            ids_are_index: false,
            labels: labels.map(texts),
            groups: groups.map(texts),
            origins: None,
            details: Vec::new(),
            notes: Vec::new(),
        }
    }
}

impl From<Table> for Annotations {
    fn from(table: Table) -> Self {
        let mut all = Self {
            ids_are_index: table.header.column(Role::Id).is_none(),
            heading: table.header.names,
            places: table.places,
            ids: table.index_range,
            labels: None,
            groups: None,
            origins: None,
            details: Vec::new(),
            notes: table.notes,
        };
        for text in table.texts {
            let texts = text.texts;
            match text.role {
                // An empty first column is only a margin.
                Role::Index if texts.iter().all(str::is_empty) => {}
                Role::Id | Role::Index => all.ids = Some(texts.to_strings()),
                Role::Label => all.labels = Some(texts),
                Role::Group => all.groups = Some(texts),
                Role::Detail => all.details.push(Detail {
                    name: all.heading[text.column].clone(),
                    texts,
                }),
                _ => all.origins = Some(texts),
            }
        }
        all
    }
}
