//! What each pool of nodes has, has given away, uses, and cannot give away.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};

use itertools::Itertools;
use unstuck_core::{Name, words};
use unstuck_scheduler::NodeInfo;
use unstuck_scheduler::objects::Pod;

use crate::analysis::node_fit::names::pool_of;
use crate::analysis::scale_up::Autoscalers;
use crate::analysis::{Context, usage};
use crate::report::{PoolEntry, PoolResource};

/// The resources that nearly every pod needs.
const USUAL: [&str; 3] = ["cpu", "memory", "pods"];

pub fn all(
    nodes: &[&NodeInfo],
    group_by: Option<&Name>,
    autoscalers: &Autoscalers,
    context: &Context,
) -> Vec<PoolEntry> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    nodes.iter().for_each(|info| groups.entry(name_of(info, group_by)).or_default().push(*info));
    if let Some(key) =
        group_by.filter(|key| nodes.iter().all(|info| info.labels().get(key).is_none()))
    {
        context.inputs.cannot_check(format!("Label {key}"), "no node has it");
    }
    let growth = autoscalers.limits(context);
    let each = groups.into_iter().map(|(name, nodes)| {
        let own: HashSet<_> = nodes.iter().map(|info| info.name()).collect();
        let growth = growth.iter().filter(|it| it.members.iter().any(|node| own.contains(node)));
        PoolEntry {
            name,
            nodes: nodes.len(),
            unavailable_nodes: nodes.iter().filter(|info| is_unavailable(info)).count(),
            resources: resources(&nodes, context),
            growth: growth.map(|it| it.entry.clone()).collect(),
        }
    });
    let mut pools = each.collect_vec();
    // A pool that is scaled to zero has no node to show it.
    let empty = growth.iter().filter(|it| it.members.is_empty() && group_by.is_none());
    for it in empty {
        match pools.iter_mut().find(|pool| pool.name == it.name) {
            Some(pool) => pool.growth.push(it.entry.clone()),
            None => pools.push(PoolEntry {
                name: it.name.clone(),
                growth: vec![it.entry.clone()],
                ..PoolEntry::default()
            }),
        }
    }
    pools.sort_by_key(|pool| Reverse(pool.resources.values().map(fullness).max()));
    pools
}

/// The share that is requested, in thousandths.
pub fn fullness(resource: &PoolResource) -> i128 {
    i128::from(resource.requested) * 1000 / i128::from(resource.allocatable.max(1))
}

fn name_of(info: &NodeInfo, group_by: Option<&Name>) -> Name {
    let labels = info.labels();
    match group_by.map_or_else(|| pool_of(labels), |key| labels.get(key)) {
        Some(name) if name.is_empty() => "(empty)".into(),
        Some(name) => name.clone(),
        None if group_by.is_none()
            && labels.get("node-role.kubernetes.io/control-plane").is_some() =>
        {
            "(control plane)".into()
        }
        None if group_by.is_none() => "(no pool)".into(),
        None => "(none)".into(),
    }
}

fn is_unavailable(info: &NodeInfo) -> bool {
    info.node.cordoned || info.node.unready.is_some()
}

fn requested(info: &NodeInfo, resource: &str) -> i64 {
    if resource == "pods" { info.pods.len() as i64 } else { info.used.get(resource) }
}

fn free(info: &NodeInfo, resource: &str) -> i64 {
    info.allocatable.get(resource).saturating_sub(requested(info, resource)).max(0)
}

fn resources(nodes: &[&NodeInfo], context: &Context) -> BTreeMap<Name, PoolResource> {
    let typical = USUAL.map(|resource| (resource, median_request(nodes, resource)));
    let lacking = nodes.iter().map(|info| {
        let lacks = typical.iter().filter(|(resource, needed)| free(info, resource) < *needed);
        lacks.map(|(resource, _)| *resource).collect_vec()
    });
    let lacking = lacking.collect_vec();
    let names = nodes
        .iter()
        .flat_map(|info| info.allocatable.iter().chain(info.used.iter()))
        .map(|(name, _)| name);
    let each = names.unique().filter(|name| !name.starts_with("attachable-volumes-")).map(|name| {
        let sum = |amount: &dyn Fn(&NodeInfo) -> i64| {
            nodes.iter().map(|info| amount(info)).fold(0, i64::saturating_add)
        };
        let mut stranded = BTreeMap::<_, i64>::new();
        for (info, lacks) in
            nodes.iter().zip(&lacking).filter(|(_, lacks)| !lacks.contains(&name.as_str()))
        {
            if let Some(other) = lacks.first() {
                let sum = stranded.entry(*other).or_default();
                *sum = sum.saturating_add(free(info, name));
            }
        }
        stranded.retain(|_, amount| *amount > 0);
        let resource = PoolResource {
            allocatable: sum(&|info| info.allocatable.get(name)),
            requested: sum(&|info| requested(info, name)),
            used: used_by_all(nodes, name, context),
            stranded: stranded.values().copied().fold(0, i64::saturating_add),
            stranded_by: stranded
                .iter()
                .max_by_key(|(_, amount)| **amount)
                .map(|(other, _)| (*other).into()),
        };
        (name.clone(), resource)
    });
    each.collect()
}

/// Among the pods that request any and could be on another node. Each pod takes one slot.
fn median_request(nodes: &[&NodeInfo], resource: &str) -> i64 {
    if resource == "pods" {
        return 1;
    }
    let pods = nodes.iter().flat_map(|info| &info.pods).filter(|it| !it.pod.is_node_bound());
    let mut requests =
        pods.map(|it| it.holds.get(resource)).filter(|amount| *amount > 0).collect_vec();
    let middle = requests.len().saturating_sub(1) / 2;
    if requests.is_empty() { 1 } else { *requests.select_nth_unstable(middle).1 }
}

/// A sum over some of the nodes would look like a pool with room to spare.
fn used_by_all(nodes: &[&NodeInfo], resource: &str, context: &Context) -> Option<i64> {
    let each = nodes.iter().map(|info| (info, used(info, resource, context))).collect_vec();
    let sum = usage::total(each.iter().map(|(_, used)| *used))?;
    let lacking = each.iter().filter(|(info, used)| used.is_none() && info.node.unready.is_none());
    let lacking = lacking.map(|(info, _)| info.name()).collect_vec();
    if !lacking.is_empty() {
        let what = format!("Metrics of {}", words::truncated_list(&lacking, lacking.len(), 3));
        context.inputs.cannot_check(what, "there are none, so the use of that pool is not shown");
    }
    lacking.is_empty().then_some(sum)
}

/// The node's own figure, with that of the pods that are only supposed to be there. Without one, the sum
/// over its pods, if those of all namespaces were measured.
fn used(info: &NodeInfo, resource: &str, context: &Context) -> Option<i64> {
    if !["cpu", "memory"].contains(&resource) {
        return None;
    }
    let pods = info.pods.iter().map(|it| it.pod.as_ref()).filter(|_| usage::has_pods(context));
    let has_moved = |pod: &&Pod| {
        context
            .snapshot
            .get::<Pod>(pod.namespace(), pod.name())
            .is_some_and(|it| it.node != pod.node)
    };
    match usage::of_node(info.name(), resource, context) {
        Some(own) => usage::total(
            pods.filter(has_moved)
                .map(|pod| usage::of_pod(pod, resource, context))
                .chain([Some(own)]),
        ),
        None if usage::has_all_pods(context) => usage::of_pods(pods, resource, context).or(info
            .pods
            .is_empty()
            .then_some(0)
            .filter(|_| usage::has_pods(context))),
        None => None,
    }
}
