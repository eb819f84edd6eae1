//! One data set's frozen cells, and the rules by which its later versions use them.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::ids::{are_positions, hash, is_plain_count, unordered_hash};
use super::merge::{Part, merge};
use super::partition::{RowFacts, means, partition};
use super::sketch::{Sketch, Sketcher, Tree};
use super::{CellTable, Recipe, Schema, Survey, Transform};
use crate::data::{Dataset, Vocabulary};
use crate::math::{Matrix, vector};
use crate::names::Label;
use crate::text::counted;
use crate::{Error, Result};

/// A distinct row that the book has seen.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Member {
    sketch: Sketch,
    /// None for the edited version of a released row, which may never join a cell.
    cell: Option<u32>,
}

/// Everything that was ever released from one data set. Cells are added, and never changed or removed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Book {
    dimension: usize,
    identities: bool,
    /// Whether it was begun although the ledger might know its rows.
    is_reset: bool,
    /// Hashes of some rows that the order of the columns does not affect.
    witnesses: BTreeSet<u64>,
    transform: Transform,
    sketcher: Sketcher,
    members: Vec<Member>,
    /// For the hash of each id, the member that last had it.
    ids: BTreeMap<u64, u32>,
    /// How many rows the data had when it was last released.
    rows: usize,
    means: Matrix,
    sizes: Vec<u32>,
}

/// Which rows of a data set a book knows by their content.
pub struct Matches {
    sketches: Vec<Sketch>,
    members: Vec<Option<u32>>,
}

impl Matches {
    /// Whether the book knows each row.
    pub fn known(&self) -> impl Iterator<Item = bool> {
        self.members.iter().map(Option::is_some)
    }
}

/// Where a data set's rows stand towards the privacy rule.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Standing {
    /// Cells in the table.
    pub cells: usize,
    /// The distinct rows in the smallest of them.
    pub smallest_cell: usize,
    /// The distinct rows in all of them.
    pub rows_in_cells: usize,
    /// Duplicates and near-duplicates of those rows, which count once.
    pub duplicates: usize,
    /// New rows that do not yet fill a cell.
    pub waiting: usize,
    /// Rows that were edited, or whose cell lost a row. They are labelled, but add nothing to a session.
    pub retired: usize,
    /// Cells whose rows have conflicting labels.
    pub abstaining: usize,
}

/// A cell table, with what the site may know about it and a session may not.
pub struct Release {
    /// The session's input.
    pub table: CellTable,
    /// Each row's place in the table, if it has one.
    pub cell_of_row: Vec<Option<u32>>,
    /// The counts.
    pub standing: Standing,
}

impl Book {
    /// An empty book, which freezes the survey's transform.
    pub fn new(survey: &Survey, identities: bool, is_reset: bool) -> Self {
        let sample = &survey.order[..survey.order.len().min(512)];
        Self {
            dimension: survey.features.dimension(),
            identities,
            is_reset,
            witnesses: survey
                .features
                .select(sample.iter().map(|&row| row as usize))
                .iter()
                .map(unordered_hash)
                .collect(),
            transform: survey.transform.clone(),
            sketcher: Sketcher::fit(&survey.prepared(sample)),
            members: Vec::new(),
            ids: BTreeMap::new(),
            rows: 0,
            means: Matrix::zeros(0, survey.centre.len()),
            sizes: Vec::new(),
        }
    }

    /// The frozen transform.
    pub fn transform(&self) -> &Transform {
        &self.transform
    }

    /// Whether its cells are single rows.
    pub fn is_for_identities(&self) -> bool {
        self.identities
    }

    /// Looks up each row by its content. Rows of another dimension match nothing.
    pub fn recognise(&self, dataset: &Dataset) -> Matches {
        if dataset.features.dimension() != self.dimension {
            return Matches { sketches: Vec::new(), members: vec![None; dataset.rows()] };
        }
        let sketches = self.sketcher.sketch_all(&dataset.features, &self.transform);
        let tree = Tree::new(self.members.iter().map(|member| member.sketch).zip(0..));
        let members = sketches.par_iter().map(|sketch| tree.nearest(sketch, self.sketcher.tolerance)).collect();
        Matches { sketches, members }
    }

    /// Whether its cells may overlap those of an earlier book.
    pub fn is_reset(&self) -> bool {
        self.is_reset
    }

    /// Whether rows that it does not recognise may still be its own, with other features or columns in another order.
    pub fn may_know(&self, dataset: &Dataset) -> bool {
        let shared = dataset.ids.iter().filter(|id| self.ids.contains_key(&hash(id))).count();
        let (fewer, more) = (dataset.rows().min(self.rows), dataset.rows().max(self.rows));
        // Any two data sets share their row numbers, so those count only if the sizes are alike too.
        let by_ids = 2 * shared > fewer && (!is_plain_count(&dataset.ids) || 4 * more <= 5 * fewer);
        let has_witness =
            |rows| dataset.features.select(rows).iter().any(|row| self.witnesses.contains(&unordered_hash(row)));
        by_ids || dataset.features.blocks().into_par_iter().any(has_witness)
    }

