//! How many copies of a pod get their volumes: those that all share, and those made for each.

use itertools::Itertools;
use unstuck_core::Name;
use unstuck_core::objects::Object;

use super::domains::{Caps, DomainRule};
use super::{Count, Limit};
use crate::column::Column;
use crate::memo::Memo;
use crate::objects::{
    CsiDriver, CsiNode, PersistentVolume, PersistentVolumeClaim, StorageCapacity, StorageClass,
};
use crate::plugins::{claims_of, node_volume_limits, volume_binding};
use crate::{Cluster, NodeInfo, Plugin, SchedulingCycle};

pub(super) fn apply(
    cycle: &SchedulingCycle,
    new_claims: &[PersistentVolumeClaim],
    attachable: &Memo<Name, Vec<usize>>,
    count: &mut Count,
) {
    let SchedulingCycle { pod, cluster, .. } = *cycle;
    let snapshot = cluster.snapshot;
    for claim in claims_of(pod)
        .filter_map(|(name, _)| snapshot.get::<PersistentVolumeClaim>(pod.namespace(), &name))
    {
        if claim.spec.access_modes.iter().any(|mode| mode == "ReadWriteOncePod") {
            let caps = Caps::Fixed(Limit::ExclusiveClaim(claim.metadata.name.clone()), vec![1]);
            count.rules.push(DomainRule { domains: vec![0; count.slots.len()], caps });
        } else if !claim.is_bound() {
            count.doubts.push((Limit::Order(Plugin::VolumeBinding), 1));
        }
    }

    let mut drivers = Vec::new();
    for name in new_claims.iter().map(PersistentVolumeClaim::class).unique() {
        let claims = new_claims.iter().filter(|claim| claim.class() == name).collect_vec();
        let class = snapshot.named::<StorageClass>(name).map(AsRef::as_ref);
        let of_class = OfClass { limit: Limit::Volumes { class: name.clone() }, claims, cluster };
        match class.filter(|class| class.can_provision()) {
            Some(class) => {
                drivers.extend(std::iter::repeat_n(
                    node_volume_limits::driver_of(class),
                    of_class.claims.len(),
                ));
                of_class.provisioned(class, count);
            }
            None => of_class.matched(class.is_some_and(StorageClass::waits_for_consumer), count),
        }
    }
    for (each, driver) in drivers.into_iter().sorted().dedup_with_count() {
        let free = attachable.get(driver.clone(), |driver| {
            cluster
                .nodes()
                .iter()
                .map(|info| node_volume_limits::attachable(driver, info, cluster))
                .collect()
        });
        count.cap_nodes(Limit::AttachLimit { driver }, |position, _| free[position] / each);
    }
}

/// A provisioner that does not wait for the pod chooses a zone with no regard to the nodes. So only the
/// tightest zone is certain, and not even that if other rules have a say in the zone.
pub(super) fn doubt_zones(count: &mut Count) {
    let certain = match &count.zones[..] {
        [] => return,
        [zones] if count.rules.is_empty() => {
            let mut sums = vec![0_usize; zones.values.len()];
            for (zone, slots) in zones.ids.iter().zip(&count.slots) {
                sums[*zone as usize] = sums[*zone as usize].saturating_add(*slots);
            }
            zones
                .values
                .iter()
                .zip(sums)
                .filter(|(zone, _)| zone.is_some())
                .map(|(_, sum)| sum)
                .min()
                .unwrap_or(0)
        }
        _ => 0,
    };
    count.doubts.push((Limit::Order(Plugin::VolumeBinding), certain));
}

/// The claims of one StorageClass that each copy gets.
struct OfClass<'a> {
    claims: Vec<&'a PersistentVolumeClaim>,
    limit: Limit,
    cluster: &'a Cluster<'a>,
}

