//! The manifests of the scenarios. Every build is named `nav`.

use serde_json::{Value, json};
use unstuck_harness::objects::{Edit, item};
use unstuck_harness::robolaunch::{
    CLOUD_INSTANCE, FEDERATED, PHYSICAL_INSTANCE, ROBOTS, TARGET_ROBOT,
};

pub const CLOUD: &str = "cloud-1";
pub const ARM: &str = "arm-1";

/// A command that ends when the scenario says so.
pub const GATE: &str = r#"echo at the gate; until [ -e "$SCRATCH/open" ]; do sleep 0.05; done"#;

/// The labels of an instance's Robot and node. The arm carries its parent's cloud instance too.
pub fn tenancy(instance: &str) -> Value {
    let labels = json!({"robolaunch.io/region": "north", CLOUD_INSTANCE: CLOUD});
    if instance == CLOUD { labels } else { labels.with(json!({PHYSICAL_INSTANCE: instance})) }
}

pub fn step(name: &str, instance: &str, command: &str) -> Value {
    json!({"name": name, "workspace": "ws", "instances": [instance], "command": command})
}

/// A step that prints a line and succeeds.
pub fn quick(name: &str, instance: &str) -> Value {
    step(name, instance, &format!("echo this is {name}"))
}

pub fn script(name: &str, instance: &str, script: &str) -> Value {
    let script = format!("#!/bin/bash\n{script}\n");
    json!({"name": name, "workspace": "ws", "instances": [instance], "script": script})
}

fn content(steps: &[Value]) -> Value {
    json!({"metadata": {"labels": {TARGET_ROBOT: "rover"}}, "spec": {"steps": steps}})
}

/// A BuildManager, which goes to the current context.
pub fn plain(steps: &[Value]) -> Value {
    item(ROBOTS, "BuildManager", "", "nav").with(content(steps))
}

/// A FederatedBuildManager that is placed on both clusters.
pub fn federated(steps: &[Value]) -> Value {
    item(FEDERATED, "FederatedBuildManager", "", "nav")
        .with(json!({"spec": {"template": content(steps)}}))
        .with(placed_on(&["cloud", "arm"]))
}

pub fn placed_on(clusters: &[&str]) -> Value {
    let clusters: Vec<_> = clusters.iter().map(|name| json!({"name": name})).collect();
    json!({"spec": {"placement": {"clusters": clusters}}})
}

pub fn federated_namespace(namespace: &str, clusters: &[&str]) -> Value {
    item(FEDERATED, "FederatedNamespace", namespace, namespace).with(placed_on(clusters))
}

pub fn named(name: &str) -> Value {
    json!({"metadata": {"name": name}})
}

/// A Job that no build made, and whose command is never run.
pub fn foreign_job(name: &str) -> Value {
    let container = json!({"name": "foreign", "image": "example.com/recorded:1"});
    let pod = json!({"restartPolicy": "Never", "containers": [container]});
    item("batch/v1", "Job", "", name).with(json!({"spec": {"template": {"spec": pod}}}))
}
