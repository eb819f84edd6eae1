//! Bounds the cells that a session sees, however many batches of rows have been added. A union of frozen cells tells
//! nothing that they do not, so it needs no place in the ledger.

use std::collections::BTreeSet;

use super::CellTable;
use crate::Result;
use crate::data::{Frame, Scale, Transform};
use crate::math::{Matrix, Neighbours, vector};

/// The directions in which cells are compared.
const RANK: usize = 64;

impl CellTable {
    /// The cells that the others join: evenly spread through the table, and one more for any label that those lack.
    fn hosts(&self) -> Vec<usize> {
        let count = self.sizes.len();
        let all_labels: BTreeSet<_> = self.labels.iter().flatten().collect();
        let spread = (self.selection.most_cells as usize)
            .saturating_sub(all_labels.len())
            .max(1);
        let mut hosts: Vec<usize> = (0..spread).map(|host| host * count / spread).collect();
        let mut labels: BTreeSet<_> = hosts.iter().filter_map(|&host| self.labels[host]).collect();
        hosts.extend(
            (0..count).filter(|&cell| self.labels[cell].is_some_and(|label| labels.insert(label))),
        );
        hosts
    }

    /// For each cell, the nearest of the `hosts` that has its label, if it has one.
    fn places(&self, hosts: &[usize], scale: Scale) -> Result<Vec<u32>> {
        let transform = Transform::fit(&self.means, scale);
        let scaled = transform.scaled_means(self.means.clone());
        let (frame, _) = Frame::fit(transform, scaled.select(hosts.iter().copied()), RANK)?;
        let points = frame.points(&frame.coordinates(&frame.centred(scaled)));
        let agrees = |cell: usize, host: usize| {
            self.labels[cell].is_none() || self.labels[cell] == self.labels[hosts[host]]
        };
        let near = Neighbours::search(&points, &points.select(hosts.iter().copied()), 1, agrees);
        let mut places: Vec<u32> = near
            .0
            .iter()
            .map(|near| near.first().map_or(0, |host| host.index as u32))
            .collect();
        (0..)
            .zip(hosts)
            .for_each(|(place, &host)| places[host] = place);
        Ok(places)
    }

    /// The table within its bound, and each cell's place there. Its means are at `scale`.
    pub(super) fn coarsened(self, scale: Scale) -> Result<(Self, Vec<u32>)> {
        let count = self.sizes.len() as u32;
        if count <= self.selection.most_cells {
            return Ok((self, (0..count).collect()));
        }
        let hosts = self.hosts();
        let places = self.places(&hosts, scale)?;
        let mut sizes = vec![0; hosts.len()];
        for (&place, size) in places.iter().zip(&self.sizes) {
            sizes[place as usize] += size;
        }
        let mut means = Matrix::zeros(hosts.len(), self.means.cols());
        for (cell, &place) in places.iter().enumerate() {
            let share = self.sizes[cell] as f32 / sizes[place as usize] as f32;
            vector::add_scaled(means.row_mut(place as usize), share, self.means.row(cell));
        }
        let table = Self {
            means,
            sizes,
            labels: hosts.iter().map(|&host| self.labels[host]).collect(),
            selection: self.selection,
        };
        Ok((table, places))
    }
}