    /// Whether it knows each row, by its content or by an id that lasts.
    pub fn claims(&self, dataset: &Dataset, matches: &Matches) -> Vec<bool> {
        let ids_last = !is_plain_count(&dataset.ids);
        matches
            .known()
            .zip(&dataset.ids)
            .map(|(known, id)| known || (ids_last && self.ids.contains_key(&hash(id))))
            .collect()
    }

    /// Enters new rows, and returns the table of every cell that is whole and has `min_cell` groups.
    /// Rows marked `elsewhere` belong to another book, and join no cell of this one.
    pub fn release(
        &mut self,
        dataset: &Dataset,
        vocabulary: &Vocabulary,
        survey: &Survey,
        Matches { sketches, mut members }: Matches,
        elsewhere: &[bool],
        min_cell: usize,
    ) -> Result<Release> {
        let groups = dataset.group_numbers();
        let facts = RowFacts { labels: &vocabulary.labels, groups: &groups };
        self.bar_edited_rows(dataset, &sketches, &mut members);
        let is_new = |row: &u32| members[*row as usize].is_none() && !elsewhere[*row as usize];
        let new: Vec<u32> = survey.order.iter().copied().filter(is_new).collect();
        self.add_cells(survey, &new, &sketches, facts, min_cell, &mut members);
        self.ids.extend(dataset.ids.iter().zip(&members).filter_map(|(id, member)| Some((hash(id), (*member)?))));
        self.rows = dataset.rows();

        let cells = self.enlarge(survey, &members, facts, min_cell);
        if cells.is_empty() {
            return Err(self.nothing_to_release(dataset, min_cell));
        }
        let place_of = |member: &Option<u32>| cells.binary_search(&self.members[(*member)? as usize].cell?).ok();
        let cell_of_row: Vec<Option<u32>> = members.iter().map(|member| Some(place_of(member)? as u32)).collect();
        let mut votes = vec![BTreeSet::new(); cells.len()];
        for (cell, label) in cell_of_row.iter().zip(facts.labels).filter_map(|(cell, label)| cell.zip(*label)) {
            votes[cell as usize].insert(label);
        }
        let table = self.table(self.recipe(cells, &votes, dataset, vocabulary))?;
        let (placed, distinct) =
            (cell_of_row.iter().flatten().count(), table.sizes.iter().map(|&size| size as usize).sum());
        let waiting = new.iter().filter(|&&row| members[row as usize].is_none()).count();
        let standing = Standing {
            cells: table.sizes.len(),
            smallest_cell: table.sizes.iter().min().map_or(0, |&size| size as usize),
            rows_in_cells: distinct,
            duplicates: placed - distinct,
            waiting,
            retired: dataset.rows() - placed - waiting,
            abstaining: votes.iter().filter(|labels| labels.len() > 1).count(),
        };
        Ok(Release { table, cell_of_row, standing })
    }

    /// Rebuilds a table that this book released.
    pub fn table(&self, recipe: Recipe) -> Result<CellTable> {
        if recipe.cells.iter().any(|&cell| cell as usize >= self.sizes.len()) {
            return Err(Error::Privacy("the ledger is older than the journal; restore both from one backup".into()));
        }
        let cells = || recipe.cells.iter().map(|&cell| cell as usize);
        Ok(CellTable {
            means: self.means.select(cells()),
            sizes: cells().map(|cell| self.sizes[cell]).collect(),
            recipe,
        })
    }

    fn enter(&mut self, sketch: Sketch, cell: Option<u32>) -> u32 {
        self.members.push(Member { sketch, cell });
        self.members.len() as u32 - 1
    }

    fn freeze(&mut self, mean: &[f32], size: usize) -> u32 {
        self.means.push(mean);
        self.sizes.push(size as u32);
        self.sizes.len() as u32 - 1
    }

    /// New content under a known id is an edit. It is entered without a cell, so that renaming it does not free it.
    fn bar_edited_rows(&mut self, dataset: &Dataset, sketches: &[Sketch], members: &mut [Option<u32>]) {
        let mut present = vec![false; self.members.len()];
        members.iter().flatten().for_each(|&member| present[member as usize] = true);
        let shifting = are_positions(&dataset.ids);
        for (row, member) in members.iter_mut().enumerate().filter(|(_, member)| member.is_none()) {
            let earlier = self.ids.get(&hash(&dataset.ids[row]));
            if earlier.is_some_and(|&earlier| !(shifting && present[earlier as usize])) {
                *member = Some(self.enter(sketches[row], None));
            }
        }
    }

