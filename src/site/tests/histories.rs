//! The privacy rule holds through any history of changes.
//!
//! There are more columns than rows here, so the rows behind each mean can be solved for. What is checked is then what
//! a session really gets, and not the ledger's account of it.

use std::collections::{BTreeMap, BTreeSet};

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use rand::Rng as _;

use super::gate::{Gate, PEERS, copy_folder, job, with_cell};
use crate::Error;
use crate::data::{Dataset, Scale, Transform};
use crate::math::{Matrix, rng, solve_positive, vector};
use crate::progress::Silent;
use crate::protocol::SessionId;
use crate::site::Options;

const WIDTH: usize = 256;
const FIRST_ROWS: usize = 80;
/// The smallest cell at first.
const K: usize = 3;

#[derive(Clone)]
struct Row {
    id: String,
    /// Its content, of which a copy has the same.
    version: usize,
    /// What a near-duplicate adds to that.
    noise: f32,
    label: Option<String>,
}

#[derive(Clone, Debug)]
enum Change {
    Add(usize),
    /// This many rows, from this one on.
    Delete(usize, usize),
    Edit(usize),
    Relabel(usize),
    Duplicate(usize, bool),
    Rename,
    Reorder(usize),
    RaiseK,
    Forget,
    Backup,
    /// Tries a session from the backup's whole home or from its ledger alone, and then puts the newest back.
    Restore {
        is_whole: bool,
    },
}

fn change() -> impl Strategy<Value = Change> {
    let row = || 0..1000usize;
    prop_oneof![
        2 => (1..8usize).prop_map(Change::Add),
        6 => (1..5usize, row()).prop_map(|(count, row)| Change::Delete(count, row)),
        2 => row().prop_map(Change::Edit),
        1 => row().prop_map(Change::Relabel),
        1 => (row(), any::<bool>()).prop_map(|(row, is_near)| Change::Duplicate(row, is_near)),
        1 => Just(Change::Rename),
        1 => row().prop_map(Change::Reorder),
        1 => Just(Change::RaiseK),
        1 => Just(Change::Forget),
        1 => Just(Change::Backup),
        2 => any::<bool>().prop_map(|is_whole| Change::Restore { is_whole }),
    ]
}

/// What kind of files a site has.
#[derive(Clone, Copy, Debug)]
struct Kind {
    has_ids: bool,
    has_groups: bool,
    by_columns: bool,
    /// Whether the rows were first released as two files.
    is_joined: bool,
}

fn kind() -> impl Strategy<Value = Kind> {
    let chance = prop::bool::weighted;
    (chance(0.7), chance(0.4), chance(0.4), chance(0.3)).prop_map(
        |(has_ids, has_groups, by_columns, is_joined)| Kind {
            has_ids,
            has_groups,
            by_columns,
            is_joined,
        },
    )
}

struct History {
    kind: Kind,
    gate: Gate,
    k: usize,
    rows: Vec<Row>,
    /// Each version's values, and the person that it is about.
    values: Matrix,
    persons: Vec<usize>,
    /// The persons of each cell that was ever released.
    released: BTreeSet<BTreeSet<usize>>,
    /// The versions that each peer has been given since the last forgetting, and its last session.
    given: BTreeMap<&'static str, BTreeSet<usize>>,
    latest: BTreeMap<&'static str, SessionId>,
    /// The last sessions when the backup was made, and how many cells had been released.
    backup: Option<(BTreeMap<&'static str, SessionId>, usize)>,
}

impl History {
    fn new(kind: Kind) -> Self {
        Self {
            kind,
            gate: Gate::new(),
            k: K,
            rows: Vec::new(),
            values: Matrix::zeros(0, WIDTH),
            persons: Vec::new(),
            released: BTreeSet::new(),
            given: BTreeMap::new(),
            latest: BTreeMap::new(),
            backup: None,
        }
    }

