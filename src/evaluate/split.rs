//! Hides most labels of two fully labelled data sets, as the CDA paper does.

use std::collections::{BTreeMap, BTreeSet};

use rand::seq::{IndexedRandom, SliceRandom};

use super::Scores;
use crate::data::{Dataset, Spellings};
use crate::labeller::Belief;
use crate::labeller::Labelling;
use crate::math::rng;
use crate::names::{Key, Label, UNKNOWN};
use crate::text::quoted;
use crate::{Error, Result};

/// How labels are hidden.
#[derive(Clone, Debug, Default)]
pub(crate) struct SplitOptions {
    /// The classes of interest; the rest are unknown (default: half of those that both have; all of them in reid).
    pub known: Option<usize>,
    /// Labels of each class that a site labels (default: 3; 1 in reid).
    pub labels_per_class: Option<usize>,
    /// Labels of unknown rows at each site (default: 9; a quarter of the known individuals in reid).
    pub unknown_labels: Option<usize>,
    /// Of the classes that only the peer labels, remove this many from each site.
    pub absent: usize,
    /// Remove every unknown row.
    pub no_unknown_rows: bool,
    /// The first site labels every known class, and the second nothing.
    pub one_sided: bool,
}

/// Two data sets, with the rows of each true class.
pub(crate) struct Truth<'a> {
    pub(super) datasets: [&'a Dataset; 2],
    pub(super) classes: [BTreeMap<Key, Vec<usize>>; 2],
}

/// One site of a split.
pub(crate) struct SplitSite {
    /// Its rows, with only the labels that it is given.
    pub dataset: Dataset,
    /// Each row's true label.
    pub truth: Vec<Label>,
    /// Each row's given label.
    pub given: Vec<Option<Label>>,
    /// The number of each known class.
    pub known: BTreeMap<Key, usize>,
}

/// Two sites with few labels.
pub(crate) struct Split {
    /// The sites.
    pub sites: [SplitSite; 2],
}

