//! The characters of one YAML document, which ends where anything else begins.

use std::{
    cell::Cell,
    io::{self, BufRead, Read},
};

use granit_parser::ErrorKind;

use crate::dump::{
    limits,
    lines::{self, BOM, LOOK, Line},
    problem::{Place, Problem},
    text::Text,
};

/// What the parser's user has to know of its input, which the parser owns.
#[derive(Default)]
pub(super) struct Intake {
    /// Bytes since the last object.
    pub bytes: Cell<usize>,
    /// Why the input failed.
    pub problem: Cell<Option<Problem>>,
    /// Whether the file has ended in the middle of a line.
    pub is_ragged: Cell<bool>,
}

pub(super) struct Chars<'t, 'r> {
    text: &'t mut Text<'r>,
    intake: &'t Intake,
    line: String,
    at: usize,
    /// The last byte so far that is no white space.
    last: Option<u8>,
}

impl<'t, 'r> Chars<'t, 'r> {
    pub(super) fn new(text: &'t mut Text<'r>, intake: &'t Intake) -> Self {
        Self { text, intake, line: String::new(), at: 0, last: None }
    }

    fn is_at_end(&mut self) -> io::Result<bool> {
        let head = self.text.head(LOOK)?;
        Ok(match (head, self.last) {
            (_, None) | ([b' ' | b'\t' | b'\r' | b'\n', ..] | [b'-', b' ', ..], _) => false,
            _ if head.starts_with(BOM) => true,
            (_, Some(last)) => match lines::classify(head) {
                Line::Yaml | Line::Comment | Line::Prose => false,
                Line::Json => !b"[,".contains(&last),
                _ => true,
            },
        })
    }

    /// Leaves the line empty at the end of the document.
    fn read_line(&mut self) -> Result<(), Problem> {
        let mut line = std::mem::take(&mut self.line).into_bytes();
        line.clear();
        self.at = 0;
        if self.is_at_end()? {
            return Ok(());
        }
        let room = (limits::OBJECT_BYTES + 1).saturating_sub(self.intake.bytes.get());
        let length = self.text.by_ref().take(room as u64).read_until(b'\n', &mut line)?;
        if length == room {
            return Err(Place::line(self.text.line()).blame(limits::too_large()));
        }
        self.intake.bytes.update(|bytes| bytes + length);
        if line.last().is_some_and(|last| *last != b'\n') {
            self.intake.is_ragged.set(true);
        }
        self.last = line.trim_ascii_end().last().copied().or(self.last);
        self.line = String::from_utf8(line)
            .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned());
        Ok(())
    }
}

impl Iterator for Chars<'_, '_> {
    type Item = Result<char, ErrorKind>;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        if self.at == self.line.len()
            && let Err(problem) = self.read_line()
        {
            self.intake.problem.set(Some(problem));
            let error = io::Error::from(io::ErrorKind::Other).into();
            return Some(Err(ErrorKind::InputIo { error }));
        }
        let next = self.line[self.at..].chars().next()?;
        self.at += next.len_utf8();
        Some(Ok(next))
    }
}
