//! What a rebalance would do to each workload, and whether it may go ahead.

use itertools::Itertools;
use unstuck_core::kubectl::Kubectl;
use unstuck_core::report::{Severity, Unchecked};
use unstuck_core::snapshot::{Needs, Request, Snapshot};
use unstuck_core::{Name, words};

use super::fleet::Fleet;
use super::selection::{Scope, Selection};
use super::workload::{Assessment, Limits};
use super::{checks, lifetime, progress};
use crate::kinds::{Binding, Entry, WorkloadRebalancer};
use crate::report::{Draft, Finding, Stage};
use crate::scheduler::{Occasion, Outcome};

/// What an earlier run left, and this one follows rather than repeat it.
#[derive(Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum EarlierRun {
    Rebalancer(Name),
    Trigger,
}

pub struct Preview {
    pub draft: Draft,
    pub runnable: Vec<Runnable>,
    /// Whether some workload is not where a rebalance would put it.
    pub has_drift: bool,
}

/// A workload that may go ahead.
pub struct Runnable {
    pub entry: Entry,
    pub earlier: Option<EarlierRun>,
    /// The same for two runs that find its binding in the same state.
    pub state: String,
    /// Whether its binding has to be pointed at its first affinity group.
    pub failback: bool,
}

impl Runnable {
    fn new(binding: &Binding, earlier: Option<EarlierRun>, points_back: bool) -> Self {
        let (resource, metadata) = (&binding.spec.resource, &binding.metadata);
        let entry = Entry {
            api_version: resource.api_version.clone(),
            kind: resource.kind.clone(),
            namespace: metadata.namespace.clone(),
            name: resource.name.clone(),
        };
        let last = binding.status.last_scheduled_time.unwrap_or_default();
        let state = format!("{} {} {last}", metadata.uid, metadata.generation);
        let failback = points_back && binding.way_back().is_some();
        Self { entry, earlier, state, failback }
    }
}

pub fn analyse(
    snapshot: &Snapshot,
    scope: &Scope,
    limits: &Limits,
    kubectl: &Kubectl,
) -> Result<Preview, Needs> {
    let of_rebalancers = Request::list::<WorkloadRebalancer>(None);
    snapshot.require(
        scope.needs().iter().chain(&Fleet::needs(limits.release)).chain([&of_rebalancers]),
    )?;
    let mut draft = Draft::default();
    if snapshot.refused(&of_rebalancers) && !snapshot.is_unserved(of_rebalancers.kind) {
        let gap = snapshot.gap(&of_rebalancers);
        draft
            .unchecked
            .extend(gap.map(|gap| gap.with_consequence("none was assumed to be under way")));
    }
    let bindings = scope.bindings(snapshot, &mut draft)?;
    let fleet = Fleet::new(snapshot, limits.release);
    fleet.describe(&mut draft);
    let occasion = if limits.failback { Occasion::Failback } else { Occasion::Trigger };
    let assess = |binding| Assessment::new(binding, occasion, &fleet, limits, kubectl);
    let ours = progress::OwnRebalancers::new(snapshot);

    let (mut runnable, mut has_drift) = (Vec::new(), false);
    let mut unknown = Vec::new();
    let takes_all = matches!(scope.selection, Selection::All);
    for binding in &bindings {
        let assessment = assess(binding);
        // An earlier run whose trigger is used up has left it in a later group, so it was no failback.
        let is_left_behind =
            limits.failback && binding.way_back().is_some() && binding.pending_trigger().is_none();
        let is_triggered_by =
            |it: &WorkloadRebalancer| binding.spec.reschedule_triggered_at >= it.metadata.created;
        let adopted =
            ours.unconfirmed(binding).filter(|it| !(is_left_behind && is_triggered_by(it)));
        let is_resumed = limits.direct
            && !is_left_behind
            && adopted.is_none()
            && ours.recent_trigger(binding, &fleet).is_some_and(|stage| match stage {
                Stage::Triggered => true,
                Stage::Healthy if takes_all && !assessment.may_move() => false,
                Stage::Failed => false,
                _ => !limits.force && assessment.placements.contains(&assessment.before),
            });
        let is_ignored = || checks::why_ignored(binding).is_some();
        let is_wanted = || match limits.failback {
            true => binding.way_back().is_some() && assessment.may_move() && !is_ignored(),
            false => binding.is_unplaced() || (assessment.may_move() && !is_ignored()),
        };
        if takes_all && adopted.is_none() && !is_resumed && !is_wanted() {
            unknown.extend(
                (assessment.is_unpredictable() && !is_ignored()).then(|| binding.workload()),
            );
            continue;
        }
        has_drift |= assessment.has_drifted();
        let mut workload = assessment.workload();
        let findings = match adopted {
            // It has been checked before, and its trigger is out of our hands.
            Some(rebalancer) if is_triggered_by(rebalancer) => Vec::new(),
            _ if is_resumed => Vec::new(),
            _ => checks::run(&assessment),
        };
        workload.notes.extend(
            is_resumed.then(|| {
                "An earlier run has just set its trigger, so that one is followed.".into()
            }),
        );
        workload.notes.extend(
            (limits.failback && binding.way_back().is_none() && adopted.is_none()).then(|| {
                "It is in no later affinity group, so this is an ordinary rebalance.".into()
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
            let earlier =
                adopted.map(|rebalancer| EarlierRun::Rebalancer(rebalancer.name().clone()));
            let earlier = earlier.or(is_resumed.then_some(EarlierRun::Trigger));
            runnable.push(Runnable::new(
                binding,
                earlier,
                limits.failback && !fleet.returns_to_first_group(),
            ));
        }
        draft.findings.extend(findings);
        draft.body.workloads.push(workload);
    }

    match fleet.gap.clone() {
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
    if draft.body.workloads.is_empty() && draft.failures.is_empty() {
        draft.body.closing += &holds(bindings.iter().filter_map(|it| held_by(&assess(it))));
    }
    Ok(Preview { draft, runnable, has_drift })
}

/// It follows "held by".
fn held_by(assessment: &Assessment) -> Option<&'static str> {
    let binding = assessment.binding;
    binding.own_policy()?;
    match assessment.outcomes() {
        _ if checks::why_ignored(binding).is_some() => {
            Some("suspended scheduling or another scheduler")
        }
        [Outcome::Fails(_)] => Some("a failure to schedule, whose cause `explain` gives"),
        _ if assessment.limits.failback && binding.way_back().is_none() => {
            Some("being in no later affinity group")
        }
        _ => Some(assessment.hold()?.0.noun()),
    }
}

fn holds(all: impl Iterator<Item = &'static str>) -> String {
    let counts = all.sorted().dedup_with_count().map(|(count, hold)| format!("{count} by {hold}"));
    Some(words::and(counts))
        .filter(|it| !it.is_empty())
        .map_or(String::new(), |it| format!(" Held in place: {it}."))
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
