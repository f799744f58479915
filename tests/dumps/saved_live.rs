//! What real servers give: `--save`, and kubectl's own `cluster-info dump`.

use std::fs;

use anyhow::Result;
use serde_json::{Value, json};
use unstuck_harness::karmada::objects::rebalancer;
use unstuck_harness::objects::{self, Edit, item};
use unstuck_harness::robolaunch::{Operator, ROBOTS};
use unstuck_harness::{ControlPlane, incident};

use super::samples::{self, CANARY, Sample};
use super::saved::{assert_clean, assert_replayed, hoards, offer_as_fixture, plant};
use crate::buildmgr::lab::{self, ARM, CLOUD, Lab};
use crate::rebalance::stage::Stage;
use crate::run::{Ran, Run, column, through_kubectl};
use crate::running::Running;

#[test]
fn why_pending_replays_a_cluster_and_reads_its_cluster_info_dump() -> Result<()> {
    let (plane, sample) = (incident::plane()?, samples::incident());
    incident::healthy(&plane)?;
    incident::deadlock(&plane)?;
    let mut stuck = objects::pod(incident::NAMESPACE, "planted", &[("cpu", "900")]);
    plant(&mut stuck);
    for object in hoards(incident::NAMESPACE).iter().chain([&stuck]) {
        plane.create(object)?;
    }
    unstuck_harness::wait_until("the scheduler's word", || {
        Ok(objects::condition(&plane.refresh(&stuck)?, "PodScheduled").is_some())
    })?;
    every_mode_replays(&plane, &sample)?;
    a_refusal_replays(&plane, &sample)?;
    cluster_info_is_read(&plane, &sample)
}

fn every_mode_replays(plane: &ControlPlane, sample: &Sample) -> Result<()> {
    let (saved, manifest) = (sample.path("saved"), sample.path("pod.json"));
    sample.write("pod.json", objects::pod("apps", "new", &[("cpu", "1")]).to_string());
    let what_if = format!("-f {} -o json", manifest.display());
    let modes = [
        "-A -o wide",
        "--audit -o json",
        "--without-node titan-11",
        &what_if,
        "deploy/jenkins",
        "-o json",
    ];
    for mode in modes {
        let args = format!("-n jenkins {mode} --save {} --yes", saved.display());
        let live = through_kubectl(plane, &args).run();
        let scope = if mode.contains("--") { "-n jenkins" } else { "" };
        assert_replayed(&live, &sample.run(&format!("{mode} {scope} --from saved")), &saved);
    }
    assert!(!super::packing::gunzip(&fs::read(&saved)?).contains("made-up-agent-secret"));
    offer_as_fixture(&saved, "why-pending")?;
    // Another question gets no answer from lists that were never read.
    let other = sample.run("sts/db -n apps --from saved").exits(1);
    assert!(other.stderr.contains("not in the saved snapshot"), "{other:?}");

    // These save what they first saw.
    for mode in ["--watch", "--fix --dry-run"] {
        fs::remove_file(&saved)?;
        let mut command = plane.command(sample.executable(), &[]);
        command.args(format!("-n jenkins {mode} --yes --save").split(' ')).arg(&saved);
        let running = Running::start(command, &[]);
        unstuck_harness::wait_until("the file", || Ok(saved.exists()))?;
        drop(running);
        let (_, report) = sample.report("saved");
        assert!(column(&report["findings"], "code").contains(&"priority-deadlock"));
    }
    Ok(())
}

fn a_refusal_replays(plane: &ControlPlane, sample: &Sample) -> Result<()> {
    let rbac = |kind| item("rbac.authorization.k8s.io/v1", kind, incident::NAMESPACE, "pods");
    let rules = json!([{"apiGroups": [""], "resources": ["pods"], "verbs": ["list"]}]);
    plane.create(&rbac("Role").with(json!({"rules": rules})))?;
    plane.create(&rbac("RoleBinding").with(json!({
        "roleRef": {"kind": "Role", "name": "pods"},
        "subjects": [{"kind": "User", "name": "guest"}],
    })))?;
    let saved = sample.path("saved");
    let args = format!("-n jenkins --as guest -o json --yes --save {}", saved.display());
    let live = unstuck_harness::wait_for("the role to hold", || {
        Ok(Some(through_kubectl(plane, &args).run()).filter(|ran| ran.stdout.contains("planted")))
    })?;
    assert!(live.json()["unchecked"].to_string().contains("forbidden"), "{live:?}");
    assert_replayed(&live, &sample.run("-o json --from saved"), &saved);
    Ok(())
}

