//! What two sites tell each other: class means (Eq. 5 and 6) and unknown-neighbour distances (Eq. 3).

use std::collections::BTreeMap;

use crate::math::{Matrix, Neighbours};
use crate::names::Label;

/// The mean of the cells that a site holds to be of one class.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct ClassMean {
    pub class: usize,
    /// The rows in those cells.
    pub rows: u32,
    pub mean: Vec<f32>,
}

/// The mean of each class that labels one of `cells`, which hold `sizes` rows.
pub(crate) fn class_means(
    cells: &Matrix,
    sizes: &[u32],
    labels: &[Option<Label>],
) -> Vec<ClassMean> {
    let mut members = BTreeMap::<usize, Vec<usize>>::new();
    for (cell, label) in labels.iter().enumerate() {
        if let Some(Label::Class(class)) = label {
            members.entry(*class).or_default().push(cell);
        }
    }
    (members.into_iter())
        .map(|(class, members)| ClassMean {
            class,
            rows: members.iter().map(|&cell| sizes[cell]).sum(),
            mean: cells.weighted_mean(members.iter().map(|&cell| (cell, sizes[cell]))),
        })
        .collect()
}

/// The distance from each of the other site's `means` to the nearest of the `unknown` cells, if there are any.
pub(crate) fn unknown_distances(means: &Matrix, unknown: &Matrix) -> Vec<f32> {
    Neighbours::closest(means, unknown)
        .into_iter()
        .flatten()
        .map(|(_, squared)| squared.sqrt())
        .collect()
}
