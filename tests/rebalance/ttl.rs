//! A TTL holds under the fixed controller and the faulty one, and never ends early.

use anyhow::{Context, Result};
use serde_json::json;
use unstuck_harness::karmada::objects::{binding, dynamic, rebalancer};
use unstuck_harness::karmada::{Controller, clock};
use unstuck_harness::{wait_for, wait_until};

use super::stage::{Scene, Stage, balanced, finding, is_by_plugin, plays, results};
use crate::run::column;

#[test]
fn a_ttl_holds_under_either_controller() -> Result<()> {
    Stage::new()?.play(
        &[Controller::Fixed, Controller::Faulty],
        plays![
            at_creation,
            zero,
            added_later,
            shortened,
            lengthened,
            long,
            not_waited_for,
            interrupted_before_the_finish,
            deleted_from_the_client,
            interrupted_after_the_edit,
            a_failure_is_told_at_once,
        ],
    )
}

/// Checks by the server's own record that the rebalancer went no earlier than `ttl` after its last
/// finish, and says whether the plugin deleted it.
fn expires(scene: &Scene, ttl: i64) -> Result<bool> {
    let record = || scene.stage.requests(&format!("\"name\":\"{}\"", scene.name));
    let deletion = wait_for("the deletion", || {
        let mut all = record()?.into_iter();
        Ok(all.find(|one| one["verb"] == "delete" && one["responseStatus"]["code"] == 200))
    })?;
    let finishes = record()?
        .into_iter()
        .filter_map(|one| clock::seconds(&one["responseObject"]["status"]["finishTime"]));
    let finish = finishes.max().context("it never finished")?;
    let received = deletion["requestReceivedTimestamp"].as_str().unwrap_or_default();
    let whole = json!(received.split('.').next());
    let age = clock::seconds(&whole).context("the deletion has no time")? - finish;
    assert!(age >= ttl, "deleted {age}s after its finish, with a TTL of {ttl}s");
    Ok(is_by_plugin(&deletion))
}

/// A finished rebalancer that somebody else wrote.
fn by_hand(scene: &Scene, ttl: Option<i64>) -> Result<()> {
    scene.add("web")?;
    scene.plane.create(&rebalancer(&scene.name, &[scene.workload("web")], ttl))?;
    scene.finished().map(drop)
}

fn at_creation(scene: &Scene) -> Result<()> {
    scene.add("web")?;
    let report = scene.report("deployment/web --name @ --ttl 4", 0);
    assert_eq!(scene.rebalancer()?, None);
    assert_eq!(column(&report["rebalancers"], "state"), ["deleted"]);
    assert_eq!(report["workloads"][0]["after"], balanced());
    expires(scene, 4).map(drop)
}

fn zero(scene: &Scene) -> Result<()> {
    scene.add("web")?;
    let report = scene.report("deployment/web --name @ --ttl 0", 0);
    assert_eq!(scene.rebalancer()?, None);
    assert_eq!(column(&report["rebalancers"], "state"), ["deleted"]);
    assert_eq!(report["workloads"][0]["after"], balanced());
    expires(scene, 0).map(drop)
}

fn added_later(scene: &Scene) -> Result<()> {
    by_hand(scene, None)?;
    scene.report("ttl @ 3", 0);
    assert_eq!(scene.rebalancer()?, None);
    expires(scene, 3).map(drop)
}

fn shortened(scene: &Scene) -> Result<()> {
    by_hand(scene, Some(3600))?;
    scene.report("ttl @ 2", 0);
    assert_eq!(scene.rebalancer()?, None);
    expires(scene, 2).map(drop)
}

fn lengthened(scene: &Scene) -> Result<()> {
    by_hand(scene, Some(600))?;
    let report = scene.report("ttl @ 1h", 0);
    let finish = clock::seconds(&scene.finished()?["status"]["finishTime"]);
    assert_eq!(clock::seconds(&report["rebalancers"][0]["expiresAt"]), finish.map(|at| at + 3600));
    Ok(())
}

fn long(scene: &Scene) -> Result<()> {
    scene.add("web")?;
    let ran = scene.run("deployment/web --name @ --ttl 1h --yes").exits(0);
    let left = scene.finished()?;
    let finish = clock::seconds(&left["status"]["finishTime"]).context("no finish")?;
    ran.says(&format!("expires at {}", clock::stamp(finish + 3600))).says("rebalance gc");
    // One edit, which repeats an entry.
    assert_eq!(left["metadata"]["generation"], 2);
    let web = scene.workload("web");
    assert_eq!(left["spec"], json!({"ttlSecondsAfterFinished": 3600, "workloads": [web, web]}));
    Ok(())
}

fn not_waited_for(scene: &Scene) -> Result<()> {
    scene.add("web")?;
    scene.change(|behavior| behavior.scheduler_paused = true);
    let report = scene.report("deployment/web --name @ --ttl 6 --wait none", 0);
    assert_eq!(results(&report), ["triggered"]);
    assert!(!expires(scene, 6)?, "the controller's timer must do it");
    Ok(())
}

fn interrupted_before_the_finish(scene: &Scene) -> Result<()> {
    scene.add("web")?;
    scene.change(|behavior| behavior.bindings_locked = true);
    let running = scene.spawn("deployment/web --name @ --ttl 3");
    let seen =
        wait_for("a retry", || Ok(scene.rebalancer()?.filter(|one| one["status"].is_object())))?;
    assert_eq!(seen["spec"]["ttlSecondsAfterFinished"], 3);
    let report = running.signal("INT").exits(1).json();
    finding(&report, "trigger-pending");

    // Only the faulty controller leaves anything to complete.
    scene.change(|behavior| {
        (behavior.bindings_locked, behavior.controller) = (false, Controller::Faulty);
    });
    scene.finished()?;
    scene.remedy(&report, "ttl-not-armed")?.exits(0);
    expires(scene, 3).map(drop)
}

fn deleted_from_the_client(scene: &Scene) -> Result<()> {
    by_hand(scene, None)?;
    scene.change(|behavior| behavior.controller = Controller::Absent);
    let ran = scene.run("ttl @ 1 --yes").exits(0);
    assert!(ran.stderr.contains("deleted from here") && !ran.stderr.contains("is safe"), "{ran:?}");
    assert!(expires(scene, 1)?);
    Ok(())
}

fn interrupted_after_the_edit(scene: &Scene) -> Result<()> {
    scene.add("web")?;
    scene.change(|behavior| behavior.scheduler_paused = true);
    let running = scene.spawn("deployment/web --name @ --ttl 5");
    wait_until("the edit", || {
        Ok(scene.rebalancer()?.is_some_and(|one| one["metadata"]["generation"] == 2))
    })?;
    finding(&running.signal("INT").exits(1).json(), "trigger-pending");
    assert!(!expires(scene, 5)?, "the controller's timer must do it");
    Ok(())
}

fn a_failure_is_told_at_once(scene: &Scene) -> Result<()> {
    scene.bind(&binding(&scene.workload("big"), dynamic(&["member1"]), &[("member2", 500)]))?;
    scene.run("deployment/big --name @ --ttl 2m --force --yes").exits(3).says("expires at");
    assert_eq!(scene.finished()?["metadata"]["generation"], 2);
    Ok(())
}
