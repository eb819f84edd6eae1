//! How the lines of a labels file meet the rows.

use std::collections::{HashMap, HashSet};

use super::fault::Reading;
use super::options::{LineUp, ReadOptions};
use super::tables::Annotations;
use crate::data::dataset::Dataset;
use crate::names::{Key, whole_number};
use crate::text::{counted, quoted, some_of};

const TRANSPOSE: &str = "so the data seems to have a column for each of them, as a table of genes by cells has; transpose it";

/// What a labels file says about one row.
struct Statement {
    /// The first line that is about the row.
    line: usize,
    label: Option<String>,
    group: Option<String>,
}

/// Takes in a further answer, unless it contradicts the one that is there.
fn agree(answer: &mut Option<String>, further: Option<String>) -> Result<(), [String; 2]> {
    match (&*answer, further) {
        (Some(one), Some(other)) if *one != other => return Err([quoted(one), quoted(&other)]),
        (None, further) => *answer = further,
        _ => {}
    }
    Ok(())
}

impl Annotations {
    fn check_columns(&self, may_name_rows: bool) -> Reading<()> {
        let columns = some_of(&self.heading, 8);
        let gives_only_ids = may_name_rows && self.heading.len() == 1 && self.ids.is_some();
        if self.labels.is_none() && self.groups.is_none() && !gives_only_ids {
            return Err(format!("there is no label column among {columns}; add the header id,label or pass `label_column`").into());
        }
        let known = [
            self.ids.is_some(),
            self.labels.is_some(),
            self.groups.is_some(),
        ]
        .into_iter()
        .filter(|&is| is)
        .count();
        let named = self
            .heading
            .iter()
            .filter(|name| !name.is_empty() || self.ids.is_some())
            .count();
        if (self.ids.is_none() || self.ids_are_index) && named > known {
            return Err(
                format!("there is no id column among {columns}; name it with `id_column`").into(),
            );
        }
        Ok(())
    }

    /// One for each id. Answers are often appended, so an id may stand twice if its lines do not differ.
    fn statements(
        &mut self,
        first_rows: &[usize],
        options: &ReadOptions,
    ) -> Reading<Vec<Statement>> {
        let mut groups = self.given_groups().into_iter().flatten();
        let mut statements = Vec::<Statement>::new();
        for (line, (label, &first)) in self
            .given_labels(options)?
            .into_iter()
            .zip(first_rows)
            .enumerate()
        {
            let group = groups.next().filter(|group| !group.is_empty());
            if first == line {
                statements.push(Statement { line, label, group });
                continue;
            }
            let place = statements.partition_point(|statement| statement.line < first);
            let earlier = &mut statements[place];
            if let Err([one, other]) =
                agree(&mut earlier.label, label).and(agree(&mut earlier.group, group))
            {
                let id = quoted(self.ids.as_ref().map_or("", |ids| &ids[line]));
                let [first, line] = [first, line].map(|line| self.places.describe(line));
                return Err(format!("the id {id}, first on {first}, has two answers: {one}, and {other} on {line}; keep one").into());
            }
        }
        Ok(statements)
    }
}

/// A labels file, with its repeated lines taken together.
struct Answers<'a> {
    table: &'a Annotations,
    statements: &'a [Statement],
    /// Whether the rows have no ids yet, so that this file may give them.
    may_name_rows: bool,
    options: &'a ReadOptions,
}

