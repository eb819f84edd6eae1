//! What peers add to a site's own labels, in the form that the labeller takes.

use serde::{Deserialize, Serialize};

use crate::cda::mapping::Map;
use crate::math::{Matrix, Subspace};

/// A mean that this site sent for a class that only the peer labelled, and what the peer's answer said of it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Probe {
    /// The class.
    pub class: usize,
    /// The mean's direction.
    pub direction: Vec<f32>,
    /// Its cosine with the peer's nearest unknown cell, less its cosine with the peer's mean of the class.
    /// Above zero, the cells that were taken for this class are more likely something else.
    pub doubt: f32,
}

/// What one session, or several together, add to what a site knew.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Guidance {
    /// For each class, the direction of the peer's mean if the peer labelled it, or else zeros.
    pub peer_means: Matrix,
    /// What the peer's distances said about this site's guesses.
    pub probes: Vec<Probe>,
    /// This site's half of the dual mapping.
    pub map: Map,
    /// For each round, the loss with no map, at the closed form, and after each of the solver's steps.
    pub losses: Vec<Vec<f32>>,
}

/// A [`Guidance`] in the coordinates of one subspace.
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
    pub(crate) fn taught(&self) -> impl Iterator<Item = usize> {
        (0..self.has_mean.len()).filter(|&class| self.has_mean[class])
    }
}

impl Guidance {
    /// What a site with no peer has learned about `classes` classes of `width` numbers.
    pub(crate) fn none(classes: usize, width: usize) -> Self {
        let peer_means = Matrix::zeros(classes, width);
        Self {
            peer_means,
            probes: Vec::new(),
            map: Map::identity(width),
            losses: Vec::new(),
        }
    }

    /// The same guidance for `classes` classes, among which the old ones are at `positions`.
    pub(crate) fn renumbered(&self, positions: &[usize], classes: usize) -> Self {
        let mut peer_means = Matrix::zeros(classes, self.peer_means.cols());
        positions
            .iter()
            .zip(self.peer_means.iter())
            .for_each(|(&class, mean)| peer_means.row_mut(class).copy_from_slice(mean));
        let probes = self
            .probes
            .iter()
            .map(|probe| Probe {
                class: positions[probe.class],
                ..probe.clone()
            })
            .collect();
        Self {
            peer_means,
            probes,
            map: self.map.clone(),
            losses: self.losses.clone(),
        }
    }

    /// The rows of `classes` alone, numbered in that order. They must rise, and include every class of a probe.
    pub(crate) fn restricted(self, classes: &[usize]) -> Self {
        let mut probes = self.probes;
        for probe in &mut probes {
            probe.class = classes.partition_point(|&class| class < probe.class);
        }
        Self {
            peer_means: self.peer_means.select(classes.iter().copied()),
            probes,
            ..self
        }
    }

    /// Several peers' guidance on the same classes as one. Each peer has the same say in a class that it labelled.
    pub(super) fn merged(mut all: Vec<&Self>, subspace: &Subspace) -> Option<Self> {
        if all.len() < 2 {
            return all.pop().cloned();
        }
        // Sums of floats depend on their order, which must not depend on what the peers are called.
        all.sort_by_cached_key(|one| *blake3::hash(&crate::codec::encode(one)).as_bytes());
        let maps: Vec<&Map> = all.iter().map(|one| &one.map).collect();
        let map = Map::mean(&maps, subspace);
        let mut sums = Matrix::zeros(all[0].peer_means.rows(), all[0].peer_means.cols());
        let mut probes = Vec::new();
        for one in all {
            sums.add_scaled(1.0, &one.peer_means);
            probes.extend_from_slice(&one.probes);
        }
        Some(Self {
            peer_means: sums.normalised(),
            probes,
            map,
            losses: Vec::new(),
        })
    }

    /// The classes that a peer gave a usable mean of.
    pub(crate) fn taught(&self) -> Vec<usize> {
        (0..self.peer_means.rows())
            .filter(|&class| self.has_mean(class))
            .collect()
    }

    /// Whether the peer gave a usable mean of `class`.
    pub(crate) fn has_mean(&self, class: usize) -> bool {
        self.peer_means.row(class).iter().any(|&value| value != 0.0)
    }

    pub(super) fn seen_in(&self, subspace: &Subspace) -> Hints {
        let coordinates = subspace.coordinates(&self.peer_means);
        let directions = Matrix::from_rows(
            self.peer_means.cols(),
            self.probes.iter().map(|probe| &probe.direction),
        );
        let directions = subspace.balanced(subspace.coordinates(&directions));
        let project = |(probe, direction): (&Probe, &[f32])| Probe {
            direction: direction.to_vec(),
            ..*probe
        };
        Hints {
            has_mean: (0..self.peer_means.rows())
                .map(|class| self.has_mean(class))
                .collect(),
            means: subspace.balanced(coordinates.clone()),
            coordinates,
            probes: self
                .probes
                .iter()
                .zip(directions.iter())
                .map(project)
                .collect(),
            warp: self.map.within(subspace),
        }
    }
}
