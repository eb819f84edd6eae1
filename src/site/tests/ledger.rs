//! The privacy rule holds across runs.

use std::collections::{BTreeMap, BTreeSet};

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::data::{Dataset, Scale, Transform};
use crate::math::{Matrix, rng, vector};
use crate::progress::Silent;
use crate::protocol::run_pair;
use crate::site::release::Prepared;
use crate::site::{Job, Method, Options, Site};
use crate::testing::World;

fn ledger() -> (tempfile::TempDir, Site) {
    let folder = tempfile::tempdir().unwrap();
    let site = Site::at(folder.path());
    (folder, site)
}

fn job(dataset: &Dataset, options: &Options) -> Job {
    Job {
        options: options.clone(),
        ..Job::new(dataset.clone())
    }
}

fn without_ledger(dataset: &Dataset, options: &Options) -> crate::Result<Prepared> {
    Prepared::without_ledger(dataset.clone().into(), options, &Silent)
}

fn with_cell(min_cell: usize) -> Options {
    Options {
        settings: Method {
            min_cell: Some(min_cell),
            ..Method::default()
        }
        .check()
        .unwrap(),
        scale: Scale::Rows,
        ..Options::default()
    }
}

/// What a session does with the ledger before it sends anything.
fn release(dataset: &Dataset, options: &Options, ledger: &Site) -> crate::Result<Prepared> {
    let gated = ledger.gate(&job(dataset, options), &Silent)?;
    gated.record().map(|()| gated.prepared)
}

#[derive(Clone)]
struct Row {
    id: String,
    /// The person that the row is about, through every copy and edit.
    person: usize,
    values: Vec<f32>,
    label: Option<String>,
}

#[derive(Clone, Debug)]
enum Change {
    Add(usize),
    Delete(usize),
    Edit(usize),
    Relabel(usize),
    Duplicate(usize),
    NearDuplicate(usize),
    Rename,
    Reorder(usize),
    RaiseK,
}

fn change() -> impl Strategy<Value = Change> {
    let row = || 0..1000usize;
    prop_oneof![
        (1..8usize).prop_map(Change::Add),
        row().prop_map(Change::Delete),
        row().prop_map(Change::Edit),
        row().prop_map(Change::Relabel),
        row().prop_map(Change::Duplicate),
        row().prop_map(Change::NearDuplicate),
        Just(Change::Rename),
        row().prop_map(Change::Reorder),
        Just(Change::RaiseK),
    ]
}

struct History {
    rows: Vec<Row>,
    made: usize,
    k: usize,
}

impl History {
    fn fresh(&mut self) -> Row {
        self.made += 1;
        let values = Matrix::gaussian(1, 40, &mut rng(self.made as u64)).into_values();
        Row {
            id: format!("{}-id", self.made),
            person: self.made,
            values,
            label: None,
        }
    }

    fn apply(&mut self, change: &Change) {
        let count = self.rows.len();
        let fresh = self.fresh();
        match *change {
            Change::Add(rows) => {
                let new: Vec<Row> = (0..rows).map(|_| self.fresh()).collect();
                self.rows.extend(new);
            }
            Change::Delete(row) => drop(self.rows.remove(row % count)),
            Change::Edit(row) => {
                self.rows[row % count].values[..20].copy_from_slice(&fresh.values[..20])
            }
            Change::Relabel(row) => self.rows[row % count].label = Some(format!("c{}", row % 3)),
            Change::Duplicate(row) => self.rows.push(Row {
                id: fresh.id,
                ..self.rows[row % count].clone()
            }),
            Change::NearDuplicate(row) => {
                let mut copy = Row {
                    id: fresh.id,
                    ..self.rows[row % count].clone()
                };
                vector::add_scaled(&mut copy.values, 1e-3, &fresh.values);
                self.rows.push(copy);
            }
            Change::Rename => self.rows.iter_mut().for_each(|row| row.id.push('x')),
            Change::Reorder(by) => self.rows.rotate_left(by % count),
            Change::RaiseK => self.k += 1,
        }
    }

    fn dataset(&self) -> Dataset {
        let features = Matrix::from_rows(40, self.rows.iter().map(|row| &row.values));
        let labels = self.rows.iter().map(|row| row.label.clone()).collect();
        Dataset {
            ids: self.rows.iter().map(|row| row.id.clone()).collect(),
            ..Dataset::from_matrix(features, labels).unwrap()
        }
    }
}

