//! The [`Connection`](crate::connection::Connection)'s verbs for single objects, as blocking calls.

use serde_json::Value;

use super::{Error, Handle, Source};

impl Source {
    pub fn get(&self, object: &Handle) -> Result<Option<Value>, Error> {
        self.bounded(async |connection| connection.read(object).await)
    }

    pub fn create(&self, object: &Handle, manifest: &Value, dry_run: bool) -> Result<Value, Error> {
        self.bounded(async |connection| connection.create(object, manifest, dry_run).await)
    }

    pub fn patch(&self, object: &Handle, patch: &Value, dry_run: bool) -> Result<Value, Error> {
        self.bounded(async |connection| connection.patch(object, patch, dry_run).await)
    }

    pub fn delete(&self, object: &Handle, dry_run: bool) -> Result<Value, Error> {
        self.bounded(async |connection| connection.delete(object, dry_run).await)
    }

    pub fn evict(&self, pod: &Handle, dry_run: bool) -> Result<Value, Error> {
        self.bounded(async |connection| connection.evict(pod, dry_run).await)
    }
}
