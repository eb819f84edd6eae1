//! What passes between two learners, and what a site is left with afterwards.

use super::mapping::Map;
use crate::math::{Matrix, Subspace};

/// The mean of the cells that a site holds to be of one class.
#[derive(Clone, Debug, PartialEq)]
pub struct ClassMean {
    /// The class.
    pub class: usize,
    /// The rows in those cells. It is for the audit, and never used as a weight.
    pub rows: u32,
    /// The mean of their directions from the site's centre.
    pub mean: Vec<f32>,
}

/// One site's turn in a round.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Statistics {
    /// The site's class means, in rising order of class.
    pub means: Vec<ClassMean>,
    /// For classes in the other site's last turn: how far that mean is from this site's nearest unknown cell.
    pub distances: Vec<(usize, f32)>,
}

/// A mean that this site sent for a class that only the peer labelled, and what the peer's answer said of it.
#[derive(Clone, Debug, PartialEq)]
pub struct Probe {
    /// The class.
    pub class: usize,
    /// The mean's direction.
    pub direction: Vec<f32>,
    /// Its cosine with the peer's nearest unknown cell, less its cosine with the peer's mean of the class.
    /// Above zero, the cells that were taken for this class are more likely something else.
    pub doubt: f32,
}

/// All that a session adds to what a site knew.
#[derive(Clone, Debug, PartialEq)]
pub struct Lesson {
    /// For each class, the direction of the peer's mean if the peer labelled it, or else zeros.
    pub peer_means: Matrix,
    /// What the peer's distances said about this site's guesses.
    pub probes: Vec<Probe>,
    /// This site's half of the dual mapping.
    pub map: Map,
    /// Whether the peer's means looked unrelated to this site's data, and were set aside.
    pub unrelated: bool,
    /// For each round, the loss with no map, at the closed form, and after each of the solver's steps.
    pub losses: Vec<Vec<f32>>,
}

/// A [`Lesson`] in the coordinates of one subspace.
pub(super) struct Hints {
    /// Whether the peer has a mean for each class.
    pub has_mean: Vec<bool>,
    /// Those means' coordinates. Their length is the share of each that lies in the subspace.
    pub coordinates: Matrix,
    /// The same, balanced like the points.
    pub means: Matrix,
    /// The probes, balanced like the points.
    pub probes: Vec<Probe>,
    /// The map, acting on coordinates.
    pub warp: Matrix,
}

impl Hints {
    /// The classes that the peer has a mean of.
    pub fn taught(&self) -> impl Iterator<Item = usize> {
        (0..self.has_mean.len()).filter(|&class| self.has_mean[class])
    }
}

impl Lesson {
    /// What a site with no peer has learned about `classes` classes of `width` numbers.
    pub fn none(classes: usize, width: usize) -> Self {
        let peer_means = Matrix::zeros(classes, width);
        Self { peer_means, probes: Vec::new(), map: Map::identity(width), unrelated: false, losses: Vec::new() }
    }

    /// The same lesson for `classes` classes, among which the old ones are at `positions`.
    pub fn renumbered(&self, positions: &[usize], classes: usize) -> Self {
        let mut peer_means = Matrix::zeros(classes, self.peer_means.cols());
        positions
            .iter()
            .zip(self.peer_means.iter())
            .for_each(|(&class, mean)| peer_means.row_mut(class).copy_from_slice(mean));
        let probes = self.probes.iter().map(|probe| Probe { class: positions[probe.class], ..probe.clone() }).collect();
        Self { peer_means, probes, map: self.map.clone(), unrelated: self.unrelated, losses: self.losses.clone() }
    }

    /// Whether the peer gave a usable mean of `class`.
    pub fn has_mean(&self, class: usize) -> bool {
        self.peer_means.row(class).iter().any(|&value| value != 0.0)
    }

    pub(super) fn seen_in(&self, subspace: &Subspace) -> Hints {
        let coordinates = subspace.coordinates(&self.peer_means);
        let directions = Matrix::from_rows(self.peer_means.cols(), self.probes.iter().map(|probe| &probe.direction));
        let directions = subspace.balanced(subspace.coordinates(&directions));
        let project = |(probe, direction): (&Probe, &[f32])| Probe { direction: direction.to_vec(), ..*probe };
        Hints {
            has_mean: (0..self.peer_means.rows()).map(|class| self.has_mean(class)).collect(),
            means: subspace.balanced(coordinates.clone()),
            coordinates,
            probes: self.probes.iter().zip(directions.iter()).map(project).collect(),
            warp: self.map.within(subspace),
        }
    }
}
