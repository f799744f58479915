//! Every finding code is on its plugin's manual page.
//!
//! A code is a `&'static str`, so it stands in the source. Every literal of that shape counts as a
//! code unless it is listed here, and [`assert_documented`] checks each report that any test reads.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use anyhow::Result;
use regex::Regex;
use serde_json::Value;

use crate::run::{PLUGINS, Plugin, column, in_repository};

/// Literals that look like a code, and are a label, an image, a remedy's verb or the like.
const NOT_CODES: &str = "
    aws-node-termination-handler compute-type consul-dataplane honor-taints kuma-sidecar
    k8s-app not-bootstrapped outdated-revision virtual-kubelet virtual-node
    add-nodes add-storage add-volume baremetal-operator baremetal-operator-controller-manager
    baremetal-operator-system bmo-status build-preprov-image cluster-autoscaler
    cluster-baremetal-operator config-volume control-plane controller-revision-hash
    controller-uid default-scheduler delete-detached dell-raid disk-pressure
    enable-leader-election ephemeral-storage fix-claim idrac-redfish idrac-virtualmedia
    ilo4-virtualmedia ilo5-redfish ilo5-virtualmedia ironic-api ironic-node istio-injection istio-proxy job-name
    kebab-case kube-system kubectl-bmo-status kubectl-buildmgr kubectl-rebalance
    kubectl-why-pending kubefed-controller-manager linkerd-proxy live-iso lower-request
    memory-pressure metal3-io-v1alpha1-baremetalhost metal3-ironic metal3-ironic-api move-volume
    my-build network-unavailable openshift-machine-api pid-pressure pod-template-hash power-on
    pvc-workspace redfish-uefihttp redfish-virtualmedia release-claim remove-finalizer
    robot-controller-manager robot-operator runner-pod set-online share-claim skip-cleaning
    spark-app-selector spark-role system-cluster-critical system-node-critical vault-agent
    why-pending worker-3 ws-cleanup ws-cloner x-kubernetes-preserve-unknown-fields";

/// Words joined by dashes anywhere, and a single word in the places where codes are given.
const SHAPES: [&str; 4] = [
    r#""([a-z][a-z0-9]*(?:-[a-z0-9]+)+)""#,
    r#"(?:\bcode: |\bcode = |Finding::new\(|\.(?:own|case|refuse|warn)\()\s*"([a-z]+)""#,
    r#""([a-z]+)",\s*(?:Severity|Stage)::"#,
    r#"Some\(\(\s*"([a-z]+)",\s*format!"#,
];

fn manual(plugin: &Plugin) -> String {
    fs::read_to_string(in_repository(&format!("docs/{}.md", plugin.name))).expect("a manual page")
}

#[track_caller]
pub fn assert_documented(plugin: &Plugin, report: &Value) {
    let manual = manual(plugin);
    for code in column(&report["findings"], "code") {
        assert!(manual.contains(&format!("`{code}`")), "docs/{}.md lacks {code}", plugin.name);
    }
}

/// The product's source under a path, without its tests.
fn source(path: &Path) -> Result<String> {
    if matches!(path.file_stem().and_then(|stem| stem.to_str()), Some("tests" | "fixtures")) {
        return Ok(String::new());
    }
    if path.is_dir() {
        return fs::read_dir(path)?.map(|entry| source(&entry?.path())).collect();
    }
    let text = fs::read_to_string(path)?;
    Ok(text.split("#[cfg(test)]\nmod tests {").next().unwrap_or_default().to_owned())
}

fn literals(source: &str) -> Result<BTreeSet<String>> {
    let mut found = BTreeSet::new();
    for shape in SHAPES {
        found.extend(Regex::new(shape)?.captures_iter(source).map(|it| it[1].to_owned()));
    }
    let arm = Regex::new(r#"(?m)=> "([a-z]+)",$"#)?;
    for function in Regex::new(r"(?s)fn code\(.*?\n(?:    )?}\n")?.find_iter(source) {
        found.extend(arm.captures_iter(function.as_str()).map(|it| it[1].to_owned()));
    }
    Ok(found)
}

#[test]
fn every_finding_code_is_documented() -> Result<()> {
    let mut missing = Vec::new();
    for plugin in &PLUGINS {
        let manual = manual(plugin);
        let mut codes =
            literals(&source(&in_repository(&format!("plugins/{}/src", plugin.name)))?)?;
        codes.retain(|code| !NOT_CODES.split_whitespace().any(|other| other == code));
        assert!(codes.len() > 10, "only {codes:?} were found in {}", plugin.name);
        codes.retain(|code| !manual.contains(&format!("`{code}`")));
        missing.extend(codes.iter().map(|code| format!("docs/{}.md: {code}", plugin.name)));
    }
    assert!(missing.is_empty(), "document these, or add them to NOT_CODES: {missing:#?}");
    Ok(())
}

#[test]
fn the_search_finds_a_code_wherever_it_is_given() -> Result<()> {
    let source = r#"
        const LATE: &str = "too-late";
        Finding::new(
            "stuck", severity, object, "not a code".into());
        Denial { code: "denied", why: "because" }
        fn code(&self) -> &'static str { match self { Self::Cycle => "cycle",
    }
    }
"#;
    assert_eq!(Vec::from_iter(literals(source)?), ["cycle", "denied", "stuck", "too-late"]);
    Ok(())
}
