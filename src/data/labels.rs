//! Label columns and label files, and how they line up with the rows.

use std::collections::{HashMap, HashSet};

use super::table::Table;
use super::{Dataset, LineUp, ReadOptions, Reading};
use crate::names::{Key, whole_number};
use crate::text::{counted, quoted, some_of};

/// How R, pandas, SQL and spreadsheets write a missing value.
pub(super) fn is_missing_marker(text: &str) -> bool {
    [
        "na",
        "n/a",
        "#n/a",
        "<na>",
        "nan",
        "null",
        "none",
        "?",
        "-",
        ".",
        "\\n",
        "unlabeled",
        "unlabelled",
    ]
    .iter()
    .any(|marker| text.eq_ignore_ascii_case(marker))
}

impl Table {
    fn is_review(&self) -> bool {
        self.heading
            .iter()
            .any(|name| Key::of(name).as_str() == "suggested")
    }

    fn written_by_colabel(&self) -> bool {
        self.is_review() || self.origins.is_some()
    }

    /// Refuses empty and repeated ids.
    pub(super) fn check_ids(&self) -> Reading<()> {
        let mut first = HashMap::with_capacity(self.places.len());
        for (row, id) in self.ids.iter().flatten().enumerate() {
            if id.is_empty() {
                return Err(format!("{} has no id", self.place(row)));
            }
            if let Some(earlier) = first.insert(id, row) {
                let index = if self.ids_are_index {
                    "; the ids are the table's index, so reset it or add an id column"
                } else {
                    ""
                };
                return Err(format!(
                    "duplicate id {} on {} and {}{index}",
                    quoted(id),
                    self.place(earlier),
                    self.place(row)
                ));
            }
        }
        Ok(())
    }

    /// Each row's group, which is empty where the file marks it as missing.
    pub(super) fn given_groups(&mut self) -> Option<Vec<String>> {
        let group = |text: String| {
            if is_missing_marker(&text) {
                String::new()
            } else {
                whole_number(&text).into_owned()
            }
        };
        Some(self.groups.take()?.into_iter().map(group).collect())
    }

    /// The label that a person gave each row.
    pub(super) fn given_labels(&mut self, options: &ReadOptions) -> Reading<Vec<Option<String>>> {
        let Some(texts) = self.labels.take() else {
            return Ok(vec![None; self.places.len()]);
        };
        if let Some(row) = texts.iter().position(|text| text.contains('\n')) {
            return Err(format!(
                "{}: the label runs over several lines; is a quote left open?",
                self.place(row)
            ));
        }
        let texts: Vec<_> = texts.iter().map(|text| whole_number(text)).collect();
        let texts: Vec<&str> = texts.iter().map(AsRef::as_ref).collect();
        let missing = match &options.unlabelled {
            Some(markers) => markers
                .iter()
                .map(|marker| whole_number(marker).into_owned())
                .collect(),
            None if self.written_by_colabel() => Vec::new(),
            None => self.infer_missing_marker(&texts)?.into_iter().collect(),
        };
        let is_machine = |row: usize| {
            self.origins
                .as_ref()
                .is_some_and(|origins| !origins[row].eq_ignore_ascii_case("given"))
        };
        let unconfirmed = (0..texts.len())
            .filter(|&row| is_machine(row) && !texts[row].is_empty())
            .count();
        let given = |(row, &text): (usize, &&str)| {
            (!text.is_empty() && !missing.iter().any(|marker| marker == text) && !is_machine(row))
                .then(|| text.to_owned())
        };
        let labels = texts.iter().enumerate().map(given).collect();
        if unconfirmed > 0 {
            let count = counted(unconfirmed, "machine label");
            self.notes.push(format!(
                "{count} not used; to confirm or correct one, set its origin to \"given\""
            ));
        }
        Ok(labels)
    }

    /// `NA` or `-1` means "unlabelled" where it is plainly the file's way to say so. It may also be a class.
    fn infer_missing_marker(&mut self, texts: &[&str]) -> Reading<Option<String>> {
        let is_marker = |text: &str| text == "-1" || is_missing_marker(text);
        let Some(row) = texts.iter().position(|text| is_marker(text)) else {
            return Ok(None);
        };
        let marker = texts[row];
        let others: HashSet<&str> = texts
            .iter()
            .copied()
            .filter(|&text| text != marker)
            .collect();
        let count = texts.iter().filter(|&&text| text == marker).count();
        let is_a_sign = marker == "-1"
            && !others.is_empty()
            && others.iter().all(|text| ["0", "1", "+1"].contains(text));
        let may_be_a_class = is_a_sign || marker.eq_ignore_ascii_case("none");
        if 2 * count <= texts.len()
            || may_be_a_class
            || others.iter().any(|text| text.is_empty() || is_marker(text))
        {
            return Err(format!(
                "{}, label column: {} could be a class or mean \"unlabelled\"; pass `unlabelled={marker}` if it \
                 means unlabelled, or `unlabelled=''` if it is a class",
                self.place(row),
                quoted(marker),
            ));
        }
        self.notes.push(format!(
            "the label {} is read as unlabelled ({})",
            quoted(marker),
            counted(count, "row")
        ));
        Ok(Some(marker.to_owned()))
    }
}

