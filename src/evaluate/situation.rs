//! The situations that users are in, each as a way to hide labels and rows of two fully labelled data sets.

use std::ops::Range;

use rand::Rng as _;
use rand::seq::{IndexedRandom, SliceRandom};

use super::{Split, SplitSite, Truth};
use crate::math::{Rng, rng};
use crate::names::{Key, Label};
use crate::{Error, Result};

/// A class takes part if it has this many rows at both sites, and keeps at least most of them.
const LEAST_ROWS: usize = 8;
/// The most labels at a site. The rivals' SVM compares all pairs of them.
const MOST_LABELS: usize = 4000;

/// Who holds and labels which classes.
#[derive(Clone, Copy, PartialEq)]
enum Sharing {
    /// A third of the known classes is labelled at each site alone, and a third at both.
    Thirds,
    /// The first site holds only known classes, with every row labelled. The second has no labels.
    Atlas,
    /// The first site labels every class. The second holds and labels three tenths of them, and nothing else.
    Subset,
}

/// One situation.
#[derive(Clone, Copy)]
pub(super) struct Situation {
    pub name: &'static str,
    sharing: Sharing,
    /// Labels for each class or, below 1, the share of its rows.
    labels: f32,
    /// Whether the user labels unknown rows: three times as many as of a class.
    labels_unknown: bool,
    /// Whether two fifths of the classes are unknown.
    has_unknown: bool,
    /// Whether the user says that no row is unknown.
    pub is_told: bool,
    /// Each site keeps between all and one in this many of each class's rows.
    skew: f32,
    /// The chance that a given label is drawn at random.
    wrong: f64,
    /// About how many distinct rows the second site keeps, and the most times that each is there.
    small: Option<(usize, usize)>,
}

const USUAL: Situation = Situation {
    name: "three labels a class",
    sharing: Sharing::Thirds,
    labels: 3.0,
    labels_unknown: true,
    has_unknown: true,
    is_told: false,
    skew: 1.0,
    wrong: 0.0,
    small: None,
};

pub(super) const SITUATIONS: [Situation; 13] = [
    USUAL,
    Situation {
        name: "one label a class",
        labels: 1.0,
        ..USUAL
    },
    Situation {
        name: "twenty labels a class",
        labels: 20.0,
        ..USUAL
    },
    Situation {
        name: "a third of the rows labelled",
        labels: 0.33,
        ..USUAL
    },
    Situation {
        name: "a labelled atlas, and no labels",
        sharing: Sharing::Atlas,
        ..USUAL
    },
    Situation {
        name: "no unknown row labelled",
        labels_unknown: false,
        ..USUAL
    },
    Situation {
        name: "no unknown rows",
        has_unknown: false,
        ..USUAL
    },
    Situation {
        name: "no unknown rows, and told so",
        has_unknown: false,
        is_told: true,
        ..USUAL
    },
    Situation {
        name: "uneven classes",
        skew: 20.0,
        ..USUAL
    },
    Situation {
        name: "few of the peer's classes",
        sharing: Sharing::Subset,
        has_unknown: false,
        ..USUAL
    },
    Situation {
        name: "wrong labels",
        labels: 10.0,
        wrong: 0.15,
        ..USUAL
    },
    Situation {
        name: "a small site",
        small: Some((150, 1)),
        ..USUAL
    },
    Situation {
        name: "repeated rows",
        small: Some((500, 8)),
        ..USUAL
    },
];

impl Situation {
    /// The sites that it is about.
    pub(super) fn scored(&self) -> Range<usize> {
        usize::from(self.sharing != Sharing::Thirds || self.small.is_some())..2
    }

    pub(super) fn split(&self, truth: &Truth, seed: u64) -> Result<Split> {
        let mut rng = rng(seed);
        let mut known = truth.shared(LEAST_ROWS, &mut rng);
        if known.len() < 4 {
            return Err(Error::Input(format!(
                "only {} classes have {LEAST_ROWS} rows at both sites; 4 are needed",
                known.len()
            )));
        }
        if self.has_unknown {
            known.truncate(((3 * known.len() + 2) / 5).max(3));
        }
        let count = known.len();
        let taught = match self.sharing {
            Sharing::Thirds => [0..count - count / 3, count / 3..count],
            Sharing::Atlas => [0..count, 0..0],
            Sharing::Subset => [0..count, 0..(3 * count / 10).max(2)],
        };
        let sites = [0, 1].map(|side| {
            let mut rows = self.rows(truth, side, &known, &taught[side], &mut rng);
            self.label(&mut rows, side, &taught[side], &mut rng);
            if let Some((_, most)) = self.small.filter(|_| side == 1) {
                for (row, label, _) in rows.clone() {
                    rows.extend(std::iter::repeat_n(
                        (row, label, None),
                        rng.random_range(0..most),
                    ));
                }
            }
            SplitSite::new(truth.datasets[side], &rows, &known)
        });
        Ok(Split { sites })
    }

    /// The rows that a site keeps, shuffled, each with its true label and no given one.
    fn rows(
        &self,
        truth: &Truth,
        side: usize,
        known: &[&Key],
        taught: &Range<usize>,
        rng: &mut Rng,
    ) -> Vec<(usize, Label, Option<Label>)> {
        let mut rows = Vec::new();
        for (key, members) in &truth.classes[side] {
            let label = known
                .iter()
                .position(|known| *known == key)
                .map_or(Label::Unknown, Label::Class);
            let is_held = match label {
                Label::Unknown => {
                    self.has_unknown && !(self.sharing == Sharing::Atlas && side == 0)
                }
                Label::Class(class) => self.sharing != Sharing::Subset || taught.contains(&class),
            };
            let share = match self.small.filter(|_| side == 1) {
                Some((size, _)) => size as f32 / truth.datasets[side].rows() as f32,
                None => self.skew.powf(-rng.random::<f32>()),
            };
            let count = ((share * members.len() as f32).round() as usize).max(LEAST_ROWS - 2)
                * usize::from(is_held);
            rows.extend(
                members
                    .choose_multiple(rng, count)
                    .map(|&row| (row, label, None)),
            );
        }
        rows.shuffle(rng);
        rows
    }

    fn label(
        &self,
        rows: &mut [(usize, Label, Option<Label>)],
        side: usize,
        taught: &Range<usize>,
        rng: &mut Rng,
    ) {
        let mut labels: Vec<Label> = taught.clone().map(Label::Class).collect();
        if self.labels_unknown && !labels.is_empty() {
            labels.push(Label::Unknown);
        }
        for &label in &labels {
            let members: Vec<_> = rows.iter_mut().filter(|row| row.1 == label).collect();
            let each = if label == Label::Unknown {
                3.0 * self.labels
            } else {
                self.labels
            };
            let wanted = if self.labels < 1.0 {
                self.labels * members.len() as f32
            } else {
                each
            };
            let is_atlas = self.sharing == Sharing::Atlas && side == 0;
            let count = if is_atlas {
                members.len()
            } else {
                (wanted.ceil() as usize).min(members.len() / 2)
            };
            for row in members
                .into_iter()
                .take(count.min(MOST_LABELS.div_ceil(labels.len())))
            {
                row.2 = if rng.random_bool(self.wrong) {
                    labels.choose(rng).copied()
                } else {
                    Some(label)
                };
            }
        }
    }
}
