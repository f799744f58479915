//! The report of `--capacity`, on dumps.

use serde_json::{Value, json};
use unstuck_harness::objects::{self, Edit, HOST, ZONE, container, item};

use crate::run::{Ran, Run, alone, column, each};
use crate::why_pending::stage::assert_fits;

fn ask(args: &str, items: &[Value]) -> Ran {
    let list = json!({"apiVersion": "v1", "kind": "List", "items": items});
    alone(&format!("--from - --assume-complete --scheduler-version 1.34 --capacity {args}"))
        .feed(&list.to_string())
}

fn node(name: &str, pool: &str, zone: &str) -> Value {
    objects::node(name, "4", "8Gi")
        .with(json!({"metadata": {"labels": {"node-pool": pool, ZONE: zone}}}))
}

/// A workload, and a running pod on each of `nodes`.
fn app(kind: &str, name: &str, requests: [&str; 2], more: Value, nodes: &[&str]) -> Vec<Value> {
    let labels = json!({"app": name});
    let containers = [container("app", &[("cpu", requests[0]), ("memory", requests[1])])];
    let spec = more.with(json!({"containers": containers}));
    let workload = item("apps/v1", kind, "shop", name).with(json!({"spec": {
        "replicas": nodes.len(),
        "selector": {"matchLabels": labels},
        "template": {"metadata": {"labels": labels}, "spec": spec},
    }}));
    let owner = json!({"apiVersion": "apps/v1", "kind": kind, "name": name, "controller": true});
    let pods = nodes.iter().enumerate().map(|(index, node)| {
        item("v1", "Pod", "shop", &format!("{name}-{index}")).with(json!({
            "metadata": {"labels": labels, "ownerReferences": [owner]},
            "spec": spec.clone().with(json!({"nodeName": node})),
            "status": {"phase": "Running"},
        }))
    });
    pods.chain([workload]).collect()
}

/// `cache` leaves node `c` cpu and no memory. `api` wants a node for each replica.
fn shop() -> Vec<Value> {
    let apart = json!([{"topologyKey": HOST, "labelSelector": {"matchLabels": {"app": "api"}}}]);
    let apart = json!({"affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": apart}}});
    [
        vec![
            node("a", "general", "east"),
            node("b", "general", "west"),
            node("c", "memory", "west"),
        ],
        app("Deployment", "web", ["1", "1Gi"], json!({}), &["a", "b"]),
        app("Deployment", "api", ["500m", "512Mi"], apart, &["a", "b"]),
        app("StatefulSet", "cache", ["500m", "8Gi"], json!({}), &["c"]),
    ]
    .concat()
}

fn autoscaler(most: usize) -> Value {
    let target = json!({"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"});
    item("autoscaling/v2", "HorizontalPodAutoscaler", "shop", "web")
        .with(json!({"spec": {"scaleTargetRef": target, "maxReplicas": most}}))
}

fn headrooms(report: &Value) -> Vec<String> {
    let each = each(&report["workloads"])
        .map(|it| format!("{} {} {}", it["name"], it["headroom"], it["limitedBy"]));
    each.map(|line| line.replace('"', "")).collect()
}

#[test]
fn pools_have_their_sums_and_what_is_stranded_and_the_tightest_workload_comes_first() {
    let report = ask("-o json", &shop()).exits(0).json();
    assert_eq!(column(&report["pools"], "name"), ["memory", "general"]);
    let stranded = json!({"allocatable": 4000, "requested": 500, "used": null, "stranded": 3500, "strandedBy": "memory"});
    assert_eq!(report["pools"][0]["resources"]["cpu"], stranded);
    assert_eq!(report["pools"][1]["resources"]["pods"]["requested"], 4);
    assert_eq!(headrooms(&report), ["api 0 memory", "cache 0 memory", "web 4 cpu"]);
    assert_eq!(column(&report["holders"], "name"), ["cache", "web", "api"]);

    let by_zone = ask(&format!("--group-by {ZONE} -o json"), &shop()).json();
    assert_eq!(
        (&by_zone["pools"][0]["name"], &by_zone["pools"][0]["nodes"]),
        (&json!("west"), &json!(2))
    );
    assert_eq!(
        column(&ask("--group-by zoen -o json", &shop()).json()["unchecked"], "what"),
        ["Label zoen"]
    );
}

#[test]
fn a_maximum_or_a_surge_beyond_the_headroom_is_a_warning() {
    let codes = |most| {
        column(
            &ask("-o json", &[shop(), vec![autoscaler(most)]].concat()).json()["findings"],
            "code",
        )
        .join(" ")
    };
    assert_eq!(codes(6), "surge-would-not-fit");
    assert_eq!(codes(7), "max-replicas-would-not-fit surge-would-not-fit");
    ask("--strict", &shop()).exits(3).says("Deployment shop/api would stall in a rollout");
    ask("deploy/web", &[shop(), vec![autoscaler(7)]].concat())
        .says("Deployment shop/web has 2 replicas, and room for 4 more.")
        .says("has room for 6 replicas, and HorizontalPodAutoscaler web goes up to 7")
        .says("There is room for a rollout's surge of 1.");
}

