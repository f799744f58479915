//! The objects of Cluster API, of its provider for Metal3, and of OpenShift, as their controllers leave them.

use anyhow::Result;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use rcgen::{CertificateParams, DnType, KeyPair};
use serde_json::{Value, json};

use super::objects::{condition, host, metal3};
use crate::objects::{Edit, item};
use crate::{Api, custom};

pub const PROVIDER: &str = "infrastructure.cluster.x-k8s.io";

/// Serves Cluster API's kinds at this version alone, and OpenShift's.
pub fn install(api: &Api, version: &str) -> Result<()> {
    for kind in ["Cluster", "Machine"] {
        custom::install(api, "cluster.x-k8s.io", version, kind)?;
    }
    for kind in ["Metal3Machine", "Metal3DataTemplate", "Metal3DataClaim", "Metal3Data"] {
        custom::install(api, PROVIDER, version, kind)?;
    }
    custom::install(api, "machine.openshift.io", "v1beta1", "Machine")?;
    custom::install_scoped(api, ("metal3.io", "v1alpha1", "Provisioning", "Cluster"))?;
    custom::install_scoped(api, ("config.openshift.io", "v1", "ClusterOperator", "Cluster"))
}

/// The Cluster `workload`, whose control plane is up.
pub fn cluster(namespace: &str) -> Value {
    let done = json!({"infrastructureProvisioned": true, "controlPlaneInitialized": true});
    item("cluster.x-k8s.io/v1beta2", "Cluster", namespace, "workload")
        .with(json!({"spec": {}, "status": {"initialization": done}}))
}

/// One of the MachineDeployment `workers`, with bootstrap data and no Node. Its Metal3Machine is `<name>-infra`.
pub fn machine(namespace: &str, name: &str) -> Value {
    item("cluster.x-k8s.io/v1beta2", "Machine", namespace, name).with(json!({
        "metadata": {"labels": {"cluster.x-k8s.io/deployment-name": "workers"}},
        "spec": {
            "clusterName": "workload",
            "bootstrap": {"configRef": {"kind": "KubeadmConfig", "name": name}, "dataSecretName": name},
            "infrastructureRef": {"kind": "Metal3Machine", "name": format!("{name}-infra")},
        },
        "status": {"phase": "Provisioning"},
    }))
}

pub fn of_provider(kind: &str, namespace: &str, name: &str) -> Value {
    item(&format!("{PROVIDER}/v1beta2"), kind, namespace, name).with(json!({"spec": {}}))
}

/// What to merge into a Metal3Machine, or a Machine of OpenShift, that has been given a host.
pub fn given(namespace: &str, host: &str) -> Value {
    json!({"metadata": {"annotations": {"metal3.io/BareMetalHost": format!("{namespace}/{host}")}}})
}

/// What to merge into a Machine that has a Node.
pub fn joined() -> Value {
    json!({"status": {"phase": "Running", "nodeRef": {"name": "worker-0"}}})
}

pub fn taken_host(
    namespace: &str,
    name: &str,
    state: &str,
    (kind, consumer): (&str, &str),
) -> Value {
    let consumer = json!({"kind": kind, "namespace": namespace, "name": consumer});
    host(namespace, name, state).with(json!({"spec": {"consumerRef": consumer}}))
}

pub fn openshift_machine(namespace: &str, name: &str) -> Value {
    item("machine.openshift.io/v1beta1", "Machine", namespace, name).with(json!({
        "spec": {"providerSpec": {"value": {"kind": "BareMetalMachineProviderSpec"}}},
        "status": {"phase": "Provisioning"},
    }))
}

pub fn provisioning() -> Value {
    metal3("Provisioning", "", "provisioning-configuration")
        .with(json!({"spec": {"provisioningNetwork": "Managed"}}))
}

/// The ClusterOperator `baremetal`, which is degraded if there is a reason.
pub fn cluster_operator(reason: &str, message: &str) -> Value {
    let degraded =
        condition("Degraded", if reason.is_empty() { "False" } else { "True" }, reason, message);
    item("config.openshift.io/v1", "ClusterOperator", "", "baremetal")
        .with(json!({"status": {"conditions": [condition("Available", "True", "", ""), degraded]}}))
}

/// The first request of a kubelet that wants to be this node.
pub fn certificate_request(name: &str, node: &str) -> Result<Value> {
    let mut params = CertificateParams::default();
    params.distinguished_name.push(DnType::OrganizationName, "system:nodes");
    params.distinguished_name.push(DnType::CommonName, format!("system:node:{node}"));
    let request = params.serialize_request(&KeyPair::generate()?)?.pem()?;
    Ok(item("certificates.k8s.io/v1", "CertificateSigningRequest", "", name).with(json!({"spec": {
        "request": STANDARD.encode(request),
        "signerName": "kubernetes.io/kube-apiserver-client-kubelet",
        "usages": ["digital signature", "client auth"],
    }})))
}
