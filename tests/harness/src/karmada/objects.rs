//! Builders for the JSON of Karmada's objects.

use serde_json::{Value, json};

use super::text;
use crate::objects::{Edit, item};

const LONG_AGO: &str = "2024-01-01T00:00:00Z";

/// A Ready member with this many free CPUs.
pub fn cluster(name: &str, cpus: u32) -> Value {
    let serves = |version, name, kind| json!({"groupVersion": version, "resources": [{"name": name, "kind": kind}]});
    item("cluster.karmada.io/v1alpha1", "Cluster", "", name).with(json!({
        "spec": {"syncMode": "Push"},
        "status": {
            "conditions": [{"type": "Ready", "status": "True"}],
            "apiEnablements": [
                serves("apps/v1", "deployments", "Deployment"),
                serves("rbac.authorization.k8s.io/v1", "clusterroles", "ClusterRole"),
            ],
            "resourceSummary": {"allocatable": {"cpu": cpus.to_string(), "pods": "1000"}},
        },
    }))
}

/// A reference to a workload, as rebalancers and bindings hold it.
pub fn workload(api_version: &str, kind: &str, namespace: &str, name: &str) -> Value {
    let mut workload = json!({"apiVersion": api_version, "kind": kind, "name": name});
    if !namespace.is_empty() {
        workload["namespace"] = json!(namespace);
    }
    workload
}

pub fn deployment(namespace: &str, name: &str) -> Value {
    workload("apps/v1", "Deployment", namespace, name)
}

/// The kind and the name that the binding of a workload has.
pub fn binding_of(workload: &Value) -> Value {
    let namespace = text(&workload["namespace"]);
    let kind = if namespace.is_empty() { "ClusterResourceBinding" } else { "ResourceBinding" };
    let name = format!("{}-{}", text(&workload["name"]).replace(':', "."), text(&workload["kind"]));
    item("work.karmada.io/v1alpha2", kind, namespace, &name.to_lowercase())
}

/// A binding that was scheduled long ago to `placed`, whose replicas ask for one CPU each.
pub fn binding(workload: &Value, placement: Value, placed: &[(&str, u32)]) -> Value {
    let targets = placed.iter().map(|(name, count)| match count {
        0 => json!({"name": name}),
        _ => json!({"name": name, "replicas": count}),
    });
    let mut binding = binding_of(workload).with(json!({
        "metadata": {"generation": 1, "labels": {"propagationpolicy.karmada.io/permanent-id": "1"}},
        "spec": {"resource": workload, "placement": placement, "clusters": targets.collect::<Value>()},
        "status": {
            "lastScheduledTime": LONG_AGO,
            "schedulerObservedGeneration": 1,
            "conditions": [{
                "type": "Scheduled",
                "status": "True",
                "reason": "Success",
                "message": "Binding has been scheduled successfully.",
                "lastTransitionTime": LONG_AGO,
            }],
        },
    }));
    let replicas: u32 = placed.iter().map(|(_, count)| count).sum();
    if replicas > 0 {
        let needs = json!({"resourceRequest": {"cpu": "1"}});
        binding.merge(json!({"spec": {"replicas": replicas, "replicaRequirements": needs}}));
    }
    binding
}

/// A placement that divides by static weights.
pub fn weighted(weights: &[(&str, u32)]) -> Value {
    let list = weights
        .iter()
        .map(|(name, weight)| json!({"targetCluster": {"clusterNames": [name]}, "weight": weight}));
    let names: Vec<_> = weights.iter().map(|(name, _)| *name).collect();
    divided(&names, json!({"staticWeightList": list.collect::<Value>()}))
}

/// A placement that divides by free room.
pub fn dynamic(clusters: &[&str]) -> Value {
    divided(clusters, json!({"dynamicWeight": "AvailableReplicas"}))
}

fn divided(clusters: &[&str], preference: Value) -> Value {
    json!({
        "clusterAffinity": {"clusterNames": clusters},
        "replicaScheduling": {
            "replicaSchedulingType": "Divided",
            "replicaDivisionPreference": "Weighted",
            "weightPreference": preference,
        },
    })
}

pub fn rebalancer(name: &str, workloads: &[Value], ttl: Option<i64>) -> Value {
    let mut rebalancer = item("apps.karmada.io/v1alpha1", "WorkloadRebalancer", "", name);
    rebalancer["spec"]["workloads"] = json!(workloads);
    if let Some(ttl) = ttl {
        rebalancer["spec"]["ttlSecondsAfterFinished"] = json!(ttl);
    }
    rebalancer
}
