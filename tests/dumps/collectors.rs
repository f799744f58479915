//! must-gather and support bundles, laid out as their collectors do. `saved_live` has kubectl's own.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use unstuck_harness::objects::{self, collection};

use super::packing::{Files, gzip, tar, zip};
use super::samples::{self, CANARY, FAILED_POD, Sample, yaml};
use super::saved::{assert_replayed, offer_as_fixture};
use crate::run::{Run, column, each};

const NOW: &str = "2027-01-02T03:04:05Z";

fn text<'v>(object: &'v Value, pointer: &str) -> &'v str {
    object.pointer(pointer).and_then(Value::as_str).unwrap_or_default()
}

fn namespaces(objects: &[Value]) -> Vec<&str> {
    let own = |object: &'_ Value| {
        if object["kind"] == "Namespace" { "/metadata/name" } else { "/metadata/namespace" }
    };
    let mut names: Vec<_> = objects.iter().map(|object| text(object, own(object))).collect();
    names.sort();
    names.dedup();
    names.retain(|name| !name.is_empty());
    names
}

/// A typed list for each group, plural and namespace, as a collector asks for them.
fn lists(objects: &[Value]) -> BTreeMap<(String, String, String), Value> {
    let mut lists = BTreeMap::new();
    let all: Vec<_> = namespaces(objects).into_iter().map(objects::namespace).collect();
    for object in objects.iter().filter(|object| object["kind"] != "Namespace").chain(&all) {
        let group = text(object, "/apiVersion").split_once('/').unwrap_or_default().0;
        let plural = collection(object).rsplit('/').next().unwrap_or_default().to_owned();
        let (own, kind) = (text(object, "/metadata/namespace"), text(object, "/kind"));
        for namespace in if own.is_empty() { vec![""] } else { namespaces(objects) } {
            let empty = json!({"apiVersion": object["apiVersion"], "kind": format!("{kind}List"), "items": null});
            let list =
                lists.entry((group.into(), plural.clone(), namespace.into())).or_insert(empty);
            if namespace == own {
                objects::Edit::push(&mut list["items"], object.clone());
            }
        }
    }
    lists
}

fn must_gather(objects: &[Value]) -> Files {
    let files = lists(objects).into_iter().map(|((group, plural, namespace), list)| {
        let group = if group.is_empty() { "core" } else { &group };
        let scope = match &*namespace {
            "" => "cluster-scoped-resources".to_owned(),
            namespace => format!("namespaces/{namespace}"),
        };
        (format!("{scope}/{group}/{plural}.yaml"), format!("---\n{}", yaml(&list)))
    });
    let pods = objects.iter().filter(|object| object["kind"] == "Pod").map(|pod| {
        let (namespace, name) = (text(pod, "/metadata/namespace"), objects::name(pod));
        (format!("namespaces/{namespace}/pods/{name}/{name}.yaml"), yaml(pod))
    });
    let logs = format!("namespaces/robots/pods/{FAILED_POD}/compile/compile/logs");
    let more = [
        ("timestamp".into(), "2027-01-02 03:04:05.000000000 +0000 UTC m=+0.2\n".into()),
        ("event-filter.html".into(), "<html>".into()),
        (
            format!("{logs}/current.log"),
            log().lines().map(|line| format!("{NOW} {line}\n")).collect(),
        ),
        (format!("{logs}/previous.log"), format!("{NOW} earlier\n")),
    ];
    let all = files.chain(pods).chain(more);
    all.map(|(path, text)| (format!("must-gather.local.1/image/{path}"), text.into())).collect()
}

