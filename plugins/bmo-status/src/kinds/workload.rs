//! What runs the operator and Ironic. Of env values and ConfigMaps, only the known settings are kept.

use std::collections::BTreeMap;
use std::ops::{Deref, DerefMut};

use k8s_openapi::api::apps::v1 as apps;
use k8s_openapi::api::core::v1 as core;
use serde::Deserialize;
use unstuck_core::objects::{Condition, Meta};
use unstuck_core::selector::Selector;
use unstuck_core::{Name, object, redact};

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

/// Whether a diagnosis reads the variable. Any other is noted, in case a message repeats it.
fn is_setting(name: &str, value: &str) -> bool {
    let is_read = SETTINGS.contains(&name);
    if !is_read && !value.trim().contains('\n') {
        redact::note_variable(name, value);
    }
    is_read
}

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
        let value = if is_setting(&name, &value) { value } else { String::new() };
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
        all.retain(|key, value| is_setting(key, value));
        Self(all)
    }
}
