//! Sends writes, heeds `--dry-run`, and keeps the list of those that were done.

use std::error::Error;

use serde_json::Value;
use unstuck_cli::{exit::Fallible, flags::DryRun, source};
use unstuck_client::{self as client, Connection};
use unstuck_core::{objects::Handle, report::Write};

use super::Session;
use crate::kinds::Rebalancer;

impl Session<'_> {
    /// Sends one write and records it. `None` means that the object has changed or is gone.
    pub(super) fn write(
        &self,
        verb: unstuck_core::report::Verb,
        object: &Handle,
        undo: Option<String>,
        send: impl AsyncFnOnce(&Connection, bool) -> Result<Value, client::Error>,
    ) -> Fallible<Option<Value>> {
        if self.cli.write.dry_run == DryRun::Client {
            return Ok(Some(Value::Null));
        }
        let answer = match self
            .source
            .write(object, self.is_dry(), async |link| send(link, self.is_dry()).await)
        {
            Err(error) if verb != unstuck_core::report::Verb::Create && error.is_stale() => {
                return Ok(None);
            }
            answer => answer?,
        };
        if !self.is_dry() {
            self.record(verb, object, undo);
        }
        Ok(Some(answer))
    }

    pub(super) fn record(
        &self,
        verb: unstuck_core::report::Verb,
        object: &Handle,
        undo: Option<String>,
    ) {
        let (context, object) = (self.context().into(), object.reference());
        self.writes.borrow_mut().push(Write { context, verb, object, undo });
    }

    /// Deletes a rebalancer only as it was read, and says whether it did.
    pub(super) fn delete(&self, rebalancer: &Rebalancer) -> Fallible<bool> {
        let (object, version) = (rebalancer.handle(), &rebalancer.metadata.resource_version);
        Ok(self
            .write(unstuck_core::report::Verb::Delete, &object, None, async |link, dry| {
                link.delete_version(&object, version, dry).await
            })?
            .is_some())
    }
}

/// The HTTP status, if the server refused.
pub(super) fn status_code(error: &(dyn Error + 'static)) -> Option<u16> {
    error.downcast_ref::<source::Error>()?.code()
}
