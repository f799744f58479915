//! Writes YAML values as JSON, with the meaning that kubectl gives them.

use std::collections::{BTreeMap, HashMap};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use granit_parser::{Event, ScalarStyle, ScanError, Span, Tag};
use serde::Serialize;
use serde_json::Value;
use serde_json::value::RawValue;
use unstuck_core::yaml::scalar;

use super::chars::InputState;
use crate::limits;
use crate::problem::{Position, Problem};

pub(super) trait Events: Iterator<Item = Result<(Event<'static>, Span), ScanError>> {}
impl<E: Iterator<Item = Result<(Event<'static>, Span), ScanError>>> Events for E {}

pub(super) enum Key {
    /// The key has been written.
    Plain,
    /// `<<`.
    Merge,
}

pub(super) struct Values<'i, E> {
    events: E,
    input: &'i InputState,
    /// The file's line before the document's first.
    offset: usize,
    line: usize,
    /// Each anchor's JSON, and how deep that nests.
    anchors: HashMap<usize, (Vec<u8>, usize)>,
    /// How many more bytes anchors and aliases may copy. It grows with what is written out.
    pub allowance: usize,
}

impl<'i, E: Events> Values<'i, E> {
    pub(super) fn new(
        events: E,
        input: &'i InputState,
        first_line: usize,
        allowance: usize,
    ) -> Self {
        let offset = first_line - 1;
        let anchors = HashMap::new();
        Self { events, input, offset, line: 1, anchors, allowance }
    }

    pub(super) fn position(&self) -> Position {
        Position::line(self.offset + self.line)
    }

    pub(super) fn next(&mut self) -> Result<Event<'static>, Problem> {
        match self.events.next() {
            None => Ok(Event::StreamEnd),
            Some(Ok((event, span))) => {
                self.line = span.start.line();
                Ok(event)
            }
            Some(Err(error)) => Err(self.explain(&error)),
        }
    }

    fn explain(&self, error: &ScanError) -> Problem {
        let line = self.offset + error.marker().line();
        let known = self.input.problem.take();
        known.or_else(|| self.input.invalid_line(line, error.kind())).unwrap_or_else(|| {
            let what = error.info().to_string();
            Position::line(line).error(match what {
                _ if what.contains("recursion limit") => limits::too_deep(),
                _ => format!("invalid YAML: {what}"),
            })
        })
    }

    /// Writes the next key of a map. There is none at its end.
    pub(super) fn key(&mut self, out: &mut Vec<u8>) -> Result<Option<Key>, Problem> {
        let start = out.len();
        let event = self.next()?;
        match &event {
            Event::MappingEnd => return Ok(None),
            Event::Scalar(text, ScalarStyle::Plain, ..) if text == "<<" => {
                return Ok(Some(Key::Merge));
            }
            _ => self.value(event, limits::DEPTH - 1, out)?,
        };
        match out[start] {
            b'"' => {}
            b'{' | b'[' => {
                return Err(self.position().error("a key must be text, not a map or a list"));
            }
            _ => {
                out.insert(start, b'"');
                out.push(b'"');
            }
        }
        Ok(Some(Key::Plain))
    }

    /// Writes a value that stands within `depth` others, and gives how deep it nests itself.
    pub(super) fn value(
        &mut self,
        event: Event,
        depth: usize,
        out: &mut Vec<u8>,
    ) -> Result<usize, Problem> {
        let start = out.len();
        let (anchor, height) = match event {
            Event::Alias(anchor) => (0, self.alias(anchor, out)?),
            Event::Scalar(text, style, anchor, tag) => {
                self.allowance += 10 * (text.len() + 1);
                match scalar(&text, style, tag.as_deref()) {
                    Some(value) => write(&value, out),
                    None => write(&text, out),
                }
                (anchor, 0)
            }
            _ if depth >= limits::DEPTH => return Err(self.position().error(limits::too_deep())),
            Event::SequenceStart(_, anchor, _) => (anchor, self.sequence(depth, out)?),
            Event::MappingStart(_, anchor, _) => (anchor, self.map(depth, out)?),
            _ => return Err(self.position().error("invalid YAML: expected a value")),
        };
        if depth + height > limits::DEPTH {
            return Err(self.position().error(limits::too_deep()));
        }
        if out.len() > limits::OBJECT_BYTES {
            return Err(self.position().error(limits::too_large()));
        }
        if anchor != 0 {
            self.charge(out.len() - start)?;
            self.anchors.insert(anchor, (out[start..].to_vec(), height));
        }
        Ok(height)
    }

    fn sequence(&mut self, depth: usize, out: &mut Vec<u8>) -> Result<usize, Problem> {
        let mut height = 0;
        out.push(b'[');
        loop {
            match self.next()? {
                Event::SequenceEnd => break,
                event => height = height.max(self.value(event, depth + 1, out)?),
            }
            out.push(b',');
        }
        close(b']', out);
        Ok(height + 1)
    }

    fn map(&mut self, depth: usize, out: &mut Vec<u8>) -> Result<usize, Problem> {
        let start = out.len();
        let mut height = 0;
        // Keys that come in order, as kubectl's do, cannot repeat.
        let mut last = 0..0;
        let mut is_ordered = true;
        out.push(b'{');
        loop {
            let at = out.len();
            match self.key(out)? {
                None => break,
                Some(Key::Merge) => {
                    height = height.max(self.merge(depth, out)?);
                    is_ordered = false;
                }
                Some(Key::Plain) => {
                    is_ordered &= out[last] < out[at..];
                    last = at..out.len();
                    out.push(b':');
                    let event = self.next()?;
                    height = height.max(self.value(event, depth + 1, out)?);
                    out.push(b',');
                }
            }
        }
        close(b'}', out);
        if !is_ordered {
            keep_last_of_each_key(out, start);
        }
        Ok(height + 1)
    }

    /// Writes the fields that a `<<` brings in. To kubectl they override those that come before.
    pub(super) fn merge(&mut self, depth: usize, out: &mut Vec<u8>) -> Result<usize, Problem> {
        let event = self.next()?;
        let mut json = Vec::new();
        let height = self.value(event, depth + 1, &mut json)?;
        let maps: Vec<&[u8]> = match serde_json::from_slice::<Vec<&RawValue>>(&json) {
            Ok(list) => list.iter().rev().map(|map| map.get().as_bytes()).collect(),
            Err(_) => vec![&json],
        };
        for map in maps {
            let [b'{', fields @ .., b'}'] = map else {
                return Err(self.position().error("`<<` takes a map or a list of maps"));
            };
            out.extend_from_slice(fields);
            out.extend((!fields.is_empty()).then_some(b','));
        }
        if out.len() > limits::OBJECT_BYTES {
            return Err(self.position().error(limits::too_large()));
        }
        Ok(height)
    }

    fn alias(&mut self, anchor: usize, out: &mut Vec<u8>) -> Result<usize, Problem> {
        let Some((json, height)) = self.anchors.get(&anchor) else {
            return Err(self.position().error("an alias refers to a value that contains it"));
        };
        let length = json.len();
        let height = *height;
        out.extend_from_slice(json);
        self.charge(length).map(|()| height)
    }

    fn charge(&mut self, bytes: usize) -> Result<(), Problem> {
        self.allowance = self.allowance.checked_sub(bytes).ok_or_else(|| {
            let limit = limits::ALIAS_BYTES / limits::MIB;
            self.position().error(format!("its aliases expand by more than {limit} MiB"))
        })?;
        Ok(())
    }
}