proptest! {
    #![proptest_config(Config { cases: 100, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    /// Each step is a release, to one of several peers: the ledger does not know which, so all see the same cells.
    #[test]
    fn released_cells_stay_disjoint_unchanged_and_large_enough(changes in prop::collection::vec(change(), 1..14)) {
let (_folder, ledger) = ledger();
let mut history = History { rows: Vec::new(), made: 0, k: 3 };
        let mut released = BTreeMap::<BTreeSet<usize>, Vec<f32>>::new();
        for change in [Change::Add(90)].iter().chain(&changes) {
            if history.rows.is_empty() {
                history.rows = (0..3).map(|_| history.fresh()).collect();
            }
            history.apply(change);
let dataset = history.dataset();
let options = with_cell(history.k);
            let site = release(&dataset, &options, &ledger).unwrap();
            let mut cells = vec![BTreeSet::new(); site.release.table.sizes().len()];
            for (row, cell) in history.rows.iter().zip(&site.release.cell_of_row) {
                if let Some(cell) = cell {
                    cells[*cell as usize].insert(row.person);
                }
            }
            let earlier = released.clone();
            for (people, mean) in cells.into_iter().zip(site.release.table.means().iter()) {
                prop_assert!(people.len() >= history.k);
                // A cell is an earlier one, wholly new, or earlier ones merged because k was raised.
                let parts: Vec<_> = earlier.keys().filter(|old| !old.is_disjoint(&people)).collect();
                if !earlier.contains_key(&people) && !parts.is_empty() {
                    prop_assert!(history.k > 3 && parts.iter().all(|old| old.is_subset(&people)));
                    let rest = people.iter().filter(|person| parts.iter().all(|old| !old.contains(person))).count();
                    prop_assert!(rest == 0 || rest >= 3);
                }
                prop_assert_eq!(&released.entry(people).or_insert(mean.to_vec())[..], mean);
            }
        }
    }
}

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
            let (_folder, ledger) = ledger();
            with_ledger.push(attack(
                release(first, &options, &ledger).unwrap(),
                release(second, &options, &ledger).unwrap(),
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
    let (_folder, ledger) = ledger();
    let options = Options::default();
    let rows = Matrix::gaussian(41, 5, &mut rng(4));
    let first = Dataset::from_matrix(rows.select(0..40), vec![None; 40]).unwrap();
    let before = release(&first, &options, &ledger).unwrap();
    let mates: Vec<usize> = (0..40)
        .filter(|&row| before.release.cell_of_row[row] == Some(0))
        .collect();
    let labels = (0..41)
        .map(|row| mates[..2].contains(&row).then(|| format!("c{row}")))
        .collect();
    let second = Dataset::from_matrix(rows, labels).unwrap();
    let after = release(&second, &options, &ledger).unwrap();
    assert_eq!(before.release.table, after.release.table);
    assert_eq!(
        (
            after.release.standing.waiting,
            after.release.standing.abstaining
        ),
        (1, 1)
    );
}

fn named(features: Matrix, id: impl Fn(usize) -> String) -> Dataset {
    Dataset {
        ids: (0..features.rows()).map(id).collect(),
        ..Dataset::numbered(features.into())
    }
}

#[test]
fn released_rows_are_known_through_new_columns_and_a_change_of_size() {
    let (_folder, ledger) = ledger();
    let options = with_cell(3);
    let rows = Matrix::gaussian(90, 40, &mut rng(5));
    release(
        &named(rows.select(0..60), |row| format!("p{row}")),
        &options,
        &ledger,
    )
    .unwrap();
    let shifted = Matrix::from_fn(90, 40, |row, column| rows[(row, (column + 1) % 40)]);
    let other = || Matrix::gaussian(90, 30, &mut rng(6));
    for dataset in [
        named(shifted, |row| format!("new {row}")),
        named(other(), |row| format!("p{row}")),
    ] {
        assert!(
            release(&dataset, &options, &ledger)
                .err()
                .unwrap()
                .to_string()
                .contains("reset-ledger")
        );
    }
    release(&named(other(), |row| format!("q{row}")), &options, &ledger).unwrap();
}

#[test]
fn overlapping_files_and_resets_free_no_other_rows() {
    let (_folder, ledger) = ledger();
    let options = with_cell(3);
    let mut rows = Matrix::gaussian(150, 40, &mut rng(5));
    let part = |rows: &Matrix, range: std::ops::Range<usize>| {
        named(rows.select(range.clone()), |row| {
            format!("{}x", range.start + row)
        })
    };
    let first = part(&rows, 0..60);
    let second = part(&rows, 60..100);
    let overlapping = part(&rows, 99..150);
    let [_, table] =
        [&first, &second].map(|dataset| release(dataset, &options, &ledger).unwrap().release.table);
    ledger.init("a").unwrap();
    ledger
        .reset_ledger(&job(&overlapping, &options), &Silent)
        .unwrap();
    assert_eq!(
        release(&second, &options, &ledger).unwrap().release.table,
        table
    );

    (60..70).for_each(|row| rows.row_mut(row).reverse());
    let joined = part(&rows, 0..100);
    assert!(
        release(&joined, &options, &ledger)
            .unwrap()
            .release
            .cell_of_row[60..]
            .iter()
            .all(Option::is_none)
    );
}
