//! What the oracle cannot record: what-if edits, ties and release names.

use std::sync::Arc;

use itertools::Itertools;
use unstuck_common::objects::{Node, Pod};

use super::*;
use crate::fixtures::{node, pod, snapshot};

fn outcome(pod: &Pod, cluster: &Cluster) -> String {
    match Cycle::new(pod, cluster).decide() {
        Decision::Fits(nodes) => nodes.join(" "),
        Decision::Preempts { preemption: Preemption { best, tied, .. }, .. } => {
            format!(
                "preempts on {}",
                std::iter::once(&best).chain(&tied).map(|c| &c.node).join(" or ")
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
    let (web, original) = (get("web"), Cluster::new(&snapshot, Release::NEWEST));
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
    edited.remove_node("aa");
    assert_eq!(outcome(web, &edited), "b");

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
    assert_eq!(outcome(web, &Cluster::new(&snapshot, Release::NEWEST)), "preempts on a or b");
}

#[test]
fn vendors_releases_map_to_the_nearest_known_one() {
    for (stated, imitated) in [
        ("v1.32.3-eks-bc803b4", "v1.32.3"),
        ("v1.31.4+k3s1", "v1.31.4"),
        ("1.29", "v1.31.4"),
        ("1.36.0", "v1.34"),
    ] {
        assert_eq!(stated.parse::<Release>().unwrap().nearest_known().to_string(), imitated);
    }
    let names_taints = |release: &str, seen| {
        release.parse::<Release>().unwrap().worded_like([seen].into_iter()).names_taints()
    };
    assert!(!names_taints("1.33.9", "1 node(s) had untolerated taint(s)"));
    assert!(!names_taints("1.34.3", "1 node(s) had untolerated taint {a: b}"));
}