#[test]
fn a_quota_the_loss_of_nodes_and_replicas_that_are_still_to_come_lower_it() {
    let web = |args: &str, items: &[Value]| {
        headrooms(&ask(&format!("deploy/web -o json {args}"), items).json()).concat()
    };
    let quota = item("v1", "ResourceQuota", "shop", "share").with(json!({"spec": {"hard": {"requests.cpu": "6"}}, "status": {"used": {"requests.cpu": "3500m"}}}));
    assert_eq!(web("", &[shop(), vec![quota]].concat()), "web 2 quota");
    assert_eq!(web("--without-node a", &shop()), "web 1 cpu");

    let mut items = shop();
    let deployment = items.iter().position(|it| objects::name(it) == "web").unwrap_or_default();
    items[deployment]["spec"]["replicas"] = json!(4);
    assert_eq!(web("", &items), "web 2 cpu");
    let waiting = objects::pod("other", "waiting", &[("cpu", "2"), ("memory", "1Gi")]);
    assert_eq!(
        web("", &[shop(), vec![waiting.with(json!({"status": {"phase": "Pending"}}))]].concat()),
        "web 2 cpu"
    );
}

#[test]
fn what_cannot_be_checked_has_no_figure() {
    let items = [
        shop(),
        app("Deployment", "train", ["1", "1Gi"], json!({"schedulerName": "volcano"}), &["a"]),
    ]
    .concat();
    assert_eq!(
        headrooms(&ask("-o json", &items).exits(0).json()).last().map(String::as_str),
        Some("train null unknown")
    );
    ask("deploy/train", &items).exits(1).says("its headroom cannot be checked");
    ask("ds/logs", &items).exits(2);
    let pods = json!({"apiVersion": "v1", "kind": "List", "items": shop()[3..]});
    let ran = alone("--from - --capacity").feed(&pods.to_string()).exits(1);
    assert!(ran.stderr.contains("capacity needs all nodes and pods"), "{ran:?}");
}

#[test]
fn many_pools_and_workloads_fit_a_screen() {
    let mut items = Vec::new();
    for index in 0..40 {
        let name = format!("n{index}");
        items.push(node(
            &name,
            &format!("production-general-purpose-m6i-2xlarge-2026010{}", index % 10),
            "east",
        ));
        items.extend(app(
            "Deployment",
            &format!("service-{index}"),
            ["3", "1Gi"],
            json!({}),
            &[&name],
        ));
    }
    let ran =
        ask("", &items).says("-o wide has 7 more pools, 34 more workloads and 38 more warnings.");
    assert_fits(&ran.stdout, 40);
}

#[test]
fn a_pool_shows_how_far_its_autoscaler_lets_it_grow() {
    let ran = alone(
        "--from examples/why-pending/pool-at-limit.yaml --assume-complete --capacity -o wide",
    )
    .run();
    ran.says("NodePool services is at its limit of 8 cpu");
}

fn unbind(pod: &mut Value) {
    pod["spec"]["nodeName"] = Value::Null;
    pod["status"]["phase"] = json!("Pending");
}

#[test]
fn replicas_without_a_node_are_no_room_for_a_maximum() {
    let mut items = app("Deployment", "web", ["3", "1Gi"], json!({}), &["a", "a", "a"]);
    items[1..3].iter_mut().for_each(unbind);
    ask(
        "deploy/web --strict",
        &[items, vec![node("a", "general", "east"), autoscaler(3)]].concat(),
    )
    .exits(3)
    .says("has 3 replicas, 2 of them without a node")
    .says("has room for 1 replica, and HorizontalPodAutoscaler web goes up to 3");
}

#[test]
fn the_next_replica_is_the_one_that_the_controller_would_create() {
    let entry = |kind, edit: &dyn Fn(&mut [Value])| {
        let mut items = app(kind, "web", ["1", "1Gi"], json!({}), &["a", "a"]);
        edit(&mut items);
        items.push(node("a", "general", "east"));
        let entry = &ask("-o json", &items).json()["workloads"][0];
        format!("{} {}", entry["headroom"], entry["isLowerBound"])
    };
    let cpu = |spec: &mut Value, cpu| {
        spec["spec"]["containers"][0]["resources"]["requests"]["cpu"] = json!(cpu)
    };
    let paused = |items: &mut [Value]| {
        items[2]["spec"]["paused"] = json!(true);
        cpu(&mut items[2]["spec"]["template"], "3");
    };
    assert_eq!(entry("Deployment", &paused), "2 false");
    assert_eq!(
        entry("Deployment", &|items| cpu(&mut items[2]["spec"]["template"], "500m")),
        "2 true"
    );
    let partitioned = |items: &mut [Value]| {
        items[2]["spec"]["updateStrategy"] = json!({"rollingUpdate": {"partition": 9}});
        items[2]["status"] = json!({"updateRevision": "new"});
        items[0]["metadata"]["labels"]["controller-revision-hash"] = json!("old");
    };
    assert_eq!(entry("StatefulSet", &partitioned), "null false");
    let stuck = |items: &mut [Value]| {
        unbind(&mut items[0]);
        items[0]["spec"]["nodeSelector"] = json!({"disk": "gone"});
        items[1]["metadata"]["creationTimestamp"] = json!("2026-01-01T00:00:00Z");
    };
    assert_eq!(entry("StatefulSet", &stuck), "0 false");
}

#[test]
fn the_use_of_a_pool_is_not_that_of_some_of_its_nodes() {
    let used = |nodes: &[&str]| {
        let metrics = nodes.iter().map(|node| {
            item("metrics.k8s.io/v1beta1", "NodeMetrics", "", node)
                .with(json!({"usage": {"cpu": "1"}}))
        });
        let report = ask("-o json", &[shop(), metrics.collect()].concat()).json();
        report["pools"][1]["resources"]["cpu"]["used"].clone()
    };
    assert_eq!([used(&["a", "b"]), used(&["a"])], [json!(2000), Value::Null]);
}
