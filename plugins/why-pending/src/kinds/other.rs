//! What is among manifests beside the kinds that are simulated.

use serde::Deserialize;
use serde_json::Value;
use unstuck_common::{
    Name,
    objects::{DecodeError, Meta, Object, Pool, from_json},
    snapshot::Kind,
};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct OtherManifest {
    pub api_version: Name,
    pub kind: Name,
    pub metadata: Meta,
    #[serde(rename = "spec", deserialize_with = "has_containers")]
    pub makes_pods: bool,
    /// Tells apart objects of one name.
    #[serde(skip)]
    key: Name,
}

impl Object for OtherManifest {
    const KIND: Kind = Kind::any::<Self>();

    fn decode(json: &str, _: &mut Pool) -> Result<Self, DecodeError> {
        let other: Self = from_json(json)?;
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
