//! The kinds of Cluster API and of its provider for Metal3, with the fields of v1beta1 and of v1beta2.

use jiff::Timestamp;
use serde::Deserialize;
use unstuck_core::objects::{Condition, Kind, Meta, Object};
use unstuck_core::{Name, object};

use super::host::Reference;
use super::machine::{Address, Annotations, HostSelector};

const fn provider<T: Object>(name: &'static str, plural: &'static str) -> Kind {
    Kind::custom::<T>("infrastructure.cluster.x-k8s.io", "v1beta2", name, plural)
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Machine {
    pub metadata: Meta<Annotations>,
    pub spec: MachineSpec,
    pub status: MachineStatus,
}

object!(Machine => Kind::custom::<Self>("cluster.x-k8s.io", "v1beta2", "Machine", "machines"), |it| {
    Condition::newest(&it.status.conditions).max(it.metadata.deletion)
});

impl Machine {
    pub fn is_of_control_plane(&self) -> bool {
        self.metadata.labels.get("cluster.x-k8s.io/control-plane").is_some()
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct MachineSpec {
    pub cluster_name: Name,
    pub bootstrap: Bootstrap,
    pub infrastructure_ref: Reference,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Bootstrap {
    pub config_ref: Reference,
    pub data_secret_name: Name,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct MachineStatus {
    pub phase: Name,
    pub node_ref: Reference,
    pub addresses: Vec<Address>,
    pub conditions: Vec<Condition>,
    /// Only in v1beta1.
    pub failure_message: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Cluster {
    pub metadata: Meta<Annotations>,
    pub spec: ClusterSpec,
    pub status: ClusterStatus,
}

object!(Cluster => Kind::custom::<Self>("cluster.x-k8s.io", "v1beta2", "Cluster", "clusters"));

impl Cluster {
    pub fn has_infrastructure(&self) -> bool {
        self.status.infrastructure_ready || self.status.initialization.infrastructure_provisioned
    }

    /// When it got the later of its infrastructure and its control plane.
    pub fn ready_since(&self) -> Option<Timestamp> {
        let conditions = ["InfrastructureReady", "ControlPlaneInitialized"]
            .map(|kind| Condition::find(&self.status.conditions, kind));
        conditions.into_iter().flatten().filter_map(|it| it.last_transition_time).max()
    }

    pub fn has_control_plane(&self) -> bool {
        self.status.initialization.control_plane_initialized
            || Condition::find(&self.status.conditions, "ControlPlaneInitialized")
                .is_some_and(Condition::is_true)
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ClusterSpec {
    pub paused: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ClusterStatus {
    infrastructure_ready: bool,
    initialization: Initialization,
    pub conditions: Vec<Condition>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Initialization {
    infrastructure_provisioned: bool,
    control_plane_initialized: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Metal3Machine {
    pub metadata: Meta<Annotations>,
    pub spec: Metal3MachineSpec,
    pub status: MachineStatus,
}

object!(Metal3Machine => provider::<Self>("Metal3Machine", "metal3machines"));

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Metal3MachineSpec {
    pub host_selector: HostSelector,
    pub data_template: Option<Reference>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Metal3DataTemplate {
    pub metadata: Meta,
}

object!(Metal3DataTemplate => provider::<Self>("Metal3DataTemplate", "metal3datatemplates"));

/// It has the name of its Metal3Machine.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Metal3DataClaim {
    pub metadata: Meta,
    pub status: DataStatus,
}

object!(Metal3DataClaim => provider::<Self>("Metal3DataClaim", "metal3dataclaims"));

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Metal3Data {
    pub metadata: Meta,
    pub status: DataStatus,
}

object!(Metal3Data => provider::<Self>("Metal3Data", "metal3datas"));

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct DataStatus {
    /// Of a claim.
    pub rendered_data: Reference,
    /// Of a Metal3Data.
    pub ready: bool,
    pub error_message: String,
}