    /// New content about `person`, or about a new one. Rows lie around three centres, which makes some cells large.
    fn version(&mut self, person: Option<usize>) -> usize {
        let version = self.persons.len();
        let person = person.unwrap_or(version);
        let mut values = Matrix::gaussian(1, WIDTH, &mut rng(10 + version as u64));
        let centre = rng(person as u64 / 2).random_range(0..3);
        values.add_scaled(0.5, &Matrix::gaussian(1, WIDTH, &mut rng(centre)));
        self.values.append(&values);
        self.persons.push(person);
        version
    }

    fn add(&mut self, count: usize) {
        for _ in 0..count {
            let version = self.version(None);
            self.rows.push(Row {
                id: format!("{version}-id"),
                version,
                noise: 0.0,
                label: None,
            });
        }
    }

    fn group(&self, person: usize) -> usize {
        if self.kind.has_groups {
            person / 2
        } else {
            person
        }
    }

    fn groups<'a>(&self, persons: impl IntoIterator<Item = &'a usize>) -> usize {
        persons
            .into_iter()
            .map(|&person| self.group(person))
            .collect::<BTreeSet<_>>()
            .len()
    }

    fn dataset(&self, rows: &[Row]) -> Dataset {
        let values = |row: &Row| {
            self.values
                .row(row.version)
                .iter()
                .map(|value| value * (1.0 + row.noise))
                .collect::<Vec<_>>()
        };
        let labels = rows.iter().map(|row| row.label.clone()).collect();
        let mut dataset =
            Dataset::from_matrix(Matrix::from_rows(WIDTH, rows.iter().map(values)), labels)
                .unwrap();
        if self.kind.has_ids {
            dataset.ids = rows.iter().map(|row| row.id.clone()).collect();
        }
        let groups = rows
            .iter()
            .map(|row| self.group(self.persons[row.version]).to_string());
        dataset.groups = self.kind.has_groups.then(|| groups.collect());
        dataset
    }

    fn options(&self) -> Options {
        Options {
            scale: if self.kind.by_columns {
                Scale::Columns
            } else {
                Scale::Rows
            },
            ..with_cell(self.k)
        }
    }

    /// The versions that each of `means` is made of.
    fn solve(&self, means: &Matrix) -> Vec<BTreeSet<usize>> {
        let mut values = self.values.clone();
        if !self.kind.by_columns {
            values = Transform::Rows.scaled(values);
        }
        let weights = solve_positive(&values.dots(&values), 0.0, &values.dots(means))
            .unwrap()
            .transposed();
        let support = |weights: &[f32]| {
            assert!(
                (weights.iter().sum::<f32>() - 1.0).abs() < 0.01
                    && vector::max(weights) <= 1.0 / K as f32 + 0.1
            );
            (0..weights.len())
                .filter(|&version| weights[version].abs() > 0.003)
                .collect()
        };
        weights.iter().map(support).collect()
    }

    /// Begins a session on `rows` with `peer`, and checks its table.
    fn release(&mut self, rows: &[Row], peer: &'static str) {
        let job = job(&self.dataset(rows), &self.options());
        let (prepared, session) = self
            .gate
            .begin(&job, peer, self.latest.get(peer).copied())
            .unwrap();
        self.latest.insert(peer, session);
        let present: BTreeSet<usize> = rows.iter().map(|row| row.version).collect();
        for versions in self.solve(prepared.release.table.means()) {
            let persons: BTreeSet<usize> = versions
                .iter()
                .map(|&version| self.persons[version])
                .collect();
            assert!(
                self.groups(&persons) >= self.k,
                "a cell is too small: {persons:?}"
            );
            let given = self.given.entry(peer).or_default();
            assert!(
                versions
                    .difference(&present)
                    .all(|gone| given.contains(gone)),
                "a deleted row reached {peer}"
            );
            given.extend(versions);
            self.released.insert(persons);
        }
    }

