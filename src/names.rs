//! Class names as two organisations write them.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

use crate::text::printable;

/// The label of a row that belongs to no class of interest.
pub(crate) const UNKNOWN: &str = "unknown";

/// Ends a name whose letter case and digits all count, as they do at a site that has both `a` and `A`. It is invisible.
const EXACT: char = '\u{2063}';

/// `name`, marked so that it matches only the same spelling.
pub(crate) fn exactly(name: &str) -> String {
    format!("{name}{EXACT}")
}

/// `name` without that mark.
pub(crate) fn unmarked(name: &str) -> &str {
    name.strip_suffix(EXACT).unwrap_or(name)
}

/// What a row or a cell is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Label {
    /// The class at this position in a list of classes.
    Class(usize),
    /// No class of interest.
    Unknown,
}

impl Label {
    /// The class, unless this is the unknown label.
    pub fn class(self) -> Option<usize> {
        match self {
            Self::Class(class) => Some(class),
            Self::Unknown => None,
        }
    }

    /// How it is written, among `classes` with these names.
    pub fn name(self, classes: &[String]) -> &str {
        self.class().map_or(UNKNOWN, |class| &classes[class])
    }

    /// The same label, where each class has the number that `new` gives it.
    pub(crate) fn renumbered(self, new: impl FnOnce(usize) -> usize) -> Self {
        self.class().map_or(self, |class| Self::Class(new(class)))
    }

    /// Its column in a table of scores for `classes` classes and then the unknown label.
    pub(crate) fn column(self, classes: usize) -> usize {
        self.class().unwrap_or(classes)
    }

    /// Undoes [`Label::column`].
    pub(crate) fn from_column(column: usize, classes: usize) -> Self {
        if column < classes {
            Self::Class(column)
        } else {
            Self::Unknown
        }
    }
}

/// A name without its letter case, spacing and Unicode form. Names with equal keys are one class.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct Key(String);

impl Key {
    /// The key of `name`.
    pub(crate) fn of(name: &str) -> Self {
        let is_spacing = |c: &char| c.is_whitespace() || matches!(c, '\u{200b}' | '\u{feff}');
        if name.ends_with(EXACT) {
            return Self(printable(
                &name.nfc().filter(|c| !is_spacing(c)).collect::<String>(),
            ));
        }
        // That is nearly every name, and tables can have tens of thousands.
        if name.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Self(whole_number(name).to_ascii_lowercase());
        }
        let folded =
            caseless::default_case_fold_str(&whole_number(name.trim()).nfkc().collect::<String>());
        Self(printable(
            &folded.nfkc().filter(|c| !is_spacing(c)).collect::<String>(),
        ))
    }

    /// Whether this names the unknown class.
    pub(crate) fn is_unknown(&self) -> bool {
        self.0 == UNKNOWN
    }

    /// Whether it is that of a name that was marked [`exactly`].
    pub(crate) fn is_exact(&self) -> bool {
        self.0.ends_with(EXACT)
    }

    /// The key as text.
    pub(crate) fn as_str(&self) -> &str {
        &self.0
    }

    /// Whether two different names look like one: they differ only in punctuation, or by a slip in a long word.
    pub(crate) fn nearly(&self, other: &Self) -> bool {
        let only = |key: &Self, keep: fn(char) -> bool| {
            key.0.chars().filter(|&c| keep(c)).collect::<String>()
        };
        let a = only(self, char::is_alphanumeric);
        let b = only(other, char::is_alphanumeric);
        // Numbered names such as class-11 and class-12 are meant to differ.
        let is_slip = || {
            a.len().min(b.len()) >= 4
                && only(self, char::is_numeric) == only(other, char::is_numeric)
                && (strsim::osa_distance(&a, &b) == 1
                    && (a.len().min(b.len()) >= 6 || a.len() != b.len()))
        };
        self != other && ((a == b && !a.is_empty()) || is_slip())
    }
}

/// `3` for `3.0`, `3,0` or `3.0e+00`, as pandas and NumPy write whole numbers. Other text is unchanged.
pub(crate) fn whole_number(text: &str) -> Cow<'_, str> {
    let all =
        |part: &str, test: fn(&u8) -> bool| !part.is_empty() && part.as_bytes().iter().all(test);
    let Some((whole, fraction)) = text.split_once(['.', ',']) else {
        return text.into();
    };
    if !all(whole.strip_prefix('-').unwrap_or(whole), u8::is_ascii_digit) {
        return text.into();
    }
    match text.parse::<f64>() {
        Ok(value) if fraction.contains("e+") && value.fract() == 0.0 && value.abs() < 1e15 => {
            value.to_string().into()
        }
        _ if all(fraction, |&digit| digit == b'0') => whole.into(),
        _ => text.into(),
    }
}

/// A sort key that puts `f2` before `f10`.
pub(crate) fn natural_order(name: &str) -> Vec<(usize, String)> {
    let runs = name
        .as_bytes()
        .chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
    let keyed = runs.map(|run| {
        (
            if run[0].is_ascii_digit() {
                run.len()
            } else {
                usize::MAX
            },
            run,
        )
    });
    keyed
        .map(|(digits, run)| (digits, String::from_utf8_lossy(run).into_owned()))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn case_spacing_and_unicode_form_do_not_matter() {
        for (a, b) in [
            ("T Cell", " t  cell"),
            ("Café", "CAFE\u{301}"),
            ("Straße", "STRASSE"),
            ("3", "3.0"),
            ("3", "3.000"),
            ("12", "1.200000e+01"),
            ("ｂｕｓ", "bus"),
        ] {
            assert_eq!(Key::of(a), Key::of(b));
        }
        for (a, b) in [("007", "7"), ("1.1", "1.10"), ("back_pack", "backpack")] {
            assert_ne!(Key::of(a), Key::of(b));
        }
    }

    #[test]
    fn near_misses_are_found_and_numbered_names_are_not() {
        let nearly = |a, b| Key::of(a).nearly(&Key::of(b));
        assert!(
            nearly("back_pack", "backpack")
                && nearly("monitor", "monitors")
                && nearly("keyboard", "keybaord")
        );
        assert!(
            !nearly("class-11", "class-12") && !nearly("cat", "car") && !nearly("mouse", "house")
        );
    }
}
