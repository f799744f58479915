//! Hosts that are stuck while their status says OK.

use anyhow::Result;
use serde_json::{Value, json};
use unstuck_harness::metal3::Stub;
use unstuck_harness::metal3::objects::*;
use unstuck_harness::objects::{Edit, item};

use super::logs::{lines, with_log};
use super::stage::{Cluster, Report, Site, from_dump, ready_at, upstream, with_secrets};
use crate::running::Running;

const UUID: &str = "2b1f8187-6f96-4fb8-b72a-257b73943827";

fn fleet(namespace: &str, state: &str, change: Value) -> Vec<Value> {
    let id = json!({"status": {"provisioning": {"ID": UUID}}});
    with_secrets(upstream(namespace, [host(namespace, "x", state).with(id).with(change)]))
}

fn ironic(site: &Site, node: Value) -> Result<Stub> {
    let node = json!({"uuid": UUID, "name": format!("{}~x", site.namespace)}).with(node);
    let mut listed = node.clone();
    listed.as_object_mut().map(|fields| fields.remove("updated_at"));
    let stub = Stub::start(None, move |target| match target.strip_prefix("/v1/nodes") {
        Some(rest) if rest.starts_with('?') => {
            ("200 OK".into(), json!({"nodes": [listed]}).to_string())
        }
        Some(_) => ("200 OK".into(), node.to_string()),
        None => ready_at("1.100", target),
    })?;
    site.serve("ironic", stub.port);
    Ok(stub)
}

fn with_node(state: &str, change: Value, node: Value) -> Result<Report> {
    let site = Cluster::shared().stage(|namespace| fleet(namespace, state, change))?;
    let _ironic = ironic(&site, node)?;
    Ok(site.report(""))
}

/// The operator's lines about a node that goes through these states, one a minute from 11:50.
fn passing(namespace: &str, states: &[&str]) -> String {
    let line = |(minute, state)| {
        let time = format!("2090-01-01T11:5{minute}:00Z");
        format!(
            "{}\n",
            json!({"ts": time, "msg": "provisioning image to host", "host": format!("{namespace}~x"), "state": state})
        )
    };
    states.iter().enumerate().map(line).collect()
}

#[test]
fn a_failed_state_is_a_finding_without_its_last_error() -> Result<()> {
    for (state, of_node) in [
        ("provisioning", "deploy failed"),
        ("inspecting", "inspect failed"),
        ("preparing", "clean failed"),
        ("provisioned", "service failed"),
        ("deprovisioning", "error"),
    ] {
        with_node(state, json!({}), json!({"provision_state": of_node}))?
            .has_errors(&["ironic-node-error"])
            .says("ironic-node-error", of_node);
    }
    with_node("provisioning", json!({}), json!({"provision_state": "deploying"}))?.shows_nothing();
    Ok(())
}

#[test]
fn the_reason_comes_from_ironics_log() -> Result<()> {
    let site = Cluster::shared().stage(|namespace| fleet(namespace, "provisioning", json!({})))?;
    let _ironic = ironic(&site, json!({"provision_state": "deploy failed"}))?;
    let line = format!(
        "2090-01-01 11:40:00.000 1 ERROR ironic.conductor.utils [-] Timeout reached while waiting for callback for node {UUID}"
    );
    site.cluster.kubelet.log(&format!("{}/ironic-0", site.namespace), false, &line);
    site.report("")
        .has_errors(&["ramdisk-silent"])
        .says("ramdisk-silent", "Timeout reached while waiting for callback")
        .says("ramdisk-silent", "remove spec.image");
    Ok(())
}

#[test]
fn a_lock_is_a_finding_once_it_has_outlasted_any_work() -> Result<()> {
    let locked = |state: &str, time: &str| {
        let node = json!({"provision_state": state, "reservation": "gone", "updated_at": time});
        with_node(if state == "active" { "provisioned" } else { "provisioning" }, json!({}), node)
    };
    locked("active", LONG_AGO)?
        .has_errors(&["ironic-node-locked"])
        .says("ironic-node-locked", "gone");
    locked("active", JUST_NOW)?.shows_nothing();
    locked("deploying", LONG_AGO)?.shows_nothing();
    let log = lines(59, false, "host is locked, trying again after delay", &json!({"host": "a~x"}));
    with_log(&fleet("a", "provisioned", json!({})), &log)?.has_errors(&["ironic-node-locked"]);
    Ok(())
}

