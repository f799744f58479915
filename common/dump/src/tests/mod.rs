mod layouts;
mod properties;

use std::fs;

use itertools::Itertools;
use unstuck_core::Name;
use unstuck_core::objects::Object;
use unstuck_core::snapshot::Request;

use crate::test_objects::{Node, Pod};
use crate::*;

const KINDS: [Kind; 2] = [Pod::KIND, Node::KIND];
const A: &str = r#"{"apiVersion":"v1","kind":"Pod","metadata":{"name":"a","namespace":"shop"},"spec":{},"status":{"phase":"Pending"}}"#;
const B: &str = r#"{"apiVersion":"v1","kind":"Pod","metadata":{"name":"b","namespace":"shop"},"spec":{},"status":{"phase":"Pending"}}"#;

fn yaml_pod(name: &str) -> String {
    format!(
        "apiVersion: v1\nkind: Pod\nmetadata: {{name: {name}, namespace: shop}}\nspec: {{}}\nstatus: {{phase: Pending}}\n"
    )
}

fn pods(snapshot: &Snapshot) -> String {
    snapshot.all::<Pod>().join(" ")
}

fn load(text: &str) -> Snapshot {
    from_text(text, &KINDS, false).unwrap_or_else(|error| panic!("{error} in:\n{text}"))
}

fn problem(text: &str) -> String {
    from_text(text, &KINDS, false).err().unwrap().problem
}

