//! Matrix files: `.npy`, `.npz` and `.safetensors`.

use std::fs::File;
use std::io::{self, Cursor, Read, Write};
use std::path::Path;

use memmap2::Mmap;
use npyz::{DType, Endianness, NpyHeader, Order, TypeChar, WriteOptions, WriterBuilder};
use safetensors::{Dtype, SafeTensors};

use super::features::{Element, Features, Layout, Storage};
use super::{Reading, within_limits};
use crate::error::At;
use crate::math::Matrix;
use crate::text::{quoted, some_of};
use crate::{Error, Result};

fn map(path: &Path) -> Result<Storage> {
    let file = File::open(path).at(path)?;
    // SAFETY: the map is only read, as plain numbers. The manual asks users to replace an input file by
    // renaming, not to rewrite it during a run.
    Ok(Storage::Mapped(unsafe { Mmap::map(&file) }.at(path)?))
}

fn whole(storage: Storage, layout: Layout) -> Reading<Features> {
    let needed = layout.rows * layout.dimension * layout.element.bytes();
    let held = storage.bytes().len() - layout.offset;
    if held < needed {
        return Err(format!(
            "the file is cut short: its header promises {needed} bytes of numbers, and it holds {held}"
        ));
    }
    Ok(Features {
        storage: storage.into(),
        layout,
    })
}

fn rows_and_dimension(shape: &[usize]) -> Reading<(usize, usize)> {
    match *shape {
        // Pooled feature maps keep trailing axes of length one.
        [rows, dimension, ref rest @ ..] if rest.iter().all(|&length| length == 1) => {
            within_limits(rows, dimension).map_err(|error| error.to_string())?;
            Ok((rows, dimension))
        }
        _ => Err(format!(
            "the array has shape {shape:?}; reshape it to (rows, features)"
        )),
    }
}

fn npy_header(reader: impl Read) -> Reading<NpyHeader> {
    NpyHeader::from_reader(reader).map_err(|error| format!("not a NumPy array ({error})"))
}

fn npy_layout(header: &NpyHeader, offset: usize) -> Reading<Layout> {
    let not_numbers = || {
        format!(
            "the array holds {}, not numbers; save it with .astype('float32')",
            header.dtype().descr()
        )
    };
    let DType::Plain(kind) = header.dtype() else {
        return Err(not_numbers());
    };
    let element = match (kind.type_char(), kind.size_field() as usize) {
        (TypeChar::Float, bytes @ (2 | 4 | 8)) => Element::Float(bytes),
        (TypeChar::Int, bytes @ (1 | 2 | 4 | 8)) => Element::Signed(bytes),
        (TypeChar::Uint | TypeChar::Bool, bytes @ (1 | 2 | 4 | 8)) => Element::Unsigned(bytes),
        _ => return Err(not_numbers()),
    };
    let shape: Vec<usize> = header
        .shape()
        .iter()
        .map(|&length| length as usize)
        .collect();
    let (rows, dimension) = rows_and_dimension(&shape)?;
    let big_endian = kind.endianness() == Endianness::Big;
    let column_major = header.order() == Order::Fortran;
    Ok(Layout {
        offset,
        rows,
        dimension,
        element,
        big_endian,
        column_major,
    })
}

pub(super) fn read_npy(path: &Path) -> Result<Features> {
    let storage = map(path)?;
    let mut cursor = Cursor::new(storage.bytes());
    let layout =
        npy_header(&mut cursor).and_then(|header| npy_layout(&header, cursor.position() as usize));
    layout
        .and_then(|layout| whole(storage, layout))
        .map_err(|cause| Error::in_file(path, cause))
}

/// The array that the user named, or else the file's only matrix.
fn choose(mut arrays: Vec<(String, usize)>, wanted: Option<&str>) -> Reading<String> {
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
        )),
        (None, [only]) => Ok((*only).clone()),
        (None, []) => Err(format!(
            "none of its arrays ({}) is a matrix",
            some_of(&names, 10)
        )),
        (None, _) => Err(format!(
            "it holds several matrices ({}); choose one with `array`",
            some_of(&matrices, 10)
        )),
    }
}

pub(super) fn read_npz(path: &Path, wanted: Option<&str>) -> Result<Features> {
    let file = File::open(path).at(path)?;
    let read = || -> std::result::Result<Features, Box<dyn std::error::Error>> {
        let mut archive = zip::ZipArchive::new(file)?;
        let mut arrays = Vec::new();
        for index in 0..archive.len() {
            let mut entry = archive.by_index(index)?;
            if let Some(name) = entry.name()?.strip_suffix(".npy").map(str::to_owned) {
                arrays.push((name, npy_header(&mut entry)?.shape().len()));
            }
        }
        let mut entry = archive.by_name(&format!("{}.npy", choose(arrays, wanted)?))?;
        let layout = npy_layout(&npy_header(&mut entry)?, 0)?;
        let mut bytes = Vec::new();
        entry
            .take((layout.rows * layout.dimension * layout.element.bytes()) as u64 + 1)
            .read_to_end(&mut bytes)?;
        Ok(whole(Storage::Bytes(bytes), layout)?)
    };
    read().map_err(|cause| Error::in_file(path, cause))
}

pub(super) fn read_safetensors(path: &Path, wanted: Option<&str>) -> Result<Features> {
    let storage = map(path)?;
    let layout = || -> Reading<Layout> {
        let (header_bytes, metadata) =
            SafeTensors::read_metadata(storage.bytes()).map_err(|error| error.to_string())?;
        let tensors = metadata.tensors();
        let name = choose(
            tensors
                .iter()
                .map(|(name, info)| (name.clone(), info.shape.len()))
                .collect(),
            wanted,
        )?;
        let info = tensors[&name];
        let bytes = info.dtype.bitsize() / 8;
        let element = match info.dtype {
            Dtype::BF16 => Element::BFloat16,
            Dtype::F16 | Dtype::F32 | Dtype::F64 => Element::Float(bytes),
            Dtype::I8 | Dtype::I16 | Dtype::I32 | Dtype::I64 => Element::Signed(bytes),
            Dtype::BOOL | Dtype::U8 | Dtype::U16 | Dtype::U32 | Dtype::U64 => {
                Element::Unsigned(bytes)
            }
            other => {
                return Err(format!(
                    "{} holds {other:?} numbers; save it as float32",
                    quoted(&name)
                ));
            }
        };
        let (rows, dimension) = rows_and_dimension(&info.shape)?;
        let offset = size_of::<u64>() + header_bytes + info.data_offsets.0;
        Ok(Layout {
            offset,
            rows,
            dimension,
            element,
            big_endian: false,
            column_major: false,
        })
    };
    layout()
        .and_then(|layout| whole(storage, layout))
        .map_err(|cause| Error::in_file(path, cause))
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
