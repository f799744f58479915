//! Splits one YAML document into the items of its list, and the rest, all as JSON.
//!
//! serde_yaml would buffer a whole `List` and forget which scalars were quoted, so this reads
//! parser events.

mod chars;
mod document;
mod values;

use std::collections::HashSet;

use granit_parser::{Event, Parser};

pub(super) use self::document::to_json;
use self::{
    chars::{Chars, Intake},
    values::{Events, Key, Values},
};
use crate::{
    header::{self, Header},
    json,
    loader::{List, Loader},
    problem::{Place, Problem},
    text::Text,
};

pub(super) fn read(text: &mut Text, loader: &mut Loader) -> Result<(), Problem> {
    let (intake, line) = (Intake::default(), text.line());
    let values = Values::new(events(text, &intake), &intake, line, loader.alias_allowance);
    let mut reader = Reader { values, intake: &intake, loader };
    loop {
        match reader.values.next()? {
            Event::StreamEnd => break,
            Event::StreamStart | Event::DocumentStart(..) | Event::DocumentEnd => {}
            Event::MappingStart(..) => reader.map()?,
            Event::SequenceStart(..) => {
                let (place, mut list) = (reader.values.place(), reader.loader.open(b"{}"));
                reader.items(&mut list)?;
                reader.loader.close(place, Some(list), b"{}")?;
            }
            other => {
                let mut json = Vec::new();
                reader.values.value(other, 0, &mut json)?;
                if json != b"null" {
                    reader.loader.unrelated(reader.values.place())?;
                }
            }
        }
    }
    reader.loader.alias_allowance = reader.values.allowance;
    intake.problem.take().map_or(Ok(()), Err)
}

fn events<'t, 'r>(text: &'t mut Text<'r>, intake: &'t Intake) -> impl Events + use<'t, 'r> {
    let options = granit_parser::options! { emit_comments: false };
    Parser::new_from_fallible_iter_with_options(Chars::new(text, intake), options)
}

struct Reader<'r, 'a, E> {
    values: Values<'r, E>,
    intake: &'r Intake,
    loader: &'r mut Loader<'a>,
}

/// A top-level map while it streams in.
struct Document {
    place: Place,
    keys: HashSet<Vec<u8>>,
    /// The JSON of all but the items.
    shell: Vec<u8>,
    list: Option<List>,
}

impl Document {
    fn new(place: Place) -> Self {
        Self { place, keys: HashSet::new(), shell: b"{".to_vec(), list: None }
    }
}

impl<E: Events> Reader<'_, '_, E> {
    fn map(&mut self) -> Result<(), Problem> {
        let (mut document, mut key) = (Document::new(self.values.place()), Vec::new());
        while let Some(sort) = self.values.key(&mut key)? {
            if let Key::Merge = sort {
                self.values.merge(0, &mut document.shell)?;
                continue;
            }
            // Outputs appended without `---` are one map to YAML, and kubectl keeps only the last.
            if document.keys.contains(&key) {
                let next = Document::new(self.values.place());
                self.close(std::mem::replace(&mut document, next), false)?;
            }
            let (event, shell) = (self.values.next()?, &mut document.shell);
            if key == b"\"items\"" {
                let list = document.list.insert(self.loader.open(shell));
                self.list(event, list)?;
            } else {
                shell.extend_from_slice(&key);
                shell.push(b':');
                self.values.value(event, 1, shell)?;
                shell.push(b',');
            }
            document.keys.insert(std::mem::take(&mut key));
        }
        self.close(document, self.intake.is_ragged.get())
    }

    fn close(&mut self, document: Document, is_ragged: bool) -> Result<(), Problem> {
        let Document { place, mut shell, list, .. } = document;
        values::close(b'}', &mut shell);
        values::keep_last_of_each_key(&mut shell, 0);
        if is_ragged && lacks_its_end(&shell) {
            return Err(place.blame("the object ends in mid-line, so the file was cut short"));
        }
        self.intake.bytes.set(0);
        self.loader.close(place, list, &shell)
    }

    fn list(&mut self, first: Event, list: &mut List) -> Result<(), Problem> {
        if matches!(first, Event::SequenceStart(..)) {
            return self.items(list);
        }
        let (place, mut json) = (self.values.place(), Vec::new());
        self.values.value(first, 1, &mut json)?;
        match json.as_slice() {
            b"null" => Ok(()),
            [b'[', ..] => json::items(&mut Text::from_line(&*json, place.line), list, self.loader),
            _ => self.loader.unrelated(place),
        }
    }

    fn items(&mut self, list: &mut List) -> Result<(), Problem> {
        let mut json = Vec::new();
        loop {
            let event = self.values.next()?;
            if matches!(event, Event::SequenceEnd) {
                return Ok(());
            }
            let place = self.values.place();
            json.clear();
            self.values.value(event, 0, &mut json)?;
            self.intake.bytes.set(0);
            json::item(&json, place, list, self.loader)?;
        }
    }
}

/// Most beginnings of a YAML document are valid YAML. But a server's pod or node has a status, and
/// kubectl prints these fields near its end.
fn lacks_its_end(json: &[u8]) -> bool {
    let last = match Header::of(json, false).kind.as_str() {
        "Pod" => "\"phase\"",
        "Node" => "\"allocatable\"",
        _ => return false,
    };
    header::field(json, &["\"metadata\"", "\"resourceVersion\""]).is_some()
        && header::field(json, &["\"status\"", last]).is_none()
}
