//! A site's private view of its rows: prepared, in an order of their own, and in few dimensions.

use std::collections::{BTreeMap, HashSet};

use rayon::prelude::*;

use super::{Scale, Transform};
use crate::Result;
use crate::data::Features;
use crate::math::{Matrix, Neighbour, Neighbours, Subspace};
use crate::names::Label;

/// Steps that compare all pairs see about this many rows; the rest are streamed past their result.
pub(super) const SAMPLE: usize = 6000;
/// Rows handled at a time when streaming.
const BLOCK: usize = 1024;

/// Never sent and never stored: it serves to form cells before a session, and to label rows after it.
pub struct Survey<'a> {
    /// The rows.
    pub features: &'a Features,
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

impl<'a> Survey<'a> {
    /// Surveys `features` through the `frozen` transform, or else through one fitted at `scale`.
    pub fn new(features: &'a Features, frozen: Option<&Transform>, scale: Scale, rank: usize) -> Result<Self> {
        let hash =
            |row: &[f32]| *blake3::hash(bytemuck::cast_slice(row)).as_bytes().first_chunk::<8>().unwrap_or(&[0; 8]);
        let hashes = |block| features.select(block).iter().map(hash).collect::<Vec<_>>();
        let mut keyed: Vec<([u8; 8], u32)> =
            features.blocks().into_par_iter().flat_map_iter(hashes).collect::<Vec<_>>().into_iter().zip(0..).collect();
        keyed.sort_unstable();
        let order: Vec<u32> = keyed.into_iter().map(|(_, row)| row).collect();

        let transform = frozen.cloned().unwrap_or_else(|| Transform::fit(features, &order, scale));
        let sample = transform.apply(features.select(order.iter().take(SAMPLE).map(|&row| row as usize)));
        let centre = sample.mean();
        let (subspace, sampled) = Subspace::fit(&sample.directions_from(&centre), rank)?;
        let coordinates = (order.len() <= SAMPLE).then(|| {
            let mut all = Matrix::zeros(order.len(), sampled.cols());
            order.iter().zip(sampled.iter()).for_each(|(&row, point)| all.row_mut(row as usize).copy_from_slice(point));
            all
        });
        Ok(Self { features, transform, centre, subspace, order, coordinates })
    }

    /// The prepared `rows`.
    pub fn prepared(&self, rows: &[u32]) -> Matrix {
        self.transform.apply(self.features.select(rows.iter().map(|&row| row as usize)))
    }

    /// The coordinates of `rows` in the subspace.
    pub fn coordinates(&self, rows: &[u32]) -> Matrix {
        match &self.coordinates {
            Some(all) => all.select(rows.iter().map(|&row| row as usize)),
            None => {
                let blocks = self.stream(rows, |block| {
                    self.subspace.coordinates(&self.prepared(block).directions_from(&self.centre))
                });
                Matrix::from_rows(self.subspace.rank(), blocks.iter().flat_map(Matrix::iter))
            }
        }
    }

    /// Unit vectors whose inner products say how alike `rows` are.
    pub fn points(&self, rows: &[u32]) -> Matrix {
        self.subspace.balanced(self.coordinates(rows))
    }

    /// Runs `work` on `rows` a block at a time, in parallel, and returns the results in order.
    pub fn stream<T: Send>(&self, rows: &[u32], work: impl Fn(&[u32]) -> T + Sync + Send) -> Vec<T> {
        rows.par_chunks(BLOCK).map(work).collect()
    }

    /// About `size` of `rows`, in their order. However rare a class is, the sample keeps labelled rows of it,
    /// and the `near` rows nearest to each of those and to each of `anchors`.
    pub fn sample(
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
        let mut turn = |label| *seen.entry(label).and_modify(|count| *count += 1).or_default();
        let mut labelled: Vec<(usize, u32)> =
            rows.iter().filter_map(|&row| Some((turn(labels[row as usize]?), row))).collect();
        labelled.sort_by_key(|&(turn, _)| turn);
        let in_turns =
            |most: usize| labelled.iter().take(most.max(seen.len())).map(|&(_, row)| row).collect::<Vec<_>>();

        let mut queries = self.points(&in_turns(size / (3 * near)));
        queries.append(anchors);
        let mut chosen: HashSet<u32> =
            in_turns(size / 2).into_iter().chain(self.nearest(&queries, rows, near)).collect();
        chosen.extend(&rows[..size.saturating_sub(chosen.len()).max(size / 2)]);
        rows.iter().copied().filter(|row| chosen.contains(row)).collect()
    }

    fn nearest(&self, queries: &Matrix, rows: &[u32], k: usize) -> Vec<u32> {
        // In file order, a mapped file is read from front to back.
        let mut rows = rows.to_vec();
        rows.sort_unstable();
        let mut best = vec![Vec::<(f32, u32)>::new(); queries.rows()];
        for stretch in rows.chunks(16 * BLOCK) {
            for (best, found) in best.iter_mut().zip(Neighbours::among(queries, &self.points(stretch), k).0) {
                best.extend(found.iter().map(|&Neighbour { index, similarity }| (similarity, stretch[index])));
                best.sort_by(|a, b| b.0.total_cmp(&a.0));
                best.truncate(k);
            }
        }
        best.into_iter().flatten().map(|(_, row)| row).collect()
    }
}
