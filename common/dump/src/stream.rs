//! Splits a file into JSON values, YAML documents and logs, in any order.

use std::io::BufRead;

use crate::lines::{self, LOOKAHEAD, Line};
use crate::loader::Loader;
use crate::problem::{Position, Problem};
use crate::text::Text;
use crate::{json, logs, yaml};

pub(super) fn read(text: &mut Text, loader: &mut Loader) -> Result<(), Problem> {
    // Any words may stand above the first document, as long as one follows.
    let mut has_begun = false;
    let mut preface = None;
    while skip_blank_lines(text)? {
        let position = Position::line(text.line());
        let head = text.head(LOOKAHEAD)?;
        if lines::first_line(head).contains(&0) {
            return Err(position.error(format!("this is not JSON or YAML; {}", loader.advice())));
        }
        let line = lines::classify(head);
        loader
            .contents
            .forbidden
            .extend((line == Line::Noise).then(|| lines::forbidden(head)).flatten());
        match line {
            Line::Json => json::read(text, loader)?,
            Line::Yaml => yaml::read(text, loader)?,
            Line::LogStart => {
                let log = logs::read_section(text, loader.logs.as_deref_mut())?;
                loader.contents.last_log = Some((log.namespace, log.pod));
            }
            Line::Separator => text.consume(3),
            Line::Comment => skip_comment(text)?,
            Line::Noise => skip_noise(text)?,
            Line::Prose | Line::TableHead if !has_begun => {
                if !matches!(preface, Some((Line::TableHead, _))) {
                    preface = Some((line, refusal(position, head, loader)));
                }
                text.skip_until(b'\n')?;
            }
            _ => return Err(refusal(position, head, loader)),
        }
        has_begun |= matches!(line, Line::Json | Line::Yaml);
    }
    match preface {
        Some((_, problem)) if !has_begun => Err(problem),
        _ => Ok(()),
    }
}

/// Stops at the start of a line that has text, and says whether there is one.
fn skip_blank_lines(text: &mut Text) -> Result<bool, Problem> {
    loop {
        let rest = text.peek(LOOKAHEAD)?;
        let space = rest.len() - rest.trim_ascii_start().len();
        let skipped = match memchr::memrchr(b'\n', &rest[..space]) {
            Some(end) => end + 1,
            None if space == rest.len() || space >= LOOKAHEAD => space,
            None => return Ok(true),
        };
        if skipped == 0 {
            return Ok(false);
        }
        text.consume(skipped);
    }
}

/// A command goes on after a backslash.
fn skip_noise(text: &mut Text) -> Result<(), Problem> {
    loop {
        let has_next = lines::first_line(text.head(LOOKAHEAD)?).trim_ascii_end().ends_with(b"\\");
        text.skip_until(b'\n')?;
        if !has_next {
            return Ok(());
        }
    }
}

/// To YAML, a carriage return alone ends a line too.
fn skip_comment(text: &mut Text) -> Result<(), Problem> {
    loop {
        let rest = text.peek(1)?;
        let length = rest.len();
        let end = memchr::memchr2(b'\n', b'\r', rest);
        text.consume(end.map_or(length, |end| end + 1));
        if end.is_some() || length == 0 {
            return Ok(());
        }
    }
}

fn refusal(position: Position, head: &[u8], loader: &Loader) -> Problem {
    let what = match lines::classify(head) {
        Line::Describe => "this is the output of `kubectl describe`, which leaves too much out",
        Line::TableHead => "this is a table from `kubectl get`, which leaves too much out",
        Line::Failure => "kubectl reported an error here, so its output may be cut short",
        _ => &format!("{} is not JSON or YAML", lines::quote(head)),
    };
    position.error(format!("{what}; {}", loader.advice()))
}
