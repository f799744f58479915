//! The PersistentVolumeClaims of a pod.

use std::sync::Arc;

use unstuck_core::Name;
use unstuck_core::selector::{Operator, Requirement};
use unstuck_core::snapshot::Snapshot;
use unstuck_scheduler::objects::Pod;
use unstuck_scheduler::plugins::claims_of;

use crate::kinds::{PersistentVolume, PersistentVolumeClaim, StorageClass};

/// The class that admission gives a claim that names none.
pub fn default_class(snapshot: &Snapshot) -> Option<Name> {
    let defaults = snapshot.all::<StorageClass>().filter(|class| class.is_default());
    defaults.max_by_key(|class| class.metadata.created).map(|class| class.metadata.name.clone())
}

pub fn for_pod<'s>(pod: &Pod, snapshot: &'s Snapshot) -> Vec<&'s Arc<PersistentVolumeClaim>> {
    claims_of(pod)
        .filter_map(|(name, _)| snapshot.get::<PersistentVolumeClaim>(pod.namespace(), &name))
        .collect()
}

/// A claim that the scheduler has chosen a node for, and that has no volume yet.
pub fn being_provisioned<'s>(
    pod: &Pod,
    snapshot: &'s Snapshot,
) -> Option<&'s Arc<PersistentVolumeClaim>> {
    let mut claims = for_pod(pod, snapshot).into_iter();
    claims.find(|claim| !claim.is_bound() && claim.metadata.annotations.selected_node.is_some())
}

/// For each claim that limits where the pod can run, its name and the terms of which a node has to
/// meet one: those of its volume, or else of its class.
pub fn topologies(pod: &Pod, snapshot: &Snapshot) -> Vec<(Name, Vec<Vec<Requirement>>)> {
    let each = for_pod(pod, snapshot).into_iter().filter_map(|claim| {
        let terms = match snapshot.named::<PersistentVolume>(&claim.spec.volume_name) {
            Some(volume) => {
                volume.affinity()?.terms.iter().map(|term| term.expressions.clone()).collect()
            }
            None => snapshot.named::<StorageClass>(claim.class())?.topology_terms(),
        };
        (!terms.is_empty()).then(|| (claim.metadata.name.clone(), terms))
    });
    each.collect()
}

/// Whether the rule picks machines one by one, as the affinity of a local volume does.
pub fn names_one_node(rule: &Requirement) -> bool {
    let name = rule.key.rsplit('/').next().unwrap_or_default();
    rule.operator == Operator::In
        && matches!(name, "hostname" | "metadata.name" | "node" | "nodename" | "nodeid")
}
