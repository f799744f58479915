//! What counts as having run, and where.

use anyhow::Result;
use serde_json::Value;
use unstuck_harness::objects::Edit;
use unstuck_harness::wait_until;

use super::Scenario;
use super::fleet::{Fleet, GATE, step};
use crate::buildmgr::lab::{APPLY, ARM, CLOUD, PLAN, codes, federated, named, plain, steps};
use crate::run::each;

pub const SCENARIOS: &[Scenario] = &[
    ("behind", a_member_that_missed_an_edit_is_behind_until_it_catches_up),
    ("recreated", steps_run_again_on_a_new_robot_and_volume),
    ("cleaned", a_step_whose_job_was_cleaned_up_unseen_does_not_run_again),
    ("traceless", a_step_that_left_no_trace_is_left_to_the_user),
    ("busy", a_plan_names_the_running_step_that_it_would_end_or_run_beside),
];

fn revisions(status: &Value) -> Vec<Option<u64>> {
    each(&status["instances"]).map(|instance| instance["revision"].as_u64()).collect()
}

fn a_member_that_missed_an_edit_is_behind_until_it_catches_up(fleet: &Fleet) -> Result<()> {
    let build = |command| federated(&[step("a", CLOUD, command), step("x", ARM, command)]);
    fleet.describe(&build("true"))?;
    fleet.apply("");
    assert_eq!(revisions(&fleet.run("status -o json").exits(0).json()), [Some(1); 2]);

    fleet.arm.link.cut();
    fleet.describe(&build("echo edited"))?;
    fleet.run(APPLY).exits(1).says("Done on 1 of 2 clusters.");
    fleet.arm.link.mend();
    let status = fleet.replayed("status -o json").exits(3).json();
    assert_eq!(
        (codes(&status), revisions(&status)),
        (vec!["instance-behind"], vec![Some(2), Some(1)])
    );
    fleet.run("status --member arm=arm").exits(3).says("arm is behind");

    fleet.apply("");
    assert_eq!(revisions(&fleet.run("status -o json").exits(0).json()), [Some(2); 2]);
    assert_eq!(fleet.ran(), ["a a", "x x"]);
    Ok(())
}

fn steps_run_again_on_a_new_robot_and_volume(fleet: &Fleet) -> Result<()> {
    fleet.describe(&plain(&[step("a", CLOUD, "true"), step("b", CLOUD, "true")]))?;
    fleet.apply("");
    fleet.cloud.create_again()?;
    let status = fleet.replayed("status -o json").exits(3).json();
    assert_eq!(
        (codes(&status), &*steps(&status, "cloud")),
        (vec!["instance-behind"], "a:waiting b:waiting")
    );
    fleet
        .replayed(PLAN)
        .exits(0)
        .says("Robot rover and PersistentVolumeClaim rover-workspace have been");
    assert_eq!(steps(&fleet.apply(""), "cloud"), "a:replace b:replace");
    assert_eq!(fleet.cloud.ran(), "a b");
    fleet.run(PLAN).exits(0).says("No changes.");
    Ok(())
}

/// Leaves step `a` finished and its Job gone, with no apply to see either.
fn finish_unseen(fleet: &Fleet) -> Result<()> {
    fleet.describe(&plain(&[step("a", CLOUD, GATE), step("b", CLOUD, "true")]))?;
    let mut apply = fleet.start(APPLY);
    apply.until("step 1 of 2: a")?;
    apply.signal("KILL");
    fleet.cloud.open_gate()?;
    fleet.cloud.clean_up_jobs("Completed")
}

fn a_step_whose_job_was_cleaned_up_unseen_does_not_run_again(fleet: &Fleet) -> Result<()> {
    finish_unseen(fleet)?;
    let status = fleet.until_status_has("build-idle")?;
    assert_eq!(steps(&status, "cloud"), "a:succeeded b:waiting");
    fleet.replayed(PLAN).exits(0).says("its Job was cleaned up");
    assert_eq!(steps(&fleet.apply(""), "cloud"), "a:keep b:create");
    // The Events of that run say nothing of the next one.
    fleet.apply("--rerun a");
    assert_eq!(fleet.cloud.ran(), "a b a b");
    Ok(())
}

fn a_step_that_left_no_trace_is_left_to_the_user(fleet: &Fleet) -> Result<()> {
    finish_unseen(fleet)?;
    fleet.cloud.delete_all("v1", "Event")?;
    assert_eq!(codes(&fleet.replayed("status -o json").exits(3).json()), ["step-outcome-unknown"]);
    fleet.run(APPLY).exits(3).says("--on cloud and either --assume-done a or --rerun a");
    fleet.apply("--assume-done a");
    assert_eq!(fleet.cloud.ran(), "a b");
    Ok(())
}

fn a_plan_names_the_running_step_that_it_would_end_or_run_beside(fleet: &Fleet) -> Result<()> {
    fleet.describe(&plain(&[step("a", CLOUD, GATE)]))?;
    let apply = fleet.start(APPLY);
    wait_until("a to run", || Ok(fleet.run(PLAN).stdout.contains("it is running")))?;
    fleet.write("edit.json", &plain(&[step("a", CLOUD, "true")]))?;
    assert_eq!(
        codes(&fleet.replayed("plan -f edit.json -o json").exits(0).json()),
        ["running-step-ended"]
    );
    fleet.write("other.json", &plain(&[step("z", CLOUD, "true")]).with(named("other")))?;
    assert_eq!(
        codes(&fleet.replayed("plan -f other.json -o json").exits(3).json()),
        ["volumes-busy"]
    );
    fleet
        .run("apply -f other.json --yes")
        .exits(3)
        .says("the build nav uses the volume rover-workspace");

    fleet.cloud.open_gate()?;
    apply.end().exits(0);
    fleet.run("apply -f other.json --yes").exits(0);
    assert_eq!(fleet.cloud.ran(), "a z");
    Ok(())
}
