//! A member cluster, as Karmada's scheduler sees it.

use std::collections::HashSet;

use serde::{Deserialize, Deserializer};
use unstuck_core::objects::{Condition, Kind, Meta, ResourceList, Taint};
use unstuck_core::quantity::Quantity;
use unstuck_core::{Name, object};

/// The key of the taint that `karmadactl cordon` sets.
pub const CORDON: &str = "cluster.karmada.io/unschedulable";

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct Cluster {
    pub metadata: Meta,
    pub spec: ClusterSpec,
    pub status: ClusterStatus,
}
object!(Cluster => Kind::custom::<Self>("cluster.karmada.io", "v1alpha1", "Cluster", "clusters").cluster_scoped());

impl Cluster {
    pub fn name(&self) -> &Name {
        &self.metadata.name
    }

    pub fn is(&self, condition: &str) -> bool {
        Condition::find(&self.status.conditions, condition).is_some_and(Condition::is_true)
    }

    /// The taint by which someone keeps workloads off it, or has them leave.
    pub fn closing_taint(&self) -> Option<&Taint> {
        self.spec.taints.iter().find(|it| it.key == CORDON || it.effect == "NoExecute")
    }

    pub fn zones(&self) -> &[Name] {
        match self.spec.zones.is_empty() && !self.spec.zone.is_empty() {
            true => std::slice::from_ref(&self.spec.zone),
            false => &self.spec.zones,
        }
    }
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ClusterSpec {
    pub provider: Name,
    pub region: Name,
    zone: Name,
    zones: Vec<Name>,
    pub taints: Vec<Taint>,
    pub resource_models: Vec<Model>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct Model {
    pub grade: u32,
    pub ranges: Vec<Range>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct Range {
    pub name: Name,
    pub min: Quantity,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ClusterStatus {
    conditions: Vec<Condition>,
    /// Each as its `apiVersion` and kind.
    #[serde(deserialize_with = "kinds")]
    pub api_enablements: HashSet<(Name, Name)>,
    pub resource_summary: Option<Summary>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Summary {
    pub allocatable: ResourceList,
    pub allocated: ResourceList,
    pub allocating: ResourceList,
    pub allocatable_modelings: Vec<Graded>,
}

impl Summary {
    /// `None` if the cluster has none of it at all.
    pub fn free(&self, resource: &str) -> Option<Quantity> {
        let taken =
            [&self.allocated, &self.allocating].into_iter().filter_map(|list| list.get(resource));
        let left = taken.fold(self.allocatable.get(resource)?.millis(), |left, it| {
            left.saturating_sub(it.millis())
        });
        Some(Quantity::from_millis(left.max(0)))
    }
}

/// How many nodes have the free room of one grade.
#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct Graded {
    pub grade: u32,
    pub count: i64,
}

fn kinds<'de, D: Deserializer<'de>>(list: D) -> Result<HashSet<(Name, Name)>, D::Error> {
    #[derive(Default, Deserialize)]
    #[serde(default, rename_all = "camelCase")]
    struct Entry {
        group_version: Name,
        kind: Name,
        resources: Vec<Entry>,
    }
    let groups = Vec::<Entry>::deserialize(list)?;
    Ok(groups
        .iter()
        .flat_map(|group| {
            group
                .resources
                .iter()
                .map(|resource| (group.group_version.clone(), resource.kind.clone()))
        })
        .collect())
}
