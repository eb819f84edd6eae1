//! A site's classes: how it spells each, and the name that the peer hears.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde::Deserialize;

use super::dataset::Dataset;
use super::spellings::Spellings;
use crate::names::{Key, Label, UNKNOWN, unmarked};
use crate::text::{printable, quoted};
use crate::{Error, Result, limits};

/// How this site's class names meet the peer's.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Naming {
    /// The peers' names for some of this site's classes, each as `MINE=THEIRS`.
    pub alias: Vec<String>,
    /// The classes whose names and rows are kept out of every session. An entry may list several, with commas between them.
    pub private: Vec<String>,
}

/// One class that this site has labelled.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Class {
    /// What matches it with the peer's class.
    pub key: Key,
    /// Its usual spelling in this site's files.
    pub name: String,
    /// Its name on the wire.
    pub shared_name: String,
    /// Whether this site keeps it to itself.
    pub private: bool,
}

/// The classes among a data set's labels, sorted by key, and each row's label in those terms.
#[derive(Clone, Debug)]
pub(crate) struct Vocabulary {
    /// The classes.
    pub classes: Vec<Class>,
    /// Each row's given label.
    pub labels: Vec<Option<Label>>,
    /// This site's spelling of each aliased class, labelled here or not.
    pub spellings: BTreeMap<Key, String>,
    /// The private classes. [`Vocabulary::check_private`] makes sure that they are labelled.
    pub withheld: BTreeSet<Key>,
    /// The labels that are spelt nearly alike.
    pub written: Spellings,
}

/// Parts `MINE=THEIRS` at the first `=`, unless a class here has that in its own name, as `<=50K` does.
fn split_alias<'a>(alias: &'a str, dataset: &Dataset) -> Option<(&'a str, &'a str)> {
    let is_a_label = |name: &str| {
        dataset
            .labels
            .iter()
            .flatten()
            .any(|label| label == name.trim())
    };
    let later = alias.match_indices('=').skip(1);
    let mut splits = later.map(|(place, _)| (&alias[..place], &alias[place + 1..]));
    splits
        .find(|(mine, _)| is_a_label(mine))
        .or(alias.split_once('='))
}

impl Vocabulary {
    /// Gathers the classes of `dataset`.
    pub(crate) fn new(dataset: &Dataset, naming: &Naming) -> Result<Self> {
        let written = Spellings::of(dataset);
        let mut aliases = HashMap::new();
        let mut spellings = BTreeMap::new();
        for alias in &naming.alias {
            let pair =
                split_alias(alias, dataset).map(|(mine, theirs)| (mine.trim(), theirs.trim()));
            let Some((mine, theirs)) =
                pair.filter(|(mine, theirs)| !mine.is_empty() && !theirs.is_empty())
            else {
                return Err(Error::Input(format!(
                    "the alias {} is not of the form MINE=THEIRS",
                    quoted(alias)
                )));
            };
            let theirs = written.matched(theirs);
            spellings.entry(Key::of(&theirs)).or_insert(mine.to_owned());
            aliases.insert(Key::of(&written.matched(mine)), theirs);
        }
        let shared = |name: &str| {
            let name = written.matched(name);
            printable(aliases.get(&Key::of(&name)).unwrap_or(&name))
        };

        let mut uses = BTreeMap::<&str, usize>::new();
        dataset
            .labels
            .iter()
            .flatten()
            .for_each(|label| *uses.entry(label).or_default() += 1);
        let mut by_use: Vec<(&str, usize)> = uses.into_iter().collect();
        by_use.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
        let mut classes = BTreeMap::new();
        let mut key_of = HashMap::new();
        for (name, _) in by_use {
            let shared_name = shared(name);
            let key = Key::of(&shared_name);
            limits::at_most(
                shared_name.len(),
                limits::NAME_BYTES,
                &format!("bytes in the label {}", quoted(name)),
            )?;
            if key.as_str().is_empty() {
                return Err(Error::Input(format!(
                    "the label {} has no visible characters",
                    quoted(name)
                )));
            }
            if !key.is_unknown() {
                classes.entry(key.clone()).or_insert(Class {
                    key: key.clone(),
                    name: name.to_owned(),
                    shared_name,
                    private: false,
                });
            }
            key_of.insert(name, key);
        }
        limits::at_most(classes.len(), limits::CLASSES, "classes")?;
        limits::at_most(
            classes.len() * dataset.features.dimension(),
            limits::MEAN_VALUES,
            "classes times features",
        )?;
        let mut withheld = BTreeSet::new();
        for listed in &naming.private {
            // Commas part a list of names, unless a class has them in its own.
            let is_one = classes.contains_key(&Key::of(&shared(listed)));
            let names = if is_one {
                vec![&**listed]
            } else {
                listed.split(',').collect()
            };
            withheld.extend(names.into_iter().map(|name| Key::of(&shared(name.trim()))));
        }
        let mut classes: Vec<Class> = classes.into_values().collect();
        for class in &mut classes {
            class.private = withheld.contains(&class.key);
        }
        let label = |name: &String| {
            classes
                .binary_search_by(|class| class.key.cmp(&key_of[name.as_str()]))
                .map_or(Label::Unknown, Label::Class)
        };
        let labels = dataset
            .labels
            .iter()
            .map(|name| name.as_ref().map(label))
            .collect();
        Ok(Self {
            classes,
            labels,
            spellings,
            withheld,
            written,
        })
    }

