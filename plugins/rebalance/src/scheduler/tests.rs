//! The worked examples of the rules, and what must hold for any input.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::*;

/// The uid whose hash is even.
const UID: &str = "951573c4-8b09-49e2-a95f-885bdac85b71";

fn cluster(name: &str, free_cpu: u32) -> Value {
    let summary = json!({"allocatable": {"cpu": free_cpu.to_string(), "pods": "1000"}});
    let apis = json!([{"groupVersion": "apps/v1", "resources": [{"kind": "Deployment"}]}]);
    json!({"metadata": {"name": name}, "spec": {}, "status": {"apiEnablements": apis, "resourceSummary": summary}})
}

fn binding(replicas: u32, held: &[(&str, u32)], placement: Value) -> Value {
    let clusters = held
        .iter()
        .map(|(name, replicas)| json!({"name": name, "replicas": replicas}))
        .collect_vec();
    let resource = json!({"apiVersion": "apps/v1", "kind": "Deployment", "uid": UID});
    json!({"spec": {"resource": resource, "replicas": replicas, "replicaRequirements": {"resourceRequest": {"cpu": "1"}}, "clusters": clusters, "placement": placement}})
}

fn divided(preference: &str, weights: Value) -> Value {
    json!({"replicaScheduling": {"replicaSchedulingType": "Divided", "replicaDivisionPreference": preference, "weightPreference": weights}})
}

fn by_weights(weights: &[(&str, u32)]) -> Value {
    divided(
        "Weighted",
        json!({"staticWeightList": weights.iter().map(|(name, weight)| json!({"targetCluster": {"clusterNames": [name]}, "weight": weight})).collect_vec()}),
    )
}

fn by_room() -> Value {
    divided("Weighted", json!({"dynamicWeight": "AvailableReplicas"}))
}

fn outcomes(binding: &Value, clusters: &[Value], release: &str) -> Vec<Outcome> {
    let clusters: Vec<Cluster> = serde_json::from_value(json!(clusters)).unwrap();
    let binding: Binding = serde_json::from_value(binding.clone()).unwrap();
    let releases = release.parse().map_or_else(|_| Release::typical(), |release| vec![release]);
    let (policy, clusters) =
        (binding.spec.placement.as_ref().unwrap(), &clusters.iter().collect_vec());
    Question {
        binding: &binding,
        policy,
        clusters,
        releases: &releases,
        occasion: Occasion::Trigger,
    }
    .predict()
    .outcomes
}

fn said(binding: &Value, clusters: &[Value], release: &str) -> String {
    let each = outcomes(binding, clusters, release).into_iter().map(|outcome| match outcome {
        Outcome::Placed(placement) => {
            placement.iter().map(|(name, count)| format!("{name}{count}")).join(" ")
        }
        Outcome::NoClusterFit(message) => message,
        Outcome::Fails(failure) => failure.to_string(),
        Outcome::Unpredictable(_) => "?".into(),
    });
    each.sorted().join(" | ")
}

#[test]
fn each_strategy_divides_under_both_roundings() {
    let two = [cluster("a", 9), cluster("b", 4)];
    let three = [cluster("a", 10), cluster("b", 6), cluster("c", 3)];
    let aggregated = || divided("Aggregated", json!({}));
    for (binding, clusters, floor, webster) in [
        (binding(3, &[], json!({})), &two[..], "a3 b3", "a3 b3"),
        (binding(6, &[("b", 6)], by_weights(&[("a", 1), ("b", 2)])), &two, "a2 b4", "a2 b4"),
        (binding(5, &[], by_weights(&[("a", 1), ("b", 2)])), &two, "a1 b4", "a2 b3"),
        (binding(5, &[], by_weights(&[("a", 1), ("b", 1)])), &two, "a2 b3 | a3 b2", "a3 b2"),
        (binding(5, &[("b", 5)], by_weights(&[("a", 1), ("b", 1)])), &two, "a2 b3", "a3 b2"),
        (binding(6, &[("b", 6)], by_room()), &two, "a2 b4", "a3 b3"),
        (binding(6, &[], aggregated()), &three, "a6", "a6"),
        (binding(12, &[], aggregated()), &three, "a8 b4", "a7 b5"),
        (binding(0, &[("a", 0)], by_room()), &two, "a0 b0", ""),
    ] {
        assert_eq!(
            (said(&binding, clusters, "1.15").as_str(), said(&binding, clusters, "1.16").as_str()),
            (floor, webster),
            "{binding}"
        );
    }
    assert_eq!(
        said(&binding(5, &[], by_weights(&[("a", 1), ("b", 2)])), &two, ""),
        "a1 b4 | a2 b3"
    );
    assert!(
        said(&binding(20, &[("a", 1)], by_room()), &two, "")
            .ends_with("available replicas 14 are not enough to schedule.")
    );
}

