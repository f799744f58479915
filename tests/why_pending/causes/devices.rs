//! Causes that lie in resource claims.

use anyhow::Result;
use serde_json::{Value, json};
use unstuck_harness::objects::{Edit, condition, item, location};
use unstuck_harness::wait_until;

use crate::run::column;
use crate::why_pending::stage::*;

scenes![
    the_claim_or_its_template_is_missing,
    the_class_is_missing,
    the_driver_is_missing,
    the_devices_are_taken,
    no_device_passes_a_selector,
    a_selector_reads_what_a_device_lacks,
    a_selector_calls_a_function_that_is_not_implemented,
    replicas_take_devices_one_after_the_other,
    a_rollout_waits_for_the_device_of_its_old_pod,
    a_drain_finds_no_free_device,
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
        .says("first")
        .says("does not preempt for devices");
    Ok(())
}

/// Gives `train` a claim with a selector, in which `$A` stands for the driver's attributes.
fn selecting(stage: &Stage, driver: &str, expression: &str) -> Result<Value> {
    let expression = expression.replace("$A", &format!("device.attributes['{driver}']"));
    let selectors = json!([{"cel": {"expression": expression}}]);
    let claim = wanting("train", json!({"deviceClassName": driver, "selectors": selectors}));
    stage.create_all([class(driver), slice(driver), claim])?;
    stage.node("a", "2")?;
    Ok(using("train", "resourceClaimName"))
}

fn no_device_passes_a_selector(stage: &Stage) -> Result<()> {
    stage.refused(selecting(stage, "tpu.example.com", "$A.model == 'large'")?)?;
    let answer = stage.ask("train");
    answer
        .blames("train", "device-selector-mismatch")
        .says(r#"wants model "large"; the devices say "small""#)
        .fits_a_screen();
    let pod = &answer.report["pods"][0];
    assert_eq!(pod["predictedMessage"], pod["observedMessage"]);
    Ok(())
}

fn a_selector_reads_what_a_device_lacks(stage: &Stage) -> Result<()> {
    let pod = stage.create(selecting(stage, "npu.example.com", "$A.ecc")?)?;
    wait_until("the scheduler's error", || {
        let pod = stage.plane.refresh(&pod)?;
        Ok(condition(&pod, "PodScheduled").is_some_and(|it| it["reason"] == "SchedulerError"))
    })?;
    let answer = stage.ask("train");
    answer
        .blames("train", "device-allocation-error")
        .says("reads ecc, which device")
        .says("they publish model");
    let pod = &answer.report["pods"][0];
    assert_eq!(pod["predictedMessage"], pod["observedMessage"]);
    Ok(())
}

fn a_selector_calls_a_function_that_is_not_implemented(stage: &Stage) -> Result<()> {
    stage.refused(selecting(stage, "dpu.example.com", "$A.model.find('[0-9]+') == '40'")?)?;
    stage.ask("train").finds(&["verdict-unknown"]).verdict("unknown").exits(1).says("calls find()");
    Ok(())
}

/// Node `a` with one device, and a Deployment whose pods need one each.
fn serving(stage: &Stage, driver: &str) -> Result<Value> {
    let template = json!({"spec": wanting("", json!({"deviceClassName": driver}))["spec"]});
    let template = item(API, "ResourceClaimTemplate", HERE, "serve").with(spec(template));
    stage.create_all([class(driver), slice(driver), template])?;
    stage.node("a", "2")?;
    Ok(workload("Deployment", using("serve", "resourceClaimTemplateName")))
}

fn replicas_take_devices_one_after_the_other(stage: &Stage) -> Result<()> {
    let deployment = serving(stage, "one.example.com")?;
    stage.ask_about(deployment.clone())?.finds(&["would-schedule"]);
    let two = deployment.with(spec(json!({"replicas": 2})));
    stage.ask_about(two.clone())?.finds(&["devices-exhausted"]).says("1 of its 2 pods");
    stage.create(two)?;
    wait_until("one pod to be refused", || {
        Ok(stage.ask("").report["findings"][0]["code"] == "devices-exhausted")
    })
}

fn a_rollout_waits_for_the_device_of_its_old_pod(stage: &Stage) -> Result<()> {
    let deployment = stage.create(serving(stage, "two.example.com")?)?;
    stage.start(&stage.pending_of("serve")?)?;
    stage.ask("--audit").finds(&["deadlock-risk"]);

    stage.plane.patch(&location(&deployment), &revision())?;
    let new = stage.refused_of("serve")?;
    wait_until("a claim from the template", || {
        Ok(stage.plane.refresh(&new)?["status"]["resourceClaimStatuses"].is_array())
    })?;
    let answer = stage.ask("");
    answer.finds(&["rollout-deadlock"]);
    assert_eq!(answer.report["findings"][0]["remedies"][0]["verified"], true);
    Ok(())
}

fn a_drain_finds_no_free_device(stage: &Stage) -> Result<()> {
    let driver = "three.example.com";
    stage.create(serving(stage, driver)?)?;
    stage.start(&stage.pending_of("serve")?)?;
    stage.node("b", "2")?;
    let codes = |answer: Answer| column(&answer.report["findings"], "code").join(" ");
    assert!(codes(stage.ask("--without-node a")).contains("pod-stranded"));

    let on_b =
        json!({"metadata": {"name": "on-b"}, "spec": {"nodeName": "b", "pool": {"name": "b"}}});
    stage.create(slice(driver).with(on_b))?;
    let answer = stage.ask("--without-node a");
    assert_eq!(answer.report["pods"][0]["feasibleNodes"], json!(["b"]));
    assert!(!codes(answer).contains("pod-stranded"));
    Ok(())
}