impl Dataset {
    /// Applies a labels file. With `may_name_rows`, the rows have no ids yet, and the file may give them.
    pub(super) fn apply(
        &mut self,
        table: &mut Table,
        may_name_rows: bool,
        options: &ReadOptions,
    ) -> Reading<()> {
        let gives_only_ids = may_name_rows && table.heading.len() == 1 && table.ids.is_some();
        if table.labels.is_none() && table.groups.is_none() && !gives_only_ids {
            return Err(format!(
                "there is no label column among {}; add the header id,label or pass `label_column`",
                some_of(&table.heading, 8)
            ));
        }
        table.check_ids()?;
        let known_columns = [&table.ids, &table.labels, &table.groups]
            .into_iter()
            .flatten()
            .count();
        if (table.ids.is_none() || table.ids_are_index) && table.heading.len() > known_columns {
            return Err(format!(
                "there is no id column among {}; name it with `id_column`",
                some_of(&table.heading, 8)
            ));
        }
        let labels = table.given_labels(options)?;
        let rows = self.line_up(table, &labels, may_name_rows, options)?;
        for (&row, label) in rows.iter().zip(labels).filter(|(_, label)| label.is_some()) {
            self.labels[row] = label;
            self.reviewed.extend(table.is_review().then_some(row));
        }
        if let Some(groups) = table.given_groups() {
            let all = self
                .groups
                .get_or_insert_with(|| vec![String::new(); self.ids.len()]);
            rows.iter()
                .zip(groups)
                .filter(|(_, group)| !group.is_empty())
                .for_each(|(&row, group)| all[row] = group);
        }
        Ok(())
    }

    /// The row that each line of `table` is about.
    fn line_up(
        &mut self,
        table: &mut Table,
        labels: &[Option<String>],
        may_name_rows: bool,
        options: &ReadOptions,
    ) -> Reading<Vec<usize>> {
        let lines = labels.len();
        let total = self.rows();
        let miscount = format!(
            "it has {} for {}",
            counted(lines, "line"),
            counted(total, "row")
        );
        let Some(ids) = table.ids.take() else {
            let no_ids =
                format!("{miscount} (blank lines aside), and no id column to say which is which");
            return if lines == total {
                Ok((0..total).collect())
            } else {
                Err(no_ids)
            };
        };
        let is_in_doubt = may_name_rows && options.line_up.is_none() && !table.written_by_colabel();
        if may_name_rows
            && lines == total
            && !table.is_review()
            && options.line_up != Some(LineUp::Number)
        {
            let numbers: Option<Vec<usize>> = ids
                .iter()
                .map(|id| id.parse().ok().filter(|&n| n <= total))
                .collect();
            if is_in_doubt && numbers.is_some_and(|numbers| !numbers.is_sorted()) {
                return Err("its ids are the row numbers in another order; pass `line_up=order` if the matrix is in \
                    the file's order, or `line_up=number` if each id is its row's number from 0"
                    .into());
            }
            self.ids = ids;
            return Ok((0..total).collect());
        }
        // A file that lists unlabelled rows too was meant to list them all.
        if is_in_doubt && (lines > total || (labels.contains(&None) && 2 * lines > total)) {
            return Err(format!(
                "{miscount}; list every row in order, or only the labelled rows by number"
            ));
        }
        if is_in_doubt
            && table.ids_are_index
            && ids
                .iter()
                .all(|id| id != "0" && id.parse::<usize>().is_ok())
        {
            return Err(
                "its index could count from 0, as in pandas, or from 1, as in R; give row numbers from 0, and \
                pass `line_up=number` or call the column id"
                    .into(),
            );
        }
        let row_of: HashMap<&str, usize> = self.ids.iter().map(String::as_str).zip(0..).collect();
        let missing = |line: usize, id: &str| {
            let advice = match self
                .ids
                .iter()
                .find(|other| other.trim_start_matches('0') == id)
            {
                Some(padded) => format!(
                    "; did {} lose its zeros when the file was saved?",
                    quoted(padded)
                ),
                None if may_name_rows => {
                    format!(" ({miscount}, so its ids must be row numbers from 0)")
                }
                None => String::new(),
            };
            format!(
                "{}: no row has the id {}{advice}",
                table.place(line),
                quoted(id)
            )
        };
        let find = |id: &str| {
            row_of
                .get(id)
                .or(row_of.get(whole_number(id).as_ref()))
                .copied()
        };
        ids.iter()
            .enumerate()
            .map(|(line, id)| find(id).ok_or_else(|| missing(line, id)))
            .collect()
    }
}
