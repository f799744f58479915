//! Recognises compressed data and archives, and keeps their unpacking within the limits.

use std::cell::Cell;
use std::fs::File;
use std::io::{self, IsTerminal, Read, Seek};
use std::path::Path;
use std::rc::Rc;

use flate2::bufread::MultiGzDecoder;

use crate::text::Text;
use crate::{limits, saved};

const TAR_BLOCK: usize = 512;

/// What a stream is, once any gzip is taken off.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Format {
    Text,
    Tar,
    /// An empty tar archive, or a file that was never filled.
    Zeros,
    Zip,
    Saved,
    /// With the name of its compression.
    Unsupported(&'static str),
}

/// The bytes that one file on disk has given, and those that have been unpacked from them.
#[derive(Clone, Default)]
pub(super) struct ByteCounts(Rc<[Cell<u64>; 2]>);

const PACKED: usize = 0;
const UNPACKED: usize = 1;

pub(super) struct Counted<R> {
    source: R,
    counts: ByteCounts,
    side: usize,
}

impl ByteCounts {
    pub(super) fn unpacking<R>(&self, source: R) -> Counted<R> {
        Counted { source, counts: self.clone(), side: UNPACKED }
    }
}

impl<R: Read> Read for Counted<R> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let count = self.source.read(into).map_err(|error| match error.kind() {
            _ if self.side == PACKED => error,
            io::ErrorKind::UnexpectedEof => cut_short(),
            io::ErrorKind::InvalidInput | io::ErrorKind::InvalidData => {
                io::Error::other(format!("its compressed data is damaged ({error})"))
            }
            _ => error,
        })?;
        self.counts.0[self.side].update(|bytes| bytes + count as u64);
        let [packed, unpacked] = [PACKED, UNPACKED].map(|side| self.counts.0[side].get());
        if unpacked > limits::PACKING_ALLOWANCE.max(packed.saturating_mul(limits::PACKING_RATIO)) {
            let ratio = limits::PACKING_RATIO;
            return Err(io::Error::other(format!(
                "it unpacks to more than {ratio} times its size; if it is a real dump, unpack it first"
            )));
        }
        if unpacked > limits::UNPACKED_BYTES {
            let limit = limits::UNPACKED_BYTES >> 30;
            return Err(io::Error::other(format!("it unpacks to more than {limit} GiB")));
        }
        Ok(count)
    }
}

pub(super) fn cut_short() -> io::Error {
    io::Error::other("the archive ends early, so the file was cut short")
}

pub(super) struct Stream<'r> {
    pub text: Text<'r>,
    pub format: Format,
    pub counts: ByteCounts,
    /// How many archives and compressions are around it.
    pub layers: usize,
    /// A zip file on disk, which can be read in any order.
    pub file: Option<File>,
}

impl Stream<'static> {
    /// A file, a pipe or `-`. A pipe can be opened only once.
    pub(super) fn open(path: &Path) -> io::Result<Self> {
        if crate::is_stdin(path) {
            return match io::stdin().is_terminal() {
                true => Err(io::Error::other("it is a terminal; pipe a dump in, or give a file")),
                false => Self::outermost(io::stdin()),
            };
        }
        let mut file = File::open(path)?;
        let metadata = file.metadata()?;
        let mut stream = Self::outermost(file.try_clone()?)?;
        if stream.format == Format::Zip && stream.layers == 0 && metadata.is_file() {
            file.rewind()?;
            stream.counts.0[PACKED].set(metadata.len());
            stream.file = Some(file);
        }
        Ok(stream)
    }
}

impl<'r> Stream<'r> {
    pub(super) fn outermost(source: impl Read + 'r) -> io::Result<Self> {
        let counts = ByteCounts::default();
        Self::within(Counted { source, counts: counts.clone(), side: PACKED }, counts, 0)
    }

    pub(super) fn within(
        source: impl Read + 'r,
        counts: ByteCounts,
        layers: usize,
    ) -> io::Result<Self> {
        let mut text = Text::new(source);
        let mut layers = layers;
        while layers <= limits::PACKING_LAYERS {
            let format = match text.head(TAR_BLOCK)? {
                [0x1f, 0x8b, ..] => {
                    text = Text::new(counts.unpacking(MultiGzDecoder::new(text)));
                    layers += 1;
                    continue;
                }
                [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..] => Format::Zip,
                [0xfd, b'7', b'z', b'X', b'Z', ..] => Format::Unsupported("xz"),
                [0x28, 0xb5, 0x2f, 0xfd, ..] => Format::Unsupported("zstd"),
                [b'B', b'Z', b'h', _, b'1', b'A', b'Y', ..] => Format::Unsupported("bzip2"),
                [b'7', b'z', 0xbc, 0xaf, ..] => Format::Unsupported("7-Zip"),
                head if head.starts_with(saved::MAGIC.as_bytes()) => Format::Saved,
                head if head.get(257..262) == Some(b"ustar") && head.contains(&0) => Format::Tar,
                head if head == [0; TAR_BLOCK] => Format::Zeros,
                _ => Format::Text,
            };
            return Ok(Self { text, format, counts, layers, file: None });
        }
        let limit = limits::PACKING_LAYERS;
        Err(io::Error::other(format!("it is packed in more than {limit} layers")))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn unpacking_ends_at_its_limit_whatever_the_ratio() {
        let counts = ByteCounts::default();
        counts.0.iter().for_each(|bytes| bytes.set((64 << 30) - 8));
        let mut endless = counts.unpacking(io::repeat(0));
        assert_eq!(endless.read(&mut [0; 8]).unwrap(), 8);
        let error = endless.read(&mut [0]).unwrap_err();
        assert_eq!(error.to_string(), "it unpacks to more than 64 GiB");
    }
}
