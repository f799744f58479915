//! The PersistentVolumeClaims of a pod.

use std::sync::Arc;

use unstuck_core::snapshot::Snapshot;
use unstuck_scheduler::objects::Pod;
use unstuck_scheduler::plugins::claims_of;

use crate::kinds::PersistentVolumeClaim;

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
