//! Streams YAML documents into the loader, with the meaning that kubectl gives them.
//!
//! serde_yaml would buffer a whole `List` and forget which scalars were quoted, so this reads
//! parser events and turns one item at a time into JSON.

use std::{collections::HashMap, io::BufRead};

use granit_parser::{ErrorKind, Event, Parser, ScalarStyle, ScanError, Span};
use serde_json::{Map, Value, value::RawValue};

use super::loader::{Document, Loader, Place};
use crate::yaml_scalar;

/// Far deeper than any object, and within what serde_json reads back.
const MAX_DEPTH: usize = 100;
/// Aliases may add this many values to a file, plus ten for each value that is written out.
const ALIAS_ALLOWANCE: usize = 1_000_000;

pub(super) fn read(text: impl BufRead, loader: &mut Loader) -> Result<(), String> {
    let options = granit_parser::options! { emit_comments: false };
    let events = Parser::new_from_fallible_iter_with_options(
        Chars { text, line: String::new(), at: 0 },
        options,
    );
    let mut reader = Reader { events, line: 1, anchors: HashMap::new(), written: 0, aliased: 0 };
    loop {
        match reader.next()? {
            Event::StreamEnd => return Ok(()),
            Event::StreamStart | Event::DocumentStart(..) | Event::DocumentEnd => {}
            Event::MappingStart(..) => reader.document(loader)?,
            list @ Event::SequenceStart(..) => {
                let mut document = Document::new(reader.place());
                reader.items(list, &mut document, loader)?;
                loader.close(document)?;
            }
            other => {
                if !reader.value(other, 0)?.is_null() {
                    loader.unrelated(reader.place())?;
                }
            }
        }
    }
}

struct Chars<R> {
    text: R,
    line: String,
    at: usize,
}

impl<R: BufRead> Iterator for Chars<R> {
    type Item = Result<char, ErrorKind>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.at == self.line.len() {
            self.line.clear();
            self.at = 0;
            if let Err(error) = self.text.read_line(&mut self.line) {
                return Some(Err(ErrorKind::InputIo { error: error.into() }));
            }
        }
        let next = self.line[self.at..].chars().next()?;
        self.at += next.len_utf8();
        Some(Ok(next))
    }
}

struct Reader<E> {
    events: E,
    line: usize,
    /// Each anchor's value, with the number of values in it and their depth.
    anchors: HashMap<usize, (Value, usize, usize)>,
    written: usize,
    aliased: usize,
}

