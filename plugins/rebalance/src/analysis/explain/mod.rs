//! `explain`: why a workload is where it is, or nowhere.

mod cause;
mod funnel;
mod members;
mod remedies;
mod unplaced;

use unstuck_core::kubectl::Kubectl;
use unstuck_core::report::Severity;
use unstuck_core::snapshot::{Needs, Snapshot};
use unstuck_core::{redact, words};

use self::cause::{Cause, Subject};
use super::fleet::Fleet;
use super::hold::Hold;
use super::selection::{Scope, Selection};
use super::{checks, command_for, gap_error};
use crate::kinds::Binding;
use crate::report::{Code, Draft, Explanation, Finding, Stage, Workload};
use crate::scheduler::{Occasion, Outcome, Release};

pub fn analyse(
    snapshot: &Snapshot,
    scope: &Scope,
    stated: Option<Release>,
    kubectl: &Kubectl,
) -> Result<Draft, Needs> {
    snapshot.require(scope.needs().iter().chain(&Fleet::needs(stated)))?;
    let mut draft = Draft::default();
    let bindings = scope.bindings(snapshot, &mut draft)?;
    let fleet = Fleet::new(snapshot, stated);
    fleet.describe(&mut draft);
    if let Some(gap) = fleet.gap.clone().filter(|_| !bindings.is_empty()) {
        draft.failures.push(gap_error(&gap.what, &gap));
        draft.unchecked.push(gap);
    }
    let takes_all = matches!(scope.selection, Selection::All);
    let is_stuck = |it: &Binding| {
        it.is_unplaced() || it.is_failing() || members::troubled(it, &fleet).is_some()
    };
    for binding in bindings.iter().filter(|it| !takes_all || is_stuck(it)) {
        let (finding, explanation) = explain(binding, &fleet, kubectl);
        draft.findings.push(finding);
        draft.body.workloads.push(Workload {
            before: Some(binding.placement()),
            explanation: Some(explanation),
            ..Workload::new(&binding.workload(), Stage::Planned)
        });
    }
    if draft.body.workloads.is_empty() && draft.failures.is_empty() {
        draft.body.closing = format!(
            "No workload is unscheduled or unhealthy: {} checked {}.",
            words::count(bindings.len(), "workload"),
            scope.place()
        );
    }
    Ok(draft)
}

fn explain(binding: &Binding, fleet: &Fleet, kubectl: &Kubectl) -> (Finding, Explanation) {
    let question =
        fleet.question(binding, Occasion::Trigger).filter(|_| binding.own_policy().is_some());
    let subject =
        question.map(|question| Subject { attempt: question.attempt(), question, fleet, kubectl });
    let (is_unscheduled, trouble) =
        (binding.is_unplaced() || binding.is_failing(), members::troubled(binding, fleet));
    let ignored = checks::why_ignored(binding);
    let (code, severity) = match trouble {
        _ if is_unscheduled => (Code::Unscheduled, Severity::Error),
        Some(_) => (Code::Unhealthy, Severity::Error),
        None => (Code::Placed, Severity::Info),
    };
    let cause = match (&subject, trouble, ignored) {
        (Some(subject), _, None) if is_unscheduled => unplaced::cause(subject),
        (subject, Some(cluster), _) if !is_unscheduled => {
            members::cause(binding, cluster, fleet, subject.as_ref())
        }
        (_, _, Some(clause)) => Cause::new(format!("it {clause}")),
        (Some(subject), ..) => placed(subject),
        (None, ..) => Cause::new("why cannot be checked without the Clusters".into()),
    };
    let state = match words::and(binding.spec.clusters.iter().map(|it| &it.name)) {
        _ if binding.spec.clusters.is_empty() => "is on no cluster".into(),
        clusters if is_unscheduled => format!("cannot be scheduled, and stays on {clusters}"),
        _ if let Some(cluster) = trouble => format!("is not healthy on {cluster}"),
        clusters => format!("is on {clusters}"),
    };
    let object = binding.workload();
    let said = binding.scheduled().filter(|_| is_unscheduled && binding.has_failed());
    let said = said.map(|it| {
        format!("The scheduler last said: {}.", redact::text(&it.message).trim_end_matches('.'))
    });
    let field = cause.field.map(|field| format!("spec.placement.{field}"));
    let policy = binding.policy_object().map_or("its policy".into(), |it| it.to_string());
    let decider = field.as_ref().map(|field| format!("That goes by {field} of {policy}."));
    let finding = Finding {
        evidence: cause.facts.into_iter().chain(decider).chain(said).collect(),
        remedies: cause.remedies,
        ..Finding::new(
            code,
            severity,
            object.clone(),
            format!("{object} {state}: {}.", cause.clause),
        )
    };
    let (funnel, clusters) =
        subject.map(|it| (funnel::steps(&it), funnel::rooms(&it))).unwrap_or_default();
    (finding, Explanation { field, funnel, clusters })
}

/// For a workload that is scheduled and healthy.
fn placed(Subject { question, attempt, kubectl, .. }: &Subject) -> Cause {
    let binding = question.binding;
    let command = |name, rest| command_for(kubectl, name, &binding.workload(), rest);
    if let Some(Outcome::Unpredictable(why)) = attempt.outcomes.first() {
        return Cause::new(format!("why cannot be checked, as {why}"));
    }
    if !attempt.outcomes.contains(&Outcome::Placed(binding.placement())) {
        let mut cause = Cause::new("it was placed so earlier, and Karmada moves nothing when room, taints or readiness change".into());
        cause.facts.push(format!(
            "A rebalance would not keep it so. `{}` shows what it would do.",
            command("rebalance plan", &[])
        ));
        return cause;
    }
    let hold = Hold::of(question, attempt);
    let mut cause =
        Cause { field: Some(hold.field(attempt)), ..Cause::new(hold.clause(question, attempt)) };
    cause.facts.extend(binding.way_back().map(|(first, _)| {
        format!(
            "`{}` shows whether it could return to {first}.",
            command("rebalance plan", &["--failback"])
        )
    }));
    cause
}
