//! The workloads above a pod, and the pods below a workload.

use std::sync::Arc;

use itertools::Itertools;
use unstuck_core::objects::{Meta, ObjectRef, Owner};
use unstuck_core::selector::Selector;
use unstuck_core::snapshot::{Request, Snapshot};
use unstuck_scheduler::objects::Pod;

use super::Context;
use crate::kinds::{CONTROLLERS, Controller, Deployment, ROLLOUT_HASH_LABEL, Workload};

/// A CronJob above a Job, or a Deployment above a ReplicaSet.
const DEPTH: usize = 2;
/// The labels in which the pods of one StatefulSet differ.
const DIFFERING_LABELS: [&str; 3] = [
    "apps.kubernetes.io/pod-index",
    "controller-revision-hash",
    "statefulset.kubernetes.io/pod-name",
];

/// The object's controller and that one's, as far as they are workloads in the snapshot.
pub fn above<'s, A: Default>(metadata: &Meta<A>, context: &Context<'s>) -> Vec<Workload<'s>> {
    let find = |owner: &Owner| {
        let kind = controller_of(owner)?.kind;
        context.inputs.request(&Request::list_kind(kind, Some(&metadata.namespace)));
        // Most ReplicaSets have a Deployment, and asking for it now saves a round of requests.
        for parent in CONTROLLERS
            .iter()
            .filter(|it| it.uses_replica_sets() && it.child == Some(kind) && !it.kind.is_custom())
        {
            context.inputs.request(&Request::list_kind(parent.kind, Some(&metadata.namespace)));
        }
        Workload::get(context.snapshot, kind, &metadata.namespace, &owner.name)
            .filter(|workload| same_uid(&workload.metadata.uid, &owner.uid))
    };
    let first = metadata.controller().and_then(find);
    std::iter::successors(first, |workload| workload.metadata.controller().and_then(find))
        .take(DEPTH)
        .collect()
}

/// The workload that people edit.
pub fn top<'s>(pod: &Pod, context: &Context<'s>) -> Option<Workload<'s>> {
    above(&pod.metadata, context).pop()
}

/// The highest owner that the pod and its workloads name, or else the pod.
pub fn root(pod: &Pod, context: &Context) -> ObjectRef {
    let top = top(pod, context);
    match top.map_or(pod.metadata.controller(), |top| top.metadata.controller()) {
        Some(owner) => ObjectRef::to_owner(owner, pod.namespace()),
        None => top.map_or_else(|| ObjectRef::to(pod), |top| top.reference()),
    }
}

/// The custom resource whose operator makes the pod, or its workload.
pub fn operator(pod: &Pod, context: &Context) -> Option<ObjectRef> {
    let owner =
        top(pod, context).map_or(pod.metadata.controller(), |top| top.metadata.controller())?;
    let is_custom = owner.api_version.split_once('/').is_some_and(|(group, _)| group.contains('.'));
    (is_custom && controller_of(owner).is_none()).then(|| root(pod, context))
}

/// Whether its pod template is known. If not, the report says so.
pub fn has_template(workload: &Workload, context: &Context) -> bool {
    let Some(holder) = workload.template_holder() else { return true };
    context.inputs.request(&Request::list::<Deployment>(Some(&holder.namespace)));
    if !workload.has_template() {
        let reason = format!("its pod template is in {holder}, which was not read");
        context.inputs.cannot_check(workload.reference().to_string(), reason);
    }
    workload.has_template()
}

/// The controller behind an owner reference, if it is a workload outside the core group.
pub fn controller_of(owner: &Owner) -> Option<&'static Controller> {
    let controller = Controller::named(&owner.kind)?;
    let group = owner.api_version.split_once('/').map(|(group, _)| group);
    (owner.api_version.is_empty() || group == Some(controller.kind.group)).then_some(controller)
}

/// The workload's pods that are neither finished nor on their way out.
pub fn pods_of(workload: &Workload, context: &Context) -> Vec<Arc<Pod>> {
    unfinished(workload, context, false)
}

/// The workload's pods that are on their way out.
pub fn terminating(workload: &Workload, context: &Context) -> Vec<Arc<Pod>> {
    unfinished(workload, context, true)
}

fn unfinished(workload: &Workload, context: &Context, are_terminating: bool) -> Vec<Arc<Pod>> {
    let is_it = |owner: &Workload| {
        owner.kind == workload.kind && owner.metadata.name == workload.metadata.name
    };
    if let Some(child) = workload.child {
        context.inputs.request(&Request::list_kind(child, Some(&workload.metadata.namespace)));
    }
    let owned = context.owned();
    let controllers = owned.workloads(workload).iter().chain([workload]);
    let siblings = controllers.flat_map(|it| {
        owned
            .pods(it)
            .chunk_by(|one, other| one.metadata.controller() == other.metadata.controller())
    });
    let own = siblings.filter(|pods| above(&pods[0].metadata, context).iter().any(is_it)).flatten();
    let wanted = own.filter(|pod| pod.metadata.is_terminating() == are_terminating);
    wanted.map(|pod| Arc::clone(pod)).sorted_by(|one, other| one.name().cmp(other.name())).collect()
}

/// Whether the pod is of its Deployment's newest ReplicaSet. Pods of other kinds always are.
pub fn is_current(pod: &Pod, context: &Context) -> bool {
    let [own, deployment] = &above(&pod.metadata, context)[..] else { return true };
    if !own.only_scales() {
        return true;
    }
    if deployment.status.abort {
        return pod.metadata.labels.get(ROLLOUT_HASH_LABEL)
            == Some(&deployment.status.stable_revision);
    }
    let age = |set: &Workload| (set.revision(), set.metadata.created);
    let mut sets = context.owned().workloads(deployment).iter().filter(|set| set.kind == own.kind);
    sets.all(|set| age(set) <= age(own))
}

/// The selector of the ReplicaSet, StatefulSet or ReplicationController that the pod has or would have.
pub fn selector(pod: &Pod, snapshot: &Snapshot) -> Option<Selector> {
    let owner = pod.metadata.controller()?;
    let controller =
        Controller::declared(&owner.api_version, &owner.kind).filter(|it| it.is_scalable())?;
    let labels = &pod.metadata.labels;
    let workload = Workload::get(snapshot, controller.kind, pod.namespace(), &owner.name);
    let stated =
        workload.filter(|it| !it.uses_replica_sets()).and_then(|it| it.spec.selector.clone());
    // Where that is not at hand, or is of another revision, the labels that replicas share stand for it.
    stated.filter(|it| !it.is_empty() && it.matches(labels)).or_else(|| {
        let mut own = Selector::from(labels);
        own.0.retain(|rule| !DIFFERING_LABELS.contains(&rule.key.as_str()));
        Some(own)
    })
}

/// The revision of its StatefulSet or DaemonSet that a pod was made from.
pub fn revision(pod: &Pod) -> Option<&unstuck_core::Name> {
    pod.metadata.labels.get("controller-revision-hash")
}

/// A dump that was edited or written by hand may lack uids.
pub fn same_uid(one: &str, other: &str) -> bool {
    one.is_empty() || other.is_empty() || one == other
}
