//! One pod's verdict: the model's decision, held to what was in sight.

use unstuck_common::{objects::Pod, output::words, report::Unchecked};

use super::{
    cause, funnel,
    nearest::Ranking,
    observed, preemption,
    sight::{Lookout, Sight},
    starting,
};
use crate::{
    report::{Diagnosis, Verdict},
    scheduler::{Cluster, Cycle, Decision, NoPreemption, Refusal, message},
};

pub(super) fn of(
    pod: &Pod,
    cluster: &Cluster,
    lookout: &mut Lookout,
    every_node: bool,
) -> (Diagnosis, Vec<Unchecked>) {
    if pod.is_bound() {
        return (starting::diagnose(pod), vec![]);
    }
    if pod.metadata.is_terminating() {
        let cause = "is being deleted, so the scheduler skips it".to_owned();
        return (Diagnosis { code: "pod-terminating", cause, ..Diagnosis::default() }, vec![]);
    }
    let cycle = Cycle::new(pod, cluster);
    let decided = match cycle.decide() {
        Decision::Gated => return (gated(pod), vec![]),
        Decision::Fits(nodes) => Diagnosis {
            verdict: Verdict::Fits,
            code: "pod-fits",
            cause: match nodes.len() {
                1 => format!("fits on {}", nodes[0]),
                count => format!("fits on {count} nodes: {}", words::some(&nodes, count, 3)),
            },
            feasible_nodes: Some(nodes),
            ..Diagnosis::default()
        },
        Decision::Preempts { reasons, preemption } => Diagnosis {
            reasons: funnel::reason_entries(&reasons, cluster, every_node),
            ..preemption::diagnose(&preemption)
        },
        Decision::Unschedulable(refusal) => refused(&cycle, &refusal, every_node),
    };
    let mut sight = lookout.survey(pod);
    if decided.verdict == Verdict::Preempts {
        sight.gaps.extend(sight.budgets.take());
    }
    (within_sight(decided, &sight, pod, cluster), sight.gaps)
}

fn gated(pod: &Pod) -> Diagnosis {
    let gates = &pod.spec.scheduling_gates;
    let cause = format!(
        "is held back by the scheduling {} {}, which the controller that added {} must remove",
        words::agree(gates.len(), "gate", "gates"),
        words::and(gates.iter().map(|gate| &gate.name)),
        words::agree(gates.len(), "it", "them"),
    );
    Diagnosis { verdict: Verdict::Gated, code: "scheduling-gated", cause, ..Diagnosis::default() }
}

fn refused(cycle: &Cycle, refusal: &Refusal, every_node: bool) -> Diagnosis {
    let mut diagnosis = Diagnosis {
        verdict: Verdict::Unschedulable,
        stuck: true,
        predicted_message: Some(message::of(refusal, cycle.pod, cycle.cluster)),
        ..Diagnosis::default()
    };
    let (code, cause) = match refusal {
        Refusal::NoNodes => ("no-nodes", "the cluster has no nodes".to_owned()),
        Refusal::Rejected(reason) => {
            let everywhere = vec![vec![reason.clone()]; cycle.cluster.nodes().len()];
            diagnosis.reasons = funnel::reason_entries(&everywhere, cycle.cluster, every_node);
            cause::of_rejection(reason, cycle.cluster)
        }
        Refusal::Filtered { reasons, preemption } => {
            let ranking = Ranking::new(cycle);
            diagnosis.reasons = funnel::reason_entries(reasons, cycle.cluster, every_node);
            diagnosis.funnel = funnel::steps(reasons, &ranking, cycle.cluster, every_node);
            diagnosis.nearest_misses = ranking.misses(cycle);
            match preemption {
                NoPreemption::Awaiting(victims) => {
                    ("awaiting-victims", preemption::awaiting(cycle.pod, victims))
                }
                other => {
                    diagnosis.why_no_preemption = Some(preemption::why_not(cycle, other));
                    cause::of_ranking(&ranking, cycle)
                }
            }
        }
    };
    Diagnosis { code, cause: format!("is unschedulable: {cause}"), ..diagnosis }
}

/// Withdraws whatever rests on something that was not seen.
fn within_sight(decided: Diagnosis, sight: &Sight, pod: &Pod, cluster: &Cluster) -> Diagnosis {
    let is_refusal = decided.verdict == Verdict::Unschedulable;
    let obstacle = match &sight.blind {
        Some(blind) => blind.clone(),
        None if is_refusal || sight.doubts.is_empty() => return decided,
        None => words::and(&sight.doubts),
    };
    let so_far = (!cluster.nodes().is_empty())
        .then(|| format!("By the rules that could be checked, it {}.", decided.cause));
    let (stuck, finding) = match observed::is_refused(pod) {
        true => (true, "was refused by the scheduler, and that cannot be checked"),
        false => (false, "cannot be checked"),
    };
    Diagnosis {
        verdict: Verdict::Unknown,
        code: "verdict-unknown",
        cause: format!("{finding}: {obstacle}"),
        stuck,
        facts: so_far.into_iter().collect(),
        predicted_message: None,
        feasible_nodes: None,
        preemption: None,
        ..decided
    }
}
