//! Splits one YAML document into the items of its list, and the rest, all as JSON.
//!
//! serde_yaml would buffer a whole `List` and forget which scalars were quoted, so this reads
//! parser events.

mod chars;
mod document;
mod values;

use std::collections::HashSet;

use granit_parser::{Event, Parser};

use self::chars::{Chars, InputState};
use self::values::{Events, Key, Values};
use crate::header::{self, Header};
use crate::json;
use crate::loader::{List, Loader};
use crate::problem::{Position, Problem};
use crate::text::Text;

pub(super) use self::document::to_json;

pub(super) fn read(text: &mut Text, loader: &mut Loader) -> Result<(), Problem> {
    let input = InputState::default();
    let line = text.line();
    let values = Values::new(events(text, &input), &input, line, loader.alias_allowance);
    let mut reader = Reader { values, input: &input, loader };
    loop {
        match reader.values.next()? {
            Event::StreamEnd => break,
            Event::StreamStart | Event::DocumentStart(..) | Event::DocumentEnd => {}
            Event::MappingStart(..) => reader.map()?,
            Event::SequenceStart(..) => {
                let position = reader.values.position();
                let mut list = reader.loader.open(b"{}");
                reader.items(&mut list)?;
                reader.loader.close(position, Some(list), b"{}")?;
            }
            other => {
                let mut json = Vec::new();
                reader.values.value(other, 0, &mut json)?;
                if json != b"null" {
                    reader.loader.unrelated(reader.values.position())?;
                }
            }
        }
    }
    reader.loader.alias_allowance = reader.values.allowance;
    input.problem.take().map_or(Ok(()), Err)
}

fn events<'t, 'r>(text: &'t mut Text<'r>, input: &'t InputState) -> impl Events + use<'t, 'r> {
    let options = granit_parser::options! { emit_comments: false };
    Parser::new_from_fallible_iter_with_options(Chars::new(text, input), options)
}

struct Reader<'r, 'a, E> {
    values: Values<'r, E>,
    input: &'r InputState,
    loader: &'r mut Loader<'a>,
}

/// A top-level map while it streams in.
struct Document {
    position: Position,
    keys: HashSet<Vec<u8>>,
    /// The JSON of all but the items.
    envelope: Vec<u8>,
    list: Option<List>,
}

impl Document {
    fn new(position: Position) -> Self {
        Self { position, keys: HashSet::new(), envelope: b"{".to_vec(), list: None }
    }
}

impl<E: Events> Reader<'_, '_, E> {
    fn map(&mut self) -> Result<(), Problem> {
        let mut document = Document::new(self.values.position());
        let mut key = Vec::new();
        while let Some(sort) = self.values.key(&mut key)? {
            if let Key::Merge = sort {
                self.values.merge(0, &mut document.envelope)?;
                continue;
            }
            // Outputs appended without `---` are one map to YAML, and kubectl keeps only the last.
            if document.keys.contains(&key) {
                let next = Document::new(self.values.position());
                self.close(std::mem::replace(&mut document, next), false)?;
            }
            let event = self.values.next()?;
            let envelope = &mut document.envelope;
            if key == b"\"items\"" {
                let list = document.list.insert(self.loader.open(envelope));
                self.list(event, list)?;
            } else {
                envelope.extend_from_slice(&key);
                envelope.push(b':');
                self.values.value(event, 1, envelope)?;
                envelope.push(b',');
            }
            document.keys.insert(std::mem::take(&mut key));
        }
        self.close(document, self.input.ends_mid_line.get())
    }

    fn close(&mut self, document: Document, ends_mid_line: bool) -> Result<(), Problem> {
        let Document { position, mut envelope, list, .. } = document;
        values::close(b'}', &mut envelope);
        values::keep_last_of_each_key(&mut envelope, 0);
        if ends_mid_line && lacks_its_end(&envelope) {
            return Err(position.error("the object ends in mid-line, so the file was cut short"));
        }
        self.input.bytes.set(0);
        self.loader.close(position, list, &envelope)
    }

    fn list(&mut self, first: Event, list: &mut List) -> Result<(), Problem> {
        if matches!(first, Event::SequenceStart(..)) {
            return self.items(list);
        }
        let position = self.values.position();
        let mut json = Vec::new();
        self.values.value(first, 1, &mut json)?;
        match json.as_slice() {
            b"null" => Ok(()),
            [b'[', ..] => {
                json::items(&mut Text::from_line(&*json, position.line), list, self.loader)
            }
            _ => self.loader.unrelated(position),
        }
    }

    fn items(&mut self, list: &mut List) -> Result<(), Problem> {
        let mut json = Vec::new();
        loop {
            let event = self.values.next()?;
            if matches!(event, Event::SequenceEnd) {
                return Ok(());
            }
            let position = self.values.position();
            json.clear();
            self.values.value(event, 0, &mut json)?;
            self.input.bytes.set(0);
            json::item(&json, position, list, self.loader)?;
        }
    }
}

/// Most beginnings of a YAML document are valid YAML. But a server's pod or node has a status, and
/// kubectl prints these fields near its end.
fn lacks_its_end(json: &[u8]) -> bool {
    let last = match Header::parse(json, false).kind.as_str() {
        "Pod" => "\"phase\"",
        "Node" => "\"allocatable\"",
        _ => return false,
    };
    header::field(json, &["\"metadata\"", "\"resourceVersion\""]).is_some()
        && header::field(json, &["\"status\"", last]).is_none()
}
