//! Answers that are easy to get wrong by looking at one pod or one manifest alone.

use itertools::Itertools;
use unstuck_dump::manifests;

use crate::analysis::analyse;
use crate::fixtures::{cluster_object, node, object, owned, pod, snapshot, workload};
use crate::kinds;
use crate::query::{Query, Question};

const MOUNT: &str = "volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]";

/// The codes of the findings, and a `!` for each failure.
fn codes(question: Question, objects: &[&[String]]) -> String {
    let cluster = [&[node("a", "", ""), node("b", "", "")][..], &objects.concat()].concat();
    let analysis =
        analyse(&snapshot(&cluster, true), &Query { question, ..Query::default() }).unwrap();
    analysis
        .report
        .findings
        .iter()
        .map(|finding| finding.code.as_str())
        .chain(analysis.failures.iter().map(|_| "!"))
        .join(" ")
}

fn manifests(objects: &[String]) -> Question {
    let typed = objects.iter().map(|object| match object.lines().next() {
        _ if object.contains("\napiVersion") => object.clone(),
        Some("kind: Deployment") => format!("apiVersion: apps/v1\n{object}"),
        Some("kind: StorageClass") => format!("apiVersion: storage.k8s.io/v1\n{object}"),
        Some("kind: PriorityClass") => format!("apiVersion: scheduling.k8s.io/v1\n{object}"),
        _ => format!("apiVersion: v1\n{object}"),
    });
    let objects = manifests::parse("app.yaml", &typed.format("---\n").to_string()).unwrap();
    let snapshot = manifests::snapshot(&objects, &kinds::IN_MANIFESTS, &"shop".into());
    Question::Manifests(Box::new(snapshot.unwrap()))
}

fn without_a() -> Question {
    Question::Without(vec!["a".parse().unwrap()])
}

fn deployment(name: &str, replicas: usize, cpu: &str, spec: &str) -> String {
    workload("Deployment", replicas, cpu, spec).remove(0).replace("web", name)
}

/// The Deployment `web`, with its one pod on `a`.
fn running(cpu: &str, spec: &str) -> Vec<String> {
    [
        workload("Deployment", 1, cpu, spec),
        vec![owned("ReplicaSet", &pod("web-1", cpu, &format!("nodeName: a, {spec}")))],
    ]
    .concat()
}

fn quota(cpu: &str) -> String {
    object("ResourceQuota", "small", &format!("spec: {{hard: {{requests.cpu: {cpu}}}}}"))
}

fn disk(claim: &str, affinity: &str) -> Vec<String> {
    let bound = object(
        "PersistentVolumeClaim",
        claim,
        "spec: {volumeName: pv, accessModes: [ReadWriteOnce]}",
    );
    let bound = bound.replace("metadata: {", "metadata: {annotations: {pv.kubernetes.io/bind-completed: 'yes'}, ownerReferences: [{kind: Pod, controller: true}], ");
    vec![
        bound,
        cluster_object(
            "PersistentVolume",
            "pv",
            &format!("spec: {{csi: {{driver: example.com, volumeHandle: x}}, {affinity}}}"),
        ),
    ]
}

#[test]
fn manifests_count_together() {
    let near = "affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: host, labelSelector: {matchLabels: {app: cache}}}]}}";
    let high = cluster_object("PriorityClass", "high", "value: 9");
    for (objects, expected) in [
        (
            vec![quota("3"), deployment("one", 1, "2", ""), deployment("two", 1, "2", "")],
            "quota-exceeded would-schedule",
        ),
        (
            vec![deployment("app", 1, "1", near), deployment("cache", 1, "1", "")],
            "would-schedule would-schedule",
        ),
        (
            vec![
                high,
                deployment("low", 2, "3", ""),
                deployment("top", 2, "3", "priorityClassName: high"),
            ],
            "insufficient-resources would-schedule",
        ),
    ] {
        assert_eq!(codes(manifests(&objects), &[]), expected);
    }
}

#[test]
fn a_quota_stops_a_rollout_that_would_fit_in_the_end() {
    let cluster = [&running("2", "")[..], &[quota("2")]];
    assert_eq!(codes(manifests(&[deployment("web", 2, "1", "")]), &cluster), "quota-exceeded");
    assert_eq!(codes(Question::Audit, &cluster), "deadlock-risk");
}

