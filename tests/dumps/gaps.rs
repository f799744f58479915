//! A part of a dump that is known to be missing never counts as a part with nothing in it.

use std::fs;

use anyhow::Result;
use serde_json::{Value, json};
use unstuck_harness::objects::{Edit, node, pod};

use super::samples::{Sample, list, yaml};
use crate::run::{Run, alone, column};

fn running(namespace: &str, node: &str) -> Value {
    pod(namespace, "running", &[])
        .with(json!({"spec": {"nodeName": node}, "status": {"phase": "Running"}}))
}

fn pending() -> Value {
    pod("shop", "web", &[("cpu", "1")]).with(json!({"status": {"phase": "Pending"}}))
}

/// A pod that fits, as long as no pod that the dump lacks is on its node.
fn cluster() -> String {
    let items = [node("a", "2", "4Gi"), running("other", "a"), pending()];
    format!("{}\n", json!({"apiVersion": "v1", "kind": "List", "items": items}))
}

#[test]
fn a_list_that_kubectl_was_refused_is_unknown() {
    let verdicts = |dump: &str| {
        let report = alone("--from - -o json").feed(dump).json();
        column(&report["pods"], "verdict").concat()
    };
    let refusal = r#"Error from server (Forbidden): pods is forbidden: User "me" cannot list resource "pods" in API group "" in the namespace "workers""#;
    assert_eq!(verdicts(&cluster()), "fits");
    assert_eq!(verdicts(&format!("{}{refusal}\n", cluster())), "unknown");
}

#[test]
fn lists_of_one_namespace_each_are_not_the_whole_cluster() {
    let sample = Sample::new("why-pending", "", Vec::new());
    let lists =
        [node("a", "2", "4Gi"), running("other", "a"), pending()].map(|it| yaml(&list(&[it])));
    for (index, text) in lists.iter().enumerate() {
        sample.write(&format!("folder/{index}.yaml"), text);
    }
    sample.write("appended.yaml", lists.concat());
    for dump in ["folder", "appended.yaml"] {
        let (_, report) = sample.report(dump);
        assert_eq!(column(&report["pods"], "verdict"), ["unknown"], "{dump}");
        assert!(column(&report["unchecked"], "what").contains(&"Pods"), "{report}");
        let (_, report) = sample.report(&format!("{dump} --assume-complete"));
        assert_eq!(column(&report["pods"], "verdict"), ["fits"], "{dump}");
    }
}

#[test]
fn a_pod_or_node_without_status_is_not_the_state_of_the_cluster() {
    let sample = Sample::new("why-pending", "", Vec::new());
    for (index, kind) in ["Nodes", "Pods", "Pods"].into_iter().enumerate() {
        let mut objects = [node("a", "2", "4Gi"), running("other", "a"), pending()];
        objects[index]["status"] = json!({});
        sample.write("neat.yaml", yaml(&list(&objects)));
        for flags in ["neat.yaml --save saved --yes", "saved", "neat.yaml --assume-complete"] {
            let ran = sample.run(&format!("web -n shop -o json --from {flags}")).exits(1);
            let report = ran.says("in neat.yaml has no status").json();
            assert!(column(&report["unchecked"], "what").contains(&kind), "{report}");
            assert!(!column(&report["pods"], "verdict").contains(&"fits"), "{report}");
        }
    }
}

#[test]
fn a_damaged_file_in_a_folder_is_named() -> Result<()> {
    for (name, bytes, is_of_pods) in [
        ("pods-workers.yaml", &b""[..], true),
        ("pods.yaml", b"apiVersion: v1\n", true),
        ("all-pods.json", b"\0\0\0\0", true),
        ("workers.yaml", b"Unable to connect to the server: EOF\n", false),
        ("workers.zip", b"", false),
        ("workers.tar.gz", b"<html>Not found</html>", false),
        ("workers.yaml.xz", b"\xfd7zXZ\0\0", false),
    ] {
        let folder = tempfile::tempdir()?;
        fs::write(folder.path().join("cluster.json"), cluster())?;
        fs::write(folder.path().join("values.yaml"), "")?;
        let from = format!("-o json --from {}", folder.path().display());
        alone(&from).run().exits(0);
        fs::write(folder.path().join(name), bytes)?;
        if is_of_pods {
            let report = alone(&from).run().exits(1).says(name).json();
            assert_eq!(column(&report["pods"], "verdict"), ["unknown"]);
        } else {
            alone(&from).run().fails_with(name);
        }
    }
    Ok(())
}

#[test]
fn a_damaged_file_of_a_kind_that_is_not_needed_changes_nothing() {
    let sample = Sample::new("why-pending", "", Vec::new());
    sample.write("dump/cluster.json", cluster());
    let reference = sample.report("dump");
    let owner = "ownerReferences:\n    - kind: Deployment";
    for (name, kind) in [
        ("widget.yaml", "example.com/v1\n  kind: Widget"),
        ("x.yaml", "example.com/v1\n  kind: Widget"),
        ("ingresses.yaml", "networking.k8s.io/v1\n  kind: Ingress"),
        ("pv.yaml", "v1\n  kind: PersistentVolume"),
    ] {
        let text = format!(
            "apiVersion: v1\nitems:\n- apiVersion: {kind}\n  metadata:\n    {owner}\n  spec: ***HIDDEN***\n"
        );
        sample.write(&format!("dump/{name}"), text);
        assert_eq!(sample.report("dump"), reference, "{name}");
        assert_eq!(sample.report(&format!("dump/cluster.json --from dump/{name}")), reference);
    }
}

#[test]
fn one_damaged_object_in_a_folder_does_not_stop_the_answer() {
    let sample = Sample::new("why-pending", "", Vec::new());
    sample.write("dump/cluster.json", cluster());
    let (_, reference) = sample.report("dump");
    sample.write("dump/app.yaml", "apiVersion: v1\nkind: ConfigMap\ndata:\n  a: ***HIDDEN***\n");
    assert_eq!(sample.report("dump").1["pods"], reference["pods"]);
}

#[test]
fn a_pod_that_the_scheduler_has_no_room_for_casts_doubt_on_the_dump() {
    let refusal = json!({"type": "PodScheduled", "status": "False", "reason": "Unschedulable",
        "message": "0/1 nodes are available: 1 Insufficient cpu."});
    let refused = pending().with(json!({"status": {"conditions": [refusal]}}));
    let doubts_pods = |flags: &str| {
        let report = alone(&format!("--from - -o json {flags}"))
            .feed(&format!("{}{refused}", cluster()))
            .json();
        column(&report["unchecked"], "what").contains(&"Pods")
    };
    assert!(doubts_pods("") && !doubts_pods("--assume-complete"));
}
