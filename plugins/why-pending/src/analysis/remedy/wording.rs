//! A remedy's id, its summary and its notes.

use itertools::Itertools;
use unstuck_core::objects::Object;
use unstuck_core::words;
use unstuck_scheduler::objects::Pod;
use unstuck_scheduler::{Placement, SchedulingCycle, SupplyKind, same};

use super::edit::{self, Edit};
use super::node_fixes::declares;
use super::proposal::Proposal;
use super::scenario::{EditTarget, Scenario};
use super::strategy::Strategy;
use super::{evict, nodes};
use crate::analysis::impact::Impact;
use crate::analysis::simulation::trial::Outcome;
use crate::analysis::{gitops, owners, simulation};
use crate::kinds::{ArgoRollout, Workload};
use crate::plan::{Plan, Step};
use crate::report::RemedyKind;

/// The kind of remedy, and its target.
pub fn id(proposal: &Proposal, scenario: &Scenario) -> (RemedyKind, String) {
    if let Some(pod) = proposal.evict.last() {
        (RemedyKind::Evict, pod.to_string())
    } else if let Some(edit) = proposal.edits.last() {
        (edit.kind(), scenario.target().path())
    } else if let Some(nodes) = &proposal.add {
        (RemedyKind::AddNodes, nodes.model().to_string())
    } else if let Some(id) = proposal.storage(scenario).id() {
        id
    } else if let Some(node) = proposal.uncordon.first() {
        (RemedyKind::Uncordon, node.to_string())
    } else {
        (RemedyKind::Strategy, scenario.target().path())
    }
}

pub fn summary(proposal: &Proposal, place: &str, scenario: &Scenario) -> String {
    let changes = (!proposal.edits.is_empty())
        .then(|| edit::summary(&proposal.edits))
        .into_iter()
        .chain(proposal.strategy.map(Strategy::summary))
        .join(", and ");
    let clauses = [
        proposal.add.as_ref().filter(|nodes| nodes.pool().is_none()).map(|nodes| nodes.summary()),
        proposal.storage(scenario).summary(scenario.cluster.snapshot),
        (!proposal.uncordon.is_empty())
            .then(|| format!("uncordon {}", words::and(&proposal.uncordon))),
        (!changes.is_empty()).then(|| format!("in {place}, {changes}")),
        (!proposal.evict.is_empty()).then(|| {
            format!("evict {}", words::truncated_list(&proposal.evict, proposal.evict.len(), 3))
        }),
    ];
    format!("{}.", words::capitalize(&clauses.into_iter().flatten().join("; ")))
}

pub fn placement_note(
    proposal: &Proposal,
    Outcome { lands_on, preferred, .. }: &Outcome,
    scenario: &Scenario,
) -> String {
    if let Some((nodes, pool)) =
        proposal.add.as_ref().and_then(|nodes| Some((nodes, nodes.pool()?)))
    {
        return format!(
            "{} then adds {}.",
            words::capitalize(pool),
            words::count(nodes.count, "node")
        );
    }
    let pod = if scenario.pods.len() > 1 { "The first pod" } else { "The pod" };
    let names = words::truncated_list(lands_on, lands_on.len(), 3);
    let are_new = lands_on.iter().all(|node| nodes::is_new(node, scenario.cluster.snapshot));
    match &lands_on[..] {
        [_] if are_new => format!("{pod} then lands on the new node."),
        [_, ..] if are_new => format!("{pod} then lands on one of the new nodes."),
        [only] => format!("{pod} then lands on {only}."),
        _ => match &preferred[..] {
            [only] => {
                format!("{pod} then fits on {names}, and the default profile prefers {only}.")
            }
            _ => format!("{pod} then lands on one of {names}."),
        },
    }
}

