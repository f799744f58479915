//! Nodes that keep a taint from their start, or that lack a network plugin.

use itertools::Itertools;
use unstuck_core::objects::Taint;
use unstuck_core::report::Risk;
use unstuck_core::{redact, words};
use unstuck_scheduler::{NodeInfo, Reason};

use super::agents::{Agent, State};
use crate::analysis::context::Context;
use crate::analysis::node_fit::names;
use crate::analysis::node_fit::ranking::{NodeFit, Ranking};
use crate::analysis::node_fit::taints::TaintKind;
use crate::kinds::{NODE_POOL_LABEL, NodePool};
use crate::report::{Advice, Code, Command, RemedyKind, RootCause};

const UNINITIALIZED: &str = "node.cloudprovider.kubernetes.io/uninitialized";

/// The words of a taint's key that name no program.
const FILLER: &str = "agent autoscaler aws azure cluster com dev example gke ignore initializing io k8s kubernetes \
                      net node not notready org readiness ready sh startup taint uninitialized unready";

const NETWORK_PLUGINS: [&[&str]; 12] = [
    &["antrea-agent"],
    &["aws-node"],
    &["azure-cns"],
    &["calico-node"],
    &["canal"],
    &["cilium"],
    &["flannel"],
    &["kindnet"],
    &["kube-ovn-cni"],
    &["kube-router"],
    &["ovnkube-node"],
    &["weave-net"],
];

/// How many nodes are looked at, and how many a command names.
const NODES: usize = 20;

/// The taints that are all that keeps the pod off a node. A starting node has no devices yet either.
fn only_taints<'a>(fit: &'a NodeFit, node: &NodeInfo) -> Option<&'a [Taint]> {
    let is_device = |reason: &&Reason| match reason {
        Reason::Insufficient { resource, allocatable: ..=0, .. } => {
            node.node.capacity.get(resource).is_some_and(|it| it.units() != 0)
        }
        _ => false,
    };
    match fit.reasons.iter().filter(|reason| !is_device(reason)).exactly_one() {
        Ok(Reason::Taints(taints)) => Some(taints),
        _ => None,
    }
}

fn is_startup(taint: &Taint, node: &NodeInfo, context: &Context) -> bool {
    let pool = node
        .labels()
        .get(NODE_POOL_LABEL)
        .and_then(|name| context.snapshot.named::<NodePool>(name));
    TaintKind::from_taint(taint) == TaintKind::Starting
        || pool.is_some_and(|pool| {
            pool.spec.template.spec.startup_taints.iter().any(|it| it.key == taint.key)
        })
}

/// The taint that Kubernetes sets until a node's network works.
fn is_for_network(taint: &Taint, node: &NodeInfo) -> bool {
    let lacks_plugin = |message: String| {
        message.contains("NetworkPluginNotReady") || message.contains("NetworkReady=false")
    };
    taint.key == "node.kubernetes.io/not-ready"
        && node.node.unready.as_ref().is_some_and(|it| lacks_plugin(redact::text(&it.message)))
}

pub fn find(ranking: &Ranking, context: &Context) -> Option<RootCause> {
    let may_be_starting = |it: &Reason| {
        matches!(it, Reason::Taints(_) | Reason::Insufficient { allocatable: ..=0, .. })
    };
    let tainted = ranking.all.iter().filter(|fit| fit.reasons.iter().all(may_be_starting));
    let held = ranking.nodes(tainted).filter_map(|(node, fit)| {
        let taints = only_taints(fit, node)?;
        let is_held =
            taints.iter().all(|it| is_startup(it, node, context) || is_for_network(it, node));
        // The network plugin and other agents often wait for the cloud controller manager.
        let first =
            taints.iter().min_by_key(|it| (it.key != UNINITIALIZED, is_for_network(it, node)))?;
        is_held.then_some((node, first))
    });
    let held = held.collect_vec();
    held.iter().take(NODES).find_map(|(node, taint)| {
        let alike = held
            .iter()
            .filter(|(_, other)| other.key == taint.key)
            .map(|(node, _)| *node)
            .collect_vec();
        let cause = match is_for_network(taint, node) {
            true => without_network(node, &alike, context),
            false => with_taint(taint, node, &alike, context),
        };
        Some(RootCause { nodes: alike.iter().map(|node| node.name().clone()).collect(), ..cause? })
    })
}

/// The agent, and whether it is known to be the one that removes the taint.
fn remover(taint: &Taint) -> (Agent, bool) {
    let domain = taint.key.split('/').next().unwrap_or_default();
    let words = |text: &str| {
        let words = text
            .split(['.', '/', '-', '_'])
            .filter(|word| !FILLER.split_whitespace().contains(word));
        words.map(str::to_ascii_lowercase).collect_vec()
    };
    let parts =
        Some(words(domain)).filter(|parts| !parts.is_empty()).unwrap_or_else(|| words(&taint.key));
    let by_words = |title: String| Agent {
        title,
        names: if parts.is_empty() { Vec::new() } else { vec![parts.clone()] },
        is_per_node: true,
    };
    match domain {
        "node.cloudprovider.kubernetes.io" => {
            let names: [&[&str]; 4] =
                [&["cloud-controller"], &["cloud-provider"], &["cloud-node-manager"], &["-ccm"]];
            (Agent::new("the cloud controller manager", &names, false), true)
        }
        "karpenter.sh" => (Agent::new("Karpenter", &[&["karpenter"]], false), false),
        _ if domain.contains("cilium") => (Agent::new("Cilium", &[&["cilium"]], true), true),
        _ if domain.contains("csi") => {
            (by_words(format!("the CSI driver {domain}")), !domain.contains(".eks."))
        }
        _ => (by_words(format!("the agent for {domain}")), false),
    }
}