    /// Refuses a private name that is no class at any of the `sites`. A slip would send the very class that it was meant to keep.
    pub(crate) fn check_private(sites: &[&Self]) -> Result<()> {
        let classes = || sites.iter().flat_map(|site| &site.classes);
        // A name with commas is a list at a site that lacks the class, so one site that knows every name is enough.
        if sites.iter().any(|site| {
            site.withheld
                .iter()
                .all(|key| classes().any(|class| class.key == *key))
        }) {
            return Ok(());
        }
        let mut withheld = sites.iter().flat_map(|site| &site.withheld);
        let Some(key) = withheld.find(|&key| classes().all(|class| class.key != *key)) else {
            return Ok(());
        };
        let advice = match classes().find(|class| class.key.nearly(key)) {
            Some(class) => format!("is it {}?", quoted(&class.name)),
            None => {
                "check its spelling, or label a few of its rows so that the others can be found"
                    .into()
            }
        };
        Err(Error::Input(format!(
            "no class is named {}, so it cannot be `private`; {advice}",
            quoted(key.as_str())
        )))
    }

    /// These labels, and besides them each name in `more` on its rows. The names are as a peer hears them.
    pub(crate) fn with<'a>(
        &self,
        more: impl Iterator<Item = (&'a str, &'a [usize])> + Clone,
    ) -> Self {
        let mut classes = self.classes.clone();
        for (name, _) in more.clone() {
            let key = Key::of(name);
            classes.push(Class {
                name: self
                    .spellings
                    .get(&key)
                    .map_or(unmarked(name), |own| own)
                    .to_owned(),
                shared_name: name.to_owned(),
                private: false,
                key,
            });
        }
        // The sort is stable, so a class that was here stays as it was.
        classes.sort_by(|one, other| one.key.cmp(&other.key));
        classes.dedup_by(|later, kept| later.key == kept.key);
        let number = |key: &Key| classes.partition_point(|class| class.key < *key);
        let numbers: Vec<usize> = self
            .classes
            .iter()
            .map(|class| number(&class.key))
            .collect();
        let mut labels: Vec<Option<Label>> = (self.labels.iter())
            .map(|label| label.map(|label| label.renumbered(|class| numbers[class])))
            .collect();
        for (name, rows) in more {
            let label = Label::Class(number(&Key::of(name)));
            rows.iter().for_each(|&row| labels[row] = Some(label));
        }
        Self {
            classes,
            labels,
            spellings: self.spellings.clone(),
            withheld: self.withheld.clone(),
            written: self.written.clone(),
        }
    }

    /// This site's spelling of `label`.
    pub(crate) fn name(&self, label: Label) -> &str {
        label
            .class()
            .map_or(UNKNOWN, |class| &self.classes[class].name)
    }
}
