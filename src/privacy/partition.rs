//! Sorts rows into cells of similar rows, in time linear in their number.

use std::collections::{HashMap, HashSet};

use rayon::prelude::*;

use super::Survey;
use super::core::Core;
use super::survey::SAMPLE;
use crate::data::Transform;
use crate::math::{Matrix, Neighbours, vector};
use crate::names::Label;

/// The most rows that form the cells, which takes time with their square.
const MOST_CORE: usize = 60_000;

/// What is known about each row besides its features.
#[derive(Clone, Copy)]
pub(super) struct RowFacts<'a> {
    pub labels: &'a [Option<Label>],
    pub groups: &'a [u32],
    /// Whether the user has stated those groups. If not, each row is its own.
    pub has_groups: bool,
}

/// The rows that form cells of `needed` groups. Each of the labelled `classes` needs enough for a cell of its own.
pub(super) fn core_size(needed: usize, classes: usize) -> usize {
    (3 * needed * classes / 2).clamp(SAMPLE, MOST_CORE)
}

/// Cells of at least `needed` groups that hold all of `rows`, but for a few whose labels fit no cell.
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
    let no_anchors = Matrix::zeros(0, survey.frame.rank() + 1);
    let classes: HashSet<Label> = rows
        .iter()
        .filter_map(|&row| facts.labels[row as usize])
        .collect();
    let size = core_size(needed, classes.len());
    let mut core = survey.sample(rows, facts.labels, &no_anchors, needed + 1, size);
    let mut groups: HashSet<u32> = core.iter().map(|&row| facts.groups[row as usize]).collect();
    core.extend(
        rows.iter()
            .filter(|&&row| groups.len() < needed && groups.insert(facts.groups[row as usize])),
    );

    let sample = Core {
        rows: &core,
        points: &survey.points(&core),
        facts,
        needed,
    };
    let mut parts = sample.cells();
    let centres = sample.sums(&parts).normalised();
    parts
        .iter_mut()
        .flat_map(|part| &mut part.pieces)
        .for_each(|piece| *piece = core[*piece as usize]);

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
pub(super) fn means(
    survey: &Survey,
    transform: &Transform,
    cells: &[Vec<u32>],
    groups: &[u32],
) -> Vec<Vec<f32>> {
    let mean = |rows: &Vec<u32>| {
        let mut sizes = HashMap::<u32, f32>::new();
        rows.iter()
            .for_each(|&row| *sizes.entry(groups[row as usize]).or_default() += 1.0);
        let mut mean = vec![0.0; transform.width(survey.features.dimension())];
        for block in rows.chunks(survey.block() / 4) {
            for (&row, prepared) in block.iter().zip(transform.apply(survey.raw(block)).iter()) {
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
