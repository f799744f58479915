//! `-f`, `--audit` and `--without-node`: each prediction is made first, and then made to happen.

use anyhow::Result;
use serde_json::{Value, json};
use unstuck_harness::fleet::Fleet;
use unstuck_harness::objects::{self, Edit, HOST, ZONE, condition, container, item, location};
use unstuck_harness::{ControlPlane, kubelet, wait_for, wait_until};

use crate::run::{Ran, Run, alone, column, each, through_kubectl};

/// Two nodes of 4 cpu, in zones of their own names.
fn cluster() -> Result<(ControlPlane, Fleet)> {
    let plane = ControlPlane::builder()
        .controllers(&["deployment", "replicaset", "disruption", "resourcequota"])
        .start()?;
    for name in ["a", "b"] {
        plane.create(
            &objects::node(name, "4", "8Gi").with(json!({"metadata": {"labels": {ZONE: name}}})),
        )?;
    }
    let kubelets = Fleet::start(&plane);
    Ok((plane, kubelets))
}

fn workload(kind: &str, name: &str, replicas: usize, cpu: &str) -> Value {
    let (labels, requests) = (json!({"app": name}), [("cpu", cpu)]);
    let spec =
        json!({"containers": [container("app", if cpu.is_empty() { &[] } else { &requests })]});
    let template = json!({"metadata": {"labels": labels}, "spec": spec});
    let mut spec = json!({"selector": {"matchLabels": labels}, "template": template});
    if kind != "DaemonSet" {
        spec["replicas"] = json!(replicas);
    }
    item("apps/v1", kind, "default", name).with(json!({"spec": spec}))
}

fn with_spec(workload: &Value, spec: Value) -> Value {
    workload.clone().with(json!({"spec": {"template": {"spec": spec}}}))
}

fn what_if(plane: &ControlPlane, manifests: &[&Value]) -> Ran {
    through_kubectl(plane, "-f - -o json")
        .feed(&json!({"apiVersion": "v1", "kind": "List", "items": manifests}).to_string())
}

fn codes(report: &Value) -> Vec<&str> {
    column(&report["findings"], "code")
}

fn rolled_out(plane: &ControlPlane, deployment: &Value) -> Result<()> {
    wait_until("the rollout", || {
        let now = plane.refresh(deployment)?;
        let is_all = |field: &&str| now["status"][field] == now["spec"]["replicas"];
        Ok(now["status"]["observedGeneration"] == now["metadata"]["generation"]
            && ["replicas", "updatedReplicas", "readyReplicas"].iter().all(is_all))
    })
}

/// Waits until the scheduler refuses some pod with this message.
fn refused_with(plane: &ControlPlane, message: &Value) -> Result<Value> {
    wait_for(&format!("a pod refused with {message}"), || {
        let mut pods = plane.list("/api/v1/pods")?.into_iter();
        Ok(pods.find(|pod| {
            condition(pod, "PodScheduled").is_some_and(|scheduled| scheduled["message"] == *message)
        }))
    })
}

fn prediction(report: &Value) -> Value {
    each(&report["pods"]).find_map(|pod| pod.get("predictedMessage")).cloned().unwrap_or_default()
}

