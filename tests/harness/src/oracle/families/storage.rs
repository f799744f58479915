//! Builders that the volume families share.

use serde_json::{Value, json};

use crate::objects::{Edit, item};
use crate::oracle::NAMESPACE;
use crate::oracle::scenario::Scenario;

pub(super) const API: &str = "storage.k8s.io/v1";
pub(super) const DRIVER: &str = "disk.csi.example.com";
pub(super) const NO_PROVISIONER: &str = "kubernetes.io/no-provisioner";
pub(super) const DELAYED: &str = "WaitForFirstConsumer";
pub(super) const SELECTED_NODE: &str = "volume.kubernetes.io/selected-node";
pub(super) const BETA_CLASS: &str = "volume.beta.kubernetes.io/storage-class";

pub(super) fn class(name: &str, provisioner: &str, mode: &str) -> Value {
    item(API, "StorageClass", "", name)
        .with(json!({"provisioner": provisioner, "volumeBindingMode": mode}))
}

/// An unbound ReadWriteOnce claim.
pub(super) fn claim(name: &str, class: &str, size: &str) -> Value {
    item("v1", "PersistentVolumeClaim", NAMESPACE, name).with(json!({"spec": {
        "storageClassName": class,
        "accessModes": ["ReadWriteOnce"],
        "resources": {"requests": {"storage": size}},
    }}))
}

/// An available ReadWriteOnce volume. `source` is such as [`csi`] gives.
pub(super) fn volume(name: &str, class: &str, size: &str, source: Value) -> Value {
    let spec = json!({
        "storageClassName": class,
        "capacity": {"storage": size},
        "accessModes": ["ReadWriteOnce"],
    });
    item("v1", "PersistentVolume", "", name)
        .with(json!({"spec": spec.with(source), "status": {"phase": "Available"}}))
}

pub(super) fn csi(driver: &str, handle: &str) -> Value {
    json!({"csi": {"driver": driver, "volumeHandle": handle}})
}

/// A claim and the volume `pv-<name>` that it is bound to.
pub(super) struct Bound {
    pub(super) claim: Value,
    pub(super) volume: Value,
}

impl Bound {
    pub(super) fn new(name: &str) -> Self {
        Self::with_source(name, csi(DRIVER, &format!("pv-{name}")))
    }

    pub(super) fn with_source(name: &str, source: Value) -> Self {
        let volume_name = format!("pv-{name}");
        let claim = claim(name, "fast", "10Gi").with(json!({
            "metadata": {"annotations": {"pv.kubernetes.io/bind-completed": "yes"}},
            "spec": {"volumeName": volume_name},
            "status": {"phase": "Bound"},
        }));
        let volume = volume(&volume_name, "fast", "10Gi", source).with(json!({
            "spec": {"claimRef": {"namespace": NAMESPACE, "name": name}},
            "status": {"phase": "Bound"},
        }));
        Self { claim, volume }
    }

    pub(super) fn access(mut self, mode: &str) -> Self {
        self.claim["spec"]["accessModes"] = json!([mode]);
        self.volume["spec"]["accessModes"] = json!([mode]);
        self
    }

    pub(super) fn add_to(self, s: &mut Scenario) {
        s.others.extend([self.claim, self.volume]);
    }
}

/// Ties a volume to the nodes whose labels meet a requirement.
pub(super) fn pin(volume: &mut Value, requirement: Value) {
    volume["spec"]["nodeAffinity"] =
        json!({"required": {"nodeSelectorTerms": [{"matchExpressions": [requirement]}]}});
}

pub(super) fn mount(pod: &mut Value, claim: &str) {
    pod["spec"]["volumes"]
        .push(json!({"name": claim, "persistentVolumeClaim": {"claimName": claim}}));
}

/// A node's CSI drivers, each with the number of volumes that it can attach, if it has a limit.
pub(super) fn csi_node(node: &str, limits: &[(&str, Option<usize>)]) -> Value {
    let driver = |(driver, limit): &(&str, Option<usize>)| {
        let allocatable = limit.map(|count| json!({"count": count}));
        json!({"name": driver, "nodeID": node, "allocatable": allocatable})
    };
    let drivers: Value = limits.iter().map(driver).collect();
    item(API, "CSINode", "", node).with(json!({"spec": {"drivers": drivers}}))
}
