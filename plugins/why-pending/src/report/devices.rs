//! The funnel over devices.

use schemars::JsonSchema;
use serde::Serialize;
use unstuck_core::Name;

/// The devices of one request's class, on all nodes.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, JsonSchema)]
pub struct DeviceFunnel {
    /// The request that is short on the nearest node. For an extended resource, its name.
    pub request: Name,
    pub class: Name,
    /// How many it needs on one node.
    pub needed: usize,
    /// How many there are of the class.
    pub devices: usize,
    pub steps: Vec<DeviceStep>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, JsonSchema)]
pub struct DeviceStep {
    pub rule: DeviceRule,
    /// How many devices have passed this rule and all before it.
    pub left: usize,
    /// Whether this rule stops the node that comes nearest.
    pub decisive: bool,
    pub lost: Vec<DeviceLoss>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum DeviceRule {
    Selectors,
    Pools,
    Features,
    Taints,
    Capacity,
    Claims,
    Nodes,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, JsonSchema)]
pub struct DeviceLoss {
    /// Follows the count to make a sentence.
    pub why: String,
    pub count: usize,
    /// The first 20, as `driver/pool/device`.
    pub devices: Vec<String>,
}
