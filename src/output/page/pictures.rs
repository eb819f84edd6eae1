//! Where the page finds a row's picture.

use std::collections::HashMap;
use std::path::{MAIN_SEPARATOR, Path};
use std::sync::{Mutex, MutexGuard};

use data_encoding::BASE64;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use rayon::prelude::*;

use super::Delivery;
use crate::data::Dataset;
use crate::embed::thumbnail;
use crate::lock::locked;

/// The most pictures that the file holds. It links to the others.
const EMBEDDED: usize = 400;
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b':').remove(b'.');

fn file_address(path: &Path) -> String {
    let path = path.to_string_lossy().replace(MAIN_SEPARATOR, "/");
    format!(
        "file:///{}",
        utf8_percent_encode(path.trim_start_matches('/'), ESCAPED)
    )
}

/// The address of the whole picture.
pub(super) fn address(dataset: &Dataset, row: usize, delivery: Delivery) -> Option<String> {
    let path = dataset.picture(row)?;
    Some(match delivery {
        Delivery::File => file_address(&path),
        Delivery::Live => format!("pictures/{row}"),
    })
}

/// The small pictures that have been made, by row, as addresses that hold them.
#[derive(Default)]
pub(super) struct Thumbnails(Mutex<HashMap<usize, String>>);

impl Thumbnails {
    fn made(&self) -> MutexGuard<'_, HashMap<usize, String>> {
        locked(&self.0)
    }

    /// Those of the first `rows`. A picture that has gone has none, and nor has any in a build that cannot decode them.
    pub(super) fn of(&self, dataset: &Dataset, rows: &[usize]) -> HashMap<usize, String> {
        let of_row = |&row: &usize| {
            let path = dataset.picture(row)?;
            let known = self.made().get(&row).cloned();
            let address = known.or_else(|| {
                let jpeg = thumbnail(&path).ok()?;
                Some(format!("data:image/jpeg;base64,{}", BASE64.encode(&jpeg)))
            })?;
            Some((row, address))
        };
        let wanted = &rows[..rows.len().min(EMBEDDED)];
        let found: HashMap<usize, String> = wanted.par_iter().filter_map(of_row).collect();
        self.made().clone_from(&found);
        found
    }
}
