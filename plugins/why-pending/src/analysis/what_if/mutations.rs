//! Finds out that admission changes the pods of a namespace, by comparing the running ones with
//! their templates.

use itertools::Itertools;
use unstuck_core::Name;
use unstuck_core::objects::{Toleration, from_json};
use unstuck_core::snapshot::Request;
use unstuck_scheduler::objects::{Container, Pod, PodSpec};

use crate::analysis::Context;
use crate::kinds::{CONTROLLERS, Controller, LimitRange, Workload};

/// The first difference that the simulation of admission does not explain, as a clause.
pub fn in_namespace(namespace: &Name, context: &Context) -> Option<String> {
    let pods = context.snapshot.in_namespace::<Pod>(namespace);
    let running = pods.filter(|pod| pod.is_bound() && !pod.is_finished());
    let mut distinct = running.unique_by(|pod| (pod.metadata.controller(), &pod.spec));
    distinct.find_map(|pod| {
        let workload = template_owner(pod, context)?;
        let template: PodSpec = from_json(&workload.template().spec().to_string()).ok()?;
        let added = added_container(&pod.spec, &template)
            .or_else(|| added_request(pod, &template, context))
            .or_else(|| added_placement(&pod.spec, &template, &workload).map(String::from))?;
        Some(format!("the running pod {pod} has {added} that its template lacks"))
    })
}

/// The workload whose template the pod was made from. In a rollout that may not be its controller's.
fn template_owner<'s>(pod: &Pod, context: &Context<'s>) -> Option<Workload<'s>> {
    let owner = pod.metadata.controller()?;
    let namespace = pod.namespace();
    let kind = Controller::declared(&owner.api_version, &owner.kind)?.kind;
    let is_seen = context.inputs.request(&Request::list_kind(kind, Some(namespace))).is_none();
    let workload = Workload::get(context.snapshot, kind, namespace, &owner.name).or_else(|| {
        // A dump may have Deployments without their ReplicaSets.
        let (name, _hash) = owner.name.rsplit_once('-')?;
        let mut parents = CONTROLLERS
            .iter()
            .filter(|it| !is_seen && it.uses_replica_sets() && it.child == Some(kind));
        parents.find_map(|parent| {
            Workload::get(context.snapshot, parent.kind, namespace, &name.into())
        })
    });
    workload.filter(|it| it.is_rolled_out() && it.template().spec()["containers"].is_array())
}

fn added_container(pod: &PodSpec, template: &PodSpec) -> Option<String> {
    let added =
        pod.all_containers().find(|it| template.all_containers().all(|own| own.name != it.name))?;
    Some(format!("a container {}", added.name))
}

/// A limit becomes the request where there is none, and a LimitRange gives a default.
fn added_request(pod: &Pod, template: &PodSpec, context: &Context) -> Option<String> {
    let has_default = |resource: &str| {
        let ranges = context.snapshot.in_namespace::<LimitRange>(pod.namespace());
        let mut limits = ranges.flat_map(|range| &range.spec.limits);
        limits.any(|limit| {
            [&limit.default_request, &limit.default, &limit.max, &limit.min]
                .iter()
                .any(|amounts| limit.r#type == "Container" && amounts.get(resource).is_some())
        })
    };
    pod.spec.all_containers().find_map(|container| {
        let own = &template.all_containers().find(|own| own.name == container.name)?.resources;
        let (resource, amount) = container.resources.requests.iter().find(|(name, amount)| {
            match own.requests.get(name).or(own.limits.get(name)) {
                Some(stated) => amount.millis() > stated.millis(),
                None => amount.millis() > 0 && !has_default(name),
            }
        })?;
        Some(format!("a request for {amount} {resource}"))
    })
}

fn added_placement(pod: &PodSpec, template: &PodSpec, workload: &Workload) -> Option<&'static str> {
    let is_built_in = |toleration: &Toleration| {
        let is_for_device = |it: &Container| it.resources.requests.get(&toleration.key).is_some();
        toleration.key.starts_with("node.kubernetes.io/") || pod.all_containers().any(is_for_device)
    };
    let is_stated = |toleration: &Toleration| {
        let mut stated = template.tolerations.iter();
        stated.any(|own| (&own.key, &own.effect) == (&toleration.key, &toleration.effect))
    };
    // A RuntimeClass brings its own selector and tolerations, and a DaemonSet pins each pod.
    let has_no_runtime = template.runtime_class_name.is_empty();
    let rules = &pod.affinity;
    let own = &template.affinity;
    let differences = [
        (pod.runtime_class_name != template.runtime_class_name, "a runtimeClassName"),
        (!pod.uses_default_scheduler() && template.uses_default_scheduler(), "a schedulerName"),
        (has_no_runtime && pod.node_selector != template.node_selector, "a nodeSelector"),
        (
            has_no_runtime && pod.tolerations.iter().any(|it| !is_built_in(it) && !is_stated(it)),
            "a toleration",
        ),
        (!workload.is_per_node() && rules.node != own.node, "a node affinity"),
        (rules.pod.len() > own.pod.len(), "a pod affinity"),
        (rules.pod_anti.len() > own.pod_anti.len(), "a pod anti-affinity"),
        (
            pod.topology_spread_constraints.len() > template.topology_spread_constraints.len(),
            "a topology spread constraint",
        ),
    ];
    differences.into_iter().find(|(differs, _)| *differs).map(|(_, what)| what)
}
