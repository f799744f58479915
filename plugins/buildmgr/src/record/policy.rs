//! What `--save` keeps. A plan compares steps with Jobs, so their secrets get numbered masks.

use serde_json::{Value, json};
use unstuck_common::{
    objects::Object,
    saved::{Masks, Policy},
    snapshot::Kind,
};

use crate::{
    kinds::{ConfigMap, FederatedManager, FederatedRobot, Job, Manager, Robot, items},
    model::ledger,
};

const WITH_STEPS: [Kind; 4] =
    [Manager::KIND, FederatedManager::KIND, Robot::KIND, FederatedRobot::KIND];

pub const POLICY: Policy = Policy {
    env: is_derived,
    annotations: |key| key == ledger::RUN,
    config: |_, _| true,
    compared: |kind, object| {
        WITH_STEPS.contains(&kind) || (kind == Job::KIND && is_of_build(object))
    },
    trim,
    ..Policy::STRICT
};

/// A Job gets these from fields that are no secret, and that are saved as they are.
fn is_derived(variable: &str) -> bool {
    ["WORKSPACE", "WORKSPACES_PATH", "RMW_IMPLEMENTATION"].contains(&variable)
}

fn is_of_build(object: &Value) -> bool {
    let metadata = &object["metadata"];
    metadata["labels"][ledger::BUILD].is_string()
        || items(&metadata["ownerReferences"]).any(|owner| owner["kind"] == Manager::KIND.name)
}

fn trim(kind: Kind, object: &mut Value, masks: &mut Masks) {
    if kind == ConfigMap::KIND {
        config_map(object, masks);
    } else if WITH_STEPS.contains(&kind) {
        robot_settings(object, masks);
        let overrides = each(object.pointer_mut("/spec/overrides"));
        for entry in overrides.flat_map(|cluster| each(cluster.get_mut("clusterOverrides"))) {
            cluster_override(entry, masks);
        }
    }
}

fn each(list: Option<&mut Value>) -> impl Iterator<Item = &mut Value> {
    list.and_then(Value::as_array_mut).into_iter().flatten()
}

fn mask(value: Option<&mut Value>, masks: &mut Masks) {
    if let Some(Value::String(text)) = value {
        *text = masks.of(text);
    }
}

/// Only a build's own have any data left.
fn config_map(map: &mut Value, masks: &mut Masks) {
    let (is_ours, name) = (is_of_build(map), map["metadata"]["name"].as_str().unwrap_or_default());
    let is_ledger = name.ends_with(ledger::name("").as_str());
    let Some(Value::Object(data)) = map.get_mut("data") else { return };
    data.retain(|_, _| is_ours);
    for entry in data.values_mut() {
        let text = entry.as_str().unwrap_or_default();
        *entry = match serde_json::from_str::<Value>(text) {
            // A fingerprint is a hash of a step with its secrets, and could confirm a guess.
            Ok(mut state) if is_ledger => {
                each(state.get_mut("records"))
                    .for_each(|run| mask(run.get_mut("fingerprint"), masks));
                state.to_string().into()
            }
            _ => masks.in_script(text).into(),
        };
    }
}

/// A Robot's `additionalConfigs` become env variables, but for those that steer the operator.
fn robot_settings(value: &mut Value, masks: &mut Masks) {
    let Value::Object(fields) = value else { return };
    for (key, field) in fields {
        match field {
            Value::Object(settings) if key == "additionalConfigs" => {
                for (name, setting) in settings {
                    if !is_derived(name)
                        && !["GRANT_PERMISSION", "PERSISTENT_DIRS"].contains(&&**name)
                    {
                        mask(setting.get_mut("value"), masks);
                    }
                }
            }
            other => robot_settings(other, masks),
        }
    }
}

/// Its value is scrubbed as it would be in the place that its path names.
fn cluster_override(entry: &mut Value, masks: &mut Masks) {
    let path = entry["path"].as_str().unwrap_or_default().to_owned();
    let Some(value) = entry.get_mut("value").filter(|_| path.len() < 200) else { return };
    let is_index = |part: &str| part == "-" || part.parse::<usize>().is_ok();
    let parts = || path.split('/').skip(1).map(|part| if is_index(part) { "0" } else { part });
    let mut placed = value.take();
    for part in parts().collect::<Vec<_>>().into_iter().rev() {
        placed = match part {
            "0" => json!([placed]),
            "value" => json!({"name": "", "value": placed}),
            key => json!({key.replace("~1", "/").replace("~0", "~"): placed}),
        };
    }
    POLICY.scrub(Robot::KIND, &mut placed, masks);
    let pointer: String = parts().flat_map(|part| ["/", part]).collect();
    *value = placed.pointer_mut(&pointer).map_or(Value::Null, Value::take);
}
