//! Requests that are larger than their author meant.

use anyhow::Result;
use serde_json::json;
use unstuck_harness::objects::{self, Edit, container, item};
use unstuck_harness::wait_until;

use crate::why_pending::stage::*;

scenes![
    an_init_container_inflates_the_request,
    a_sidecar_inflates_the_request,
    overhead_inflates_the_request,
    a_limit_range_default_inflates_the_request,
    an_extra_is_not_blamed_if_the_rest_is_too_large,
    units_slip,
];

fn an_init_container_inflates_the_request(stage: &Stage) -> Result<()> {
    stage.node("a", "2")?;
    stage.refused(pod("web", "500m").with(init("migrate", "3", json!({}))))?;
    stage
        .ask("")
        .blames("web", "inflated-request")
        .says("init container migrate raises its cpu request from 500m to 3");
    Ok(())
}

fn a_sidecar_inflates_the_request(stage: &Stage) -> Result<()> {
    stage.node("a", "2")?;
    stage.refused(pod("native", "1500m").with(init(
        "logs",
        "1",
        json!({"restartPolicy": "Always"}),
    )))?;
    let mut meshed = pod("meshed", "1500m");
    meshed["spec"]["containers"].push(container("istio-proxy", &[("cpu", "600m")]));
    stage.refused(meshed)?;
    stage
        .ask("native")
        .blames("native", "inflated-request")
        .says("sidecar logs raises its cpu request from 1500m to 2500m");
    stage
        .ask("meshed")
        .blames("meshed", "inflated-request")
        .says("sidecar istio-proxy raises its cpu request from 1500m to 2100m");
    Ok(())
}

fn overhead_inflates_the_request(stage: &Stage) -> Result<()> {
    stage.node("a", "2")?;
    let class = json!({"handler": "kata", "overhead": {"podFixed": {"cpu": "750m"}}});
    stage.create(item("node.k8s.io/v1", "RuntimeClass", "", "kata").with(class))?;
    stage.refused(pod("web", "1500m").with(spec(json!({"runtimeClassName": "kata"}))))?;
    stage
        .ask("")
        .blames("web", "inflated-request")
        .says("the overhead of RuntimeClass kata raises its cpu request from 1500m to 2250m");
    Ok(())
}

fn a_limit_range_default_inflates_the_request(stage: &Stage) -> Result<()> {
    stage.node("a", "2")?;
    let limits = json!({"limits": [{"type": "Container", "defaultRequest": {"cpu": "3"}}]});
    stage.create(item("v1", "LimitRange", HERE, "defaults").with(spec(limits)))?;
    let web = objects::pod(&stage.namespace, "web", &[]);
    let trial = objects::collection(&web) + "?dryRun=All";
    wait_until("admission to know the LimitRange", || {
        Ok(stage.plane.call("POST", &trial, Some(&web))?["metadata"]["annotations"].is_object())
    })?;
    stage.refused(web)?;
    stage.ask("").blames("web", "inflated-request").says(
        "the default of LimitRange defaults for container app raises its cpu request from 0 to 3",
    );
    Ok(())
}

fn an_extra_is_not_blamed_if_the_rest_is_too_large(stage: &Stage) -> Result<()> {
    stage.node("a", "2")?;
    stage.refused(pod("web", "3").with(init(
        "logs",
        "100m",
        json!({"restartPolicy": "Always"}),
    )))?;
    stage
        .ask("")
        .blames("web", "insufficient-resources")
        .says("Its cpu request includes 100m from sidecar logs.");
    Ok(())
}

fn units_slip(stage: &Stage) -> Result<()> {
    stage.node("a", "2")?;
    for (name, resource, amount, meant) in [
        ("cores", "cpu", "500", "500m"),
        ("mebicores", "cpu", "250Mi", "250m"),
        ("gibibytes", "memory", "512Gi", "512Mi"),
    ] {
        stage.refused(objects::pod(HERE, name, &[(resource, amount)]))?;
        stage
            .ask(name)
            .blames(name, "unit-slip")
            .says(&format!("container app requests {resource}: {amount},"))
            .says(&format!("{meant} was probably meant"));
    }
    stage.refused(pod("large", "16"))?;
    stage.ask("large").blames("large", "insufficient-resources");
    Ok(())
}
