//! Which of a file's arrays is the features, and whether it has the shape of rows.

use crate::data::files::fault::Reading;
use crate::limits;
use crate::text::{quoted, some_of};

pub(super) fn rows_and_dimension(shape: &[usize]) -> Reading<[usize; 2]> {
    match *shape {
        // Pooled feature maps keep trailing axes of length one.
        [rows, dimension, ref rest @ ..] if rest.iter().all(|&length| length == 1) => {
            limits::check_shape(rows, dimension)?;
            Ok([rows, dimension])
        }
        _ => Err(format!("the array has shape {shape:?}; reshape it to (rows, features)").into()),
    }
}

/// Refuses a file that has only `held` of the `needed` bytes.
pub(super) fn check_held(needed: usize, held: u64) -> Reading<()> {
    if held < needed as u64 {
        return Err(format!("the file is cut short: its header promises {needed} bytes of numbers, and it holds {held}").into());
    }
    Ok(())
}

/// Refuses a sparse matrix that would take far more memory than its file of this `size` can account for.
pub(super) fn check_sparse(size: u64, rows: usize, values: usize) -> Reading<()> {
    let bytes = (rows as u64)
        .saturating_mul(limits::ROW_BYTES)
        .saturating_add((values as u64).saturating_mul(6));
    Ok(limits::check_expansion(
        size,
        bytes,
        "save it without compression and without empty rows",
    )?)
}

/// The array that the user named, or else the file's only matrix.
pub(super) fn choose(mut arrays: Vec<(String, usize)>, wanted: Option<&str>) -> Reading<String> {
    arrays.sort();
    let names: Vec<&str> = arrays.iter().map(|(name, _)| name.as_str()).collect();
    let matrices: Vec<&String> = arrays
        .iter()
        .filter(|(_, axes)| *axes >= 2)
        .map(|(name, _)| name)
        .collect();
    match (wanted, &matrices[..]) {
        (Some(name), _) if names.contains(&name) => Ok(name.to_owned()),
        (Some(name), _) => Err(format!(
            "no array is named {}; it holds {}",
            quoted(name),
            some_of(&names, 10)
        )
        .into()),
        (None, [only]) => Ok((*only).clone()),
        (None, []) => {
            Err(format!("none of its arrays ({}) is a matrix", some_of(&names, 10)).into())
        }
        (None, _) => Err(format!(
            "it holds several matrices ({}); choose one with `array`",
            some_of(&matrices, 10)
        )
        .into()),
    }
}
