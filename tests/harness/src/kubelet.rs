//! Stand-ins for what a kubelet writes to the API server.

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use crate::Api;
use crate::objects::{self, Edit, location};

/// Registers a Ready node. For labels or taints, create an edited [`objects::node`] instead.
pub fn register(api: &Api, name: &str, cpu: &str, memory: &str) -> Result<Value> {
    api.create(&objects::node(name, cpu, memory))
}

/// Marks a pod Running and Ready. `started` is an RFC 3339 time, by which preemption ranks pods.
pub fn run(api: &Api, pod: &Value, started: &str, ip: &str) -> Result<Value> {
    let pod = api.refresh(pod)?;
    let running = |container: &Value| status(container, json!({"running": {"startedAt": started}}));
    let initialised = |container: &Value| match container["restartPolicy"].as_str() {
        Some("Always") => running(container),
        _ => status(container, json!({"terminated": {"exitCode": 0, "reason": "Completed"}})),
    };
    let inits: Value = containers(&pod, "initContainers").map(initialised).collect();
    let update = json!({
        "phase": "Running",
        "startTime": started,
        "podIP": ip,
        "podIPs": [{"ip": ip}],
        "conditions": conditions(&pod, "True"),
        "initContainerStatuses": inits,
        "containerStatuses": containers(&pod, "containers").map(running).collect::<Value>(),
    });
    api.patch_status(&pod, &update)
}

/// Keeps a pod Pending, with one container or init container waiting for `reason`, such as
/// `ImagePullBackOff`. The others wait as they would behind it.
pub fn hold(api: &Api, pod: &Value, container: &str, reason: &str, message: &str) -> Result<Value> {
    let pod = api.refresh(pod)?;
    let holds = |list: &&str| containers(&pod, list).any(|entry| entry["name"] == container);
    let list = ["initContainers", "containers"].into_iter().find(holds);
    let list = list.with_context(|| format!("{} has no container {container}", location(&pod)))?;
    let behind = if list == "containers" { "ContainerCreating" } else { "PodInitializing" };
    let mut reached = false;
    let mut statuses = |of: &str| -> Value {
        let state = |entry: &Value| {
            let state = if entry["name"] == container {
                reached = true;
                json!({"waiting": {"reason": reason, "message": message}})
            } else if of == "initContainers" && !reached {
                json!({"terminated": {"exitCode": 0, "reason": "Completed"}})
            } else {
                json!({"waiting": {"reason": behind}})
            };
            status(entry, state)
        };
        containers(&pod, of).map(state).collect()
    };
    let update = json!({
        "phase": "Pending",
        "conditions": conditions(&pod, "False"),
        "initContainerStatuses": statuses("initContainers"),
        "containerStatuses": statuses("containers"),
    });
    api.patch_status(&pod, &update)
}

/// Marks a terminating pod Failed, its containers having ended by SIGTERM at `finished`.
pub fn stop(api: &Api, pod: &Value, finished: &str) -> Result<Value> {
    let ended = json!({"terminated": {"exitCode": 143, "reason": "Error", "finishedAt": finished}});
    let statuses = containers(pod, "containers")
        .map(|container| status(container, ended.clone()).with(json!({"ready": false})));
    let update = json!({
        "phase": "Failed",
        "conditions": conditions(pod, "False"),
        "containerStatuses": statuses.collect::<Value>(),
    });
    api.patch_status(pod, &update)
}

/// Removes a terminating pod, as a kubelet does once its containers have stopped.
pub fn finish(api: &Api, pod: &Value) -> Result<()> {
    let terminating = api.refresh(pod)?["metadata"]["deletionTimestamp"].is_string();
    ensure!(terminating, "{} is not terminating", location(pod));
    api.delete_now(&location(pod)).map(drop)
}

fn containers<'a>(pod: &'a Value, list: &str) -> impl Iterator<Item = &'a Value> + use<'a> {
    pod["spec"][list].as_array().into_iter().flatten()
}

fn status(container: &Value, state: Value) -> Value {
    json!({
        "name": container["name"],
        "image": container["image"],
        "ready": state.get("waiting").is_none(),
        "started": state.get("running").is_some(),
        "restartCount": 0,
        "state": state,
    })
}

/// The pod's conditions, with the two for readiness set to `ready`.
fn conditions(pod: &Value, ready: &str) -> Value {
    const READINESS: [&str; 2] = ["ContainersReady", "Ready"];
    let existing = pod["status"]["conditions"].as_array().into_iter().flatten();
    let others = existing.filter(|entry| !READINESS.iter().any(|name| entry["type"] == *name));
    let mut conditions: Value = others.cloned().collect();
    for name in READINESS {
        conditions.push(json!({"type": name, "status": ready}));
    }
    conditions
}
