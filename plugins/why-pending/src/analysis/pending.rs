//! The usual question: why are these pods Pending, and why do these workloads lack pods?

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use itertools::Itertools;
use rayon::prelude::*;
use unstuck_core::{
    objects::ObjectRef,
    report::{Severity, Unchecked},
    snapshot::Needs,
};
use unstuck_scheduler::{Cluster, Release, objects::Pod};

use super::{
    Answer, Case, Lookout,
    deadlock::{self, Deadlock, Found, addresses::Address},
    equivalence, gitops, missing_pods, model, observed, owners,
    remedy::{self, Home, Situation},
    roots::{autoscaler, requests, volumes},
    sight,
    simulation::{self, Key, key},
    subjects::Subjects,
    verdict,
};
use crate::{
    kinds::{Controller, owned_by},
    query::Query,
    report::{Code, Diagnosis, PodEntry, Verdict},
};

pub(super) fn answer(query: &Query, lookout: &Lookout) -> Result<Answer, Needs> {
    let Subjects { pods, rejected, workloads, notes, mut failures, all_clear } =
        Subjects::find(query, lookout)?;
    let is_modelled = pods.iter().any(|pod| pod.awaits_scheduler());
    // Asking early lets all of it be fetched at once.
    for pod in pods.iter().unique_by(|pod| equivalence::class(pod)) {
        if pod.awaits_scheduler() {
            sight::survey(pod, lookout);
        }
        if pod.awaits_scheduler() || observed::is_refused(pod) {
            remedy::prepare(pod, lookout);
            lookout.prefetch(|scout| {
                autoscaler::said(pod, scout);
                owners::top(pod, scout).map(|workload| gitops::blocked(&workload, scout));
            });
        }
        owners::above(&pod.metadata, lookout);
    }
    if is_modelled {
        lookout.prefetch(|scout| {
            let waiting = simulation::waiting(scout.snapshot);
            Address::of(&waiting, scout);
            for pod in waiting.iter().filter(|pod| owned_by(pod, Controller::only_scales)) {
                owners::top(pod, scout);
            }
        });
    }
    lookout.inputs.require_fetched()?;

    let cluster = if is_modelled {
        model(query, lookout)
    } else {
        Cluster::new(lookout.snapshot, Release::NEWEST.features())
    };
    let entries = entries(&pods, &cluster, lookout, query.every_node);
    let unknown = pods.iter().zip(&entries).filter(|(_, entry)| {
        entry.diagnosis.verdict == Verdict::Unknown && !query.targets.is_empty()
    });
    failures.extend(unknown.map(|(pod, entry)| format!("{pod} {}", entry.diagnosis.cause)));

    let is_held = |entry: &PodEntry| {
        entry.diagnosis.verdict == Verdict::Unschedulable
            || entry.diagnosis.code == Code::MultiAttach
    };
    let held = pods
        .iter()
        .zip(&entries)
        .filter(|(_, entry)| is_held(entry))
        .map(|(pod, _)| pod.clone())
        .collect_vec();
    let Found { deadlocks, mut near_misses } = deadlock::find(&held, &cluster, lookout);
    let entry_of: HashMap<_, _> = pods.iter().map(|pod| key(pod)).zip(&entries).collect();
    let mut cases = deadlocks
        .into_iter()
        .filter_map(|deadlock| deadlocked(deadlock, &entry_of, lookout))
        .collect_vec();
    let told: HashSet<_> = cases.iter().flat_map(|case| &case.pods).map(|pod| key(pod)).collect();
    let others =
        grouped(pods.iter().zip(&entries).filter(|(pod, _)| !told.contains(&key(pod))), lookout);
    cases.extend(others);
    let emptying = deadlock::with_terminating_pods(&cluster);
    for case in &mut cases {
        let may_pass = !emptying.is_empty()
            && case
                .finding
                .detail
                .diagnosis
                .as_deref()
                .is_some_and(|diagnosis| diagnosis.needs_remedy() && diagnosis.clear_sight);
        let passing = || {
            deadlock::passing(case.pods.first().filter(|_| may_pass)?, &emptying, &cluster, lookout)
        };
        let outlook = near_misses.remove(&case.finding.object).or_else(passing);
        case.finding.detail.facts.extend(outlook);
    }
    for case in cases.iter_mut().filter(|case| case.finding.severity == Severity::Error) {
        case.follow_pods_to_git(lookout);
    }
    let absent = missing_pods::workloads(&workloads, lookout);
    lookout.inputs.require_fetched()?;
    add_remedies(&mut cases, &cluster, query, lookout);
    cases.extend(absent);
    cases.extend(missing_pods::rejected(&rejected, !query.targets.is_empty()));
    cases.extend(slips(&cases));
    // A workload that cannot create its pods has none Pending, but that is no news.
    let notes = notes
        .into_iter()
        .filter(|note| cases.iter().all(|case| case.finding.object != note.finding.object))
        .collect_vec();
    cases.extend(notes);
    Ok(Answer { pods: entries, cases, failures, all_clear, ..Answer::default() })
}

