//! A private copy of a file's numbers. A map of the file itself would change with it, and kill the process if it shrank.

use std::fs::File;
use std::io::{self, Read};

use memmap2::{Mmap, MmapMut};

use crate::data::buffer;
use crate::data::dense::{Dense, Layout, Numbers};
use crate::data::features::Features;
use crate::data::files::fault::Reading;

/// A larger copy goes to a temporary file with no name, so that a matrix need not fit in memory.
const MOST_IN_MEMORY: usize = 1 << 30;

enum Medium {
    Memory(MmapMut),
    Disk(File),
}

pub(super) struct PrivateCopy {
    medium: Medium,
    layout: Layout,
    filled: usize,
}

fn no_room(error: io::Error) -> String {
    let folder = std::env::temp_dir();
    format!(
        "its copy in {} failed ({error}); set TMPDIR to a folder with room for it",
        folder.display()
    )
}

impl PrivateCopy {
    pub(super) fn new(layout: Layout) -> Reading<Self> {
        Self::within(layout, MOST_IN_MEMORY)
    }

    fn within(layout: Layout, memory: usize) -> Reading<Self> {
        let medium = if layout.bytes() <= memory {
            Medium::Memory(buffer::zeros(layout.bytes())?)
        } else {
            Medium::Disk(tempfile::tempfile().map_err(no_room)?)
        };
        Ok(Self {
            medium,
            layout,
            filled: 0,
        })
    }

    /// Appends the next `length` bytes of `reader`.
    pub(super) fn append(&mut self, mut reader: impl Read, length: usize) -> Reading<()> {
        match &mut self.medium {
            Medium::Memory(map) => reader.read_exact(&mut map[self.filled..][..length])?,
            Medium::Disk(file) => {
                if io::copy(&mut reader.take(length as u64), file).map_err(no_room)? < length as u64
                {
                    return Err("the file is cut short".into());
                }
            }
        }
        self.filled += length;
        Ok(())
    }

    pub(super) fn finish(self) -> Reading<Features> {
        let map = match self.medium {
            Medium::Memory(map) => map.make_read_only()?,
            // SAFETY: the file has no name, and this is its only handle, so nothing can change it.
            Medium::Disk(file) => unsafe { Mmap::map(&file) }?,
        };
        Ok(Features::dense(Dense {
            numbers: Numbers::Mapped(map),
            layout: self.layout,
        }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::dense::{Element, NumberKind};

    #[test]
    fn a_copy_on_disk_equals_one_in_memory() {
        let element = Element {
            kind: NumberKind::Unsigned,
            bytes: 1,
            big_endian: false,
        };
        let layout = Layout {
            rows: 2,
            dimension: 2,
            element,
            column_major: false,
        };
        for memory in [0, 4] {
            let mut copy = PrivateCopy::within(layout, memory).unwrap();
            copy.append(&[1, 2, 9][..], 2).unwrap();
            copy.append(&[3, 4][..], 2).unwrap();
            assert_eq!(
                copy.finish().unwrap().to_matrix().values(),
                [1.0, 2.0, 3.0, 4.0]
            );
            assert!(
                PrivateCopy::within(layout, memory)
                    .unwrap()
                    .append(&[1][..], 4)
                    .is_err()
            );
        }
    }
}
