//! Joins similar parts until each holds enough distinct groups.

use crate::math::{Matrix, Neighbour, Neighbours, vector};
use crate::names::Label;

/// Partners that each part considers in a pass.
const CANDIDATES: usize = 4;
/// Similarity given up to join a part that is one cell's worth of rows smaller, which keeps cells small.
const SIZE_COST: f32 = 0.16;
/// Similarity that a shared label is worth.
const SAME_LABEL: f32 = 0.1;
/// Similarity given up to leave a labelled cell as it is once it is whole. Its mean is the first that the peer hears.
const LABELLED_COST: f32 = 0.2;

/// Rows on their way to being a cell.
#[derive(Clone, Default)]
pub(super) struct Part {
    /// The pieces that it was made from.
    pub pieces: Vec<u32>,
    pub rows: usize,
    /// Distinct groups, of which no more are kept than a cell needs.
    pub groups: Vec<u32>,
    pub label: Option<Label>,
}

impl Part {
    fn absorb(&mut self, other: Self, needed: usize) {
        self.pieces.extend(other.pieces);
        self.rows += other.rows;
        self.label = self.label.or(other.label);
        self.add_groups(other.groups, needed);
    }

    pub(crate) fn add_groups(&mut self, groups: impl IntoIterator<Item = u32>, needed: usize) {
        for group in groups {
            if self.groups.len() < needed && !self.groups.contains(&group) {
                self.groups.push(group);
            }
        }
    }

    /// Labels that conflict are joined only at the end, and never into a whole cell, which would lose its label.
    fn suits(&self, other: &Self, respect_labels: bool, needed: usize) -> bool {
        let conflict = self.label.is_some() && other.label.is_some() && self.label != other.label;
        !(conflict && (respect_labels || other.groups.len() >= needed))
            && other
                .groups
                .iter()
                .any(|group| !self.groups.contains(group))
    }
}

/// Merges `parts`, whose points add up to the rows of `sums`, and returns those that reach `needed` groups.
///
/// A small part joins its best partner even if that is already large enough. Forcing the leftovers of two
/// classes together would spoil both, and this is what lets a cell be as large as a class and stay pure.
pub(super) fn merge(mut parts: Vec<Part>, mut sums: Matrix, needed: usize) -> Vec<Part> {
    let mut respect_labels = true;
    loop {
        let small: Vec<usize> = (0..parts.len())
            .filter(|&part| parts[part].groups.len() < needed)
            .collect();
        let centres = sums.clone().normalised();
        let allowed = |query: usize, other: usize| {
            parts[small[query]].suits(&parts[other], respect_labels, needed)
        };
        let near = Neighbours::search(
            &centres.select(small.iter().copied()),
            &centres,
            CANDIDATES,
            allowed,
        );
        let best_move = |(&from, near): (&usize, &Vec<Neighbour>)| {
            let worth = |other: &Neighbour| {
                let partner = &parts[other.index];
                let same_label = partner.label.is_some() && partner.label == parts[from].label;
                let dilutes =
                    partner.label.is_some() && !same_label && partner.groups.len() >= needed;
                other.similarity + SAME_LABEL * f32::from(same_label)
                    - LABELLED_COST * f32::from(dilutes)
                    - SIZE_COST * partner.rows as f32 / needed as f32
            };
            near.iter()
                .map(|other| (worth(other), from, other.index))
                .max_by(|a, b| a.0.total_cmp(&b.0))
        };
        let mut moves: Vec<(f32, usize, usize)> =
            small.iter().zip(&near.0).filter_map(best_move).collect();
        if moves.is_empty() {
            if small.is_empty() || !respect_labels {
                break;
            }
            respect_labels = false;
            continue;
        }
        // The doubtful moves wait for the next pass, when their partners' centres are less noisy.
        moves.sort_by(|a, b| b.0.total_cmp(&a.0));
        moves.truncate((3 * moves.len()).div_ceil(4));
        let mut grown = vec![false; parts.len()];
        for (_, from, to) in moves {
            let is_full = grown[to] && parts[to].rows >= 2 * needed;
            if !grown[from] && !is_full && parts[from].suits(&parts[to], respect_labels, needed) {
                let part = std::mem::take(&mut parts[from]);
                let sum = sums.row(from).to_vec();
                parts[to].absorb(part, needed);
                vector::add_scaled(sums.row_mut(to), 1.0, &sum);
                grown[to] = true;
            }
        }
        sums = sums.select((0..parts.len()).filter(|&part| parts[part].rows > 0));
        parts.retain(|part| part.rows > 0);
    }
    parts.retain(|part| part.groups.len() >= needed);
    parts
}
