//! The old pod holds what its replacement needs.

use anyhow::Result;
use serde_json::{Value, json};
use unstuck_harness::objects::{Edit, HOST, ZONE, location, name};
use unstuck_harness::{kubelet, wait_for, wait_until};

use crate::why_pending::stage::*;

scenes![
    over_a_host_port,
    over_a_gpu,
    over_room,
    over_anti_affinity,
    over_anti_affinity_in_a_zone,
    over_a_claim_for_one_pod,
    over_a_volume_for_one_node,
    not_over_a_volume_for_many_nodes,
    in_a_daemon_set_that_surges,
    half_way_when_the_new_pod_needs_two_places,
    not_if_the_strategy_stops_the_old_pod,
    not_while_a_task_is_due_to_free_room,
    not_when_scaling_up,
    not_if_the_new_pod_fits_no_node,
];

const DEADLOCK: &str = "rollout-deadlock";

/// Runs the one pod of a workload `web`, and then changes its template. Returns the old pod.
fn roll(stage: &Stage, workload: Value) -> Result<Value> {
    let workload = stage.create(workload)?;
    let old = stage.start(&stage.pending_of("web")?)?;
    wait_until("the old pod to be available", || {
        let status = &stage.plane.refresh(&workload)?["status"];
        Ok(status["availableReplicas"] == 1 || status["numberAvailable"] == 1)
    })?;
    stage.plane.patch(&location(&workload), &revision())?;
    Ok(old)
}

/// Rolls the workload, and checks that the old pod is found to block the new one in these words.
fn jams(stage: &Stage, workload: Value, need: &str) -> Result<()> {
    let old = roll(stage, workload)?;
    let new = stage.refused_of("web")?;
    stage
        .ask("")
        .blames(name(&new), DEADLOCK)
        .says(&format!("{} waits for {}", name(&new), name(&old)))
        .says(need);
    Ok(())
}

fn deployment(pod: Value) -> Value {
    workload("Deployment", pod)
}

fn on_host_port() -> Value {
    with_container(pod("web", "100m"), json!({"ports": [{"containerPort": 80, "hostPort": 80}]}))
}

fn over_a_host_port(stage: &Stage) -> Result<()> {
    stage.node("a", "2")?;
    jams(stage, deployment(on_host_port()), "holds host port 80")
}

fn over_a_gpu(stage: &Stage) -> Result<()> {
    let gpu = json!({"example.com/gpu": "1"});
    stage.node_with("a", "2", json!({"status": {"capacity": gpu, "allocatable": gpu}}))?;
    let web = with_container(pod("web", "100m"), json!({"resources": {"limits": gpu}}));
    jams(stage, deployment(web), "It needs 1 example.com/gpu")
}

fn over_room(stage: &Stage) -> Result<()> {
    stage.node("a", "2")?;
    jams(stage, deployment(pod("web", "1500m")), "It needs 1500m cpu; a has 500m free")
}

fn over_anti_affinity(stage: &Stage) -> Result<()> {
    stage.node("a", "2")?;
    jams(stage, deployment(pod("web", "100m").with(avoiding("web", HOST))), "anti-affinity")
}

fn over_anti_affinity_in_a_zone(stage: &Stage) -> Result<()> {
    stage.node_with("a", "2", zone("east"))?;
    stage.node_with("b", "2", zone("east"))?;
    jams(stage, deployment(pod("web", "100m").with(avoiding("web", ZONE))), "zone=east")
}

fn over_a_claim_for_one_pod(stage: &Stage) -> Result<()> {
    stage.create_all(volume("data", "ReadWriteOncePod", None))?;
    stage.node("a", "2")?;
    stage.node("b", "2")?;
    let web = pod("web", "100m").with(mounting(&["data"]));
    jams(stage, deployment(web), "claim data is ReadWriteOncePod")
}

/// Rolls a Deployment whose new pod has room only on the node that the old one is not on.
fn move_volume(stage: &Stage, claim: &str, mode: &str) -> Result<Value> {
    stage.create_all(volume(claim, mode, None))?;
    stage.node("a", "1")?;
    stage.node("b", "1")?;
    roll(stage, deployment(pod("web", "1").with(mounting(&[claim]))))?;
    stage.bound(&stage.pending_of("web")?)
}

