//! Columns of text that stay with their rows.

use rayon::prelude::*;

/// The fewest texts that are worth a thread.
pub(super) const TASK: usize = 1 << 14;
/// Enough of a text to judge its row by, in bytes.
const SHOWN: usize = 600;

/// Many short texts in one allocation.
#[derive(Clone, Debug, Default)]
pub struct Texts {
    joined: String,
    ends: Vec<usize>,
}

impl Texts {
    pub(super) fn len(&self) -> usize {
        self.ends.len()
    }

    /// Adds one.
    pub fn push(&mut self, text: &str) {
        self.joined.push_str(text);
        self.ends.push(self.joined.len());
    }

    /// Adds as much of `text` as a review shows.
    pub(super) fn push_start(&mut self, text: &str) {
        if text.len() <= SHOWN {
            return self.push(text);
        }
        self.joined
            .push_str(&text[..text.floor_char_boundary(SHOWN)]);
        self.push("…");
    }

    /// Adds `text` until there are `count`.
    pub(super) fn pad(&mut self, count: usize, text: &str) {
        (self.len()..count).for_each(|_| self.push(text));
    }

    pub(super) fn get(&self, place: usize) -> &str {
        let start = place.checked_sub(1).map_or(0, |before| self.ends[before]);
        &self.joined[start..self.ends[place]]
    }

    pub(super) fn iter(&self) -> impl ExactSizeIterator<Item = &str> + Clone {
        (0..self.len()).map(|place| self.get(place))
    }

    pub(super) fn to_strings(&self) -> Vec<String> {
        (0..self.len())
            .into_par_iter()
            .with_min_len(TASK)
            .map(|place| self.get(place).to_owned())
            .collect()
    }

    pub(super) fn remove(&mut self, place: usize) {
        let length = self.get(place).len();
        let end = self.ends.remove(place);
        self.joined.replace_range(end - length..end, "");
        self.ends[place..].iter_mut().for_each(|end| *end -= length);
    }
}

/// A column that is no feature. It has no say in any label, and is never sent.
#[derive(Clone, Debug)]
pub struct Detail {
    /// Its name in the file.
    pub name: String,
    pub(super) texts: Texts,
}

impl Detail {
    /// What it holds for `row`. A long text is cut short.
    pub fn text(&self, row: usize) -> &str {
        if row < self.texts.len() {
            self.texts.get(row)
        } else {
            ""
        }
    }
}
