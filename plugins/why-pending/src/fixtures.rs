//! Small clusters for unit tests, written as YAML fragments.

use unstuck_core::snapshot::Snapshot;

use crate::query::Query;
use crate::report::Report;
use crate::{analysis, kinds};

/// A node with 4 cpu, labelled with its name. `spec` is the inside of a YAML flow map.
pub fn node(name: &str, labels: &str, spec: &str) -> String {
    let status =
        "{allocatable: {cpu: 4, memory: 8Gi, pods: 110}, nodeInfo: {kubeletVersion: v1.34.3}}";
    format!(
        "kind: Node\nmetadata: {{name: {name}, labels: {{host: {name}, {labels}}}}}\nspec: {{{spec}}}\nstatus: {status}\n"
    )
}

/// A pod in `shop`, labelled `app` with its name up to the first dash. It runs if it is bound.
pub fn pod(name: &str, cpu: &str, spec: &str) -> String {
    let app = name.split('-').next().unwrap_or(name);
    let phase = if spec.contains("nodeName") { "Running" } else { "Pending" };
    let containers =
        format!("containers: [{{name: app, resources: {{requests: {{cpu: {cpu}}}}}}}]");
    format!(
        "kind: Pod\nmetadata: {{name: {name}, namespace: shop, labels: {{app: {app}}}}}\nspec: {{{containers}, {spec}}}\nstatus: {{phase: {phase}}}\n"
    )
}

/// A pod that is Ready on a node, and started on this day of a month.
pub fn ready(name: &str, cpu: &str, node: &str, day: u8, spec: &str) -> String {
    let status = format!(
        "phase: Running, startTime: '2026-01-{day:02}T00:00:00Z', conditions: [{{type: Ready, status: 'True'}}]"
    );
    pod(name, cpu, &format!("nodeName: {node}, {spec}")).replace("phase: Running", &status)
}

/// Adds fields to an object's metadata.
pub fn with_metadata(fields: &str, object: &str) -> String {
    object.replacen("metadata: {", &format!("metadata: {{{fields}, "), 1)
}

/// A Deployment with a Ready pod on each of the nodes.
pub fn deployed(name: &str, cpu: &str, nodes: &[&str], spec: &str) -> Vec<String> {
    let pods = nodes.iter().zip(1..).map(|(node, serial)| {
        owned("ReplicaSet", &ready(&format!("web-{serial}"), cpu, node, serial, spec))
    });
    let objects = workload("Deployment", nodes.len(), cpu, spec).into_iter().chain(pods);
    objects.map(|object| object.replace("web", name)).collect()
}

/// A Job with a Ready pod on each of the nodes. `spec` is the Job's own.
pub fn job(name: &str, cpu: &str, nodes: &[&str], spec: &str) -> Vec<String> {
    let owner = format!(
        "ownerReferences: [{{apiVersion: batch/v1, kind: Job, name: {name}, controller: true}}]"
    );
    let pods = nodes.iter().zip(1..).map(|(node, serial)| {
        with_metadata(
            &owner,
            &ready(&format!("{name}-{serial}"), cpu, node, serial, "restartPolicy: Never"),
        )
    });
    let rest = format!("apiVersion: batch/v1\nspec: {{parallelism: {}, {spec}}}", nodes.len());
    pods.chain([object("Job", name, &rest)]).collect()
}

/// A budget for the pods with this `app`, of which all `healthy` are Ready.
pub fn budget(app: &str, healthy: usize, allowed: usize) -> String {
    let status = format!(
        "currentHealthy: {healthy}, desiredHealthy: {}, disruptionsAllowed: {allowed}",
        healthy - allowed
    );
    let rest = format!("spec: {{selector: {{matchLabels: {{app: {app}}}}}}}\nstatus: {{{status}}}");
    object("PodDisruptionBudget", app, &rest)
}

pub fn object(kind: &str, name: &str, rest: &str) -> String {
    format!("kind: {kind}\nmetadata: {{name: {name}, namespace: shop}}\n{rest}\n")
}

pub fn cluster_object(kind: &str, name: &str, rest: &str) -> String {
    format!("kind: {kind}\nmetadata: {{name: {name}}}\n{rest}\n")
}

/// Gives an object a controller of this kind, named `web`.
pub fn owned(kind: &str, object: &str) -> String {
    let owner = format!("{{apiVersion: apps/v1, kind: {kind}, name: web, controller: true}}");
    object.replacen("metadata: {", &format!("metadata: {{ownerReferences: [{owner}], "), 1)
}

/// A workload named `web` whose template is as in [`pod`]. A Deployment comes with its ReplicaSet.
pub fn workload(kind: &str, replicas: usize, cpu: &str, spec: &str) -> Vec<String> {
    let containers =
        format!("containers: [{{name: app, resources: {{requests: {{cpu: {cpu}}}}}}}]");
    let template =
        format!("{{metadata: {{labels: {{app: web}}}}, spec: {{{containers}, {spec}}}}}");
    let rest = format!("apiVersion: apps/v1\nspec: {{replicas: {replicas}, template: {template}}}");
    let set = (kind == "Deployment").then(|| owned(kind, &object("ReplicaSet", "web", &rest)));
    [object(kind, "web", &rest)].into_iter().chain(set).collect()
}

/// `complete` says that the objects are the whole cluster.
pub fn snapshot(objects: &[String], complete: bool) -> Snapshot {
    unstuck_dump::from_text(&objects.join("---\n"), &kinds::ALL, complete).unwrap()
}

pub fn report(objects: &[String], complete: bool) -> Report {
    analysis::analyse(&snapshot(objects, complete), &Query::default()).unwrap().report
}
