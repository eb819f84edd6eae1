//! Eq. 3 for one site: each known cell is paired with the nearest unknown one, here or at the peer.

use super::block::Block;
use super::{Hinge, Impostor};
use crate::math::{Matrix, Neighbours, vector};

/// Known cells that enter the hinge in one solve.
const MOST_CELLS: usize = 4000;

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

/// The hinge of `block`, with each neighbour found under `w`. The `distances` lead from this site's class means to
/// the peer's nearest unknown cells.
pub(super) fn under(w: &Matrix, block: &Block, distances: &[(usize, f32)], margin: f32) -> Hinge {
    let cells = &block.cells;
    let mapped = cells.times(w);
    // The peer measures before mapping, so its distances shrink as this site's cells do.
    let shrink = sum_of_squares(&mapped) / sum_of_squares(cells).max(1e-12);
    let each = MOST_CELLS / block.classes.len().max(1) + 1;

    let unknown = block.unknown.concat();
    let impostors = mapped.select(unknown.iter().copied());
    let known = block
        .classes
        .values()
        .flat_map(|members| members.iter().take(each).copied());
    let mut nearest_to_cells = Neighbours::closest(&mapped.select(known), &impostors).into_iter();
    let nearest_to_targets = Neighbours::closest(&block.targets, &impostors);

    let zeros = vec![0.0; cells.cols()];
    let mut hinge = Hinge::empty(cells.cols());
    let mut radii = Vec::new();
    for (class, members) in &block.classes {
        let mean = cells.mean_of(members.iter().copied());
        let mapped_mean = mapped.mean_of(members.iter().copied());
        let answer = distances.iter().find(|(answered, _)| answered == class);
        let at_peer = answer.map(|(_, distance)| shrink * distance * distance);
        let weight = 1.0 / members.len().min(each) as f32;
        for &cell in members.iter().take(each) {
            radii.push(vector::squared_distance(mapped.row(cell), &mapped_mean));
            let impostor = match (nearest_to_cells.next().flatten(), at_peer) {
                (Some((other, here)), _) if at_peer.is_none_or(|there| here <= there) => hinge
                    .add_gap(
                        &vector::difference(cells.row(cell), cells.row(unknown[other])),
                        &zeros,
                    ),
                (_, Some(there)) => Impostor::At(there),
                _ => continue,
            };
            hinge.add_pair(
                &vector::difference(cells.row(cell), &mean),
                weight,
                impostor,
            );
        }
        // Only this site can move its unknown cell away from the peer's half of the class.
        if let Ok(place) = block.shared.binary_search(class)
            && let Some((other, _)) = nearest_to_targets[place]
        {
            let impostor = hinge.add_gap(cells.row(unknown[other]), block.targets.row(place));
            hinge.add_pair(&zeros, 1.0, impostor);
        }
    }
    // In units of the usual squared radius, so that one weight suits all data.
    let usual_radius = radii.iter().sum::<f32>() / radii.len().max(1) as f32;
    hinge.in_units(usual_radius.max(1e-3 * shrink).max(1e-9), margin)
}
