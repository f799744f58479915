//! `explain`, `--without-cluster`, `--exit-code` and the release, on dumps.

use serde_json::{Value, json};
use unstuck_harness::karmada::objects::{binding, cluster, deployment, dynamic, weighted};
use unstuck_harness::objects::{Edit, item};

use super::dumps::alone;
use super::stage::finding;
use crate::run::{Ran, column, run_and_replay};

fn ask(args: &str, items: &[Value]) -> Ran {
    let dump = json!({"apiVersion": "v1", "kind": "List", "items": items});
    run_and_replay(
        || alone(&format!("{args} -n shop --from - --assume-complete")),
        &dump.to_string(),
    )
}

fn placed(name: &str, policy: Value, clusters: &[(&str, u32)]) -> Value {
    binding(&deployment("shop", name), policy, clusters)
        .with(json!({"metadata": {"annotations": {"propagationpolicy.karmada.io/name": name}}}))
}

/// Four replicas that the scheduler has never placed.
fn unplaced(policy: Value) -> Value {
    let failed = json!([{"type": "Scheduled", "status": "False", "reason": "NoClusterFit", "message": "no"}]);
    placed("web", policy, &[("a", 4)]).with(json!({"spec": {"clusters": []}, "status": {"lastScheduledTime": null, "conditions": failed}}))
}

/// The field at fault, and the first remedy.
#[track_caller]
fn explained(items: &[Value], words: &str) -> (Value, Value) {
    ask("explain", items).exits(3).says(words);
    let report = ask("explain -o json", items).json();
    (
        report["workloads"][0]["explanation"]["field"].clone(),
        report["findings"][0]["remedies"][0].clone(),
    )
}

#[test]
fn a_missing_max_groups_gets_the_lowest_that_has_the_room() {
    let policy = dynamic(&["a", "b"])
        .with(json!({"spreadConstraints": [{"spreadByField": "cluster", "minGroups": 1}]}));
    let (field, remedy) =
        explained(&[unplaced(policy), cluster("a", 3), cluster("b", 3)], "set maxGroups to 2");
    assert_eq!(
        (field, &remedy["verified"]),
        (json!("spec.placement.spreadConstraints[0].maxGroups"), &json!(true))
    );
    assert!(
        remedy["commands"][0].to_string().contains("kubectl patch propagationpolicy web -n shop")
    );
}

#[test]
fn a_resource_outside_the_model_hides_room_and_leaves_no_pod_pending() {
    let modelled = |name, gpus: &str| {
        cluster(name, 8).with(json!({
        "spec": {"resourceModels": [{"grade": 1, "ranges": [{"name": "cpu", "min": "8"}]}]},
        "status": {"resourceSummary": {"allocatable": {"example.com/gpu": gpus}, "allocatableModelings": [{"grade": 1, "count": 1}]}},
    }))
    };
    let gpu =
        json!({"spec": {"replicaRequirements": {"resourceRequest": {"example.com/gpu": "1"}}}});
    let train = unplaced(dynamic(&["a"])).with(gpu.clone());
    let (_, remedy) =
        explained(&[train.clone(), modelled("a", "4")], "the resource model does not count it");
    assert_eq!(remedy["verified"], true);
    explained(
        &[train, modelled("a", "0")],
        "can hold 0 of its 4 replicas, limited by example.com/gpu",
    );

    let even = placed("web", weighted(&[("a", 1), ("b", 1)]), &[("b", 4)]).with(gpu);
    let codes = |gpus| {
        column(&ask("plan -o json", &[even.clone(), modelled("a", gpus), modelled("b", "4")]).json()["findings"], "code").concat()
    };
    assert_eq!([codes("2"), codes("1")], ["", "too-little-room"]);
}

