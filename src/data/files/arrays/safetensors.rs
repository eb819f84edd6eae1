//! `.safetensors`.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use safetensors::Dtype;
use safetensors::tensor::Metadata;

use super::copy::PrivateCopy;
use super::shapes::{check_held, choose, rows_and_dimension};
use crate::data::dense::{Element, Layout, NumberKind};
use crate::data::features::Features;
use crate::data::files::fault::Reading;
use crate::text::quoted;

/// The format's own limit on its header, in bytes.
const LONGEST_HEADER: u64 = 100_000_000;

/// Reads the `wanted` array, or else the only matrix.
pub(in crate::data::files) fn read_safetensors(
    path: &Path,
    wanted: Option<&str>,
) -> Reading<Features> {
    let mut file = &File::open(path)?;
    let mut length = [0; 8];
    file.read_exact(&mut length)?;
    let mut header = Vec::new();
    file.take(u64::from_le_bytes(length).min(LONGEST_HEADER))
        .read_to_end(&mut header)?;
    let metadata: Metadata = serde_json::from_slice(&header)
        .map_err(|error| format!("not a safetensors file ({error})"))?;
    let tensors = metadata.tensors();
    let axes = tensors
        .iter()
        .map(|(name, tensor)| (name.clone(), tensor.shape.len()));
    let name = choose(axes.collect(), wanted)?;
    let tensor = tensors[&name];
    let kind = match tensor.dtype {
        Dtype::BF16 => NumberKind::BFloat,
        Dtype::F16 | Dtype::F32 | Dtype::F64 => NumberKind::Float,
        Dtype::I8 | Dtype::I16 | Dtype::I32 | Dtype::I64 => NumberKind::Signed,
        Dtype::BOOL | Dtype::U8 | Dtype::U16 | Dtype::U32 | Dtype::U64 => NumberKind::Unsigned,
        other => {
            return Err(format!(
                "{} holds {other:?} numbers; save it as float32",
                quoted(&name)
            )
            .into());
        }
    };
    let element = Element {
        kind,
        bytes: tensor.dtype.bitsize() / 8,
        big_endian: false,
    };
    let [rows, dimension] = rows_and_dimension(&tensor.shape)?;
    let layout = Layout {
        rows,
        dimension,
        element,
        column_major: false,
    };
    let start = file
        .stream_position()?
        .saturating_add(tensor.data_offsets.0 as u64);
    check_held(layout.bytes(), file.metadata()?.len().saturating_sub(start))?;
    file.seek(SeekFrom::Start(start))?;
    let mut copy = PrivateCopy::new(layout)?;
    copy.append(file, layout.bytes())?;
    copy.finish()
}
