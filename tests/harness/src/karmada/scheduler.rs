//! Karmada's scheduler before v1.16, as far as a fresh reschedule goes.
//!
//! It knows affinity by name and by `matchLabels`, affinity groups, and Duplicated, static and
//! dynamic division, with room counted in whole CPUs. It knows no taints or spread constraints.

use std::cmp::Reverse;

use anyhow::Result;
use serde_json::{Value, json};

use super::{Behavior, clock, items, put_status, set_condition, text};
use crate::Api;
use crate::objects::{location, name};

/// The reason and the message of `Scheduled=False`.
type Failure = (&'static str, String);

/// The binding as one pass leaves it. `now` is the scheduler's own time.
pub fn pass(binding: &Value, clusters: &[Value], now: i64) -> Value {
    let (mut new, now) = (binding.clone(), clock::stamp(now));
    let last = text(&binding["status"]["lastScheduledTime"]);
    if !last.is_empty() && text(&binding["spec"]["rescheduleTriggeredAt"]) <= last {
        new["status"]["schedulerObservedGeneration"] = binding["metadata"]["generation"].clone();
        return new;
    }
    let outcome = place(binding, clusters);
    let (status, reason, message) = match &outcome {
        Ok((targets, term)) => {
            new["spec"]["clusters"] = json!(targets);
            new["status"]["lastScheduledTime"] = json!(now);
            if let Some(term) = term {
                new["status"]["schedulerObservingAffinityName"] = json!(term);
            }
            ("True", "Success", "Binding has been scheduled successfully.")
        }
        Err((reason, message)) => ("False", *reason, message.as_str()),
    };
    if let Some(spec) = new["spec"].as_object_mut().filter(|_| reason == "NoClusterFit") {
        spec.remove("clusters");
    }
    let generation = binding["metadata"]["generation"].as_i64().unwrap_or_default()
        + i64::from(new["spec"] != binding["spec"]);
    new["metadata"]["generation"] = json!(generation);
    if outcome.is_ok() {
        new["status"]["schedulerObservedGeneration"] = json!(generation);
    }
    let scheduled =
        json!({"type": "Scheduled", "status": status, "reason": reason, "message": message});
    set_condition(&mut new, scheduled, &now);
    new
}

/// Writes the spec and then the status, so that a client can see the one without the other.
pub(super) fn serve(
    api: &Api,
    binding: &Value,
    clusters: &[Value],
    behavior: Behavior,
) -> Result<()> {
    if binding["status"]["schedulerObservedGeneration"] == binding["metadata"]["generation"]
        || binding["spec"]["suspension"]["scheduling"] == true
    {
        return Ok(());
    }
    let now = clock::now() + behavior.scheduler_skew;
    let mut new = pass(binding, clusters, now);
    if behavior.second_pass && new["spec"] != binding["spec"] {
        // The scheduler's cache has its new placement, and not yet its new status.
        new["status"] = binding["status"].clone();
        let written = api.call("PUT", &location(binding), Some(&new))?;
        return serve(api, &written, clusters, Behavior { second_pass: false, ..behavior });
    }
    if new["spec"] != binding["spec"] {
        new["metadata"] = api.call("PUT", &location(binding), Some(&new))?["metadata"].take();
    }
    if new["status"] != binding["status"] {
        put_status(api, &new)?;
    }
    Ok(())
}

/// Tries the affinity groups from the stored one on, and reports the first failure.
fn place<'b>(
    binding: &'b Value,
    clusters: &[Value],
) -> Result<(Vec<Value>, Option<&'b str>), Failure> {
    let placement = &binding["spec"]["placement"];
    let terms = items(&placement["clusterAffinities"]);
    let stored = &binding["status"]["schedulerObservingAffinityName"];
    let start = terms.iter().position(|term| term["affinityName"] == *stored).unwrap_or(0);
    let attempt = |term: &'b Value| {
        Ok((divide(&binding["spec"], clusters, term)?, term["affinityName"].as_str()))
    };
    let first = attempt(terms.get(start).unwrap_or(&placement["clusterAffinity"]));
    first.or_else(|failure| {
        terms.iter().skip(start + 1).map(attempt).find_map(Result::ok).ok_or(failure)
    })
}

fn matches(affinity: &Value, cluster: &Value) -> bool {
    let (names, own) = (items(&affinity["clusterNames"]), &cluster["metadata"]);
    let mut labels = affinity["labelSelector"]["matchLabels"].as_object().into_iter().flatten();
    (names.is_empty() || names.contains(&own["name"]))
        && !items(&affinity["exclude"]).contains(&own["name"])
        && labels.all(|(key, value)| own["labels"][key] == *value)
}

fn divide(spec: &Value, clusters: &[Value], affinity: &Value) -> Result<Vec<Value>, Failure> {
    let passing: Vec<_> = clusters.iter().filter(|cluster| matches(affinity, cluster)).collect();
    if passing.is_empty() {
        let (all, why) =
            (clusters.len(), "did not match the placement cluster affinity constraint");
        let message = format!("0/{all} clusters are available: {all} cluster(s) {why}.");
        return Err(("NoClusterFit", message));
    }
    let (rules, wanted) = (&spec["placement"]["replicaScheduling"], number(&spec["replicas"]));
    let target = |cluster, count| match count {
        0 => json!({"name": name(cluster)}),
        _ => json!({"name": name(cluster), "replicas": count}),
    };
    if wanted == 0 || rules["replicaSchedulingType"] != "Divided" {
        return Ok(passing.into_iter().map(|cluster| target(cluster, wanted)).collect());
    }
    let is_dynamic = rules["weightPreference"]["dynamicWeight"].is_string();
    let weight = |cluster| match items(&rules["weightPreference"]["staticWeightList"]) {
        _ if is_dynamic => capacity(spec, cluster),
        [] => 1,
        list => {
            let own = list.iter().filter(|entry| matches(&entry["targetCluster"], cluster));
            own.map(|entry| number(&entry["weight"])).max().unwrap_or(0)
        }
    };
    let mut weighted: Vec<_> = passing.into_iter().map(|one| (one, weight(one))).collect();
    weighted.sort_by_key(|(_, weight)| Reverse(*weight));
    let total: i64 = weighted.iter().map(|(_, weight)| weight).sum();
    if is_dynamic && total < wanted {
        let why = format!("Clusters available replicas {total} are not enough to schedule.");
        let message = format!("failed to assign replicas: failed to do fresh scale: {why}");
        return Err(("SchedulerError", message));
    }
    let floor = |weight: i64| wanted * weight / total.max(1);
    let rest = wanted - weighted.iter().map(|(_, weight)| floor(*weight)).sum::<i64>();
    let counts = weighted
        .into_iter()
        .zip(0..)
        .map(|((cluster, weight), rank)| (cluster, floor(weight) + i64::from(rank < rest)));
    Ok(counts.filter(|(_, count)| *count > 0).map(|(one, count)| target(one, count)).collect())
}

/// The replicas that fit in a cluster, with those that it holds.
fn capacity(spec: &Value, cluster: &Value) -> i64 {
    let summary = &cluster["status"]["resourceSummary"];
    let free = number(&summary["allocatable"]["cpu"]) - number(&summary["allocated"]["cpu"]);
    let request = number(&spec["replicaRequirements"]["resourceRequest"]["cpu"]).max(1);
    let held = items(&spec["clusters"]).iter().find(|target| target["name"] == name(cluster));
    free.max(0) / request + held.map_or(0, |target| number(&target["replicas"]))
}

fn number(value: &Value) -> i64 {
    value.as_i64().or_else(|| text(value).parse().ok()).unwrap_or(0)
}
