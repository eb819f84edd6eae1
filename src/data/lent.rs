//! Numbers that stay in their owner's memory.

use std::fmt;
use std::sync::Arc;

use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_64;

use crate::{Error, Result};

/// Bytes that one thread hashes at a time.
const CHUNK: usize = 1 << 22;

/// The bytes of an array, which live as long as this does.
pub type Memory = Arc<dyn AsRef<[u8]> + Send + Sync>;

/// A matrix that is read where it lies. Its owner could change it, so it is known by a hash.
pub(super) struct Lent {
    memory: Memory,
    hashes: Vec<u64>,
    /// The numbers from one row to the next, and from one column to the next.
    pub steps: [usize; 2],
    /// The stored column behind each feature, unless they are the first in order.
    pub order: Option<Vec<usize>>,
}

fn hashes(memory: &Memory) -> Vec<u64> {
    (**memory).as_ref().par_chunks(CHUNK).map(xxh3_64).collect()
}

impl Lent {
    pub(super) fn new(memory: Memory, steps: [usize; 2], order: Vec<usize>) -> Self {
        let is_plain = order.iter().copied().eq(0..order.len());
        Self {
            hashes: hashes(&memory),
            memory,
            steps,
            order: (!is_plain).then_some(order),
        }
    }

    pub(super) fn bytes(&self) -> &[u8] {
        (*self.memory).as_ref()
    }

    pub(super) fn check_unchanged(&self) -> Result<()> {
        if hashes(&self.memory) == self.hashes {
            return Ok(());
        }
        Err(Error::Changed(
            "the array is not copied, and it has changed since it was given, so leave it as it is or give a copy".into(),
        ))
    }
}

impl fmt::Debug for Lent {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{} lent bytes", self.bytes().len())
    }
}
