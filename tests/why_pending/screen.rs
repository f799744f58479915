//! An answer fits a screen, however many pods and nodes there are.

use serde_json::{Value, json};
use unstuck_harness::objects::{self, Edit, item};

use super::stage::{assert_fits, labels, reference, spec};
use crate::run::{Ran, Run, alone, column, each};

const SUFFIX: &str = ".ap-south-2.compute.internal";

/// Five nodes of the pool `mills` and four of `sheds`, each with 1 of its 4 cpu free.
fn nodes() -> Vec<Value> {
    let each = (1..=9).flat_map(|index| {
        let name = format!("ip-10-7-0-{index}{SUFFIX}");
        let pool = if index <= 5 { "mills" } else { "sheds" };
        let tenant = objects::pod("farm", &format!("tenant-{index}"), &[("cpu", "3")]);
        [
            objects::node(&name, "4", "8Gi")
                .with(labels(json!({"eks.amazonaws.com/nodegroup": pool}))),
            tenant.with(json!({"spec": {"nodeName": name}, "status": {"phase": "Running"}})),
        ]
    });
    each.collect()
}

/// A Job and its Pending pod.
fn job(namespace: &str, name: &str, cpu: &str, more: Value) -> [Value; 2] {
    let pod = objects::pod(namespace, &format!("{name}-x7k2p"), &[("cpu", cpu)]).with(spec(more));
    let job = item("batch/v1", "Job", namespace, name).with(json!({
        "metadata": {"uid": format!("{namespace}-{name}")},
        "spec": {"template": {"spec": pod["spec"]}},
        "status": {"active": 1},
    }));
    let owner = reference(&job).with(json!({"controller": true}));
    [
        job,
        pod.with(json!({"metadata": {"ownerReferences": [owner]}, "status": {"phase": "Pending"}})),
    ]
}

fn ask(jobs: impl IntoIterator<Item = [Value; 2]>, args: &str) -> Ran {
    let items = Vec::from_iter(nodes().into_iter().chain(jobs.into_iter().flatten()));
    let dump = json!({"apiVersion": "v1", "kind": "List", "items": items}).to_string();
    let ran = alone(&format!("--from - --assume-complete {args}")).feed(&dump).exits(3);
    println!("{}", ran.stdout.lines().take(80).collect::<Vec<_>>().join("\n"));
    ran
}

#[test]
fn a_thousand_jobs_with_one_cause_give_one_finding() {
    // They differ in namespace and size, and all lack cpu.
    let jobs = || {
        (0..1000).map(|index| {
            let cpu = format!("{}m", 1500 + index % 4 * 100);
            job(["farm", "dairy"][index % 2], &format!("thresh-{index}"), &cpu, json!({}))
        })
    };
    let report = ask(jobs(), "-A -o json").json();
    assert_eq!(column(&report["findings"], "code"), ["fragmentation"]);
    assert_eq!(each(&report["findings"][0]["affects"]).count(), 999);
    assert_eq!(each(&report["pods"]).count(), 1000);
    assert_fits(&ask(jobs(), "-A").says("999 more pods").stdout, 27);
}

#[test]
fn one_finding_keeps_what_decides_it_and_wide_has_the_rest() {
    let jobs = || [job("farm", "thresh", "2", json!({}))];
    let text = ask(jobs(), "-A")
        .says("5 nodes of pool mills and 4 of sheds")
        .says("ip-10-7-0-1: 3000m of 4000m requested, 2000m needed, 1000m short")
        .says("Preemption")
        .says("-o wide has")
        .stdout;
    assert_fits(&text, 26);
    assert_eq!(text.matches("2000m needed").count(), 3);
    let mut prose = text.lines().filter(|line| !line.contains("kubectl "));
    assert!(prose.all(|line| !line.contains(SUFFIX)), "{text}");
    ask(jobs(), "-A -o wide").says(&format!("ip-10-7-0-9{SUFFIX}")).says("id: evict:farm/tenant-1");
}

#[test]
fn several_causes_begin_with_a_table_that_has_the_worst_first() {
    let selecting = || json!({"nodeSelector": {"soil": "clay"}});
    let jobs = [
        job("farm", "a-gated", "100m", json!({"schedulingGates": [{"name": "example.com/dawn"}]})),
        job("farm", "b-large", "2", json!({})),
        job("farm", "plough-1", "100m", selecting()),
        job("farm", "plough-2", "200m", selecting()),
        job("dairy", "plough-3", "100m", selecting()),
    ];
    let report = ask(jobs.clone(), "-A -o json").json();
    let codes = column(&report["findings"], "code");
    assert_eq!(codes, ["node-affinity-mismatch", "fragmentation", "scheduling-gated"]);
    let text = ask(jobs, "-A").stdout;
    assert!(text.starts_with("3 causes, 5 pods\n"), "{text}");
    let table = text.split("\n\n").next().unwrap_or_default();
    let places =
        ["CAUSE", "dairy/plough-3", "farm/b-large", "farm/a-gated"].map(|it| table.find(it));
    assert!(places[0].is_some() && places.is_sorted(), "{table}");
    assert_fits(&text, 45);
}

#[test]
fn the_jenkins_example_takes_about_thirty_lines() {
    let ran = alone("--from examples/why-pending/jenkins-deadlock.yaml").run().exits(3);
    assert_fits(
        &ran.says("titan-11: 3284m of 3600m requested, 750m needed, 434m short").stdout,
        32,
    );
}
