//! Every device that a ResourceSlice publishes.

use std::fmt;
use std::hash::Hash;
use std::sync::Arc;

use foldhash::HashMap;
use unstuck_core::Name;
use unstuck_core::objects::Taint;
use unstuck_core::snapshot::Snapshot;

use super::selection::Selection;
use crate::Features;
use crate::memo::Memo;
use crate::objects::{
    Device, DeviceClass, DeviceSelector, DeviceTaintRule, ResourceSlice, SliceSpec,
};

/// How many selections are remembered. Each has an entry for every device.
const SELECTIONS: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct DeviceId {
    /// The same for a driver, pool and name, in whichever generation.
    number: u32,
    /// For a device of a node that is only supposed, that node's id.
    pub(super) copy_on: Option<u32>,
}

/// One device of one slice.
#[derive(Clone)]
pub struct Published {
    pub slice: Arc<ResourceSlice>,
    index: u32,
    /// Its place in a selection.
    pub(super) serial: u32,
    pub(super) id: DeviceId,
    /// Its own, and those that rules add.
    pub(super) taints: Box<[Taint]>,
}

impl Published {
    /// The same on each node that reaches it.
    pub fn identity(&self) -> impl Eq + Hash + use<> {
        self.id
    }

    pub fn device(&self) -> &Device {
        &self.slice.spec.devices[self.index as usize]
    }
}

/// `driver/pool/device`.
impl fmt::Display for Published {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}/{}", self.slice.spec.driver, self.slice.spec.pool.name, self.device().name)
    }
}

pub(super) struct Slice {
    pub object: Arc<ResourceSlice>,
    pub devices: Vec<Published>,
}

pub(crate) struct Inventory {
    /// In name order. The lists below hold indexes into it.
    pub(super) slices: Vec<Slice>,
    /// Under the empty name are those that name no node.
    pub(super) by_node: HashMap<Name, Vec<usize>>,
    /// By driver and pool.
    pub(super) by_pool: HashMap<(Name, Name), Vec<usize>>,
    /// Whether a name occurs twice in a pool, if only in different generations.
    pub has_duplicates: bool,
    numbers: HashMap<(Name, Name, Name), u32>,
    selections: Memo<(Name, Vec<DeviceSelector>), Selection>,
}

impl Inventory {
    pub fn new(snapshot: &Snapshot, features: Features) -> Self {
        let (slices, by_node, by_pool, numbers) = Default::default();
        let mut all = Self {
            slices,
            by_node,
            by_pool,
            has_duplicates: false,
            numbers,
            selections: Memo::new(SELECTIONS),
        };
        let mut serials = 0_u32..;
        for (place, object) in snapshot.all::<ResourceSlice>().enumerate() {
            let SliceSpec { driver, pool, node_name, devices, .. } = &object.spec;
            all.by_node.entry(node_name.clone()).or_default().push(place);
            all.by_pool.entry((driver.clone(), pool.name.clone())).or_default().push(place);
            let each = (0..).zip(devices).zip(&mut serials).map(|((index, device), serial)| {
                let key = (driver.clone(), pool.name.clone(), device.name.clone());
                let id =
                    DeviceId { number: *all.numbers.entry(key).or_insert(serial), copy_on: None };
                let taints = taints(&object.spec, device, snapshot, features);
                Published { slice: object.clone(), index, serial, id, taints }
            });
            let devices = each.collect();
            all.slices.push(Slice { object: object.clone(), devices });
        }
        all.has_duplicates = all.numbers.len() < serials.start as usize;
        all
    }

    pub(super) fn id(&self, driver: &Name, pool: &Name, device: &Name) -> Option<DeviceId> {
        let number = *self.numbers.get(&(driver.clone(), pool.clone(), device.clone()))?;
        Some(DeviceId { number, copy_on: None })
    }

    pub(super) fn selection(
        &self,
        class: &DeviceClass,
        selectors: &[DeviceSelector],
    ) -> Arc<Selection> {
        let devices = self.slices.iter().map(|slice| &slice.object.spec);
        let devices =
            devices.flat_map(|slice| slice.devices.iter().map(move |device| (slice, device)));
        self.selections.get(
            (class.metadata.name.clone(), selectors.to_vec()),
            |_| match selectors {
                [] => Selection::of_class(&class.spec.selectors, devices),
                _ => self.selection(class, &[]).narrowed(selectors, devices),
            },
        )
    }
}

fn taints(
    slice: &SliceSpec,
    device: &Device,
    snapshot: &Snapshot,
    features: Features,
) -> Box<[Taint]> {
    let rules = snapshot.all::<DeviceTaintRule>().filter(|rule| {
        let selector = rule.spec.device_selector.as_ref();
        features.dra_device_taint_rules
            && selector.map_or(features.taint_rule_defaults_to_all, |it| it.selects(slice, device))
    });
    let all = device.taints.iter().chain(rules.map(|rule| &rule.spec.taint));
    all.filter(|taint| features.dra_device_taints && taint.repels()).cloned().collect()
}
