//! What a point is thought to be.

use serde::{Deserialize, Serialize};

use crate::cda::Guess;
use crate::math::vector;
use crate::names::Label;

/// A label and its probability.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Candidate {
    /// The label.
    pub label: Label,
    /// Its probability.
    pub score: f32,
}

/// The few most likely labels, best first.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Belief(Vec<Candidate>);

impl Belief {
    /// Five individuals, and the unknown label.
    pub const KEPT: usize = 6;
    /// The most that a wild row's label is trusted.
    pub(crate) const OF_WILD_ROW: f32 = 0.4;

    /// No doubt at all.
    pub(crate) fn certain(label: Label) -> Self {
        Self(vec![Candidate { label, score: 1.0 }])
    }

    /// From candidates that are in order already.
    pub(crate) fn from_ranked(candidates: impl IntoIterator<Item = Candidate>) -> Self {
        Self(candidates.into_iter().collect())
    }

    /// From a weight for each class and a last one for the unknown label.
    pub(crate) fn from_dense(weights: &[f32]) -> Self {
        let total = weights.iter().sum::<f32>().max(1e-30);
        let candidate = |column| Candidate {
            label: Label::from_column(column, weights.len() - 1),
            score: weights[column] / total,
        };
        Self::from_ranked(
            vector::largest(weights, Self::KEPT)
                .into_iter()
                .filter(|&column| weights[column] > 1e-6 * total)
                .map(candidate),
        )
    }

    /// From weights in any order. Those of one label add up.
    pub(crate) fn from_weights(weights: impl IntoIterator<Item = (Label, f32)>) -> Self {
        let mut candidates = Vec::<Candidate>::new();
        for (label, score) in weights {
            match candidates
                .iter_mut()
                .find(|candidate| candidate.label == label)
            {
                Some(candidate) => candidate.score += score,
                None => candidates.push(Candidate { label, score }),
            }
        }
        let total = candidates
            .iter()
            .map(|candidate| candidate.score)
            .sum::<f32>()
            .max(1e-30);
        candidates.sort_by(|a, b| b.score.total_cmp(&a.score).then(a.label.cmp(&b.label)));
        candidates.retain(|candidate| candidate.score > 0.0);
        candidates.truncate(Self::KEPT);
        candidates.shrink_to_fit();
        candidates
            .iter_mut()
            .for_each(|candidate| candidate.score /= total);
        Self(candidates)
    }

    /// The same order, if with this `chance` the belief is no better than a hunch: the fourth root of its odds.
    pub(crate) fn doubted(mut self, chance: f32) -> Self {
        let hunch = |score: f32| score.sqrt().sqrt();
        let total: f32 = self.0.iter().map(|candidate| candidate.score).sum();
        let of_hunches: f32 = self.0.iter().map(|candidate| hunch(candidate.score)).sum();
        for Candidate { score, .. } in &mut self.0 {
            *score = (1.0 - chance) * (*score / total) + chance * hunch(*score) / of_hunches;
        }
        self
    }

    /// The same, where each class has the number that `new` gives it. One that gets none is left out.
    pub(crate) fn renumbered(&self, new: &[Option<usize>]) -> Self {
        Self::from_ranked(self.0.iter().filter_map(|&Candidate { label, score }| {
            let label = match label {
                Label::Class(class) => Label::Class(new[class]?),
                Label::Unknown => label,
            };
            Some(Candidate { label, score })
        }))
    }

    /// Lowers every probability in step, so that none is above `most`.
    pub(crate) fn cap(&mut self, most: f32) {
        let factor = (most / self.best().score.max(1e-9)).min(1.0);
        self.0
            .iter_mut()
            .for_each(|candidate| candidate.score *= factor);
    }

    /// The most likely label.
    pub fn best(&self) -> Candidate {
        self.0.first().copied().unwrap_or(Candidate {
            label: Label::Unknown,
            score: 0.0,
        })
    }

    /// The labels, best first.
    pub fn candidates(&self) -> &[Candidate] {
        &self.0
    }

    /// Each label with its probability times `weight`.
    pub(crate) fn weighted(&self, weight: f32) -> impl Iterator<Item = (Label, f32)> {
        self.0
            .iter()
            .map(move |candidate| (candidate.label, weight * candidate.score))
    }

    /// The probability of `label`.
    pub fn score(&self, label: Label) -> f32 {
        self.0
            .iter()
            .find(|candidate| candidate.label == label)
            .map_or(0.0, |candidate| candidate.score)
    }

    /// Whether the labels that are `meant` are the likeliest, or have a chance of a fifth together.
    pub(crate) fn may_be(&self, meant: impl Fn(Label) -> bool) -> bool {
        let chances = self.weighted(1.0).filter(|&(label, _)| meant(label));
        meant(self.best().label) || chances.map(|(_, chance)| chance).sum::<f32>() >= 0.2
    }

    /// The pseudo-label, with its entropy for Eq. 1.
    pub(crate) fn guess(&self) -> Guess {
        let scores: Vec<f32> = self.0.iter().map(|candidate| candidate.score).collect();
        Guess {
            label: self.best().label,
            entropy: vector::entropy(&scores),
        }
    }
}
