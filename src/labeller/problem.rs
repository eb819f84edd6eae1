//! Points to label, whether cells or rows, and what comes of them.

use super::classify::{self, Placement};
use super::{Agreement, Belief, Classifier, View, Weighers, individuals};
use crate::Result;
use crate::cda::Method;
use crate::math::Matrix;
use crate::names::Label;

/// Up to this many pictures of individuals keep twice the directions, as fine detail is what tells them apart. Past it,
/// comparing every pair would take too long.
const FEW_PICTURES: usize = 10_000;
/// The most directions that points keep. With the lift that makes 128 numbers, which is enough for hundreds of classes
/// and keeps the products quick.
pub(crate) const RANK: usize = 127;

/// The points, their given labels, and what peers said of the classes.
pub(crate) struct Problem {
    /// Unit vectors, as a frame makes them.
    pub points: Matrix,
    /// That frame's lift.
    pub lift: f32,
    /// The usual number of rows behind a point.
    pub rows_each: f32,
    pub given: Vec<Option<Label>>,
    /// Numbers that are equal for points of one individual.
    pub tracks: Vec<u32>,
    pub classes: usize,
    pub views: Vec<View>,
    /// False where the user has said that every row is of a known class.
    pub may_be_unknown: bool,
    /// The chance that the networks' beliefs are no better than a hunch.
    pub surprise: f32,
    /// Whether the user has said that no two tracks are one individual.
    pub tracks_are_distinct: bool,
    /// The share of tracks that, before any evidence, are of none of the classes.
    pub strangers: f32,
    pub method: Method,
}

/// What the points are thought to be.
pub(crate) struct Inference {
    /// Each point's belief. That of a labelled point weighs its label against what the other points say.
    pub beliefs: Vec<Belief>,
    pub map: Matrix,
    /// The points under the map, as unit vectors, and the same with their noise smoothed away.
    pub mapped: Matrix,
    pub smoothed: Matrix,
    /// Each point's cluster of a few points, and its cluster of about half a class.
    pub patches: Vec<usize>,
    pub clusters: Vec<usize>,
    /// Each point's individual, if they were matched as individuals.
    pub tracks: Option<Vec<usize>>,
    /// A new point that is less similar than this to all of them is unknown.
    pub floor: f32,
    pub peers: Placement,
    pub agreement: Agreement,
}

impl Problem {
    /// The usual share of `strangers`.
    pub(crate) const STRANGERS: f32 = 0.1;

    /// The directions to keep for this many `points`. With more, the narrowest would be those points' own noise, of
    /// which means have less than rows.
    pub(crate) fn rank_for(points: usize, identities: bool, are_means: bool) -> usize {
        let each = if are_means { 2 } else { 3 };
        if identities {
            if points <= FEW_PICTURES {
                2 * RANK + 1
            } else {
                RANK
            }
        } else {
            (points / each).clamp(16, RANK)
        }
    }

    /// Each labelled point, with its label's column.
    pub(super) fn labelled(&self) -> impl Iterator<Item = (usize, usize)> {
        self.given
            .iter()
            .enumerate()
            .filter_map(|(point, label)| Some((point, (*label)?.column(self.classes))))
    }

    /// The views that say anything. Sums of floats depend on their order, which must not depend on the peers' names.
    pub(super) fn views_in_order(&self) -> Vec<usize> {
        let mut order: Vec<usize> = (0..self.views.len())
            .filter(|&view| !self.views[view].hints.is_empty())
            .collect();
        order.sort_by_key(|&view| self.views[view].fingerprint);
        order
    }

    pub(crate) fn solve(self, networks: &Weighers) -> Result<Inference> {
        if self.classes == 0 {
            let beliefs = vec![Belief::certain(Label::Unknown); self.points.rows()];
            let tracks = self.method.identities.then(|| individuals::tracks(&self));
            return Ok(Inference {
                tracks,
                ..Inference::plain(&self, beliefs, classify::first_placement(&self)?)
            });
        }
        if self.method.identities
            && let Some(inference) =
                individuals::identify(&self, classify::first_placement(&self)?)?
        {
            return Ok(inference);
        }
        Classifier::new(self)?.label(networks)
    }
}

impl Inference {
    /// These `beliefs`, with no map and each point a cluster.
    pub(super) fn plain(problem: &Problem, beliefs: Vec<Belief>, peers: Placement) -> Self {
        let alone: Vec<usize> = (0..beliefs.len()).collect();
        Self {
            beliefs,
            map: Matrix::identity(problem.points.cols()),
            mapped: problem.points.clone(),
            smoothed: problem.points.clone(),
            patches: alone.clone(),
            clusters: alone,
            tracks: None,
            floor: 0.0,
            peers,
            agreement: Agreement {
                compared: 0,
                share: 0.0,
                by_chance: 0.0,
            },
        }
    }
}
