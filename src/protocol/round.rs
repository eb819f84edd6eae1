//! A round as it crosses the wire, and the checks that turn a peer's round into statistics.

use half::f16;
use serde::{Deserialize, Serialize};

use super::{Message, SessionId};
use crate::cda::{ClassMean, Statistics};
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
    /// Little-endian half-precision numbers.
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
}

impl Mean {
    /// The numbers.
    pub(crate) fn values(&self) -> Vec<f32> {
        self.bytes
            .as_chunks()
            .0
            .iter()
            .map(|&bytes| f16::from_le_bytes(bytes).to_f32())
            .collect()
    }
}

impl Distance {
    /// The distance.
    pub(crate) fn value(&self) -> f32 {
        f32::from(self.steps) / DISTANCE_STEPS
    }
}

/// The names' keys, which must be sound and rising.
fn keys<'a>(names: impl Iterator<Item = &'a String>) -> std::result::Result<Vec<Key>, String> {
    let mut keys = Vec::new();
    for name in names {
        let key =
            (name.len() <= limits::NAME_BYTES && printable(name) == *name).then(|| Key::of(name));
        let key = key.filter(|key| !key.is_unknown() && !key.as_str().is_empty());
        keys.push(key.ok_or_else(|| format!("{} is not a valid class name", quoted(name)))?);
    }
    if keys.is_sorted_by(|a, b| a < b) {
        Ok(keys)
    } else {
        Err("its classes are repeated or out of order".into())
    }
}

/// A peer's round that has passed every check that needs no history.
pub(super) struct Checked {
    pub means: Vec<(Key, Mean)>,
    pub distances: Vec<(Key, f32)>,
}

impl Round {
    pub(super) fn new<'a>(
        index: usize,
        statistics: &Statistics,
        name: impl Fn(usize) -> &'a str,
    ) -> Self {
        let mean = |mean: &ClassMean| Mean {
            class: name(mean.class).to_owned(),
            rows: mean.rows,
            bytes: mean
                .mean
                .iter()
                .flat_map(|&value| f16::from_f32(value).to_le_bytes())
                .collect(),
        };
        let distance = |&(class, distance): &(usize, f32)| Distance {
            class: name(class).to_owned(),
            steps: (distance * DISTANCE_STEPS).round() as u8,
        };
        Self {
            index: index as u32,
            means: statistics.means.iter().map(mean).collect(),
            distances: statistics.distances.iter().map(distance).collect(),
        }
    }

    /// The bytes of the message that carries it.
    pub(crate) fn wire_bytes(&self) -> usize {
        Message::Round(SessionId([0; 16]), self.clone())
            .encode()
            .len()
    }

    /// The most bytes that a sound round with means of `width` numbers can take.
    pub(crate) fn most_bytes(width: usize) -> usize {
        (MOST_ENTRIES * (2 * width + 2 * limits::NAME_BYTES + 32)).min(limits::MESSAGE_BYTES)
    }

    pub(super) fn check(self, index: usize, width: usize) -> Result<Checked> {
        let fault = |cause: String| Error::Misbehaved(format!("round {}: {cause}", self.index));
        if self.index as usize != index {
            return Err(fault(format!(
                "it is replayed or out of order, as round {index} was due"
            )));
        }
        let mean_keys = keys(self.means.iter().map(|mean| &mean.class)).map_err(fault)?;
        let distance_keys =
            keys(self.distances.iter().map(|distance| &distance.class)).map_err(fault)?;
        for mean in &self.means {
            let class = quoted(&mean.class);
            if mean.bytes.len() != 2 * width {
                return Err(fault(format!(
                    "the mean of {class} has {} bytes, not {}",
                    mean.bytes.len(),
                    2 * width
                )));
            }
            // A mean of unit vectors is no longer than they are.
            match vector::norm(&mean.values()) {
                length if !length.is_finite() => {
                    return Err(fault(format!("the mean of {class} is not finite")));
                }
                length if length > 1.01 => {
                    return Err(fault(format!(
                        "the mean of {class} has length {length}, above 1"
                    )));
                }
                _ => {}
            }
        }
        if let Some(far) = self
            .distances
            .iter()
            .find(|distance| distance.value() > 2.05)
        {
            return Err(fault(format!(
                "the distance for {} is above 2",
                quoted(&far.class)
            )));
        }
        Ok(Checked {
            distances: distance_keys
                .into_iter()
                .zip(self.distances.iter().map(Distance::value))
                .collect(),
            means: mean_keys.into_iter().zip(self.means).collect(),
        })
    }
}
