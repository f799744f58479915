//! One write to a cluster, as a value.

use std::fmt;

use serde_json::{Value, json};
use unstuck_core::{objects::Handle, report::Verb};

use crate::kinds::Whole;

#[derive(Clone, Debug, PartialEq)]
pub struct Write {
    pub object: Handle,
    pub change: Change,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Change {
    Create(Value),
    /// The operations of a JSON patch.
    Edit(Vec<Value>),
    Delete,
}

impl Write {
    /// The manifest gets its kind and name from the handle.
    pub fn create(object: Handle, mut manifest: Value) -> Self {
        (manifest["apiVersion"], manifest["kind"]) =
            (object.kind.api_version().into(), object.kind.name.into());
        (manifest["metadata"]["name"], manifest["metadata"]["namespace"]) =
            (json!(object.name), json!(object.namespace));
        Self { object, change: Change::Create(manifest) }
    }

    pub fn delete(object: Handle) -> Self {
        Self { object, change: Change::Delete }
    }

    /// Sets one field, provided that it still has the value that was read.
    pub fn swap(old: &Whole, path: &str, value: Value) -> Self {
        let test =
            old.json.pointer(path).map(|old| json!({"op": "test", "path": path, "value": old}));
        Self {
            object: old.handle(),
            change: Change::Edit(
                test.into_iter()
                    .chain([json!({"op": "add", "path": path, "value": value})])
                    .collect(),
            ),
        }
    }

    /// Creates the object, or gives `old` its spec and labels.
    pub fn apply(object: Handle, manifest: &Value, old: Option<&Whole>) -> Self {
        let Some(old) = old else { return Self::create(object, manifest.clone()) };
        let mut write = Self::swap(old, "/spec", manifest["spec"].clone());
        let labels = [&old.json, manifest]
            .into_iter()
            .filter_map(|object| object["metadata"]["labels"].as_object())
            .flatten();
        let labels: Value = labels.map(|(key, value)| (key.clone(), value.clone())).collect();
        if let Change::Edit(operations) = &mut write.change {
            operations.push(json!({"op": "add", "path": "/metadata/labels", "value": labels}));
        }
        write
    }

    pub fn verb(&self) -> Verb {
        match self.change {
            Change::Create(_) => Verb::Create,
            Change::Edit(_) => Verb::Patch,
            Change::Delete => Verb::Delete,
        }
    }
}

impl fmt::Display for Write {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.verb(), self.object.reference())
    }
}
