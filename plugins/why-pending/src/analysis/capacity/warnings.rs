//! What a workload will ask for one day, and would not get: its autoscaler's maximum, or a rollout's surge.

use std::sync::Arc;

use rayon::prelude::*;
use unstuck_core::objects::ObjectRef;
use unstuck_core::report::Severity;
use unstuck_core::words;
use unstuck_scheduler::Headrooms;
use unstuck_scheduler::objects::Pod;

use super::headroom;
use super::replica::Replica;
use crate::analysis::scale_up::{Autoscalers, Growth};
use crate::analysis::simulation::admission::Denial;
use crate::analysis::simulation::{self, ScoringStrategy};
use crate::analysis::{Context, FindingBuilder};
use crate::kinds::Workload;
use crate::report::{Code, WorkloadEntry};

/// How many pods are placed, over all warnings, to see whether new nodes would help.
const PODS_FOR_NEW_NODES: usize = 2000;

/// A warning, and how many more replicas it is about.
type Shortfall = (FindingBuilder, usize);

/// The three lists have an item for each workload. It marks the entries that get a warning.
pub fn all<'s>(
    workloads: &[Workload],
    replicas: &[Result<Replica, Denial>],
    entries: &mut [WorkloadEntry],
    headrooms: &Headrooms,
    autoscalers: &Autoscalers<'s>,
    context: &Context<'s>,
) -> Vec<FindingBuilder> {
    let each = workloads.par_iter().zip(replicas).zip(entries).flat_map_iter(
        |((workload, replica), entry)| {
            let replica = replica.as_ref().ok();
            let both = [
                maximum(workload, entry, context),
                replica.and_then(|it| surge(workload, it, entry, headrooms, context)),
            ];
            let is_about_nodes = entry.limited_by != "quota";
            both.into_iter().flatten().map(move |it| {
                (it, replica.filter(|it| is_about_nodes && it.new_claims.is_empty()))
            })
        },
    );
    let mut found: Vec<_> = each.collect();
    found.sort_by_key(|((builder, _), _)| builder.finding.code);
    let (growth, mut left) = (Growth::new(autoscalers, context), PODS_FOR_NEW_NODES);
    let builders = found.into_iter().map(|((mut builder, wanted), replica)| {
        if let Some(replica) = replica.filter(|_| growth.has_pools() && wanted <= left) {
            left -= wanted;
            builder.finding.detail.facts.push(with_new_nodes(
                &replica.pod,
                wanted,
                headrooms,
                growth.clone(),
            ));
        }
        builder
    });
    builders.collect()
}

fn warning(entry: &WorkloadEntry, code: Code, clause: String, why: &str) -> FindingBuilder {
    let object = &entry.object;
    FindingBuilder::new(
        object.clone(),
        code,
        Severity::Warning,
        format!("{object} {clause}: {why}."),
    )
}

fn maximum(workload: &Workload, entry: &mut WorkloadEntry, context: &Context) -> Option<Shortfall> {
    let (most, room) = (entry.max_replicas?, entry.most()?);
    let wanted = (most > room).then(|| most - (entry.replicas - entry.without_node).min(most))?;
    let name = &headroom::autoscaler(workload, context)?.metadata.name;
    let verb = if entry.is_lower_bound { "is only sure to have" } else { "has" };
    let clause = format!(
        "{verb} room for {}, and HorizontalPodAutoscaler {name} goes up to {most}",
        words::count(room, "replica")
    );
    entry.warnings.push(format!("max {most}"));
    Some((
        warning(
            entry,
            Code::MaxReplicasWouldNotFit,
            clause,
            &entry.limits.iter().find(|it| it.rule == entry.limited_by)?.detail,
        ),
        wanted,
    ))
}

fn surge(
    workload: &Workload,
    replica: &Replica,
    entry: &mut WorkloadEntry,
    headrooms: &Headrooms,
    context: &Context,
) -> Option<Shortfall> {
    let surge = entry.surge.min(entry.replicas);
    // Rules that `matchLabelKeys` ties to the revision do not count the old pods.
    let next = simulation::revised(replica.pod.clone());
    let revised = (next.spec != replica.pod.spec
        || next.spec.topology_spread_constraints.iter().any(|it| !it.match_label_keys.is_empty()))
    .then(|| headroom::steps(workload, replica, &next, headrooms, context));
    let (limits, is_lower_bound) = revised
        .as_ref()
        .map_or((&entry.limits, entry.is_lower_bound), |(limits, is)| (limits, *is));
    let limit = limits.last().filter(|it| entry.headroom.is_some() && it.replicas < surge)?.clone();
    let verb = if is_lower_bound { "could" } else { "would" };
    let clause = match (limit.replicas, workload.rollout_limits().unavailable) {
        (0, 0) => format!("{verb} stall in a rollout, which starts a pod before it stops one"),
        (room, _) => format!(
            "{verb} have pods wait in a rollout, which surges by {surge} with room for {room}"
        ),
    };
    entry.warnings.push(format!("surge {surge}"));
    Some((warning(entry, Code::SurgeWouldNotFit, clause, &limit.detail), surge))
}

fn with_new_nodes(pod: &Pod, wanted: usize, headrooms: &Headrooms, mut growth: Growth) -> String {
    let mut cluster = headrooms.cluster().clone();
    let mut next = pod.clone();
    Arc::make_mut(&mut next.spec).preemption_policy = "Never".into();
    let each = (0..wanted).map(|serial| {
        next.metadata.name = format!("{}-{serial}", pod.name()).into();
        growth.place(&next, &mut cluster, ScoringStrategy::Default)
    });
    let bindings: Option<Vec<_>> = each.collect();
    match bindings.map(|it| growth.summary(&it)) {
        Some(Some(nodes)) => format!("They would all fit with {nodes}."),
        Some(None) => "Under the default profile they all fit.".into(),
        None => "The autoscalers would not add enough nodes for them either.".into(),
    }
}

/// For the pods that a loss of nodes leaves without one.
pub fn stranded(pods: &[Arc<Pod>], nodes: &str) -> Option<FindingBuilder> {
    let first = pods.first()?;
    let message = format!(
        "Without {nodes}, {} would find no place on today's nodes: {}.",
        words::count(pods.len(), "pod"),
        words::truncated_list(&pods[..pods.len().min(3)], pods.len(), 2)
    );
    let mut builder = FindingBuilder::new(
        ObjectRef::to(first.as_ref()),
        Code::PodStranded,
        Severity::Warning,
        message,
    );
    pods.iter().for_each(|pod| builder.add_pod(pod));
    Some(builder)
}
