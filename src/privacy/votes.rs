//! Each cell's label: that of its rows, or one that has outlived another cell.

use std::collections::BTreeSet;

use super::Survey;
use crate::math::{Matrix, Neighbours, vector};
use crate::names::Label;

/// The nearest cells that a label may pass to.
const HEIRS: usize = 3;
/// A label passes to a cell only if its row is this share as similar to it as rows are to their own cells. Past that the
/// class has no cell left, and its name on another's mean would mislead the peer.
const LIKENESS: f32 = 0.6;
/// Rows that show that similarity.
const PROBES: usize = 500;

/// The given labels among each cell's rows.
pub(super) struct Votes(Vec<BTreeSet<Label>>);

impl Votes {
    pub(super) fn new(cells: usize, cell_of_row: &[Option<u32>], labels: &[Option<Label>]) -> Self {
        let mut votes = vec![BTreeSet::new(); cells];
        for (cell, label) in cell_of_row.iter().zip(labels) {
            if let (Some(cell), Some(label)) = (cell, label) {
                votes[*cell as usize].insert(*label);
            }
        }
        Self(votes)
    }

    /// Passes the label of each of the `orphans` to the nearest cell that has no other. `means` are the cells'.
    pub(super) fn inherit(
        &mut self,
        orphans: &[(u32, Label)],
        survey: &Survey,
        means: Matrix,
        cell_of_row: &[Option<u32>],
    ) {
        let frame = &survey.frame;
        let cells =
            frame.points(&frame.coordinates(&frame.centred(frame.transform.scaled_means(means))));
        let placed = survey
            .order
            .iter()
            .filter_map(|&row| Some((row, cell_of_row[row as usize]?)));
        let (probes, homes): (Vec<u32>, Vec<u32>) = placed.take(PROBES).unzip();
        let probes = survey.points(&probes);
        let at_home = probes
            .iter()
            .zip(homes)
            .map(|(point, home)| vector::dot(point, cells.row(home as usize)));
        let bar = LIKENESS * vector::median(at_home).unwrap_or(1.0);

        let rows: Vec<u32> = orphans.iter().map(|&(row, _)| row).collect();
        let near = Neighbours::among(&survey.points(&rows), &cells, HEIRS).0;
        for (&(_, label), near) in orphans.iter().zip(near) {
            let mut alike = near.iter().filter(|cell| cell.similarity >= bar);
            if let Some(heir) =
                alike.find(|cell| self.0[cell.index].iter().all(|&vote| vote == label))
            {
                self.0[heir.index].insert(label);
            }
        }
    }

    /// The cells whose labels conflict.
    pub(super) fn abstaining(&self) -> usize {
        self.0.iter().filter(|labels| labels.len() > 1).count()
    }

    /// The classes that label a cell, in order, and each cell's label with its class numbered among those.
    pub(super) fn agreed(&self) -> (Vec<usize>, Vec<Option<Label>>) {
        let labels = self
            .0
            .iter()
            .map(|votes| votes.first().copied().filter(|_| votes.len() == 1));
        let used: BTreeSet<usize> = labels.clone().flatten().filter_map(Label::class).collect();
        let used: Vec<usize> = used.into_iter().collect();
        let renumbered =
            |label: Label| label.renumbered(|class| used.partition_point(|&other| other < class));
        let labels = labels.map(|label| label.map(renumbered)).collect();
        (used, labels)
    }
}
