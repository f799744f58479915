//! The claims that manifests add.

use anyhow::Result;
use serde_json::{Value, json};
use unstuck_harness::objects::{self, Edit, ZONE, item};
use unstuck_harness::{ControlPlane, wait_until};

use super::{ask, cluster, codes, deployment};

const DRIVER: &str = "disk.example.com";

fn class(mode: &str) -> Value {
    item("storage.k8s.io/v1", "StorageClass", "", "disks")
        .with(json!({"provisioner": DRIVER, "volumeBindingMode": mode}))
}

fn claim(name: &str) -> Value {
    item("v1", "PersistentVolumeClaim", "default", name).with(json!({"spec": {
        "storageClassName": "disks",
        "accessModes": ["ReadWriteOnce"],
        "resources": {"requests": {"storage": "4Gi"}},
    }}))
}

fn database(replicas: usize, cpu: &str) -> Value {
    deployment("default", "db", replicas, cpu)
        .with(json!({"kind": "StatefulSet", "spec": {"volumeClaimTemplates": [claim("data")]}}))
}

#[test]
fn new_claims_count_against_a_quota_as_they_do_on_the_server() -> Result<()> {
    let plane = cluster(ControlPlane::builder().scheduler(false).controllers(&["resourcequota"]))?;
    plane.create(&class("WaitForFirstConsumer"))?;
    let quota = |hard: Value| {
        item("v1", "ResourceQuota", "default", "disks").with(json!({"spec": {"hard": hard}}))
    };
    for (hard, code) in [
        (json!({"persistentvolumeclaims": "2"}), "quota-exceeded"),
        (json!({"disks.storageclass.storage.k8s.io/requests.storage": "11Gi"}), "quota-exceeded"),
        (json!({"other.storageclass.storage.k8s.io/requests.storage": "0"}), "would-schedule"),
        (json!({"requests.storage": "12Gi"}), "would-schedule"),
    ] {
        assert_eq!(codes(&ask(&plane, "", &[&quota(hard), &database(3, "1")]).json()), [code]);
    }

    let quota = plane.create(&quota(json!({"requests.storage": "10Gi"})))?;
    wait_until("the quota", || Ok(plane.refresh(&quota)?["status"]["used"].is_object()))?;
    wait_until("the first claim", || Ok(plane.create(&claim("other")).is_ok()))?;
    wait_until("its charge", || {
        Ok(plane.refresh(&quota)?["status"]["used"]["requests.storage"] == "4Gi")
    })?;
    ask(&plane, "", &[&database(1, "1")]).exits(0);
    ask(&plane, "", &[&database(2, "1")]).exits(3).says("has 6Gi of 10Gi requests.storage left");
    plane.create(&claim("data-db-0"))?;
    assert!(plane.create(&claim("data-db-1")).is_err());
    Ok(())
}

#[test]
fn a_volume_that_may_be_made_where_its_pod_cannot_go_gives_no_all_clear() -> Result<()> {
    let plane = ControlPlane::builder().scheduler(false).start()?;
    for (name, cpu) in [("large", "4"), ("small", "1")] {
        let zone = json!({"metadata": {"labels": {ZONE: name}}});
        plane.create(&objects::node(name, cpu, "8Gi").with(zone))?;
    }
    let within = |zone: &str| {
        let term = json!({"matchLabelExpressions": [{"key": ZONE, "values": [zone]}]});
        class("Immediate").with(json!({"allowedTopologies": [term]}))
    };
    let (db, stranded) = (database(1, "2"), "zone=small, where no node takes the pod");
    ask(&plane, "", &[&class("Immediate"), &db]).exits(0);
    ask(&plane, "", &[&within("large"), &db]).exits(0);
    ask(&plane, "", &[&within("small"), &db]).exits(1).says(stranded);

    let driver = json!({"name": DRIVER, "nodeID": "1", "topologyKeys": [ZONE]});
    let drivers = json!({"spec": {"drivers": [driver]}});
    plane.create(&item("storage.k8s.io/v1", "CSINode", "", "small").with(drivers))?;
    ask(&plane, "", &[&class("Immediate"), &db]).exits(1).says(stranded);
    ask(&plane, "", &[&class("Immediate"), &database(1, "1")]).exits(0);
    Ok(())
}
