//! What each column of a table is for, judged by its name and by what it holds.

use std::collections::HashSet;

use super::numbers::value_of;
use crate::data::files::fault::Reading;
use crate::data::files::options::ReadOptions;
use crate::names::Key;
use crate::text::{quoted, some_of};

/// A file is read either for its rows, or only for what it says about rows.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::data::files) enum Wanted {
    Data,
    Labels,
}

/// How a table is to be read.
#[derive(Clone, Copy)]
pub(in crate::data::files) struct Request<'a> {
    pub options: &'a ReadOptions,
    pub wanted: Wanted,
}

/// What a column holds, as far as its type or its first cells show.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Holds {
    Numbers,
    /// Text, which may yet prove to be numbers.
    Text,
    /// Lists of about this many numbers.
    Lists(usize),
    /// Values that can only be shown, such as dates and the codes of classes.
    Description,
    /// Values that cannot even be shown, such as the bytes of pictures.
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    Id,
    Label,
    Group,
    /// pandas' index or R's row names: the id if there is no other, and never a feature.
    Index,
    Ignored,
    /// A feature, if it proves to hold numbers.
    Feature,
    /// All the features, as one list.
    List,
    /// No feature, but shown with its row.
    Detail,
}

/// A table's columns.
pub(super) struct Header {
    pub names: Vec<String>,
    pub roles: Vec<Role>,
}

fn is_index(key: &str) -> bool {
    key.starts_with("unnamed:")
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
        // The columns of a table without a header go by their numbers, which any cell may equal.
        if value_of(field).is_some() {
            return false;
        }
        let key = Key::of(field);
        self.named_roles().iter().any(|(_, chosen, usual)| {
            key.as_str() == *usual || chosen.is_some_and(|c| Key::of(c) == key)
        })
    }

    pub(super) fn keeps(&self, name: &str) -> bool {
        let key = Key::of(name);
        self.model_columns.contains(key.as_str())
            || self.keep.iter().any(|kept| Key::of(kept) == key)
    }
}

impl Header {
    /// A chosen name wins over the usual one, which still serves in files that lack it, such as `review.csv`.
    pub(crate) fn new(names: Vec<String>, options: &ReadOptions) -> Reading<Self> {
        let keys: Vec<Key> = names.iter().map(|name| Key::of(name)).collect();
        let mut seen = HashSet::new();
        if let Some(twice) = keys
            .iter()
            .position(|key| !key.as_str().is_empty() && !seen.insert(key))
        {
            return Err(format!(
                "two columns are named {}; rename one",
                quoted(&names[twice])
            )
            .into());
        }
        let find = |name: &str| keys.iter().position(|key| *key == Key::of(name));
        // An index has no heading. Any columns before it are a margin.
        let first_named = keys
            .iter()
            .position(|key| !key.as_str().is_empty())
            .unwrap_or(1);
        let index_or_feature = |(i, key): (usize, &Key)| {
            if (i + 1 == first_named || is_index(key.as_str())) && !options.keeps(key.as_str()) {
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

    pub(super) fn all(&self, role: Role) -> Vec<usize> {
        (0..self.roles.len())
            .filter(|&column| self.roles[column] == role)
            .collect()
    }

    /// The list column that is the features, if there is one.
    fn list(&self, holds: &[Holds], options: &ReadOptions) -> Reading<Option<usize>> {
        let candidates = self.all(Role::Feature);
        let name = |column: usize| quoted(&self.names[column]);
        let length = |&column: &usize| match holds[column] {
            Holds::Lists(length) => Some((column, length)),
            _ => None,
        };
        let lists: Vec<(usize, usize)> = candidates.iter().filter_map(length).collect();
        if let Some(&(kept, _)) = lists
            .iter()
            .find(|(column, _)| options.keeps(&self.names[*column]))
        {
            return Ok(Some(kept));
        }
        let numbers = candidates
            .iter()
            .filter(|&&column| holds[column] == Holds::Numbers)
            .count();
        match lists[..] {
            [] => Ok(None),
            [(list, length)] if length > numbers => Ok(Some(list)),
            [(list, _)] => Err(format!(
                "the features could be the list column {}, or the {numbers} columns of numbers; `keep` or `ignore` the list",
                name(list)
            )
            .into()),
            [(one, _), (other, _), ..] => {
                Err(format!("{} and {} are both lists of numbers; `keep` the one that is the features", name(one), name(other)).into())
            }
        }
    }

    /// Settles which columns may be features, given what each `holds`, and returns a note on the others.
    pub(super) fn choose_features(
        &mut self,
        holds: &[Holds],
        request: Request,
    ) -> Reading<Option<String>> {
        let candidates = self.all(Role::Feature);
        if request.wanted == Wanted::Labels {
            candidates
                .iter()
                .for_each(|&column| self.roles[column] = Role::Ignored);
            return Ok(None);
        }
        let list = self.list(holds, request.options)?;
        let mut others = Vec::new();
        for &column in &candidates {
            self.roles[column] = match holds[column] {
                _ if list == Some(column) => Role::List,
                Holds::Numbers | Holds::Text if list.is_none() => continue,
                Holds::Numbers | Holds::Text | Holds::Description => Role::Detail,
                Holds::Lists(_) | Holds::Other => Role::Ignored,
            };
            others.push(quoted(&self.names[column]));
        }
        Ok(match list {
            Some(list) if candidates.len() > 1 => Some(format!(
                "the features are the list column {}; no other column is one",
                quoted(&self.names[list])
            )),
            None if !others.is_empty() => Some(format!(
                "no features, as they hold no measurements: {}",
                some_of(&others, 8)
            )),
            _ => None,
        })
    }
}

/// Refuses a column flag that names no column of any file read: a typing slip would otherwise pass unseen.
pub(in crate::data::files) fn check_chosen_names(
    options: &ReadOptions,
    seen: &[String],
) -> Reading<()> {
    let keys: HashSet<Key> = seen.iter().map(|name| Key::of(name)).collect();
    for (_, chosen, usual) in options.named_roles() {
        if let Some(name) = chosen.filter(|name| !keys.contains(&Key::of(name))) {
            return Err(format!(
                "`{usual}_column` {}: there is no such column among {}",
                quoted(name),
                some_of(seen, 8)
            )
            .into());
        }
    }
    check_nearly_named("ignore", &options.ignore, seen)?;
    check_nearly_named("keep", &options.keep, seen)
}

/// One of two sites' files may well lack a column that a `setting` lists, so only a name that is nearly there is refused.
fn check_nearly_named(setting: &str, listed: &[String], seen: &[String]) -> Reading<()> {
    let listed_keys: HashSet<Key> = listed.iter().map(|name| Key::of(name)).collect();
    for name in listed {
        let key = Key::of(name);
        let distance =
            |other: &&String| strsim::osa_distance(Key::of(other).as_str(), key.as_str());
        if seen.iter().any(|other| Key::of(other) == key) {
            continue;
        }
        let others = seen
            .iter()
            .filter(|other| !listed_keys.contains(&Key::of(other)));
        if let Some(close) = others
            .min_by_key(distance)
            .filter(|closest| distance(closest) <= 2)
        {
            return Err(format!(
                "`{setting}` {}: there is no such column; is it {}?",
                quoted(name),
                quoted(close)
            )
            .into());
        }
    }
    Ok(())
}
