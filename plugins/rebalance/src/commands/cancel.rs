//! `cancel`: removes pending triggers, and our own unfinished rebalancers.

use std::sync::Arc;

use itertools::Itertools;
use serde_json::json;
use unstuck_cli::exit::Outcome;
use unstuck_core::kubectl::Kubectl;
use unstuck_core::mutation::Mutation;
use unstuck_core::objects::{Object, ObjectRef};
use unstuck_core::report::{Risk, Severity};
use unstuck_core::snapshot::{Needs, Request, Snapshot};
use unstuck_core::{Name, words};

use super::{Fallible, Session};
use crate::analysis::selection::{Scope, Selection};
use crate::analysis::{command_for, lifetime};
use crate::cli::Workloads;
use crate::kinds::{Binding, Entry, WorkloadRebalancer};
use crate::report::{Code, Draft, Finding, Stage, State, Workload};

pub fn run(session: &Session, given: &Workloads) -> Fallible<Outcome> {
    let selected = session.select(given)?;
    let Pending { snapshot, mut draft, rebalancers } =
        session.analyse(|snapshot| Pending::find(snapshot, &selected.scope, &session.kubectl))?;
    draft.unchecked.extend(selected.unchecked);
    draft.failures.extend(selected.failures);
    draft.findings.extend(lifetime::overdue(&snapshot, &session.kubectl));
    draft.body.deleted = Some(Vec::new());
    let triggers =
        draft.body.workloads.iter().filter(|workload| workload.result == Stage::Triggered).map(
            |workload| format!("patch the binding of {}, to remove its trigger", workload.object()),
        );
    let writes = rebalancers
        .iter()
        .filter_map(|name| snapshot.named::<WorkloadRebalancer>(name))
        .map(|rebalancer| {
            let open = rebalancer.spec.workloads.iter();
            let open = open.filter(|entry| rebalancer.result_of(entry).is_none());
            format!(
                "delete {} {}, which has yet to trigger {}",
                WorkloadRebalancer::KIND.name,
                rebalancer.name(),
                words::and(open.map(Entry::workload).unique())
            )
        })
        .chain(triggers)
        .collect_vec();
    if writes.is_empty() {
        draft.body.closing = if draft.failures.is_empty() {
            let place = match selected.scope.selection {
                Selection::All => selected.scope.place(),
                _ => "for those workloads".into(),
            };
            format!("No trigger is pending {place}, and no rebalancer of ours is about to set one.")
        } else {
            String::new()
        };
        return session.conclude(draft, None);
    }
    if !session.is_confirmed(&draft, &writes)? {
        return session.declined(draft);
    }
    let shown = draft.clone();
    let outcome = remove_triggers(session, &rebalancers, &snapshot, &mut draft);
    draft.failures.extend(outcome.err().map(|error| error.to_string()));
    session.conclude(draft, Some(&shown))
}

/// The rebalancers go first, or they would set their triggers again.
fn remove_triggers(
    session: &Session,
    names: &[Name],
    seen: &Snapshot,
    draft: &mut Draft,
) -> Fallible<()> {
    for rebalancer in names.iter().filter_map(|name| seen.named::<WorkloadRebalancer>(name)) {
        let object = rebalancer.handle();
        if session.apply_if_unchanged(&Mutation::delete(object.clone()))?.is_some()
            && !session.executor.is_dry_run()
        {
            draft.body.deleted.get_or_insert_default().push(object.name.clone());
            draft
                .body
                .rebalancers
                .iter_mut()
                .filter(|status| status.name == object.name)
                .for_each(|status| status.state = State::Deleted);
        }
    }
    for workload in
        draft.body.workloads.iter_mut().filter(|workload| workload.result != Stage::NotFound)
    {
        let snapshot = session.fetch(&[Binding::request_for(&workload.object())])?;
        let Some(binding) = Binding::find(&workload.object(), &snapshot) else { continue };
        let has_fired = binding.status.last_scheduled_time
            != Binding::find(&workload.object(), seen)
                .and_then(|old| old.status.last_scheduled_time);
        if let Some(at) = binding.pending_trigger() {
            let path = "/spec/rescheduleTriggeredAt";
            let operations = vec![
                json!({"op": "test", "path": path, "value": at}),
                json!({"op": "remove", "path": path}),
            ];
            let undo =
                command_for(&session.kubectl, "rebalance", &workload.object(), &["--direct"]);
            let removal = Mutation::json_patch(binding.handle(), operations).with_undo(undo);
            session.apply_if_unchanged(&removal)?.ok_or_else(|| {
                format!(
                    "the trigger of {} has just changed; run the command again",
                    workload.object()
                )
            })?;
        }
        if !session.executor.is_dry_run() {
            workload.result = if has_fired { Stage::Rescheduled } else { Stage::Cancelled };
            workload.after = Some(binding.placement());
        }
    }
    Ok(())
}

