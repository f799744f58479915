//! What is among manifests beside the kinds that a plugin knows.

use serde::Deserialize;
use serde_json::Value;

use super::{DecodeError, Meta, Object, Pool, from_json};
use crate::{Name, snapshot::Kind};

/// With `NEEDS_NAME`, one that has no name is an error, and one with no namespace gets the default.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct OtherManifest<const NEEDS_NAME: bool = false> {
    #[serde(default)]
    pub api_version: Name,
    #[serde(default)]
    pub kind: Name,
    #[serde(default)]
    pub metadata: Meta,
    #[serde(default, rename = "spec", deserialize_with = "has_containers")]
    pub makes_pods: bool,
    /// Tells apart objects of one name.
    #[serde(skip)]
    key: Name,
}

impl<const NEEDS_NAME: bool> Object for OtherManifest<NEEDS_NAME> {
    const KIND: Kind = Kind::any::<Self>();
    const FIELDS: super::fields::Filter = super::fields::read_by::<Self>;

    fn decode(json: &str, pool: &mut Pool) -> Result<Self, DecodeError> {
        let mut other: Self = from_json(json)?;
        if NEEDS_NAME {
            other.metadata.settle(&Self::KIND, pool)?;
        }
        Ok(Self { key: format!("{}/{}", other.kind, other.metadata.name).into(), ..other })
    }

    fn key(&self) -> (&Name, &Name) {
        (&self.metadata.namespace, &self.key)
    }
}

fn has_containers<'de, D: serde::Deserializer<'de>>(spec: D) -> Result<bool, D::Error> {
    fn holds(value: &Value) -> bool {
        match value {
            Value::Object(fields) => value["containers"].is_array() || fields.values().any(holds),
            Value::Array(items) => items.iter().any(holds),
            _ => false,
        }
    }
    Value::deserialize(spec).map(|spec| holds(&spec))
}
