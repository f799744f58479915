//! One node as a filter sees it: with nominated pods added, or would-be victims taken off.

use std::borrow::Cow;
use std::sync::Arc;

use unstuck_core::Name;

use crate::objects::Pod;
use crate::{NodeInfo, PodInfo, Resources, same};

/// The scheduler changes only the node under test, so a filter can keep its cluster-wide counts
/// and correct them by [`NodeView::changes`].
#[derive(Clone)]
pub struct NodeView<'a> {
    pub info: &'a NodeInfo,
    /// For each of the node's pods, whether it is taken off. Empty if none is.
    removed: Vec<bool>,
    added: Vec<&'a PodInfo>,
    used: Cow<'a, Resources>,
    count: usize,
    /// Whether the pods that are taken off give up their devices. Preemption does not count on that.
    releases_devices: bool,
}

impl<'a> NodeView<'a> {
    pub fn new(info: &'a NodeInfo) -> Self {
        Self {
            info,
            removed: vec![],
            added: vec![],
            used: Cow::Borrowed(&info.used),
            count: info.pods.len(),
            releases_devices: false,
        }
    }

    /// For pods that really leave.
    pub(crate) fn releasing_devices(info: &'a NodeInfo) -> Self {
        Self { releases_devices: true, ..Self::new(info) }
    }

    pub(crate) fn add(&mut self, pod_info: &'a PodInfo) {
        self.used.to_mut().add(&pod_info.holds, 1);
        self.added.push(pod_info);
        self.count += 1;
    }

    /// Takes the node's pod at `index` off, or puts it back.
    pub(crate) fn set_removed(&mut self, index: usize, removed: bool) {
        self.removed.resize(self.info.pods.len(), false);
        if std::mem::replace(&mut self.removed[index], removed) != removed {
            self.used.to_mut().add(&self.info.pods[index].holds, if removed { -1 } else { 1 });
            self.count = if removed { self.count - 1 } else { self.count + 1 };
        }
    }

    pub fn label(&self, key: &str) -> Option<&'a Name> {
        self.info.label(key)
    }

    pub fn used(&self) -> &Resources {
        &self.used
    }

    pub fn pod_count(&self) -> usize {
        self.count
    }

    pub fn pods(&self) -> impl Iterator<Item = &'a Arc<Pod>> {
        let kept = self
            .info
            .pods
            .iter()
            .enumerate()
            .filter(|(index, _)| self.removed.get(*index) != Some(&true));
        kept.map(|(_, pod_info)| &pod_info.pod).chain(self.added())
    }

    pub fn added(&self) -> impl Iterator<Item = &'a Arc<Pod>> {
        self.added.iter().map(|pod_info| &pod_info.pod)
    }

    fn removed(&self) -> impl Iterator<Item = &'a Arc<Pod>> {
        self.info
            .pods
            .iter()
            .zip(&self.removed)
            .filter(|(_, removed)| **removed)
            .map(|(pod_info, _)| &pod_info.pod)
    }

    pub fn has_removed(&self, pod: &Arc<Pod>) -> bool {
        self.removed().any(|removed| Arc::ptr_eq(removed, pod))
    }

    pub(crate) fn has_released(&self, pod: &Pod) -> bool {
        self.releases_devices && self.removed().any(|removed| same(removed, pod))
    }

    /// The net change in the sum of `weight` over the node's pods.
    pub fn changes(&self, weight: impl Fn(&Pod) -> i64) -> i64 {
        self.added().map(|pod| weight(pod)).sum::<i64>()
            - self.removed().map(|pod| weight(pod)).sum::<i64>()
    }
}
