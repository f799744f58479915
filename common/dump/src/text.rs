//! A stream of bytes that can be looked into as far as needed, and that knows its line.

use std::io::{self, BufRead, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;

/// The buffer starts small, since a folder can hold many small files.
const FIRST_READ: usize = 1 << 13;
const USUAL_READ: usize = 1 << 18;

/// Converts text to UTF-8 by its byte-order mark, and drops the mark.
pub fn to_utf8(bytes: impl Read) -> impl Read {
    DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes)
}

pub(crate) struct Text<'r> {
    source: Box<dyn Read + 'r>,
    buffer: Vec<u8>,
    /// The bytes that are read and not yet consumed.
    start: usize,
    end: usize,
    has_ended: bool,
    /// The line at `counted`. Lines are counted late, and so in bulk.
    line: usize,
    counted: usize,
}

impl<'r> Text<'r> {
    pub(super) fn new(source: impl Read + 'r) -> Self {
        Self::from_line(source, 1)
    }

    pub(super) fn from_line(source: impl Read + 'r, line: usize) -> Self {
        let source = Box::new(source);
        let buffer = Vec::new();
        Self { source, buffer, start: 0, end: 0, has_ended: false, line, counted: 0 }
    }

    pub(super) fn decoded(self) -> Self {
        Self::new(to_utf8(self))
    }

    /// What has been read so far.
    pub(super) fn rest(&self) -> &[u8] {
        &self.buffer[self.start..self.end]
    }

    /// At least this many bytes, unless the stream ends first.
    pub(super) fn peek(&mut self, length: usize) -> io::Result<&[u8]> {
        while self.end - self.start < length && !self.has_ended {
            if self.end == self.buffer.len() {
                self.make_room(length);
            }
            match self.source.read(&mut self.buffer[self.end..]) {
                Ok(0) => self.has_ended = true,
                Ok(count) => self.end += count,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
        Ok(self.rest())
    }

    /// Exactly this many bytes, unless the stream ends first.
    pub(super) fn head(&mut self, length: usize) -> io::Result<&[u8]> {
        self.peek(length).map(|bytes| &bytes[..length.min(bytes.len())])
    }

    fn make_room(&mut self, length: usize) {
        self.line();
        self.buffer.copy_within(self.start..self.end, 0);
        self.counted = 0;
        self.end -= self.start;
        self.start = 0;
        let size = (self.buffer.len() * 4).clamp(FIRST_READ, USUAL_READ).max(length);
        if size > self.buffer.len() {
            self.buffer.reserve_exact(size - self.buffer.len());
            self.buffer.resize(size, 0);
        }
    }

    pub(super) fn line(&mut self) -> usize {
        self.line += memchr::memchr_iter(b'\n', &self.buffer[self.counted..self.start]).count();
        self.counted = self.start;
        self.line
    }

    /// Skips white space, and gives the byte after it.
    pub(super) fn skip_space(&mut self) -> io::Result<Option<u8>> {
        loop {
            let rest = self.peek(1)?;
            let length = rest.len();
            let text = rest.trim_ascii_start();
            let space = length - text.len();
            let next = text.first().copied();
            self.consume(space);
            if next.is_some() || length == 0 {
                return Ok(next);
            }
        }
    }
}

impl Read for Text<'_> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let count = self.fill_buf()?.read(into)?;
        self.consume(count);
        Ok(count)
    }
}

impl BufRead for Text<'_> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        self.peek(1)
    }

    fn consume(&mut self, count: usize) {
        self.start += count;
    }
}
