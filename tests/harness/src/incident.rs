//! The Jenkins priority deadlock, staged step by step on a live control plane.
//!
//! The real Deployment, ReplicaSet and EndpointSlice controllers and the real scheduler act.
//! This module plays the kubelet and Flux.

use std::env;
use std::path::Path;

use anyhow::Result;
use serde_json::{Value, json};

use crate::objects::{self, Edit, HOST, condition, container, item, requirement};
use crate::{ControlPlane, custom, kubelet, wait_for, wait_until};

/// The controllers that the incident needs.
pub const CONTROLLERS: &[&str] = &["deployment", "replicaset", "endpointslice", "disruption"];
/// The namespace of the Jenkins controller and its build agent.
pub const NAMESPACE: &str = "jenkins";
/// The build agent that takes the controller's place.
pub const AGENT: &str = "typhon-133-1pmgb";

const FLUX: &str = "kustomize.toolkit.fluxcd.io";
const DEPLOYMENT: &str = "/apis/apps/v1/namespaces/jenkins/deployments/jenkins";
const EXCLUDED: [&str; 4] = ["titan-13", "titan-15", "titan-17", "titan-19"];

/// Millicores held by other workloads. With the agent's 1000m, titan-11 comes to 3284m of 3600m.
const LOAD: [(&str, &[u32]); 6] = [
    ("titan-07", &[1800, 1000, 797]),
    ("titan-08", &[2000, 1200, 399]),
    ("titan-11", &[1500, 784]),
    ("titan-13", &[400]),
    ("titan-15", &[900]),
    ("titan-12", &[300]),
];

/// Starts an empty control plane with a scheduler and [`CONTROLLERS`].
pub fn plane() -> Result<ControlPlane> {
    ControlPlane::builder().controllers(CONTROLLERS).start()
}

/// The controller runs, its node pool is full, and one build agent waits for room.
///
/// The Kustomization CRD is a minimal one, unless `UNSTUCK_UPSTREAM_CRDS` names a folder that
/// holds Flux's own as `flux/kustomize.toolkit.fluxcd.io_kustomizations.yaml`.
pub fn healthy(plane: &ControlPlane) -> Result<()> {
    healthy_with_agent_of(plane, "jenkins.jenkins.svc.cluster.local")
}

/// [`healthy`], with an agent that reports to the Jenkins at `host`.
pub fn healthy_with_agent_of(plane: &ControlPlane, host: &str) -> Result<()> {
    for name in [NAMESPACE, "apps", "flux-system"] {
        plane.create(&objects::namespace(name))?;
    }
    install_flux(plane)?;
    fill_nodes(plane)?;
    deploy_controller(plane)?;
    let agent = plane.create(&agent(host))?;
    wait_until("the agent to be unschedulable", || Ok(unschedulable(&plane.refresh(&agent)?)))
}

/// After [`healthy`]: a configuration change recreates the controller, and the waiting agent takes
/// its place. Returns the new controller pod, which the scheduler has found unschedulable.
pub fn deadlock(plane: &ControlPlane) -> Result<Value> {
    plane.patch(DEPLOYMENT, &json!({"spec": {"replicas": 0}}))?;
    let terminating = |pod: &Value| pod["metadata"]["deletionTimestamp"].is_string();
    kubelet::finish(plane, &controller(plane, "terminating", terminating)?)?;
    let agent = item("v1", "Pod", NAMESPACE, AGENT);
    wait_until("the agent to be bound", || Ok(bound(&plane.refresh(&agent)?)))?;
    kubelet::run(plane, &agent, "2026-08-23T12:19:59Z", "192.0.2.51")?;

    let template = json!({"metadata": {"annotations": {"jcasc-revision": "45ddd9bt2f"}}});
    plane.patch(DEPLOYMENT, &json!({"spec": {"replicas": 1, "template": template}}))?;
    let pending = controller(plane, "unschedulable", unschedulable)?;
    settle(plane, 0)?;

    let timeout = "health check failed after 5m0s: \
                   timeout waiting for: [Deployment/jenkins/jenkins status: 'InProgress']";
    report(plane, "jenkins", "False", "HealthCheckFailed", timeout)?;
    for (name, needs) in [("hermes", "jenkins"), ("hermes-chat", "hermes")] {
        let message = format!("dependency 'flux-system/{needs}' is not ready");
        report(plane, name, "False", "DependencyNotReady", &message)?;
    }
    Ok(pending)
}

