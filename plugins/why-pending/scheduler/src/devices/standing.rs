//! What keeps one device from serving one request, before any other is chosen.

use std::cell::OnceCell;
use std::sync::Arc;

use foldhash::HashMap;
use unstuck_core::objects::Taint;
use unstuck_core::quantity::Quantity;

use super::allocations::{Holding, Usage};
use super::capacity;
use super::cel::Failure;
use super::inventory::Published;
use super::pool::{CounterKey, Pool, PoolFault, counters_of};
use super::selection::Outcome;
use super::wanted::Choice;
use crate::Features;

/// The first test that a device fails. Those that no eviction cures come first.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Standing {
    OtherClass,
    /// By the request's selector of this index.
    Rejected(usize),
    /// A selector gives neither true nor false.
    SelectorFailed,
    Unusable(PoolFault),
    /// It needs a feature gate that is off.
    Unsupported,
    Tainted(Taint),
    /// It lacks a capacity that is asked for, or its policy does not allow the amount.
    TooSmall,
    /// Claims have it, or too much of its capacity.
    Taken,
    /// Other devices have taken the counters that it shares with them.
    CountersTaken,
    Free,
}

impl Standing {
    pub fn rejected_by(&self) -> Option<usize> {
        if let Self::Rejected(index) = self { Some(*index) } else { None }
    }
}

/// The devices of one node, and who holds them.
pub(crate) struct Site<'a> {
    pub(super) pools: &'a [Pool],
    pub(super) usage: Usage<'a>,
    pub(super) features: Features,
    /// For each pool, what the devices that are held take of its counters.
    counters: Vec<OnceCell<HashMap<CounterKey<'a>, Quantity>>>,
}

impl<'a> Site<'a> {
    pub fn new(pools: &'a [Pool], usage: Usage<'a>, features: Features) -> Self {
        Self { pools, usage, features, counters: pools.iter().map(|_| OnceCell::new()).collect() }
    }

    /// Each device, with the index of its pool.
    pub fn devices(&self) -> impl Iterator<Item = (usize, &'a Published)> + use<'a> {
        let pools = self.pools.iter().enumerate();
        pools.flat_map(|(index, pool)| pool.devices.iter().map(move |device| (index, device)))
    }

    pub fn standing(&self, choice: &Choice, pool: usize, published: &'a Published) -> Standing {
        match &choice.selection.outcomes[published.serial as usize] {
            Outcome::OtherClass => return Standing::OtherClass,
            Outcome::Rejected(index) => return Standing::Rejected(*index),
            // It may suit, and the scheduler does not ask while it is taken.
            Outcome::Failed(it)
                if matches!(it.failure, Failure::Undecided(_))
                    && self.usage.consumed(published.id).is_none() =>
            {
                return Standing::Taken;
            }
            Outcome::Failed(_) => return Standing::SelectorFailed,
            Outcome::Selected => {}
        }
        let (device, spec, features) = (published.device(), &choice.spec, self.features);
        if let Some(fault) =
            self.pools[pool].fault.as_ref().filter(|_| features.skips_unusable_pools)
        {
            return Standing::Unusable(fault.clone());
        }
        if (!device.consumes_counters.is_empty() && !features.dra_partitionable_devices)
            || (!device.binding_conditions.is_empty() && !features.dra_device_binding_conditions)
        {
            return Standing::Unsupported;
        }
        let is_tolerated = |taint: &&Taint| spec.tolerations.iter().any(|it| it.tolerates(taint));
        if let Some(taint) = published.taints.iter().find(|taint| !is_tolerated(taint)) {
            return Standing::Tainted(taint.clone());
        }
        let used = self.usage.consumed(published.id);
        let mut has_room = used.is_some() || spec.admin_access;
        if features.dra_consumable_capacity {
            let Some(mut all) = capacity::consumption(&spec.capacity.requests, device) else {
                return Standing::TooSmall;
            };
            all.add(&used.unwrap_or_default());
            has_room &= capacity::holds(device, &all);
        }
        match has_room {
            false => Standing::Taken,
            true if !self.has_counters_for(pool, published, std::iter::empty()) => {
                Standing::CountersTaken
            }
            true => Standing::Free,
        }
    }

    pub(super) fn is_shareable(&self, device: &Published) -> bool {
        self.features.dra_consumable_capacity
            && device.device().allow_multiple_allocations == Some(true)
    }

    fn is_held(&self, device: &Published) -> bool {
        self.usage.holders(device.id).next().is_some()
    }

    /// Whether a pool's counters last for one more device, beside the `chosen` ones of that pool.
    pub(super) fn has_counters_for(
        &self,
        pool: usize,
        device: &'a Published,
        chosen: impl Iterator<Item = &'a Published> + Clone,
    ) -> bool {
        // A device that is shared pays once.
        let has_paid = |device: &Published| self.is_shareable(device) && self.is_held(device);
        if device.device().consumes_counters.is_empty()
            || has_paid(device)
            || (self.is_shareable(device) && chosen.clone().any(|other| other.id == device.id))
        {
            return true;
        }
        let held = self.counters[pool].get_or_init(|| {
            let mut used = HashMap::default();
            let held = self.pools[pool].consumers.iter().filter(|it| self.is_held(it));
            held.for_each(|it| charge(&mut used, it));
            used
        });
        let mut used = held.clone();
        let mut paid = Vec::new();
        for it in chosen.chain([device]).filter(|it| !has_paid(it)) {
            if !(self.is_shareable(it) && paid.contains(&it.id)) {
                charge(&mut used, it);
                paid.push(it.id);
            }
        }
        used.iter()
            .all(|(key, amount)| self.pools[pool].total(*key).is_none_or(|all| *amount <= all))
    }

    /// The claims that keep a device from being free.
    pub fn holders(&self, pool: usize, device: &'a Published) -> Vec<&'a Arc<Holding>> {
        let shares_counter = |other: &&Published| {
            counters_of(other).any(|(key, _)| counters_of(device).any(|(own, _)| own == key))
        };
        let neighbours = self.pools[pool].consumers.iter().filter(shares_counter);
        let own: Vec<_> = self.usage.holders(device.id).collect();
        if own.is_empty() {
            neighbours.flat_map(|it| self.usage.holders(it.id)).collect()
        } else {
            own
        }
    }
}

fn charge<'a>(used: &mut HashMap<CounterKey<'a>, Quantity>, device: &'a Published) {
    for (key, amount) in counters_of(device) {
        let sum = used.entry(key).or_default();
        *sum = *sum + amount;
    }
}
