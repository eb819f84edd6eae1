//! Judges what a peer taught before it is used: the peer as a whole, and then each of its classes.

use std::collections::{BTreeSet, HashMap};

use super::OwnClass;
use super::view::{Hint, View};
use crate::data::Frame;
use crate::math::{Matrix, Neighbours, vector};
use crate::names::Key;

/// The usual cosine between two sites' means of one class, when each rests on a few labels.
const USUAL_COSINE: f32 = 0.45;
/// The most that lying along this site's main axes can count for: a peer with shuffled labels does that too.
const MOST_FOR_SHAPE: f32 = 4.0;
/// Two means that are more alike than is usual for one class are of one class.
const ALIKE: f32 = USUAL_COSINE + 0.05;
/// Shared classes that are needed to tell a clash of names from a shift between the sites.
const LEAST_SHARED: usize = 3;

/// Why one of a peer's classes is set aside.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Finding {
    /// Its name means something else here. It looks like this other class of this site's, if like any.
    Clash {
        theirs: String,
        like: Option<String>,
    },
    /// It is a part of this site's class.
    Part { theirs: String, of: String },
    /// It takes in this site's class, and more.
    Whole { theirs: String, over: String },
}

impl Finding {
    /// The peer's class.
    pub(crate) fn theirs(&self) -> &str {
        let (Self::Clash { theirs, .. } | Self::Part { theirs, .. } | Self::Whole { theirs, .. }) =
            self;
        theirs
    }
}

/// What is made of one peer's teaching.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Judgement {
    /// Whether its means look unrelated to this site's data, so that none is used.
    pub is_unrelated: bool,
    pub findings: Vec<Finding>,
    /// Whether any class that it labelled is used.
    pub teaches: bool,
}

/// This site's labelled classes and a peer's, as directions from centres that match.
struct Pairing<'a> {
    own: &'a [OwnClass],
    taught: Vec<&'a Hint>,
    /// The places in those two lists of each class that is in both.
    shared: Vec<(usize, usize)>,
    my_centre: Vec<f32>,
    mine: Matrix,
    theirs: Matrix,
}

impl<'a> Pairing<'a> {
    fn new(own: &'a [OwnClass], view: &'a View) -> Self {
        let width = view.centre_offset.len();
        let taught: Vec<&Hint> = view.hints.iter().filter(|hint| hint.is_taught).collect();
        let places: HashMap<&Key, usize> = own.iter().map(|class| &class.key).zip(0..).collect();
        let shared: Vec<(usize, usize)> = taught
            .iter()
            .enumerate()
            .filter_map(|(place, hint)| Some((*places.get(&hint.key)?, place)))
            .collect();
        let mine = Matrix::from_rows(width, own.iter().map(|class| class.examples.mean()));
        let theirs = Matrix::from_rows(width, taught.iter().map(|hint| &hint.offset));

        // The sites may be shifted, or hold other classes, or both. The centres that agree best are taken.
        let origin = vec![0.0; width];
        let mut centres = vec![
            (origin.clone(), view.centre_offset.clone()),
            (origin.clone(), origin),
        ];
        if shared.len() >= LEAST_SHARED {
            centres.push((
                mine.mean_of(shared.iter().map(|pair| pair.0)),
                theirs.mean_of(shared.iter().map(|pair| pair.1)),
            ));
        }
        let agreement = |(my_centre, their_centre): &(Vec<f32>, Vec<f32>)| {
            let cosines = shared.iter().map(|&(own, taught)| {
                vector::cosine(
                    &vector::difference(mine.row(own), my_centre),
                    &vector::difference(theirs.row(taught), their_centre),
                )
            });
            vector::mean(cosines)
        };
        let best = vector::argmax(&centres.iter().map(agreement).collect::<Vec<_>>());
        let (my_centre, their_centre) = centres.swap_remove(best);
        Self {
            mine: mine.directions_from(&my_centre),
            theirs: theirs.directions_from(&their_centre),
            own,
            taught,
            shared,
            my_centre,
        }
    }

    fn cosine(&self, own: usize, taught: usize) -> f32 {
        vector::dot(self.mine.row(own), self.theirs.row(taught))
    }

    /// Weighs two hypotheses: the peer's classes are those of this site, or its means point anywhere. No evidence
    /// means related.
    fn is_unrelated(&self, frame: &Frame) -> bool {
        let variances = &frame.subspace.variances;
        let width = self.theirs.cols() as f32;
        // The variance of the cosine between two unrelated rows of this site.
        let chance = vector::dot(variances, variances).max(1.0 / width);
        let by_name: f32 = (self.shared.iter())
            .map(|&(own, taught)| {
                (self.cosine(own, taught) - USUAL_COSINE / 2.0) * USUAL_COSINE / (chance + 0.03)
            })
            .sum();
        // The rows spread 1 / width along a random direction, and about `chance` along one like their own.
        let expected = (0.7 * (chance * width).ln()).min(2.0);
        let mut by_shape = 0.0;
        for along in frame.subspace.coordinates(&self.theirs).iter() {
            let spread: f32 = along
                .iter()
                .zip(variances)
                .map(|(along, variance)| variance * along * along)
                .sum();
            by_shape += ((spread * width + 0.1).ln() - expected / 2.0) * expected / 0.25;
        }
        by_name + by_shape.min(MOST_FOR_SHAPE) < -1.0
    }

