//! The characters of one YAML document, which ends where anything else begins.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::io::{self, BufRead, Read};

use granit_parser::ErrorKind;

use crate::limits;
use crate::lines::{self, LOOKAHEAD, Line};
use crate::problem::{Position, Problem};
use crate::text::Text;

/// What the parser's user has to know of its input, which the parser owns.
#[derive(Default)]
pub(super) struct InputState {
    /// Bytes since the last object.
    pub bytes: Cell<usize>,
    /// Why the input failed.
    pub problem: Cell<Option<Problem>>,
    /// Whether the file has ended in the middle of a line.
    pub ends_mid_line: Cell<bool>,
    /// Whether the text is known to be one document, so that no line ends it.
    pub is_one_document: bool,
    /// The numbers and text of the last lines that an error may quote. An indented `key: value` is
    /// never among them, since the value may be a secret.
    recent: RefCell<VecDeque<(usize, Vec<u8>)>>,
}

impl InputState {
    /// The parser reports an error within a few lines of where it reads.
    const RECENT_LINES: usize = 16;

    pub(super) fn one_document() -> Self {
        Self { is_one_document: true, ..Self::default() }
    }

    fn remember(&self, number: usize, line: &[u8]) {
        if line.starts_with(b" ") && line.contains(&b':') {
            return;
        }
        let mut recent = self.recent.borrow_mut();
        if recent.len() == Self::RECENT_LINES {
            recent.pop_front();
        }
        recent.push_back((number, line[..line.len().min(LOOKAHEAD)].to_vec()));
    }

    /// The error for a line that is not YAML, if such a line made the parser fail at `number`.
    pub(super) fn invalid_line(&self, number: usize, error: &ErrorKind) -> Option<Problem> {
        let recent = self.recent.borrow();
        let (number, quote) = if *error == ErrorKind::SimpleKeyExpected {
            let line = recent.iter().find(|(own, _)| *own == number);
            (number, line.map_or("this line".into(), |(_, line)| lines::quote(line)))
        } else {
            // Text above a key reads as the start of that key, so the error comes a line late.
            let (number, line) = recent.iter().find(|(own, line)| {
                (number.saturating_sub(1)..=number).contains(own)
                    && line.first().is_some_and(|first| !first.is_ascii_whitespace())
                    && !matches!(
                        lines::classify(line),
                        Line::Yaml | Line::Json | Line::Comment | Line::Separator
                    )
            })?;
            (*number, lines::quote(line))
        };
        Some(Position::line(number).error(format!("{quote} is not YAML; remove or correct it")))
    }
}

pub(super) struct Chars<'t, 'r> {
    text: &'t mut Text<'r>,
    input: &'t InputState,
    line: String,
    at: usize,
    /// The number of the next line.
    number: usize,
    /// The last byte so far that is no white space.
    last: Option<u8>,
}

impl<'t, 'r> Chars<'t, 'r> {
    pub(super) fn new(text: &'t mut Text<'r>, input: &'t InputState) -> Self {
        Self { number: text.line(), text, input, line: String::new(), at: 0, last: None }
    }

    fn is_at_end(&mut self) -> io::Result<bool> {
        let head = self.text.head(LOOKAHEAD)?;
        Ok(match (head, self.last) {
            (_, None) | ([b' ' | b'\t' | b'\r' | b'\n', ..] | [b'-', b' ', ..], _) => false,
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
        if !self.input.is_one_document && self.is_at_end()? {
            return Ok(());
        }
        let room = (limits::OBJECT_BYTES + 1).saturating_sub(self.input.bytes.get());
        let length = self.text.by_ref().take(room as u64).read_until(b'\n', &mut line)?;
        if length == room {
            return Err(Position::line(self.text.line()).error(limits::too_large()));
        }
        self.input.bytes.update(|bytes| bytes + length);
        if line.last().is_some_and(|last| *last != b'\n') {
            self.input.ends_mid_line.set(true);
        }
        self.input.remember(self.number, &line);
        self.number += 1;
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
            self.input.problem.set(Some(problem));
            let error = io::Error::from(io::ErrorKind::Other).into();
            return Some(Err(ErrorKind::InputIo { error }));
        }
        let next = self.line[self.at..].chars().next()?;
        self.at += next.len_utf8();
        Some(Ok(next))
    }
}