fn cluster_info_is_read(plane: &ControlPlane, sample: &Sample) -> Result<()> {
    let now = "--now 2090-01-01T00:00:00Z";
    let live = through_kubectl(plane, &format!("-A -o json {now}")).run().exits(3).json();
    // A dump would go by the nodes, whose release need not be the server's.
    let now = format!(
        "{now} --scheduler-version {}",
        live["schedulerVersion"].as_str().unwrap_or_default()
    );
    let is_verified = |report: &Value| report.to_string().contains("\"verified\":true");
    // The nodes have no address, so each log is kubectl's line that says so.
    for (scope, is_whole) in [("-A", true), ("--namespaces=jenkins,apps", false)] {
        for format in ["json", "yaml"] {
            let name = format!("info-{is_whole}-{format}");
            let dump = ["cluster-info", "dump", scope, "-o", format];
            sample.write(&format!("{name}.txt"), plane.run_kubectl(&dump)?);
            let folder = format!("--output-directory={}", sample.path(&name).display());
            plane.run_kubectl(&[&dump[..], &[&folder]].concat())?;
            for from in [format!("{name}.txt"), name] {
                let (_, report) = sample.report(&format!("{from} {now}"));
                assert_clean(&report.to_string());
                assert_eq!(column(&report["pods"], "verdict"), ["unschedulable"; 2], "{from}");
                assert!(!is_whole || report["pods"] == live["pods"], "{from}");
                assert_eq!(
                    column(&report["unchecked"], "what").contains(&"Pods"),
                    !is_whole,
                    "{from}"
                );
                assert_eq!(is_verified(&report), is_whole, "{from}");
            }
        }
    }
    Ok(())
}

#[test]
fn rebalance_replays_plans_and_status() -> Result<()> {
    let (stage, sample) = (Stage::new()?, samples::fleet());
    let (scene, saved) = (stage.scene("saved")?, sample.path("saved"));
    let mut binding = scene.skewed("web");
    plant(&mut binding);
    scene.bind(&binding)?;
    // Only the workload has the label, so `-l` has to look beyond what is in a snapshot.
    let container = objects::container("app", &[]);
    let mut workload = item("apps/v1", "Deployment", "saved", "web").with(json!({
        "metadata": {"labels": {"tier": "front"}},
        "spec": {
            "selector": {"matchLabels": {"app": "web"}},
            "template": {"metadata": {"labels": {"app": "web"}}, "spec": {"containers": [container]}},
        },
    }));
    plant(&mut workload);
    stage.plane.create(&workload)?;
    let replays = |args: &str| {
        let live = scene.run(&format!("{args} --save {} --yes", saved.display()));
        assert_replayed(&live, &sample.plugin(&format!("{args} --from saved")).run(), &saved);
        live
    };
    assert_eq!(column(&replays("plan -l tier=front -o json").json()["workloads"], "name"), ["web"]);
    replays("plan deploy/web -o wide");
    replays("plan -o json");
    offer_as_fixture(&saved, "rebalance")?;

    let mut request = rebalancer("saved", &[scene.workload("absent")], Some(3600));
    plant(&mut request);
    stage.plane.create(&request)?;
    scene.finished()?;
    replays("status").says("saved");
    replays("status saved -o json");
    Ok(())
}

/// Runs a command with `--save`, and checks its replay, to which only `again` is given.
#[track_caller]
fn replays(lab: &Lab, args: &str, again: &str) -> Ran {
    let live = lab.read_only(&format!("{args} --save saved --yes"));
    let saved = lab.path("saved");
    let replay = samples::build().plugin(&format!("{again} --from {}", saved.display())).run();
    assert_replayed(&live, &replay, &saved);
    live
}

