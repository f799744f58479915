//! However an apply is cut off or doubled, no step runs twice or beside another.

use anyhow::Result;

use super::lab::*;
use crate::running::Running;

fn gated(namespace: &'static str) -> Result<Lab> {
    let lab = Lab::open(namespace)?;
    let steps = [step("a", CLOUD, GATE), quick("b", CLOUD), step("x", ARM, GATE), quick("y", ARM)];
    lab.describe(&federated(&steps))?;
    Ok(lab)
}

fn at_the_gates(lab: &Lab) -> Result<Running> {
    let mut apply = lab.start(APPLY);
    apply.until("step 1 of 2: a")?;
    apply.until("step 1 of 2: x")?;
    lab.cloud.until_ran("a")?;
    lab.arm.until_ran("x")?;
    Ok(apply)
}

fn open_gates(lab: &Lab) -> Result<()> {
    lab.cloud.open_gate()?;
    lab.arm.open_gate()
}

#[test]
fn the_next_apply_resumes_after_ctrl_c_and_after_a_kill() -> Result<()> {
    let lab = gated("interrupted")?;
    let ran = at_the_gates(&lab)?.signal("INT").exits(1);
    ran.says("nav-a on cloud and nav-x on arm are still running")
        .says("kubectl buildmgr stop nav -n interrupted");
    at_the_gates(&lab)?.signal("KILL");
    open_gates(&lab)?;
    lab.cloud.until_job_is("nav-a", "Complete")?;
    lab.run("status --now 2999-01-01T00:00:00Z").exits(3).says("On cloud, nothing is running");
    lab.apply("");
    assert_eq!([lab.cloud.ran(), lab.arm.ran()], ["a b", "x y"]);
    Ok(())
}

#[test]
fn two_applies_at_once_run_each_step_once() -> Result<()> {
    let lab = gated("doubled")?;
    let mut both = [lab.start(APPLY), lab.start(APPLY)];
    for apply in &mut both {
        apply.until("step 1 of 2: a")?;
    }
    open_gates(&lab)?;
    for apply in both {
        apply.end().exits(0);
    }
    assert_eq!([lab.cloud.ran(), lab.arm.ran()], ["a b", "x y"]);
    assert_eq!(lab.cloud.job_writes(), ["create nav-a", "create nav-b"]);
    Ok(())
}

#[test]
fn stop_halts_every_member_and_keeps_what_has_finished() -> Result<()> {
    let lab = Lab::open("stopped")?;
    let build =
        [quick("a", CLOUD), step("b", CLOUD, GATE), quick("c", CLOUD), step("x", ARM, GATE)];
    lab.describe(&federated(&build))?;
    let apply = lab.start(APPLY);
    lab.cloud.until_ran("a b")?;
    lab.arm.until_ran("x")?;
    lab.read_only("stop nav").exits(2).says("Jobs: 2 to stop, 1 unchanged.");
    lab.run("stop nav --yes").exits(0);
    apply.end().exits(3).says("was stopped");
    lab.cloud.until_idle()?;
    lab.arm.until_idle()?;
    let status = lab.run("status -o json").exits(3).json();
    assert_eq!(steps(&status, "cloud"), "a:succeeded b:stopped c:waiting x:skipped");
    lab.read_only("stop nav --yes").exits(0);

    open_gates(&lab)?;
    lab.apply("");
    assert_eq!([lab.cloud.ran(), lab.arm.ran()], ["a b b c", "x x"]);
    Ok(())
}
