//! What a rebalance would do to each workload, and whether it may go ahead.

use std::collections::HashSet;

use itertools::Itertools;
use unstuck_core::{
    Name,
    kubectl::Kubectl,
    report::{Finding, Severity, Unchecked},
    snapshot::{Needs, Request, Snapshot},
    words,
};

use super::{
    dangers, lifetime, progress,
    selection::{Scope, Selection},
};
use crate::{
    kinds::{Binding, Cluster, Entry, Placement, Rebalancer, Scheduling},
    report::{Draft, Stage, Workload},
    scheduler::{self, Outcome, Prediction, Release},
};

#[derive(Clone)]
pub struct Limits {
    pub release: Option<Release>,
    /// In percent.
    pub min_available: u64,
    pub force: bool,
    pub direct: bool,
}

/// What an earlier run left, and this one follows rather than repeat it.
#[derive(Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Earlier {
    Rebalancer(Name),
    Trigger,
}

/// One workload under examination.
pub(super) struct Case<'a> {
    pub binding: &'a Binding,
    pub before: Placement,
    /// `None` if the Clusters are out of sight, or it has no policy.
    pub prediction: Option<Prediction>,
    /// The placement that each outcome leaves, where that is known.
    pub placements: Vec<Placement>,
    pub unready: &'a HashSet<&'a Name>,
    pub limits: &'a Limits,
    pub kubectl: &'a Kubectl,
}

/// How much of a workload stays up while it moves, by its weight in [`Case::weight`].
#[derive(Clone, Copy)]
pub(super) struct Availability {
    pub total: u64,
    pub now: u64,
    pub lowest: u64,
}

impl Availability {
    pub fn percent(self) -> u64 {
        (self.lowest * 100).checked_div(self.total).unwrap_or(100)
    }
}

pub struct Preview {
    pub draft: Draft,
    /// The workloads that may go ahead, each with what an earlier run has begun for it.
    pub runnable: Vec<(Entry, Option<Earlier>)>,
}