#[test]
fn power_that_differs_is_a_finding_once_it_has_lasted() -> Result<()> {
    let off = || json!({"spec": {"online": false}});
    let tries = lines(59, false, "power state change needed", &json!({"baremetalhost": "a/x"}));
    with_log(&fleet("a", "provisioned", off()), &tries)?
        .has_errors(&["power-state-differs"])
        .says("power-state-differs", "stays powered on");
    let once = tries.lines().last().unwrap_or_default();
    assert_eq!(
        with_log(&fleet("a", "provisioned", off()), once)?.shows_nothing().json["log"],
        json!([])
    );
    let rebooting =
        annotation("reboot.metal3.io", "").with(json!({"status": {"poweredOn": false}}));
    assert!(
        !with_log(&fleet("a", "provisioned", rebooting), &tries)?
            .causes("x")
            .contains(&"power-state-differs")
    );
    Ok(())
}

#[test]
fn a_cleaning_loop_lasts_until_a_cleaning_succeeds() -> Result<()> {
    let begun = || json!({"status": {"lastUpdated": "2090-01-01T11:49:00Z"}});
    let objects = fleet("a", "provisioning", begun());
    let looping = [
        "clean wait",
        "clean failed",
        "manageable",
        "clean wait",
        "clean failed",
        "manageable",
        "clean wait",
    ];
    with_log(&objects, &passing("a", &looping))?
        .has_errors(&["cleaning-failed"])
        .says("cleaning-failed", "2 times");
    with_log(&objects, &passing("a", &[&looping[..], &["available", "deploying"]].concat()))?
        .shows_nothing();
    with_log(&objects, &passing("a", &["clean wait"]))?.shows_nothing();

    let site = Cluster::shared().stage(|namespace| fleet(namespace, "provisioning", begun()))?;
    let log = passing(&site.namespace, &[&looping[..], &["available"]].concat());
    let log = Vec::from_iter(log.lines());
    site.log(false, &log[..2].join("\n"));
    let mut watch = Running::start(site.command("--watch --repeat 0.2s --no-probe"), &[]);
    watch.next_line("the cause", |line| line.contains("cleaning-failed"))?;
    site.log(false, &log[2..7].join("\n"));
    watch.next_line("the second failure", |line| {
        line.contains("cleaning-failed") && line.contains("still")
    })?;
    assert!(!watch.lines_passed().iter().any(|line| line.contains("cleared")));
    site.log(false, log[7]);
    watch.next_line("its end", |line| {
        line.contains("cleared") && line.contains("cleaning-failed")
    })?;
    watch.signal("INT").exits(0);
    Ok(())
}

#[test]
fn a_deployment_that_fails_again_and_again_is_found_without_a_count() {
    let after = |reasons: &[&str]| {
        let history = json!({"deprovision": {"start": "2090-01-01T11:58:00Z", "end": JUST_NOW}, "provision": {"start": JUST_NOW}});
        let mut objects =
            fleet("a", "provisioning", json!({"status": {"operationHistory": history}}));
        objects.extend(reasons.iter().enumerate().map(|(index, reason)| {
            item("v1", "Event", "a", &format!("x.{index}")).with(json!({
                "involvedObject": {"kind": "BareMetalHost", "namespace": "a", "name": "x"},
                "reason": reason,
                "message": format!("Image provisioning failed: Timeout reached while waiting for callback for node {UUID}"),
                "lastTimestamp": format!("2090-01-01T11:{index}0:00Z"),
            }))
        }));
        from_dump(&objects, "")
    };
    assert_eq!(after(&["ProvisioningError"]).codes("warning"), ["ramdisk-silent"]);
    after(&["ProvisioningError"; 3])
        .has_errors(&["ramdisk-silent"])
        .says("ramdisk-silent", "failed 3 times");
    after(&["ProvisioningError", "ProvisioningComplete"]).shows_nothing();
    after(&[]).shows_nothing();
}
