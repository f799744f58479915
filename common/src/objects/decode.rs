//! Turns an object's JSON into its compact form.

use std::{hash::Hash, sync::Arc};

use foldhash::HashSet;
use serde::de::DeserializeOwned;
use serde_ignored::Path;
use serde_json::Value;

use super::PodSpec;
use crate::{Name, protobuf, selector::Labels};

/// A field that does not hold what the API would. The text names its path.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct DecodeError(pub(crate) String);

impl DecodeError {
    pub fn new(problem: String) -> Self {
        Self(problem)
    }
}

/// What the objects of one table are decoded with. It lets the replicas of a workload share one
/// copy of what they have in common.
#[derive(Default)]
pub struct Pool {
    labels: HashSet<Labels>,
    specs: HashSet<Arc<PodSpec>>,
    encoded: protobuf::Specs,
    pub(crate) default_namespace: Option<Name>,
}

impl Pool {
    /// Forgets what no pod uses any more, so that a long watch does not grow.
    pub(crate) fn prune(&mut self) {
        self.encoded = protobuf::Specs::default();
        self.specs.retain(|spec| Arc::strong_count(spec) > 1);
        self.labels.retain(Labels::is_shared);
    }

    pub(super) fn labels(&mut self, labels: Labels) -> Labels {
        shared(&mut self.labels, labels)
    }

    pub(super) fn spec(&mut self, spec: &PodSpec) -> Arc<PodSpec> {
        shared_spec(&mut self.specs, spec)
    }

    /// The spec and the node of a pod in protobuf.
    pub(super) fn spec_of(&mut self, pod: &[u8]) -> Result<(Arc<PodSpec>, Name), DecodeError> {
        self.encoded.of(pod, |spec| shared_spec(&mut self.specs, spec))
    }
}

fn shared_spec(known: &mut HashSet<Arc<PodSpec>>, spec: &PodSpec) -> Arc<PodSpec> {
    // A clone has none of the spare capacity that decoding leaves.
    known.get(spec).cloned().unwrap_or_else(|| shared(known, Arc::new(spec.clone())))
}

fn shared<T: Clone + Eq + Hash>(known: &mut HashSet<T>, value: T) -> T {
    known.get(&value).cloned().unwrap_or_else(|| {
        known.insert(value.clone());
        value
    })
}

/// Decodes as the API server does: a null field is an absent one, and the last duplicate wins.
pub fn from_json<T: DeserializeOwned>(json: &str) -> Result<T, DecodeError> {
    serde_json::from_str(json).or_else(|_| {
        let mut value = serde_json::from_str(json).map_err(|e| DecodeError(e.to_string()))?;
        drop_nulls(&mut value);
        serde_path_to_error::deserialize(value).map_err(describe)
    })
}

/// The paths of the fields that `T` does not have, such as `spec.containers[0].resource`.
pub(crate) fn unknown_fields<T: DeserializeOwned>(
    mut value: Value,
) -> Result<Vec<String>, DecodeError> {
    let decode = |value: &Value| {
        let mut unknown = Vec::new();
        let mut note = |path: Path| unknown.push(field_path(&path));
        let decoder = serde_ignored::Deserializer::new(value, &mut note);
        serde_path_to_error::deserialize::<_, T>(decoder).map_err(describe)?;
        Ok(unknown)
    };
    // An unknown field counts even if it is null, and a known one may be null whatever its type.
    decode(&value).or_else(|_: DecodeError| {
        drop_nulls(&mut value);
        decode(&value)
    })
}

fn field_path(path: &Path) -> String {
    match path {
        Path::Root => String::new(),
        Path::Seq { parent, index } => format!("{}[{index}]", field_path(parent)),
        Path::Map { parent: Path::Root, key } => key.clone(),
        Path::Map { parent, key } => format!("{}.{key}", field_path(parent)),
        Path::Some { parent }
        | Path::NewtypeStruct { parent }
        | Path::NewtypeVariant { parent } => field_path(parent),
    }
}

fn describe(error: serde_path_to_error::Error<serde_json::Error>) -> DecodeError {
    let problem = without_value(&error.inner().to_string());
    DecodeError(match error.path().iter().len() {
        0 => problem,
        _ => format!("{}: {problem}", error.path()),
    })
}

pub(super) fn drop_nulls(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            fields.retain(|_, field| !field.is_null());
            fields.values_mut().for_each(drop_nulls);
        }
        Value::Array(items) => items.iter_mut().for_each(drop_nulls),
        _ => {}
    }
}

/// serde quotes a value of the wrong type, and that value may be a password.
fn without_value(message: &str) -> String {
    let Some((found, expected)) =
        message.strip_prefix("invalid type: ").and_then(|rest| rest.rsplit_once(", expected "))
    else {
        return message.to_owned();
    };
    let found = match found.split(' ').next() {
        Some("integer" | "floating") => "a number",
        Some("string") => "a string",
        Some("boolean") => "a boolean",
        Some("sequence") => "a list",
        Some("map") => "a map",
        _ => "null",
    };
    let expected = match expected {
        "a sequence" => "a list",
        "i32" | "i64" | "u32" | "u64" => "a whole number",
        named if named.starts_with("struct ") => "a map",
        other => other,
    };
    format!("expected {expected}, found {found}")
}
