//! Triggers the workloads of one batch, and follows their bindings.

use std::{
    collections::BTreeMap,
    time::{Duration, Instant},
};

use itertools::Itertools;
use jiff::{SignedDuration, Timestamp};
use serde_json::json;
use unstuck_common::{
    Name, duration,
    objects::Object,
    output::Board,
    report::{Finding, ObjectRef, Risk, Severity},
    snapshot::Snapshot,
    source::{self, Handle},
};

use super::{Fallible, POLL, Session, decoded, status_code, ttl::Expiring};
use crate::{
    analysis::{
        lifetime,
        preview::Earlier,
        progress,
        status::{self, PATIENCE},
    },
    cli::Wait,
    kinds::{Before, Binding, Entry, NOTE, Note, Rebalancer},
    report::{Draft, Stage},
};

const SECOND: SignedDuration = SignedDuration::from_secs(1);
/// How long the edit that arms the TTL waits for the outcome, so that one patch can record both.
const DELAY: Duration = Duration::from_secs(1);
/// How often a direct trigger is tried on a binding that keeps changing.
const TRIES: usize = 5;

pub struct Batch {
    /// Of its rebalancer.
    pub name: Name,
    pub entries: Vec<Entry>,
    pub earlier: Option<Earlier>,
    pub ttl: Option<Duration>,
    pub until: Wait,
    pub expiring: Option<Expiring>,
    has_rebalancer: bool,
    /// For each workload that has been asked for: how it stood, and the time of its trigger.
    started: BTreeMap<ObjectRef, (Before, Timestamp)>,
}

impl Batch {
    pub fn new(
        name: Name,
        entries: Vec<Entry>,
        earlier: Option<Earlier>,
        ttl: Option<Duration>,
    ) -> Self {
        Self {
            name,
            entries,
            earlier,
            ttl,
            until: Wait::Scheduled,
            expiring: None,
            has_rebalancer: false,
            started: BTreeMap::new(),
        }
    }
}

fn binding<'s>(workload: &ObjectRef, snapshot: &'s Snapshot) -> Fallible<&'s Binding> {
    Ok(Binding::of(workload, snapshot)
        .ok_or_else(|| format!("the binding of {workload} is gone"))?)
}

