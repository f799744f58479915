//! Triggers the workloads of a batch, or takes on what an earlier run has begun.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use serde_json::json;
use unstuck_cli::executor::WriteError;
use unstuck_core::mutation::Mutation;
use unstuck_core::objects::{Handle, Object};
use unstuck_core::snapshot::Snapshot;
use unstuck_core::{Name, duration};

use super::{Batch, binding};
use crate::analysis::preview::EarlierRun;
use crate::analysis::progress;
use crate::analysis::status::CONTROLLER_TIMEOUT;
use crate::cli::Wait;
use crate::commands::expiry::ManagedTtl;
use crate::commands::read::decoded;
use crate::commands::{Fallible, Session};
use crate::kinds::{Before, Binding, Entry, NOTE, Note, WorkloadRebalancer};

const SECOND: SignedDuration = SignedDuration::from_secs(1);
/// How often a direct trigger is tried on a binding that keeps changing.
const TRIES: usize = 5;

impl Session<'_> {
    /// Reads the bindings once the server's clock has passed the second of their last scheduling.
    /// A trigger of that same second would be passed over.
    fn past_last_scheduling(&self, entries: &[Entry]) -> Fallible<Snapshot> {
        loop {
            let snapshot = self.bindings(entries)?;
            let last = Binding::all(&snapshot)
                .filter_map(|binding| binding.status.last_scheduled_time)
                .max();
            let wait = last.map_or(SignedDuration::ZERO, |last| {
                last.duration_since(self.source.server_time()) + SECOND
            });
            let Some(wait) = Duration::try_from(wait)
                .ok()
                .filter(|wait| !wait.is_zero() && !self.executor.is_dry_run())
            else {
                return Ok(snapshot);
            };
            if wait > self.cli.input.wait_timeout() {
                return Err(format!("the scheduler's clock is {} ahead of the API server's, and a trigger has no effect until that has passed; raise --timeout to wait", duration::human(wait)).into());
            }
            if wait > CONTROLLER_TIMEOUT.unsigned_abs() {
                self.progress(format!(
                    "Waiting {}, as the scheduler's clock is ahead of the API server's.",
                    duration::human(wait)
                ));
            }
            self.source.pause(wait)?;
        }
    }

    pub fn start(&self, batch: &mut Batch) -> Fallible<()> {
        if batch.earlier == Some(EarlierRun::Trigger) {
            return self.adopt_triggers(batch);
        }
        self.point_at_first_groups(batch)?;
        if self.cli.direct && batch.earlier.is_none() {
            return batch.entries.clone().iter().try_for_each(|entry| self.trigger(entry, batch));
        }
        let rebalancer = match batch.earlier.is_some() {
            true => self.rebalancer(&batch.name)?.ok_or_else(|| {
                format!("the rebalancer {} is gone; run the command again", batch.name)
            })?,
            false => match self.create(batch) {
                Ok(Some(created)) => created,
                Ok(None) => return Ok(()),
                Err(error) => {
                    // A request that was cut short may have been carried out all the same.
                    let is_open = error
                        .downcast_ref::<WriteError>()
                        .is_some_and(|error| error.code().is_none());
                    if is_open && let Ok(Some(created)) = self.rebalancer(&batch.name) {
                        self.adopt(&created, batch);
                    }
                    return Err(error);
                }
            },
        };
        self.adopt(&rebalancer, batch);
        Ok(())
    }

    fn adopt_triggers(&self, batch: &mut Batch) -> Fallible<()> {
        let snapshot = self.bindings(&batch.entries)?;
        for workload in batch.entries.iter().map(Entry::workload) {
            let binding = binding(&workload, &snapshot)?;
            let at = binding.spec.reschedule_triggered_at.ok_or_else(|| {
                format!("the trigger of {workload} was removed; run the command again")
            })?;
            let before = Before {
                last_scheduled: None,
                reports: Default::default(),
                ..progress::before(binding)
            };
            batch.started.insert(workload, (before, at));
        }
        Ok(())
    }

    fn adopt(&self, rebalancer: &WorkloadRebalancer, batch: &mut Batch) {
        let mut note = rebalancer.note().unwrap_or_default();
        let at = rebalancer.metadata.created.unwrap_or_default();
        let workloads = batch.entries.iter().map(Entry::workload);
        batch.started = workloads
            .map(|workload| {
                (note.before.remove(&workload.to_string()).unwrap_or_default(), workload)
            })
            .map(|(before, workload)| (workload, (before, at)))
            .collect();
        batch.has_rebalancer = true;
        batch.managed = batch
            .ttl
            .or(rebalancer.ttl().map(|ttl| ttl.unsigned_abs()))
            .map(|ttl| ManagedTtl::new(rebalancer, ttl, self.cli.karmada_version));
    }

    /// `None` in a dry run.
    fn create(&self, batch: &Batch) -> Fallible<Option<WorkloadRebalancer>> {
        let snapshot = self.past_last_scheduling(&batch.entries)?;
        let before = batch.entries.iter().map(|entry| {
            Ok((
                entry.workload().to_string(),
                progress::before(binding(&entry.workload(), &snapshot)?),
            ))
        });
        // With nobody staying to confirm it, there is nothing for a later run to take over.
        let mut note = Note::new(before.collect::<Fallible<_>>()?);
        note.is_confirmed = batch.until == Wait::None;
        let object = Handle::planned(WorkloadRebalancer::KIND, &Name::default(), &batch.name);
        let mut manifest = json!({"apiVersion": object.kind.api_version(), "kind": object.kind.name, "metadata": {"name": batch.name, "annotations": {NOTE: note.text()}}, "spec": {"workloads": batch.entries}});
        if let Some(ttl) = batch.ttl {
            manifest["spec"]["ttlSecondsAfterFinished"] = json!(ttl.as_secs());
        }
        let created = self.executor.apply(&self.source, &Mutation::create(object, manifest));
        // Another run that found the bindings in the same state has chosen the same name.
        if created.as_ref().is_err_and(|error| error.code() == Some(409))
            && self.cli.name.is_none()
            && let Some(other) = self.rebalancer(&batch.name)?.filter(|it| it.note().is_some())
        {
            self.progress(format!(
                "Another run has just created the rebalancer {}, so that one is followed.",
                batch.name
            ));
            return Ok((!self.executor.is_dry_run()).then_some(other));
        }
        let created = created.map_err(|error| match error.code() {
            Some(404) => {
                format!("{error}; if this Karmada has no WorkloadRebalancers, --direct needs none")
                    .into()
            }
            Some(403) => {
                format!("{error}; --direct needs only the right to patch the bindings").into()
            }
            _ => Box::<dyn std::error::Error>::from(error),
        })?;
        (!self.executor.is_dry_run()).then(|| decoded(&created)).transpose()
    }

    fn trigger(&self, entry: &Entry, batch: &mut Batch) -> Fallible<()> {
        let workload = entry.workload();
        for _ in 0..TRIES {
            let snapshot = self.past_last_scheduling(std::slice::from_ref(entry))?;
            let binding = binding(&workload, &snapshot)?;
            let at = Timestamp::from_second(self.source.server_time().as_second())?;
            let at = binding
                .status
                .last_scheduled_time
                .and_then(|last| last.checked_add(SECOND).ok())
                .map_or(at, |earliest| at.max(earliest));
            let operations = vec![
                json!({"op": "test", "path": "/metadata/resourceVersion", "value": binding.metadata.resource_version}),
                json!({"op": "add", "path": "/spec/rescheduleTriggeredAt", "value": at}),
            ];

            batch.started.insert(workload.clone(), (progress::before(binding), at));
            if self
                .apply_if_unchanged(&Mutation::json_patch(binding.handle(), operations))?
                .is_some()
            {
                return Ok(());
            }
        }
        Err(format!(
            "the binding of {workload} keeps changing, so no trigger was set; run the command again"
        )
        .into())
    }
}
