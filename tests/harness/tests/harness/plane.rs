//! Credentials, kubectl and the kubelet's stand-ins.

use std::fs;
use std::os::unix::fs::symlink;

use anyhow::Result;
use serde_json::json;
use unstuck_harness::objects::{self, Edit, condition, container, item, location};
use unstuck_harness::{ApiError, ControlPlane, kubelet, wait_until};

#[test]
fn each_credential_has_its_own_rights() -> Result<()> {
    let plane = ControlPlane::builder().scheduler(false).start()?;
    let refusal = |token| {
        let error = plane.with_token(token).get("/api/v1/nodes").err()?;
        Some(error.downcast_ref::<ApiError>()?.status)
    };
    assert_eq!(refusal(plane.admin_token()), None);
    assert_eq!(refusal(plane.limited_token()), Some(403));
    assert_eq!(refusal("wrong"), Some(401));

    let binding = item("rbac.authorization.k8s.io/v1", "ClusterRoleBinding", "", "limited");
    plane.create(&binding.with(json!({
        "roleRef": {"kind": "ClusterRole", "name": "cluster-admin"},
        "subjects": [{"kind": "User", "name": ControlPlane::LIMITED_USER}],
    })))?;
    wait_until("the role to apply", || Ok(refusal(plane.limited_token()).is_none()))?;

    let minted = plane.client_certificate("carol", Some("auditors"))?;
    let (certificate, key) = (plane.folder().join("carol.crt"), plane.folder().join("carol.key"));
    fs::write(&certificate, minted.certificate)?;
    fs::write(&key, minted.key)?;
    let credentials = json!({"client-certificate": certificate, "client-key": key});
    let flag = format!("--kubeconfig={}", plane.write_kubeconfig("carol", credentials)?.display());
    let identity = plane.run_kubectl(&["auth", "whoami", &flag])?;
    assert!(identity.contains("carol") && identity.contains("auditors"), "{identity}");
    Ok(())
}

#[test]
fn kubectl_gives_a_plugin_only_the_planes_environment() -> Result<()> {
    let plane = ControlPlane::builder().scheduler(false).start()?;
    let plugins = tempfile::tempdir()?;
    symlink("/bin/sh", plugins.path().join("kubectl-shell"))?;
    let output = plane.kubectl_with_plugins(&plugins).args(["shell", "-c", "env"]).output()?;
    let environment = String::from_utf8(output.stdout)?;
    assert!(environment.contains(&format!("KUBECONFIG={}", plane.kubeconfig().display())));
    assert!(environment.contains(&format!("HOME={}", plane.folder().display())));
    assert!(!environment.contains("CARGO_"), "{environment}");
    Ok(())
}

#[test]
fn a_pod_goes_through_its_life_under_a_configured_scheduler() -> Result<()> {
    let profiles = json!({"profiles": [{"schedulerName": "custom"}]});
    let plane = ControlPlane::builder().scheduler_config(profiles).start()?;
    kubelet::register(&plane, "node-0", "2", "4Gi")?;
    let spec = json!({"schedulerName": "custom", "initContainers": [container("setup", &[])]});
    let pod = plane.create(&objects::pod("default", "web", &[]).with(json!({"spec": spec})))?;
    wait_until("the pod to be bound", || Ok(plane.refresh(&pod)?["spec"]["nodeName"] == "node-0"))?;

    let held = kubelet::hold(&plane, &pod, "setup", "ImagePullBackOff", "no such image")?;
    let reason = |list: &str| &held["status"][list][0]["state"]["waiting"]["reason"];
    assert_eq!(reason("initContainerStatuses"), "ImagePullBackOff");
    assert_eq!(reason("containerStatuses"), "PodInitializing");

    let running = kubelet::run(&plane, &pod, "2026-08-01T00:00:00Z", "192.0.2.1")?;
    assert_eq!(running["status"]["phase"], "Running");
    for name in ["PodScheduled", "Ready"] {
        assert_eq!(condition(&running, name).map(|entry| &entry["status"]), Some(&json!("True")));
    }

    assert!(kubelet::finish(&plane, &pod).is_err());
    plane.delete(&location(&pod))?;
    kubelet::finish(&plane, &pod)?;
    assert_eq!(plane.find(&location(&pod))?, None);
    Ok(())
}
