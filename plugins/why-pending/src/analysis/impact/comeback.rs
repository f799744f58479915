//! Whether a pod that is stopped comes back: its controller has to make another, and that needs room.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use unstuck_common::{
    Name,
    objects::{Object, Pod, PodSpec},
};

use super::{Update, keys, owned_key};
use crate::{
    analysis::{
        Lookout, owners,
        simulation::{self, Requeued},
    },
    kinds::{Job, PodFailureRule, Workload},
    report::Returns,
    scheduler::{Cycle, same},
};

const DEFAULT_BACKOFF_LIMIT: usize = 6;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Comeback {
    Yes,
    /// It depends on scoring, or on which other pods are stopped.
    MayLackRoom,
    LacksRoom,
    NoController,
    /// Its controller is not one of Kubernetes' own, and may or may not make another.
    UnknownController {
        runs_to_completion: bool,
    },
    /// The text follows "as".
    JobFails {
        is_certain: bool,
        why: String,
    },
}

/// Whether a controller may create another in its place.
pub fn is_recreated(pod: &Pod) -> bool {
    pod.metadata.controller().is_some_and(|owner| owner.kind != "Pod")
}

impl Comeback {
    pub fn returns(&self) -> Returns {
        match self {
            Self::Yes => Returns::Yes,
            Self::LacksRoom | Self::NoController | Self::JobFails { is_certain: true, .. } => {
                Returns::No
            }
            _ => Returns::Maybe,
        }
    }

    /// Whether its work may never be done.
    pub fn loses_work(&self) -> bool {
        matches!(
            self,
            Self::NoController
                | Self::JobFails { .. }
                | Self::UnknownController { runs_to_completion: true }
        )
    }

    /// Why its controller may not make another, once `stopped` pods of that controller have gone.
    pub fn by_controller(pod: &Pod, stopped: usize, lookout: &Lookout) -> Option<Self> {
        let Some(owner) = pod.metadata.controller().filter(|_| is_recreated(pod)) else {
            return Some(Self::NoController);
        };
        match owners::kind_of(owner) {
            Some(kind) if kind == Job::KIND => {
                let job = owners::above(&pod.metadata, lookout).into_iter().next();
                job.map_or_else(|| Some(unseen_job(pod, lookout)), |job| of_job(&job, stopped))
            }
            Some(_) => None,
            None if matches!(owner.kind.as_str(), "ReplicationController" | "Node") => None,
            None => {
                Some(Self::UnknownController { runs_to_completion: pod.spec.runs_to_completion() })
            }
        }
    }
}

fn unseen_job(pod: &Pod, lookout: &Lookout) -> Comeback {
    lookout.sees::<Job>(Some(pod.namespace()), "whether they outlast the loss of a pod is unknown");
    Comeback::JobFails { is_certain: false, why: "its backoffLimit could not be read".into() }
}

