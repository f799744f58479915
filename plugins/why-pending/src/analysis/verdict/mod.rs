//! One pod's verdict: the model's decision, held to what was in sight.

mod cause;
mod funnel;
mod preemption;

use unstuck_core::{objects::Object, words};
use unstuck_scheduler::{Cluster, Cycle, Decision, NoPreemption, Refusal, message, objects::Pod};

use super::{
    Lookout,
    node_fit::ranking::Ranking,
    observed, roots,
    sight::{self, Sight},
};
use crate::report::{Code, Diagnosis, Verdict};

pub fn of(pod: &Pod, cluster: &Cluster, lookout: &Lookout, every_node: bool) -> Diagnosis {
    if pod.metadata.is_terminating() {
        let cause = "is being deleted, so it will not start".to_owned();
        let verdict = if pod.is_bound() { Verdict::Starting } else { Verdict::Unknown };
        return Diagnosis { verdict, code: Code::PodTerminating, cause, ..Diagnosis::default() };
    }
    if pod.is_bound() {
        return roots::starting::diagnose(pod, lookout);
    }
    let cycle = Cycle::new(pod, cluster);
    let decided = match cycle.decide() {
        Decision::Gated => return roots::queue::gated(pod, lookout),
        Decision::Fits(nodes) => Diagnosis {
            verdict: Verdict::Fits,
            code: Code::PodFits,
            cause: match nodes.len() {
                1 => format!("fits on {}", nodes[0]),
                count => format!("fits on {count} nodes: {}", words::some(&nodes, count, 3)),
            },
            feasible_nodes: Some(nodes),
            ..Diagnosis::default()
        },
        Decision::Preempts { reasons, preemption } => Diagnosis {
            reasons: funnel::reason_entries(&reasons, cluster, every_node),
            ..preemption::diagnose(&preemption, every_node)
        },
        Decision::Unschedulable(refusal) => refused(&cycle, &refusal, lookout, every_node),
    };
    let decided = roots::devices::unusable_claim(pod, lookout).unwrap_or(decided);
    let mut sight = sight::survey(pod, lookout);
    if decided.verdict == Verdict::Preempts {
        sight.gaps.extend(sight.budgets.take());
    }
    sight.gaps.iter().for_each(|gap| lookout.inputs.add_gap(gap.clone()));
    let diagnosis = within_sight(decided, &sight, pod, cluster);
    Diagnosis { clear_sight: sight.is_clear(), has_gaps: !sight.gaps.is_empty(), ..diagnosis }
}

fn refused(cycle: &Cycle, refusal: &Refusal, lookout: &Lookout, every_node: bool) -> Diagnosis {
    let mut diagnosis = Diagnosis {
        verdict: Verdict::Unschedulable,
        stuck: true,
        predicted_message: Some(message::of(refusal, cycle.pod, cycle.cluster)),
        ..Diagnosis::default()
    };
    let (code, cause) = match refusal {
        Refusal::NoNodes => (Code::NoNodes, "the cluster has no nodes".to_owned()),
        Refusal::Rejected(reason) => {
            let everywhere = vec![vec![reason.clone()]; cycle.cluster.nodes().len()];
            diagnosis.reasons = funnel::reason_entries(&everywhere, cycle.cluster, every_node);
            diagnosis.facts = roots::volumes::claim_events(cycle.pod, lookout);
            cause::of_rejection(reason, cycle.cluster)
        }
        Refusal::Filtered { reasons, preemption } => {
            let ranking = Ranking::new(cycle);
            diagnosis.reasons = funnel::reason_entries(reasons, cycle.cluster, every_node);
            let (leading, filter_cause) = cause::of_ranking(&ranking, cycle);
            diagnosis.funnel = funnel::steps(reasons, &ranking, leading, cycle.cluster, every_node);
            diagnosis.nearest_misses = ranking.misses(cycle);
            match preemption {
                NoPreemption::Awaiting(victims) => {
                    (Code::AwaitingVictims, preemption::awaiting(cycle.pod, victims))
                }
                other => {
                    let sees_pods = cycle.cluster.snapshot.covers(Pod::KIND, None);
                    diagnosis.why_no_preemption = cycle
                        .pod
                        .spec
                        .uses_default_scheduler()
                        .then(|| preemption::why_not(cycle, other, sees_pods));
                    diagnosis.facts = roots::contributing(&ranking, cycle);
                    match roots::beyond_filter(&ranking, cycle) {
                        Some(root) => {
                            diagnosis.facts.insert(0, format!("{}.", sentence(&filter_cause.1)));
                            root
                        }
                        None => filter_cause,
                    }
                }
            }
        }
    };
    Diagnosis { code, cause: format!("is unschedulable: {cause}"), ..diagnosis }
}

/// A clause as the start of a sentence. One that begins with a name keeps the name's case.
fn sentence(clause: &str) -> String {
    let first = clause.split(' ').next().unwrap_or_default();
    match ["it", "its", "the", "no", "of", "all", "both", "each"].contains(&first) {
        true => words::capital(clause),
        false if first.parse::<usize>().is_ok() => clause.to_owned(),
        false => format!("Node {clause}"),
    }
}

/// Withdraws whatever rests on something that was not seen.
fn within_sight(decided: Diagnosis, sight: &Sight, pod: &Pod, cluster: &Cluster) -> Diagnosis {
    let is_refusal = decided.verdict == Verdict::Unschedulable;
    let obstacle = match &sight.blind {
        Some(blind) => blind.clone(),
        None if is_refusal || sight.doubts.is_empty() => return decided,
        None => words::and(&sight.doubts),
    };
    let so_far = match &decided.feasible_nodes {
        _ if cluster.nodes().is_empty() => None,
        Some(nodes) => Some(format!(
            "Nothing that could be checked keeps it off {}.",
            words::some(nodes, nodes.len(), 3)
        )),
        None => Some(format!("By what could be checked, it {}.", decided.cause)),
    };
    let (stuck, finding) = match observed::is_refused(pod) {
        true => (true, "was refused by the scheduler, and that cannot be checked"),
        false => (false, "cannot be checked"),
    };
    Diagnosis {
        verdict: Verdict::Unknown,
        code: Code::VerdictUnknown,
        cause: format!("{finding}: {obstacle}"),
        stuck,
        facts: so_far.into_iter().collect(),
        predicted_message: None,
        feasible_nodes: None,
        preemption: None,
        ..decided
    }
}
