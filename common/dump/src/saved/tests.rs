use std::fs;

use proptest::prelude::*;
use serde_json::json;
use unstuck_core::objects::{Kind, Object, hosts};
use unstuck_core::progress::NoProgress;
use unstuck_core::snapshot::Request;

use super::*;
use crate::test_objects::{Node, Pod};
use crate::{Input, ReadOptions};

fn kept(name: &'static str, object: Value, policy: &Policy) -> Value {
    let kind = Kind { name, ..Pod::KIND };
    policy.keep(kind, &object, &mut Masks::default()).unwrap()
}

#[test]
fn a_secret_keeps_its_keys_and_whether_each_is_blank() {
    let secret = json!({
        "spec": {},
        "data": {"password": "Y2FuYXJ5", "blank": "IAo=", "odd": "canary!"},
        "stringData": {"token": "canary", "blank": " "},
    });
    let lenient = Policy { config: |_, _| true, fields: |_| "data stringData", ..Policy::STRICT };
    let saved = kept("Secret", secret, &lenient);
    assert_eq!(saved["data"], json!({"password": "Kioq", "blank": "", "odd": "Kioq"}));
    assert_eq!(saved["stringData"], json!({"token": "***", "blank": ""}));
}

#[test]
fn only_the_settings_that_a_plugin_names_keep_their_values() {
    let container = json!({
        "env": [{"name": "URL", "value": "https://me:canary@a/"}, {"name": "OTHER", "value": "canary"}],
        "command": ["sh", "-c", "run canary"],
        "args": ["--namespace", "shop", "--token=canary", "-pcanary", "--other", "canary"],
        "livenessProbe": {"exec": {"command": ["canary"]}},
    });
    let metadata = json!({"annotations": {"read": "1", "other": "canary"}});
    let policy = Policy {
        env: |name| name == "URL",
        arguments: |word| word == "--namespace",
        annotations: |key| key == "read",
        ..Policy::STRICT
    };
    let saved =
        kept("Pod", json!({"metadata": metadata, "spec": {"containers": [container]}}), &policy);
    let expected = json!({
        "env": [{"name": "URL", "value": "https://***1@a/"}, {"name": "OTHER", "value": "***"}],
        "command": [],
        "args": ["--namespace", "shop"],
    });
    assert_eq!(saved["spec"]["containers"][0], expected);
    assert_eq!(saved["metadata"]["annotations"], json!({"read": "1"}));
}

#[test]
fn a_message_stays_only_if_it_was_quoted_or_is_read() {
    let conditions = |messages: [&str; 3]| {
        let each = ["Quoted", "Read", "Other"].into_iter().zip(messages);
        Value::from_iter(each.map(|(name, message)| json!({"type": name, "message": message})))
    };
    let mut saved = conditions(["one", "with token=canary", "canary"]);
    let policy = Policy { messages: |_, holder| holder["type"] == "Read", ..Policy::STRICT };
    messages::replace(Pod::KIND, &mut saved, &policy, &[("one".into(), "shown".into())].into());
    assert_eq!(saved, conditions(["shown", "with token=***", "(not in the saved snapshot)"]));
}

#[test]
fn a_file_gives_back_its_snapshot_and_refuses_what_it_lacks() {
    let folder = tempfile::tempdir().unwrap();
    let kinds = [Pod::KIND, Node::KIND];
    let path = folder.path().join("saved");
    let recorder = Recorder::new(&path, "test", Policy::STRICT, false).unwrap();
    let pod = |name| json!({"kind": "Pod", "metadata": {"name": name, "namespace": "shop"}, "spec": {}, "status": {"phase": "Pending"}});
    // As from a list that had to start again.
    recorder.tap("")(Pod::KIND, &pod("gone").to_string());
    let text = json!([pod("a"), pod("b"), pod("a")]).to_string();
    let progress = NoProgress;
    let options =
        ReadOptions { tap: Some(recorder.tap("")), ..ReadOptions::new(&kinds, false, &progress) };
    let mut snapshot = crate::from_bytes(text.as_bytes(), options).unwrap();
    snapshot.context = Some("prod".into());
    recorder.attach("answer", &["https://me:canary@a/"]);
    let flags = vec!["--context=prod".into(), "--token=planted".into()];
    let origin = Origin { namespace: None, kubectl_flags: flags, question: None };
    recorder.write(origin, &[("", &snapshot)], |_, _, name| name != "b").unwrap();
    assert!(Recorder::new(&path, "test", Policy::STRICT, false).is_err());

    let open = |plugin| match Input::open(std::slice::from_ref(&path), plugin)? {
        Input::Saved(replay) => Ok::<_, crate::DumpError>(replay),
        Input::Dump(_) => panic!("it was taken for a dump"),
    };
    let replay = open("test").unwrap();
    assert_eq!(replay.origin().kubectl_flags, ["--context=prod"]);
    assert_eq!(replay.attached("answer").unwrap(), Some(["https://***@a/".to_owned()]));
    let mut snapshot = replay.snapshots(&kinds, |_| None).unwrap().remove(0);
    assert_eq!(itertools::join(snapshot.all::<Pod>(), " "), "shop/a");
    let nodes = Request::list::<Node>(None);
    let gap =
        answer(&mut snapshot, |snapshot| snapshot.require([&nodes]).map(|()| snapshot.gap(&nodes)));
    assert_eq!(gap.unwrap().reason, "not in the saved snapshot");
    assert!(open("other").err().unwrap().to_string().contains("saved by kubectl test"));

    let whole = fs::read(&path).unwrap();
    for cut in 2..whole.len() {
        fs::write(&path, &whole[..cut]).unwrap();
        let error =
            open("test").and_then(|replay| replay.snapshots(&kinds, |_| None)).err().unwrap();
        assert!(error.to_string().contains("cut short"), "{error}");
    }
    fs::write(&path, format!("{MAGIC}99,\"all\":\"new\"}}\n")).unwrap();
    assert!(open("test").err().unwrap().to_string().contains("takes a newer kubectl-test"));
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn a_pod_names_the_same_hosts_once_it_is_saved(
        name in "(DB_HOST|URL|PASSWORD|OPTS|LOG_OPTS)",
        words in prop::collection::vec("(--server|--peer=|-Da.url=|-u|https://|me:pw@|db|a\\.svc|:80|/logs|nc |\\$URL|,| ){1,4}", 1..6),
    ) {
        let container = json!({"env": [{"name": name, "value": words[0]}], "command": words[..1], "args": words[1..]});
        let pod = json!({"metadata": {"name": "a"}, "spec": {"containers": [container]}});
        let hosts = |pod: &Value| {
            let container = &pod["spec"]["containers"][0];
            let value = container["env"][0]["value"].as_str().unwrap();
            let arguments: Vec<_> = ["command", "args"].iter().flat_map(|part| container[part].as_array().unwrap()).filter_map(Value::as_str).collect();
            let mut found = hosts::in_setting(&name, value).collect();
            hosts::add_from_arguments(&mut found, arguments.iter(), |variable| (variable == name).then_some(value));
            found
        };
        let saved = kept("Pod", pod.clone(), &Policy { hosts: true, ..Policy::STRICT });
        let names = |pod| hosts(pod).into_iter().map(|host| (host.name, host.port)).collect::<Vec<_>>();
        prop_assert_eq!(names(&saved), names(&pod));
        if !pod.to_string().contains("pw@") {
            prop_assert_eq!(hosts(&saved), hosts(&pod));
        }
        prop_assert!(!saved.to_string().contains("me:pw@"), "{saved}");
    }
}
