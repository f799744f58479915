//! A manifest starts a rollout only if it changes the pod template.

use std::fs;

use anyhow::Result;
use serde_json::{Value, json};
use unstuck_harness::objects::{self, Edit, HOST, location};
use unstuck_harness::{ControlPlane, wait_until};

use super::{ask, cluster, codes, deployment, predicted, scheduled, with_spec};

/// With many fields that the server gives a default or spells in its own way.
fn web(replicas: usize, change: Value) -> Value {
    let app = json!({
        "name": "app",
        "image": "example.com:5000/app",
        "env": [{"name": "A", "value": ""}, {"name": "B", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}}],
        "ports": [{"containerPort": 80}],
        "readinessProbe": {"httpGet": {"port": 80}, "initialDelaySeconds": 0},
        "resources": {"requests": {"cpu": 0.5, "memory": "1024Mi"}},
        "volumeMounts": [{"name": "config", "mountPath": "/etc/app", "readOnly": false}],
    });
    let spec = json!({
        "serviceAccountName": "web",
        "initContainers": [{"name": "init", "image": "example.com/init:1"}],
        "containers": [app.with(change)],
        "volumes": [{"name": "config", "configMap": {"name": "web"}}],
        "tolerations": [],
    });
    with_spec(&deployment("default", "web", replicas, "0"), spec)
}

fn wait_for_status(plane: &ControlPlane, workload: &Value, field: &str) -> Result<()> {
    wait_until("the status", || Ok(plane.refresh(workload)?["status"][field] == 1))
}

#[test]
fn a_rollout_is_predicted_exactly_when_the_server_would_store_another_template() -> Result<()> {
    let plane = cluster(ControlPlane::builder().controllers(&["deployment", "replicaset"]))?;
    let file = plane.folder().join("web.json");
    let apply = |manifest: &Value, flag: &str| -> Result<Value> {
        fs::write(&file, manifest.to_string())?;
        let args = ["apply", flag, "-o", "json", "-f", &file.to_string_lossy()];
        Ok(serde_json::from_str::<Value>(&plane.run_kubectl(&args)?)?["spec"]["template"].take())
    };
    let stored = apply(&web(1, json!({})), "--dry-run=none")?;
    scheduled(&plane, "web", 1)?;
    wait_for_status(&plane, &web(1, json!({})), "updatedReplicas")?;
    for (change, is_rollout) in [
        (json!({}), false),
        (json!({"imagePullPolicy": "Always"}), false),
        (json!({"resources": {"requests": {"cpu": "500m", "memory": "1Gi"}}}), false),
        (json!({"imagePullPolicy": "IfNotPresent"}), true),
        (json!({"image": "example.com:5000/app:2"}), true),
        (json!({"env": [{"name": "A", "value": ""}]}), true),
        (json!({"readinessProbe": {"periodSeconds": 5}}), true),
    ] {
        let manifest = web(1, change);
        assert_eq!(apply(&manifest, "--dry-run=server")? != stored, is_rollout, "{manifest}");
        let report = ask(&plane, "", &[&manifest]).exits(0).json();
        assert_eq!(predicted(&report), (usize::from(is_rollout), 0), "{manifest}");
    }

    assert_eq!(predicted(&ask(&plane, "", &[&web(9, json!({}))]).exits(3).json()), (7, 1));
    apply(&web(9, json!({})), "--dry-run=none")?;
    assert_eq!(scheduled(&plane, "web", 9)?, (8, 1));
    Ok(())
}

#[test]
fn an_unchanged_daemon_set_does_not_surge_past_a_quota() -> Result<()> {
    let plane = cluster(ControlPlane::builder().controllers(&["daemonset"]).scheduler(false))?;
    let strategy = json!({"rollingUpdate": {"maxSurge": 1, "maxUnavailable": 0}});
    let mut agent = deployment("default", "agent", 1, "1")
        .with(json!({"kind": "DaemonSet", "spec": {"updateStrategy": strategy}}));
    agent["spec"].as_object_mut().map(|spec| spec.remove("replicas"));
    // With no scheduler, its pod stays Pending, and is one of those that `-f` places.
    plane.create(&agent)?;
    wait_for_status(&plane, &agent, "updatedNumberScheduled")?;
    let full = json!({"hard": {"pods": "1"}, "used": {"pods": "1"}});
    let quota = objects::item("v1", "ResourceQuota", "default", "pods");
    plane.create(&quota.clone().with(json!({"spec": {"hard": full["hard"]}})))?;
    plane.patch(&format!("{}/status", location(&quota)), &json!({"status": full}))?;
    let report = ask(&plane, "", &[&agent]).exits(0).json();
    assert_eq!(codes(&report), ["would-schedule"], "{report:#}");
    Ok(())
}

#[test]
fn pods_that_are_added_join_the_present_revision_and_the_nodes_that_lack_one() -> Result<()> {
    let controllers = ["deployment", "replicaset", "daemonset"];
    let plane = cluster(ControlPlane::builder().controllers(&controllers))?;
    let mut agent = deployment("default", "agent", 1, "1").with(json!({"kind": "DaemonSet"}));
    agent["spec"].as_object_mut().map(|spec| spec.remove("replicas"));
    plane.create(&agent)?;
    scheduled(&plane, "agent", 1)?;
    wait_for_status(&plane, &agent, "updatedNumberScheduled")?;
    assert_eq!(predicted(&ask(&plane, "", &[&agent]).exits(0).json()), (0, 0));
    plane.create(&objects::node("small", "500m", "8Gi"))?;
    assert_eq!(scheduled(&plane, "agent", 2)?, (1, 1));
    wait_until("the status", || {
        Ok(plane.refresh(&agent)?["status"]["updatedNumberScheduled"] == 2)
    })?;
    assert_eq!(predicted(&ask(&plane, "", &[&agent]).exits(3).json()), (0, 1));

    if !plane.has("An anti-affinity with matchLabelKeys", 31)? {
        return Ok(());
    }
    let term = json!({"topologyKey": HOST, "labelSelector": {"matchLabels": {"app": "api"}}, "matchLabelKeys": ["pod-template-hash"]});
    let apart = json!({"affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}});
    let api = |replicas| with_spec(&deployment("default", "api", replicas, "1"), apart.clone());
    plane.create(&api(1))?;
    scheduled(&plane, "api", 1)?;
    wait_for_status(&plane, &api(1), "updatedReplicas")?;
    assert_eq!(predicted(&ask(&plane, "", &[&api(2)]).exits(3).json()), (0, 1));
    plane.patch(&location(&api(2)), &json!({"spec": {"replicas": 2}}))?;
    assert_eq!(scheduled(&plane, "api", 2)?, (1, 1));
    Ok(())
}
