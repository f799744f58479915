//! What the real Karmada does and an operator would not expect, with stand-ins that do the same.

use anyhow::Result;
use serde_json::{Value, json};
use unstuck_harness::karmada::Controller;
use unstuck_harness::karmada::objects::{binding, cluster, dynamic, weighted};
use unstuck_harness::objects::{Edit, location};
use unstuck_harness::wait_until;

use super::stage::{Scene, Stage, balanced, finding, plays, results};
use crate::run::{column, time_out_at};

#[test]
fn a_run_is_safe_by_default() -> Result<()> {
    Stage::new()?.play(
        &[Controller::Fixed],
        plays![
            a_second_pass_is_foreseen,
            a_member_that_is_cut_off_is_never_healthy,
            an_override_does_not_stall_it,
            one_that_was_never_scheduled_is_placed,
            two_runs_make_one_rebalancer,
            failback,
            a_failback_that_ends_early_says_so,
            a_failback_does_not_follow_an_ordinary_run,
        ],
    )
}

fn await_status(scene: &Scene, name: &str) -> Result<()> {
    wait_until("a member's status", || {
        Ok(scene.binding(name)?["status"]["aggregatedStatus"].is_array())
    })
}

fn a_second_pass_is_foreseen(scene: &Scene) -> Result<()> {
    let [empty, full] = ["empty", "full"].map(|it| format!("{}-{it}", scene.name));
    scene.plane.create(&cluster(&empty, 12))?;
    scene.plane.create(&cluster(&full, 4))?;
    scene.bind(&binding(&scene.workload("web"), dynamic(&[&empty, &full]), &[(&full, 12)]))?;
    scene.change(|behavior| behavior.second_pass = true);
    let report = scene.report("deployment/web --karmada-version 1.15 --min-available 0", 0);
    let web = &report["workloads"][0];
    assert_eq!([&web["predicted"][&full], &web["after"][&full]], [7, 4]);
    assert!(
        web["lowestAvailability"].as_u64() <= Some(33) && report["findings"] == json!([]),
        "{report:#}"
    );
    Ok(())
}

fn a_member_that_is_cut_off_is_never_healthy(scene: &Scene) -> Result<()> {
    let own = scene.plane.create(&cluster(&scene.name, 100))?;
    let policy = weighted(&[(&scene.name, 1), ("member2", 1)]);
    scene.bind(&binding(&scene.workload("web"), policy, &[(&scene.name, 1), ("member2", 9)]))?;
    await_status(scene, "web")?;
    let unready = json!({"status": {"conditions": [{"type": "Ready", "status": "False"}]}});
    scene.plane.patch(&format!("{}/status", location(&own)), &unready)?;
    finding(&scene.report("deployment/web", 3), "cluster-not-ready");

    let run = |time: &str| {
        scene.run(&format!("deployment/web --force --wait healthy --timeout {time} --yes -o json"))
    };
    assert_eq!(results(&time_out_at("newer than the move", run).exits(1).json()), ["rescheduled"]);
    let status = scene.run("status -o json").json();
    let own = crate::run::each(&status["workloads"]).find(|it| it["namespace"] == scene.name);
    assert_eq!(own.map(|it| &it["result"]), Some(&json!("rescheduled")));
    Ok(())
}

fn an_override_does_not_stall_it(scene: &Scene) -> Result<()> {
    scene.change(|behavior| behavior.overridden_replicas = Some(9));
    scene.add("web")?;
    await_status(scene, "web")?;
    assert_eq!(results(&scene.report("deployment/web --wait healthy", 0)), ["healthy"]);
    Ok(())
}

fn one_that_was_never_scheduled_is_placed(scene: &Scene) -> Result<()> {
    let failed = json!([{"type": "Scheduled", "status": "False", "reason": "NoClusterFit", "message": "no API", "lastTransitionTime": "2024-01-01T00:00:00Z"}]);
    scene.bind(&scene.skewed("web").with(json!({"spec": {"clusters": []}, "status": {"lastScheduledTime": null, "conditions": failed}})))?;
    assert_eq!(scene.report("--all --wait healthy", 0)["workloads"][0]["after"], balanced());
    Ok(())
}

fn two_runs_make_one_rebalancer(scene: &Scene) -> Result<()> {
    scene.add("web")?;
    scene.change(|behavior| behavior.members_paused = true);
    let both = [(); 2].map(|()| scene.spawn("deployment/web --wait healthy"));
    scene.await_trigger("web")?;
    scene.change(|behavior| behavior.members_paused = false);
    for run in both {
        assert_eq!(run.end().exits(0).json()["workloads"][0]["after"], balanced());
    }
    assert_eq!(scene.rebalancers()?.len(), 1);
    Ok(())
}

fn on_backup(scene: &Scene) -> Result<()> {
    let group = |name, cluster| json!({"affinityName": name, "clusterNames": [cluster]});
    let policy =
        json!({"clusterAffinities": [group("primary", "member1"), group("backup", "member2")]});
    let web = binding(&scene.workload("web"), policy, &[("member2", 2)]);
    scene.bind(&web.with(json!({"status": {"schedulerObservingAffinityName": "backup"}})))
}

fn group(scene: &Scene) -> Result<Value> {
    Ok(scene.binding("web")?["status"]["schedulerObservingAffinityName"].take())
}

fn failback(scene: &Scene) -> Result<()> {
    on_backup(scene)?;
    let args = "--all --failback --karmada-version 1.18.2";
    let refused = scene.report(args, 3);
    assert_eq!(
        (column(&refused["findings"], "code"), &refused["writes"]),
        (vec!["availability-low"], &json!([]))
    );
    scene.run(&format!("{args} --force --dry-run=server")).exits(0).says("dry run");
    assert_eq!(group(scene)?, "backup");
    assert_eq!(
        scene.report(&format!("{args} --force"), 0)["workloads"][0]["after"],
        json!({"member1": 2})
    );
    Ok(())
}

fn a_failback_that_ends_early_says_so(scene: &Scene) -> Result<()> {
    on_backup(scene)?;
    scene.change(|behavior| behavior.controller = Controller::Absent);
    let report = scene.report("deployment/web --failback --karmada-version 1.18.2 --force", 3);
    assert_eq!(group(scene)?, "primary");
    let undo = finding(&report, "failback-unfinished")["remedies"][0]["commands"][0]
        .as_str()
        .unwrap_or_default();
    scene.shell(undo).exits(0);
    assert_eq!(group(scene)?, "backup");
    Ok(())
}

fn a_failback_does_not_follow_an_ordinary_run(scene: &Scene) -> Result<()> {
    on_backup(scene)?;
    let args = "deployment/web --karmada-version 1.18.2 --force";
    scene.report(&format!("{args} --wait none"), 0);
    wait_until("the scheduler", || {
        let binding = scene.binding("web")?;
        let times =
            [&binding["spec"]["rescheduleTriggeredAt"], &binding["status"]["lastScheduledTime"]];
        Ok(times[0].is_string() && times[0].as_str() <= times[1].as_str())
    })?;
    let report = scene.report(&format!("{args} --failback"), 0);
    assert_eq!(report["workloads"][0]["after"], json!({"member1": 2}));
    Ok(())
}
