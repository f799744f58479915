//! What why-pending found. Text, JSON and YAML are three renderings of this one value.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;
use unstuck_common::{Name, objects::Pod};

use crate::scheduler::Plugin;

pub type Report = unstuck_common::report::Report<Body>;

/// What follows from a kind of workload being out of sight.
pub const LACKING_PODS: &str = "any that lack pods were not found";

#[derive(Debug, Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Body {
    /// The release whose scheduler was imitated, if any pod needed it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scheduler_version: Option<String>,
    /// Whether ages count from the newest event in a dump, and so are lower bounds.
    pub ages_are_lower_bounds: bool,
    pub pods: Vec<PodEntry>,
    /// Under `--dry-run`, the commands that match what `--fix` would have written.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub planned_writes: Vec<String>,
    /// One for each finding, in the same order.
    #[serde(skip)]
    pub details: Vec<Detail>,
    /// The line for a report with nothing to show. Empty where that would not be known to be true.
    #[serde(skip)]
    pub all_clear: String,
}

/// A finding's evidence, in the parts that the text lays out.
#[derive(Debug, Default)]
pub struct Detail {
    pub cycle: Vec<Link>,
    pub facts: Vec<String>,
    pub diagnosis: Option<Arc<Diagnosis>>,
    pub difference: Option<String>,
    /// What waits downstream, one sentence each.
    pub blocked: Vec<String>,
    /// The positions of the remedies, the smallest change first.
    pub by_merit: Vec<usize>,
}

/// One edge of a deadlock.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Link {
    pub waiter: String,
    pub awaited: String,
    pub evidence: String,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PodEntry {
    pub namespace: Name,
    pub name: Name,
    /// Shared by identical pods.
    #[serde(flatten)]
    pub diagnosis: Arc<Diagnosis>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub observed_message: Option<String>,
    /// Why the scheduler's own message may differ from our result, if it does.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub difference: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub age_seconds: Option<u64>,
}

impl PodEntry {
    pub fn new(pod: &Pod, diagnosis: &Arc<Diagnosis>) -> Self {
        let (namespace, name) = (pod.namespace().clone(), pod.name().clone());
        Self {
            namespace,
            name,
            diagnosis: diagnosis.clone(),
            observed_message: None,
            difference: None,
            age_seconds: None,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Fits,
    Preempts,
    Unschedulable,
    Gated,
    /// Bound, but not running.
    Starting,
    #[default]
    Unknown,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Diagnosis {
    pub verdict: Verdict,
    #[serde(skip)]
    pub code: &'static str,
    /// Follows the pod's name to make the finding's sentence.
    #[serde(skip)]
    pub cause: String,
    /// Whether something is known to be wrong.
    #[serde(skip)]
    pub stuck: bool,
    /// Whether a node that passes in the model would pass in the cluster.
    #[serde(skip)]
    pub clear_sight: bool,
    /// Whether something that the verdict could depend on is out of sight.
    #[serde(skip)]
    pub has_gaps: bool,
    /// Evidence that belongs to no node.
    #[serde(skip)]
    pub facts: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub predicted_message: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub feasible_nodes: Option<Vec<Name>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub preemption: Option<PreemptionEntry>,
    pub reasons: Vec<ReasonEntry>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub funnel: Vec<Step>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub nearest_misses: Vec<Miss>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub why_no_preemption: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, JsonSchema)]
pub struct PreemptionEntry {
    pub node: Name,
    pub victims: Vec<String>,
    /// Pods that must go too, and are on their way already.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub terminating: Vec<String>,
    /// Choices that are just as good, among which the scheduler picks at random.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub alternatives: Vec<PreemptionEntry>,
}

/// One entry of the scheduler's message.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, JsonSchema)]
pub struct ReasonEntry {
    /// The scheduler's filter, such as `NodeResourcesFit`.
    #[schemars(with = "String")]
    pub plugin: Plugin,
    pub reason: String,
    #[serde(flatten)]
    pub nodes: Nodes,
}

/// A set of nodes, of which `nodes` may name only the first.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, JsonSchema)]
pub struct Nodes {
    pub count: usize,
    pub nodes: Vec<Name>,
}

/// One rule of the funnel from all nodes down to none.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, JsonSchema)]
pub struct Step {
    /// The scheduler's filter, such as `NodeResourcesFit`.
    #[schemars(with = "String")]
    pub plugin: Plugin,
    /// How many nodes have passed this rule and all before it.
    pub left: usize,
    /// Whether this rule stops the nodes that come nearest.
    pub decisive: bool,
    pub lost: Vec<Loss>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, JsonSchema)]
pub struct Loss {
    /// Follows the nodes' names to make a sentence.
    pub why: String,
    #[serde(flatten)]
    pub nodes: Nodes,
    /// Whether it is so ordinary that it says nothing, as a control-plane taint is.
    #[serde(skip)]
    pub noise: bool,
}

/// One rule that one of the nearest nodes fails.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, JsonSchema)]
pub struct Miss {
    pub node: Name,
    /// The scheduler's filter, such as `NodeResourcesFit`.
    #[schemars(with = "String")]
    pub plugin: Plugin,
    pub detail: String,
    #[serde(flatten)]
    pub usage: Option<Usage>,
}

/// Millicores for CPU, and whole units for all else.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, JsonSchema)]
pub struct Usage {
    pub resource: Name,
    pub requested: i64,
    pub allocatable: i64,
    pub needed: i64,
    pub short: i64,
}