/// A scalar's value, or `None` if it is its text.
fn scalar(text: &str, style: ScalarStyle, tag: Option<&Tag>) -> Option<Value> {
    match tag.map(Tag::core_suffix) {
        None if style == ScalarStyle::Plain => scalar::resolve(text),
        Some(Some("int" | "float" | "bool" | "null")) => scalar::resolve(text),
        _ if tag.is_some_and(|tag| tag.suffix() == "binary") => {
            let bytes = BASE64_STANDARD.decode(text.replace(char::is_whitespace, "")).ok()?;
            Some(String::from_utf8_lossy(&bytes).into())
        }
        _ => None,
    }
}

fn write(value: &impl Serialize, out: &mut Vec<u8>) {
    // Neither a `Vec` nor a value with text for keys can fail.
    let _ = serde_json::to_writer(out, value);
}

/// Ends a map or list, each of whose entries is followed by a comma.
pub(super) fn close(bracket: u8, out: &mut Vec<u8>) {
    out.pop_if(|last| *last == b',');
    out.push(bracket);
}

/// Rewrites the map that takes up the rest of `out`.
pub(super) fn keep_last_of_each_key(out: &mut Vec<u8>, start: usize) {
    let map = out.split_off(start);
    match serde_json::from_slice::<BTreeMap<String, &RawValue>>(&map) {
        Ok(fields) => write(&fields, out),
        Err(_) => out.extend(map),
    }
}
