//! Keeps users' and peers' text as text in a terminal, a spreadsheet or a path.

use std::borrow::Cow;
use std::path::{Component, Path};

fn is_invisible_command(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{2028}' | '\u{2029}')
}

/// Spells out control characters and direction overrides, so that `text` is safe on one line.
pub(crate) fn printable(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for c in text.chars() {
        if is_invisible_command(c) {
            safe.extend(c.escape_default())
        } else {
            safe.push(c)
        }
    }
    safe
}

/// `text` in quotes for a message: printable, and cut short if it is long.
pub(crate) fn quoted(text: &str) -> String {
    let shown: String = text.chars().take(80).collect();
    format!(
        "\"{}{}\"",
        printable(&shown),
        if shown.len() < text.len() { "…" } else { "" }
    )
}

/// The first few of `items`, and how many more there are.
pub(crate) fn some_of<T: AsRef<str>>(items: &[T], most: usize) -> String {
    let shown: Vec<String> = items
        .iter()
        .take(most)
        .map(|item| printable(item.as_ref()))
        .collect();
    match items.len() - shown.len() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// `count` and its noun, as in "1 row" or "3 rows".
pub(crate) fn counted(count: usize, noun: &str) -> String {
    let ending = if noun.ends_with('s') { "es" } else { "s" };
    format!("{count} {noun}{}", if count == 1 { "" } else { ending })
}

/// Whether joining `path` to a folder cannot lead out of it.
pub(crate) fn stays_inside(path: &Path) -> bool {
    path.components()
        .all(|part| matches!(part, Component::Normal(_)))
}

/// Whether a spreadsheet would run `text`, once any guarding apostrophes are gone.
fn is_formula(text: &str) -> bool {
    let bare = text.trim_start_matches('\'').trim_start_matches(' ');
    let is_negative_number = bare
        .strip_prefix('-')
        .is_some_and(|n| n.bytes().all(|b| b.is_ascii_digit() || b == b'.'));
    bare.starts_with(['=', '+', '-', '@', '\t', '\r', '\n']) && !is_negative_number
}

/// Puts an apostrophe before text that a spreadsheet would run as a formula.
pub(crate) fn to_spreadsheet(text: &str) -> Cow<'_, str> {
    match (
        is_formula(text),
        text.starts_with('\''),
        text.ends_with('\''),
    ) {
        // Text within apostrophes, such as '-1', is safe as it is.
        (false, ..) | (true, true, true) => text.into(),
        // The space keeps it from looking like such text.
        (true, false, true) => format!("' {text}").into(),
        (true, _, false) => format!("'{text}").into(),
    }
}

/// Undoes [`to_spreadsheet`].
pub(crate) fn from_spreadsheet(text: &str) -> &str {
    let guard = if text.ends_with('\'') { "' " } else { "'" };
    text.strip_prefix(guard)
        .filter(|rest| is_formula(rest))
        .unwrap_or(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn formulas_are_guarded_and_read_back() {
        assert_eq!(to_spreadsheet("=cmd()"), "'=cmd()");
        assert_eq!(to_spreadsheet("-1+2"), "'-1+2");
        assert_eq!(to_spreadsheet("-1"), "-1");
        assert_eq!(from_spreadsheet("'-1'"), "'-1'");
        for text in [
            "=cmd()", "'=cmd()", "''@x", "'tis", "+1", "-", "-1.5", "plain", "", "'-1'", "+5'",
        ] {
            assert_eq!(from_spreadsheet(&to_spreadsheet(text)), text);
        }
    }

    #[test]
    fn escapes_are_spelled_out() {
        assert_eq!(
            printable("a\u{1b}[2J\u{202e}é\n"),
            "a\\u{1b}[2J\\u{202e}é\\n"
        );
    }
}
