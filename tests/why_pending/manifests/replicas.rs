//! Every pod that manifests lead to is counted, or is listed as unchecked.

use anyhow::Result;
use serde_json::{Value, json};
use unstuck_harness::ControlPlane;
use unstuck_harness::objects::{Edit, item, location};

use super::{ask, cluster, codes, deployment, dump, predicted, scheduled};
use crate::run::{Run, alone, column};

fn autoscaler(target: &str, min_replicas: usize) -> Value {
    item("autoscaling/v2", "HorizontalPodAutoscaler", "default", target).with(json!({"spec": {
        "scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": target},
        "minReplicas": min_replicas,
        "maxReplicas": 10,
    }}))
}

#[test]
fn an_autoscalers_minimum_counts_wherever_the_autoscaler_and_its_target_are() -> Result<()> {
    let controllers = ["deployment", "replicaset", "horizontalpodautoscaling"];
    let plane = cluster(ControlPlane::builder().controllers(&controllers))?;
    let (web, six) = (deployment("default", "web", 2, "1"), autoscaler("web", 6));
    assert_eq!(predicted(&ask(&plane, "", &[&web]).exits(0).json()), (2, 0));
    let both = ask(&plane, "", &[&web, &six]).exits(3).says("from 2 to its minReplicas, 6").json();
    assert_eq!(predicted(&both), (4, 2));
    let idle = deployment("default", "web", 0, "1");
    assert_eq!(predicted(&ask(&plane, "", &[&idle, &six]).exits(0).json()), (0, 0));
    ask(&plane, "--strict", &[&six]).exits(3).says("its target Deployment web was not found");

    plane.create(&six)?;
    assert_eq!(predicted(&ask(&plane, "", &[&web]).exits(3).json()), (4, 2));
    ask(&plane, "", &[&web, &autoscaler("web", 3)]).exits(0);
    let offline = dump(&plane, "nodes,hpa")? + " --assume-complete";
    assert_eq!(predicted(&ask(&plane, &offline, &[&web]).exits(3).json()), (4, 2));
    plane.delete(&location(&six))?;

    plane.create(&web)?;
    assert_eq!(scheduled(&plane, "web", 2)?, (2, 0));
    assert_eq!(predicted(&ask(&plane, "", &[&six]).exits(3).json()), (2, 2));
    plane.create(&six)?;
    assert_eq!(scheduled(&plane, "web", 6)?, predicted(&both));
    Ok(())
}

#[test]
fn a_replication_controller_gets_a_verdict_and_keeps_its_pods() -> Result<()> {
    let plane = cluster(ControlPlane::builder().controllers(&["replicationcontroller"]))?;
    let controller = |replicas| {
        let spec = deployment("default", "old", replicas, "1")["spec"].take();
        item("v1", "ReplicationController", "default", "old")
            .with(json!({"spec": spec}))
            .with(json!({"spec": {"selector": null}}))
    };
    let report = ask(&plane, "", &[&controller(5)]).exits(3).json();
    assert_eq!(codes(&report), ["insufficient-resources"]);
    assert_eq!(predicted(&report), (4, 1));

    plane.create(&controller(3))?;
    assert_eq!(scheduled(&plane, "old", 3)?, (3, 0));
    assert_eq!(predicted(&ask(&plane, "", &[&controller(4)]).exits(0).json()), (1, 0));
    assert_eq!(predicted(&ask(&plane, "", &[&controller(5)]).exits(3).json()), (1, 1));
    plane.patch(&location(&controller(5)), &json!({"spec": {"replicas": 5}}))?;
    assert_eq!(scheduled(&plane, "old", 5)?, predicted(&report));
    Ok(())
}

#[test]
fn a_custom_resource_is_unchecked_unless_it_is_known_to_make_no_pods() {
    let ask = |flags: &str, api_version, kind| {
        let dump = "--from examples/why-pending/jenkins-before.yaml --assume-complete";
        let object = item(api_version, kind, "default", "db").with(json!({"spec": {"size": 3}}));
        alone(&format!("{dump} -f - -o json {flags}")).feed(&object.to_string())
    };
    for (api_version, kind) in [("db.example.com/v1", "Cluster"), ("example.com/v1", "Deployment")]
    {
        let report = ask("", api_version, kind).exits(0).json();
        assert_eq!(column(&report["unchecked"], "what"), [format!("{kind} db")]);
        ask("--strict", api_version, kind).exits(3);
    }
    ask("--strict", "monitoring.coreos.com/v1", "ServiceMonitor").exits(0);
}
