//! `--capacity`: how much more fits, and who holds the room?

mod headroom;
mod limits;
mod pools;
mod replica;
mod warnings;

use std::collections::HashSet;

use itertools::Itertools;
use rayon::prelude::*;
use unstuck_core::objects::Object;
use unstuck_core::snapshot::{Needs, Request};
use unstuck_core::{Name, words};
use unstuck_scheduler::objects::{Node, Pod};
use unstuck_scheduler::{Cluster, Headrooms, NodeInfo, SchedulingCycle};

use self::replica::Replica;
use super::coverage::{self, unfinished_pods};
use super::node_fit::ranking::{self, Ranking};
use super::scale_up::Autoscalers;
use super::simulation::{self, ScoringStrategy};
use super::what_if::drain::Drained;
use super::{Answer, Context, equivalence, holders, model, observed, subjects, usage};
use crate::kinds::{Controller, HorizontalPodAutoscaler, LimitRange, PriorityClass, ResourceQuota};
use crate::query::{CapacityOptions, Query};
use crate::report::{Capacity, HolderEntry, PoolEntry, WorkloadEntry};

/// How many holders are listed.
const HOLDERS: usize = 10;

pub fn answer(
    options: &CapacityOptions,
    query: &Query,
    context: &Context,
) -> Result<Answer, Needs> {
    let (namespace, mut failures) = (query.namespace.as_ref(), Vec::new());
    let named = query
        .targets
        .iter()
        .flat_map(|target| subjects::locate(target, namespace, context, &mut failures));
    let named = named.collect_vec();
    let mut workloads = subjects::workloads_of(
        Controller::is_scalable,
        namespace,
        query,
        context,
        "their headroom was not worked out",
    );
    workloads.retain(|workload| match query.targets.is_empty() {
        true => !(workload.only_scales() && workload.metadata.controller().is_some()),
        false => named.contains(&workload.reference()),
    });
    let gap =
        context.inputs.request_all::<Node>().or(context.inputs.request(&unfinished_pods(None)));
    for kind in [LimitRange::KIND, ResourceQuota::KIND, PriorityClass::KIND] {
        context.inputs.request(&Request::list_kind(kind, namespace));
    }
    context.inputs.assume_none::<HorizontalPodAutoscaler>(namespace);
    for gap in [usage::request_for_nodes(context), usage::request_for_pods(namespace, context)] {
        gap.into_iter()
            .for_each(|gap| context.inputs.add_gap(gap.with_consequence("real use is not shown")));
    }
    Autoscalers::prepare(context);
    context.inputs.require_fetched()?;
    if let Some(gap) = gap {
        failures.push(format!("capacity needs all nodes and pods: {}: {}", gap.what, gap.reason));
        context.inputs.add_gap(gap);
        return Ok(Answer { failures, capacity: Some(Capacity::default()), ..Answer::default() });
    }
    let replicas: Vec<_> =
        workloads.par_iter().map(|workload| Replica::of(workload, context)).collect();
    let autoscalers = Autoscalers::find(context);
    let drained =
        (!options.without.is_empty()).then(|| Drained::prepare(&options.without, context));
    for pod in simulation::waiting(context.snapshot).iter().filter(|pod| observed::is_refused(pod))
    {
        coverage::check(pod, context);
    }
    context.inputs.require_fetched()?;
    if let Some(drained) = drained.as_ref().filter(|it| !it.unmatched.is_empty()) {
        failures.extend(drained.unmatched.iter().cloned());
        return Ok(Answer { failures, capacity: Some(Capacity::default()), ..Answer::default() });
    }

    let mut cluster = model(query, context);
    let (mut premises, mut builders) = (Vec::new(), Vec::new());
    if let Some(drained) = &drained {
        let end = drained.end(&cluster, context);
        let nodes = words::truncated_list(&drained.names(), drained.nodes.len(), 3);
        let moved = words::count(end.bindings.len(), "pod");
        premises.push(format!(
            "This is without {nodes}, with {moved} moved as the default profile would, after any Pending ones that fit."
        ));
        builders.extend(warnings::stranded(&end.stranded, &nodes));
        cluster = end.cluster;
    } else if let count @ 1.. = place_waiting_pods(&mut cluster, context) {
        premises.push(format!(
            "It counts {} that can be placed now.",
            words::count(count, "Pending pod")
        ));
    }

    let lost: HashSet<_> = drained.iter().flat_map(Drained::names).collect();
    let nodes =
        cluster.nodes().iter().map(AsRef::as_ref).filter(|info| !lost.contains(info.name()));
    let nodes = nodes.collect_vec();
    let pools = pools::all(&nodes, options.group_by.as_ref(), &autoscalers, context);
    let headrooms = Headrooms::new(&cluster);
    let placed =
        nodes.iter().flat_map(|info| &info.pods).map(|it| simulation::key(&it.pod)).collect();
    let each = workloads.par_iter().zip(&replicas).map(|(workload, replica)| {
        headroom::entry(workload, replica.as_ref(), &placed, &headrooms, context)
    });
    let mut entries: Vec<_> = each.collect();
    builders.extend(warnings::all(
        &workloads,
        &replicas,
        &mut entries,
        &headrooms,
        &autoscalers,
        context,
    ));
    let rank = |entry: &WorkloadEntry| {
        (entry.headroom.is_none(), entry.headroom, entry.warnings.is_empty())
    };
    let is_resource = |rule: &Name| pools.iter().any(|pool| pool.resources.contains_key(rule));
    let ended = entries.iter().zip(&replicas).filter(|(entry, _)| is_resource(&entry.limited_by));
    let tightest = ended.min_by_key(|(entry, _)| rank(entry));
    let (holders, holders_on) = match tightest {
        Some((entry, Ok(replica))) => {
            holders_around(entry, &replica.pod, &cluster, nodes.len(), context)
        }
        _ if !query.targets.is_empty() => (Vec::new(), None),
        _ => (holders_of_fullest(&pools, &nodes, context), None),
    };
    entries.sort_by_key(rank);

    let unknown =
        entries.iter().filter(|entry| entry.headroom.is_none() && !query.targets.is_empty());
    failures.extend(unknown.flat_map(|it| {
        it.limits.iter().map(|why| format!("{} cannot be checked: {}", it.object, why.detail))
    }));

    let capacity = Capacity { pools, workloads: entries, holders, holders_on, premises };
    let all_clear = format!(
        "No workload to scale {}{}.",
        subjects::scope(namespace),
        subjects::place(context.snapshot)
    );
    Ok(Answer { builders, failures, all_clear, capacity: Some(capacity), ..Answer::default() })
}

