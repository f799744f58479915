//! Workloads that lack pods, and pods that a kubelet has turned away.

use std::sync::Arc;

use itertools::Itertools;
use unstuck_common::{
    objects::{Condition, Pod},
    redact,
    report::{Finding, ObjectRef, Severity},
};

use super::queue;
use crate::{
    analysis::{Case, Lookout, owners, verdict::observed::PATIENCE},
    kinds::{CronJob, Deployment, Event, Job, ReplicaSet, Workload},
};

/// How the API server words each refusal, and our code for it.
const REFUSALS: [(&str, &str); 13] = [
    ("exceeded quota", "quota-exceeded"),
    ("failed quota", "quota-exceeded"),
    ("insufficient quota", "quota-exceeded"),
    (" usage per ", "limit-range-violated"),
    ("limit to request ratio", "limit-range-violated"),
    ("violates PodSecurity", "admission-denied"),
    ("denied the request", "admission-denied"),
    ("denied request", "admission-denied"),
    ("failed calling webhook", "admission-denied"),
    ("no PriorityClass with name", "reference-missing"),
    ("RuntimeClass", "reference-missing"),
    ("error looking up service account", "reference-missing"),
    ("serviceaccount", "reference-missing"),
];

pub fn workloads(workloads: &[Workload], lookout: &Lookout) -> Vec<Case> {
    let cases = workloads.iter().filter_map(|workload| {
        let (code, severity, cause) = why(workload, lookout)?;
        let top = owners::above(workload.metadata, lookout)
            .pop()
            .filter(Workload::is::<Deployment>)
            .unwrap_or(*workload);
        let mut case = Case::new(Finding::new(
            code,
            severity,
            top.reference(),
            format!("{} {}.", top.reference(), cause.trim_end_matches('.')),
        ));
        case.follow_to_git(&top, lookout);
        Some(case)
    });
    // A Deployment repeats the condition of its ReplicaSet.
    cases.unique_by(|case| case.finding.object.clone()).collect()
}

fn why(workload: &Workload, lookout: &Lookout) -> Option<(&'static str, Severity, String)> {
    let (metadata, conditions) = (workload.metadata, &workload.status.conditions);
    let holds =
        |kind: &str| Condition::find(conditions, kind).filter(|condition| condition.is_true());
    let is_over = ["Complete", "Failed", "SuccessCriteriaMet", "FailureTarget"]
        .iter()
        .any(|kind| holds(kind).is_some());
    if is_over || metadata.is_terminating() || workload.is::<CronJob>() || workload.desired() == 0 {
        return None;
    }
    if workload.spec.suspend {
        return metadata.labels.get(queue::QUEUE_LABEL).map(|_| {
            (
                "queued",
                Severity::Warning,
                format!("has no pod: {}", queue::admission(metadata, lookout)),
            )
        });
    }
    if let Some(failure) =
        holds("ReplicaFailure").filter(|failure| failure.reason != "FailedDelete")
    {
        return Some(refused(&redact::text(&failure.message)));
    }
    let lacks = |existing: usize| existing < workload.desired();
    if !lacks(workload.existing()) || !lacks(owners::pods_of(workload, lookout).len()) {
        return None;
    }
    lookout.sees::<Event>(Some(&metadata.namespace), "what other components reported is unknown");
    let events = lookout.events(&workload.handle());
    let newest = |reason: &str| events.iter().find(|event| event.reason == reason);
    if let Some(failure) = newest("FailedCreate").filter(|failure| {
        newest("SuccessfulCreate").is_none_or(|success| success.last_seen() <= failure.last_seen())
    }) {
        return Some(refused(&failure.message));
    }
    let age = lookout.snapshot.clock?.since(metadata.created?).as_secs();
    let is_silent = workload.existing() == 0
        && age > PATIENCE
        && !workload.spec.paused
        && !workload.is::<Job>()
        && !workload.is::<ReplicaSet>();
    (is_silent && owners::pods_of(workload, lookout).is_empty()).then(|| {
        (
            "pods-not-created",
            Severity::Warning,
            "has no pod, and nothing in sight says why; check that the controller manager runs"
                .into(),
        )
    })
}

fn refused(message: &str) -> (&'static str, Severity, String) {
    let code = REFUSALS
        .iter()
        .find(|(words, _)| message.contains(words))
        .map_or("pods-not-created", |(_, code)| code);
    // What comes before this names a pod that never existed.
    let said = message.split_once(" is forbidden: ").map_or(message, |(_, why)| why);
    (
        code,
        Severity::Error,
        format!("cannot create its pods: {}", said.trim_start_matches("Error creating: ")),
    )
}

/// Whether a kubelet refused to admit the pod, which fails it without ever starting it.
pub fn is_rejected(pod: &Pod) -> bool {
    pod.failure.as_deref().is_some_and(|(reason, message)| {
        reason.starts_with("OutOf")
            || message.starts_with("Pod was rejected")
            || matches!(
                reason.as_str(),
                "UnexpectedAdmissionError"
                    | "TopologyAffinityError"
                    | "SMTAlignmentError"
                    | "NodeAffinity"
                    | "NodePorts"
            )
    })
}

/// A controller replaces a rejected pod, which then is only a trace of trouble on that node.
pub fn rejected(pods: &[Arc<Pod>], are_named: bool) -> Vec<Case> {
    let key = |pod: &&Arc<Pod>| {
        (
            pod.namespace().clone(),
            pod.metadata.controller().map(|owner| owner.name.clone()),
            pod.failure.as_ref().map(|failure| failure.0.clone()),
        )
    };
    let groups = pods.iter().sorted_by_key(key).chunk_by(key);
    let cases = groups.into_iter().filter_map(|(_, mut group)| {
        let pod = group.next()?;
        let (reason, message) = pod.failure.as_deref()?;
        let severity = if are_named || pod.metadata.controller().is_none() {
            Severity::Error
        } else {
            Severity::Warning
        };
        let sentence = format!(
            "{pod} was rejected by the kubelet of {} ({reason}): {}.",
            pod.node,
            redact::text(message).trim_end_matches('.')
        );
        let affects = group.map(|pod| ObjectRef::to(pod.as_ref())).collect();
        Some(Case::new(Finding {
            affects,
            ..Finding::new("kubelet-rejected", severity, ObjectRef::to(pod.as_ref()), sentence)
        }))
    });
    cases.collect()
}
