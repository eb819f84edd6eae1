//! The ids, labels and groups that a table gives.

use std::collections::{BTreeMap, HashMap, HashSet};

use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_64;

use super::fault::Reading;
use super::options::ReadOptions;
use super::tables::{Annotations, is_missing_marker, is_placeholder};
use crate::data::dataset::Dataset;
use crate::data::details::TASK;
use crate::names::{Key, UNKNOWN, whole_number};
use crate::text::{counted, printable, quoted};
use crate::{Error, Result, limits};

fn is_list(text: &str) -> bool {
    text.starts_with('[') && text.ends_with(']') && text.contains(',')
}

/// Whether some tools write `text` for a row that has no label.
fn is_marker(text: &str) -> bool {
    text == "-1" || is_missing_marker(text)
}

impl Annotations {
    pub(super) fn is_review(&self) -> bool {
        self.heading
            .iter()
            .any(|name| Key::of(name).as_str() == "suggested")
    }

    pub(super) fn written_by_colabel(&self) -> bool {
        self.is_review() || self.origins.is_some()
    }

    /// For each row, the first that has its id. An empty id is refused.
    pub(super) fn first_rows(&self) -> Reading<Vec<usize>> {
        let Some(ids) = &self.ids else {
            return Ok((0..self.places.len()).collect());
        };
        if let Some(row) = ids.iter().position(String::is_empty) {
            return Err(format!("{} has no id", self.places.describe(row)).into());
        }
        // Sorting their hashes is the quickest way to see that all differ, as they nearly always do.
        let mut hashes: Vec<u64> = ids
            .par_iter()
            .with_min_len(TASK)
            .map(|id| xxh3_64(id.as_bytes()))
            .collect();
        hashes.par_sort_unstable();
        if hashes.windows(2).all(|pair| pair[0] != pair[1]) {
            return Ok((0..ids.len()).collect());
        }
        let mut first = HashMap::with_capacity(ids.len());
        Ok(ids
            .iter()
            .enumerate()
            .map(|(row, id)| *first.entry(id).or_insert(row))
            .collect())
    }

    /// Refuses an id that stands twice, given the [`Annotations::first_rows`].
    pub(super) fn check_unique(&self, first_rows: &[usize]) -> Reading<()> {
        let repeat = first_rows
            .iter()
            .enumerate()
            .find(|(row, first)| row != *first);
        let (Some((row, &first)), Some(ids)) = (repeat, &self.ids) else {
            return Ok(());
        };
        let index = if self.ids_are_index {
            "; the ids are the table's index, so reset it or add an id column"
        } else {
            ""
        };
        let [earlier, later] = [first, row].map(|row| self.places.describe(row));
        Err(format!(
            "duplicate id {} on {earlier} and {later}{index}",
            quoted(&ids[row])
        )
        .into())
    }

    /// Each row's group, which is empty where the file marks it as missing.
    pub(super) fn given_groups(&self) -> Option<Vec<String>> {
        let group = |text: &str| {
            if is_missing_marker(text) {
                String::new()
            } else {
                whole_number(text).into_owned()
            }
        };
        Some(self.groups.as_ref()?.iter().map(group).collect())
    }

