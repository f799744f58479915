//! Whether a node is up.

use k8s_openapi::api::core::v1 as core;
use serde::Deserialize;
use unstuck_core::object;
use unstuck_core::objects::{Condition, Meta};

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Node {
    pub metadata: Meta,
    status: Status,
}
object!(Node, core::Node);

#[derive(Default, Deserialize)]
#[serde(default)]
struct Status {
    conditions: Vec<Condition>,
}

impl Node {
    /// Its Ready condition, unless that is true.
    pub fn unreadiness(&self) -> Option<&Condition> {
        Condition::find(&self.status.conditions, "Ready").filter(|ready| !ready.is_true())
    }
}