#[test]
fn duplicated_stays_where_it_does_not_fit() {
    let groups = json!([{"affinityName": "local", "clusterNames": ["a"]}, {"affinityName": "cloud", "clusterNames": ["b"]}]);
    let member = json!({"clusterName": "a", "applied": true, "health": "Unhealthy", "status": {"replicas": 4}});
    let web = placed("web", json!({"clusterAffinities": groups}), &[("a", 4)])
        .with(json!({"status": {"aggregatedStatus": [member]}}));
    let remedy = |cpus| {
        explained(
            &[web.clone(), cluster("a", 0), cluster("b", cpus)],
            "Duplicated does not look at room",
        )
        .1
    };
    assert_eq!(
        [&remedy(4)["id"], &remedy(4)["verified"]],
        [&json!("exclude:Deployment/shop/web"), &json!(true)]
    );
    assert_eq!(remedy(0)["verified"], false);
    explained(&[web, cluster("a", 9), cluster("b", 9)], "nothing in its placement explains it");
}

#[test]
fn a_workload_on_no_cluster_is_an_error_unless_a_trigger_would_place_it() {
    let lacking =
        [unplaced(json!({})), cluster("a", 9).with(json!({"status": {"apiEnablements": []}}))];
    assert_eq!(explained(&lacking, "a does not serve apps/v1 Deployment").1["verified"], true);
    finding(&ask("plan -o json", &lacking).exits(3).json(), "no-cluster-fits");

    let serving = [unplaced(json!({})), cluster("a", 9)];
    assert_eq!(
        explained(&serving, "clusters pass now").1["commands"],
        json!(["kubectl rebalance deployment/web -n shop"])
    );
    finding(&ask("status -o json", &serving).exits(3).json(), "unscheduled");
    assert_eq!(
        ask("plan -o json", &serving).exits(0).json()["workloads"][0]["predicted"],
        json!({"a": 4})
    );

    let scaled_to_zero = [placed("web", dynamic(&["a"]), &[]), cluster("a", 9)];
    ask("status", &scaled_to_zero).exits(0);
    ask("explain", &scaled_to_zero).exits(0).says("No workload is unscheduled or unhealthy");
}

/// A CRD of bindings with the fields of 1.15 and 1.16, which only its generator tells apart.
fn definition(generator: &str) -> Value {
    let fields = |all: Value| json!({"properties": all});
    let spec = fields(json!({
        "placement": {}, "components": {}, "suspension": fields(json!({"scheduling": {}})),
        "gracefulEvictionTasks": {"items": fields(json!({"clustersBeforeFailover": {}}))},
    }));
    item(
        "apiextensions.k8s.io/v1",
        "CustomResourceDefinition",
        "",
        "resourcebindings.work.karmada.io",
    )
    .with(json!({
        "metadata": {"annotations": {"controller-gen.kubebuilder.io/version": generator}},
        "spec": {"versions": [{"schema": {"openAPIV3Schema": fields(json!({"spec": spec}))}}]},
    }))
}

#[test]
fn the_crd_tells_the_release_and_with_that_the_rounding() {
    let with = |generator| {
        [
            placed("web", weighted(&[("a", 2), ("b", 1)]), &[("a", 2)]),
            cluster("a", 9),
            cluster("b", 9),
            definition(generator),
        ]
    };
    ask("plan deploy/web --exit-code", &with("v0.18.0"))
        .exits(0)
        .says("a 1.3, b 0.7, and before v1.16 each share is rounded down");
    ask("plan", &with("v0.18.0")).says("Held in place: 1 by rounding");
    let report = ask("plan --exit-code -o json", &with("v0.19.0")).exits(4).json();
    assert_eq!(
        [&report["karmadaVersion"], &report["workloads"][0]["alternatives"]],
        [&json!("v1.16"), &Value::Null]
    );
    ask("plan", &with("v0.30.0")).says("newer than v1.19");
    ask("plan --karmada-version 1.25", &with("v0.18.0")).says("newer than v1.19");
}

