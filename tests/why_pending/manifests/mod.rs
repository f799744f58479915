//! `-f` passes only what a real API server takes and a real scheduler places.

mod admission;
mod replicas;
mod storage;
mod strictness;
mod unchanged;

use std::fs;

use anyhow::Result;
use serde_json::{Value, json};
use unstuck_harness::objects::{self, Edit, container, item};
use unstuck_harness::{Builder, ControlPlane, wait_for};

use crate::run::{Ran, Run, column, through_kubectl};

/// With one node of 4 cpu.
fn cluster(builder: Builder) -> Result<ControlPlane> {
    let plane = builder.start()?;
    plane.create(&objects::node("a", "4", "8Gi"))?;
    Ok(plane)
}

fn deployment(namespace: &str, name: &str, replicas: usize, cpu: &str) -> Value {
    let labels = json!({"app": name});
    let template = json!({
        "metadata": {"labels": labels},
        "spec": {"containers": [container("app", &[("cpu", cpu)])]},
    });
    let spec =
        json!({"replicas": replicas, "selector": {"matchLabels": labels}, "template": template});
    item("apps/v1", "Deployment", namespace, name).with(json!({"spec": spec}))
}

fn with_spec(workload: &Value, spec: Value) -> Value {
    workload.clone().with(json!({"spec": {"template": {"spec": spec}}}))
}

/// Also checks that a saved snapshot gives the same report.
fn ask(plane: &ControlPlane, flags: &str, manifests: &[&Value]) -> Ran {
    let list = json!({"apiVersion": "v1", "kind": "List", "items": manifests}).to_string();
    let run = |flags: String| through_kubectl(plane, &format!("-f - -o json {flags}")).feed(&list);
    let saved = plane.folder().join("saved.gz").display().to_string();
    let ran = run(format!("{flags} --save {saved} --yes"));
    assert_eq!(run(format!("--from {saved}")).stdout, ran.stdout, "{ran:?}");
    ran
}

/// Dumps some types with kubectl, and gives the flags that read the dump.
fn dump(plane: &ControlPlane, types: &str) -> Result<String> {
    let path = plane.folder().join("dump.json");
    fs::write(&path, plane.run_kubectl(&["get", "-A", "-o", "json", types])?)?;
    Ok(format!("--from {}", path.display()))
}

fn codes(report: &Value) -> Vec<&str> {
    column(&report["findings"], "code")
}

/// How many pods fit, and how many are unschedulable.
fn predicted(report: &Value) -> (usize, usize) {
    let verdicts = column(&report["pods"], "verdict");
    let count = |wanted| verdicts.iter().filter(|verdict| **verdict == wanted).count();
    (count("fits"), count("unschedulable"))
}

/// The same from the scheduler, once it has decided on all `replicas` of an app.
fn scheduled(plane: &ControlPlane, app: &str, replicas: usize) -> Result<(usize, usize)> {
    wait_for("the scheduler", || {
        let pods = plane.list(&format!("/api/v1/pods?labelSelector=app%3D{app}"))?;
        let decisions = || pods.iter().filter_map(|pod| objects::condition(pod, "PodScheduled"));
        let bound = decisions().filter(|condition| condition["status"] == "True").count();
        Ok((decisions().count() == replicas).then(|| (bound, replicas - bound)))
    })
}
