//! A node, with the pods that count on it.

use std::sync::{Arc, OnceLock};

use unstuck_core::Name;
use unstuck_core::selector::Labels;

use crate::devices::Pool;
use crate::lower_pods::Queues;
use crate::objects::{Node, Pod};
use crate::request::Amounts;
use crate::room::Room;
use crate::{Features, Resources, same};

const TOPOLOGY: [&str; 2] = ["kubernetes.io/hostname", "topology.kubernetes.io/zone"];

/// A pod that counts on a node.
#[derive(Clone, Debug)]
pub struct PodInfo {
    pub pod: Arc<Pod>,
    pub holds: Arc<Resources>,
    /// The pod's, at hand for passes over all pods.
    pub priority: i32,
    /// What it counts for in scoring.
    pub(crate) scored: Amounts,
}

impl PodInfo {
    pub(crate) fn new(pod: Arc<Pod>, features: Features) -> Self {
        let (holds, scored) =
            (Resources::held_by(&pod, features), Resources::scored(&pod, features));
        Self { priority: pod.priority(), holds: Arc::new(holds), scored, pod }
    }
}

#[derive(Clone)]
pub struct NodeInfo {
    pub node: Arc<Node>,
    /// The same in all copies of a cluster.
    pub(crate) id: u32,
    /// The node whose CSI and device drivers it has: itself, or for one that is only supposed, its model.
    pub(crate) drivers_of: Name,
    /// Its labels of [`TOPOLOGY`], at hand for passes over many nodes.
    topology: [Option<Name>; 2],
    pub allocatable: Resources,
    /// The sum over `pods`.
    pub used: Resources,
    /// The same for scoring.
    pub(crate) scored: Amounts,
    pub pods: Vec<PodInfo>,
    /// Unbound pods that have been promised room here. A gated one counts, although a scheduler
    /// forgets those when it restarts.
    pub nominees: Vec<PodInfo>,
    /// How many claims and disks `pods` have between them.
    pub(crate) volumes: usize,
    room: OnceLock<Room>,
    /// They depend on `node` alone, so copies share them.
    pub(crate) pools: Arc<OnceLock<Vec<Pool>>>,
    pub(crate) queues: OnceLock<Queues>,
}

impl NodeInfo {
    pub(crate) fn new(node: Arc<Node>, id: u32) -> Self {
        let allocatable = Resources::from_list(&node.allocatable);
        Self {
            drivers_of: node.metadata.name.clone(),
            topology: topology(&node),
            node,
            allocatable,
            used: Resources::default(),
            pods: vec![],
            nominees: vec![],
            id,
            scored: [0, 0],
            pools: Arc::default(),
            volumes: 0,
            room: OnceLock::new(),
            queues: OnceLock::new(),
        }
    }

    pub(crate) fn add(&mut self, pod_info: PodInfo) {
        let pod = &pod_info.pod;
        if !pod.is_bound() {
            return self.nominees.push(pod_info);
        }
        self.used.add(&pod_info.holds, 1);
        self.volumes += pod.spec.volumes.len();
        self.scored = [0, 1].map(|at| self.scored[at].saturating_add(pod_info.scored[at]));
        self.pods.push(pod_info);
    }

    /// Gives the pod as the node had it, if it was bound here.
    pub(crate) fn remove(&mut self, pod: &Pod) -> Option<Arc<Pod>> {
        self.nominees.retain(|nominee| !same(&nominee.pod, pod));
        let index = self.pods.iter().position(|pod_info| same(&pod_info.pod, pod))?;
        let pod_info = self.pods.remove(index);
        self.used.add(&pod_info.holds, -1);
        self.scored = [0, 1].map(|at| self.scored[at].saturating_sub(pod_info.scored[at]));
        self.volumes -= pod_info.pod.spec.volumes.len();
        Some(pod_info.pod)
    }

    pub(crate) fn set_node(&mut self, node: Arc<Node>) {
        self.allocatable = Resources::from_list(&node.allocatable);
        self.pools = Arc::default();
        self.topology = topology(&node);
        self.node = node;
    }

    pub(crate) fn room(&self) -> &Room {
        let [pods, nominees] =
            [&self.pods, &self.nominees].map(|all| all.iter().map(|it| (it.priority, &*it.holds)));
        self.room.get_or_init(|| Room::new(&self.allocatable, pods, nominees))
    }

    /// Comes before every change.
    pub(crate) fn forget_derived(&mut self) -> &mut Self {
        (self.room, self.queues) = Default::default();
        self
    }

    pub fn name(&self) -> &Name {
        &self.node.metadata.name
    }

    pub fn label(&self, key: &str) -> Option<&Name> {
        match TOPOLOGY.iter().position(|it| *it == key) {
            Some(index) => self.topology[index].as_ref(),
            None => self.labels().get(key),
        }
    }

    pub fn labels(&self) -> &Labels {
        &self.node.metadata.labels
    }

    /// How much of a resource is not requested.
    pub fn free(&self, resource: &str) -> i64 {
        self.allocatable.get(resource).saturating_sub(self.used.get(resource)).max(0)
    }

    /// The same once the nominees ahead of a pod have theirs. It can be below zero.
    pub(crate) fn free_for(&self, pod: &Pod, resource: &str) -> i64 {
        let promised = self.nominees_ahead_of(pod).map(|nominee| nominee.holds.get(resource));
        let used = promised.fold(self.used.get(resource), i64::saturating_add);
        self.allocatable.get(resource).saturating_sub(used)
    }

    /// The nominees for which `pod` must leave room.
    pub fn nominees_ahead_of<'a>(&'a self, pod: &'a Pod) -> impl Iterator<Item = &'a PodInfo> {
        self.nominees
            .iter()
            .filter(|nominee| nominee.pod.priority() >= pod.priority() && !same(&nominee.pod, pod))
    }
}

fn topology(node: &Node) -> [Option<Name>; 2] {
    TOPOLOGY.map(|key| node.metadata.labels.get(key).cloned())
}
