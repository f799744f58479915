//! Decides which of all that is known about a pod is its cause, and how grave that is.

use std::collections::HashMap;
use std::sync::Arc;

use unstuck_core::report::{Severity, Unchecked};
use unstuck_scheduler::objects::Pod;

use crate::analysis::causes::{placeholders, scheduler, volumes};
use crate::analysis::context::Context;
use crate::analysis::observed;
use crate::analysis::scale_up::Outlook;
use crate::analysis::simulation::{Key, key};
use crate::report::{Code, Diagnosis, PodEntry, RootCause, ScaleUpAnswer, Verdict};

pub struct Judgement<'p> {
    pub pod: &'p Arc<Pod>,
    pub entry: &'p PodEntry,
    pub outlook: Option<Arc<Outlook>>,
    pub code: Code,
    pub severity: Severity,
    /// Follows the pod's name.
    pub clause: String,
    pub root: Option<Arc<RootCause>>,
}

pub fn of_all<'p>(
    pods: impl Iterator<Item = (&'p Arc<Pod>, &'p PodEntry)>,
    outlooks: &HashMap<Key, Arc<Outlook>>,
    context: &Context,
) -> Vec<Judgement<'p>> {
    let mut schedulers = HashMap::new();
    let each = pods.map(|(pod, entry)| {
        let outlook = outlooks.get(&key(pod));
        let down = is_unattended(pod, entry).then(|| {
            schedulers
                .entry(&pod.spec.scheduler_name)
                .or_insert_with(|| scheduler::down(pod, context).map(Arc::new))
                .clone()
        });
        let root = down
            .flatten()
            .or_else(|| root_cause(pod, &entry.diagnosis, outlook.map(AsRef::as_ref)));
        let (code, severity, clause) = match &root {
            Some(root) => by_root(root, entry),
            None => by_verdict(pod, entry, context),
        };
        Judgement { pod, entry, outlook: outlook.cloned(), code, severity, clause, root }
    });
    each.collect()
}

/// Whether its scheduler should have acted on it by now.
fn is_unattended(pod: &Pod, entry: &PodEntry) -> bool {
    let has_place = matches!(entry.diagnosis.verdict, Verdict::Fits | Verdict::Preempts);
    pod.awaits_scheduler()
        && !matches!(entry.diagnosis.code, Code::AwaitingDevice | Code::DeviceClaimMissing)
        && (!observed::is_refused(pod) || has_place)
        && entry.age_seconds.is_some_and(|age| age > observed::GRACE_SECONDS)
}

fn root_cause(
    pod: &Pod,
    diagnosis: &Diagnosis,
    outlook: Option<&Outlook>,
) -> Option<Arc<RootCause>> {
    if diagnosis.stuck && pod.awaits_scheduler() && placeholders::is_placeholder(pod) {
        let clause = "is a placeholder for overprovisioning, and is meant to wait";
        return Some(Arc::new(
            RootCause::new(Code::PlaceholderWaiting, "placeholders wait for room")
                .with_clause(clause),
        ));
    }
    let of_autoscaler = outlook.filter(|outlook| match (outlook.entry.answer, diagnosis.code) {
        // A gang has been weighed against the nodes that are coming, and no node helps one that is held.
        (
            _,
            Code::GangDoesNotFit
            | Code::GangIncomplete
            | Code::PodGroupMissing
            | Code::Queued
            | Code::QueueFull
            | Code::QueueInactive
            | Code::QueueMissing
            | Code::QueueTooSmall
            | Code::NodeComing,
        ) => false,
        (ScaleUpAnswer::Coming, _) => true,
        (_, Code::PodAffinity) if diagnosis.root.is_some() => false,
        // A wrong unit is no reason to buy a machine, and a new node would have the same agents.
        (
            _,
            Code::UnitSlip
            | Code::StartupTaint
            | Code::NetworkNotReady
            | Code::DevicePluginUnavailable,
        ) => false,
        (
            ScaleUpAnswer::Never | ScaleUpAnswer::Unknown,
            Code::NodeDown | Code::DeviceResourceRenamed,
        ) => false,
        _ => true,
    });
    of_autoscaler
        .and_then(|outlook| outlook.cause.clone())
        .map(Arc::new)
        .or_else(|| diagnosis.root.clone())
}

fn by_root(root: &RootCause, entry: &PodEntry) -> (Code, Severity, String) {
    let (severity, lead) = match root.code {
        Code::NodeComing => (Severity::Info, "has a node coming: "),
        Code::PlaceholderWaiting => (Severity::Info, ""),
        Code::SlowStart => (Severity::Warning, ""),
        Code::SchedulerDown => (Severity::Error, "is not being scheduled: "),
        Code::ScaleUpNotStarted => (Severity::Error, "is unschedulable: "),
        Code::NoPoolFits => {
            (Severity::Error, "is unschedulable, and no pool would add a node for it: ")
        }
        _ if entry.diagnosis.root.as_deref() == Some(root) => {
            return (root.code, root.severity(), entry.diagnosis.cause.clone());
        }
        _ => (Severity::Error, "is unschedulable, and no node is coming: "),
    };
    (root.code, severity, format!("{lead}{}", root.clause))
}

/// The code, severity and clause for a pod. One that fits can be stuck all the same.
fn by_verdict(pod: &Pod, entry: &PodEntry, context: &Context) -> (Code, Severity, String) {
    let Diagnosis { verdict, code, cause, stuck, .. } = entry.diagnosis.as_ref();
    let has_place = matches!(verdict, Verdict::Fits | Verdict::Preempts);

    if has_place && let Some((code, cause)) = volumes::provisioning(pod, context) {
        // The scheduler writes nothing on the pod until its wait for the volume has timed out.
        let has_timed_out =
            observed::message(pod).is_some_and(|said| said.contains("binding volumes"));
        let severity = match entry.age_seconds {
            _ if has_timed_out => Severity::Error,
            Some(age) if age > observed::GRACE_SECONDS => Severity::Warning,
            _ => Severity::Info,
        };
        return (code, severity, cause);
    }
    if has_place && let Some(foreign) = observed::unmodelled(pod) {
        context.inputs.add_gap(Unchecked {
            what: "Scheduler plugins".into(),
            reason: format!("the rule behind {foreign} is not modelled"),
        });
        return (
            Code::SchedulerDisagrees,
            Severity::Error,
            format!(
                "passes every rule that is modelled, but the scheduler refuses it with {foreign}"
            ),
        );
    }
    if has_place
        && context.snapshot.pods_are_presumed
        && observed::is_refused(pod)
        && entry.difference.is_some()
    {
        let reason = "nothing shows that the dump has them all, and the scheduler found less room; \
                  --assume-complete says that it does";
        context.inputs.add_gap(Unchecked { what: "Pods".into(), reason: reason.into() });
    }
    let severity = match verdict {
        _ if *stuck => Severity::Error,
        Verdict::Fits if entry.difference.is_some() => Severity::Warning,
        Verdict::Fits
            if *code == Code::AwaitingDevice
                && entry.age_seconds.is_some_and(|age| age > observed::GRACE_SECONDS) =>
        {
            Severity::Warning
        }
        Verdict::Starting if *code == Code::SlowStart => Severity::Warning,
        Verdict::Fits | Verdict::Starting => Severity::Info,
        _ => Severity::Warning,
    };
    (*code, severity, cause.clone())
}
