//! What rebalance reports. Text, JSON and YAML are three renderings of this one value.

mod codes;
mod explanation;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;
use unstuck_core::Name;
use unstuck_core::objects::ObjectRef;
use unstuck_core::report::{NoFields, Unchecked};

use crate::kinds::Placement;

pub use self::codes::{CODES, Code};
pub use self::explanation::{ClusterRoom, Explanation, Lost, Rule, Step};

pub type Finding = unstuck_core::report::Finding<Code>;
pub type Report = unstuck_core::report::Report<Body>;

#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Body {
    /// The minor release whose scheduler was imitated, if that is one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub karmada_version: Option<String>,
    pub workloads: Vec<Workload>,
    pub rebalancers: Vec<RebalancerEntry>,
    /// From `gc` and `cancel`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub deleted: Option<Vec<Name>>,
    /// The last line of the text.
    #[serde(skip)]
    pub closing: String,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Workload {
    pub kind: Name,
    pub namespace: Name,
    pub name: Name,
    pub before: Option<Placement>,
    pub predicted: Option<Placement>,
    pub after: Option<Placement>,
    pub result: Stage,
    /// Every placement that is possible, `predicted` among them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub alternatives: Vec<Placement>,
    /// The replicas that `predicted` takes off a cluster.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub moves: Option<u64>,
    /// In percent, under the worst of the alternatives.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lowest_availability: Option<u64>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    /// From `explain`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub explanation: Option<Explanation>,
    /// Its `failed` is a prediction, from `--without-cluster`.
    #[serde(skip)]
    pub is_stranded: bool,
}

impl Workload {
    pub fn new(object: &ObjectRef, result: Stage) -> Self {
        let ObjectRef { kind, namespace, name } = object.clone();
        Self {
            kind,
            namespace,
            name,
            before: None,
            predicted: None,
            after: None,
            result,
            alternatives: Vec::new(),
            moves: None,
            lowest_availability: None,
            notes: Vec::new(),
            explanation: None,
            is_stranded: false,
        }
    }

    pub fn strand(&mut self) {
        (self.result, self.is_stranded) = (Stage::Failed, true);
        (self.moves, self.lowest_availability) = (None, None);
    }

    pub fn object(&self) -> ObjectRef {
        ObjectRef {
            kind: self.kind.clone(),
            namespace: self.namespace.clone(),
            name: self.name.clone(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Stage {
    NotFound,
    Refused,
    Failed,
    Cancelled,
    /// Nothing has been written for it.
    Planned,
    /// A rebalancer names it, and the binding has no trigger from that yet.
    Requested,
    Triggered,
    Rescheduled,
    Applied,
    Healthy,
}

impl Stage {
    pub fn word(self) -> String {
        if self == Self::NotFound { "not found".into() } else { format!("{self:?}").to_lowercase() }
    }
}

/// How a rebalancer stands.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RebalancerEntry {
    pub name: Name,
    pub finish_time: Option<Timestamp>,
    pub expires_at: Option<Timestamp>,
    pub state: State,
    /// Negative once it is overdue.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seconds_left: Option<i64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum State {
    /// No controller has seen it.
    Unanswered,
    /// No controller has seen its last edit.
    Edited,
    Retrying,
    Finished,
    /// Its TTL has run out.
    Expired,
    Deleted,
}

/// A report while it is being put together.
#[derive(Clone, Default)]
pub struct Draft {
    pub body: Body,
    pub findings: Vec<Finding>,
    pub unchecked: Vec<Unchecked>,
    /// The parts of the job that could not be done.
    pub failures: Vec<String>,
}

impl Draft {
    pub fn report(&self) -> Report {
        Report::new(self.body.clone(), self.findings.clone(), self.unchecked.clone())
    }
}

impl unstuck_core::report::Body for Body {
    type Code = Code;
    type Detail = ();
    type RemedyDetail = NoFields;
}
