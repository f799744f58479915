//! One pod's verdict: the model's decision, limited by what could be read.

mod cause;
mod funnel;
mod landing;
mod preemption;

use std::sync::Arc;

use unstuck_core::objects::Object;
use unstuck_core::report::Unchecked;
use unstuck_core::words;
use unstuck_scheduler::objects::Pod;
use unstuck_scheduler::plugins::dynamic_resources::keeps_out_of_queue;
use unstuck_scheduler::{
    Cluster, Decision, NoPreemption, NodeSet, OnNodes, Refusal, SchedulingCycle, message,
};

use super::coverage::{self, Coverage};

use super::node_fit::ranking::Ranking;
use super::{Context, causes, observed};
use crate::report::{Code, Diagnosis, Verdict};

pub use self::landing::prepare;

pub fn diagnose(pod: &Pod, cluster: &Cluster, context: &Context, every_node: bool) -> Diagnosis {
    if pod.metadata.is_terminating() {
        let cause = "is being deleted, so it will not start".to_owned();
        let verdict = if pod.is_bound() { Verdict::Starting } else { Verdict::Unknown };
        return Diagnosis { verdict, code: Code::PodTerminating, cause, ..Diagnosis::default() };
    }
    if pod.is_bound() {
        return causes::provisioners::follow(
            pod,
            causes::starting::diagnose(pod, context),
            context,
        );
    }
    let cycle = SchedulingCycle::new(pod, cluster);
    let mut undecided = None;
    let decided = match cycle.decide() {
        Decision::Gated => return causes::queue::gated(pod, context),
        Decision::Fits(nodes) => causes::devices::awaiting_binding(
            pod,
            landing::diagnose(nodes, &cycle, context, every_node),
            cluster,
        ),
        Decision::Undecided(why) => {
            undecided = Some(why.to_string());
            Diagnosis::default()
        }
        Decision::Preempts { reasons, preemption } => Diagnosis {
            reasons: funnel::reason_entries(&reasons, cluster, every_node),
            ..preemption::diagnose(&preemption, &cycle, every_node)
        },
        Decision::Unschedulable(refusal) => refused(&cycle, &refusal, context, every_node),
    };
    let decided = causes::devices::unusable_claim(pod, context).unwrap_or(decided);
    let mut coverage = coverage::check(pod, context);
    if let Some(why) = undecided {
        coverage.gaps.push(Unchecked { what: "Devices".into(), reason: why.clone() });
        coverage.fatal_gap.get_or_insert(why);
    }
    if decided.verdict == Verdict::Preempts {
        coverage.gaps.extend(coverage.budgets.take());
    }
    coverage.gaps.iter().for_each(|gap| context.inputs.add_gap(gap.clone()));
    let diagnosis = limit_to_coverage(decided, &coverage, pod, cluster);
    let diagnosis = causes::provisioners::follow(pod, diagnosis, context);
    Diagnosis {
        is_fully_checked: coverage.is_complete(),
        has_gaps: !coverage.gaps.is_empty(),
        ..diagnosis
    }
}

fn refused(
    cycle: &SchedulingCycle,
    refusal: &Refusal,
    context: &Context,
    every_node: bool,
) -> Diagnosis {
    let mut diagnosis = Diagnosis {
        verdict: Verdict::Unschedulable,
        stuck: true,
        predicted_message: Some(message::for_refusal(refusal, cycle.pod, cycle.cluster)),
        ..Diagnosis::default()
    };
    let (code, cause) = match refusal {
        Refusal::NoNodes => (Code::NoNodes, "the cluster has no nodes".to_owned()),
        Refusal::Rejected(reason) if keeps_out_of_queue(reason) => {
            diagnosis.predicted_message = None;
            cause::of_rejection(reason, cycle.cluster)
        }
        Refusal::Rejected(reason) => {
            let everywhere =
                [OnNodes { nodes: NodeSet::all(cycle.cluster), value: vec![reason.clone()] }];
            diagnosis.reasons = funnel::reason_entries(&everywhere, cycle.cluster, every_node);
            diagnosis.facts = causes::volumes::claim_events(cycle.pod, context);
            cause::of_rejection(reason, cycle.cluster)
        }
        Refusal::Aborted { node, error } => {
            let root = causes::devices::aborted(error, node, cycle.pod, context.snapshot);
            let cause = (root.code, root.clause.clone());
            diagnosis.root = Some(Arc::new(root));
            cause
        }
        Refusal::Filtered { reasons, preemption } => {
            let ranking = Ranking::new(cycle);
            diagnosis.reasons = funnel::reason_entries(reasons, cycle.cluster, every_node);
            let (leading, filter_cause) = cause::of_ranking(&ranking, cycle);
            diagnosis.funnel = funnel::steps(reasons, &ranking, leading, cycle.cluster, every_node);
            diagnosis.nearest_misses = ranking.misses(cycle);
            diagnosis.device_funnel = causes::devices::funnel(&ranking, cycle);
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
                    diagnosis.facts = causes::contributing(&ranking, cycle);
                    diagnosis
                        .facts
                        .extend(causes::placement::wide_anti_affinity(&ranking, cycle, context));
                    let in_pod = causes::beyond_filter(&ranking, cycle);
                    let is_about_room =
                        in_pod.as_ref().is_none_or(|(code, _)| *code == Code::Fragmentation);
                    if is_about_room {
                        diagnosis.root = causes::in_nodes(&ranking, cycle, context)
                            .or_else(|| causes::placement::pending_partner(&ranking, cycle))
                            .map(Arc::new);
                        diagnosis.shortage = ranking.shortage();
                    }
                    match (&diagnosis.root, in_pod) {
                        (Some(root), _) => (root.code, root.clause.clone()),
                        (None, Some(cause)) => {
                            if cause.0 != filter_cause.0 {
                                diagnosis
                                    .facts
                                    .insert(0, format!("{}.", sentence(&filter_cause.1)));
                            }
                            cause
                        }
                        (None, None) => filter_cause,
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
        true => words::capitalize(clause),
        false if first.parse::<usize>().is_ok() => clause.to_owned(),
        false => format!("Node {clause}"),
    }
}

/// Withdraws whatever rests on something that was not seen.
fn limit_to_coverage(
    decided: Diagnosis,
    coverage: &Coverage,
    pod: &Pod,
    cluster: &Cluster,
) -> Diagnosis {
    let is_refusal = decided.verdict == Verdict::Unschedulable;
    let obstacle = match &coverage.fatal_gap {
        Some(fatal_gap) => fatal_gap.clone(),
        None if is_refusal || coverage.doubts.is_empty() => return decided,
        None => words::and(&coverage.doubts),
    };
    let so_far = match &decided.feasible_nodes {
        _ if cluster.nodes().is_empty() || decided.verdict == Verdict::Unknown => None,
        Some(nodes) => Some(format!(
            "Nothing that could be checked keeps it off {}.",
            words::truncated_list(nodes, nodes.len(), 3)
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
        root: None,
        shortage: None,
        predicted_message: None,
        feasible_nodes: None,
        preferred_nodes: None,
        scores: None,
        preemption: None,
        ..decided
    }
}
