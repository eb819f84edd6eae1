//! What two sites must agree on before a session.

use serde::{Deserialize, Serialize};

use crate::cda::{Method, Settings};
use crate::data::{Scale, Schema};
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

    /// The settings that a peer must share. The size of its cells is each site's own choice.
    pub(super) fn common(&self) -> Method {
        Method {
            min_cell: None,
            ..self.method.clone()
        }
    }

    /// The features that a session with the peer is about. Both sites get the same explanation of a mismatch.
    pub(crate) fn agree(&self, other: &Self) -> Result<Schema> {
        if other.schema.scale == Scale::Auto {
            return Err(Error::Misbehaved("its features have no scale".into()));
        }
        let shared = self
            .schema
            .shared_with(&other.schema)
            .map_err(|mismatch| Error::Incompatible(mismatch.to_string()))?;
        let mine = serde_json::json!(self.common());
        let theirs = serde_json::json!(other.common());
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
        Ok(shared)
    }
}

/// A setting as its user wrote it. JSON widens a 32-bit 0.1 to 0.10000000149.
fn shown(value: &serde_json::Value) -> String {
    match value.as_f64() {
        Some(number) if value.is_f64() => (number as f32).to_string(),
        _ => value.to_string(),
    }
}
