//! Steps that fail or take too long, and members that cannot be reached.

use anyhow::Result;

use super::lab::*;
use crate::run::time_out_at;

#[test]
fn with_keep_going_a_failed_step_stops_its_instance_alone_and_is_retried() -> Result<()> {
    let lab = Lab::open("failed")?;
    let flaky = format!(
        r#"echo . >>tries; seq -f 'line %g' 30; echo "try $(wc -l <tries) PASSWORD={SECRET}"
        [ -e "$SCRATCH/open" ] || exit 7"#
    );
    let build = [step("flaky", CLOUD, &flaky), quick("after", CLOUD), quick("other", ARM)];
    lab.describe(&federated(&build))?;
    let ran = lab
        .run(&format!("{APPLY} --keep-going"))
        .exits(3)
        .says("Step flaky failed on cloud")
        .says("exit code 7");
    assert!(!ran.says("| line 30").says("| try 2").stdout.contains("| line 5"));
    assert_eq!([lab.cloud.ran(), lab.arm.ran()], ["flaky flaky", "other"]);

    let status = lab.run("status nav -o json").exits(3).json();
    assert_eq!(steps(&status, "cloud"), "flaky:failed after:waiting other:skipped");
    assert_eq!(codes(&status), ["step-failed"]);
    assert_eq!(lab.run("logs nav --tail 1").exits(0).stdout, "try 2 PASSWORD=***\n");
    lab.run("logs nav --previous").exits(0).says("try 1");

    lab.cloud.open_gate()?;
    assert_eq!(steps(&lab.apply(""), "cloud"), "flaky:replace after:create other:skip");
    assert_eq!([lab.cloud.ran(), lab.arm.ran()], ["flaky flaky flaky after", "other"]);
    Ok(())
}

#[test]
fn a_step_that_outlasts_its_timeout_is_ended() -> Result<()> {
    let lab = Lab::open("slow")?;
    lab.describe(&plain(&[step("slow", CLOUD, GATE), quick("after", CLOUD)]))?;
    let ran =
        time_out_at("| at the gate", |time| lab.run(&format!("{APPLY} --step-timeout {time}")));
    let ran = ran.exits(3).says("ran out of time");
    // The Job controller has deleted the pod, so `logs` would find nothing.
    assert!(!ran.stdout.contains("buildmgr logs"));
    lab.cloud.until_idle()?;
    assert_eq!(lab.cloud.jobs(), "nav-slow");

    // `--timeout` ends only the wait, and a step timeout also holds for a Job that was begun without.
    let apply = |time: &str| lab.run(&format!("{APPLY} --timeout {time}"));
    time_out_at("nav-slow on cloud is still running", apply).exits(1);
    lab.run(&format!("{APPLY} --step-timeout 1s")).exits(3).says("took more than 1s");
    lab.cloud.until_idle()
}

#[test]
fn an_unreachable_member_is_named_and_stops_no_other() -> Result<()> {
    let lab = Lab::open("unreachable")?;
    lab.describe(&federated(&[quick("a", CLOUD), quick("b", ARM)]))?;
    let names_arm = |args: &str| {
        let ran = lab.run(args).exits(1);
        assert!(ran.stderr.contains("error: cluster arm: cannot reach"), "{ran:?}");
        ran
    };
    lab.arm.link.cut();
    names_arm(APPLY).says("Done on 1 of 2 clusters.");
    assert_eq!([lab.cloud.ran(), lab.arm.ran()], ["a", ""]);
    names_arm("status nav").says("succeeded");
    assert!(!names_arm(PLAN).stdout.contains("No changes."));

    lab.arm.link.mend();
    lab.apply("");
    lab.arm.link.cut();
    names_arm("delete nav --yes");
    assert_eq!([lab.cloud.jobs(), lab.arm.jobs()], ["", "nav-b"]);
    names_arm("status nav");

    lab.arm.link.mend();
    lab.run("delete nav --yes").exits(0);
    for cluster in [&lab.cloud, &lab.arm] {
        assert_eq!([cluster.jobs(), cluster.names("v1", "ConfigMap")], ["", ""]);
    }
    Ok(())
}
