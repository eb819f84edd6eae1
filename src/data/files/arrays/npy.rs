//! NumPy's `.npy`.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;

use npyz::{DType, Endianness, NpyHeader, Order, TypeChar, WriteOptions, WriterBuilder};

use super::copy::PrivateCopy;
use super::shapes::{check_held, rows_and_dimension};
use crate::data::dataset::Dataset;
use crate::data::dense::{Element, Layout, NumberKind};
use crate::data::files::fault::Reading;
use crate::limits;
use crate::math::Matrix;

pub(super) fn header(reader: impl Read) -> Reading<NpyHeader> {
    NpyHeader::from_reader(reader).map_err(|error| format!("not a NumPy array ({error})").into())
}

pub(super) fn element(header: &NpyHeader) -> Reading<Element> {
    element_of(header.dtype())
}

pub(super) fn element_of(kind: DType) -> Reading<Element> {
    let not_numbers = format!(
        "the array holds {}, not numbers; convert it with .astype('float32')",
        kind.descr()
    );
    let DType::Plain(number) = kind else {
        return Err(not_numbers.into());
    };
    let bytes = number.size_field() as usize;
    let kind = match (number.type_char(), bytes) {
        (TypeChar::Float, 2 | 4 | 8) => NumberKind::Float,
        (TypeChar::Int, 1 | 2 | 4 | 8) => NumberKind::Signed,
        (TypeChar::Uint | TypeChar::Bool, 1 | 2 | 4 | 8) => NumberKind::Unsigned,
        _ => return Err(not_numbers.into()),
    };
    Ok(Element {
        kind,
        bytes,
        big_endian: number.endianness() == Endianness::Big,
    })
}

pub(super) fn layout(header: &NpyHeader) -> Reading<Layout> {
    let element = element(header)?;
    let shape: Vec<usize> = header
        .shape()
        .iter()
        .map(|&length| length as usize)
        .collect();
    let [rows, dimension] = rows_and_dimension(&shape)?;
    Ok(Layout {
        rows,
        dimension,
        element,
        column_major: header.order() == Order::Fortran,
    })
}

/// Reads on after an array in an archive, which is when its checksum is compared.
pub(super) fn check_end(mut reader: impl Read) -> Reading<()> {
    match reader.read(&mut [0])? {
        0 => Ok(()),
        _ => Err("an array is longer than its header says; save it again".into()),
    }
}

/// One array in a file.
struct Stretch {
    start: u64,
    layout: Layout,
}

/// The arrays in `file`. `numpy.save` on an open file appends one after another.
fn stretches(mut file: &File) -> Reading<Vec<Stretch>> {
    let size = file.metadata()?.len();
    let mut next = layout(&header(file)?)?;
    let mut stretches = Vec::new();
    loop {
        let start = file.stream_position()?;
        check_held(next.bytes(), size.saturating_sub(start))?;
        stretches.push(Stretch {
            start,
            layout: next,
        });
        let end = file.seek(SeekFrom::Current(next.bytes() as i64))?;
        if end == size {
            return Ok(stretches);
        }
        let Ok(following) = header(file) else {
            return Err(format!(
                "{} bytes follow the array that its header describes; save it again",
                size - end
            )
            .into());
        };
        let continues = |other: &Layout| {
            !other.column_major
                && *other
                    == Layout {
                        rows: other.rows,
                        ..next
                    }
        };
        next = layout(&following).ok().filter(continues).ok_or_else(|| {
            format!(
                "it holds several arrays, and one of shape {:?} cannot continue the rows before it; save the features alone",
                following.shape()
            )
        })?;
    }
}

pub(in crate::data::files) fn read_npy(path: &Path) -> Reading<Dataset> {
    let mut file = &File::open(path)?;
    let stretches = stretches(file)?;
    let rows = stretches.iter().map(|stretch| stretch.layout.rows).sum();
    limits::at_most(rows, limits::ROWS, "rows")?;
    let mut copy = PrivateCopy::new(Layout {
        rows,
        ..stretches[0].layout
    })?;
    for stretch in &stretches {
        file.seek(SeekFrom::Start(stretch.start))?;
        copy.append(file, stretch.layout.bytes())?;
    }
    let mut dataset = Dataset::numbered(copy.finish()?);
    if stretches.len() > 1 {
        dataset.notes.push(format!(
            "the file holds {} arrays, whose rows are read one after another",
            stretches.len()
        ));
    }
    Ok(dataset)
}

/// Starts a float32 `.npy` file of this shape.
pub(crate) fn write_npy_header(writer: &mut dyn Write, rows: usize, cols: usize) -> io::Result<()> {
    let options = WriteOptions::<f32>::new()
        .default_dtype()
        .shape(&[rows as u64, cols as u64]);
    options.writer(writer).write_header_only().map(drop)
}

/// Appends rows to that file. The header names this machine's byte order, so they go as they are.
pub(crate) fn write_npy_rows(writer: &mut dyn Write, rows: &Matrix) -> io::Result<()> {
    writer.write_all(bytemuck::cast_slice(rows.values()))
}
