//! Karmada's kinds, with only the fields that rebalance uses.

mod binding;
mod cluster;
mod definition;
mod policy;
mod rebalancer;

use unstuck_core::objects::{Kind, Object, OtherManifest};

pub use self::{binding::*, cluster::*, definition::*, policy::*, rebalancer::*};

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

/// An object of any other kind among manifests.
pub type Manifest = OtherManifest;

/// The group of an `apiVersion`.
pub fn group(api_version: &str) -> &str {
    api_version.split_once('/').map_or("", |(group, _)| group)
}
