//! What the API server, the controllers and the scheduler would do after a change.

pub mod admission;
mod node_template;
mod placing;
pub mod quota;
pub mod rollout;
pub mod trial;

use std::sync::Arc;

use unstuck_core::snapshot::Snapshot;
use unstuck_core::{Name, words};
use unstuck_scheduler::Cluster;
use unstuck_scheduler::objects::{Phase, Pod, Volume};
use unstuck_scheduler::plugins::dynamic_resources::uses_devices;

use crate::kinds::{Controller, ROLLOUT_HASH_LABEL, owned_by};

pub use self::node_template::NodeTemplate;
pub use self::placing::{Binding, NAMED, Removal, choose, choose_free, place, preempt, removals};
pub use unstuck_scheduler::ScoringStrategy;

/// A pod's namespace and name.
pub type Key<'p> = (&'p Name, &'p Name);

pub fn key(pod: &Pod) -> Key<'_> {
    (pod.namespace(), pod.name())
}

/// The results under [`ScoringStrategy::BOTH`], worked out side by side.
pub fn under_both<T: Send>(
    cluster: &Cluster,
    simulate: impl Fn(ScoringStrategy) -> T + Sync,
) -> [T; 2] {
    let [one, other] = ScoringStrategy::BOTH;
    // Where a bounded search stops must not depend on the pace of two threads.
    match cluster.is_bounded() {
        true => [simulate(one), simulate(other)],
        false => rayon::join(|| simulate(one), || simulate(other)).into(),
    }
}

/// Every pod in the scheduler's queue.
pub fn waiting(snapshot: &Snapshot) -> Vec<Arc<Pod>> {
    snapshot.all::<Pod>().filter(|pod| pod.awaits_scheduler()).cloned().collect()
}

/// Stands between a pod's name and the serial number of its replacement.
pub const REPLACEMENT_INFIX: &str = "-next-";

pub fn can_preempt(pod: &Pod, other: &Pod) -> bool {
    other.priority() < pod.priority() && pod.spec.preemption_policy != "Never"
}

/// Whether the scheduler would take `other` out of the pod's way by itself. It does not for devices.
pub fn is_left_to_preemption(pod: &Pod, other: &Pod, cluster: &Cluster) -> bool {
    can_preempt(pod, other)
        && !(cluster.claims_held_by(other).next().is_some() && uses_devices(pod, cluster))
}

/// The pod that its controller would create in this one's place.
pub fn replacement(pod: &Pod, serial: usize) -> Pod {
    let mut fresh = pod.clone();
    fresh.node = Name::default();
    fresh.nominated_node = Name::default();
    fresh.phase = Phase::Pending;
    fresh.ready = false;
    fresh.preempted = false;
    fresh.started = None;
    fresh.scheduled = None;
    fresh.refusal = None;
    fresh.metadata.deletion = None;
    fresh.held = None;
    fresh.claim_statuses = Box::default();
    // An ephemeral claim that still waits stands in for the one that would be made, and is found by
    // its pod's name. One that has its volume would tie the new pod to the old node.
    let is_own = |volume: &Volume| matches!(volume, Volume::Ephemeral(_));
    if pod.is_bound() && pod.spec.volumes.iter().any(is_own) {
        Arc::make_mut(&mut fresh.spec).volumes.retain(|volume| !is_own(volume));
    }
    let has_own_claim = fresh.spec.volumes.iter().any(is_own);
    if !owned_by(pod, Controller::has_ordinals) && !has_own_claim {
        fresh.metadata.name = format!("{}{REPLACEMENT_INFIX}{serial}", pod.name()).into();
    }
    fresh
}

/// Names the first two of the pods. A [`replacement`] has no name that a user could look up.
pub fn names(pods: &[Arc<Pod>], snapshot: &Snapshot) -> String {
    let name = |pod: &Arc<Pod>| match pod.name().rsplit_once(REPLACEMENT_INFIX) {
        Some((old, _)) if snapshot.get::<Pod>(pod.namespace(), pod.name()).is_none() => {
            format!("the replacement of {}/{old}", pod.namespace())
        }
        _ => pod.to_string(),
    };
    words::truncated_list(&pods.iter().take(3).map(name).collect::<Vec<_>>(), pods.len(), 2)
}

/// The pod in `pod`'s place, with the spec of its edited sibling.
pub fn successor(pod: &Pod, edited: &Pod) -> Pod {
    let mut next = replacement(pod, 0);
    let mut spec = edited.spec.as_ref().clone();
    spec.volumes.clone_from(&pod.spec.volumes);
    if pod.is_node_bound() {
        spec.affinity.node.clone_from(&pod.spec.affinity.node);
    }
    next.spec = Arc::new(spec);
    if pod.metadata.controller().is_some() { revised(next) } else { next }
}

/// The same pod in the next revision of its template. Rules that `matchLabelKeys` ties to the
/// revision follow it.
pub fn revised(mut pod: Pod) -> Pod {
    let is_hash = |key: &str| {
        matches!(key, "pod-template-hash" | "controller-revision-hash" | ROLLOUT_HASH_LABEL)
    };
    let labels = pod.metadata.labels.iter().map(|(key, value)| {
        (key.clone(), if is_hash(key) { NEXT_REVISION.into() } else { value.clone() })
    });
    pod.metadata.labels = labels.collect();
    let spec = Arc::make_mut(&mut pod.spec);
    let terms = spec
        .affinity
        .pod
        .iter_mut()
        .chain(&mut spec.affinity.pod_anti)
        .map(|term| &mut term.label_selector);
    let selectors = terms.chain(
        spec.topology_spread_constraints
            .iter_mut()
            .map(|constraint| &mut constraint.label_selector),
    );
    for requirement in selectors.flatten().flat_map(|selector| &mut selector.0) {
        if is_hash(&requirement.key) && !requirement.values.is_empty() {
            requirement.values = vec![NEXT_REVISION.into()];
        }
    }
    pod
}

/// The hash label of a revision that does not exist yet.
pub const NEXT_REVISION: &str = "next";
