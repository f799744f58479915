//! Says whom a pod preempts, or why preemption does not help it.

use std::sync::Arc;

use itertools::Itertools;
use unstuck_core::words::{self, pluralize};
use unstuck_scheduler::devices::Obstacle;
use unstuck_scheduler::objects::Pod;
use unstuck_scheduler::plugins::dynamic_resources::uses_devices;
use unstuck_scheduler::{
    Candidate, NoPreemption, NodeInfo, NodeObstacle, Preemption, Reason, SchedulingCycle,
};

use super::funnel;
use crate::analysis::node_fit::{names, phrases};
use crate::report::{Code, Diagnosis, PreemptionEntry, Verdict};

pub fn diagnose(
    Preemption { best, equals, tied, sampled }: &Preemption,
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
            &tied.iter().map(|candidate| &candidate.node).collect_vec(),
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
            alternatives: tied.iter().take(funnel::named(every_node)).map(entry).collect(),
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
    for (node, obstacle) in cycle.cluster.nodes().iter().zip(obstacles) {
        match obstacle {
            NodeObstacle::Unresolvable => {}
            NodeObstacle::NoVictims => no_victims.push(node.as_ref()),
            NodeObstacle::StillFails(reasons) => {
                not_enough.extend(reasons.first().map(|reason| (node.name(), reason)))
            }
        }
    }
    let mut parts = Vec::new();
    if !no_victims.is_empty() {
        let nodes = names::list(no_victims);
        let priority = cycle.pod.priority();
        let known = if sees_pods { "" } else { " known" };
        parts.push(format!("no{known} pod on {nodes} has a priority below its own, {priority}"));
    }
    if let Some((node, reason)) = not_enough.first() {
        let others = not_enough.len() - 1;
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
