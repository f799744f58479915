//! How the rebalancers stand, and what has really come of them.

use std::collections::HashSet;

use itertools::Itertools;
use jiff::{SignedDuration, Timestamp};
use unstuck_core::kubectl::Kubectl;
use unstuck_core::objects::ObjectRef;
use unstuck_core::report::{Risk, Severity, Unchecked};
use unstuck_core::snapshot::{Needs, Request, Snapshot};
use unstuck_core::{Name, redact};

use super::fleet::Fleet;
use super::{command_for, gap_error, lifetime, progress};
use crate::kinds::{
    Before, Binding, ClusterResourceBinding, Entry, ResourceBinding, WorkloadRebalancer,
};
use crate::report::{Code, Draft, Finding, Stage, State, Workload};

/// A working controller or scheduler answers well within this.
pub const CONTROLLER_TIMEOUT: SignedDuration = SignedDuration::from_secs(8);
/// Beyond this many namespaces, one list of all bindings costs less.
const NAMESPACES: usize = 5;

/// Rebalancers have no namespace. `namespace` is where other pending triggers are looked for.
pub fn analyse(
    snapshot: &Snapshot,
    name: Option<&Name>,
    namespace: Option<&Name>,
    kubectl: &Kubectl,
) -> Result<Draft, Needs> {
    let all = Request::list::<WorkloadRebalancer>(None);
    let in_scope = Request::list::<ResourceBinding>(namespace);
    let cluster_scoped = namespace.is_none().then(|| Request::list::<ClusterResourceBinding>(None));
    snapshot.require(
        [&all, &in_scope, &Fleet::request_for_clusters()].into_iter().chain(&cluster_scoped),
    )?;
    let fleet = Fleet::new(snapshot, None);
    let rebalancers = snapshot
        .all::<WorkloadRebalancer>()
        .map(AsRef::as_ref)
        .filter(|rebalancer| name.is_none_or(|name| name == rebalancer.name()))
        .collect_vec();
    let mut lists = rebalancers
        .iter()
        .flat_map(|rebalancer| &rebalancer.spec.workloads)
        .map(|entry| Binding::list_of(&entry.workload()))
        .unique()
        .collect_vec();
    if lists.len() > NAMESPACES {
        lists = lists
            .into_iter()
            .map(|request| Request { namespace: None, ..request })
            .unique()
            .collect();
    }
    snapshot.require(&lists)?;

    let mut draft = Draft::default();
    let now = snapshot.clock.map(|clock| clock.now);
    match (snapshot.gap(&all), if rebalancers.is_empty() { name } else { None }) {
        (Some(gap), name)
            if name.is_some()
                || (snapshot.context.is_some() && !snapshot.is_unserved(all.kind)) =>
        {
            draft.failures.push(gap_error(&gap.what, &gap));
            draft.unchecked.push(gap);
        }
        (Some(gap), _) => draft.unchecked.push(gap),
        (None, Some(name)) => draft
            .failures
            .push(format!("rebalancer {name:?} not found; leave the name out to list them")),
        (None, None) if rebalancers.is_empty() => {
            draft.body.closing = "There is no rebalancer.".into()
        }
        (None, None) => {}
    }
    draft.unchecked.extend(
        lists
            .iter()
            .filter_map(|request| snapshot.gap(request))
            .map(|gap| gap.with_consequence("what came of their rebalancers is unknown")),
    );
    for rebalancer in &rebalancers {
        let status = lifetime::status(rebalancer, now);
        let is_late = now
            .zip(rebalancer.metadata.created)
            .is_some_and(|(now, created)| now.duration_since(created) > CONTROLLER_TIMEOUT);
        let object = ObjectRef::to(*rebalancer);
        let name = rebalancer.name();
        draft.findings.extend(match status.state {
            State::Unanswered if is_late => Some(Finding::new(Code::NoController, Severity::Warning, object, format!("No controller has answered the rebalancer {name}. It fires unchecked whenever one starts."))),
            State::Retrying => Some(Finding::new(Code::RebalancerRetrying, Severity::Warning, object, format!("The controller cannot set a trigger for {name}, and retries without end. Only its log says why."))),
            _ => None,
        });
        draft.body.rebalancers.push(status);
    }
    draft.findings.extend(lifetime::expired(
        &rebalancers
            .iter()
            .copied()
            .filter(|rebalancer| now.is_some_and(|now| lifetime::is_overdue(rebalancer, now)))
            .collect_vec(),
        kubectl,
    ));

    let newest_first =
        rebalancers.iter().sorted_by_key(|rebalancer| rebalancer.metadata.created).rev();
    let entries = newest_first.flat_map(|rebalancer| {
        rebalancer.spec.workloads.iter().map(move |entry| (*rebalancer, entry))
    });
    for (rebalancer, entry) in entries
        .unique_by(|(_, entry)| (&entry.namespace, Binding::name_for(&entry.kind, &entry.name)))
    {
        outcome(rebalancer, entry, snapshot, &fleet, kubectl, &mut draft);
    }
    let listed = draft.body.workloads.iter().map(Workload::object).collect::<HashSet<_>>();
    let others = Binding::all(snapshot).filter(|binding| {
        name.is_none()
            && namespace.is_none_or(|name| *name == binding.metadata.namespace)
            && !listed.contains(&binding.workload())
    });
    for (binding, at) in others.filter_map(|binding| Some((binding, binding.pending_trigger()?))) {
        observed(binding, None, at, snapshot, &fleet, kubectl, &mut draft);
    }
    let failed = draft
        .findings
        .iter()
        .filter(|it| it.severity == Severity::Error)
        .map(|it| it.object.clone())
        .collect::<HashSet<_>>();
    let is_in_scope = |binding: &Binding| match name {
        Some(_) => listed.contains(&binding.workload()),
        None => namespace.is_none_or(|name| *name == binding.metadata.namespace),
    };
    let is_new = |binding: &Binding| {
        let age =
            now.zip(binding.metadata.created).map(|(now, created)| now.duration_since(created));
        binding.scheduled().is_none() && age.is_some_and(|age| age <= CONTROLLER_TIMEOUT)
    };
    let nowhere = Binding::all(snapshot).filter(|it| {
        it.is_unplaced() && is_in_scope(it) && !is_new(it) && !failed.contains(&it.workload())
    });
    draft.findings.extend(nowhere.map(|binding| unplaced(binding, kubectl)));
    if snapshot.context.is_some()
        && draft.body.workloads.iter().any(|it| it.result >= Stage::Applied)
    {
        draft.unchecked.extend(
            fleet.gap.map(|gap| gap.with_consequence("a member's status may be out of date")),
        );
    }
    Ok(draft)
}

