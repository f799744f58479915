//! A workload that replaces its running pods.

use std::sync::Arc;

use itertools::Itertools;
use serde_json::json;
use unstuck_core::objects::ObjectRef;
use unstuck_scheduler::objects::Pod;

use crate::analysis::simulation::rollout::Rollout;
use crate::analysis::simulation::{self, admission};
use crate::analysis::{Context, owners};
use crate::kinds::{RolloutLimits, Workload};

#[derive(Clone)]
pub struct Update {
    pub workload: ObjectRef,
    /// Its old pods all have nodes.
    pub rollout: Rollout,
    /// How many pods the workload wants afterwards.
    pub replicas: usize,
    /// How many pods the controller keeps ready while it stops old ones.
    pub floor: usize,
    /// Whether an old pod is gone before its successor is created.
    pub is_in_place: bool,
}

impl Update {
    pub fn new(workload: &Workload, mut rollout: Rollout, replicas: usize) -> Self {
        rollout.old.retain(|pod| pod.is_bound() && is_within_partition(pod, workload));
        let RolloutLimits { surge, unavailable, .. } = rollout.limits;
        let is_in_place = match workload.uses_replica_sets() {
            true => workload.spec.strategy.r#type == "Recreate" && unavailable >= replicas,
            false => surge == 0,
        };
        // These go on although other pods of theirs are not ready.
        let ignores_readiness = workload.spec.pod_management_policy == "Parallel";
        let ready = rollout.old.iter().filter(|pod| pod.ready).count();
        let floor = if ignores_readiness { ready.min(replicas) } else { replicas };
        let floor = floor.saturating_sub(unavailable);
        Self { workload: workload.reference(), rollout, replicas, floor, is_in_place }
    }

    /// After a change to its template. `pending` are the successors of the pods that have no node.
    pub fn for_template(
        workload: &Workload,
        pending: &[Arc<Pod>],
        limits: RolloutLimits,
        context: &Context,
    ) -> Self {
        let old = owners::pods_of(workload, context);
        let more = match workload.uses_replica_sets() {
            true => copies(&pending[0], workload.desired().saturating_sub(pending.len())),
            false => successors(&old, &pending[0]),
        };
        let new = pending.iter().cloned().chain(more).unique_by(|pod| pod.name().clone()).collect();
        Self::new(workload, Rollout { old, new, limits }, workload.desired())
    }

    /// The rest of a rollout that goes on once `pod` has a node.
    pub fn under_way(pod: &Pod, limits: Option<RolloutLimits>, context: &Context) -> Option<Self> {
        let workload = owners::top(pod, context)
            .filter(|workload| workload.replaces_pods() && !workload.spec.paused)?;
        if workload.existing() > 0 && !workload.is_rolling_out() {
            return None;
        }
        let newest = Some(&workload.status.update_revision).filter(|it| !it.is_empty());
        let newest = newest.or_else(|| owners::revision(pod));
        let mut old = owners::pods_of(&workload, context);
        old.retain(|pod| {
            pod.is_bound()
                && (owners::revision(pod) != newest || !owners::is_current(pod, context))
                && is_within_partition(pod, &workload)
        });
        old.first()?;
        let new = match workload.uses_replica_sets() {
            true => {
                let all = owners::pods_of(&workload, context);
                let current = all.iter().filter(|pod| owners::is_current(pod, context)).count();
                copies(pod, workload.desired().saturating_sub(current))
            }
            false => successors(&old, newer_than(pod, &workload, context).as_ref().unwrap_or(pod)),
        };
        let limits = limits.unwrap_or(workload.rollout_limits());
        Some(Self::new(&workload, Rollout { old, new, limits }, workload.desired()))
    }

    pub(super) fn covers(&self, pod: &Pod, context: &Context) -> bool {
        owners::top(pod, context).is_some_and(|top| top.reference() == self.workload)
    }
}

/// What a StatefulSet replaces `pod` with as soon as it is ready, if that is of an earlier revision.
pub fn newer_than(pod: &Pod, workload: &Workload, context: &Context) -> Option<Pod> {
    let own = owners::revision(pod)?;
    let newest = &workload.status.update_revision;
    if newest.is_empty() || own == newest || !workload.replaces_pods() {
        return None;
    }
    let metadata = json!({"name": pod.name(), "namespace": pod.namespace()});
    admission::admit_anew(&metadata, workload.template().spec(), context).ok()
}

fn copies(model: &Pod, count: usize) -> Vec<Arc<Pod>> {
    (0..count).map(|serial| Arc::new(simulation::replacement(model, serial))).collect()
}

fn successors(old: &[Arc<Pod>], model: &Pod) -> Vec<Arc<Pod>> {
    old.iter().map(|pod| Arc::new(simulation::successor(pod, model))).collect()
}

/// A StatefulSet leaves the pods below its partition alone.
fn is_within_partition(pod: &Pod, workload: &Workload) -> bool {
    let ordinal = pod.name().rsplit('-').next().and_then(|ordinal| ordinal.parse::<usize>().ok());
    !workload.has_ordinals()
        || ordinal.is_none_or(|ordinal| ordinal >= workload.spec.strategy.rolling_update.partition)
}
