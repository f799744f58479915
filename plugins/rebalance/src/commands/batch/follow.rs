//! Follows the bindings of a batch until the scheduler has acted.

use std::time::{Duration, Instant};

use itertools::Itertools;
use unstuck_cli::output::ProgressLines;
use unstuck_core::duration;
use unstuck_core::objects::ObjectRef;
use unstuck_core::report::{Risk, Severity};

use super::{Batch, binding};
use crate::analysis::fleet::Fleet;
use crate::analysis::status::{self, CONTROLLER_TIMEOUT};
use crate::analysis::{command_for, lifetime, progress};
use crate::cli::Wait;
use crate::commands::{Fallible, POLL, Session};
use crate::kinds::{Before, Binding, WorkloadRebalancer};
use crate::report::{Code, Draft, Finding, Stage};

/// How long the edit that arms the TTL waits for the outcome, so that one patch can record both.
const DELAY: Duration = Duration::from_secs(1);

impl Session<'_> {
    /// Says whether every workload got as far as it had to.
    pub fn follow(&self, batch: &mut Batch, draft: &mut Draft) -> Fallible<bool> {
        let progress_lines = ProgressLines::default();
        let began = Instant::now();
        let mut finished = None;
        let lines = batch
            .started
            .keys()
            .map(|workload| progress_lines.line(&format!("{workload}:")))
            .collect_vec();
        let goal = match batch.until {
            Wait::None => Stage::Triggered,
            Wait::Scheduled => Stage::Rescheduled,
            Wait::Healthy => Stage::Healthy,
        };
        loop {
            let rebalancer =
                if batch.has_rebalancer { self.rebalancer(&batch.name)? } else { None };
            let snapshot = self.bindings(&batch.entries)?;
            let is_late = began.elapsed() > CONTROLLER_TIMEOUT.unsigned_abs();
            // Only what a member is said to have applied needs a look at whether it is cut off.
            let has_applied = Binding::all(&snapshot).any(|it| {
                it.is_observed() && it.status.aggregated_status.iter().any(|it| it.applied)
            });
            let members = if has_applied { self.members()? } else { snapshot.fork() };
            let fleet = Fleet::new(&members, None);
            let mut stages = Vec::new();
            for ((workload, (before, at)), line) in batch.started.iter().zip(&lines) {
                let binding = binding(workload, &snapshot)?;
                // An old failure looks like a new one, so it counts once the scheduler has had its time.
                let (stage, why) = progress::stage(
                    binding,
                    &Before { had_failed: before.had_failed && !is_late, ..before.clone() },
                    *at,
                    &fleet,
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
                    entry.result = stage;
                    entry.before = Some(before.clusters.clone());
                    entry.after = (stage == Stage::Failed || stage >= Stage::Rescheduled)
                        .then(|| binding.placement());
                }
                stages.push((binding, stage, why));
            }
            let is_untriggered = |(_, stage, _): &(_, Stage, _)| *stage == Stage::Requested;
            match &rebalancer {
                Some(silent)
                    if silent.status.is_none()
                        && is_late
                        && stages.iter().all(is_untriggered)
                        && self.delete_unanswered(silent, batch, draft)? =>
                {
                    return Ok(false);
                }
                None if batch.has_rebalancer && stages.iter().any(is_untriggered) => {
                    return Err(format!(
                        "the rebalancer {} was deleted before it set every trigger; run the command again",
                        batch.name
                    )
                    .into());
                }
                Some(done)
                    if done.finished().is_some()
                        && is_late
                        && stages.iter().any(is_untriggered) =>
                {
                    return Err(format!(
                        "the rebalancer {} has finished, but not every binding has its trigger; `kubectl rebalance status` shows why",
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
            let mut is_updated = true;
            if let Some(rebalancer) = &rebalancer {
                finished = finished.or(rebalancer.finished().map(|_| Instant::now()));
                let is_due = is_decided || finished.is_some_and(|since| since.elapsed() > DELAY);
                is_updated = is_due
                    && self.update_ttl_and_note(rebalancer, batch.managed.as_mut(), is_over)?;
                draft.body.rebalancers.retain(|status| status.name != batch.name);
                draft
                    .body
                    .rebalancers
                    .push(lifetime::status(rebalancer, Some(self.source.server_time())));
            }
            if is_over && is_updated {
                draft.findings.extend(
                    stages
                        .iter()
                        .filter_map(|(binding, stage, why)| {
                            self.result_finding(binding, *stage, why, draft)
                        })
                        .collect_vec(),
                );
                return Ok(!has_failed);
            }
            if began.elapsed() > self.cli.input.wait_timeout() {
                let open = stages
                    .iter()
                    .filter(|(_, stage, _)| *stage != Stage::Failed && *stage < goal)
                    .map(|(binding, _, why)| format!("{} waits for {why}", binding.workload()))
                    .join("; ");
                return Err(format!(
                    "gave up after {}: {}; `kubectl rebalance status --watch` follows it from here",
                    duration::human(self.cli.input.wait_timeout()),
                    if open.is_empty() { "the rebalancer has not finished" } else { &open }
                )
                .into());
            }
            self.source.pause((began.elapsed() / 20).clamp(POLL, POLL * 8))?;
        }
    }

    fn result_finding(
        &self,
        binding: &Binding,
        stage: Stage,
        why: &str,
        draft: &Draft,
    ) -> Option<Finding> {
        let object = binding.workload();
        let planned = draft.body.workloads.iter().find(|workload| workload.object() == object)?;
        let is_foreseen = planned.predicted.is_none()
            || planned.predicted == planned.after
            || planned.after.as_ref().is_some_and(|after| planned.alternatives.contains(after));
        match stage {
            Stage::Failed => Some(status::failed(binding, why, &self.kubectl)),
            _ if stage < Stage::Rescheduled => None,
            _ if binding.pending_trigger().is_some() => {
                let message = format!(
                    "The scheduler's clock is behind the API server's, so until it catches up, every pass rebalances {object} again."
                );
                Some(Finding {
                    remedies: status::pending(&object, &self.kubectl).remedies,
                    ..Finding::new(Code::ClockSkew, Severity::Warning, object, message)
                })
            }
            _ if is_foreseen => None,
            _ => Some(Finding::new(
                Code::PredictionMissed,
                Severity::Warning,
                object.clone(),
                format!(
                    "{object} was placed otherwise than predicted; an estimator, a plugin or a change in free room may be why."
                ),
            )),
        }
    }

    /// Deletes a rebalancer that no controller answers, unless one does so at this moment.
    fn delete_unanswered(
        &self,
        rebalancer: &WorkloadRebalancer,
        batch: &mut Batch,
        draft: &mut Draft,
    ) -> Fallible<bool> {
        if !self.delete(rebalancer)? {
            return Ok(false);
        }
        let message = format!(
            "No controller answered the rebalancer {} within {}, so it was deleted and cannot fire later.",
            batch.name,
            duration::human(CONTROLLER_TIMEOUT.unsigned_abs())
        );
        let mut finding =
            Finding::new(Code::NoController, Severity::Error, ObjectRef::to(rebalancer), message);
        finding.evidence.push(
            "Check that karmada-controller-manager runs its workloadRebalancer controller.".into(),
        );
        for workload in batch.started.keys() {
            finding = finding.with_command(
                format!("direct:{}/{}", workload.kind, workload.path()),
                "Do without a rebalancer, and set the trigger on the binding.",
                Risk::Disruptive,
                command_for(&self.kubectl, "rebalance", workload, &["--direct"]),
            );
            draft
                .body
                .workloads
                .iter_mut()
                .filter(|entry| entry.object() == *workload)
                .for_each(|entry| entry.result = Stage::Failed);
        }
        draft.findings.push(finding);
        draft.body.rebalancers.retain(|status| status.name != batch.name);
        batch.has_rebalancer = false;
        batch.managed = None;
        Ok(true)
    }
}
