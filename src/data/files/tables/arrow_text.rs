//! An Arrow column as text.

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{Array, StringArray};
use arrow_cast::cast;
use arrow_schema::DataType;
use data_encoding::HEXLOWER;
use uuid::Uuid;

use super::roles::Role;
use crate::data::files::fault::Fault;
use crate::names::whole_number;

/// What is wrong, and in which row of the batch.
pub(super) struct CellFault {
    pub row: usize,
    pub fault: Fault,
}

impl<E: Into<Fault>> From<E> for CellFault {
    fn from(fault: E) -> Self {
        Self {
            row: 0,
            fault: fault.into(),
        }
    }
}

fn at(row: usize, fault: String) -> CellFault {
    CellFault {
        row,
        fault: fault.into(),
    }
}

/// The names behind codes, as Hugging Face keeps them. It gives a row without a label the code -1.
fn named(codes: &dyn Array, names: &[String]) -> Result<StringArray, CellFault> {
    let codes = cast(codes, &DataType::Int64)?;
    let name = |(row, code): (usize, Option<i64>)| match code {
        None | Some(..0) => Ok(None),
        Some(code) => names
            .get(code as usize)
            .map(Some)
            .ok_or_else(|| at(row, format!("the code {code} has no class name"))),
    };
    codes
        .as_primitive::<Int64Type>()
        .iter()
        .enumerate()
        .map(name)
        .collect()
}

/// The one item of each list, or nothing for an empty one.
fn only_items(
    lists: &dyn Array,
    item: &DataType,
    role: Role,
    names: Option<&[String]>,
) -> Result<StringArray, CellFault> {
    let lists = cast(lists, &DataType::new_large_list(item.clone(), true))?;
    let lists = lists.as_list::<i64>();
    let offsets = lists.offsets();
    let items =
        texts(lists.values(), role, names).map_err(|CellFault { row, fault }| CellFault {
            row: offsets
                .partition_point(|&start| start as usize <= row)
                .saturating_sub(1),
            fault,
        })?;
    let only = |row: usize| match lists.value_length(row) {
        _ if lists.is_null(row) => Ok(None),
        0 => Ok(None),
        1 => Ok(Some(offsets[row] as usize)
            .filter(|&item| items.is_valid(item))
            .map(|item| items.value(item))),
        count => Err(at(
            row,
            format!("it is a list of {count} values, and a row can have only one"),
        )),
    };
    (0..lists.len()).map(only).collect()
}

/// Bytes are text if they can be. Those of an id or a group need only be told apart.
fn from_bytes(array: &dyn Array, role: Role) -> Result<StringArray, CellFault> {
    let is_uuid = *array.data_type() == DataType::FixedSizeBinary(16) && role != Role::Label;
    let array = cast(array, &DataType::LargeBinary)?;
    let text = |(row, bytes): (usize, Option<&[u8]>)| {
        let Some(bytes) = bytes else { return Ok(None) };
        match str::from_utf8(bytes) {
            _ if is_uuid => Ok(Some(Uuid::from_slice(bytes)?.to_string())),
            Ok(text) => Ok(Some(text.to_owned())),
            Err(_) if role == Role::Label => Err(at(
                row,
                "its bytes are not UTF-8 text; save the labels as strings".into(),
            )),
            Err(_) => Ok(Some(HEXLOWER.encode(bytes))),
        }
    };
    array
        .as_binary::<i64>()
        .iter()
        .enumerate()
        .map(text)
        .collect()
}

/// The values of a column with this `role`. If it holds codes, they have these `names`.
pub(super) fn texts(
    array: &dyn Array,
    role: Role,
    names: Option<&[String]>,
) -> Result<StringArray, CellFault> {
    use DataType::{
        Binary, BinaryView, Dictionary, FixedSizeBinary, FixedSizeList, LargeBinary, LargeList,
        List, Utf8,
    };
    match (array.data_type(), names) {
        (Dictionary(_, values), _) => texts(&cast(array, values)?, role, names),
        (List(item) | LargeList(item) | FixedSizeList(item, _), _) if role != Role::Detail => {
            only_items(array, item.data_type(), role, names)
        }
        (Binary | LargeBinary | BinaryView | FixedSizeBinary(_), _) => from_bytes(array, role),
        (kind, Some(names)) if kind.is_integer() => named(array, names),
        (kind, _) if kind.is_nested() && role != Role::Detail => {
            Err(format!("it holds {kind}; save it as strings").into())
        }
        // pandas turns whole numbers into floats when some are missing.
        (kind, _) if kind.is_floating() && role == Role::Label => {
            let written = cast(array, &Utf8)?;
            let labels = written.as_string::<i32>().iter();
            Ok(labels
                .map(|label| label.filter(|&label| label != "NaN").map(whole_number))
                .collect())
        }
        // A zone's name would need a database of them, and the time in UTC says as much.
        (DataType::Timestamp(unit, Some(_)), _) => {
            let zoneless = array
                .to_data()
                .into_builder()
                .data_type(DataType::Timestamp(*unit, None))
                .build()?;
            texts(&arrow_array::make_array(zoneless), role, None)
        }
        _ => Ok(cast(array, &Utf8)?.as_string::<i32>().clone()),
    }
}
