//! Sorts rows into cells of similar rows, in time linear in their number.

use std::collections::{HashMap, HashSet};

use rayon::prelude::*;

use super::Survey;
use super::merge::{Part, merge};
use super::survey::SAMPLE;
use crate::math::{Matrix, Neighbours, vector};
use crate::names::Label;

/// What is known about each row besides its features.
#[derive(Clone, Copy)]
pub(super) struct RowFacts<'a> {
    pub labels: &'a [Option<Label>],
    pub groups: &'a [u32],
}

/// Cells of at least `needed` groups that together hold all of `rows`, or none if there are too few groups.
///
/// A bounded sample forms the cells, and every other row joins the nearest.
pub(super) fn partition(
    survey: &Survey,
    rows: &[u32],
    facts: RowFacts,
    needed: usize,
) -> Vec<Vec<u32>> {
    if needed == 1 {
        return rows.iter().map(|&row| vec![row]).collect();
    }
    let no_anchors = Matrix::zeros(0, survey.subspace.rank());
    let mut core = survey.sample(rows, facts.labels, &no_anchors, needed + 1, SAMPLE);
    let mut groups: HashSet<u32> = core.iter().map(|&row| facts.groups[row as usize]).collect();
    core.extend(
        rows.iter()
            .filter(|&&row| groups.len() < needed && groups.insert(facts.groups[row as usize])),
    );

    let single = |&row: &u32| Part {
        pieces: vec![row],
        rows: 1,
        groups: vec![facts.groups[row as usize]],
        label: facts.labels[row as usize],
    };
    let (mut parts, centres): (Vec<Part>, Vec<Vec<f32>>) = merge(
        core.iter().map(single).collect(),
        survey.points(&core),
        needed,
    )
    .into_iter()
    .unzip();
    let centres = Matrix::from_rows(survey.subspace.rank(), centres);

    let core: HashSet<u32> = core.into_iter().collect();
    let mut rest: Vec<u32> = rows
        .iter()
        .copied()
        .filter(|row| !core.contains(row))
        .collect();
    rest.sort_unstable();
    let homes = survey.stream(&rest, |block| {
        let agrees = |row: usize, cell: usize| {
            facts.labels[block[row] as usize]
                .zip(parts[cell].label)
                .is_none_or(|(given, held)| given == held)
        };
        let near = Neighbours::search(&survey.points(block), &centres, 1, agrees);
        near.0
            .iter()
            .map(|near| near.first().map(|cell| cell.index))
            .collect::<Vec<_>>()
    });
    for (&row, home) in rest.iter().zip(homes.into_iter().flatten()) {
        home.into_iter()
            .for_each(|cell| parts[cell].pieces.push(row));
    }
    parts.into_iter().map(|part| part.pieces).collect()
}

/// Each cell's mean, in which every group has the same weight so that none can dominate it.
pub(super) fn means(survey: &Survey, cells: &[Vec<u32>], groups: &[u32]) -> Vec<Vec<f32>> {
    let mean = |rows: &Vec<u32>| {
        let mut sizes = HashMap::<u32, f32>::new();
        rows.iter()
            .for_each(|&row| *sizes.entry(groups[row as usize]).or_default() += 1.0);
        let mut mean = vec![0.0; survey.centre.len()];
        for block in rows.chunks(256) {
            for (&row, prepared) in block.iter().zip(survey.prepared(block).iter()) {
                vector::add_scaled(
                    &mut mean,
                    1.0 / (sizes[&groups[row as usize]] * sizes.len() as f32),
                    prepared,
                );
            }
        }
        mean
    };
    cells.par_iter().map(mean).collect()
}
