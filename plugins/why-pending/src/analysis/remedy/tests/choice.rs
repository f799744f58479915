//! Which remedies are offered at all, in which order, and at which risk.

use super::*;
use crate::fixtures::{deployed, report, with_metadata};

fn tainted(taint: &str) -> String {
    node("b", "", &format!("taints: [{{{taint}, effect: NoSchedule}}]"))
}

fn kinds(objects: &[String]) -> Vec<String> {
    let all = remedies(objects).into_iter();
    all.map(|remedy| remedy.id.split(':').next().unwrap().to_owned()).collect()
}

#[test]
fn a_node_that_is_starting_leaving_or_kept_for_the_system_is_never_tolerated() {
    for (taint, kind) in [
        ("key: karpenter.sh/disrupted", "being removed"),
        ("key: ToBeDeletedByClusterAutoscaler", "being removed"),
        ("key: aws-node-termination-handler/rebalance-recommendation", "being removed"),
        ("key: cloud.google.com/impending-node-termination", "being removed"),
        ("key: kubevirt.io/drain", "being removed"),
        ("key: spot, value: terminating", "being removed"),
        ("key: node.deckhouse.io/csi-not-bootstrapped", "still starting"),
        ("key: karpenter.sh/unregistered", "still starting"),
        ("key: ebs.csi.aws.com/agent-not-ready", "still starting"),
        ("key: node.cloudprovider.kubernetes.io/uninitialized", "still starting"),
        ("key: CriticalAddonsOnly", "kept for system add-ons"),
        ("key: eks.amazonaws.com/compute-type, value: fargate", "virtual"),
        ("key: nvidia.com/gpu", "kept for pods that use a GPU"),
        ("key: sku, value: gpu", "kept for pods that use a GPU"),
        ("key: kubernetes.io/arch, value: arm64", "of another OS or architecture"),
    ] {
        let finding = report(&[tainted(taint), pod("web", "1", "")], true).findings.remove(0);
        assert!(finding.message.contains(kind), "{}", finding.message);
        let tolerates = |remedy: &Remedy| remedy.summary.contains("tolerate");
        assert!(!finding.remedies.iter().any(tolerates), "{finding:#?}");
    }
}

#[test]
fn a_node_that_is_going_away_is_not_opened_in_any_other_way() {
    let deleted = with_metadata("deletionTimestamp: '2026-01-01T00:00:00Z'", &tainted("key: team"));
    let reboot = "unschedulable: true, taints: [{key: weave.works/kured-node-reboot, effect: PreferNoSchedule}]";
    for leaving in [deleted, node("b", "", reboot)] {
        let kinds = kinds(&[leaving, pod("web", "1", "")]);
        assert!(kinds.iter().all(|kind| kind == "add-nodes"), "{kinds:?}");
    }
}

#[test]
fn nodes_that_are_being_deleted_are_not_uncordoned_together() {
    let deleted = |name| {
        with_metadata(
            "deletionTimestamp: '2026-01-01T00:00:00Z'",
            &node(name, "", "unschedulable: true"),
        )
    };
    let kinds = kinds(&[deleted("a"), deleted("b"), pod("web", "1", "")]);
    assert!(!kinds.iter().any(|kind| kind == "uncordon"), "{kinds:?}");
}

#[test]
fn a_pod_with_a_gpu_may_tolerate_the_gpu_taint() {
    let gpu = tainted("key: nvidia.com/gpu").replace("pods: 110", "pods: 110, nvidia.com/gpu: 1");
    assert!(remedy(&[gpu, pod("web", "1, nvidia.com/gpu: 1", "")], "tolerate").verified);
}

#[test]
fn no_remedy_moves_a_pod_to_another_platform() {
    let linux = "kubernetes.io/os: linux, kubernetes.io/arch: amd64";
    for selector in ["kubernetes.io/os: windows", "kubernetes.io/arch: arm64"] {
        let objects =
            [node("a", linux, ""), pod("web", "1", &format!("nodeSelector: {{{selector}}}"))];
        assert!(kinds(&objects).iter().all(|kind| kind == "add-nodes"), "{:?}", kinds(&objects));
    }
    let mixed = [node("a", linux, ""), node("b", "kubernetes.io/arch: arm64", "")];
    let all = remedies(
        &[
            &mixed[..],
            &[pod("db", "3", "nodeName: a"), pod("web", "3", "nodeSelector: {type: gone}")],
        ]
        .concat(),
    );
    let leads_to_b = |it: &Remedy| {
        it.id == "add-nodes:b" || serde_json::json!(it)["landsOn"].to_string().contains("\"b\"")
    };
    assert!(!all.is_empty() && !all.iter().any(leads_to_b), "{all:#?}");
    let arm = node("b", "kubernetes.io/arch: arm64", "taints: [{key: team, effect: NoSchedule}]");
    let objects = [node("a", linux, ""), arm, pod("db", "3", "nodeName: a"), pod("web", "3", "")];
    assert!(!kinds(&objects).contains(&"tolerate".to_owned()));
}

#[test]
fn more_room_comes_before_a_change_to_what_the_author_asked_for() {
    let objects = [
        vec![node("a", "", ""), tainted("key: team"), pod("web", "3", "")],
        deployed("db", "3", &["a"], ""),
    ];
    let all = remedies(&objects.concat());
    assert!(all[0].id.starts_with("add-nodes") && all[0].risk == Risk::Safe, "{all:#?}");
    for kind in ["tolerate", "lower-request"] {
        let remedy = all.iter().find(|remedy| remedy.id.starts_with(kind)).unwrap();
        assert_eq!(remedy.risk, Risk::Review);
        assert!(remedy.notes.len() > 1, "it says what the rule is for: {remedy:#?}");
    }
}

#[test]
fn a_change_to_a_daemon_set_is_followed_on_each_node_that_lacks_its_pod() {
    let daemon = |node: &str| {
        let term =
            format!("{{matchFields: [{{key: metadata.name, operator: In, values: [{node}]}}]}}");
        let affinity = format!(
            "affinity: {{nodeAffinity: {{requiredDuringSchedulingIgnoredDuringExecution: {{nodeSelectorTerms: [{term}]}}}}}}"
        );
        owned("DaemonSet", &pod(&format!("web-{node}"), "2", &affinity))
    };
    let mut objects = workload("DaemonSet", 2, "2", "");
    objects.extend([node("a", "", ""), pod("db-a", "2500m", "nodeName: a"), daemon("a")]);
    objects.extend([node("b", "", ""), pod("db-b", "3", "nodeName: b"), daemon("b")]);
    assert_says(&remedy(&objects, "lower-request"), "That is not enough for shop/web-b");
    let victims = serde_json::json!(remedy(&objects, "priority"))["preempts"].clone();
    assert_eq!(victims, serde_json::json!(["shop/db-a", "shop/db-b"]));
}

#[test]
fn a_spread_over_a_tainted_domain_is_first_told_to_honor_taints() {
    let spread = "topologySpreadConstraints: [{maxSkew: 1, topologyKey: host, whenUnsatisfiable: \
                  DoNotSchedule, labelSelector: {matchLabels: {app: web}}}]";
    let objects = [
        node("a", "", ""),
        tainted("key: team"),
        pod("web-0", "1", "nodeName: a"),
        pod("web-1", "1", spread),
    ];
    let first = remedies(&objects).remove(0);
    assert!(first.verified && first.summary.contains("nodeTaintsPolicy"), "{first:#?}");
    assert!(first.commands.concat().contains("Honor"), "{first:#?}");
}
