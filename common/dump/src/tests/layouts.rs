//! What the collectors' formats say about coverage, time and logs.

use std::io::{self, BufRead};

use serde_json::{Value, json};

use super::*;

const NAMESPACES: [&str; 3] = ["default", "shop", "vault"];
const TIME: &str = "2026-08-23T12:00:00Z";

fn list(item: &str, namespace: &str, names: &[&str]) -> String {
    let metadata = |name| json!({"name": name, "namespace": namespace, "creationTimestamp": TIME});
    let items = names.iter().map(
        |name| json!({"metadata": metadata(name), "spec": {}, "status": {"phase": "Pending"}}),
    );
    let items = if names.is_empty() { Value::Null } else { items.collect() };
    format!("{}\n", json!({"apiVersion": "v1", "kind": format!("{item}List"), "items": items}))
}

/// Reads the files as a tar archive, and gives the logs as well.
fn unpack(files: &[(&str, &str)]) -> (Snapshot, Vec<String>) {
    let mut archive = tar::Builder::new(Vec::new());
    for (path, text) in files {
        let mut header = tar::Header::new_gnu();
        header.set_size(text.len() as u64);
        archive.append_data(&mut header, path, text.as_bytes()).unwrap();
    }
    let progress = NoProgress;
    let mut logs = Vec::new();
    let mut sink = |log: &Log, text: &mut dyn BufRead| {
        let Log { namespace, pod, container, previous, stamped } = log;
        let text = io::read_to_string(text)?;
        logs.push(format!("{namespace}/{pod}/{container} {previous} {stamped}: {text}"));
        Ok(())
    };
    let options =
        ReadOptions { logs: Some(&mut sink), ..ReadOptions::new(&KINDS, false, &progress) };
    (from_bytes(&archive.into_inner().unwrap(), options).unwrap(), logs)
}

/// The namespaces whose pods are covered.
fn covered(snapshot: &Snapshot) -> String {
    match snapshot.covers(Pod::KIND, None) {
        true => "everywhere".into(),
        false => NAMESPACES
            .iter()
            .filter(|name| snapshot.covers(Pod::KIND, Some(&(**name).into())))
            .join(" "),
    }
}

fn clock(snapshot: &Snapshot) -> (String, bool) {
    snapshot.clock.map(|clock| (clock.now.to_string(), clock.exact)).unwrap()
}

