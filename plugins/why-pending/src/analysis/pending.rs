//! The usual question: why are these pods Pending, and why do these workloads lack pods?

use std::{collections::HashMap, sync::Arc};

use itertools::Itertools;
use unstuck_common::{
    objects::Pod,
    report::{ObjectRef, Severity, Unchecked},
    snapshot::Needs,
};

use super::{
    Answer, Case, Lookout, model, owners,
    roots::{absent, autoscaler, requests, volumes},
    subjects::Subjects,
    verdict::{self, observed},
};
use crate::{
    query::Query,
    report::{Diagnosis, PodEntry, Verdict},
    scheduler::{Cluster, Release},
};

pub(super) fn answer(query: &Query, lookout: &Lookout) -> Result<Answer, Needs> {
    let Subjects { pods, rejected, workloads, notes, mut failures, all_clear } =
        Subjects::find(query, lookout)?;
    let is_modelled = pods.iter().any(|pod| pod.awaits_scheduler());
    // Asking early lets all of it be fetched at once.
    for pod in pods.iter().unique_by(|pod| verdict::class(pod)) {
        if pod.awaits_scheduler() {
            lookout.survey(pod);
        }
        owners::above(&pod.metadata, lookout);
    }
    lookout.wait()?;

    let cluster = if is_modelled {
        model(query, lookout)
    } else {
        Cluster::new(lookout.snapshot, Release::NEWEST)
    };
    let entries = entries(&pods, &cluster, lookout, query.every_node);
    let unknown = pods.iter().zip(&entries).filter(|(_, entry)| {
        entry.diagnosis.verdict == Verdict::Unknown && !query.targets.is_empty()
    });
    failures.extend(unknown.map(|(pod, entry)| format!("{pod} {}", entry.diagnosis.cause)));

    let mut cases = grouped(pods.iter().zip(&entries), lookout);
    for case in cases.iter_mut().filter(|case| case.finding.severity == Severity::Error) {
        case.follow_pods_to_git(lookout);
    }
    cases.extend(absent::workloads(&workloads, lookout));
    cases.extend(absent::rejected(&rejected, !query.targets.is_empty()));
    cases.extend(slips(&cases));
    // A workload that cannot create its pods has none Pending, but that is no news.
    let notes = notes
        .into_iter()
        .filter(|note| cases.iter().all(|case| case.finding.object != note.finding.object))
        .collect_vec();
    cases.extend(notes);
    Ok(Answer {
        pods: entries,
        cases,
        failures,
        all_clear,
        release: is_modelled.then_some(cluster.release),
    })
}

fn entries(
    pods: &[Arc<Pod>],
    cluster: &Cluster,
    lookout: &Lookout,
    every_node: bool,
) -> Vec<PodEntry> {
    let mut classes = HashMap::new();
    let entries = pods.iter().map(|pod| {
        let diagnosis = classes
            .entry(verdict::class(pod))
            .or_insert_with(|| Arc::new(verdict::of(pod, cluster, lookout, every_node)));
        let age =
            lookout.snapshot.clock.zip(pod.metadata.created).map(|(clock, at)| clock.since(at));
        PodEntry {
            observed_message: observed::message(pod),
            difference: observed::difference(pod, diagnosis, cluster),
            age_seconds: age.map(|age| age.as_secs()),
            ..PodEntry::new(pod, diagnosis)
        }
    });
    entries.collect()
}

/// Gathers pods that share a cause into one case.
fn grouped<'p>(
    pods: impl Iterator<Item = (&'p Arc<Pod>, &'p PodEntry)>,
    lookout: &Lookout,
) -> Vec<Case> {
    let (mut cases, mut groups) = (Vec::new(), HashMap::new());
    for (pod, entry) in pods {
        let (code, severity, cause) = judge(pod, entry, lookout);
        let controller = pod.metadata.controller().map(|owner| (&owner.kind, &owner.name));
        // The evidence about a bound pod is its own, and does not set it apart from its siblings.
        let diagnosis = (!pod.is_bound()).then_some(&entry.diagnosis);
        let group = (pod.namespace(), controller, diagnosis, code, severity, cause.clone());
        let index = *groups.entry(group).or_insert(cases.len());
        if index == cases.len() {
            let place = if pod.is_bound() { format!(" on {}", pod.node) } else { String::new() };
            let message = format!("{pod}{place} {}.", cause.trim_end_matches('.'));
            let mut case = Case::about(ObjectRef::to(pod.as_ref()), code, severity, message)
                .explained_by(&entry.diagnosis);
            case.detail.difference.clone_from(&entry.difference);
            if pod.awaits_scheduler() && severity == Severity::Error {
                case.detail.facts.extend(autoscaler::said(pod, lookout));
            }
            cases.push(case);
        }
        cases[index].hold(pod);
    }
    cases
}

/// The code, severity and clause for a pod. One that fits can be stuck all the same.
fn judge(pod: &Pod, entry: &PodEntry, lookout: &Lookout) -> (&'static str, Severity, String) {
    let Diagnosis { verdict, code, cause, stuck, .. } = entry.diagnosis.as_ref();
    let has_place = matches!(verdict, Verdict::Fits | Verdict::Preempts);
    if has_place && let Some((code, cause)) = volumes::provisioning_failure(pod, lookout) {
        return (code, Severity::Error, format!("has room, but {cause}"));
    }
    if has_place && let Some(foreign) = observed::unmodelled(pod) {
        lookout.note(Unchecked {
            what: "Scheduler plugins".into(),
            reason: format!("the rule behind {foreign} is not modelled"),
        });
        return (
            "scheduler-disagrees",
            Severity::Error,
            format!(
                "passes every rule that is modelled, but the scheduler refuses it with {foreign}"
            ),
        );
    }
    let severity = match verdict {
        _ if *stuck => Severity::Error,
        Verdict::Fits if entry.difference.is_some() => Severity::Warning,
        Verdict::Starting if *code == "slow-start" => Severity::Warning,
        Verdict::Fits | Verdict::Starting => Severity::Info,
        _ => Severity::Warning,
    };
    (code, severity, cause.clone())
}

/// A slip that does not stop a pod from being scheduled stops it right afterwards.
pub(super) fn slips(cases: &[Case]) -> Vec<Case> {
    let slips = cases.iter().filter(|case| case.finding.code != "unit-slip").filter_map(|case| {
        let (object, slip) =
            (&case.finding.object, requests::tiny_memory(&case.pods.first()?.spec)?);
        Some(Case::about(
            object.clone(),
            "unit-slip",
            Severity::Warning,
            format!("In {}, {slip}.", object.path()),
        ))
    });
    slips.collect()
}
