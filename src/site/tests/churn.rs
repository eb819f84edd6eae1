//! Months of additions and deletions cost few rows, and no class.

use std::collections::BTreeSet;

use super::gate::{Gate, job, named, part, with_cell};
use crate::Error;
use crate::data::Dataset;
use crate::math::{Matrix, rng};
use crate::names::Label;
use crate::progress::Silent;
use crate::site::release::{Occasion, Prepared};
use crate::store::Ledger;
use crate::testing::World;

/// Four classes of `each` rows, with one label each.
fn classes(each: usize) -> Dataset {
    let dataset = World::new(4, 4).sample(0, |_| each, 0..4, 1).dataset();
    part(&dataset, 0..4 * each)
}

fn rows_of_cell(site: &Prepared, cell: Option<u32>) -> Vec<usize> {
    let cells = &site.release.cell_of_row;
    (0..cells.len()).filter(|&row| cells[row] == cell).collect()
}

fn without(dataset: &Dataset, gone: &[usize]) -> Dataset {
    part(
        dataset,
        (0..dataset.rows()).filter(|row| !gone.contains(row)),
    )
}

#[test]
fn a_cell_stays_frozen_for_a_peer_that_has_it_and_sheds_for_any_other() {
    let gate = Gate::new();
    let options = with_cell(10);
    // Past the sample, cells grow large.
    let dataset = classes(5000);
    let first = gate.release(&dataset, &options, "b").unwrap();
    let sizes = first.release.table.sizes();
    let largest = (0..sizes.len() as u32).max_by_key(|&cell| sizes[cell as usize]);
    let mut rows = rows_of_cell(&first, largest);
    rows.retain(|&row| dataset.labels[row].is_none());
    let standing = |gone: usize, peer| {
        let standing = gate
            .release(&without(&dataset, &rows[..gone]), &options, peer)
            .unwrap()
            .release
            .standing;
        [standing.lingering, standing.retired]
    };
    let frozen = gate
        .release(&without(&dataset, &rows[..9]), &options, "b")
        .unwrap();
    assert_eq!(frozen.release.table, first.release.table);
    assert_eq!(standing(10, "b"), [0, 0]);
    assert_eq!(standing(11, "c"), [0, 9]);
    assert_eq!(standing(11, "b"), [1, 0]);
    gate.site.forget(None, &Silent).unwrap();
    assert_eq!(standing(11, "b"), [0, 9]);
    // Rows that come back count again.
    assert_eq!(standing(0, "b"), [0, 0]);
    assert_eq!(gate.floor(), 10);
}

#[test]
fn daily_changes_leave_nearly_every_row_in_a_cell() {
    let gate = Gate::new();
    let dataset = classes(400);
    let order: Vec<usize> = (0..1600).map(|place| place * 403 % 1600).collect();
    let mut live = order[..1000].to_vec();
    for day in 0..30 {
        let site = gate
            .release(&part(&dataset, live.iter().copied()), &with_cell(10), "b")
            .unwrap();
        let standing = site.release.standing;
        assert!(
            standing.rows_in_cells * 100 >= live.len() * 95,
            "{standing:?}"
        );
        for gone in 0..10 {
            live.remove((day * 131 + gone * 97) % 990);
        }
        live.extend(&order[1000 + 20 * day..][..20]);
    }
}

#[test]
fn a_label_outlives_its_cell_but_never_names_another_class() {
    let options = with_cell(10);
    let gate = Gate::new();
    let dataset = classes(80);
    let first = gate.release(&dataset, &options, "b").unwrap();
    let mates = rows_of_cell(&first, first.release.cell_of_row[0]);
    let site = gate
        .release(&without(&dataset, &mates[1..]), &options, "c")
        .unwrap();
    let table = &site.release.table;
    assert_eq!(
        (site.release.cell_of_row[0], table.classes().len()),
        (None, 4)
    );
    let heir = table
        .labels()
        .iter()
        .position(|&label| label == Some(Label::Class(0)));
    assert!(
        rows_of_cell(&site, heir.map(|cell| cell as u32))
            .iter()
            .all(|&row| row < 80)
    );

    let alone = gate
        .release(
            &without(&dataset, &(1..80).collect::<Vec<_>>()),
            &options,
            "c",
        )
        .unwrap();
    assert_eq!(alone.release.untaught, ["c0"]);
}

