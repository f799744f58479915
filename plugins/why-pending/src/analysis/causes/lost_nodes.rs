//! Nodes that are down or gone, and the local volumes and Terminating pods that stay with them.

use itertools::Itertools;
use unstuck_core::objects::{Object, ObjectRef};
use unstuck_core::report::Risk;
use unstuck_core::{Name, duration, redact, words};
use unstuck_scheduler::objects::{Node, Pod};
use unstuck_scheduler::{Reason, SchedulingCycle};

use super::agents::START_TIME;
use crate::analysis::claims;
use crate::analysis::context::Context;
use crate::analysis::node_fit::names;
use crate::analysis::node_fit::ranking::{Distance, NodeFit, Ranking};
use crate::kinds::{Controller, PersistentVolume, PersistentVolumeClaim, owned_by};
use crate::report::{Advice, Code, Command, RemedyKind, RootCause};

/// "unreachable" or "not ready".
fn state(node: &Node) -> Option<&'static str> {
    node.unready
        .as_ref()
        .map(|ready| if ready.status == "Unknown" { "unreachable" } else { "not ready" })
}

/// A node that has just joined is not ready until its agents have started.
fn is_down(node: &Node, context: &Context) -> bool {
    let is_new = context.age(node.metadata.created).is_some_and(|age| age <= START_TIME);
    node.unready.as_ref().is_some_and(|ready| ready.status == "Unknown" || !is_new)
}

/// A sentence that says for how long.
pub(super) fn outage(node: &Node, context: &Context) -> Option<String> {
    let ready = node.unready.as_ref()?;
    let length = context
        .age(ready.last_transition_time)
        .map_or(String::new(), |age| format!(" for {}", duration::human(age)));
    let said = Some(redact::text(&ready.message))
        .filter(|it| !it.is_empty())
        .map_or(".".into(), |it| format!(": {it}"));
    Some(format!("{} has been {}{length}{said}", node.metadata.name, state(node)?))
}

pub(super) fn restore(node: &Node) -> Advice {
    let name = &node.metadata.name;
    Advice::new(
        RemedyKind::RestoreNode,
        name,
        Risk::Safe,
        format!("Bring {name} back: check its machine, its network and its kubelet."),
    )
    .with_command(Command::on("describe", ObjectRef::to(node), &[]))
}

/// The nodes that come nearest would take the pod if they were up.
pub fn down(ranking: &Ranking, cycle: &SchedulingCycle, context: &Context) -> Option<RootCause> {
    let is_only_unavailable = |fit: &&NodeFit| {
        fit.reasons.iter().all(|it| Distance::from_reason(it) == Distance::Unavailable)
    };
    let nodes = ranking.nodes(ranking.contenders().iter().filter(is_only_unavailable));
    let nodes =
        nodes.map(|(info, _)| info).filter(|info| is_down(&info.node, context)).collect_vec();
    let first = &nodes.first()?.node;
    let subject = names::list(nodes.iter().copied());
    let states = nodes.iter().filter_map(|info| state(&info.node)).unique().join(" or ");
    let title = format!("{subject} {} {states}", words::pluralize(nodes.len(), "is", "are"));
    let cause = RootCause::new(Code::NodeDown, &title)
        .with_facts(nodes.iter().take(2).filter_map(|info| outage(&info.node, context)))
        .with_advice([restore(first)]);
    Some(match local_volumes(cycle.pod, context).next() {
        Some((claim, _)) => cause
            .with_clause(format!(
                "{title}, and the volume of its claim {} is only there",
                claim.metadata.name
            ))
            .with_advice([delete_claim(claim, cycle.pod)]),
        None => cause.with_clause(format!("{title}, and no other node suits it")),
    })
}

