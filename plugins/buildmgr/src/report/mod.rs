//! What buildmgr reports. Text, JSON and YAML are three renderings of each value.

mod codes;

use itertools::Itertools;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use unstuck_core::Name;
use unstuck_core::objects::ObjectRef;
use unstuck_core::report::{Body, NoFields, Report, Severity, Unchecked};

pub use self::codes::{CODES, Code};

pub type Finding = unstuck_core::report::Finding<Code>;

/// Who creates a cluster's Jobs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, JsonSchema, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Route {
    /// We do.
    Direct,
    /// The operator, from a BuildManager that we write.
    Operator,
    /// The operator, from a BuildManager that KubeFed writes.
    Kubefed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, JsonSchema, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    Create,
    Keep,
    Replace,
    Delete,
    Skip,
    /// Only `stop` has this.
    Stop,
}

impl Action {
    pub fn creates(self) -> bool {
        matches!(self, Self::Create | Self::Replace)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Waiting,
    Running,
    /// It has a Job, whose pod cannot start.
    Blocked,
    Succeeded,
    Failed,
    Stopped,
    /// It belongs on other instances.
    Skipped,
    /// It has a Job, although it belongs on other instances.
    Stray,
    /// It has a Job, and is no longer a step.
    Removed,
    Unknown,
}

impl State {
    /// Whether the step has yet to end, or to begin.
    pub fn is_open(self) -> bool {
        matches!(self, Self::Waiting | Self::Running | Self::Blocked)
    }

    pub fn word(self) -> String {
        format!("{self:?}").to_lowercase()
    }
}

/// One build in one cluster.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "{S}Instance")]
pub struct Instance<S> {
    /// `namespace/name`.
    pub build: String,
    pub cluster: Name,
    pub instance: Option<Name>,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub context: String,
    pub route: Route,
    /// In `status`, the revision of the manifest that the cluster has, if one is on record.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub revision: Option<u64>,
    /// From 1, where the plan has waves and the cluster has work.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub wave: Option<usize>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    #[schemars(default)]
    pub canary: bool,
    pub steps: Vec<S>,
    /// The writes beside those that the steps' actions stand for.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub other_writes: Vec<String>,
    /// How an apply ended there.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub result: Option<State>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Planned {
    pub name: Name,
    pub job: Name,
    pub action: Action,
    pub reason: String,
    /// Lines that begin with `+`, `-` or a space, with credentials masked.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub diff: Vec<String>,
    /// The same with a digest in place of each script or command, for `--save`.
    #[serde(skip)]
    pub saved_diff: Vec<String>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Observed {
    pub name: Name,
    pub job: Name,
    pub state: State,
    pub reason: String,
    /// How long its Job ran, or has been running.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seconds: Option<u64>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Summary {
    pub to_be_created: usize,
    pub to_be_deleted: usize,
    pub unchanged: usize,
}

/// Of `plan`, `apply`, `repair`, `stop` and `delete`.
#[derive(Debug, Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Changes {
    pub instances: Vec<Instance<Planned>>,
    pub summary: Summary,
    /// The writes to KubeFed's host.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub host_writes: Vec<String>,
}

impl Changes {
    pub fn new(instances: Vec<Instance<Planned>>, host_writes: Vec<String>) -> Self {
        let counts =
            instances.iter().flat_map(|instance| &instance.steps).counts_by(|step| step.action);
        let count = |action| counts.get(&action).copied().unwrap_or(0);
        let summary = Summary {
            to_be_created: count(Action::Create) + count(Action::Replace),
            to_be_deleted: count(Action::Delete) + count(Action::Replace),
            unchanged: count(Action::Keep),
        };
        Self { instances, summary, host_writes }
    }

    pub fn is_empty(&self) -> bool {
        let has_others = !self.host_writes.is_empty()
            || self.instances.iter().any(|instance| !instance.other_writes.is_empty());
        self.summary.to_be_created + self.summary.to_be_deleted == 0 && !has_others
    }
}

/// Of `status`.
#[derive(Debug, Default, Serialize, JsonSchema)]
pub struct Status {
    pub instances: Vec<Instance<Observed>>,
    /// The line for a report with no build.
    #[serde(skip)]
    pub nothing: String,
}

/// The fields of either report.
#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
#[expect(dead_code, reason = "only its schema is used")]
pub enum Any {
    Changes(Changes),
    Status(Status),
}

/// What an analysis has to say beside its result.
#[derive(Clone, Debug, Default)]
pub struct Problems {
    pub findings: Vec<Finding>,
    pub unchecked: Vec<Unchecked>,
    /// The parts of the job that could not be done.
    pub failures: Vec<String>,
}

impl Problems {
    /// The same sentence about several clusters is said once.
    pub fn add(&mut self, code: Code, severity: Severity, object: &ObjectRef, message: String) {
        if !self.findings.iter().any(|finding| finding.message == message) {
            self.findings.push(Finding::new(code, severity, object.clone(), message));
        }
    }

    pub fn refuse(&mut self, code: Code, object: &ObjectRef, message: String) {
        self.add(code, Severity::Error, object, message);
    }

    pub fn warn(&mut self, code: Code, object: &ObjectRef, message: String) {
        self.add(code, Severity::Warning, object, message);
    }

    pub fn note(&mut self, code: Code, object: &ObjectRef, message: String) {
        self.add(code, Severity::Info, object, message);
    }

    pub fn gap(&mut self, cluster: &str, gap: Unchecked) {
        self.unchecked.push(Unchecked { what: format!("{} on {cluster}", gap.what), ..gap });
    }

    pub fn unreached(&mut self, cluster: &str, why: &str) {
        self.failures.push(format!("cluster {cluster}: {why}"));
        self.unchecked.push(Unchecked { what: format!("Cluster {cluster}"), reason: why.into() });
    }

    pub fn has_errors(&self) -> bool {
        self.findings.iter().any(|finding| finding.severity == Severity::Error)
    }

    pub fn report<T>(&self, body: T) -> Report<T>
    where
        T: Body<Code = Code, Detail = (), RemedyDetail = NoFields>,
    {
        Report::new(body, self.findings.clone(), self.unchecked.clone())
    }
}

impl Body for Changes {
    type Code = Code;
    type Detail = ();
    type RemedyDetail = NoFields;
}

impl Body for Status {
    type Code = Code;
    type Detail = ();
    type RemedyDetail = NoFields;
}

impl Body for Any {
    type Code = Code;
    type Detail = ();
    type RemedyDetail = NoFields;
}