#[test]
fn appended_batches_are_united_into_a_bounded_table_that_loses_no_row() {
    let gate = Gate::new();
    let dataset = classes(7500);
    let mut last = None;
    for batches in 1..=5 {
        let rows = (0..dataset.rows()).filter(|row| row % 5 < batches);
        last = Some(
            gate.release(&part(&dataset, rows), &with_cell(10), "b")
                .unwrap(),
        );
    }
    let site = last.unwrap();
    let release = &site.release;
    let selected = release.table.selection().cells()[0].1.len();
    assert!(
        selected > 1500 && release.standing.cells <= 1200,
        "{selected} {:?}",
        release.standing
    );
    assert_eq!(
        (
            release.standing.rows_in_cells,
            release.table.classes().len()
        ),
        (30_000, 4)
    );
    let pairs: BTreeSet<_> = (0..30_000)
        .map(|row| (release.cell_of_row[row], row / 7500))
        .collect();
    assert!(
        pairs.len() < release.standing.cells + 20,
        "the unions mix classes"
    );
    // A session that resumes gets the same table.
    let ledger = Ledger::of(&gate.site.home);
    assert_eq!(
        ledger.table(release.table.selection()).unwrap(),
        release.table
    );
}

#[test]
fn placeholders_count_once_they_are_filled() {
    let dataset = classes(50);
    let values = dataset.features.select(0..200);
    for (placeholder, filled) in [(0.0, 40), (0.0, 197), (-1.0, 40), (0.25, 150)] {
        let gate = Gate::new();
        let half = Matrix::from_fn(200, 48, |row, column| {
            if row < filled {
                values[(row, column)]
            } else {
                placeholder
            }
        });
        gate.release(
            &Dataset {
                features: half.into(),
                ..dataset.clone()
            },
            &with_cell(3),
            "b",
        )
        .unwrap();
        let standing = gate
            .release(&dataset, &with_cell(3), "b")
            .unwrap()
            .release
            .standing;
        assert!(
            standing.rows_in_cells >= 198,
            "{placeholder} {filled} {standing:?}"
        );
    }
}

#[test]
fn a_mistaken_group_column_or_cell_size_does_no_lasting_harm() {
    let gate = Gate::new();
    let dataset = classes(100);
    let first = gate
        .release(&dataset, &with_cell(3), "b")
        .unwrap()
        .release
        .table;
    let groups = Some((0..400).map(|row| (row / 100).to_string()).collect());
    let mistaken = Dataset {
        groups,
        ..dataset.clone()
    };
    for (data, min_cell) in [(&mistaken, 3), (&dataset, 40)] {
        let coarse = gate
            .release(data, &with_cell(min_cell), "b")
            .unwrap()
            .release
            .table;
        assert!(coarse.sizes().len() < first.sizes().len() / 2);
        assert_eq!(
            gate.release(&dataset, &with_cell(3), "b")
                .unwrap()
                .release
                .table,
            first
        );
    }
}

#[test]
fn sessions_with_two_peers_at_once_both_enter_the_ledger() {
    let gate = Gate::new();
    let job = job(
        &named(Matrix::gaussian(60, 40, &mut rng(0)), |row| {
            format!("{row}x")
        }),
        &with_cell(3),
    );
    let gated = ["b", "c"].map(|peer| {
        let key = gate.sites.site(peer).card().unwrap().key;
        gate.site
            .gate(&job, Occasion::Session(Some(key)), &Silent)
            .unwrap()
    });
    let [one, both] = gated.each_ref().map(|gated| gated.record().unwrap()[0].1);
    assert_eq!(both.entries - one.entries, u64::from(both.cells));
    gate.site.forget(None, &Silent).unwrap();
    assert!(matches!(gated[0].record(), Err(Error::Changed(_))));
}
