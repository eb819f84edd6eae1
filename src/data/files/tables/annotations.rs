//! What a table says about its rows: their ids, labels and groups.

use super::roles::Role;
use super::table::{Places, Table};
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
