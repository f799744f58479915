//! The pods of Jobs. A dump can have very many, so they are not kept whole.

use jiff::Timestamp;
use k8s_openapi::api::core::v1 as core;
use serde::{Deserialize, Deserializer};
use unstuck_core::objects::{Condition, Kind, Meta};
use unstuck_core::{Name, object, redact};

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Pod {
    pub metadata: Meta,
    spec: Spec,
    status: Status,
}
object!(Pod => Kind::built_in::<Self, core::Pod>(), |pod| Condition::newest(&pod.status.conditions).max(pod.status.start_time));

#[derive(Clone, Copy, PartialEq, Deserialize)]
pub enum Phase {
    Pending,
    Running,
    Succeeded,
    Failed,
    Unknown,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    node_name: Name,
    containers: Vec<Container>,
    init_containers: Vec<Container>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Container {
    #[serde(deserialize_with = "mask_env")]
    env: (),
}

/// Has the values masked wherever they recur, such as in the pod's log.
fn mask_env<'de, D: Deserializer<'de>>(env: D) -> Result<(), D::Error> {
    for EnvVar { name, value } in Vec::deserialize(env)? {
        redact::note_variable(&name, &value);
    }
    Ok(())
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct EnvVar {
    name: String,
    value: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    phase: Option<Phase>,
    conditions: Vec<Condition>,
    start_time: Option<Timestamp>,
    container_statuses: Vec<ContainerStatus>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ContainerStatus {
    state: State,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct State {
    waiting: Option<Waiting>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Waiting {
    pub reason: Name,
    pub message: String,
}

impl Pod {
    pub fn name(&self) -> &Name {
        &self.metadata.name
    }

    pub fn namespace(&self) -> &Name {
        &self.metadata.namespace
    }

    pub fn phase(&self) -> Phase {
        self.status.phase.unwrap_or(if self.spec.node_name.is_empty() {
            Phase::Pending
        } else {
            Phase::Unknown
        })
    }

    pub fn is_finished(&self) -> bool {
        matches!(self.phase(), Phase::Succeeded | Phase::Failed)
    }

    pub fn node(&self) -> Option<&Name> {
        Some(&self.spec.node_name).filter(|name| !name.is_empty())
    }

    pub fn condition(&self, r#type: &str) -> Option<&Condition> {
        Condition::find(&self.status.conditions, r#type)
    }

    /// Why its container has not started.
    pub fn waiting(&self) -> Option<&Waiting> {
        self.status.container_statuses.iter().find_map(|it| it.state.waiting.as_ref())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use unstuck_core::objects::Object;

    use super::Pod;

    #[test]
    fn only_the_names_and_values_of_an_env_list_are_read() {
        let read = |env| {
            let kept = Pod::FIELDS(&json!({"spec": {"containers": [{"env": env}]}}))?;
            Some(kept["spec"]["containers"][0]["env"].clone())
        };
        assert_eq!(read(json!({"TOKEN": "canary"})), None);
        let reference = json!([{"name": "A", "valueFrom": {"secretKeyRef": {"name": "canary"}}}]);
        assert_eq!(read(reference), Some(json!([{"name": "A"}])));
    }
}
