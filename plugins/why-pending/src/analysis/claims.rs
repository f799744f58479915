//! The PersistentVolumeClaims of a pod.

use std::sync::Arc;

use unstuck_core::snapshot::Snapshot;
use unstuck_scheduler::objects::Pod;
use unstuck_scheduler::plugins::claims_of;

use crate::kinds::PersistentVolumeClaim;

pub fn of_pod<'s>(pod: &Pod, snapshot: &'s Snapshot) -> Vec<&'s Arc<PersistentVolumeClaim>> {
    claims_of(pod)
        .filter_map(|(name, _)| snapshot.get::<PersistentVolumeClaim>(pod.namespace(), &name))
        .collect()
}

/// A claim that the scheduler has chosen a node for, and that has no volume yet.
pub fn in_making<'s>(pod: &Pod, snapshot: &'s Snapshot) -> Option<&'s Arc<PersistentVolumeClaim>> {
    let mut claims = of_pod(pod, snapshot).into_iter();
    claims.find(|claim| !claim.is_bound() && claim.metadata.annotations.selected_node.is_some())
}