#[test]
fn resource_models_replace_the_plain_estimate() {
    let mut member = cluster("a", 16);
    member["status"]["resourceSummary"]["allocated"] = json!({"cpu": "5500m"});
    member["status"]["resourceSummary"]["allocating"] = json!({"cpu": "500m"});
    let too_many = binding(99, &[], by_room());
    assert!(said(&too_many, &[member.clone()], "").contains("replicas 10 are"));
    member["spec"]["resourceModels"] = json!([{"grade": 2, "ranges": [{"name": "cpu", "min": "2"}, {"name": "memory", "min": "16Gi"}]}]);
    member["status"]["resourceSummary"]["allocatableModelings"] = json!([{"grade": 2, "count": 4}]);
    assert!(said(&too_many, &[member], "").contains("replicas 8 are"));
}

#[test]
fn a_taint_spares_a_current_cluster_and_an_affinity_does_not() {
    let mut clusters = [cluster("a", 9), cluster("b", 9)];
    clusters.iter_mut().for_each(|cluster| {
        cluster["spec"]["taints"] = json!([{"key": "k", "effect": "NoSchedule"}])
    });
    assert_eq!(said(&binding(2, &[("a", 2)], json!({})), &clusters, ""), "a2");
    assert_eq!(
        said(
            &binding(2, &[("a", 2)], json!({"clusterAffinity": {"exclude": ["a"]}})),
            &clusters,
            ""
        ),
        "0/2 clusters are available: 1 cluster(s) did not match the placement cluster affinity constraint, 1 cluster(s) had untolerated taint {k:NoSchedule}."
    );
}

#[test]
fn only_from_1_19_on_is_there_a_way_back_to_the_first_term() {
    let terms = json!([{"affinityName": "primary", "clusterNames": ["a"]}, {"affinityName": "backup", "clusterNames": ["b"]}]);
    let mut on_backup = binding(2, &[("b", 2)], json!({"clusterAffinities": terms}));
    on_backup["status"] = json!({"schedulerObservingAffinityName": "backup"});
    let clusters = [cluster("a", 9), cluster("b", 9)];
    assert_eq!(
        ["1.18.2", "v1.19.0-beta.0", ""].map(|release| said(&on_backup, &clusters, release)),
        ["b2", "a2", "a2 | b2"]
    );
}

#[test]
fn spread_keeps_current_clusters_until_they_lack_room() {
    let spread = |replicas, constraint: Value| {
        let mut policy = by_room();
        policy["spreadConstraints"] = json!([constraint]);
        said(
            &binding(replicas, &[("a", 2)], policy),
            &[cluster("a", 1), cluster("b", 5), cluster("c", 8)],
            "1.16",
        )
    };
    let one = json!({"spreadByField": "cluster", "minGroups": 1, "maxGroups": 1});
    assert_eq!([spread(3, one.clone()), spread(4, one.clone())], ["a3", "c4"]);
    assert!(spread(9, one).ends_with("no enough resource when selecting 1 clusters"));
    assert!(
        spread(3, json!({"spreadByField": "cluster", "minGroups": 4}))
            .ends_with("less than spreadConstraint.MinGroups")
    );
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn replicas_are_conserved_and_filtered_clusters_get_none(members in vec((0..20u32, 0..4u32, 0..5u32, 0..4u8), 1..15), replicas in 1..40u32, strategy in 0..3usize, most in 0..4usize) {
        let names = (0..members.len()).map(|index| format!("m{index}")).collect_vec();
        let each = || names.iter().map(String::as_str).zip(&members);
        let clusters = each().map(|(name, (free, .., fault))| {
            let mut cluster = cluster(name, *free);
            cluster["spec"]["taints"] = if *fault == 0 { json!([{"key": "k", "effect": "NoExecute"}]) } else { json!([]) };
            cluster
        }).collect_vec();
        let held = each().filter(|(_, (_, held, ..))| *held > 0).map(|(name, (_, held, ..))| (name, *held)).collect_vec();
        let weights = each().filter(|(_, (_, _, weight, _))| *weight > 0).map(|(name, (_, _, weight, _))| (name, *weight)).collect_vec();
        let mut policy = [by_weights(&weights), by_room(), divided("Aggregated", json!({}))][strategy].clone();
        policy["clusterAffinity"] = json!({"exclude": each().filter(|(_, (.., fault))| *fault == 1).map(|(name, _)| name).collect_vec()});
        policy["spreadConstraints"] = if most > 0 { json!([{"spreadByField": "cluster", "minGroups": 1, "maxGroups": most}]) } else { json!([]) };
        let binding = binding(replicas, &held, policy);
        let all = outcomes(&binding, &clusters, "");
        for outcome in &all {
            let Outcome::Placed(placement) = outcome else { continue };
            prop_assert_eq!(placement.values().sum::<u32>(), replicas);
            prop_assert!(strategy == 0 || most == 0 || placement.len() <= most);
            for (name, (_, held, _, fault)) in each() {
                let is_filtered = *fault == 1 || (*fault == 0 && *held == 0);
                prop_assert!(!(is_filtered && placement.contains_key(name)));
            }
        }
        for release in ["1.10.0", "1.11.4", "1.13.2", "1.15.8", "1.17.2", "1.19.0"] {
            prop_assert!(outcomes(&binding, &clusters, release).iter().all(|outcome| all.contains(outcome)));
        }
    }
}
