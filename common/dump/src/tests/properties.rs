//! Splitting, against what was put together.

use std::io::{self, BufRead, Read};

use proptest::prelude::*;
use serde_json::{Value, json};

use super::*;

/// Full of what could mislead a splitter.
const TRICKY: &str = r#"(\\|"|\{|\}|\[|\]|,|: | |\n|---|#|é|yes|kind: Pod|aaaaaaaaaaaaaaa){0,12}"#;

fn value() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![TRICKY.prop_map(Value::from), any::<i32>().prop_map(Value::from)];
    leaf.prop_recursive(4, 24, 4, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
            prop::collection::vec((TRICKY, inner), 0..4).prop_map(Value::from_iter),
        ]
    })
}

/// Gives a few bytes at a time, as a slow pipe does.
struct Trickle<'a>(&'a [u8], usize);

impl Read for Trickle<'_> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let length = self.1.min(into.len());
        self.0.read(&mut into[..length])
    }
}

fn written(document: &Value, style: usize) -> String {
    match style {
        0 => format!("{document}\n"),
        1 => format!("{document:#}\n"),
        _ => format!("---\n{}", unstuck_core::yaml::to_string(document).unwrap()),
    }
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn only_brackets_outside_strings_count_towards_the_depth_limit(text in TRICKY, depth in 95..105_usize) {
        let extra = (1..depth).fold(json!([text, "[{".repeat(100)]), |inner, _| json!([inner]));
        let list = json!({"kind": "List", "items": [{"kind": "Other", "extra": extra}]});
        let outcome = crate::from_text(&list.to_string(), &[], false);
        prop_assert_eq!(outcome.is_err(), depth + 1 > crate::limits::DEPTH);
    }

    #[test]
    fn objects_and_logs_come_out_as_they_went_in(
        parts in prop::collection::vec((value(), 0..3_usize, 0..3_usize, prop::option::of(TRICKY)), 1..4),
        step in 1..200_usize,
    ) {
        let mut text = String::new();
        let mut sent = Vec::new();
        for (index, (extra, shape, style, log)) in parts.iter().enumerate() {
            let pod = json!({"metadata": {"name": format!("p{index}")}, "spec": {}, "status": {"phase": "Pending"}, "extra": extra});
            let mut typed = pod.clone();
            typed["kind"] = "Pod".into();
            let shapes = [json!({"kind": "List", "items": [typed]}), json!({"kind": "PodList", "items": [pod]}), typed];
            text += "$ kubectl get pods\n";
            text += &written(&shapes[*shape], *style);
            if let Some(log) = log {
                let mark = format!("logs for container c of pod default/p{index} ====\n");
                text += &format!("==== START {mark}{log}==== END {mark}");
                sent.push(log.clone());
            }
        }
        let progress = NoProgress;
        let mut logs = Vec::new();
        let mut sink = |_: &Log, log: &mut dyn BufRead| io::read_to_string(log).map(|log| logs.push(log));
        let options = ReadOptions { logs: Some(&mut sink), ..ReadOptions::new(&KINDS, false, &progress) };
        let mut walker = Walker::new(options);
        let stream = Stream::outermost(Trickle(text.as_bytes(), step)).unwrap();
        walker.file(&Location::named("the text"), stream).unwrap_or_else(|error| panic!("{error} in {text}"));
        let snapshot = walker.finish().unwrap();
        let read = snapshot.all::<Pod>().map(|pod| pod.extra.clone());
        prop_assert_eq!(read.collect_vec(), parts.iter().map(|part| part.0.clone()).collect_vec());
        prop_assert_eq!(logs, sent);
    }

    #[test]
    fn a_list_that_is_cut_short_never_passes_for_a_smaller_one(cut in 1..230_usize, yaml: bool) {
        let text = match yaml {
            true => format!("apiVersion: v1\nitems:\n- {A}\n- {B}\nkind: List\n"),
            false => format!(r#"{{"apiVersion":"v1","items":[{A},{B}],"kind":"List"}}"#),
        };
        if let Ok(snapshot) = from_text(&text[..cut.min(text.len())], &KINDS, false) {
            prop_assert_eq!(pods(&snapshot), "shop/a shop/b");
        }
    }

    #[test]
    fn json_that_serde_json_refuses_is_refused(at in 1..220_usize, byte in "[]\\[{}\",:\\\\a]") {
        let mut text = format!(r#"{{"apiVersion":"v1","items":[{A},{B}],"kind":"List"}}"#);
        // The first quote tells JSON from YAML, which allows more.
        let at = at.clamp(2, text.len() - 1);
        text.replace_range(at..=at, &byte);
        if serde_json::Deserializer::from_str(&text).into_iter::<Value>().any(|value| value.is_err()) {
            prop_assert!(from_text(&text, &KINDS, false).is_err(), "{text}");
        }
    }
}
