//! A CRD, for the fields that its schema lacks.

use std::collections::BTreeMap;

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1 as extensions;
use serde::Deserialize;
use unstuck_core::objects::{Ignored, Meta};
use unstuck_core::{Name, object};

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct CustomResourceDefinition {
    pub metadata: Meta,
    spec: DefinitionSpec,
}

object!(CustomResourceDefinition, extensions::CustomResourceDefinition);

impl CustomResourceDefinition {
    /// Whether the server drops `section.field` from what is written.
    pub fn drops(&self, section: &str, field: &str) -> bool {
        let mut schemas = self.spec.versions.iter().map(|version| &version.schema.root);
        schemas.next().and_then(|root| root.properties.get(section)).is_some_and(|section| {
            !section.is_open
                && !section.properties.is_empty()
                && !section.properties.contains_key(field)
        })
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct DefinitionSpec {
    versions: Vec<DefinitionVersion>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct DefinitionVersion {
    schema: Validation,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Validation {
    #[serde(rename = "openAPIV3Schema")]
    root: Schema<Schema<Ignored>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Schema<T: Default> {
    properties: BTreeMap<Name, T>,
    #[serde(rename = "x-kubernetes-preserve-unknown-fields")]
    is_open: bool,
}
