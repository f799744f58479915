//! What the API server consults as it admits a pod.

use k8s_openapi::api::core::v1 as core;
use k8s_openapi::api::node::v1 as node;
use k8s_openapi::api::scheduling::v1 as scheduling;
use serde::Deserialize;
use serde_json::Value;
use unstuck_core::objects::{Meta, ResourceList};
use unstuck_core::selector::Labels;
use unstuck_core::{Name, object};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PriorityClass {
    pub metadata: Meta,
    pub value: i32,
    pub global_default: bool,
    pub preemption_policy: Name,
}
object!(PriorityClass, scheduling::PriorityClass);

impl PriorityClass {
    /// Higher values belong to the system classes.
    pub const HIGHEST: i32 = 1_000_000_000;
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct RuntimeClass {
    metadata: Meta,
    pub overhead: Overhead,
    pub scheduling: Scheduling,
}
object!(RuntimeClass, node::RuntimeClass);

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Overhead {
    pub pod_fixed: Value,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Scheduling {
    pub node_selector: Labels,
    pub tolerations: Vec<Value>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct LimitRange {
    pub metadata: Meta,
    pub spec: LimitRangeSpec,
}
object!(LimitRange, core::LimitRange);

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct LimitRangeSpec {
    pub limits: Vec<Limit>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Limit {
    pub r#type: Name,
    pub min: ResourceList,
    pub max: ResourceList,
    pub default: ResourceList,
    pub default_request: ResourceList,
    pub max_limit_request_ratio: ResourceList,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct ResourceQuota {
    pub metadata: Meta,
    pub spec: QuotaSpec,
    pub status: QuotaStatus,
}
object!(ResourceQuota, core::ResourceQuota);

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct QuotaSpec {
    pub hard: ResourceList,
    pub scopes: Vec<Name>,
    pub scope_selector: Value,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct QuotaStatus {
    pub used: ResourceList,
}
