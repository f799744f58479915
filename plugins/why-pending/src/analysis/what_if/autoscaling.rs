//! The replicas that a HorizontalPodAutoscaler adds as soon as the manifests are applied.

use itertools::Itertools;
use unstuck_core::objects::ObjectRef;
use unstuck_core::report::Unchecked;
use unstuck_core::snapshot::{Request, Snapshot};

use crate::analysis::Context;
use crate::kinds::{HorizontalPodAutoscaler, Workload};

/// One among the manifests replaces its namesake in the cluster.
pub fn autoscaler_of<'s>(
    workload: &Workload,
    manifests: &'s Snapshot,
    live: &'s Snapshot,
) -> Option<&'s HorizontalPodAutoscaler> {
    let namespace = &workload.metadata.namespace;
    let applied = manifests.in_namespace::<HorizontalPodAutoscaler>(namespace);
    let all = applied.chain(live.in_namespace(namespace)).unique_by(|it| &it.metadata.name);
    all.filter(|it| it.scales(workload)).max_by_key(|it| it.min_replicas()).map(AsRef::as_ref)
}

/// The workloads that are not among the manifests, and that an autoscaler among them would grow.
pub fn scaled_up<'s>(
    manifests: &'s Snapshot,
    live: &'s Snapshot,
) -> impl Iterator<Item = Workload<'s>> {
    let targets = manifests.all::<HorizontalPodAutoscaler>().filter_map(|autoscaler| {
        if target(autoscaler, manifests).is_some() {
            return None;
        }
        target(autoscaler, live)
            .filter(|workload| (1..autoscaler.min_replicas()).contains(&workload.desired()))
    });
    targets.unique_by(Workload::reference)
}

fn target<'s>(autoscaler: &HorizontalPodAutoscaler, among: &'s Snapshot) -> Option<Workload<'s>> {
    let namespace = &autoscaler.metadata.namespace;
    let name = &autoscaler.target().name;
    Workload::get(among, autoscaler.target_kind()?, namespace, name)
}

/// Asks for the autoscalers of the workloads and the workloads of the autoscalers, and notes those
/// that cannot be found.
pub fn request_inputs<'m>(
    workloads: impl Iterator<Item = Workload<'m>>,
    manifests: &Snapshot,
    context: &Context,
) {
    for workload in workloads {
        if workload.is_scalable() && autoscaler_of(&workload, manifests, manifests).is_none() {
            context
                .inputs
                .assume_none::<HorizontalPodAutoscaler>(Some(&workload.metadata.namespace));
        }
    }
    for autoscaler in manifests.all::<HorizontalPodAutoscaler>() {
        if let Some(kind) = autoscaler.target_kind() {
            context.inputs.request(&Request::list_kind(kind, Some(&autoscaler.metadata.namespace)));
        }
        if target(autoscaler, manifests).or(target(autoscaler, context.snapshot)).is_none() {
            let kind = &autoscaler.target().kind;
            let name = &autoscaler.target().name;
            let why = match autoscaler.target_kind() {
                Some(_) => "was not found",
                None => "is of a kind that is not simulated",
            };
            context.inputs.add_gap(Unchecked {
                what: ObjectRef::to(autoscaler.as_ref()).to_string(),
                reason: format!("its target {kind} {name} {why}, so minReplicas was not counted"),
            });
        }
    }
}
