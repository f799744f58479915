//! What is said of where a pod lands, on dumps. The oracle checks the scores themselves.

use anyhow::Result;
use serde_json::{Value, json};
use unstuck_harness::objects::{self, Edit};

use crate::run::{Ran, Run, alone, column};

fn ask(args: &str, items: &[Value]) -> Ran {
    let list = json!({"apiVersion": "v1", "kind": "List", "items": items});
    alone(&format!("--from - --assume-complete --scheduler-version 1.34 -n shop {args}"))
        .feed(&list.to_string())
}

fn pod(name: &str, cpu: &str) -> Value {
    objects::pod("shop", name, &[("cpu", cpu)])
}

fn pending() -> Value {
    pod("web", "1").with(json!({"status": {"phase": "Pending"}}))
}

fn nodes(count: usize) -> Vec<Value> {
    (0..count).map(|index| objects::node(&format!("n{index}"), "4", "8Gi")).collect()
}

#[test]
fn the_text_names_the_node_and_the_rule_or_says_what_leaves_it_open() {
    let mut items = [nodes(2), vec![pending()]].concat();
    ask("web", &items).says("They all have the same score");

    items[0]["spec"]["taints"] = json!([{"key": "old", "effect": "PreferNoSchedule"}]);
    ask("web", &items)
        .says("puts it on n1, which is 300 points ahead of n0")
        .says("(TaintToleration)");
    let named = &ask("web -o json", &items).json()["pods"][0];
    assert_eq!(named["preferredNodes"], json!(["n1"]));
    assert_eq!(named["scores"]["n1"]["TaintToleration"], 300);
    assert!(ask("-o json", &items).json()["pods"][0]["scores"].is_null());

    ask("web", &[nodes(150), vec![pending()]].concat())
        .says("scores only 100 of the nodes that fit");
}

/// The default profile puts `small` on the empty node, and packing puts it beside the running pod.
#[test]
fn manifests_get_the_default_profiles_outcome_and_a_warning_if_packing_differs() -> Result<()> {
    let running = json!({"spec": {"nodeName": "n0"}, "status": {"phase": "Running"}});
    let mut items = [nodes(2), vec![pod("old", "1").with(running)]].concat();
    items[0]["metadata"]["labels"]["disk"] = json!("ssd");
    let file = tempfile::Builder::new().suffix(".json").tempfile()?;
    let codes = |second: Value| -> Result<String> {
        let list =
            json!({"apiVersion": "v1", "kind": "List", "items": [pod("a-small", "1"), second]});
        std::fs::write(&file, list.to_string())?;
        let report = ask(&format!("-f {} -o json", file.path().display()), &items).json();
        Ok(column(&report["findings"], "code").join(" "))
    };
    let on_ssd = pod("b-large", "3").with(json!({"spec": {"nodeSelector": {"disk": "ssd"}}}));
    assert_eq!(codes(on_ssd)?, "depends-on-profile would-schedule would-schedule");
    assert_eq!(codes(pod("b-large", "4"))?, "fragmentation would-schedule");
    Ok(())
}
