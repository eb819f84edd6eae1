//! What a user can say about how files are to be read.

use std::collections::BTreeSet;

use serde::Deserialize;

/// How to read files whose columns have other names or conventions.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct ReadOptions {
    /// The column of row ids (default: id).
    pub id_column: Option<String>,
    /// The column of labels (default: label).
    pub label_column: Option<String>,
    /// The column of groups, such as patients or tracks (default: group).
    pub group_column: Option<String>,
    /// Columns to leave out.
    pub ignore: Vec<String>,
    /// Columns that are features although they look like ids. A list column that is named here is the features.
    pub keep: Vec<String>,
    /// Whether the data's first line names its columns, for a table that leaves it in doubt.
    pub header: Option<bool>,
    /// The sheet to read from a workbook that holds several tables.
    pub sheet: Option<String>,
    /// Labels that mean "unlabelled" besides the empty one, such as NA or -1.
    pub unlabelled: Option<Vec<String>>,
    /// How a labels file lines up with data that has no ids, where that is in doubt.
    pub line_up: Option<LineUp>,
    /// The decimal separator, for a table that leaves it in doubt.
    pub decimal: Option<Decimal>,
    /// Match feature columns with the peer's by position, not by name.
    pub by_position: bool,
    /// The array to read from a .npz or .safetensors file that holds several.
    pub array: Option<String>,
    /// A name for the model that made the features; the peer's must be the same.
    pub extractor: Option<String>,
    /// Every row is meant to have a label, as for an evaluation, so none can be a stand-in for "unlabelled".
    #[serde(skip)]
    pub fully_labelled: bool,
    /// The names in the [`Schema`](crate::data::Schema) of the model that the rows are for. Each is a feature, however it looks here.
    #[serde(skip)]
    pub model_columns: BTreeSet<String>,
}

/// How a labels file's lines meet rows that have no ids.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum LineUp {
    /// The first line is the first row, and gives it its id.
    Order,
    /// Each id is a row's number from 0.
    Number,
}

/// The character between a number's whole part and its fraction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Decimal {
    /// 1234.5, or 1,234.5.
    Point,
    /// 1234,5, or 1.234,5.
    Comma,
}