impl Session<'_> {
    fn bindings(&self, entries: &[Entry]) -> Fallible<Snapshot> {
        self.look(
            &entries.iter().map(|entry| Binding::request_for(&entry.workload())).collect_vec(),
        )
    }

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
            let Some(wait) =
                Duration::try_from(wait).ok().filter(|wait| !wait.is_zero() && !self.is_dry())
            else {
                return Ok(snapshot);
            };
            if wait > self.cli.input.patience() {
                return Err(format!("the scheduler's clock is {} ahead of the API server's, and a trigger has no effect until that has passed; raise --timeout to wait", duration::human(wait)).into());
            }
            if wait > PATIENCE.unsigned_abs() {
                self.say(format!(
                    "Waiting {}, as the scheduler's clock is ahead of the API server's.",
                    duration::human(wait)
                ));
            }
            self.source.pause(wait)?;
        }
    }

    pub(super) fn start(&self, batch: &mut Batch) -> Fallible<()> {
        if batch.earlier == Some(Earlier::Trigger) {
            return self.take_on_triggers(batch);
        }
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
                        .downcast_ref::<source::Error>()
                        .is_some_and(|error| error.code().is_none());
                    if is_open && let Ok(Some(created)) = self.rebalancer(&batch.name) {
                        self.take_on(&created, batch);
                    }
                    return Err(error);
                }
            },
        };
        self.take_on(&rebalancer, batch);
        Ok(())
    }

    fn take_on_triggers(&self, batch: &mut Batch) -> Fallible<()> {
        let snapshot = self.bindings(&batch.entries)?;
        for workload in batch.entries.iter().map(Entry::workload) {
            let binding = binding(&workload, &snapshot)?;
            let at = binding.spec.reschedule_triggered_at.ok_or_else(|| {
                format!("the trigger of {workload} was removed; run the command again")
            })?;
            let before = Before { last_scheduled: None, ..progress::before(binding) };
            batch.started.insert(workload, (before, at));
        }
        Ok(())
    }

    fn take_on(&self, rebalancer: &Rebalancer, batch: &mut Batch) {
        let (mut note, at) = (
            rebalancer.note().unwrap_or_default(),
            rebalancer.metadata.created.unwrap_or_default(),
        );
        let workloads = batch.entries.iter().map(Entry::workload);
        batch.started = workloads
            .map(|workload| {
                (note.before.remove(&workload.to_string()).unwrap_or_default(), workload)
            })
            .map(|(before, workload)| (workload, (before, at)))
            .collect();
        batch.has_rebalancer = true;
        batch.expiring = batch
            .ttl
            .or(rebalancer.ttl().map(|ttl| ttl.unsigned_abs()))
            .map(|ttl| Expiring::new(rebalancer, ttl, self.cli.karmada_version));
    }

    /// `None` in a dry run.
    fn create(&self, batch: &Batch) -> Fallible<Option<Rebalancer>> {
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
        let object = Handle::planned(Rebalancer::KIND, &Name::default(), &batch.name);
        let mut manifest = json!({"apiVersion": object.kind.api_version(), "kind": object.kind.name, "metadata": {"name": batch.name, "annotations": {NOTE: note.text()}}, "spec": {"workloads": batch.entries}});
        if let Some(ttl) = batch.ttl {
            manifest["spec"]["ttlSecondsAfterFinished"] = json!(ttl.as_secs());
        }
        let created = self
            .write("create", &object, None, async |link, dry| {
                link.create(&object, &manifest, dry).await
            })
            .map_err(|error| match status_code(&*error) {
                Some(404) => "this Karmada has no WorkloadRebalancers; --direct needs none".into(),
                Some(403) => {
                    format!("{error}; --direct needs only the right to patch the bindings").into()
                }
                _ => error,
            })?;
        created.filter(|_| !self.is_dry()).map(|json| decoded(&json)).transpose()
    }

    fn trigger(&self, entry: &Entry, batch: &mut Batch) -> Fallible<()> {
        let workload = entry.workload();
        for _ in 0..TRIES {
            let snapshot = self.past_last_scheduling(std::slice::from_ref(entry))?;
            let (binding, at) = (
                binding(&workload, &snapshot)?,
                Timestamp::from_second(self.source.server_time().as_second())?,
            );
            let at = binding
                .status
                .last_scheduled_time
                .and_then(|last| last.checked_add(SECOND).ok())
                .map_or(at, |earliest| at.max(earliest));
            let operations = [
                json!({"op": "test", "path": "/metadata/resourceVersion", "value": binding.metadata.resource_version}),
                json!({"op": "add", "path": "/spec/rescheduleTriggeredAt", "value": at}),
            ];
            let object = binding.handle();
            batch.started.insert(workload.clone(), (progress::before(binding), at));
            if self
                .write("patch", &object, None, async |link, dry| {
                    link.edit(&object, &operations, dry).await
                })?
                .is_some()
            {
                return Ok(());
            }
        }
        Err(format!("the binding of {workload} keeps changing, so no trigger was set").into())
    }

    /// Says whether every workload got as far as it had to.
    pub(super) fn follow(&self, batch: &mut Batch, draft: &mut Draft) -> Fallible<bool> {
        let (board, began, mut finished) = (Board::default(), Instant::now(), None);
        let lines =
            batch.started.keys().map(|workload| board.line(&format!("{workload}:"))).collect_vec();
        let goal = match batch.until {
            Wait::None => Stage::Triggered,
            Wait::Scheduled => Stage::Rescheduled,
            Wait::Healthy => Stage::Healthy,
        };
        loop {
            let rebalancer =
                if batch.has_rebalancer { self.rebalancer(&batch.name)? } else { None };
            let snapshot = self.bindings(&batch.entries)?;
            let is_late = began.elapsed() > PATIENCE.unsigned_abs();
            let mut stages = Vec::new();
            for ((workload, (before, at)), line) in batch.started.iter().zip(&lines) {
                let binding = binding(workload, &snapshot)?;
                // An old failure looks like a new one, so it counts once the scheduler has had its time.
                let (stage, why) = progress::of(
                    binding,
                    &Before { had_failed: before.had_failed && !is_late, ..before.clone() },
                    *at,
                );
                line.show(&if stage == Stage::Failed || stage >= goal {
                    stage.word()
                } else {
                    format!(
                        "{}; waiting for {}",
                        stage.word(),
                        if binding.has_failed() { "the scheduler" } else { &why }
                    )
                });
                if let Some(entry) =
                    draft.body.workloads.iter_mut().find(|entry| entry.object() == *workload)
                {
                    (entry.result, entry.before, entry.after) = (
                        stage,
                        Some(before.clusters.clone()),
                        (stage == Stage::Failed || stage >= Stage::Rescheduled)
                            .then(|| binding.placement()),
                    );
                }
                stages.push((binding, stage, why));
            }
            let is_unasked = |(_, stage, _): &(_, Stage, _)| *stage == Stage::Requested;
            match &rebalancer {
                Some(silent)
                    if silent.status.is_none()
                        && is_late
                        && stages.iter().all(is_unasked)
                        && self.withdraw(silent, batch, draft)? =>
                {
                    return Ok(false);
                }
                None if batch.has_rebalancer && stages.iter().any(is_unasked) => {
                    return Err(format!(
                        "the rebalancer {} was deleted before it set every trigger",
                        batch.name
                    )
                    .into());
                }
                Some(done)
                    if done.finished().is_some() && is_late && stages.iter().any(is_unasked) =>
                {
                    return Err(format!(
                        "the rebalancer {} has finished, but not every binding has its trigger",
                        batch.name
                    )
                    .into());
                }
                _ => {}
            }
            let is_decided = stages.iter().all(|(_, stage, _)| {
                *stage == Stage::Failed || *stage >= goal.min(Stage::Rescheduled)
            });
            let has_failed = stages.iter().any(|(_, stage, _)| *stage == Stage::Failed);
            let is_over =
                is_decided && (has_failed || stages.iter().all(|(_, stage, _)| *stage >= goal));
            let mut is_tended = true;
            if let Some(rebalancer) = &rebalancer {
                finished = finished.or(rebalancer.finished().map(|_| Instant::now()));
                let is_due = is_decided || finished.is_some_and(|since| since.elapsed() > DELAY);
                is_tended = is_due && self.tend(rebalancer, batch.expiring.as_mut(), is_over)?;
                draft.body.rebalancers.retain(|standing| standing.name != batch.name);
                draft
                    .body
                    .rebalancers
                    .push(lifetime::standing(rebalancer, Some(self.source.server_time())));
            }
            if is_over && is_tended {
                draft.findings.extend(
                    stages
                        .iter()
                        .filter_map(|(binding, stage, why)| {
                            self.remark(binding, *stage, why, draft)
                        })
                        .collect_vec(),
                );
                return Ok(!has_failed);
            }
            if began.elapsed() > self.cli.input.patience() {
                let open = stages
                    .iter()
                    .filter(|(_, stage, _)| *stage != Stage::Failed && *stage < goal)
                    .map(|(binding, _, why)| format!("{} waits for {why}", binding.workload()))
                    .join("; ");
                return Err(format!(
                    "gave up after {}: {}",
                    duration::human(self.cli.input.patience()),
                    if open.is_empty() { "the rebalancer has not finished" } else { &open }
                )
                .into());
            }
            self.source.pause((began.elapsed() / 20).clamp(POLL, POLL * 8))?;
        }
    }

    fn remark(&self, binding: &Binding, stage: Stage, why: &str, draft: &Draft) -> Option<Finding> {
        let object = binding.workload();
        let planned = draft.body.workloads.iter().find(|workload| workload.object() == object)?;
        let is_foreseen = planned.predicted.is_none()
            || planned.predicted == planned.after
            || planned.after.as_ref().is_some_and(|after| planned.alternatives.contains(after));
        match stage {
            Stage::Failed => Some(status::failed(binding, why, &self.hints)),
            _ if stage < Stage::Rescheduled => None,
            _ if binding.pending_trigger().is_some() => {
                let message = format!(
                    "The scheduler's clock is behind the API server's, so until it catches up, every pass rebalances {object} again."
                );
                Some(Finding {
                    remedies: status::pending(&object, &self.hints).remedies,
                    ..Finding::new("clock-skew", Severity::Warning, object, message)
                })
            }
            _ if is_foreseen => None,
            _ => Some(Finding::new(
                "prediction-missed",
                Severity::Warning,
                object.clone(),
                format!(
                    "{object} was placed otherwise than predicted; an estimator, a plugin or a change in free room may be why."
                ),
            )),
        }
    }

    /// Deletes a rebalancer that no controller answers, unless one does so at this moment.
    fn withdraw(
        &self,
        rebalancer: &Rebalancer,
        batch: &mut Batch,
        draft: &mut Draft,
    ) -> Fallible<bool> {
        if !self.delete(rebalancer)? {
            return Ok(false);
        }
        let message = format!(
            "No controller answered the rebalancer {} within {}, so it was deleted and cannot fire later.",
            batch.name,
            duration::human(PATIENCE.unsigned_abs())
        );
        let mut finding =
            Finding::new("no-controller", Severity::Error, ObjectRef::to(rebalancer), message);
        finding.evidence.push("Check that karmada-controller-manager runs its workloadRebalancer controller, or do without it:".into());
        for workload in batch.started.keys() {
            finding = finding.with_command(
                format!("direct:{}/{}", workload.kind, workload.path()),
                "Set the trigger on the binding.",
                Risk::Disruptive,
                self.hints.on(&[], workload, &["--direct"]),
            );
            draft
                .body
                .workloads
                .iter_mut()
                .filter(|entry| entry.object() == *workload)
                .for_each(|entry| entry.result = Stage::Failed);
        }
        draft.findings.push(finding);
        draft.body.rebalancers.retain(|standing| standing.name != batch.name);
        (batch.has_rebalancer, batch.expiring) = (false, None);
        Ok(true)
    }

    /// Says what a batch that failed or was abandoned leaves behind.
    pub(super) fn leave(&self, batch: &Batch, draft: &mut Draft) {
        let snapshot = self.bindings(&batch.entries).ok();
        for (workload, (_, at)) in &batch.started {
            let binding = snapshot.as_ref().and_then(|snapshot| Binding::of(workload, snapshot));
            let has_trigger =
                binding.is_none_or(|binding| binding.spec.reschedule_triggered_at >= Some(*at));
            let entry = draft.body.workloads.iter_mut().find(|entry| entry.object() == *workload);
            match entry.filter(|entry| matches!(entry.result, Stage::Planned | Stage::Requested)) {
                Some(entry) if has_trigger => entry.result = Stage::Triggered,
                Some(entry) if batch.has_rebalancer => entry.result = Stage::Requested,
                _ => {}
            }
            let is_told = draft.findings.iter().any(|finding| {
                finding.object == *workload
                    && !finding.remedies.is_empty()
                    && finding.code != "trigger-pending"
            });
            let pending = status::pending(workload, &self.hints);
            let message = match binding {
                _ if is_told => continue,
                Some(binding) if binding.pending_trigger().is_some() => pending.message.clone(),
                Some(binding)
                    if !batch.has_rebalancer
                        || binding.spec.reschedule_triggered_at >= Some(*at) =>
                {
                    continue;
                }
                Some(_) => format!(
                    "The rebalancer {} is left, and triggers {workload} whenever its controller gets to it.",
                    batch.name
                ),
                None => format!("The trigger of {workload} may still be pending."),
            };
            draft.findings.retain(|finding| {
                !(finding.object == *workload && finding.code == "trigger-pending")
            });
            draft.findings.push(Finding { message, ..pending });
        }
    }
}
