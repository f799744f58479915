//! Who requests the most of a resource on some nodes, beside what they use.

use std::cmp::Reverse;
use std::sync::Arc;

use foldhash::HashMap;
use itertools::Itertools;
use unstuck_core::objects::{Object, ObjectRef};
use unstuck_core::snapshot::Snapshot;
use unstuck_core::{Name, words};
use unstuck_scheduler::objects::Pod;
use unstuck_scheduler::{Cluster, NodeInfo, PodInfo, SchedulingCycle};

use super::node_fit::figures::rough;
use super::node_fit::ranking::Ranking;
use super::{Context, usage};
use crate::kinds::{ArgoRollout, Deployment, ROLLOUT_HASH_LABEL, ReplicaSet, Workload};
use crate::report::HolderEntry;

/// How many a finding names.
const IN_A_FINDING: usize = 3;

/// The kind and name of a pod's workload, with no list asked for. A ReplicaSet that was not read is named
/// after its Deployment or Rollout, and the hash of its template.
fn workload_of<'a>(pod: &'a Pod, snapshot: &'a Snapshot) -> (&'a str, &'a str) {
    let Some(owner) = pod.metadata.controller() else { return (Pod::KIND.name, pod.name()) };
    let by_name = || {
        let hashes =
            [("pod-template-hash", Deployment::KIND), (ROLLOUT_HASH_LABEL, ArgoRollout::KIND)];
        hashes.into_iter().find_map(|(key, kind)| {
            Some((
                kind.name,
                owner
                    .name
                    .strip_suffix(pod.metadata.labels.get(key)?.as_str())?
                    .strip_suffix('-')?,
            ))
        })
    };
    let above = (owner.kind == ReplicaSet::KIND.name).then(|| {
        match Workload::get(snapshot, ReplicaSet::KIND, pod.namespace(), &owner.name) {
            Some(set) => set.metadata.controller().map(|it| (&*it.kind, &*it.name)),
            None => by_name(),
        }
    });
    above.flatten().unwrap_or((&owner.kind, &owner.name))
}

/// The largest `count`, the largest first. It asks for their metrics if the cluster has any.
pub fn largest<'c>(
    nodes: impl Iterator<Item = &'c NodeInfo>,
    resource: &Name,
    count: usize,
    context: &Context,
) -> Vec<HolderEntry> {
    let mut by_controller = HashMap::<_, (i64, Vec<&Arc<Pod>>)>::default();
    for PodInfo { pod, holds, .. } in nodes.flat_map(|info| &info.pods) {
        let held = if resource == "pods" { 1 } else { holds.get(resource) };
        if held > 0 {
            let controller =
                pod.metadata.controller().map(|it| (&it.kind, &it.name)).ok_or(pod.name());
            let (sum, pods) = by_controller.entry((pod.namespace(), controller)).or_default();
            *sum = sum.saturating_add(held);
            pods.push(pod);
        }
    }
    let mut groups = HashMap::<_, (i64, Vec<_>)>::default();
    for ((namespace, _), (held, own)) in by_controller {
        let (sum, pods) =
            groups.entry((namespace, workload_of(own[0], context.snapshot))).or_default();
        *sum = sum.saturating_add(held);
        pods.extend(own);
    }
    let top = groups.into_iter().k_smallest_by_key(count, |(key, (sum, _))| (Reverse(*sum), *key));
    let each = top.map(|((namespace, (kind, name)), (requested, pods))| {
        if usage::has_pods(context) {
            usage::request_for_pods(Some(namespace), context);
        }
        let object =
            ObjectRef { kind: kind.into(), namespace: namespace.clone(), name: name.into() };
        let used = usage::of_pods(pods.iter().map(|pod| pod.as_ref()), resource, context);
        HolderEntry { object, pods: pods.len(), resource: resource.clone(), requested, used }
    });
    each.collect()
}

/// For a pod that lacks nothing but room, a sentence on who has it.
pub fn of_shortage(pod: &Pod, cluster: &Cluster, context: &Context) -> Option<String> {
    let ranking = Ranking::new(&SchedulingCycle::new(pod, cluster));
    let resource = ranking.scarce()?;
    let nodes = ranking.nodes(ranking.contenders()).map(|(node, _)| node);
    let holders = largest(nodes, &resource, IN_A_FINDING, context);
    let each = holders.iter().map(|HolderEntry { object, requested, used, .. }| {
        let used = used.map_or(String::new(), |used| format!(", uses {}", rough(&resource, used)));
        format!("{} ({}{used})", object.path(), rough(&resource, *requested))
    });
    let what = if resource == "pods" { "pod slots are" } else { &format!("{resource} is") };
    (!holders.is_empty()).then(|| format!("The most {what} held by {}.", words::and(each)))
}
