//! What the API server makes of the pods of manifests, before any of them is scheduled.

use std::collections::HashSet;
use std::sync::Arc;

use itertools::Itertools;
use unstuck_core::snapshot::Request;
use unstuck_scheduler::Cluster;
use unstuck_scheduler::objects::{Node, Pod};

use super::drafts::{MAX_REPLICAS, Manifest};
use super::new_claims;
use crate::analysis::simulation::admission::{self, Denial};
use crate::analysis::simulation::quota;
use crate::analysis::simulation::rollout::Rollout;
use crate::analysis::{Context, coverage, owners};
use crate::kinds::Controller;
use crate::query::DryRun;
use crate::report::Code;

/// The admitted pods, and those that they replace.
pub fn rollout(
    manifest: &Manifest,
    cluster: &Cluster,
    context: &Context,
) -> Result<Rollout, Denial> {
    let snapshot = context.snapshot;
    let object = &manifest.object;
    if manifest.replicas(snapshot) > MAX_REPLICAS {
        return Err(Denial {
            code: Code::VerdictUnknown,
            why: format!("it has more than {MAX_REPLICAS} replicas"),
        });
    }
    if cluster.nodes().is_empty()
        && let Some(gap) = context.inputs.request_all::<Node>()
    {
        context.inputs.add_gap(gap);
        return Err(Denial {
            code: Code::VerdictUnknown,
            why: coverage::unavailable("the nodes", context),
        });
    }
    check_selector(manifest, context)?;
    let existing = existing_pods(manifest, context);
    let admitted = manifest.drafts(cluster).into_iter().map(|mut draft| {
        if manifest.keeps_its_pods()
            && let Some(sibling) = existing.first()
        {
            for key in ["pod-template-hash", "controller-revision-hash"] {
                if let Some(revision) = sibling.metadata.labels.get(key) {
                    draft.metadata["labels"][key] = revision.as_str().into();
                }
            }
        }
        match manifest.dry_run {
            // It has its priority from the server.
            Some(DryRun::Admitted { .. }) => admission::admit(&draft.metadata, draft.spec, context),
            _ => admission::admit_anew(&draft.metadata, draft.spec, context),
        }
    });
    let admitted: Vec<_> = admitted.try_collect()?;
    new_claims::check_quotas(&admitted, context)?;
    let bound = admitted.into_iter().map(|pod| new_claims::bind(pod, cluster, context));
    let new: Vec<_> = bound.map_ok(Arc::new).try_collect()?;
    if let Some(workload) = manifest.workload
        && let Some(gap) =
            context.inputs.request(&Request::list_kind(workload.kind, Some(&object.namespace)))
        && manifest.live(snapshot).is_none()
    {
        context.inputs.add_gap(gap.with_consequence("each was taken to be new"));
    }
    if manifest.keeps_its_pods() {
        return Ok(scale_up(manifest, new, existing));
    }
    let old = if manifest.is(Controller::is_job) { Vec::new() } else { existing };
    Ok(Rollout { limits: manifest.limits(new.len()), old, new })
}

/// The API server refuses a change to the selector of a workload.
fn check_selector(manifest: &Manifest, context: &Context) -> Result<(), Denial> {
    let selectors = [manifest.live(context.snapshot), manifest.workload];
    let [Some(old), Some(new)] =
        selectors.map(|it| it?.spec.selector.as_ref().filter(|it| !it.is_empty()))
    else {
        return Ok(());
    };
    if HashSet::<_>::from_iter(&old.0) == HashSet::from_iter(&new.0) {
        return Ok(());
    }
    let why = format!(
        "its selector is {old} and cannot be changed to {new}, so the API server refuses the update"
    );
    Err(Denial { code: Code::AdmissionDenied, why })
}

fn existing_pods(manifest: &Manifest, context: &Context) -> Vec<Arc<Pod>> {
    let snapshot = context.snapshot;
    let object = &manifest.object;
    if manifest.workload.is_none() {
        return snapshot.get::<Pod>(&object.namespace, &object.name).into_iter().cloned().collect();
    }
    if manifest.is(|controller| controller.short_name.is_some()) {
        return manifest.live(snapshot).map_or(Vec::new(), |live| owners::pods_of(&live, context));
    }
    let is_own = |pod: &&Arc<Pod>| {
        pod.metadata.controller().is_some_and(|it| it.kind == object.kind && it.name == object.name)
            && !pod.is_finished()
            && !pod.metadata.is_terminating()
    };
    snapshot.in_namespace::<Pod>(&object.namespace).filter(is_own).cloned().collect()
}

/// At the end, and at the point where the rollout can first stop an old pod.
pub fn check_quotas(
    rollout: &Rollout,
    earlier: &[&Rollout],
    context: &Context,
) -> Result<(), Denial> {
    let Rollout { old, new, limits } = rollout;
    let Some(namespace) = new.first().map(|pod| pod.namespace()) else { return Ok(()) };
    let with = |own: &[Arc<Pod>], side: fn(&Rollout) -> &Vec<Arc<Pod>>| {
        own.iter()
            .chain(
                earlier
                    .iter()
                    .flat_map(|other| side(other))
                    .filter(|pod| pod.namespace() == namespace),
            )
            .cloned()
            .collect_vec()
    };
    quota::check(&with(new, |other| &other.new), &with(old, |other| &other.old), context)?;
    let ahead =
        (new.len().saturating_sub(limits.unavailable) + 1).saturating_sub(old.len()).min(new.len());
    if old.is_empty() || ahead == 0 || limits.surge == 0 {
        return Ok(());
    }
    quota::check(&with(&new[..ahead], |other| &other.new), &with(&[], |other| &other.old), context)
        .map_err(|denial| Denial {
            why: format!(
                "the rollout starts new pods before it stops an old one, but {}",
                denial.why
            ),
            ..denial
        })
}

/// For a workload whose pods stay: only the replicas that have no node yet are placed.
fn scale_up(manifest: &Manifest, mut new: Vec<Arc<Pod>>, existing: Vec<Arc<Pod>>) -> Rollout {
    let (bound, waiting): (Vec<_>, Vec<_>) = existing.into_iter().partition(|pod| pod.is_bound());
    if manifest.is(Controller::is_per_node) {
        let served: HashSet<_> = bound.iter().map(|pod| manifest.name_on(&pod.node)).collect();
        new.retain(|pod| !served.contains(pod.name().as_str()));
    } else {
        let missing = new.len().saturating_sub(bound.len());
        let taken: HashSet<_> = bound.iter().map(|pod| pod.name()).collect();
        new.retain(|pod| !taken.contains(pod.name()));
        // A StatefulSet's pods are told apart by name, and any others only counted.
        if !manifest.is(Controller::has_ordinals) {
            new.truncate(missing);
        }
    }
    Rollout { limits: manifest.limits(new.len()), old: waiting, new }
}
