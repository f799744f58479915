//! The usual question: why are these pods Pending, and why do these workloads lack pods?

mod gangs;
mod grouping;
mod judgement;
mod rejected;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use itertools::Itertools;
use rayon::prelude::*;
use unstuck_core::objects::ObjectRef;
use unstuck_core::report::Severity;
use unstuck_core::snapshot::{Needs, Request};
use unstuck_scheduler::Cluster;
use unstuck_scheduler::objects::Pod;

use crate::analysis::causes::{provisioners, requests, scheduler};
use crate::analysis::deadlock::addresses::Address;
use crate::analysis::deadlock::{self, Deadlock, Found};
use crate::analysis::remedy::{self, EditTarget, Scenario};
use crate::analysis::scale_up::{self, Autoscalers, Outlook};
use crate::analysis::simulation::{self, Key, key};
use crate::analysis::subjects::Subjects;
use crate::analysis::{
    Answer, Context, FindingBuilder, coverage, equivalence, gitops, holders, missing_pods, model,
    observed, owners, usage, verdict,
};
use crate::kinds::{Controller, Event, owned_by};
use crate::query::Query;
use crate::report::{Code, Diagnosis, PodEntry, Verdict};

pub(super) fn answer(query: &Query, context: &Context) -> Result<Answer, Needs> {
    let Subjects { pods, rejected, workloads, queued, notes, mut failures, all_clear } =
        Subjects::find(query, context)?;
    let is_modelled = pods.iter().any(|pod| pod.awaits_scheduler());
    // Asking early lets all of it be fetched at once.
    for pod in pods.iter().unique_by(|pod| equivalence::class(pod)) {
        if pod.awaits_scheduler() {
            coverage::check(pod, context);
            scheduler::prepare(pod, context);
            verdict::prepare(pod, context);
        }
        if pod.awaits_scheduler() || observed::is_refused(pod) {
            remedy::prepare(pod, context);
            context.inputs.request(&Request::list::<Event>(Some(pod.namespace())));
            Autoscalers::prepare(context);
            if pod.refusal.as_ref().is_none_or(|it| it.message.contains("Insufficient")) {
                usage::request_for_pods(Some(pod.namespace()), context);
            }
            context.prefetch(|scratch| {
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
    let autoscalers = if is_modelled { Autoscalers::find(context) } else { Autoscalers::default() };
    context.inputs.require_fetched()?;
    let cluster = if is_modelled { model(query, context) } else { super::cluster(context) };
    let mut entries = entries(&pods, &cluster, context, query.every_node);
    let outlooks = outlooks(&pods, &entries, &autoscalers, &cluster, context);
    for (pod, entry) in pods.iter().zip(&mut entries) {
        entry.scale_up = outlooks.get(&key(pod)).map(|outlook| outlook.entry.clone());
    }
    let shortfalls = gangs::diagnose(&pods, &mut entries, &outlooks, &cluster, context);
    let unknown = pods.iter().zip(&entries).filter(|(_, entry)| {
        entry.diagnosis.verdict == Verdict::Unknown
            && entry.diagnosis.root.is_none()
            && !query.targets.is_empty()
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
    let in_scope: HashSet<_> = pods.iter().map(|pod| key(pod)).collect();
    let may_get_node = |pod: &Arc<Pod>| match in_scope.contains(&key(pod)) {
        true => outlooks.get(&key(pod)).is_some_and(|it| it.may_get_node),
        false => scale_up::outlooks(&[pod], |_| Vec::new(), &autoscalers, &cluster, context)
            .values()
            .any(|it| it.may_get_node),
    };
    let Found { deadlocks, mut near_misses } =
        deadlock::find(&held, &may_get_node, &cluster, context);
    let entry_of: HashMap<_, _> = pods.iter().map(|pod| key(pod)).zip(&entries).collect();
    let mut builders = deadlocks
        .into_iter()
        .filter_map(|deadlock| deadlocked(deadlock, &entry_of, &outlooks, context))
        .collect_vec();
    let told: HashSet<_> =
        builders.iter().flat_map(|builder| &builder.pods).map(|pod| key(pod)).collect();
    let others = pods.iter().zip(&entries).filter(|(pod, _)| !told.contains(&key(pod)));
    builders.extend(grouping::by_cause(judgement::of_all(others, &outlooks, context), context));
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
    add_holders(&mut builders, &cluster, context);
    let absent = missing_pods::workloads(&workloads, context);
    let absent = grouping::without_pods(absent.into_iter().chain(missing_pods::queued(queued)));
    context.inputs.require_fetched()?;
    add_remedies(&mut builders, &cluster, query, context);
    gangs::add_to_findings(&shortfalls, &mut builders, query, context);
    builders.extend(absent);
    builders.extend(rejected::findings(&rejected, !query.targets.is_empty(), context));
    builders.extend(typos(&builders));
    // A workload that cannot create its pods has none Pending, but that is no news.
    let notes = notes
        .into_iter()
        .filter(|note| {
            let object = &note.finding.object;
            builders.iter().all(|it| {
                it.finding.object != *object && !it.finding.detail.workloads.contains(object)
            })
        })
        .collect_vec();
    builders.extend(notes);
    for builder in &mut builders {
        if builder.finding.code == Code::AwaitingVolume
            && let Some(pod) = builder.pods.first()
        {
            builder.root = provisioners::awaited(pod, context).map(Arc::new);
        }
        remedy::attach_advice(builder, &query.kubectl);
        builder.finding.detail.workloads = grouping::workloads(builder, context);
    }
    Ok(Answer { pods: entries, builders, failures, all_clear, ..Answer::default() })
}

/// Names who has the room, where that is all that a pod lacks.
fn add_holders(builders: &mut [FindingBuilder], cluster: &Cluster, context: &Context) {
    builders.par_iter_mut().filter(|it| it.deadlock.is_none()).for_each(|builder| {
        let detail = &mut builder.finding.detail;
        if detail.diagnosis.as_ref().is_some_and(|it| it.shortage.is_some() && it.needs_remedy())
            && let Some(holders) = holders::of_shortage(&builder.pods[0], cluster, context)
        {
            // Behind a cause in a pool, they are no more than background.
            if detail.has_root_cause { &mut detail.background } else { &mut detail.facts }
                .push(holders);
        }
    });
}

fn add_remedies<'s>(
    builders: &mut [FindingBuilder],
    cluster: &Cluster<'s>,
    query: &Query,
    context: &Context<'s>,
) {
    let mut curable = Vec::new();
    for builder in builders.iter_mut().filter(|builder| {
        let needs_remedy =
            builder.finding.detail.diagnosis.as_deref().is_some_and(Diagnosis::needs_remedy);
        let is_stuck = builder.finding.severity == Severity::Error
            && builder.finding.code != Code::SchedulerDown
            && !(builder.finding.code == Code::ScaleUpNotStarted
                && builder.outlook.as_ref().is_some_and(|it| it.may_get_node));
        (needs_remedy && is_stuck) || builder.deadlock.is_some()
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
        outlook: builder.outlook.as_deref(),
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

fn entries<'p>(
    pods: &'p [Arc<Pod>],
    cluster: &Cluster,
    context: &Context,
    every_node: bool,
) -> Vec<PodEntry> {
    let class = |pod: &'p Pod| equivalence::with_claims(pod, context.snapshot);
    let diagnose = |pod: &Pod| Arc::new(verdict::diagnose(pod, cluster, context, every_node));
    let models = pods.iter().unique_by(|pod| class(pod)).collect_vec();
    let classes: HashMap<_, _> =
        models.into_par_iter().map(|pod| (class(pod), (pod, diagnose(pod)))).collect();
    let entries = pods.par_iter().map(|pod| {
        let (model, shared) = &classes[&class(pod)];
        let names_claim = match shared.code {
            Code::DevicesExhausted => false,
            Code::DeviceAllocationError => !Arc::ptr_eq(pod, model),
            _ => pod.spec != model.spec,
        };
        let own = names_claim.then(|| diagnose(pod));
        let diagnosis = own.as_ref().unwrap_or(shared);
        let age =
            context.snapshot.clock.zip(pod.metadata.created).map(|(clock, at)| clock.since(at));
        PodEntry {
            observed_message: observed::message(pod),
            has_unmodelled_reasons: observed::unmodelled(pod).is_some(),
            difference: observed::difference(pod, diagnosis, cluster),
            age_seconds: age.map(|age| age.as_secs()),
            ..PodEntry::new(pod, diagnosis)
        }
    });
    entries.collect()
}

/// For the pods that a new node could help.
fn outlooks<'p, 's>(
    pods: &'p [Arc<Pod>],
    entries: &[PodEntry],
    autoscalers: &Autoscalers<'s>,
    cluster: &Cluster,
    context: &Context<'s>,
) -> HashMap<Key<'p>, Arc<Outlook>> {
    let lacks_node = |(pod, entry): &(&Arc<Pod>, &PodEntry)| {
        let diagnosis = &entry.diagnosis;
        let is_refused = match diagnosis.verdict {
            Verdict::Unschedulable => {
                !diagnosis.funnel.is_empty() || diagnosis.code == Code::NoNodes
            }
            verdict => verdict == Verdict::Unknown && observed::is_refused(pod),
        };
        pod.awaits_scheduler()
            && is_refused
            && !matches!(
                diagnosis.code,
                Code::AwaitingVictims | Code::DeviceClaimMissing | Code::VolumeZoneConflict
            )
    };
    let refused = pods.iter().zip(entries).filter(lacks_node).collect_vec();
    let roots: HashMap<_, _> = refused
        .iter()
        .filter_map(|(pod, entry)| Some((key(pod), entry.diagnosis.root.as_ref()?)))
        .collect();
    let faulty = |pod: &Pod| roots.get(&key(pod)).map_or(Vec::new(), |root| root.nodes.clone());
    scale_up::outlooks(
        &refused.iter().map(|(pod, _)| *pod).collect_vec(),
        faulty,
        autoscalers,
        cluster,
        context,
    )
}

/// The case of a deadlock, if any of its pods is in scope.
fn deadlocked(
    deadlock: Deadlock,
    entries: &HashMap<Key, &PodEntry>,
    outlooks: &HashMap<Key, Arc<Outlook>>,
    context: &Context,
) -> Option<FindingBuilder> {
    let (pod, entry) =
        deadlock.stuck.iter().find_map(|pod| Some((pod, entries.get(&key(pod))?)))?;
    let message = format!("{pod} is deadlocked: {}.", deadlock.cause(pod));
    let mut builder =
        FindingBuilder::new(ObjectRef::to(pod.as_ref()), deadlock.code(), Severity::Error, message)
            .with_diagnosis(&entry.diagnosis);
    builder.finding.detail.cycle = deadlock.links(pod);
    builder.finding.detail.title = format!("{} is deadlocked", pod.name());
    builder.finding.detail.background.extend(deadlock.background(pod, context));
    if let Some(outlook) = outlooks.get(&key(pod)) {
        builder.set_outlook(outlook.clone());
    }
    builder.finding.detail.difference.clone_from(&entry.difference);
    deadlock
        .stuck
        .iter()
        .sorted_by_key(|other| !Arc::ptr_eq(other, pod))
        .for_each(|pod| builder.add_pod(pod));
    Some(FindingBuilder { deadlock: Some(deadlock), ..builder })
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
