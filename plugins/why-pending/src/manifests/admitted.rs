//! Builds the pod for a dry run, and reads what admission made of it.

use serde_json::{Value, json};
use unstuck_core::objects::{DecodeError, from_json};
use unstuck_dump::manifests::Manifest;

use crate::analysis::controller_labels;
use crate::kinds::Template;
use crate::query::DryRun;
use crate::saved;

/// No owner exists yet, and the server only requires that the field is set.
const OWNER_UID: &str = "00000000-0000-0000-0000-000000000000";
/// The server records here which defaults a LimitRange gave.
const LIMIT_RANGER: &str = "kubernetes.io/limit-ranger";

/// The pod that the workload's controller would create.
pub fn pod_of(object: &Manifest, template: &Value, namespace: &str) -> Value {
    let name = object.metadata("name");
    let mut metadata = json!({
        "namespace": namespace,
        "labels": template["metadata"]["labels"],
        "annotations": template["metadata"]["annotations"],
    });
    let mut spec = template["spec"].clone();
    if let Some(controller) = super::controller(object) {
        let owner = controller.child.unwrap_or(controller.kind);
        metadata["generateName"] = format!("{name}-").into();
        metadata["ownerReferences"] = json!([{
            "apiVersion": owner.api_version(), "kind": owner.name, "name": name, "uid": OWNER_UID, "controller": true,
        }]);
        for (key, value) in controller_labels(controller, name, &format!("{name}-0")) {
            metadata["labels"][key] = value.into();
        }
    } else {
        metadata["name"] = name.into();
        metadata["ownerReferences"] = template["metadata"]["ownerReferences"].clone();
    }
    for claim in object.json["spec"]["volumeClaimTemplates"].as_array().into_iter().flatten() {
        let volume = claim["metadata"]["name"].as_str().unwrap_or_default();
        let mut volumes = spec["volumes"].as_array().cloned().unwrap_or_default();
        volumes.retain(|own| own["name"] != volume);
        let source = json!({"claimName": format!("{volume}-{name}-0")});
        volumes.push(json!({"name": volume, "persistentVolumeClaim": source}));
        spec["volumes"] = volumes.into();
    }
    json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec})
}

/// Takes back the defaults of the LimitRanges in force, for manifests that bring their own.
pub fn undo_default_resources(admitted: &mut Value, sent: &Value) {
    if admitted["metadata"]["annotations"][LIMIT_RANGER].is_null() {
        return;
    }
    for list in ["containers", "initContainers"] {
        let own = sent["spec"][list].as_array().into_iter().flatten();
        let containers = admitted["spec"].get_mut(list).and_then(Value::as_array_mut);
        for container in containers.into_iter().flatten() {
            if let Some(own) = own.clone().find(|own| own["name"] == container["name"]) {
                container["resources"] = own["resources"].clone();
            }
        }
    }
}

/// Keeps only what decides scheduling, so the result holds no secret.
pub fn summary(admitted: &Value) -> Result<DryRun, DecodeError> {
    let template: Template = from_json(&admitted.to_string())?;
    let spec = saved::template_spec(template.spec());
    let labels = template.labels.iter().map(|(key, value)| (key.clone(), value.clone()));
    Ok(DryRun::Admitted { labels: labels.collect(), spec })
}
