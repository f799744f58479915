//! Parents fill the room that their children need.

use anyhow::Result;
use serde_json::{Value, json};
use unstuck_harness::objects::Edit;

use crate::why_pending::stage::*;

scenes![
    spark_by_owner_reference,
    spark_by_labels,
    airflow_by_labels,
    a_runner_by_label,
    not_across_airflow_runs,
    not_in_a_pool_that_is_merely_full,
    not_while_a_child_runs,
    not_if_the_child_fits_no_node,
];

const DEADLOCK: &str = "parent-child-deadlock";
const FULL: &str = "insufficient-resources";

/// Two drivers fill node `a`, and each has an executor that waits. Returns the first driver.
fn two_drivers(stage: &Stage) -> Result<Value> {
    stage.node("a", "2")?;
    let first = stage.running("a", task("driver-1", "1"))?;
    let second = stage.running("a", task("driver-2", "1"))?;
    stage.refused(task("exec-1", "1").with(owned_by(&first)))?;
    stage.refused(task("exec-2", "1").with(owned_by(&second)))?;
    Ok(first)
}

/// A parent with the first labels fills node `a`, and a pod with the second waits.
fn pair(stage: &Stage, parent: Value, child: Value) -> Result<Answer> {
    stage.node("a", "1500m")?;
    stage.running("a", task("parent", "1").with(labels(parent)))?;
    stage.refused(task("child", "1").with(labels(child)))?;
    Ok(stage.ask(""))
}

fn airflow(marker: &str, run: &str) -> Value {
    json!({marker: "True", "dag_id": "etl", "task_id": "load", "run_id": run})
}

fn spark_by_owner_reference(stage: &Stage) -> Result<()> {
    two_drivers(stage)?;
    stage
        .ask("")
        .blames("exec-1", DEADLOCK)
        .affects(&["Pod/exec-2"])
        .says("driver-1 waits for exec-1")
        .says("driver-2 waits for exec-2")
        .says("by owner reference");
    Ok(())
}

fn spark_by_labels(stage: &Stage) -> Result<()> {
    let role = |role| json!({"spark-role": role, "spark-app-selector": "spark-1"});
    pair(stage, role("driver"), role("executor"))?
        .blames("child", DEADLOCK)
        .says("by the label spark-app-selector=spark-1");
    Ok(())
}

fn airflow_by_labels(stage: &Stage) -> Result<()> {
    pair(
        stage,
        airflow("kubernetes_executor", "monday"),
        airflow("kubernetes_pod_operator", "monday"),
    )?
    .blames("child", DEADLOCK)
    .says("Airflow task etl.load");
    Ok(())
}

fn a_runner_by_label(stage: &Stage) -> Result<()> {
    pair(stage, json!({}), json!({"runner-pod": "parent"}))?
        .blames("child", DEADLOCK)
        .says("by the label runner-pod");
    Ok(())
}

fn not_across_airflow_runs(stage: &Stage) -> Result<()> {
    pair(
        stage,
        airflow("kubernetes_executor", "monday"),
        airflow("kubernetes_pod_operator", "friday"),
    )?
    .blames("child", FULL);
    Ok(())
}

fn not_in_a_pool_that_is_merely_full(stage: &Stage) -> Result<()> {
    pair(stage, json!({}), json!({}))?.blames("child", FULL).omits("deadlock");
    Ok(())
}

/// The first driver can finish, and its room then serves the second.
fn not_while_a_child_runs(stage: &Stage) -> Result<()> {
    let first = two_drivers(stage)?;
    stage.node("b", "500m")?;
    stage.running("b", task("exec-0", "500m").with(owned_by(&first)))?;
    stage.ask("exec-1").blames("exec-1", FULL);
    stage.ask("exec-2").blames("exec-2", FULL).says("driver-1 is due to finish");
    Ok(())
}

fn not_if_the_child_fits_no_node(stage: &Stage) -> Result<()> {
    stage.node("a", "2")?;
    let driver = stage.running("a", task("driver", "1"))?;
    stage.refused(task("exec", "3").with(owned_by(&driver)))?;
    stage.ask("").blames("exec", FULL);
    Ok(())
}
