//! VolumeBinding: bound volumes must reach the node, and waiting claims must find one there.

use std::collections::BTreeMap;
use std::sync::Arc;

use itertools::Itertools;
use unstuck_core::Name;
use unstuck_core::objects::Object;
use unstuck_core::snapshot::Snapshot;

use super::{Cluster, HIGHEST_SCORE, PreFilterResult, Reason, claims_of, filter_if};
use crate::by_labels::ByLabels;
use crate::objects::{
    CsiDriver, NodeSelector, PersistentVolume, PersistentVolumeClaim, Pod, StorageCapacity,
    StorageClass,
};
use crate::{ClaimFault, NoVolumeCause, NodeInfo, NodeView, SupplyKind};

/// A claim that waits for its first consumer.
struct Delayed<'a> {
    claim: &'a PersistentVolumeClaim,
    class: &'a StorageClass,
    /// A volume that suits it and is reserved for it, which ends the search wherever it is.
    reserved: Option<&'a PersistentVolume>,
    /// The volumes of its class that name no claim, unless all are too small.
    unclaimed: Option<&'a ByLabels<PersistentVolume>>,
    cluster: &'a Cluster<'a>,
    /// Whether its driver publishes how much it can provision where.
    has_capacities: bool,
    supplies: Vec<SupplyKind>,
}

pub(super) fn pre_filter<'a>(pod: &'a Pod, cluster: &'a Cluster<'a>) -> PreFilterResult<'a> {
    let snapshot = cluster.snapshot;
    let mut bound = Vec::new();
    let mut delayed = Vec::new();
    for claim in usable_claims(pod, snapshot)? {
        let waits = claim.spec.volume_name.is_empty() && !claim.class().is_empty();
        match snapshot.named::<StorageClass>(claim.class()) {
            _ if claim.is_bound() => {
                bound.push((claim, snapshot.named::<PersistentVolume>(&claim.spec.volume_name)))
            }
            Some(class) if waits && class.waits_for_consumer() => {
                delayed.push(Delayed::new(claim, class, cluster))
            }
            None if waits && !snapshot.covers(StorageClass::KIND, None) => {}
            _ => {
                let fault = ClaimFault::Unbound { class: claim.class().clone() };
                return Err(Reason::Claim { claim: claim.metadata.name.clone(), fault });
            }
        }
    }
    filter_if(!(bound.is_empty() && delayed.is_empty()), move |node| {
        let unreachable = bound
            .iter()
            .find_map(|(claim, volume)| check_bound(claim, *volume, node.info, snapshot));
        unreachable.into_iter().chain(check_delayed(&delayed, node.info, snapshot))
    })
}

/// For a pod with claims, the nodes where it may ever get its volumes, if they are no more than `most`.
pub fn possible_nodes<'c>(
    pod: &Pod,
    cluster: &'c Cluster,
    most: usize,
) -> Option<Vec<&'c Arc<NodeInfo>>> {
    let is_supplied = |claim: &Name| {
        cluster.supplies.iter().any(|it| it.claim == *claim && it.namespace == *pod.namespace())
    };
    claims_of(pod).next().filter(|_| !claims_of(pod).any(|(claim, _)| is_supplied(&claim)))?;
    cluster.remembering(pod, most, |cluster| {
        let filter = pre_filter(pod, cluster).ok().flatten();
        let passes = |info: &&Arc<NodeInfo>| {
            filter.as_ref().is_none_or(|it| it(&NodeView::new(info)).is_empty())
        };
        cluster.nodes().iter().filter(passes).map(|info| info.id).take(most + 1).collect()
    })
}

/// The claims of a pod that have no volume, the smallest first.
fn waiting<'a>(pod: &Pod, cluster: &'a Cluster<'a>) -> Vec<Delayed<'a>> {
    let claims = usable_claims(pod, cluster.snapshot).unwrap_or_default().into_iter();
    let unbound = claims
        .filter(|claim| claim.spec.volume_name.is_empty())
        .sorted_by_key(|claim| claim.size());
    let each = unbound.filter_map(|claim| {
        Some(Delayed::new(claim, cluster.snapshot.named::<StorageClass>(claim.class())?, cluster))
    });
    each.collect()
}

/// The claims that find a free volume on a node, each with that.
fn pairs<'a>(
    waiting: &[Delayed<'a>],
    node: &NodeInfo,
) -> Vec<(&'a PersistentVolumeClaim, &'a PersistentVolume)> {
    let mut taken = Vec::new();
    let each = waiting.iter().filter_map(|waiting| {
        let volume = waiting.volume_on(node, &taken)?;
        taken.push(volume);
        Some((waiting.claim, volume))
    });
    each.collect()
}

/// The free volumes that the pod's waiting claims would take on a node, each with its claim.
pub fn matched(pod: &Pod, node: &NodeInfo, cluster: &Cluster) -> Vec<(Name, (Name, Name))> {
    let each = pairs(&waiting(pod, cluster), node).into_iter().map(|(claim, volume)| {
        (
            volume.metadata.name.clone(),
            (claim.metadata.namespace.clone(), claim.metadata.name.clone()),
        )
    });
    each.collect()
}

