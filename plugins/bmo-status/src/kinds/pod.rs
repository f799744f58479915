//! How the pods of the operator and of Ironic stand.

use jiff::Timestamp;
use k8s_openapi::api::core::v1 as core;
use serde::Deserialize;
use unstuck_core::objects::{Condition, Kind, Meta};
use unstuck_core::{Name, object};

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Pod {
    pub metadata: Meta,
    pub status: PodStatus,
}

object!(Pod => Kind::built_in::<Self, core::Pod>(), |pod| {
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