    /// The label that a person gave each row.
    pub(super) fn given_labels(&mut self, options: &ReadOptions) -> Reading<Vec<Option<String>>> {
        let Some(column) = self.labels.take() else {
            return Ok(vec![None; self.places.len()]);
        };
        let mut texts: Vec<&str> = column.iter().collect();
        if let Some(row) = texts.iter().position(|text| text.contains('\n')) {
            return Err(format!(
                "{}: the label runs over several lines; is a quote left open?",
                self.places.describe(row)
            )
            .into());
        }
        if let Some(row) = texts.iter().position(|text| is_list(text)) {
            return Err(format!(
                "{}: the label {} is a list, and a row can have only one",
                self.places.describe(row),
                quoted(texts[row])
            )
            .into());
        }
        let wholes = self.whole_numbers(&texts);
        for text in texts.iter_mut().filter(|_| !wholes.is_empty()) {
            *text = wholes.get(*text).map_or(text, String::as_str);
        }
        let missing = self.missing_markers(&texts, options)?;
        let is_machine = |row: usize| {
            self.origins
                .as_ref()
                .is_some_and(|origins| !origins.get(row).eq_ignore_ascii_case("given"))
        };
        let unconfirmed = (0..texts.len())
            .filter(|&row| is_machine(row) && !texts[row].is_empty())
            .count();
        let given = |(row, &text): (usize, &&str)| {
            let is_missing =
                text.is_empty() || missing.iter().any(|marker| *marker == whole_number(text));
            (!is_missing && !is_machine(row)).then(|| text.to_owned())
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

    /// What `3.0` and the like stand for, if the labels are whole numbers that pandas or NumPy wrote as floats. Among codes
    /// such as `250.0`, `250.00` and `250.1`, each stays as it is.
    fn whole_numbers(&mut self, texts: &[&str]) -> BTreeMap<String, String> {
        let distinct: HashSet<&str> = texts
            .iter()
            .copied()
            .filter(|text| !text.is_empty())
            .collect();
        let is_fraction = |text: &&str| {
            text.contains(['.', ',']) && text.replace(',', ".").parse::<f64>().is_ok()
        };
        let fractions = distinct.iter().copied().filter(is_fraction);
        let wholes: BTreeMap<String, String> = fractions
            .map(|text| (text.to_owned(), whole_number(text).into_owned()))
            .collect();
        let values: HashSet<&String> = wholes.values().collect();
        if values.len() < wholes.len() || wholes.iter().any(|(text, whole)| text == whole) {
            return BTreeMap::new();
        }
        if let Some((text, whole)) = wholes.first_key_value() {
            self.notes.push(format!(
                "the labels that are numbers are all whole, so {} is read as {whole}",
                quoted(text)
            ));
        }
        wholes
    }

    /// The labels that mean "unlabelled".
    fn missing_markers(&mut self, texts: &[&str], options: &ReadOptions) -> Reading<Vec<String>> {
        let is_ours = self.written_by_colabel();
        Ok(match &options.unlabelled {
            // In a review, "unknown" is an answer, whatever it means in the user's own files.
            Some(markers) => {
                let markers = markers
                    .iter()
                    .filter(|&marker| !is_ours || marker != UNKNOWN);
                markers
                    .map(|marker| whole_number(marker).into_owned())
                    .collect()
            }
            // There a doubtful marker is a class, as colabel offered it as one.
            None if is_ours => self
                .infer_missing_marker(texts)
                .ok()
                .flatten()
                .into_iter()
                .collect(),
            None => self.infer_missing_marker(texts)?.into_iter().collect(),
        })
    }

    /// `NA` or `-1` means "unlabelled" where it is plainly the file's way to say so. It may also be a class.
    fn infer_missing_marker(&mut self, texts: &[&str]) -> Reading<Option<String>> {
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
                self.places.describe(row),
                quoted(marker),
            ).into());
        }
        self.notes.push(format!(
            "the label {} is read as unlabelled ({})",
            quoted(marker),
            counted(count, "row")
        ));
        Ok(Some(marker.to_owned()))
    }
}

/// Refuses a name for a new class that a labels file would not give back as it is.
pub(crate) fn check_class_name(name: &str, options: &ReadOptions) -> Result<()> {
    limits::at_most(name.len(), limits::NAME_BYTES, "bytes in a label")?;
    let means_unlabelled = match &options.unlabelled {
        Some(markers) => markers
            .iter()
            .any(|marker| whole_number(marker) == whole_number(name)),
        None => is_marker(name),
    };
    let cause = if Key::of(name).as_str().is_empty() {
        "it has no visible characters"
    } else if printable(name) != name || name.trim() != name {
        "it has a control character, or a space at one end"
    } else if is_list(name) {
        "it looks like a list, and a row can have only one"
    } else if means_unlabelled {
        "in a file it would mean \"unlabelled\""
    } else {
        return Ok(());
    };
    Err(Error::Input(format!(
        "{} cannot be a label, as {cause}",
        quoted(name)
    )))
}

impl Dataset {
    /// Where no row is left to label, a label such as `Unknown` or `unassigned` most likely stands for "unlabelled".
    pub(super) fn check_placeholders(&mut self, options: &ReadOptions) -> Reading<()> {
        if options.unlabelled.is_some() || options.fully_labelled || self.labels.contains(&None) {
            return Ok(());
        }
        let mut counts = BTreeMap::<&str, usize>::new();
        self.labels
            .iter()
            .flatten()
            .for_each(|label| *counts.entry(label).or_default() += 1);
        let placeholders = counts
            .into_iter()
            .filter(|(label, _)| is_placeholder(label));
        let Some((label, count)) =
            placeholders.max_by_key(|&(label, count)| (label != UNKNOWN, count))
        else {
            return Ok(());
        };
        let finding = format!(
            "every row has a label, and {} is that of {}",
            quoted(label),
            counted(count, "row")
        );
        // That is colabel's own word, and a site that only teaches may well have some such rows.
        if label == UNKNOWN && 2 * count <= self.rows() {
            self.notes.push(format!(
                "{finding}; if those are still to be labelled, pass `unlabelled={UNKNOWN}`"
            ));
            return Ok(());
        }
        Err(format!(
            "{finding}, which could be a class or mean \"unlabelled\"; pass `unlabelled={}` if it means unlabelled, or \
             `unlabelled=''` if it is a class",
            quoted(label)
        )
        .into())
    }
}