/// Those that have room get it before any new replica does. Gives how many did.
fn place_waiting_pods(cluster: &mut Cluster, context: &Context) -> usize {
    let waiting = simulation::waiting(context.snapshot);
    let (mut refused, mut placed) = (HashSet::new(), 0);
    for pod in waiting.iter().sorted_by_key(|pod| std::cmp::Reverse(pod.priority())) {
        // What could not be read may be just what the scheduler refuses it for.
        let is_plausible =
            !observed::is_refused(pod) || coverage::check(pod, context).is_complete();
        if is_plausible
            && pod.spec.uses_default_scheduler()
            && !refused.contains(&equivalence::class(pod))
        {
            match simulation::choose_free(pod, cluster, ScoringStrategy::Default) {
                Some(choice) => {
                    choice.bind(pod, cluster);
                    placed += 1;
                }
                None => drop(refused.insert(equivalence::class(pod))),
            }
        }
    }
    placed
}

/// Of the resource that ends a workload, on the nodes that it may use. It names those, unless they are all.
fn holders_around(
    entry: &WorkloadEntry,
    pod: &Pod,
    cluster: &Cluster,
    all_nodes: usize,
    context: &Context,
) -> (Vec<HolderEntry>, Option<String>) {
    let ranking = Ranking::new(&SchedulingCycle::new(pod, cluster));
    let nodes = ranking.nodes(ranking.contenders()).map(|(node, _)| node);
    let count = ranking::count(ranking.contenders());
    let place = (count < all_nodes).then(|| {
        format!("the {} that {} may use", words::count(count, "node"), entry.object.path())
    });
    (holders::largest(nodes, &entry.limited_by, HOLDERS, context), place)
}

fn holders_of_fullest(
    pools: &[PoolEntry],
    nodes: &[&NodeInfo],
    context: &Context,
) -> Vec<HolderEntry> {
    let fullest =
        pools.iter().flat_map(|pool| &pool.resources).max_by_key(|(_, it)| pools::fullness(it));
    fullest.map_or(Vec::new(), |(resource, _)| {
        holders::largest(nodes.iter().copied(), resource, HOLDERS, context)
    })
}
