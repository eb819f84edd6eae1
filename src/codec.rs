//! The binary encoding of messages and stored files. No other file names bincode.

use std::marker::PhantomData;

use bincode::config::{Config, Configuration, Fixint, LittleEndian};
use serde::de::{DeserializeOwned, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};

use crate::limits;

const CHECKSUM_BYTES: usize = 16;
/// With integers of a fixed width, the size of a message says nothing about the counts in it.
const CONFIG: Configuration<LittleEndian, Fixint> =
    bincode::config::standard().with_fixed_int_encoding();

/// Encodes `value`.
pub(crate) fn encode<T: Serialize>(value: &T) -> Vec<u8> {
    bincode::serde::encode_to_vec(value, CONFIG).expect("every colabel type can be encoded")
}

fn decode_with<T: DeserializeOwned>(bytes: &[u8], config: impl Config) -> Result<T, String> {
    // The borrowing decoder checks a claimed length against the bytes at hand before it allocates.
    match bincode::serde::borrow_decode_from_slice(bytes, config) {
        Ok((value, used)) if used == bytes.len() => Ok(value),
        Ok((_, used)) => Err(format!("{} stray bytes follow it", bytes.len() - used)),
        Err(error) => Err(error.to_string()),
    }
}

/// Decodes bytes from a peer. Stray bytes after the value are an error.
pub(crate) fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, String> {
    decode_with(bytes, CONFIG.with_limit::<{ 2 * limits::MESSAGE_BYTES }>())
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

    /// The version of `bytes`, which is this one or an earlier, and what follows their first line.
    pub(crate) fn open<'a>(&self, bytes: &'a [u8]) -> Result<(u32, &'a [u8]), String> {
        let name = self.name;
        let body = |version: u32| {
            Some((
                version,
                bytes.strip_prefix(&Self { name, version }.header()[..])?,
            ))
        };
        (1..=self.version).find_map(body).ok_or_else(|| {
            if bytes.starts_with(format!("colabel {name} ").as_bytes()) {
                format!("this {name} was written by a newer colabel; upgrade to open it")
            } else {
                format!("this is not a colabel {name}")
            }
        })
    }

    /// A whole file that holds `value`.
    pub(crate) fn write<T: Serialize>(&self, value: &T) -> Vec<u8> {
        seal_after(self.header(), value)
    }

    /// Undoes [`Format::write`]. `T` must be the type of the version that `bytes` are of.
    pub(crate) fn read<T: DeserializeOwned>(&self, bytes: &[u8]) -> Result<T, String> {
        unseal(self.open(bytes)?.1).map_err(|cause| {
            format!(
                "the {} is damaged ({cause}); restore it from a backup",
                self.name
            )
        })
    }
}

/// Encodes `value` and appends a checksum.
pub(crate) fn seal<T: Serialize>(value: &T) -> Vec<u8> {
    seal_after(Vec::new(), value)
}

fn seal_after<T: Serialize>(mut bytes: Vec<u8>, value: &T) -> Vec<u8> {
    let start = bytes.len();
    bincode::serde::encode_into_std_write(value, &mut bytes, CONFIG)
        .expect("every colabel type can be encoded");
    let checksum = blake3::hash(&bytes[start..]);
    bytes.extend_from_slice(&checksum.as_bytes()[..CHECKSUM_BYTES]);
    bytes
}

/// Undoes [`seal`].
pub(crate) fn unseal<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, String> {
    match bytes.split_last_chunk::<CHECKSUM_BYTES>() {
        Some((body, checksum)) if blake3::hash(body).as_bytes().starts_with(checksum) => {
            // Whatever was written must read back, so there is no limit.
            decode_with(body, CONFIG)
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    #[ignore = "it takes 9 GB of memory"]
    fn a_file_of_more_than_four_gibibytes_reads_back() {
        let format = Format {
            name: "test",
            version: 1,
        };
        let text = "x".repeat(1 << 20);
        let bytes = format.write(&vec![&text; 4100]);
        let texts: Vec<String> = format.read(&bytes).unwrap();
        assert!(texts.len() == 4100 && texts[4099] == text);
    }
}