fn with_taint(
    taint: &Taint,
    node: &NodeInfo,
    alike: &[&NodeInfo],
    context: &Context,
) -> Option<RootCause> {
    let (mut agent, is_identified) = remover(taint);
    let mut state = agent.state(node, context);
    // It is Cilium's operator that removes the taint, once the agent runs.
    if matches!(state, State::Running(_)) && taint.key.contains("cilium") {
        let operator = Agent::new("Cilium's operator", &[&["cilium-operator"]], false);
        if let troubled @ State::InTrouble(..) = operator.state(node, context) {
            (agent, state) = (operator, troubled);
        }
    }
    if !state.is_fault(node, context) {
        return None;
    }
    let (short, full) = match state {
        State::Absent if !is_identified => {
            let text = "no DaemonSet is named like an agent that removes it".to_owned();
            (text.clone(), text)
        }
        _ => state.describe(&agent, node),
    };
    let keep = words::pluralize(alike.len(), "keeps", "keep");
    let nodes = names::list(alike.iter().copied());
    let cause =
        RootCause::new(Code::StartupTaint, format!("nodes keep the taint {}: {short}", taint.key))
            .with_clause(format!("{nodes} {keep} the startup taint {}, and {full}", taint.key))
            .with_facts(joined(node, context))
            .with_advice(state.advice("why it leaves the taint on", context));
    Some(match state {
        State::Absent if taint.key == UNINITIALIZED => {
            let summary = "Install the cloud controller manager. If the cloud runs it, check the nodes' providerID and its rights in the cloud.";
            let note = "Do not remove or tolerate the taint: the nodes lack their addresses and zones until then.";
            cause.with_advice([Advice::new(
                RemedyKind::FixAgent,
                "cloud-controller-manager",
                Risk::Review,
                summary,
            )
            .with_note(note)])
        }
        State::Absent => cause.with_advice([remove_taint(taint, &agent, alike)]),
        _ => cause,
    })
}

fn joined(node: &NodeInfo, context: &Context) -> Option<String> {
    node.node.metadata.created.map(|at| format!("{} joined{}.", node.name(), context.ago(Some(at))))
}

fn remove_taint(taint: &Taint, agent: &Agent, nodes: &[&NodeInfo]) -> Advice {
    let title = &agent.title;
    let summary =
        format!("If {title} was uninstalled, remove the taint that it left. Otherwise install it.");
    let advice = Advice::new(RemedyKind::RemoveTaint, &taint.key, Risk::Review, summary);
    let pools =
        nodes.iter().filter_map(|node| names::pool_of(node.labels())).unique().collect_vec();
    let advice = match pools.is_empty() {
        true => advice.with_note("Remove it from the settings that new nodes register with, too."),
        false => advice.with_note(format!(
            "Remove it from pool {} first, or new nodes will have it too.",
            words::and(pools)
        )),
    };
    let names = nodes
        .iter()
        .map(|node| node.name().as_str())
        .filter(|name| !name.starts_with('-'))
        .collect_vec();
    let names = if names.len() > NODES { vec!["--all"] } else { names };
    advice.with_command(Command::plain(
        &[&["taint", "nodes"], &names[..], &[&format!("{}-", taint.key)]].concat(),
    ))
}

fn without_network(node: &NodeInfo, alike: &[&NodeInfo], context: &Context) -> Option<RootCause> {
    let agent = Agent::new("the network plugin", &NETWORK_PLUGINS, true);
    let state = agent.state(node, context);
    if !state.is_fault(node, context) {
        return None;
    }
    let (short, full) = match state {
        State::Absent => (
            "no known network plugin is installed".to_owned(),
            "no known network plugin is installed".to_owned(),
        ),
        _ => state.describe(&agent, node),
    };
    let install = || {
        Advice::new(RemedyKind::FixAgent, "cni", Risk::Review, "Install a network plugin (CNI).")
    };
    let said =
        node.node.unready.iter().map(|it| {
            format!("The kubelet of {} says: {}", node.name(), redact::text(&it.message))
        });
    let is = words::pluralize(alike.len(), "is", "are");
    let cause = RootCause::new(Code::NetworkNotReady, format!("nodes have no network: {short}"))
        .with_clause(format!(
            "{} {is} not ready for lack of a pod network, and {full}",
            names::list(alike.iter().copied())
        ))
        .with_facts(said)
        .with_advice(
            state
                .advice("why it writes no CNI configuration", context)
                .or_else(|| matches!(state, State::Absent).then(install)),
        );
    Some(cause)
}
