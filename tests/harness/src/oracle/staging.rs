//! Puts a scenario on a control plane, and takes it off again.

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::NAMESPACE;
use super::scenario::{self, OWN_UID, Scenario};
use crate::objects::{self, Edit, collection, location, name};
use crate::{Api, ControlPlane, assets, wait_for, wait_until};

/// With these, 1.34 stores the fields of the `newer-devices` family.
const DEVICE_GATES: &str =
    "--feature-gates=DRAExtendedResource=true,DRADeviceTaints=true,DRAConsumableCapacity=true";
/// With device taints on, the scheduler does not start until it can list DeviceTaintRules.
const TAINT_RULES: &str = "--runtime-config=resource.k8s.io/v1alpha3=true";
const CLAIMS: &str = "/apis/resource.k8s.io/v1/namespaces/shop/resourceclaims";

/// A control plane with no scheduler, and the fixtures that were created on it.
pub(super) fn start(controllers: &[&str]) -> Result<(ControlPlane, Vec<Value>)> {
    let mut builder = ControlPlane::builder()
        .scheduler(false)
        .controllers(controllers)
        .apiserver_flag("--watch-cache=false")
        .apiserver_flag("--enable-priority-and-fairness=false");
    if assets::minor()? >= 34 {
        builder = builder.apiserver_flag(DEVICE_GATES).apiserver_flag(TAINT_RULES);
    }
    let plane = builder.start()?;
    let fixtures: Result<Vec<_>> = scenario::fixtures().iter().map(|f| plane.create(f)).collect();
    let fixtures = fixtures?;
    for fixture in &fixtures {
        await_admission(&plane, fixture)?;
    }
    Ok((plane, fixtures))
}

/// Creates the scenario's objects. The target comes first, so that others can refer to it.
pub(super) fn stage(plane: &Api, scenario: Scenario, created: &mut Vec<Value>) -> Result<()> {
    let Scenario { target, nodes, others, pods, nominees, .. } = scenario;
    // An allocated claim names the pod that it is reserved for.
    let (allocated, others): (Vec<_>, Vec<_>) =
        others.into_iter().partition(|it| it["status"]["reservedFor"].is_array());
    for mut object in [vec![target], nodes, others, pods, nominees, allocated].concat() {
        let metadata = object["metadata"].as_object_mut().context("no metadata")?;
        let terminating = metadata.remove("deletionTimestamp").is_some();
        if let Some(owner) = object.pointer_mut("/metadata/ownerReferences/0/uid")
            && *owner == OWN_UID
        {
            *owner = created[0]["metadata"]["uid"].clone();
        }
        if let Some(user) = object.pointer_mut("/status/reservedFor/0") {
            let pod = created.iter().find(|it| it["kind"] == "Pod" && user["name"] == name(it));
            user["uid"] = pod.context("a claim is reserved for no pod")?["metadata"]["uid"].clone();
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
    let (claims, others): (Vec<_>, Vec<_>) =
        created.iter().partition(|it| it["kind"] == "ResourceClaim");
    let no_finalizers = json!({"metadata": {"finalizers": null}});
    for object in others.iter().filter(|object| object["metadata"]["finalizers"].is_array()) {
        plane.patch(&location(object), &no_finalizers)?;
    }
    for path in others.iter().copied().map(collection).collect::<BTreeSet<_>>() {
        plane.delete_now(&path)?;
    }
    // The scheduler adds finalizers to claims, and creates claims for a class's extended resource.
    if !claims.is_empty() || others.iter().any(|it| it["kind"] == "DeviceClass") {
        wait_until("the claims to be gone", || {
            plane.delete_now(CLAIMS)?;
            let left = plane.list(CLAIMS)?;
            for claim in &left {
                // Its controller may be quicker.
                let path = format!("{CLAIMS}/{}", name(claim));
                plane.patch(&path, &no_finalizers).ok();
            }
            Ok(left.is_empty())
        })?;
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
