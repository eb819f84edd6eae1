//! The classes that a site ends with: its own, and those that its peers named.

use std::collections::{BTreeMap, HashMap};

use serde::Serialize;

use super::judgement::judge;
use super::{Judgement, View};
use crate::data::Frame;
use crate::math::Matrix;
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
    /// Nobody: it is an individual that was given a new id.
    Nobody,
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
    /// The number of each of these `classes`, by its key.
    pub(super) fn numbers(classes: &[Self]) -> HashMap<&Key, usize> {
        classes.iter().map(|class| &class.key).zip(0..).collect()
    }

    pub(crate) fn labelled_by(&self) -> LabelledBy {
        match (self.is_own, self.teachers.is_empty()) {
            (false, true) => LabelledBy::Nobody,
            (false, false) => LabelledBy::Peer,
            (true, true) => LabelledBy::Here,
            (true, false) => LabelledBy::Both,
        }
    }
}

/// A class that this site has labelled.
pub(crate) struct OwnClass {
    pub key: Key,
    pub name: String,
    /// The offsets of some of its labelled points. There is at least one.
    pub examples: Matrix,
}

impl OwnClass {
    /// Examples that are enough to judge a peer's class by.
    pub(crate) const EXAMPLES: usize = 24;
}

/// The classes of a site and its peers together.
pub(crate) struct Syllabus {
    /// In the natural order of their keys.
    pub classes: Vec<ClassInfo>,
    /// For each peer, what is used of its teaching, with the classes numbered as here.
    pub views: Vec<View>,
    pub judgements: Vec<Judgement>,
}

impl Syllabus {
    /// Judges each of `views`, and joins the classes that pass to the site's `own`. Those in `spellings` get that name.
    pub(crate) fn new(
        own: &[OwnClass],
        mut views: Vec<View>,
        spellings: &BTreeMap<Key, String>,
        frame: &Frame,
        identities: bool,
    ) -> Self {
        let judgements = views
            .iter_mut()
            .map(|view| judge(view, own, frame, identities))
            .collect();
        let mut all = BTreeMap::new();
        for class in own {
            let info = ClassInfo {
                key: class.key.clone(),
                name: class.name.clone(),
                is_own: true,
                teachers: Vec::new(),
            };
            all.insert(class.key.clone(), info);
        }
        for (teacher, view) in views.iter().enumerate() {
            for hint in view.hints.iter().filter(|hint| hint.is_taught) {
                let name = spellings.get(&hint.key).unwrap_or(&hint.name);
                let new = ClassInfo {
                    key: hint.key.clone(),
                    name: name.clone(),
                    is_own: false,
                    teachers: Vec::new(),
                };
                let class = all.entry(hint.key.clone()).or_insert(new);
                class.teachers.push(teacher);
                // Where peers spell a class differently, the choice must not depend on their order.
                if !class.is_own && *name < class.name {
                    class.name.clone_from(name);
                }
            }
        }
        let mut classes: Vec<ClassInfo> = all.into_values().collect();
        classes.sort_by_cached_key(|class| natural_order(class.key.as_str()));

        let numbers = ClassInfo::numbers(&classes);
        for view in &mut views {
            // A peer without labels can only repeat this site's own, mistakes and all.
            let teaches = view.hints.iter().any(|hint| hint.is_taught);
            // An echo of a class that this site no longer has is of no use.
            view.hints.retain_mut(|hint| {
                let number = numbers
                    .get(&hint.key)
                    .filter(|&&class| hint.is_taught || (teaches && classes[class].is_own));
                number.inspect(|&&class| hint.class = class).is_some()
            });
        }
        Self {
            classes,
            views,
            judgements,
        }
    }

    /// The number of each of the site's `own` classes.
    pub(crate) fn numbers<'a>(&self, own: impl Iterator<Item = &'a Key>) -> Vec<usize> {
        let numbers = ClassInfo::numbers(&self.classes);
        own.map(|key| numbers[key]).collect()
    }
}