fn outcome(
    rebalancer: &WorkloadRebalancer,
    entry: &Entry,
    snapshot: &Snapshot,
    fleet: &Fleet,
    kubectl: &Kubectl,
    draft: &mut Draft,
) {
    let object = entry.workload();
    let is_failed = rebalancer.result_of(entry).is_some_and(|result| result == "Failed");
    match Binding::find(&object, snapshot).zip(rebalancer.metadata.created) {
        _ if is_failed => {
            let message = format!(
                "The rebalancer {} found no binding for {object}, and never tries again.",
                rebalancer.name()
            );
            draft.findings.push(Finding::new(
                Code::BindingNotFound,
                Severity::Error,
                object.clone(),
                message,
            ));
            draft.body.workloads.push(Workload::new(&object, Stage::NotFound));
        }
        Some((binding, created)) => {
            let before =
                rebalancer.note().and_then(|mut note| note.before.remove(&object.to_string()));
            let is_cancelled = rebalancer.result_of(entry).is_some()
                && binding.spec.reschedule_triggered_at.is_none();
            match is_cancelled {
                true => draft.body.workloads.push(Workload {
                    after: Some(binding.placement()),
                    ..Workload::new(&binding.workload(), Stage::Cancelled)
                }),
                false => {
                    if before.is_none() {
                        draft.unchecked.extend(late_trigger_gap(rebalancer, binding, created));
                    }
                    observed(binding, before, created, snapshot, fleet, kubectl, draft);
                }
            }
        }
        None => {}
    }
}

