//! What a drain costs beside the pods that it strands, and the flags that `kubectl drain` needs.

use std::sync::Arc;

use itertools::Itertools;
use unstuck_core::kubectl::Kubectl;
use unstuck_core::objects::ObjectRef;
use unstuck_core::report::Severity;
use unstuck_core::{Name, words};
use unstuck_scheduler::objects::Pod;

use crate::analysis::FindingBuilder;
use crate::analysis::impact::{Recovery, Stopped};
use crate::query::NodeChoice;
use crate::report::{Code, How};

/// A finding code, and for a pod that it is about, the clause that says what happens.
type Kind = (Code, fn(&Stopped) -> Option<String>);

const KINDS: [Kind; 6] = [
    (
        Code::WorkloadUnavailable,
        |it| if it.availability.is_outage() { it.readiness() } else { None },
    ),
    (Code::JobFails, Stopped::job_failure),
    (Code::PodNotRecreated, not_recreated),
    (Code::LocalDataLost, loses_data),
    (Code::PodMarkedDoNotDisrupt, marked),
    (Code::WouldPreempt, preempted),
];
/// Clauses beyond the first that a finding gives as evidence.
const FACTS: usize = 5;

fn would(stopped: &Stopped) -> &'static str {
    if stopped.is_certain { "would" } else { "could" }
}

fn not_recreated(stopped: &Stopped) -> Option<String> {
    let Stopped { pod, recovery, workload, .. } = stopped;
    match recovery {
        Recovery::NoController => {
            let is_refused = stopped.how == How::Evicted && pod.metadata.controller().is_none();
            let refusal =
                if is_refused { ", and kubectl drain refuses it without --force" } else { "" };
            Some(format!(
                "{pod} {} be gone for good, for want of a controller{refusal}",
                would(stopped)
            ))
        }
        Recovery::JobStartsNoMore => stopped.abandoned_work(),
        Recovery::UnknownController { runs_to_completion: true } => Some(format!(
            "the work of {pod} is done again only if {} sees to it",
            workload.as_ref()?
        )),
        _ => None,
    }
}

fn loses_data(stopped: &Stopped) -> Option<String> {
    stopped.lost_volumes.first()?;
    let is_refused = stopped.how == How::Evicted && !stopped.pod.spec.volumes.empty_dirs.is_empty();
    let refusal = if is_refused {
        ", and kubectl drain refuses it without --delete-emptydir-data"
    } else {
        ""
    };
    Some(format!("{} {} lose {}{refusal}", stopped.pod, would(stopped), stopped.data(false)))
}

fn marked(stopped: &Stopped) -> Option<String> {
    let pod = &stopped.pod;
    let mark = stopped.protection()?;
    Some(format!(
        "{pod} {} be stopped although it is marked {mark}, which only autoscalers heed",
        would(stopped)
    ))
}

fn preempted(stopped: &Stopped) -> Option<String> {
    let budget = stopped.budget.as_ref().filter(|budget| budget.exceeded);
    let budget =
        budget.map_or(String::new(), |it| format!(", against PodDisruptionBudget {}", it.name));
    (stopped.how == How::Preempted).then(|| {
        format!(
            "{} {} be preempted{budget}, to make room for the pods that move",
            stopped.pod,
            would(stopped)
        )
    })
}

/// One warning for each kind of loss. `without` opens its sentence.
pub fn warnings(stopped: &[&Stopped], without: &str) -> Vec<FindingBuilder> {
    let builders = KINDS.iter().filter_map(|(code, clause)| {
        let found = stopped.iter().filter_map(|it| Some((&it.pod, clause(it)?))).collect_vec();
        let clauses = found.iter().map(|(_, clause)| clause).unique().collect_vec();
        let (first, others) = clauses.split_first()?;
        let object = ObjectRef::to(found[0].0.as_ref());
        let message = format!("{without}, {first}.");
        let mut builder = FindingBuilder::new(object, *code, Severity::Warning, message);
        found.iter().for_each(|(pod, _)| builder.add_pod(pod));
        let facts = others.iter().take(FACTS).map(|clause| format!("Also, {clause}."));
        let rest = others.len().checked_sub(FACTS).filter(|rest| *rest > 0);
        let rest = rest.map(|rest| {
            format!("The JSON report's impact has {}.", words::count(rest, "more case"))
        });
        builder.finding.detail.facts.extend(facts.chain(rest));
        builder.finding.detail.lists_affected = true;
        Some(builder)
    });
    builders.collect()
}

/// `node_pods` are all the pods on the `nodes`.
pub fn command(
    choices: &[NodeChoice],
    nodes: &[Name],
    node_pods: &[Arc<Pod>],
    kubectl: &Kubectl,
) -> String {
    let mut words = vec!["drain".to_owned()];
    match choices {
        [NodeChoice::Labelled(selector)] => words.push(format!("--selector={selector}")),
        _ => words.extend(nodes.iter().map(|node| match node.starts_with('-') {
            true => format!("node/{node}"),
            false => node.to_string(),
        })),
    }
    let evicted = || node_pods.iter().filter(|pod| !pod.is_node_bound());
    let flags = [
        ("--ignore-daemonsets", node_pods.iter().any(|pod| pod.is_owned_by("DaemonSet"))),
        ("--delete-emptydir-data", evicted().any(|pod| !pod.spec.volumes.empty_dirs.is_empty())),
        ("--force", evicted().any(|pod| pod.metadata.controller().is_none())),
    ];
    let flags = flags.into_iter().filter(|(_, is_needed)| *is_needed).map(|(flag, _)| flag);
    kubectl.plain(&words.iter().map(String::as_str).chain(flags).collect_vec())
}
