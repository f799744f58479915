//! Pods that the scheduler cannot tell apart.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use unstuck_core::Name;
use unstuck_core::selector::Labels;
use unstuck_core::snapshot::Snapshot;
use unstuck_scheduler::objects::{Pod, PodSpec, ResourceClaim, ResourceClaimSpec, Volume};
use unstuck_scheduler::plugins::dynamic_resources::device_claims;

use super::observed;

/// Pods with equal classes get the same diagnosis, so it is computed once.
#[derive(PartialEq, Eq)]
pub struct EquivalenceClass<'p> {
    namespace: &'p Name,
    labels: &'p Labels,
    spec: &'p Arc<PodSpec>,
    is_refused: bool,
    name: Option<&'p Name>,
}

/// Of the spec, only what tends to differ among pods with the same labels.
impl Hash for EquivalenceClass<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        let PodSpec { containers, affinity, volumes, .. } = self.spec.as_ref();
        let requests = containers.first().map(|main| &main.resources.requests);
        (self.namespace, self.labels, self.name, requests, &affinity.node, volumes).hash(state);
    }
}

pub fn class(pod: &Pod) -> EquivalenceClass<'_> {
    let has_own_claim =
        pod.spec.volumes.iter().any(|volume| matches!(volume, Volume::Ephemeral(_)));
    let unique = !pod.awaits_scheduler() || has_own_claim || !pod.nominated_node.is_empty();
    EquivalenceClass {
        namespace: pod.namespace(),
        labels: &pod.metadata.labels,
        spec: &pod.spec,
        is_refused: observed::is_refused(pod),
        name: unique.then(|| pod.name()),
    }
}

/// Pods that ask for the same devices, whatever their claims are called. Those of one template differ only
/// once their claims are allocated, or if the template was replaced.
#[derive(PartialEq, Eq, Hash)]
pub enum ClassWithClaims<'p, 's> {
    Plain(EquivalenceClass<'p>),
    Claiming {
        namespace: &'p Name,
        labels: &'p Labels,
        spec: Box<PodSpec>,
        is_refused: bool,
        claims: Vec<(usize, &'s ResourceClaimSpec)>,
    },
    Alone(&'p Name, &'p Name),
}

pub fn with_claims<'p, 's>(pod: &'p Pod, snapshot: &'s Snapshot) -> ClassWithClaims<'p, 's> {
    let EquivalenceClass { namespace, labels, is_refused, name, .. } = class(pod);
    if pod.spec.resource_claims.is_empty() || name.is_some() {
        return ClassWithClaims::Plain(class(pod));
    }
    // With the place of its first mention, as a pod may name one claim twice.
    let claims = device_claims(pod).map(|(_, name)| {
        let claim = snapshot.get::<ResourceClaim>(namespace, name?)?;
        let first = device_claims(pod).position(|(_, other)| other == name)?;
        (claim.status.allocation.is_none() && !claim.metadata.is_terminating())
            .then_some((first, &claim.spec))
    });
    let Some(claims) = claims.collect() else {
        return ClassWithClaims::Alone(namespace, pod.name());
    };
    let spec =
        Box::new(PodSpec { resource_claims: Default::default(), ..PodSpec::clone(&pod.spec) });
    ClassWithClaims::Claiming { namespace, labels, spec, is_refused, claims }
}
