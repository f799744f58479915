//! What runs the operator and Ironic. Of env values and ConfigMaps, only the known settings are kept.

use std::{
    collections::BTreeMap,
    ops::{Deref, DerefMut},
};

use jiff::Timestamp;
use k8s_openapi::{
    api::{apps::v1 as apps, coordination::v1 as coordination, core::v1 as core},
    apimachinery::pkg::util::intstr::IntOrString,
};
use serde::Deserialize;
use unstuck_common::{
    Name, object,
    objects::{Condition, Meta},
    selector::{Labels, Selector},
    snapshot::Kind,
};

use super::dated;

/// The variables that a diagnosis reads. None of them holds a secret.
pub const SETTINGS: &[&str] = &[
    "IRONIC_ENDPOINT",
    "IRONIC_NAME",
    "IRONIC_NAMESPACE",
    "POD_NAMESPACE",
    "WATCH_NAMESPACE",
    "METAL3_AUTH_ROOT_DIR",
    "IRONIC_CACERT_FILE",
    "IRONIC_CLIENT_CERT_FILE",
    "IRONIC_CLIENT_PRIVATE_KEY_FILE",
    "IRONIC_INSECURE",
    "PROVISIONING_LIMIT",
    "PROVISIONING_IP",
    "IRONIC_IP",
    "LISTEN_ALL_INTERFACES",
];

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct Workload {
    pub metadata: Meta,
    pub spec: WorkloadSpec,
    pub status: WorkloadStatus,
}

macro_rules! workload {
    ($name:ident) => {
        #[derive(Deserialize)]
        pub struct $name(Workload);

        object!($name, apps::$name);

        impl Deref for $name {
            type Target = Workload;

            fn deref(&self) -> &Workload {
                &self.0
            }
        }

        impl DerefMut for $name {
            fn deref_mut(&mut self) -> &mut Workload {
                &mut self.0
            }
        }
    };
}

