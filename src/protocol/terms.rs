//! What two sites must agree on before a session.

use serde::{Deserialize, Serialize};

use crate::cda::{Method, Settings};
use crate::data::Schema;
use crate::privacy::CellTable;
use crate::{Error, Result};

/// One site's features and settings.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Terms {
    /// What its features are.
    pub schema: Schema,
    /// Its settings.
    pub method: Method,
}

impl Terms {
    /// The terms of a session on `table`.
    pub(crate) fn new(table: &CellTable, settings: &Settings) -> Self {
        Self {
            schema: table.schema().clone(),
            method: Method::clone(settings),
        }
    }

    /// Checks the terms against the peer's. Both sites get the same explanation of a mismatch.
    pub(crate) fn agree(&self, other: &Self) -> Result<()> {
        if let Some(mismatch) = self.schema.mismatch(&other.schema) {
            return Err(Error::Incompatible(mismatch.to_string()));
        }
        let mine = serde_json::json!(self.method);
        let theirs = serde_json::json!(other.method);
        for (name, value) in mine.as_object().into_iter().flatten() {
            if *value != theirs[name] {
                let mut values = [shown(value), shown(&theirs[name])];
                values.sort();
                let [one, another] = values;
                let name = name.replace('-', "_");
                let cause =
                    format!("the setting `{name}` differs: one has {one} and the other {another}");
                return Err(Error::Incompatible(cause));
            }
        }
        Ok(())
    }
}

/// A setting as its user wrote it. JSON widens a 32-bit 0.1 to 0.10000000149.
fn shown(value: &serde_json::Value) -> String {
    match value.as_f64() {
        Some(number) if value.is_f64() => (number as f32).to_string(),
        _ => value.to_string(),
    }
}
