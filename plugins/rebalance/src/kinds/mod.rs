//! Karmada's kinds, with only the fields that rebalance uses.

mod binding;
mod cluster;
mod rebalancer;

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1 as extensions;
use serde::Deserialize;
use unstuck_core::objects::{Kind, Meta, Object, OtherManifest};
use unstuck_core::{Name, object};

pub use self::{binding::*, cluster::*, rebalancer::*};

/// What to keep of a dump.
pub const ALL: &[Kind] = &[
    ResourceBinding::KIND,
    ClusterResourceBinding::KIND,
    Cluster::KIND,
    WorkloadRebalancer::KIND,
    CustomResourceDefinition::KIND,
];

/// What to keep of manifests.
pub const IN_MANIFESTS: &[Kind] = &[WorkloadRebalancer::KIND, Manifest::KIND];

/// A CRD, for the names that its kind goes by.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct CustomResourceDefinition {
    metadata: Meta,
    pub spec: DefinitionSpec,
}
object!(CustomResourceDefinition, extensions::CustomResourceDefinition);

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct DefinitionSpec {
    pub names: Names,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Names {
    pub kind: Name,
    pub plural: Name,
    pub short_names: Vec<Name>,
}

/// An object of any other kind among manifests.
pub type Manifest = OtherManifest;

/// The group of an `apiVersion`.
pub fn group(api_version: &str) -> &str {
    api_version.split_once('/').map_or("", |(group, _)| group)
}
