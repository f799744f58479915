//! What why-pending found. Text, JSON and YAML are three renderings of this one value.

mod capacity;
mod codes;
mod devices;
mod remedy;
mod remedy_kind;
mod root_cause;
mod scale_up;

use std::collections::BTreeMap;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;
use unstuck_core::Name;
use unstuck_core::objects::ObjectRef;
use unstuck_scheduler::Plugin;
use unstuck_scheduler::objects::Pod;
use unstuck_scheduler::plugins::ScorePlugin;

pub use self::{
    capacity::{
        Capacity, GrowthEntry, GrowthLimit, HolderEntry, LimitEntry, PoolEntry, PoolResource,
        WorkloadEntry,
    },
    codes::{CODES, Code},
    devices::{DeviceFunnel, DeviceLoss, DeviceRule, DeviceStep},
    remedy::{NewNodesEntry, NewStorage, NewVolume, RemedyDetail, TaintEntry},
    remedy_kind::RemedyKind,
    root_cause::{Advice, Command, RootCause},
    scale_up::{PoolLoss, PoolRule, PoolStep, ScaleUpAnswer, ScaleUpEntry},
};

pub type Report = unstuck_core::report::Report<Body>;

pub type Finding = unstuck_core::report::FindingOf<Body>;
pub type Remedy = unstuck_core::report::Remedy<RemedyDetail>;

/// What follows from a kind of workload that could not be listed.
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
    /// With `--capacity`.
    #[serde(flatten)]
    pub capacity: Option<Capacity>,
    /// With `-f` and `--without-node`: every pod that may be stopped, the worst first.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub impact: Option<Vec<ImpactEntry>>,
    /// The same in a sentence or two.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub impact_summary: Vec<String>,
    /// With `--without-node`: the drain, with the flags that it needs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub drain_command: Option<String>,
    /// After `--fix` has written: the pods that had been stopped when it ended.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stopped: Option<Vec<StoppedEntry>>,
    /// Under `--dry-run`, the commands that match what `--fix` would have written.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub planned_writes: Vec<String>,
    /// The line for a report with nothing to show. Empty where that would not be known to be true.
    #[serde(skip)]
    pub all_clear: String,
    /// Whether the findings are causes of waiting pods, so that a table can sum them up.
    #[serde(skip)]
    pub lists_causes: bool,
    /// Whether the user named what to look at.
    #[serde(skip)]
    pub has_targets: bool,
    /// Whether the objects came from a dump.
    #[serde(skip)]
    pub is_from_dump: bool,
    #[serde(skip)]
    pub node_names: Vec<Name>,
}

impl unstuck_core::report::Body for Body {
    type Code = Code;
    type Detail = Detail;
    type RemedyDetail = RemedyDetail;
}

/// A pod that may be stopped.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ImpactEntry {
    pub namespace: Name,
    pub name: Name,
    /// Null for a pod without a controller.
    pub workload: Option<ObjectRef>,
    pub how: How,
    pub returns: Returns,
    /// The fewest ready replicas that its workload is left with.
    pub ready_after: usize,
    pub budget: Option<BudgetEntry>,
    /// Whether data in an emptyDir or an ephemeral volume ends with it.
    pub loses_data: bool,
    /// `do-not-disrupt` or `safe-to-evict: false`, if it has such an annotation.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub marked: Option<&'static str>,
}

impl ImpactEntry {
    /// Whether it is about the same pod, and says nothing worse.
    pub fn is_within(&self, other: &Self) -> bool {
        (&self.namespace, &self.name) == (&other.namespace, &other.name)
            && self.returns <= other.returns
            && self.ready_after >= other.ready_after
            && self.loses_data <= other.loses_data
            && self.marked <= other.marked
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum How {
    Evicted,
    Preempted,
    Replaced,
}

/// Whether another pod runs in its place.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Returns {
    Yes,
    Maybe,
    No,
}

/// The PodDisruptionBudget that covers a pod.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct BudgetEntry {
    pub name: Name,
    pub disruptions_allowed: i32,
    /// Whether the change can stop more of its pods than that.
    pub exceeded: bool,
}

