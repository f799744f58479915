//! What the other clusters do when one fails, or drops off the network.

use anyhow::Result;

use super::Scenario;
use super::fleet::{Fleet, GATE, step};
use crate::buildmgr::lab::{APPLY, ARM, CLOUD, codes, federated};
use crate::run::column;

pub const SCENARIOS: &[Scenario] = &[
    ("outage", an_apply_carries_on_after_an_outage),
    ("canary", a_failed_canary_leaves_the_others_untouched),
    ("swept", a_failure_that_is_cleaned_up_unseen_halts_the_others),
    ("swapped", no_step_runs_on_a_volume_that_was_replaced_in_mid_build),
    ("halted", no_step_starts_after_another_has_failed),
];

fn an_apply_carries_on_after_an_outage(fleet: &Fleet) -> Result<()> {
    let build = [step("a", CLOUD, "true"), step("x", ARM, GATE), step("y", ARM, "true")];
    fleet.describe(&federated(&build))?;
    let mut apply = fleet.start(APPLY);
    apply.until("step 1 of 2: x")?;
    fleet.arm.link.cut();
    apply.until("unreachable; waiting up to 10m")?;
    fleet.arm.open_gate()?;
    fleet.arm.clean_up_jobs("Completed")?;
    fleet.arm.link.mend();
    apply.end().exits(0).says("Done on 2 clusters.");
    assert_eq!(fleet.ran(), ["a", "x y"]);
    Ok(())
}

fn a_failed_canary_leaves_the_others_untouched(fleet: &Fleet) -> Result<()> {
    fleet.describe(&federated(&[step("a", CLOUD, "true"), step("test", ARM, "[ -e open ]")]))?;
    let report = fleet.run(&format!("{APPLY} --canary arm --keep-going -o json")).exits(3).json();
    assert_eq!(codes(&report), ["step-failed", "rollout-halted"]);
    assert_eq!(column(&report["instances"], "result"), ["waiting", "failed"]);
    assert_eq!(
        (fleet.ran(), fleet.cloud.all("v1", "ConfigMap")?.len()),
        (["", "test test"].map(String::from), 0)
    );
    fleet
        .run("status --member arm=arm")
        .exits(3)
        .says("cloud is a member of nav, and no apply has reached it");

    fleet.arm.open_gate()?;
    fleet.apply("--canary arm");
    assert_eq!(fleet.ran(), ["a", "test test test"]);
    Ok(())
}

fn no_step_starts_after_another_has_failed(fleet: &Fleet) -> Result<()> {
    let build = [step("test", CLOUD, "false"), step("x", ARM, GATE), step("flash", ARM, "true")];
    fleet.describe(&federated(&build))?;
    let mut apply = fleet.start(APPLY);
    apply.until("nav-test failed")?;
    fleet.arm.open_gate()?;
    apply.end().exits(3).says("cloud did not finish, so no further step was started on arm");
    assert_eq!(fleet.ran(), ["test test", "x"]);
    fleet.until_status_has("build-idle")?;

    fleet.run(APPLY).exits(3).says("A step has failed on cloud, so the other clusters wait");
    assert_eq!(fleet.arm.ran(), "x");
    fleet.run(&format!("{APPLY} --keep-going")).exits(3).says("Done on 1 of 2 clusters.");
    assert_eq!(fleet.arm.ran(), "x flash");
    Ok(())
}

fn a_failure_that_is_cleaned_up_unseen_halts_the_others(fleet: &Fleet) -> Result<()> {
    let test = step("test", CLOUD, &format!("{GATE}; false"));
    fleet.describe(&federated(&[test, step("x", ARM, GATE), step("flash", ARM, "true")]))?;
    let mut apply = fleet.start(APPLY);
    apply.until("step 1 of 1: test")?;
    fleet.cloud.link.cut();
    fleet.cloud.open_gate()?;
    fleet.cloud.clean_up_jobs("BackoffLimitExceeded")?;
    fleet.cloud.link.mend();
    apply.until("nav-test failed")?;
    fleet.arm.open_gate()?;
    apply.end().exits(3).says("its Job failed, and was cleaned up");
    assert_eq!(fleet.arm.ran(), "x");
    assert!(codes(&fleet.run("status -o json").exits(3).json()).contains(&"step-failed"));
    Ok(())
}

fn no_step_runs_on_a_volume_that_was_replaced_in_mid_build(fleet: &Fleet) -> Result<()> {
    fleet.describe(&federated(&[step("x", ARM, GATE), step("flash", ARM, "true")]))?;
    let mut apply = fleet.start(APPLY);
    apply.until("step 1 of 2: x")?;
    fleet.arm.link.cut();
    fleet.arm.open_gate()?;
    fleet.arm.clean_up_jobs("Completed")?;
    fleet.arm.create_again()?;
    fleet.arm.link.mend();
    apply.end().exits(3).says("have been deleted or created again, so this apply went no further");
    assert_eq!(fleet.arm.ran(), "");
    Ok(())
}
