//! why-pending against a real API server and scheduler, through the real kubectl.

use anyhow::Result;
use serde_json::{Value, json};
use unstuck_harness::objects::{self, Edit, condition, item};
use unstuck_harness::{ControlPlane, incident, kubelet, wait_for, wait_until};

use crate::run::{Run, alone, column, through_kubectl};

/// The scheduler's message, once it has refused the pod.
pub fn refusal(plane: &ControlPlane, pod: &Value) -> Result<Value> {
    wait_for("the scheduler's refusal", || {
        let pod = plane.refresh(pod)?;
        Ok(condition(&pod, "PodScheduled")
            .filter(|c| c["reason"] == "Unschedulable")
            .map(|c| c["message"].clone()))
    })
}

#[test]
fn the_incident_gets_the_schedulers_message_and_the_figures_it_hides() -> Result<()> {
    let plane = incident::plane()?;
    incident::healthy(&plane)?;
    let controller = incident::deadlock(&plane)?;
    through_kubectl(&plane, "-n jenkins")
        .run()
        .exits(3)
        .says("titan-11: 3284m of 3600m requested, 750m needed, 434m short")
        .says("titan-07: 3597m of 3600m requested, 750m needed, 747m short")
        .says("titan-08: 3599m of 3600m requested, 750m needed, 749m short");

    let args = "-n jenkins -o json --now 2100-01-01T00:00:00Z";
    let live = through_kubectl(&plane, &format!("{args} --chunk-size 2")).run().exits(3).json();
    assert_eq!(live["pods"][0]["predictedMessage"], refusal(&plane, &controller)?);
    let gaps =
        if plane.has("A report with no gap", 31)? { vec![] } else { vec!["Scheduler release"] };
    assert_eq!(column(&live["unchecked"], "what"), gaps);
    let release = live["schedulerVersion"].as_str().unwrap_or_default();
    let dumped = alone(&format!("{args} --from - --scheduler-version {release}"))
        .feed(&incident::dump(&plane)?)
        .json();
    assert_eq!(live["pods"], dumped["pods"]);

    let quiet = through_kubectl(&plane, "-n default -v 6").run().exits(0);
    assert!(
        !quiet.stderr.contains("/api/v1/pods") && !quiet.stderr.contains("nodes"),
        "{}",
        quiet.stderr
    );
    Ok(())
}

#[test]
fn one_namespace_of_rights_gives_refusals_but_no_promises() -> Result<()> {
    let plane = ControlPlane::builder().scheduler(false).start()?;
    kubelet::register(&plane, "node-0", "2", "4Gi")?;
    plane.create(&objects::pod("default", "huge", &[("cpu", "3")]))?;
    plane.create(&objects::pod("default", "small", &[("cpu", "1")]))?;
    let limited =
        |args: &str| through_kubectl(&plane, &format!("--as limited -o json {args}")).run();
    let grant = |scope: &str, resource: &str| -> Result<()> {
        plane.run_kubectl(&[
            "create",
            scope,
            resource,
            "--verb=list",
            &format!("--resource={resource}"),
        ])?;
        plane.run_kubectl(&[
            "create",
            &format!("{scope}binding"),
            resource,
            &format!("--{scope}={resource}"),
            "--user=limited",
        ])?;
        wait_until("the role to apply", || {
            Ok(plane.run_kubectl(&["get", resource, "--as=limited"]).is_ok())
        })
    };

    grant("role", "pods")?;
    let report = limited("").exits(0).json();
    assert_eq!(column(&report["pods"], "verdict"), ["unknown", "unknown"]);
    assert!(column(&report["unchecked"], "what").contains(&"Nodes"));
    limited("--strict").exits(3);

    grant("clusterrole", "nodes")?;
    let report = limited("").exits(3).json();
    assert_eq!(column(&report["pods"], "verdict"), ["unschedulable", "unknown"]);
    assert!(
        column(&report["unchecked"], "reason")
            .iter()
            .any(|why| why.contains("cannot list resource \"pods\""))
    );
    assert!(
        limited("small")
            .exits(1)
            .stderr
            .contains("the pods of other namespaces could not be listed")
    );
    Ok(())
}

