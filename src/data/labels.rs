//! Label columns and label files, and how they line up with the rows.

use std::collections::{HashMap, HashSet};

use super::table::Table;
use super::{Dataset, ReadOptions};
use crate::names::{Key, whole_number};
use crate::text::{counted, quoted, some_of};

type Reading<T> = Result<T, String>;

/// How R, pandas, SQL and spreadsheets write a missing value.
pub(super) fn is_missing_marker(text: &str) -> bool {
    ["na", "n/a", "#n/a", "<na>", "nan", "null", "none", "?", "-"]
        .iter()
        .any(|marker| text.eq_ignore_ascii_case(marker))
}

impl Table {
    fn is_review(&self) -> bool {
        self.heading.iter().any(|name| Key::of(name).as_str() == "suggested")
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
                return Err(format!("duplicate id {} on {} and {}", quoted(id), self.place(earlier), self.place(row)));
            }
        }
        Ok(())
    }

    /// The label that a person gave each row.
    pub(super) fn given_labels(&mut self, options: &ReadOptions) -> Reading<Vec<Option<String>>> {
        let Some(texts) = self.labels.take() else { return Ok(vec![None; self.places.len()]) };
        let texts: Vec<&str> = texts.iter().map(|text| whole_number(text)).collect();
        let missing = match &options.unlabelled {
            Some(markers) => markers.iter().map(|marker| whole_number(marker).to_owned()).collect(),
            None if self.written_by_colabel() => Vec::new(),
            None => self.infer_missing_marker(&texts)?.into_iter().collect(),
        };
        let is_machine =
            |row: usize| self.origins.as_ref().is_some_and(|origins| !origins[row].eq_ignore_ascii_case("given"));
        let unconfirmed = (0..texts.len()).filter(|&row| is_machine(row) && !texts[row].is_empty()).count();
        let given = |(row, &text): (usize, &&str)| {
            (!text.is_empty() && !missing.iter().any(|marker| marker == text) && !is_machine(row))
                .then(|| text.to_owned())
        };
        let labels = texts.iter().enumerate().map(given).collect();
        if unconfirmed > 0 {
            let count = counted(unconfirmed, "machine label");
            self.notes.push(format!("{count} not used; to confirm or correct one, set its origin to \"given\""));
        }
        Ok(labels)
    }

    /// `NA` or `-1` means "unlabelled" where it is plainly the file's way to say so. It may also be a class.
    fn infer_missing_marker(&mut self, texts: &[&str]) -> Reading<Option<String>> {
        let is_marker = |text: &str| text == "-1" || is_missing_marker(text);
        let Some(row) = texts.iter().position(|text| is_marker(text)) else { return Ok(None) };
        let marker = texts[row];
        let others: HashSet<&str> = texts.iter().copied().filter(|&text| text != marker).collect();
        let count = texts.iter().filter(|&&text| text == marker).count();
        let is_a_sign =
            marker == "-1" && !others.is_empty() && others.iter().all(|text| ["0", "1", "+1"].contains(text));
        let may_be_a_class = is_a_sign || marker.eq_ignore_ascii_case("none");
        if 2 * count <= texts.len() || may_be_a_class || others.iter().any(|text| text.is_empty() || is_marker(text)) {
            return Err(format!(
                "{}, label column: {} could be a class or mean \"unlabelled\"; pass --unlabelled={marker} if it \
                 means unlabelled, or --unlabelled='' if it is a class",
                self.place(row),
                quoted(marker),
            ));
        }
        self.notes.push(format!("the label {} is read as unlabelled ({})", quoted(marker), counted(count, "row")));
        Ok(Some(marker.to_owned()))
    }
}

impl Dataset {
    /// Applies a labels file. With `may_name_rows`, one that has a line for every row gives the ids.
    pub(super) fn apply(&mut self, table: &mut Table, may_name_rows: bool, options: &ReadOptions) -> Reading<()> {
        if table.labels.is_none()
            && table.groups.is_none()
            && !(may_name_rows && table.heading.len() == 1 && table.ids.is_some())
        {
            return Err(format!(
                "there is no label column among {}; add the header id,label or pass --label-column",
                some_of(&table.heading, 8)
            ));
        }
        table.check_ids()?;
        let known_columns = usize::from(table.labels.is_some()) + usize::from(table.groups.is_some());
        let labels = table.given_labels(options)?;
        let (lines, total) = (labels.len(), self.rows());
        let miscount = format!("it has {} for {}", counted(lines, "line"), counted(total, "row"));
        let rows: Vec<usize> = match table.ids.take() {
            Some(ids) if may_name_rows && lines == total && !table.is_review() => {
                let numbers: Option<Vec<usize>> = ids.iter().map(|id| id.parse().ok().filter(|&n| n < total)).collect();
                if numbers.is_some_and(|numbers| !numbers.is_sorted()) {
                    let note = "its ids are row numbers out of order; the file's order, not its ids, places each label";
                    table.notes.push(note.into());
                }
                self.ids = ids;
                (0..total).collect()
            }
            Some(ids) => {
                // A file that lists unlabelled rows too was meant to list them all.
                let lists_all = labels.iter().any(Option::is_none);
                if may_name_rows && !table.written_by_colabel() && (lines > total || (lists_all && 2 * lines > total)) {
                    return Err(format!("{miscount}; list every row in order, or only the labelled rows by number"));
                }
                let advice = if may_name_rows {
                    format!(" ({miscount}, so its ids must be row numbers from 0)")
                } else {
                    String::new()
                };
                let row_of: HashMap<&str, usize> = self.ids.iter().map(String::as_str).zip(0..).collect();
                let find = |(line, id): (usize, &String)| {
                    let row = row_of.get(id.as_str()).or(row_of.get(whole_number(id)));
                    row.copied()
                        .ok_or_else(|| format!("{}: no row has the id {}{advice}", table.place(line), quoted(id)))
                };
                ids.iter().enumerate().map(find).collect::<Reading<_>>()?
            }
            None if table.heading.len() > known_columns => {
                return Err(format!(
                    "there is no id column among {}; name it with --id-column",
                    some_of(&table.heading, 8)
                ));
            }
            None if lines == total => (0..total).collect(),
            None => return Err(format!("{miscount}, and no id column to say which is which")),
        };
        for (&row, label) in rows.iter().zip(labels).filter(|(_, label)| label.is_some()) {
            self.labels[row] = label;
            self.reviewed.extend(table.is_review().then_some(row));
        }
        if let Some(groups) = table.groups.take() {
            let all = self.groups.get_or_insert_with(|| vec![String::new(); total]);
            rows.iter().zip(groups).filter(|(_, group)| !group.is_empty()).for_each(|(&row, group)| all[row] = group);
        }
        Ok(())
    }
}