fn with_secret(step: Value, value: &str) -> Value {
    step.with(json!({"env": [{"name": "PHRASE", "value": value}]}))
}

#[test]
fn buildmgr_replays_several_clusters_with_their_plans_and_logs() -> Result<()> {
    let lab = Lab::open("saved")?;
    let setting = json!({"additionalConfigs": {"LICENCE": {"configType": "Env", "value": CANARY}}});
    lab.arm.patch(
        &objects::location(&item(ROBOTS, "Robot", "saved", "rover")),
        &json!({"spec": setting}),
    )?;
    for hoard in hoards(lab.namespace) {
        lab.arm.add(hoard)?;
    }
    let build = |last: &str| {
        let fetch = format!("export TOKEN={CANARY}\necho from https://ci:{CANARY}@example.com/a");
        let steps = [
            with_secret(lab::quick("deps", CLOUD), CANARY),
            lab::script("fetch", ARM, &fetch),
            with_secret(lab::step("make", ARM, &format!("KEY={last} echo made")), last),
        ];
        let own = json!([{"path": "/spec/steps/0/env/0/value", "value": format!("{CANARY}-own")}]);
        let overrides = json!([{"clusterName": "cloud", "clusterOverrides": own}]);
        lab::federated(&steps).with(json!({"spec": {"overrides": overrides}}))
    };
    lab.describe(&build(CANARY))?;
    assert_clean(&lab.apply("").to_string());
    replays(&lab, lab::PLAN, "plan").says("No changes.");
    replays(&lab, "logs nav fetch", "logs nav fetch").says("from https://***@example.com/a");
    replays(&lab, "status -o json", "status -o json");

    // A plan from dumps sees what the clusters show.
    lab.describe(&build(&format!("{CANARY}-new")))?;
    for cluster in ["cloud", "arm"] {
        let dump = lab
            .kubectl(&format!("--context {cluster} get jobs,configmaps,robots,pvc -o yaml"))
            .output()?;
        fs::write(lab.path(cluster), dump.stdout)?;
    }
    let dumped = replays(
        &lab,
        "plan -f build.json -n saved -o json --from cloud=cloud --from arm=arm",
        "plan -o json",
    );
    let live = replays(&lab, "plan -f build.json -o json", "plan -o json").json();
    assert_eq!(lab::steps(&live, "arm"), "deps:skip fetch:keep make:replace");
    assert_eq!(dumped.json()["summary"], live["summary"]);
    assert!(live.to_string().contains("+ env: PHRASE=***"), "{live}");
    offer_as_fixture(&lab.path("saved"), "buildmgr")?;
    assert_eq!(lab.run("plan -f build.json -o json --from saved").exits(0).json(), live);
    lab.run("plan --rerun deps --from saved").fails_with("saved for other manifests or flags");
    lab.run("status --from saved").fails_with("another command has saved it");

    replays(&lab, "status --member cloud=cloud --member arm=absent", "status").exits(1);
    Ok(())
}

#[test]
fn buildmgr_replays_the_plan_for_an_operator() -> Result<()> {
    let lab = Lab::alone("saved-operator")?;
    let _operator = Operator::start(&lab.cloud, lab.namespace, Operator::FIXED)?;
    let build = |secret: &str| {
        let fetch = lab::script("fetch", CLOUD, &format!("TOKEN={secret} true"));
        lab::plain(&[with_secret(lab::quick("deps", CLOUD), CANARY), fetch])
    };
    lab.describe(&build(CANARY))?;
    lab.apply("");
    replays(&lab, lab::PLAN, "plan").says("No changes.");
    replays(&lab, "status -o json", "status -o json");
    lab.describe(&build(&format!("{CANARY}-new")))?;
    replays(&lab, lab::PLAN, "plan").says("add --rerun fetch");
    lab.run("delete nav --yes").exits(0);
    Ok(())
}
