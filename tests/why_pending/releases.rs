//! Which release and which feature gates are imitated, on dumps.

use serde_json::{Value, json};
use unstuck_harness::objects::{self, Edit, item};

use crate::run::{Run, alone, column, each};

fn report(args: &str, items: &[Value]) -> Value {
    let list = json!({"apiVersion": "v1", "kind": "List", "items": items});
    alone(&format!("--from - --assume-complete -n shop -o json {args}"))
        .feed(&list.to_string())
        .json()
}

fn pending(cpu: &str, more: Value) -> Value {
    objects::pod("shop", "web", &[("cpu", cpu)])
        .with(json!({"status": {"phase": "Pending"}}))
        .with(more)
}

/// A node with one device, and a pod that asks for it by the name that every class serves.
fn with_device(class: Value) -> [Value; 4] {
    let api = "resource.k8s.io/v1";
    let slice = item(api, "ResourceSlice", "", "a").with(json!({"spec": {
        "driver": "gpu.example.com",
        "nodeName": "a",
        "pool": {"name": "a", "generation": 1, "resourceSliceCount": 1},
        "devices": [{"name": "gpu-0"}],
    }}));
    let mut pod = pending("1", json!({}));
    pod["spec"]["containers"][0]["resources"]["requests"]["deviceclass.resource.kubernetes.io/gpu"] =
        json!("1");
    let class = item(api, "DeviceClass", "", "gpu").with(json!({"spec": class}));
    [objects::node("a", "2", "4Gi"), class, slice, pod]
}

#[test]
fn a_gate_follows_the_flag_then_a_stored_field_then_the_release() {
    let (plain, named) = (json!({}), json!({"extendedResourceName": "example.com/gpu"}));
    for (args, class, verdict) in [
        ("1.35", &plain, "unschedulable"),
        ("1.36", &plain, "fits"),
        ("1.35", &named, "fits"),
        ("1.35 --feature-gates DRAExtendedResource=true", &plain, "fits"),
        ("1.36 --feature-gates DRAExtendedResource=false", &named, "unschedulable"),
    ] {
        let report = report(&format!("--scheduler-version {args}"), &with_device(class.clone()));
        assert_eq!(report["pods"][0]["verdict"], verdict, "{args} with {class}");
    }
}

#[test]
fn a_gate_that_no_rule_reads_is_unchecked_and_a_malformed_one_is_wrong_usage() {
    let report =
        report("--scheduler-version 1.36 --feature-gates Unheard=true", &with_device(json!({})));
    assert_eq!(column(&report["unchecked"], "what"), ["Feature gate Unheard"]);
    let ran = alone("--feature-gates DRADeviceTaints").run().exits(2);
    assert!(ran.stderr.contains("DRADeviceTaints"), "{}", ran.stderr);
}

#[test]
fn on_an_unknown_release_a_remedy_is_verified_only_if_the_reasons_agree() {
    let refused = |message: &str| {
        let condition = json!({"type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": message});
        json!({"status": {"conditions": [condition]}})
    };
    let same = "0/1 nodes are available: 1 node(s) were unschedulable. preemption: in new words.";
    let other = "0/1 nodes are available: 1 Insufficient cpu.";
    let node = objects::node("a", "2", "4Gi").with(json!({"spec": {"unschedulable": true}}));
    for (more, is_verified) in [(refused(same), true), (refused(other), false), (json!({}), false)]
    {
        let report = report("--scheduler-version 1.41", &[node.clone(), pending("1", more)]);
        assert_eq!(report["schedulerVersion"], "v1.37");
        assert!(column(&report["unchecked"], "what").contains(&"Scheduler release"));
        let mut remedies = each(&report["findings"][0]["remedies"]);
        assert_eq!(remedies.any(|it| it["verified"] == true), is_verified, "{report:#}");
        assert!(!is_verified || report["pods"][0]["difference"].is_null());
    }
}
