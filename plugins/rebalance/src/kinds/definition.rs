//! A CRD: the names that its kind goes by, and what it shows of the release that installed it.

use std::collections::BTreeMap;

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1 as extensions;
use serde::Deserialize;
use unstuck_core::objects::Meta;
use unstuck_core::{Name, object};

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct CustomResourceDefinition {
    metadata: Meta<DefinitionAnnotations>,
    pub spec: DefinitionSpec,
}
object!(CustomResourceDefinition, extensions::CustomResourceDefinition);

#[derive(Default, Deserialize)]
#[serde(default)]
struct DefinitionAnnotations {
    #[serde(rename = "controller-gen.kubebuilder.io/version")]
    generator: Name,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct DefinitionSpec {
    pub names: Names,
    versions: Vec<Version>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Names {
    pub kind: Name,
    pub plural: Name,
    pub short_names: Vec<Name>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Version {
    schema: Validation,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Validation {
    #[serde(rename = "openAPIV3Schema")]
    root: Schema,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Schema {
    properties: BTreeMap<Name, Schema>,
    items: Option<Box<Schema>>,
}

impl CustomResourceDefinition {
    /// Whether any version declares a field such as `spec.clusters.name`.
    pub fn declares(&self, path: &str) -> bool {
        self.spec.versions.iter().any(|version| {
            let found = path.split('.').try_fold(&version.schema.root, |schema, field| {
                schema.items.as_deref().unwrap_or(schema).properties.get(field)
            });
            found.is_some()
        })
    }

    /// The minor version of the controller-gen that wrote it.
    pub fn generator(&self) -> Option<u32> {
        self.metadata.annotations.generator.strip_prefix("v0.")?.split('.').next()?.parse().ok()
    }
}