#[test]
fn a_support_bundle_covers_what_it_collected_without_error() {
    let all = list("Namespace", "", &NAMESPACES);
    let none = list("Pod", "", &[]);
    let shop = list("Pod", "shop", &["a"]);
    let read = |root: &str, more: &[(&str, &str)]| {
        let base = [
            ("cluster-resources/pods/default.json", &*none),
            ("cluster-resources/pods/shop.json", &shop),
        ];
        let paths = base
            .iter()
            .chain(more)
            .map(|(path, text)| (format!("{root}/{path}"), *text))
            .collect_vec();
        unpack(&paths.iter().map(|(path, text)| (path.as_str(), *text)).collect_vec())
    };
    let coverage = |more: &[(&str, &str)]| covered(&read("bundle", more).0);
    let namespaces = ("cluster-resources/namespaces.json", &*all);
    let vault = ("cluster-resources/pods/vault.json", &*none);
    assert_eq!(coverage(&[namespaces, vault]), "everywhere");
    assert_eq!(coverage(&[namespaces, ("run/pods.json", &none)]), "default shop");
    let errors = ("cluster-resources/pods-errors.json", r#"{"vault": "forbidden"}"#);
    assert_eq!(coverage(&[errors, namespaces, vault]), "default shop");
    let from_within =
        [("pods-errors.json", errors.1), ("pods/a.json", &none), ("pods/shop.json", &shop)];
    assert_eq!(covered(&unpack(&from_within).0), "shop");
    assert_eq!(pods(&unpack(&[("pods-errors.json", &shop)]).0), "shop/a");
    let chosen = json!(NAMESPACES.map(|name| json!({"metadata": {"name": name}}))).to_string();
    assert_eq!(coverage(&[(namespaces.0, &chosen), vault]), "default shop vault");

    let (snapshot, logs) = read(
        "support-bundle-2026-08-23T12_04_00",
        &[
            ("cluster-resources/nodes.json", ""),
            ("cluster-resources/nodes-errors.json", r#"["forbidden"]"#),
            ("cluster-resources/groups.json", r#"[{"name": "apps"}]"#),
            ("cluster-resources/pods/logs/shop/a/app-previous.log", "old"),
            ("cluster-resources/pods/logs/shop/a/app-logs-errors.log", "no"),
            ("cluster-info/cluster_version.json", r#"{"info": {"gitVersion": "v1.31.4"}}"#),
        ],
    );
    assert!(!snapshot.covers(Node::KIND, None));
    assert_eq!(snapshot.server_version.as_deref(), Some("v1.31.4"));
    assert_eq!(logs, ["shop/a/app true false: old"]);
    assert_eq!(clock(&snapshot), ("2026-08-23T12:04:00Z".into(), true));
    // That is Tokyo's time, or the cluster was quiet for nine hours.
    assert_eq!(clock(&read("support-bundle-2026-08-23T21_04_00", &[]).0), (TIME.into(), false));
}

#[test]
fn a_must_gather_covers_its_namespaces_and_tells_its_time() {
    let (snapshot, logs) = unpack(&[
        (
            "mg/timestamp",
            "2026-08-23 14:10:00.5 +0200 CEST m=+0.1\n2026-08-23 14:30:00 +0200 CEST m=+9\n",
        ),
        (
            "mg/image/cluster-scoped-resources/core/nodes/n.yaml",
            "kind: Node\nmetadata: {name: one}\nstatus: {capacity: {}}\n",
        ),
        ("mg/image/namespaces/shop/shop.yaml", "kind: Namespace\nmetadata: {name: shop}\n"),
        ("mg/image/namespaces/default/core/pods.yaml", &list("Pod", "", &[])),
        ("mg/image/namespaces/shop/core/pods.yaml", &list("Pod", "shop", &["a", "b"])),
        ("mg/image/namespaces/shop/pods/a/a.yaml", &yaml_pod("a")),
        ("mg/image/namespaces/shop/pods/a/app/app/logs/current.log", "new"),
        ("mg/image/namespaces/shop/pods/a/app/app/logs/previous.log", "old"),
        ("mg/image/namespaces/shop/pods/a/app/app/metrics.json", "up{a=\"b\"} 1\nx: y: z\n"),
    ]);
    assert_eq!(
        (pods(&snapshot), covered(&snapshot)),
        ("shop/a shop/b".into(), "default shop".into())
    );
    assert!(snapshot.covers(Node::KIND, None));
    assert_eq!(clock(&snapshot), ("2026-08-23T12:30:00Z".into(), true));
    assert_eq!(logs, ["shop/a/app false true: new", "shop/a/app true true: old"]);
}

#[test]
fn cluster_info_covers_everything_only_if_it_has_the_namespaces_of_every_cluster() {
    // An empty name is a namespace with nothing in it.
    let stream = |names: &[&str]| {
        let lists = names.iter().map(|name| {
            let own = if name.is_empty() { &[][..] } else { &["a"] };
            list("Event", "", &[])
                + &list("ReplicationController", "", &[])
                + &list("Pod", name, own)
        });
        lists.collect::<String>()
    };
    for (names, expected) in [
        (&["default", "", "", "kube-system", "shop"][..], "everywhere"),
        (&["", "default", "", "", ""], "everywhere"),
        (&["kube-system", "default"], "default"),
        (&["default", "kube-system", "shop", "", ""], "default shop"),
        (&["default", "", "", "kube-system", "vault", "shop"], "default shop vault"),
    ] {
        assert_eq!(covered(&load(&stream(names))), expected, "{names:?}");
    }
    assert!(problem(&(stream(&["shop"]) + &list("Event", "", &[]))).contains("cut short"));

    let none = list("Pod", "", &[]);
    let shop = list("Pod", "shop", &["a"]);
    let mark = |container| format!("logs for container {container} of pod shop/a ====\n");
    let log = |name, text| format!("==== START {0}{text}==== END {0}", mark(name));
    let logs = log("init", "Request log error: no\n") + &log("app", A);
    let mut files = vec![
        ("d/default/pods.json", &*none),
        ("d/shop/pods.json", &shop),
        ("d/shop/a/logs.txt", &logs),
    ];
    let (snapshot, logs) = unpack(&files);
    assert_eq!(covered(&snapshot), "default shop");
    assert_eq!(logs, [format!("shop/a/app false false: {A}")]);
    let system =
        ["d/kube-node-lease/pods.json", "d/kube-public/pods.json", "d/kube-system/pods.json"];
    files.extend(system.map(|path| (path, &*none)));
    assert_eq!(covered(&unpack(&files).0), "everywhere");
    assert_eq!(covered(&unpack(&[("mine/pods.json", &none)]).0), "everywhere");
}
