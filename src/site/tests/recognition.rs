//! The ledger knows released rows in any disguise that it can see through, and says so when it cannot be sure.

use super::gate::{Gate, job, named, part, with_cell};
use crate::data::Dataset;
use crate::math::{Matrix, rng};
use crate::progress::Silent;
use crate::testing::World;

/// Four classes, sorted.
fn rows(seed: u64, each: usize) -> Matrix {
    let world = World {
        centres: Matrix::gaussian(4, 40, &mut rng(seed)),
        known: 4,
        noise: 0.8,
    };
    world.sample(seed, |_| each, 0..0, 0).features
}

fn embedded(rows: &Matrix, width: usize) -> Matrix {
    rows.times(&Matrix::gaussian(rows.cols(), width, &mut rng(77)))
}

fn is_refused(gate: &Gate, dataset: &Dataset) -> bool {
    let refusal = gate.release(dataset, &with_cell(3), "b").err();
    refusal.is_some_and(|refusal| {
        refusal
            .to_string()
            .contains("with other features or columns")
    })
}

#[test]
fn another_embedding_is_refused_whatever_else_the_file_holds() {
    let all = rows(1, 100);
    let ids: [fn(usize) -> String; 2] = [|row| format!("{row}x"), |row| row.to_string()];
    for id in ids {
        let gate = Gate::new();
        gate.release(&named(all.select(0..200), id), &with_cell(3), "b")
            .unwrap();
        let with_one_match = |mut rows: Matrix| {
            rows.row_mut(0).copy_from_slice(all.row(0));
            rows
        };
        let moved = Matrix::from_fn(400, 40, |row, column| all[(row, (column + 1) % 40)]);
        assert!(is_refused(&gate, &named(embedded(&all, 33), id)));
        assert!(is_refused(
            &gate,
            &named(embedded(&all.select(0..60), 64), id)
        ));
        assert!(is_refused(
            &gate,
            &named(with_one_match(embedded(&all, 40)), id)
        ));
        assert!(is_refused(
            &gate,
            &named(with_one_match(moved), |row| format!("new {row}x"))
        ));
    }
}

#[test]
fn unrelated_rows_that_reuse_ids_need_no_reset() {
    let gate = Gate::new();
    // The files are even sorted alike.
    let files = [
        rows(1, 60),
        rows(2, 60),
        embedded(&rows(3, 60), 24),
        rows(4, 20),
        rows(1, 60),
    ];
    for rows in files {
        let dataset = named(rows, |row| format!("{row}x"));
        let standing = gate
            .release(&dataset, &with_cell(3), "b")
            .unwrap()
            .release
            .standing;
        assert_eq!(standing.rows_in_cells, dataset.rows());
    }
    assert_eq!(gate.floor(), 3);
}

#[test]
fn a_file_that_joins_two_released_ones_has_the_cells_of_both() {
    let gate = Gate::new();
    let options = with_cell(3);
    let dataset = World::new(4, 4).sample(0, |_| 40, 0..4, 2).dataset();
    let cells = [0..80, 80..160].map(|rows| {
        gate.release(&part(&dataset, rows), &options, "b")
            .unwrap()
            .release
            .standing
            .cells
    });
    let joined = gate
        .release(&part(&dataset, 0..160), &options, "b")
        .unwrap()
        .release;
    assert_eq!(joined.table.classes(), ["c0", "c1", "c2", "c3"]);
    assert_eq!(
        (joined.standing.cells, joined.standing.rows_in_cells),
        (cells[0] + cells[1], 160)
    );
}

#[test]
fn a_reset_of_some_rows_frees_no_others_and_an_edited_row_joins_no_cell() {
    let gate = Gate::new();
    let options = with_cell(3);
    let mut all = Matrix::gaussian(150, 40, &mut rng(5));
    let of = |all: &Matrix, rows| part(&Dataset::numbered(all.clone().into()), rows);
    gate.release(&of(&all, 0..60), &options, "b").unwrap();
    let second = gate
        .release(&of(&all, 60..100), &options, "b")
        .unwrap()
        .release
        .table;
    gate.site
        .reset_ledger(&job(&of(&all, 99..150), &options), &Silent)
        .unwrap();
    assert_eq!(
        gate.release(&of(&all, 60..100), &options, "b")
            .unwrap()
            .release
            .table,
        second
    );

    (60..70).for_each(|row| all.row_mut(row).reverse());
    let cells = gate
        .release(&of(&all, 0..99), &options, "b")
        .unwrap()
        .release
        .cell_of_row;
    assert!(cells[60..70].iter().all(Option::is_none));
    assert!(cells[70..].iter().any(Option::is_some));
}

#[test]
fn without_ids_an_edit_is_known_by_its_place_and_the_audit_claims_no_more_than_it_can_prove() {
    let options = with_cell(3);
    let mut all = rows(1, 30);
    let of = |all: &Matrix, rows: &mut dyn Iterator<Item = usize>| {
        Dataset::numbered(all.select(rows).into())
    };
    let gate = Gate::new();
    gate.release(&of(&all, &mut (0..100)), &options, "b")
        .unwrap();
    gate.release(&of(&all, &mut (0..120)), &options, "b")
        .unwrap();
    for row in 50..56 {
        all.row_mut(row)[..8].fill(2.0);
    }
    // Deleting the first rows moves the edited ones.
    let moved = gate
        .release(&of(&all, &mut (10..120)), &options, "b")
        .unwrap()
        .release;
    assert!(moved.cell_of_row[40..46].iter().all(Option::is_none));
    assert_eq!(gate.floor(), 3);

    for row in 60..66 {
        all.row_mut(row)[..8].fill(2.0);
    }
    gate.release(
        &of(&all, &mut (10..60).chain(66..120).chain(60..66)),
        &options,
        "b",
    )
    .unwrap();
    assert_eq!(gate.floor(), 1);

    let gate = Gate::new();
    gate.release(&of(&all, &mut (0..120)), &options, "b")
        .unwrap();
    gate.release(
        &of(&embedded(&all, 33), &mut (0..120).map(|row| row * 49 % 120)),
        &options,
        "c",
    )
    .unwrap();
    assert_eq!(gate.floor(), 1);
}
