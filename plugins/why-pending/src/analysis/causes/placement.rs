//! Causes that lie in how the nodes are laid out.

use std::sync::Arc;

use itertools::Itertools;
use unstuck_core::objects::ObjectRef;
use unstuck_core::words;
use unstuck_scheduler::objects::Pod;
use unstuck_scheduler::plugins::{inter_pod_affinity, node_affinity};
use unstuck_scheduler::{Plugin, Reason, SchedulingCycle};

use super::Cause;
use crate::analysis::context::Context;
use crate::analysis::node_fit::ranking::{Distance, NodeFit, Ranking, count};
use crate::analysis::node_fit::{figures, phrases};
use crate::analysis::owners;
use crate::kinds::Controller;
use crate::report::{Advice, Code, Command, RootCause};

/// A DaemonSet's pod has one node, and room elsewhere is of no use to it.
pub fn daemon_node(ranking: &Ranking, cycle: &SchedulingCycle) -> Option<Cause> {
    let owner = cycle
        .pod
        .metadata
        .controller()
        .filter(|owner| Controller::named(&owner.kind).is_some_and(Controller::is_per_node))?;
    let node = node_affinity::named_nodes(&cycle.pod.spec)?.into_iter().exactly_one().ok()?;
    let problem = match ranking.all.iter().find(|fit| *fit.node.name() == node) {
        Some(fit) => words::and(fit.reasons.iter().map(|reason| match reason.holder() {
            Some(holder) => format!("{} ({holder})", phrases::shared(reason, 1)),
            None => phrases::shared(reason, 1),
        })),
        None => "does not exist".to_owned(),
    };
    Some((
        Code::DaemonsetNodeBlocked,
        format!("{} {} made it for node {node} alone, which {problem}", owner.kind, owner.name),
    ))
}

/// A domain that counts towards the skew, although the pod can use none of its nodes.
pub fn unusable_domain(ranking: &Ranking, cycle: &SchedulingCycle) -> Option<Cause> {
    let (key, domain) = ranking.deciding().find_map(|(_, reason)| match reason {
        Reason::Skew { key, lowest: Some((domain, _)), .. } => Some((key, domain)),
        _ => None,
    })?;
    let column = cycle.cluster.label_column(std::slice::from_ref(key));
    let id = column.values.iter().position(|value| value.as_ref() == Some(domain))? as u32;
    let (mut members, mut bars) = (Vec::new(), Vec::new());
    for fit in &ranking.all {
        let known = members.len();
        members.extend(fit.alike.positions().filter(|position| column.ids[*position] == id));
        if members.len() > known {
            let is_bar = |reason: &&Reason| {
                matches!(reason, Reason::Taints(_) | Reason::Cordoned | Reason::Drained)
            };
            bars.push(fit.reasons.iter().find(is_bar)?);
        }
    }
    // Another domain may be as empty, and keep the pod out just the same.
    let mut honouring = cycle.pod.clone();
    for constraint in &mut Arc::make_mut(&mut honouring.spec).topology_spread_constraints {
        constraint.node_taints_policy = "Honor".into();
    }
    SchedulingCycle::new(&honouring, cycle.cluster).feasible().next()?;

    let alike = bars.iter().map(|reason| phrases::shared(reason, members.len())).all_equal_value();
    let why = alike.unwrap_or_else(|_| "are tainted or cordoned".to_owned());
    let first = members.iter().take(3).map(|position| cycle.cluster.nodes().at(*position).name());
    let nodes = words::truncated_list(&first.collect_vec(), members.len(), 2);
    Some((
        Code::SpreadDomainUnusable,
        format!(
            "its topology spread sends it to {key}={domain}, a domain formed only by {nodes}, which {why}; such nodes count unless nodeTaintsPolicy is Honor"
        ),
    ))
}

