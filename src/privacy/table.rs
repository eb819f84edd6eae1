//! The cell table: all that a session knows of a site's data.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::Book;
use crate::data::{Scale, Schema, Transform};
use crate::math::{Matrix, vector};
use crate::names::{Key, Label};
use crate::{Error, Result};

/// Which of the ledger's cells make a table, and with what labels. The journal keeps it in the table's place.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Selection {
    /// The number of each book, with some of its cells.
    pub(super) cells: Vec<(u32, Vec<u32>)>,
    /// Past this many, the table has unions of them.
    pub(super) most_cells: u32,
    pub(super) labels: Vec<Option<Label>>,
    pub(super) classes: Vec<String>,
    pub(super) withheld: BTreeSet<Key>,
    pub(super) schema: Schema,
}

impl Selection {
    /// The number of each book that it draws on, with those cells.
    pub(crate) fn cells(&self) -> &[(u32, Vec<u32>)] {
        &self.cells
    }

    /// What the features are.
    pub(crate) fn schema(&self) -> &Schema {
        &self.schema
    }

    /// The same cells, for other features.
    pub(crate) fn on(&self, schema: &Schema) -> Self {
        Self {
            schema: schema.clone(),
            ..self.clone()
        }
    }

    /// Whether it keeps every class private that `other` does.
    pub(crate) fn is_as_private_as(&self, other: &Self) -> bool {
        self.withheld.is_superset(&other.withheld)
    }
}

/// Each cell's mean, size and label. Only books can make one.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct CellTable {
    pub(super) means: Matrix,
    pub(super) sizes: Vec<u32>,
    pub(super) labels: Vec<Option<Label>>,
    pub(super) selection: Selection,
}

/// The means and sizes of the `cells` of some `books`, on their own features.
pub(super) fn frozen(
    cells: &[(u32, Vec<u32>)],
    books: &[(u32, Book)],
) -> Result<(Matrix, Vec<u32>)> {
    let mut means = Matrix::zeros(0, books.first().map_or(0, |(_, book)| book.dimension));
    let mut sizes = Vec::new();
    for (number, cells) in cells {
        let holds_them = |(other, book): &&(u32, Book)| {
            other == number
                && book.dimension == means.cols()
                && cells.iter().all(|&cell| (cell as usize) < book.cells.len())
        };
        let Some((_, book)) = books.iter().find(holds_them) else {
            return Err(Error::Privacy(
                "the ledger is older than the journal; restore both from one backup".into(),
            ));
        };
        let cells = cells.iter().map(|&cell| cell as usize);
        means.append(&book.transform.unfitted(book.means.select(cells.clone())));
        sizes.extend(cells.map(|cell| book.cells[cell].rows));
    }
    Ok((means, sizes))
}

impl CellTable {
    /// The table of `selection`, from the `books` that it names.
    pub(crate) fn new(selection: Selection, books: &[(u32, Book)]) -> Result<Self> {
        Ok(Self::with_places(selection, books)?.0)
    }

    /// The same, with each selected cell's place in it.
    pub(super) fn with_places(
        selection: Selection,
        books: &[(u32, Book)],
    ) -> Result<(Self, Vec<u32>)> {
        let (means, sizes) = frozen(&selection.cells, books)?;
        let scale = books
            .first()
            .map_or(Scale::Rows, |(_, book)| book.transform.scale());
        let table = Self {
            means,
            sizes,
            labels: selection.labels.clone(),
            selection,
        };
        table.coarsened(scale)
    }

    /// The mean of each cell's rows, in the units of [`Transform::unfitted`].
    pub(crate) fn means(&self) -> &Matrix {
        &self.means
    }

    /// The same cells on the `shared` features, which may be fewer columns, and scaled by rows where these are not.
    pub(crate) fn on(&self, shared: &Schema) -> Self {
        let mut means = self.means.clone();
        if let Some(columns) = self.schema().foreign(shared).columns {
            means = Matrix::from_fn(means.rows(), columns.len(), |cell, column| {
                columns[column].map_or(0.0, |own| self.means[(cell, own)])
            });
            if self.schema().scale == Scale::Rows {
                // Rows of unit length on the shared columns would give a mean about as long as it was on all.
                for (mean, whole) in means.iter_mut().zip(self.means.iter()) {
                    vector::scale(mean, vector::norm(whole) / vector::norm(mean).max(1e-12));
                }
            }
        }
        if shared.scale != self.schema().scale {
            means = Transform::Rows.scaled(means);
        }
        Self {
            means,
            sizes: self.sizes.clone(),
            labels: self.labels.clone(),
            selection: self.selection.on(shared),
        }
    }

    /// The distinct rows in each cell.
    pub(crate) fn sizes(&self) -> &[u32] {
        &self.sizes
    }

    /// The distinct rows in the smallest cell.
    pub(crate) fn smallest_cell(&self) -> usize {
        self.sizes.iter().min().map_or(0, |&size| size as usize)
    }

    /// Each cell's label. A cell has none if its rows have none, or if theirs conflict.
    pub(crate) fn labels(&self) -> &[Option<Label>] {
        &self.labels
    }

    /// The names of the classes that label a cell, in the order of their keys.
    pub(crate) fn classes(&self) -> &[String] {
        &self.selection.classes
    }

    /// Whether the site keeps this class to itself, so that a session must say nothing of it.
    pub(crate) fn withholds(&self, class: &Key) -> bool {
        self.selection.withheld.contains(class)
    }

    /// What the features are.
    pub(crate) fn schema(&self) -> &Schema {
        &self.selection.schema
    }

    /// What rebuilds this table from the ledger.
    pub(crate) fn selection(&self) -> &Selection {
        &self.selection
    }
}

#[cfg(any(test, fuzzing))]
impl CellTable {
    /// Four cells that stand for no rows. One feature makes a mean two bytes long, which a fuzzer soon finds.
    pub(crate) fn tiny() -> Self {
        let scale = Scale::Columns;
        let selection = Selection {
            cells: vec![(1, (0..4).collect())],
            most_cells: 4,
            labels: vec![Some(Label::Class(0)), None, None, None],
            classes: vec!["cat".into()],
            withheld: BTreeSet::new(),
            schema: Schema {
                dimension: 1,
                columns: Vec::new(),
                reordered: false,
                extractor: None,
                scale,
            },
        };
        Self {
            means: Matrix::gaussian(4, 1, &mut crate::math::rng(0)),
            sizes: vec![3; 4],
            labels: selection.labels.clone(),
            selection,
        }
    }
}
