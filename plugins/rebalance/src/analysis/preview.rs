//! What a rebalance would do to each workload, and whether it may go ahead.

use itertools::Itertools;
use unstuck_core::kubectl::Kubectl;
use unstuck_core::report::{Severity, Unchecked};
use unstuck_core::snapshot::{Needs, Request, Snapshot};
use unstuck_core::{Name, words};

use super::selection::{Scope, Selection};
use super::workload::{Assessment, Limits};
use super::{checks, lifetime, progress};
use crate::kinds::{Cluster, Entry, WorkloadRebalancer};
use crate::report::{Draft, Finding, Stage};
use crate::scheduler;

/// What an earlier run left, and this one follows rather than repeat it.
#[derive(Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum EarlierRun {
    Rebalancer(Name),
    Trigger,
}

pub struct Preview {
    pub draft: Draft,
    /// The workloads that may go ahead, each with what an earlier run has begun for it.
    pub runnable: Vec<(Entry, Option<EarlierRun>)>,
}

pub fn analyse(
    snapshot: &Snapshot,
    scope: &Scope,
    limits: &Limits,
    kubectl: &Kubectl,
) -> Result<Preview, Needs> {
    let of_clusters = Request::list::<Cluster>(None).or_gap();
    let of_rebalancers = Request::list::<WorkloadRebalancer>(None);
    snapshot.require(scope.needs().iter().chain([&of_clusters, &of_rebalancers]))?;
    let mut draft = Draft::default();
    if snapshot.refused(&of_rebalancers) && !snapshot.is_unserved(of_rebalancers.kind) {
        let gap = snapshot.gap(&of_rebalancers);
        draft
            .unchecked
            .extend(gap.map(|gap| gap.with_consequence("none was assumed to be under way")));
    }
    let bindings = scope.bindings(snapshot, &mut draft)?;
    let clusters = snapshot.all::<Cluster>().map(AsRef::as_ref).collect_vec();
    let gap = snapshot.gap(&of_clusters);
    let unready = clusters
        .iter()
        .filter(|cluster| !cluster.is("Ready"))
        .map(|cluster| cluster.name())
        .collect();
    let ours = progress::OwnRebalancers::new(snapshot);

    let mut runnable = Vec::new();
    let mut unknown = Vec::new();
    let takes_all = matches!(scope.selection, Selection::All);
    for binding in &bindings {
        let prediction =
            gap.is_none().then(|| scheduler::predict(binding, &clusters, limits.release)).flatten();
        let assessment = Assessment::new(binding, prediction, &unready, limits, kubectl);
        let adopted = ours.unconfirmed(binding);
        let is_resumed = limits.direct
            && adopted.is_none()
            && ours.recent_trigger(binding).is_some_and(|stage| match stage {
                Stage::Triggered => true,
                Stage::Healthy if takes_all && !assessment.may_move() => false,
                Stage::Failed => false,
                _ => !limits.force && assessment.placements.contains(&assessment.before),
            });
        if takes_all
            && adopted.is_none()
            && !is_resumed
            && (!assessment.may_move() || checks::is_ignored(binding))
        {
            unknown.extend(
                (assessment.is_unpredictable() && !checks::is_ignored(binding))
                    .then(|| binding.workload()),
            );
            continue;
        }
        let mut workload = assessment.workload();
        let findings = match adopted {
            // It has been checked before, and its trigger is out of our hands.
            Some(rebalancer)
                if binding.spec.reschedule_triggered_at >= rebalancer.metadata.created =>
            {
                Vec::new()
            }
            _ if is_resumed => Vec::new(),
            _ => checks::run(&assessment),
        };
        workload.notes.extend(
            is_resumed.then(|| {
                "An earlier run has just set its trigger, so that one is followed.".into()
            }),
        );
        workload.notes.extend(adopted.map(|rebalancer| {
            format!(
                "An earlier run left the rebalancer {} unconfirmed, so that one is followed.",
                rebalancer.name()
            )
        }));
        if findings.iter().any(|finding: &Finding| finding.severity == Severity::Error) {
            workload.result = Stage::Refused;
        } else {
            let resource = &binding.spec.resource;
            let entry = Entry {
                api_version: resource.api_version.clone(),
                kind: resource.kind.clone(),
                namespace: binding.metadata.namespace.clone(),
                name: resource.name.clone(),
            };
            let earlier =
                adopted.map(|rebalancer| EarlierRun::Rebalancer(rebalancer.name().clone()));
            runnable.push((entry, earlier.or(is_resumed.then_some(EarlierRun::Trigger))));
        }
        draft.findings.extend(findings);
        draft.body.workloads.push(workload);
    }

    match gap {
        Some(gap) if takes_all && !bindings.is_empty() => {
            draft.failures.push(format!(
                "cannot tell which workloads would move: {}: {}",
                gap.what, gap.reason
            ));
            draft.unchecked.push(gap);
        }
        Some(gap) => draft.unchecked.push(gap.with_consequence("nothing can be predicted")),
        None if unknown.is_empty() => {}
        None => draft.unchecked.push(Unchecked {
            what: words::truncated_list(&unknown, unknown.len(), 3),
            reason: "whether they would move cannot be predicted; name one to see why".into(),
        }),
    }
    draft.findings.extend(lifetime::overdue(snapshot, kubectl));
    draft.body.closing = closing(&draft, bindings.len(), scope);
    Ok(Preview { draft, runnable })
}

fn closing(draft: &Draft, examined: usize, scope: &Scope) -> String {
    let workloads = &draft.body.workloads;
    let place = scope.place();
    let moving = workloads
        .iter()
        .filter(|workload| workload.result != Stage::Refused)
        .filter(|workload| {
            !workload.alternatives.is_empty()
                || workload
                    .predicted
                    .as_ref()
                    .is_some_and(|predicted| Some(predicted) != workload.before.as_ref())
        })
        .count();
    let refused = workloads.iter().filter(|workload| workload.result == Stage::Refused).count();
    match workloads.len() {
        0 if !draft.failures.is_empty() => String::new(),
        0 if examined == 0 => format!(
            "No workload {} {place}.",
            if matches!(scope.selection, Selection::All) {
                "has a binding"
            } else {
                "with those labels has a binding"
            }
        ),
        0 => format!("Nothing would move: {} checked {place}.", words::count(examined, "workload")),
        1 if examined <= 1 => String::new(),
        _ if refused == 0 => {
            format!("{moving} of {} would move.", words::count(examined, "workload"))
        }
        _ => format!(
            "{moving} of {} would move, and {refused} {} refused.",
            words::count(examined, "workload"),
            words::pluralize(refused, "is", "are")
        ),
    }
}
