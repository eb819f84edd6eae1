//! A site's private view of its rows: prepared, in an order of their own, and in few dimensions.

use std::collections::{BTreeMap, HashSet};

use rayon::prelude::*;

use super::kept::KeptCoordinates;
use crate::Result;
use crate::data::{Features, Fences, Frame, Oddity, Scale, Transform};
use crate::math::{Matrix, Neighbour, Neighbours};
use crate::names::Label;

/// Steps that compare all pairs see about this many rows; the rest are streamed past their result.
pub(crate) const SAMPLE: usize = 6000;
/// Rows that the scaling and the bounds of wild values are fitted to.
const SCALING_SAMPLE: usize = 2048;
/// The most values in either sample, which bounds its memory where rows are as wide as a genome.
const SAMPLE_VALUES: usize = 1 << 26;
/// The most rows that are handled at a time when streaming, and the most values. The allocator would get a larger block
/// from the system afresh each time.
const BLOCK: usize = 1024;
const BLOCK_VALUES: usize = 1 << 21;

/// Never sent and never stored: it serves to form cells before a session, and to label rows after it.
pub(crate) struct Survey {
    pub features: Features,
    pub frame: Frame,
    /// The rows that are not wild, sorted by a hash of their content: a shuffle that the file's order does not affect.
    pub order: Vec<u32>,
    /// The other rows. Nothing is fitted to them, and they join no new cell.
    pub wild: Vec<(u32, Oddity)>,
    /// Every row's coordinates in the frame, unless they would take too much memory.
    coordinates: Option<KeptCoordinates>,
}

/// Something about each row, a block of rows at a time.
fn each_row<T: Send>(features: &Features, about: impl Fn(&[f32]) -> T + Sync) -> Vec<T> {
    (features.blocks().into_par_iter())
        .flat_map_iter(|block| {
            features
                .select(block)
                .iter()
                .map(&about)
                .collect::<Vec<_>>()
        })
        .collect()
}

/// A hash of a row's content.
pub(crate) fn hash_row(row: &[f32]) -> u64 {
    xxhash_rust::xxh3::xxh3_64(bytemuck::cast_slice(row))
}

/// The rows' numbers, sorted by a hash of their content.
fn content_order(features: &Features) -> Vec<u32> {
    let mut keyed: Vec<(u64, u32)> = each_row(features, hash_row).into_iter().zip(0..).collect();
    keyed.par_sort_unstable();
    keyed.into_iter().map(|(_, row)| row).collect()
}

fn first_rows(features: &Features, order: &[u32], count: usize) -> Matrix {
    let count = count.min(SAMPLE_VALUES / features.dimension());
    features.select(order.iter().take(count).map(|&row| row as usize))
}

/// What is wild about each row, if anything.
fn oddities(features: &Features, order: &[u32], scale: Scale) -> Vec<Option<Oddity>> {
    let sample = first_rows(features, order, SCALING_SAMPLE);
    let mut fences = Fences::of_rows(&sample, features.rows());
    let sound = Matrix::from_rows(
        sample.cols(),
        sample.iter().filter(|row| fences.check(row).is_none()),
    );
    if sound.rows() == 0 {
        return vec![None; features.rows()];
    }
    if Transform::fit(&sound, scale).scale() == Scale::Columns {
        fences = fences.with_columns(&sound);
    }
    let oddities = each_row(features, |row| fences.check(row));
    // Where most rows would be wild, the fences are wrong.
    let outside = oddities
        .iter()
        .filter(|oddity| matches!(oddity, Some(Oddity::Value { .. })))
        .count();
    if 10 * outside > features.rows().max(10) {
        return oddities
            .into_iter()
            .map(|oddity| oddity.filter(|&oddity| oddity == Oddity::AllZero))
            .collect();
    }
    oddities
}

impl Survey {
    /// Surveys `features` at `scale`, in at most `rank` directions.
    pub(crate) fn new(features: &Features, scale: Scale, rank: usize) -> Result<Self> {
        Self::without(features, &vec![false; features.rows()], scale, rank)
    }

    /// The survey that a site would make if it lacked the rows that are `left_out`, which must not be all.
    pub(crate) fn without(
        features: &Features,
        left_out: &[bool],
        scale: Scale,
        rank: usize,
    ) -> Result<Self> {
        let mut order = content_order(features);
        order.retain(|&row| !left_out[row as usize]);
        let mut oddities = oddities(features, &order, scale);
        let hollow: HashSet<usize> = features.hollow_rows().collect();
        if order
            .iter()
            .any(|&row| oddities[row as usize].is_none() && !hollow.contains(&(row as usize)))
        {
            hollow
                .into_iter()
                .for_each(|row| oddities[row] = Some(Oddity::Hollow));
        }
        order.retain(|&row| oddities[row as usize].is_none());
        let wild: Vec<(u32, Oddity)> = (0..)
            .zip(oddities)
            .filter(|&(row, _)| !left_out[row as usize])
            .filter_map(|(row, oddity)| Some((row, oddity?)))
            .collect();

        let sample = first_rows(features, &order, SAMPLE);
        let transform = Transform::fit(&sample, scale);
        let scaled = transform.scaled(sample);
        let (frame, sampled) = Frame::fit(transform, scaled, rank)?;
        let mut survey = Self {
            features: features.clone(),
            frame,
            order,
            wild,
            coordinates: None,
        };
        survey.coordinates = survey.all_coordinates(&sampled);
        Ok(survey)
    }

    /// The coordinates of every row, given those of the first rows in their order.
    fn all_coordinates(&self, first: &Matrix) -> Option<KeptCoordinates> {
        let mut known = vec![None; self.features.rows()];
        for (&row, coordinates) in self.order.iter().zip(first.iter()) {
            known[row as usize] = Some(coordinates);
        }
        KeptCoordinates::new([known.len(), first.cols()], self.block(), |rows| {
            let others: Vec<usize> = rows.clone().filter(|&row| known[row].is_none()).collect();
            let found = self
                .frame
                .coordinates(&self.frame.offsets(self.features.select(others)));
            let mut found = found.iter();
            let all = known[rows].iter().map(|known| {
                known
                    .or_else(|| found.next())
                    .expect("each other row was just found")
            });
            Matrix::from_rows(first.cols(), all)
        })
    }

    /// The rows that are handled at a time.
    pub(super) fn block(&self) -> usize {
        BLOCK.min(BLOCK_VALUES / self.features.dimension())
    }

    /// The raw `rows`.
    pub(crate) fn raw(&self, rows: &[u32]) -> Matrix {
        self.features.select(rows.iter().map(|&row| row as usize))
    }

    /// The coordinates of `rows` in the frame.
    pub(crate) fn coordinates(&self, rows: &[u32]) -> Matrix {
        if let Some(all) = &self.coordinates {
            return all.select(rows);
        }
        let blocks = self.stream(rows, |block| {
            self.frame.coordinates(&self.frame.offsets(self.raw(block)))
        });
        Matrix::from_rows(self.frame.rank(), blocks.iter().flat_map(Matrix::iter))
    }

    /// Unit vectors whose inner products say how alike `rows` are.
    pub(crate) fn points(&self, rows: &[u32]) -> Matrix {
        self.frame.points(&self.coordinates(rows))
    }

    /// Runs `work` on `rows` a block at a time, in parallel, and returns the results in order.
    pub(crate) fn stream<T: Send>(
        &self,
        rows: &[u32],
        work: impl Fn(&[u32]) -> T + Sync + Send,
    ) -> Vec<T> {
        rows.par_chunks(self.block()).map(work).collect()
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
