//! A write to a cluster, as a value. An analysis makes it, and the executor sends it.

use std::fmt;

use serde_json::Value;

use crate::objects::Handle;
use crate::report::Verb;

/// Every mutation but a creation holds only for the object with this handle's uid.
#[derive(Clone, Debug, PartialEq)]
pub struct Mutation {
    pub object: Handle,
    pub change: Change,
    /// The command that takes it back.
    pub undo: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Change {
    Create(Value),
    StrategicMergePatch(Value),
    /// The operations of a JSON patch. If a `test` among them fails, the write is stale.
    JsonPatch(Vec<Value>),
    /// The same for the `status` subresource.
    StatusPatch(Vec<Value>),
    /// With a `resourceVersion`, the write is stale if anything about the object has changed.
    Delete {
        resource_version: Option<String>,
    },
    /// Deletes a pod through the Eviction API, which respects PodDisruptionBudgets.
    Evict,
}

impl Mutation {
    fn new(object: Handle, change: Change) -> Self {
        Self { object, change, undo: None }
    }

    pub fn create(object: Handle, manifest: Value) -> Self {
        Self::new(object, Change::Create(manifest))
    }

    pub fn strategic_merge_patch(object: Handle, patch: Value) -> Self {
        Self::new(object, Change::StrategicMergePatch(patch))
    }

    pub fn json_patch(object: Handle, operations: Vec<Value>) -> Self {
        Self::new(object, Change::JsonPatch(operations))
    }

    pub fn status_patch(object: Handle, operations: Vec<Value>) -> Self {
        Self::new(object, Change::StatusPatch(operations))
    }

    pub fn delete(object: Handle) -> Self {
        Self::new(object, Change::Delete { resource_version: None })
    }

    pub fn delete_if_unchanged(object: Handle, resource_version: &str) -> Self {
        Self::new(object, Change::Delete { resource_version: Some(resource_version.to_owned()) })
    }

    pub fn evict(pod: Handle) -> Self {
        Self::new(pod, Change::Evict)
    }

    pub fn with_undo(self, undo: impl Into<Option<String>>) -> Self {
        Self { undo: undo.into(), ..self }
    }

    pub fn verb(&self) -> Verb {
        match self.change {
            Change::Create(_) => Verb::Create,
            Change::StrategicMergePatch(_) | Change::JsonPatch(_) | Change::StatusPatch(_) => {
                Verb::Patch
            }
            Change::Delete { .. } => Verb::Delete,
            Change::Evict => Verb::Evict,
        }
    }
}

impl fmt::Display for Mutation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.verb(), self.object.reference())
    }
}