impl<'a> OfClass<'a> {
    fn provisioned(&self, class: &StorageClass, count: &mut Count) {
        let (snapshot, nodes) = (self.cluster.snapshot, self.cluster.nodes());
        let before = count.headroom.replicas();
        count.cap_nodes(self.limit.clone(), |position, slots| {
            if class.allows(nodes.at(position).labels()) { slots } else { 0 }
        });
        // A free volume may serve where none can be made.
        let has_free = self.cluster.storage().unclaimed(&class.metadata.name, snapshot).is_some();
        count.headroom.is_lower_bound |= has_free && count.headroom.replicas() < before;
        let publishes = snapshot
            .named::<CsiDriver>(&class.provisioner)
            .is_some_and(|it| it.spec.storage_capacity);
        if !class.waits_for_consumer() {
            self.in_any_zone(class, count);
        } else if publishes && snapshot.covers(StorageCapacity::KIND, None) {
            self.within_capacity(class, count);
        }
    }

    fn in_any_zone(&self, class: &StorageClass, count: &mut Count) {
        let reported = self
            .cluster
            .snapshot
            .all::<CsiNode>()
            .flat_map(|it| it.topology_keys(&class.provisioner));
        let keys = class
            .topology_keys()
            .chain(reported.filter(|key| key.ends_with("zone")))
            .unique()
            .collect_vec();
        let zone = |info: &NodeInfo| {
            let values = keys.iter().map(|key| info.labels().get(key).cloned());
            values.collect::<Option<Vec<_>>>().filter(|_| class.allows(info.labels()))
        };
        let column: Column<_> = self.cluster.nodes().iter().map(|info| zone(info)).collect();
        count.zones.extend((column.values.iter().flatten().count() > 1).then_some(column));
    }

    /// The scheduler compares each claim with what is published, which falls as volumes are made.
    fn within_capacity(&self, class: &StorageClass, count: &mut Count) {
        let sizes = || self.claims.iter().map(|claim| claim.size().units().max(1));
        let (largest, each) = (sizes().max().unwrap_or(1), sizes().fold(0, i64::saturating_add));
        let all = self.cluster.storage().capacities(&class.metadata.name, self.cluster.snapshot);
        let of_node = |info: &NodeInfo| {
            let near = all.into_iter().flat_map(|all| all.near(info.labels()));
            let reached = near
                .filter(|it| it.node_topology.as_ref().is_some_and(|it| it.matches(info.labels())));
            let large =
                reached.filter(|it| it.largest_volume().is_some_and(|it| it.units() >= largest));
            let copies = |it: &StorageCapacity| {
                it.capacity.or(it.largest_volume()).map_or(0, |it| it.units() / each)
            };
            large.map(|it| (copies(it) as usize, it.key())).max()
        };
        let column: Column<_> = self.cluster.nodes().iter().map(|info| of_node(info)).collect();
        let caps = column.values.iter().map(|it| it.map_or(0, |(copies, _)| copies)).collect();
        count
            .rules
            .push(DomainRule { domains: column.ids, caps: Caps::Fixed(self.limit.clone(), caps) });
    }

    /// Each claim takes a volume that exists.
    fn matched(&self, waits_for_consumer: bool, count: &mut Count) {
        let all = self.cluster.storage().unclaimed(self.claims[0].class(), self.cluster.snapshot);
        let is_free = |volume: &&'a PersistentVolume| {
            self.claims.iter().all(|claim| volume_binding::suits(volume, claim))
                && !self.cluster.taken_volumes.contains_key(&volume.metadata.name)
        };
        let of_node = |info: &NodeInfo| {
            let near = all.into_iter().flat_map(|all| all.near(info.labels())).map(AsRef::as_ref);
            near.filter(is_free)
                .filter(|it| it.reaches(info.labels()))
                .map(|it| &it.metadata.name)
                .collect_vec()
        };
        let column: Column<_> = self.cluster.nodes().iter().map(|info| of_node(info)).collect();
        let caps =
            column.values.iter().map(|volumes| volumes.len() / self.claims.len()).collect_vec();
        let is_anywhere = column.values.len() == 1;
        if !waits_for_consumer && !is_anywhere {
            count.doubts.push((Limit::Order(Plugin::VolumeBinding), 0));
        } else if !column.values.iter().flatten().all_unique() {
            count.doubts.push((Limit::Order(Plugin::VolumeBinding), 1));
        }
        // A volume that is too small for one claim may do for another.
        count.headroom.is_lower_bound |=
            all.is_some() && !self.claims.iter().map(|it| it.size()).all_equal();
        count
            .rules
            .push(DomainRule { domains: column.ids, caps: Caps::Fixed(self.limit.clone(), caps) });
    }
}
