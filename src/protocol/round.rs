//! A round as it crosses the wire, and the checks on a peer's.

use half::{bf16, f16};
use serde::{Deserialize, Serialize};

use super::message::NO_CENTRE;
use super::{Message, SessionId};
use crate::cda::ClassMean;
use crate::data::{Scale, Schema};
use crate::math::vector;
use crate::names::Key;
use crate::text::{printable, quoted};
use crate::{Error, Result, codec, limits};

/// Distances are rounded to multiples of one over this, since exact ones would let a peer locate a cell.
const DISTANCE_STEPS: f32 = 32.0;
/// A round may speak of both sites' classes.
const MOST_ENTRIES: usize = 2 * limits::CLASSES;

/// One class mean.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Mean {
    /// The class's name.
    pub class: String,
    /// The rows behind the mean.
    pub rows: u32,
    /// Its offset from the round's centre, as little-endian bfloat16 numbers.
    pub bytes: Vec<u8>,
}

/// How far the sender's nearest unknown cell is from the receiver's last mean of a class.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Distance {
    /// The class's name.
    pub class: String,
    /// The distance in 32nds.
    pub steps: u8,
}

/// One site's turn. Its lists are in rising order of class key.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Round {
    /// The round's number from 0.
    pub index: u32,
    /// The sender's class means. In round 0 they are of its given labels, and so they name its classes.
    #[serde(deserialize_with = "codec::bounded::<MOST_ENTRIES, _, _>")]
    pub means: Vec<Mean>,
    /// Its answers to the receiver's last round.
    #[serde(deserialize_with = "codec::bounded::<MOST_ENTRIES, _, _>")]
    pub distances: Vec<Distance>,
    /// The mean of all the sender's cells. A round of version 1, which only a journal can hold, has none: its means are
    /// directions from a centre that was not sent, in half precision.
    #[serde(deserialize_with = "codec::bounded::<{ limits::DIMENSION }, _, _>")]
    pub centre: Vec<f32>,
}

impl Distance {
    /// The distance.
    pub(crate) fn value(&self) -> f32 {
        f32::from(self.steps) / DISTANCE_STEPS
    }
}

/// Checks that the names are sound, and that their keys rise.
fn check_names<'a>(names: impl Iterator<Item = &'a String>) -> std::result::Result<(), String> {
    let mut keys = Vec::new();
    for name in names {
        let key =
            (name.len() <= limits::NAME_BYTES && printable(name) == *name).then(|| Key::of(name));
        let key = key.filter(|key| !key.is_unknown() && !key.as_str().is_empty());
        keys.push(key.ok_or_else(|| format!("{} is not a valid class name", quoted(name)))?);
    }
    if keys.is_sorted_by(|a, b| a < b) {
        Ok(())
    } else {
        Err("its classes are repeated or out of order".into())
    }
}

/// Checks that `values` could be a mean of rows at `scale`.
fn check_values(values: &[f32], scale: Scale, what: &str) -> std::result::Result<(), String> {
    if !values.iter().all(|value| value.is_finite()) {
        return Err(format!("{what} is not finite"));
    }
    // A mean of unit vectors is no longer than they are, but for rounding.
    match vector::norm(values) {
        length if scale != Scale::Columns && length > 1.02 => {
            Err(format!("{what} has length {length}, above 1"))
        }
        _ => Ok(()),
    }
}

impl Round {
    pub(super) fn new<'a>(
        index: usize,
        centre: Vec<f32>,
        means: impl Iterator<Item = (&'a str, &'a ClassMean)>,
        distances: impl IntoIterator<Item = (&'a str, f32)>,
    ) -> Self {
        let mean = |(name, mean): (&str, &ClassMean)| Mean {
            class: name.to_owned(),
            rows: mean.rows,
            bytes: vector::difference(&mean.mean, &centre)
                .into_iter()
                .flat_map(|value| bf16::from_f32(value).to_le_bytes())
                .collect(),
        };
        let distance = |(name, distance): (&str, f32)| Distance {
            class: name.to_owned(),
            steps: (distance * DISTANCE_STEPS).round() as u8,
        };
        Self {
            index: index as u32,
            means: means.map(mean).collect(),
            distances: distances.into_iter().map(distance).collect(),
            centre,
        }
    }

    pub(super) fn is_of_version_1(&self) -> bool {
        self.centre.is_empty()
    }

    /// The numbers of one of its means.
    pub(crate) fn values(&self, mean: &Mean) -> Vec<f32> {
        let numbers = mean.bytes.as_chunks().0.iter();
        if self.is_of_version_1() {
            return numbers
                .map(|&bytes| f16::from_le_bytes(bytes).to_f32())
                .collect();
        }
        numbers
            .zip(&self.centre)
            .map(|(&bytes, centre)| centre + bf16::from_le_bytes(bytes).to_f32())
            .collect()
    }

    /// Every class that it names.
    pub(super) fn classes(&self) -> impl Iterator<Item = &String> {
        self.means
            .iter()
            .map(|mean| &mean.class)
            .chain(self.distances.iter().map(|distance| &distance.class))
    }

    /// The bytes of the message that carries it.
    pub(crate) fn wire_bytes(&self) -> usize {
        let bytes = Message::Round(SessionId([0; 16]), self.clone())
            .encode()
            .len();
        if self.is_of_version_1() {
            bytes - NO_CENTRE.len()
        } else {
            bytes
        }
    }

    /// The most bytes that a sound round with means of `width` numbers can take.
    pub(crate) fn most_bytes(width: usize) -> usize {
        ((MOST_ENTRIES + 2) * (2 * width + 2 * limits::NAME_BYTES + 32)).min(limits::MESSAGE_BYTES)
    }

    /// The checks that need no history, of a round that should have this `index`.
    pub(super) fn check(&self, index: usize, schema: &Schema) -> Result<()> {
        self.fault(index, schema)
            .map_err(|cause| Error::Misbehaved(format!("round {}: {cause}", self.index)))
    }

    fn fault(&self, index: usize, schema: &Schema) -> std::result::Result<(), String> {
        if self.index as usize != index {
            return Err(format!(
                "it is replayed or out of order, as round {index} was due"
            ));
        }
        check_names(self.means.iter().map(|mean| &mean.class))?;
        check_names(self.distances.iter().map(|distance| &distance.class))?;
        let mut width = schema.dimension;
        if self.is_of_version_1() {
            width += usize::from(schema.scale == Scale::Columns);
        } else if self.centre.len() != width {
            return Err(format!(
                "its centre has {} numbers, not {width}",
                self.centre.len()
            ));
        }
        check_values(&self.centre, schema.scale, "its centre")?;
        for mean in &self.means {
            let what = format!("the mean of {}", quoted(&mean.class));
            if mean.bytes.len() != 2 * width {
                return Err(format!(
                    "{what} has {} bytes, not {}",
                    mean.bytes.len(),
                    2 * width
                ));
            }
            check_values(&self.values(mean), schema.scale, &what)?;
        }
        match self
            .distances
            .iter()
            .find(|distance| distance.value() > 2.05)
        {
            Some(far) => Err(format!(
                "the distance for {} is above 2",
                quoted(&far.class)
            )),
            None => Ok(()),
        }
    }
}
