//! The cluster's objects, with those that the manifests would add or change.

use std::collections::BTreeMap;
use std::sync::Arc;

use unstuck_core::objects::{DecodeContext, Object};
use unstuck_core::snapshot::{Needs, Request, Snapshot};
use unstuck_scheduler::objects::Node;

use super::drafts::Manifest;
use super::webhooks::namespace_request;
use super::{autoscaling, device_claims};
use crate::analysis::coverage::unfinished_pods;
use crate::analysis::{self, Context};
use crate::kinds::{
    ArgoRollout, Deployment, DeviceClass, LimitRange, MutatingWebhookConfiguration, Namespace,
    PersistentVolume, PersistentVolumeClaim, PriorityClass, ReplicaSet, ResourceClaim,
    ResourceClaimTemplate, ResourceQuota, RuntimeClass, StorageClass, ValidatingAdmissionPolicy,
    ValidatingWebhookConfiguration, Workload,
};
use crate::query::Query;

/// The phase of a claim that does not exist yet.
pub const NEW_CLAIM: &str = "New";

pub fn overlay(
    snapshot: &Snapshot,
    manifests: &Snapshot,
    query: &Query,
) -> Result<Snapshot, Needs> {
    let context = Context::new(snapshot);
    let workloads = Manifest::all(manifests, snapshot, query);
    autoscaling::request_inputs(
        workloads.iter().filter_map(|manifest| manifest.workload),
        manifests,
        &context,
    );
    for workload in Workload::all(manifests) {
        let namespace = Some(&workload.metadata.namespace);
        if workload.template_holder().is_some() {
            context.inputs.request(&Request::list::<Deployment>(namespace));
        } else if workload.kind == Deployment::KIND
            && workload.spec.replicas.is_none_or(|it| it == 0)
        {
            context.inputs.request(&Request::list::<ArgoRollout>(namespace));
        }
    }
    for namespace in manifests.all::<Namespace>() {
        context.inputs.request(&namespace_request(&namespace.metadata.name));
    }
    device_claims::request_inputs(manifests, &context);
    context.inputs.request_all::<Node>();
    context.inputs.request(&unfinished_pods(None));
    for Manifest { object, workload, .. } in &workloads {
        let namespace = Some(&object.namespace);
        for kind in workload
            .iter()
            .flat_map(|workload| [workload.kind, ReplicaSet::KIND])
            .chain([LimitRange::KIND, ResourceQuota::KIND])
        {
            context.inputs.request(&Request::list_kind(kind, namespace));
        }
    }
    context.inputs.require_fetched()?;

    let cluster = analysis::cluster(&context);
    let made = workloads.iter().flat_map(|manifest| {
        manifest
            .drafts(&cluster)
            .iter()
            .flat_map(|draft| manifest.claims(draft))
            .collect::<Vec<_>>()
    });
    let made = made.filter_map(|claim| {
        PersistentVolumeClaim::decode(&claim.to_string(), &mut DecodeContext::default()).ok()
    });
    let claims: Vec<_> = manifests
        .all::<PersistentVolumeClaim>()
        .map(|claim| claim.as_ref().clone())
        .chain(made)
        .collect();
    for claim in &claims {
        context
            .inputs
            .request(&Request::list::<PersistentVolumeClaim>(Some(&claim.metadata.namespace)));
        context.inputs.request_all::<StorageClass>();
    }
    context.inputs.require_fetched()?;

    let mut overlay = snapshot.fork();
    macro_rules! put {
        ($($kind:ty),*) => {$(manifests.all::<$kind>().for_each(|object| overlay.put(object.clone()));)*};
    }
    put!(StorageClass, PriorityClass, RuntimeClass, LimitRange);
    put!(DeviceClass, ResourceClaimTemplate);
    for claim in manifests.all::<ResourceClaim>() {
        if snapshot.get::<ResourceClaim>(&claim.metadata.namespace, &claim.metadata.name).is_none()
        {
            overlay.put(Arc::new(ResourceClaim {
                status: Default::default(),
                ..claim.as_ref().clone()
            }));
        }
    }
    put!(MutatingWebhookConfiguration, ValidatingWebhookConfiguration, ValidatingAdmissionPolicy);
    for namespace in manifests.all::<Namespace>() {
        overlay.put(Arc::new(applied(namespace, snapshot)));
    }
    for quota in manifests.all::<ResourceQuota>() {
        let live = snapshot.get::<ResourceQuota>(&quota.metadata.namespace, &quota.metadata.name);
        overlay.put(Arc::new(ResourceQuota {
            status: live.unwrap_or(quota).status.clone(),
            ..quota.as_ref().clone()
        }));
    }
    // A volume or claim that exists keeps its binding, which no manifest shows.
    for volume in manifests
        .all::<PersistentVolume>()
        .filter(|volume| snapshot.named::<PersistentVolume>(&volume.metadata.name).is_none())
    {
        let mut volume = volume.as_ref().clone();
        volume.status.phase = "Available".into();
        overlay.put(Arc::new(volume));
    }
    let default = crate::analysis::claims::default_class(&overlay);
    for mut claim in claims.into_iter().filter(|claim| {
        snapshot
            .get::<PersistentVolumeClaim>(&claim.metadata.namespace, &claim.metadata.name)
            .is_none()
    }) {
        claim.spec.storage_class_name = claim.spec.storage_class_name.or_else(|| default.clone());
        claim.status.phase = NEW_CLAIM.into();
        overlay.put(Arc::new(claim));
    }
    Ok(overlay)
}

/// Applying keeps the labels that others have set, and the server adds one for the name.
fn applied(namespace: &Namespace, snapshot: &Snapshot) -> Namespace {
    let mut metadata = namespace.metadata.clone();
    let live = snapshot.named::<Namespace>(&metadata.name);
    let mut labels = BTreeMap::new();
    match live {
        Some(live) => labels
            .extend(live.metadata.labels.iter().map(|(key, value)| (key.clone(), value.clone()))),
        None => labels.extend([("kubernetes.io/metadata.name".into(), metadata.name.clone())]),
    }
    labels.extend(metadata.labels.iter().map(|(key, value)| (key.clone(), value.clone())));
    metadata.labels = labels.into_iter().collect();
    Namespace { metadata }
}
