//! What is said of a lack of devices where the first guess would be wrong, on dumps.

use anyhow::Result;
use serde_json::{Value, json};
use unstuck_harness::objects::{self, Edit, item};

use crate::run::{Ran, Run, alone, column};

const API: &str = "resource.k8s.io/v1";
const DRIVER: &str = "gpu.example.com";

fn list(items: &[Value]) -> String {
    json!({"apiVersion": "v1", "kind": "List", "items": items}).to_string()
}

/// Nodes `a`, `b` and so on have the devices of these models.
fn ask(args: &str, nodes: &[&[&str]], more: &[Value]) -> Ran {
    let selector = json!({"cel": {"expression": format!("device.driver == '{DRIVER}'")}});
    let class =
        item(API, "DeviceClass", "", "card").with(json!({"spec": {"selectors": [selector]}}));
    let nodes = ["a", "b"].into_iter().zip(nodes).flat_map(|(node, models)| {
        let devices = models.iter().enumerate().map(|(index, model)| {
            json!({"name": format!("card-{index}"), "attributes": {"model": {"string": model}, "index": {"int": index}}})
        });
        let pool = json!({"name": node, "generation": 1, "resourceSliceCount": 1});
        let spec = json!({"driver": DRIVER, "nodeName": node, "pool": pool, "devices": Value::from_iter(devices)});
        [objects::node(node, "4", "8Gi"), item(API, "ResourceSlice", "", node).with(json!({"spec": spec}))]
    });
    let items = Vec::from_iter(nodes.chain([class]).chain(more.iter().cloned()));
    alone(&format!("--from - --assume-complete --scheduler-version 1.34 -o wide {args}"))
        .feed(&list(&items))
}

/// `$A` stands for the driver's attributes.
fn request(count: usize, selectors: &[&str]) -> Value {
    let attributes = format!("device.attributes['{DRIVER}']");
    let selectors =
        selectors.iter().map(|it| json!({"cel": {"expression": it.replace("$A", &attributes)}}));
    let exactly = json!({"deviceClassName": "card", "count": count, "selectors": Value::from_iter(selectors)});
    json!({"devices": {"requests": [{"name": "card", "exactly": exactly}]}})
}

fn claim(name: &str, spec: Value) -> Value {
    item(API, "ResourceClaim", "shop", name).with(json!({"spec": spec}))
}

fn template(spec: Value) -> Value {
    item(API, "ResourceClaimTemplate", "shop", "each").with(json!({"spec": {"spec": spec}}))
}

fn using(name: &str, field: &str, claim: &str) -> Value {
    let claims = json!([{"name": "card", field: claim}]);
    objects::pod("shop", name, &[("cpu", "2")])
        .with(json!({"spec": {"resourceClaims": claims}, "status": {"phase": "Pending"}}))
}

fn wanting(spec: Value) -> [Value; 2] {
    [claim("wanted", spec), using("train", "resourceClaimName", "wanted")]
}