#[test]
fn a_single_node_volume_stops_a_rolling_update() {
    let roomy = running("1", MOUNT);
    let tight = running("3", MOUNT);
    let disk = disk("data", "");
    assert_eq!(codes(Question::Audit, &[&roomy, &disk]), "deadlock-risk");
    assert_eq!(codes(manifests(&tight[..1]), &[&tight, &disk]), "rollout-deadlock");
    let recreating =
        tight[0].replace("spec: {replicas", "spec: {strategy: {type: Recreate}, replicas");
    assert_eq!(codes(manifests(&[recreating]), &[&tight, &disk]), "would-schedule");
}

#[test]
fn an_ephemeral_volume_is_made_anew() {
    let pods = running("3", "volumes: [{name: tmp, ephemeral: {volumeClaimTemplate: {}}}]");
    let local = disk(
        "web-1-tmp",
        "nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: host, operator: In, values: [a]}]}]}}",
    );
    assert_eq!(
        [codes(Question::Audit, &[&pods, &local]), codes(without_a(), &[&pods, &local])],
        ["", "local-data-lost"]
    );
}

#[test]
fn the_audit_goes_by_the_template() {
    let with_template =
        |cpu, spec| [workload("Deployment", 1, cpu, spec), running("1", "").split_off(2)].concat();
    assert_eq!(codes(Question::Audit, &[&with_template("1", "")]), "");
    assert_eq!(codes(Question::Audit, &[&with_template("9", "")]), "restart-would-not-fit");
    assert_eq!(
        codes(Question::Audit, &[&with_template("1", "priorityClassName: gone, priority: 5")]),
        "restart-would-not-fit"
    );
}

#[test]
fn a_drain_strands_a_pinned_pod_and_one_whose_room_a_waiting_pod_takes() {
    let pinned =
        [workload("Deployment", 1, "1", "nodeName: a"), running("1", "").split_off(2)].concat();
    assert_eq!(codes(without_a(), &[&running("3", "")]), "");
    assert_eq!(codes(without_a(), &[&pinned]), "pod-stranded");
    assert_eq!(
        codes(without_a(), &[&running("3", ""), &[pod("rival", "3", "priority: 5")]]),
        "pod-stranded"
    );
}

#[test]
fn drafts_are_the_pods_that_would_really_be_made() {
    let apart = "affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: host, labelSelector: {matchLabels: {job-name: web}}}]}}";
    let job = [workload("Job", 3, "1", apart)
        .remove(0)
        .replace("apps/v1", "batch/v1")
        .replace("replicas", "parallelism")];
    assert_eq!(codes(manifests(&job), &[]), "pod-anti-affinity");
    assert_eq!(codes(manifests(&job), &[&job]), "would-schedule");
    // With a nodeName it never reaches the scheduler, so it cannot preempt.
    let pinned = [deployment("app", 1, "3", "nodeName: a")];
    assert_eq!(
        codes(manifests(&pinned), &[&[pod("low", "3", "nodeName: a, priority: -5")]]),
        "insufficient-resources"
    );
}

#[test]
fn what_is_not_understood_does_not_pass() {
    assert_eq!(
        codes(manifests(&[object("Deployment", "app", "spec: {template: {containers: []}}")]), &[]),
        "admission-denied"
    );
    let error = unstuck_dump::from_text(
        &deployment("app", 1, "1", "affinity: []"),
        &kinds::IN_MANIFESTS,
        true,
    )
    .err()
    .unwrap();
    assert!(error.to_string().ends_with("affinity is a list, where a map belongs"));
}

#[test]
fn a_rollout_that_would_not_fit_without_its_old_pods_either_is_no_deadlock() {
    let grown = [deployment("web", 3, "3", "")];
    assert_eq!(codes(manifests(&grown), &[&running("3", "")]), "insufficient-resources");
    assert_eq!(
        codes(manifests(&[deployment("web", 2, "3", "")]), &[&running("3", "")]),
        "rollout-deadlock"
    );
}

#[test]
fn the_selector_of_a_workload_cannot_be_changed() {
    let selecting = |labels: &str| {
        let spec = format!("spec: {{selector: {{matchLabels: {{{labels}}}}}, replicas");
        [deployment("web", 1, "1", "").replace("spec: {replicas", &spec)]
    };
    let live = selecting("app: web, tier: a");
    assert_eq!(codes(manifests(&selecting("tier: a, app: web")), &[&live]), "would-schedule");
    assert_eq!(codes(manifests(&selecting("app: web")), &[&live]), "admission-denied");
}
