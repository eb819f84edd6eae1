//! Where two peers disagree about this site's rows.
//!
//! Each mean that a peer taught lands on the rows nearest to it. Two peers disagree if their means of one name land
//! far apart, or if their means of two names land on the same rows.

use super::{Inference, View};
use crate::math::{Matrix, Neighbours, vector};

/// The most rows that a mean lands on.
const LANDING_ROWS: usize = 12;
/// A mean that is less similar to its rows than this share of what is usual for its peer is of a class not here.
const PRESENT: f32 = 0.75;
/// Two landings with a cosine above this are the same rows.
const SAME_PLACE: f32 = 0.9;
/// Two landings with a cosine below this have nothing in common.
const APART: f32 = 0.3;

/// Two peers' classes that cannot both be right here.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Conflict {
    /// The two lessons.
    pub teachers: [usize; 2],
    /// Each one's class. If they are equal, the two mean different rows by it; if not, the same rows.
    pub classes: [usize; 2],
}

/// Where one peer's means land.
struct Landings {
    /// Its classes that are here, in rising order.
    classes: Vec<usize>,
    /// For each, the direction of the rows nearest to its mean.
    centres: Matrix,
}

impl Landings {
    fn of(view: &View, shift: &[f32], inference: &Inference, lift: f32, rows_each: usize) -> Self {
        let mut hints: Vec<_> = view.hints.iter().filter(|hint| hint.is_taught).collect();
        hints.sort_by_key(|hint| hint.class);
        let taught: Vec<usize> = hints.iter().map(|hint| hint.class).collect();
        let mut means = Matrix::from_rows(
            view.centre.len(),
            hints.iter().map(|hint| &hint.coordinates),
        );
        means
            .iter_mut()
            .for_each(|mean| vector::add_scaled(mean, 1.0, shift));
        let means = means.lifted(lift).times(&inference.map).normalised();
        let points = &inference.smoothed;
        let nearest = Neighbours::among(&means, points, rows_each).0;
        let centres = nearest
            .iter()
            .map(|near| points.mean_of(near.iter().map(|row| row.index)));
        let centres = Matrix::from_rows(points.cols(), centres).normalised();
        let fits: Vec<f32> = means
            .iter()
            .zip(centres.iter())
            .map(|(mean, centre)| vector::dot(mean, centre))
            .collect();
        let bar = PRESENT * vector::median(fits.iter().copied()).unwrap_or(0.0);
        let present: Vec<usize> = (0..taught.len())
            .filter(|&place| fits[place] >= bar)
            .collect();
        Self {
            classes: present.iter().map(|&place| taught[place]).collect(),
            centres: centres.select(present),
        }
    }

    fn centre(&self, class: usize) -> Option<&[f32]> {
        self.classes
            .binary_search(&class)
            .ok()
            .map(|place| self.centres.row(place))
    }

    /// The cosine between the two peers' landings of `class`, if both have one.
    fn agreement(&self, other: &Self, class: usize) -> Option<f32> {
        Some(vector::dot(self.centre(class)?, other.centre(class)?))
    }

    /// The pairs of this peer's class and the other's that conflict.
    fn conflicts(&self, other: &Self) -> Vec<[usize; 2]> {
        let nearest = Neighbours::among(&self.centres, &other.centres, 1).0;
        let mut conflicts = Vec::new();
        for (&mine, nearest) in self.classes.iter().zip(&nearest) {
            let Some(nearest) = nearest.first() else {
                continue;
            };
            let theirs = other.classes[nearest.index];
            // Two classes that overlap are no disagreement, if the peers agree on where either of them is.
            let agree_on_one = [mine, theirs].into_iter().any(|class| {
                self.agreement(other, class)
                    .is_some_and(|cosine| cosine > (APART + SAME_PLACE) / 2.0)
            });
            if nearest.similarity > SAME_PLACE && !agree_on_one {
                conflicts.push([mine, theirs]);
            } else if self
                .agreement(other, mine)
                .is_some_and(|cosine| cosine < APART)
            {
                conflicts.push([mine, mine]);
            }
        }
        conflicts
    }
}

/// Compares every two of `peers` on the points of `inference`, whose frame has this `lift`.
pub(super) fn find(peers: &[View], inference: &Inference, lift: f32) -> Vec<Conflict> {
    if peers.len() < 2 {
        return Vec::new();
    }
    // A landing must stay within one class, however small the classes are.
    let rows_each =
        (inference.smoothed.rows() / (2 * inference.peers.shifted.rows())).clamp(1, LANDING_ROWS);
    let landings: Vec<Landings> = (peers.iter().zip(&inference.peers.shifts))
        .map(|(peer, shift)| Landings::of(peer, shift, inference, lift, rows_each))
        .collect();
    let mut all = Vec::new();
    for one in 0..peers.len() {
        for other in one + 1..peers.len() {
            let conflicts = landings[one].conflicts(&landings[other]);
            all.extend(conflicts.into_iter().map(|classes| Conflict {
                teachers: [one, other],
                classes,
            }));
        }
    }
    all
}