#[test]
fn gates_nominees_claims_and_kubelets_on_a_running_scheduler() -> Result<()> {
    let plane = ControlPlane::start()?;
    kubelet::register(&plane, "node-0", "2", "4Gi")?;
    let create = |name: &str, cpu: &str, spec: Value| {
        plane.create(&objects::pod("default", name, &[("cpu", cpu)]).with(json!({"spec": spec})))
    };
    let explain = |name: &str| through_kubectl(&plane, &format!("{name} -o json")).run();

    // Once this is bound, the scheduler is running and sees the nomination as it is written.
    let pulling = create("pulling", "100m", json!({}))?;
    wait_until("a binding", || Ok(plane.refresh(&pulling)?["spec"]["nodeName"].is_string()))?;
    assert_eq!(explain("pulling").exits(0).json()["pods"][0]["verdict"], "starting");
    kubelet::hold(
        &plane,
        &pulling,
        "app",
        "ImagePullBackOff",
        "no access to https://me:canary@example.com/v2",
    )?;
    let failing = explain("pulling").exits(3);
    assert_eq!(column(&failing.json()["findings"], "code"), ["image-pull-failed"]);
    assert!(!failing.stdout.contains("canary"));

    let gated =
        create("gated", "1500m", json!({"schedulingGates": [{"name": "example.com/wait"}]}))?;
    plane.patch_status(&gated, &json!({"nominatedNodeName": "node-0"}))?;
    assert_eq!(explain("gated").exits(0).json()["pods"][0]["verdict"], "gated");

    if !plane.has("A pod with a resource claim", 34)? {
        return Ok(());
    }
    plane
        .create(&item("resource.k8s.io/v1", "DeviceClass", "", "gpu").with(json!({"spec": {}})))?;
    let request = json!({"name": "gpu", "exactly": {"deviceClassName": "gpu"}});
    plane.create(
        &item("resource.k8s.io/v1", "ResourceClaim", "default", "gpu")
            .with(json!({"spec": {"devices": {"requests": [request]}}})),
    )?;
    let claims = json!({"resourceClaims": [{"name": "gpu", "resourceClaimName": "gpu"}]});
    for (name, spec) in [("behind-nominee", json!({})), ("with-claim", claims.clone())] {
        let message = refusal(&plane, &create(name, "1", spec)?)?;
        assert_eq!(explain(name).exits(3).json()["pods"][0]["predictedMessage"], message);
    }

    let message = refusal(&plane, &create("needs-device", "100m", claims)?)?;
    assert_eq!(explain("needs-device").exits(3).json()["pods"][0]["predictedMessage"], message);

    create("foreign", "100m", json!({"schedulerName": "batch"}))?;
    let report = explain("foreign").exits(1).json();
    assert_eq!(report["pods"][0]["verdict"], "unknown");
    assert!(column(&report["unchecked"], "what").contains(&"Scheduler batch"));
    Ok(())
}

#[test]
fn a_custom_profile_shows_as_a_difference() -> Result<()> {
    let only = json!({"nodeSelectorTerms": [{"matchExpressions": [objects::requirement("pool", "Exists", &[])]}]});
    let args = json!({"addedAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": only}});
    let profile = json!({"profiles": [{"pluginConfig": [{"name": "NodeAffinity", "args": args}]}]});
    let plane = ControlPlane::builder().scheduler_config(profile).start()?;
    kubelet::register(&plane, "node-0", "2", "4Gi")?;
    let pod = plane.create(&objects::pod("default", "web", &[]))?;
    wait_until("a refusal of the node", || Ok(refusal(&plane, &pod)?.to_string().contains("0/1")))?;
    through_kubectl(&plane, "").run().exits(3).says("default/web passes every rule that is modelled, but the scheduler refuses it")
        .says("Scheduler: 0/1 nodes are available: 1 node(s) didn't match scheduler-enforced node affinity")
        .says("an extender, a custom profile or another release");
    Ok(())
}
