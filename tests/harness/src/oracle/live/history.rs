//! What happened to the pods between two moments, from every event that the API server has of them.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result};
use serde_json::Value;

use crate::Api;
use crate::objects::{condition, name};
use crate::oracle::staging::terminating;

const PODS: &str = "/api/v1/pods";
const JOBS: &str = "/apis/batch/v1/jobs";

/// The first of the two moments.
pub struct Start {
    version: String,
    /// By uid.
    pods: BTreeMap<String, Value>,
    budgets: Vec<Value>,
    failed_jobs: BTreeSet<String>,
}

#[derive(Debug, Default)]
pub struct History {
    /// The pods that had a node at the start, and have been stopped since, as they were then.
    pub stopped: Vec<Value>,
    /// By the label `app`.
    pub ready: BTreeMap<String, Ready>,
    /// The budgets that lost more healthy pods at once than they allowed.
    pub exceeded: BTreeSet<String>,
    pub failed_jobs: BTreeSet<String>,
}

/// Counts of a workload's ready pods.
#[derive(Clone, Copy, Debug)]
pub struct Ready {
    pub before: usize,
    pub fewest: usize,
    pub after: usize,
}

impl Start {
    pub(super) fn now(api: &Api) -> Result<Self> {
        let list = api.get(PODS)?;
        let pods = list["items"].as_array().into_iter().flatten();
        Ok(Self {
            version: list["metadata"]["resourceVersion"].as_str().context("no version")?.into(),
            pods: pods.map(|pod| (uid(pod), pod.clone())).collect(),
            budgets: api.list("/apis/policy/v1/poddisruptionbudgets")?,
            failed_jobs: failed_jobs(api)?,
        })
    }

    /// Replays the events up to the creation of the pod `last`.
    pub(super) fn until(&self, last: &Value, api: &Api) -> Result<History> {
        let (mut pods, mut history) = (self.pods.clone(), History::default());
        for app in self.pods.values().filter_map(app) {
            let before = healthy(&self.pods, |pod| self::app(pod) == Some(app));
            history.ready.insert(app.into(), Ready { before, fewest: before, after: before });
        }
        for mut event in api.events_since(PODS, &self.version)? {
            let pod = event["object"].take();
            if uid(&pod) == uid(last) {
                let was_running =
                    |pod: &&Value| pod["spec"]["nodeName"].is_string() && !terminating(pod);
                let is_stopped = |pod: &&Value| pods.get(&uid(pod)).is_none_or(terminating);
                history.stopped =
                    self.pods.values().filter(was_running).filter(is_stopped).cloned().collect();
                history.failed_jobs = &failed_jobs(api)? - &self.failed_jobs;
                return Ok(history);
            }
            match event["type"].as_str() {
                Some("DELETED") => pods.remove(&uid(&pod)),
                _ => pods.insert(uid(&pod), pod),
            };
            for (name, ready) in &mut history.ready {
                ready.after = healthy(&pods, |pod| app(pod) == Some(name));
                ready.fewest = ready.fewest.min(ready.after);
            }
            let exceeded = self.budgets.iter().filter(|budget| {
                let allowed = budget["status"]["disruptionsAllowed"].as_u64().unwrap_or(0) as usize;
                let [before, now] =
                    [&self.pods, &pods].map(|pods| healthy(pods, |pod| covers(budget, pod)));
                now + allowed < before
            });
            history.exceeded.extend(exceeded.map(|budget| name(budget).to_owned()));
        }
        anyhow::bail!("the watch of pods ended early")
    }
}

fn uid(object: &Value) -> String {
    object["metadata"]["uid"].as_str().unwrap_or_default().into()
}

fn app(pod: &Value) -> Option<&str> {
    pod["metadata"]["labels"]["app"].as_str()
}

fn healthy(pods: &BTreeMap<String, Value>, picks: impl Fn(&Value) -> bool) -> usize {
    let is_ready = |pod: &Value| condition(pod, "Ready").is_some_and(|it| it["status"] == "True");
    pods.values().filter(|pod| picks(pod) && is_ready(pod) && !terminating(pod)).count()
}

/// The generated budgets select by `app`.
fn covers(budget: &Value, pod: &Value) -> bool {
    budget["metadata"]["namespace"] == pod["metadata"]["namespace"]
        && budget["spec"]["selector"]["matchLabels"]["app"].as_str() == app(pod)
}

pub(super) fn has_failed(job: &Value) -> bool {
    condition(job, "FailureTarget").or(condition(job, "Failed")).is_some()
}

fn failed_jobs(api: &Api) -> Result<BTreeSet<String>> {
    Ok(api.list(JOBS)?.iter().filter(|job| has_failed(job)).map(|job| name(job).into()).collect())
}
