//! The pools of devices that reach one node.

use std::sync::Arc;

use itertools::Itertools;
use unstuck_core::Name;
use unstuck_core::quantity::Quantity;

use super::inventory::{Inventory, Published, Slice};
use crate::Features;
use crate::objects::{CounterSet, Node, NodeSelector, ResourceSlice};

/// The name of a counter set, and of one of its counters.
pub(super) type CounterKey<'a> = (&'a Name, &'a Name);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum PoolFault {
    /// Its newest generation lacks some of its slices, or has too many.
    Incomplete { found: usize, declared: usize },
    /// The scheduler's own words for what is wrong.
    Invalid(Name),
}

pub(crate) struct Pool {
    pub(super) driver: Name,
    pub(super) name: Name,
    pub(super) fault: Option<PoolFault>,
    /// Those of its newest generation that reach the node.
    pub(super) devices: Vec<Published>,
    /// All its devices that take counters, on whichever node.
    pub(super) consumers: Vec<Published>,
    /// Its slices that have counters.
    with_counters: Vec<Arc<ResourceSlice>>,
}

impl Pool {
    /// In the order in which they are tried. A node that is only supposed has `copy_of` its model and
    /// its own id, and gets copies of the model's local devices.
    pub(crate) fn all_on(
        node: &Node,
        copy_of: Option<(&Name, u32)>,
        inventory: &Inventory,
        features: Features,
    ) -> Vec<Self> {
        let owner = copy_of.map_or(&node.metadata.name, |(model, _)| model);
        let places = [owner.as_str(), ""].into_iter().filter_map(|it| inventory.by_node.get(it));
        let slices = places.flatten().sorted().map(|place| &inventory.slices[*place]);
        let reaching =
            slices.filter(|slice| is_understood(slice, features) && reaches(slice, node));
        let by_pool =
            reaching.into_group_map_by(|it| (&it.object.spec.driver, &it.object.spec.pool.name));
        let each =
            by_pool.into_values().filter_map(|slices| Self::new(slices, node, inventory, features));
        let mut pools = each.collect_vec();
        let devices =
            pools.iter_mut().flat_map(|it| it.devices.iter_mut().chain(&mut it.consumers));
        for device in devices.filter(|device| !device.slice.spec.node_name.is_empty()) {
            device.id.copy_on = copy_of.map(|(_, id)| id);
        }
        pools.sort_by_cached_key(|pool| {
            let waits = pool.devices.iter().any(|it| !it.device().binding_conditions.is_empty());
            (waits, pool.driver.clone(), pool.name.clone())
        });
        pools
    }

    /// `None` if a newer generation has taken the pool off this node.
    fn new(
        slices: Vec<&Slice>,
        node: &Node,
        inventory: &Inventory,
        features: Features,
    ) -> Option<Self> {
        let generation = |slice: &&Slice| slice.object.spec.pool.generation;
        let here = slices.into_iter().max_set_by_key(generation);
        let first = &here.first()?.object.spec;
        let declared = first.pool.resource_slice_count.unwrap_or(here.len());
        let mut all = here.clone();
        if here.len() != declared && features.skips_unusable_pools {
            let places = inventory.by_pool.get(&(first.driver.clone(), first.pool.name.clone()))?;
            all = places.iter().map(|place| &inventory.slices[*place]).max_set_by_key(generation);
            if all.first().map(generation) != Some(first.pool.generation) {
                return None;
            }
        }

        let with_counters =
            all.iter().filter(|slice| !slice.object.spec.shared_counters.is_empty());
        let consumers = all.iter().flat_map(|slice| &slice.devices);
        let consumers = consumers.filter(|it| !it.device().consumes_counters.is_empty());
        let devices = here.iter().flat_map(|slice| &slice.devices);
        let mut pool = Self {
            driver: first.driver.clone(),
            name: first.pool.name.clone(),
            fault: None,
            devices: devices.clone().filter(|it| device_reaches(it, node)).cloned().collect(),
            consumers: consumers.filter(|_| features.dra_partitionable_devices).cloned().collect(),
            with_counters: with_counters.map(|slice| slice.object.clone()).collect(),
        };
        let duplicate = devices.map(|it| &it.device().name).duplicates().next();
        let invalid = duplicate
            .map(|name| format!("duplicate device name {name}"))
            .or_else(|| pool.counter_fault());
        let incomplete =
            (all.len() != declared).then_some(PoolFault::Incomplete { found: all.len(), declared });
        pool.fault = match invalid.map(|why| PoolFault::Invalid(why.into())) {
            invalid @ Some(_) if !features.skips_unusable_pools => invalid,
            invalid => incomplete.or(invalid),
        };
        Some(pool)
    }

    fn counter_sets(&self) -> impl Iterator<Item = &CounterSet> + Clone {
        self.with_counters.iter().flat_map(|slice| &slice.spec.shared_counters)
    }

    /// How much the pool has of a counter.
    pub(super) fn total(&self, (set, counter): CounterKey) -> Option<Quantity> {
        Some(self.counter_sets().find(|it| it.name == *set)?.counters.get(counter)?.value)
    }

    fn counter_fault(&self) -> Option<String> {
        if let Some(name) = self.counter_sets().map(|set| &set.name).duplicates().next() {
            return Some(format!("duplicate counter set name {name}"));
        }
        let mut taken = self.consumers.iter().flat_map(counters_of);
        let ((set, counter), _) = taken.find(|(key, _)| self.total(*key).is_none())?;
        Some(match self.counter_sets().any(|it| it.name == *set) {
            true => format!("counter {counter} not found in counter set {set}"),
            false => format!("counter set {set} not found"),
        })
    }
}

/// What a device takes of its pool's counters.
pub(super) fn counters_of(device: &Published) -> impl Iterator<Item = (CounterKey<'_>, Quantity)> {
    let sets = device.device().consumes_counters.iter();
    sets.flat_map(|set| {
        set.counters.iter().map(|(name, counter)| ((&set.name, name), counter.value))
    })
}

fn is_understood(slice: &Slice, features: Features) -> bool {
    let spec = &slice.object.spec;
    features.dra_partitionable_devices
        || (!spec.per_device_node_selection && spec.shared_counters.is_empty())
}

/// For a slice that is not for another node by name.
fn reaches(slice: &Slice, node: &Node) -> bool {
    match slice.object.spec.per_device_node_selection {
        true => slice.devices.iter().any(|device| device_reaches(device, node)),
        false => selects(slice.object.spec.node_selector.as_ref(), node),
    }
}

fn device_reaches(published: &Published, node: &Node) -> bool {
    let device = published.device();
    (device.node_name.is_empty() || device.node_name == node.metadata.name)
        && selects(device.node_selector.as_ref(), node)
}

pub(super) fn selects(selector: Option<&NodeSelector>, node: &Node) -> bool {
    selector.is_none_or(|it| it.matches(Some(&node.metadata.name), &node.metadata.labels))
}