impl<'a> Truth<'a> {
    /// Checks that every row has a label.
    pub(crate) fn new(datasets: [&'a Dataset; 2]) -> Result<Self> {
        let mut classes = [BTreeMap::<Key, Vec<usize>>::new(), BTreeMap::new()];
        for ((dataset, classes), which) in
            datasets.iter().zip(&mut classes).zip(["first", "second"])
        {
            let spellings = Spellings::of(dataset);
            for (row, label) in dataset.labels.iter().enumerate() {
                let missing = || {
                    Error::Input(format!(
                        "evaluating needs every label, and id {} of the {which} data set has none",
                        quoted(&dataset.ids[row])
                    ))
                };
                classes
                    .entry(Key::of(
                        &spellings.matched(label.as_ref().ok_or_else(missing)?),
                    ))
                    .or_default()
                    .push(row);
            }
        }
        Ok(Self { datasets, classes })
    }

    /// The classes with at least `rows` rows at both sites, in a random order.
    pub(super) fn shared(&self, rows: usize, rng: &mut crate::math::Rng) -> Vec<&Key> {
        let has = |key: &&Key| {
            !key.is_unknown()
                && self
                    .classes
                    .iter()
                    .all(|site| site.get(key).is_some_and(|found| found.len() >= rows))
        };
        let mut shared: Vec<&Key> = self.classes[0].keys().filter(has).collect();
        shared.shuffle(rng);
        shared
    }

    /// One random split. With `identities`, individuals that are not known pass one camera only.
    pub(crate) fn split(
        &self,
        options: &SplitOptions,
        identities: bool,
        seed: u64,
    ) -> Result<Split> {
        let each = options
            .labels_per_class
            .unwrap_or(if identities { 1 } else { 3 });
        let mut rng = rng(seed);
        let shared = self.shared(if identities { each } else { 2 * each + 1 }, &mut rng);
        let known = options.known.unwrap_or(if identities {
            shared.len()
        } else {
            (shared.len() / 2).max(3)
        });
        let third = known / 3;
        let count = shared.len();
        let faults = [
            (
                each == 0,
                "`labels_per_class` must be at least 1".to_owned(),
            ),
            (
                count < 3,
                format!(
                    "only {count} classes have enough rows at both sites for {each} labels each; 3 are needed"
                ),
            ),
            (
                !(3..=count).contains(&known),
                format!("`known` must be from 3 to {count}, the classes with enough rows"),
            ),
            (
                options.absent > third,
                format!("`absent` can be at most {third}, a third of the known classes"),
            ),
        ];
        if let Some((_, cause)) = faults.into_iter().find(|(is_wrong, _)| *is_wrong) {
            return Err(Error::Input(cause));
        }
        let labelled = if options.one_sided {
            [0..known, 0..0]
        } else {
            [0..2 * third, third..known]
        };
        let absent = [known - options.absent..known, 0..options.absent];
        let number: BTreeMap<&Key, usize> = shared[..known].iter().copied().zip(0..).collect();
        let sites = [0, 1].map(|side| {
            let elsewhere: BTreeSet<&Key> = shared[known..]
                .iter()
                .skip(side)
                .step_by(2)
                .copied()
                .filter(|_| identities)
                .collect();
            let mut members = BTreeMap::<Label, Vec<usize>>::new();
            for (key, rows) in self.classes[side]
                .iter()
                .filter(|(key, _)| !elsewhere.contains(key))
            {
                members
                    .entry(
                        number
                            .get(key)
                            .map_or(Label::Unknown, |&class| Label::Class(class)),
                    )
                    .or_default()
                    .extend(rows);
            }
            members.retain(|label, _| {
                label.class().map_or(!options.no_unknown_rows, |class| {
                    !absent[side].contains(&class)
                })
            });
            let mut rows = Vec::new();
            for (&label, members) in &members {
                let count = match label {
                    Label::Class(class) => each * usize::from(labelled[side].contains(&class)),
                    Label::Unknown if labelled[side].is_empty() => 0,
                    Label::Unknown => options
                        .unknown_labels
                        .unwrap_or(if identities { known / 4 } else { 9 })
                        .min(members.len() / 2),
                };
                let chosen: BTreeSet<&usize> = members.choose_multiple(&mut rng, count).collect();
                rows.extend(
                    members
                        .iter()
                        .map(|row| (*row, label, chosen.contains(row).then_some(label))),
                );
            }
            SplitSite::new(self.datasets[side], &rows, &shared[..known])
        });
        Ok(Split { sites })
    }
}

impl SplitSite {
    /// From `rows` of the `whole` data set, each with its true and its given label.
    pub(super) fn new(
        whole: &Dataset,
        rows: &[(usize, Label, Option<Label>)],
        known: &[&Key],
    ) -> Self {
        let name = |label: Label| {
            label
                .class()
                .map_or(UNKNOWN.to_owned(), |class| known[class].as_str().to_owned())
        };
        let dataset = Dataset {
            labels: rows.iter().map(|row| row.2.map(name)).collect(),
            groups: whole
                .groups
                .as_ref()
                .map(|groups| rows.iter().map(|row| groups[row.0].clone()).collect()),
            columns: whole.columns.clone(),
            extractor: whole.extractor.clone(),
            ..Dataset::numbered(whole.features.select(rows.iter().map(|row| row.0)).into())
        };
        let known = known.iter().map(|&key| key.clone()).zip(0..).collect();
        Self {
            dataset,
            known,
            truth: rows.iter().map(|row| row.1).collect(),
            given: rows.iter().map(|row| row.2).collect(),
        }
    }

    /// Scores a belief about each row, on the rows that had no label.
    pub(crate) fn score(&self, beliefs: &[Belief], ranked: bool) -> Scores {
        let asked = self
            .truth
            .iter()
            .copied()
            .zip(beliefs)
            .zip(&self.given)
            .filter(|(_, given)| given.is_none());
        Scores::new(&asked.map(|(row, _)| row).collect::<Vec<_>>(), ranked)
    }

    /// Scores colabel's result for this site.
    pub(crate) fn score_labelling(&self, labelling: &Labelling, ranked: bool) -> Scores {
        let numbered = |label: Label| {
            label.class().map_or(label, |class| {
                Label::Class(self.known[&labelling.classes[class].key])
            })
        };
        let renumber =
            |belief: &Belief| {
                Belief::from_ranked(belief.candidates().iter().map(|&c| {
                    crate::labeller::Candidate {
                        label: numbered(c.label),
                        ..c
                    }
                }))
            };
        self.score(
            &labelling.beliefs.iter().map(renumber).collect::<Vec<_>>(),
            ranked,
        )
    }
}