#[test]
fn every_shape_gives_the_same_objects() {
    let bare = |pod: &str| pod.replace(r#""apiVersion":"v1","kind":"Pod","#, "");
    let a = bare(A);
    let b = bare(B);
    let yaml_list =
        |pod: &str| format!("apiVersion: v1\nitems:\n- {pod}\nkind: List\nmetadata: {{}}\n");
    for text in [
        format!("{A}{B}"),
        format!("\u{feff}\n {A}\r\n{B}\r\n"),
        format!("[{A},{B}]"),
        format!(r#"{{"apiVersion":"v1","items":[{A},{B}],"kind":"List"}}"#),
        format!(r#"{{"kind":"PodList","apiVersion":"v1","items":[{a},{b}]}}"#),
        format!(r#"{{"apiVersion":"v1","items":[{a},{b}],"kind":"PodList"}}"#),
        format!(r#"[{{"kind":"PodList","items":[{a}]}},{{"kind":"List","items":[{B}]}}]"#),
        format!(
            r#"{A}{B}{A}{{"kind":"Pod","apiVersion":"example.com/v1","metadata":{{"name":"c"}}}}"#
        ),
        format!("# a comment\n---\n{}---\n---\n{}", yaml_pod("a"), yaml_pod("b")),
        format!("{}{}", yaml_pod("a"), yaml_pod("b")).replace('\n', "\r\n"),
        format!("{}{}", yaml_list(A), yaml_list(B)),
        format!("apiVersion: v1\nitems:\n- {a}\n- {b}\nkind: PodList\n"),
        format!(
            "kind: List\nitems:\n- &a {A}\n- <<: *a\n  metadata: {{name: b, namespace: shop}}\n"
        ),
        format!("kind: List\nx: &x [{A}, {B}]\nitems: *x\n"),
        format!("{{kind: List, items: [\n{A},\n{B}\n]}}"),
        format!("{}{B}", yaml_pod("a")),
        format!("$ kubectl get pods \\\n    -o json\n{A}{B}"),
        format!("# old\n{}---\n{}", yaml_pod("a"), yaml_pod("b")).replace('\n', "\r"),
        format!("{A}me@host:~$ kubectl get pod b -o yaml\n{}me@host:~$ ", yaml_pod("b")),
        format!(
            "me@PC MINGW64 ~\n$ k get po\n{}\nme@PC MINGW64 ~\n$ k get po\n{B}\n~/a on ☸ b\n❯ ",
            yaml_pod("a")
        ),
        format!("Hello, as promised\n```yaml\n{}```\n\n```json\n{B}\n```\n", yaml_pod("a")),
        format!("[me@host ~]$ k get po\nNAME   READY\na      0/1\nWarning: old\n{A}{B}"),
        format!(
            "{}PS C:\\> kubectl get po\nW0823 12:30:00.1 1 x.go:1] a: b\n{}",
            yaml_pod("a"),
            yaml_pod("b")
        ),
        format!("%YAML 1.1\n--- # a\n{}...\n\u{feff}{}", yaml_pod("a"), yaml_pod("b")),
        format!("Error from server (Forbidden): nodes is forbidden\n{A}\n# b\n{B}"),
    ] {
        assert_eq!(pods(&load(&text)), "shop/a shop/b", "{text}");
    }
}

#[test]
fn coverage_follows_what_the_dump_holds() {
    let shop = Name::from("shop");
    let infra = Name::from("infra");
    let covered = |snapshot: &Snapshot| {
        [Some(&shop), Some(&infra), None].map(|n| snapshot.covers(Pod::KIND, n))
    };
    let elsewhere = B.replace("shop", "other");
    assert_eq!(covered(&load(A)), [true, false, false]);
    assert_eq!(
        covered(&load(&format!(r#"{{"kind":"PodList","items":[{A}]}}"#))),
        [true, false, false]
    );
    assert_eq!(covered(&load(&format!("{A}{elsewhere}"))), [true; 3]);
    for kind in ["List", "PodList"] {
        let list = |items: &str| format!(r#"{{"kind":"{kind}","items":[{items}]}}"#);
        assert_eq!(covered(&load(&list(&format!("{A},{elsewhere}")))), [true; 3]);
        assert_eq!(covered(&load(&(list(A) + &list(&elsewhere)))), [true, false, false]);
    }
    assert_eq!(covered(&load(r#"{"kind":"PodList","items":null}"#)), [true; 3]);
    assert_eq!(covered(&load(r#"{"kind":"List","items":[]}"#)), [false; 3]);
    assert_eq!(covered(&from_text(A, &KINDS, true).unwrap()), [true; 3]);

    let gap = |request| load(A).gap(&request).map(|gap| format!("{}: {}", gap.what, gap.reason));
    assert_eq!(gap(Request::list::<Pod>(Some(&shop))), None);
    assert_eq!(gap(Request::list::<Node>(None)).unwrap(), "Nodes: not in the dump");
    assert_eq!(
        gap(Request::list::<Pod>(None)).unwrap(),
        "Pods: the dump has them only for namespace shop"
    );
}

#[test]
fn ages_count_from_the_newest_past_event() {
    let text = "kind: Pod\nspec: {}\nstatus: {startTime: 2026-08-02T00:00:00Z}\nmetadata:\n  name: a\n  \
                creationTimestamp: 2026-08-01T00:00:00Z\n  deletionTimestamp: 2026-08-03T00:00:00Z\n";
    let clock = load(text).clock.unwrap();
    assert_eq!((clock.now.to_string().as_str(), clock.exact), ("2026-08-02T00:00:00Z", false));
}

#[test]
fn bad_input_is_named_with_its_place() {
    let bad_cpu = r#""spec":{"containers":[{"resources":{"requests":{"cpu":"1x"}}}]}"#;
    let bad_pod = B.replace(r#""spec":{}"#, bad_cpu);
    let bomb =
        (1..9).map(|n| format!("k{n}: &k{n} [{}]\n", format!("*k{},", n - 1).repeat(10))).join("");
    for (text, expected) in [
        (
            format!("[{A},{bad_pod}]"),
            "line 1, items[1]: Pod shop/b: spec.containers[0].resources.requests.cpu: \"1x\" is not",
        ),
        (format!("{}---\n{bad_pod}", yaml_pod("a")), "line 7: Pod shop/b: spec.containers[0]"),
        (format!("{A}\n{}", &B[..40]), "line 2: the JSON ends in mid-value"),
        (format!("{A}\nand so on"), "line 2: \"and so on\" is not JSON or YAML"),
        (format!("{}Connection closed.\n", yaml_pod("a")), "line 6: \"Connection closed.\" is not YAML"),
        (format!("{}--More--\nx: y\n", yaml_pod("a")), "line 6: \"--More--\" is not YAML"),
        // This may be the wrapped end of a secret.
        (format!("{}c2VjcmV0c2VjcmV0c2VjcmV0\nx: y\n", yaml_pod("a")), "line 6: this line is not YAML"),
        (format!("{A}\n{}", &B[1..]), "line 2: "),
        ("{\n\"kind\": \"Pod\",\n\"spec\": {\n\"a\" 1}}".into(), "line 4: invalid JSON: expected `:`"),
        (format!("[\n{A},\n{}]", B.replace("shop\"", "shop")), "line 3, items[1]: invalid JSON"),
        (format!("{A}\nError from server (Expired): too old"), "line 2: kubectl reported an error"),
        (format!("{A}\n==== START logs for container c of pod shop/a ====\nx"), "line 2: the log that"),
        (
            "apiVersion: v1\nkind: Pod\nmetadata: {name: a, resourceVersion: '1'}\nspec:\n  nodeName: wor".into(),
            "line 1: the object ends in mid-line",
        ),
        ("$ kubectl describe po\nName:         a\n".into(), "line 2: this is the output of `kubectl describe`"),
        ("[".repeat(120), "line 1: values nest more than 100 deep"),
        (
            format!("apiVersion: v1\nitems:\n- {A}\n"),
            "line 1: the list has no `kind` after its items",
        ),
        (
            r#"{"kind":"PodList","metadata":{"continue":"x"},"items":[]}"#.into(),
            "line 1: the list is only one page",
        ),
        (
            r#"{"kind":"List","items":[{"metadata":{}}]}"#.into(),
            "line 1, items[0]: the object has no `kind`",
        ),
        (format!("apiVersion: v1\nitems:\n- {A}\nkind: Li"), "line 1: the list's `kind` is not whole"),
        ("kind: Pod\nspec: {}\n".into(), "line 1: Pod: metadata.name is missing"),
        (
            "kind: Node\nmetadata: {name: a, labels: {gpu: yes}}".into(),
            "line 1: Node a: metadata.labels.gpu: expected a string, found a boolean",
        ),
        ("kind: Pod\nspec:\n  a: b\n c: d\n".into(), "line 4: invalid YAML"),
        ("NAME READY\nweb 0/1\n".into(), "line 1: this is a table"),
        (
            format!("a: {}", "[".repeat(120) + &"]".repeat(120)),
            "line 1: values nest more than 100 deep",
        ),
        (format!("k0: &k0 x\n{bomb}"), "line 8: its aliases expand"),
    ] {
        let problem = problem(&text);
        assert!(problem.starts_with(expected), "{problem:?} for {text}");
    }
}

#[test]
fn a_folder_is_read_whole_and_unrelated_files_are_skipped() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, bytes: &[u8]| fs::write(folder.path().join(name), bytes).unwrap();
    let read = || read(&[folder.path().to_owned()], &KINDS, false, &NoProgress);
    write("values.yaml", b"replicas: 3\n");
    write("notes.txt", b"{");
    write("metrics.json", b"# HELP up\nup{job=\"a\"} 1\n");
    write("tsconfig.json", b"{\"strict\": true, // why not\n}");
    write("kustomization.yaml", b"kind: Pod\nresources: [a.yaml]\n");
    write("a.yaml.bak", yaml_pod("stale").as_bytes());
    assert!(read().err().unwrap().problem.starts_with("it holds no Kubernetes objects"));

    fs::create_dir(folder.path().join("shop")).unwrap();
    write("shop/a.JSON", A.as_bytes());
    let utf16 = format!("\u{feff}{}", yaml_pod("b"))
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect_vec();
    write("b.yml", &utf16);
    assert_eq!(pods(&read().unwrap()), "shop/a shop/b");

    write("pasted.yaml", "kind: Pod\nmetadata:\n\u{a0} name: c\n".as_bytes());
    assert!(read().err().unwrap().problem.contains("no-break spaces"));
    write("damaged.json", format!(r#"{{"items": [{}"#, &A[..30]).as_bytes());
    assert!(read().err().unwrap().file.ends_with("damaged.json"));
}

/// kubectl 1.32 gives these values.
#[test]
fn tags_keys_and_merges_mean_what_they_do_to_kubectl() {
    let text = "kind: Pod\nx: &x {a: x, b: x}\nz: &z {a: z, c: z}\napiVersion: v1\n\
                own: {a: own, <<: *x}\nboth: {<<: [*x, *z], b: own}\nquoted: {'<<': 1}\n\
                twice: {a: 1, a: 2}\nkeys: {yes: 1, 010: 2}\n\
                tags: [!!int '3', !!str 3, !!bool 'yes', !!binary aGk=, ! 12, 1:30, ._5]\n";
    let pod = manifests::parse("a", text).unwrap().remove(0).json;
    let read = ["own", "both", "quoted", "twice", "keys", "tags"].map(|key| pod[key].to_string());
    assert_eq!(
        read.join(" ").replace('"', "'"),
        "{'a':'x','b':'x'} {'a':'x','b':'own','c':'z'} {'<<':1} {'a':2} {'8':2,'true':1} \
         [3,'3',true,'hi','12','1:30','._5']"
    );
}

#[test]
fn many_batches_keep_the_order_of_the_file() {
    let filler = "x".repeat(9000);
    let pod = |index: usize| {
        let name = index % 400;
        let node = index / 400;
        format!(
            r#"{{"metadata":{{"name":"p{name}"}},"spec":{{"containers":[],"nodeName":"n{node}"}},"status":{{"phase":"Pending"}},"x":"{filler}"}}"#
        )
    };
    // Too long to hold back until the list says what its items are.
    let text = format!("{{\"items\":[\n{}],\"kind\":\"PodList\"}}", (0..1200).map(pod).join(",\n"));
    let snapshot = load(&text);
    assert_eq!(snapshot.all::<Pod>().filter(|pod| pod.spec.node_name == "n2").count(), 400);
    let damaged = problem(&text.replace(r#""nodeName":"n1""#, r#""nodeName":1"#));
    assert!(damaged.starts_with("line 402, items[400]: Pod p0: spec.nodeName"), "{damaged}");
    assert!(problem(&text.replace("PodList", "List")).contains("the list is no PodList"));
}