/// An evicted or preempted pod fails with the condition DisruptionTarget. Its exit code is not known,
/// so a rule on exit codes may match or not.
fn of_job(job: &Workload, stopped: usize) -> Option<Comeback> {
    let (spec, failed) = (job.spec, job.status.failed);
    let counted = match (spec.backoff_limit_per_index, spec.backoff_limit) {
        (Some(0), _) => Some((true, "its backoffLimitPerIndex is 0".to_owned())),
        (Some(limit), _) if failed >= limit => {
            Some((false, format!("its backoffLimitPerIndex of {limit} may be used up")))
        }
        (Some(_), None) => None,
        (_, limit) => {
            let limit = limit.unwrap_or(DEFAULT_BACKOFF_LIMIT);
            (failed.saturating_add(stopped) > limit).then(|| match failed {
                0 => (true, format!("its backoffLimit is {limit}")),
                _ => (true, format!("its backoffLimit is {limit}, and {failed} failed already")),
            })
        }
    };
    let outcome = |rule: &PodFailureRule| match rule.action.as_str() {
        "Ignore" => None,
        "Count" => counted.clone(),
        action => Some((true, format!("its podFailurePolicy says {action}"))),
    };
    let mut possible = Vec::new();
    let mut rules = spec.pod_failure_policy.rules.iter();
    let last = rules.find(|rule| {
        possible.extend(may_match_exit(rule).then(|| outcome(rule)));
        let mut conditions = rule.on_pod_conditions.iter();
        conditions.any(|it| it.r#type == "DisruptionTarget" && matches!(&*it.status, "" | "True"))
    });
    possible.push(last.map_or(counted.clone(), outcome));
    let is_certain = possible.iter().all(|outcome| matches!(outcome, Some((true, _))));
    let (_, why) = possible.into_iter().flatten().last()?;
    Some(Comeback::JobFails { is_certain, why })
}

/// A container that is told to stop ends by SIGTERM or SIGKILL, or with a plain failure.
fn may_match_exit(rule: &PodFailureRule) -> bool {
    rule.on_exit_codes.as_ref().is_some_and(|codes| {
        [1, 137, 143].iter().any(|code| codes.values.contains(code) == (codes.operator == "In"))
    })
}

/// Looks up whether pods find a node, in the ways that a change was played out.
pub(super) struct Room<'a, 's> {
    ends: &'a [Requeued<'s>; 2],
    landed: [HashSet<(Name, Name)>; 2],
    stranded: [HashSet<(Name, Name)>; 2],
    most_preempted: usize,
    by_spec: HashMap<(Name, Arc<PodSpec>), Comeback>,
}

impl<'a, 's> Room<'a, 's> {
    pub fn new(ends: &'a [Requeued<'s>; 2], most_preempted: usize) -> Self {
        Self {
            ends,
            landed: ends.each_ref().map(|end| keys(end.landings.iter().map(|it| &it.pod))),
            stranded: ends.each_ref().map(|end| keys(&end.stranded)),
            most_preempted,
            by_spec: HashMap::default(),
        }
    }

    pub fn for_update(&self, updates: &[Update], pod: &Pod) -> Comeback {
        let own = updates.iter().filter(|it| it.rollout.old.iter().any(|old| same(old, pod)));
        let mut new = own.flat_map(|update| &update.rollout.new).map(|pod| owned_key(pod));
        match new.any(|new| self.stranded.iter().any(|stranded| stranded.contains(&new))) {
            true => Comeback::MayLackRoom,
            false => Comeback::Yes,
        }
    }

    pub fn for_replacement(&mut self, pod: &Arc<Pod>, lookout: &Lookout) -> Comeback {
        let key = owned_key(pod);
        let is_in = |sets: &[HashSet<_>; 2]| sets.iter().filter(|set| set.contains(&key)).count();
        let comeback = match (is_in(&self.landed), is_in(&self.stranded)) {
            (2, _) => Comeback::Yes,
            (_, 2) => Comeback::LacksRoom,
            (1, 1) => Comeback::MayLackRoom,
            _ => {
                let class = (pod.namespace().clone(), pod.spec.clone());
                let (ends, most) = (self.ends, self.most_preempted);
                self.by_spec.entry(class).or_insert_with(|| elsewhere(pod, ends, most)).clone()
            }
        };
        let is_sure = !self.ends[0].cluster.is_exhausted()
            && (comeback != Comeback::Yes || lookout.survey(pod).is_clear());
        if is_sure { comeback } else { Comeback::MayLackRoom }
    }
}

/// For a pod that the scheduler spared in the simulation, but could take in place of another.
fn elsewhere(pod: &Arc<Pod>, ends: &[Requeued; 2], most_preempted: usize) -> Comeback {
    let next = simulation::replacement(pod, 0);
    let outcomes = ends.each_ref().map(|end| {
        let cluster = end.cluster.without([pod]);
        let cycle = Cycle::new(&next, &cluster);
        // The victim that was chosen in its place may be a replica of it, and have found a node.
        let has_room = cycle.feasible().any(|info| *info.name() != pod.node)
            || end.landings.iter().any(|landing| landing.pod.spec == next.spec);
        match has_room {
            true if most_preempted == 1 => Comeback::Yes,
            true => Comeback::MayLackRoom,
            false => Comeback::LacksRoom,
        }
    });
    let [one, other] = outcomes;
    if one == other { one } else { Comeback::MayLackRoom }
}
