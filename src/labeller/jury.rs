//! One set of landmarks, and how they vote. How fine they are and how sharply they vote is chosen on held-out points.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;

use super::{Belief, Inference};
use crate::math::{Index, Matrix, Neighbour, vector};
use crate::names::Label;

/// Landmarks that vote on a row.
const VOTERS: usize = 12;
/// Held-out points that are enough to choose by.
const JUDGES: usize = 1500;
/// The temperatures that are tried, each about twice the last.
const TEMPERATURES: [f32; 7] = [0.002, 0.005, 0.01, 0.02, 0.04, 0.08, 0.16];
/// With one picture of each individual nothing can be held out. At this temperature the nearest nearly decides alone.
const OF_INDIVIDUALS: f32 = 0.02;
/// The most labelled rows that are kept as landmarks.
const MOST_LABELS: usize = 1_000_000;

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Jury {
    pub index: Index,
    pub beliefs: Vec<Belief>,
    /// A landmark's vote falls by a factor of e with each such step in similarity.
    pub temperature: f32,
    /// Its part in the choice among the labels that it knows, if it follows another jury.
    pub share: f32,
    pub knows: BTreeSet<Label>,
}

/// The log loss of `guessed` against what is `known`.
fn loss(guessed: &Belief, known: &Belief) -> f32 {
    known
        .weighted(1.0)
        .map(|(label, chance)| -chance * (guessed.score(label) + 1e-3).ln())
        .sum()
}

impl Jury {
    pub(super) fn new(points: Matrix, beliefs: Vec<Belief>, temperature: f32) -> Self {
        let knows = beliefs.iter().map(|belief| belief.best().label).collect();
        Self {
            index: Index::new(points),
            beliefs,
            temperature,
            share: 1.0,
            knows,
        }
    }

    /// The landmarks that vote for a class, with only those votes, if there are any.
    pub(super) fn without_unknown(&self) -> Option<Self> {
        let for_classes = |belief: &Belief| {
            Belief::from_weights(
                belief
                    .weighted(1.0)
                    .filter(|(label, _)| *label != Label::Unknown),
            )
        };
        let kept: Vec<usize> = (0..self.beliefs.len())
            .filter(|&place| self.beliefs[place].best().label != Label::Unknown)
            .collect();
        let beliefs = kept
            .iter()
            .map(|&place| for_classes(&self.beliefs[place]))
            .collect();
        let jury = Self::new(
            self.index.points().select(kept.iter().copied()),
            beliefs,
            self.temperature,
        );
        (!kept.is_empty()).then_some(Self {
            share: self.share,
            ..jury
        })
    }

    /// A landmark for each label in each of the `clusters`, from these of the sample's `points`.
    fn of_means(
        inference: &Inference,
        clusters: &[usize],
        points: impl Iterator<Item = usize>,
    ) -> Self {
        let mut groups = BTreeMap::<(usize, Label), Vec<usize>>::new();
        for point in points {
            groups
                .entry((clusters[point], inference.beliefs[point].best().label))
                .or_default()
                .push(point);
        }
        let means = groups
            .values()
            .map(|members| inference.smoothed.mean_of(members.iter().copied()));
        let beliefs = (groups.values()).map(|members| {
            Belief::from_weights(
                members
                    .iter()
                    .flat_map(|&point| inference.beliefs[point].weighted(1.0)),
            )
        });
        Self::new(
            Matrix::from_rows(inference.smoothed.cols(), means).normalised(),
            beliefs.collect(),
            0.0,
        )
    }

    /// Sets the temperature at which the votes of those `near` each point best give what is `known`, and gives that loss.
    fn tune(&mut self, near: &[Vec<Neighbour>], known: &[&Belief]) -> f32 {
        let losses: Vec<f32> = (TEMPERATURES.par_iter())
            .map(|&temperature| {
                vector::mean(
                    near.iter()
                        .zip(known)
                        .map(|(near, known)| loss(&self.count(near, temperature, None), known)),
                )
            })
            .collect();
        let best = vector::argmax(&losses.iter().map(|loss| -loss).collect::<Vec<_>>());
        self.temperature = TEMPERATURES[best];
        losses[best]
    }

    /// The means of a labelled sample's clusters or of its patches, whichever gives its beliefs back better.
    pub(super) fn of_sample(inference: &Inference) -> Self {
        let count = inference.beliefs.len();
        let stride = (count / JUDGES).max(4);
        let judges: Vec<usize> = (stride - 1..count).step_by(stride).collect();
        let points = inference.mapped.select(judges.iter().copied());
        let known: Vec<&Belief> = judges
            .iter()
            .map(|&point| &inference.beliefs[point])
            .collect();
        let [coarse, fine] = [&inference.clusters, &inference.patches].map(|clusters| {
            let mut jury = Self::of_means(
                inference,
                clusters,
                (0..count).filter(|point| point % stride != stride - 1),
            );
            let loss = jury.tune(&jury.index.nearest(&points, VOTERS), &known);
            (loss, jury.temperature, clusters)
        });
        // Fewer landmarks are quicker, so they win a near tie.
        let (_, temperature, clusters) = if coarse.0 <= fine.0 + 0.01 {
            coarse
        } else {
            fine
        };
        Self {
            temperature,
            ..Self::of_means(inference, clusters, 0..count)
        }
    }

