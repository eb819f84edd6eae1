//! The method's settings. Both sites must use the same, except for the size of their cells.

use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// Settings as a user gives them. [`Method::check`] turns them into [`Settings`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Method {
    /// Each class is one vehicle, animal or person. A mean that is sent is then a template of that individual.
    pub identities: bool,
    /// The fewest distinct rows in a cell (default: 10, or 1 with `identities`).
    pub min_cell: Option<usize>,
    /// Rounds of pseudo-labelling and mapping.
    pub rounds: usize,
    /// Weight of aligning the class means (Dist_C in Eq. 9).
    pub lambda_c: f32,
    /// Weight of aligning the overall means (Dist_M).
    pub lambda_m: f32,
    /// Weight of tightening each class (G).
    pub lambda_g: f32,
    /// Weight of separating known from unknown (U).
    pub lambda_u: f32,
    /// The margin of U, in units of a class's mean squared radius.
    pub margin: f32,
    /// How hard the map is held near the identity, relative to the strength estimated from the data.
    pub pull: f32,
    /// Exchange no unknown-neighbour distances.
    pub no_distances: bool,
    /// Keep uncertain pseudo-labels too (no Eq. 1).
    pub no_entropy_filter: bool,
    /// The seed of every random choice.
    pub seed: u64,
}

impl Default for Method {
    fn default() -> Self {
        Self {
            identities: false,
            min_cell: None,
            rounds: 2,
            lambda_c: 1.0,
            lambda_m: 10.0,
            lambda_g: 1.0,
            lambda_u: 0.1,
            margin: 2.0,
            pull: 1.0,
            no_distances: false,
            no_entropy_filter: false,
            seed: 0,
        }
    }
}

impl Method {
    /// The smallest cell.
    pub fn cell_size(&self) -> usize {
        self.min_cell
            .unwrap_or(if self.identities { 1 } else { 10 })
    }

    /// Whether a cell, and so a mean that is sent, can be one row or one individual.
    pub(crate) fn shows_individuals(&self) -> bool {
        self.identities || self.has_single_rows()
    }

    /// Whether each cell is one row.
    pub(crate) fn has_single_rows(&self) -> bool {
        self.cell_size() == 1
    }

    /// Checks every setting's range.
    pub fn check(self) -> Result<Settings> {
        let within =
            |name: &str, value: f32, low: f32, high: f32| match (low..=high).contains(&value) {
                true => Ok(()),
                false => Err(Error::Input(format!(
                    "`{name}` is {value}; it must be from {low} to {high}"
                ))),
            };
        within("min_cell", self.cell_size() as f32, 1.0, 1000.0)?;
        within("rounds", self.rounds as f32, 1.0, 20.0)?;
        within("pull", self.pull, 0.01, 1e6)?;
        let weights = [
            ("lambda_c", self.lambda_c),
            ("lambda_m", self.lambda_m),
            ("lambda_g", self.lambda_g),
        ];
        for (name, value) in weights
            .into_iter()
            .chain([("lambda_u", self.lambda_u), ("margin", self.margin)])
        {
            within(name, value, 0.0, 1000.0)?;
        }
        Ok(Settings(Self {
            min_cell: Some(self.cell_size()),
            ..self
        }))
    }
}

/// A [`Method`] that has been checked.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Settings(Method);

impl Default for Settings {
    fn default() -> Self {
        Self(Method {
            min_cell: Some(Method::default().cell_size()),
            ..Method::default()
        })
    }
}

impl std::ops::Deref for Settings {
    type Target = Method;

    fn deref(&self) -> &Method {
        &self.0
    }
}