/// Each with the values by which its volume names its node.
fn local_volumes<'s>(
    pod: &Pod,
    context: &Context<'s>,
) -> impl Iterator<Item = (&'s PersistentVolumeClaim, Vec<Name>)> + use<'s> {
    let snapshot = context.snapshot;
    claims::for_pod(pod, snapshot).into_iter().filter_map(|claim| {
        let terms = &snapshot.named::<PersistentVolume>(&claim.spec.volume_name)?.affinity()?.terms;
        let rules = terms
            .iter()
            .map(|term| term.expressions.iter().find(|rule| claims::names_one_node(rule)));
        let rules: Vec<_> = rules.collect::<Option<_>>()?;
        Some((claim.as_ref(), rules.iter().flat_map(|rule| rule.values.clone()).collect()))
    })
}

pub fn gone_with_volume(
    ranking: &Ranking,
    cycle: &SchedulingCycle,
    context: &Context,
) -> Option<RootCause> {
    let is_unreachable = |name: &Name| {
        let misses = |fit: &NodeFit| {
            fit.reasons
                .iter()
                .any(|it| matches!(it, Reason::VolumeAffinity { claim, .. } if claim == name))
        };
        ranking.all.iter().all(misses)
    };
    let (claim, hosts) = local_volumes(cycle.pod, context)
        .find(|(claim, _)| is_unreachable(&claim.metadata.name))?;
    let is_absent = |host: &Name| {
        cycle.cluster.node(host).is_none()
            && !context.bound_pods().absent_nodes.contains(&host.as_str())
    };
    if !context.snapshot.covers(Node::KIND, None) || !hosts.iter().all(is_absent) {
        return None;
    }
    let hosts = hosts.iter().join(" or ");
    let name = &claim.metadata.name;
    let restore =
        format!("Have {hosts} join the cluster again, under that name and with its disk.");
    let cause = RootCause::new(
        Code::VolumeNodeGone,
        format!("the volume of claim {name} is on {hosts}, which is gone"),
    )
    .with_clause(format!(
        "the local volume {} of its claim {name} is on {hosts}, which is no longer a node",
        claim.spec.volume_name
    ))
    .with_advice([
        Advice::new(RemedyKind::RestoreNode, &hosts, Risk::Safe, restore),
        delete_claim(claim, cycle.pod),
    ]);
    Some(cause)
}

fn delete_claim(claim: &PersistentVolumeClaim, pod: &Pod) -> Advice {
    let object = ObjectRef::to(claim);
    let name = &object.name;
    // A StatefulSet makes the claims of its templates again, once their pod is gone.
    let is_made_again =
        owned_by(pod, Controller::has_ordinals) && name.ends_with(&format!("-{}", pod.name()));
    let next = if is_made_again {
        "and the pod, which come back with an empty volume"
    } else {
        "and create it again, with an empty volume"
    };
    let advice = Advice::new(
        RemedyKind::DeleteClaim,
        object.path(),
        Risk::Destructive,
        format!("If its data can be rebuilt, delete claim {name} {next}."),
    )
    .with_note("The pod loses the data of that volume.");
    match is_made_again {
        true => advice
            .with_command(Command::on("delete", object, &["--wait=false"]))
            .with_command(Command::on("delete", ObjectRef::to(pod), &[])),
        false => advice,
    }
}

/// Only a kubelet can confirm that a pod has stopped, so one on a node that is down stays Terminating.
pub fn holding_terminating(pod: &Pod, context: &Context) -> Option<RootCause> {
    if !pod.is_bound() || !context.is_overdue(pod.metadata.deletion) {
        return None;
    }
    context.inputs.require_kind::<Node>(None, "whether a Terminating pod's node is up is unknown");
    let node = context.snapshot.named::<Node>(&pod.node)?;
    let name = &pod.node;
    let title = format!("{name} is {}", state(node)?);
    let summary = format!(
        "If {name} is powered off for certain, mark it out of service. Kubernetes then deletes its pods and detaches their volumes."
    );
    let taint = Command::on(
        "taint",
        ObjectRef::to(node.as_ref()),
        &["node.kubernetes.io/out-of-service=nodeshutdown:NoExecute"],
    );
    let out_of_service = Advice::new(RemedyKind::OutOfService, name, Risk::Destructive, summary)
        .with_note("If the machine still runs, two pods can write to one volume. Remove the taint once the node is back.")
        .with_command(taint);
    let cause = RootCause::new(Code::NodeDown, &title)
        .with_clause(format!(
            "{pod} is Terminating on {name}, which is {} and cannot confirm that it has stopped",
            state(node)?
        ))
        .with_facts(outage(node, context))
        .with_advice([restore(node), out_of_service]);
    Some(cause)
}
