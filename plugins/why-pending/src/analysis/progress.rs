//! How a pod fares after a remedy was applied, and which pods have been stopped for it.

use std::sync::Arc;

use unstuck_core::objects::{Handle, ObjectRef};
use unstuck_core::snapshot::{Needs, Request, Snapshot};
use unstuck_scheduler::objects::Pod;

use super::sight::unfinished_pods;
use super::simulation::{can_preempt, key};
use super::{Lookout, model, owners, verdict};
use crate::kinds::Workload;
use crate::query::Query;
use crate::report::{How, RemedyDetail, StoppedEntry};

pub enum Progress {
    Scheduled {
        pod: ObjectRef,
        node: String,
    },
    /// Something is still under way. The text follows "Waiting:".
    Waiting(String),
    /// Nothing is under way that would give it a node.
    Stuck(String),
}

pub fn of(
    snapshot: &Snapshot,
    query: &Query,
    subject: &ObjectRef,
    remedy: &RemedyDetail,
) -> Result<Progress, Needs> {
    let lookout = Lookout::new(snapshot);
    lookout.inputs.request(&unfinished_pods(None));
    if snapshot.refused(&unfinished_pods(None)) {
        lookout.inputs.request(&Request::list::<Pod>(Some(&subject.namespace)));
    }
    let heirs = heirs(subject, remedy, &lookout);
    lookout.inputs.require_fetched()?;
    if let Some(pod) = heirs.iter().find(|pod| pod.is_bound()) {
        return Ok(Progress::Scheduled {
            pod: ObjectRef::to(pod.as_ref()),
            node: pod.node.to_string(),
        });
    }
    let Some(pod) = heirs.iter().max_by_key(|pod| pod.metadata.created) else {
        return Ok(match &remedy.plan.replaced_by {
            Some((workload, _)) => restored(workload, &lookout)
                .unwrap_or(Progress::Waiting("the new pod has not been created yet".into())),
            None if remedy.impact.iter().any(|pod| pod.how == How::Replaced) => {
                Progress::Waiting(format!("the rollout is replacing {}", subject.path()))
            }
            None => Progress::Stuck(format!("{} is gone", subject.path())),
        });
    };
    let cluster = model(query, &lookout);
    let diagnosis = verdict::of(pod, &cluster, &lookout, false);
    lookout.inputs.require_fetched()?;
    let leaving =
        cluster.pods().filter(|other| other.metadata.is_terminating()).collect::<Vec<_>>();
    let would_fit = || {
        verdict::of(pod, &cluster.without(leaving.iter().copied()), &lookout, false).verdict
            != diagnosis.verdict
    };
    Ok(match diagnosis.needs_remedy() {
        true if !leaving.is_empty() && would_fit() => {
            Progress::Waiting("the pods in its way are terminating".into())
        }
        true => Progress::Stuck(format!("{pod} {}", diagnosis.cause)),
        false => Progress::Waiting(format!(
            "{pod} {}, and the scheduler has not bound it yet",
            diagnosis.cause
        )),
    })
}

/// The pod itself, or the pods that its workload has made since.
fn heirs<'s>(
    subject: &ObjectRef,
    remedy: &RemedyDetail,
    lookout: &Lookout<'s>,
) -> Vec<&'s Arc<Pod>> {
    let is_heir = |pod: &Pod| match &remedy.plan.replaced_by {
        Some((workload, bound)) => {
            !bound.contains(&pod.metadata.uid)
                && owners::top(pod, lookout).is_some_and(|top| top.handle() == *workload)
        }
        None => *pod.name() == subject.name,
    };
    let pods = lookout.snapshot.in_namespace::<Pod>(&subject.namespace);
    pods.filter(|pod| !pod.metadata.is_terminating() && is_heir(pod)).collect()
}

/// The pods that a remedy could stop from here on.
pub fn live_pods(snapshot: &Snapshot) -> Vec<Arc<Pod>> {
    let pods = snapshot.all::<Pod>();
    pods.filter(|pod| !pod.is_finished() && !pod.metadata.is_terminating()).cloned().collect()
}

/// Those of the pods from `before` that the remedy has stopped. Pods end for many reasons, so one that
/// it did not announce counts only if it made way for the subject.
pub fn stopped(
    before: &[Arc<Pod>],
    snapshot: &Snapshot,
    subject: &ObjectRef,
    remedy: &RemedyDetail,
) -> Vec<StoppedEntry> {
    let heirs = heirs(subject, remedy, &Lookout::new(snapshot));
    let entries = before.iter().filter_map(|pod| {
        let now = snapshot.get::<Pod>(pod.namespace(), pod.name());
        let now = now.filter(|now| now.metadata.uid == pod.metadata.uid);
        now.is_none_or(|now| now.metadata.is_terminating()).then_some(())?;
        let mut impact = remedy.impact.iter();
        let announced = impact.find(|it| (&it.namespace, &it.name) == key(pod));
        let took_its_place = |heir: &&Arc<Pod>| {
            pod.is_bound()
                && [&heir.node, &heir.nominated_node].contains(&&pod.node)
                && can_preempt(heir, pod)
        };
        let how = match (announced, now) {
            (Some(_), Some(now)) if now.preempted => How::Preempted,
            (Some(entry), _) => entry.how,
            (None, Some(now)) if !now.preempted => return None,
            (None, None) if pod.spec.runs_to_completion() => return None,
            (None, _) => heirs.iter().any(took_its_place).then_some(How::Preempted)?,
        };
        let (namespace, name) = (pod.namespace().clone(), pod.name().clone());
        Some(StoppedEntry { namespace, name, how, announced: announced.is_some() })
    });
    entries.collect()
}

/// A change that brings back an earlier template makes no new pod, as the old ones are current again.
fn restored(workload: &Handle, lookout: &Lookout) -> Option<Progress> {
    let workload =
        Workload::get(lookout.snapshot, workload.kind, &workload.namespace, &workload.name)?;
    let pods = owners::pods_of(&workload, lookout);
    let is_whole = pods.len() >= workload.desired()
        && pods.iter().all(|pod| pod.is_bound() && owners::is_current(pod, lookout));
    pods.first().filter(|_| is_whole).map(|pod| Progress::Scheduled {
        pod: ObjectRef::to(pod.as_ref()),
        node: pod.node.to_string(),
    })
}
