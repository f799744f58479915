//! What `--capacity` adds to a report. CPU is in millicores, and all else in whole units.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;
use unstuck_core::Name;
use unstuck_core::objects::ObjectRef;

#[derive(Debug, Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Capacity {
    /// The fullest first.
    pub pools: Vec<PoolEntry>,
    /// The tightest first.
    pub workloads: Vec<WorkloadEntry>,
    /// The largest requesters of the scarce resource, the largest first.
    pub holders: Vec<HolderEntry>,
    /// The nodes that they were counted on, if those are not all.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub holders_on: Option<String>,
    /// What the figures suppose, a sentence each.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub premises: Vec<String>,
}

#[derive(Debug, Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PoolEntry {
    pub name: Name,
    pub nodes: usize,
    /// Those of them that are cordoned or not ready.
    pub unavailable_nodes: usize,
    pub resources: BTreeMap<Name, PoolResource>,
    /// The limits of each autoscaler's pool that these nodes are in.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub growth: Vec<GrowthEntry>,
}

#[derive(Debug, Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PoolResource {
    pub allocatable: i64,
    pub requested: i64,
    /// Null unless each node that is ready has metrics.
    pub used: Option<i64>,
    /// What is free on nodes that have too little of another resource for the pool's median pod.
    pub stranded: i64,
    /// The resource that strands the most of it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stranded_by: Option<Name>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct GrowthEntry {
    /// Such as `NodePool general`.
    pub pool: String,
    /// By resource, or `nodes`. It is empty for a pool without limits.
    pub limits: BTreeMap<Name, GrowthLimit>,
}

#[derive(Clone, Copy, Debug, Serialize, JsonSchema)]
pub struct GrowthLimit {
    pub limit: i64,
    pub used: i64,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct WorkloadEntry {
    #[serde(flatten)]
    pub object: ObjectRef,
    pub replicas: usize,
    /// Those of them that have no node, and would not get one now.
    pub without_node: usize,
    /// How many more replicas get a node on today's nodes, without preemption. Null if that could
    /// not be checked.
    pub headroom: Option<usize>,
    /// Whether more may fit, as the scheduler's choices fall.
    pub is_lower_bound: bool,
    /// A resource such as `cpu` or `pods`, `quota`, `unknown`, or the finding code of another rule.
    pub limited_by: Name,
    /// Each rule that lowers the figure, in turn. The last is the one in `limitedBy`.
    pub limits: Vec<LimitEntry>,
    /// Of one replica.
    pub requests: BTreeMap<Name, i64>,
    /// The most that one of its pods uses.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub used: BTreeMap<Name, i64>,
    /// Its HorizontalPodAutoscaler's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_replicas: Option<usize>,
    /// How many pods its rollout adds before it stops one.
    pub surge: usize,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    /// The one among the notes without which the figure misleads.
    #[serde(skip)]
    pub caveat: Option<String>,
    /// What would not fit, in a word or two each.
    #[serde(skip)]
    pub warnings: Vec<String>,
}

impl WorkloadEntry {
    /// How many replicas can have a node at once.
    pub fn most(&self) -> Option<usize> {
        Some((self.replicas - self.without_node).saturating_add(self.headroom?))
    }
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct LimitEntry {
    /// As in `limitedBy`.
    pub rule: Name,
    /// How many more replicas this rule and those before it allow.
    pub replicas: usize,
    pub detail: String,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct HolderEntry {
    #[serde(flatten)]
    pub object: ObjectRef,
    /// How many of its pods were counted.
    pub pods: usize,
    pub resource: Name,
    pub requested: i64,
    /// Null unless each of those pods that runs has metrics.
    pub used: Option<i64>,
}
