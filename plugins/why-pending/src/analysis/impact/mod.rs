//! What stops if a change is made. Remedies, `-f` and `--without-node` all ask here.
//!
//! The answer errs on one side: a pod that is listed may be spared, and no other pod is stopped.

mod availability;
mod in_bulk;
pub mod local_data;
mod preemption;
mod recovery;
mod requeue;
mod room;
mod summary;
mod update;
mod victims;

use std::sync::Arc;

use foldhash::HashSet;
use itertools::Itertools;
use unstuck_core::Name;
use unstuck_core::objects::ObjectRef;
use unstuck_core::report::Risk;
use unstuck_scheduler::Cluster;
use unstuck_scheduler::objects::Pod;

use self::availability::Availability;
use super::simulation::{ScoringStrategy, key};
use super::{Context, owners};
use crate::kinds::{Controller, PodDisruptionBudget, owned_by};
use crate::report::{BudgetEntry, How, ImpactEntry, Returns};

pub use self::{
    recovery::{Recovery, is_recreated, may_be_replaced},
    requeue::Requeued,
    update::{Update, newer_than},
};

#[derive(Clone)]
pub struct Change<'a, 's> {
    /// With the nodes as they are after the change, and the pods as they are before it.
    pub cluster: &'a Cluster<'s>,
    /// The nodes that it adds or uncordons.
    pub opened: Vec<Name>,
    pub evicted: Vec<Arc<Pod>>,
    /// Whether an eviction that a budget refuses is repeated until it is allowed.
    pub is_drain: bool,
    pub updates: Vec<Update>,
    /// The pods that it sets out to place, beside those of `updates`.
    pub placed: Vec<Arc<Pod>>,
    /// The other pods in the scheduler's queue.
    pub waiting: &'a [Arc<Pod>],
}

/// A pod that may be stopped.
#[derive(Clone)]
pub struct Stopped {
    pub pod: Arc<Pod>,
    pub how: How,
    /// False if it depends on a tie, on scoring or on timing.
    pub is_certain: bool,
    pub recovery: Recovery,
    pub workload: Option<ObjectRef>,
    pub availability: Availability,
    pub budget: Option<BudgetEntry>,
    /// The volumes whose data ends with it.
    pub lost_volumes: Vec<Name>,
}

#[derive(Clone, Default)]
pub struct Impact {
    /// The worst first.
    pub stopped: Vec<Stopped>,
    /// How many pods are preempted at most.
    pub most_preempted: usize,
}

impl<'a, 's> Change<'a, 's> {
    /// No change, to be filled in.
    pub fn to(cluster: &'a Cluster<'s>, waiting: &'a [Arc<Pod>]) -> Self {
        let (opened, evicted, updates, placed) = Default::default();
        Self { cluster, opened, evicted, is_drain: false, updates, placed, waiting }
    }

