//! Causes that lie in resource claims.

use anyhow::Result;
use serde_json::{Value, json};
use unstuck_harness::objects::{Edit, item};
use unstuck_harness::wait_until;

use crate::why_pending::stage::*;

scenes![
    the_claim_or_its_template_is_missing,
    the_class_is_missing,
    the_driver_is_missing,
    the_devices_are_taken,
    a_cel_selector_would_decide,
];

const API: &str = "resource.k8s.io/v1";

fn class(driver: &str) -> Value {
    let selector = json!({"cel": {"expression": format!("device.driver == '{driver}'")}});
    item(API, "DeviceClass", "", driver).with(spec(json!({"selectors": [selector]})))
}

/// One device of the driver, on node `a`.
fn slice(driver: &str) -> Value {
    item(API, "ResourceSlice", "", driver).with(spec(json!({
        "driver": driver,
        "nodeName": "a",
        "pool": {"name": "a", "generation": 1, "resourceSliceCount": 1},
        "devices": [{"name": "card-0", "attributes": {"model": {"string": "small"}}}],
    })))
}

fn wanting(name: &str, exactly: Value) -> Value {
    let devices = json!({"devices": {"requests": [{"name": "card", "exactly": exactly}]}});
    item(API, "ResourceClaim", HERE, name).with(spec(devices))
}

fn using(name: &str, field: &str) -> Value {
    pod(name, "100m").with(spec(json!({"resourceClaims": [{"name": "card", field: name}]})))
}

fn the_claim_or_its_template_is_missing(stage: &Stage) -> Result<()> {
    stage.node("a", "2")?;
    stage.create(using("train", "resourceClaimName"))?;
    stage.create(using("serve", "resourceClaimTemplateName"))?;
    stage
        .ask("train")
        .blames("train", "device-claim-missing")
        .says("its ResourceClaim \"train\" does not exist");
    stage
        .ask("serve")
        .blames("serve", "device-claim-missing")
        .says("its ResourceClaimTemplate \"serve\" does not exist");
    Ok(())
}

fn the_class_is_missing(stage: &Stage) -> Result<()> {
    stage.create(wanting("train", json!({"deviceClassName": "nowhere"})))?;
    stage.node("a", "2")?;
    stage.refused(using("train", "resourceClaimName"))?;
    stage
        .ask("")
        .blames("train", "device-class-missing")
        .says("DeviceClass nowhere, which does not exist");
    Ok(())
}

fn the_driver_is_missing(stage: &Stage) -> Result<()> {
    stage.create_all([class("fpga.example.com"), slice("nic.example.com")])?;
    stage.create(wanting("train", json!({"deviceClassName": "fpga.example.com"})))?;
    stage.node("a", "2")?;
    stage.refused(using("train", "resourceClaimName"))?;
    stage
        .ask("")
        .blames("train", "device-driver-missing")
        .says("its driver fpga.example.com has published no ResourceSlice");
    Ok(())
}

fn the_devices_are_taken(stage: &Stage) -> Result<()> {
    let (driver, any) = ("gpu.example.com", json!({"deviceClassName": "gpu.example.com"}));
    stage.create_all([class(driver), slice(driver), wanting("first", any.clone())])?;
    let template = json!({"spec": wanting("", any)["spec"]});
    stage.create(item(API, "ResourceClaimTemplate", HERE, "second").with(spec(template)))?;
    stage.node("a", "2")?;
    stage.start(&stage.create(using("first", "resourceClaimName"))?)?;
    let second = stage.refused(using("second", "resourceClaimTemplateName"))?;
    wait_until("a claim from the template", || {
        Ok(stage.plane.refresh(&second)?["status"]["resourceClaimStatuses"].is_array())
    })?;
    stage
        .ask("")
        .blames("second", "devices-exhausted")
        .says("too few free devices of class gpu.example.com")
        .says("allocated to ResourceClaim first.")
        .says("does not preempt for devices");
    Ok(())
}

fn a_cel_selector_would_decide(stage: &Stage) -> Result<()> {
    let driver = "tpu.example.com";
    let large =
        json!({"cel": {"expression": format!("device.attributes['{driver}'].model == 'large'")}});
    let claim = wanting("train", json!({"deviceClassName": driver, "selectors": [large]}));
    stage.create_all([class(driver), slice(driver), claim])?;
    stage.node("a", "2")?;
    stage.refused(using("train", "resourceClaimName"))?;
    stage.ask("train").finds(&["verdict-unknown"]).verdict("unknown").exits(1);
    Ok(())
}
