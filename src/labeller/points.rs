//! Labels a set of points from their few given labels and a [`Guidance`].
//!
//! The points are cells during a session. After it, the same code labels the site's rows.

use super::classify::Classifier;
use super::individuals::Identifier;
use super::{Belief, Guidance};
use crate::Result;
use crate::cda::Settings;
use crate::math::{Matrix, Subspace};
use crate::names::Label;

/// Past this many classes, each is matched like an individual, which needs no table of points by classes.
const MANY_CLASSES: usize = 500;

/// What the points are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Grain {
    /// Means of a few rows each.
    Cells,
    /// Single rows.
    Rows,
}

/// The points to label.
pub(crate) struct Points {
    /// The subspace that they lie in.
    pub subspace: Subspace,
    /// Their coordinates in it.
    pub coordinates: Matrix,
    /// Their given labels.
    pub given: Vec<Option<Label>>,
    /// Numbers that are equal for points of one individual. They matter only with `identities`.
    pub tracks: Vec<u32>,
    /// Whether they are cells or rows.
    pub grain: Grain,
}

/// What the points are thought to be.
pub(crate) struct Inference {
    /// Each point's belief. That of a labelled point is what the other points say of it.
    pub beliefs: Vec<Belief>,
    /// The cluster that each point fell in.
    pub clusters: Vec<usize>,
    /// Each point with its noise smoothed away, as a unit vector.
    pub smoothed: Matrix,
    /// A new point that is less similar than this to all of them is unknown.
    pub floor: f32,
}

enum Strategy {
    Classes(Classifier),
    Individuals(Identifier),
}

/// Holds the neighbour graph, which does not change from round to round.
pub(crate) struct Labeller {
    points: Points,
    strategy: Strategy,
    seed: u64,
}

impl Labeller {
    /// The most points worth labelling together. The cost grows with their square.
    pub(crate) fn capacity(classes: usize, settings: &Settings) -> usize {
        if settings.identities || classes > MANY_CLASSES {
            40_000
        } else {
            (20 * classes).max(6000)
        }
    }

    /// Prepares to label `points` with `classes` classes.
    pub(crate) fn new(points: Points, classes: usize, settings: &Settings) -> Self {
        let strategy = if settings.identities || classes > MANY_CLASSES {
            Strategy::Individuals(Identifier::new(&points))
        } else {
            Strategy::Classes(Classifier::new(&points, classes))
        };
        Self {
            points,
            strategy,
            seed: settings.seed,
        }
    }

    /// The points.
    pub(crate) fn points(&self) -> &Points {
        &self.points
    }

    /// Labels the points.
    pub(crate) fn label(&self, guidance: &Guidance) -> Result<Inference> {
        let hints = guidance.seen_in(&self.points.subspace);
        if !hints.has_mean.contains(&true)
            && self
                .points
                .given
                .iter()
                .flatten()
                .all(|label| label.class().is_none())
        {
            let count = self.points.given.len();
            let smoothed = self
                .points
                .subspace
                .balanced(self.points.coordinates.clone());
            return Ok(Inference {
                beliefs: vec![Belief::certain(Label::Unknown); count],
                clusters: vec![0; count],
                smoothed,
                floor: 0.0,
            });
        }
        match &self.strategy {
            Strategy::Classes(classifier) => classifier.label(&self.points, &hints, self.seed),
            Strategy::Individuals(identifier) => identifier.label(&self.points, &hints),
        }
    }
}
