//! Whether a namespace's ResourceQuotas have room for new pods.

use std::sync::Arc;

use serde_json::Value;
use unstuck_core::Name;
use unstuck_core::quantity::Quantity;
use unstuck_core::snapshot::{Request, Snapshot};
use unstuck_scheduler::devices::CLAIM_LIMIT;
use unstuck_scheduler::objects::{Pod, ResourceClaimSpec};

use super::admission::{Denial, total};
use crate::analysis::Context;
use crate::kinds::{PersistentVolumeClaim, ResourceClaim, ResourceClaimTemplate, ResourceQuota};
use crate::report::Code;

/// Checks the state in which `new` exist and `gone` do not. All are of one namespace.
pub fn check(new: &[Arc<Pod>], gone: &[Arc<Pod>], context: &Context) -> Result<(), Denial> {
    let Some(first) = new.first() else { return Ok(()) };
    context.inputs.assume_none::<ResourceQuota>(Some(first.namespace()));
    for quota in context
        .snapshot
        .in_namespace::<ResourceQuota>(first.namespace())
        .filter(|quota| governs(quota, first))
    {
        let deny = |why| {
            Err(Denial {
                code: Code::QuotaExceeded,
                why: format!("ResourceQuota {} {why}", quota.metadata.name),
            })
        };
        for (name, hard) in quota.spec.hard.iter() {
            if let Some(container) = silent_container(first, name) {
                return deny(format!("counts {name}, which container {container} does not set"));
            }
            let sum = |pods: &[Arc<Pod>]| charge_for_all(pods, quota, name, context);
            let (wanted, used) = (sum(new), used(quota, name, context));
            let left = hard.millis().saturating_sub(used.saturating_sub(sum(gone)).max(0)).max(0);
            if wanted > left {
                let [wanted, left] = [wanted, left].map(Quantity::from_millis);
                return deny(format!(
                    "has {left} of {hard} {name} left, and {wanted} would be needed"
                ));
            }
        }
    }
    Ok(())
}

/// How many more such pods the quotas admit, and which entry ends that. Each comes with `claims`, save
/// the first `with_claims`, whose claims exist.
pub fn room(
    pod: &Pod,
    claims: &[PersistentVolumeClaim],
    with_claims: usize,
    context: &Context,
) -> Option<(usize, String)> {
    context.inputs.assume_none::<ResourceQuota>(Some(pod.namespace()));
    let quotas = context.snapshot.in_namespace::<ResourceQuota>(pod.namespace());
    let entries = quotas.flat_map(|quota| quota.spec.hard.iter().map(move |entry| (quota, entry)));
    let each = entries.filter_map(|(quota, (name, hard))| {
        let title = format!("ResourceQuota {}", quota.metadata.name);
        let is_governed = governs(quota, pod);
        if let Some(container) = silent_container(pod, name).filter(|_| is_governed) {
            return Some((
                0,
                format!("{title} counts {name}, which container {container} does not set"),
            ));
        }
        let is_unscoped = quota.spec.scopes.is_empty() && quota.spec.scope_selector.is_null();
        let of_claims = claims
            .iter()
            .filter(|_| is_unscoped)
            .map(|it| charge_for_claim(it, name))
            .fold(0, i64::saturating_add);
        let of_pod = if is_governed { charge_for_pod(pod, name, context) } else { 0 };
        let (each, free) = if of_claims > 0 { (of_claims, with_claims) } else { (of_pod, 0) };
        let left =
            (each > 0).then(|| hard.millis().saturating_sub(used(quota, name, context)).max(0))?;
        let count = usize::try_from(left / each).unwrap_or(usize::MAX).saturating_add(free);
        let [left, each] = [left, each].map(Quantity::from_millis);
        Some((count, format!("{title} has {left} of {hard} {name} left, and each takes {each}")))
    });
    each.min_by_key(|(count, _)| *count)
}

