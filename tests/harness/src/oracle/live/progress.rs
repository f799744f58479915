//! Reads from statuses how far the scheduler and the controllers have come.

use anyhow::Result;
use serde_json::Value;

use super::history::has_failed;
use crate::Api;
use crate::objects::{collection, condition, item};
use crate::oracle::staging::terminating;

pub(super) fn is_judged(pod: &Value) -> bool {
    condition(pod, "PodScheduled").is_some()
}

fn count(object: &Value, field: &str) -> u64 {
    object["status"][field].as_u64().unwrap_or(0)
}

fn is_observed(object: &Value) -> bool {
    object["status"]["observedGeneration"] == object["metadata"]["generation"]
}

/// The status fields that count a workload's pods: all of them, the ready and the updated.
fn counters(workload: &Value) -> [&'static str; 3] {
    match workload["kind"].as_str() {
        Some("DaemonSet") => ["currentNumberScheduled", "numberReady", "updatedNumberScheduled"],
        _ => ["replicas", "readyReplicas", "updatedReplicas"],
    }
}

fn desired(workload: &Value) -> u64 {
    workload["spec"]["replicas"].as_u64().unwrap_or(count(workload, "desiredNumberScheduled"))
}

/// Whether a pod has a node, or a workload has only pods that are ready and up to date.
pub(super) fn is_done(subject: &Value) -> bool {
    match subject["kind"].as_str() {
        Some("Pod") => subject["spec"]["nodeName"].is_string(),
        _ => {
            is_observed(subject)
                && counters(subject).iter().all(|field| count(subject, field) == desired(subject))
        }
    }
}

/// The versions of a namespace's objects, if every pod runs or has been refused, and every status
/// agrees with those pods.
pub(super) fn at_rest(api: &Api, namespace: &str) -> Result<Option<Vec<Value>>> {
    let list = |version, kind| api.list(&collection(&item(version, kind, namespace, "")));
    let pods = list("v1", "Pod")?;
    let runs = |pod: &Value| pod["status"]["phase"] == "Running";
    let is_refused = |pod: &Value| {
        condition(pod, "PodScheduled").is_some_and(|verdict| verdict["status"] == "False")
            && pod["status"]["nominatedNodeName"].is_null()
    };
    if pods.iter().any(|pod| terminating(pod) || !(runs(pod) || is_refused(pod))) {
        return Ok(None);
    }
    let selected = |object: &Value| -> Vec<&Value> {
        let wanted = object["spec"]["selector"]["matchLabels"].as_object();
        let has =
            |pod: &Value, (key, value): (&String, &Value)| pod["metadata"]["labels"][key] == *value;
        pods.iter().filter(|pod| wanted.into_iter().flatten().all(|l| has(pod, l))).collect()
    };
    let running = |pods: &[&Value]| pods.iter().filter(|pod| runs(pod)).count() as u64;
    let has_caught_up = |object: &Value| {
        let (own, [all, ready, _]) = (selected(object), counters(object));
        let (existing, running) = (own.len() as u64, running(&own));
        let is_counted = is_observed(object) && count(object, ready) == running;
        match object["kind"].as_str() {
            Some("PodDisruptionBudget") => {
                is_observed(object) && count(object, "currentHealthy") == running
            }
            Some("ResourceQuota") => {
                object["status"]["used"]["pods"] == pods.len().to_string().as_str()
            }
            Some("Job") if has_failed(object) => existing == 0,
            Some("Job") => {
                object["spec"]["parallelism"] == existing && count(object, "ready") == running
            }
            Some("ReplicaSet") => {
                let is_refused = condition(object, "ReplicaFailure").is_some();
                is_counted && (existing == desired(object) || is_refused)
            }
            Some("DaemonSet") => {
                is_counted && existing >= desired(object) && (is_done(object) || running < existing)
            }
            _ => {
                let is_held = running < existing || condition(object, "ReplicaFailure").is_some();
                is_counted && count(object, all) == existing && (is_done(object) || is_held)
            }
        }
    };
    let mut others = [
        list("policy/v1", "PodDisruptionBudget")?,
        list("v1", "ResourceQuota")?,
        list("batch/v1", "Job")?,
    ]
    .concat();
    for kind in ["Deployment", "ReplicaSet", "StatefulSet", "DaemonSet"] {
        others.extend(list("apps/v1", kind)?);
    }
    let versions = pods.iter().chain(&others).map(|it| it["metadata"]["resourceVersion"].clone());
    Ok(others.iter().all(has_caught_up).then(|| versions.collect()))
}
