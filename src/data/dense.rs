//! A matrix with every value, in its file's number format.

use half::slice::HalfFloatSliceExt;
use half::{bf16, f16};
use memmap2::Mmap;

use super::lent::Lent;
use crate::math::Matrix;

/// How a file stores one number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Element {
    pub kind: NumberKind,
    pub bytes: usize,
    pub big_endian: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum NumberKind {
    Float,
    BFloat,
    Signed,
    Unsigned,
}

/// Stored numbers, of which every `step`th is wanted.
struct Strided<'a> {
    bytes: &'a [u8],
    step: usize,
    big_endian: bool,
}

impl Strided<'_> {
    fn decode<const N: usize, T>(
        &self,
        target: &mut [T],
        from_little_endian: impl Fn([u8; N]) -> T,
    ) {
        let (numbers, _) = self.bytes.as_chunks::<N>();
        if self.step == 1 && !self.big_endian {
            // This loop is vectorised, and the general one is not.
            for (value, &bytes) in target.iter_mut().zip(numbers) {
                *value = from_little_endian(bytes);
            }
            return;
        }
        for (value, mut bytes) in target
            .iter_mut()
            .zip(numbers.iter().step_by(self.step).copied())
        {
            if self.big_endian {
                bytes.reverse();
            }
            *value = from_little_endian(bytes);
        }
    }
}

impl Element {
    /// Fills `target` from every `step`th number in `bytes`.
    pub(super) fn decode<T>(
        self,
        bytes: &[u8],
        step: usize,
        target: &mut [T],
        cast: impl Fn(f64) -> T,
    ) {
        use NumberKind::{BFloat, Float, Signed, Unsigned};
        let run = Strided {
            bytes,
            step,
            big_endian: self.big_endian,
        };
        match (self.kind, self.bytes) {
            (BFloat, _) => run.decode(target, |b| cast(bf16::from_le_bytes(b).to_f32().into())),
            (Float, 2) => run.decode(target, |b| cast(f16::from_le_bytes(b).to_f32().into())),
            (Float, 4) => run.decode(target, |b| cast(f32::from_le_bytes(b).into())),
            (Float, _) => run.decode(target, |b| cast(f64::from_le_bytes(b))),
            (Signed, 1) => run.decode(target, |b| cast(i8::from_le_bytes(b).into())),
            (Signed, 2) => run.decode(target, |b| cast(i16::from_le_bytes(b).into())),
            (Signed, 4) => run.decode(target, |b| cast(i32::from_le_bytes(b).into())),
            (Signed, _) => run.decode(target, |b| cast(i64::from_le_bytes(b) as f64)),
            (Unsigned, 1) => run.decode(target, |b| cast(u8::from_le_bytes(b).into())),
            (Unsigned, 2) => run.decode(target, |b| cast(u16::from_le_bytes(b).into())),
            (Unsigned, 4) => run.decode(target, |b| cast(u32::from_le_bytes(b).into())),
            (Unsigned, _) => run.decode(target, |b| cast(u64::from_le_bytes(b) as f64)),
        }
    }

    fn native_float(bytes: usize) -> Self {
        Self {
            kind: NumberKind::Float,
            bytes,
            big_endian: cfg!(target_endian = "big"),
        }
    }
}

/// How a matrix lies in its bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Layout {
    pub rows: usize,
    pub dimension: usize,
    pub element: Element,
    pub column_major: bool,
}

impl Layout {
    /// That of rows of this machine's own floats.
    pub(super) fn of_floats(rows: usize, dimension: usize) -> Self {
        Self {
            rows,
            dimension,
            element: Element::native_float(4),
            column_major: false,
        }
    }

    pub(super) fn bytes(&self) -> usize {
        self.rows * self.dimension * self.element.bytes
    }
}

/// Where a matrix's numbers are. No other process can change them.
#[derive(Debug)]
pub(super) enum Numbers {
    Mapped(Mmap),
    Floats(Vec<f32>),
    Lent(Lent),
}

#[derive(Debug)]
pub(super) struct Dense {
    pub numbers: Numbers,
    pub layout: Layout,
}

impl From<Matrix> for Dense {
    fn from(matrix: Matrix) -> Self {
        let layout = Layout::of_floats(matrix.rows(), matrix.cols());
        Self {
            numbers: Numbers::Floats(matrix.into_values()),
            layout,
        }
    }
}

impl Dense {
    fn bytes(&self) -> &[u8] {
        match &self.numbers {
            Numbers::Mapped(map) => &map[..self.layout.bytes()],
            Numbers::Floats(values) => bytemuck::cast_slice(values),
            Numbers::Lent(lent) => lent.bytes(),
        }
    }

    /// Its values in any order, perhaps among others, if they need no decoding.
    pub(super) fn floats(&self) -> Option<&[f32]> {
        (self.layout.element == Element::native_float(4))
            .then(|| bytemuck::cast_slice(self.bytes()))
    }

    /// The numbers from one row to the next, and from one column to the next.
    fn steps(&self) -> [usize; 2] {
        match &self.numbers {
            Numbers::Lent(lent) => lent.steps,
            _ if self.layout.column_major => [1, self.layout.rows],
            _ => [self.layout.dimension, 1],
        }
    }

    /// Writes `row` to `target`.
    pub(super) fn decode(&self, row: usize, target: &mut [f32]) {
        let Numbers::Lent(Lent {
            order: Some(order), ..
        }) = &self.numbers
        else {
            return self.decode_as_stored(row, target);
        };
        let mut stored = vec![0.0; order.iter().max().map_or(0, |last| last + 1)];
        self.decode_as_stored(row, &mut stored);
        for (value, &column) in target.iter_mut().zip(order) {
            *value = stored[column];
        }
    }

    /// Adding zero turns -0.0 into 0.0, so that equal rows have equal bytes.
    fn decode_as_stored(&self, row: usize, target: &mut [f32]) {
        let element = self.layout.element;
        let [row_step, step] = self.steps();
        let bytes = &self.bytes()[row * row_step * element.bytes..];
        if step == 1 && element == Element::native_float(2) {
            // The processor has its own instructions for widening a whole row.
            bytemuck::cast_slice::<u8, f16>(&bytes[..2 * target.len()])
                .convert_to_f32_slice(target);
            target.iter_mut().for_each(|value| *value += 0.0);
        } else {
            element.decode(bytes, step, target, |value| value as f32 + 0.0);
        }
    }
}