/// In thousandths. A quota that is new has not counted what exists yet.
fn used(quota: &ResourceQuota, entry: &str, context: &Context) -> i64 {
    let (snapshot, namespace) = (context.snapshot, &quota.metadata.namespace);
    let counted = || {
        let pods = snapshot.in_namespace::<Pod>(namespace).filter(|pod| !pod.is_finished());
        let claims = snapshot.in_namespace::<PersistentVolumeClaim>(namespace);
        claims
            .map(|claim| charge_for_claim(claim, entry))
            .fold(charge_for_all(pods, quota, entry, context), i64::saturating_add)
    };
    quota.status.used.get(entry).map_or_else(counted, Quantity::millis)
}

fn charge_for_all<'p>(
    pods: impl IntoIterator<Item = &'p Arc<Pod>>,
    quota: &ResourceQuota,
    entry: &str,
    context: &Context,
) -> i64 {
    let governed = pods.into_iter().filter(|pod| governs(quota, pod));
    governed.map(|pod| charge_for_pod(pod, entry, context)).fold(0, i64::saturating_add)
}

fn charge_for_pod(pod: &Pod, entry: &str, context: &Context) -> i64 {
    charge(pod, entry).saturating_add(charge_for_devices(pod, entry, context))
}

/// What a claim counts towards one entry of a quota, in thousandths.
pub fn charge_for_claim(claim: &PersistentVolumeClaim, entry: &str) -> i64 {
    let resource = match entry.split_once(".storageclass.storage.k8s.io/") {
        Some((class, _)) if claim.class() != class => return 0,
        Some((_, resource)) => resource,
        None => entry,
    };
    match resource {
        "requests.storage" => claim.size().millis(),
        "persistentvolumeclaims" | "count/persistentvolumeclaims" => 1000,
        _ => 0,
    }
}

/// The list and the resource that a quota's entry counts.
fn counted(entry: &str) -> (bool, &str) {
    entry
        .strip_prefix("limits.")
        .map_or((false, entry.trim_start_matches("requests.")), |resource| (true, resource))
}

/// In thousandths.
fn charge(pod: &Pod, entry: &str) -> i64 {
    if matches!(entry, "pods" | "count/pods") {
        return 1000;
    }
    let (is_limit, resource) = counted(entry);
    let own =
        total(pod, |resources| if is_limit { &resources.limits } else { &resources.requests })
            .get(resource);
    own.into_iter()
        .chain(pod.spec.overhead.get(resource))
        .map(Quantity::millis)
        .fold(0, i64::saturating_add)
}

/// For the ResourceClaims that are made for a pod. In thousandths.
fn charge_for_devices(pod: &Pod, entry: &str, context: &Context) -> i64 {
    let templates =
        pod.spec.resource_claims.iter().map(|claim| &claim.resource_claim_template_name);
    let templates = templates
        .filter_map(|name| context.snapshot.get::<ResourceClaimTemplate>(pod.namespace(), name));
    charge_for_device_claims(templates.map(|template| &template.spec.spec), entry)
}

/// Whether the quotas of a namespace have room for these new ResourceClaims, beside those of `live`.
pub fn check_device_claims(
    claims: &[&ResourceClaimSpec],
    namespace: &Name,
    live: &Snapshot,
    context: &Context,
) -> Result<(), Denial> {
    context.inputs.request(&Request::list::<ResourceQuota>(Some(namespace)));
    let quotas = context.snapshot.in_namespace::<ResourceQuota>(namespace);
    for quota in quotas.filter(|it| it.spec.scopes.is_empty() && it.spec.scope_selector.is_null()) {
        for (name, hard) in quota.spec.hard.iter() {
            let wanted = charge_for_device_claims(claims.iter().copied(), name);
            let counted = || {
                charge_for_device_claims(
                    live.in_namespace::<ResourceClaim>(namespace).map(|it| &it.spec),
                    name,
                )
            };
            let left = || {
                hard.millis()
                    .saturating_sub(
                        quota.status.used.get(name).map_or_else(counted, Quantity::millis),
                    )
                    .max(0)
            };
            if wanted > 0 && wanted > left() {
                let [wanted, left] = [wanted, left()].map(Quantity::from_millis);
                let why = format!(
                    "ResourceQuota {} has {left} of {hard} {name} left, and {wanted} would be needed",
                    quota.metadata.name
                );
                return Err(Denial { code: Code::QuotaExceeded, why });
            }
        }
    }
    Ok(())
}