/// Everything that the incident involves, as `kubectl get -o yaml` prints it.
pub fn dump(plane: &ControlPlane) -> Result<String> {
    let kinds = format!(
        "namespaces,nodes,pods,deployments,replicasets,services,endpointslices,events,\
         priorityclasses,kustomizations.{FLUX}"
    );
    plane.run_kubectl(&["get", &kinds, "--all-namespaces", "--output=yaml"])
}

fn bound(pod: &Value) -> bool {
    pod["spec"]["nodeName"].is_string()
}

fn unschedulable(pod: &Value) -> bool {
    condition(pod, "PodScheduled").is_some_and(|entry| entry["reason"] == "Unschedulable")
}

fn controller(plane: &ControlPlane, state: &str, test: impl Fn(&Value) -> bool) -> Result<Value> {
    wait_for(&format!("the Jenkins controller to be {state}"), || {
        let pods = plane.list("/api/v1/namespaces/jenkins/pods?labelSelector=app%3Djenkins")?;
        Ok(pods.into_iter().find(&test))
    })
}

/// Waits until the Deployment's status and the Service's endpoints show `ready` controllers.
fn settle(plane: &ControlPlane, ready: usize) -> Result<()> {
    wait_until("the controllers to catch up", || {
        let deployment = plane.get(DEPLOYMENT)?;
        let status = &deployment["status"];
        let slices = plane.list("/apis/discovery.k8s.io/v1/namespaces/jenkins/endpointslices")?;
        let endpoints = slices.iter().filter_map(|slice| slice["endpoints"].as_array()).flatten();
        Ok(status["observedGeneration"] == deployment["metadata"]["generation"]
            && status["updatedReplicas"] == 1
            && status["availableReplicas"].as_u64().unwrap_or(0) == ready as u64
            && endpoints.filter(|entry| entry["conditions"]["ready"] == true).count() == ready)
    })
}

fn pool() -> Value {
    let pool = [requirement("hardware", "In", &["rpi5"]), requirement(HOST, "NotIn", &EXCLUDED)];
    let terms = json!({"nodeSelectorTerms": [{"matchExpressions": pool}]});
    json!({"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": terms}})
}

fn fill_nodes(plane: &ControlPlane) -> Result<()> {
    let others = ["titan-0a", "titan-07", "titan-08", "titan-11", "titan-12"];
    for name in others.into_iter().chain(EXCLUDED) {
        let mut node = objects::node(name, "3600m", "7901156Ki");
        let hardware = if matches!(name, "titan-0a" | "titan-12") { "rpi4" } else { "rpi5" };
        node["metadata"]["labels"]["hardware"] = json!(hardware);
        if name == "titan-0a" {
            node["spec"]["taints"] =
                json!([{"key": "node-role.kubernetes.io/control-plane", "effect": "NoSchedule"}]);
        }
        plane.create(&node)?;
    }
    let loads = LOAD.iter().flat_map(|(node, loads)| loads.iter().map(move |cpu| (node, cpu)));
    for (index, (node, cpu)) in loads.enumerate() {
        let requests = [("cpu", &*format!("{cpu}m")), ("memory", "512Mi")];
        let pod = objects::pod("apps", &format!("service-{index}"), &requests);
        let pod = plane.create(&pod.with(json!({"spec": {"nodeName": node}})))?;
        let day = index + 1;
        kubelet::run(
            plane,
            &pod,
            &format!("2026-08-{day:02}T08:00:00Z"),
            &format!("192.0.2.{day}"),
        )?;
    }
    Ok(())
}

