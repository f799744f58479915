//! What `--save` keeps of the objects that buildmgr holds whole.

use serde_json::Value;
use unstuck_core::Name;
use unstuck_core::objects::{Kind, Object};
use unstuck_core::snapshot::Snapshot;
use unstuck_dump::saved::{Masks, Policy};

use super::specs;
use crate::kinds::{
    BuildManager, ConfigMap, CustomResourceDefinition, Event, FederatedBuildManager,
    FederatedNamespace, FederatedRobot, Job, KubeFedConfig, LaunchManager, Robot, RobotDevSuite,
    Secret, items,
};
use crate::model::{revision, state};

/// The fields that are read of each kind, beside its metadata.
const FIELDS: [(Kind, &str); 10] = [
    (
        Job::KIND,
        "spec.suspend spec.activeDeadlineSeconds spec.template.spec.containers.name \
         spec.template.spec.volumes.persistentVolumeClaim.claimName \
         status.failed status.startTime status.completionTime status.conditions.type \
         status.conditions.status status.conditions.reason status.conditions.message \
         status.conditions.lastTransitionTime",
    ),
    (
        CustomResourceDefinition::KIND,
        "spec.versions.name \
         spec.versions.schema.openAPIV3Schema.properties.spec.properties.steps.items.properties.*.type",
    ),
    (
        BuildManager::KIND,
        "spec status.active status.phase status.steps.step.name status.steps.resource.phase \
         status.steps.jobPhase",
    ),
    (
        Robot::KIND,
        "spec.additionalConfigs spec.buildManagerTemplate spec.rmwImplementation \
         spec.robot.rmwImplementation spec.workspacesPath \
         spec.workspaceManagerTemplate.workspacesPath status.phase status.image status.uid \
         status.persistentDirs.path status.persistentDirs.status.reference.name \
         status.hostDirs.name status.hostDirs.hostPath status.hostDirs.internalPath \
         status.attachedBuildObject.reference.name status.workspaceManagerStatus.status.phase \
         status.volumeStatuses.*.created",
    ),
    (LaunchManager::KIND, "status.active status.phase"),
    (RobotDevSuite::KIND, "status.active status.phase"),
    (
        FederatedBuildManager::KIND,
        "spec metadata.finalizers status.clusters.name status.clusters.status \
         status.conditions.type status.conditions.status status.conditions.reason",
    ),
    (FederatedRobot::KIND, "spec"),
    (FederatedNamespace::KIND, "spec.placement"),
    (KubeFedConfig::KIND, "spec.scope"),
];
const WITH_STEPS: [Kind; 4] =
    [BuildManager::KIND, FederatedBuildManager::KIND, Robot::KIND, FederatedRobot::KIND];

pub const POLICY: Policy = Policy {
    fields: |kind| FIELDS.iter().find(|(own, _)| *own == kind).map_or("", |(_, fields)| fields),
    annotations: |key| [state::RUN, state::FINGERPRINT, revision::ANNOTATION].contains(&key),
    config: |_, _| true,
    adjust,
    ..Policy::STRICT
};

/// A dump has many Secrets and Events that no build is concerned with.
pub fn is_saved(snapshot: &Snapshot, kind: Kind, namespace: &Name, name: &Name) -> bool {
    if kind == Secret::KIND {
        return snapshot.get::<Secret>(namespace, name).is_some_and(|secret| secret.is_used());
    }
    let is_of_job = |event: &Event| {
        let subject = &event.involved_object;
        let mut jobs = snapshot.in_namespace::<Job>(namespace);
        subject.kind == Job::KIND.name || jobs.any(|job| job.is_pod(subject))
    };
    kind != Event::KIND || snapshot.get::<Event>(namespace, name).is_some_and(|it| is_of_job(it))
}

fn adjust(kind: Kind, original: &Value, kept: &mut Value, masks: &mut Masks) {
    mask_fingerprint(
        kept.pointer_mut("/metadata/annotations").and_then(|all| all.get_mut(state::FINGERPRINT)),
        masks,
    );
    let annotations = kept.pointer_mut("/metadata/annotations");
    if let Some(text) = annotations.and_then(|all| all.get_mut(revision::ANNOTATION)) {
        let mut applied: Value = text.as_str().and_then(|it| it.parse().ok()).unwrap_or_default();
        mask_fingerprint(applied.pointer_mut("/revision/digest"), masks);
        *text = applied.to_string().into();
    }
    if kind == ConfigMap::KIND && is_of_build(original) {
        config_map(original, kept, masks);
    } else if kind == ConfigMap::KIND {
        // A step's env may name one of its keys.
        let keys = original["data"].as_object().into_iter().flatten();
        keys.for_each(|(key, _)| kept["data"][key] = "".into());
    } else if WITH_STEPS.contains(&kind) {
        kept.get_mut("spec").into_iter().for_each(|spec| specs::mask(spec, masks));
        // Any status at all shows that a controller has acted on the object.
        let has_status = original["status"].as_object().is_some_and(|status| !status.is_empty());
        if has_status && kept["status"].as_object().is_some_and(|status| status.is_empty()) {
            kept["status"]["phase"] = Value::Null;
        }
    }
}

fn is_of_build(object: &Value) -> bool {
    let metadata = &object["metadata"];
    metadata["labels"][state::BUILD].is_string()
        || items(&metadata["ownerReferences"]).any(|owner| owner["kind"] == BuildManager::KIND.name)
}

/// A fingerprint is a hash of a step with its secrets, and could confirm a guess.
fn mask_fingerprint(value: Option<&mut Value>, masks: &mut Masks) {
    if let Some(Value::String(text)) = value {
        *text = masks.mask(text);
    }
}

/// The state of a build, or its scripts.
fn config_map(original: &Value, kept: &mut Value, masks: &mut Masks) {
    let name = original["metadata"]["name"].as_str().unwrap_or_default();
    let is_state = name.ends_with(state::name("").as_str());
    for (key, entry) in original["data"].as_object().into_iter().flatten() {
        let text = entry.as_str().unwrap_or_default();
        kept["data"][key] = match serde_json::from_str::<Value>(text) {
            Ok(mut state) if is_state => {
                let records = state.get_mut("records").and_then(Value::as_array_mut);
                for record in records.into_iter().flatten() {
                    mask_fingerprint(record.get_mut("fingerprint"), masks);
                }
                mask_fingerprint(state.pointer_mut("/applied/digest"), masks);
                state.to_string().into()
            }
            _ => specs::script(text, masks).into(),
        };
    }
}