    /// One way in which it can end.
    pub fn simulate(&self, scoring: ScoringStrategy, context: &Context) -> Requeued<'s> {
        let old = self.updates.iter().flat_map(|update| &update.rollout.old);
        let new = self.updates.iter().flat_map(|update| &update.rollout.new);
        let ended = self.pods_of_failing_jobs(context);
        let cluster = self.cluster.without(old.chain(&self.evicted).chain(&ended));
        let ended = keys(&ended);
        let stopped = self.evicted.iter().filter(|pod| !ended.contains(&owned_key(pod)));
        let mut result = Requeued::new(cluster, scoring);
        if self.is_drain {
            result.place_earlier_pods(self.waiting);
        }
        result.run(self.placed.iter().chain(new), &stopped.cloned().collect_vec(), context);
        result
    }

    /// All the pods of each Job that the evictions are sure to fail.
    fn pods_of_failing_jobs(&self, context: &Context) -> Vec<Arc<Pod>> {
        let of_jobs =
            self.evicted.iter().filter(|pod| pod.is_bound() && owned_by(pod, Controller::is_job));
        let by_job = of_jobs.into_group_map_by(|pod| workload_of(pod, context));
        let failing = by_job.into_values().filter(|pods| {
            let recovery = Recovery::by_controller(pods[0], pods.len(), context);
            recovery.is_some_and(|it| it.returns() == Returns::No && it.stops_others())
        });
        failing.flat_map(|pods| availability::replicas(pods[0], context)).collect()
    }

    pub fn impact(self, context: &Context) -> Impact {
        self.impact_given(None, context)
    }

    /// `ends` are the results of [`Self::simulate`], for a caller that has them already.
    pub fn impact_given(mut self, ends: Option<&[Requeued<'s>; 2]>, context: &Context) -> Impact {
        for pod in &self.placed {
            let is_new = !self.updates.iter().any(|update| update.covers(pod, context));
            self.updates.extend(is_new.then(|| Update::under_way(pod, None, context)).flatten());
        }
        let preemptions = preemption::follow(&mut self, context);
        let is_one_way = preemptions.iter().all(preemption::Preemptions::is_one_way);
        let replaced = self.updates.iter().flat_map(|update| &update.rollout.old);
        let preempted = preemptions.iter().flat_map(|it| it.by_node.iter().flatten());
        let mut pods = (self.evicted.iter().map(|pod| (pod.clone(), How::Evicted, true)))
            .chain(replaced.map(|pod| (pod.clone(), How::Replaced, true)))
            .chain(preempted.map(|pod| (pod.clone(), How::Preempted, is_one_way)))
            .filter(|(pod, ..)| !pod.metadata.is_terminating() && exists(pod, context))
            .unique_by(|(pod, ..)| owned_key(pod))
            .collect_vec();
        if pods.is_empty() {
            return Impact::default();
        }
        for namespace in pods.iter().map(|(pod, ..)| pod.namespace()).unique() {
            context.inputs.assume_none::<PodDisruptionBudget>(Some(namespace));
        }
        let own_ends;
        let ends = match ends {
            Some(ends) => ends,
            None => {
                own_ends = ScoringStrategy::BOTH.map(|scoring| self.simulate(scoring, context));
                &own_ends
            }
        };
        let victims =
            ends.each_ref().map(|end| keys(end.bindings.iter().flat_map(|it| &it.victims)));
        for (pod, _, is_certain) in pods.iter_mut().filter(|(_, how, _)| *how == How::Preempted) {
            *is_certain &= victims.iter().all(|victims| victims.contains(&owned_key(pod)));
        }
        let mut losses = availability::Losses::new(&self, &preemptions, context);
        pods.extend(losses.pods_of_failed_jobs(&pods));
        pods.extend(losses.dependents(&pods));

        let most_preempted = preemptions.iter().map(preemption::Preemptions::most).sum();
        let mut room = room::ReplacementCheck::new(ends, most_preempted);
        let stopped = pods.into_iter().map(|(pod, how, is_certain)| {
            let recovery = match how {
                How::Replaced => room.for_update(&self.updates, &pod),
                _ => losses.recovery(&pod).unwrap_or_else(|| room.for_replacement(&pod, context)),
            };
            Stopped {
                workload: workload_of(&pod, context),
                availability: losses.availability(&pod),
                budget: losses.budget(&pod),
                lost_volumes: local_data::lost_with(&pod, context),
                pod,
                how,
                is_certain,
                recovery,
            }
        });
        let mut stopped = stopped.collect_vec();
        stopped.sort_by(|one, other| {
            (other.severity_key(), key(&one.pod)).cmp(&(one.severity_key(), key(&other.pod)))
        });
        Impact { stopped, most_preempted }
    }
}

/// A simulation can start from a state with pods that are only supposed.
fn exists(pod: &Pod, context: &Context) -> bool {
    context.snapshot.get::<Pod>(pod.namespace(), pod.name()).is_some()
}

/// What the pod is a replica of: its Job, its Deployment, or whatever else controls it.
fn workload_of(pod: &Pod, context: &Context) -> Option<ObjectRef> {
    let owner = pod.metadata.controller()?;
    let top = if owned_by(pod, Controller::is_job) { None } else { owners::top(pod, context) };
    Some(
        top.map(|top| top.reference())
            .unwrap_or_else(|| ObjectRef::to_owner(owner, pod.namespace())),
    )
}

impl Stopped {
    pub fn is_destructive(&self) -> bool {
        self.recovery.loses_work() || !self.lost_volumes.is_empty()
    }

    pub fn exceeds_budget(&self) -> bool {
        self.budget.as_ref().is_some_and(|budget| budget.exceeded)
    }

    pub fn protection(&self) -> Option<&'static str> {
        self.pod.metadata.annotations.protection()
    }

    fn severity_key(&self) -> impl Ord + use<> {
        (
            self.is_destructive(),
            self.exceeds_budget(),
            self.availability.is_outage(),
            self.protection().is_some(),
            self.recovery.returns(),
        )
    }

    fn entry(&self) -> ImpactEntry {
        ImpactEntry {
            namespace: self.pod.namespace().clone(),
            name: self.pod.name().clone(),
            workload: self.workload.clone(),
            how: self.how,
            returns: self.recovery.returns(),
            ready_after: self.availability.after,
            budget: self.budget.clone(),
            loses_data: !self.lost_volumes.is_empty(),
            marked: self.protection(),
        }
    }
}

impl Impact {
    pub fn risk(&self) -> Risk {
        match self.stopped.iter().any(Stopped::is_destructive) {
            true => Risk::Destructive,
            false if self.stopped.is_empty() => Risk::Safe,
            false => Risk::Disruptive,
        }
    }

    pub fn entries(&self) -> Vec<ImpactEntry> {
        self.stopped.iter().map(Stopped::entry).collect()
    }

    pub fn by(&self, how: How) -> impl Iterator<Item = &Stopped> {
        self.stopped.iter().filter(move |stopped| stopped.how == how)
    }
}

/// The keys of some pods, for looking them up.
fn keys<'p>(pods: impl IntoIterator<Item = &'p Arc<Pod>>) -> HashSet<(Name, Name)> {
    pods.into_iter().map(|pod| owned_key(pod)).collect()
}

fn owned_key(pod: &Pod) -> (Name, Name) {
    (pod.namespace().clone(), pod.name().clone())
}

#[cfg(test)]
mod tests;
