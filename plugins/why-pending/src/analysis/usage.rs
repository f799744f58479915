//! What pods and nodes use now, where the metrics API answers. Amounts are as in `Resources`.

use unstuck_core::Name;
use unstuck_core::objects::{Object, ResourceList};
use unstuck_core::report::Unchecked;
use unstuck_core::snapshot::Request;
use unstuck_scheduler::Resources;
use unstuck_scheduler::objects::{Phase, Pod};

use super::Context;
use crate::kinds::{NodeMetrics, PodMetrics};

/// Asks for the use of a namespace's pods, or of all. If it cannot be had, this says why.
pub fn request_for_pods(namespace: Option<&Name>, context: &Context) -> Option<Unchecked> {
    request::<PodMetrics>(namespace, context)
}

pub fn request_for_nodes(context: &Context) -> Option<Unchecked> {
    request::<NodeMetrics>(None, context)
}

fn request<T: Object>(namespace: Option<&Name>, context: &Context) -> Option<Unchecked> {
    if context.snapshot.is_unserved(T::KIND) {
        return None;
    }
    let request = Request::list::<T>(namespace).or_gap();
    let gap = context.inputs.request(&request)?;
    // Many clusters have no metrics API, and few dumps have its answers.
    context.snapshot.refused(&request).then(|| Unchecked { what: T::KIND.name.into(), ..gap })
}

pub fn has_pods(context: &Context) -> bool {
    context.snapshot.count::<PodMetrics>() > 0
}

pub fn has_all_pods(context: &Context) -> bool {
    context.snapshot.covers(PodMetrics::KIND, None)
}

fn amount(usage: &ResourceList, resource: &str) -> Option<i64> {
    usage.get(resource).map(|_| Resources::from_list(usage).get(resource))
}

pub fn of_node(node: &Name, resource: &str, context: &Context) -> Option<i64> {
    amount(&context.snapshot.named::<NodeMetrics>(node)?.usage, resource)
}

pub fn of_pod(pod: &Pod, resource: &str, context: &Context) -> Option<i64> {
    let metrics = context.snapshot.get::<PodMetrics>(pod.namespace(), pod.name())?;
    total(metrics.containers.iter().map(|it| amount(&it.usage, resource)))
}

/// `None` if one that runs has no metrics, or none has any.
pub fn of_pods<'p>(
    pods: impl Iterator<Item = &'p Pod>,
    resource: &str,
    context: &Context,
) -> Option<i64> {
    let each = pods.map(|pod| (pod, of_pod(pod, resource, context)));
    let each = each.filter(|(pod, used)| used.is_some() || pod.phase == Phase::Running);
    let all: Option<Vec<_>> = each.map(|(_, used)| used).collect();
    all?.into_iter().reduce(i64::saturating_add)
}

pub fn of_container(pod: &Pod, name: &str, resource: &str, context: &Context) -> Option<i64> {
    let metrics = context.snapshot.get::<PodMetrics>(pod.namespace(), pod.name())?;
    amount(&metrics.containers.iter().find(|it| it.name == name)?.usage, resource)
}

/// The sum of those that are known, unless none is.
pub fn total(amounts: impl Iterator<Item = Option<i64>>) -> Option<i64> {
    amounts.flatten().reduce(i64::saturating_add)
}
