//! What a cluster remembers of a build that we run: one ConfigMap, which outlives the Jobs.
//!
//! It holds names and hashes, and no command or env value. Every change is a compare-and-swap of
//! its whole text, so of two applies that disagree only one goes on.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::json;
use unstuck_core::Name;
use unstuck_core::mutation::Mutation;
use unstuck_core::objects::{Handle, Object};

use super::mutations;
use super::revision::Revision;
use super::step::Step;
use crate::kinds::{ConfigMap, DynamicObject, Job};

/// The label on all that we make. Its value is the build's name.
pub const BUILD: &str = "buildmgr.unstuck.dev/build";
/// Annotations that tie a Job to a [`Record`].
pub const FINGERPRINT: &str = "buildmgr.unstuck.dev/fingerprint";
pub const RUN: &str = "buildmgr.unstuck.dev/run";
const KEY: &str = "state.json";
/// Format 1 lacks `applied`, `ranOn`, and all that a record says of its Jobs.
const VERSION: u32 = 2;

/// By `Kind/name`.
pub type Uids = BTreeMap<String, Name>;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct BuildState {
    /// Goes up with every change but a record's progress. Each cluster counts for itself.
    pub revision: u64,
    /// The revision of the manifest, which all clusters share.
    pub applied: Option<Revision>,
    /// What the records' steps have run on.
    pub ran_on: Uids,
    pub cluster: Name,
    pub instance: Option<Name>,
    pub image: Option<String>,
    /// Each cluster of the build, with the context by which it was first reached.
    pub members: BTreeMap<Name, String>,
    pub labels: BTreeMap<Name, Name>,
    /// Every step, of this instance or not.
    pub steps: Vec<Targeted>,
    /// This instance's steps, in order.
    pub records: Vec<Record>,
    pub stopped: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Targeted {
    pub name: Name,
    pub instances: Vec<Name>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Record {
    pub step: Name,
    pub fingerprint: String,
    /// The revision that called for this run. A Job of an earlier run does not count.
    pub run: u64,
    pub done: bool,
    /// Until it is done, the uid of the last Job that was seen to run it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub job: Option<Name>,
    /// Whether that Job was seen to fail.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_failed: bool,
    /// Until it is done, the uids of the Jobs of earlier runs, if their Events could be read.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub earlier: Option<Vec<Name>>,
}

#[derive(Serialize, Deserialize)]
struct Stored {
    version: u32,
    #[serde(flatten)]
    state: BuildState,
}

pub fn name(build: &str) -> Name {
    format!("{build}.unstuck").into()
}

pub fn is_marked(object: &DynamicObject, build: &Name) -> bool {
    object.label(BUILD) == Some(build)
}

impl Record {
    pub fn is_annotated_on(&self, job: &Job) -> bool {
        job.annotation(FINGERPRINT) == Some(&self.fingerprint)
            && job.annotation(RUN) == Some(&self.run.to_string())
    }

    pub fn is_run_by(&self, job: &Job) -> bool {
        self.is_annotated_on(job) && !job.metadata.is_terminating()
    }

    /// For a Job whose state ConfigMap is gone.
    pub fn from_job(step: &Name, job: &Job) -> Option<Self> {
        Some(Self {
            step: step.clone(),
            fingerprint: job.annotation(FINGERPRINT)?.into(),
            run: job.annotation(RUN)?.parse().ok()?,
            ..Self::default()
        })
    }

    /// What is to run, without how far it has got.
    fn intent(&self) -> Self {
        let Self { step, fingerprint, run, .. } = self.clone();
        Self { step, fingerprint, run, ..Self::default() }
    }

    pub fn finish(&mut self) {
        *self = Self { done: true, ..self.intent() };
    }
}

impl BuildState {
    pub fn read(map: &ConfigMap) -> Result<Self, String> {
        let text = map.json["data"][KEY].as_str().unwrap_or_default();
        let version = serde_json::from_str::<serde_json::Value>(text)
            .ok()
            .and_then(|stored| stored["version"].as_u64());
        match (version, serde_json::from_str::<Stored>(text)) {
            (Some(newer), _) if newer > VERSION.into() => Err(format!(
                "{} is in format {newer}, which takes a newer kubectl-buildmgr",
                map.reference()
            )),
            (_, Ok(stored)) => Ok(stored.state),
            (_, Err(error)) => Err(format!(
                "{} is damaged ({error}); delete it to go by the Jobs alone",
                map.reference()
            )),
        }
    }

    /// Whether the two call for the same runs, however far those have got.
    pub fn agrees_with(&self, other: &Self) -> bool {
        let intent = |state: &Self| Self {
            records: state.records.iter().map(Record::intent).collect(),
            applied: state.applied.clone().map(|it| Revision { time: Default::default(), ..it }),
            ..state.clone()
        };
        intent(self) == intent(other)
    }

    /// The position of the step that is running, or is the next to run.
    pub fn current(&self) -> Option<usize> {
        self.records.iter().position(|record| !record.done)
    }

    /// The record of that step.
    pub fn due(&self) -> Option<&Record> {
        Some(&self.records[self.current()?])
    }

    pub fn steps(&self) -> Vec<Step> {
        self.steps
            .iter()
            .map(|step| Step {
                name: step.name.clone(),
                instances: step.instances.clone(),
                ..Step::default()
            })
            .collect()
    }

    /// The write that stores it, unless `old` has changed meanwhile.
    pub fn write(&self, old: Option<&ConfigMap>, namespace: &Name, build: &Name) -> Mutation {
        let text = json!(Stored { version: VERSION, state: self.clone() }).to_string();
        match old {
            Some(map) => mutations::compare_and_swap(map, &format!("/data/{KEY}"), text.into()),
            None => mutations::create(
                Handle::planned(ConfigMap::KIND, namespace, &name(build)),
                json!({"metadata": {"labels": marks(build)}, "data": {KEY: text}}),
            ),
        }
    }
}

pub fn marks(build: &Name) -> BTreeMap<Name, Name> {
    [
        (BUILD.into(), build.clone()),
        ("app.kubernetes.io/managed-by".into(), "kubectl-buildmgr".into()),
    ]
    .into()
}