fn add_remedies<'s>(
    cases: &mut [Case],
    cluster: &Cluster<'s>,
    query: &Query,
    lookout: &Lookout<'s>,
) {
    let mut curable = Vec::new();
    for case in cases.iter_mut().filter(|case| {
        case.finding.detail.diagnosis.as_deref().is_some_and(Diagnosis::needs_remedy)
            || case.deadlock.is_some()
    }) {
        let pods = remedy::siblings(case);
        if owners::is_current(&pods[0], lookout) {
            remedy::prepare(&pods[0], lookout);
            curable.push((case, pods));
        } else {
            case.finding.detail.facts.push(
                "It is of an old ReplicaSet, so the rollout replaces it once newer pods are ready."
                    .into(),
            );
        }
    }
    let waiting = simulation::waiting(lookout.snapshot);
    let situations = curable.iter().map(|(case, pods)| Situation {
        home: Home::of(&pods[0], lookout),
        pods,
        cluster,
        waiting: &waiting,
        deadlock: case.deadlock.as_ref(),
        is_supposed: false,
        kubectl: &query.kubectl,
        lookout,
    });
    let offers = remedy::search_each(&situations.collect_vec());
    offers.into_iter().zip(curable).for_each(|(offers, (case, _))| remedy::attach(offers, case));
}

fn entries(
    pods: &[Arc<Pod>],
    cluster: &Cluster,
    lookout: &Lookout,
    every_node: bool,
) -> Vec<PodEntry> {
    let models = pods.iter().unique_by(|pod| equivalence::class(pod)).collect_vec();
    let diagnoses = models.into_par_iter().map(|pod| {
        (equivalence::class(pod), Arc::new(verdict::of(pod, cluster, lookout, every_node)))
    });
    let classes: HashMap<_, _> = diagnoses.collect();
    let entries = pods.iter().map(|pod| {
        let diagnosis = &classes[&equivalence::class(pod)];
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

/// The case of a deadlock, if any of its pods is in scope.
fn deadlocked(
    deadlock: Deadlock,
    entries: &HashMap<Key, &PodEntry>,
    lookout: &Lookout,
) -> Option<Case> {
    let (pod, entry) =
        deadlock.stuck.iter().find_map(|pod| Some((pod, entries.get(&key(pod))?)))?;
    let message = format!("{pod} is deadlocked: {}.", deadlock.cause(pod));
    let mut case =
        Case::about(ObjectRef::to(pod.as_ref()), deadlock.code(), Severity::Error, message)
            .explained_by(&entry.diagnosis);
    case.finding.detail.cycle = deadlock.links(pod);
    case.finding.detail.facts.extend(
        deadlock.background(pod, lookout).into_iter().chain(autoscaler::said(pod, lookout)),
    );
    case.finding.detail.difference.clone_from(&entry.difference);
    deadlock
        .stuck
        .iter()
        .sorted_by_key(|other| !Arc::ptr_eq(other, pod))
        .for_each(|pod| case.hold(pod));
    Some(Case { deadlock: Some(deadlock), ..case })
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
            case.finding.detail.difference.clone_from(&entry.difference);
            if pod.awaits_scheduler() && severity == Severity::Error {
                case.finding.detail.facts.extend(autoscaler::said(pod, lookout));
                case.finding.detail.facts.extend(remedy::vertical_autoscaler(pod).map(
                    |autoscaler| format!("{autoscaler} set its requests, and not its template."),
                ));
            }
            cases.push(case);
        }
        cases[index].hold(pod);
    }
    cases
}

/// The code, severity and clause for a pod. One that fits can be stuck all the same.
fn judge(pod: &Pod, entry: &PodEntry, lookout: &Lookout) -> (Code, Severity, String) {
    let Diagnosis { verdict, code, cause, stuck, .. } = entry.diagnosis.as_ref();
    let has_place = matches!(verdict, Verdict::Fits | Verdict::Preempts);
    if has_place && let Some((code, cause)) = volumes::provisioning_failure(pod, lookout) {
        return (code, Severity::Error, cause);
    }
    if has_place && let Some((code, cause)) = volumes::provisioning(pod, lookout) {
        // The scheduler writes nothing on the pod until its wait for the volume has timed out.
        let has_timed_out =
            observed::message(pod).is_some_and(|said| said.contains("binding volumes"));
        let severity = match entry.age_seconds {
            _ if has_timed_out => Severity::Error,
            Some(age) if age > observed::PATIENCE => Severity::Warning,
            _ => Severity::Info,
        };
        return (code, severity, cause);
    }
    if has_place && let Some(foreign) = observed::unmodelled(pod) {
        lookout.inputs.add_gap(Unchecked {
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
        && lookout.snapshot.pods_are_presumed
        && observed::is_refused(pod)
        && entry.difference.is_some()
    {
        let reason = "nothing shows that the dump has them all, and the scheduler found less room; \
                  --assume-complete says that it does";
        lookout.inputs.add_gap(Unchecked { what: "Pods".into(), reason: reason.into() });
    }
    let severity = match verdict {
        _ if *stuck => Severity::Error,
        Verdict::Fits if entry.difference.is_some() => Severity::Warning,
        Verdict::Starting if *code == Code::SlowStart => Severity::Warning,
        Verdict::Fits | Verdict::Starting => Severity::Info,
        _ => Severity::Warning,
    };
    (*code, severity, cause.clone())
}

/// A slip that does not stop a pod from being scheduled harms it afterwards.
pub(super) fn slips(cases: &[Case]) -> Vec<Case> {
    let slips =
        cases.iter().filter(|case| case.finding.code != Code::UnitSlip).filter_map(|case| {
            let (object, slip) = (
                &case.finding.object,
                requests::tiny_memory(&case.pods.first()?.spec, &["limits", "requests"])?,
            );
            Some(Case::about(
                object.clone(),
                Code::UnitSlip,
                Severity::Warning,
                format!("In {}, {slip}.", object.path()),
            ))
        });
    slips.collect()
}
