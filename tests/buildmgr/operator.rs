//! Builds that robolaunch's operator owns.

use anyhow::Result;
use serde_json::{Value, json};
use unstuck_harness::objects::{Edit, item};
use unstuck_harness::robolaunch::{CLOUD_INSTANCE, Operator, ROBOTS, TARGET_ROBOT, owned_by};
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

#[test]
fn a_rerun_is_refused_while_a_launch_holds_the_operator_up() -> Result<()> {
    let lab = Lab::alone("operator-launch")?;
    let _operator = Operator::start(&lab.cloud, lab.namespace, Operator::FIXED)?;
    lab.describe(&plain(&[quick("a", CLOUD)]))?;
    lab.apply("");
    let launch = |kind, name, labels: Value| {
        let metadata = json!({"labels": labels.with(json!({TARGET_ROBOT: "rover"}))});
        let active = json!({"metadata": metadata, "status": {"active": true, "phase": "Ready"}});
        lab.cloud.add(item(ROBOTS, kind, "", name).with(active))
    };
    launch("RobotDevSuite", "own", json!({"robolaunch.io/dev-suite-owned": "true"}))?;
    lab.read_only(&format!("{PLAN} --rerun a")).exits(0);
    launch("LaunchManager", "drive", json!({}))?;
    lab.read_only(PLAN).exits(0).says("No changes.");
    lab.read_only(&format!("{PLAN} --rerun a")).exits(3);
    lab.read_only(&format!("{APPLY} --rerun a")).exits(3).says("LaunchManager drive is active");

    lab.kubectl("delete job nav-a").output()?;
    lab.read_only("status")
        .exits(3)
        .says("does not start step a while LaunchManager drive is active");
    // As the refusal advises.
    lab.describe(&plain(&[quick("a", CLOUD)]).with(named("nav-2")))?;
    lab.apply("");
    assert_eq!(lab.cloud.ran(), "a a");
    Ok(())
}

#[test]
fn a_build_waits_for_the_workspaces_and_shares_its_robot_with_no_other() -> Result<()> {
    let lab = Lab::alone("operator-workspaces")?;
    let workspaces = |phase| {
        let status = json!({"workspaceManagerStatus": {"status": {"phase": phase}}});
        lab.cloud.patch_status(&item(ROBOTS, "Robot", lab.namespace, "rover"), &status)
    };
    workspaces("ConfiguringWorkspaces")?;
    let _operator = Operator::start(&lab.cloud, lab.namespace, Operator::FIXED)?;
    let builds = [plain(&[quick("a", CLOUD)]), plain(&[quick("z", CLOUD)]).with(named("next"))];
    lab.describe(&json!({"apiVersion": "v1", "kind": "List", "items": builds}))?;
    lab.read_only(APPLY).exits(3).says("nav and next are for the one Robot rover");

    lab.describe(&builds[0])?;
    assert_eq!(codes(&lab.read_only(&format!("{PLAN} -o json")).json()), ["workspaces-not-ready"]);
    let mut apply = lab.start(APPLY);
    apply.until("to create nav-a")?;
    lab.read_only("status").says("while the workspaces of Robot rover are not ready");
    workspaces("Ready")?;
    apply.end().exits(0);
    Ok(())
}

#[test]
fn an_edit_of_env_or_directory_is_not_run_and_a_missed_edit_shows() -> Result<()> {
    let lab = Lab::alone("operator-edits")?;
    let _cloud = Operator::start(&lab.cloud, lab.namespace, Operator::FIXED)?;
    let _arm = Operator::start(&lab.arm, lab.namespace, Operator::FIXED)?;
    let env = |value| json!({"env": [{"name": "JOBS", "value": value}]});
    let build = |edit: Value| {
        federated(&[script("a", CLOUD, "true").with(env("4")).with(edit), quick("x", ARM)])
    };
    lab.describe(&build(json!({})))?;
    assert_eq!(codes(&lab.apply("")), ["operator-keeps-going"]);
    lab.read_only(PLAN).says("No changes.");
    for edit in [json!({"workspace": "other"}), json!({"env": []}), env("8")] {
        lab.describe(&build(edit))?;
        assert_eq!(codes(&lab.read_only(&format!("{PLAN} -o json")).json()), ["edit-not-run"]);
    }
    assert_eq!(codes(&lab.apply("--on cloud")), ["edit-not-run"]);
    lab.read_only("status").exits(3).says("arm is behind: it has revision 1");
    lab.apply("");
    lab.read_only("status").exits(0);

    lab.describe(&build(env("a b")))?;
    lab.read_only(&format!("{PLAN} --rerun a")).says("JOBS may arrive changed or empty");
    Ok(())
}

#[test]
fn a_step_sees_the_same_with_and_without_the_operator() -> Result<()> {
    let lab = Lab::alone("both-routes")?;
    let _operator = Operator::start(&lab.cloud, lab.namespace, Operator::FIXED)?;
    let command = "echo '$$ $$$$' ${PWD##*/} >seen; /etc/custom/scripts/helper >>seen";
    let look = step("look", CLOUD, command).with(json!({
        "instances": [CLOUD, ARM],
        "workspace": "$PLACE",
        "env": [{"name": "PLACE", "value": "ws"}],
    }));
    lab.describe(&federated(&[look, script("helper", "spare", "echo helped")]))?;
    assert!(codes(&lab.apply("")).contains(&"step-mangled"));
    for cluster in [&lab.cloud, &lab.arm] {
        let seen = cluster.worker.claim(lab.namespace, "rover-workspace").join("ws/seen");
        assert_eq!(std::fs::read_to_string(seen)?, "$ $$ ws\nhelped\n");
    }
    Ok(())
}