/// A trigger has the time at which its rebalancer was created. If the controller sets it late, the
/// scheduler may have made a pass since then, and ignores it. The binding looks the same either way.
fn late_trigger_gap(
    rebalancer: &WorkloadRebalancer,
    binding: &Binding,
    created: Timestamp,
) -> Option<Unchecked> {
    let is_late = rebalancer.finished()?.duration_since(created) > CONTROLLER_TIMEOUT;
    let is_used_up = binding.spec.reschedule_triggered_at == Some(created)
        && binding.pending_trigger().is_none();
    (is_late && is_used_up).then(|| Unchecked {
        what: format!("whether the rebalancer {} took effect", rebalancer.name()),
        reason: "its controller acted late, so the scheduler may have ignored its triggers".into(),
    })
}

fn observed(
    binding: &Binding,
    before: Option<Before>,
    trigger: Timestamp,
    snapshot: &Snapshot,
    fleet: &Fleet,
    kubectl: &Kubectl,
    draft: &mut Draft,
) {
    let object = binding.workload();
    let (stage, why) = progress::stage(
        binding,
        &Before { had_failed: false, ..before.clone().unwrap_or_default() },
        trigger,
        fleet,
    );
    let age = snapshot
        .clock
        .zip(binding.pending_trigger())
        .map(|(clock, at)| clock.now.duration_since(at));
    draft.findings.extend(match stage {
        Stage::Failed => Some(failed(binding, &why, kubectl)),
        _ if age.is_some_and(|age| age > CONTROLLER_TIMEOUT || stage > Stage::Triggered) => {
            Some(pending(&object, kubectl))
        }
        _ => None,
    });
    draft.body.workloads.push(Workload {
        before: before.map(|before| before.clusters),
        after: Some(binding.placement()),
        ..Workload::new(&object, stage)
    });
}

pub fn failed(binding: &Binding, why: &str, kubectl: &Kubectl) -> Finding {
    let object = binding.workload();
    let is_emptied =
        binding.scheduled().is_some_and(|condition| condition.reason == "NoClusterFit")
            && binding.spec.clusters.is_empty();
    let fate =
        if is_emptied { "and is removed from every cluster" } else { "and keeps its placement" };
    let mut finding = Finding::new(
        Code::RescheduleFailed,
        Severity::Error,
        object.clone(),
        format!("{object} could not be rescheduled, {fate}: {why}."),
    );
    if binding.pending_trigger().is_some() {
        finding.evidence.push(
            "Its trigger is still pending, and fires at a later pass unless you remove it.".into(),
        );
        finding.remedies = pending(&object, kubectl).remedies;
    }
    finding
}

pub fn pending(object: &ObjectRef, kubectl: &Kubectl) -> Finding {
    let message = format!(
        "The trigger of {object} is still pending, and fires at the scheduler's next pass."
    );
    Finding::new(Code::TriggerPending, Severity::Warning, object.clone(), message).with_command(
        format!("cancel:{}/{}", object.kind, object.path()),
        "Remove the trigger.",
        Risk::Safe,
        command_for(kubectl, "rebalance cancel", object, &[]),
    )
}

pub fn unplaced(binding: &Binding, kubectl: &Kubectl) -> Finding {
    let object = binding.workload();
    let why = match binding.scheduled() {
        _ if binding.spec.suspension.scheduling => "its scheduling is suspended".into(),
        Some(said) => redact::text(&said.message).trim_end_matches('.').to_owned(),
        None => "the scheduler has not taken it up".into(),
    };
    Finding::new(
        Code::Unscheduled,
        Severity::Error,
        object.clone(),
        format!("{object} is on no cluster: {why}."),
    )
    .with_command(
        format!("explain:{}/{}", object.kind, object.path()),
        "See why.",
        Risk::Safe,
        command_for(kubectl, "rebalance explain", &object, &[]),
    )
}
