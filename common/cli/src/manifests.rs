//! Reads the manifests that `-f` and `-k` name.

use unstuck_core::Name;
use unstuck_core::objects::Kind;
use unstuck_core::snapshot::Snapshot;
use unstuck_dump::DumpError;
use unstuck_dump::manifests::{self, Manifest};

use crate::flags::ManifestFlags;
use crate::output::Spinner;

impl ManifestFlags {
    pub fn are_given(&self) -> bool {
        !self.filename.is_empty() || self.kustomize.is_some()
    }

    pub fn load(&self) -> Result<Vec<Manifest>, DumpError> {
        match &self.kustomize {
            Some(folder) => manifests::kustomize(folder),
            None => manifests::read(&self.filename, self.recursive, &Spinner::on_stderr()),
        }
    }

    /// Objects go to `namespace` unless they name their own.
    pub fn read(&self, kinds: &[Kind], namespace: &Name) -> Result<Snapshot, DumpError> {
        manifests::snapshot(&self.load()?, kinds, namespace)
    }
}
