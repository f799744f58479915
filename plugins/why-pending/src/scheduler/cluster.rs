//! The nodes and what runs on them. A clone is cheap, and an edit copies only the node it touches.

use std::{collections::HashMap, sync::Arc};

use unstuck_common::{
    Name,
    objects::{Node, Pod, PodSpec},
    selector::Labels,
    snapshot::Snapshot,
};

use super::{Release, Resources, plugins::volume_binding};

/// A pod that counts on a node.
#[derive(Clone, Debug)]
pub struct Resident {
    pub pod: Arc<Pod>,
    pub holds: Arc<Resources>,
}

#[derive(Clone)]
pub struct NodeInfo {
    pub node: Arc<Node>,
    /// The node whose CSI drivers it has: itself, or for one that is only supposed, its model.
    pub(super) drivers_of: Name,
    pub allocatable: Resources,
    /// The sum over `pods`.
    pub used: Resources,
    pub pods: Vec<Resident>,
    /// Unbound pods that have been promised room here. A gated one counts, although a scheduler
    /// forgets those when it restarts.
    pub nominees: Vec<Resident>,
    /// Those of `pods` that have required anti-affinity, which every attempt must look at.
    pub(super) repelling: Vec<Arc<Pod>>,
}

impl NodeInfo {
    fn new(node: Arc<Node>) -> Self {
        let allocatable = Resources::of(&node.allocatable);
        Self {
            drivers_of: node.metadata.name.clone(),
            node,
            allocatable,
            used: Resources::default(),
            pods: vec![],
            nominees: vec![],
            repelling: vec![],
        }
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
    pub fn nominees_ahead_of<'a>(&'a self, pod: &'a Pod) -> impl Iterator<Item = &'a Resident> {
        self.nominees
            .iter()
            .filter(|nominee| nominee.pod.priority() >= pod.priority() && !same(&nominee.pod, pod))
    }
}

#[derive(Clone)]
pub struct Cluster<'s> {
    /// Everything but nodes and pods is read from here, and what-if edits leave it alone.
    pub snapshot: &'s Snapshot,
    pub release: Release,
    /// In name order.
    nodes: Vec<Arc<NodeInfo>>,
    /// The free volumes that assumed pods have taken, each with its claim's name.
    pub(super) taken_volumes: Vec<(Name, Name)>,
    pub supplies: Vec<Supply>,
}

/// A supposed change to storage, in favour of a claim that waits for its first consumer.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Supply {
    pub namespace: Name,
    pub claim: Name,
    pub kind: SupplyKind,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum SupplyKind {
    /// A volume that is reserved for the claim, and that only this node reaches.
    Volume(Name),
    /// Enough capacity to provision it on this node.
    Storage(Name),
    /// It is no longer tied to the node that was selected for it.
    Release,
}

impl<'s> Cluster<'s> {
    pub fn new(snapshot: &'s Snapshot, release: Release) -> Self {
        let nodes =
            snapshot.all::<Node>().map(|node| Arc::new(NodeInfo::new(node.clone()))).collect();
        let mut cluster =
            Self { snapshot, release, nodes, taken_volumes: Vec::new(), supplies: Vec::new() };
        let mut by_spec = HashMap::<*const PodSpec, Arc<Resources>>::new();
        for pod in snapshot.all::<Pod>() {
            let compute = || Arc::new(Resources::held_by(pod, release));
            let holds = match pod.resized.is_empty() {
                true => by_spec.entry(Arc::as_ptr(&pod.spec)).or_insert_with(compute).clone(),
                false => compute(),
            };
            cluster.place(Resident { pod: pod.clone(), holds });
        }
        cluster
    }

    pub fn nodes(&self) -> &[Arc<NodeInfo>] {
        &self.nodes
    }

    pub fn node(&self, name: &str) -> Option<&NodeInfo> {
        Some(&self.nodes[self.position(name).ok()?])
    }

    /// Counts a pod on the node that it is bound or nominated to, if any.
    pub fn add_pod(&mut self, pod: Arc<Pod>) {
        let holds = Arc::new(Resources::held_by(&pod, self.release));
        self.place(Resident { pod, holds });
    }

    /// Binds a pod to a node, as the scheduler would, with the free volumes that it takes there.
    pub fn assume(&mut self, pod: &Pod, node: &Name) -> Arc<Pod> {
        let volumes = self.node(node).map(|info| volume_binding::matched(pod, info, self));
        self.taken_volumes.extend(volumes.into_iter().flatten());
        let mut bound = pod.clone();
        bound.node = node.clone();
        let bound = Arc::new(bound);
        self.add_pod(bound.clone());
        bound
    }

    /// A copy from which the pods are gone.
    pub fn without<'p>(&self, pods: impl IntoIterator<Item = &'p Arc<Pod>>) -> Self {
        let mut cluster = self.clone();
        pods.into_iter().for_each(|pod| cluster.remove_pod(pod));
        cluster
    }

    /// Every pod that counts on a node.
    pub fn pods(&self) -> impl Iterator<Item = &Arc<Pod>> {
        self.nodes.iter().flat_map(|info| &info.pods).map(|resident| &resident.pod)
    }

    pub fn remove_pod(&mut self, pod: &Pod) {
        let Some(info) =
            self.node_mut(if pod.is_bound() { &pod.node } else { &pod.nominated_node })
        else {
            return;
        };
        if let Some(index) = info.pods.iter().position(|resident| same(&resident.pod, pod)) {
            let resident = info.pods.remove(index);
            info.used.add(&resident.holds, -1);
        }
        info.repelling.retain(|other| !same(other, pod));
        info.nominees.retain(|nominee| !same(&nominee.pod, pod));
    }

    /// Adds a node, or replaces the one of its name and keeps that one's pods.
    pub fn put_node(&mut self, node: Node) {
        match self.position(&node.metadata.name) {
            Ok(index) => {
                let info = Arc::make_mut(&mut self.nodes[index]);
                info.allocatable = Resources::of(&node.allocatable);
                info.node = Arc::new(node);
            }
            Err(index) => self.nodes.insert(index, Arc::new(NodeInfo::new(Arc::new(node)))),
        }
    }

    /// Adds a node that has the attach limits of `model`.
    pub fn put_node_like(&mut self, node: Node, model: &Name) {
        let name = node.metadata.name.clone();
        self.put_node(node);
        if let Some(info) = self.node_mut(&name) {
            info.drivers_of = model.clone();
        }
    }

    /// Removes a node together with its pods.
    pub fn remove_node(&mut self, name: &str) {
        self.nodes.retain(|info| info.name() != name);
    }

    fn position(&self, name: &str) -> Result<usize, usize> {
        self.nodes.binary_search_by(|info| info.name().as_str().cmp(name))
    }

    fn node_mut(&mut self, name: &str) -> Option<&mut NodeInfo> {
        let index = self.position(name).ok()?;
        Some(Arc::make_mut(&mut self.nodes[index]))
    }

    fn place(&mut self, resident: Resident) {
        let pod = &resident.pod;
        if pod.is_finished() {
            return;
        }
        if pod.is_bound() {
            if let Some(info) = self.node_mut(&pod.node) {
                info.used.add(&resident.holds, 1);
                if !pod.spec.affinity.pod_anti.is_empty() {
                    info.repelling.push(pod.clone());
                }
                info.pods.push(resident);
            }
        } else if pod.spec.uses_default_scheduler()
            && let Some(info) = self.node_mut(&pod.nominated_node)
        {
            info.nominees.push(resident);
        }
    }
}

pub fn same(one: &Pod, other: &Pod) -> bool {
    one.name() == other.name() && one.namespace() == other.namespace()
}
