//! What two sites must agree on before a session.

use serde::{Deserialize, Serialize};

use crate::cda::{Method, Settings};
use crate::cells::{CellTable, Schema};
use crate::{Error, Result};

/// One site's features and settings.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Terms {
    /// What its features are.
    pub schema: Schema,
    /// Its settings.
    pub method: Method,
}

impl Terms {
    /// The terms of a session on `table`.
    pub fn new(table: &CellTable, settings: &Settings) -> Self {
        Self { schema: table.schema().clone(), method: Method::clone(settings) }
    }

    /// Checks the terms against the peer's. Both sites get the same explanation of a mismatch.
    pub fn agree(&self, other: &Self) -> Result<()> {
        let mismatch = self.schema.mismatch(&other.schema).or_else(|| {
            let [mine, theirs] = [self, other].map(|terms| serde_json::json!(terms.method));
            let (name, value) = mine.as_object()?.iter().find(|(name, value)| theirs[name] != **value)?;
            let show = |value: &serde_json::Value| {
                value.as_f64().filter(|_| value.is_f64()).map_or(value.to_string(), |v| (v as f32).to_string())
            };
            let mut values = [show(value), show(&theirs[name])];
            values.sort();
            Some(format!("the setting --{name} differs: one has {} and the other {}", values[0], values[1]))
        });
        mismatch.map_or(Ok(()), |cause| Err(Error::Incompatible(cause)))
    }
}