pub fn of(
    snapshot: &Snapshot,
    scope: &Scope,
    limits: &Limits,
    kubectl: &Kubectl,
) -> Result<Preview, Needs> {
    let of_clusters = Request::list::<Cluster>(None).or_gap();
    let of_rebalancers = Request::list::<Rebalancer>(None);
    snapshot.require(scope.needs().iter().chain([&of_clusters, &of_rebalancers]))?;
    let mut draft = Draft::default();
    if snapshot.refused(&of_rebalancers) && !snapshot.is_unserved(of_rebalancers.kind) {
        let gap = snapshot.gap(&of_rebalancers);
        draft.unchecked.extend(gap.map(|gap| gap.so("none was assumed to be under way")));
    }
    let bindings = scope.bindings(snapshot, &mut draft)?;
    let (clusters, gap) =
        (snapshot.all::<Cluster>().map(AsRef::as_ref).collect_vec(), snapshot.gap(&of_clusters));
    let unready = clusters
        .iter()
        .filter(|cluster| !cluster.is("Ready"))
        .map(|cluster| cluster.name())
        .collect();
    let ours = progress::Ours::of(snapshot);

    let (mut runnable, mut unknown) = (Vec::new(), Vec::new());
    let takes_all = matches!(scope.selection, Selection::All);
    for binding in &bindings {
        let prediction =
            gap.is_none().then(|| scheduler::predict(binding, &clusters, limits.release)).flatten();
        let case = Case::new(binding, prediction, &unready, limits, kubectl);
        let adopted = ours.unconfirmed(binding);
        let is_resumed = limits.direct
            && adopted.is_none()
            && ours.recent_trigger(binding).is_some_and(|stage| match stage {
                Stage::Triggered => true,
                Stage::Healthy if takes_all && !case.may_move() => false,
                Stage::Failed => false,
                _ => !limits.force && case.placements.contains(&case.before),
            });
        if takes_all
            && adopted.is_none()
            && !is_resumed
            && (!case.may_move() || dangers::is_ignored(binding))
        {
            unknown.extend(
                (case.is_unpredictable() && !dangers::is_ignored(binding))
                    .then(|| binding.workload()),
            );
            continue;
        }
        let mut workload = case.workload();
        let findings = match adopted {
            // It has been checked before, and its trigger is out of our hands.
            Some(rebalancer)
                if binding.spec.reschedule_triggered_at >= rebalancer.metadata.created =>
            {
                Vec::new()
            }
            _ if is_resumed => Vec::new(),
            _ => dangers::of(&case),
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
            let earlier = adopted.map(|rebalancer| Earlier::Rebalancer(rebalancer.name().clone()));
            runnable.push((entry, earlier.or(is_resumed.then_some(Earlier::Trigger))));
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
        Some(gap) => draft.unchecked.push(gap.so("nothing can be predicted")),
        None if unknown.is_empty() => {}
        None => draft.unchecked.push(Unchecked {
            what: words::some(&unknown, unknown.len(), 3),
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
            words::agree(refused, "is", "are")
        ),
    }
}

impl<'a> Case<'a> {
    fn new(
        binding: &'a Binding,
        prediction: Option<Prediction>,
        unready: &'a HashSet<&'a Name>,
        limits: &'a Limits,
        kubectl: &'a Kubectl,
    ) -> Self {
        let before = binding.placement();
        let placements =
            prediction.iter().flat_map(|prediction| &prediction.outcomes).filter_map(|outcome| {
                match outcome {
                    Outcome::Placed(placement) => Some(placement.clone()),
                    Outcome::NoClusterFit(_) => Some(Placement::new()),
                    Outcome::Fails(_) => Some(before.clone()),
                    Outcome::Unpredictable(_) => None,
                }
            });
        Self {
            placements: placements.unique().collect(),
            binding,
            before,
            prediction,
            unready,
            limits,
            kubectl,
        }
    }

    pub fn outcomes(&self) -> &[Outcome] {
        self.prediction.as_ref().map_or(&[], |prediction| &prediction.outcomes)
    }

    pub fn is_unpredictable(&self) -> bool {
        self.prediction.is_none()
            || self.outcomes().iter().any(|outcome| matches!(outcome, Outcome::Unpredictable(_)))
    }

    pub fn may_move(&self) -> bool {
        self.placements.iter().any(|placement| *placement != self.before)
    }

    /// An object with no replicas counts once for each cluster.
    fn weight(&self, placement: &Placement, cluster: &Name) -> u64 {
        let is_whole = self.before.values().all(|count| *count == 0);
        placement.get(cluster).map_or(0, |count| if is_whole { 1 } else { (*count).into() })
    }

    /// What a placement takes off each cluster.
    pub fn losses(&self, placement: &'a Placement) -> impl Iterator<Item = (&Name, u64)> {
        let each = self.before.keys().map(move |cluster| {
            (
                cluster,
                self.weight(&self.before, cluster).saturating_sub(self.weight(placement, cluster)),
            )
        });
        each.filter(|(_, lost)| *lost > 0)
    }

    /// The old replicas go at once, so only those that are ready and stay where they are count,
    /// and only in clusters that are ready.
    pub fn availability(&self) -> Option<Availability> {
        let ready = || self.before.keys().filter(|cluster| !self.unready.contains(cluster));
        let kept = |placement: &Placement| {
            ready()
                .map(|cluster| {
                    let staying =
                        self.weight(&self.before, cluster).min(self.weight(placement, cluster));
                    self.binding.ready_on(cluster).map_or(staying, |ready| staying.min(ready))
                })
                .sum()
        };
        let lowest = self.placements.iter().map(kept).min().filter(|_| !self.is_unpredictable())?;
        Some(Availability {
            total: self.before.keys().map(|cluster| self.weight(&self.before, cluster)).sum(),
            now: kept(&self.before),
            lowest,
        })
    }

    fn workload(&self) -> Workload {
        let predicted = self.placements.first().filter(|_| !self.is_unpredictable());
        Workload {
            before: Some(self.before.clone()),
            predicted: predicted.cloned(),
            alternatives: if self.placements.len() > 1 {
                self.placements.clone()
            } else {
                Vec::new()
            },
            moves: predicted.map(|placement| self.losses(placement).map(|(_, lost)| lost).sum()),
            lowest_availability: self.availability().map(Availability::percent),
            notes: self.notes(),
            ..Workload::new(&self.binding.workload(), Stage::Planned)
        }
    }

    fn notes(&self) -> Vec<String> {
        let Some(prediction) = &self.prediction else { return Vec::new() };
        let mut notes = Vec::new();
        if matches!(prediction.outcomes[..], [Outcome::Placed(_)]) && !self.may_move() {
            notes.push(format!("Nothing would move: {}.", self.why_still()));
        }
        if !prediction.outcomes.iter().any(|outcome| matches!(outcome, Outcome::NoClusterFit(_))) {
            notes.extend(
                prediction.filtered.iter().map(|(cluster, why)| format!("{cluster} {why}.")),
            );
        }
        let deciders = [
            (
                prediction.depends_on_release,
                "the release of Karmada, which --karmada-version gives",
            ),
            (prediction.has_ties, "a tie that the scheduler breaks at random"),
        ];
        let deciders = deciders
            .iter()
            .filter(|(decides, _)| *decides && self.placements.len() > 1)
            .map(|(_, what)| what)
            .join(", and on ");
        notes.extend((!deciders.is_empty()).then(|| format!("The outcome depends on {deciders}.")));
        notes.extend(prediction.is_estimate.then(|| "This is an estimate: free room changes, and a scheduler estimator may find less of it.".into()));
        notes
    }

    fn why_still(&self) -> String {
        let Some(policy) = &self.binding.spec.placement else { return String::new() };
        let (terms, stored) =
            (&policy.cluster_affinities, &self.binding.status.scheduler_observing_affinity_name);
        let scheduling = policy.replica_scheduling.as_ref().filter(|scheduling| {
            scheduling.replica_scheduling_type != "Duplicated" && self.binding.spec.replicas > 0
        });
        let is_static = |scheduling: &Scheduling| {
            scheduling.replica_division_preference != "Aggregated"
                && scheduling.weight_preference.dynamic_weight.is_empty()
        };
        match scheduling {
            _ if terms
                .first()
                .is_some_and(|first| !stored.is_empty() && first.affinity_name != *stored) =>
            {
                format!("it stays in the affinity group {stored}")
            }
            Some(scheduling) if is_static(scheduling) => {
                "the replicas already follow the weights of the clusters that pass".into()
            }
            _ if !policy.spread_constraints.is_empty() => {
                "its spread constraint prefers the clusters that it is on".into()
            }
            None => "it is already on every cluster that passes".into(),
            Some(_) => "the replicas already follow the clusters' free room".into(),
        }
    }
}
