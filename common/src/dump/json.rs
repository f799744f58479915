//! Streams JSON values, back to back, into the loader.

use std::{fmt, io::BufRead};

use serde::de::{self, Deserializer, MapAccess, SeqAccess, Visitor};

use super::loader::{Document, Loader, Place};

pub(super) fn read(text: impl BufRead, loader: &mut Loader) -> Result<(), String> {
    let mut json = serde_json::Deserializer::from_reader(text);
    let mut reader = Reader { loader, value: 0, problem: None };
    while json.end().is_err() {
        reader.value += 1;
        if let Err(error) = json.deserialize_any(&mut reader) {
            return Err(reader.problem.unwrap_or_else(|| describe(&error)));
        }
    }
    Ok(())
}

fn describe(error: &serde_json::Error) -> String {
    match error.classify() {
        serde_json::error::Category::Eof => {
            format!("line {}: the JSON ends in mid-value, so the file was cut short", error.line())
        }
        // serde would quote the value, which could be anything.
        serde_json::error::Category::Data => {
            format!(
                "line {}, column {}: expected an object or a list",
                error.line(),
                error.column()
            )
        }
        _ => format!("invalid JSON: {error}"),
    }
}

struct Reader<'r, 'a> {
    loader: &'r mut Loader<'a>,
    value: usize,
    /// The loader's complaint, which serde could only carry as a syntax error.
    problem: Option<String>,
}

impl Reader<'_, '_> {
    fn check<E: de::Error>(&mut self, outcome: Result<(), String>) -> Result<(), E> {
        outcome.map_err(|problem| E::custom(self.problem.insert(problem)))
    }
}

impl<'de> Visitor<'de> for &mut Reader<'_, '_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object or a list")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        let mut document = Document::new(Place::Value(self.value));
        while let Some(key) = map.next_key::<String>()? {
            if key == "items" {
                map.next_value_seed(Items { reader: self, list: &mut document })?;
            } else {
                document.set(key, map.next_value()?);
            }
        }
        let closed = self.loader.close(document);
        self.check(closed)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<(), A::Error> {
        let mut document = Document::new(Place::Value(self.value));
        Items { reader: self, list: &mut document }.visit_seq(items)?;
        let closed = self.loader.close(document);
        self.check(closed)
    }
}

struct Items<'s, 'r, 'a> {
    reader: &'s mut Reader<'r, 'a>,
    list: &'s mut Document,
}

impl<'de> de::DeserializeSeed<'de> for Items<'_, '_, '_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Items<'_, '_, '_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a list")
    }

    fn visit_unit<E: de::Error>(self) -> Result<(), E> {
        self.list.start_items();
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        self.list.start_items();
        let mut index = 0;
        while let Some(json) = items.next_element()? {
            let place = Place::Item { value: self.reader.value, index };
            let loaded = self.reader.loader.item(self.list, place, json);
            self.reader.check(loaded)?;
            index += 1;
        }
        Ok(())
    }
}
