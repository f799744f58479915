//! Which claims hold which devices, and for which pods.

use std::sync::Arc;

use itertools::Itertools;
use unstuck_core::Name;
use unstuck_core::objects::ResourceList;
use unstuck_core::snapshot::Snapshot;

use super::inventory::{DeviceId, Inventory};
use super::layered::Layered;
use super::pool::selects;
use crate::Features;
use crate::objects::{Node, NodeSelector, Pod, ResourceClaim, same};

/// The namespace and name of a claim or of a pod.
type Key = (Name, Name);

/// A claim that is allocated.
#[derive(Clone, Debug)]
pub struct Holding {
    pub namespace: Name,
    pub claim: Name,
    /// The pods that it is reserved for.
    pub pods: Vec<Arc<Pod>>,
    /// How many other consumers it has, such as pods that were not read.
    pub other_consumers: usize,
    /// The nodes that reach its devices. `None` is all.
    pub nodes: Option<NodeSelector>,
    /// Each device, with the capacity consumed if it is shared.
    pub(super) devices: Vec<(DeviceId, Option<ResourceList>)>,
}

impl Holding {
    fn new(
        claim: &ResourceClaim,
        inventory: &Inventory,
        snapshot: &Snapshot,
        features: Features,
    ) -> Option<Self> {
        let namespace = &claim.metadata.namespace;
        let consumers = &claim.status.reserved_for;
        let pods = consumers.iter().filter(|it| it.resource == "pods");
        let pods = pods
            .filter_map(|it| {
                let pod = snapshot.get::<Pod>(namespace, &it.name)?;
                (it.uid.is_empty() || pod.metadata.uid.is_empty() || it.uid == pod.metadata.uid)
                    .then(|| pod.clone())
            })
            .collect_vec();
        let devices = claim.results().iter().filter(|it| !it.admin_access).filter_map(|it| {
            let is_shared = it.share_id.is_some() && features.dra_consumable_capacity;
            Some((
                inventory.id(&it.driver, &it.pool, &it.device)?,
                is_shared.then(|| it.consumed_capacity.clone()),
            ))
        });
        Some(Self {
            nodes: claim.status.allocation.as_ref()?.node_selector.clone(),
            namespace: namespace.clone(),
            claim: claim.metadata.name.clone(),
            other_consumers: consumers.len() - pods.len(),
            devices: devices.collect(),
            pods,
        })
    }

    fn key(&self) -> Key {
        (self.namespace.clone(), self.claim.clone())
    }

    pub fn reaches(&self, node: &Node) -> bool {
        selects(self.nodes.as_ref(), node)
    }

    pub(crate) fn shared_with(&self, pod: &Arc<Pod>) -> Self {
        let others = self.pods.iter().filter(|other| !same(other, pod));
        Self { pods: others.chain([pod]).cloned().collect(), ..self.clone() }
    }

    pub fn consumers_beside(&self, pod: &Pod) -> usize {
        self.other_consumers + self.pods.iter().filter(|other| !same(other, pod)).count()
    }
}

#[derive(Clone, Default)]
pub(crate) struct Allocations {
    claims: Layered<Key, Arc<Holding>>,
    by_device: Layered<DeviceId, Vec<Arc<Holding>>>,
    /// The names of each pod's claims.
    by_pod: Layered<Key, Vec<Name>>,
}

impl Allocations {
    pub fn new(snapshot: &Snapshot, inventory: &Inventory, features: Features) -> Self {
        let mut all = Self::default();
        let claims = snapshot.all::<ResourceClaim>();
        claims
            .filter_map(|it| Holding::new(it, inventory, snapshot, features))
            .for_each(|it| all.insert(it));
        all
    }

    pub fn get(&self, namespace: &Name, claim: &Name) -> Option<&Arc<Holding>> {
        self.claims.get(&(namespace.clone(), claim.clone()))
    }

    pub fn held_by(&self, pod: &Pod) -> impl Iterator<Item = &Arc<Holding>> {
        let namespace = pod.namespace().clone();
        let claims = self.by_pod.list(&(namespace.clone(), pod.name().clone()));
        claims.iter().filter_map(move |claim| self.get(&namespace, claim))
    }

    /// Adds a claim, or replaces the one of its name.
    pub fn insert(&mut self, holding: Holding) {
        self.remove(holding.key());
        let holding = Arc::new(holding);
        for device in holding.devices.iter().map(|(device, _)| *device).unique() {
            self.by_device.edit(device, |all| all.push(holding.clone()));
        }
        for pod in &holding.pods {
            let key = (holding.namespace.clone(), pod.name().clone());
            self.by_pod.edit(key, |claims| claims.push(holding.claim.clone()));
        }
        self.claims.set(holding.key(), Some(holding));
    }

    fn remove(&mut self, key: Key) {
        let Some(holding) = self.claims.get(&key).cloned() else { return };
        for (device, _) in &holding.devices {
            self.by_device.edit(*device, |all| all.retain(|it| !Arc::ptr_eq(it, &holding)));
        }
        for pod in &holding.pods {
            let key = (holding.namespace.clone(), pod.name().clone());
            self.by_pod.edit(key, |claims| claims.retain(|claim| *claim != holding.claim));
        }
        self.claims.set(key, None);
    }

    /// Ends a pod's reservations. The claim controller deallocates a claim that is left with none.
    pub fn release(&mut self, pod: &Pod) {
        if self.by_pod.is_empty() {
            return;
        }
        for mut holding in self.held_by(pod).map(|it| Holding::clone(it)).collect_vec() {
            holding.pods.retain(|other| !same(other, pod));
            match holding.consumers_beside(pod) {
                0 => self.remove(holding.key()),
                _ => self.insert(holding),
            }
        }
    }
}

/// The allocations as they would be once some pods are gone.
#[derive(Clone, Copy)]
pub(crate) struct Usage<'a> {
    pub allocations: &'a Allocations,
    pub is_gone: &'a dyn Fn(&Pod) -> bool,
}

impl<'a> Usage<'a> {
    pub fn keeps(&self, holding: &Holding) -> bool {
        holding.other_consumers > 0
            || holding.pods.is_empty()
            || !holding.pods.iter().all(|pod| (self.is_gone)(pod))
    }

    pub(super) fn holders(self, device: DeviceId) -> impl Iterator<Item = &'a Arc<Holding>> {
        self.allocations.by_device.list(&device).iter().filter(move |it| self.keeps(it))
    }

    /// What the holders of a device consume of it together. `None` if one has it all.
    pub(super) fn consumed(self, device: DeviceId) -> Option<ResourceList> {
        let mut sum = ResourceList::default();
        for (_, share) in
            self.holders(device).flat_map(|it| &it.devices).filter(|it| it.0 == device)
        {
            sum.add(share.as_ref()?);
        }
        Some(sum)
    }
}
