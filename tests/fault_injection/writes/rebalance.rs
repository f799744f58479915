//! A rebalance each way, `cancel`, `ttl` and `gc`, under the faulty controller.

use anyhow::Result;
use serde_json::json;
use unstuck_harness::karmada::objects::rebalancer;
use unstuck_harness::karmada::{Controller, clock};
use unstuck_harness::objects::Edit;
use unstuck_harness::wait_until;

use super::{Round, Task, empower, survive};
use crate::rebalance::stage::{Scene, Stage};

#[test]
fn a_rebalance_survives_a_fault_at_each_write() -> Result<()> {
    let stage = Stage::new()?;
    empower(&stage.plane, "rebalance")?;
    survive(
        6,
        &stage,
        &[
            ("named", named),
            ("batches", in_batches_with_a_ttl),
            ("brief", with_a_ttl_that_is_seen_out),
            ("direct", direct),
            ("cancel", cancel),
            ("ttl", ttl),
            ("gc", gc),
        ],
    )
}

const WORKLOADS: [&str; 2] = ["api", "web"];

fn open<'s>(stage: &'s Stage, round: &Round) -> Result<Scene<'s>> {
    let scene = stage.scene(&round.namespace)?;
    scene.change(|behavior| behavior.controller = Controller::Faulty);
    WORKLOADS.into_iter().try_for_each(|name| scene.add(name))?;
    Ok(scene)
}

/// Runs the command. A generation counts each trigger, each placement and each edit.
fn run(scene: &Scene, round: &Round, line: &str, signs_off: bool) -> Result<()> {
    let line = format!("rebalance {}", line.replace('@', &scene.name));
    let clusters = [("karmada", scene.plane)];
    round.run(Task { signs_off, ..Task::new(&clusters, &line) }, || {
        wait_until("the end of each short TTL", || {
            Ok(scene.rebalancers()?.iter().all(|one| one["spec"]["ttlSecondsAfterFinished"] != 1))
        })?;
        let mut end = json!([]);
        for name in WORKLOADS {
            let binding = scene.binding(name)?;
            let (spec, generation) = (&binding["spec"], &binding["metadata"]["generation"]);
            end.push(json!([
                spec["clusters"],
                spec["rescheduleTriggeredAt"].is_null(),
                generation
            ]));
        }
        for one in scene.rebalancers()? {
            end.push(json!([one["spec"], one["metadata"]["generation"]]));
        }
        Ok(end)
    })
}

fn named(stage: &Stage, round: &Round) -> Result<()> {
    run(&open(stage, round)?, round, "deployment/web", true)
}

fn in_batches_with_a_ttl(stage: &Stage, round: &Round) -> Result<()> {
    run(&open(stage, round)?, round, "--all --ttl 1h", false)
}

fn with_a_ttl_that_is_seen_out(stage: &Stage, round: &Round) -> Result<()> {
    run(&open(stage, round)?, round, "--all --max-parallel 2 --ttl 1", false)
}

fn direct(stage: &Stage, round: &Round) -> Result<()> {
    run(&open(stage, round)?, round, "deployment api web --direct", false)
}

fn cancel(stage: &Stage, round: &Round) -> Result<()> {
    let scene = open(stage, round)?;
    scene.change(|behavior| (behavior.scheduler_paused, behavior.bindings_locked) = (true, true));
    scene.report("deployment/api --direct --wait none", 0);
    let abandoned = scene.spawn("deployment/web --name @");
    wait_until("a retry", || Ok(scene.rebalancer()?.is_some_and(|one| one["status"].is_object())))?;
    drop(abandoned);
    run(&scene, round, "cancel", false)
}

fn ttl(stage: &Stage, round: &Round) -> Result<()> {
    let scene = open(stage, round)?;
    scene.change(|behavior| behavior.scheduler_paused = true);
    scene.plane.create(&rebalancer(&scene.name, &[scene.workload("web")], None))?;
    scene.finished()?;
    run(&scene, round, "ttl @ 1h", false)
}

fn gc(stage: &Stage, round: &Round) -> Result<()> {
    let scene = open(stage, round)?;
    scene.change(|behavior| behavior.controller = Controller::Absent);
    for (name, ttl) in [("first", 60), ("second", 60), ("living", 86_400)] {
        let (web, name) = (scene.workload("web"), format!("{}-{name}", scene.name));
        let status = json!({
            "finishTime": clock::stamp(clock::now() - 7200),
            "observedGeneration": 1,
            "observedWorkloads": [{"workload": web, "result": "Successful"}],
        });
        let more = json!({"metadata": {"labels": {"round": scene.name}}, "status": status});
        scene.plane.create(&rebalancer(&name, &[web], Some(ttl)).with(more))?;
    }
    run(&scene, round, "gc -l round=@", false)
}
