//! Labels of one site that differ only in what names are matched without: letter case, spacing, or trailing zeros.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use unicode_normalization::UnicodeNormalization;

use super::dataset::Dataset;
use crate::names::{Key, exactly, whole_number};
use crate::text::{quoted, some_of};

/// Each set of labels that share a key.
#[derive(Clone, Debug, Default)]
pub(crate) struct Spellings {
    /// Those that are classes of their own: letters such as `a` and `A` or `Aa` and `AA`, and codes such as `250.0` and `250.00`.
    twins: Vec<BTreeSet<String>>,
    /// Those that are one class, written carelessly.
    variants: Vec<BTreeSet<String>>,
}

fn are_twins(key: &Key, spellings: &BTreeSet<String>) -> bool {
    let with_fractions = spellings
        .iter()
        .filter(|&name| whole_number(name) != *name)
        .count();
    let letters: BTreeSet<char> = key.as_str().chars().filter(|c| c.is_alphabetic()).collect();
    let unspaced: BTreeSet<String> = spellings
        .iter()
        .map(|name| name.split_whitespace().collect())
        .collect();
    with_fractions > 1 || (letters.len() == 1 && unspaced.len() > 1)
}

impl Spellings {
    /// An answer that was typed in a review makes no new twin.
    pub(crate) fn of(dataset: &Dataset) -> Self {
        let reviewed: HashSet<usize> = dataset.reviewed.iter().copied().collect();
        let rows = dataset.labels.iter().enumerate();
        let names: HashSet<&String> = rows
            .filter_map(|(row, label)| label.as_ref().filter(|_| !reviewed.contains(&row)))
            .collect();
        let mut by_key = BTreeMap::<Key, BTreeSet<String>>::new();
        for name in names {
            by_key
                .entry(Key::of(name))
                .or_default()
                .insert(name.nfc().collect());
        }
        let mut all = Self::default();
        for (key, spellings) in by_key
            .into_iter()
            .filter(|(_, spellings)| spellings.len() > 1)
        {
            match are_twins(&key, &spellings) {
                true => all.twins.push(spellings),
                false => all.variants.push(spellings),
            }
        }
        all
    }

    /// `name` as classes are matched by it.
    pub(crate) fn matched(&self, name: &str) -> String {
        let is_twin = self
            .twins
            .iter()
            .any(|twins| twins.contains(&name.nfc().collect::<String>()));
        if is_twin {
            exactly(name)
        } else {
            name.to_owned()
        }
    }

    pub(crate) fn notes(&self) -> Vec<String> {
        let kinds = [
            (
                &self.twins,
                "are classes of their own, though they differ only in letter case or zeros; if they are one, spell them alike",
            ),
            (
                &self.variants,
                "are read as one class; if they are not, rename one",
            ),
        ];
        let note = |(sets, verdict): (&Vec<BTreeSet<String>>, &str)| {
            let list = |set: &BTreeSet<String>| {
                set.iter()
                    .map(|name| quoted(name))
                    .collect::<Vec<_>>()
                    .join(" and ")
            };
            let lists: Vec<String> = sets.iter().map(list).collect();
            (!sets.is_empty()).then(|| format!("the labels {} {verdict}", some_of(&lists, 5)))
        };
        kinds.into_iter().filter_map(note).collect()
    }
}
