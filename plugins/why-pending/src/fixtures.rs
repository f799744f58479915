//! Small clusters for unit tests, written as YAML fragments.

use unstuck_common::{dump, snapshot::Snapshot};

use crate::{analysis, kinds, query::Query, report::Report};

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
    dump::from_text(&objects.join("---\n"), kinds::ALL, complete).unwrap()
}

pub fn report(objects: &[String], complete: bool) -> Report {
    analysis::analyse(&snapshot(objects, complete), &Query::default()).unwrap().report
}
