//! Ways to look before applying: dry runs, the confirmation and saved plans.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use anyhow::Result;
use serde_json::json;
use unstuck_harness::objects::{item, location};
use unstuck_harness::robolaunch::ROBOTS;

use super::lab::*;

#[test]
fn nothing_is_written_in_a_dry_run_or_without_consent() -> Result<()> {
    let lab = Lab::open("dry")?;
    lab.describe(&federated(&[quick("a", CLOUD), script("b", ARM, "true")]))?;
    assert!(lab.read_only("apply -f build.json").exits(2).stderr.contains("add --yes"));
    lab.read_only("apply -f build.json --dry-run=client").exits(0).says("2 to create");
    lab.run("apply -f build.json --dry-run=server").exits(0).says("dry run");
    let attempts = [lab.cloud.attempts(), lab.arm.attempts()].concat();
    assert!(!attempts.is_empty() && attempts.iter().all(|write| !write.took_effect));

    lab.apply("");
    let before = lab.cloud.job_writes();
    lab.read_only("delete nav").exits(2);
    lab.read_only("delete nav --dry-run=client").exits(0);
    lab.run("delete nav --dry-run=server").exits(0);
    lab.run("apply -f build.json --rerun a --dry-run=server").exits(0);
    assert_eq!((lab.cloud.job_writes(), lab.cloud.jobs()), (before, "nav-a".into()));
    Ok(())
}

#[test]
fn a_saved_plan_is_applied_only_while_it_is_true() -> Result<()> {
    let lab = Lab::open("planned")?;
    lab.describe(&federated(&[quick("a", CLOUD), quick("b", ARM)]))?;
    lab.read_only(&format!("{PLAN} --save-plan plan")).exits(0);
    assert_eq!(fs::metadata(lab.path("plan"))?.permissions().mode() & 0o077, 0);
    assert!(!fs::read_to_string(lab.path("plan"))?.contains(lab.cloud.admin_token()));

    let robot = item(ROBOTS, "Robot", lab.namespace, "rover");
    let rmw = |name: &str| json!({"spec": {"robot": {"rmwImplementation": name}}});
    lab.arm.patch(&location(&robot), &rmw("rmw_other"))?;
    lab.read_only("apply --plan plan --yes").exits(3).says("arm has a Robot that has changed");
    lab.arm.patch(&location(&robot), &rmw("rmw_test"))?;

    fs::remove_file(lab.path("build.json"))?;
    lab.run("apply --plan plan --yes").exits(0);
    assert_eq!([lab.cloud.ran(), lab.arm.ran()], ["a", "b"]);
    let again = lab.read_only("apply --plan plan --yes -o json").exits(3).json();
    assert_eq!(codes(&again), ["plan-outdated"]);
    Ok(())
}
