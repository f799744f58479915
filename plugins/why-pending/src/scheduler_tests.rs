//! What the oracle cannot record: what-if edits, ties and release names.

use std::sync::Arc;

use itertools::Itertools;
use unstuck_core::snapshot::Snapshot;
use unstuck_scheduler::objects::{Node, Pod};
use unstuck_scheduler::*;

use crate::fixtures::{cluster_object, node, object, pod, snapshot};

fn model(snapshot: &Snapshot, release: Release) -> Cluster<'_> {
    Cluster::new(snapshot, release.features(), |_, _| None)
}

fn outcome(pod: &Pod, cluster: &Cluster) -> String {
    match SchedulingCycle::new(pod, cluster).decide() {
        Decision::Fits(nodes) => nodes.join(" "),
        Decision::Preempts { preemption: Preemption { best, tied, .. }, .. } => {
            format!(
                "preempts on {}",
                std::iter::once(&best.node)
                    .chain(tied.iter(cluster).map(|it| it.name()))
                    .join(" or ")
            )
        }
        _ => "none".into(),
    }
}

#[test]
fn edits_change_the_decision_and_leave_the_original_alone() {
    let repel = "nodeName: a, affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: \
                 [{topologyKey: host, labelSelector: {matchLabels: {app: web}}}]}}";
    let objects = [
        node("a", "", ""),
        node("b", "", "unschedulable: true"),
        pod("db", "3", repel),
        pod("web", "2", ""),
    ];
    let snapshot = snapshot(&objects, true);
    let get = |name: &str| snapshot.get::<Pod>(&"shop".into(), &name.into()).unwrap();
    let web = get("web");
    let original = model(&snapshot, Release::DEFAULT);
    let mut edited = original.clone();

    edited.remove_pod(get("db"));
    assert_eq!(outcome(web, &edited), "a");
    let mut uncordoned = Node::clone(&original.node("b").unwrap().node);
    uncordoned.cordoned = false;
    edited.put_node(uncordoned.clone());
    uncordoned.metadata.name = "aa".into();
    edited.put_node(uncordoned);
    assert_eq!(outcome(web, &edited), "a aa b");
    edited.add_pod(get("db").clone());
    assert_eq!(outcome(web, &edited), "aa b");

    assert_eq!(outcome(web, &original), "none");
    assert!(
        original
            .clone()
            .nodes()
            .iter()
            .zip(original.nodes().iter())
            .all(|(a, b)| Arc::ptr_eq(a, b))
    );
}

#[test]
fn nodes_that_tie_are_all_reported() {
    let objects = [
        node("a", "", ""),
        node("b", "", ""),
        pod("x", "4", "nodeName: a"),
        pod("z", "4", "nodeName: b"),
        pod("web", "1", "priority: 5"),
    ];
    let snapshot = snapshot(&objects, true);
    let web = snapshot.get::<Pod>(&"shop".into(), &"web".into()).unwrap();
    assert_eq!(outcome(web, &model(&snapshot, Release::DEFAULT)), "preempts on a or b");
}

#[test]
fn vendors_releases_map_to_the_nearest_known_one() {
    for (stated, imitated) in [
        ("v1.32.3-eks-bc803b4", "v1.32.3"),
        ("v1.31.4+k3s1", "v1.31.4"),
        ("1.29", "v1.31.4"),
        ("1.36.0", "v1.36.0"),
        ("1.41.2", "v1.37"),
    ] {
        assert_eq!(stated.parse::<Release>().unwrap().nearest_known().to_string(), imitated);
    }
    let names_taints = |release: &str, seen| {
        release
            .parse::<Release>()
            .unwrap()
            .with_observed_messages([seen].into_iter())
            .features()
            .names_taints
    };
    assert!(!names_taints("1.33.9", "1 node(s) had untolerated taint(s)"));
    assert!(!names_taints("1.34.3", "1 node(s) had untolerated taint {a: b}"));
}

#[test]
fn before_1_32_a_node_can_give_its_own_attach_limit() {
    let mut objects =
        vec![node("a", "", "").replace("pods: 110", "pods: 110, attachable-volumes-csi-disk: 1")];
    for (name, spec) in [("db", "nodeName: a,"), ("web", "")] {
        let mount = format!(
            "{spec} volumes: [{{name: data, persistentVolumeClaim: {{claimName: {name}}}}}]"
        );
        let claim = object("PersistentVolumeClaim", name, &format!("spec: {{volumeName: {name}}}"));
        let bound = "metadata: {annotations: {pv.kubernetes.io/bind-completed: 'yes'}, ";
        let source = format!("spec: {{csi: {{driver: disk, volumeHandle: {name}}}}}");
        let volume = cluster_object("PersistentVolume", name, &source);
        objects.extend([pod(name, "1", &mount), claim.replace("metadata: {", bound), volume]);
    }
    let snapshot = snapshot(&objects, true);
    let web = snapshot.get::<Pod>(&"shop".into(), &"web".into()).unwrap();
    let on = |release: &str| outcome(web, &model(&snapshot, release.parse().unwrap()));
    assert_eq!([on("1.31.4"), on("1.32.3")], ["none", "a"]);
}
