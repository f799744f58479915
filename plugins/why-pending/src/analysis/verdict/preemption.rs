//! Says whom a pod preempts, or why preemption does not help it.

use std::sync::Arc;

use itertools::Itertools;
use unstuck_core::words::{self, pluralize};
use unstuck_scheduler::devices::Obstacle;
use unstuck_scheduler::objects::Pod;
use unstuck_scheduler::plugins::dynamic_resources::uses_devices;
use unstuck_scheduler::{
    Candidate, NoPreemption, NodeInfo, NodeObstacle, OnNodes, Preemption, Reason, SchedulingCycle,
};

use super::funnel;
use crate::analysis::node_fit::{names, phrases};
use crate::report::{Code, Diagnosis, PreemptionEntry, Verdict};

pub fn diagnose(
    Preemption { best, equals, tied, sampled }: &Preemption,
    cycle: &SchedulingCycle,
    every_node: bool,
) -> Diagnosis {
    let some = |pods: &[Arc<Pod>]| words::truncated_list(pods, pods.len(), 3);
    let mut facts = Vec::new();
    for (victim, budget) in &best.violations {
        facts.push(format!(
            "That breaks the disruption budget {budget} of {victim}, which preemption may do."
        ));
    }
    if !equals.is_empty() {
        facts.push(format!(
            "{} could be taken instead, having the same priority and start time.",
            some(equals)
        ));
    }
    if !tied.is_empty() {
        let nodes = words::truncated_list(
            &tied.iter(cycle.cluster).take(4).map(NodeInfo::name).collect_vec(),
            tied.len(),
            3,
        );
        facts.push(format!("{nodes} would do just as well, and the scheduler picks at random."));
    }
    if *sampled {
        facts.push("With this many candidates the scheduler compares only a random part, and may choose another.".into());
    }
    Diagnosis {
        verdict: Verdict::Preempts,
        code: Code::PodPreempts,
        cause: match best.victims.iter().all(|victim| victim.metadata.is_terminating()) {
            true => {
                format!("fits on {} after the termination of {}", best.node, some(&best.victims))
            }
            false => format!("fits only by preempting {} on {}", some(&best.victims), best.node),
        },
        facts,
        preemption: Some(PreemptionEntry {
            alternatives: cycle
                .candidates_on(tied)
                .take(funnel::named(every_node))
                .map(|it| entry(&it))
                .collect(),
            ..entry(best)
        }),
        ..Diagnosis::default()
    }
}

fn entry(candidate: &Candidate) -> PreemptionEntry {
    let pods = |terminating| {
        let chosen =
            candidate.victims.iter().filter(|pod| pod.metadata.is_terminating() == terminating);
        chosen.map(ToString::to_string).collect()
    };
    PreemptionEntry {
        node: candidate.node.clone(),
        victims: pods(false),
        terminating: pods(true),
        alternatives: Vec::new(),
    }
}

pub fn awaiting(pod: &Pod, victims: &[Arc<Pod>]) -> String {
    let names = words::truncated_list(victims, victims.len(), 3);
    let node = &pod.nominated_node;
    format!("it waits for {names}, preempted on {node}, to finish terminating")
}

pub fn why_not(cycle: &SchedulingCycle, why: &NoPreemption, sees_pods: bool) -> String {
    let NoPreemption::Obstacles(obstacles) = why else {
        return "Preemption does not help: its preemptionPolicy is Never.".into();
    };
    let mut no_victims = Vec::new();
    let mut not_enough = Vec::new();
    for OnNodes { nodes, value } in obstacles {
        match value {
            NodeObstacle::Unresolvable => {}
            NodeObstacle::NoVictims => no_victims.push(nodes),
            NodeObstacle::StillFails(reasons) => {
                not_enough.extend(reasons.first().map(|reason| (nodes, reason)))
            }
        }
    }
    let mut parts = Vec::new();
    if !no_victims.is_empty() {
        let nodes = names::of_sets(&no_victims, cycle.cluster);
        let priority = cycle.pod.priority();
        let known = if sees_pods { "" } else { " known" };
        parts.push(format!("no{known} pod on {nodes} has a priority below its own, {priority}"));
    }
    if let Some((nodes, reason)) = not_enough.first()
        && let Some(node) = nodes.iter(cycle.cluster).next().map(NodeInfo::name)
    {
        let others = not_enough.iter().map(|(nodes, _)| nodes.len()).sum::<usize>() - 1;
        let others = match others {
            0 => String::new(),
            _ => format!(
                ", and {} {} too",
                words::count(others, "other node"),
                pluralize(others, "fails", "fail")
            ),
        };
        parts.push(format!(
            "even with every pod of lower priority gone, {node} {}{others}",
            phrases::shared(reason, 1)
        ));
    }
    if parts.is_empty() {
        let lacks_devices = |node: &Arc<NodeInfo>| matches!(&cycle.all_reasons(node)[..], [Reason::Devices(it)] if it.obstacle == Obstacle::Taken);
        parts.push(
            match uses_devices(cycle.pod, cycle.cluster)
                && cycle.cluster.nodes().iter().any(lacks_devices)
            {
                true => "the scheduler does not preempt for devices".into(),
                false => "no node fails for a reason that removing pods would cure".into(),
            },
        );
    }
    format!("Preemption does not help: {}.", parts.join("; "))
}
