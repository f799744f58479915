//! What the API server makes of the pods of manifests, before any of them is scheduled.

use std::sync::Arc;

use itertools::Itertools;
use unstuck_common::{
    objects::{Node, Object, Pod, Volume},
    report::Unchecked,
    snapshot::{Request, Snapshot},
};

use super::{
    drafts::{MOST, Manifest},
    overlay::NEW_CLAIM,
};
use crate::{
    analysis::{
        Lookout, owners,
        roots::volumes,
        simulation::{
            admission::{self, Denial, UNKNOWN},
            quota,
            rollout::Rollout,
        },
    },
    kinds::{Claim, Job, OtherManifest, PersistentVolume, Quota, StorageClass, Workload},
    scheduler::Cluster,
};

/// The admitted pods, and those that they replace.
pub fn rollout(
    manifest: &Manifest,
    cluster: &Cluster,
    lookout: &Lookout,
) -> Result<Rollout, Denial> {
    let (snapshot, object) = (lookout.snapshot, &manifest.object);
    if manifest.replicas(snapshot) > MOST {
        return Err(Denial { code: UNKNOWN, why: format!("it has more than {MOST} replicas") });
    }
    if cluster.nodes().is_empty()
        && let Some(gap) = lookout.ask_all::<Node>()
    {
        lookout.note(gap);
        return Err(Denial { code: UNKNOWN, why: "the nodes are out of sight".into() });
    }
    let admitted = manifest.drafts(cluster).into_iter().map(|draft| {
        with_new_claims(admission::admit_anew(&draft.metadata, draft.spec, lookout)?, lookout)
            .map(Arc::new)
    });
    let new: Vec<_> = admitted.try_collect()?;
    let old = match manifest.workload {
        Some(workload) => {
            if let Some(gap) = lookout
                .ask(Request::list_kind(workload.kind, Some(&object.namespace)))
                .filter(|_| manifest.live(snapshot).is_none())
            {
                lookout.note(gap.so("each was taken to be new"));
            }
            manifest.live(snapshot).map_or(Vec::new(), |live| owners::pods_of(&live, lookout))
        }
        None => snapshot.get::<Pod>(&object.namespace, &object.name).into_iter().cloned().collect(),
    };
    let old = if manifest.is::<Job>() { Vec::new() } else { old };
    Ok(Rollout { pace: manifest.pace(new.len()), old, new })
}

/// At the end, and at the point where the rollout can first stop an old pod.
pub fn check_quotas(
    rollout: &Rollout,
    earlier: &[&Rollout],
    lookout: &Lookout,
) -> Result<(), Denial> {
    let Rollout { old, new, pace } = rollout;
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
    quota::check(&with(new, |other| &other.new), &with(old, |other| &other.old), lookout)?;
    let is_about_storage = |quota: &Arc<Quota>| {
        quota.spec.hard.iter().any(|(name, _)| {
            name.ends_with("requests.storage") || name.ends_with("persistentvolumeclaims")
        })
    };
    let snapshot = lookout.snapshot;
    if snapshot.in_namespace::<Claim>(namespace).any(|claim| claim.status.phase == NEW_CLAIM)
        && snapshot.in_namespace::<Quota>(namespace).any(is_about_storage)
    {
        lookout.note(Unchecked {
            what: Quota::KIND.plural_name(),
            reason: "new claims were not counted against their limits on storage".into(),
        });
    }
    let ahead =
        (new.len().saturating_sub(pace.unavailable) + 1).saturating_sub(old.len()).min(new.len());
    if old.is_empty() || ahead == 0 || pace.surge == 0 {
        return Ok(());
    }
    quota::check(&with(&new[..ahead], |other| &other.new), &with(&[], |other| &other.old), lookout)
        .map_err(|denial| Denial {
            why: format!(
                "the rollout starts new pods before it stops an old one, but {}",
                denial.why
            ),
            ..denial
        })
}

/// Notes the objects that make pods in a way that is not simulated. One that is a workload with a
/// slip in its kind or apiVersion is a failure.
pub fn unsimulated(manifests: &Snapshot, lookout: &Lookout) -> Vec<String> {
    let mut failures = Vec::new();
    for other in manifests.all::<OtherManifest>().filter(|other| other.makes_pods) {
        let what = format!("{} {}", other.kind, other.metadata.name);
        let meant = Workload::KINDS.iter().chain([&Pod::KIND]).find(|kind| {
            strsim::damerau_levenshtein(&kind.name.to_lowercase(), &other.kind.to_lowercase()) <= 1
        });
        match meant.filter(|_| !other.api_version.contains('.')) {
            Some(kind) => failures.push(format!(
                "{what} of {} is no kind that a server has; did you mean {} of {}?",
                other.api_version,
                kind.name,
                kind.api_version()
            )),
            None => lookout
                .note(Unchecked { what, reason: "the pods of this kind are not simulated".into() }),
        }
    }
    failures
}

/// A new claim that does not wait for its pod is bound by a controller, which is not simulated.
fn with_new_claims(mut pod: Pod, lookout: &Lookout) -> Result<Pod, Denial> {
    let snapshot = lookout.snapshot;
    for claim in
        volumes::claims(&pod, snapshot).into_iter().filter(|claim| claim.status.phase == NEW_CLAIM)
    {
        let name = &claim.metadata.name;
        let is_free = |volume: &Arc<PersistentVolume>| {
            volume.class() == claim.class()
                && volume.spec.claim_ref.as_ref().is_none_or(|_| volume.is_reserved_for(claim))
        };
        match snapshot.named::<StorageClass>(claim.class()) {
            Some(class) if class.waits_for_consumer() && claim.spec.volume_name.is_empty() => {}
            Some(class) if class.can_provision() && claim.spec.volume_name.is_empty() => {
                let reason = format!(
                    "StorageClass {} binds at once, so its new volumes were taken to reach every node",
                    class.metadata.name
                );
                lookout.note(Unchecked { what: Claim::KIND.plural_name(), reason });
                let own = format!("{}-", pod.name());
                Arc::make_mut(&mut pod.spec).volumes.retain(|volume| match volume {
                    Volume::Claim(other) => other != name,
                    Volume::Ephemeral(volume) => name.strip_prefix(&own) != Some(volume),
                    Volume::Disk(_) => true,
                });
            }
            _ if lookout.ask_all::<StorageClass>().is_some()
                || lookout.ask_all::<PersistentVolume>().is_some()
                || snapshot.all::<PersistentVolume>().any(is_free) =>
            {
                return Err(Denial {
                    code: UNKNOWN,
                    why: format!("which volume its new claim {name} is bound to cannot be told"),
                });
            }
            _ => {}
        }
    }
    Ok(pod)
}
