//! A plan in a file: its inputs, and what they came to.
//!
//! Applying it plans again from the inputs, and goes on only if that comes to the same.

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use unstuck_core::Name;
use unstuck_core::objects::from_json;
use unstuck_core::snapshot::Snapshot;

use super::{Mode, Options, Plan, waves};
use crate::kinds;
use crate::model::build;
use crate::report::{Action, Problems, Route};

const FORMAT: &str = "kubectl-buildmgr plan";
/// Format 1 has no waves. It was made when an apply recorded no revision, and so wrote less.
const VERSION: u64 = 2;

#[derive(Serialize, Deserialize)]
pub struct Saved {
    format: String,
    version: u64,
    manifests: Vec<Value>,
    pub options: Options,
    clusters: Vec<Expected>,
}

#[derive(PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Expected {
    build: String,
    cluster: Name,
    server: String,
    instance: Option<Name>,
    route: Route,
    /// Of the state ConfigMap that was read.
    revision: Option<u64>,
    /// Each Job's name and action.
    jobs: Vec<(Name, Action)>,
    fingerprints: Vec<String>,
    /// Each write to an object that exists, with that object's uid.
    touched: Vec<(String, Name)>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    wave: Option<usize>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    canary: bool,
}

fn expectations(plans: &[Plan]) -> Vec<Expected> {
    let parts = plans.iter().flat_map(|plan| &plan.parts).map(|part| {
        let (revision, fingerprints) = match &part.mode {
            Mode::Direct { base, state, .. } => (
                base.as_ref().map(|base| base.revision),
                state.records.iter().map(|record| record.fingerprint.clone()).collect(),
            ),
            _ => (None, Vec::new()),
        };
        let shown = &part.shown;
        let existing = part.writes.iter().filter(|write| !write.object.uid.is_empty());
        Expected {
            build: shown.build.clone(),
            cluster: shown.cluster.clone(),
            server: part.server.clone(),
            instance: shown.instance.clone(),
            route: shown.route,
            revision,
            jobs: shown.steps.iter().map(|step| (step.job.clone(), step.action)).collect(),
            fingerprints,
            touched: existing.map(|write| (write.to_string(), write.object.uid.clone())).collect(),
            wave: shown.wave,
            canary: shown.canary,
        }
    });
    parts.collect()
}

impl Saved {
    pub fn text(manifests: &Snapshot, options: &Options, plans: &[Plan]) -> String {
        let manifests =
            build::documents(manifests).into_iter().map(|object| object.json.clone()).collect();
        format!(
            "{:#}\n",
            json!(Self {
                format: FORMAT.into(),
                version: VERSION,
                manifests,
                options: options.clone(),
                clusters: expectations(plans)
            })
        )
    }

    pub fn read(text: &str) -> Result<Self, String> {
        let head: Value = serde_json::from_str(text).map_err(|error| {
            format!("it is no saved plan ({error}); make one with `plan --save-plan`")
        })?;
        let version = if head["format"] == FORMAT { head["version"].as_u64() } else { None };
        match version {
            None => Err("it is no saved plan; make one with `plan --save-plan`".into()),
            Some(newer) if newer > VERSION => {
                Err(format!("it is in format {newer}, which takes a newer kubectl-buildmgr"))
            }
            Some(_) => from_json(text).map_err(|error| error.to_string()),
        }
    }

    pub fn manifests(&self) -> Result<Snapshot, unstuck_dump::DumpError> {
        unstuck_dump::from_text(
            &json!({"kind": "List", "items": self.manifests}).to_string(),
            kinds::IN_MANIFESTS,
            true,
        )
    }

    /// Gives each cluster the wave that it had, which it keeps even if another is unreached now.
    pub fn restore_waves(&self, plan: &mut Plan, problems: &mut Problems) {
        let path = plan.build.path();
        let own = || self.clusters.iter().filter(|then| then.build == path);
        for part in &mut plan.parts {
            if let Some(then) = own().find(|then| then.cluster == part.shown.cluster) {
                (part.shown.wave, part.shown.canary) = (then.wave, then.canary);
            }
        }
        let canaries = own().filter(|then| then.canary).map(|then| &then.cluster);
        let unreached = canaries.filter(|name| plan.unreached.contains(name)).collect_vec();
        waves::refuse_without(plan, &unreached, problems);
    }

    /// How the plans differ from the one that was saved. A cluster that is unreached now does not.
    pub fn differences(&self, plans: &[Plan]) -> Vec<String> {
        let unreached = plans.iter().flat_map(|plan| &plan.unreached).collect_vec();
        let mut now = expectations(plans);
        let is_same_place = |one: &Expected, other: &Expected| {
            (&one.build, &one.cluster) == (&other.build, &other.cluster)
        };
        if self.version == 1 {
            let touched = self.clusters.iter().flat_map(|then| &then.touched).collect_vec();
            now.iter_mut().for_each(|now| now.touched.retain(|write| touched.contains(&write)));
        }
        let gone = self.clusters.iter().filter(|then| {
            !unreached.contains(&&then.cluster) && !now.iter().any(|now| is_same_place(then, now))
        });
        let changed = now.iter().filter_map(|now| {
            let how = match self.clusters.iter().find(|then| is_same_place(then, now)) {
                None => "was not in the plan".into(),
                Some(then) if then == now => return None,
                Some(then) if then.server != now.server => {
                    format!("was {}, and is now {}", then.server, now.server)
                }
                Some(then) if (then.route, &then.instance) != (now.route, &now.instance) => {
                    "has another instance or operator now".into()
                }
                Some(then) if then.jobs != now.jobs => format!(
                    "now needs other actions for {}",
                    now.jobs
                        .iter()
                        .filter(|job| !then.jobs.contains(job))
                        .chain(then.jobs.iter().filter(|job| !now.jobs.contains(job)))
                        .map(|(job, _)| job)
                        .unique()
                        .join(", ")
                ),
                Some(then) if then.fingerprints != now.fingerprints => {
                    "has a Robot that has changed".into()
                }
                Some(_) => "has had its build changed".into(),
            };
            Some(format!("{} {how}", now.cluster))
        });
        gone.map(|then| format!("{} is no longer in the plan", then.cluster))
            .chain(changed)
            .collect()
    }
}
