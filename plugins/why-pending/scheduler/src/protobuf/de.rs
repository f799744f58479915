//! Shows a protobuf message to serde as its JSON would look.

use jiff::Timestamp;
use jiff::fmt::temporal::DateTimePrinter;
use serde::de::value::BorrowedStrDeserializer;
use serde::de::{self, Deserialize, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};
use unstuck_core::objects::DecodeError;
use unstuck_core::protobuf::wire::{Fields, Value};

use super::schema::{self, Field, Shape};

type Result<T> = std::result::Result<T, DecodeError>;

pub(crate) fn decode<'a, T: Deserialize<'a>>(
    bytes: &'a [u8],
    schema: &'static [Field],
) -> Result<T> {
    T::deserialize(Single(Value::Bytes(bytes), Shape::Message(schema)))
}

/// One value, of any shape but a list or a map.
struct Single<'a>(Value<'a>, Shape);

impl<'de> Deserializer<'de> for Single<'de> {
    type Error = DecodeError;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        let Self(value, shape) = self;
        match shape {
            Shape::Text => visitor.visit_borrowed_str(value.text()?),
            Shape::Integer => visitor.visit_i64(value.integer()?),
            Shape::Bool => visitor.visit_bool(value.integer()? != 0),
            Shape::Quantity => visitor.visit_borrowed_str(Fields(value.bytes()?).text(1)?),
            Shape::Time => visitor.visit_str(&time(value)?),
            Shape::Message(schema) => visitor.visit_map(Message {
                fields: Fields(value.bytes()?),
                schema,
                outer: None,
                current: (0, Value::Number(0), Shape::Bool),
            }),
            Shape::Inline(_) | Shape::List(_) | Shape::Map(_) => {
                Err(de::Error::custom("the schema nests what protobuf cannot"))
            }
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_some(self)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value> {
        visitor.visit_enum(BorrowedStrDeserializer::new(self.0.text()?))
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value> {
        debug_assert_eq!(fields.iter().find(|field| !provides(self.1, field)), None, "in {name}");
        self.deserialize_any(visitor)
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf unit unit_struct
        newtype_struct seq tuple tuple_struct map identifier ignored_any
    }
}

fn provides(shape: Shape, wanted: &str) -> bool {
    let (Shape::Message(fields) | Shape::Inline(fields)) = shape else { return false };
    let is_inside = |shape| matches!(shape, Shape::Inline(_)) && provides(shape, wanted);
    fields.iter().any(|(_, name, shape)| *name == wanted || is_inside(*shape))
        || schema::OPTIONAL.split(' ').any(|name| name == wanted)
}

fn time(value: Value) -> Result<String> {
    let seconds = Fields(value.bytes()?).find(1)?.map_or(Ok(0), Value::integer)?;
    let time = Timestamp::from_second(seconds).map_err(|error| DecodeError(error.to_string()))?;
    Ok(DateTimePrinter::new().timestamp_to_string(&time))
}

struct Message<'a> {
    fields: Fields<'a>,
    schema: &'static [Field],
    /// Where to go on after an inline message.
    outer: Option<(Fields<'a>, &'static [Field])>,
    /// The field whose name was given last.
    current: (u64, Value<'a>, Shape),
}

impl<'a> Message<'a> {
    /// Moves to the next field that JSON would show, and names it.
    fn advance(&mut self) -> Result<Option<&'static str>> {
        loop {
            let Some((number, value)) = self.fields.next_field()? else {
                let Some(outer) = self.outer.take() else { return Ok(None) };
                (self.fields, self.schema) = outer;
                continue;
            };
            let Some(&(_, name, shape)) = self.schema.iter().find(|field| field.0 == number) else {
                continue;
            };
            match (shape, value) {
                // The server sends what is unset as empty.
                (Shape::Text | Shape::Time, Value::Bytes([])) => {}
                (Shape::Inline(schema), _) => {
                    self.outer = Some((self.fields, self.schema));
                    self.fields = Fields(value.bytes()?);
                    self.schema = schema;
                }
                _ => {
                    self.current = (number, value, shape);
                    return Ok(Some(name));
                }
            }
        }
    }
}

impl<'de> MapAccess<'de> for Message<'de> {
    type Error = DecodeError;

    fn next_key_seed<K: DeserializeSeed<'de>>(&mut self, seed: K) -> Result<Option<K::Value>> {
        self.advance()?.map(|name| seed.deserialize(BorrowedStrDeserializer::new(name))).transpose()
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value> {
        let (number, value, shape) = self.current;
        let (Shape::List(&item) | Shape::Map(&item)) = shape else {
            return seed.deserialize(Single(value, shape));
        };
        let is_map = matches!(shape, Shape::Map(_));
        let first = Some(value);
        let rest = &mut self.fields;
        seed.deserialize(Run { first, rest, number, item, is_map, entry: &[] })
    }
}

/// The items of a list or a map, which the server sends as neighbouring fields of one number. A
/// second run of that number is refused by serde, as a duplicate field.
struct Run<'r, 'a> {
    first: Option<Value<'a>>,
    rest: &'r mut Fields<'a>,
    number: u64,
    item: Shape,
    is_map: bool,
    /// The value of the map entry whose key was given last.
    entry: &'a [u8],
}

impl<'a> Run<'_, 'a> {
    fn advance(&mut self) -> Result<Option<Value<'a>>> {
        if let Some(first) = self.first.take() {
            return Ok(Some(first));
        }
        let mut ahead = *self.rest;
        Ok(ahead.next_field()?.filter(|(number, _)| *number == self.number).map(|(_, value)| {
            *self.rest = ahead;
            value
        }))
    }
}

impl<'de> Deserializer<'de> for Run<'_, 'de> {
    type Error = DecodeError;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        if self.is_map { visitor.visit_map(self) } else { visitor.visit_seq(self) }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_some(self)
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf unit unit_struct
        newtype_struct seq tuple tuple_struct map struct enum identifier ignored_any
    }
}

impl<'de> SeqAccess<'de> for Run<'_, 'de> {
    type Error = DecodeError;

    fn next_element_seed<T: DeserializeSeed<'de>>(&mut self, seed: T) -> Result<Option<T::Value>> {
        self.advance()?.map(|value| seed.deserialize(Single(value, self.item))).transpose()
    }
}

impl<'de> MapAccess<'de> for Run<'_, 'de> {
    type Error = DecodeError;

    fn next_key_seed<K: DeserializeSeed<'de>>(&mut self, seed: K) -> Result<Option<K::Value>> {
        let Some(entry) = self.advance()? else { return Ok(None) };
        let entry = Fields(entry.bytes()?);
        self.entry = entry.bytes(2)?;
        seed.deserialize(BorrowedStrDeserializer::new(entry.text(1)?)).map(Some)
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value> {
        seed.deserialize(Single(Value::Bytes(self.entry), self.item))
    }
}
