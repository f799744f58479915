//! Refuses a manifest that the API server would: for its type, for a field that its kind does not
//! have, or because its controller could not own its pods.

use serde::de::DeserializeOwned;
use serde_json::Value;
use unstuck_api_types::BUILT_IN;
use unstuck_core::name;
use unstuck_core::objects::{Meta, from_json};
use unstuck_core::selector::Selector;
use unstuck_dump::DumpError;
use unstuck_dump::manifests::Manifest;

use super::{pod_template, pod_values};
use crate::kinds::Controller;

pub fn validate(object: &Manifest) -> Result<(), DumpError> {
    let api_version = object.api_version();
    let kind = object.kind();
    if let Some(known) = BUILT_IN.iter().find(|it| (it.api_version, it.kind) == (api_version, kind))
    {
        object.validate(known.unknown_fields)?;
        return check_workload(object).map_err(|problem| object.error(problem));
    }
    let group = api_version.split_once('/').map_or("", |(group, _)| group);
    // The group of a custom resource has a dot, so no other kind can exist in one that has none.
    let is_closed = !group.contains('.');
    let distance =
        |known: &str| strsim::damerau_levenshtein(&known.to_lowercase(), &kind.to_lowercase());
    let candidates = BUILT_IN.iter().filter(|known| is_closed || known.group == group);
    let meant = candidates.min_by_key(|known| distance(known.kind));
    let advice = match meant.filter(|known| distance(known.kind) <= 2) {
        Some(known) => format!("; did you mean {} of {}?", known.kind, known.api_version),
        None if is_closed => String::new(),
        None => return Ok(()),
    };
    Err(object.error(format!("no supported server has this kind in {api_version}{advice}")))
}

/// The rules for a workload that a dry run of its pod does not show.
fn check_workload(object: &Manifest) -> Result<(), String> {
    let Some(template) = pod_template(object) else { return Ok(()) };
    check_names(object)?;
    check_scaling(object)?;
    pod_values::check(&template["spec"], &object.json["spec"])?;
    let restart_policy = template["spec"]["restartPolicy"].as_str().unwrap_or("Always");
    if super::controller(object).is_some_and(Controller::is_batch) {
        return match restart_policy {
            "Never" | "OnFailure" => Ok(()),
            _ => Err("its template needs the restartPolicy Never or OnFailure".into()),
        };
    }
    if object.api_version() != "apps/v1" {
        return Ok(());
    }
    if restart_policy != "Always" {
        return Err("its template may have no restartPolicy but Always".into());
    }
    let selector: Selector = decode(&object.json["spec"]["selector"])?;
    let metadata: Meta = decode(&template["metadata"])?;
    if selector.is_empty() {
        Err("spec.selector is missing".into())
    } else if !selector.matches(&metadata.labels) {
        Err(format!("its selector {selector} does not match the labels of its template"))
    } else {
        Ok(())
    }
}

fn check_names(object: &Manifest) -> Result<(), String> {
    for field in ["name", "generateName", "namespace"] {
        let value = object.metadata(field);
        if !value.is_empty() && !name::is_valid(value) {
            return Err(format!(
                "metadata.{field} may hold only lower-case letters, digits, `-` and `.`"
            ));
        }
    }
    Ok(())
}

fn check_scaling(object: &Manifest) -> Result<(), String> {
    let spec = &object.json["spec"];
    if spec["replicas"].as_i64().is_some_and(i64::is_negative) {
        return Err("spec.replicas is negative".into());
    }
    for (field, other) in [("strategy", "Recreate"), ("updateStrategy", "OnDelete")] {
        let strategy = spec[field]["type"].as_str().unwrap_or_default();
        if !["", "RollingUpdate", other].contains(&strategy) {
            return Err(format!("spec.{field}.type has to be RollingUpdate or {other}"));
        }
    }
    Ok(())
}

fn decode<T: DeserializeOwned + Default>(value: &Value) -> Result<T, String> {
    let decoded = from_json::<Option<T>>(&value.to_string()).map_err(|error| error.to_string())?;
    Ok(decoded.unwrap_or_default())
}
