//! The objects that scenes are made of, and fragments to merge into them.

use serde_json::{Value, json};
use unstuck_harness::objects::{self, Edit, ZONE, container, item, requirement};

/// Stands for the namespace of the scene.
pub const HERE: &str = "here";
/// The CSI driver of every [`volume`].
pub const DISKS: &str = "disk.example.com";

pub fn pod(name: &str, cpu: &str) -> Value {
    objects::pod(HERE, name, &[("cpu", cpu)])
}

/// A pod that ends by itself.
pub fn task(name: &str, cpu: &str) -> Value {
    pod(name, cpu).with(spec(json!({"restartPolicy": "Never"})))
}

pub fn spec(fields: Value) -> Value {
    json!({"spec": fields})
}

pub fn labels(labels: Value) -> Value {
    json!({"metadata": {"labels": labels}})
}

pub fn app(name: &str) -> Value {
    labels(json!({"app": name}))
}

pub fn zone(name: &str) -> Value {
    labels(json!({ZONE: name}))
}

/// Merges fields into a pod's first container.
pub fn with_container(mut pod: Value, fields: Value) -> Value {
    pod["spec"]["containers"][0].merge(fields);
    pod
}

pub fn init(name: &str, cpu: &str, more: Value) -> Value {
    spec(json!({"initContainers": [container(name, &[("cpu", cpu)]).with(more)]}))
}

pub fn avoiding(app: &str, key: &str) -> Value {
    let term = json!({"labelSelector": {"matchLabels": {"app": app}}, "topologyKey": key});
    let rule = json!({"requiredDuringSchedulingIgnoredDuringExecution": [term]});
    spec(json!({"affinity": {"podAntiAffinity": rule}}))
}

pub fn reference(object: &Value) -> Value {
    json!({
        "apiVersion": object["apiVersion"],
        "kind": object["kind"],
        "name": object["metadata"]["name"],
        "uid": object["metadata"]["uid"],
    })
}

pub fn owned_by(owner: &Value) -> Value {
    json!({"metadata": {"ownerReferences": [reference(owner)]}})
}

/// A workload that is named after `pod`, and makes pods like it with that name as label `app`.
pub fn workload(kind: &str, pod: Value) -> Value {
    let name = objects::name(&pod);
    let template = app(name).with(spec(pod["spec"].clone()));
    match kind {
        "Job" => item("batch/v1", kind, HERE, name).with(spec(json!({"template": template}))),
        _ => item("apps/v1", kind, HERE, name)
            .with(spec(json!({"selector": {"matchLabels": {"app": name}}, "template": template}))),
    }
}

/// A patch that starts a rollout.
pub fn revision() -> Value {
    spec(json!({"template": {"metadata": {"annotations": {"revision": "2"}}}}))
}

pub fn mounting(claims: &[&str]) -> Value {
    let volume = |name| json!({"name": name, "persistentVolumeClaim": {"claimName": name}});
    spec(json!({"volumes": claims.iter().map(volume).collect::<Value>()}))
}

pub fn claim(name: &str, class: &str, mode: &str) -> Value {
    item("v1", "PersistentVolumeClaim", HERE, name).with(spec(json!({
        "storageClassName": class,
        "accessModes": [mode],
        "resources": {"requests": {"storage": "1Gi"}},
    })))
}

/// A disk `pv-<name>`, and the claim `<name>` that is bound to it.
pub fn volume(name: &str, mode: &str, zone: Option<&str>) -> [Value; 2] {
    let (disk, bound) = (format!("pv-{name}"), json!({"status": {"phase": "Bound"}}));
    let mut volume = item("v1", "PersistentVolume", "", &disk).with(spec(json!({
        "accessModes": [mode],
        "capacity": {"storage": "1Gi"},
        "csi": {"driver": DISKS, "volumeHandle": disk},
    })));
    if let Some(zone) = zone {
        let term = json!({"matchExpressions": [requirement(ZONE, "In", &[zone])]});
        volume["spec"]["nodeAffinity"] = json!({"required": {"nodeSelectorTerms": [term]}});
    }
    let claim = claim(name, "", mode).with(json!({
        "metadata": {"annotations": {"pv.kubernetes.io/bind-completed": "yes"}},
        "spec": {"volumeName": disk},
    }));
    [volume.with(bound.clone()), claim.with(bound)]
}