    fn restore(&mut self, is_whole: bool) {
        let Some((then, released)) = &self.backup else {
            return;
        };
        let folder = self.gate.sites.folder.path();
        let inner = if is_whole { "" } else { "ledger" };
        let home = self.gate.site.path();
        copy_folder(home, &folder.join("newest"));
        let job = job(&self.dataset(&self.rows), &self.options());
        for (peer, &session) in self
            .latest
            .iter()
            .filter(|(peer, session)| then.get(*peer) != Some(session))
        {
            copy_folder(&folder.join("backup").join(inner), &home.join(inner));
            // A ledger that has had no new cell and has given none since is as good as the newest.
            let is_older = is_whole || self.released.len() > *released;
            let attempt = self.gate.begin(&job, peer, Some(session));
            assert!(
                !is_older
                    || matches!(attempt, Err(Error::Privacy(cause)) if cause.contains("older"))
            );
            copy_folder(&folder.join("newest"), home);
        }
    }

    fn apply(&mut self, change: &Change) {
        let count = self.rows.len();
        match *change {
            Change::Add(rows) => self.add(rows),
            Change::Delete(rows, first) => {
                (0..rows).for_each(|gone| drop(self.rows.remove(first % (count - gone))))
            }
            Change::Edit(row) => {
                let old = self.rows[row % count].version;
                let version = self.version(Some(self.persons[old]));
                // Its copies are edited with it.
                self.rows
                    .iter_mut()
                    .filter(|row| row.version == old)
                    .for_each(|row| row.version = version);
            }
            Change::Relabel(row) => self.rows[row % count].label = Some(format!("c{}", row % 3)),
            Change::Duplicate(row, is_near) => self.rows.push(Row {
                id: format!("copy {count} of {row}"),
                noise: 1e-4 * f32::from(is_near),
                ..self.rows[row % count].clone()
            }),
            Change::Rename => self.rows.iter_mut().for_each(|row| row.id.push('x')),
            Change::Reorder(by) => self.rows.rotate_left(by % count),
            Change::RaiseK => self.k += 1,
            Change::Forget => {
                self.gate.site.forget(None, &Silent).unwrap();
                self.given.clear();
            }
            Change::Backup => {
                copy_folder(
                    self.gate.site.path(),
                    &self.gate.sites.folder.path().join("backup"),
                );
                self.backup = Some((self.latest.clone(), self.released.len()));
            }
            Change::Restore { is_whole } => self.restore(is_whole),
        }
    }

    /// The persons that no released cell tells apart.
    fn pieces(&self) -> Vec<Vec<usize>> {
        let mut pieces = BTreeMap::<Vec<bool>, Vec<usize>>::new();
        for &person in self.released.iter().flatten().collect::<BTreeSet<_>>() {
            let cells = self.released.iter().map(|cell| cell.contains(&person));
            pieces.entry(cells.collect()).or_default().push(person);
        }
        pieces.into_values().collect()
    }

    fn check_everything_released(&self) {
        let pieces = self.pieces();
        let floor = self.gate.floor();
        // Without ids the ledger may be unable to tell a new row from an old one, and must then say so.
        if floor == 1 && !self.kind.has_ids {
            return;
        }
        assert_eq!(pieces.iter().map(Vec::len).min(), Some(floor));
        assert!(
            pieces.iter().all(|piece| self.groups(piece) >= K),
            "{pieces:?}"
        );
        for one in &self.released {
            let fits = |other: &BTreeSet<usize>| {
                one.is_disjoint(other) || one.is_subset(other) || other.is_subset(one)
            };
            assert!(
                self.released.iter().all(fits),
                "{one:?} cuts across another cell"
            );
        }
    }
}

proptest! {
    #![proptest_config(Config { cases: 60, rng_seed: RngSeed::Fixed(1), failure_persistence: None, max_shrink_iters: 50, ..Config::default() })]

    #[test]
    fn cells_nest_in_large_pieces_and_no_deleted_row_reaches_a_new_peer(
        kind in kind(),
        steps in prop::collection::vec((change(), 0..PEERS.len()), 1..14),
    ) {
        let mut history = History::new(kind);
        history.add(FIRST_ROWS);
        let rows = history.rows.clone();
        for file in rows.chunks(if kind.is_joined { FIRST_ROWS / 2 } else { FIRST_ROWS }) {
            history.release(file, PEERS[0]);
        }
        history.apply(&Change::Backup);
        for (change, peer) in steps {
            history.apply(&change);
            history.release(&history.rows.clone(), PEERS[peer]);
        }
        history.check_everything_released();
    }
}