impl<E: Iterator<Item = Result<(Event<'static>, Span), ScanError>>> Reader<E> {
    fn place(&self) -> Place {
        Place::Line(self.line)
    }

    fn next(&mut self) -> Result<Event<'static>, String> {
        let Some(next) = self.events.next() else {
            return Ok(Event::StreamEnd);
        };
        let (event, span) = next.map_err(|error| {
            Place::Line(error.marker().line()).blame(format!("invalid YAML: {}", error.info()))
        })?;
        self.line = span.start.line();
        Ok(event)
    }

    fn document(&mut self, loader: &mut Loader) -> Result<(), String> {
        let mut document = Document::new(self.place());
        while let Some(key) = self.key()? {
            // Outputs appended without `---` are one map to YAML, and kubectl keeps only the last.
            if document.has(&key) {
                loader.close(std::mem::replace(&mut document, Document::new(self.place())))?;
            }
            let event = self.next()?;
            if key == "items" {
                self.items(event, &mut document, loader)?;
                continue;
            }
            let value = self.value(event, 1)?;
            if key != "<<" {
                document.set(key, self.raw(&value)?);
                continue;
            }
            for (key, value) in self.merged(value)? {
                if !document.has(&key) {
                    document.set(key, self.raw(&value)?);
                }
            }
        }
        loader.close(document)
    }

    fn items(
        &mut self,
        first: Event,
        list: &mut Document,
        loader: &mut Loader,
    ) -> Result<(), String> {
        list.start_items();
        if !matches!(first, Event::SequenceStart(..)) {
            return match self.value(first, 1)? {
                Value::Null => Ok(()),
                _ => loader.unrelated(self.place()),
            };
        }
        loop {
            let event = self.next()?;
            if matches!(event, Event::SequenceEnd) {
                return Ok(());
            }
            let place = self.place();
            let item = self.value(event, 1)?;
            loader.item(list, place, self.raw(&item)?)?;
        }
    }

    /// The next key of a map, or `None` at its end.
    fn key(&mut self) -> Result<Option<String>, String> {
        match self.next()? {
            Event::MappingEnd => Ok(None),
            event @ (Event::Scalar(..) | Event::Alias(_)) => {
                Ok(Some(match self.value(event, 0)? {
                    Value::String(key) => key,
                    other => other.to_string(),
                }))
            }
            _ => Err(self.place().blame("a key must be text, not a map or a list")),
        }
    }

    fn value(&mut self, event: Event, depth: usize) -> Result<Value, String> {
        self.check_depth(depth)?;
        let counted = self.written + self.aliased;
        self.written += 1;
        let (anchor, value) = match event {
            Event::Alias(anchor) => return self.alias(anchor, depth),
            Event::Scalar(text, style, anchor, tag) => {
                let plain = style == ScalarStyle::Plain
                    && !tag.is_some_and(|tag| tag.is_yaml_core_schema_tag("str"));
                let typed = plain.then(|| yaml_scalar::resolve(&text)).flatten();
                (anchor, typed.unwrap_or_else(|| Value::String(text.into_owned())))
            }
            Event::SequenceStart(_, anchor, _) => (anchor, self.sequence(depth)?),
            Event::MappingStart(_, anchor, _) => (anchor, self.map(depth)?),
            _ => return Err(self.place().blame("invalid YAML: expected a value")),
        };
        if anchor != 0 {
            let size = self.written + self.aliased - counted;
            self.anchors.insert(anchor, (value.clone(), size, depth_of(&value)));
        }
        Ok(value)
    }

    fn sequence(&mut self, depth: usize) -> Result<Value, String> {
        let mut items = Vec::new();
        loop {
            match self.next()? {
                Event::SequenceEnd => return Ok(Value::Array(items)),
                event => items.push(self.value(event, depth + 1)?),
            }
        }
    }

    fn map(&mut self, depth: usize) -> Result<Value, String> {
        let mut fields = Map::new();
        while let Some(key) = self.key()? {
            let event = self.next()?;
            let value = self.value(event, depth + 1)?;
            if key != "<<" {
                fields.insert(key, value);
                continue;
            }
            for (key, value) in self.merged(value)? {
                fields.entry(key).or_insert(value);
            }
        }
        Ok(Value::Object(fields))
    }

    /// The fields that a `<<` key brings in, strongest first.
    fn merged(&self, value: Value) -> Result<Vec<(String, Value)>, String> {
        let mut fields = Vec::new();
        for source in if let Value::Array(sources) = value { sources } else { vec![value] } {
            let Value::Object(source) = source else {
                return Err(self.place().blame("`<<` takes a map or a list of maps"));
            };
            fields.extend(source);
        }
        Ok(fields)
    }

    fn alias(&mut self, anchor: usize, depth: usize) -> Result<Value, String> {
        let Some((value, size, own_depth)) = self.anchors.get(&anchor) else {
            return Err(self.place().blame("an alias refers to a value that contains it"));
        };
        self.check_depth(depth + own_depth)?;
        self.aliased += size;
        if self.aliased > ALIAS_ALLOWANCE + 10 * self.written {
            return Err(self.place().blame("its aliases expand to more than a million values"));
        }
        Ok(value.clone())
    }

    fn check_depth(&self, depth: usize) -> Result<(), String> {
        if depth > MAX_DEPTH {
            return Err(self.place().blame(format!("values nest more than {MAX_DEPTH} deep")));
        }
        Ok(())
    }

    fn raw(&self, value: &Value) -> Result<Box<RawValue>, String> {
        serde_json::value::to_raw_value(value).map_err(|error| self.place().blame(error))
    }
}

fn depth_of(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(depth_of).max().unwrap_or(0),
        Value::Object(fields) => 1 + fields.values().map(depth_of).max().unwrap_or(0),
        _ => 0,
    }
}
