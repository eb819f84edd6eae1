//! t-SNE (van der Maaten and Hinton, 2008), with scikit-learn's usual settings.

use bhtsne::{Neighbor, tSNE};

use crate::error::{Error, Result};
use crate::math::{Matrix, Neighbour, Neighbours, Subspace};

const PERPLEXITY: f32 = 30.0;
const NEIGHBOURS_PER_PERPLEXITY: f32 = 3.0;
/// scikit-learn's 200, whose gradient is four times bhtsne's. A lower rate leaves clusters in pieces.
const RATE: f32 = 800.0;
/// Barnes and Hut's opening angle.
const THETA: f32 = 0.5;
/// The deviation of the starting points, which are the two leading principal coordinates.
const START: f32 = 1e-4;

/// Two coordinates for each of at least two unit-length `rows`.
pub(super) fn on_a_plane(rows: &Matrix) -> Result<Matrix> {
    let count = ((NEIGHBOURS_PER_PERPLEXITY * PERPLEXITY) as usize).min(rows.rows() - 1);
    let edge = |other: &Neighbour| Neighbor {
        index: other.index,
        distance: (2.0 - 2.0 * other.similarity).max(0.0).sqrt(),
    };
    let near = Neighbours::within(rows, count).0;
    let edges: Vec<Vec<_>> = near
        .iter()
        .map(|near| near.iter().map(edge).collect())
        .collect();

    let (leading, coordinates) = Subspace::fit(&rows.clone().less(&rows.mean()), 2)?;
    let factor = START / leading.variances[0].max(1e-12).sqrt();
    let start = Matrix::from_fn(rows.rows(), 2, |row, axis| {
        factor * coordinates.row(row).get(axis).unwrap_or(&0.0)
    });
    let embed = || {
        tSNE::<f32, _, 2>::new(&edges)
            .perplexity(count as f32 / NEIGHBOURS_PER_PERPLEXITY)
            .learning_rate(RATE)
            .initial_embedding(start.into_values())
            .barnes_hut_with_neighbors(THETA, &edges)
            .embedding()
    };
    // On several threads its sums come in any order, and t-SNE makes much of the last digit.
    let alone = rayon::ThreadPoolBuilder::new().num_threads(1).build();
    let plane = alone
        .map_err(|cause| Error::Compute(format!("cannot start a thread: {cause}")))?
        .install(embed);
    Ok(Matrix::new(rows.rows(), 2, plane))
}
