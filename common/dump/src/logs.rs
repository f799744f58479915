//! The container logs in a dump.

use std::io::{self, BufRead, Read};

use memchr::memmem::Finder;
use unstuck_core::Name;

use crate::lines::{self, LOG_START, LOOKAHEAD};
use crate::problem::{Position, Problem};
use crate::text::Text;

/// kubectl writes these in place of a log that it could not get.
const LOG_ERRORS: [&[u8]; 2] = [b"Request log error: ", b"Create log request error: "];

#[derive(Clone, Debug, PartialEq)]
pub struct Log {
    pub namespace: Name,
    pub pod: Name,
    pub container: Name,
    /// Whether it is that of the container's run before the last.
    pub previous: bool,
    /// Whether each line starts with its time and a space, as with `kubectl logs --timestamps`.
    pub stamped: bool,
}

/// Is offered each log as it passes, and reads as much of it as it wants. Nothing is redacted yet.
pub type LogSink<'a> = dyn FnMut(&Log, &mut dyn BufRead) -> io::Result<()> + 'a;

/// Reads one log of `kubectl cluster-info dump`, with the lines that mark its start and end.
pub(super) fn read_section(text: &mut Text, sink: Option<&mut LogSink>) -> Result<Log, Problem> {
    let position = Position::line(text.line());
    let start =
        String::from_utf8_lossy(lines::first_line(text.head(LOOKAHEAD)?)).trim_end().to_owned();
    let cut = || position.error("the log that starts here has no end, so the file was cut short");
    let log = named_by(&start).ok_or_else(cut)?;
    text.skip_until(b'\n')?;

    // The mark follows the log's last byte, which need not end a line.
    let end = start.replacen("START", "END", 1);
    let head = text.head(LOOKAHEAD)?;
    let is_log = !LOG_ERRORS.iter().any(|error| head.starts_with(error));
    let mut section = Section { text, end: Finder::new(&end), ready: 0 };

    if let Some(sink) = sink
        && is_log
    {
        sink(&log, &mut section)?;
    }
    while let length @ 1.. = section.fill_buf()?.len() {
        section.consume(length);
    }
    if !text.rest().starts_with(end.as_bytes()) {
        return Err(cut());
    }
    text.consume(end.len());
    Ok(log)
}

fn named_by(start: &str) -> Option<Log> {
    let (container, pod) =
        start.strip_prefix(LOG_START)?.strip_suffix(" ====")?.split_once(" of pod ")?;
    let (namespace, pod) = pod.split_once('/')?;
    let namespace = namespace.into();
    let pod = pod.into();
    let container = container.into();
    Some(Log { namespace, pod, container, previous: false, stamped: false })
}

/// The text up to a mark.
struct Section<'t, 'r> {
    text: &'t mut Text<'r>,
    end: Finder<'t>,
    /// How many of the next bytes are known to come before the mark.
    ready: usize,
}

impl BufRead for Section<'_, '_> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.ready == 0 {
            let length = self.end.needle().len();
            let rest = self.text.peek(2 * length)?;
            self.ready = self.end.find(rest).unwrap_or((rest.len() + 1).saturating_sub(length));
        }
        Ok(&self.text.rest()[..self.ready])
    }

    fn consume(&mut self, count: usize) {
        self.ready -= count;
        self.text.consume(count);
    }
}

impl Read for Section<'_, '_> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let count = self.fill_buf()?.read(into)?;
        self.consume(count);
        Ok(count)
    }
}
