//! A pod and a node for this crate's tests. The real ones belong to the plugins.

use std::fmt;

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value;
use unstuck_core::object;
use unstuck_core::objects::{Kind, Meta, Requirements};

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Pod {
    pub metadata: Meta,
    pub spec: PodSpec,
    status: PodStatus,
    pub extra: Value,
}
object!(Pod => Kind::custom::<Self>("", "v1", "Pod", "pods"), |pod| pod.status.start_time);

impl fmt::Display for Pod {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}/{}", self.metadata.namespace, self.metadata.name)
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PodSpec {
    pub node_name: String,
    containers: Vec<Container>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Container {
    resources: Requirements,
    env: Value,
    command: Value,
    args: Value,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct PodStatus {
    start_time: Option<Timestamp>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Node {
    metadata: Meta,
}
object!(Node => Kind::custom::<Self>("", "v1", "Node", "nodes").cluster_scoped());
