//! The manifests of `-f` and `-k`, read as `kubectl apply` and `kubectl create` read them.
//!
//! Unlike a dump, a manifest file holds objects and nothing else: no prompt, no archive, and no
//! outputs joined without `---`.

mod documents;
mod files;

use std::fmt::Display;

use serde_json::Value;
use unstuck_core::objects::{DecodeError, Kind};
use unstuck_core::snapshot::Snapshot;
use unstuck_core::{Name, words};

use crate::DumpError;
use crate::problem::Position;

pub use self::{
    documents::parse,
    files::{kustomize, read},
};

/// One object, and where it was written. It can hold credentials, so nothing prints it.
pub struct Manifest {
    file: Name,
    position: Position,
    pub json: Value,
}

impl Manifest {
    pub fn api_version(&self) -> &str {
        self.json["apiVersion"].as_str().unwrap_or_default()
    }

    pub fn kind(&self) -> &str {
        self.json["kind"].as_str().unwrap_or_default()
    }

    pub fn is(&self, kind: Kind) -> bool {
        kind.is(self.api_version(), self.kind())
    }

    /// A text field of its metadata, or the empty string.
    pub fn metadata(&self, field: &str) -> &str {
        self.json["metadata"][field].as_str().unwrap_or_default()
    }

    /// An error that names the file, the line and the object.
    pub fn error(&self, problem: impl Display) -> DumpError {
        let namespace = self.metadata("namespace");
        let slash = if namespace.is_empty() { "" } else { "/" };
        let object = format!("{} {namespace}{slash}{}", self.kind(), self.metadata("name"));
        DumpError::new(&self.file, self.position.error(format!("{}: {problem}", object.trim_end())))
    }

    /// Fails for a field that the kind lacks or that has another type, as the API server does.
    pub fn validate(
        &self,
        unknown_fields: fn(&Value) -> Result<Vec<String>, DecodeError>,
    ) -> Result<(), DumpError> {
        let unknown = unknown_fields(&self.json).map_err(|error| self.error(error))?;
        if unknown.is_empty() {
            return Ok(());
        }
        let noun = words::pluralize(unknown.len(), "field", "fields");
        let fields = words::truncated_list(&unknown, unknown.len(), 5);
        Err(self.error(format!("unknown {noun} {fields}; check the spelling and the indentation")))
    }
}

/// The manifests of `kinds`. They go to `namespace` unless they name their own, and the last copy
/// of an object wins.
pub fn snapshot(
    manifests: &[Manifest],
    kinds: &[Kind],
    namespace: &Name,
) -> Result<Snapshot, DumpError> {
    let mut snapshot = Snapshot::default();
    for kind in kinds {
        snapshot.table(*kind).set_default_namespace(namespace);
        snapshot.cover(*kind, None);
    }
    for manifest in manifests {
        if let Some(kind) = kinds.iter().find(|kind| manifest.is(**kind)) {
            let json = manifest.json.to_string();
            snapshot.table(*kind).insert(&json).map_err(|error| manifest.error(error))?;
        }
    }
    Ok(snapshot)
}
