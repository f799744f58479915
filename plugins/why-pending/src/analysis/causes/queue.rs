//! Pods and Jobs that are held back on purpose, by scheduling gates or by Kueue.

use unstuck_core::objects::{Condition, Meta};
use unstuck_core::{redact, words};
use unstuck_scheduler::objects::Pod;

use crate::analysis::Context;
use crate::kinds::QueuedWorkload;
use crate::report::{Code, Diagnosis, Verdict};

pub const QUEUE_LABEL: &str = "kueue.x-k8s.io/queue-name";

pub fn gated(pod: &Pod, context: &Context) -> Diagnosis {
    let gates = &pod.spec.scheduling_gates;
    let held = format!(
        "is held back by the scheduling {} {}",
        words::pluralize(gates.len(), "gate", "gates"),
        words::and(gates.iter().map(|gate| &gate.name))
    );
    let (code, cause) = match gates.iter().any(|gate| gate.name.starts_with("kueue.x-k8s.io/")) {
        true => (Code::Queued, format!("{held}: {}", admission(&pod.metadata, context))),
        false => (
            Code::SchedulingGated,
            format!(
                "{held}, which the controller that added {} must remove",
                words::pluralize(gates.len(), "it", "them")
            ),
        ),
    };
    Diagnosis { verdict: Verdict::Gated, code, cause, ..Diagnosis::default() }
}

/// What Kueue says about a pod or a Job.
pub fn admission<A: Default>(metadata: &Meta<A>, context: &Context) -> String {
    let queue = metadata
        .labels
        .get(QUEUE_LABEL)
        .map_or(String::new(), |queue| format!(" from queue {queue}"));
    context.inputs.require_kind::<QueuedWorkload>(
        Some(&metadata.namespace),
        "why Kueue holds something back is unknown",
    );
    let is_ours = |uid: &str| {
        !uid.is_empty()
            && (metadata.uid == uid || metadata.owners.iter().any(|owner| owner.uid == uid))
    };
    let workload =
        context.snapshot.in_namespace::<QueuedWorkload>(&metadata.namespace).find(|workload| {
            workload.metadata.labels.get("kueue.x-k8s.io/job-uid").is_some_and(|uid| is_ours(uid))
                || workload.metadata.owners.iter().any(|owner| is_ours(&owner.uid))
        });
    let open = workload.and_then(|workload| {
        let conditions = ["QuotaReserved", "Admitted"]
            .into_iter()
            .filter_map(|kind| Condition::find(&workload.status.conditions, kind));
        let unmet = conditions.into_iter().find(|condition| !condition.is_true())?;
        Some(format!(" (Workload {}: {})", workload.metadata.name, redact::text(&unmet.message)))
    });
    format!("Kueue has not released it{queue}{}", open.unwrap_or_default())
}
