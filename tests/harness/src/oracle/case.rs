//! A recorded decision, and its JSON-lines format.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use liblzma::read::XzDecoder;
use serde::{Deserialize, Serialize};
use serde_json::ser::Formatter;
use serde_json::{Serializer, Value};

use super::Scores;

/// A case is a whole cluster. An empty list of each of these kinds says that none was left out.
const LISTED: [(&str, &str); 6] = [
    ("v1", "Pod PersistentVolume PersistentVolumeClaim Event Service LimitRange ResourceQuota"),
    ("apps/v1", "Deployment ReplicaSet StatefulSet DaemonSet"),
    ("batch/v1", "Job"),
    ("policy/v1", "PodDisruptionBudget"),
    ("resource.k8s.io/v1", "DeviceClass ResourceClaim ResourceClaimTemplate ResourceSlice"),
    ("storage.k8s.io/v1", "StorageClass CSINode CSIDriver CSIStorageCapacity VolumeAttachment"),
];

/// A cluster, and what the scheduler did with its pod `shop/target`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Case {
    /// `<family>-<seed>`.
    pub name: String,
    /// The release that decided, such as `v1.34.3`.
    pub scheduler: String,
    pub expected: Expected,
    /// A `List` of every object as it was before the scheduler started.
    pub cluster: Value,
}

/// The outcome of the scheduler's first attempt. Lists are sorted.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "verdict", rename_all = "lowercase", rename_all_fields = "camelCase")]
pub enum Expected {
    /// These nodes pass every filter. A nominated node that passes is the only one tried.
    Fits { feasible_nodes: Vec<String> },
    /// The pod was bound to `node`, which is one of those with the highest sum.
    Scored { node: String, scores: Scores },
    /// The pod is nominated to `node`. Victims are `namespace/name`, and leave out pods that were
    /// terminating already, so there may be none.
    Preempts { node: String, victims: Vec<String> },
    /// The message of the pod's `PodScheduled` condition.
    Unschedulable { message: String },
}

impl Case {
    /// The name without its seed.
    pub fn family(&self) -> &str {
        self.name.rsplit_once('-').map_or(&self.name, |(family, _)| family)
    }

    /// Input for a plugin's `--from`: the cluster, then empty typed lists, one document a line.
    pub fn dump(&self) -> String {
        let mut dump = spaced(&self.cluster);
        for (version, kinds) in LISTED {
            for kind in kinds.split(' ') {
                dump.push('\n');
                dump +=
                    &format!(r#"{{"apiVersion": "{version}", "kind": "{kind}List", "items": []}}"#);
            }
        }
        dump
    }

    /// This case as a line of a corpus, without the line break.
    pub fn line(&self) -> String {
        spaced(self)
    }
}

/// The path of the committed corpus.
pub fn corpus() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("corpus").join("cases.jsonl.xz")
}

/// The path of the smaller corpus from the schedulers before that one.
pub fn older_corpus() -> PathBuf {
    corpus().with_file_name("older.jsonl.xz")
}

/// Reads a file of cases, one a line. A name that ends in `.xz` means one or more xz streams.
pub fn load(path: impl AsRef<Path>) -> Result<Vec<Case>> {
    load_lines(path)
}

/// The same for cases of any type.
pub fn load_lines<T: serde::de::DeserializeOwned>(path: impl AsRef<Path>) -> Result<Vec<T>> {
    let path = path.as_ref();
    let file = File::open(path).with_context(|| format!("cannot open {}", path.display()))?;
    let text: Box<dyn Read> = match path.extension() {
        Some(extension) if extension == "xz" => Box::new(XzDecoder::new_multi_decoder(file)),
        _ => Box::new(file),
    };
    let parse = |line: io::Result<String>| -> Result<T> { Ok(serde_json::from_str(&line?)?) };
    (BufReader::new(text).lines().zip(1..))
        .map(|(line, number)| parse(line).with_context(|| format!("{}:{number}", path.display())))
        .collect()
}

/// JSON on one line, with a space after each comma and colon.
fn spaced(value: &impl Serialize) -> String {
    let mut text = Vec::new();
    let written = value.serialize(&mut Serializer::with_formatter(&mut text, Spaced));
    written.expect("a case holds only JSON values");
    String::from_utf8(text).expect("JSON is UTF-8")
}

struct Spaced;

impl Formatter for Spaced {
    fn begin_array_value<W: Write + ?Sized>(&mut self, out: &mut W, first: bool) -> io::Result<()> {
        out.write_all(if first { b"" } else { b", " })
    }

    fn begin_object_key<W: Write + ?Sized>(&mut self, out: &mut W, first: bool) -> io::Result<()> {
        self.begin_array_value(out, first)
    }

    fn begin_object_value<W: Write + ?Sized>(&mut self, out: &mut W) -> io::Result<()> {
        out.write_all(b": ")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LINE: &str = r#"{"name": "node-affinity-3", "scheduler": "v1.34.3", "expected": {"verdict": "fits", "feasibleNodes": ["a", "b"]}, "cluster": {"items": [], "kind": "List"}}"#;

    #[test]
    fn a_line_survives_a_round_trip() {
        let case: Case = serde_json::from_str(LINE).unwrap();
        assert_eq!(case.line(), LINE);
        assert_eq!(case.family(), "node-affinity");
    }

    #[test]
    fn a_dump_is_the_cluster_and_then_empty_lists() {
        let dump = serde_json::from_str::<Case>(LINE).unwrap().dump();
        let lines: Vec<_> = dump.split('\n').collect();
        assert_eq!(lines[0], r#"{"items": [], "kind": "List"}"#);
        assert_eq!(lines[1], r#"{"apiVersion": "v1", "kind": "PodList", "items": []}"#);
        assert_eq!(lines.len(), 23);
    }

    #[test]
    fn a_bad_line_is_located() {
        let mut file = tempfile::NamedTempFile::new().unwrap();
        write!(file, "{LINE}\n{{}}\n").unwrap();
        let error = load(file.path()).unwrap_err().to_string();
        assert_eq!(error, format!("{}:2", file.path().display()));
    }
}
