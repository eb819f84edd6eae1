//! The binary encoding of messages and stored files. No other file names bincode.

use std::marker::PhantomData;

use bincode::config::{Configuration, Fixint, LittleEndian};
use serde::de::{DeserializeOwned, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};

use crate::limits;

/// The most that a stored file may make the decoder allocate.
const STORED_LIMIT: usize = 1 << 32;
const CHECKSUM_BYTES: usize = 16;
/// With integers of a fixed width, the size of a message says nothing about the counts in it.
const CONFIG: Configuration<LittleEndian, Fixint> =
    bincode::config::standard().with_fixed_int_encoding();

/// Encodes `value`.
pub(crate) fn encode<T: Serialize>(value: &T) -> Vec<u8> {
    bincode::serde::encode_to_vec(value, CONFIG).expect("every colabel type can be encoded")
}

fn decode_within<T: DeserializeOwned, const LIMIT: usize>(bytes: &[u8]) -> Result<T, String> {
    // The borrowing decoder checks a claimed length against the bytes at hand before it allocates.
    match bincode::serde::borrow_decode_from_slice(bytes, CONFIG.with_limit::<LIMIT>()) {
        Ok((value, used)) if used == bytes.len() => Ok(value),
        Ok((_, used)) => Err(format!("{} stray bytes follow it", bytes.len() - used)),
        Err(error) => Err(error.to_string()),
    }
}

/// Decodes bytes from a peer. Stray bytes after the value are an error.
pub(crate) fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, String> {
    decode_within::<T, { 2 * limits::MESSAGE_BYTES }>(bytes)
}

/// A kind of stored file. It starts with one line of text that gives the kind and its version.
pub(crate) struct Format {
    /// The kind of file.
    pub name: &'static str,
    /// The version that this release writes.
    pub version: u32,
}

impl Format {
    /// The file's first line.
    pub(crate) fn header(&self) -> Vec<u8> {
        format!("colabel {} {}\n", self.name, self.version).into_bytes()
    }

    /// What follows the first line of `bytes`.
    pub(crate) fn body<'a>(&self, bytes: &'a [u8]) -> Result<&'a [u8], String> {
        bytes.strip_prefix(&self.header()[..]).ok_or_else(|| {
            if bytes.starts_with(format!("colabel {} ", self.name).as_bytes()) {
                format!(
                    "this {} was written by a newer colabel; upgrade to open it",
                    self.name
                )
            } else {
                format!("this is not a colabel {}", self.name)
            }
        })
    }

    /// A whole file that holds `value`.
    pub(crate) fn write<T: Serialize>(&self, value: &T) -> Vec<u8> {
        [self.header(), seal(value)].concat()
    }

    /// Undoes [`Format::write`].
    pub(crate) fn read<T: DeserializeOwned>(&self, bytes: &[u8]) -> Result<T, String> {
        unseal(self.body(bytes)?).map_err(|cause| {
            format!(
                "the {} is damaged ({cause}); restore it from a backup",
                self.name
            )
        })
    }
}

/// Encodes `value` and appends a checksum.
pub(crate) fn seal<T: Serialize>(value: &T) -> Vec<u8> {
    let mut bytes = encode(value);
    let checksum = blake3::hash(&bytes);
    bytes.extend_from_slice(&checksum.as_bytes()[..CHECKSUM_BYTES]);
    bytes
}

/// Undoes [`seal`].
pub(crate) fn unseal<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, String> {
    match bytes.split_last_chunk::<CHECKSUM_BYTES>() {
        Some((body, checksum)) if blake3::hash(body).as_bytes().starts_with(checksum) => {
            decode_within::<T, STORED_LIMIT>(body)
        }
        _ => Err("its checksum is wrong".into()),
    }
}

/// Decodes a list of at most `MOST` items. A short message could otherwise claim millions of empty ones.
pub(crate) fn bounded<'de, const MOST: usize, T: Deserialize<'de>, D: Deserializer<'de>>(
    source: D,
) -> Result<Vec<T>, D::Error> {
    struct List<const MOST: usize, T>(PhantomData<T>);

    impl<'de, const MOST: usize, T: Deserialize<'de>> Visitor<'de> for List<MOST, T> {
        type Value = Vec<T>;

        fn expecting(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
            write!(formatter, "at most {MOST} items")
        }

        fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Vec<T>, A::Error> {
            match items.size_hint() {
                Some(count) if count > MOST => Err(serde::de::Error::invalid_length(count, &self)),
                _ => std::iter::from_fn(|| items.next_element().transpose()).collect(),
            }
        }
    }

    source.deserialize_seq(List::<MOST, T>(PhantomData))
}
