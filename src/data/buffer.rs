//! Memory for a data set's numbers, straight from the system. It comes as zeros, and a lack of it is an error and no abort.

use std::io;
use std::ops::{Deref, DerefMut, Range};

use memmap2::{Mmap, MmapMut};

use crate::{Error, Result};

fn no_memory(bytes: usize) -> impl Fn(io::Error) -> Error {
    move |_| {
        Error::Input(format!(
            "there is not enough memory for its {} MiB of numbers",
            bytes >> 20
        ))
    }
}

pub(super) fn zeros(bytes: usize) -> Result<MmapMut> {
    let map = MmapMut::map_anon(bytes).map_err(no_memory(bytes))?;
    // Large pages halve the time of filling it. Without them it is only slower.
    #[cfg(target_os = "linux")]
    let _ = map.advise(memmap2::Advice::HugePage);
    Ok(map)
}

/// Like a `Vec<f32>`.
pub(super) struct Buffer {
    map: MmapMut,
    length: usize,
}

impl Buffer {
    pub(super) fn new() -> Result<Self> {
        Ok(Self {
            map: zeros(0)?,
            length: 0,
        })
    }

    /// Makes room for `length` numbers in all.
    pub(super) fn reserve(&mut self, length: usize) -> Result<()> {
        let bytes = length.saturating_mul(size_of::<f32>());
        if bytes <= self.map.len() {
            return Ok(());
        }
        // Linux moves the pages, where a copy would take as much memory again.
        #[cfg(target_os = "linux")]
        if self.length > 0 {
            let options = memmap2::RemapOptions::new().may_move(true);
            // SAFETY: the map has no file whose end it could pass, and nothing borrows from it.
            return unsafe { self.map.remap(bytes, options) }.map_err(no_memory(bytes));
        }
        let mut larger = zeros(bytes)?;
        larger[..self.map.len()].copy_from_slice(&self.map);
        self.map = larger;
        Ok(())
    }

    /// Adds zeros until there are `length` numbers.
    pub(super) fn grow(&mut self, length: usize) -> Result<()> {
        if length * size_of::<f32>() > self.map.len() {
            self.reserve(length + length / 2)?;
        }
        self.length = length;
        Ok(())
    }

    /// Takes out the numbers in `range`. None may be added afterwards, as the room that is left holds no zeros.
    pub(super) fn remove(&mut self, range: Range<usize>) {
        self.copy_within(range.end.., range.start);
        self.length -= range.len();
    }

    /// The numbers' bytes, with any room after them.
    pub(super) fn freeze(self) -> io::Result<Mmap> {
        self.map.make_read_only()
    }
}

impl Deref for Buffer {
    type Target = [f32];

    fn deref(&self) -> &[f32] {
        bytemuck::cast_slice(&self.map[..self.length * size_of::<f32>()])
    }
}

impl DerefMut for Buffer {
    fn deref_mut(&mut self) -> &mut [f32] {
        bytemuck::cast_slice_mut(&mut self.map[..self.length * size_of::<f32>()])
    }
}