fn over_a_volume_for_one_node(stage: &Stage) -> Result<()> {
    let new = move_volume(stage, "disk", "ReadWriteOnce")?;
    let failure = "Multi-Attach error for volume \"pv-disk\"";
    stage.event(&new, "attachdetach-controller", "FailedAttachVolume", failure)?;
    stage
        .ask("")
        .blames(name(&new), DEADLOCK)
        .verdict("starting")
        .says("its claim disk can be attached to one node only");
    Ok(())
}

fn not_over_a_volume_for_many_nodes(stage: &Stage) -> Result<()> {
    move_volume(stage, "share", "ReadWriteMany")?;
    stage.ask("").finds(&["pod-starting"]).exits(0);
    Ok(())
}

fn in_a_daemon_set_that_surges(stage: &Stage) -> Result<()> {
    stage.node("a", "2")?;
    let surge = json!({"updateStrategy": {"rollingUpdate": {"maxSurge": 1, "maxUnavailable": 0}}});
    jams(
        stage,
        workload("DaemonSet", on_host_port()).with(spec(surge)),
        "DaemonSet web has maxSurge",
    )
}

fn half_way_when_the_new_pod_needs_two_places(stage: &Stage) -> Result<()> {
    stage.node("a", "2")?;
    let pace = json!({"maxSurge": 0, "maxUnavailable": 1});
    let pair = spec(json!({"replicas": 2, "strategy": {"rollingUpdate": pace}}));
    let web = stage.create(deployment(pod("web", "1")).with(pair))?;
    let old = [stage.start(&stage.pending_of("web")?)?, stage.start(&stage.pending_of("web")?)?];
    stage.plane.patch(&location(&web), &spec(deployment(pod("web", "2"))["spec"].take()))?;
    let new = stage.refused_of("web")?;
    let stopped = wait_for("an old pod to be stopped", || {
        let now = old.iter().map(|pod| stage.plane.refresh(pod)).collect::<Result<Vec<_>>>()?;
        Ok(now.into_iter().find(|pod| pod["metadata"]["deletionTimestamp"].is_string()))
    })?;
    stage
        .ask("")
        .blames(name(&new), DEADLOCK)
        .says("must keep 1 replica available (maxUnavailable comes to 1 of 2)")
        .omits(&format!("waits for {}", name(&stopped)));
    Ok(())
}

fn not_if_the_strategy_stops_the_old_pod(stage: &Stage) -> Result<()> {
    stage.node("a", "2")?;
    let strategy = spec(json!({"strategy": {"rollingUpdate": {"maxUnavailable": 1}}}));
    let old = roll(stage, deployment(on_host_port()).with(strategy))?;
    let new = stage.refused_of("web")?;
    wait_until("the old pod to be stopped", || {
        Ok(stage.plane.refresh(&old)?["metadata"]["deletionTimestamp"].is_string())
    })?;
    stage
        .ask("")
        .blames(name(&new), "host-port-conflict")
        .says(&format!("{} is terminating, which frees enough on a", name(&old)));
    kubelet::finish(stage.plane, &old)?;
    stage.bound(&new).map(drop)
}

fn not_while_a_task_is_due_to_free_room(stage: &Stage) -> Result<()> {
    stage.node("a", "2")?;
    stage.running("a", task("backup", "1"))?;
    roll(stage, deployment(pod("web", "1")))?;
    let new = stage.refused_of("web")?;
    stage.ask("").blames(name(&new), "insufficient-resources").says("backup is due to finish");
    Ok(())
}

fn not_when_scaling_up(stage: &Stage) -> Result<()> {
    stage.node("a", "2")?;
    let web = stage.create(deployment(on_host_port()))?;
    stage.start(&stage.pending_of("web")?)?;
    stage.plane.patch(&location(&web), &spec(json!({"replicas": 2})))?;
    let second = stage.refused_of("web")?;
    stage.ask("").blames(name(&second), "host-port-conflict").omits("deadlock");
    Ok(())
}

fn not_if_the_new_pod_fits_no_node(stage: &Stage) -> Result<()> {
    stage.node("a", "2")?;
    let web = stage.create(deployment(pod("web", "1")))?;
    stage.start(&stage.pending_of("web")?)?;
    stage.plane.patch(&location(&web), &spec(deployment(pod("web", "3"))["spec"].take()))?;
    let new = stage.refused_of("web")?;
    stage.ask("").blames(name(&new), "insufficient-resources").omits("deadlock");
    Ok(())
}
