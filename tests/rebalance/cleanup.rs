//! `gc`, `status` and `cancel`.

use anyhow::Result;
use serde_json::json;
use unstuck_harness::karmada::objects::{binding, rebalancer, workload};
use unstuck_harness::karmada::{Controller, REBALANCERS, clock};
use unstuck_harness::objects::{Edit, location, name};
use unstuck_harness::wait_until;

use super::dumps::{alone, captured};
use super::stage::{Scene, Stage, finding, plays, results};
use crate::run::{column, each, run_and_replay};

#[test]
fn gc_deletes_the_expired_and_nothing_else() -> Result<()> {
    let stage = Stage::new()?;
    let scene = stage.scene("shop")?;
    scene.change(|behavior| behavior.controller = Controller::Absent);
    scene.add("web")?;
    let web = scene.workload("web");
    let finished = |name, ttl, result: Option<&str>| {
        let mut status =
            json!({"finishTime": clock::stamp(clock::now() - 7200), "observedGeneration": 1});
        status["observedWorkloads"] = json!([{"workload": web, "result": result}]);
        let made = rebalancer(name, std::slice::from_ref(&web), ttl);
        scene.plane.create(&made.with(json!({"status": status})))
    };
    let done = Some("Successful");
    finished("expired", Some(60), done)?;
    finished("failed", Some(0), Some("Failed"))?;
    finished("forever", None, done)?;
    finished("living", Some(86_400), done)?;
    finished("retrying", Some(60), None)?;
    let edited = finished("edited", Some(60), done)?;
    scene.plane.patch(&location(&edited), &json!({"spec": {"ttlSecondsAfterFinished": 61}}))?;
    scene.plane.create(&rebalancer("unanswered", std::slice::from_ref(&web), Some(0)))?;

    let status = scene.report("status", 0);
    let states = ["edited", "expired", "expired", "finished", "finished", "retrying", "unanswered"];
    assert_eq!(column(&status["rebalancers"], "state"), states);
    scene.run("status").says("overdue by 1h").says("left");
    assert_eq!(finding(&scene.report("plan", 0), "ttl-expired")["object"]["name"], "expired");

    scene.run("gc").exits(2);
    scene.run("gc --older-than 7 --yes").exits(2);
    for mode in ["client", "server"] {
        assert_eq!(scene.report(&format!("gc --dry-run={mode}"), 0)["deleted"], json!([]));
    }
    assert_eq!(scene.report("gc -n elsewhere", 0)["deleted"], json!([]));
    let swept = scene.report("gc --now 2999-01-01T00:00:00Z", 0);
    assert_eq!(swept["deleted"], json!(["expired", "failed"]));
    assert_eq!(scene.report("gc --older-than 3h", 0)["deleted"], json!([]));
    assert_eq!(scene.report("gc --older-than 1h", 0)["deleted"], json!(["forever"]));
    let left = scene.plane.list(REBALANCERS)?;
    assert_eq!(
        left.iter().map(name).collect::<Vec<_>>(),
        ["edited", "living", "retrying", "unanswered"]
    );
    Ok(())
}

#[test]
fn status_and_cancel_go_by_the_bindings() -> Result<()> {
    Stage::new()?.play(
        &[Controller::Faulty],
        plays![watched, cancelled, cancel_keeps_to_its_namespace, cancel_names_what_else_it_stops],
    )
}

fn watched(scene: &Scene) -> Result<()> {
    scene.add("web")?;
    scene.change(|behavior| behavior.scheduler_paused = true);
    let made = scene.plane.create(&rebalancer(&scene.name, &[scene.workload("web")], None))?;
    scene.finished()?;
    assert_eq!(results(&scene.report("status @", 0)), ["triggered"]);
    scene.run("status no-such").exits(1);

    let mut watch = scene.spawn("status @ --watch");
    let mut until = |expected: &[&str]| {
        watch.next_report(&format!("{expected:?}"), |report| results(report) == expected)
    };
    until(&["triggered"])?;
    scene.change(|behavior| behavior.scheduler_paused = false);
    until(&["healthy"])?;
    scene.plane.delete(&location(&made))?;
    until(&[])?;
    watch.end().exits(0);
    Ok(())
}

/// Leaves a rebalancer of ours that the controller keeps retrying.
fn abandon(scene: &Scene, targets: &str) -> Result<()> {
    let running = scene.spawn(&format!("{targets} --name @ --max-parallel 9"));
    wait_until("a retry", || Ok(scene.rebalancer()?.is_some_and(|one| one["status"].is_object())))?;
    running.signal("INT");
    Ok(())
}

fn cancelled(scene: &Scene) -> Result<()> {
    scene.change(|behavior| (behavior.scheduler_paused, behavior.bindings_locked) = (true, true));
    ["api", "web"].into_iter().try_for_each(|name| scene.add(name))?;
    scene.report("deployment/api --direct --wait none", 0);
    abandon(scene, "deployment/web")?;
    let foreign = scene.plane.create(&rebalancer("foreign", &[scene.workload("web")], None))?;

    scene.run("cancel").exits(2);
    scene.run("cancel --dry-run=server").exits(0);
    assert!(scene.is_triggered("api")? && scene.rebalancer()?.is_some());
    let report = scene.report("cancel", 0);
    assert_eq!(report["deleted"], json!([scene.name]));
    assert!(!scene.is_triggered("api")? && scene.plane.refresh(&foreign).is_ok());
    // Somebody else's rebalancer stays, and would trigger it after all.
    assert_eq!(finding(&report, "rebalancer-left")["object"]["name"], "foreign");
    assert_eq!(scene.report("cancel", 0)["writes"], json!([]));
    Ok(())
}

fn cancel_keeps_to_its_namespace(scene: &Scene) -> Result<()> {
    scene.stage.change("", |behavior| behavior.bindings_locked = true);
    let role = workload("rbac.authorization.k8s.io/v1", "ClusterRole", "", "reader");
    scene.bind(&binding(&role, json!({}), &[("member1", 0)]))?;
    abandon(scene, "clusterrole/reader")?;
    assert_eq!(scene.report("cancel", 0)["writes"], json!([]));
    assert_eq!(scene.report("cancel clusterrole/reader", 0)["deleted"], json!([scene.name]));
    Ok(())
}

fn cancel_names_what_else_it_stops(scene: &Scene) -> Result<()> {
    scene.change(|behavior| behavior.bindings_locked = true);
    ["api", "web"].into_iter().try_for_each(|name| scene.add(name))?;
    abandon(scene, "deployment api web")?;
    let ran = scene.run("cancel deployment/web --yes -o json").exits(0);
    assert!(ran.stderr.contains("/api"), "{ran:?}");
    assert!(each(&ran.json()["deleted"]).eq([&json!(scene.name)]));
    Ok(())
}

#[test]
fn status_says_when_a_late_trigger_may_have_been_ignored() {
    let is_in_doubt = |finished: &str| {
        let request =
            captured("rebalancer-ttl-bug").with(json!({"status": {"finishTime": finished}}));
        let dump = json!({"apiVersion": "v1", "kind": "List", "items": [request, captured("binding-after")]});
        let status = || alone("status -o json --from - --assume-complete");
        let report = run_and_replay(status, &dump.to_string()).json();
        column(&report["unchecked"], "what") == ["whether the rebalancer ttl-bug took effect"]
    };
    assert!(!is_in_doubt("2026-12-25T04:11:55Z"));
    assert!(is_in_doubt("2026-12-25T04:20:00Z"));
}
