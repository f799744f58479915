//! Cuts an object's JSON down to the fields that a type reads, or that a list names.

use serde::{
    Deserializer,
    de::{
        DeserializeOwned, DeserializeSeed, MapAccess, SeqAccess, Visitor,
        value::BorrowedStrDeserializer,
    },
    forward_to_deserialize_any,
};
use serde_json::{Error, Map, Value};

use super::decode::drop_nulls;

/// Gives the fields of an object that matter, or `None` if the object cannot be decoded.
pub type Filter = fn(&Value) -> Option<Value>;

/// The fields that decoding a `T` reads. A field that it holds as a [`Value`] stays whole, and so do
/// the neighbours of one that is flattened. Annotations stay only if a struct names them.
pub fn read_by<T: DeserializeOwned>(object: &Value) -> Option<Value> {
    let read = |from: &Value| {
        let mut copy = Value::Null;
        T::deserialize(Copier { from, into: &mut copy, is_annotations: false }).ok()?;
        Some(copy)
    };
    read(object).or_else(|| {
        let mut object = object.clone();
        drop_nulls(&mut object);
        read(&object)
    })
}

/// Copies the fields that `paths` names, such as `spec.containers.name status.phase`. A path goes
/// through every item of a list, and `*` stands for every key.
pub fn copy(paths: &str, from: &Value, into: &mut Value) {
    for path in paths.split_whitespace() {
        copy_path(&Vec::from_iter(path.split('.')), from, into);
    }
}

fn copy_path(path: &[&str], from: &Value, into: &mut Value) {
    let [first, rest @ ..] = path else { return from.clone_into(into) };
    if into.is_null() {
        *into = emptied(from);
    }
    match (from, into) {
        (Value::Array(items), Value::Array(copies)) => {
            copies.resize(items.len(), Value::Null);
            items.iter().zip(copies).for_each(|(item, copy)| copy_path(path, item, copy));
        }
        (Value::Object(fields), Value::Object(copies)) => {
            for (key, field) in fields.iter().filter(|(key, _)| *first == "*" || key == first) {
                copy_path(rest, field, copies.entry(key).or_insert(Value::Null));
            }
        }
        _ => {}
    }
}

/// A value of the same type with nothing in it.
pub fn emptied(value: &Value) -> Value {
    match value {
        Value::Object(_) => Map::new().into(),
        Value::Array(_) => Value::Array(Vec::new()),
        Value::String(_) => "".into(),
        Value::Number(_) => 0.into(),
        Value::Bool(_) | Value::Null => value.clone(),
    }
}

/// A deserializer that copies whatever it is asked for.
struct Copier<'de, 'a> {
    from: &'de Value,
    into: &'a mut Value,
    is_annotations: bool,
}

impl<'de> Copier<'de, '_> {
    fn visit_fields<V: Visitor<'de>>(
        self,
        names: Option<&'static [&'static str]>,
        visitor: V,
    ) -> Result<V::Value, Error> {
        let Value::Object(fields) = self.from else { return self.deserialize_any(visitor) };
        let mut entries =
            Entries { fields: fields.iter(), names, current: None, copies: Map::new() };
        let value = visitor.visit_map(&mut entries)?;
        if self.is_annotations && names.is_none() {
            entries.copies.clear();
        }
        *self.into = entries.copies.into();
        Ok(value)
    }
}

impl<'de> Deserializer<'de> for Copier<'de, '_> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        *self.into = if self.is_annotations { emptied(self.from) } else { self.from.clone() };
        self.from.deserialize_any(visitor)
    }

    /// That the field is there may matter, and its contents do not.
    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        *self.into = emptied(self.from);
        visitor.visit_unit()
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        if self.from.is_null() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        visitor: V,
    ) -> Result<V::Value, Error> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        name: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        self.from.clone_into(self.into);
        self.from.deserialize_enum(name, variants, visitor)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let Value::Array(items) = self.from else { return self.deserialize_any(visitor) };
        let mut items = Items { items: items.iter(), copies: Vec::new() };
        let value = visitor.visit_seq(&mut items)?;
        *self.into = items.copies.into();
        Ok(value)
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.visit_fields(None, visitor)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        names: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        self.visit_fields(Some(names), visitor)
    }

    forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf unit unit_struct
        tuple tuple_struct identifier
    }
}

struct Items<'de> {
    items: std::slice::Iter<'de, Value>,
    copies: Vec<Value>,
}

impl<'de> SeqAccess<'de> for Items<'de> {
    type Error = Error;

    fn next_element_seed<T: DeserializeSeed<'de>>(
        &mut self,
        seed: T,
    ) -> Result<Option<T::Value>, Error> {
        let Some(from) = self.items.next() else { return Ok(None) };
        let mut copy = Value::Null;
        let item = seed.deserialize(Copier { from, into: &mut copy, is_annotations: false })?;
        self.copies.push(copy);
        Ok(Some(item))
    }
}

struct Entries<'de> {
    fields: serde_json::map::Iter<'de>,
    /// The fields of a struct. A map reads them all.
    names: Option<&'static [&'static str]>,
    current: Option<(&'de String, &'de Value)>,
    copies: Map<String, Value>,
}

impl<'de> MapAccess<'de> for Entries<'de> {
    type Error = Error;

    fn next_key_seed<K: DeserializeSeed<'de>>(
        &mut self,
        seed: K,
    ) -> Result<Option<K::Value>, Error> {
        self.current = self.fields.find(|(key, value)| {
            self.names.is_none_or(|names| !value.is_null() && names.contains(&key.as_str()))
        });
        self.current.map(|(key, _)| seed.deserialize(BorrowedStrDeserializer::new(key))).transpose()
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, Error> {
        let (key, from) = self.current.take().ok_or_else(|| serde::de::Error::custom("no key"))?;
        let into = self.copies.entry(key).or_insert(Value::Null);
        let is_annotations = key == "annotations" && from.is_object();
        seed.deserialize(Copier { from, into, is_annotations })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::objects::Meta;

    #[test]
    fn annotations_stay_only_by_name() {
        #[derive(Default, serde::Deserialize)]
        struct Named {
            #[serde(rename = "a")]
            _a: String,
        }
        let metadata = json!({"annotations": {"a": "1", "b": "canary"}});
        assert_eq!(read_by::<Meta<Named>>(&metadata), Some(json!({"annotations": {"a": "1"}})));
        type All = std::collections::BTreeMap<String, String>;
        assert_eq!(read_by::<Meta<All>>(&metadata), Some(json!({"annotations": {}})));
    }

    #[test]
    fn a_path_goes_through_lists_and_maps() {
        let from =
            json!({"a": [{"b": 1, "c": 2}, {"c": 3}], "d": {"x": {"e": 4, "f": 5}}, "g": "text"});
        let mut into = Value::Null;
        copy("a.b d.*.e g.h absent", &from, &mut into);
        assert_eq!(into, json!({"a": [{"b": 1}, {}], "d": {"x": {"e": 4}}, "g": ""}));
    }
}