/// What could still fire.
struct Pending {
    snapshot: Snapshot,
    draft: Draft,
    rebalancers: Vec<Name>,
}

impl Pending {
    fn find(snapshot: &Snapshot, scope: &Scope, kubectl: &Kubectl) -> Result<Self, Needs> {
        let all = Request::list::<WorkloadRebalancer>(None);
        snapshot.require(scope.needs().iter().chain([&all]))?;
        let mut draft = Draft::default();
        let bindings = scope.bindings(snapshot, &mut draft)?;
        if let Some(gap) = snapshot.gap(&all)
            && !snapshot.is_unserved(all.kind)
        {
            draft
                .unchecked
                .push(gap.with_consequence("an unfinished one may set its triggers again"));
        }
        let is_chosen = |entry: &Entry| match scope.selection {
            Selection::All => scope.has(&entry.namespace),
            _ => bindings.iter().any(|binding| binding.workload() == entry.workload()),
        };
        let is_open = |rebalancer: &&Arc<WorkloadRebalancer>| {
            rebalancer
                .spec
                .workloads
                .iter()
                .any(|entry| rebalancer.result_of(entry).is_none() && is_chosen(entry))
        };
        let (unfinished, foreign): (Vec<_>, Vec<_>) = snapshot
            .all::<WorkloadRebalancer>()
            .filter(is_open)
            .partition(|rebalancer| rebalancer.note().is_some());
        draft.findings.extend(foreign.iter().map(|rebalancer| left(rebalancer, kubectl)));
        draft.body.rebalancers = unfinished
            .iter()
            .map(|rebalancer| lifetime::status(rebalancer, snapshot.clock.map(|clock| clock.now)))
            .collect();
        for binding in &bindings {
            let is_requested = unfinished
                .iter()
                .flat_map(|rebalancer| &rebalancer.spec.workloads)
                .any(|entry| entry.workload() == binding.workload());
            let stage = binding
                .pending_trigger()
                .map(|_| Stage::Triggered)
                .or(is_requested.then_some(Stage::Requested));
            draft.body.workloads.extend(stage.map(|stage| Workload {
                before: Some(binding.placement()),
                ..Workload::new(&binding.workload(), stage)
            }));
        }
        Ok(Self {
            snapshot: snapshot.fork(),
            draft,
            rebalancers: unfinished.iter().map(|rebalancer| rebalancer.name().clone()).collect(),
        })
    }
}

fn left(rebalancer: &WorkloadRebalancer, kubectl: &Kubectl) -> Finding {
    let name = rebalancer.name();
    let message = format!(
        "The rebalancer {name} is not ours, so it is left, and can still set its triggers."
    );
    Finding::new(Code::RebalancerLeft, Severity::Warning, ObjectRef::to(rebalancer), message)
        .with_command(
            format!("delete:{name}"),
            "Delete it.",
            Risk::Safe,
            kubectl.on("delete", &ObjectRef::to(rebalancer), &[]),
        )
}
