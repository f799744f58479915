//! What differs between a Job that exists and the one that replaces it.

use itertools::Itertools;
use serde_json::Value;
use sha2::{Digest, Sha256};
use similar::{ChangeTag, TextDiff};
use unstuck_core::{redact, words};

use crate::kinds::items;

/// Unchanged lines shown around a change.
const CONTEXT: usize = 1;

/// How a digest of a script starts.
pub const DIGEST: &str = "sha256:";

struct Line {
    compared: String,
    shown: String,
    /// Whether it is a line of a script or a command.
    is_script: bool,
}

#[derive(Default)]
pub struct Diff {
    pub shown: Vec<String>,
    /// With a digest in place of each run of lines from a script.
    pub saved: Vec<String>,
}

/// It is short, and leaves out what sounds secret, so that it is of little use for testing guesses.
pub fn digest(script: &str) -> String {
    let hash = Sha256::digest(script.lines().map(redact::shell).join("\n"));
    format!("{DIGEST}{}", hash.iter().take(4).map(|byte| format!("{byte:02x}")).join(""))
}

/// Between two pod specs, each with the script that it runs.
pub fn between(old: (&Value, &str), new: (&Value, &str)) -> Diff {
    of_lines(&outline(old), &outline(new))
}

/// What a step decides of its Job.
pub struct Outline<'a> {
    pub directory: &'a str,
    pub env: &'a [Value],
    pub body: &'a str,
}

pub fn of_steps(old: Outline, new: Outline) -> Diff {
    let lines = |Outline { directory, env, body }| {
        let directory = plain(format!("directory: {directory}"));
        [directory].into_iter().chain(env.iter().map(variable)).chain(text(body)).collect_vec()
    };
    of_lines(&lines(old), &lines(new))
}

fn of_lines(old: &[Line], new: &[Line]) -> Diff {
    let [old_keys, new_keys] =
        [old, new].map(|lines| lines.iter().map(|line| line.compared.as_str()).collect_vec());
    let diff = TextDiff::from_slices(&old_keys, &new_keys);
    let changes = diff
        .grouped_ops(CONTEXT)
        .into_iter()
        .flatten()
        .flat_map(|op| diff.iter_changes(&op).collect_vec());
    let lines = changes.filter_map(|change| {
        Some(match change.tag() {
            ChangeTag::Delete => ('-', &old[change.old_index()?]),
            ChangeTag::Insert => ('+', &new[change.new_index()?]),
            ChangeTag::Equal => (' ', &new[change.new_index()?]),
        })
    });
    let mut diff = Diff::default();
    for ((sign, is_script), run) in &lines.chunk_by(|(sign, line)| (*sign, line.is_script)) {
        let run = run.map(|(_, line)| &line.shown).collect_vec();
        let shown = run.iter().map(|line| format!("{sign} {line}"));
        diff.shown.extend(shown.clone());
        if is_script {
            let count = words::count(run.len(), "line");
            let text = run.iter().join("\n");
            diff.saved.push(format!("{sign} ({count} not saved, {})", digest(&text)));
        } else {
            diff.saved.extend(shown);
        }
    }
    diff
}

fn text(text: &str) -> impl Iterator<Item = Line> {
    text.lines().map(|line| Line {
        compared: line.to_owned(),
        shown: redact::shell(&redact::known(line)),
        is_script: true,
    })
}

fn plain(line: String) -> Line {
    Line { compared: line.clone(), shown: line, is_script: false }
}

fn word(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

/// Any value may be a credential.
fn variable(variable: &Value) -> Line {
    let name = word(&variable["name"]);
    match variable["valueFrom"].as_object().into_iter().flatten().next() {
        Some((kind, source)) => {
            let parts = ["name", "key", "fieldPath", "resource"].map(|part| source[part].as_str());
            plain(format!("env: {name} from {kind} {}", parts.iter().flatten().join("/")))
        }
        None => Line {
            compared: format!("env: {name}={}", variable["value"].as_str().unwrap_or_default()),
            ..plain(format!("env: {name}=***"))
        },
    }
}

/// The fields that we set, which leaves out whatever a server adds.
fn outline((spec, script): (&Value, &str)) -> Vec<Line> {
    let container = &spec["containers"][0];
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
    lines.extend(items(&container["env"]).map(variable));
    lines.extend(
        text(items(&container["command"]).last().and_then(Value::as_str).unwrap_or_default())
            .chain(text(script)),
    );
    lines
}
