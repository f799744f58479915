//! What pods and nodes really use, from the metrics API.

use serde::Deserialize;
use unstuck_core::objects::{Kind, Meta, ResourceList};
use unstuck_core::{Name, object};

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct PodMetrics {
    pub metadata: Meta,
    pub containers: Vec<ContainerMetrics>,
}
object!(PodMetrics => Kind::custom::<Self>(Kind::METRICS, "v1beta1", "PodMetrics", "pods"));

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ContainerMetrics {
    pub name: Name,
    pub usage: ResourceList,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct NodeMetrics {
    pub metadata: Meta,
    pub usage: ResourceList,
}
object!(NodeMetrics => Kind::custom::<Self>(Kind::METRICS, "v1beta1", "NodeMetrics", "nodes").cluster_scoped());
