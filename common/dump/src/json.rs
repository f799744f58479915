//! Splits one JSON value into the items of its list, and the rest.

use std::io::BufRead;

use serde::de::IgnoredAny;

use crate::{
    limits,
    loader::{List, Loader},
    problem::{Place, Problem},
    scan::{self, End},
    text::Text,
};

/// Reads the object or array that comes next.
pub(super) fn read(text: &mut Text, loader: &mut Loader) -> Result<(), Problem> {
    let first = next(text)?;
    let place = Place::line(text.line());
    if first == b'[' {
        let mut list = loader.open(b"{}");
        items(text, &mut list, loader)?;
        return loader.close(place, Some(list), b"{}");
    }
    text.consume(1);
    // All but the items.
    let (mut shell, mut list, mut line) = (b"{".to_vec(), None, place.line);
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
            items(text, list.get_or_insert_with(|| loader.open(&shell)), loader)?;
        } else {
            let length = span(text)?;
            let value = &text.rest()[..length];
            if key == b"\"items\"" && value == b"null" {
                list.get_or_insert_with(|| loader.open(&shell));
            }
            shell.extend((shell.len() > 1).then_some(b','));
            shell.extend(std::iter::repeat_n(b'\n', skipped));
            shell.extend_from_slice(&key);
            shell.push(b':');
            shell.extend_from_slice(value);
            if shell.len() > limits::OBJECT_BYTES {
                return Err(place.blame(limits::too_large()));
            }
            text.consume(length);
        }
        line = text.line();
        has_more = goes_on(text, b'}')?;
    }
    shell.push(b'}');
    loader.close(place, list, &shell)
}

/// Reads the array that comes next.
pub(super) fn items(text: &mut Text, list: &mut List, loader: &mut Loader) -> Result<(), Problem> {
    skip(text, b'[')?;
    let (mut has_more, mut index) = (!skip(text, b']')?, 0);
    while has_more {
        let length = span(text)?;
        let place = Place { line: text.line(), item: Some(index) };
        item(&text.rest()[..length], place, list, loader)?;
        text.consume(length);
        (has_more, index) = (goes_on(text, b']')?, index + 1);
    }
    Ok(())
}

/// Reads one item of a list. It may be another list, as after `jq --slurp`.
pub(super) fn item(
    json: &[u8],
    place: Place,
    list: &mut List,
    loader: &mut Loader,
) -> Result<(), Problem> {
    if loader.item(list, place, json)? {
        return Ok(());
    }
    read(&mut Text::from_line(json, place.line), loader)
}

/// The length of the next value, all of which is then buffered.
fn span(text: &mut Text) -> Result<usize, Problem> {
    next(text)?;
    loop {
        let seen = text.rest().len();
        let problem = match scan::value(text.rest()) {
            End::At(0) => return Err(invalid(text, "expected value")),
            End::At(length) if length <= limits::OBJECT_BYTES => return Ok(length),
            End::TooDeep => return Err(Place::line(text.line()).blame(limits::too_deep())),
            End::Later if seen <= limits::OBJECT_BYTES => {
                if text.peek((seen * 2).min(limits::OBJECT_BYTES + 1))?.len() > seen {
                    continue;
                }
                None
            }
            _ => Some(limits::too_large()),
        };
        // A quote or bracket that is missing makes a value seem to have no end.
        let place = Place::line(text.line());
        return Err(match serde_json::from_slice::<IgnoredAny>(text.head(limits::MIB)?) {
            Err(error) if error.is_syntax() => place.blame_syntax(&error),
            _ => problem.map_or_else(|| cut_short(text), |problem| place.blame(problem)),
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

fn goes_on(text: &mut Text, close: u8) -> Result<bool, Problem> {
    if skip(text, b',')? {
        return Ok(true);
    }
    match skip(text, close)? {
        true => Ok(false),
        false => Err(invalid(text, &format!("expected `,` or `{}`", char::from(close)))),
    }
}

fn invalid(text: &mut Text, problem: &str) -> Problem {
    Place::line(text.line()).blame(format!("invalid JSON: {problem}"))
}

fn cut_short(text: &mut Text) -> Problem {
    text.consume(text.rest().len());
    Place::line(text.line()).blame("the JSON ends in mid-value, so the file was cut short")
}
