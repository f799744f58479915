//! VolumeBinding: bound volumes must reach the node, and waiting claims must find one there.

use itertools::Itertools;
use unstuck_core::Name;
use unstuck_core::objects::Object;
use unstuck_core::snapshot::Snapshot;

use super::{Cluster, PreFilterResult, Reason, claims_of, filter_if};
use crate::by_topology::ByTopology;
use crate::objects::{
    CsiDriver, PersistentVolume, PersistentVolumeClaim, Pod, StorageCapacity, StorageClass,
};
use crate::{ClaimFault, NoVolumeCause, NodeInfo, SupplyKind};

/// A claim that waits for its first consumer.
struct Delayed<'a> {
    claim: &'a PersistentVolumeClaim,
    class: &'a StorageClass,
    /// The volumes that suit it on some node, smallest first.
    candidates: ByTopology<'a, PersistentVolume>,
    /// What its driver has published for its class, if the driver publishes at all.
    capacities: Option<ByTopology<'a, StorageCapacity>>,
    supplies: Vec<SupplyKind>,
}

pub(super) fn pre_filter<'a>(pod: &'a Pod, cluster: &'a Cluster<'a>) -> PreFilterResult<'a> {
    let snapshot = cluster.snapshot;
    let mut bound = Vec::new();
    let mut delayed = Vec::new();
    for claim in usable_claims(pod, snapshot)? {
        let waits = claim.spec.volume_name.is_empty() && !claim.class().is_empty();
        match snapshot.named::<StorageClass>(claim.class()) {
            _ if claim.is_bound() => bound.push(claim),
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
        let unreachable = bound.iter().find_map(|claim| check_bound(claim, node.info, snapshot));
        unreachable.into_iter().chain(check_delayed(&delayed, node.info, snapshot))
    })
}

/// The free volumes that the pod's waiting claims would take on a node, each with its claim.
pub fn matched(pod: &Pod, node: &NodeInfo, cluster: &Cluster) -> Vec<(Name, (Name, Name))> {
    let claims = usable_claims(pod, cluster.snapshot).unwrap_or_default().into_iter();
    let mut taken = Vec::new();
    let mut pairs = Vec::new();
    for claim in
        claims.filter(|claim| claim.spec.volume_name.is_empty()).sorted_by_key(|claim| claim.size())
    {
        let class = cluster.snapshot.named::<StorageClass>(claim.class());
        if let Some(volume) =
            class.and_then(|class| Delayed::new(claim, class, cluster).volume_on(node, &taken))
        {
            taken.push(volume);
            let by = (claim.metadata.namespace.clone(), claim.metadata.name.clone());
            pairs.push((volume.metadata.name.clone(), by));
        }
    }
    pairs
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
    node: &NodeInfo,
    snapshot: &Snapshot,
) -> Option<Reason> {
    let name = claim.metadata.name.clone();
    let volume = claim.spec.volume_name.clone();
    match snapshot.named::<PersistentVolume>(&volume) {
        Some(found) => (!found.reaches(node.labels()))
            .then_some(Reason::VolumeAffinity { claim: name, volume }),
        None => snapshot
            .covers(PersistentVolume::KIND, None)
            .then_some(Reason::VolumeGone { claim: name, volume }),
    }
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
        cluster: &Cluster<'a>,
    ) -> Self {
        let snapshot = cluster.snapshot;
        let is_taken = |volume: &PersistentVolume| {
            cluster
                .taken_volumes
                .iter()
                .any(|(taken, by)| *taken == volume.metadata.name && (&by.0, &by.1) != claim.key())
        };
        let volumes = snapshot
            .all::<PersistentVolume>()
            .map(AsRef::as_ref)
            .filter(|volume| suits(volume, claim) && !is_taken(volume));
        let volumes =
            volumes.sorted_by_cached_key(|volume| (!volume.is_reserved_for(claim), volume.size()));
        cluster.spend(snapshot.count::<PersistentVolume>() / 2 + 4 * volumes.len());
        let candidates = ByTopology::new(volumes.collect(), |volume| {
            let affinity = if volume.is_reserved_for(claim) { None } else { volume.affinity() };
            affinity.into_iter().flat_map(|it| &it.terms).map(|term| &term.expressions[..])
        });
        let publishes = snapshot
            .named::<CsiDriver>(&class.provisioner)
            .is_some_and(|driver| driver.spec.storage_capacity);
        let capacities = (publishes && snapshot.covers(StorageCapacity::KIND, None)).then(|| {
            let all = snapshot.all::<StorageCapacity>().map(AsRef::as_ref);
            let own = all
                .filter(|capacity| capacity.storage_class_name == class.metadata.name)
                .collect_vec();
            cluster.spend(4 * own.len());
            ByTopology::new(own, |capacity| capacity.node_topology.iter().map(|it| &it.0[..]))
        });
        let supplies = cluster.supplies.iter().filter(|supply| {
            supply.claim == claim.metadata.name && supply.namespace == claim.metadata.namespace
        });
        let supplies = supplies.map(|supply| supply.kind.clone()).collect();
        Self { claim, class, candidates, capacities, supplies }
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
        let mut free = self
            .candidates
            .near(node.labels())
            .filter(|volume| !taken.iter().any(|other| std::ptr::eq(*other, *volume)));
        // A volume that is reserved for the claim ends the search, wherever it is.
        let chosen = free
            .find(|volume| volume.is_reserved_for(self.claim) || volume.reaches(node.labels()))?;
        chosen.reaches(node.labels()).then_some(chosen)
    }

    fn check_provisioning(&self, node: &NodeInfo) -> Option<Reason> {
        if !self.class.can_provision() {
            return Some(self.no_volume(NoVolumeCause::NoProvisioner));
        }
        if !self.class.allows(node.labels()) {
            return Some(self.no_volume(NoVolumeCause::Topology));
        }
        if self.supplies.contains(&SupplyKind::Storage(node.name().clone())) {
            return None;
        }
        let local = self.capacities.as_ref()?.near(node.labels()).filter(|capacity| {
            capacity.node_topology.as_ref().is_some_and(|topology| topology.matches(node.labels()))
        });
        let size = self.claim.size();
        let largest = local.filter_map(|capacity| capacity.largest_volume()).max();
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
