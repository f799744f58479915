//! A WorkloadRebalancer, and the notes that we keep on our own.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use unstuck_core::objects::{Handle, Kind, Meta, Object, ObjectRef};
use unstuck_core::{Name, object};

use super::Placement;

/// The annotation that marks a rebalancer as ours. It holds a [`Note`] as JSON.
pub const NOTE: &str = "rebalance.unstuck.dev/run";
const VERSION: u32 = 1;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct WorkloadRebalancer {
    pub metadata: Meta<Annotations>,
    pub spec: RebalancerSpec,
    pub status: Option<RebalancerStatus>,
}
object!(WorkloadRebalancer => Kind::custom::<Self>("apps.karmada.io", "v1alpha1", "WorkloadRebalancer", "workloadrebalancers").cluster_scoped());

/// Every field that a WorkloadRebalancer may have, to find a misspelt one in a manifest.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct RebalancerManifest {
    api_version: Name,
    kind: Name,
    metadata: k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta,
    spec: RebalancerSpec,
    status: serde_json::Value,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Annotations {
    #[serde(rename = "rebalance.unstuck.dev/run")]
    note: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct RebalancerSpec {
    pub workloads: Vec<Entry>,
    pub ttl_seconds_after_finished: Option<i64>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Entry {
    pub api_version: Name,
    pub kind: Name,
    #[serde(skip_serializing_if = "Name::is_empty")]
    pub namespace: Name,
    pub name: Name,
}

impl Entry {
    pub fn workload(&self) -> ObjectRef {
        ObjectRef {
            kind: self.kind.clone(),
            namespace: self.namespace.clone(),
            name: self.name.clone(),
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct RebalancerStatus {
    observed_generation: i64,
    finish_time: Option<Timestamp>,
    pub observed_workloads: Vec<Handled>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Handled {
    pub workload: Entry,
    pub result: Name,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Note {
    version: u32,
    /// Whether a run has seen it through. One that has not is adopted by the next.
    pub is_confirmed: bool,
    /// Whether its spec was edited after it finished, which starts a faulty controller's timer.
    pub is_armed: bool,
    /// How each binding stood, by `Kind namespace/name` of its workload.
    pub before: BTreeMap<String, Before>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Before {
    pub clusters: Placement,
    pub last_scheduled: Option<Timestamp>,
    pub had_failed: bool,
    /// What each cluster last reported, by which a later report is told from it.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub reports: BTreeMap<Name, MemberReport>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct MemberReport {
    pub generation: Option<u64>,
    pub replicas: Option<u64>,
    pub is_healthy: bool,
}

impl Note {
    pub fn new(before: BTreeMap<String, Before>) -> Self {
        Self { version: VERSION, before, ..Self::default() }
    }

    pub fn text(&self) -> String {
        serde_json::json!(self).to_string()
    }
}

impl WorkloadRebalancer {
    pub fn name(&self) -> &Name {
        &self.metadata.name
    }

    pub fn handle(&self) -> Handle {
        Handle::new(Self::KIND, &self.metadata)
    }

    /// `None` if it is not ours, or is in a format that is newer than this program.
    pub fn note(&self) -> Option<Note> {
        serde_json::from_str::<Note>(self.metadata.annotations.note.as_ref()?)
            .ok()
            .filter(|note| note.version == VERSION)
    }

    pub fn result_of(&self, entry: &Entry) -> Option<&Name> {
        let handled = self
            .status
            .as_ref()?
            .observed_workloads
            .iter()
            .find(|handled| handled.workload == *entry)?;
        Some(&handled.result).filter(|result| !result.is_empty())
    }

    pub fn is_observed(&self) -> bool {
        self.status
            .as_ref()
            .is_some_and(|status| status.observed_generation == self.metadata.generation)
    }

    /// `finishTime` is never cleared, so alone it proves nothing.
    pub fn finished(&self) -> Option<Timestamp> {
        let has_results = self.spec.workloads.iter().all(|entry| self.result_of(entry).is_some());
        if self.is_observed() && has_results { self.status.as_ref()?.finish_time } else { None }
    }

    /// Whether it ends in the repeated entry with which we arm a TTL, on others' rebalancers too.
    pub fn has_repeat(&self) -> bool {
        let is_repeated = matches!(&self.spec.workloads[..], [first, .., last] if first == last);
        is_repeated && self.metadata.generation > 1
    }

    /// A negative TTL acts as 0.
    pub fn ttl(&self) -> Option<SignedDuration> {
        self.spec
            .ttl_seconds_after_finished
            .map(|seconds| SignedDuration::from_secs(seconds.max(0)))
    }

    pub fn expiry(&self) -> Option<Timestamp> {
        self.finished()?.checked_add(self.ttl()?).ok()
    }
}

#[cfg(test)]
mod tests {
    use unstuck_core::objects::DecodeContext;

    use super::*;

    /// What a release has stored must open in every later one, so this is never rewritten.
    const FORMAT_1: &str = include_str!("../../fixtures/rebalancer-1.json");

    fn note(json: &str) -> Option<Note> {
        WorkloadRebalancer::decode(json, &mut DecodeContext::default()).unwrap().note()
    }

    #[test]
    fn a_note_in_format_1_is_read() {
        let note = note(FORMAT_1).unwrap();
        assert!(note.is_armed && note.is_confirmed);
        let before = Before {
            clusters: [("member2".into(), 6)].into(),
            last_scheduled: "2026-12-25T04:11:43Z".parse().ok(),
            had_failed: true,
            reports: BTreeMap::new(),
        };
        assert_eq!(note.before, [("Deployment shop/web".into(), before)].into());
    }

    #[test]
    fn a_note_in_a_later_format_is_not_ours() {
        assert_eq!(note(&FORMAT_1.replace(r#"version\":1"#, r#"version\":2"#)), None);
    }
}
