//! The parts of a pod's spec that decide where it can run and what it depends on.

use std::borrow::Cow;
use std::fmt;

use serde::{Deserialize, Deserializer};
use unstuck_core::objects::{Host, Requirements, ResourceList, Taint, Toleration, hosts};
use unstuck_core::selector::Labels;
use unstuck_core::{Name, redact};

use super::{Affinity, Image, SpreadConstraint, Volumes};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PodSpec {
    pub node_name: Name,
    pub containers: Vec<Container>,
    pub init_containers: Vec<Container>,
    /// Pod-level requests and limits.
    pub resources: Requirements,
    pub overhead: ResourceList,
    pub runtime_class_name: Name,
    pub node_selector: Labels,
    pub affinity: Affinity,
    pub tolerations: Vec<Toleration>,
    pub topology_spread_constraints: Vec<SpreadConstraint>,
    pub volumes: Volumes,
    pub priority: i32,
    pub priority_class_name: Name,
    pub preemption_policy: Name,
    pub scheduler_name: Name,
    pub scheduling_gates: Vec<Named>,
    pub resource_claims: Vec<ClaimReference>,
    pub restart_policy: Name,
    pub active_deadline_seconds: Option<i64>,
    pub host_network: bool,
    pub host_users: Option<bool>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default)]
pub struct Named {
    pub name: Name,
}

/// A pod's claim on devices, by the name of a ResourceClaim or of its template.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ClaimReference {
    pub name: Name,
    pub resource_claim_name: Name,
    pub resource_claim_template_name: Name,
}

impl PodSpec {
    /// Whether the pod ends by itself, as a Job's or a build agent's does.
    pub fn runs_to_completion(&self) -> bool {
        matches!(self.restart_policy.as_str(), "Never" | "OnFailure")
    }

    /// The containers and sidecars, which run for the pod's whole life.
    pub fn running_containers(&self) -> impl Iterator<Item = &Container> {
        self.containers.iter().chain(self.init_containers.iter().filter(|init| init.sidecar))
    }

    /// Its containers, and then its init containers.
    pub fn all_containers(&self) -> impl Iterator<Item = &Container> {
        self.containers.iter().chain(&self.init_containers)
    }

    pub fn tolerates(&self, taint: &Taint) -> bool {
        self.tolerations.iter().any(|toleration| toleration.tolerates(taint))
    }

    pub fn uses_default_scheduler(&self) -> bool {
        matches!(self.scheduler_name.as_str(), "" | "default-scheduler")
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Container {
    pub name: Name,
    pub image: Image,
    pub resources: Requirements,
    /// For an init container: whether it keeps running beside the others.
    pub sidecar: bool,
    pub host_ports: Vec<HostPort>,
    /// The hosts that its env, command and arguments name.
    pub hosts: Vec<Host>,
    /// The ConfigMaps that its env comes from.
    pub config: Vec<ConfigReference>,
    /// The volumes that it can write to.
    pub mounts: Vec<Name>,
    /// Whether a rule of its restart policy restarts the whole pod.
    pub restarts_all: bool,
    pub has_bind_mount_options: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum ConfigReference {
    /// One entry, under the name of a variable.
    Key { map: Name, key: Name, variable: Name },
    /// Every entry, under its key with a prefix.
    All { map: Name, prefix: Name },
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct WireContainer<'a> {
    name: Name,
    resources: Requirements,
    image: Image,
    restart_policy: Name,
    restart_policy_rules: Vec<RestartRule>,
    ports: Vec<HostPort>,
    #[serde(borrow)]
    env: Vec<EnvVar<'a>>,
    env_from: Vec<EnvSource>,
    volume_mounts: Vec<Mount>,
    #[serde(borrow)]
    command: Vec<Text<'a>>,
    #[serde(borrow)]
    args: Vec<Text<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct EnvVar<'a> {
    #[serde(borrow)]
    name: Cow<'a, str>,
    #[serde(borrow)]
    value: Cow<'a, str>,
    value_from: ValueSource,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ValueSource {
    config_map_key_ref: Option<KeySelector>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct KeySelector {
    name: Name,
    key: Name,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct EnvSource {
    prefix: Name,
    config_map_ref: Option<Named>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Mount {
    name: Name,
    read_only: bool,
    bind_mount_options: Vec<Name>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct RestartRule {
    action: Name,
}

/// A string that is only looked at, and so not copied.
#[derive(Deserialize)]
#[serde(transparent)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

impl AsRef<str> for Text<'_> {
    fn as_ref(&self) -> &str {
        &self.0
    }
}

impl<'de> Deserialize<'de> for Container {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        WireContainer::deserialize(deserializer).map(Self::from)
    }
}

impl From<WireContainer<'_>> for Container {
    fn from(mut wire: WireContainer) -> Self {
        wire.ports.retain(|port| port.port > 0);
        wire.env.iter().for_each(|var| redact::note_variable(&var.name, &var.value));
        let from_env = wire.env.iter().flat_map(|var| hosts::in_setting(&var.name, &var.value));

        let value_of = |name: &str| Some(&*wire.env.iter().find(|var| var.name == name)?.value);
        let mut hosts = Vec::from_iter(from_env);
        hosts::add_from_arguments(&mut hosts, wire.command.iter().chain(&wire.args), value_of);
        let keys = wire.env.into_iter().filter_map(|var| {
            let KeySelector { name: map, key } = var.value_from.config_map_key_ref?;
            Some(ConfigReference::Key { map, key, variable: var.name.into() })
        });
        let maps = wire.env_from.into_iter().filter_map(|EnvSource { prefix, config_map_ref }| {
            Some(ConfigReference::All { map: config_map_ref?.name, prefix })
        });
        let has_bind_mount_options =
            wire.volume_mounts.iter().any(|mount| !mount.bind_mount_options.is_empty());
        let writable = wire.volume_mounts.into_iter().filter(|mount| !mount.read_only);
        Self {
            hosts,
            config: keys.chain(maps).collect(),
            mounts: writable.map(|mount| mount.name).collect(),
            name: wire.name,
            resources: wire.resources,
            sidecar: wire.restart_policy == "Always",
            host_ports: wire.ports,
            image: wire.image,
            restarts_all: wire
                .restart_policy_rules
                .iter()
                .any(|it| it.action == "RestartAllContainers"),
            has_bind_mount_options,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default)]
pub struct HostPort {
    #[serde(rename = "hostPort")]
    pub port: i32,
    protocol: Name,
    #[serde(rename = "hostIP")]
    ip: Name,
}

impl HostPort {
    /// Addresses are compared as text, so `::` is no wildcard.
    pub fn clashes_with(&self, other: &Self) -> bool {
        self.port == other.port
            && self.protocol() == other.protocol()
            && (self.ip == other.ip || self.is_wildcard() || other.is_wildcard())
    }

    fn protocol(&self) -> &str {
        if self.protocol.is_empty() { "TCP" } else { &self.protocol }
    }

    fn is_wildcard(&self) -> bool {
        matches!(self.ip.as_str(), "" | "0.0.0.0")
    }
}

impl fmt::Display for HostPort {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.is_wildcard() {
            write!(f, "{}:", self.ip)?;
        }
        write!(f, "{}/{}", self.port, self.protocol())
    }
}
