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
use super::step::Step;
use crate::kinds::{ConfigMap, DynamicObject, Job};

/// The label on all that we make. Its value is the build's name.
pub const BUILD: &str = "buildmgr.unstuck.dev/build";
/// Annotations that tie a Job to a [`Record`].
pub const FINGERPRINT: &str = "buildmgr.unstuck.dev/fingerprint";
pub const RUN: &str = "buildmgr.unstuck.dev/run";
const KEY: &str = "state.json";
const VERSION: u32 = 1;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct BuildState {
    /// Goes up with every change but that of a record to `done`.
    pub revision: u64,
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
pub struct Record {
    pub step: Name,
    pub fingerprint: String,
    /// The revision that called for this run. A Job of an earlier run does not count.
    pub run: u64,
    pub done: bool,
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
    pub fn is_run_by(&self, job: &Job) -> bool {
        job.annotation(FINGERPRINT) == Some(&self.fingerprint)
            && job.annotation(RUN) == Some(&self.run.to_string())
            && !job.metadata.is_terminating()
    }

    /// For a Job whose state ConfigMap is gone.
    pub fn from_job(step: &Name, job: &Job) -> Option<Self> {
        Some(Self {
            step: step.clone(),
            fingerprint: job.annotation(FINGERPRINT)?.into(),
            run: job.annotation(RUN)?.parse().ok()?,
            done: false,
        })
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
            records: state
                .records
                .iter()
                .map(|record| Record { done: false, ..record.clone() })
                .collect(),
            ..state.clone()
        };
        intent(self) == intent(other)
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
