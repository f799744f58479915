//! `explain`: why a workload is where it is, or nowhere.

mod cause;
mod funnel;
mod members;
mod remedies;
mod unplaced;

use itertools::Itertools;
use unstuck_core::kubectl::Kubectl;
use unstuck_core::report::{Severity, Unchecked};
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
        it.is_unplaced() || it.is_failing() || !members::troubled(it, &fleet).is_empty()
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
    let unreported = bindings.iter().filter(|it| !is_stuck(it) && members::is_unreported(it));
    let unreported = unreported.map(|it| it.workload()).collect_vec();
    draft.unchecked.extend((!unreported.is_empty()).then(|| Unchecked {
        what: words::truncated_list(&unreported, unreported.len(), 3),
        reason: "a cluster has not reported that it runs there; if that lasts, check karmada-controller-manager and the Works".into(),
    }));
    if draft.body.workloads.is_empty() && draft.failures.is_empty() {
        draft.body.closing = format!(
            "No workload is {}unscheduled or unhealthy: {} checked {}.",
            if unreported.is_empty() { "" } else { "known to be " },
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
    let fits_nowhere = ignored.is_none()
        && subject
            .as_ref()
            .is_some_and(|it| matches!(it.attempt.outcomes[..], [Outcome::NoClusterFit(_)]));
    let (code, severity) = match trouble[..] {
        _ if is_unscheduled => (Code::Unscheduled, Severity::Error),
        [_, ..] => (Code::Unhealthy, Severity::Error),
        [] if fits_nowhere => (Code::NoClusterFits, Severity::Warning),
        [] => (Code::Placed, Severity::Info),
    };
    let cause = match (&subject, &trouble[..], ignored) {
        (Some(subject), _, None) if is_unscheduled => unplaced::cause(subject),
        (subject, [_, ..], _) if !is_unscheduled => {
            members::cause(binding, &trouble, fleet, subject.as_ref())
        }
        (Some(subject), ..) if fits_nowhere => unplaced::cause(subject),
        (_, _, Some(clause)) => Cause::new(format!("it {clause}")),
        (Some(subject), ..) => placed(subject),
        (None, ..) => Cause::new("why cannot be checked without the Clusters".into()),
    };
    let state = match words::and(binding.spec.clusters.iter().map(|it| &it.name)) {
        _ if binding.spec.clusters.is_empty() => "is on no cluster".into(),
        clusters if is_unscheduled => format!("cannot be scheduled, and stays on {clusters}"),
        _ if !trouble.is_empty() => {
            format!("is not healthy on {}", words::truncated_list(&trouble, trouble.len(), 4))
        }
        clusters if fits_nowhere => {
            format!("is on {clusters}, and the next scheduling would remove it from every cluster")
        }
        clusters if members::is_unreported(binding) => format!("is scheduled to {clusters}"),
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
