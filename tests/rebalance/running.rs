//! A run follows the bindings, and says what it leaves behind.

use anyhow::Result;
use serde_json::{Value, json};
use unstuck_harness::karmada::objects::{binding, cluster, dynamic, weighted};
use unstuck_harness::karmada::{Controller, clock};
use unstuck_harness::objects::{Edit, item, location};
use unstuck_harness::{ControlPlane, wait_until};

use super::stage::{Scene, Stage, balanced, finding, plays, results};
use crate::run::{column, time_out_at};
use crate::running::Running;

#[test]
fn a_run_is_seen_through() -> Result<()> {
    Stage::new()?.play(
        &[Controller::Fixed],
        plays![
            to_health,
            direct,
            no_controller,
            same_second,
            scheduler_ahead,
            scheduler_behind,
            adopted_by_a_rerun,
            timed_out_and_cancelled,
            batches_wait_for_health,
            batches_are_checked_again,
            the_first_failure_stops_it,
            refusals_write_nothing,
            dry_runs_write_nothing,
            a_forced_failure_gives_the_reason,
            with_rights_to_one_namespace,
        ],
    )
}

/// The report of a run that times out once it has got as far as `phrase`.
fn timed_out(scene: &Scene, args: &str, phrase: &str) -> Value {
    let run = |time: &str| scene.run(&format!("{args} --timeout {time} --yes -o json"));
    time_out_at(phrase, run).exits(1).json()
}

fn to_health(scene: &Scene) -> Result<()> {
    scene.add("web")?;
    wait_until("the old health", || {
        Ok(scene.binding("web")?["status"]["aggregatedStatus"].is_array())
    })?;
    scene.change(|behavior| behavior.members_paused = true);
    let running = scene.spawn("deployment/web --wait healthy");
    wait_until("the rescheduling", || {
        Ok(scene.binding("web")?["status"]["schedulerObservedGeneration"] == 3)
    })?;
    running.signal("INT").exits(1);
    timed_out(scene, "deployment/web --wait healthy", "applied on member1");

    scene.change(|behavior| behavior.members_paused = false);
    let report = scene.report("deployment/web --wait healthy", 0);
    let web = &report["workloads"][0];
    assert_eq!(web["before"], json!({"member2": 6}));
    assert_eq!([&web["predicted"], &web["after"]], [&balanced(); 2]);
    assert_eq!(web["result"], "healthy");
    Ok(())
}

fn direct(scene: &Scene) -> Result<()> {
    scene.add("web")?;
    scene.run("deployment/web --direct --ttl 5 --yes").exits(2);
    let report = scene.report("deployment/web --direct", 0);
    assert_eq!(report["workloads"][0]["after"], balanced());
    assert_eq!(column(&report["writes"], "verb"), ["patch"]);
    assert!(scene.rebalancers()?.is_empty());
    Ok(())
}

fn no_controller(scene: &Scene) -> Result<()> {
    scene.add("web")?;
    scene.change(|behavior| behavior.controller = Controller::Absent);
    let report = scene.report("deployment/web --ttl 5", 3);
    assert_eq!(column(&report["writes"], "verb"), ["create", "delete"]);
    assert!(scene.rebalancers()?.is_empty() && !scene.is_triggered("web")?);
    scene.remedy(&report, "no-controller")?.exits(0);
    assert!(scene.is_triggered("web")?);
    Ok(())
}

/// Rebalances both ways, each just after a pass of a scheduler whose clock is `skew` ahead.
fn just_scheduled(scene: &Scene, skew: i64) -> Result<()> {
    scene.change(|behavior| behavior.scheduler_skew = skew);
    for (name, way) in [("web", ""), ("api", "--direct")] {
        let last = json!({"status": {"lastScheduledTime": clock::stamp(clock::now() + skew)}});
        scene.bind(&scene.skewed(name).with(last))?;
        let report = scene.report(&format!("deployment/{name} {way}"), 0);
        assert_eq!(report["workloads"][0]["after"], balanced());
        let is_told = column(&report["findings"], "code").contains(&"clock-skew");
        assert_eq!(is_told, skew < 0, "{report:#}");
    }
    Ok(())
}

