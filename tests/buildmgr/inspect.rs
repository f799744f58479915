//! `status`, `logs`, `repair` and `delete` on builds that exist.

use std::fs;
use std::process::Command;

use anyhow::Result;
use serde_json::json;
use unstuck_harness::objects::{Edit, item};
use unstuck_harness::robolaunch::owned_by;

use super::lab::*;
use crate::run::{Run, plugin_folder};

#[test]
fn a_running_build_can_be_watched_followed_and_dumped() -> Result<()> {
    let lab = Lab::open("watched")?;
    let slow = step("slow", ARM, &format!("{GATE}; echo through"))
        .with(json!({"env": [{"name": "PHRASE", "value": SECRET}]}));
    lab.describe(&federated(&[slow, quick("last", ARM)]))?;
    let apply = lab.start(APPLY);
    lab.arm.until_ran("slow")?;
    let (mut watch, mut logs) = (lab.start("status nav --watch"), lab.start("logs nav -f"));
    let next = lab.start("logs nav last -f");
    watch.until("running")?;
    logs.until("at the gate")?;
    lab.arm.open_gate()?;
    assert_eq!(logs.end().exits(0).stdout, "at the gate\nthrough\n");
    assert_eq!(next.end().exits(0).stdout, "this is last\n");
    apply.end().exits(0);
    watch.until("succeeded")?;
    watch.signal("INT").exits(0);

    let live = lab.read_only("status -o json").exits(0).json();
    assert_eq!(steps(&live, "arm"), "slow:succeeded last:succeeded");
    let dump = lab.kubectl("--context arm get jobs,pods,configmaps,robots -o yaml").output()?;
    fs::write(lab.path("dump.yaml"), dump.stdout)?;
    lab.arm.link.cut();
    let dumped = lab.run("status --from dump.yaml -o json").exits(0).json();
    assert_eq!(steps(&dumped, "arm"), steps(&live, "arm"));
    lab.run("repair --from dump.yaml --yes").exits(2);
    Ok(())
}

#[test]
fn repair_removes_a_stray_that_the_status_hides_and_no_lookalike() -> Result<()> {
    let lab = Lab::open("stray")?;
    let build = [quick("deps", CLOUD), script("own", ARM, "echo new")];
    let listed = json!({"step": build[1], "resource": {"created": true, "phase": "Succeeded"}});
    let status = json!({"status": {"active": true, "phase": "Ready", "steps": [listed]}});
    let manager = lab.arm.add(plain(&build).with(status))?;
    for job in ["nav-deps", "nav-own", "nav-renamed"] {
        lab.arm.add(foreign_job(job).with(owned_by(&manager)))?;
    }
    lab.arm.add(foreign_job("nav-deps-backup"))?;
    let stale = item("v1", "ConfigMap", "", "nav-scripts").with(json!({"data": {"own": "old"}}));
    let stale = lab.arm.add(stale.with(owned_by(&manager)))?;
    lab.arm.until_job_is("nav-own", "Complete")?;
    let status = lab.read_only("status --context arm -o json").exits(3).json();
    assert_eq!(codes(&status), ["stray-job", "leftover-job", "scripts-stale", "status-wrong"]);
    lab.read_only("status --context arm").says("It does not show the Job of deps.");

    lab.read_only("repair --context arm").exits(2);
    lab.run("repair --context arm --yes").exits(0).says("volumes remains");
    assert_eq!(lab.arm.jobs(), "nav-deps-backup nav-own");
    assert_eq!(lab.arm.refresh(&stale)?["data"]["own"], build[1]["script"]);
    lab.read_only("repair --context arm --yes").exits(0);
    assert!(codes(&lab.run("status --context arm -o json").exits(0).json()).is_empty());
    Ok(())
}

#[test]
fn delete_ends_a_running_build_and_takes_nothing_else() -> Result<()> {
    let lab = Lab::open("deleted")?;
    lab.describe(&plain(&[quick("a", CLOUD)]).with(named("nav-2")))?;
    lab.apply("");
    lab.cloud.add(foreign_job("nav-backup").with(json!({"spec": {"suspend": true}})))?;
    lab.describe(&federated(&[step("slow", CLOUD, GATE), quick("never", CLOUD)]))?;
    let apply = lab.start(APPLY);
    lab.cloud.until_ran("a slow")?;
    lab.run("delete nav --yes").exits(0);
    assert!(!apply.end().exits(3).stdout.contains("apply it again"));
    lab.cloud.until_idle()?;
    assert_eq!(lab.cloud.jobs(), "nav-2-a nav-backup");
    assert_eq!(lab.cloud.names("v1", "ConfigMap"), "nav-2-scripts nav-2.unstuck");
    assert_eq!(lab.arm.names("v1", "ConfigMap"), "");
    lab.read_only("delete nav --yes").exits(1);
    Ok(())
}

#[test]
fn the_offered_repair_works_as_it_is_printed() -> Result<()> {
    let lab = Lab::bare("offered")?;
    let manager = lab.arm.add(plain(&[quick("deps", CLOUD)]))?;
    lab.arm.add(foreign_job("nav-deps").with(owned_by(&manager)))?;
    lab.read_only("repair --context arm --yes").exits(0).says("in what could be checked");
    let status = lab.run(&format!("status --context arm --instance {ARM} -o json")).exits(3).json();
    let offered = status["findings"][0]["remedies"][0]["commands"][0].as_str().unwrap_or_default();
    lab.run(&format!("{} --yes", offered.trim_start_matches("kubectl buildmgr"))).exits(0);
    assert_eq!(lab.arm.jobs(), "");
    Ok(())
}

#[test]
fn a_dump_without_buildmanagers_does_not_show_that_there_is_no_build() {
    let mut status = Command::new(plugin_folder().join("kubectl-buildmgr"));
    status.env_clear().args(["status", "--from", "-", "--strict"]);
    status.feed(&foreign_job("other").to_string()).exits(3).says("BuildManagers");
}
