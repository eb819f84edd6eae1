//! Forms the cells of a sample: by merging, which can leave a labelled class without a cell, and ragged borders.

use std::collections::{BTreeMap, HashSet};

use super::merge::{Part, merge};
use super::partition::RowFacts;
use crate::math::{Matrix, Neighbours, vector};
use crate::names::Label;

/// The rows of a sample, and their points. A part's pieces are places among them.
pub(super) struct Core<'a> {
    pub rows: &'a [u32],
    pub points: &'a Matrix,
    pub facts: RowFacts<'a>,
    /// The distinct groups in a cell.
    pub needed: usize,
}

impl Core<'_> {
    fn label(&self, place: usize) -> Option<Label> {
        self.facts.labels[self.rows[place] as usize]
    }

    fn group(&self, place: usize) -> u32 {
        self.facts.groups[self.rows[place] as usize]
    }

    fn part(&self, places: &[usize]) -> Part {
        let mut part = Part {
            pieces: places.iter().map(|&place| place as u32).collect(),
            rows: places.len(),
            groups: Vec::new(),
            label: places.iter().find_map(|&place| self.label(place)),
        };
        part.add_groups(places.iter().map(|&place| self.group(place)), self.needed);
        part
    }

    /// The sum of each part's points.
    pub(super) fn sums(&self, parts: &[Part]) -> Matrix {
        let mut sums = Matrix::zeros(parts.len(), self.points.cols());
        for (sum, part) in sums.iter_mut().zip(parts) {
            part.pieces
                .iter()
                .for_each(|&place| vector::add_scaled(sum, 1.0, self.points.row(place as usize)));
        }
        sums
    }

    /// Cells of the rows. A class that labels no cell could not be taught, so if merging leaves one without, it starts
    /// again from parts that are reserved for the classes.
    pub(super) fn cells(&self) -> Vec<Part> {
        let merged = |parts: Vec<Part>| {
            let sums = self.sums(&parts);
            merge(parts, sums, self.needed)
        };
        let mut cells = merged(
            (0..self.rows.len())
                .map(|place| self.part(&[place]))
                .collect(),
        );
        if self.loses_a_class(&cells) {
            cells = merged(self.reserved_parts());
        }
        self.tidy(&mut cells);
        cells
    }

    fn loses_a_class(&self, cells: &[Part]) -> bool {
        let is_agreed = |cell: &&Part| {
            cell.pieces
                .iter()
                .filter_map(|&place| self.label(place as usize))
                .all(|label| Some(label) == cell.label)
        };
        let kept: HashSet<Label> = cells
            .iter()
            .filter(is_agreed)
            .filter_map(|cell| cell.label)
            .collect();
        (0..self.rows.len())
            .filter_map(|place| self.label(place))
            .any(|label| label != Label::Unknown && !kept.contains(&label))
    }

    /// Each row is a part, except that a class with too few labels to fill a cell gets the unlabelled rows nearest to them.
    fn reserved_parts(&self) -> Vec<Part> {
        let mut classes = BTreeMap::<usize, Vec<usize>>::new();
        for place in 0..self.rows.len() {
            if let Some(Label::Class(class)) = self.label(place) {
                classes.entry(class).or_default().push(place);
            }
        }
        let mut kept: Vec<Vec<usize>> = classes
            .into_values()
            .filter(|places| places.len() < self.needed)
            .collect();
        let seeds: Vec<(usize, usize)> = kept
            .iter()
            .enumerate()
            .flat_map(|(part, places)| places.iter().map(move |&place| (part, place)))
            .collect();
        let queries = self.points.select(seeds.iter().map(|&(_, place)| place));
        let near = Neighbours::search(&queries, self.points, 3 * self.needed, |_, place| {
            self.label(place).is_none()
        });
        let mut bids: Vec<_> = seeds
            .iter()
            .zip(&near.0)
            .flat_map(|(&(part, _), near)| near.iter().map(move |row| (part, row)))
            .collect();
        bids.sort_by(|a, b| b.1.similarity.total_cmp(&a.1.similarity));

        let mut is_taken = vec![false; self.rows.len()];
        seeds.iter().for_each(|&(_, place)| is_taken[place] = true);
        let mut groups: Vec<HashSet<u32>> = kept
            .iter()
            .map(|places| places.iter().map(|&place| self.group(place)).collect())
            .collect();
        for (part, row) in bids {
            if !is_taken[row.index]
                && groups[part].len() < self.needed
                && groups[part].insert(self.group(row.index))
            {
                is_taken[row.index] = true;
                kept[part].push(row.index);
            }
        }
        kept.extend(
            (0..self.rows.len())
                .filter(|&place| !is_taken[place])
                .map(|place| vec![place]),
        );
        kept.iter().map(|places| self.part(places)).collect()
    }

    /// Moves each unlabelled row to the nearest of the `cells`, if its own can spare it. The worst placed go first.
    fn tidy(&self, cells: &mut [Part]) {
        let centres = self.sums(cells).normalised();
        let nearest = Neighbours::among(self.points, &centres, 1).0;
        let mut moves = Vec::new();
        for (from, cell) in cells.iter().enumerate() {
            for &place in cell
                .pieces
                .iter()
                .filter(|&&place| self.label(place as usize).is_none())
            {
                let here = vector::dot(self.points.row(place as usize), centres.row(from));
                let better = nearest[place as usize]
                    .iter()
                    .filter(|best| best.index != from);
                moves.extend(better.map(|best| (best.similarity - here, place, from, best.index)));
            }
        }
        moves.sort_by(|a, b| b.0.total_cmp(&a.0));
        for (_, place, from, to) in moves {
            let mut left = Part::default();
            let others = cells[from].pieces.iter().filter(|&&other| other != place);
            left.add_groups(others.map(|&other| self.group(other as usize)), self.needed);
            if left.groups.len() == self.needed {
                cells[from].pieces.retain(|&other| other != place);
                cells[to].pieces.push(place);
            }
        }
    }
}