fn deploy_controller(plane: &ControlPlane) -> Result<()> {
    let managed =
        json!({format!("{FLUX}/name"): "jenkins", format!("{FLUX}/namespace"): "flux-system"});
    let app = json!({"app": "jenkins"});
    plane.create(&item("v1", "Service", NAMESPACE, "jenkins").with(json!({
        "metadata": {"labels": managed},
        "spec": {
            "selector": app,
            "ports": [{"name": "http", "port": 8080}, {"name": "agent", "port": 50000}],
        },
    })))?;
    let jenkins = container("jenkins", &[("cpu", "750m"), ("memory", "1536Mi")]);
    plane.create(&item("apps/v1", "Deployment", NAMESPACE, "jenkins").with(json!({
        "metadata": {"labels": managed},
        "spec": {
            "strategy": {"type": "Recreate"},
            "selector": {"matchLabels": app},
            "template": {
                "metadata": {"labels": app, "annotations": {"jcasc-revision": "d6m9hfkg68"}},
                "spec": {"affinity": pool(), "containers": [jenkins]},
            },
        },
    })))?;
    let pod = controller(plane, "bound", bound)?;
    kubelet::run(plane, &pod, "2026-08-22T09:00:00Z", "192.0.2.50")?;
    settle(plane, 1)
}

fn agent(host: &str) -> Value {
    let build = container("build", &[("cpu", "900m"), ("memory", "1Gi")]);
    let jnlp = container("jnlp", &[("cpu", "100m"), ("memory", "256Mi")]).with(json!({"env": [
        {"name": "JENKINS_URL", "value": format!("http://{host}:8080/")},
        {"name": "JENKINS_TUNNEL", "value": format!("{host}:50000")},
        {"name": "JENKINS_AGENT_NAME", "value": AGENT},
        {"name": "JENKINS_SECRET", "value": "made-up-agent-secret"},
    ]}));
    item("v1", "Pod", NAMESPACE, AGENT).with(json!({
        "metadata": {"labels": {"jenkins": "slave"}},
        "spec": {"affinity": pool(), "restartPolicy": "Never", "containers": [build, jnlp]},
    }))
}

fn kustomization(name: &str) -> Value {
    item(&format!("{FLUX}/v1"), "Kustomization", "flux-system", name)
}

fn install_flux(plane: &ControlPlane) -> Result<()> {
    install_crd(plane)?;
    let graph: [(&str, &[&str]); 5] = [
        ("core", &[]),
        ("jenkins", &[]),
        ("hermes", &["jenkins"]),
        ("hermes-chat", &["hermes"]),
        ("cassandra", &["core"]),
    ];
    for (name, needs) in graph {
        let needs: Value = needs.iter().map(|name| json!({"name": name})).collect();
        plane.create(&kustomization(name).with(json!({"spec": {
            "interval": "10m",
            "prune": true,
            "wait": true,
            "path": format!("./services/{name}"),
            "sourceRef": {"kind": "GitRepository", "name": "flux-system"},
            "dependsOn": needs,
        }})))?;
        let applied = "Applied revision: main@sha1:3f1c2aa";
        report(plane, name, "True", "ReconciliationSucceeded", applied)?;
    }
    Ok(())
}

fn install_crd(plane: &ControlPlane) -> Result<()> {
    if let Some(folder) = env::var_os("UNSTUCK_UPSTREAM_CRDS").filter(|value| !value.is_empty()) {
        let file = Path::new(&folder).join(format!("flux/{FLUX}_kustomizations.yaml"));
        plane.run_kubectl(&["create", "--filename", &file.to_string_lossy()])?;
    } else {
        plane.create(&custom::definition(FLUX, "v1", "Kustomization"))?;
    }
    let served = objects::collection(&kustomization(""));
    wait_until("Kustomizations to be served", || Ok(plane.get(&served).is_ok()))
}

/// Sets a Kustomization's Ready condition.
fn report(plane: &ControlPlane, name: &str, ready: &str, reason: &str, text: &str) -> Result<()> {
    let status = json!({"observedGeneration": 1, "conditions": [{
        "type": "Ready",
        "status": ready,
        "reason": reason,
        "message": text,
        "lastTransitionTime": "2026-08-23T12:25:00Z",
    }]});
    plane.patch_status(&kustomization(name), &status).map(drop)
}