/// A node scores for the storage that would be left: in the volumes that match, or else in what can
/// be provisioned there.
pub(super) fn score(pod: &Pod, cluster: &Cluster, nodes: &[&NodeInfo]) -> Option<Vec<i64>> {
    let waiting = Some(pod)
        .filter(|_| cluster.features.storage_capacity_scoring)
        .map(|pod| waiting(pod, cluster))?;
    waiting.first()?;
    let each = nodes.iter().map(|node| {
        let mut by_class = BTreeMap::<_, (i64, i64)>::new();
        for (claim, volume) in pairs(&waiting, node) {
            let (requested, capacity) = by_class.entry(claim.class()).or_default();
            *requested = requested.saturating_add(claim.size().units());
            *capacity = capacity.saturating_add(volume.size().units());
        }
        let provisioned = if by_class.is_empty() { &waiting[..] } else { &[] };
        for it in provisioned.iter().filter(|it| it.has_capacities) {
            let size = it.claim.size();
            let found =
                it.capacities_on(node).find(|it| it.largest_volume().is_some_and(|it| it >= size));
            if let Some(published) = found.and_then(|it| it.capacity) {
                let (requested, capacity) = by_class.entry(it.claim.class()).or_default();
                (*requested, *capacity) =
                    (requested.saturating_add(size.units()), published.units());
            }
        }
        let left = by_class.values().map(|(requested, capacity)| {
            (HIGHEST_SCORE - requested.saturating_mul(HIGHEST_SCORE) / capacity.max(&1)).max(0)
        });
        (left.sum::<i64>() as f64 / by_class.len().max(1) as f64).round() as i64
    });
    Some(each.collect())
}

fn usable_claims<'a>(
    pod: &Pod,
    snapshot: &'a Snapshot,
) -> Result<Vec<&'a PersistentVolumeClaim>, Reason> {
    let mut claims = Vec::new();
    for (name, ephemeral) in claims_of(pod) {
        let owned = |claim: &PersistentVolumeClaim| {
            claim.metadata.controller().is_some_and(|owner| owner.uid == pod.metadata.uid)
        };
        let fault = match snapshot.get::<PersistentVolumeClaim>(pod.namespace(), &name) {
            None if !snapshot.covers(PersistentVolumeClaim::KIND, Some(pod.namespace())) => {
                continue;
            }
            // VolumeRestrictions has already refused any other missing claim.
            None => ClaimFault::NotCreated,
            Some(claim) if claim.status.phase == "Lost" => {
                ClaimFault::Lost { volume: claim.spec.volume_name.clone() }
            }
            Some(claim) if claim.metadata.is_terminating() => ClaimFault::Deleting,
            Some(claim) if ephemeral && !owned(claim) => {
                ClaimFault::NotOwned { namespace: pod.namespace().clone(), pod: pod.name().clone() }
            }
            Some(claim) => {
                claims.push(claim.as_ref());
                continue;
            }
        };
        return Err(Reason::Claim { claim: name, fault });
    }
    Ok(claims)
}

fn check_bound(
    claim: &PersistentVolumeClaim,
    found: Option<&Arc<PersistentVolume>>,
    node: &NodeInfo,
    snapshot: &Snapshot,
) -> Option<Reason> {
    let names = || (claim.metadata.name.clone(), claim.spec.volume_name.clone());
    match found {
        Some(found) => (!found.reaches(node.labels()))
            .then(names)
            .map(|(claim, volume)| Reason::VolumeAffinity { claim, volume }),
        None => snapshot
            .covers(PersistentVolume::KIND, None)
            .then(names)
            .map(|(claim, volume)| Reason::VolumeGone { claim, volume }),
    }
}

/// The node affinity of each volume that is bound to a claim of the pod.
pub fn bound_affinities<'s>(
    pod: &Pod,
    snapshot: &'s Snapshot,
) -> impl Iterator<Item = &'s NodeSelector> {
    let bound =
        usable_claims(pod, snapshot).unwrap_or_default().into_iter().filter(|it| it.is_bound());
    bound
        .filter_map(|claim| snapshot.named::<PersistentVolume>(&claim.spec.volume_name)?.affinity())
}

fn check_delayed(delayed: &[Delayed], node: &NodeInfo, snapshot: &Snapshot) -> Option<Reason> {
    let mut to_provision = Vec::new();
    let mut to_match = Vec::new();
    for waiting in delayed {
        let selected = waiting.claim.metadata.annotations.selected_node.as_ref();
        let selected =
            if waiting.supplies.contains(&SupplyKind::Release) { None } else { selected };
        match selected {
            Some(selected) if selected == node.name() => to_provision.push(waiting),
            Some(selected) => {
                return Some(waiting.no_volume(NoVolumeCause::SelectedNode(selected.clone())));
            }
            None if let Some(host) = waiting.supplied_on() => {
                if host != node.name() {
                    return Some(waiting.no_volume(NoVolumeCause::NoProvisioner));
                }
            }
            // If PersistentVolumes could not be listed, one of them might match.
            None if !snapshot.covers(PersistentVolume::KIND, None) => {}
            None => to_match.push(waiting),
        }
    }
    to_match.sort_by_key(|waiting| waiting.claim.size());
    let mut taken = Vec::new();
    for waiting in to_match {
        match waiting.volume_on(node, &taken) {
            Some(volume) => taken.push(volume),
            None => to_provision.push(waiting),
        }
    }
    to_provision.into_iter().find_map(|waiting| waiting.check_provisioning(node))
}

