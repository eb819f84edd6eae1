//! Eq. 3 for one site: each known point is paired with the nearest unknown one, here or at the peer.

use super::block::Block;
use super::{Hinge, Impostor};
use crate::math::{Matrix, Neighbours, vector};

/// Known points that enter the hinge in one solve.
const MOST_POINTS: usize = 400;

impl Hinge {
    /// A hinge with no pairs, on points of `width` numbers.
    fn empty(width: usize) -> Self {
        let none = Matrix::zeros(0, width);
        Self {
            residuals: none.clone(),
            gaps: none.clone(),
            targets: none,
            squared: true,
            ..Self::default()
        }
    }

    /// An unknown neighbour at `|gap W - target|²`.
    fn add_gap(&mut self, gap: &[f32], target: &[f32]) -> Impostor {
        self.gaps.push(gap);
        self.targets.push(target);
        Impostor::Gap(self.gaps.rows() - 1)
    }

    fn add_pair(&mut self, residual: &[f32], weight: f32, impostor: Impostor) {
        self.residuals.push(residual);
        self.pairs.push((weight, impostor));
    }

    /// Measures the margin and the loss in `unit`s.
    fn in_units(mut self, unit: f32, margin: f32) -> Self {
        self.margin = margin * unit;
        for (weight, _) in &mut self.pairs {
            *weight /= unit;
        }
        self
    }
}

fn sum_of_squares(points: &Matrix) -> f32 {
    vector::dot(points.values(), points.values())
}

/// The hinge of `block`, with each neighbour found under `w`.
pub(super) fn under(w: &Matrix, block: &Block, margin: f32) -> Hinge {
    let points = block.points;
    let mapped = points.times(w);
    // The peer measures before mapping, so its distances shrink as this site's points do.
    let shrink = sum_of_squares(&mapped) / sum_of_squares(points).max(1e-12);
    let each = MOST_POINTS / block.classes.len().max(1) + 1;

    let unknown = block.unknown.concat();
    let impostors = mapped.select(unknown.iter().copied());
    let known = block
        .classes
        .values()
        .flat_map(|members| members.iter().take(each).copied());
    let mut nearest_to_points = Neighbours::closest(&mapped.select(known), &impostors).into_iter();
    let nearest_to_targets = Neighbours::closest(&block.targets, &impostors);

    let zeros = vec![0.0; points.cols()];
    let mut hinge = Hinge::empty(points.cols());
    let mut radii = Vec::new();
    for (class, members) in &block.classes {
        let mean = points.mean_of(members.iter().copied());
        let mapped_mean = mapped.mean_of(members.iter().copied());
        let place = block
            .shared
            .binary_search_by_key(class, |shared| shared.class)
            .ok();
        let answer = place.and_then(|place| block.shared[place].distance);
        let at_peer = answer.map(|distance| shrink * distance * distance);
        let weight = 1.0 / members.len().min(each) as f32;
        for &point in members.iter().take(each) {
            radii.push(vector::squared_distance(mapped.row(point), &mapped_mean));
            let impostor = match (nearest_to_points.next().flatten(), at_peer) {
                (Some((other, here)), _) if at_peer.is_none_or(|there| here <= there) => hinge
                    .add_gap(
                        &vector::difference(points.row(point), points.row(unknown[other])),
                        &zeros,
                    ),
                (_, Some(there)) => Impostor::At(there),
                _ => continue,
            };
            hinge.add_pair(
                &vector::difference(points.row(point), &mean),
                weight,
                impostor,
            );
        }
        // Only this site can move its unknown cell away from the peer's half of the class.
        if let Some(place) = place
            && let Some((other, _)) = nearest_to_targets[place]
        {
            let impostor = hinge.add_gap(points.row(unknown[other]), block.targets.row(place));
            hinge.add_pair(&zeros, 1.0, impostor);
        }
    }
    // In units of the usual squared radius, so that one weight suits all data.
    let usual_radius = radii.iter().sum::<f32>() / radii.len().max(1) as f32;
    hinge.in_units(usual_radius.max(1e-3 * shrink).max(1e-9), margin)
}
