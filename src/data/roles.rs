//! What each column of a table is for, judged by its name.

use std::collections::HashSet;

use super::ReadOptions;
use crate::names::Key;
use crate::text::{quoted, some_of};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    Id,
    Label,
    Group,
    /// pandas' index or R's row names: the id if there is no other, and never a feature.
    Index,
    Ignored,
    Feature,
}

/// A table's columns.
pub(super) struct Header {
    pub names: Vec<String>,
    pub roles: Vec<Role>,
}

fn is_index(position: usize, key: &str) -> bool {
    (key.is_empty() && position == 0)
        || key.starts_with("unnamed:")
        || key.starts_with("__index_level_")
        || ["...1", "row.names", "rownames", "index", "level_0"].contains(&key)
}

impl ReadOptions {
    fn named_roles(&self) -> [(Role, Option<&str>, &'static str); 3] {
        [
            (Role::Id, self.id_column.as_deref(), "id"),
            (Role::Label, self.label_column.as_deref(), "label"),
            (Role::Group, self.group_column.as_deref(), "group"),
        ]
    }

    /// Whether a line that holds `field` is likely to be the header.
    pub(super) fn names_a_column(&self, field: &str) -> bool {
        let key = Key::of(field);
        self.named_roles().iter().any(|(_, chosen, usual)| {
            key.as_str() == *usual || chosen.is_some_and(|c| Key::of(c) == key)
        })
    }
}

impl Header {
    /// A chosen name wins over the usual one, which still serves in files that lack it, such as `review.csv`.
    pub(crate) fn new(names: Vec<String>, options: &ReadOptions) -> Result<Self, String> {
        let keys: Vec<Key> = names.iter().map(|name| Key::of(name)).collect();
        let mut seen = HashSet::new();
        if let Some(twice) = keys
            .iter()
            .position(|key| !key.as_str().is_empty() && !seen.insert(key))
        {
            return Err(format!(
                "two columns are named {}; rename one",
                quoted(&names[twice])
            ));
        }
        let find = |name: &str| keys.iter().position(|key| *key == Key::of(name));
        let index_or_feature = |(i, key): (usize, &Key)| {
            if is_index(i, key.as_str()) {
                Role::Index
            } else {
                Role::Feature
            }
        };
        let mut roles: Vec<Role> = keys.iter().enumerate().map(index_or_feature).collect();
        for (_, _, usual) in options.named_roles() {
            find(usual)
                .into_iter()
                .for_each(|column| roles[column] = Role::Ignored);
        }
        let ignored: Vec<usize> = options
            .ignore
            .iter()
            .filter_map(|name| find(name))
            .collect();
        ignored
            .iter()
            .for_each(|&column| roles[column] = Role::Ignored);
        for (role, chosen, usual) in options.named_roles() {
            if let Some(column) = chosen
                .and_then(find)
                .or(find(usual).filter(|column| !ignored.contains(column)))
            {
                roles[column] = role;
            }
        }
        Ok(Self { names, roles })
    }

    pub(crate) fn column(&self, role: Role) -> Option<usize> {
        self.roles.iter().position(|&r| r == role)
    }

    pub(crate) fn named(&self, name: &str) -> Option<usize> {
        self.names
            .iter()
            .position(|candidate| Key::of(candidate) == Key::of(name))
    }

    pub(crate) fn id_column(&self) -> Option<usize> {
        self.column(Role::Id).or(self.column(Role::Index))
    }

    pub(crate) fn features(&self) -> Vec<usize> {
        (0..self.roles.len())
            .filter(|&column| self.roles[column] == Role::Feature)
            .collect()
    }
}

/// Refuses a column flag that names no column of any file read: a typing slip would otherwise pass unseen.
pub(super) fn check_chosen_names(options: &ReadOptions, seen: &[String]) -> Result<(), String> {
    let keys: HashSet<Key> = seen.iter().map(|name| Key::of(name)).collect();
    for (_, chosen, usual) in options.named_roles() {
        if let Some(name) = chosen.filter(|name| !keys.contains(&Key::of(name))) {
            return Err(format!(
                "`{usual}_column` {}: there is no such column among {}",
                quoted(name),
                some_of(seen, 8)
            ));
        }
    }
    // One of two sites' files may well lack a column to ignore, so only a name that is nearly there is refused.
    let ignored: HashSet<Key> = options.ignore.iter().map(|name| Key::of(name)).collect();
    for name in options
        .ignore
        .iter()
        .filter(|name| !keys.contains(&Key::of(name)))
    {
        let distance =
            |other: &&String| strsim::osa_distance(Key::of(other).as_str(), Key::of(name).as_str());
        let closest = seen
            .iter()
            .filter(|other| !ignored.contains(&Key::of(other)))
            .min_by_key(distance);
        if let Some(close) = closest.filter(|closest| distance(closest) <= 2) {
            return Err(format!(
                "`ignore` {}: there is no such column; is it {}?",
                quoted(name),
                quoted(close)
            ));
        }
    }
    Ok(())
}