impl Answers<'_> {
    /// Whether it is open how the file is meant to meet the rows.
    fn is_in_doubt(&self) -> bool {
        self.may_name_rows && self.options.line_up.is_none() && !self.table.written_by_colabel()
    }

    fn miscount(&self, dataset: &Dataset) -> String {
        let lines = self.statements.len();
        let mut text = format!(
            "it has {} for {}",
            counted(lines, "line"),
            counted(dataset.rows(), "row")
        );
        if lines == dataset.features.dimension() {
            text += &format!(" of as many features, {TRANSPOSE}");
        }
        text
    }

    /// Whether it lists every row in order, and so gives them these `ids`.
    fn names_the_rows(&self, ids: &[&str], dataset: &Dataset) -> Reading<bool> {
        let total = dataset.rows();
        if self.may_name_rows
            && ids.len() == total
            && !self.table.is_review()
            && self.options.line_up != Some(LineUp::Number)
        {
            let numbers: Option<Vec<usize>> = ids
                .iter()
                .map(|id| id.parse().ok().filter(|&number| number <= total))
                .collect();
            if self.is_in_doubt() && numbers.is_some_and(|numbers| !numbers.is_sorted()) {
                return Err("its ids are the row numbers in another order; pass `line_up=order` if the matrix is in the \
                    file's order, or `line_up=number` if each id is its row's number from 0"
                    .into());
            }
            return Ok(true);
        }
        if !self.is_in_doubt() {
            return Ok(false);
        }
        // A file that lists unlabelled rows too was meant to list them all.
        let has_unlabelled = self
            .statements
            .iter()
            .any(|statement| statement.label.is_none());
        if ids.len() > total || (has_unlabelled && 2 * ids.len() > total) {
            return Err(format!(
                "{}; list every row in order, or only the labelled rows by number",
                self.miscount(dataset)
            )
            .into());
        }
        if self.table.ids_are_index
            && ids
                .iter()
                .all(|&id| id != "0" && id.parse::<usize>().is_ok())
        {
            return Err("its index could count from 0, as in pandas, or from 1, as in R; give row numbers from 0, and pass \
                `line_up=number` or call the column id"
                .into());
        }
        Ok(false)
    }

    /// Why no row may have this `id`.
    fn advice(&self, id: &str, dataset: &Dataset) -> String {
        let mut columns = dataset
            .columns
            .iter()
            .flat_map(|columns| &columns.spellings);
        if let Some(padded) = dataset
            .ids
            .iter()
            .find(|other| other.trim_start_matches('0') == id)
        {
            format!(
                "; did {} lose its zeros when the file was saved?",
                quoted(padded)
            )
        } else if columns.any(|name| Key::of(name) == Key::of(id)) {
            format!(", but a column has that name, {TRANSPOSE}")
        } else if self.may_name_rows {
            format!(
                " (its ids must be row numbers from 0, as {})",
                self.miscount(dataset)
            )
        } else if self.table.is_review() {
            "; if that row was deleted, delete this line too".into()
        } else {
            String::new()
        }
    }

    /// The row that each statement is about.
    fn rows(&self, dataset: &mut Dataset) -> Reading<Vec<usize>> {
        let Some(ids) = &self.table.ids else {
            if self.statements.len() != dataset.rows() {
                return Err(format!(
                    "{} (blank lines aside), and no id column to say which is which; add one",
                    self.miscount(dataset)
                )
                .into());
            }
            return Ok((0..dataset.rows()).collect());
        };
        let ids: Vec<&str> = self
            .statements
            .iter()
            .map(|statement| &*ids[statement.line])
            .collect();
        if self.names_the_rows(&ids, dataset)? {
            dataset.ids = ids.into_iter().map(str::to_owned).collect();
            return Ok((0..dataset.rows()).collect());
        }
        let row_of: HashMap<&str, usize> =
            dataset.ids.iter().map(String::as_str).zip(0..).collect();
        let row = |(&id, statement): (&&str, &Statement)| {
            let found = row_of.get(id).or_else(|| row_of.get(&*whole_number(id)));
            let place = || self.table.places.describe(statement.line);
            found.copied().ok_or_else(|| {
                format!(
                    "{}: no row has the id {}{}",
                    place(),
                    quoted(id),
                    self.advice(id, dataset)
                )
                .into()
            })
        };
        let rows: Vec<usize> = ids
            .iter()
            .zip(self.statements)
            .map(row)
            .collect::<Reading<_>>()?;
        let mut seen = HashSet::new();
        match rows.iter().find(|&&row| !seen.insert(row)) {
            Some(&row) => Err(format!(
                "the id {} is written in two ways; write it in one",
                quoted(&dataset.ids[row])
            )
            .into()),
            None => Ok(rows),
        }
    }
}

impl Dataset {
    /// Applies a labels file. With `may_name_rows`, the rows have no ids yet, and the file may give them.
    pub(super) fn apply(
        &mut self,
        table: &mut Annotations,
        may_name_rows: bool,
        options: &ReadOptions,
    ) -> Reading<()> {
        table.check_columns(may_name_rows)?;
        let first_rows = table.first_rows()?;
        let statements = table.statements(&first_rows, options)?;
        let answers = Answers {
            table,
            statements: &statements,
            may_name_rows,
            options,
        };
        // With a line for every row, a repeated id may as well be a patient's as an answer that was given twice.
        if answers.is_in_doubt() && first_rows.len() == self.rows() {
            table.check_unique(&first_rows)?;
        }
        let rows = answers.rows(self)?;
        if table.groups.is_some() {
            self.groups
                .get_or_insert_with(|| vec![String::new(); self.ids.len()]);
        }
        let is_review = table.is_review();
        for (row, Statement { label, group, .. }) in rows.into_iter().zip(statements) {
            if label.is_some() {
                self.labels[row] = label;
                self.reviewed.extend(is_review.then_some(row));
            }
            if let Some((groups, group)) = self.groups.as_mut().zip(group) {
                groups[row] = group;
            }
        }
        Ok(())
    }
}
