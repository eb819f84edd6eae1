//! The classes that a site ends with: its own, and those that the peer named.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::data::Vocabulary;
use crate::names::{Key, natural_order};
use crate::session::SharedClass;

/// Who gave labels of a class.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum LabelledBy {
    /// This site alone.
    Here,
    /// The peer alone.
    Peer,
    /// Both sites.
    Both,
}

/// One class.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ClassInfo {
    /// What matches it across the sites.
    pub key: Key,
    /// This site's spelling if it has one, and otherwise the peer's.
    pub name: String,
    /// Who labelled it.
    pub labelled_by: LabelledBy,
}

/// All the classes, in the natural order of their keys.
pub(super) fn join(vocabulary: &Vocabulary, shared: &[SharedClass]) -> Vec<ClassInfo> {
    let mine = vocabulary.classes.iter().map(|class| (&class.key, (&class.name, LabelledBy::Here)));
    let mut all: BTreeMap<&Key, (&String, LabelledBy)> = mine.collect();
    for class in shared {
        let name = vocabulary.spellings.get(&class.key).unwrap_or(&class.name);
        let labelled_by = if class.from_peer { LabelledBy::Peer } else { LabelledBy::Here };
        all.entry(&class.key)
            .and_modify(|mine| mine.1 = if class.from_peer { LabelledBy::Both } else { mine.1 })
            .or_insert((name, labelled_by));
    }
    let info = |(key, (name, labelled_by)): (&Key, (&String, _))| ClassInfo {
        key: key.clone(),
        name: name.clone(),
        labelled_by,
    };
    let mut classes: Vec<ClassInfo> = all.into_iter().map(info).collect();
    classes.sort_by_cached_key(|class| natural_order(class.key.as_str()));
    classes
}
