//! The usual question: why are these pods Pending, and why do these workloads lack pods?

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use itertools::Itertools;
use rayon::prelude::*;
use unstuck_core::objects::ObjectRef;
use unstuck_core::report::{Severity, Unchecked};
use unstuck_core::snapshot::Needs;
use unstuck_scheduler::objects::Pod;
use unstuck_scheduler::{Cluster, Release};

use super::causes::{autoscaler, requests, volumes};
use super::deadlock::addresses::Address;
use super::deadlock::{self, Deadlock, Found};
use super::remedy::{self, EditTarget, Scenario};
use super::simulation::{self, Key, key};
use super::subjects::Subjects;
use super::{
    Answer, Context, FindingBuilder, coverage, equivalence, gitops, missing_pods, model, observed,
    owners, verdict,
};
use crate::kinds::{Controller, owned_by};
use crate::query::Query;
use crate::report::{Code, Diagnosis, PodEntry, Verdict};

pub(super) fn answer(query: &Query, context: &Context) -> Result<Answer, Needs> {
    let Subjects { pods, rejected, workloads, notes, mut failures, all_clear } =
        Subjects::find(query, context)?;
    let is_modelled = pods.iter().any(|pod| pod.awaits_scheduler());
    // Asking early lets all of it be fetched at once.
    for pod in pods.iter().unique_by(|pod| equivalence::class(pod)) {
        if pod.awaits_scheduler() {
            coverage::check(pod, context);
        }
        if pod.awaits_scheduler() || observed::is_refused(pod) {
            remedy::prepare(pod, context);
            context.prefetch(|scratch| {
                autoscaler::last_event(pod, scratch);
                owners::top(pod, scratch).map(|workload| gitops::blocked(&workload, scratch));
            });
        }
        owners::above(&pod.metadata, context);
    }
    if is_modelled {
        context.prefetch(|scratch| {
            let waiting = simulation::waiting(scratch.snapshot);
            Address::for_pods(&waiting, scratch);
            for pod in waiting.iter().filter(|pod| owned_by(pod, Controller::only_scales)) {
                owners::top(pod, scratch);
            }
        });
    }
    context.inputs.require_fetched()?;

    let cluster = if is_modelled {
        model(query, context)
    } else {
        Cluster::new(context.snapshot, Release::NEWEST.features())
    };
    let entries = entries(&pods, &cluster, context, query.every_node);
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
    let Found { deadlocks, mut near_misses } = deadlock::find(&held, &cluster, context);
    let entry_of: HashMap<_, _> = pods.iter().map(|pod| key(pod)).zip(&entries).collect();
    let mut builders = deadlocks
        .into_iter()
        .filter_map(|deadlock| deadlocked(deadlock, &entry_of, context))
        .collect_vec();
    let told: HashSet<_> =
        builders.iter().flat_map(|builder| &builder.pods).map(|pod| key(pod)).collect();
    let others =
        grouped(pods.iter().zip(&entries).filter(|(pod, _)| !told.contains(&key(pod))), context);
    builders.extend(others);
    let emptying = deadlock::with_terminating_pods(&cluster);
    for builder in &mut builders {
        let may_pass =
            !emptying.is_empty()
                && builder.finding.detail.diagnosis.as_deref().is_some_and(|diagnosis| {
                    diagnosis.needs_remedy() && diagnosis.is_fully_checked
                });
        let passing = || match builder.pods.first() {
            Some(pod) if may_pass => deadlock::terminating_note(pod, &emptying, &cluster, context),
            _ => None,
        };
        let outlook = near_misses.remove(&builder.finding.object).or_else(passing);
        builder.finding.detail.facts.extend(outlook);
    }
    for builder in builders.iter_mut().filter(|builder| builder.finding.severity == Severity::Error)
    {
        builder.add_blocked_gitops_of_pods(context);
    }
    let absent = missing_pods::workloads(&workloads, context);
    context.inputs.require_fetched()?;
    add_remedies(&mut builders, &cluster, query, context);
    builders.extend(absent);
    builders.extend(missing_pods::rejected(&rejected, !query.targets.is_empty()));
    builders.extend(typos(&builders));
    // A workload that cannot create its pods has none Pending, but that is no news.
    let notes = notes
        .into_iter()
        .filter(|note| builders.iter().all(|builder| builder.finding.object != note.finding.object))
        .collect_vec();
    builders.extend(notes);
    Ok(Answer { pods: entries, builders, failures, all_clear, ..Answer::default() })
}

fn add_remedies<'s>(
    builders: &mut [FindingBuilder],
    cluster: &Cluster<'s>,
    query: &Query,
    context: &Context<'s>,
) {
    let mut curable = Vec::new();
    for builder in builders.iter_mut().filter(|builder| {
        builder.finding.detail.diagnosis.as_deref().is_some_and(Diagnosis::needs_remedy)
            || builder.deadlock.is_some()
    }) {
        let pods = remedy::siblings(builder);
        if owners::is_current(&pods[0], context) {
            remedy::prepare(&pods[0], context);
            curable.push((builder, pods));
        } else {
            builder.finding.detail.facts.push(
                "It is of an old ReplicaSet, so the rollout replaces it once newer pods are ready."
                    .into(),
            );
        }
    }
    let waiting = simulation::waiting(context.snapshot);
    let scenarios = curable.iter().map(|(builder, pods)| Scenario {
        edit_target: EditTarget::for_pod(&pods[0], context),
        pods,
        cluster,
        waiting: &waiting,
        deadlock: builder.deadlock.as_ref(),
        is_hypothetical: false,
        kubectl: &query.kubectl,
        context,
    });
    let candidates = remedy::search_each(&scenarios.collect_vec());
    candidates
        .into_iter()
        .zip(curable)
        .for_each(|(candidates, (builder, _))| remedy::attach(candidates, builder));
}

