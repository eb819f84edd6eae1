//! What two sites tell each other: class means (Eq. 5 and 6) and unknown-neighbour distances (Eq. 3).

use std::collections::BTreeMap;

use crate::math::{Matrix, Neighbours};
use crate::names::Label;

/// The mean of the cells that a site holds to be of one class.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct ClassMean {
    /// The class.
    pub class: usize,
    /// The rows in those cells. It is for the audit, and never used as a weight.
    pub rows: u32,
    /// The mean of their directions from the site's centre.
    pub mean: Vec<f32>,
}

/// One site's turn in a round.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Statistics {
    /// The site's class means, in rising order of class.
    pub means: Vec<ClassMean>,
    /// For classes in the other site's last turn: how far that mean is from this site's nearest unknown cell.
    pub distances: Vec<(usize, f32)>,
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
            mean: cells.mean_of(members),
        })
        .collect()
}

/// For each of the other site's `means`, its class and its distance from the nearest of the `unknown` cells.
pub(crate) fn unknown_distances(means: &[ClassMean], unknown: &Matrix) -> Vec<(usize, f32)> {
    let queries = Matrix::from_rows(unknown.cols(), means.iter().map(|mean| &mean.mean));
    let nearest = Neighbours::closest(&queries, unknown);
    let squared = means
        .iter()
        .zip(nearest)
        .filter_map(|(mean, nearest)| Some((mean.class, nearest?.1)));
    squared
        .map(|(class, squared)| (class, squared.sqrt()))
        .collect()
}