    /// Forms cells from the `new` rows, if they are enough. Of rows that are nearly equal, the first stands for all.
    fn add_cells(
        &mut self,
        survey: &Survey,
        new: &[u32],
        sketches: &[Sketch],
        facts: RowFacts,
        needed: usize,
        members: &mut [Option<u32>],
    ) {
        let tree = Tree::new(new.iter().map(|&row| (sketches[row as usize], row)));
        let (mut stand_in, mut labels) = (vec![None; sketches.len()], facts.labels.to_vec());
        for (sketch, row) in tree.points() {
            if stand_in[*row as usize].is_none() {
                tree.within(sketch, self.sketcher.tolerance, &mut |copy, _| {
                    stand_in[copy as usize].get_or_insert(*row);
                    labels[*row as usize] = labels[*row as usize].or(facts.labels[copy as usize]);
                });
            }
        }
        let distinct: Vec<u32> = new.iter().copied().filter(|&row| stand_in[row as usize] == Some(row)).collect();
        let cells = partition(survey, &distinct, RowFacts { labels: &labels, ..facts }, needed);
        for (rows, mean) in cells.iter().zip(means(survey, &cells, facts.groups)) {
            let cell = self.freeze(&mean, rows.len());
            rows.iter().for_each(|&row| members[row as usize] = Some(self.enter(sketches[row as usize], Some(cell))));
        }
        for &row in new {
            members[row as usize] = stand_in[row as usize].and_then(|first| members[first as usize]);
        }
    }

    /// The whole cells in rising order, after merging those with fewer than `needed` groups.
    fn enlarge(&mut self, survey: &Survey, members: &[Option<u32>], facts: RowFacts, needed: usize) -> Vec<u32> {
        let (mut parts, mut seen) = (vec![Part::default(); self.sizes.len()], vec![false; self.members.len()]);
        let mut examples = vec![Vec::new(); self.sizes.len()];
        for &row in &survey.order {
            let Some(member) = members[row as usize].map(|member| member as usize) else { continue };
            let Some(cell) = self.members[member].cell.map(|cell| cell as usize) else { continue };
            parts[cell].label = parts[cell].label.or(facts.labels[row as usize]);
            if !std::mem::replace(&mut seen[member], true) {
                parts[cell].rows += 1;
                parts[cell].add_groups([facts.groups[row as usize]], needed);
                examples[cell].extend((parts[cell].rows <= 16).then_some(row));
            }
        }
        let whole: Vec<u32> = (0..)
            .zip(&parts)
            .filter(|(c, part)| part.rows == self.sizes[*c as usize] as usize)
            .map(|(c, _)| c)
            .collect();
        if whole.iter().all(|&cell| parts[cell as usize].groups.len() >= needed) {
            return whole;
        }
        let sum = |&cell: &u32| {
            let mut sum = survey.points(&examples[cell as usize]).mean();
            vector::scale(&mut sum, self.sizes[cell as usize] as f32);
            sum
        };
        let sums = Matrix::from_rows(survey.subspace.rank(), whole.iter().map(sum));
        let parts = whole.iter().map(|&cell| Part { pieces: vec![cell], ..parts[cell as usize].clone() }).collect();
        let mut successor: Vec<u32> = (0..self.sizes.len() as u32).collect();
        let mut cells = Vec::new();
        for (Part { pieces, rows, .. }, _) in merge(parts, sums, needed) {
            // The new mean comes from the frozen ones, so it tells nothing that they did not.
            let mut mean = vec![0.0; self.means.cols()];
            for piece in pieces.iter().map(|&piece| piece as usize) {
                vector::add_scaled(&mut mean, self.sizes[piece] as f32 / rows as f32, self.means.row(piece));
            }
            let cell = if let [alone] = pieces[..] { alone } else { self.freeze(&mean, rows) };
            pieces.iter().for_each(|&piece| successor[piece as usize] = cell);
            cells.push(cell);
        }
        self.members.iter_mut().for_each(|member| member.cell = member.cell.map(|cell| successor[cell as usize]));
        cells.sort_unstable();
        cells
    }

    fn recipe(&self, cells: Vec<u32>, votes: &[BTreeSet<Label>], dataset: &Dataset, vocabulary: &Vocabulary) -> Recipe {
        let is_private = |label: &Label| label.class().is_some_and(|class| vocabulary.classes[class].private);
        let agreed = |votes: &BTreeSet<Label>| {
            if votes.iter().any(is_private) {
                Some(Label::Unknown)
            } else {
                votes.first().copied().filter(|_| votes.len() == 1)
            }
        };
        let labels: Vec<Option<Label>> = votes.iter().map(agreed).collect();
        let used: Vec<usize> =
            labels.iter().flatten().filter_map(|label| label.class()).collect::<BTreeSet<_>>().into_iter().collect();
        let renumber =
            |label: Label| label.class().and_then(|class| used.binary_search(&class).ok()).map_or(label, Label::Class);
        Recipe {
            cells,
            labels: labels.into_iter().map(|label| label.map(renumber)).collect(),
            classes: used.iter().map(|&class| vocabulary.classes[class].shared_name.clone()).collect(),
            withheld: vocabulary.withheld.clone(),
            schema: Schema::of(dataset, self.transform.scale()),
        }
    }

    fn nothing_to_release(&self, dataset: &Dataset, needed: usize) -> Error {
        let unit = if dataset.groups.is_some() { "distinct group" } else { "distinct row" };
        Error::Privacy(if self.sizes.is_empty() {
            format!("the data is too small for one cell: it needs at least {}", counted(needed, unit))
        } else {
            format!(
                "no cell of {} is left whole, as each has lost a row or had one edited; restore the rows, add new \
                 ones, or see `colabel reset-ledger --help`",
                counted(needed, unit)
            )
        })
    }
}
