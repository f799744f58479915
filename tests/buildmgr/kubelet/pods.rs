//! Pods that cannot start, are deleted, or are slow to end.

use anyhow::Result;
use serde_json::{Value, json};
use unstuck_harness::objects::{Edit, item, location};
use unstuck_harness::wait_until;

use super::Scenario;
use super::fleet::{Fleet, GATE, step};
use crate::buildmgr::lab::{APPLY, CLOUD, PLAN, codes, plain, steps};
use crate::run::time_out_at;

pub const SCENARIOS: &[Scenario] = &[
    ("secret", a_missing_secret_is_named_before_and_after_the_apply),
    ("image", a_timeout_keeps_the_cause),
    ("unscheduled", a_step_timeout_keeps_the_cause),
    ("deleted", a_deleted_pod_is_not_the_steps_failure),
    ("stopped", stop_returns_when_the_pod_has_ended_with_its_log),
    ("removed", delete_returns_when_the_pod_has_ended),
];

/// Works on for a while after it is told to end.
const SLOW_TO_END: &str = "trap 'sleep 3; echo last words; echo ended >>ran; exit 143' TERM
    echo waiting >>ran; while sleep 0.2; do :; done";

fn message(report: &Value) -> &str {
    report["findings"][0]["message"].as_str().unwrap_or_default()
}

fn a_missing_secret_is_named_before_and_after_the_apply(fleet: &Fleet) -> Result<()> {
    let source = json!({"secretKeyRef": {"name": "registry", "key": "token"}});
    let env = json!({"env": [{"name": "TOKEN", "valueFrom": source}]});
    fleet.describe(&plain(&[step("a", CLOUD, "true").with(env)]))?;
    fleet
        .replayed(PLAN)
        .exits(0)
        .says("Step a cannot start on cloud while there is no Secret registry");
    let mut apply = fleet.start(APPLY);
    apply.until("(cannot start: its container waits")?;
    let status = fleet.replayed("status -o json").exits(3).json();
    assert_eq!(
        (codes(&status), &*steps(&status, "cloud")),
        (vec!["step-cannot-start"], "a:blocked")
    );
    assert!(message(&status).contains(r#"secret "registry" not found"#), "{status}");

    fleet
        .cloud
        .add(item("v1", "Secret", "", "registry").with(json!({"stringData": {"token": "t"}})))?;
    apply.end().exits(0);
    assert!(
        codes(&fleet.replayed(&format!("{PLAN} --rerun a -o json")).exits(0).json()).is_empty()
    );
    Ok(())
}

fn a_timeout_keeps_the_cause(fleet: &Fleet) -> Result<()> {
    fleet
        .cloud
        .node
        .patch_status(&fleet.cloud.object(), &json!({"image": "127.0.0.1:5000/absent:1"}))?;
    fleet.describe(&plain(&[step("a", CLOUD, "true")]))?;
    let cause = "Step a cannot start on cloud: its image cannot be pulled";
    let ran = time_out_at(cause, |time| fleet.run(&format!("{APPLY} --timeout {time}"))).exits(1);
    assert!(!ran.says("absent:1").says("kubectl why-pending").stdout.contains("is still running"));
    Ok(())
}

fn a_step_timeout_keeps_the_cause(fleet: &Fleet) -> Result<()> {
    let moved = json!({"metadata": {"labels": {"robolaunch.io/region": "elsewhere"}}});
    fleet.cloud.node.patch(&location(&fleet.cloud.object()), &moved)?;
    fleet.describe(&plain(&[step("a", CLOUD, "true")]))?;
    let cause = "didn't match Pod's node affinity/selector";
    time_out_at(cause, |time| fleet.run(&format!("{APPLY} --step-timeout {time}")))
        .exits(3)
        .says("Step a cannot start on cloud: its pod cannot be scheduled")
        .says("it ran out of time");
    wait_until("the pod to go", || Ok(fleet.cloud.all("v1", "Pod")?.is_empty()))?;
    let status = fleet.replayed("status -o json").exits(3).json();
    assert!(
        codes(&status) == ["step-cannot-start"] && message(&status).contains(cause),
        "{status}"
    );
    Ok(())
}

fn a_deleted_pod_is_not_the_steps_failure(fleet: &Fleet) -> Result<()> {
    fleet.describe(&plain(&[step("a", CLOUD, GATE)]))?;
    let apply = fleet.start(&format!("{APPLY} -o json"));
    for attempts in ["a", "a a"] {
        fleet.cloud.until_ran(attempts)?;
        fleet.cloud.delete_all("v1", "Pod")?;
    }
    assert_eq!(codes(&apply.end().exits(3).json()), ["step-interrupted"]);
    assert_eq!(steps(&fleet.until_status_has("step-interrupted")?, "cloud"), "a:stopped");
    fleet.cloud.open_gate()?;
    fleet.apply("");
    Ok(())
}

fn start_slow_step(fleet: &Fleet) -> Result<()> {
    fleet.describe(&plain(&[step("a", CLOUD, SLOW_TO_END), step("b", CLOUD, "true")]))?;
    let _apply = fleet.start(APPLY);
    fleet.cloud.until_ran("a waiting")?;
    let is_running = |pod: &Value| pod["status"]["phase"] == "Running";
    wait_until("the pod's status", || Ok(fleet.cloud.all("v1", "Pod")?.iter().any(is_running)))
}

fn stop_returns_when_the_pod_has_ended_with_its_log(fleet: &Fleet) -> Result<()> {
    start_slow_step(fleet)?;
    fleet.run("stop nav --yes").exits(0).says("| last words");
    assert_eq!(fleet.cloud.ran(), "a waiting ended");
    assert_eq!(codes(&fleet.run("status -o json").exits(3).json()), ["build-stopped"]);
    assert_eq!(steps(&fleet.apply("--assume-done a"), "cloud"), "a:keep b:create");
    fleet.run("status").exits(0);
    Ok(())
}

fn delete_returns_when_the_pod_has_ended(fleet: &Fleet) -> Result<()> {
    start_slow_step(fleet)?;
    fleet.run("delete nav --yes").exits(0);
    assert_eq!(fleet.cloud.ran(), "a waiting ended");
    Ok(())
}

pub fn a_step_on_a_node_that_is_not_ready_is_not_running(fleet: &Fleet) -> Result<()> {
    fleet.describe(&plain(&[step("a", CLOUD, GATE)]))?;
    let _apply = fleet.start(APPLY);
    fleet.cloud.until_ran("a")?;
    fleet.cloud.node.remove_network()?;
    fleet.run("status").exits(3).says("cannot start on cloud: its node node-1 is not ready");
    assert_eq!(
        steps(&fleet.replayed("status -o json --now 2100-01-01T00:00:00Z").json(), "cloud"),
        "a:blocked"
    );
    Ok(())
}
