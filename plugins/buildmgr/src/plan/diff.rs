//! What differs between a Job that exists and the one that replaces it.

use itertools::Itertools;
use serde_json::Value;
use similar::{ChangeTag, TextDiff};
use unstuck_common::redact;

use crate::kinds::items;

/// Unchanged lines shown around a change.
const CONTEXT: usize = 1;

/// A line as it is compared, and as it is shown.
type Line = (String, String);

/// Between two pod specs, each with the script that it runs.
pub fn between(old: (&Value, &str), new: (&Value, &str)) -> Vec<String> {
    of_lines(&outline(old), &outline(new))
}

pub fn of_texts(old: &str, new: &str) -> Vec<String> {
    of_lines(&text(old).collect_vec(), &text(new).collect_vec())
}

fn of_lines(old: &[Line], new: &[Line]) -> Vec<String> {
    let [old_keys, new_keys] =
        [old, new].map(|lines| lines.iter().map(|(key, _)| key.as_str()).collect_vec());
    let diff = TextDiff::from_slices(&old_keys, &new_keys);
    let changes = diff
        .grouped_ops(CONTEXT)
        .into_iter()
        .flatten()
        .flat_map(|op| diff.iter_changes(&op).collect_vec());
    let lines = changes.filter_map(|change| {
        Some(match change.tag() {
            ChangeTag::Delete => format!("- {}", old[change.old_index()?].1),
            ChangeTag::Insert => format!("+ {}", new[change.new_index()?].1),
            ChangeTag::Equal => format!("  {}", new[change.new_index()?].1),
        })
    });
    lines.collect()
}

fn text(text: &str) -> impl Iterator<Item = Line> {
    text.lines().map(|line| (line.to_owned(), redact::shell(line)))
}

/// The fields that we set, which leaves out whatever a server adds.
fn outline((spec, script): (&Value, &str)) -> Vec<Line> {
    let container = &spec["containers"][0];
    let word = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let plain = |line: String| (line.clone(), line);
    let mut lines = vec![plain(format!("image: {}", word(&container["image"])))];
    lines.extend(
        container["securityContext"].get("runAsUser").map(|user| plain(format!("user: {user}"))),
    );
    lines.extend(
        spec["nodeSelector"]
            .as_object()
            .into_iter()
            .flatten()
            .map(|(key, value)| plain(format!("node: {key}={}", word(value)))),
    );
    lines.extend(items(&container["volumeMounts"]).map(|mount| {
        plain(format!("mount: {} at {}", word(&mount["name"]), word(&mount["mountPath"])))
    }));
    // Any value may be a credential.
    lines.extend(items(&container["env"]).map(|variable| {
        let (name, source) = (
            word(&variable["name"]),
            variable["valueFrom"].as_object().into_iter().flatten().next(),
        );
        match source {
            Some((kind, source)) => plain(format!(
                "env: {name} from {kind} {}",
                ["name", "key", "fieldPath", "resource"]
                    .iter()
                    .filter_map(|part| source[part].as_str())
                    .join("/")
            )),
            None => (
                format!("env: {name}={}", variable["value"].as_str().unwrap_or_default()),
                format!("env: {name}=***"),
            ),
        }
    }));
    lines.extend(
        text(items(&container["command"]).last().and_then(Value::as_str).unwrap_or_default())
            .chain(text(script)),
    );
    lines
}
