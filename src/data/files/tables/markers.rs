//! Words that stand for no value.

use crate::names::Key;

/// How R, pandas, SQL and spreadsheets write a missing value.
const MISSING: [&str; 13] = [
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
];

/// What tools that allow no empty label write in its place. Each can be a real class too.
const PLACEHOLDERS: &str = "unknown unassigned notassigned unannotated unclassified undetermined undefined missing todo tbd";

pub(in crate::data::files) fn is_missing_marker(text: &str) -> bool {
    MISSING
        .iter()
        .any(|marker| text.eq_ignore_ascii_case(marker))
}

pub(in crate::data::files) fn is_placeholder(label: &str) -> bool {
    let key = Key::of(label).as_str().replace(['_', '-'], "");
    PLACEHOLDERS.split(' ').any(|word| word == key)
}
