//! From a snapshot to a report, without I/O.
//!
//! An analysis that lacks a list returns [`Needs`], and runs again once that has been fetched.

mod bound_pods;
mod capacity;
mod causes;
mod claims;
mod container_hosts;
mod context;
mod coverage;
mod daemons;
mod deadlock;
mod equivalence;
mod events;
mod finding_builder;
mod gitops;
mod health;
mod holders;
mod impact;
mod membership;
pub mod missing_pods;
mod named_owner;
mod node_fit;
pub mod observed;
mod owned;
mod owners;
mod pending;
pub mod progress;
mod queue_index;
mod release;
mod remedy;
mod scale_up;
mod search_budget;
mod simulation;
mod subjects;
mod usage;
mod verdict;
mod what_if;

use itertools::Itertools;
use unstuck_core::snapshot::{Needs, Snapshot};
use unstuck_scheduler::objects::Node;
use unstuck_scheduler::{Cluster, Release};

use self::context::Context;
use self::finding_builder::FindingBuilder;
use self::release::Imitation;
use crate::query::{Query, Question};
use crate::report::{Body, Capacity, PodEntry, Report};

pub use self::node_fit::{figures, taints::names_accelerator};
pub use self::what_if::controller_labels;

pub struct Analysis {
    pub report: Report,
    /// The parts of the question that have no answer.
    pub failures: Vec<String>,
}

/// What one kind of question yields.
#[derive(Default)]
struct Answer {
    pods: Vec<PodEntry>,
    /// Root causes first.
    builders: Vec<FindingBuilder>,
    failures: Vec<String>,
    /// What to say if there is no case.
    all_clear: String,
    /// For manifests and drains.
    impact: Option<impact::Impact>,
    drain_command: Option<String>,
    capacity: Option<Capacity>,
}

pub fn analyse(snapshot: &Snapshot, query: &Query) -> Result<Analysis, Needs> {
    let overlay = match &query.question {
        Question::Manifests(manifests) => Some(what_if::overlay(snapshot, manifests, query)?),
        _ => None,
    };
    let context =
        Context::new(overlay.as_ref().unwrap_or(snapshot)).with_scheduler(&query.scheduler);
    let Answer { mut pods, mut builders, failures, all_clear, impact, drain_command, capacity } =
        match &query.question {
            Question::Pending => pending::answer(query, &context)?,
            Question::Manifests(manifests) => {
                what_if::manifests::answer(manifests, snapshot, query, &context)?
            }
            Question::Capacity(options) => capacity::answer(options, query, &context)?,
            Question::Audit => what_if::audit::answer(query, &context)?,
            Question::Without(nodes) => what_if::drain::answer(nodes, query, &context)?,
        };
    context.inputs.require_fetched()?;

    pods.sort_by(|one, other| (&one.namespace, &one.name).cmp(&(&other.namespace, &other.name)));
    builders.sort_by_key(|builder| builder.finding.severity);
    let mut findings = builders.into_iter().map(FindingBuilder::build).collect_vec();
    remedy::make_ids_unique(&mut findings);
    remedy::add_fix_commands(&mut findings, query);
    let body = Body {
        lists_causes: matches!(query.question, Question::Pending),
        has_targets: !query.targets.is_empty(),
        is_from_dump: snapshot.context.is_none(),
        node_names: snapshot.all::<Node>().map(|node| node.metadata.name.clone()).collect(),
        scheduler_version: context.release.get().map(Release::to_string),
        ages_are_lower_bounds: snapshot.clock.is_some_and(|clock| !clock.exact),
        pods,
        capacity,
        impact: impact.as_ref().map(impact::Impact::entries),
        impact_summary: impact.iter().flat_map(impact::Impact::summary).collect(),
        drain_command,
        stopped: None,
        planned_writes: Vec::new(),
        all_clear: if failures.is_empty() { all_clear } else { String::new() },
    };
    let failures = failures.into_iter().unique().collect();
    Ok(Analysis { report: Report::new(body, findings, context.inputs.gaps()), failures })
}

/// The scheduler's view of the snapshot. It notes if the release may not be the cluster's.
fn model<'s>(query: &Query, context: &Context<'s>) -> Cluster<'s> {
    let Imitation { actual, release, .. } = *context.imitation();
    let reason = match context.imitation().unmodelled() {
        Some(actual) => Some(format!("{actual} is not modelled, so {release} was imitated")),
        None if actual.is_some() || context.snapshot.count::<Node>() == 0 => None,
        None => {
            Some(format!("nothing states it, so {release} was imitated; set --scheduler-version"))
        }
    };
    if let Some(reason) = reason {
        context.inputs.cannot_check("Scheduler release", reason);
    }
    for gate in query.scheduler.gates.iter().filter(|gate| !gate.is_modelled()) {
        context.inputs.cannot_check(
            format!("Feature gate {}", gate.name),
            "the model does not know it, and keeps the release's defaults",
        );
    }
    context.release.get_or_init(|| release);
    cluster(context)
}

/// The same, for a question that may not come to need the scheduler.
fn cluster<'s>(context: &Context<'s>) -> Cluster<'s> {
    Cluster::new(context.snapshot, context.imitation().features, owners::selector)
}

#[cfg(test)]
mod tests;
