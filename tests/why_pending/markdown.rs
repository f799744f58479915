//! `-o markdown`, as a CommonMark parser reads it.

use anyhow::Result;
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use serde_json::{Value, json};
use unstuck_harness::objects::{self, Edit};

use crate::run::{Ran, Run, alone, direct};

fn comment(node: Value, pods: &[Value]) -> Result<Ran> {
    let file = tempfile::Builder::new().suffix(".json").tempfile()?;
    std::fs::write(&file, json!({"apiVersion": "v1", "kind": "List", "items": pods}).to_string())?;
    let args = format!(
        "--from - --assume-complete --scheduler-version 1.34 --color always -o markdown -f {}",
        file.path().display()
    );
    Ok(alone(&args).feed(&node.to_string()))
}

/// The text that stands outside code blocks, and that inside.
fn parts(markdown: &str) -> [String; 2] {
    let (mut parts, mut is_code) = (<[String; 2]>::default(), false);
    for event in Parser::new_ext(markdown, Options::all()) {
        match event {
            Event::Start(Tag::CodeBlock(_)) => is_code = true,
            Event::End(TagEnd::CodeBlock) => is_code = false,
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => {
                parts[usize::from(is_code)] += &text
            }
            _ => {}
        }
    }
    parts
}

#[test]
fn names_and_messages_stay_text() -> Result<()> {
    let value = "\n```\n````\n@everyone </details><img src=x> [here](https://example.com)";
    let taint = json!({"key": "note", "value": value, "effect": "NoSchedule"});
    let node = objects::node("a", "2", "4Gi").with(json!({"spec": {"taints": [taint]}}));
    let markdown = comment(node, &[objects::pod("shop", "web", &[("cpu", "1")])])?.exits(3).stdout;
    let [outside, inside] = parts(&markdown);
    assert!(outside.contains("These manifests would not schedule"), "{markdown}");
    for word in ["@everyone", "<img", "example.com", "shop/web"] {
        assert!(inside.contains(word) && !outside.contains(word), "{word} in:\n{markdown}");
    }
    assert!(!markdown.contains('\u{1b}'));
    Ok(())
}

#[test]
fn it_says_when_all_is_well_and_never_outgrows_a_comment() -> Result<()> {
    let pods = |count, cpu| {
        Vec::from_iter(
            (0..count).map(|index| objects::pod("shop", &format!("web-{index}"), &[("cpu", cpu)])),
        )
    };
    let node = || objects::node("a", "2", "4Gi");
    comment(node(), &pods(2, "1"))?.exits(0).says("### ✓ These manifests would schedule");
    let long = comment(node(), &pods(150, "3"))?
        .exits(3)
        .says("150 errors")
        .says("For lack of room, this leaves out");
    assert!(long.stdout.len() < 65_536);
    let gated =
        pods(1, "3")[0].clone().with(json!({"spec": {"schedulingGates": [{"name": "later"}]}}));
    let custom = objects::item("kafka.strimzi.io/v1beta2", "Kafka", "shop", "events");
    for unknown in [vec![gated], vec![custom.clone()], [pods(1, "1"), vec![custom]].concat()] {
        comment(node(), &unknown)?.says("### ?");
    }
    Ok(())
}

#[test]
fn only_manifests_have_it() {
    assert!(alone("--audit -o markdown").run().exits(2).stderr.contains("give -f or -k"));
    direct("bmo-status").args(["-o", "markdown"]).run().exits(2);
}