fn entries(
    pods: &[Arc<Pod>],
    cluster: &Cluster,
    context: &Context,
    every_node: bool,
) -> Vec<PodEntry> {
    let models = pods.iter().unique_by(|pod| equivalence::class(pod)).collect_vec();
    let diagnoses = models.into_par_iter().map(|pod| {
        (equivalence::class(pod), Arc::new(verdict::diagnose(pod, cluster, context, every_node)))
    });
    let classes: HashMap<_, _> = diagnoses.collect();
    let entries = pods.iter().map(|pod| {
        let diagnosis = &classes[&equivalence::class(pod)];
        let age =
            context.snapshot.clock.zip(pod.metadata.created).map(|(clock, at)| clock.since(at));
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
    context: &Context,
) -> Option<FindingBuilder> {
    let (pod, entry) =
        deadlock.stuck.iter().find_map(|pod| Some((pod, entries.get(&key(pod))?)))?;
    let message = format!("{pod} is deadlocked: {}.", deadlock.cause(pod));
    let mut builder =
        FindingBuilder::new(ObjectRef::to(pod.as_ref()), deadlock.code(), Severity::Error, message)
            .with_diagnosis(&entry.diagnosis);
    builder.finding.detail.cycle = deadlock.links(pod);
    builder.finding.detail.facts.extend(
        deadlock.background(pod, context).into_iter().chain(autoscaler::last_event(pod, context)),
    );
    builder.finding.detail.difference.clone_from(&entry.difference);
    deadlock
        .stuck
        .iter()
        .sorted_by_key(|other| !Arc::ptr_eq(other, pod))
        .for_each(|pod| builder.add_pod(pod));
    Some(FindingBuilder { deadlock: Some(deadlock), ..builder })
}

/// Gathers pods that share a cause into one case.
fn grouped<'p>(
    pods: impl Iterator<Item = (&'p Arc<Pod>, &'p PodEntry)>,
    context: &Context,
) -> Vec<FindingBuilder> {
    let mut builders = Vec::new();
    let mut groups = HashMap::new();
    for (pod, entry) in pods {
        let (code, severity, cause) = judge(pod, entry, context);
        let controller = pod.metadata.controller().map(|owner| (&owner.kind, &owner.name));
        // The evidence about a bound pod is its own, and does not set it apart from its siblings.
        let diagnosis = (!pod.is_bound()).then_some(&entry.diagnosis);
        let group = (pod.namespace(), controller, diagnosis, code, severity, cause.clone());
        let index = *groups.entry(group).or_insert(builders.len());
        if index == builders.len() {
            let place = if pod.is_bound() { format!(" on {}", pod.node) } else { String::new() };
            let message = format!("{pod}{place} {}.", cause.trim_end_matches('.'));
            let mut builder =
                FindingBuilder::new(ObjectRef::to(pod.as_ref()), code, severity, message)
                    .with_diagnosis(&entry.diagnosis);
            builder.finding.detail.difference.clone_from(&entry.difference);
            if pod.awaits_scheduler() && severity == Severity::Error {
                builder.finding.detail.facts.extend(autoscaler::last_event(pod, context));
                builder.finding.detail.facts.extend(remedy::vertical_autoscaler(pod).map(
                    |autoscaler| format!("{autoscaler} set its requests, and not its template."),
                ));
            }
            builders.push(builder);
        }
        builders[index].add_pod(pod);
    }
    builders
}

/// The code, severity and clause for a pod. One that fits can be stuck all the same.
fn judge(pod: &Pod, entry: &PodEntry, context: &Context) -> (Code, Severity, String) {
    let Diagnosis { verdict, code, cause, stuck, .. } = entry.diagnosis.as_ref();
    let has_place = matches!(verdict, Verdict::Fits | Verdict::Preempts);
    if has_place && let Some((code, cause)) = volumes::provisioning_failure(pod, context) {
        return (code, Severity::Error, cause);
    }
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
        Verdict::Starting if *code == Code::SlowStart => Severity::Warning,
        Verdict::Fits | Verdict::Starting => Severity::Info,
        _ => Severity::Warning,
    };
    (*code, severity, cause.clone())
}

/// A wrong unit that does not stop a pod from being scheduled harms it afterwards.
pub(super) fn typos(builders: &[FindingBuilder]) -> Vec<FindingBuilder> {
    let typos = builders
        .iter()
        .filter(|builder| builder.finding.code != Code::UnitSlip)
        .filter_map(|builder| {
            let object = &builder.finding.object;
            let typo = requests::tiny_memory(&builder.pods.first()?.spec, &["limits", "requests"])?;
            Some(FindingBuilder::new(
                object.clone(),
                Code::UnitSlip,
                Severity::Warning,
                format!("In {}, {typo}.", object.path()),
            ))
        });
    typos.collect()
}