fn support_bundle(objects: &[Value]) -> Files {
    let files = lists(objects).into_iter().filter_map(|((group, plural, namespace), list)| {
        let file = if namespace.is_empty() { ".json".into() } else { format!("/{namespace}.json") };
        Some(match group.contains('.') && !group.ends_with(".k8s.io") {
            true if list["items"].is_null() => return None,
            true => (format!("custom-resources/{plural}.{group}{file}"), list["items"].to_string()),
            false => (format!("{plural}{file}"), format!("{list:#}")),
        })
    });
    let more = [
        ("groups.json".into(), r#"[{"name": "apps"}]"#.into()),
        ("auth-cani-list/default.json".into(), r#"[{"verbs": ["get"]}]"#.into()),
        (format!("pods/logs/robots/{FAILED_POD}/compile.log"), log()),
    ];
    let all = files
        .chain(more)
        .map(|(path, text)| (format!("bundle/cluster-resources/{path}"), text.into()));
    let version = "apiVersion: troubleshoot.sh/v1beta2\nkind: SupportBundle\nspec: {}\n";
    // The collector writes its files in no order.
    all.rev().chain([("bundle/version.yaml".into(), version.into())]).collect()
}

fn log() -> String {
    format!(
        "cloning https://ci:{CANARY}@example.com/a\n{{\"kind\": \"Pod\"}}\n\x1b[31mno rule\x1b[0m\n"
    )
}

/// Writes the files as a folder and as archives, and gives their names.
fn write(sample: &Sample, name: &str, files: &Files) -> [String; 3] {
    files.iter().for_each(|(path, bytes)| sample.write(&format!("{name}/{path}"), bytes));
    let names = ["", ".tar.gz", ".zip"].map(|extension| format!("{name}{extension}"));
    sample.write(&names[1], gzip(tar(files)));
    sample.write(&names[2], zip(files));
    names
}

#[test]
fn a_collection_of_every_namespace_gives_the_report_of_its_objects() {
    for mut sample in samples::all() {
        // With objects from a second namespace, a plain dump covers as much as these do.
        let typed = lists(&sample.objects).into_values().map(|mut list| {
            list["items"] = Value::Null;
            list
        });
        let (gathered, bundled) = (must_gather(&sample.objects), support_bundle(&sample.objects));
        sample.objects.extend(typed.collect::<Vec<_>>());
        let reference = sample.reference(&format!("--now {NOW}"));
        for name in write(&sample, "gathered", &gathered) {
            assert_eq!(sample.report(&name), reference, "{} on {name}", sample.plugin);
        }
        for name in write(&sample, "bundled", &bundled) {
            let report = sample.report(&format!("{name} --now {NOW}"));
            assert_eq!(report, reference, "{} on {name}", sample.plugin);
        }
    }
}

#[test]
fn a_namespace_that_was_not_collected_is_unknown_and_nothing_is_verified() {
    let sample = samples::incident();
    let is_verified = |report: &Value| report.to_string().contains("\"verified\":true");
    assert!(is_verified(&sample.reference("").1));
    let mut gathered = must_gather(&sample.objects);
    gathered.retain(|(path, _)| !path.contains("cluster-scoped-resources/core/namespaces"));
    let mut bundled = support_bundle(&sample.objects);
    bundled.retain(|(path, _)| !path.ends_with("pods/default.json"));
    let errors = br#"{"default": "pods is forbidden"}"#;
    bundled.push(("bundle/cluster-resources/pods-errors.json".into(), errors.into()));
    for (name, files) in [("gathered.tar", gathered), ("bundled.tar", bundled)] {
        sample.write(name, tar(&files));
        let (_, report) = sample.report(name);
        assert!(column(&report["unchecked"], "what").contains(&"Pods"), "{report}");
        assert_eq!(column(&report["pods"], "verdict"), ["unschedulable"]);
        assert!(!is_verified(&report));
        assert!(is_verified(&sample.report(&format!("{name} --assume-complete")).1));
    }
}

#[test]
fn a_bundle_is_read_despite_files_that_have_nothing_to_do_with_the_question() {
    let redacted = "- apiVersion: example.com/v1\n  kind: Widget\n  spec:\n    key: ***HIDDEN***\n";
    for sample in samples::all() {
        let mut files = support_bundle(&sample.objects);
        sample.write("clean.tar", tar(&files));
        let reference = sample.report(&format!("clean.tar --now {NOW}"));
        let more: [(_, &[u8]); 4] = [
            ("cluster-resources/custom-resources/widgets.example.com/a.yaml", redacted.as_bytes()),
            ("cluster-resources/roles/a.json", br#"{"kind": "RoleList", "items": [***HIDDEN***"#),
            ("host-files/n1/empty.tar", &tar(&Vec::new())),
            ("host-files/n1/failed.tar.gz", b"no such file"),
        ];
        files.extend(more.map(|(path, bytes)| (format!("bundle/{path}"), bytes.to_vec())));
        for name in write(&sample, "bundled", &files) {
            let report = sample.report(&format!("{name} --now {NOW}"));
            assert_eq!(report, reference, "{} on {name}", sample.plugin);
        }
    }
}

#[test]
fn an_unreadable_list_in_a_bundle_makes_its_kind_unknown_by_name() {
    let sample = samples::incident();
    for (file, kind, verdict) in
        [("pods/default.json", "Pods", "unschedulable"), ("nodes.json", "Nodes", "unknown")]
    {
        let mut files = support_bundle(&sample.objects);
        for (_, bytes) in files.iter_mut().filter(|(path, _)| path.ends_with(file)) {
            bytes.truncate(bytes.len() / 2);
        }
        sample.write("bundle.tar", tar(&files));
        for from in ["bundle.tar --save saved --yes", "saved", "bundle.tar --assume-complete"] {
            let (_, report) = sample.report(from);
            let gap = each(&report["unchecked"]).find(|gap| gap["what"] == kind);
            assert!(gap.is_some_and(|gap| text(gap, "/reason").contains(file)), "{report}");
            assert_eq!(column(&report["pods"], "verdict"), [verdict]);
            assert!(!report.to_string().contains("\"verified\":true"));
        }
    }
}

#[test]
fn a_steps_log_comes_from_the_dump_and_from_what_is_saved_of_it() {
    let sample = samples::build();
    let shown = "cloning https://***@example.com/a\n{\"kind\": \"Pod\"}\nno rule\n";
    let mark = format!("logs for container compile of pod robots/{FAILED_POD} ====\n");
    let objects = samples::list(&sample.objects);
    sample.write("stream", format!("{objects:#}\n==== START {mark}{}==== END {mark}", log()));
    let gathered = write(&sample, "gathered", &must_gather(&sample.objects));
    let bundled = write(&sample, "bundled", &support_bundle(&sample.objects));
    let logs = |args: &str| sample.plugin(&format!("logs nav --from {args}")).run();
    for name in
        gathered.iter().chain(&bundled).map(String::as_str).chain(["stream", "cloud=stream"])
    {
        assert_eq!(logs(&format!("{name} --save saved --yes")).exits(0).stdout, shown, "{name}");
        assert_eq!(logs("saved").exits(0).stdout, shown, "{name}");
    }
    assert_eq!(logs("stream --tail 1").exits(0).stdout, "no rule\n");
    sample.reference("");
    assert!(logs("reference.json").exits(1).stderr.contains("has no log of pod nav-compile"));
    logs("stream --follow").exits(2);
}

#[test]
fn a_bundle_has_no_file_for_a_namespace_without_custom_resources() {
    let sample = samples::fleet();
    let mut objects = sample.objects.clone();
    objects.push(objects::Edit::with(
        objects::pod("idle", "web", &[]),
        json!({"status": {"phase": "Pending"}}),
    ));
    let mut files = support_bundle(&objects);
    let unseen = |files: &Files| {
        sample.write("bundle.tar", tar(files));
        column(&sample.report("bundle.tar").1["unchecked"], "what").contains(&"ResourceBindings")
    };
    assert!(!unseen(&files));
    let path = "bundle/cluster-resources/custom-resources/custom-resources-errors.json";
    files.push((path.into(), br#"{"resourcebindings.work.karmada.io/idle": "too large"}"#.into()));
    assert!(unseen(&files));
}

#[test]
fn the_operators_log_comes_from_the_dump_and_from_what_is_saved_of_it() -> anyhow::Result<()> {
    const NAMESPACE: &str = "baremetal-operator-system";
    const POD: &str = "baremetal-operator-controller-manager-7c9d5b6f84-q2x8n";
    let sample = samples::hosts();
    let log = json!({
        "level": "info",
        "ts": NOW,
        "msg": "error caught while checking endpoint, will retry",
        "error": format!("Get \"https://ironic:{CANARY}@192.0.2.2:6385/v1/\": connection refused"),
    });
    let (mut gathered, mut bundled) =
        (must_gather(&sample.objects), support_bundle(&sample.objects));
    let pod = format!("must-gather.local.1/image/namespaces/{NAMESPACE}/pods/{POD}");
    gathered.push((
        format!("{pod}/manager/manager/logs/previous.log"),
        format!("{NOW} {log}\n").into(),
    ));
    let pod = format!("bundle/cluster-resources/pods/logs/{NAMESPACE}/{POD}");
    bundled.insert(0, (format!("{pod}/manager.log"), log.to_string().into()));
    let mark = format!("logs for container manager of pod {NAMESPACE}/{POD} ====\n");
    let objects = samples::list(&sample.objects);
    sample.write("stream", format!("{objects:#}\n==== START {mark}{log}\n==== END {mark}"));
    let names =
        [write(&sample, "gathered", &gathered), write(&sample, "bundled", &bundled)].concat();
    sample.write("objects.json", objects.to_string());
    sample.write("operator.log", log.to_string());
    for name in names
        .iter()
        .map(String::as_str)
        .chain(["stream", "objects.json --operator-log operator.log"])
    {
        let saving = sample.run(&format!("-o json --now {NOW} --from {name} --save saved --yes"));
        assert!(
            column(&saving.json()["findings"], "code").contains(&"ironic-unreachable"),
            "{saving:?}"
        );
        assert_replayed(&saving, &sample.run("-o json --from saved"), &sample.path("saved"));
    }
    offer_as_fixture(&sample.path("saved"), "bmo-status")
}
