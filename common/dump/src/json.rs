//! Splits one JSON value into the items of its list, and the rest.

use std::io::BufRead;

use serde::de::IgnoredAny;

use crate::limits;
use crate::loader::{List, Loader};
use crate::problem::{Position, Problem};
use crate::scan::{self, End};
use crate::text::Text;

/// Reads the object or array that comes next.
pub(super) fn read(text: &mut Text, loader: &mut Loader) -> Result<(), Problem> {
    let first = next(text)?;
    let position = Position::line(text.line());
    if first == b'[' {
        let mut list = loader.open(b"{}");
        items(text, &mut list, loader)?;
        return loader.close(position, Some(list), b"{}");
    }
    text.consume(1);
    // All but the items.
    let mut envelope = b"{".to_vec();
    let mut list = None;
    let mut line = position.line;
    let mut has_more = !skip(text, b'}')?;
    while has_more {
        if next(text)? != b'"' {
            return Err(invalid(text, "key must be a string"));
        }
        // The shell keeps the file's lines, so that a syntax error is found on its own.
        let skipped = if list.is_some() { 0 } else { (text.line() - line).min(limits::MIB) };
        let length = span(text)?;
        let key = text.rest()[..length].to_vec();
        text.consume(length);
        if !skip(text, b':')? {
            return Err(invalid(text, "expected `:`"));
        }
        if key == b"\"items\"" && next(text)? == b'[' {
            items(text, list.get_or_insert_with(|| loader.open(&envelope)), loader)?;
        } else {
            let length = span(text)?;
            let value = &text.rest()[..length];
            if key == b"\"items\"" && value == b"null" {
                list.get_or_insert_with(|| loader.open(&envelope));
            }
            envelope.extend((envelope.len() > 1).then_some(b','));
            envelope.extend(std::iter::repeat_n(b'\n', skipped));
            envelope.extend_from_slice(&key);
            envelope.push(b':');
            envelope.extend_from_slice(value);
            if envelope.len() > limits::OBJECT_BYTES {
                return Err(position.error(limits::too_large()));
            }
            text.consume(length);
        }
        line = text.line();
        has_more = has_next(text, b'}')?;
    }
    envelope.push(b'}');
    loader.close(position, list, &envelope)
}

/// Reads the array that comes next.
pub(super) fn items(text: &mut Text, list: &mut List, loader: &mut Loader) -> Result<(), Problem> {
    skip(text, b'[')?;
    let mut has_more = !skip(text, b']')?;
    let mut index = 0;
    while has_more {
        let length = span(text)?;
        let position = Position { line: text.line(), item: Some(index) };
        item(&text.rest()[..length], position, list, loader)?;
        text.consume(length);
        has_more = has_next(text, b']')?;
        index = index + 1;
    }
    Ok(())
}

/// Reads one item of a list. It may be another list, as after `jq --slurp`.
pub(super) fn item(
    json: &[u8],
    position: Position,
    list: &mut List,
    loader: &mut Loader,
) -> Result<(), Problem> {
    if loader.item(list, position, json)? {
        return Ok(());
    }
    read(&mut Text::from_line(json, position.line), loader)
}

/// The length of the next value, all of which is then buffered.
fn span(text: &mut Text) -> Result<usize, Problem> {
    next(text)?;
    loop {
        let seen = text.rest().len();
        let problem = match scan::value(text.rest()) {
            End::At(0) => return Err(invalid(text, "expected value")),
            End::At(length) if length <= limits::OBJECT_BYTES => return Ok(length),
            End::TooDeep => return Err(Position::line(text.line()).error(limits::too_deep())),
            End::Later if seen <= limits::OBJECT_BYTES => {
                if text.peek((seen * 2).min(limits::OBJECT_BYTES + 1))?.len() > seen {
                    continue;
                }
                None
            }
            _ => Some(limits::too_large()),
        };
        // A quote or bracket that is missing makes a value seem to have no end.
        let position = Position::line(text.line());
        return Err(match serde_json::from_slice::<IgnoredAny>(text.head(limits::MIB)?) {
            Err(error) if error.is_syntax() => position.syntax_error(&error),
            _ => problem.map_or_else(|| cut_short(text), |problem| position.error(problem)),
        });
    }
}

fn next(text: &mut Text) -> Result<u8, Problem> {
    text.skip_space()?.ok_or_else(|| cut_short(text))
}

fn skip(text: &mut Text, byte: u8) -> Result<bool, Problem> {
    let is_next = next(text)? == byte;
    text.consume(usize::from(is_next));
    Ok(is_next)
}

fn has_next(text: &mut Text, close: u8) -> Result<bool, Problem> {
    if skip(text, b',')? {
        return Ok(true);
    }
    match skip(text, close)? {
        true => Ok(false),
        false => Err(invalid(text, &format!("expected `,` or `{}`", char::from(close)))),
    }
}

fn invalid(text: &mut Text, problem: &str) -> Problem {
    Position::line(text.line()).error(format!("invalid JSON: {problem}"))
}

fn cut_short(text: &mut Text) -> Problem {
    text.consume(text.rest().len());
    Position::line(text.line()).error("the JSON ends in mid-value, so the file was cut short")
}