#[test]
fn manifests_get_the_defaults_and_the_refusals_of_admission() -> Result<()> {
    let (plane, _kubelets) = cluster()?;
    let limits =
        json!([{"type": "Container", "defaultRequest": {"cpu": "3"}, "max": {"cpu": "4"}}]);
    let range =
        item("v1", "LimitRange", "default", "sizes").with(json!({"spec": {"limits": limits}}));
    let web = workload("Deployment", "web", 3, "");
    assert_eq!(codes(&what_if(&plane, &[&web]).exits(0).json()), ["would-schedule"]);
    let report = what_if(&plane, &[&range, &web]).exits(3).json();
    assert_eq!(column(&report["pods"], "verdict"), ["fits", "fits", "unschedulable"]);

    let classy = with_spec(&web, json!({"priorityClassName": "gold"}));
    assert_eq!(codes(&what_if(&plane, &[&classy]).exits(3).json()), ["reference-missing"]);
    let gold = item("scheduling.k8s.io/v1", "PriorityClass", "", "gold").with(json!({"value": 10}));
    what_if(&plane, &[&gold, &classy]).exits(0);
    let quota = item("v1", "ResourceQuota", "default", "few")
        .with(json!({"spec": {"hard": {"pods": "2"}}}));
    assert_eq!(codes(&what_if(&plane, &[&quota, &web]).exits(3).json()), ["quota-exceeded"]);
    let huge = workload("Deployment", "huge", 1, "5");
    assert_eq!(codes(&what_if(&plane, &[&range, &huge]).exits(3).json()), ["admission-denied"]);

    let on_b =
        with_spec(&workload("DaemonSet", "logs", 0, "1"), json!({"nodeSelector": {ZONE: "b"}}));
    assert_eq!(what_if(&plane, &[&on_b]).exits(0).json()["pods"][0]["feasibleNodes"], json!(["b"]));
    let only_a = json!([{"matchLabelExpressions": [{"key": ZONE, "values": ["a"]}]}]);
    let disks = json!({"provisioner": "example.com/disk", "volumeBindingMode": "WaitForFirstConsumer", "allowedTopologies": only_a});
    let disks = item("storage.k8s.io/v1", "StorageClass", "", "disks").with(disks);
    let claim = json!({"metadata": {"name": "data"}, "spec": {"storageClassName": "disks", "accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}});
    let db = workload("StatefulSet", "db", 2, "3")
        .with(json!({"spec": {"volumeClaimTemplates": [claim]}}));
    assert_eq!(
        column(&what_if(&plane, &[&disks, &db]).exits(3).json()["pods"], "verdict"),
        ["fits", "unschedulable"]
    );

    plane.create(&range)?;
    // The server admits with a cached copy of the LimitRanges.
    wait_until("the default to apply", || {
        let pod = plane.call(
            "POST",
            "/api/v1/namespaces/default/pods?dryRun=All",
            Some(&objects::pod("default", "probe", &[])),
        )?;
        Ok(pod["spec"]["containers"][0]["resources"]["requests"]["cpu"] == "3")
    })?;
    plane.create(&web)?;
    refused_with(&plane, &prediction(&report)).map(drop)
}

#[test]
fn a_rollout_that_would_deadlock_is_found_ahead_and_the_strategy_cures_it() -> Result<()> {
    let (plane, _kubelets) = cluster()?;
    if !plane.has("An anti-affinity with matchLabelKeys", 31)? {
        return Ok(());
    }
    let small = plane.create(&workload("Deployment", "small", 2, "100m"))?;
    rolled_out(&plane, &small)?;
    through_kubectl(&plane, "--audit --strict")
        .run()
        .exits(0)
        .says("1 workload in namespace default");

    let term = json!({"topologyKey": HOST, "labelSelector": {"matchLabels": {"app": "web"}}});
    let apart = |term: &Value| json!({"affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}});
    let web = with_spec(&workload("Deployment", "web", 2, "1"), apart(&term));
    let by_revision = term.clone().with(json!({"labelSelector": {"matchLabels": {"app": "api"}}, "matchLabelKeys": ["pod-template-hash"]}));
    let api = with_spec(&workload("Deployment", "api", 2, "100m"), apart(&by_revision));
    for deployment in [&web, &api] {
        rolled_out(&plane, &plane.create(deployment)?)?;
    }
    let audit = through_kubectl(&plane, "--audit -o json").run().exits(0).json();
    assert_eq!(
        (codes(&audit), &audit["findings"][0]["object"]["name"]),
        (vec!["deadlock-risk"], &json!("web"))
    );
    let next = json!({"spec": {"template": {"metadata": {"annotations": {"revision": "2"}}}}});
    let (next_api, next_web) = (api.clone().with(next.clone()), web.clone().with(next));
    what_if(&plane, &[&next_api]).exits(0);
    let report = what_if(&plane, &[&next_web]).exits(3).json();
    assert_eq!(codes(&report), ["rollout-deadlock"]);
    what_if(&plane, &[&next_web.with(json!({"spec": {"strategy": {"type": "Recreate"}}}))])
        .exits(0);

    plane.run_kubectl(&["rollout", "restart", "deployment"])?;
    rolled_out(&plane, &api)?;
    rolled_out(&plane, &small)?;
    refused_with(&plane, &prediction(&report))?;
    assert_eq!(codes(&through_kubectl(&plane, "--audit -o json").run().json()), ["already-stuck"]);
    let remedy = &audit["findings"][0]["remedies"][0];
    assert_eq!(
        (&remedy["id"], &remedy["verified"]),
        (&json!("strategy:default/web"), &json!(true))
    );
    through_kubectl(&plane, "--fix --yes --remedy strategy:default/web")
        .run()
        .says("is scheduled on");
    rolled_out(&plane, &web)?;

    // The remedy brings back the template of the pods that run, so no new pod ever appears.
    let slip = json!({"spec": {"template": {"spec": {"nodeSelector": {ZONE: "a"}}}}});
    plane.patch(&location(&small), &slip)?;
    rolled_out(&plane, &small)?;
    plane.patch(
        &location(&small),
        &json!({"spec": {"template": {"spec": {"nodeSelector": {"pool": "none"}}}}}),
    )?;
    wait_until("a refusal", || Ok(through_kubectl(&plane, "deploy/small").run().code == Some(3)))?;
    through_kubectl(&plane, "deploy/small --fix --yes --remedy relax:default/small ")
        .run()
        .says("is scheduled on");

    plane.run_kubectl(&["cordon", "a"])?;
    let audit = through_kubectl(&plane, "--audit deploy/web -o json").run().exits(0).json();
    assert_eq!(codes(&audit), ["restart-would-not-fit"]);
    Ok(())
}

#[test]
fn a_drain_strands_what_was_predicted_and_stops_at_the_budget() -> Result<()> {
    let (plane, _kubelets) = cluster()?;
    let web = plane.create(&workload("Deployment", "web", 2, "3"))?;
    rolled_out(&plane, &web)?;
    let bare = plane
        .create(&objects::pod("default", "bare", &[]).with(json!({"spec": {"nodeName": "a"}})))?;
    let without =
        |nodes: &str| through_kubectl(&plane, &format!("--without-node {nodes} -o json")).run();
    let report = without("a").exits(3).json();
    assert_eq!(codes(&report), ["pod-stranded", "pod-not-recreated"]);
    assert_eq!(report["findings"][0]["remedies"][0]["newNodes"]["count"], 1);
    assert_eq!(without(&format!("{ZONE}=a")).json()["findings"], report["findings"]);
    assert!(without("c").exits(1).stderr.contains("no node matches \"c\""));

    let rule = json!({"spec": {"minAvailable": 2, "selector": {"matchLabels": {"app": "web"}}}});
    let budget =
        plane.create(&item("policy/v1", "PodDisruptionBudget", "default", "web").with(rule))?;
    wait_until("the budget's status", || {
        Ok(plane.refresh(&budget)?["status"]["currentHealthy"] == 2)
    })?;
    assert_eq!(codes(&without("b").exits(3).json()), ["pod-stranded", "budget-blocks-drain"]);
    assert!(
        plane
            .kubectl()
            .args(["drain", "a", "--force", "--timeout=1s"])
            .run()
            .exits(1)
            .stderr
            .contains("disruption budget")
    );
    plane.delete(&location(&budget))?;
    plane.run_kubectl(&["drain", "a", "--force"])?;
    assert!(plane.find(&location(&bare))?.is_none());
    refused_with(&plane, &prediction(&report))?;

    kubelet::register(&plane, "c", "8", "8Gi")?;
    rolled_out(&plane, &web)?;
    through_kubectl(&plane, "--without-node b")
        .run()
        .exits(0)
        .says("Without b (context local), 1 pod finds another node.");
    Ok(())
}

#[test]
fn a_dump_answers_for_manifests_and_says_what_it_cannot() {
    let ask = |manifest: &Value| {
        alone("--from examples/why-pending/jenkins-before.yaml -f - -o json")
            .feed(&manifest.to_string())
    };
    let pod = objects::pod("default", "probe", &[("cpu", "100m")]);
    assert_eq!(ask(&pod).exits(0).json()["pods"][0]["verdict"], "fits");
    let sandboxed =
        ask(&pod.clone().with(json!({"spec": {"runtimeClassName": "sandbox"}}))).exits(1);
    assert!(sandboxed.stderr.contains("RuntimeClass sandbox could not be read"));
    assert_eq!(
        codes(&ask(&objects::pod("default", "tiny", &[("memory", "512m")])).exits(0).json()),
        ["unit-slip", "would-schedule"]
    );
    alone("--from examples/why-pending/jenkins-before.yaml -f -")
        .feed("apiVersion: v1\nkind: Pod\nmetadata: {name: x}\nspec: {containers: 3}")
        .fails_with("containers");
    alone("--from - -f -").run().exits(2);
}