    /// Every point of the sample, and the peers' templates of individuals who may pass this site only later.
    pub(super) fn of_individuals(inference: &Inference, given: &[Option<Label>]) -> Self {
        let taught = inference.peers.taught();
        let mut points = inference.mapped.clone();
        points.append(
            &inference
                .peers
                .shifted
                .select(taught.iter().copied())
                .times(&inference.map)
                .normalised(),
        );
        let own = inference
            .beliefs
            .iter()
            .zip(given)
            .map(|(belief, given)| given.map_or_else(|| belief.clone(), Belief::certain));
        let beliefs = own.chain(
            taught
                .iter()
                .map(|&class| Belief::certain(Label::Class(class))),
        );
        Self::new(points, beliefs.collect(), OF_INDIVIDUALS)
    }

    /// Labelled points, to follow the `other` jury. Its share is the one that best gives held-out labels back.
    pub(super) fn of_labels(points: Matrix, labels: &[Label], other: &Self) -> Self {
        let count = labels.len().min(MOST_LABELS);
        let judges = points.select(count.saturating_sub(2 * JUDGES)..count);
        let beliefs: Vec<Belief> = labels[..count]
            .iter()
            .map(|&label| Belief::certain(label))
            .collect();
        let known: Vec<Belief> = beliefs[count - judges.rows()..].to_vec();
        let mut jury = Self::new(points.select(0..count), beliefs, 0.0);
        let near = jury.nearest(&judges);
        jury.tune(&near, &known.iter().collect::<Vec<_>>());

        let by_other = other.vote(&judges, None);
        let by_labels: Vec<Belief> = near
            .iter()
            .map(|near| jury.count(near, jury.temperature, None))
            .collect();
        let shares: [f32; 10] = std::array::from_fn(|tenths| 0.05 + tenths as f32 / 10.0);
        let fits = shares.map(|share| {
            let chances =
                known
                    .iter()
                    .zip(&by_labels)
                    .zip(&by_other)
                    .map(|((known, mine), theirs)| {
                        jury.revised(theirs, mine, share).score(known.best().label)
                    });
            vector::mean(chances.map(|chance| (chance + 1e-3).ln()))
        });
        jury.share = shares[vector::argmax(&fits)];
        jury
    }

    /// An `earlier` jury's belief, with this `share` of what it gives to the labels known here dealt out by their `own`.
    /// Labelled rows say nothing of how likely the other labels are.
    fn revised(&self, earlier: &Belief, own: &Belief, share: f32) -> Belief {
        let given_up = |(label, score): (Label, f32)| {
            if self.knows.contains(&label) {
                share * score
            } else {
                0.0
            }
        };
        let kept = earlier
            .weighted(1.0)
            .map(|vote| (vote.0, vote.1 - given_up(vote)));
        Belief::from_weights(kept.chain(own.weighted(earlier.weighted(1.0).map(given_up).sum())))
    }

    /// The voters on each point. A landmark that is the point itself has no say, so that a wrong label shows.
    fn nearest(&self, points: &Matrix) -> Vec<Vec<Neighbour>> {
        let mut near = self.index.nearest(points, VOTERS + 1);
        for near in &mut near {
            let is_itself = near.len() > 1 && near[0].similarity > 1.0 - 1e-6;
            near.drain(..usize::from(is_itself));
        }
        near
    }

    /// A belief about each of `points`.
    pub(super) fn vote(&self, points: &Matrix, floor: Option<f32>) -> Vec<Belief> {
        self.index
            .nearest(points, VOTERS)
            .iter()
            .map(|near| self.count(near, self.temperature, floor))
            .collect()
    }

    /// Revises an earlier jury's `beliefs` about `points`.
    pub(super) fn revise(&self, points: &Matrix, beliefs: &mut [Belief]) {
        for (belief, near) in beliefs.iter_mut().zip(self.nearest(points)) {
            *belief = self.revised(
                belief,
                &self.count(&near, self.temperature, None),
                self.share,
            );
        }
    }

    /// The unknown label votes too, as a landmark at the floor, and so wins where nothing is near.
    fn count(&self, near: &[Neighbour], temperature: f32, floor: Option<f32>) -> Belief {
        let top = near
            .iter()
            .map(|near| near.similarity)
            .chain(floor)
            .fold(f32::MIN, f32::max);
        let weight = |similarity: f32| ((similarity - top) / temperature).exp();
        let heard = near
            .iter()
            .take_while(|near| top - near.similarity < 9.0 * temperature);
        let votes =
            heard.flat_map(|near| self.beliefs[near.index].weighted(weight(near.similarity)));
        Belief::from_weights(votes.chain(floor.map(|floor| (Label::Unknown, weight(floor)))))
    }
}