/// A pod that was really stopped.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
pub struct StoppedEntry {
    pub namespace: Name,
    pub name: Name,
    pub how: How,
    /// Whether the remedy's impact listed it.
    pub announced: bool,
}

/// A finding's evidence, in the parts that the text lays out.
#[derive(Debug, Default)]
pub struct Detail {
    /// The cause in a few words, for the table of causes.
    pub title: String,
    /// What its pods belong to. A pod without a controller stands for itself.
    pub workloads: Vec<ObjectRef>,
    /// Whether the cause lies beyond the scheduler's rules, which then are only background.
    pub has_root_cause: bool,
    pub pools: Vec<PoolStep>,
    pub cycle: Vec<Link>,
    pub facts: Vec<String>,
    /// Facts that the text shows only with `-o wide`.
    pub background: Vec<String>,
    pub diagnosis: Option<Arc<Diagnosis>>,
    pub difference: Option<String>,
    /// What waits downstream, one sentence each.
    pub blocked: Vec<String>,
    /// Whether `facts` speak of the affected pods, so that the text need not list them again.
    pub lists_affected: bool,
}

/// One edge of a deadlock.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Link {
    pub waiter: String,
    pub awaited: String,
    pub evidence: String,
    /// When the holder got its place.
    pub timing: Option<String>,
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
    /// Where an autoscaler supplies nodes: whether one comes for the pod.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scale_up: Option<ScaleUpEntry>,
    /// Whether the scheduler's message names a rule that is not modelled.
    #[serde(skip)]
    pub has_unmodelled_reasons: bool,
}

impl PodEntry {
    pub fn new(pod: &Pod, diagnosis: &Arc<Diagnosis>) -> Self {
        let namespace = pod.namespace().clone();
        let name = pod.name().clone();
        Self {
            namespace,
            name,
            diagnosis: diagnosis.clone(),
            observed_message: None,
            difference: None,
            age_seconds: None,
            scale_up: None,
            has_unmodelled_reasons: false,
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
    pub code: Code,
    /// Follows the pod's name to make the finding's sentence.
    #[serde(skip)]
    pub cause: String,
    /// Whether something is known to be wrong.
    #[serde(skip)]
    pub stuck: bool,
    /// Whether a node that passes in the model would pass in the cluster.
    #[serde(skip)]
    pub is_fully_checked: bool,
    /// Whether something that the verdict could depend on could not be read.
    #[serde(skip)]
    pub has_gaps: bool,
    /// Where `code` and `cause` come from an object other than the pod.
    #[serde(skip)]
    pub root: Option<Arc<RootCause>>,
    /// For a lack of room: what is lacking and where, whatever the amount.
    #[serde(skip)]
    pub shortage: Option<String>,
    /// Evidence that belongs to no node.
    #[serde(skip)]
    pub facts: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub predicted_message: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub feasible_nodes: Option<Vec<Name>>,
    /// Those that tie for the best score under the default profile.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub preferred_nodes: Option<Vec<Name>>,
    /// For a pod that was named: by node and plugin, the weighted score.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<BTreeMap<String, BTreeMap<String, i64>>>")]
    pub scores: Option<BTreeMap<Name, BTreeMap<ScorePlugin, i64>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub preemption: Option<PreemptionEntry>,
    pub reasons: Vec<ReasonEntry>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub funnel: Vec<Step>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub device_funnel: Option<DeviceFunnel>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub nearest_misses: Vec<Miss>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub why_no_preemption: Option<String>,
}

impl Diagnosis {
    /// Whether to search for room. A pod that waits for its victims needs no help, and room is of no use
    /// to one whose ResourceClaim is missing. A root cause brings its own advice.
    pub fn needs_remedy(&self) -> bool {
        self.verdict == Verdict::Unschedulable
            && self.root.is_none()
            && !matches!(self.code, Code::AwaitingVictims | Code::DeviceClaimMissing)
    }
}

#[expect(clippy::derivable_impls, reason = "a macro defines the enum")]
impl Default for Code {
    fn default() -> Self {
        Self::VerdictUnknown
    }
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
    /// The nodes in a few words.
    #[serde(skip)]
    pub subject: String,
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