impl<'a> Delayed<'a> {
    fn new(
        claim: &'a PersistentVolumeClaim,
        class: &'a StorageClass,
        cluster: &'a Cluster<'a>,
    ) -> Self {
        let snapshot = cluster.snapshot;
        cluster.spend(10);
        let mut claimed = cluster.storage().claimed_by(claim, snapshot).iter().map(AsRef::as_ref);
        let reserved = claimed.find(|volume| suits(volume, claim));
        let unclaimed = cluster.storage().unclaimed(claim.class(), snapshot);
        let unclaimed =
            unclaimed.filter(|all| all.last().is_some_and(|it| it.size() >= claim.size()));
        let publishes = snapshot
            .named::<CsiDriver>(&class.provisioner)
            .is_some_and(|driver| driver.spec.storage_capacity);
        let has_capacities = publishes && snapshot.covers(StorageCapacity::KIND, None);
        let supplies = cluster.supplies.iter().filter(|supply| {
            supply.claim == claim.metadata.name && supply.namespace == claim.metadata.namespace
        });
        let supplies = supplies.map(|supply| supply.kind.clone()).collect();
        Self { claim, class, reserved, unclaimed, cluster, has_capacities, supplies }
    }

    fn supplied_on(&self) -> Option<&Name> {
        self.supplies.iter().find_map(|supply| match supply {
            SupplyKind::Volume(node) => Some(node),
            _ => None,
        })
    }

    fn volume_on(
        &self,
        node: &NodeInfo,
        taken: &[&PersistentVolume],
    ) -> Option<&'a PersistentVolume> {
        if let Some(reserved) = self.reserved {
            return reserved.reaches(node.labels()).then_some(reserved);
        }
        let is_taken = |volume: &PersistentVolume| {
            let by = self.cluster.taken_volumes.get(&volume.metadata.name);
            by.is_some_and(|by| (&by.0, &by.1) != self.claim.key())
                || taken.iter().any(|other| std::ptr::eq(*other, volume))
        };
        let mut near = self
            .unclaimed?
            .near(node.labels())
            .map(AsRef::as_ref)
            .inspect(|_| self.cluster.spend(1));
        near.find(|volume| {
            suits(volume, self.claim) && !is_taken(volume) && volume.reaches(node.labels())
        })
    }

    /// What its driver has published for its class and this node.
    fn capacities_on(&self, node: &NodeInfo) -> impl Iterator<Item = &'a StorageCapacity> {
        let all =
            self.cluster.storage().capacities(&self.class.metadata.name, self.cluster.snapshot);
        let near = all.into_iter().flat_map(|all| all.near(node.labels())).map(AsRef::as_ref);
        near.filter(|it| {
            it.node_topology.as_ref().is_some_and(|topology| topology.matches(node.labels()))
        })
    }

    fn check_provisioning(&self, node: &NodeInfo) -> Option<Reason> {
        if !self.class.can_provision() {
            return Some(self.no_volume(NoVolumeCause::NoProvisioner));
        }
        if !self.class.allows(node.labels()) {
            return Some(self.no_volume(NoVolumeCause::Topology));
        }
        if !self.has_capacities || self.supplies.contains(&SupplyKind::Storage(node.name().clone()))
        {
            return None;
        }
        let size = self.claim.size();
        let largest =
            self.capacities_on(node).filter_map(|capacity| capacity.largest_volume()).max();
        largest.is_none_or(|largest| largest.units() < size.units()).then(|| Reason::NoStorage {
            claim: self.claim.metadata.name.clone(),
            class: self.class.metadata.name.clone(),
            size,
            largest,
        })
    }

    fn no_volume(&self, cause: NoVolumeCause) -> Reason {
        Reason::NoVolume {
            claim: self.claim.metadata.name.clone(),
            class: self.class.metadata.name.clone(),
            cause,
        }
    }
}

/// Whether the claim could have the volume, on a node that reaches it.
pub fn suits(volume: &PersistentVolume, claim: &PersistentVolumeClaim) -> bool {
    let is_on_offer = || {
        volume.spec.claim_ref.is_none()
            && volume.status.phase == "Available"
            && claim
                .spec
                .selector
                .as_ref()
                .is_none_or(|selector| selector.matches(&volume.metadata.labels))
            && claim.spec.access_modes.iter().all(|mode| volume.spec.access_modes.contains(mode))
    };
    volume.class() == claim.class()
        && volume.size() >= claim.size()
        && volume.spec.volume_mode == claim.spec.volume_mode
        && volume.spec.volume_attributes_class_name == claim.spec.volume_attributes_class_name
        && !volume.metadata.is_terminating()
        && (volume.is_reserved_for(claim) || is_on_offer())
}
