//! What `explain` adds to a workload.

use schemars::JsonSchema;
use serde::Serialize;
use unstuck_core::{Name, words};

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Explanation {
    /// The field of the policy that decides it.
    pub field: Option<String>,
    /// Each rule that removes a cluster.
    pub funnel: Vec<Step>,
    /// Those that pass the filters, and those that it is on.
    pub clusters: Vec<ClusterRoom>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Step {
    pub rule: Rule,
    pub left: usize,
    pub lost: Vec<Lost>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Rule {
    Deletion,
    Affinity,
    Taints,
    Api,
    Topology,
    Eviction,
    Spread,
    Division,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Lost {
    pub why: String,
    pub clusters: Vec<Name>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ClusterRoom {
    pub name: Name,
    /// How many it has been assigned.
    pub replicas: u32,
    pub ready: Option<u64>,
    /// How many more the scheduler takes to fit.
    pub room: u64,
    pub limited_by: String,
}

impl Lost {
    /// As in "a and b have the taint t". `why` begins with a verb that suits one cluster.
    pub fn in_words(&self, most: usize) -> String {
        let names = match self.clusters.len() {
            count if count <= most => words::and(&self.clusters),
            count => words::truncated_list(&self.clusters, count, most),
        };
        let (verb, rest) = self.why.split_once(' ').unwrap_or_default();
        let verb = match verb {
            _ if self.clusters.len() == 1 => verb,
            "is" => "are",
            "has" => "have",
            "does" => "do",
            _ => verb.trim_end_matches('s'),
        };
        format!("{names} {verb} {rest}")
    }
}
