//! Puts a scenario on a control plane, and takes it off again.

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::NAMESPACE;
use super::scenario::{self, OWN_UID, Scenario};
use crate::objects::{self, Edit, collection, location, name};
use crate::{Api, ControlPlane, wait_for};

/// A control plane with no scheduler, and the fixtures that were created on it.
pub(super) fn start(controllers: &[&str]) -> Result<(ControlPlane, Vec<Value>)> {
    let plane = ControlPlane::builder()
        .scheduler(false)
        .controllers(controllers)
        .apiserver_flag("--watch-cache=false")
        .apiserver_flag("--enable-priority-and-fairness=false")
        .start()?;
    let fixtures: Result<Vec<_>> = scenario::fixtures().iter().map(|f| plane.create(f)).collect();
    let fixtures = fixtures?;
    for fixture in &fixtures {
        await_admission(&plane, fixture)?;
    }
    Ok((plane, fixtures))
}

/// Creates the scenario's objects. The target comes first, so that others can refer to it.
pub(super) fn stage(plane: &Api, scenario: Scenario, created: &mut Vec<Value>) -> Result<()> {
    let Scenario { target, nodes, others, pods, nominees } = scenario;
    for mut object in [vec![target], nodes, others, pods, nominees].concat() {
        let metadata = object["metadata"].as_object_mut().context("no metadata")?;
        let terminating = metadata.remove("deletionTimestamp").is_some();
        if let Some(owner) = object.pointer_mut("/metadata/ownerReferences/0/uid")
            && *owner == OWN_UID
        {
            *owner = created[0]["metadata"]["uid"].clone();
        }
        let status = object.as_object_mut().and_then(|fields| match fields["kind"].as_str() {
            Some("Node") => None,
            _ => fields.remove("status"),
        });
        // Noted before the later steps, so that it is cleared up if one of them fails.
        created.push(plane.create(&object)?);
        let last = created.len() - 1;
        if let Some(status) = status {
            created[last] = plane.patch_status(&object, &status)?;
        }
        if terminating {
            let path = format!("{}?gracePeriodSeconds=3600", location(&object));
            created[last] = plane.delete(&path)?;
        }
    }
    Ok(())
}

pub(super) fn clear(plane: &Api, created: &[Value]) -> Result<()> {
    for object in created.iter().filter(|object| object["metadata"]["finalizers"].is_array()) {
        plane.patch(&location(object), &json!({"metadata": {"finalizers": null}}))?;
    }
    for path in created.iter().map(collection).collect::<BTreeSet<_>>() {
        plane.delete_now(&path)?;
    }
    Ok(())
}

pub(super) fn terminating(object: &Value) -> bool {
    object["metadata"]["deletionTimestamp"].is_string()
}

/// Admission reads classes from a cache, so a new one is usable only after a moment.
fn await_admission(plane: &ControlPlane, fixture: &Value) -> Result<()> {
    let field = match fixture["kind"].as_str() {
        Some("PriorityClass") => "priorityClassName",
        Some("RuntimeClass") => "runtimeClassName",
        _ => return Ok(()),
    };
    let pod = objects::pod(NAMESPACE, "probe", &[]).with(json!({"spec": {field: name(fixture)}}));
    let path = format!("{}?dryRun=All", collection(&pod));
    wait_for("admission to know a class", || Ok(plane.call("POST", &path, Some(&pod)).ok()))?;
    Ok(())
}
