//! VolumeRestrictions: some disks attach once per node, and some claims once per cluster.

use std::sync::Arc;

use unstuck_core::Name;
use unstuck_core::objects::Object;

use super::{Cluster, NodeView, PreFilterResult, Reason, filter_if, plain_claims_of};
use crate::ClaimFault;
use crate::objects::{Disk, PersistentVolumeClaim, Pod, Volume};

pub(super) fn pre_filter<'a>(pod: &'a Pod, cluster: &'a Cluster<'a>) -> PreFilterResult<'a> {
    let mut exclusive = Vec::new();
    for name in plain_claims_of(pod) {
        match cluster.snapshot.get::<PersistentVolumeClaim>(pod.namespace(), name) {
            Some(claim)
                if claim.spec.access_modes.iter().any(|mode| mode == "ReadWriteOncePod") =>
            {
                exclusive.push(name);
            }
            None if cluster.snapshot.covers(PersistentVolumeClaim::KIND, Some(pod.namespace())) => {
                return Err(Reason::Claim { claim: name.clone(), fault: ClaimFault::Missing });
            }
            _ => {}
        }
    }
    exclusive.sort();
    exclusive.dedup();
    let holders: Vec<_> =
        exclusive.iter().filter_map(|claim| Some((*claim, holder(cluster, pod, claim)?))).collect();
    let has_disks = disks(pod).any(|disk| {
        matches!(disk.source, "awsElasticBlockStore" | "gcePersistentDisk" | "iscsi" | "rbd")
    });
    filter_if(has_disks || !holders.is_empty(), move |node| {
        disk_in_use(pod, node).or_else(|| claim_in_use(&exclusive, &holders, node))
    })
}

fn holder<'a>(cluster: &'a Cluster, pod: &'a Pod, claim: &Name) -> Option<&'a Arc<Pod>> {
    let mut neighbours = cluster.pods_by_labels(Some(pod.namespace()), |_| true).map(|(_, it)| it);
    neighbours.find(|other| plain_claims_of(other).any(|used| used == claim))
}

fn claim_in_use(
    exclusive: &[&Name],
    holders: &[(&Name, &Arc<Pod>)],
    node: &NodeView,
) -> Option<Reason> {
    // The scheduler corrects its count by claim name alone, without the namespace.
    let change = node.changes(|other| {
        plain_claims_of(other).filter(|claim| exclusive.contains(claim)).count() as i64
    });
    if holders.len() as i64 + change <= 0 {
        return None;
    }
    let nominees = node
        .added()
        .filter_map(|other| Some((plain_claims_of(other).find(|c| exclusive.contains(c))?, other)));
    let (claim, holder) = holders
        .iter()
        .copied()
        .chain(nominees)
        .min_by_key(|(_, holder)| node.has_removed(holder))?;
    Some(Reason::ClaimInUse { claim: claim.clone(), holder: holder.clone() })
}

fn disk_in_use(pod: &Pod, node: &NodeView) -> Option<Reason> {
    disks(pod).find_map(|disk| {
        let holder = node.pods().find(|other| disks(other).any(|held| conflict(disk, held)))?;
        Some(Reason::DiskInUse { disk: Box::new(disk.clone()), holder: holder.clone() })
    })
}

fn disks(pod: &Pod) -> impl Iterator<Item = &Disk> {
    pod.spec.volumes.iter().filter_map(|volume| match volume {
        Volume::Disk(disk) => Some(disk.as_ref()),
        _ => None,
    })
}

fn conflict(one: &Disk, other: &Disk) -> bool {
    let written = !(one.read_only && other.read_only);
    (one.source, &one.id) == (other.source, &other.id)
        && match one.source {
            "awsElasticBlockStore" => true,
            "gcePersistentDisk" | "iscsi" => written,
            "rbd" => {
                written
                    && one.pool == other.pool
                    && one.monitors.iter().any(|m| other.monitors.contains(m))
            }
            _ => false,
        }
}
