//! Pods that the scheduler cannot tell apart.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use unstuck_core::Name;
use unstuck_core::selector::Labels;
use unstuck_scheduler::objects::{Pod, PodSpec, Volume};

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
    let unique = !pod.awaits_scheduler()
        || has_own_claim
        || !pod.spec.resource_claims.is_empty()
        || !pod.nominated_node.is_empty();
    EquivalenceClass {
        namespace: pod.namespace(),
        labels: &pod.metadata.labels,
        spec: &pod.spec,
        is_refused: observed::is_refused(pod),
        name: unique.then(|| pod.name()),
    }
}
