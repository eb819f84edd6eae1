//! A text file as UTF-8 lines, whatever its compression, encoding and line ends.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::bufread::MultiGzDecoder;

use super::fault::Reading;
use crate::limits;

const BUFFER: usize = 1 << 16;
/// After this many rows, the rest are counted before more memory is spent on them.
pub(super) const COUNT_AHEAD_AT: usize = limits::ROWS / 10;

/// Text in which every line ends with a line feed. It fails once a line, or the whole, is past its limit.
struct Guarded<R> {
    text: R,
    file_size: u64,
    bytes: u64,
    line_bytes: usize,
    after_return: bool,
}

impl<R> Guarded<R> {
    /// Turns each line end in `bytes` into one line feed, and says how many bytes are left.
    fn unify_line_ends(&mut self, bytes: &mut [u8]) -> usize {
        let mut from = usize::from(self.after_return && bytes[0] == b'\n');
        self.after_return = bytes[bytes.len() - 1] == b'\r';
        let mut kept = 0;
        while from < bytes.len() {
            let found = memchr::memchr(b'\r', &bytes[from..]);
            let end = found.map_or(bytes.len(), |length| from + length + 1);
            if kept < from {
                bytes.copy_within(from..end, kept);
            }
            kept += end - from;
            from = end;
            if found.is_some() {
                bytes[kept - 1] = b'\n';
                from += usize::from(bytes.get(end) == Some(&b'\n'));
            }
        }
        kept
    }

    fn count(&mut self, bytes: &[u8]) -> crate::Result<()> {
        self.bytes += bytes.len() as u64;
        self.line_bytes = match memchr::memrchr(b'\n', bytes) {
            Some(end) => bytes.len() - end - 1,
            None => self.line_bytes + bytes.len(),
        };
        limits::at_most(self.line_bytes, limits::LINE_BYTES, "bytes in one line")?;
        limits::check_expansion(self.file_size, self.bytes, "unpack it first")
    }
}

impl<R: Read> Read for Guarded<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let kept = match self.text.read(buffer)? {
                0 if self.line_bytes == 0 || buffer.is_empty() => return Ok(0),
                0 => {
                    buffer[0] = b'\n';
                    1
                }
                read => self.unify_line_ends(&mut buffer[..read]),
            };
            if kept > 0 {
                self.count(&buffer[..kept]).map_err(io::Error::other)?;
                return Ok(kept);
            }
        }
    }
}

pub(super) type Text = Box<dyn BufRead + Send>;

pub(super) fn open(path: &Path) -> io::Result<Text> {
    let file = File::open(path)?;
    let file_size = file.metadata()?.len();
    let mut file = BufReader::with_capacity(BUFFER, file);
    let unpacked: Box<dyn Read + Send> = match file.fill_buf()? {
        [0x1f, 0x8b, ..] => Box::new(MultiGzDecoder::new(file)),
        [0x28, 0xb5, 0x2f, 0xfd, ..] => Box::new(zstd::Decoder::with_buffer(file)?),
        _ => Box::new(file),
    };
    let text = DecodeReaderBytesBuilder::new()
        .utf8_passthru(true)
        .strip_bom(true)
        .build(unpacked);
    let guarded = Guarded {
        text,
        file_size,
        bytes: 0,
        line_bytes: 0,
        after_return: false,
    };
    Ok(Box::new(BufReader::with_capacity(BUFFER, guarded)))
}

/// Refuses a file with more rows than the limit, and keeps none of them. `count_rows` is slower than counting lines, so
/// it is called only if those are too many.
pub(super) fn check_length(
    path: &Path,
    count_rows: impl FnOnce() -> Reading<usize>,
) -> Reading<()> {
    let mut text = open(path)?;
    let mut lines = 0;
    while lines <= limits::ROWS {
        let bytes = text.fill_buf()?;
        if bytes.is_empty() {
            return Ok(());
        }
        lines += memchr::memchr_iter(b'\n', bytes).count();
        let length = bytes.len();
        text.consume(length);
    }
    Ok(limits::at_most(count_rows()?, limits::ROWS, "rows")?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn line_ends_are_unified_wherever_the_reads_part_them() {
        for size in 1..9 {
            let text = &b"a\r\nb\r\rc\n\r\nd"[..];
            let mut guarded = Guarded {
                text,
                file_size: 0,
                bytes: 0,
                line_bytes: 0,
                after_return: false,
            };
            let mut buffer = vec![0; size];
            let mut all = Vec::new();
            while let read @ 1.. = guarded.read(&mut buffer).unwrap() {
                all.extend_from_slice(&buffer[..read]);
            }
            assert_eq!(all, b"a\nb\n\nc\n\nd\n");
        }
    }
}
