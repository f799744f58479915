//! From a snapshot to a report, without I/O.

mod cause;
mod diagnosis;
mod figures;
mod findings;
mod funnel;
mod nearest;
mod observed;
mod phrases;
mod preemption;
mod sight;
mod starting;
mod subjects;

use std::{collections::HashMap, sync::Arc};

use itertools::Itertools;
use unstuck_common::{
    objects::{Node, Pod, Volume},
    report::Unchecked,
    snapshot::{Request, Snapshot},
};

use self::{sight::Lookout, subjects::Subjects};
use crate::{
    query::Query,
    report::{Body, PodEntry, Report, Verdict},
    scheduler::{Cluster, Release},
};

pub struct Analysis {
    pub report: Report,
    /// The parts of the question that have no answer.
    pub failures: Vec<String>,
}

/// The lists that an answer needs, as far as the snapshot shows so far.
pub fn needs(snapshot: &Snapshot, query: &Query) -> Vec<Request> {
    let mut lookout = Lookout::new(snapshot);
    for pod in Subjects::find(query, &mut lookout).pods.iter().filter(|pod| awaits_scheduler(pod)) {
        lookout.survey(pod);
    }
    lookout.into_requests()
}

pub fn analyse(snapshot: &Snapshot, query: &Query) -> Analysis {
    let mut lookout = Lookout::new(snapshot);
    let Subjects { pods, notes, mut failures, mut unchecked, all_clear } =
        Subjects::find(query, &mut lookout);
    let (release, doubt) = release(snapshot, query, &pods);
    let cluster = Cluster::new(snapshot, release);
    let modelled = pods.iter().any(|pod| awaits_scheduler(pod));
    unchecked.extend(doubt.filter(|_| modelled));

    let mut classes = HashMap::new();
    let mut entries = Vec::new();
    for pod in &pods {
        let (diagnosis, gaps) = classes.entry(class(pod)).or_insert_with(|| {
            let (diagnosis, gaps) = diagnosis::of(pod, &cluster, &mut lookout, query.every_node);
            (Arc::new(diagnosis), gaps)
        });
        if diagnosis.verdict == Verdict::Unknown && !query.targets.is_empty() {
            failures.push(format!("{pod} {}", diagnosis.cause));
        }
        entries.push(PodEntry {
            namespace: pod.namespace().clone(),
            name: pod.name().clone(),
            observed_message: observed::message(pod),
            difference: observed::difference(pod, diagnosis, &cluster, !gaps.is_empty()),
            age_seconds: snapshot
                .clock
                .zip(pod.metadata.created)
                .map(|(clock, at)| clock.since(at).as_secs()),
            diagnosis: diagnosis.clone(),
        });
    }
    unchecked.extend(classes.into_values().flat_map(|(_, gaps)| gaps));

    let findings = findings::of(&pods, &entries).into_iter().chain(notes).collect_vec();
    let body = Body {
        scheduler_version: modelled.then(|| release.to_string()),
        ages_are_lower_bounds: snapshot.clock.is_some_and(|clock| !clock.exact),
        pods: entries,
        all_clear: if failures.is_empty() { all_clear } else { String::new() },
    };
    Analysis { report: Report::new(body, findings, unchecked), failures }
}

/// Whether the scheduler has a decision to make about the pod.
fn awaits_scheduler(pod: &Pod) -> bool {
    !pod.is_bound() && !pod.metadata.is_terminating() && pod.spec.scheduling_gates.is_empty()
}

/// Pods with equal classes get the same diagnosis, so it is computed once.
fn class(pod: &Pod) -> impl Eq + std::hash::Hash + use<'_> {
    let has_own_claim =
        pod.spec.volumes.iter().any(|volume| matches!(volume, Volume::Ephemeral(_)));
    let unique = !awaits_scheduler(pod) || has_own_claim || !pod.nominated_node.is_empty();
    let refused = observed::is_refused(pod);
    (pod.namespace(), &pod.metadata.labels, &pod.spec, refused, unique.then(|| pod.name()))
}

/// The release to imitate, and what to say if it may not be the cluster's.
fn release(snapshot: &Snapshot, query: &Query, pods: &[Arc<Pod>]) -> (Release, Option<Unchecked>) {
    // A kubelet is never newer than the control plane, so the newest is the best guess.
    let of_nodes = || {
        snapshot.all::<Node>().filter_map(|node| node.kubelet_version.parse::<Release>().ok()).max()
    };
    let stated =
        query.release.or_else(|| snapshot.server_version.as_ref()?.parse().ok()).or_else(of_nodes);
    let release = stated.map_or(Release::NEWEST, Release::nearest_known);
    let reason = match stated {
        Some(stated) if stated == release => None,
        Some(stated) => Some(format!("{stated} is not modelled, so {release} was imitated")),
        None if snapshot.all::<Node>().next().is_none() => None,
        None => {
            Some(format!("nothing states it, so {release} was imitated; set --scheduler-version"))
        }
    };
    let messages = pods.iter().filter_map(|pod| Some(pod.refusal.as_ref()?.message.as_str()));
    (
        release.worded_like(messages),
        reason.map(|reason| Unchecked { what: "Scheduler release".into(), reason }),
    )
}

#[cfg(test)]
mod tests;