/// Enough is free in total, but not on any one node.
pub fn fragmentation(ranking: &Ranking, cycle: &SchedulingCycle) -> Option<Cause> {
    let contenders = ranking.contenders();
    if contenders.iter().any(|fit| fit.distance != Distance::Occupied) {
        return None;
    }
    let lacks = contenders.iter().flat_map(|fit| &fit.reasons).map(|reason| match reason {
        Reason::Insufficient { resource, needed, .. } => Some((resource, *needed)),
        _ => None,
    });
    let lacks = lacks.collect::<Option<Vec<_>>>()?.into_iter().unique().collect_vec();
    let free =
        |resource| contenders.iter().flat_map(move |fit| fit.alike.free(resource, cycle.cluster));
    let total = |resource| free(resource).fold(0, i64::saturating_add);
    let count = count(contenders);
    if count < 2 || lacks.iter().any(|(resource, needed)| total(resource) < *needed) {
        return None;
    }
    let needs = words::and(
        lacks
            .iter()
            .map(|(resource, needed)| format!("{} {resource}", figures::rough(resource, *needed))),
    );
    let totals =
        words::and(lacks.iter().map(|(resource, _)| {
            format!("{} {resource}", figures::rough(resource, total(resource)))
        }));
    let each = match lacks[..] {
        [(resource, _)] => {
            format!("at most {} on any one", figures::rough(resource, free(resource).max()?))
        }
        _ => "no one node has enough of each".to_owned(),
    };
    Some((
        Code::Fragmentation,
        format!(
            "it needs {needs} on one node, and the free room is fragmented: {totals} over {count} nodes, but {each}"
        ),
    ))
}

/// An anti-affinity that is meant for the pod's replicas, and matches another workload's pods too.
pub fn wide_anti_affinity(
    ranking: &Ranking,
    cycle: &SchedulingCycle,
    context: &Context,
) -> Option<String> {
    let pod = cycle.pod;
    let terms = &pod.spec.affinity.pod_anti;
    let is_for_replicas = terms
        .iter()
        .filter_map(|term| term.label_selector.as_ref())
        .any(|it| it.matches(&pod.metadata.labels));
    if !is_for_replicas || pod.metadata.controller().is_none() {
        return None;
    }
    let reasons = ranking.contenders().iter().flat_map(|fit| &fit.reasons);
    let avoided = reasons.filter(|it| {
        it.plugin() == Plugin::InterPodAffinity && !matches!(it, Reason::Repelled { .. })
    });
    let workload = |pod: &Pod| {
        owners::top(pod, context).map_or_else(|| owners::root(pod, context), |top| top.reference())
    };
    let own = workload(pod);
    let others = avoided
        .filter_map(Reason::holder)
        .unique_by(|it| it.metadata.controller())
        .take(8)
        .map(|it| workload(it));
    let others = others.filter(|it| *it != own).unique().collect_vec();
    (!others.is_empty()).then(|| {
        format!(
            "Its anti-affinity matches more than its replicas: the pods of {} too.",
            words::truncated_list(&others, others.len(), 2)
        )
    })
}

/// A pod affinity to a pod that is itself without a node.
pub fn pending_partner(ranking: &Ranking, cycle: &SchedulingCycle) -> Option<RootCause> {
    let (pod, snapshot) = (cycle.pod, cycle.cluster.snapshot);
    let lacks_partner =
        |fit: &NodeFit| fit.reasons.iter().any(|it| matches!(it, Reason::PodAffinity(_)));
    if !ranking.all.iter().all(lacks_partner) {
        return None;
    }
    let needs = |one: &Pod, other: &Pod| {
        let terms = &one.spec.affinity.pod;
        !terms.is_empty()
            && terms.iter().all(|term| inter_pod_affinity::picks(term, one, other, snapshot))
    };
    let mut partners =
        snapshot.all::<Pod>().filter(|other| other.awaits_scheduler() && needs(pod, other));
    // Of two that need each other, neither is the cause.
    let partner = partners.find(|other| !needs(other, pod))?;
    let command = Command::WhyPending(ObjectRef::to(partner.as_ref()));
    let advice = Advice::inspect(partner, format!("Find out why {partner} is Pending."), command);
    let cause = RootCause::new(
        Code::PodAffinity,
        format!("it has to run beside {partner}, which has no node"),
    );
    Some(cause.with_advice([advice]))
}
