//! A site's private view of its rows: prepared, in an order of their own, and in few dimensions.

use std::collections::{BTreeMap, HashSet};

use rayon::prelude::*;

use crate::Result;
use crate::data::{Features, Scale, Transform};
use crate::math::{Matrix, Neighbour, Neighbours, Subspace};
use crate::names::Label;

/// Steps that compare all pairs see about this many rows; the rest are streamed past their result.
pub(super) const SAMPLE: usize = 6000;
/// Rows that the scaling is fitted to.
const SCALING_SAMPLE: usize = 4096;
/// Rows handled at a time when streaming.
const BLOCK: usize = 1024;

/// Never sent and never stored: it serves to form cells before a session, and to label rows after it.
pub(crate) struct Survey {
    /// The rows.
    pub features: Features,
    /// How they are prepared.
    pub transform: Transform,
    /// The prepared rows' mean.
    pub centre: Vec<f32>,
    /// The directions in which they vary most.
    pub subspace: Subspace,
    /// The rows sorted by a hash of their content: a shuffle that the file's order does not affect.
    pub order: Vec<u32>,
    /// Every row's coordinates in the subspace, if there are few rows.
    coordinates: Option<Matrix>,
}

/// The rows' numbers, sorted by a hash of their content.
fn content_order(features: &Features) -> Vec<u32> {
    let hashes: Vec<[u8; 8]> = (features.blocks().into_par_iter())
        .flat_map_iter(|block| {
            features
                .select(block)
                .iter()
                .map(hash_row)
                .collect::<Vec<_>>()
        })
        .collect();
    let mut keyed: Vec<([u8; 8], u32)> = hashes.into_iter().zip(0..).collect();
    keyed.sort_unstable();
    keyed.into_iter().map(|(_, row)| row).collect()
}

fn hash_row(row: &[f32]) -> [u8; 8] {
    let hash = blake3::hash(bytemuck::cast_slice(row));
    std::array::from_fn(|byte| hash.as_bytes()[byte])
}

impl Survey {
    /// Surveys `features` through the `frozen` transform, or else through one fitted at `scale`.
    pub(crate) fn new(
        features: &Features,
        frozen: Option<&Transform>,
        scale: Scale,
        rank: usize,
    ) -> Result<Self> {
        let order = content_order(features);
        let first =
            |count: usize| features.select(order.iter().take(count).map(|&row| row as usize));
        let transform = frozen
            .cloned()
            .unwrap_or_else(|| Transform::fit(&first(SCALING_SAMPLE), scale));
        let sample = transform.apply(first(SAMPLE));
        let centre = sample.mean();
        let (subspace, sampled) = Subspace::fit(&sample.directions_from(&centre), rank)?;
        let coordinates = (order.len() <= SAMPLE).then(|| {
            let mut all = Matrix::zeros(order.len(), sampled.cols());
            order
                .iter()
                .zip(sampled.iter())
                .for_each(|(&row, point)| all.row_mut(row as usize).copy_from_slice(point));
            all
        });
        Ok(Self {
            features: features.clone(),
            transform,
            centre,
            subspace,
            order,
            coordinates,
        })
    }

    /// The prepared `rows`.
    pub(crate) fn prepared(&self, rows: &[u32]) -> Matrix {
        self.transform
            .apply(self.features.select(rows.iter().map(|&row| row as usize)))
    }

    /// The coordinates of `rows` in the subspace.
    pub(crate) fn coordinates(&self, rows: &[u32]) -> Matrix {
        match &self.coordinates {
            Some(all) => all.select(rows.iter().map(|&row| row as usize)),
            None => {
                let blocks = self.stream(rows, |block| {
                    self.subspace
                        .coordinates(&self.prepared(block).directions_from(&self.centre))
                });
                Matrix::from_rows(self.subspace.rank(), blocks.iter().flat_map(Matrix::iter))
            }
        }
    }

    /// Unit vectors whose inner products say how alike `rows` are.
    pub(crate) fn points(&self, rows: &[u32]) -> Matrix {
        self.subspace.balanced(self.coordinates(rows))
    }

    /// Runs `work` on `rows` a block at a time, in parallel, and returns the results in order.
    pub(crate) fn stream<T: Send>(
        &self,
        rows: &[u32],
        work: impl Fn(&[u32]) -> T + Sync + Send,
    ) -> Vec<T> {
        rows.par_chunks(BLOCK).map(work).collect()
    }

    /// About `size` of `rows`, in their order. However rare a class is, the sample keeps labelled rows of it,
    /// and the `near` rows nearest to each of those and to each of `anchors`.
    pub(crate) fn sample(
        &self,
        rows: &[u32],
        labels: &[Option<Label>],
        anchors: &Matrix,
        near: usize,
        size: usize,
    ) -> Vec<u32> {
        if rows.len() <= size {
            return rows.to_vec();
        }
        let mut seen = BTreeMap::<Label, usize>::new();
        let mut turn = |label| {
            *seen
                .entry(label)
                .and_modify(|count| *count += 1)
                .or_default()
        };
        let mut labelled: Vec<(usize, u32)> = rows
            .iter()
            .filter_map(|&row| Some((turn(labels[row as usize]?), row)))
            .collect();
        labelled.sort_by_key(|&(turn, _)| turn);
        let in_turns = |most: usize| {
            labelled
                .iter()
                .take(most.max(seen.len()))
                .map(|&(_, row)| row)
                .collect::<Vec<_>>()
        };

        let mut queries = self.points(&in_turns(size / (3 * near)));
        queries.append(anchors);
        let mut chosen: HashSet<u32> = in_turns(size / 2)
            .into_iter()
            .chain(self.nearest(&queries, rows, near))
            .collect();
        chosen.extend(&rows[..size.saturating_sub(chosen.len()).max(size / 2)]);
        rows.iter()
            .copied()
            .filter(|row| chosen.contains(row))
            .collect()
    }

    fn nearest(&self, queries: &Matrix, rows: &[u32], k: usize) -> Vec<u32> {
        // In file order, a mapped file is read from front to back.
        let mut rows = rows.to_vec();
        rows.sort_unstable();
        let mut best = vec![Vec::<(f32, u32)>::new(); queries.rows()];
        for stretch in rows.chunks(16 * BLOCK) {
            for (best, found) in best
                .iter_mut()
                .zip(Neighbours::among(queries, &self.points(stretch), k).0)
            {
                best.extend(
                    found
                        .iter()
                        .map(|&Neighbour { index, similarity }| (similarity, stretch[index])),
                );
                best.sort_by(|a, b| b.0.total_cmp(&a.0));
                best.truncate(k);
            }
        }
        best.into_iter().flatten().map(|(_, row)| row).collect()
    }
}
