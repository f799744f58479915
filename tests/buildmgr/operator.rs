//! Builds that robolaunch's operator owns.

use anyhow::Result;
use serde_json::json;
use unstuck_harness::objects::Edit;
use unstuck_harness::robolaunch::{CLOUD_INSTANCE, Operator, ROBOTS, owned_by};
use unstuck_harness::wait_until;

use super::lab::*;
use crate::run::time_out_at;

#[test]
fn a_fixed_operator_is_given_the_build_and_followed() -> Result<()> {
    let lab = Lab::alone("operator-fixed")?;
    let mut operator = Operator::start(&lab.cloud, lab.namespace, Operator::FIXED)?;
    let selected = json!({"name": "old", "workspace": "ws", "command": "true",
        "selector": {CLOUD_INSTANCE: CLOUD}});
    lab.describe(&plain(&[selected]))?;
    assert!(
        codes(&lab.read_only(&format!("{APPLY} -o json")).exits(3).json())
            .contains(&"targeting-pruned")
    );

    let anywhere = json!({"name": "any", "workspace": "ws", "command": "true"});
    let mut build = vec![
        quick("x", ARM),
        anywhere,
        step("a", CLOUD, "true && echo '<é>' 2>&1"),
        quick("b", CLOUD),
    ];
    lab.describe(&plain(&build))?;
    lab.run(APPLY).exits(0).says("run by the operator").says("Step any runs nowhere");
    assert!(lab.cloud.job_writes().is_empty());
    lab.read_only(APPLY).exits(0).says("No changes.");

    build[2] = step("a", CLOUD, "echo edited");
    build.push(script("c", CLOUD, "echo added"));
    lab.describe(&plain(&build))?;
    lab.read_only(PLAN).exits(0).says("add --rerun a");
    assert!(codes(&lab.apply("--rerun a")).contains(&"step-may-start-early"));
    assert!(lab.cloud.ran().ends_with("b c"), "{}", lab.cloud.ran());
    lab.run("logs nav a").exits(0).says("edited");
    // The operator at once recreates a Job whose earlier steps have all succeeded.
    assert_eq!(lab.cloud.job_writes()[..2], ["delete nav-a", "delete nav-b"]);

    lab.describe(&plain(&[quick("z", CLOUD)]).with(named("next")))?;
    lab.run(APPLY).exits(0).says("next supersedes nav").says("3 to delete");
    wait_until("the superseded Jobs to go", || Ok(lab.cloud.jobs() == "next-z"))?;

    operator.scale_to_zero()?;
    lab.describe(&plain(&[quick("z", CLOUD), quick("late", CLOUD)]).with(named("next")))?;
    time_out_at("scaled to zero", |time| lab.run(&format!("{APPLY} --timeout {time}"))).exits(1);
    assert_eq!(lab.cloud.jobs(), "next-z");
    lab.run("delete next --yes").exits(0).says("takes up nav again");
    assert_eq!([lab.cloud.jobs(), lab.cloud.names(ROBOTS, "BuildManager")], ["", "nav"]);
    Ok(())
}

#[test]
fn a_faulty_operator_takes_force_and_has_its_strays_deleted() -> Result<()> {
    let lab = Lab::alone("operator-faulty")?;
    let _operator = Operator::start(&lab.arm, lab.namespace, Operator::FAULTY)?;
    let flaky = step("own", ARM, r#"[ -e "$SCRATCH/open" ]"#);
    lab.describe(&federated(&[quick("deps", CLOUD), flaky]))?;
    assert_eq!(
        codes(&lab.read_only(&format!("{APPLY} -o json")).exits(3).json()),
        ["operator-faulty"]
    );

    lab.run(&format!("{APPLY} --force")).exits(3).says("Deleted the stray Job nav-deps on arm");
    assert_eq!([lab.cloud.jobs(), lab.arm.jobs()], ["nav-deps", "nav-own"]);
    assert_eq!(lab.arm.job_writes(), ["delete nav-deps"]);
    lab.run("status nav").exits(3).says("It says BuildingRobot, but own has failed for good.");

    lab.arm.open_gate()?;
    assert_eq!(steps(&lab.apply("--force"), "arm"), "deps:skip own:replace");
    Ok(())
}

#[test]
fn a_step_that_the_operator_starts_out_of_turn_runs_again_in_its_turn() -> Result<()> {
    let lab = Lab::alone("operator-early")?;
    let mut stopped = Operator::start(&lab.cloud, lab.namespace, Operator::FIXED)?;
    stopped.scale_to_zero()?;
    let manager = lab.cloud.add(plain(&[quick("a", CLOUD)]))?;
    lab.cloud.add(foreign_job("nav-a").with(owned_by(&manager)))?;
    lab.describe(&plain(&[quick("a", CLOUD), quick("b", CLOUD)]))?;
    let mut apply = lab.start(&format!("{APPLY} --rerun a"));
    apply.until("to create nav-a")?;
    lab.cloud.add(foreign_job("nav-b").with(owned_by(&manager)))?;
    wait_until("the early Job to go", || Ok(lab.cloud.jobs().is_empty()))?;

    drop(stopped);
    let _operator = Operator::start(&lab.cloud, lab.namespace, Operator::FIXED)?;
    apply.end().exits(0);
    assert!(lab.cloud.ran().ends_with("a b"), "{}", lab.cloud.ran());
    assert_eq!(lab.cloud.job_writes(), ["delete nav-a", "delete nav-b"]);
    Ok(())
}
