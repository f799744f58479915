//! A part of a dump that is known to be missing never counts as a part with nothing in it.

use std::fs;

use anyhow::Result;
use serde_json::json;
use unstuck_harness::objects::{Edit, node, pod};

use crate::run::{Run, alone, column};

/// A pod that fits, as long as no pod out of sight is on its node.
fn cluster() -> String {
    let bound = pod("other", "running", &[])
        .with(json!({"spec": {"nodeName": "a"}, "status": {"phase": "Running"}}));
    let items = [node("a", "2", "4Gi"), bound, pod("shop", "web", &[("cpu", "1")])];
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
fn a_damaged_file_in_a_folder_is_named() -> Result<()> {
    for (name, bytes) in [
        ("pods-workers.yaml", &b""[..]),
        ("pods.yaml", b"apiVersion: v1\n"),
        ("workers.yaml", b"Unable to connect to the server: EOF\n"),
        ("all-pods.json", b"\0\0\0\0"),
        ("workers.zip", b""),
        ("workers.tar.gz", b"<html>Not found</html>"),
        ("workers.yaml.xz", b"\xfd7zXZ\0\0"),
    ] {
        let folder = tempfile::tempdir()?;
        fs::write(folder.path().join("cluster.json"), cluster())?;
        fs::write(folder.path().join("values.yaml"), "")?;
        let from = format!("--from {}", folder.path().display());
        alone(&from).run().exits(0);
        fs::write(folder.path().join(name), bytes)?;
        alone(&from).run().fails_with(name);
    }
    Ok(())
}

#[test]
fn a_pod_that_the_scheduler_has_no_room_for_casts_doubt_on_the_dump() {
    let refusal = json!({"type": "PodScheduled", "status": "False", "reason": "Unschedulable",
        "message": "0/1 nodes are available: 1 Insufficient cpu."});
    let refused =
        pod("shop", "web", &[("cpu", "1")]).with(json!({"status": {"conditions": [refusal]}}));
    let doubts_pods = |flags: &str| {
        let report = alone(&format!("--from - -o json {flags}"))
            .feed(&format!("{}{refused}", cluster()))
            .json();
        column(&report["unchecked"], "what").contains(&"Pods")
    };
    assert!(doubts_pods("") && !doubts_pods("--assume-complete"));
}
