//! A node, with the pods that count on it.

use std::sync::{Arc, OnceLock};

use unstuck_core::Name;
use unstuck_core::selector::Labels;

use crate::objects::{Node, Pod, PodDisruptionBudget};
use crate::room::Room;
use crate::{Resources, same};

/// A pod's index on its node, and the PodDisruptionBudgets that select it.
pub(crate) type Ranked = (usize, Box<[Arc<PodDisruptionBudget>]>);

/// A pod that counts on a node.
#[derive(Clone, Debug)]
pub struct PodInfo {
    pub pod: Arc<Pod>,
    pub holds: Arc<Resources>,
    /// The pod's, at hand for passes over all pods.
    pub priority: i32,
}

impl PodInfo {
    pub(crate) fn new(pod: Arc<Pod>, holds: Arc<Resources>) -> Self {
        Self { priority: pod.priority(), pod, holds }
    }
}

#[derive(Clone)]
pub struct NodeInfo {
    pub node: Arc<Node>,
    /// The node whose CSI drivers it has: itself, or for one that is only supposed, its model.
    pub(crate) drivers_of: Name,
    pub allocatable: Resources,
    /// The sum over `pods`.
    pub used: Resources,
    pub pods: Vec<PodInfo>,
    /// Unbound pods that have been promised room here. A gated one counts, although a scheduler
    /// forgets those when it restarts.
    pub nominees: Vec<PodInfo>,
    /// Those of `pods` that have required anti-affinity, which every attempt must look at.
    pub(crate) repelling: Vec<Arc<Pod>>,
    /// How many claims and disks `pods` have between them.
    pub(crate) volumes: usize,
    room: OnceLock<Room>,
    /// `pods` as preemption ranks them, each with the budgets that it charges.
    pub(crate) ranked: OnceLock<Vec<Ranked>>,
}

impl NodeInfo {
    pub(crate) fn new(node: Arc<Node>) -> Self {
        let allocatable = Resources::from_list(&node.allocatable);
        Self {
            drivers_of: node.metadata.name.clone(),
            node,
            allocatable,
            used: Resources::default(),
            pods: vec![],
            nominees: vec![],
            repelling: vec![],
            volumes: 0,
            room: OnceLock::new(),
            ranked: OnceLock::new(),
        }
    }

    pub(crate) fn add(&mut self, pod_info: PodInfo) {
        let pod = &pod_info.pod;
        if !pod.is_bound() {
            return self.nominees.push(pod_info);
        }
        self.used.add(&pod_info.holds, 1);
        self.volumes += pod.spec.volumes.len();
        if !pod.spec.affinity.pod_anti.is_empty() {
            self.repelling.push(pod.clone());
        }
        self.pods.push(pod_info);
    }

    pub(crate) fn remove(&mut self, pod: &Pod) {
        if let Some(index) = self.pods.iter().position(|pod_info| same(&pod_info.pod, pod)) {
            let pod_info = self.pods.remove(index);
            self.used.add(&pod_info.holds, -1);
            self.volumes -= pod_info.pod.spec.volumes.len();
        }
        self.repelling.retain(|other| !same(other, pod));
        self.nominees.retain(|nominee| !same(&nominee.pod, pod));
    }

    pub(crate) fn room(&self) -> &Room {
        let pods = self.pods.iter().map(|pod_info| (pod_info.priority, &*pod_info.holds));
        self.room.get_or_init(|| Room::new(&self.allocatable, &self.used, pods))
    }

    /// Comes before every change.
    pub(crate) fn forget_derived(&mut self) -> &mut Self {
        (self.room, self.ranked) = Default::default();
        self
    }

    pub fn name(&self) -> &Name {
        &self.node.metadata.name
    }

    pub fn labels(&self) -> &Labels {
        &self.node.metadata.labels
    }

    /// How much of a resource is not requested.
    pub fn free(&self, resource: &str) -> i64 {
        self.allocatable.get(resource).saturating_sub(self.used.get(resource)).max(0)
    }

    /// The nominees for which `pod` must leave room.
    pub fn nominees_ahead_of<'a>(&'a self, pod: &'a Pod) -> impl Iterator<Item = &'a PodInfo> {
        self.nominees
            .iter()
            .filter(|nominee| nominee.pod.priority() >= pod.priority() && !same(&nominee.pod, pod))
    }
}