fn same_second(scene: &Scene) -> Result<()> {
    just_scheduled(scene, 0)
}

fn scheduler_ahead(scene: &Scene) -> Result<()> {
    just_scheduled(scene, 4)?;
    let last = json!({"status": {"lastScheduledTime": clock::stamp(clock::now() + 3600)}});
    scene.bind(&scene.skewed("far").with(last))?;
    assert_eq!(scene.report("deployment/far", 1)["writes"], json!([]));
    Ok(())
}

fn scheduler_behind(scene: &Scene) -> Result<()> {
    just_scheduled(scene, -600)
}

fn adopted_by_a_rerun(scene: &Scene) -> Result<()> {
    scene.add("web")?;
    scene.change(|behavior| behavior.scheduler_paused = true);
    let running = scene.spawn("deployment/web --name @");
    scene.await_trigger("web")?;
    finding(&running.signal("INT").exits(1).json(), "trigger-pending");

    scene.change(|behavior| behavior.scheduler_paused = false);
    let report = scene.report("deployment/web --name @", 0);
    assert_eq!(report["workloads"][0]["before"], json!({"member2": 6}));
    assert_eq!(report["workloads"][0]["after"], balanced());
    assert_eq!(scene.rebalancers()?.len(), 1);

    // Once it is confirmed, a rerun means another rebalance.
    scene.run("deployment/web --name @ --yes").fails_with("exists");
    scene.report("deployment/web", 0);
    assert_eq!(scene.rebalancers()?.len(), 2);
    Ok(())
}

fn timed_out_and_cancelled(scene: &Scene) -> Result<()> {
    scene.add("web")?;
    scene.change(|behavior| behavior.scheduler_paused = true);
    let report = timed_out(scene, "deployment/web --direct", "trigger-pending");
    assert_eq!(results(&report), ["triggered"]);
    scene.remedy(&report, "trigger-pending")?.exits(0);
    assert!(!scene.is_triggered("web")?);
    Ok(())
}

/// Starts on `a`, `b` and `c`, two at a time, and holds the first two short of health.
fn first_batch(scene: &Scene) -> Result<Running> {
    scene.change(|behavior| behavior.members_paused = true);
    ["a", "b", "c"].into_iter().try_for_each(|name| scene.add(name))?;
    let running = scene.spawn("--all --max-parallel 2");
    for name in ["a", "b"] {
        wait_until("a move", || Ok(scene.binding(name)?["spec"]["clusters"][1].is_object()))?;
    }
    Ok(running)
}

fn batches_wait_for_health(scene: &Scene) -> Result<()> {
    let report = first_batch(scene)?.signal("INT").exits(1).json();
    assert_eq!(results(&report)[2], "planned");
    // However long it waits, the third does not start.
    assert_eq!(results(&timed_out(scene, "--all --max-parallel 2", "\"planned\""))[2], "planned");
    assert!(!scene.is_triggered("c")?);

    scene.change(|behavior| behavior.members_paused = false);
    let report = scene.report("--all --max-parallel 2 --wait healthy", 0);
    assert_eq!(results(&report), ["healthy"; 3]);
    assert_eq!(scene.rebalancers()?.len(), 2);
    Ok(())
}

fn batches_are_checked_again(scene: &Scene) -> Result<()> {
    let running = first_batch(scene)?;
    let elsewhere = json!({"spec": {"placement": weighted(&[("gone", 1)])}});
    scene.plane.patch(&location(&scene.binding("c")?), &elsewhere)?;
    scene.change(|behavior| behavior.members_paused = false);
    let report = running.end().exits(3).json();
    assert_eq!(results(&report), ["healthy", "healthy", "refused"]);
    assert!(!scene.is_triggered("c")?);
    Ok(())
}

