//! Says what a batch that failed or was abandoned leaves behind.

use super::{Batch, failback};
use crate::analysis::status;
use crate::commands::Session;
use crate::kinds::Binding;
use crate::report::{Code, Draft, Finding, Stage};

impl Session<'_> {
    pub fn report_leftovers(&self, batch: &Batch, draft: &mut Draft) {
        let snapshot = self.bindings(&batch.entries).ok();
        for (workload, undo) in batch.pointed.iter().filter(|_| !batch.has_rebalancer) {
            let binding = snapshot.as_ref().and_then(|snapshot| Binding::find(workload, snapshot));
            let at = batch.started.get(workload).map(|(_, at)| *at);
            if at.is_none() || binding.is_none_or(|it| it.spec.reschedule_triggered_at < at) {
                draft.findings.push(failback::unfinished(workload, undo));
            }
        }
        for (workload, (_, at)) in &batch.started {
            let binding = snapshot.as_ref().and_then(|snapshot| Binding::find(workload, snapshot));
            let has_trigger =
                binding.is_none_or(|binding| binding.spec.reschedule_triggered_at >= Some(*at));
            let entry = draft.body.workloads.iter_mut().find(|entry| entry.object() == *workload);
            match entry.filter(|entry| matches!(entry.result, Stage::Planned | Stage::Requested)) {
                Some(entry) if has_trigger => entry.result = Stage::Triggered,
                Some(entry) if batch.has_rebalancer => entry.result = Stage::Requested,
                _ => {}
            }
            let is_reported = draft.findings.iter().any(|finding| {
                finding.object == *workload
                    && !finding.remedies.is_empty()
                    && finding.code != Code::TriggerPending
            });
            let pending = status::pending(workload, &self.kubectl);
            let message = match binding {
                _ if is_reported => continue,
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
                !(finding.object == *workload && finding.code == Code::TriggerPending)
            });
            draft.findings.push(Finding { message, ..pending });
        }
    }
}
