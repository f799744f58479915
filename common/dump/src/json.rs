//! Splits one JSON value into the items of its list, and the rest.

use std::io::BufRead;

use crate::loader::{List, Loader};
use crate::problem::{Position, Problem};
use crate::text::Text;
use crate::{header, limits};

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

    let mut has_more = !skip(text, b'}')?;
    while has_more {
        if next(text)? != b'"' {
            return Err(invalid(text, "key must be a string"));
        }

        let length = span(text, None)?;
        let key = text.rest()[..length].to_vec();
        text.consume(length);
        if !skip(text, b':')? {
            return Err(invalid(text, "expected `:`"));
        }
        if key == b"\"items\"" && next(text)? == b'[' {
            items(text, list.get_or_insert_with(|| loader.open(&envelope)), loader)?;
        } else {
            let length = span(text, None)?;
            let value = &text.rest()[..length];
            if key == b"\"items\"" && value == b"null" {
                list.get_or_insert_with(|| loader.open(&envelope));
            }
            envelope.extend((envelope.len() > 1).then_some(b','));

            envelope.extend_from_slice(&key);
            envelope.push(b':');
            envelope.extend_from_slice(value);
            if envelope.len() > limits::OBJECT_BYTES {
                return Err(position.error(limits::too_large()));
            }
            text.consume(length);
        }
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
        let length = span(text, Some(index))?;
        let position = Position { line: text.line(), item: Some(index) };
        item(&text.rest()[..length], position, list, loader)?;
        text.consume(length);
        has_more = has_next(text, b']')?;
        index += 1;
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
    if is_too_deep(json) {
        return Err(position.error(limits::too_deep()));
    }
    read(&mut Text::from_line(json, position.line), loader)
}

/// The length of the next value, all of which is then buffered. `item` is its index in a list.
fn span(text: &mut Text, item: Option<usize>) -> Result<usize, Problem> {
    next(text)?;
    let position = Position { line: text.line(), item };
    loop {
        let buffered = text.rest();
        let seen = buffered.len();
        // A number may go on past the end of the buffer.
        let may_go_on = buffered.last().is_some_and(|last| b"0123456789+-.eE".contains(last));
        let outcome = header::value_length(buffered);
        let is_incomplete = match &outcome {
            Some(Ok(length)) => *length == seen && may_go_on,
            Some(Err(error)) => error.is_eof() || may_go_on,
            None => true,
        };
        if is_incomplete && text.peek((seen * 2).min(limits::OBJECT_BYTES + 1))?.len() > seen {
            continue;
        }
        return match outcome {
            Some(Err(error)) if !error.is_eof() => Err(position.syntax_error(&error)),
            Some(Ok(length)) if length <= limits::OBJECT_BYTES => {
                let value = &text.rest()[..length];
                match seems_deep(value) && is_too_deep(value) {
                    true => Err(Position::line(position.line).error(limits::too_deep())),
                    false => Ok(length),
                }
            }
            _ if is_too_deep(text.rest()) => {
                Err(Position::line(position.line).error(limits::too_deep()))
            }
            _ if seen > limits::OBJECT_BYTES => {
                Err(Position::line(position.line).error(limits::too_large()))
            }
            _ => Err(cut_short(text)),
        };
    }
}

/// A quick test before [`is_too_deep`], which counts the brackets within strings too.
fn seems_deep(json: &[u8]) -> bool {
    let mut depth = 0_usize;
    json.chunks(64).any(|chunk| {
        let count = |[curly, square]: [u8; 2]| {
            usize::from(
                chunk
                    .iter()
                    .map(|byte| u8::from((*byte == curly) | (*byte == square)))
                    .fold(0, u8::wrapping_add),
            )
        };
        let most = depth + count(*b"{[");
        depth = most.saturating_sub(count(*b"}]"));
        most > limits::DEPTH
    })
}

/// serde_json skips a value however deep it nests, and later refuses to decode it.
fn is_too_deep(json: &[u8]) -> bool {
    let mut depth = 0_usize;
    let mut in_string = false;
    let mut bytes = json.iter();
    while let Some(byte) = bytes.next()
        && depth <= limits::DEPTH
    {
        match byte {
            b'\\' => drop(bytes.next()),
            b'"' => in_string = !in_string,
            b'{' | b'[' if !in_string => depth += 1,
            b'}' | b']' if !in_string => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    depth > limits::DEPTH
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
