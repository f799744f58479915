//! One workload's headroom: by the nodes, then by its quotas, less the replicas that it still lacks.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashSet;
use itertools::Itertools;
use unstuck_core::{Name, words};
use unstuck_scheduler::objects::{Pod, Volume};
use unstuck_scheduler::{Headrooms, Resources};

use super::limits;
use super::replica::Replica;
use crate::analysis::simulation::admission::Denial;
use crate::analysis::simulation::{self, Key, ScoringStrategy, key, quota};
use crate::analysis::{Context, claims, usage};
use crate::kinds::{HorizontalPodAutoscaler, Workload};
use crate::report::{LimitEntry, WorkloadEntry};

pub fn entry(
    workload: &Workload,
    replica: Result<&Replica, &Denial>,
    placed: &HashSet<Key>,
    headrooms: &Headrooms,
    context: &Context,
) -> WorkloadEntry {
    let (mut limits, mut is_lower_bound) = match replica {
        Ok(replica) => steps(workload, replica, &replica.pod, headrooms, context),
        Err(Denial { code, why }) => (vec![limits::by_code(*code, 0, why.clone())], false),
    };
    let siblings = replica.map_or(&[][..], |it| &it.siblings);
    let (running, stuck): (Vec<_>, Vec<_>) =
        siblings.iter().partition(|pod| placed.contains(&key(pod)));
    if let Some(limit) =
        stuck.first().and_then(|pod| waits_in_order(workload, pod, headrooms, context))
    {
        (limits, is_lower_bound) = (vec![limit], false);
    }
    let last = limits.last().filter(|it| it.rule != limits::UNKNOWN);
    let missing = workload.desired().saturating_sub(siblings.len());
    let created = last.map_or(0, |last| match last.replicas {
        0 if missing > 0 => {
            limits.iter().rev().nth(1).filter(|it| it.rule == last.rule).map_or(0, |it| it.replicas)
        }
        _ => missing,
    });
    let without_node = workload.desired().saturating_sub(running.len() + created.min(missing));
    let features = headrooms.cluster().features;
    let requests =
        replica.map(|it| Resources::requested_by(&it.pod.spec, features)).unwrap_or_default();
    WorkloadEntry {
        object: workload.reference(),
        replicas: workload.desired(),
        without_node: last.map_or(0, |_| without_node),
        headroom: last.map(|it| it.replicas),
        is_lower_bound,
        limited_by: last.map_or(limits::UNKNOWN.into(), |it| it.rule.clone()),
        requests: requests.iter().map(|(name, amount)| (name.clone(), amount)).collect(),
        used: replica.map(|it| highest_use(&it.siblings, context)).unwrap_or_default(),
        max_replicas: autoscaler(workload, context).and_then(HorizontalPodAutoscaler::max_replicas),
        surge: if workload.replaces_pods() && !workload.spec.paused {
            workload.rollout_limits().surge
        } else {
            0
        },
        notes: replica.map(|it| notes(it, context)).unwrap_or_default(),
        caveat: replica.ok().and_then(|it| shared_claim(it, context)),
        warnings: Vec::new(),
        limits,
    }
}

/// A StatefulSet creates no pod while an earlier one is not ready, unless its policy is `Parallel`.
fn waits_in_order(
    workload: &Workload,
    stuck: &Pod,
    headrooms: &Headrooms,
    context: &Context,
) -> Option<LimitEntry> {
    let is_ordered = workload.has_ordinals() && workload.spec.pod_management_policy != "Parallel";
    let limit = is_ordered.then(|| {
        limits::of_refusal(&simulation::replacement(stuck, 0), headrooms.cluster(), context)
    })?;
    let detail = format!("it creates no pod while {} has no node: {}", stuck.name(), limit.detail);
    Some(LimitEntry { detail, ..limit })
}

/// The one that scales it furthest.
pub fn autoscaler<'s>(
    workload: &Workload,
    context: &Context<'s>,
) -> Option<&'s HorizontalPodAutoscaler> {
    let all =
        context.snapshot.in_namespace::<HorizontalPodAutoscaler>(&workload.metadata.namespace);
    all.filter(|it| it.scales(workload)).max_by_key(|it| it.max_replicas()).map(AsRef::as_ref)
}

