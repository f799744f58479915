//! Pods that have a node and do not start, from what a kubelet would report.

use anyhow::Result;
use serde_json::{Value, json};
use unstuck_harness::kubelet;
use unstuck_harness::objects::Edit;

use crate::why_pending::stage::*;

scenes![
    the_image_cannot_be_pulled,
    a_secret_is_missing,
    an_init_container_keeps_failing,
    a_mount_fails_until_it_works,
    an_attach_fails_and_so_the_mount,
    another_node_has_the_volume,
    the_sandbox_fails_whatever_the_request,
    a_memory_limit_in_thousandths_kills_the_sandbox,
    the_node_is_not_ready,
    the_kubelet_rejects_it,
];

fn placed(stage: &Stage, pod: Value) -> Result<Value> {
    stage.node("a", "4")?;
    stage.bound(&stage.create(pod)?)
}

/// A pod for which the kubelet has no more to say than that it is being set up.
fn creating(stage: &Stage, pod: Value) -> Result<Value> {
    kubelet::hold(stage.plane, &placed(stage, pod)?, "app", "ContainerCreating", "")
}

fn the_image_cannot_be_pulled(stage: &Stage) -> Result<()> {
    let web = placed(stage, pod("web", "1"))?;
    kubelet::hold(stage.plane, &web, "app", "ErrImagePull", "manifest unknown")?;
    stage
        .ask("")
        .blames("web", "image-pull-failed")
        .verdict("starting")
        .says("container app cannot get its image example.com/app:1")
        .says("manifest unknown");
    Ok(())
}

fn a_secret_is_missing(stage: &Stage) -> Result<()> {
    let web = placed(stage, pod("web", "1"))?;
    kubelet::hold(
        stage.plane,
        &web,
        "app",
        "CreateContainerConfigError",
        "secret \"db\" not found",
    )?;
    stage.ask("").blames("web", "container-setup-failed").says("secret \"db\" not found");
    Ok(())
}

fn an_init_container_keeps_failing(stage: &Stage) -> Result<()> {
    let web = placed(stage, pod("web", "1").with(init("migrate", "1", json!({}))))?;
    let held = kubelet::hold(stage.plane, &web, "migrate", "CrashLoopBackOff", "back-off 40s")?;
    let report = |restarts: u32, state: Value| {
        let mut status = held["status"]["initContainerStatuses"][0].clone();
        (status["state"], status["restartCount"]) = (state, json!(restarts));
        if restarts > 0 {
            let (from, to) = ("2026-01-01T00:00:00Z", "2026-01-01T00:00:05Z");
            status["lastState"] =
                json!({"terminated": {"exitCode": 7, "startedAt": from, "finishedAt": to}});
        }
        stage.plane.patch_status(&web, &json!({"initContainerStatuses": [status]}))
    };
    report(0, json!({"running": {}}))?;
    stage.ask("").finds(&["pod-starting"]).exits(0).says("init container migrate is running");

    // The answer must not depend on the moment of the loop at which it is asked for.
    for state in [
        json!({"waiting": {"reason": "CrashLoopBackOff"}}),
        json!({"running": {}}),
        json!({"terminated": {"exitCode": 7, "reason": "Error"}}),
    ] {
        report(4, state)?;
        stage
            .ask("")
            .blames("web", "container-crashing")
            .says("init container migrate fails with exit code 7")
            .says("has had 4 restarts");
    }
    report(4, json!({"running": {"startedAt": "2026-01-01T00:01:00Z"}}))?;
    stage.ask("--now 2026-01-01T00:09:00Z").finds(&["pod-starting"]);
    Ok(())
}

fn a_mount_fails_until_it_works(stage: &Stage) -> Result<()> {
    let web = creating(stage, pod("web", "1"))?;
    let failure = "MountVolume.SetUp failed for volume \"conf\" : configmap \"conf\" not found";
    stage.event(&web, "kubelet", "FailedMount", failure)?;
    stage.ask("").blames("web", "mount-failed").says(failure);
    stage.event(&web, "kubelet", "Pulling", "Pulling image")?;
    stage.ask("").finds(&["pod-starting"]).exits(0);
    Ok(())
}

fn an_attach_fails_and_so_the_mount(stage: &Stage) -> Result<()> {
    let web = creating(stage, pod("web", "1"))?;
    stage.event(&web, "attachdetach-controller", "FailedAttachVolume", "disk pv-1 is gone")?;
    stage.event(&web, "kubelet", "FailedMount", "timed out waiting for the condition")?;
    stage.ask("").blames("web", "attach-failed").says("disk pv-1 is gone");
    Ok(())
}

fn another_node_has_the_volume(stage: &Stage) -> Result<()> {
    stage.create_all(volume("shared", "ReadWriteOnce", None))?;
    stage.node("b", "1")?;
    stage.running("b", pod("first", "1").with(mounting(&["shared"])))?;
    creating(stage, pod("second", "1").with(mounting(&["shared"])))?;
    stage
        .ask("")
        .blames("second", "multi-attach")
        .says("its claim shared is ReadWriteOnce, and first keeps it attached to b");
    Ok(())
}

fn memory(list: &str, amount: &str) -> Value {
    with_container(pod("web", "1"), json!({"resources": {list: {"memory": amount}}}))
}

fn the_sandbox_fails_whatever_the_request(stage: &Stage) -> Result<()> {
    let web = creating(stage, memory("requests", "512m"))?;
    stage.event(&web, "kubelet", "FailedCreatePodSandBox", "no IP addresses available")?;
    stage.ask("").finds(&["sandbox-failed", "unit-slip"]).says("no IP addresses available");
    Ok(())
}

fn a_memory_limit_in_thousandths_kills_the_sandbox(stage: &Stage) -> Result<()> {
    let web = creating(stage, memory("limits", "512m"))?;
    stage.event(&web, "kubelet", "FailedCreatePodSandBox", "container init was OOM-killed")?;
    stage
        .ask("")
        .blames("web", "unit-slip")
        .says("container app has resources.limits.memory of 512m")
        .says("512Mi was probably meant");
    Ok(())
}

fn the_node_is_not_ready(stage: &Stage) -> Result<()> {
    placed(stage, pod("web", "1"))?;
    let lost = json!({"status": {"conditions": [{"type": "Ready", "status": "Unknown"}]}});
    stage.plane.patch("/api/v1/nodes/a/status", &lost)?;
    stage.ask("").blames("web", "node-unready").says("its node a is not ready");
    Ok(())
}

fn the_kubelet_rejects_it(stage: &Stage) -> Result<()> {
    let web = placed(stage, pod("web", "1"))?;
    let message = "Pod was rejected: Node didn't have enough resource: cpu";
    let status = json!({"phase": "Failed", "reason": "OutOfcpu", "message": message});
    stage.plane.patch_status(&web, &status)?;
    stage.ask("").blames("web", "kubelet-rejected").says(
        "web was rejected by the kubelet of a (OutOfcpu): Node didn't have enough resource: cpu.",
    );
    Ok(())
}
