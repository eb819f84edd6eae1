//! The classes that a site ends with: its own, and those that its peers named.

use std::collections::BTreeMap;

use serde::Serialize;

use super::Lesson;
use crate::data::Vocabulary;
use crate::names::{Key, natural_order};

/// Who gave labels of a class.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum LabelledBy {
    /// This site alone.
    Here,
    /// Only peers.
    Peer,
    /// This site and a peer.
    Both,
}

/// One class.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct ClassInfo {
    /// What matches it across the sites.
    pub key: Key,
    /// This site's spelling if it has one, and otherwise a peer's.
    pub name: String,
    /// Whether this site labelled it.
    pub is_own: bool,
    /// The lessons that teach it.
    pub teachers: Vec<usize>,
}

impl ClassInfo {
    pub(crate) fn labelled_by(&self) -> LabelledBy {
        match (self.is_own, self.teachers.is_empty()) {
            (false, _) => LabelledBy::Peer,
            (true, true) => LabelledBy::Here,
            (true, false) => LabelledBy::Both,
        }
    }
}

/// All the classes, in the natural order of their keys.
pub(super) fn join(vocabulary: &Vocabulary, lessons: &[&Lesson]) -> Vec<ClassInfo> {
    let mut all = BTreeMap::new();
    for class in &vocabulary.classes {
        let info = ClassInfo {
            key: class.key.clone(),
            name: class.name.clone(),
            is_own: true,
            teachers: Vec::new(),
        };
        all.insert(class.key.clone(), info);
    }
    for (teacher, lesson) in lessons.iter().enumerate() {
        for theirs in &lesson.classes {
            let key = Key::of(theirs);
            let name = vocabulary.spellings.get(&key).unwrap_or(theirs);
            let new = ClassInfo {
                key: key.clone(),
                name: name.clone(),
                is_own: false,
                teachers: Vec::new(),
            };
            let class = all.entry(key).or_insert(new);
            class.teachers.push(teacher);
            // Where peers spell a class differently, the choice must not depend on their order.
            if !class.is_own && *name < class.name {
                class.name.clone_from(name);
            }
        }
    }
    let mut classes: Vec<ClassInfo> = all.into_values().collect();
    classes.sort_by_cached_key(|class| natural_order(class.key.as_str()));
    classes
}