pub fn consequences(
    proposal: &Proposal,
    outcome: &Outcome,
    plan: &Plan,
    scenario: &Scenario,
) -> Vec<String> {
    let mut notes = proposal.edits.iter().map(Edit::caution).unique().collect_vec();
    if proposal.add.as_ref().is_some_and(|nodes| nodes.count > 1) && !outcome.contenders.is_empty()
    {
        let others = simulation::names(&outcome.contenders, scenario.cluster.snapshot);
        notes.push(format!("The number allows for {others}, which could take the new room first."));
    }
    notes.extend(proposal.storage(scenario).notes());
    if matches!(scenario.edit_target, EditTarget::Pod)
        && !proposal.edits.is_empty()
        && scenario.pods.len() > 1
    {
        notes
            .push("That changes this pod alone. Name each of the others to get its remedy.".into());
    }
    notes.extend(evict::outranking(&proposal.evict, scenario.pod()));
    if !proposal.uncordon.is_empty() {
        notes.push(
            "Find out first why it was cordoned: a drain or an upgrade may be under way.".into(),
        );
    }
    if plan.steps.iter().any(|step| matches!(step, Step::Recreate { .. })) {
        notes.push(
            "That field of a pod cannot be changed, so the pod is deleted and created again."
                .into(),
        );
    }
    let (Some(workload), Some(_)) = (scenario.workload(), &plan.for_git) else {
        return notes;
    };
    if let Some(strategy) = proposal.strategy {
        let stops_all = strategy.limits(workload.desired()).unavailable >= workload.desired();
        notes.push(match stops_all && workload.uses_replica_sets() {
            true => {
                "It is down until a new pod is ready, in this rollout and in each later one.".into()
            }
            false => {
                "The present strategy keeps more replicas ready, in each later rollout too.".into()
            }
        });
    }
    if workload.kind == ArgoRollout::KIND {
        notes.push(
            "The Rollout's own pauses and analyses still apply, and are not simulated.".into(),
        );
    }
    notes.extend(injected(&workload, proposal, scenario.pod()));
    notes.extend(other_daemons(&workload, proposal, scenario));
    notes.extend(gitops::revert_warning(&workload, scenario.context));
    notes
}

/// A smaller request for the containers that a webhook adds may be the better change.
fn injected(workload: &Workload, proposal: &Proposal, pod: &Pod) -> Option<String> {
    proposal.edits.iter().find(|edit| matches!(edit, Edit::Resize(_)))?;
    let template = workload.template().spec();
    let names = pod.spec.running_containers().map(|it| &it.name);
    let added = names.filter(|name| !declares(&template, name));
    let added = added.collect_vec();
    added.first()?;
    Some(format!(
        "A webhook adds {}, which the template lacks. To make that smaller instead, use the webhook's own settings.",
        words::and(added)
    ))
}

/// A DaemonSet's pods that wait for other nodes have findings of their own, and may need more.
fn other_daemons(workload: &Workload, proposal: &Proposal, scenario: &Scenario) -> Option<String> {
    if !workload.is_per_node() {
        return None;
    }
    let edited = scenario.edited(&proposal.edits)?.ok()?;
    let mut left = owners::pods_of(workload, scenario.context);
    left.retain(|pod| {
        !pod.is_bound()
            && !scenario.pods.iter().any(|own| same(own, pod))
            && matches!(
                SchedulingCycle::new(&simulation::successor(pod, &edited), scenario.cluster)
                    .placement(),
                Placement::None
            )
    });
    left.first()?;
    Some(format!(
        "That is not enough for {}, on other nodes.",
        words::truncated_list(&left, left.len(), 2)
    ))
}

pub fn delay(proposal: &Proposal, impact: &Impact, scenario: &Scenario) -> Option<String> {
    let pod = scenario.edited(&proposal.edits)?.ok()?;
    let gone = impact.stopped.iter().map(|stopped| &stopped.pod).filter(|pod| pod.is_bound());
    let releases = proposal.supplies.iter().any(|supply| supply.kind == SupplyKind::Release);
    (releases || evict::go_unnoticed(&pod, gone, scenario.context.snapshot)).then(|| {
        "The scheduler can overlook this change, and then takes about 5 minutes to try again."
            .into()
    })
}