/// The limits on copies of `pod`, and whether the last is only a lower bound.
pub fn steps(
    workload: &Workload,
    replica: &Replica,
    pod: &Pod,
    headrooms: &Headrooms,
    context: &Context,
) -> (Vec<LimitEntry>, bool) {
    let (mut limits, mut is_lower_bound) = match replica.retained.is_empty() {
        true => on_nodes(pod, replica, headrooms, context),
        false => after_retained(pod, replica, headrooms, context),
    };
    let left = |limits: &[LimitEntry]| limits.last().map_or(0, |it| it.replicas);
    // Pods that exist and wait have been placed if they can be. Those that are yet to be made have not.
    let missing = workload.desired().saturating_sub(replica.siblings.len());
    if let Some((room, why)) =
        quota::room(pod, &replica.new_claims, replica.retained.len(), context)
        && room <= left(&limits)
        && limits.last().is_some_and(|it| it.rule != limits::UNKNOWN)
    {
        limits.push(LimitEntry { rule: "quota".into(), replicas: room, detail: why });
        is_lower_bound = false;
    }
    if let Some(last) = limits.last().filter(|it| it.replicas > 0 && missing > 0) {
        let detail = format!("it has yet to create {}", words::count(missing, "replica"));
        limits.push(LimitEntry {
            rule: last.rule.clone(),
            replicas: last.replicas.saturating_sub(missing),
            detail,
        });
    }
    let is_known = limits.last().is_some_and(|it| it.rule != limits::UNKNOWN);
    (limits, is_lower_bound || (replica.is_resized && is_known))
}

fn on_nodes(
    pod: &Pod,
    replica: &Replica,
    headrooms: &Headrooms,
    context: &Context,
) -> (Vec<LimitEntry>, bool) {
    let headroom = headrooms.of(pod, &replica.new_claims);
    (limits::describe(&headroom, pod, headrooms.cluster(), context), headroom.is_lower_bound)
}

/// Each pod that has a claim already goes where its volume is, so these are placed one by one.
fn after_retained(
    pod: &Pod,
    replica: &Replica,
    headrooms: &Headrooms,
    context: &Context,
) -> (Vec<LimitEntry>, bool) {
    let ends = ScoringStrategy::BOTH.map(|scoring| {
        let mut cluster = headrooms.cluster().clone();
        for (placed, claims) in replica.retained.iter().enumerate() {
            let mut next = simulation::replacement(pod, placed);
            next.metadata.name = format!("{}-{placed}", pod.name()).into();
            Arc::make_mut(&mut next.spec).volumes.extend(claims.iter().cloned().map(Volume::Claim));
            let Some(choice) = simulation::choose_free(&next, &cluster, scoring) else {
                let limit = limits::of_refusal(&next, &cluster, context);
                let detail = format!(
                    "the next one has the claim {} already, and {}",
                    claims[0], limit.detail
                );
                return vec![LimitEntry { replicas: placed, detail, ..limit }];
            };
            choice.bind(&next, &mut cluster);
        }
        let (mut limits, _) = on_nodes(pod, replica, &Headrooms::new(&cluster), context);
        limits
            .iter_mut()
            .for_each(|it| it.replicas = it.replicas.saturating_add(replica.retained.len()));
        limits
    });
    let least = ends
        .into_iter()
        .min_by_key(|limits| limits.last().map(|it| it.replicas))
        .unwrap_or_default();
    let is_lower_bound = least.last().is_some_and(|it| it.replicas > 0);
    (least, is_lower_bound)
}

fn highest_use(pods: &[Arc<Pod>], context: &Context) -> BTreeMap<Name, i64> {
    let each =
        ["cpu", "memory"].into_iter().filter(|_| usage::has_pods(context)).filter_map(|resource| {
            Some((
                resource.into(),
                pods.iter().filter_map(|pod| usage::of_pod(pod, resource, context)).max()?,
            ))
        });
    each.collect()
}

fn shared_claim(replica: &Replica, context: &Context) -> Option<String> {
    let claims = claims::for_pod(&replica.pod, context.snapshot).into_iter();
    let mut shared = claims.filter(|it| it.is_single_node());
    let claim =
        shared.find(|it| !it.spec.access_modes.iter().any(|mode| mode == "ReadWriteOncePod"))?;
    let name = &claim.metadata.name;
    Some(format!(
        "Its pods share the claim {name}, which only one node can mount. One that lands on another node does not start."
    ))
}

fn notes(replica: &Replica, context: &Context) -> Vec<String> {
    let unseen =
        "It has no pod of its present template, so what a webhook would add is not counted.";
    let resized =
        "Its newest pod and its template differ in their requests, so the larger ones are counted.";
    let fixed = [(replica.is_from_template, unseen), (replica.is_resized, resized)];
    let fixed = fixed.into_iter().filter(|(holds, _)| *holds).map(|(_, note)| note.to_owned());
    shared_claim(replica, context).into_iter().chain(fixed).collect_vec()
}