workload!(Deployment);
workload!(DaemonSet);

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct WorkloadSpec {
    pub replicas: Option<i32>,
    pub selector: Option<Selector>,
    pub template: Template,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct WorkloadStatus {
    pub ready_replicas: i32,
    pub available_replicas: i32,
    pub number_ready: i32,
    pub conditions: Vec<Condition>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct Template {
    pub metadata: Meta,
    pub spec: PodSpec,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct PodSpec {
    pub containers: Vec<Container>,
    pub volumes: Vec<Volume>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Container {
    pub name: Name,
    pub image: String,
    pub command: Vec<String>,
    pub args: Vec<String>,
    pub env: Vec<Variable>,
    pub env_from: Vec<VariableSet>,
    pub volume_mounts: Vec<Mount>,
    pub ports: Vec<ContainerPort>,
}

#[derive(Clone, Deserialize)]
#[serde(from = "WireVariable")]
pub struct Variable {
    pub name: Name,
    pub value: String,
    pub from: Option<ValueSource>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct WireVariable {
    name: Name,
    value: String,
    value_from: Option<ValueSource>,
}

impl From<WireVariable> for Variable {
    fn from(WireVariable { name, value, value_from }: WireVariable) -> Self {
        let value = if SETTINGS.contains(&name.as_str()) { value } else { String::new() };
        Self { name, value, from: value_from }
    }
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ValueSource {
    pub config_map_key_ref: Option<Source>,
    pub secret_key_ref: Option<Source>,
    pub field_ref: Option<FieldRef>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct FieldRef {
    pub field_path: Name,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct VariableSet {
    pub prefix: Name,
    pub config_map_ref: Option<Source>,
    pub secret_ref: Option<Source>,
}

/// A Secret or ConfigMap that a pod refers to, for one key, for variables or for files.
#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct Source {
    #[serde(alias = "secretName")]
    pub name: Name,
    pub key: Name,
    pub items: Vec<KeyToPath>,
    pub optional: bool,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct KeyToPath {
    pub key: Name,
    pub path: Name,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Mount {
    pub name: Name,
    pub mount_path: String,
    pub sub_path: String,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ContainerPort {
    pub name: Name,
    pub container_port: u16,
}

/// Also one of the sources of a projected volume.
#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Volume {
    pub name: Name,
    pub secret: Option<Source>,
    pub config_map: Option<Source>,
    pub projected: Option<Projection>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct Projection {
    pub sources: Vec<Volume>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Pod {
    pub metadata: Meta,
    pub status: PodStatus,
}

dated!(Pod => Kind::of::<Self, core::Pod>(), |pod| {
    let changes = pod.status.conditions.iter().map(|condition| condition.last_transition_time);
    changes.chain(pod.containers().map(ContainerStatus::started)).flatten().max()
});

impl Pod {
    /// Init containers first.
    pub fn containers(&self) -> impl Iterator<Item = &ContainerStatus> {
        self.status.init_container_statuses.iter().chain(&self.status.container_statuses)
    }

    pub fn container(&self, name: &str) -> Option<&ContainerStatus> {
        self.containers().find(|container| container.name == name)
    }

    pub fn condition(&self, r#type: &str) -> Option<&Condition> {
        Condition::find(&self.status.conditions, r#type)
    }

    pub fn is_ready(&self) -> bool {
        self.condition("Ready").is_some_and(Condition::is_true) && !self.metadata.is_terminating()
    }

    pub fn is_running(&self) -> bool {
        self.status.phase == "Running"
    }

    /// The first sign of its life.
    pub fn began(&self) -> Option<Timestamp> {
        let changes = self.status.conditions.iter().map(|condition| condition.last_transition_time);
        changes.chain([self.metadata.created, self.status.start_time]).flatten().min()
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PodStatus {
    pub phase: Name,
    #[serde(rename = "podIP")]
    pub pod_ip: Name,
    #[serde(rename = "hostIP")]
    pub host_ip: Name,
    start_time: Option<Timestamp>,
    conditions: Vec<Condition>,
    container_statuses: Vec<ContainerStatus>,
    init_container_statuses: Vec<ContainerStatus>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ContainerStatus {
    pub name: Name,
    pub ready: bool,
    pub restart_count: u32,
    pub state: ContainerState,
    pub last_state: ContainerState,
}

impl ContainerStatus {
    pub fn started(&self) -> Option<Timestamp> {
        self.state.running.as_ref()?.started_at
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ContainerState {
    pub running: Option<StateDetail>,
    pub waiting: Option<StateDetail>,
    pub terminated: Option<StateDetail>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct StateDetail {
    pub reason: Name,
    pub message: String,
    pub exit_code: i32,
    started_at: Option<Timestamp>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ConfigMap {
    pub metadata: Meta,
    pub data: Settings,
}

object!(ConfigMap, core::ConfigMap);

#[derive(Default, Deserialize)]
#[serde(from = "BTreeMap<Name, String>")]
pub struct Settings(pub BTreeMap<Name, String>);

impl From<BTreeMap<Name, String>> for Settings {
    fn from(mut all: BTreeMap<Name, String>) -> Self {
        all.retain(|key, _| SETTINGS.contains(&key.as_str()));
        Self(all)
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Service {
    pub metadata: Meta,
    pub spec: ServiceSpec,
}

object!(Service, core::Service);

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ServiceSpec {
    pub selector: Labels,
    pub ports: Vec<ServicePort>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ServicePort {
    pub port: u16,
    pub target_port: Option<IntOrString>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Lease {
    pub metadata: Meta,
    pub spec: LeaseSpec,
}

dated!(Lease => Kind::of::<Self, coordination::Lease>(), |lease| lease.spec.renew_time);

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct LeaseSpec {
    pub holder_identity: String,
    pub lease_duration_seconds: u32,
    pub renew_time: Option<Timestamp>,
}
