//! A matrix of features that may stay in its file, in its file's number format.

use std::ops::Range;
use std::sync::Arc;

use half::slice::HalfFloatSliceExt;
use half::{bf16, f16};
use memmap2::Mmap;
use rayon::prelude::*;

use crate::math::Matrix;

/// About how many numbers are decoded at a time.
const BLOCK_VALUES: usize = 1 << 19;

/// How a file stores one number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Element {
    Float(usize),
    BFloat16,
    Signed(usize),
    Unsigned(usize),
}

impl Element {
    pub(crate) fn bytes(self) -> usize {
        match self {
            Self::BFloat16 => 2,
            Self::Float(bytes) | Self::Signed(bytes) | Self::Unsigned(bytes) => bytes,
        }
    }
}

/// Where a matrix lies in a file's bytes.
#[derive(Clone, Copy, Debug)]
pub(super) struct Layout {
    pub offset: usize,
    pub rows: usize,
    pub dimension: usize,
    pub element: Element,
    pub big_endian: bool,
    pub column_major: bool,
}

#[derive(Debug)]
pub(super) enum Storage {
    Mapped(Mmap),
    Bytes(Vec<u8>),
    Floats(Vec<f32>),
}

impl Storage {
    pub(crate) fn bytes(&self) -> &[u8] {
        match self {
            Self::Mapped(map) => map,
            Self::Bytes(bytes) => bytes,
            Self::Floats(values) => bytemuck::cast_slice(values),
        }
    }
}

/// One row of numbers for each item.
#[derive(Clone, Debug)]
pub struct Features {
    pub(super) storage: Arc<Storage>,
    pub(super) layout: Layout,
}

impl From<Matrix> for Features {
    fn from(matrix: Matrix) -> Self {
        let layout = Layout {
            offset: 0,
            rows: matrix.rows(),
            dimension: matrix.cols(),
            element: Element::Float(4),
            big_endian: cfg!(target_endian = "big"),
            column_major: false,
        };
        Self {
            storage: Storage::Floats(matrix.into_values()).into(),
            layout,
        }
    }
}

impl Features {
    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.layout.rows
    }

    /// The number of features in a row.
    pub fn dimension(&self) -> usize {
        self.layout.dimension
    }

    /// A copy of the rows at `indices`.
    pub fn select(
        &self,
        indices: impl IntoIterator<Item = usize, IntoIter: ExactSizeIterator>,
    ) -> Matrix {
        let indices = indices.into_iter();
        let mut matrix = Matrix::zeros(indices.len(), self.dimension());
        matrix
            .iter_mut()
            .zip(indices)
            .for_each(|(target, row)| self.decode(row, target));
        matrix
    }

    /// A copy of every row.
    pub fn to_matrix(&self) -> Matrix {
        self.select(0..self.rows())
    }

    /// Consecutive ranges of rows, each small enough to stay in the processor's cache.
    pub(crate) fn blocks(&self) -> Vec<Range<usize>> {
        let size = (BLOCK_VALUES / self.dimension().max(1)).clamp(16, 1024);
        (0..self.rows())
            .step_by(size)
            .map(|first| first..self.rows().min(first + size))
            .collect()
    }

    /// The row and column of the first value that is NaN or infinite.
    pub(super) fn first_non_finite(&self) -> Option<(usize, usize)> {
        self.blocks().into_par_iter().find_map_first(|block| {
            let rows = self.select(block.clone());
            let all_finite = rows
                .values()
                .iter()
                .fold(true, |all, value| all & value.is_finite());
            let place = if all_finite {
                None
            } else {
                rows.values().iter().position(|value| !value.is_finite())
            }?;
            Some((block.start + place / rows.cols(), place % rows.cols()))
        })
    }

    fn decode(&self, row: usize, target: &mut [f32]) {
        match self.layout.element {
            Element::BFloat16 => self.decode_as(row, target, |b| bf16::from_le_bytes(b).to_f32()),
            Element::Float(2) => self.decode_half(row, target),
            Element::Float(4) => self.decode_as(row, target, f32::from_le_bytes),
            Element::Float(_) => self.decode_as(row, target, |b| f64::from_le_bytes(b) as f32),
            Element::Signed(1) => self.decode_as(row, target, |b| i8::from_le_bytes(b).into()),
            Element::Signed(2) => self.decode_as(row, target, |b| i16::from_le_bytes(b).into()),
            Element::Signed(4) => self.decode_as(row, target, |b| i32::from_le_bytes(b) as f32),
            Element::Signed(_) => self.decode_as(row, target, |b| i64::from_le_bytes(b) as f32),
            Element::Unsigned(1) => self.decode_as(row, target, |b| u8::from_le_bytes(b).into()),
            Element::Unsigned(2) => self.decode_as(row, target, |b| u16::from_le_bytes(b).into()),
            Element::Unsigned(4) => self.decode_as(row, target, |b| u32::from_le_bytes(b) as f32),
            Element::Unsigned(_) => self.decode_as(row, target, |b| u64::from_le_bytes(b) as f32),
        }
    }

    /// A whole row at once is widened by the processor's own instructions, where the row lies as it expects.
    fn decode_half(&self, row: usize, target: &mut [f32]) {
        let Layout {
            offset,
            dimension,
            big_endian,
            column_major,
            ..
        } = self.layout;
        let is_plain = !column_major && !big_endian && cfg!(target_endian = "little");
        let bytes = &self.storage.bytes()[offset + 2 * row * dimension..][..2 * dimension];
        match bytemuck::try_cast_slice::<u8, f16>(bytes) {
            Ok(halves) if is_plain => {
                halves.convert_to_f32_slice(target);
                // As in `decode_as`, for the sign of zero.
                target.iter_mut().for_each(|value| *value += 0.0);
            }
            _ => self.decode_as(row, target, |bytes| f16::from_le_bytes(bytes).to_f32()),
        }
    }

    fn decode_as<const N: usize>(
        &self,
        row: usize,
        target: &mut [f32],
        from_little_endian: impl Fn([u8; N]) -> f32,
    ) {
        let Layout {
            offset,
            rows,
            dimension,
            big_endian,
            column_major,
            ..
        } = self.layout;
        let (numbers, _) = self.storage.bytes()[offset..].as_chunks::<N>();
        // Adding zero turns -0.0 into 0.0, so that equal rows have equal bytes.
        if column_major || big_endian {
            let (first, step) = if column_major {
                (row, rows)
            } else {
                (row * dimension, 1)
            };
            for (value, mut bytes) in target
                .iter_mut()
                .zip(numbers[first..].iter().step_by(step).copied())
            {
                if big_endian {
                    bytes.reverse();
                }
                *value = from_little_endian(bytes) + 0.0;
            }
        } else {
            target
                .iter_mut()
                .zip(&numbers[row * dimension..])
                .for_each(|(value, &bytes)| *value = from_little_endian(bytes) + 0.0);
        }
    }
}
