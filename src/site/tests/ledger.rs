//! Cells are large enough and frozen, so differences between runs show no row.

use std::collections::BTreeSet;

use super::gate::{Gate, with_cell, without_ledger};
use crate::data::{Dataset, Transform};
use crate::math::{Matrix, rng, vector};
use crate::protocol::run_pair;
use crate::site::Options;
use crate::site::release::Prepared;
use crate::testing::World;

/// An attacker who has got every cell's mean and size from two runs subtracts the totals.
fn difference(before: &Prepared, after: &Prepared) -> Vec<f32> {
    let mut gap = vec![0.0; before.rows.schema().dimension];
    for (sign, table) in [(-1.0, &before.release.table), (1.0, &after.release.table)] {
        table
            .means()
            .iter()
            .zip(table.sizes())
            .for_each(|(mean, &size)| vector::add_scaled(&mut gap, sign * size as f32, mean));
    }
    gap
}

fn cosine(a: &[f32], b: &[f32]) -> f32 {
    vector::dot(a, b).abs() / (vector::norm(a) * vector::norm(b)).max(1e-6)
}

/// The best that an attacker gets from two transcripts: for each class, `n'm' - nm`, and every multiple of `m'`
/// less `m` that the counts could stand for. The row is compared with the plane of the two means.
fn recovered_from_transcripts(
    before: &Prepared,
    after: &Prepared,
    peer: &Prepared,
    row: &[f32],
) -> f32 {
    let opening = |site: &Prepared| {
        let mut means = Vec::new();
        run_pair(
            [&site.release.table, &peer.release.table],
            &with_cell(3).settings,
            |[mine, _]| {
                means.extend(
                    mine.means
                        .iter()
                        .map(|mean| (mean.class.clone(), mine.values(mean))),
                )
            },
        )
        .unwrap();
        means
    };
    let before = opening(before);
    let after = opening(after);
    let pairs = before.iter().flat_map(|old| {
        after
            .iter()
            .filter(move |new| new.0 == old.0)
            .map(move |new| (&old.1, &new.1))
    });
    let in_plane = |(old, new): (&Vec<f32>, &Vec<f32>)| {
        let plane =
            crate::math::orthonormal_rows(&Matrix::from_rows(row.len(), [old, new])).unwrap();
        vector::norm(
            &plane
                .iter()
                .map(|axis| vector::dot(axis, row))
                .collect::<Vec<_>>(),
        ) / vector::norm(row)
    };
    pairs.map(in_plane).fold(0.0, f32::max)
}

#[test]
fn differencing_recovers_a_row_only_when_the_ledger_is_bypassed() {
    // Rows are far from their class's centre here, so a class mean alone says little about one.
    let world = World {
        centres: Matrix::gaussian(6, 400, &mut rng(1)),
        known: 6,
        noise: 1.5,
    };
    let sample = world.sample(0, |_| 12, 0..6, 12);
    let peer = world.sample(1, |_| 12, 0..6, 3).dataset();
    let options = with_cell(3);
    let peer = without_ledger(&peer, &options).unwrap();
    let mut with_ledger = Vec::new();
    let mut bypassed = Vec::new();
    for target in (0..72).step_by(6) {
        let kept = || (0..72).filter(move |&row| row != target);
        let without = Dataset::from_matrix(
            sample.features.select(kept()),
            kept().map(|row| sample.labels[row].clone()).collect(),
        )
        .unwrap();
        let with = sample.dataset();
        let attack = |before: Prepared, after: Prepared| {
            let full = if before.rows.dataset.rows() == 72 {
                &before
            } else {
                &after
            };
            let prepared = Transform::Rows.scaled(full.rows.survey.raw(&[target as u32]));
            let from_cells = cosine(&difference(&before, &after), prepared.values());
            (
                recovered_from_transcripts(&before, &after, &peer, prepared.values()),
                from_cells,
            )
        };
        for (first, second) in [(&without, &with), (&with, &without)] {
            let gate = Gate::new();
            with_ledger.push(attack(
                gate.release(first, &options, "b").unwrap(),
                gate.release(second, &options, "b").unwrap(),
            ));
            let [before, after] =
                [first, second].map(|dataset| without_ledger(dataset, &options).unwrap());
            bypassed.push(attack(before, after));
        }
    }
    let best = |results: &[(f32, f32)]| results.iter().map(|result| result.0).fold(0.0, f32::max);
    assert!(
        bypassed.iter().all(|result| result.1 > 0.999) && best(&bypassed) > 0.9,
        "{bypassed:?}"
    );
    assert!(
        with_ledger.iter().all(|result| result.1 < 0.8) && best(&with_ledger) < 0.8,
        "{with_ledger:?}"
    );
}

#[test]
fn copies_count_once_and_a_cell_needs_distinct_groups() {
    let options = with_cell(3);
    let rows = Matrix::gaussian(30, 40, &mut rng(2));
    let refusal = |dataset: &Dataset| without_ledger(dataset, &options).err().unwrap().to_string();
    let mut copies = rows.select((0..40).map(|row| row % 2));
    copies.add_scaled(1e-4, &Matrix::gaussian(40, 40, &mut rng(3)));
    assert!(
        refusal(&Dataset::from_matrix(copies, vec![None; 40]).unwrap()).contains("3 distinct rows")
    );

    let grouped = |groups: usize| Dataset {
        groups: Some(
            (0..30)
                .map(|row| format!("patient {}", row % groups))
                .collect(),
        ),
        ..Dataset::from_matrix(rows.clone(), vec![None; 30]).unwrap()
    };
    assert!(refusal(&grouped(2)).contains("3 distinct groups"));
    let dataset = grouped(4);
    let site = without_ledger(&dataset, &options).unwrap();
    for cell in 0..site.release.standing.cells as u32 {
        let groups: BTreeSet<usize> = (0..30)
            .filter(|&row| site.release.cell_of_row[row] == Some(cell))
            .map(|row| row % 4)
            .collect();
        assert!(groups.len() >= 3);
    }
}

#[test]
fn the_transform_is_frozen_and_a_cell_with_conflicting_labels_abstains() {
    let gate = Gate::new();
    let options = Options::default();
    let rows = Matrix::gaussian(41, 5, &mut rng(4));
    let first = Dataset::from_matrix(rows.select(0..40), vec![None; 40]).unwrap();
    let before = gate.release(&first, &options, "b").unwrap();
    let mates: Vec<usize> = (0..40)
        .filter(|&row| before.release.cell_of_row[row] == Some(0))
        .collect();
    let labels = (0..41)
        .map(|row| mates[..2].contains(&row).then(|| format!("c{row}")))
        .collect();
    let second = Dataset::from_matrix(rows, labels).unwrap();
    let after = gate.release(&second, &options, "b").unwrap();
    assert_eq!(before.release.table, after.release.table);
    assert_eq!(
        (
            after.release.standing.waiting,
            after.release.standing.abstaining
        ),
        (1, 1)
    );
}