#[test]
fn the_loss_of_a_cluster_moves_only_its_replicas_and_names_what_is_stranded() {
    let items = [
        placed("api", dynamic(&["a", "b", "c"]), &[("a", 3), ("b", 5)]),
        placed("db", weighted(&[("a", 1)]), &[("a", 1)]),
        placed("queue", dynamic(&["b"]), &[("b", 1)]),
        placed("web", dynamic(&["a", "c"]), &[("a", 3)]),
        cluster("a", 9),
        cluster("b", 0),
        cluster("c", 4),
    ];
    let report = ask("plan --without-cluster a -o json", &items).exits(3).json();
    assert_eq!(column(&report["workloads"], "name"), ["api", "db", "web"]);
    assert_eq!(report["workloads"][0]["predicted"], json!({"b": 5, "c": 3}));
    assert_eq!(finding(&report, "stranded")["object"]["name"], "db");
    assert!(
        finding(&report, "too-little-room")["message"]
            .to_string()
            .contains("need 6 cpu on c, which has 4 free")
    );
    ask("plan --without-cluster d", &items).fails_with("there is no cluster");
}

/// A binding whose clusters each report how many of its replicas are ready.
fn reporting(policy: Value, clusters: &[(&str, u32, u32)]) -> Value {
    let members = clusters.iter().map(|(name, replicas, ready)| {
        let health = if ready < replicas { "Unhealthy" } else { "Healthy" };
        let status =
            json!({"replicas": replicas, "readyReplicas": ready, "availableReplicas": ready});
        json!({"clusterName": name, "applied": true, "health": health, "status": status})
    });
    let held: Vec<_> = clusters.iter().map(|(name, replicas, _)| (*name, *replicas)).collect();
    placed("web", policy, &held)
        .with(json!({"status": {"aggregatedStatus": members.collect::<Value>()}}))
}

fn unready(name: &str) -> Value {
    cluster(name, 9).with(json!({"status": {"conditions": [{"type": "Ready", "status": "False"}]}}))
}

#[test]
fn an_edit_alone_moves_no_replica_off_a_full_cluster() {
    let web = reporting(weighted(&[("a", 1), ("b", 1)]), &[("a", 4, 0), ("b", 4, 4)]);
    let items = [web, cluster("a", 0), cluster("b", 40)];
    let report = ask("explain -o json", &items).exits(3).json();
    let remedies = &report["findings"][0]["remedies"];
    let divide = crate::run::each(remedies).find(|it| it["id"] == "divide:Deployment/shop/web");
    assert!(
        divide
            .is_none_or(|it| it["summary"].to_string().contains("and then run `kubectl rebalance")),
        "{remedies:#}"
    );
    assert!(column(remedies, "id").contains(&"exclude:Deployment/shop/web"), "{remedies:#}");
}

#[test]
fn every_cluster_with_trouble_is_named() {
    let web = reporting(weighted(&[("a", 1), ("b", 1)]), &[("a", 4, 0), ("b", 4, 0)]);
    let (_, remedy) =
        explained(&[web, cluster("a", 0), cluster("b", 40)], "is not healthy on a, b");
    assert_ne!(remedy["verified"], true);

    let web = reporting(dynamic(&["a", "b"]), &[("a", 4, 4)]);
    explained(&[web, cluster("b", 9)], "there is no such Cluster any more");
}

#[test]
fn a_workload_without_a_status_is_not_called_healthy() {
    let items = [placed("web", dynamic(&["a"]), &[("a", 4)]), cluster("a", 9)];
    ask("explain", &items).exits(0).says("is known to be").says("has not reported");
    ask("explain --strict", &items).exits(3);
}

#[test]
fn a_workload_that_no_cluster_fits_any_more_gets_a_warning() {
    let items = [reporting(dynamic(&["b"]), &[("a", 4, 4)]), cluster("a", 9), cluster("c", 9)];
    ask("explain deploy/web", &items).says("a and c do not match the cluster affinity");
    let report = ask("explain deploy/web -o json", &items).exits(0).json();
    assert_eq!(finding(&report, "no-cluster-fits")["severity"], "warning");
}

#[test]
fn a_cluster_that_is_not_ready_is_no_refuge_after_a_loss() {
    let web = reporting(json!({}), &[("a", 2, 2), ("b", 2, 2)]);
    let args = "plan --without-cluster a";
    ask(args, &[web.clone(), cluster("a", 9), unready("b")]).exits(3).says("shop/web: stranded");
    ask(args, &[web, cluster("a", 9), cluster("b", 9)]).exits(0).says("and 0 stranded");
}