fn the_first_failure_stops_it(scene: &Scene) -> Result<()> {
    scene.change(|behavior| behavior.scheduler_paused = true);
    let own = scene.plane.create(&cluster(&scene.name, 3))?;
    let policy = weighted(&[(&scene.name, 1)]);
    scene.bind(&binding(&scene.workload("a"), policy, &[(&scene.name, 2)]))?;
    scene.add("b")?;
    let running = scene.spawn("deployment a b");
    scene.await_trigger("a")?;
    scene.plane.delete(&location(&own))?;
    // A round that began before the deletion still has the cluster, but not this edit.
    scene
        .plane
        .patch(&location(&scene.binding("a")?), &json!({"metadata": {"labels": {"a": "b"}}}))?;
    scene.change(|behavior| behavior.scheduler_paused = false);

    let report = running.end().exits(3).json();
    assert_eq!(results(&report), ["failed", "planned"]);
    let message = finding(&report, "reschedule-failed")["message"].to_string();
    assert!(message.contains("removed from every cluster") && message.contains("NoClusterFit"));
    assert!(!scene.is_triggered("b")?);
    Ok(())
}

fn refusals_write_nothing(scene: &Scene) -> Result<()> {
    for (name, target) in [("leaves", "member1"), ("nowhere", "gone")] {
        scene.bind(&binding(&scene.workload(name), weighted(&[(target, 1)]), &[("member2", 6)]))?;
    }
    for (args, code) in [
        ("deployment/leaves", "availability-low"),
        ("deployment/leaves --direct", "availability-low"),
        ("deployment/nowhere --force --min-available 0", "no-cluster-fits"),
    ] {
        let report = scene.report(args, 3);
        assert_eq!(finding(&report, code)["severity"], "error");
        assert_eq!((results(&report), &report["writes"]), (vec!["refused"], &json!([])));
    }
    assert!(scene.rebalancers()?.is_empty() && !scene.is_triggered("leaves")?);

    let report = scene.report("--all --force", 3);
    assert_eq!(report["workloads"][0]["after"], json!({"member1": 6}));
    assert!(!scene.is_triggered("nowhere")?);
    Ok(())
}

fn dry_runs_write_nothing(scene: &Scene) -> Result<()> {
    scene.add("web")?;
    for way in ["--ttl 5", "--direct"] {
        for mode in ["client", "server"] {
            scene.run(&format!("deployment/web {way} --dry-run={mode}")).exits(0).says("dry run");
        }
        let ran = scene.run(&format!("deployment/web {way}")).exits(2);
        assert!(ran.stderr.contains("--yes"), "{ran:?}");
    }
    assert!(scene.rebalancers()?.is_empty() && !scene.is_triggered("web")?);
    Ok(())
}

fn a_forced_failure_gives_the_reason(scene: &Scene) -> Result<()> {
    scene.bind(&binding(&scene.workload("big"), dynamic(&["member1"]), &[("member2", 500)]))?;
    finding(&scene.report("deployment/big", 3), "too-little-room");
    let report = scene.report("deployment/big --force", 3);
    let message = finding(&report, "reschedule-failed")["message"].to_string();
    assert!(message.contains("available replicas 100 are not enough"), "{message}");
    scene.remedy(&report, "reschedule-failed")?.exits(0);
    assert!(!scene.is_triggered("big")?);
    Ok(())
}

fn with_rights_to_one_namespace(scene: &Scene) -> Result<()> {
    scene.add("web")?;
    let rbac = |kind| item("rbac.authorization.k8s.io/v1", kind, &scene.name, "edit");
    let rule = json!({"apiGroups": ["work.karmada.io"], "resources": ["resourcebindings"], "verbs": ["get", "patch"]});
    scene.plane.create(&rbac("Role").with(json!({"rules": [rule]})))?;
    let subject = json!({"kind": "User", "name": ControlPlane::LIMITED_USER});
    let grant = json!({"subjects": [subject], "roleRef": {"kind": "Role", "name": "edit"}});
    scene.plane.create(&rbac("RoleBinding").with(grant))?;
    let (token, path) = (scene.plane.limited_token(), location(&scene.binding("web")?));
    wait_until("the role", || Ok(scene.plane.with_token(token).get(&path).is_ok()))?;

    let args = format!("deployment/web --token {token}");
    finding(&scene.report(&args, 3), "availability-unknown");
    let ran = scene.run(&format!("{args} --force --yes")).exits(1);
    assert!(ran.stderr.contains("--direct"), "{ran:?}");
    let report = scene.report(&format!("{args} --force --direct"), 0);
    assert_eq!(report["workloads"][0]["after"], balanced());
    Ok(())
}
