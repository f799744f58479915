//! `apply`, `stop`, `repair` and `delete`, on two clusters.

use anyhow::Result;
use serde_json::{Value, json};
use unstuck_harness::objects::{Edit, item};
use unstuck_harness::robolaunch::{self, FEDERATED, KubeFed, Operator, ROBOTS, owned_by};
use unstuck_harness::wait_until;

use super::{REPAIRER, Round, Task, empower, survive};
use crate::access::roles::grant;
use crate::buildmgr::lab::*;
use crate::fault_injection::kubeconfig;
use crate::run::Run;

#[test]
fn a_build_survives_a_fault_at_each_write() -> Result<()> {
    {
        let lab = Lab::bare("empowered")?;
        for cluster in [&lab.cloud, &lab.arm] {
            empower(cluster, "buildmgr")?;
            grant(cluster, REPAIRER, "logs", "")?;
        }
    }
    let direct: &[super::Errand<()>] =
        &[("apply", apply), ("edit", edit), ("stop", stop), ("repair", repair), ("delete", delete)];
    survive(6, &(), direct)?;
    let managed: &[super::Errand<()>] = &[
        ("operated", operated),
        ("federated", through_kubefed),
        ("unoperated", delete_operated),
        ("unfederated", delete_federated),
    ];
    survive(1, &(), managed)
}

const APPLY_MANIFEST: &str = "buildmgr apply -f manifest.json";

fn open(round: &Round) -> Result<Lab> {
    Lab::open(round.namespace.clone().leak())
}

/// Runs the command, and ends with the steps that ran and the objects that are left.
fn run(lab: &Lab, round: &Round, line: &str, manifest: Value) -> Result<()> {
    let clusters = [("cloud", &*lab.cloud), ("arm", &*lab.arm)];
    round.run(Task { manifest, ..Task::new(&clusters, line) }, || {
        let of = |cluster: &Cluster| -> Result<Value> {
            cluster.until_idle()?;
            let all = |version, kind| robolaunch::all(cluster, version, kind, lab.namespace);
            let jobs = all("batch/v1", "Job")?.into_iter();
            let jobs = jobs.map(|job| json!([job["metadata"]["name"], job["spec"]["suspend"]]));
            let maps = all("v1", "ConfigMap")?.into_iter();
            let maps = maps.map(|map| json!([map["metadata"]["name"], map["data"]["own"]]));
            Ok(json!([cluster.ran(), jobs.collect::<Value>(), maps.collect::<Value>()]))
        };
        let line = "buildmgr status --member cloud=cloud --member arm=arm -o json";
        let mut status = kubeconfig::direct(&lab.cloud, line);
        let status = status.env("KUBECONFIG", lab.path("kubeconfig")).run().json();
        Ok(json!([of(&lab.cloud)?, of(&lab.arm)?, steps(&status, "cloud"), steps(&status, "arm")]))
    })
}

fn apply(_: &(), round: &Round) -> Result<()> {
    let build = federated(&[quick("a", CLOUD), quick("b", CLOUD), script("own", ARM, "echo")]);
    run(&open(round)?, round, APPLY_MANIFEST, build)
}

fn edit(_: &(), round: &Round) -> Result<()> {
    let lab = open(round)?;
    lab.describe(&plain(&[script("own", CLOUD, "echo old"), quick("dropped", CLOUD)]))?;
    lab.apply("");
    run(&lab, round, APPLY_MANIFEST, plain(&[script("own", CLOUD, "echo new")]))
}

/// A build that runs on both clusters, and that nobody follows.
fn abandoned(round: &Round) -> Result<Lab> {
    let lab = open(round)?;
    lab.describe(&federated(&[step("a", CLOUD, GATE), quick("b", CLOUD), step("x", ARM, GATE)]))?;
    let _apply = lab.start(APPLY);
    lab.cloud.until_ran("a")?;
    lab.arm.until_ran("x")?;
    Ok(lab)
}

fn stop(_: &(), round: &Round) -> Result<()> {
    run(&abandoned(round)?, round, "buildmgr stop nav", Value::Null)
}

fn delete(_: &(), round: &Round) -> Result<()> {
    run(&abandoned(round)?, round, "buildmgr delete nav", Value::Null)
}

fn repair(_: &(), round: &Round) -> Result<()> {
    let lab = open(round)?;
    let build = plain(&[quick("deps", ARM), script("own", CLOUD, "echo new")]);
    let manager = lab.cloud.add(build.with(json!({"status": {"active": true}})))?;
    for job in ["nav-deps", "nav-renamed"] {
        let idle = json!({"spec": {"suspend": true}});
        lab.cloud.add(foreign_job(job).with(owned_by(&manager)).with(idle))?;
    }
    let stale = item("v1", "ConfigMap", "", "nav-scripts").with(json!({"data": {"own": "old"}}));
    lab.cloud.add(stale.with(owned_by(&manager)))?;
    run(&lab, round, "buildmgr repair", Value::Null)
}

fn operated(_: &(), round: &Round) -> Result<()> {
    let lab = Lab::alone(round.namespace.clone().leak())?;
    let _operator = Operator::start(&lab.cloud, lab.namespace, Operator::FIXED)?;
    lab.describe(&plain(&[quick("dropped", CLOUD)]))?;
    lab.apply("");
    run(&lab, round, APPLY_MANIFEST, plain(&[quick("a", CLOUD)]))
}

fn delete_operated(_: &(), round: &Round) -> Result<()> {
    let lab = Lab::alone(round.namespace.clone().leak())?;
    let _operator = Operator::start(&lab.cloud, lab.namespace, Operator::FIXED)?;
    lab.describe(&plain(&[quick("a", CLOUD)]))?;
    lab.apply("");
    run(&lab, round, "buildmgr delete nav", Value::Null)?;
    wait_until("the build to go", || Ok(lab.cloud.names(ROBOTS, "BuildManager").is_empty()))
}

/// Has `act` work on a build under KubeFed, and waits until its two objects have these names.
fn under_kubefed(
    round: &Round,
    names: &str,
    act: impl Fn(&Lab, Value) -> Result<()>,
) -> Result<()> {
    let lab = Lab::alone(round.namespace.clone().leak())?;
    let _operator = Operator::start(&lab.cloud, lab.namespace, Operator::FIXED)?;
    let _kubefed = KubeFed::start(&lab.cloud, lab.namespace, &[("cloud", &**lab.cloud)])?;
    lab.cloud.add(federated_namespace(lab.namespace, &["cloud"]))?;
    act(&lab, federated(&[quick("a", CLOUD)]).with(placed_on(&["cloud"])))?;
    wait_until("both objects", || {
        let kinds = [(FEDERATED, "FederatedBuildManager"), (ROBOTS, "BuildManager")];
        Ok(kinds.iter().all(|(version, kind)| lab.cloud.names(version, kind) == names))
    })
}

fn through_kubefed(_: &(), round: &Round) -> Result<()> {
    under_kubefed(round, "nav", |lab, build| run(lab, round, APPLY_MANIFEST, build))
}

fn delete_federated(_: &(), round: &Round) -> Result<()> {
    under_kubefed(round, "", |lab, build| {
        lab.describe(&build)?;
        lab.apply("");
        run(lab, round, "buildmgr delete nav", Value::Null)
    })
}
