//! A sparse matrix as `scipy.sparse.save_npz` writes it.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use zip::ZipArchive;
use zip::read::ZipFile;

use super::npy;
use super::shapes::{check_sparse, rows_and_dimension};
use crate::data::dense::Element;
use crate::data::files::fault::Reading;
use crate::data::sparse::{Sink, Sparse, Triplet};
use crate::limits;
use crate::text::quoted;

/// The arrays that every such file has.
pub(super) const PARTS: [&str; 3] = ["format", "shape", "data"];
/// Values that are unpacked at a time.
const BATCH: usize = 1 << 17;
const DAMAGED: &str = "the arrays of this sparse matrix do not fit together; save it again";

fn open(path: &Path) -> Reading<ZipArchive<File>> {
    Ok(ZipArchive::new(File::open(path)?)?)
}

/// An array that is unpacked as it is read.
struct Packed<'a> {
    entry: ZipFile<'a, File>,
    element: Element,
    length: usize,
    bytes: Vec<u8>,
}

impl<'a> Packed<'a> {
    fn open(archive: &'a mut ZipArchive<File>, name: &str) -> Reading<Self> {
        let mut entry = archive
            .by_name(&format!("{name}.npy"))
            .map_err(|_| DAMAGED)?;
        let header = npy::header(&mut entry)?;
        let &[length] = header.shape() else {
            return Err(DAMAGED.into());
        };
        Ok(Self {
            entry,
            element: npy::element(&header)?,
            length: length as usize,
            bytes: Vec::new(),
        })
    }

    fn next<T: Clone + Default>(
        &mut self,
        count: usize,
        cast: impl Fn(f64) -> T,
    ) -> Reading<Vec<T>> {
        self.bytes.resize(count * self.element.bytes, 0);
        self.entry.read_exact(&mut self.bytes)?;
        let mut values = vec![T::default(); count];
        self.element.decode(&self.bytes, 1, &mut values, cast);
        Ok(values)
    }

    /// A negative index becomes one that is too large, and so is refused.
    fn next_indices(&mut self, count: usize) -> Reading<Vec<u32>> {
        self.next(
            count,
            |index| if index < 0.0 { u32::MAX } else { index as u32 },
        )
    }

    /// The whole of an array that must have this `length`.
    fn whole(mut self, length: usize) -> Reading<Vec<usize>> {
        if self.length != length {
            return Err(DAMAGED.into());
        }
        let values = self.next(length, |value| value as usize)?;
        npy::check_end(self.entry)?;
        Ok(values)
    }
}

/// Gives the values' places along the axis that the file is ordered by.
enum Major<'a> {
    /// Where each row or column starts, and the one that has been reached.
    Starts(Vec<usize>, usize),
    Listed(Box<Packed<'a>>),
}

impl Major<'_> {
    /// For the `count` values from the `first` on.
    fn next(&mut self, first: usize, count: usize) -> Reading<Vec<u32>> {
        match self {
            Self::Listed(places) => places.next_indices(count),
            Self::Starts(starts, reached) => {
                let mut places = Vec::with_capacity(count);
                loop {
                    let end = starts[*reached + 1].min(first + count);
                    places.resize(end - first, *reached as u32);
                    if places.len() == count {
                        return Ok(places);
                    }
                    *reached += 1;
                }
            }
        }
    }
}

fn format(path: &Path) -> Reading<String> {
    let mut archive = open(path)?;
    let mut entry = archive.by_name("format.npy")?;
    npy::header(&mut entry)?;
    let mut name = String::new();
    entry.take(16).read_to_string(&mut name)?;
    // It may be stored as bytes, or at four bytes a letter.
    Ok(name.replace('\0', ""))
}

fn each_value(path: &Path, format: &str, shape: [usize; 2], sink: &mut Sink) -> Reading<()> {
    // An archive unpacks one array at a time.
    let [one, two, three] = &mut [open(path)?, open(path)?, open(path)?];
    let mut values = Packed::open(one, "data")?;
    let mut minor = Packed::open(two, if format == "coo" { "col" } else { "indices" })?;
    let by_column = format == "csc";
    let mut major = if format == "coo" {
        Major::Listed(Packed::open(three, "row")?.into())
    } else {
        let starts = Packed::open(three, "indptr")?.whole(shape[usize::from(by_column)] + 1)?;
        if !starts.is_sorted() || starts[0] != 0 || starts.last() != Some(&values.length) {
            return Err(DAMAGED.into());
        }
        Major::Starts(starts, 0)
    };
    let mut triplets = Vec::new();
    for first in (0..values.length).step_by(BATCH) {
        let count = BATCH.min(values.length - first);
        let (numbers, minors) = rayon::join(
            || values.next(count, |value| value as f32),
            || minor.next_indices(count),
        );
        let majors = major.next(first, count)?;
        let (rows, columns) = if by_column {
            (minors?, majors)
        } else {
            (majors, minors?)
        };
        let places = rows.into_iter().zip(columns);
        triplets.clear();
        triplets.extend(places.zip(numbers?).map(|((row, column), value)| Triplet {
            row,
            column,
            value,
        }));
        sink(&triplets)?;
    }
    if let Major::Listed(places) = major {
        npy::check_end(places.entry)?;
    }
    npy::check_end(values.entry)?;
    npy::check_end(minor.entry)
}

pub(super) fn read(path: &Path) -> Reading<Sparse> {
    let format = format(path)?;
    if !["csr", "csc", "coo"].contains(&&*format) {
        return Err(format!(
            "it is a sparse matrix in the form {}; save it with .tocsr()",
            quoted(&format)
        )
        .into());
    }
    let mut archive = open(path)?;
    let shape = Packed::open(&mut archive, "shape")?;
    let axes = shape.length.min(limits::DIMENSION);
    let shape = rows_and_dimension(&shape.whole(axes)?)?;
    let count = Packed::open(&mut archive, "data")?.length;
    check_sparse(path.metadata()?.len(), shape[0], count)?;
    Sparse::gather(shape, count, |sink| each_value(path, &format, shape, sink))
}
