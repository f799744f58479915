//! Each danger is found before anything is written, and weighs what it should.

use serde_json::{Value, json};
use unstuck_harness::karmada::objects::{cluster, dynamic, weighted};
use unstuck_harness::objects::Edit;

use super::dumps::{captured, plan};
use super::stage::finding;

/// The exit codes without `--force` and with it.
type Weight = [i32; 2];
const WARNS: Weight = [0, 0];
const REFUSES: Weight = [3, 0];
const FORBIDS: Weight = [3, 3];

/// `change` is merged into a binding that is safe to rebalance.
#[track_caller]
fn check_on(clusters: &[Value], change: Value, flags: &str, code: &str, weight: Weight) {
    let binding = captured("binding-before").with(change);
    for (force, exit) in ["", "--force"].into_iter().zip(weight) {
        finding(&plan(&binding, clusters, &format!("{flags} {force}")).exits(exit).json(), code);
    }
}

fn roomy() -> [Value; 2] {
    [cluster("member1", 20), cluster("member2", 20)]
}

#[track_caller]
fn check(spec: Value, code: &str, weight: Weight) {
    check_on(&roomy(), json!({"spec": spec}), "", code, weight);
}

#[test]
fn a_safe_rebalance_has_no_finding() {
    let report = plan(&captured("binding-before"), &roomy(), "").exits(0).json();
    assert_eq!(report["findings"], json!([]));
    assert_eq!(report["workloads"][0]["moves"], 2);
    assert_eq!(report["workloads"][0]["lowestAvailability"], 66);
}

#[test]
fn losing_replicas() {
    check(json!({"placement": weighted(&[("gone", 1)])}), "no-cluster-fits", FORBIDS);
    check(json!({"placement": weighted(&[("member1", 1)])}), "availability-low", REFUSES);
    check_on(&roomy(), json!({}), "--min-available 67", "availability-low", REFUSES);
    check_on(&[], json!({}), "", "availability-unknown", REFUSES);
    let held = json!({"dispatchingOnClusters": {"clusterNames": ["member1"]}});
    for suspension in [json!({"dispatching": true}), held] {
        check(json!({"suspension": suspension}), "dispatch-suspended", REFUSES);
    }
}

#[test]
fn force_is_not_offered_where_it_cannot_help() {
    let ran = plan(
        &captured("binding-noclusterfit-before").with(json!({"spec": {"schedulerName": "other"}})),
        &roomy(),
        "",
    )
    .exits(3);
    assert!(ran.stdout.contains("even with --force") && !ran.stdout.contains("add --force"));
}

#[test]
fn replicas_that_are_not_ready_do_not_count_as_available() {
    let status = |ready: [u32; 2]| {
        let member = |name, ready| json!({"clusterName": name, "applied": true, "status": {"replicas": 3, "readyReplicas": ready}});
        let clusters =
            json!([{"name": "member1", "replicas": 3}, {"name": "member2", "replicas": 3}]);
        json!({
            "spec": {"clusters": clusters, "placement": weighted(&[("member2", 1)])},
            "status": {"aggregatedStatus": [member("member1", ready[0]), member("member2", ready[1])]},
        })
    };
    check_on(&roomy(), status([3, 0]), "", "availability-low", REFUSES);
    // Leaving the cluster where nothing runs costs nothing.
    plan(&captured("binding-before").with(status([0, 2])), &roomy(), "").exits(0);
}

#[test]
fn clusters_that_cannot_take_it() {
    let dead = json!({"status": {"conditions": [{"type": "Ready", "status": "False"}]}});
    let clusters = [cluster("member1", 20), cluster("member2", 20).with(dead.clone())];
    check_on(&clusters, json!({}), "", "cluster-not-ready", WARNS);
    let holding = json!({"spec": {"clusters": [{"name": "member1", "replicas": 1}, {"name": "member2", "replicas": 5}]}});
    let taint = |key, effect| json!({"spec": {"taints": [{"key": key, "effect": effect}]}});
    for (fault, code) in [
        (dead, "cluster-not-ready"),
        (taint("cluster.karmada.io/unschedulable", "NoSchedule"), "cluster-tainted"),
        (taint("outage", "NoExecute"), "cluster-tainted"),
    ] {
        let clusters = [cluster("member1", 20).with(fault), cluster("member2", 20)];
        check_on(&clusters, holding.clone(), "", code, REFUSES);
    }
    let full = [cluster("member1", 1), cluster("member2", 1)];
    check_on(&full, json!({}), "", "too-little-room", WARNS);
    let by_room = json!({"spec": {"placement": dynamic(&["member1"])}});
    check_on(&full, by_room, "", "too-little-room", REFUSES);
    let tasks = json!([{"fromCluster": "member1"}]);
    check(json!({"gracefulEvictionTasks": tasks}), "eviction-under-way", WARNS);
}

#[test]
fn bindings_that_the_scheduler_passes_over() {
    check(json!({"suspension": {"scheduling": true}}), "scheduler-ignores", REFUSES);
    check(json!({"schedulerName": "other"}), "scheduler-ignores", REFUSES);
    check(json!({"placement": null, "requiredBy": [{"name": "parent"}]}), "no-policy", FORBIDS);
    check_on(&roomy(), json!({"metadata": {"labels": null}}), "", "no-policy", FORBIDS);
    let deleting = json!({"metadata": {"deletionTimestamp": "2026-12-25T04:12:00Z"}});
    check_on(&roomy(), deleting, "", "scheduler-ignores", FORBIDS);
}

#[test]
fn bindings_that_are_unsettled() {
    check(json!({"rescheduleTriggeredAt": "2026-12-25T04:11:55Z"}), "trigger-pending", REFUSES);
    check_on(&roomy(), json!({"metadata": {"generation": 3}}), "", "binding-unsettled", WARNS);
    let failing = json!({"status": {"conditions": [{"type": "Scheduled", "status": "False"}]}});
    check_on(
        &roomy(),
        failing.clone().with(json!({"metadata": {"generation": 3}})),
        "",
        "binding-unsettled",
        WARNS,
    );
    // A trigger that failed and was cancelled leaves the condition behind.
    assert_eq!(
        plan(&captured("binding-before").with(failing), &roomy(), "").json()["findings"],
        json!([])
    );
}

#[test]
fn what_stays_behind() {
    let leaving = json!({"spec": {"placement": weighted(&[("member1", 1)])}});
    for (field, code) in [
        ("propagateDeps", "state-left-behind"),
        ("preserveResourcesOnDeletion", "copies-left-behind"),
    ] {
        let change = leaving.clone().with(json!({"spec": {field: true}}));
        check_on(&roomy(), change, "--min-available 0", code, WARNS);
    }
    let serves = json!([{"groupVersion": "apps/v1", "resources": [{"kind": "StatefulSet"}]}]);
    let clusters = roomy().map(|one| one.with(json!({"status": {"apiEnablements": serves}})));
    let stateful = json!({"metadata": {"name": "web-statefulset"}, "spec": {"resource": {"kind": "StatefulSet"}}});
    check_on(&clusters, stateful, "", "state-left-behind", WARNS);
}

#[test]
fn no_way_back_to_the_first_affinity_group() {
    let (binding, old) = (captured("binding-affinities-before"), "--karmada-version 1.18.2");
    finding(&plan(&binding, &roomy(), old).exits(0).json(), "no-way-back");
    let primary_alone = [cluster("member1", 20)];
    let report = plan(&binding, &primary_alone, &format!("{old} --force")).exits(3).json();
    finding(&report, "no-cluster-fits");
    plan(&binding, &primary_alone, "--karmada-version 1.19.0 --force").exits(0);
}
