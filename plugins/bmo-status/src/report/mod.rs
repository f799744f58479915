//! The fields that bmo-status adds to a report.

mod codes;
mod machine;
mod remedy;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;
use unstuck_core::Name;
use unstuck_core::objects::ObjectRef;
use unstuck_core::snapshot::Clock;

pub use self::{
    codes::{CODES, Code},
    machine::{FunnelStep, HostTest, MachineRow},
    remedy::{Action, ActionKind, AppliedBy, RemedyDetail},
};

pub type Finding = unstuck_core::report::FindingOf<Body>;
pub type Remedy = unstuck_core::report::Remedy<RemedyDetail>;

/// The `what` of the `unchecked` entry for the log.
pub const OPERATOR_LOG: &str = "the operator's log";
/// The prefix of `what` in each `unchecked` entry for one of Ironic's answers.
pub const OF_IRONIC: &str = "Ironic's";

#[derive(Clone, Debug, Default)]
pub struct Detail {
    pub since: Option<Timestamp>,
    /// Where its evidence comes from.
    pub origins: Vec<Origin>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Origin {
    Objects,
    OperatorLog,
    Ironic,
}

#[derive(Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Body {
    /// The time from which ages count.
    pub time: Option<Timestamp>,
    /// Whether that is only the newest event of a dump.
    pub ages_are_lower_bounds: bool,
    pub checks: Vec<Check>,
    pub hosts: Vec<HostRow>,
    pub subscriptions: Vec<SubscriptionRow>,
    pub machines: Vec<MachineRow>,
    /// One for each finding, in their order.
    pub onsets: Vec<Onset>,
    pub log: Vec<LogEntry>,
    /// Whether names or a selector chose the hosts.
    #[serde(skip)]
    pub is_narrow: bool,
}

impl Body {
    pub fn clock(&self) -> Option<Clock> {
        self.time.map(|now| Clock { now, exact: !self.ages_are_lower_bounds })
    }
}

#[derive(Clone, PartialEq, Serialize, JsonSchema)]
pub struct Check {
    pub name: &'static str,
    pub result: Outcome,
    pub detail: String,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    Ok,
    Starting,
    Doubtful,
    Failed,
    Unknown,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct HostRow {
    pub namespace: Name,
    pub name: Name,
    /// `status.provisioning.state`, which is empty for a host with no status.
    pub state: Name,
    pub blocked: bool,
    /// In the order in which they will bite.
    pub causes: Vec<Code>,
    /// From `spec.consumerRef`.
    pub consumer: Option<ObjectRef>,
    pub since: Option<Timestamp>,
    pub operational_status: Name,
    pub deleting: bool,
    pub next_retry: Option<Retry>,
    /// Only for a host that was named.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub story: Option<Timeline>,
}

#[derive(Serialize, JsonSchema)]
pub struct Retry {
    /// Null where the operator waits for a change, and not for a time.
    pub earliest: Option<Timestamp>,
    pub latest: Option<Timestamp>,
    pub reason: String,
    #[serde(skip)]
    pub is_backoff: bool,
}

#[derive(Serialize, JsonSchema)]
pub struct Timeline {
    /// The states that it passes through, given its spec.
    pub path: Vec<&'static str>,
    /// Its place in `path`, or null before the first.
    pub position: Option<usize>,
    pub timeline: Vec<TimelineEntry>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
pub struct TimelineEntry {
    pub time: Timestamp,
    /// `host`, `event`, `ironic` or `log`.
    pub source: &'static str,
    pub text: String,
}

#[derive(Serialize, JsonSchema)]
pub struct SubscriptionRow {
    pub namespace: Name,
    pub name: Name,
    pub host: Name,
    /// `active`, `pending` or `deleting`.
    pub state: &'static str,
    pub blocked: bool,
    pub causes: Vec<Code>,
}

#[derive(Serialize, JsonSchema)]
pub struct Onset {
    pub code: Code,
    pub object: ObjectRef,
    /// A time since which it has surely lasted.
    pub since: Option<Timestamp>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct LogEntry {
    /// Null for what concerns every host.
    pub object: Option<ObjectRef>,
    pub text: String,
    pub first_seen: Timestamp,
    pub last_seen: Timestamp,
    pub count: u64,
    pub cleared: bool,
}

impl unstuck_core::report::Body for Body {
    type Code = Code;
    type Detail = Detail;
    type RemedyDetail = RemedyDetail;
}
