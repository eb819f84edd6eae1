//! The names of a matrix's columns, such as genes.

use std::collections::{HashMap, HashSet};

use crate::data::dataset::Columns;
use crate::data::files::options::ReadOptions;
use crate::names::Key;

/// The columns that are features.
pub(super) struct NamedColumns {
    /// Their names, unless they go by position.
    pub columns: Option<Columns>,
    /// The stored column behind each.
    pub order: Vec<usize>,
}

/// As in scanpy, a second `X` is `X-1`.
fn distinct<'a>(symbols: impl Iterator<Item = &'a str>) -> Vec<String> {
    let mut repeats = HashMap::<Key, usize>::new();
    let mut taken = HashSet::new();
    let mut names = Vec::new();
    for symbol in symbols.map(str::trim) {
        let mut name = symbol.to_owned();
        while !taken.insert(Key::of(&name)) {
            let repeat = repeats.entry(Key::of(symbol)).or_default();
            *repeat += 1;
            name = format!("{symbol}-{repeat}");
        }
        names.push(name);
    }
    names
}

impl NamedColumns {
    pub(super) fn new<'a>(symbols: impl Iterator<Item = &'a str>, options: &ReadOptions) -> Self {
        let names = distinct(symbols);
        let ignored: HashSet<Key> = options.ignore.iter().map(|name| Key::of(name)).collect();
        let kept: Vec<usize> = (0..names.len())
            .filter(|&column| !ignored.contains(&Key::of(&names[column])))
            .collect();
        if options.by_position {
            return Self {
                columns: None,
                order: kept,
            };
        }
        let spellings: Vec<&str> = kept.iter().map(|&column| &*names[column]).collect();
        let (columns, order) = Columns::sorted(&spellings);
        Self {
            columns: Some(columns),
            order: order.into_iter().map(|place| kept[place]).collect(),
        }
    }
}