    /// The shared classes whose two means are unlike, while one of them is like another class of the other side.
    fn clashes(&self) -> Vec<(usize, Finding)> {
        let mut clashes = Vec::new();
        for &(own, taught) in self
            .shared
            .iter()
            .filter(|_| self.shared.len() >= LEAST_SHARED)
        {
            let cosine = self.cosine(own, taught);
            if cosine > USUAL_COSINE / 2.0 {
                continue;
            }
            let bar = ALIKE.max(cosine + USUAL_COSINE);
            let best_own = (0..self.own.len())
                .max_by(|&a, &b| self.cosine(a, taught).total_cmp(&self.cosine(b, taught)));
            let like = best_own.filter(|&other| self.cosine(other, taught) > bar);
            if like.is_some() || (0..self.taught.len()).any(|other| self.cosine(own, other) > bar) {
                let like = like.map(|other| self.own[other].name.clone());
                clashes.push((
                    taught,
                    Finding::Clash {
                        theirs: self.taught[taught].name.clone(),
                        like,
                    },
                ));
            }
        }
        clashes
    }

    /// How many of the labelled rows of `own` the peer's mean explains better than their fellows do.
    fn rows_claimed(&self, own: usize, taught: usize) -> usize {
        let examples = self.own[own].examples.clone().less(&self.my_centre);
        let total = examples.mean();
        let claimed = examples.iter().filter(|example| {
            let mut fellows = total.clone();
            vector::add_scaled(&mut fellows, -1.0 / examples.rows() as f32, example);
            vector::cosine(example, self.theirs.row(taught))
                > vector::cosine(example, &fellows).max(USUAL_COSINE)
        });
        claimed.count()
    }

    /// The peer's classes that are at another level than this site's: by their names, or because two of them divide the
    /// labelled rows of one class between them.
    fn other_levels(&self) -> Vec<(usize, Finding)> {
        let (shared_own, shared_taught): (BTreeSet<usize>, BTreeSet<usize>) =
            self.shared.iter().copied().unzip();
        let mut found = Vec::new();
        let mut claims = HashMap::<usize, Vec<usize>>::new();
        for (taught, nearest) in Neighbours::among(&self.theirs, &self.mine, 1)
            .0
            .iter()
            .enumerate()
        {
            let Some(nearest) = nearest
                .first()
                .filter(|nearest| nearest.similarity > USUAL_COSINE)
            else {
                continue;
            };
            let own = nearest.index;
            if shared_taught.contains(&taught) || shared_own.contains(&own) {
                continue;
            }
            let theirs = self.taught[taught].name.clone();
            let mine = self.own[own].name.clone();
            if has_words_of(&theirs, &mine) {
                found.push((taught, Finding::Part { theirs, of: mine }));
            } else if has_words_of(&mine, &theirs) {
                found.push((taught, Finding::Whole { theirs, over: mine }));
            } else if self.rows_claimed(own, taught) >= (self.own[own].examples.rows() / 4).max(2) {
                claims.entry(own).or_default().push(taught);
            }
        }
        for (own, parts) in claims.into_iter().filter(|(_, parts)| parts.len() > 1) {
            // Two means that are much alike claim the same rows, and divide nothing.
            let total: usize = parts
                .iter()
                .map(|&taught| self.rows_claimed(own, taught))
                .sum();
            if total <= self.own[own].examples.rows() {
                let of = &self.own[own].name;
                found.extend(parts.iter().map(|&part| {
                    (
                        part,
                        Finding::Part {
                            theirs: self.taught[part].name.clone(),
                            of: of.clone(),
                        },
                    )
                }));
            }
        }
        found.sort_by_key(|(taught, _)| *taught);
        found
    }
}

/// Whether `longer` has every word of `shorter`, and more.
fn has_words_of(longer: &str, shorter: &str) -> bool {
    let [longer, shorter] = [longer, shorter].map(|name| {
        name.split(|c: char| !c.is_alphanumeric())
            .filter(|word| !word.is_empty())
            .map(Key::of)
            .collect::<BTreeSet<Key>>()
    });
    !shorter.is_empty() && longer.len() > shorter.len() && longer.is_superset(&shorter)
}

/// Removes from `view` what should not be used, and says what that was. The means of `identities` are not compared one
/// by one, as single pictures of one individual often differ more than those of two.
pub(super) fn judge(
    view: &mut View,
    own: &[OwnClass],
    frame: &Frame,
    identities: bool,
) -> Judgement {
    let pairing = Pairing::new(own, view);
    if pairing.is_unrelated(frame) {
        view.hints.clear();
        return Judgement {
            is_unrelated: true,
            ..Judgement::default()
        };
    }
    let found = if identities {
        Vec::new()
    } else {
        [pairing.clashes(), pairing.other_levels()].concat()
    };
    let aside: BTreeSet<Key> = found
        .iter()
        .map(|(taught, _)| pairing.taught[*taught].key.clone())
        .collect();
    view.hints.retain(|hint| !aside.contains(&hint.key));
    let teaches = view.hints.iter().any(|hint| hint.is_taught);
    Judgement {
        is_unrelated: false,
        findings: found.into_iter().map(|(_, finding)| finding).collect(),
        teaches,
    }
}
