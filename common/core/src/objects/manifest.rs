//! What is among manifests beside the kinds that a plugin knows.

use serde::Deserialize;

use super::{DecodeContext, DecodeError, Kind, Meta, Object, from_json};
use crate::Name;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct OtherManifest {
    #[serde(default)]
    pub api_version: Name,
    #[serde(default)]
    pub kind: Name,
    #[serde(default)]
    pub metadata: Meta,
    /// Tells apart objects of one name.
    #[serde(skip)]
    key: Name,
}

impl Object for OtherManifest {
    const KIND: Kind = Kind::any::<Self>();
    const FIELDS: super::fields::Filter = super::fields::read_by::<Self>;

    fn decode(json: &str, context: &mut DecodeContext) -> Result<Self, DecodeError> {
        let mut other: Self = from_json(json)?;
        other.metadata.apply_defaults(&Self::KIND, context)?;
        let key = format!("{}/{}/{}", other.kind, other.metadata.name, other.api_version).into();
        Ok(Self { key, ..other })
    }

    fn key(&self) -> (&Name, &Name) {
        (&self.metadata.namespace, &self.key)
    }
}
