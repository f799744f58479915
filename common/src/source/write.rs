//! The [`Connection`](crate::connection::Connection)'s verbs for single objects, as blocking calls.

use serde_json::Value;

use super::{Error, Handle, Source};
use crate::connection::{self, Connection};

impl Error {
    /// Whether a write was sent, and no reply came.
    pub fn is_unconfirmed(&self) -> bool {
        matches!(self, Self::Connection(connection::Error::Unconfirmed { .. }))
    }
}

impl Source {
    /// Runs one write. One that outlasts `--timeout` may yet take effect, and its error says so.
    pub fn write(
        &self,
        object: &Handle,
        dry_run: bool,
        send: impl AsyncFnOnce(&Connection) -> Result<Value, connection::Error>,
    ) -> Result<Value, Error> {
        self.bounded(send).map_err(|error| match error {
            Error::Timeout { .. } if !dry_run => object.unconfirmed("change", error).into(),
            error => error,
        })
    }

    pub fn get(&self, object: &Handle) -> Result<Option<Value>, Error> {
        self.bounded(async |connection| connection.read(object).await)
    }

    pub fn create(&self, object: &Handle, manifest: &Value, dry_run: bool) -> Result<Value, Error> {
        self.write(object, dry_run, async |connection| {
            connection.create(object, manifest, dry_run).await
        })
    }

    pub fn patch(&self, object: &Handle, patch: &Value, dry_run: bool) -> Result<Value, Error> {
        self.write(object, dry_run, async |connection| {
            connection.patch(object, patch, dry_run).await
        })
    }

    pub fn delete(&self, object: &Handle, dry_run: bool) -> Result<Value, Error> {
        self.write(object, dry_run, async |connection| connection.delete(object, dry_run).await)
    }

    pub fn evict(&self, pod: &Handle, dry_run: bool) -> Result<Value, Error> {
        self.write(pod, dry_run, async |connection| connection.evict(pod, dry_run).await)
    }
}
