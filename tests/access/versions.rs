//! Custom resources that the server has at another version than the plugins were written for.

use anyhow::Result;
use serde_json::{Value, json};
use unstuck_harness::karmada::objects::{deployment, rebalancer};
use unstuck_harness::objects::{Edit, item, location};
use unstuck_harness::{ControlPlane, custom, wait_until};

use crate::fault_injection::kubeconfig::direct;
use crate::run::Run;
use crate::running::Running;

const HELM: &str = "helm.toolkit.fluxcd.io";

fn failed(message: &str) -> Value {
    json!({"conditions": [{"type": "Ready", "status": "False", "reason": "InstallFailed", "message": message}]})
}

#[test]
fn a_kind_is_read_watched_and_written_at_the_version_that_is_served() -> Result<()> {
    let plane = ControlPlane::builder().scheduler(false).start()?;
    let run = |line| direct(&plane, line).run();
    // The group is served at our version, and prefers that, but only for another kind.
    custom::install(&plane, HELM, "v2", "Other")?;
    assert!(run("why-pending helmrelease/db").exits(1).stderr.contains("does not serve"));

    custom::install(&plane, HELM, "v2beta1", "HelmRelease")?;
    wait_until(
        "discovery",
        || Ok(plane.get(&format!("/apis/{HELM}"))?["versions"][1].is_object()),
    )?;
    let release = item(&format!("{HELM}/v2beta1"), "HelmRelease", "default", "db");
    let release = plane.create(&release.with(json!({"status": failed("no chart")})))?;
    let live = run("why-pending helmrelease/db").says("InstallFailed");
    let saved = plane.folder().join("saved.gz");
    direct(&plane, "why-pending helmrelease/db --save").arg(&saved).run();
    let replayed = direct(&plane, "why-pending helmrelease/db --from").arg(&saved).run();
    assert_eq!(replayed.says("InstallFailed").code, live.code);

    let mut watch = Running::start(direct(&plane, "why-pending helmrelease/db -w -o json"), &[]);
    watch.until("InstallFailed")?;
    let mut later = failed("no chart");
    later["conditions"][0]["reason"] = json!("UpgradeFailed");
    plane.patch_status(&release, &later)?;
    watch.until("UpgradeFailed")?;

    let mut definition = custom::definition("apps.karmada.io", "v1beta1", "WorkloadRebalancer");
    definition["spec"]["scope"] = json!("Cluster");
    plane.create(&definition)?;
    wait_until("discovery", || Ok(plane.find("/apis/apps.karmada.io/v1beta1")?.is_some()))?;
    let workloads = [deployment("default", "web")];
    let status = json!({"finishTime": "2020-01-01T00:00:00Z", "observedGeneration": 1,
        "observedWorkloads": [{"workload": workloads[0], "result": "Successful"}]});
    let old = rebalancer("old", &workloads, None)
        .with(json!({"apiVersion": "apps.karmada.io/v1beta1", "status": status}));
    let old = plane.create(&old)?;
    run("rebalance ttl old 1h --yes --dry-run=server").exits(0);
    run("rebalance gc --older-than 1h --yes").exits(0).says("Deleted 1 rebalancer");
    assert!(plane.find(&location(&old))?.is_none());
    Ok(())
}