fn charge_for_device_claims<'c>(
    claims: impl Iterator<Item = &'c ResourceClaimSpec>,
    entry: &str,
) -> i64 {
    let count = match entry.strip_suffix(".deviceclass.resource.k8s.io/devices") {
        // A request counts for the most that it could get.
        Some(class) => {
            let requests = claims.flat_map(|claim| &claim.devices.requests);
            let each = requests.filter_map(|request| {
                let of_class = request.choices.iter().filter(|it| it.device_class_name == class);
                of_class.map(|it| it.exact_count().unwrap_or(CLAIM_LIMIT)).max()
            });
            each.fold(0, usize::saturating_add)
        }
        None if entry == "count/resourceclaims.resource.k8s.io" => claims.count(),
        None => 0,
    };
    i64::try_from(count).unwrap_or(i64::MAX).saturating_mul(1000)
}

/// A quota on cpu or memory refuses a container that does not state its share.
fn silent_container<'p>(pod: &'p Pod, entry: &str) -> Option<&'p str> {
    let spec = &pod.spec;
    let (is_limit, resource) = counted(entry);
    let is_demanded = matches!(resource, "cpu" | "memory")
        && spec.resources.requests.is_empty()
        && spec.resources.limits.is_empty();
    if !is_demanded {
        return None;
    }
    let silent = spec.all_containers().find(|container| {
        if is_limit { &container.resources.limits } else { &container.resources.requests }
            .get(resource)
            .is_none()
    });
    silent.map(|container| container.name.as_str())
}

fn governs(quota: &ResourceQuota, pod: &Pod) -> bool {
    let expressions =
        quota.spec.scope_selector["matchExpressions"].as_array().into_iter().flatten();
    let mut scopes = quota
        .spec
        .scopes
        .iter()
        .map(|scope| (scope.as_str(), &Value::Null))
        .chain(expressions.map(|rule| (rule["scopeName"].as_str().unwrap_or_default(), rule)));
    let is_best_effort = || {
        ["cpu", "memory"].iter().all(|resource| {
            total(pod, |resources| &resources.requests)
                .get(resource)
                .is_none_or(|amount| amount.millis() == 0)
        })
    };
    let class = pod.spec.priority_class_name.as_str();
    scopes.all(|(scope, rule)| {
        let is_listed = rule["values"]
            .as_array()
            .is_some_and(|values| values.iter().any(|value| value == class));
        match (scope, rule["operator"].as_str()) {
            ("BestEffort", _) => is_best_effort(),
            ("NotBestEffort", _) => !is_best_effort(),
            ("NotTerminating", _) => pod.spec.active_deadline_seconds.is_none(),
            ("Terminating", _) => pod.spec.active_deadline_seconds.is_some(),
            ("PriorityClass", Some("In")) => is_listed,
            ("PriorityClass", Some("NotIn")) => !is_listed,
            ("PriorityClass", Some("DoesNotExist")) => class.is_empty(),
            ("PriorityClass", _) => !class.is_empty(),
            ("CrossNamespacePodAffinity", _) => {
                let mut terms = pod.spec.affinity.pod.iter().chain(&pod.spec.affinity.pod_anti);
                terms.any(|term| !term.namespaces.is_empty() || term.namespace_selector.is_some())
            }
            _ => false,
        }
    })
}
