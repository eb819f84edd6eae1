//! Rows from Python, as `colabel._data` describes them.

use std::path::PathBuf;
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_array::ffi_stream::RecordBatchStreamReader;
use colabel::Error;
use colabel::data::{Data, Given, HeldArray, HeldMatrix, Texts};
use colabel::site::{Input, Reader};
use pyo3::buffer::PyUntypedBuffer;
use pyo3::prelude::*;
use pyo3::types::{PyCapsule, PyList, PyString};

use crate::errors::{raised, settings};

/// An array's bytes from its first number to its last. NumPy keeps them in place while the buffer is held.
struct Span {
    buffer: PyUntypedBuffer,
    length: usize,
}

impl AsRef<[u8]> for Span {
    fn as_ref(&self) -> &[u8] {
        if self.length == 0 {
            return &[];
        }
        // SAFETY: no stride is negative, so the span starts at the buffer's pointer and lies within its allocation. As
        // with any view of a NumPy array, Python code must not write to it meanwhile; the library refuses its result if so.
        unsafe { std::slice::from_raw_parts(self.buffer.buf_ptr().cast(), self.length) }
    }
}

fn held(array: &Bound<'_, PyAny>) -> PyResult<HeldArray> {
    let buffer = PyUntypedBuffer::get(array)?;
    let shape = buffer.shape().to_vec();
    let strides = buffer
        .strides()
        .iter()
        .map(|&stride| usize::try_from(stride));
    let strides: Vec<usize> = strides.collect::<Result<_, _>>()?;
    let length = if shape.contains(&0) {
        0
    } else {
        let last: usize = shape
            .iter()
            .zip(&strides)
            .map(|(length, stride)| (length - 1) * stride)
            .sum();
        last + buffer.item_size()
    };
    Ok(HeldArray {
        memory: Arc::new(Span { buffer, length }),
        number_type: array.getattr("dtype")?.getattr("str")?.extract()?,
        shape,
        strides,
    })
}

fn batches(stream: &Bound<'_, PyCapsule>) -> PyResult<Vec<RecordBatch>> {
    let pointer = stream.pointer_checked(Some(c"arrow_array_stream"))?;
    // SAFETY: by Arrow's PyCapsule interface, a capsule of that name holds a stream that its consumer may take.
    let reader = unsafe { RecordBatchStreamReader::from_raw(pointer.cast().as_ptr()) };
    // A stream may have a query to run.
    let batches = stream.py().detach(|| reader.and_then(Iterator::collect));
    batches.map_err(|error| {
        raised(Error::Input(format!(
            "`data` is no table that Arrow can read: {error}"
        )))
    })
}

fn texts(list: Bound<'_, PyList>) -> PyResult<Texts> {
    let mut texts = Texts::default();
    for item in list {
        texts.push(item.cast::<PyString>()?.to_str()?);
    }
    Ok(texts)
}

#[derive(FromPyObject)]
enum Place<'py> {
    Path(PathBuf),
    Table(Bound<'py, PyCapsule>),
    /// The number of columns, and SciPy's `indptr`, `indices` and `data`.
    Sparse(
        usize,
        Bound<'py, PyAny>,
        Bound<'py, PyAny>,
        Bound<'py, PyAny>,
    ),
    Dense(Bound<'py, PyAny>),
}

impl Place<'_> {
    fn data(self, names: Option<Vec<String>>) -> PyResult<Data> {
        let matrix = match self {
            Self::Path(path) => return Ok(Data::Path(path)),
            Self::Table(stream) => return batches(&stream).map(Data::Table),
            Self::Dense(array) => HeldMatrix::Dense(held(&array)?),
            Self::Sparse(dimension, starts, columns, values) => HeldMatrix::Sparse {
                dimension,
                starts: held(&starts)?,
                columns: held(&columns)?,
                values: held(&values)?,
            },
        };
        Ok(Data::Matrix(matrix.into(), names))
    }
}

/// `colabel._data.Rows`.
#[derive(FromPyObject)]
pub(crate) struct Rows<'py> {
    place: Place<'py>,
    columns: Option<Vec<String>>,
    ids: Option<Bound<'py, PyList>>,
    labels: Option<Bound<'py, PyList>>,
    groups: Option<Bound<'py, PyList>>,
    files: Vec<PathBuf>,
    corrections: Vec<(String, String)>,
    reader: String,
}

impl Rows<'_> {
    pub(crate) fn reader(&self) -> PyResult<Reader> {
        settings(&self.reader).map_err(raised)
    }

    pub(crate) fn input(self) -> PyResult<Input> {
        Ok(Input::Unread {
            reader: self.reader()?.into(),
            data: self.place.data(self.columns)?,
            given: Box::new(Given {
                ids: self.ids.map(texts).transpose()?,
                labels: self.labels.map(texts).transpose()?,
                groups: self.groups.map(texts).transpose()?,
                files: self.files,
                corrections: self.corrections,
            }),
        })
    }
}
