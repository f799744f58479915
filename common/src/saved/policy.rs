//! What a plugin's report needs of the parts of an object that can hold secrets.

use serde_json::Value;

use super::Masks;
use crate::snapshot::Kind;

/// Whatever it keeps, a Secret's values, the last-applied annotation and the credentials in URLs go.
#[derive(Clone, Copy)]
pub struct Policy {
    /// The env variables that keep their values.
    pub env: fn(name: &str) -> bool,
    /// The arguments, such as `--namespace`, that stay with their values. The others are dropped.
    pub flags: fn(flag: &str) -> bool,
    /// Whether env values and arguments that go leave the Services that they name.
    pub hosts: bool,
    /// The annotations that keep their values.
    pub annotations: fn(key: &str) -> bool,
    /// The entries of ConfigMaps that keep their values.
    pub config: fn(key: &str, value: &str) -> bool,
    /// The kinds that keep the `manager` and `time` of their `managedFields`.
    pub managers: fn(Kind) -> bool,
    /// The objects whose env values and commands are compared with others. Their secrets get
    /// numbered [`Masks`], and their commands and scripts keep the rest of their text.
    pub compared: fn(Kind, object: &Value) -> bool,
    /// Edits an object before all else.
    pub trim: fn(Kind, object: &mut Value, &mut Masks),
}

impl Policy {
    /// Keeps none of it.
    pub const STRICT: Self = Self {
        env: |_| false,
        flags: |_| false,
        hosts: false,
        annotations: |_| false,
        config: |_, _| false,
        managers: |_| false,
        compared: |_, _| false,
        trim: |_, _, _| {},
    };

    /// Takes the secrets out of an object.
    pub fn scrub(&self, kind: Kind, object: &mut Value, masks: &mut Masks) {
        super::scrub::object(kind, object, self, masks);
    }
}

/// Leaves only these fields of an object's part, such as its `spec`.
pub fn retain(object: &mut Value, part: &str, fields: &[&str]) {
    if let Some(Value::Object(part)) = object.get_mut(part) {
        part.retain(|field, _| fields.contains(&field.as_str()));
    }
}
