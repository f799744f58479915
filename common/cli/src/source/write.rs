//! The [`Connection`](unstuck_client::Connection)'s verbs for single objects, as blocking calls.

use serde_json::Value;
use unstuck_client::{self as client, Connection};
use unstuck_core::objects::Handle;

use super::{Error, Source};

impl Error {
    /// Whether a write was sent, and no reply came.
    pub fn is_unconfirmed(&self) -> bool {
        matches!(self, Self::Connection(client::Error::Unconfirmed { .. }))
    }
}

impl Source {
    /// Runs one write. One that outlasts `--timeout` may yet take effect, and its error says so.
    pub fn write(
        &self,
        object: &Handle,
        dry_run: bool,
        send: impl AsyncFnOnce(&Connection) -> Result<Value, client::Error>,
    ) -> Result<Value, Error> {
        self.bounded(send).map_err(|error| match error {
            Error::Timeout { .. } if !dry_run => {
                unstuck_client::Error::unconfirmed(object, "change", error).into()
            }
            error => error,
        })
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
