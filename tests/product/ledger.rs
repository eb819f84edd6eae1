//! The privacy rule holds across runs.

use std::collections::{BTreeMap, BTreeSet};

use colabel::cda::Method;
use colabel::cells::Scale;
use colabel::data::Dataset;
use colabel::math::{Matrix, rng, vector};
use colabel::progress::Silent;
use colabel::session::run_pair;
use colabel::site::{Options, Site};
use colabel::store::{Home, Ledger};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::support::{Sites, World, failed, fails, json, text};

fn ledger() -> (tempfile::TempDir, Ledger) {
    let folder = tempfile::tempdir().unwrap();
    let ledger = Ledger::of(&Home::new(Some(folder.path().into())).unwrap());
    (folder, ledger)
}

fn with_cell(min_cell: usize) -> Options {
    Options {
        settings: Method { min_cell: Some(min_cell), ..Method::default() }.check().unwrap(),
        scale: Scale::Rows,
        ..Options::default()
    }
}

/// What a session does with the ledger before it sends anything.
fn release<'a>(dataset: &'a Dataset, options: &'a Options, ledger: &Ledger) -> colabel::Result<Site<'a>> {
    let site = Site::new(dataset, options, ledger, &Silent)?;
    ledger.record(&site.page, &site.book).map(|()| site)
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
        Row { id: format!("{}-id", self.made), person: self.made, values, label: None }
    }

    fn apply(&mut self, change: &Change) {
        let (count, fresh) = (self.rows.len(), self.fresh());
        match *change {
            Change::Add(rows) => {
                let new: Vec<Row> = (0..rows).map(|_| self.fresh()).collect();
                self.rows.extend(new);
            }
            Change::Delete(row) => drop(self.rows.remove(row % count)),
            Change::Edit(row) => self.rows[row % count].values[..20].copy_from_slice(&fresh.values[..20]),
            Change::Relabel(row) => self.rows[row % count].label = Some(format!("c{}", row % 3)),
            Change::Duplicate(row) => self.rows.push(Row { id: fresh.id, ..self.rows[row % count].clone() }),
            Change::NearDuplicate(row) => {
                let mut copy = Row { id: fresh.id, ..self.rows[row % count].clone() };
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
        let ((_folder, ledger), mut history) = (ledger(), History { rows: Vec::new(), made: 0, k: 3 });
        let mut released = BTreeMap::<BTreeSet<usize>, Vec<f32>>::new();
        for change in [Change::Add(90)].iter().chain(&changes) {
            if history.rows.is_empty() {
                history.rows = (0..3).map(|_| history.fresh()).collect();
            }
            history.apply(change);
            let (dataset, options) = (history.dataset(), with_cell(history.k));
            let site = release(&dataset, &options, &ledger).unwrap();
            let mut cells = vec![BTreeSet::new(); site.table().sizes().len()];
            for (row, cell) in history.rows.iter().zip(&site.release.cell_of_row) {
                if let Some(cell) = cell {
 cells[*cell as usize].insert(row.person);
}
            }
            let earlier = released.clone();
            for (people, mean) in cells.into_iter().zip(site.table().means().iter()) {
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
fn difference(before: &Site, after: &Site) -> Vec<f32> {
    let mut gap = vec![0.0; before.survey.centre.len()];
    for (sign, table) in [(-1.0, before.table()), (1.0, after.table())] {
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
fn recovered_from_transcripts(before: &Site, after: &Site, peer: &Site, row: &[f32]) -> f32 {
    let opening = |site: &Site| {
        let mut means = Vec::new();
        run_pair([site.table(), peer.table()], &site.options.settings, |[mine, _]| {
            means.extend(mine.means.iter().map(|mean| (mean.class.clone(), mean.values())))
        })
        .unwrap();
        means
    };
    let (before, after) = (opening(before), opening(after));
    let pairs =
        before.iter().flat_map(|old| after.iter().filter(move |new| new.0 == old.0).map(move |new| (&old.1, &new.1)));
    let in_plane = |(old, new): (&Vec<f32>, &Vec<f32>)| {
        let plane = colabel::math::orthonormal_rows(&Matrix::from_rows(row.len(), [old, new])).unwrap();
        vector::norm(&plane.iter().map(|axis| vector::dot(axis, row)).collect::<Vec<_>>()) / vector::norm(row)
    };
    pairs.map(in_plane).fold(0.0, f32::max)
}

#[test]
fn differencing_recovers_a_row_only_when_the_ledger_is_bypassed() {
    // Rows are far from their class's centre here, so a class mean alone says little about one.
    let world = World { centres: Matrix::gaussian(6, 400, &mut rng(1)), known: 6, noise: 1.5 };
    let (sample, peer, options) =
        (world.sample(0, |_| 12, 0..6, 12), world.sample(1, |_| 12, 0..6, 3).dataset(), with_cell(3));
    let peer = Site::without_ledger(&peer, &options, &Silent).unwrap();
    let (mut with_ledger, mut bypassed) = (Vec::new(), Vec::new());
    for target in (0..72).step_by(6) {
        let kept = || (0..72).filter(move |&row| row != target);
        let without = Dataset::from_matrix(
            sample.features.select(kept()),
            kept().map(|row| sample.labels[row].clone()).collect(),
        )
        .unwrap();
        let with = sample.dataset();
        let attack = |before: Site, after: Site| {
            let (full, prepared) = if before.dataset.rows() == 72 {
                (&before, before.survey.prepared(&[target as u32]))
            } else {
                (&after, after.survey.prepared(&[target as u32]))
            };
            let from_cells = cosine(&difference(&before, &after), prepared.values());
            (
                recovered_from_transcripts(
                    &before,
                    &after,
                    &peer,
                    prepared.directions_from(&full.survey.centre).values(),
                ),
                from_cells,
            )
        };
        for (first, second) in [(&without, &with), (&with, &without)] {
            let (_folder, ledger) = ledger();
            with_ledger
                .push(attack(release(first, &options, &ledger).unwrap(), release(second, &options, &ledger).unwrap()));
            let [before, after] =
                [first, second].map(|dataset| Site::without_ledger(dataset, &options, &Silent).unwrap());
            bypassed.push(attack(before, after));
        }
    }
    let best = |results: &[(f32, f32)]| results.iter().map(|result| result.0).fold(0.0, f32::max);
    assert!(bypassed.iter().all(|result| result.1 > 0.999) && best(&bypassed) > 0.9, "{bypassed:?}");
    assert!(with_ledger.iter().all(|result| result.1 < 0.8) && best(&with_ledger) < 0.8, "{with_ledger:?}");
}

#[test]
fn copies_count_once_and_a_cell_needs_distinct_groups() {
    let (options, rows) = (with_cell(3), Matrix::gaussian(30, 40, &mut rng(2)));
    let refusal = |dataset: &Dataset| Site::without_ledger(dataset, &options, &Silent).err().unwrap().to_string();
    let mut copies = rows.select((0..40).map(|row| row % 2));
    copies.add_scaled(1e-4, &Matrix::gaussian(40, 40, &mut rng(3)));
    assert!(refusal(&Dataset::from_matrix(copies, vec![None; 40]).unwrap()).contains("3 distinct rows"));

    let grouped = |groups: usize| Dataset {
        groups: Some((0..30).map(|row| format!("patient {}", row % groups)).collect()),
        ..Dataset::from_matrix(rows.clone(), vec![None; 30]).unwrap()
    };
    assert!(refusal(&grouped(2)).contains("3 distinct groups"));
    let dataset = grouped(4);
    let site = Site::without_ledger(&dataset, &options, &Silent).unwrap();
    for cell in 0..site.release.standing.cells as u32 {
        let groups: BTreeSet<usize> =
            (0..30).filter(|&row| site.release.cell_of_row[row] == Some(cell)).map(|row| row % 4).collect();
        assert!(groups.len() >= 3);
    }
}

#[test]
fn the_transform_is_frozen_and_a_cell_with_conflicting_labels_abstains() {
    let ((_folder, ledger), options) = (ledger(), Options::default());
    let rows = Matrix::gaussian(41, 5, &mut rng(4));
    let first = Dataset::from_matrix(rows.select(0..40), vec![None; 40]).unwrap();
    let before = release(&first, &options, &ledger).unwrap();
    let mates: Vec<usize> = (0..40).filter(|&row| before.release.cell_of_row[row] == Some(0)).collect();
    let labels = (0..41).map(|row| mates[..2].contains(&row).then(|| format!("c{row}"))).collect();
    let second = Dataset::from_matrix(rows, labels).unwrap();
    let after = release(&second, &options, &ledger).unwrap();
    assert_eq!((&before.survey.transform, before.table()), (&after.survey.transform, after.table()));
    assert_eq!((after.release.standing.waiting, after.release.standing.abstaining), (1, 1));
}

#[test]
fn another_embedding_of_the_same_rows_needs_an_explicit_reset() {
    let sites = Sites::new();
    sites.good_session(["", ""]);
    World::new(9, 6).sample(5, |_| 20, 0..4, 3).save(sites.path("a.csv"));
    failed(sites.run("a", &format!("--listen {}", sites.address)).wait(), "reset-ledger");
    fails(sites.folder(), "reset-ledger a.csv --home a", "may isolate single rows");
    sites.ok("reset-ledger a.csv --home a --yes");
    sites.good_session(["", ""]);
    assert_eq!(json(sites.folder(), "audit --home a --totals")["peers"][0]["smallest_isolable_rows"], 1);
}

#[test]
fn a_correction_reaches_the_peer_and_the_audit_shows_everything() {
    let sites = Sites::new();
    assert_eq!(
        json(sites.folder(), "inspect a.csv --home a")["class_names_sent"],
        serde_json::json!(["c0", "c1", "c2", "c3"])
    );
    assert!(!sites.path("a/ledger").exists());
    sites.good_session(["", ""]);
    let (book, last) = (std::fs::read(sites.path("a/ledger/0001.book")).unwrap(), World::pair()[0].truth.len());
    std::fs::write(
        sites.path("more.csv"),
        (1..4).fold("id,label\n".to_owned(), |text, row| text + &format!("r{},novel\n", last - row)),
    )
    .unwrap();
    sites.good_session(["--labels more.csv", ""]);
    assert!(text(sites.path("out-b/labels.csv")).matches("novel").count() >= 15);
    assert!(book == std::fs::read(sites.path("a/ledger/0001.book")).unwrap());

    let [a, b] = ["a", "b"].map(|home| json(sites.folder(), &format!("audit --home {home}")));
    let rounds = |audit: &serde_json::Value, direction: &str| -> Vec<serde_json::Value> {
        let messages = audit["messages"].as_array().unwrap().iter();
        messages
            .filter(|m| m["direction"] == direction && m["message"]["kind"] == "round")
            .map(|m| m["message"].clone())
            .collect()
    };
    assert_eq!(rounds(&a, "sent"), rounds(&b, "received"));
    assert_eq!(
        (rounds(&a, "sent").len(), rounds(&a, "sent")[0]["means"][0]["values"].as_array().unwrap().len()),
        (6, 48)
    );
    assert_eq!((&a["peers"][0]["sessions"], &a["peers"][0]["smallest_isolable_rows"]), (&2.into(), &3.into()));
    assert!(sites.ok("audit --home a").contains("mean of \"novel\""));
}

fn named(features: Matrix, id: impl Fn(usize) -> String) -> Dataset {
    Dataset { ids: (0..features.rows()).map(id).collect(), ..Dataset::numbered(features.into()) }
}

#[test]
fn released_rows_are_known_through_new_columns_and_a_change_of_size() {
    let ((_folder, ledger), options, rows) = (ledger(), with_cell(3), Matrix::gaussian(90, 40, &mut rng(5)));
    release(&named(rows.select(0..60), |row| format!("p{row}")), &options, &ledger).unwrap();
    let shifted = Matrix::from_fn(90, 40, |row, column| rows[(row, (column + 1) % 40)]);
    let other = || Matrix::gaussian(90, 30, &mut rng(6));
    for dataset in [named(shifted, |row| format!("new {row}")), named(other(), |row| format!("p{row}"))] {
        assert!(release(&dataset, &options, &ledger).err().unwrap().to_string().contains("reset-ledger"));
    }
    release(&named(other(), |row| format!("q{row}")), &options, &ledger).unwrap();
}

#[test]
fn overlapping_files_and_resets_free_no_other_rows() {
    let ((_folder, ledger), options, mut rows) = (ledger(), with_cell(3), Matrix::gaussian(150, 40, &mut rng(5)));
    let part = |rows: &Matrix, range: std::ops::Range<usize>| {
        named(rows.select(range.clone()), |row| format!("{}x", range.start + row))
    };
    let (first, second, overlapping) = (part(&rows, 0..60), part(&rows, 60..100), part(&rows, 99..150));
    let [_, table] = [&first, &second].map(|dataset| release(dataset, &options, &ledger).unwrap().table().clone());
    let reset =
        Site::on_page(&overlapping, &options, ledger.look_up(&overlapping, false, true).unwrap(), &Silent).unwrap();
    ledger.record(&reset.page, &reset.book).unwrap();
    assert_eq!(release(&second, &options, &ledger).unwrap().table(), &table);

    (60..70).for_each(|row| rows.row_mut(row).reverse());
    let joined = part(&rows, 0..100);
    assert!(release(&joined, &options, &ledger).unwrap().release.cell_of_row[60..].iter().all(Option::is_none));
}
