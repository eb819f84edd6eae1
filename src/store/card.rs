//! The one line by which two sites come to know each other.

use std::fmt;
use std::str::FromStr;

use aws_lc_rs::digest::{SHA256, digest};
use data_encoding::BASE32_DNSSEC;
use serde::{Deserialize, Serialize};

use crate::text::quoted;
use crate::{Error, Result};

const PREFIX: &str = "colabel1";

/// The SHA-256 hash of a public key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Fingerprint(pub(crate) [u8; 32]);

impl Fingerprint {
    /// The fingerprint of a DER-encoded SubjectPublicKeyInfo.
    pub(crate) fn of(public_key: &[u8]) -> Self {
        let hash = digest(&SHA256, public_key);
        Self(std::array::from_fn(|i| hash.as_ref()[i]))
    }
}

impl fmt::Display for Fingerprint {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&BASE32_DNSSEC.encode(&self.0))
    }
}

impl From<Fingerprint> for String {
    fn from(fingerprint: Fingerprint) -> Self {
        fingerprint.to_string()
    }
}

impl TryFrom<String> for Fingerprint {
    type Error = &'static str;

    fn try_from(text: String) -> std::result::Result<Self, Self::Error> {
        let bytes = BASE32_DNSSEC
            .decode(text.as_bytes())
            .ok()
            .and_then(|bytes| bytes.try_into().ok());
        bytes.map(Self).ok_or("not a key fingerprint")
    }
}

/// A site's name and key fingerprint. It is public.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Card {
    /// The name that the site chose.
    pub name: String,
    /// Its key's fingerprint.
    pub key: Fingerprint,
}

impl Card {
    /// Checks that `name` is safe in a card, a command and a path.
    pub(crate) fn check_name(name: &str) -> Result<()> {
        let is_sound = name.len() <= 64
            && name.starts_with(char::is_alphanumeric)
            && name
                .chars()
                .all(|c| c.is_alphanumeric() || "-_.".contains(c));
        is_sound.then_some(()).ok_or_else(|| {
            let rule =
                "use up to 64 letters, digits, '-', '_' and '.', starting with a letter or digit";
            Error::Input(format!("{} cannot be a name; {rule}", quoted(name)))
        })
    }

    fn checksum(&self) -> String {
        BASE32_DNSSEC.encode(
            &digest(&SHA256, format!("{}:{}", self.name, self.key).as_bytes()).as_ref()[..5],
        )
    }
}

impl fmt::Display for Card {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(
            formatter,
            "{PREFIX}:{}:{}:{}",
            self.name,
            self.key,
            self.checksum()
        )
    }
}

impl FromStr for Card {
    type Err = Error;

    /// Spaces and line breaks are dropped, as mail programs wrap long lines.
    fn from_str(text: &str) -> Result<Self> {
        let text: String = text.split_whitespace().collect();
        let [PREFIX, name, key, checksum] = text.split(':').collect::<Vec<_>>()[..] else {
            let form = format!("{PREFIX}:NAME:FINGERPRINT:CHECKSUM");
            return Err(Error::Input(format!(
                "{} is not a card; `colabel card` prints one, as {form}",
                quoted(&text)
            )));
        };
        Self::check_name(name)?;
        let card = Fingerprint::try_from(key.to_owned()).ok().map(|key| Self {
            name: name.to_owned(),
            key,
        });
        card.filter(|card| card.checksum() == checksum)
            .ok_or_else(|| {
                Error::Input(
                    "the card's checksum is wrong, so it was mistyped or cut short; copy it again"
                        .into(),
                )
            })
    }
}