/// The first device of node `a`, and the running pods that share it.
fn held(names: &[&str]) -> Vec<Value> {
    let on_a = json!({"matchFields": [objects::requirement("metadata.name", "In", &["a"])]});
    let results = json!([{"request": "card", "driver": DRIVER, "pool": "a", "device": "card-0"}]);
    let status = json!({
        "allocation": {"devices": {"results": results}, "nodeSelector": {"nodeSelectorTerms": [on_a]}},
        "reservedFor": Value::from_iter(names.iter().map(|name| json!({"resource": "pods", "name": name, "uid": name}))),
    });
    let owner =
        json!({"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "serve", "controller": true});
    let pods = names.iter().map(|name| {
        using(name, "resourceClaimName", "held").with(json!({
            "metadata": {"uid": name, "labels": {"app": "serve"}, "ownerReferences": [owner]},
            "spec": {"nodeName": "a"},
            "status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]},
        }))
    });
    pods.chain([claim("held", request(1, &[])).with(json!({"status": status}))]).collect()
}

fn lacks(ran: &Ran, words: &str) {
    let text = Vec::from_iter(ran.stdout.split_whitespace()).join(" ");
    assert!(!text.contains(words), "{words:?} in:\n{}", ran.stdout);
}

#[test]
fn a_selector_is_blamed_only_if_no_device_passes_it() {
    let two = wanting(request(1, &["$A.model == 'large'", "$A.index == 7"]));
    ask("", &[&["small", "large"]], &two).says("wants index 7; the devices say 1");
    let taint = json!({"spec": {"taints": [{"key": "kept", "effect": "NoSchedule"}]}});
    let mut more = wanting(request(1, &["$A.model == 'large'"])).to_vec();
    more.push(objects::node("b", "4", "8Gi").with(taint));
    lacks(&ask("", &[&["small"], &["large"]], &more).exits(3), "the devices say");
}

#[test]
fn the_constraint_that_fails_is_named() {
    let constraints =
        ["model", "index"].map(|it| json!({"matchAttribute": format!("{DRIVER}/{it}")}));
    let spec = request(2, &[]).with(json!({"devices": {"constraints": constraints}}));
    ask("", &[&["small", "small"]], &wanting(spec))
        .says("drop the constraint on gpu.example.com/index");
}

#[test]
fn a_missing_key_is_set_beside_those_that_are_published() {
    for (selector, advice) in [
        ("$A.modle == 'x'", "no device has modle, and they publish index, model"),
        (
            "device.attributes['gpu.example.org'].model == 'x'",
            "devices publish model under gpu.example.com",
        ),
    ] {
        ask("", &[&["small"]], &wanting(request(1, &[selector]))).says(advice);
    }
}

#[test]
fn a_device_that_is_held_may_suit_a_selector_that_cannot_be_evaluated() {
    let items =
        [held(&["one", "two"]), wanting(request(1, &["$A.model.find('s') == 's'"])).to_vec()]
            .concat();
    ask("", &[&["small"]], &items).says("too few free devices").says("held by shop/one, shop/two");
}

#[test]
fn a_reservation_for_an_earlier_pod_of_the_same_name_evicts_nobody() {
    let mut items = [held(&["one"]), wanting(request(1, &[])).to_vec()].concat();
    items[0]["metadata"]["uid"] = json!("later");
    lacks(&ask("", &[&["small"]], &items).says("held by ResourceClaim shop/held"), "Evict");
}

#[test]
fn a_claim_that_is_older_than_its_template_calls_for_a_new_pod() {
    let status = json!({"status": {"resourceClaimStatuses": [{"name": "card", "resourceClaimName": "made"}]}});
    let pod = using("train", "resourceClaimTemplateName", "each").with(status);
    let items =
        [pod, claim("made", request(1, &["$A.model == 'large'"])), template(request(1, &[]))];
    ask("", &[&["small"]], &items).says("in ResourceClaim made wants").says("Delete the pod");
}

#[test]
fn pods_that_share_a_claim_cannot_leave_one_by_one() {
    let blocks = |allowed: usize| {
        let budget = item("policy/v1", "PodDisruptionBudget", "shop", "serve").with(json!({
            "spec": {"selector": {"matchLabels": {"app": "serve"}}}, "status": {"disruptionsAllowed": allowed},
        }));
        let items = [held(&["one", "two"]), vec![budget]].concat();
        ask("--without-node a", &[&["small"], &["small"]], &items)
            .stdout
            .contains("would block the drain")
    };
    assert_eq!([1, 2].map(blocks), [true, false]);
}

#[test]
fn the_audit_gives_no_all_clear_for_what_it_cannot_evaluate() {
    let mut items = held(&["one"]);
    items[1]["spec"] = request(1, &["$A.model.find('s') == 's'"]);
    items[0]["metadata"]["ownerReferences"][0]["kind"] = json!("StatefulSet");
    let template = objects::pod("shop", "serve", &[("cpu", "2")]);
    items.push(
        item("apps/v1", "StatefulSet", "shop", "serve")
            .with(json!({"spec": {"replicas": 1, "template": template}})),
    );
    ask("--audit", &[&["small"]], &items).says("No workload").says("calls find()");
}

#[test]
fn manifests_cannot_edit_a_claim_or_outgrow_a_quota() -> Result<()> {
    let quota = item("v1", "ResourceQuota", "shop", "cards")
        .with(json!({"spec": {"hard": {"card.deviceclass.resource.k8s.io/devices": "1"}}}));
    let defaulted = json!({"devices": {"requests": [{"name": "card", "exactly": {"deviceClassName": "card", "count": 1, "allocationMode": "ExactCount"}}]}});
    let live = [template(defaulted), quota];
    let codes = |manifests: &[Value]| -> Result<String> {
        let file = tempfile::Builder::new().suffix(".json").tempfile()?;
        std::fs::write(&file, list(manifests))?;
        let report =
            ask(&format!("-o json -f {}", file.path().display()), &[&["small"]], &live).json();
        Ok(column(&report["findings"], "code").join(" "))
    };
    assert_eq!(codes(&[template(request(1, &[])), claim("new", request(1, &[]))])?, "");
    assert_eq!(codes(&[template(request(2, &[]))])?, "admission-denied");
    assert_eq!(codes(&[claim("new", request(2, &[]))])?, "quota-exceeded");

    let waiting = [
        template(request(2, &[])),
        live[1].clone(),
        using("train", "resourceClaimTemplateName", "each"),
    ];
    ask("", &[&["small", "small"]], &waiting).exits(3).says("ResourceQuota cards has 1 of 1");
    Ok(())
}
