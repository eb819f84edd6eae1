//! NumPy's `.npz`, which is a zip archive of arrays.

use std::fs::File;
use std::path::Path;

use zip::ZipArchive;

use super::copy::PrivateCopy;
use super::shapes::{check_held, choose};
use super::{npy, scipy};
use crate::data::features::Features;
use crate::data::files::fault::Reading;
use crate::limits;

/// Reads the `wanted` array, or else the only matrix.
pub(in crate::data::files) fn read_npz(path: &Path, wanted: Option<&str>) -> Reading<Features> {
    let size = path.metadata()?.len();
    let mut archive = ZipArchive::new(File::open(path)?)?;
    let mut arrays = Vec::new();
    for index in 0..archive.len() {
        let mut entry = archive.by_index(index)?;
        if let Some(name) = entry.name()?.strip_suffix(".npy").map(str::to_owned) {
            arrays.push((name, npy::header(&mut entry)?.shape().len()));
        }
    }
    if scipy::PARTS
        .iter()
        .all(|part| arrays.iter().any(|(name, _)| name == part))
    {
        return scipy::read(path).map(Features::sparse);
    }
    let mut entry = archive.by_name(&format!("{}.npy", choose(arrays, wanted)?))?;
    let layout = npy::layout(&npy::header(&mut entry)?)?;
    limits::check_expansion(
        size,
        layout.bytes() as u64,
        "save it with numpy.save or scipy.sparse.save_npz",
    )?;
    check_held(layout.bytes(), entry.size())?;
    let mut copy = PrivateCopy::new(layout)?;
    copy.append(&mut entry, layout.bytes())?;
    npy::check_end(entry)?;
    copy.finish()
}
